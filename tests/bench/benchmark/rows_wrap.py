"""The rows for one call of bubblewrap by a program under `isoctl wrap`, against the same call without it."""

from collections.abc import Callable, Iterator
from contextlib import contextmanager
from dataclasses import replace
from functools import partial

from .model import Probe, Sample
from .sessions import BWRAP, DEV, Session, for_both_accounts

RUNS, MASKS = 10, 12


def only_binds(session: Session) -> list[object]:
    return replace(session, side=BWRAP).launcher


def with_masks(session: Session) -> list[object]:
    """The shape of the sandbox that an agent starts for each command."""
    project = session.project
    line = ["bwrap", "--unshare-all", "--die-with-parent", "--ro-bind", "/", "/", "--dev", "/dev", "--proc", "/proc"]
    line += ["--bind", project, project, "--tmpfs", session.account.home / ".ssh"]
    masks = [word for number in range(MASKS) for word in ("--ro-bind", "/dev/null", project / f".masked-{number}")]
    return [*line, *masks, "--"]


@contextmanager
def call(line: Callable[[Session], list[object]], session: Session) -> Iterator[Probe]:
    """`wrap` runs once for a program, so its own start is not timed."""
    wrap = [] if session.side == BWRAP else [session.bench.isoctl, "wrap", "--session", "benchmark", "--"]
    # Not counted: an account's first call makes state.db.
    session.on_host(*wrap, *line(session), "true")
    loop = [session.bench.loops, "command", 0, RUNS, *line(session), "true"]
    yield Probe(lambda: Sample.parse(session.on_host(*wrap, *loop)))


ROWS = [
    row
    for name, title, line in (
        ("wrap-binds", "true under wrap, with binds of the system and the project", only_binds),
        ("wrap-masks", f"true under wrap, with the whole host read-only and {MASKS} masks", with_masks),
    )
    for row in for_both_accounts(name, title, partial(call, line), (BWRAP, DEV), target=2.5)
]
