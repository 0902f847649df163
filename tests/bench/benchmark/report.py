"""Results as a table and as JSON."""

from dataclasses import asdict, fields
from typing import Any

from . import mounts, sessions
from .fixtures import Scale
from .model import THROUGHPUT, Result, Row, Series

OPTIONS = mounts.OPTIONS | sessions.OPTIONS


def quantity(value: float, unit: str) -> str:
    if unit != "s":
        return f"{value:,.0f} {unit}"
    factor, name = next((pair for pair in ((1, "s"), (1e3, "ms")) if value * pair[0] >= 1), (1e6, "us"))
    return f"{value * factor:.2f} {name}"


def bound_text(row: Row, bound: float) -> str:
    return f"{'>=' if row.unit == THROUGHPUT else '<='} {bound:g}"


def bounds_text(row: Row) -> str:
    parts = [] if row.target is None else [bound_text(row, row.target)]
    if row.ahead_of:
        parts.append(f"ahead of {' and '.join(row.ahead_of)}")
    return ", ".join(parts)


def target_text(row: Row) -> str:
    goal = f", goal {bound_text(row, row.goal)}" if row.goal else ""
    return f"target {bounds_text(row)}{goal}" if bounds_text(row) else "no target"


def spread_text(series: Series) -> str:
    return f"{series.spread:.0%}" if len(series.values) > 1 else "-"


def heading(machine: dict[str, str], scale: Scale) -> str:
    sizes = ", ".join(f"{name} {value}" for name, value in asdict(scale).items())
    lines = [f"{name:<24}{text}" for name, text in (machine | {"scale": sizes} | OPTIONS).items()]
    legend = "Spread is the interquartile range over the median. A ratio is to the first line of its row."
    if not scale.is_full:
        legend += "\nThis is a quick run: the targets are set for larger sizes, so its verdicts are only a guide."
    return "\n".join([*lines, "", legend, "", f"{'':<26}{'median':>13}{'spread':>8}{'ratio':>8}"])


def side_line(result: Result, name: str) -> str:
    series, ratio = result.series[name], result.ratio(name)
    if series.error:
        return f"  {name:<24}FAILED: {series.error}"
    ratio_text = "-" if ratio is None else f"{ratio:.2f}"
    line = f"  {name:<24}{quantity(series.median, result.row.unit):>13}{spread_text(series):>8}{ratio_text:>8}"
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


def from_json(run: dict[str, Any]) -> tuple[dict[str, str], Scale, list[Result]]:
    results = []
    for row in run["rows"]:
        series = {name: Series(side["samples"], error=side["error"]) for name, side in row["sides"].items()}
        results.append(Result(Row(**{field.name: row[field.name] for field in fields(Row)} | {"sides": None}), series))
    return run["machine"], Scale(**run["scale"]), results
