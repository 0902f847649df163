"""The command line."""

import argparse
import fnmatch
import json
import os
import sys
from dataclasses import replace
from pathlib import Path

from . import (
    chart,
    machine,
    prepare,
    report,
    rows_changes,
    rows_files,
    rows_jobs,
    rows_lookup,
    rows_session,
    rows_start,
    rows_verified,
    rows_wrap,
)
from .commands import BenchError
from .fixtures import FULL, QUICK
from .measure import measure
from .model import Row
from .workbench import Workbench

MODULES = (rows_session, rows_jobs, rows_files, rows_start, rows_wrap, rows_lookup, rows_verified, rows_changes)
ROWS = {row.name: row for module in MODULES for row in module.ROWS}
DESCRIPTION = """Measure isoview beside bubblewrap, a bind mount, bindfs and fuse-overlayfs. Needs root.

It measures the isoctl in $ISOVIEW_BUILD, or else makes a release build.
Exit status: 0 when every row was measured, whether or not it met its target;
1 when a row failed or its sides saw different bytes; 2 when it could not start."""


def chosen_rows(names: str) -> list[Row]:
    unknown = [name for name in names.split(",") if not fnmatch.filter(ROWS, name)]
    if unknown:
        raise argparse.ArgumentTypeError(f"no row is named {unknown[0]!r}; the rows are {', '.join(ROWS)}")
    return [row for row in ROWS.values() if any(fnmatch.fnmatch(row.name, name) for name in names.split(","))]


def round_count(text: str) -> int:
    if not text.isdecimal() or not int(text):
        raise argparse.ArgumentTypeError(f"{text!r} is not a whole number above 0")
    return int(text)


def output_file(name: str) -> Path:
    """Checked at once, so that a mistyped name does not lose a long run."""
    path = Path(name)
    if path.is_dir() or not path.parent.is_dir():
        raise argparse.ArgumentTypeError(f"{name} is not a file name in a directory that exists")
    # By a descriptor, because the accounts' homes are later mounted over /home.
    return Path(f"/proc/self/fd/{os.open(path.parent, os.O_PATH)}", path.name)


def parse_arguments() -> argparse.Namespace:
    parser = argparse.ArgumentParser(
        prog="tests/bench/run",
        description=DESCRIPTION,
        epilog="rows:\n" + "\n".join(f"  {row.name:<23}{row.titled(vars(FULL)).title}" for row in ROWS.values()),
        formatter_class=argparse.RawDescriptionHelpFormatter,
    )
    parser.add_argument("--quick", action="store_true", help="three rounds, at smaller sizes")
    parser.add_argument("--rounds", type=round_count, metavar="N", help="N rounds, however long they take")
    parser.add_argument("--only", type=chosen_rows, default=ROWS.values(), metavar="ROW,...", help="rows or patterns")
    parser.add_argument("--json", type=output_file, metavar="FILE", help="also write the results, with every sample")
    parser.add_argument("--chart", type=output_file, metavar="FILE", help="also draw the results as SVG")
    parser.add_argument("--dir", type=Path, default=Path("/var/tmp"), help="where to work (default: %(default)s)")
    parser.add_argument("--inside", type=Path, nargs=2, help=argparse.SUPPRESS)
    return parser.parse_args()


def measure_all(options: argparse.Namespace) -> int:
    root, isoctl = options.inside
    scale = QUICK if options.quick else FULL
    if options.rounds:
        scale = replace(scale, rounds=options.rounds, seconds=0)
    bench = Workbench(root, isoctl, scale)
    description = machine.describe(root, isoctl, bench.env)
    print(report.heading(description, bench.scale), flush=True)
    results = []
    for row in options.only:
        results.append(measure(row, bench))
        print(report.table(results[-1]), flush=True)
    for mean in rows_jobs.means(results):
        results.append(mean)
        print(report.table(mean))
    print(f"\n{report.summary(results)}")
    if options.json:
        options.json.write_text(json.dumps(report.as_json(description, bench.scale, results), indent=2) + "\n")
    if options.chart:
        options.chart.write_text(chart.draw(description, results), encoding="utf-8")
    return int(any(result.verdict == "failed" for result in results))


def main() -> int:
    options = parse_arguments()
    try:
        return measure_all(options) if options.inside else prepare.run_isolated(options.dir, sys.argv[1:])
    except (BenchError, OSError) as error:
        print(f"tests/bench/run: {error}", file=sys.stderr)
        return 2
    except KeyboardInterrupt:
        return 130
