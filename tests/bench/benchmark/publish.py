"""Rewrites the marked blocks of the manual, and its chart, from the JSON of a run."""

import argparse
import json
import re
import sys
import textwrap
from fnmatch import fnmatch
from pathlib import Path

from . import chart, report
from .commands import BenchError
from .model import Result
from .sessions import BWRAP, DEV, NO_PROFILE

SOURCE = Path(__file__).resolve().parents[3]
PAGES = ("docs/performance.md", "README.md")
CHART = "docs/performance.svg"
# <!-- bench: KIND ROW... -->, where a row may be a pattern.
BLOCK = re.compile(r"(<!-- bench: (\w+)(.*?) -->\n).*?(<!-- end -->)", re.DOTALL)


def markdown(heads: list[str], rows: list[list[str]]) -> str:
    lines = [f"| {' | '.join(cells)} |" for cells in (heads, *rows)]
    return "\n".join([lines[0], "|---" * len(heads) + "|", *lines[1:]])


def median(result: Result, side: str) -> str:
    return report.quantity(result.series[side].median, result.row.unit).replace(" us", " µs")


def ratio(result: Result, side: str) -> str:
    return f"{result.ratio(side):.2f}" if side in result.series else ""


def table(results: list[Result]) -> str:
    """Sides other than the baseline and the subject get a column of ratios each."""
    others = [side for each in results for side in each.series if side not in (each.row.baseline, each.row.subject)]
    others, rows = list(dict.fromkeys(others)), []
    for result in results:
        row = result.row
        bounds = report.bounds_text(row)
        rows.append(
            [
                f"`{row.name}`",
                row.title,
                f"{row.baseline}: {median(result, row.baseline)}",
                f"**{ratio(result, row.subject)}**",
                report.spread_text(result.series[row.subject]),
                *(ratio(result, side) for side in others),
                f"{bounds}: {result.verdict}" if bounds else "",
            ]
        )
    return markdown(["Row", "Work", "Baseline", "isoview", "Spread", *others, "Target"], rows)


def headline(results: list[Result]) -> str:
    rows = [
        [result.row.title, median(result, BWRAP)]
        + [f"{median(result, side)} ({ratio(result, side)}×)" for side in (DEV, NO_PROFILE)]
        for result in results
    ]
    return markdown(["Work", "bubblewrap", "With `--profile dev`", "Without a profile"], rows)


def select(results: list[Result], patterns: list[str]) -> list[Result]:
    chosen = []
    for pattern in patterns:
        matches = [result for result in results if fnmatch(result.row.name, pattern)]
        if not matches:
            raise BenchError(f"the run has no row {pattern}\nhint: run tests/bench/run without --only")
        chosen += matches
    return chosen


def rewrite(page: str, machine: dict[str, str], results: list[Result]) -> str:
    def block(match: re.Match[str]) -> str:
        start, kind, patterns, end = match.groups()
        if kind == "machine":
            text = textwrap.fill(" ".join(f"{key.capitalize()}: {value}." for key, value in machine.items()), 120)
        else:
            text = {"table": table, "headline": headline}[kind](select(results, patterns.split()))
        return f"{start}\n{text}\n\n{end}"

    return BLOCK.sub(block, page)


def publish(path: Path) -> None:
    try:
        machine, scale, results = report.from_json(json.loads(path.read_bytes()))
    except (ValueError, KeyError, TypeError) as error:
        raise BenchError(f"{path} is not a run's results: {error!r}\nhint: give the file of run --json") from error
    if not scale.is_full:
        raise BenchError(f"{path} is not from a full run\nhint: run tests/bench/run without --quick or --rounds")
    if failed := [result.row.name for result in results if result.verdict == "failed"]:
        raise BenchError(f"these rows failed: {', '.join(failed)}\nhint: {path} has each side's error")
    texts = {name: rewrite((SOURCE / name).read_text(encoding="utf-8"), machine, results) for name in PAGES}
    for name, text in (texts | {CHART: chart.draw(machine, results)}).items():
        (SOURCE / name).write_text(text, encoding="utf-8")


def main() -> int:
    parser = argparse.ArgumentParser(prog="tests/bench/publish", description=__doc__)
    parser.add_argument("results", type=Path, help="the file that tests/bench/run --json wrote")
    try:
        publish(parser.parse_args().results)
    except (BenchError, OSError) as error:
        print(f"tests/bench/publish: {error}", file=sys.stderr)
        return 2
    return 0
