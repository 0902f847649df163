"""A session's own SQLite file, which the host may use at the same time."""

import sqlite3
from contextlib import closing
from subprocess import PIPE

import pytest
from harness import ALPHA, BETA, fails, settings, wait_until
from harness.workspace import every_writer

POLICY = {"session_db": {"path": "~/work/${session}.db", "mode": "private"}}
ROWS = 3000
both_journals = pytest.mark.parametrize("journal", ["wal", "delete"])

# Prints each row's number once its commit is acknowledged. It reconnects now and then, as a host must
# where the two sides take turns. Any error but SQLITE_BUSY ends it.
WRITER = """
import contextlib, random, sqlite3, sys, time
path, side, rows = sys.argv[1], sys.argv[2], int(sys.argv[3])
print("ready", flush=True)
sys.stdin.readline()
done = 0
while done < rows:
    try:
        with contextlib.closing(sqlite3.connect(path, timeout=0, isolation_level=None)) as database:
            database.execute("PRAGMA synchronous = OFF")
            for _ in range(min(50, rows - done)):
                database.execute("INSERT INTO rows VALUES (?, ?, randomblob(200))", (side, done))
                print(done)
                done += 1
    except sqlite3.OperationalError as error:
        if error.sqlite_errorcode & 0xFF != sqlite3.SQLITE_BUSY:
            raise
    time.sleep(random.uniform(0.001, 0.005))
"""


@pytest.fixture
def database(work):
    return work / f"{ALPHA}.db"


def create(isoctl, database, journal):
    schema = "CREATE TABLE rows (side, number, padding, PRIMARY KEY (side, number))"
    assert isoctl.host("sqlite3", database, f"PRAGMA journal_mode = {journal}; {schema}").ok() == f"{journal}\n"


def query(database, sql):
    with closing(sqlite3.connect(database)) as connection:
        return connection.execute(sql).fetchall()


@settings("run", "run-nopass", "run-user")
@both_journals
@pytest.mark.timeout(180)
def test_two_writers_lose_no_commit(isoctl, database, journal):
    create(isoctl, database, journal)
    command, pipes = ["/usr/bin/python3", "-c", WRITER, database], {"stdin": PIPE, "stdout": PIPE}
    writers = {
        "host": isoctl.popen(*command, "host", ROWS, **pipes),
        "session": isoctl.spawn(*isoctl.run_arguments(*command, "session", ROWS, policy=POLICY), **pipes),
    }
    assert [writer.stdout.readline() for writer in writers.values()] == [b"ready\n"] * 2
    for writer in writers.values():
        writer.stdin.close()
    acknowledged = [(side, int(line)) for side, writer in writers.items() for line in writer.stdout]

    assert [writer.wait() for writer in writers.values()] == [0, 0]
    assert len(acknowledged) == 2 * ROWS
    assert query(database, "PRAGMA integrity_check") == [("ok",)]
    assert query(database, "SELECT side, number FROM rows ORDER BY side, number") == acknowledged
    sides = [side for (side,) in query(database, "SELECT side FROM rows ORDER BY rowid")]
    assert sum(this != following for this, following in zip(sides, sides[1:])) > 1, "the writers never overlapped"


@every_writer
@pytest.mark.parametrize("journal", ["wal", "delete", "truncate"])
def test_the_session_creates_its_database_and_the_host_reads_it(isoctl, database, journal):
    view = isoctl.enter(POLICY)
    assert view.refusal(database) == "ENOENT"
    view.exec("import sqlite3; connection = sqlite3.connect(path)", path=database)
    script = f"PRAGMA journal_mode = {journal}; CREATE TABLE notes (text); INSERT INTO notes VALUES ('kept'); VACUUM"
    view.exec("connection.executescript(script); connection.close()", script=script)
    assert query(database, "SELECT text FROM notes") == [("kept",)]


