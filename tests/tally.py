"""tally.py REPORTS STATUS: add up Check's TAP logs and pytest's JUnit file, and print the closing line of tests/run."""

import sys
from pathlib import Path
from typing import Iterator
from xml.etree import ElementTree


def outcomes(reports: Path) -> Iterator[bool]:
    """Whether each test passed. A skipped test did not."""
    for log in reports.glob("*.tap"):
        for line in log.read_text(errors="replace").splitlines():
            if line.startswith(("ok ", "not ok ")):
                yield line.startswith("ok ")
    for report in reports.glob("*.xml"):
        for case in ElementTree.parse(report).iter("testcase"):
            yield not any(child.tag in ("failure", "error", "skipped") for child in case)


def main(reports: Path, runner_failed: bool) -> int:
    results = list(outcomes(reports))
    # A runner that crashed, or found no test, reports no failing case but is a failure all the same.
    failed = max(results.count(False), int(runner_failed or not results))
    print(f"{results.count(True)} passed, {failed} failed")
    return 1 if failed else 0


if __name__ == "__main__":
    sys.exit(main(Path(sys.argv[1]), sys.argv[2] != "0"))
