"""What a row of the benchmark is, and what measuring it gives."""

import statistics
from collections.abc import Callable
from contextlib import AbstractContextManager
from dataclasses import dataclass, field, replace

FUSE_PEERS = ("bindfs", "fuse-overlayfs")
THROUGHPUT, MEMORY = "MiB/s", "MiB"


@dataclass(frozen=True)
class Sample:
    """One figure, and what the timed work saw, which must be the same on every side."""

    value: float
    witness: str = ""

    @classmethod
    def parse(cls, output: str) -> "Sample":
        """From the output of loops.c, which is sorted because filesystems list in different orders."""
        *seen, seconds = output.splitlines()
        return cls(float(seconds), "\n".join(sorted(seen)))


@dataclass(frozen=True)
class Probe:
    """One side of a row, ready to run. Hashing is kept apart because, timed, it would hide the differences."""

    measure: Callable[[], Sample]
    digest: Callable[[], str] | None = None


Sides = dict[str, AbstractContextManager[Probe]]


@dataclass(frozen=True)
class Row:
    """One kind of work. `target` and `goal` bound the ratio of `subject` to `baseline`."""

    name: str
    title: str
    # None for a row that is computed from others, or read from a file.
    sides: Callable[..., Sides] | None
    target: float | None = None
    goal: float | None = None
    ahead_of: tuple[str, ...] = ()
    unit: str = "s"
    baseline: str = "bind"
    subject: str = "isoview"
    # For a figure that hardly varies: the least number of rounds, in place of the scale's.
    rounds: int | None = None

    def titled(self, sizes: dict[str, int]) -> "Row":
        """The row with the sizes of this run filled into its title."""
        return replace(self, title=self.title.format(**sizes))

    def at_least_as_good(self, value: float, bound: float) -> bool:
        return value >= bound if self.unit == THROUGHPUT else value <= bound


@dataclass
class Series:
    """Everything that one side of a row gave."""

    values: list[float] = field(default_factory=list)
    witnesses: set[str] = field(default_factory=set)
    digest: str | None = None
    error: str | None = None

    @property
    def median(self) -> float:
        return statistics.median(self.values)

    @property
    def spread(self) -> float:
        """The interquartile range, as a fraction of the median."""
        if len(self.values) < 2:
            return 0.0
        lower, _, upper = statistics.quantiles(self.values, method="inclusive")
        return (upper - lower) / self.median


@dataclass(frozen=True)
class Result:
    row: Row
    series: dict[str, Series]

    def ratio(self, side: str) -> float | None:
        measured, baseline = self.series[side], self.series[self.row.baseline]
        return None if measured.error or baseline.error else measured.median / baseline.median

    @property
    def verdict(self) -> str:
        """`failed`, `met`, `missed`, or `measured` for a row with no target."""
        row = self.row
        if any(series.error for series in self.series.values()):
            return "failed"
        bounds = [self.series[peer].median for peer in row.ahead_of]
        if row.target is not None:
            bounds.append(row.target * self.series[row.baseline].median)
        if not bounds:
            return "measured"
        median = self.series[row.subject].median
        return "met" if all(row.at_least_as_good(median, bound) for bound in bounds) else "missed"
