"""The rows that time a whole job in a new session, from the sandbox's start to its end."""

import shutil
import statistics
from collections.abc import Iterator
from contextlib import contextmanager
from dataclasses import dataclass, replace
from itertools import product

from . import projects
from .commands import BenchError
from .model import Probe, Result, Row, Sample, Series
from .sessions import BWRAP, DEV, RECORDING, WITH_AND_WITHOUT_PROFILE, Fill, Session, for_both_accounts

MEAN_TARGET = 1.25
RECORDING_TARGET = 1.15


@dataclass(frozen=True)
class Job:
    """`script` runs in the sandbox and writes in `out`. `check` runs on the host, untimed, and must succeed."""

    name: str
    title: str
    fill: Fill
    script: str
    check: str
    also_makes: tuple[str, ...] = ()

    @contextmanager
    def work(self, session: Session) -> Iterator[Probe]:
        check = self.check.format(**vars(session.bench.scale))

        def measure() -> Sample:
            for pattern in self.also_makes:
                for directory in session.project.glob(pattern):
                    shutil.rmtree(directory)
            session.empty(session.project / "out", *session.caches)
            sample = session.time_whole(1, *session.launcher, "sh", "-ec", self.script)
            try:
                return Sample(sample.value, session.on_host("sh", "-ec", check))
            except BenchError as error:
                raise BenchError(f"the result failed `{check}`: {error}") from error

        yield Probe(measure)


def lines(command: str, expected: str) -> str:
    return f"test $({command} | wc -l) = $(({expected}))"


JOBS = [
    Job(
        "npm",
        "offline npm ci of {npm_packages} packages",
        projects.npm,
        "npm ci --offline --no-audit --no-fund --no-update-notifier",
        lines("find node_modules/* -type f", f"{{npm_packages}} * {projects.FILES_PER_PACKAGE}")
        + "; cat node_modules/*/lib/*/* | cksum",
        ("node_modules",),
    ),
    Job(
        "tsc",
        "tsc of {ts_modules} modules",
        projects.typescript,
        "node node_modules/typescript/bin/tsc",
        """test $(node -p 'require("./out/module" + ({ts_modules} - 1)).total') = {ts_modules}; cat out/* | cksum""",
    ),
    Job(
        "pip",
        f"a venv, and pip install of {len(projects.WHEELS)} wheels",
        projects.wheels,
        "python3 -m venv out; out/bin/pip install --no-index *.whl",
        lines("ls -d out/lib/*/site-packages/copy_of_*.dist-info", str(len(projects.WHEELS)))
        + "; out/bin/python -c 'import copy_of_html'; find out -type f | sort",
    ),
    Job(
        "pytest",
        "pytest of {python_modules} modules",
        projects.python_tests,
        "python3 -m pytest -v tests >out/report",
        lines("grep PASSED out/report", f"{{python_modules}} * {projects.TESTS_PER_MODULE}"),
        ("*/__pycache__", ".pytest_cache"),
    ),
    Job("make", "make -j2 of {c_files} C files", projects.c_program, "make -j2", "test $(out/program) = 1"),
    Job(
        "clone",
        "git clone of {small_files:,} files",
        projects.origin,
        "git clone --quiet --no-local origin.git out",
        "cd out; git diff --quiet HEAD; " + lines("ls d*/*", "{small_files}"),
    ),
    Job(
        "rg",
        "rg in {large_tree_files:,} files",
        projects.large_repository,
        "rg --line-number --glob '!out' --glob '!loops' cafe . >out/found",
        'test -s out/found; test "$(sort out/found)" = "$(grep -rn cafe ./d* | sort)"',
    ),
]
ROWS = [
    row
    for job in JOBS
    for row in for_both_accounts(f"job-{job.name}", job.title, job.work, WITH_AND_WITHOUT_PROFILE, job.fill)
]
ROWS += [
    row
    for job in JOBS
    for row in for_both_accounts(
        f"record-{job.name}", job.title, job.work, (DEV, RECORDING), job.fill, baseline=DEV, subject=RECORDING
    )
]
# For each prefix of rows: their mean.
MEANS = {
    "job": Row("jobs", "geometric mean of the jobs", None, MEAN_TARGET, baseline=BWRAP),
    "record": Row("records", "geometric mean of the jobs", None, RECORDING_TARGET, baseline=DEV, subject=RECORDING),
}


def mean_of(sides: list[Series]) -> Series:
    if any(side.error for side in sides):
        return Series(error="a job failed")
    return Series([statistics.geometric_mean(side.median for side in sides)])


def means(results: list[Result]) -> list[Result]:
    """The geometric mean for each account that has run every job."""
    by_name, found = {result.row.name: result for result in results}, []
    for (prefix, mean), (suffix, who) in product(MEANS.items(), (("", "root"), ("-user", "a user"))):
        jobs = [by_name.get(f"{prefix}-{job.name}{suffix}") for job in JOBS]
        if all(jobs):
            row = replace(mean, name=f"{mean.name}{suffix}", title=f"{mean.title}, as {who}")
            found.append(Result(row, {side: mean_of([job.series[side] for job in jobs]) for side in jobs[0].series}))
    return found