@settings("run", "run-link-user")
def test_only_the_database_and_its_companions_are_granted(isoctl, home, work, database):
    other = home.write(f"work/{BETA}.db", "another session's")
    view = isoctl.enter(POLICY)
    names = [database.name + suffix for suffix in ("", "-journal", "-shm", "-wal")]
    for name in names:
        view.write(work / name)
    for path in (other, f"{other}-wal", f"{database}.bak", work / "notes"):
        assert view.refusal(path) == "EACCES"
        with fails("EACCES"):
            view.write(path)
    assert view.list(work) == names


@settings("run")
def test_another_sessions_database_is_denied_under_a_wider_grant(isoctl, home, work):
    other = home.write(f"work/{BETA}.db", "another session's")
    view = isoctl.enter({**POLICY, "write": "~/work"})
    assert view.refusal(other) == view.refusal(f"{other}-wal") == "EACCES"
    assert isoctl.logged(other)[0]["reason"] == "other_session"


@settings("run")
def test_with_passthrough_both_sides_keep_a_wal_connection_open(isoctl, database):
    create(isoctl, database, "wal")
    view = isoctl.enter(POLICY)
    view.exec("import sqlite3; connection = sqlite3.connect(path, timeout=0, isolation_level=None)", path=database)
    with closing(sqlite3.connect(database, timeout=0, isolation_level=None)) as host:
        for number in range(20):
            host.execute("INSERT INTO rows VALUES ('host', ?, '')", (number,))
            assert view.eval("connection.execute('SELECT count(*) FROM rows').fetchone()") == (2 * number + 1,)
            view.exec("connection.execute(\"INSERT INTO rows VALUES ('session', ?, '')\", (n,))", n=number)
            assert host.execute("SELECT count(*) FROM rows").fetchone() == (2 * number + 2,)


@settings("run-nopass", "run-user")
def test_without_passthrough_a_wal_connection_keeps_the_other_side_out(isoctl, database):
    create(isoctl, database, "wal")
    view, host = isoctl.enter(POLICY), isoctl.outside()
    connect = "import sqlite3; connection = sqlite3.connect(path, timeout=0, isolation_level=None)"
    insert = "connection.execute(\"INSERT INTO rows SELECT 'any', count(*), '' FROM rows\")"
    for first, second in ((view, host), (host, view)):
        first.exec(f"{connect}; {insert}", path=database)
        with pytest.raises(sqlite3.OperationalError, match="database is locked"):
            second.exec(f"{connect}; {insert}", path=database)
        first.exec("connection.close()")
        second.exec(f"{insert}; connection.close()")
    assert query(database, "SELECT number FROM rows") == [(0,), (1,), (2,), (3,)]


@settings("run", "run-nopass")
@both_journals
def test_a_connection_that_stays_open_sees_the_hosts_commits_or_keeps_it_out(isoctl, database, journal):
    create(isoctl, database, journal)
    view, committed = isoctl.enter(POLICY), 0
    view.exec("import sqlite3; connection = sqlite3.connect(path, timeout=0)", path=database)
    for number in range(30):
        assert view.eval("connection.execute('SELECT count(*) FROM rows').fetchall()") == [(committed,)]
        result = isoctl.host("sqlite3", database, f"INSERT INTO rows VALUES ('host', {number}, zeroblob(3000))")
        assert result.status == 0 or (journal == "wal" and "database is locked" in result.err)
        committed += result.status == 0


@settings("run", "run-nopass")
@both_journals
def test_a_killed_session_keeps_its_commits_and_loses_its_open_transaction(isoctl, database, journal):
    create(isoctl, database, journal)
    view = isoctl.enter(POLICY)
    script = """
        PRAGMA cache_size = 1; INSERT INTO rows VALUES ('session', 1, '');
        BEGIN; INSERT INTO rows VALUES ('session', 2, zeroblob(500000));
    """
    view.exec("import sqlite3; connection = sqlite3.connect(path)", path=database)
    view.exec("connection.executescript(script)", script=script)
    view.process.kill()
    wait_until(lambda: isoctl.status()["state"] != "open", "the view to close")
    assert query(database, "SELECT number FROM rows") == [(1,)]
    assert query(database, "PRAGMA integrity_check") == [("ok",)]
