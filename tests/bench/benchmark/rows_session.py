"""The rows for what a session under the dev profile pays: memory, its start, and file work in its project."""

import re
import subprocess
from collections.abc import Iterator
from contextlib import ExitStack, contextmanager, suppress
from dataclasses import replace
from functools import partial
from pathlib import Path

from .commands import BenchError, run
from .fixtures import tree_digest
from .model import MEMORY, THROUGHPUT, Probe, Sample
from .mounts import NO_PASSTHROUGH, read_only
from .projects import small_files
from .rows_files import throughput
from .sessions import BWRAP, DEV, PROFILE, WITH_AND_WITHOUT_PROFILE, Session, for_both_accounts

IDLE_NODE = ("node", "-e", "console.log('ready'); process.stdin.resume()")
OVERLAY = "fuse-overlayfs"


def processes() -> set[Path]:
    """Those of the benchmark's own PID namespace, so servers that have detached are among them."""
    return set(Path("/proc").glob("[0-9]*"))


def pss_mib(process: Path) -> float:
    with suppress(FileNotFoundError, ProcessLookupError):
        return sum(map(int, re.findall(r"^Pss: +(\d+) kB", (process / "smaps_rollup").read_text(), re.M))) / 1024
    return 0


@contextmanager
def memory(session: Session) -> Iterator[Probe]:
    command = [str(word) for word in (*session.account.become, *session.launcher, *IDLE_NODE)]
    pipes = {"stdin": subprocess.PIPE, "stdout": subprocess.PIPE, "stderr": subprocess.STDOUT}

    def measure() -> Sample:
        before = processes()
        # Leaving the stack closes each Node's input, which ends it.
        with ExitStack() as stack:
            for _ in range(session.bench.scale.idle_sessions):
                node = stack.enter_context(subprocess.Popen(command, cwd=session.project, env=session.env, **pipes))
                if (line := node.stdout.readline()) != b"ready\n":
                    raise BenchError(f"Node did not start: {line.decode(errors='replace').strip()}")
            return Sample(sum(map(pss_mib, processes() - before)))

    yield Probe(measure)


@contextmanager
def start(command: tuple[str, ...], runs: int, session: Session) -> Iterator[Probe]:
    # Not counted: an account's first run makes state.db.
    session.on_host(*session.launcher, *command)
    yield Probe(partial(session.time_whole, runs, *session.launcher, *command))


@contextmanager
def join(session: Session) -> Iterator[Probe]:
    isoctl, launcher = session.bench.isoctl, session.launcher
    with ExitStack() as stack:
        if session.side != BWRAP:
            session.on_host(isoctl, "open", "joined", *PROFILE)
            stack.callback(session.on_host, isoctl, "close", "joined")
            launcher = [isoctl, "run", "--session", "joined", "--"]
        session.on_host(*launcher, "true")
        yield Probe(partial(session.time_whole, 10, *launcher, "true"))


@contextmanager
def walk(session: Session) -> Iterator[Probe]:
    yield Probe(partial(session.time_inside, "walk", 1, 3, ".", "."))


@contextmanager
def unpack(session: Session) -> Iterator[Probe]:
    output = session.project / "out"
    run("cp", session.bench.fixtures.archive, session.project / "small.tar")

    def measure() -> Sample:
        session.empty(output)
        sample = session.time_inside("command", 0, 1, "tar", "-xf", "small.tar", "-C", output)
        return Sample(sample.value, tree_digest(output))

    yield Probe(measure)


@contextmanager
def big_read(session: Session) -> Iterator[Probe]:
    """The peer is mounted by root, and bound into bubblewrap's sandbox."""
    bench, directory = session.bench, session.bench.fixtures.big
    with ExitStack() as stack:
        if session.side == OVERLAY:
            directory = stack.enter_context(read_only(bench, OVERLAY, directory))
            session = replace(session, side=BWRAP)
        session = replace(session, read_only=(directory,))
        yield Probe(lambda: throughput(bench, session.time_inside("read", 1, 2, directory, "data")))


ROWS = [
    *for_both_accounts(
        "session-memory",
        "PSS of {idle_sessions} idle Node sessions, servers included",
        memory,
        WITH_AND_WITHOUT_PROFILE,
        target=1.15,
        unit=MEMORY,
        rounds=1,
    ),
    *for_both_accounts(
        "session-start", "run -- true", partial(start, ("true",), 10), WITH_AND_WITHOUT_PROFILE, target=2.5, goal=1.5
    ),
    *for_both_accounts("session-join", "run -- true, joining an open view", join, (BWRAP, DEV), target=1.6),
    *for_both_accounts(
        "session-node",
        "run -- node -e 0",
        partial(start, ("node", "-e", "0"), 3),
        WITH_AND_WITHOUT_PROFILE,
        target=1.3,
    ),
    *for_both_accounts(
        "session-walk",
        "warm walk and read of {small_files:,} files in a write grant",
        walk,
        (BWRAP, DEV, NO_PASSTHROUGH),
        small_files,
        target=3,
        ahead_of=(NO_PASSTHROUGH,),
    ),
    *for_both_accounts("session-unpack", "tar -x of {small_files:,} files", unpack, (BWRAP, DEV), target=5),
    *for_both_accounts(
        "session-big-read",
        "warm read of {big_file_mib} MiB in a read grant",
        big_read,
        (BWRAP, DEV, OVERLAY),
        unit=THROUGHPUT,
        ahead_of=(OVERLAY,),
    ),
]
