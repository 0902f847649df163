"""The rows that start a sandbox, against bubblewrap alone."""

import hashlib
from collections.abc import Iterator
from contextlib import contextmanager
from functools import partial
from pathlib import Path

from .commands import run
from .model import Probe, Row, Sides
from .sessions import bubblewrap
from .workbench import Workbench


@contextmanager
def sandbox(bench: Workbench, launcher: list[object], skills: list[Path], runs: int) -> Iterator[Probe]:
    def digest() -> str:
        files = [Path("/usr/bin/env"), *(root / "SKILL.md" for root in skills)]
        sums = run(*launcher, "--", "sha256sum", *files, cwd=bench.root, env=bench.env)
        return hashlib.sha256(sums.encode()).hexdigest()

    yield Probe(partial(bench.loop, "command", 0, runs, *launcher, "--", "true", cwd=bench.root), digest)


def start(bench: Workbench, skill_count: int, runs: int) -> Sides:
    skills = bench.fixtures.skills[:skill_count] if skill_count else []
    policy = ["-p", bench.policy_file(bench.fixtures.skills_policy(skill_count))] if skill_count else []
    return {
        "bwrap": sandbox(bench, bubblewrap(skills), skills, runs),
        "isoview": sandbox(bench, [bench.isoctl, "run", *policy], skills, runs),
    }


ROWS = [
    Row("start", "isoctl run -- true", partial(start, skill_count=0, runs=10), 2.5, 1.3, baseline="bwrap"),
    Row(
        "start-skills",
        "isoctl run -- true with {skills:,} skills, against as many binds",
        lambda bench: start(bench, skill_count=bench.scale.skills, runs=1),
        0.25,
        0.05,
        baseline="bwrap",
    ),
]
