"""The rows that time how soon a change on the host shows in a view."""

import hashlib
import sqlite3
import time
from collections.abc import Iterator
from contextlib import ExitStack, closing, contextmanager
from functools import partial
from pathlib import Path

from .commands import BenchError, run
from .model import Probe, Row, Sample, Sides
from .mounts import view
from .workbench import Workbench

STORE_ROWS = 100_000
STORE_SESSIONS = 100
REFRESH_DEADLINE_SECONDS = 60
POLL_SECONDS = 0.0002


@contextmanager
def host_change(bench: Workbench, through_view: bool) -> Iterator[Probe]:
    file = bench.new_directory() / "changing"
    file.touch()
    with ExitStack() as stack:
        observed = stack.enter_context(view(bench, {"read": [file.parent]}, file)) if through_view else file
        mode = "visible" if through_view else "inotify"
        yield Probe(partial(bench.loop, mode, bench.scale.host_changes, file, observed))


def create_store(path: Path, sessions: list[str]) -> sqlite3.Connection:
    """The sessions' rows are interleaved, as they are when all of them write at once."""
    store = sqlite3.connect(path)
    store.executescript(
        """
        PRAGMA journal_mode = WAL;
        PRAGMA synchronous = NORMAL;
        CREATE TABLE events (id INTEGER PRIMARY KEY, session_id TEXT, revision INTEGER, body TEXT);
        CREATE INDEX events_by_session ON events (session_id);
        """
    )
    with store:
        rows = ((n, sessions[n % len(sessions)], f"{n:0200}") for n in range(STORE_ROWS))
        store.executemany("INSERT INTO events VALUES (?, ?, 0, ?)", rows)
    return store


def query(path: Path, statement: str, *parameters: str) -> list[tuple[object, ...]]:
    """Connects anew, since a connection keeps the snapshot that it opened."""
    with closing(sqlite3.connect(f"{path.as_uri()}?mode=ro", uri=True)) as connection:
        return connection.execute(statement, parameters).fetchall()


def commit_until_visible(store: sqlite3.Connection, observed: Path) -> Sample:
    start = time.perf_counter()
    with store:
        expected = store.execute("UPDATE events SET revision = revision + 1 WHERE id = 0 RETURNING revision").fetchall()
    while query(observed, "SELECT revision FROM events WHERE id = 0") != expected:
        if time.perf_counter() - start > REFRESH_DEADLINE_SECONDS:
            raise BenchError(f"a commit did not show within {REFRESH_DEADLINE_SECONDS} seconds")
        time.sleep(POLL_SECONDS)
    return Sample(time.perf_counter() - start)


@contextmanager
def refresh(bench: Workbench, views: int) -> Iterator[Probe]:
    """Commits to the first session's rows while `views` sessions are open. With none, the store itself is read."""
    path = bench.new_directory() / "sessions.db"
    sessions = [f"{path.parent.name}-{n}" for n in range(STORE_SESSIONS)]
    policy = {"session_db": {"path": path, "mode": "rows", "tables": {"events": "session_id"}}}
    with closing(create_store(path, sessions)) as store, ExitStack() as stack:
        snapshots = [stack.enter_context(view(bench, policy, path, session)) for session in sessions[:views]] or [path]

        def measure() -> Sample:
            # Every session has its snapshot in use, and no work is left over from the last commit.
            for snapshot in snapshots:
                query(snapshot, "SELECT 1 FROM events LIMIT 1")
            sample = commit_until_visible(store, snapshots[0])
            for session in sessions[:views]:
                run(bench.isoctl, "sync", session, env=bench.env)
            return sample

        def digest() -> str:
            statement = "SELECT id, revision, body FROM events WHERE session_id = ? ORDER BY id"
            return hashlib.sha256(repr(query(snapshots[0], statement, sessions[0])).encode()).hexdigest()

        yield Probe(measure, digest)


def refresh_sides(bench: Workbench, views: int) -> Sides:
    return {"shared store": refresh(bench, 0), "isoview": refresh(bench, views)}


ROWS = [
    Row(
        "host-change",
        "a host write showing in the view, 99th percentile",
        lambda bench: {"inotify": host_change(bench, False), "isoview": host_change(bench, True)},
        10,
        2,
        baseline="inotify",
    ),
    Row(
        "rows-refresh",
        "a commit showing in a snapshot: 100,000 rows of 100 sessions, one open",
        partial(refresh_sides, views=1),
        baseline="shared store",
    ),
    Row(
        "rows-refresh-many",
        "a commit showing in a snapshot: 100,000 rows of 100 sessions, {open_sessions} open",
        lambda bench: refresh_sides(bench, views=bench.scale.open_sessions),
        baseline="shared store",
    ),
]
