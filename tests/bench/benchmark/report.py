"""Results as a table and as JSON."""

from dataclasses import asdict

from . import mounts, sessions
from .fixtures import FULL, Scale
from .model import THROUGHPUT, Result, Row

OPTIONS = mounts.OPTIONS | sessions.OPTIONS


def quantity(value: float, unit: str) -> str:
    if unit != "s":
        return f"{value:,.0f} {unit}"
    factor, name = next((pair for pair in ((1, "s"), (1e3, "ms")) if value * pair[0] >= 1), (1e6, "us"))
    return f"{value * factor:.2f} {name}"


def target_text(row: Row) -> str:
    sign = ">=" if row.unit == THROUGHPUT else "<="
    parts = [] if row.target is None else [f"{sign} {row.target:g}"]
    parts += [f"ahead of {side}" for side in row.ahead_of]
    if not parts:
        return "no target"
    return f"target {' and '.join(parts)}" + (f", goal {sign} {row.goal:g}" if row.goal else "")


def heading(machine: dict[str, str], scale: Scale) -> str:
    sizes = ", ".join(f"{name} {value}" for name, value in asdict(scale).items())
    lines = [f"{name:<24}{text}" for name, text in (machine | {"scale": sizes} | OPTIONS).items()]
    legend = "Spread is the interquartile range over the median. A ratio is to the first line of its row."
    if scale != FULL:
        legend += "\nThis is a quick run: the targets are set for larger sizes, so its verdicts are only a guide."
    return "\n".join([*lines, "", legend, "", f"{'':<26}{'median':>13}{'spread':>8}{'ratio':>8}"])


def side_line(result: Result, name: str) -> str:
    series, ratio = result.series[name], result.ratio(name)
    if series.error:
        return f"  {name:<24}FAILED: {series.error}"
    ratio_text = "-" if ratio is None else f"{ratio:.2f}"
    line = f"  {name:<24}{quantity(series.median, result.row.unit):>13}{series.spread:>8.0%}{ratio_text:>8}"
    return f"{line}  {result.verdict}: {target_text(result.row)}" if name == result.row.subject else line


def table(result: Result) -> str:
    return "\n".join([f"{result.row.name}: {result.row.title}", *(side_line(result, name) for name in result.series)])


def summary(results: list[Result]) -> str:
    verdicts = ("met", "missed", "measured", "failed")
    names = {verdict: [result.row.name for result in results if result.verdict == verdict] for verdict in verdicts}
    return "\n".join(f"{verdict} ({len(rows)}): {', '.join(rows)}" for verdict, rows in names.items() if rows)


def side_json(result: Result, name: str) -> dict[str, object]:
    series = result.series[name]
    return {
        "median": None if series.error else series.median,
        "spread": None if series.error else series.spread,
        "ratio": result.ratio(name),
        "samples": series.values,
        "digest": series.digest,
        "error": series.error,
    }


def as_json(machine: dict[str, str], scale: Scale, results: list[Result]) -> dict[str, object]:
    rows = [
        vars(result.row)
        | {"verdict": result.verdict, "sides": {name: side_json(result, name) for name in result.series}}
        for result in results
    ]
    return {"machine": machine, "scale": asdict(scale), "options": OPTIONS, "rows": rows}
