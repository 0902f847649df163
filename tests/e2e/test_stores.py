"""The `rows` and `member` projections of a store that all sessions share."""

import json
import sqlite3
import threading
from contextlib import closing

import pytest
from harness import ALPHA, BETA, both_ways, fails, settings, wait_until

TITLES = "SELECT title FROM sessions"
MEMBER = {"session_db": {"path": "~/.agent/sessions.json", "mode": "member"}}


def rows(**tables):
    tables = {"sessions": "session_id", **tables}
    return {"session_db": {"path": "~/.agent/store/sessions.db", "mode": "rows", "tables": tables}}


@pytest.fixture
def writer(home):
    """A host connection that stays open, so that its commits stay in the write-ahead log."""
    with closing(sqlite3.connect(home.store, isolation_level=None, check_same_thread=False)) as connection:
        connection.execute("PRAGMA synchronous = OFF")
        yield connection


@pytest.fixture(params=["rows", "member"])
def store(request, home):
    """The policy and the path of each kind of store."""
    return (rows(), home.store) if request.param == "rows" else (MEMBER, home.json_store)


def test_rows_keeps_the_schema_and_filters_each_table(isoctl, home, writer):
    writer.executescript(
        """
        PRAGMA user_version = 7;
        CREATE TABLE messages (id INTEGER PRIMARY KEY AUTOINCREMENT, "the owner" TEXT, body BLOB, score REAL);
        CREATE INDEX by_body ON messages (body);
        CREATE TABLE settings (name TEXT PRIMARY KEY, value) WITHOUT ROWID;
        CREATE TABLE tokens (token TEXT);
        CREATE VIEW bodies AS SELECT body FROM messages;
        INSERT INTO messages VALUES (1, 's-beta', 'SECRET', 1), (2, 's-alpha', x'00ff', 0.5), (3, NULL, 'SECRET', 1),
            (4, 's-alpha', 'SECRET once', 1), (5, 's-alpha2', 'SECRET', 1), (6, 'S-ALPHA', 'SECRET', 1);
        DELETE FROM messages WHERE id = 4;
        INSERT INTO settings VALUES ('theme', 'dark'), ('limit', NULL);
        INSERT INTO tokens VALUES ('SECRET');
        CREATE TRIGGER stamp AFTER INSERT ON messages BEGIN INSERT INTO tokens VALUES ('fired'); END;
        """
    )
    view = isoctl.view(rows(messages="the owner", settings="*"))
    schema = "SELECT type, name, sql FROM sqlite_master ORDER BY name"
    assert view.query(home.store, schema) == writer.execute(schema).fetchall()
    assert view.query(home.store, "PRAGMA user_version") == [(7,)]
    assert view.query(home.store, "SELECT * FROM messages") == [(2, ALPHA, b"\0\xff", 0.5)]
    assert view.query(home.store, "SELECT * FROM settings") == [("limit", None), ("theme", "dark")]
    assert view.query(home.store, "SELECT * FROM tokens") == []
    assert view.query(home.store, "PRAGMA integrity_check") == [("ok",)]
    assert b"SECRET" not in view.read(home.store)


def test_rows_compares_the_id_exactly_whatever_the_columns_collation(isoctl, home):
    home.commit("CREATE TABLE t (id TEXT COLLATE NOCASE); INSERT INTO t VALUES ('s-alpha'), ('S-ALPHA')")
    assert isoctl.view(rows(t="id")).query(home.store, "SELECT id FROM t") == [(ALPHA,)]


def test_rows_with_a_column_that_does_not_exist_gives_no_row_away(isoctl, home):
    # SQLite reads an unknown quoted name as a string, which would equal this session's id in every row.
    view = isoctl.view(rows(sessions="nameless"), "nameless")
    assert view.attempt("read", home.store) == "EIO"
    assert "nameless" in json.dumps({**isoctl.status("nameless"), "session": None, "view": None})


@both_ways
def test_rows_is_read_only_and_has_no_side_files(isoctl, home, writer):
    writer.execute("UPDATE sessions SET title = 'in the log'")
    view = isoctl.enter({**rows(), "read": "~"})
    for suffix in ("-wal", "-shm", "-journal"):
        assert view.refusal(f"{home.store}{suffix}") == "ENOENT"
    assert view.list(home.store.parent) == ["sessions.db"]
    with pytest.raises(sqlite3.OperationalError, match="readonly"):
        view.query(home.store, "DELETE FROM sessions")


