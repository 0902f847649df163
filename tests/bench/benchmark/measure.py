"""Takes a row's samples, side after side in each round, and checks that the sides saw the same bytes."""

import itertools
import os
import sqlite3
import time
from collections.abc import Iterator
from contextlib import ExitStack, contextmanager

from .commands import BenchError
from .model import Probe, Result, Row, Series
from .workbench import Workbench


@contextmanager
def recording_failure(series: Series) -> Iterator[None]:
    """A side that fails keeps its first error, and the other sides go on."""
    try:
        yield
    except (BenchError, OSError, sqlite3.Error) as error:
        series.error = series.error or str(error)


def take_rounds(probes: dict[str, Probe], series: dict[str, Series], rounds: int, seconds: int) -> None:
    names, deadline = list(probes), time.monotonic() + seconds
    for done in itertools.count():
        if done >= rounds and (time.monotonic() >= deadline or any(side.error for side in series.values())):
            return
        for name in names:
            if not series[name].error:
                with recording_failure(series[name]):
                    sample = probes[name].measure()
                    series[name].values.append(sample.value)
                    series[name].witnesses.add(sample.witness)
        # No side is always the first of a round.
        names = names[1:] + names[:1]


def compare_bytes(probes: dict[str, Probe], series: dict[str, Series], baseline: str) -> None:
    for name, probe in probes.items():
        if probe.digest and not series[name].error:
            with recording_failure(series[name]):
                series[name].digest = probe.digest()
    expected = series[baseline]
    for side in series.values():
        if not side.error and not expected.error:
            if (side.witnesses, side.digest) != (expected.witnesses, expected.digest):
                side.error = f"did not see the same bytes as {baseline}"


def measure(row: Row, bench: Workbench) -> Result:
    sides = row.sides(bench)
    series = {name: Series() for name in sides}
    probes: dict[str, Probe] = {}
    with ExitStack() as stack:
        for name, side in sides.items():
            # The outer guard is for a failure to unmount.
            stack.enter_context(recording_failure(series[name]))
            with recording_failure(series[name]):
                probes[name] = stack.enter_context(side)
        # Else the fixtures are written back to disk during the samples.
        os.sync()
        take_rounds(probes, series, row.rounds or bench.scale.rounds, bench.scale.seconds)
        compare_bytes(probes, series, row.baseline)
    return Result(row.titled(vars(bench.scale)), series)