@settings("open", "open-nowatch", "run-link-user")
def test_rows_follows_commits_that_stay_in_the_log(isoctl, home, writer):
    view = isoctl.enter(rows())
    for number in range(6):
        writer.execute("UPDATE sessions SET title = ?", (str(number),))
        if number % 2:
            wait_until(lambda: view.query(home.store, TITLES) == [(str(number),)], "the commit")
        else:
            isoctl.sync()
        assert view.query(home.store, TITLES) == [(str(number),)]


def test_rows_shows_no_uncommitted_change(isoctl, home, writer):
    view = isoctl.view(rows())
    writer.execute("BEGIN IMMEDIATE")
    writer.execute("UPDATE sessions SET title = 'pending'")
    isoctl.sync()
    assert view.query(home.store, TITLES) == [(home.title(ALPHA),)]


def test_a_connection_keeps_the_snapshot_it_opened(isoctl, home):
    view = isoctl.view(rows())
    view.exec("import sqlite3; early = sqlite3.connect(path)", path=home.store)
    home.commit("UPDATE sessions SET title = 'later'")
    isoctl.sync()
    assert view.query(home.store, TITLES) == [("later",)]
    assert view.eval("early.execute(sql).fetchall()", sql=TITLES) == [(home.title(ALPHA),)]


def test_every_snapshot_is_consistent_while_the_host_writes(isoctl, home, writer):
    writer.executescript("CREATE TABLE a (n); CREATE TABLE b (n); INSERT INTO a VALUES (0); INSERT INTO b VALUES (0)")
    view = isoctl.view(rows(a="*", b="*"))
    done, seen = threading.Event(), set()

    def count():
        while not done.wait(0.001):
            writer.executescript("BEGIN; UPDATE a SET n = n + 1; UPDATE b SET n = n + 1; COMMIT")

    thread = threading.Thread(target=count)
    thread.start()
    try:
        wait_until(lambda: seen.update(view.query(home.store, "SELECT * FROM a, b")) or len(seen) > 10, "snapshots")
    finally:
        done.set()
        thread.join()
    assert [pair for pair in seen if pair[0] != pair[1]] == []


@settings("open", "run-link", "open-nowatch")
def test_member_holds_only_the_sessions_own_member_and_follows_the_host(isoctl, home):
    view = isoctl.enter(MEMBER)
    assert view.json(home.json_store) == view.json("/.isoview/session.db") == {ALPHA: {"title": home.title(ALPHA)}}
    with fails("EROFS"):
        view.write(home.json_store)
    value = [1, 2.5, None, "é", {"big": 2**53 + 1}]
    home.write(home.json_store, {ALPHA: value, BETA: "private"})
    wait_until(lambda: view.json(home.json_store) == {ALPHA: value}, "the new member")
    home.write(home.json_store, {BETA: "private"})
    isoctl.sync()
    assert view.json(home.json_store) == {}


def test_member_of_something_that_is_no_object_is_an_io_error(isoctl, home):
    home.write(home.json_store, [ALPHA, BETA])
    assert isoctl.view(MEMBER).attempt("read", home.json_store) == "EIO"


def test_a_missing_store_is_enoent_until_it_appears(isoctl, home, store):
    policy, path = store
    aside = path.rename(home / "aside")
    view = isoctl.view(policy)
    assert view.refusal(path) == "ENOENT"
    assert not path.exists()
    aside.rename(path)
    wait_until(lambda: view.attempt("read", path) != "ENOENT", "the store")
    assert home.title(ALPHA).encode() in view.read(path)


def test_a_corrupt_store_is_eio_with_the_cause_in_status(isoctl, home, store):
    policy, path = store
    good = path.read_bytes()
    view = isoctl.view(policy)
    assert home.title(ALPHA).encode() in view.read(path)
    home.write(path, b"this is no store " * 100)
    isoctl.sync()
    assert view.attempt("read", path) == "EIO"
    cause = "not a database" if path == home.store else "line 1"
    assert cause in json.dumps(isoctl.status()) and cause in isoctl("status", ALPHA).ok()
    home.write(path, good)
    isoctl.sync()
    assert home.title(ALPHA).encode() in view.read(path)


@settings("open", "run-link")
def test_a_wider_grant_exposes_neither_the_store_nor_its_copies(isoctl, home, store):
    policy, path = store
    copy = home.write(f"{path}.bak", path.read_bytes())
    (home / "alias").symlink_to(path)
    view = isoctl.enter({**policy, "read": "~"})
    assert view.refusal(copy) == view.refusal(f"{path}.tmp") == "EACCES"
    assert copy.name not in view.list(path.parent)
    for spelling in (path, path.resolve(), home / "alias"):
        assert BETA.encode() not in view.read(spelling)
