"""The `rows` and `member` projections of a store that all sessions share."""

import json
import sqlite3
import threading
from contextlib import closing

import pytest
from harness import ALPHA, BETA, both_ways, fails, settings, wait_until
from harness.servers import MIB, Server, figure, proc_fields, sized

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


def warnings(isoctl, policy):
    return [(found["code"], found["message"]) for found in isoctl.json("check", isoctl.policy(policy))["warnings"]]


def test_what_needs_the_hosts_extensions_is_left_out_and_reported(isoctl, home, writer):
    writer.create_collation("host", lambda a, b: 0)
    writer.create_function("host", 1, len, deterministic=True)
    writer.executescript(
        """
        CREATE TABLE sorted (id, name COLLATE host UNIQUE);
        CREATE TABLE keyed (id COLLATE host PRIMARY KEY) WITHOUT ROWID;
        CREATE TABLE computed (id, size AS (host(id)) STORED);
        CREATE TABLE served (id COLLATE host, name COLLATE host CHECK (host(name)) DEFAULT (host('')));
        INSERT INTO served VALUES ('s-alpha', 'own'), ('s-beta', 'SECRET');
        CREATE INDEX by_id ON served (id);
        CREATE INDEX exactly ON served (id COLLATE BINARY);
        CREATE TABLE beneath (name);
        CREATE INDEX by_host ON sessions (host(title));
        CREATE VIEW lengths AS SELECT host(title) FROM sessions;
        CREATE TABLE vectors_chunks (data);
        INSERT INTO vectors_chunks VALUES ('SECRET');
        CREATE VIRTUAL TABLE words USING fts5(body);
        INSERT INTO words VALUES ('SECRET');
        PRAGMA writable_schema = ON;
        UPDATE sqlite_schema SET sql = replace(sql, '(body)', '(body, tokenize=host)') WHERE name = 'words';
        INSERT INTO sqlite_schema VALUES ('table', 'vectors', 'vectors', 0, 'CREATE VIRTUAL TABLE vectors USING vec');
        """
    )
    whole = dict.fromkeys(["vectors", "vectors_chunks", "words", "words_content", "words_data"], "*")
    by_id = dict.fromkeys(["keyed", "computed", "served", "sorted"], "id")
    policy = rows(beneath={"column": "name", "references": "sorted.name"}, **by_id, **whole)
    view = isoctl.view(policy)
    assert view.query(home.store, TITLES) == [(home.title(ALPHA),)]
    assert view.query(home.store, "SELECT * FROM served") == [(ALPHA, "own")]
    assert view.query(home.store, "SELECT name FROM sqlite_schema WHERE type = 'view'") == [("lengths",)]
    assert b"secret" not in view.read(home.store).lower()
    expected = {
        "sorted": ("empty", "its rows cannot be copied: no such collation sequence: host"),
        "keyed": ("empty", "its rows cannot be copied: no query solution"),
        "computed": ("empty", "its rows cannot be copied: unknown function: host()"),
        "by_id": ("omitted", "no such collation sequence: host"),
        "by_host": ("omitted", "no such function: host"),
        "vectors": ("omitted", "no such module: vec"),
        "words": ("omitted", "no such tokenizer: host"),
        "beneath": ("empty", 'it references "sorted", of which no rows are copied'),
        "vectors_chunks": ("empty", 'it may hold all sessions\' part of the virtual table "vectors"'),
        "words_content": ("empty", 'it may hold all sessions\' part of the virtual table "words"'),
    }
    status, text, found = isoctl.status()["session_db"], isoctl("status", ALPHA).ok(), warnings(isoctl, policy)
    assert status["state"] == "ok"
    assert {item["name"]: (item["state"], item["cause"]) for item in status["left_out"]} == expected
    codes = [code for code, _ in found if code != "STORE_INDEX_MISSING"]
    assert codes == ["STORE_INCOMPLETE"] * len(expected) + ["RULE_NEVER_WINS"]
    for name, (state, cause) in expected.items():
        assert f'"{name}" is {state} ({cause})' in text
        assert any(message.endswith(f'"{name}" is {state}: {cause}') for _, message in found)


def test_what_only_a_newer_sqlite_can_parse_is_left_out_and_reported(isoctl, home):
    home.commit(
        """
        CREATE VIRTUAL TABLE newer USING fts5(body);
        INSERT INTO newer VALUES ('secret');
        CREATE VIRTUAL TABLE words USING fts5(body);
        INSERT INTO words VALUES ('secret');
        CREATE TRIGGER keep AFTER INSERT ON sessions BEGIN INSERT INTO words VALUES (1); END;
        CREATE TABLE later AS SELECT * FROM sessions;
        PRAGMA writable_schema = ON;
        UPDATE sqlite_schema SET sql = sql || ' NEW SYNTAX' WHERE name = 'newer';
        UPDATE sqlite_schema SET sql = replace(sql, '(1)', '(1) NEW SYNTAX') WHERE name = 'keep';
        """
    )
    later = {"column": "title", "references": "sessions.title"}
    view = isoctl.view(rows(newer_content="*", words="*", later=later))
    assert view.query(home.store, "SELECT title FROM later") == [(home.title(ALPHA),)]
    assert b"secret" not in view.read(home.store).lower()
    left_out = {item["name"]: item["state"] for item in isoctl.status()["session_db"]["left_out"]}
    assert left_out == {"newer": "omitted", "newer_content": "empty", "keep": "omitted", "words": "empty"}


def test_less_usual_full_text_tables(isoctl, home):
    home.commit(
        """
        CREATE TABLE find_content (chat, body);
        INSERT INTO find_content VALUES ('s-alpha', 'own'), ('s-beta', 'secret');
        CREATE VIRTUAL TABLE find USING fts5(body, content=find_content);
        INSERT INTO find (find) VALUES ('rebuild');
        CREATE VIRTUAL TABLE terms USING fts5vocab(find, row);
        CREATE VIRTUAL TABLE titles USING fts4(content=sessions);
        CREATE VIRTUAL TABLE spoken USING fts4(chat, body, languageid=language);
        INSERT INTO spoken (chat, body, language) VALUES ('s-alpha', 'own', 3), ('s-beta', 'secret', 3);
        CREATE VIRTUAL TABLE manual USING fts5(body);
        INSERT INTO manual VALUES ('for all');
        """
    )
    view = isoctl.view(rows(FIND_content="chat", terms="*", spoken="chat", manual="*"))
    assert view.query(home.store, "SELECT term FROM terms") == [("own",)]
    assert view.query(home.store, "SELECT session_id FROM titles WHERE titles MATCH 'private'") == [(ALPHA,)]
    assert view.query(home.store, "SELECT body FROM spoken WHERE body MATCH 'own' AND language = 3") == [("own",)]
    assert view.query(home.store, "SELECT body FROM manual('all')") == [("for all",)]
    assert b"secret" not in view.read(home.store) and isoctl.status()["session_db"]["left_out"] == []


def test_a_search_table_that_a_trigger_only_updates_or_deletes_from_is_an_index(isoctl, home):
    actions = {"a": "DELETE FROM a", "b": "UPDATE b SET body = ''", "c": "update or ignore [c] SET body = ''"}
    for name, action in actions.items():
        home.commit(
            f"""
            CREATE VIRTUAL TABLE {name} USING fts5(body);
            INSERT INTO {name} VALUES ('secret');
            CREATE TRIGGER keep_{name} AFTER DELETE ON sessions BEGIN {action} WHERE rowid = old.rowid; END;
            """
        )
    view = isoctl.view(rows(**dict.fromkeys(actions, "*")))
    assert b"secret" not in view.read(home.store)
    left_out = isoctl.status()["session_db"]["left_out"]
    assert {item["name"]: item["state"] for item in left_out} == dict.fromkeys(actions, "empty")


def test_a_search_ranks_as_the_store_is_set_to(isoctl, home):
    home.commit(
        """
        CREATE TABLE notes (chat, title, body);
        INSERT INTO notes VALUES ('s-alpha', 'other', 'word word'), ('s-alpha', 'word', 'other other');
        CREATE VIRTUAL TABLE find USING fts5(title, body, content=notes);
        INSERT INTO find (find, rank) VALUES ('rank', 'bm25(10.0, 1.0)');
        """
    )
    view = isoctl.view(rows(notes="chat"))
    assert view.query(home.store, "SELECT rowid FROM find('word') ORDER BY rank") == [(2,), (1,)]


def test_a_reference_compares_as_a_foreign_key_does(isoctl, home):
    home.commit(
        """
        CREATE TABLE parents (chat, number INTEGER, code TEXT);
        INSERT INTO parents VALUES ('s-alpha', 7, '007'), ('s-beta', 8, '7'), ('s-alpha', NULL, NULL);
        CREATE TABLE texts (number TEXT); INSERT INTO texts VALUES ('7'), ('8'), (NULL);
        CREATE TABLE numbers (code INTEGER); INSERT INTO numbers VALUES (7);
        """
    )
    texts, numbers = ({"column": name, "references": f"parents.{name}"} for name in ("number", "code"))
    view = isoctl.view(rows(parents="chat", texts=texts, numbers=numbers))
    assert view.query(home.store, "SELECT * FROM texts UNION ALL SELECT * FROM numbers") == [("7",)]


@pytest.mark.parametrize("column, target", [("nameless", "session_id"), ("chat", "nameless")])
def test_a_reference_with_a_column_that_does_not_exist_is_an_error(isoctl, home, column, target):
    home.commit("CREATE TABLE parts (chat)")
    [(code, message)] = warnings(isoctl, rows(parts={"column": column, "references": f"sessions.{target}"}))
    assert code == "STORE_NOT_OK" and "no such column" in message and "nameless" in message


def test_check_names_a_missing_index(isoctl, writer):
    writer.create_collation("host", lambda a, b: 0)
    writer.executescript(
        """
        CREATE TABLE sorted (chat COLLATE host);
        CREATE TABLE messages (id INTEGER PRIMARY KEY, chat, body);
        CREATE INDEX second ON messages (body, chat);
        CREATE INDEX partial ON messages (chat) WHERE body;
        CREATE INDEX folded ON messages (chat COLLATE NOCASE);
        CREATE TABLE parts (number, message, PRIMARY KEY (number, message));
        CREATE TABLE notes (message INTEGER PRIMARY KEY);
        """
    )
    beneath = {"column": "message", "references": "messages.id"}
    policy = rows(sorted="chat", messages="chat", parts=beneath, notes=beneath)
    found = warnings(isoctl, policy)
    assert [code for code, _ in found] == ["STORE_INDEX_MISSING"] * 3
    writer.executescript(";".join(message.partition("run: ")[2] for _, message in found))
    assert warnings(isoctl, policy) == []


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


def test_lookups_share_a_rebuild_while_the_host_commits_to_other_rows(isoctl, home, writer):
    writer.executescript(
        f"""
        CREATE TABLE events (chat, body);
        WITH RECURSIVE n(i) AS (SELECT 1 UNION ALL SELECT i + 1 FROM n WHERE i < {sized(100_000, 1_000_000)})
        INSERT INTO events SELECT 'chat ' || (i % 100), printf('%0100d', i) FROM n;
        PRAGMA wal_checkpoint(TRUNCATE);
        """
    )
    view = isoctl.view(rows(events="chat"))
    worker, done, lookups = Server(isoctl).worker(), threading.Event(), 100
    other = "UPDATE events SET body = random() WHERE rowid = 1"

    def commit():
        with closing(sqlite3.connect(home.store, isolation_level=None, timeout=60)) as connection:
            connection.execute("PRAGMA synchronous = OFF")
            while not done.wait(0.001):
                connection.execute(other)

    def scans():
        return int(proc_fields(worker, "io")["rchar"]) / home.store.stat().st_size

    thread, before = threading.Thread(target=commit), scans()
    thread.start()
    try:
        view.exec("for _ in range(lookups): os.stat(path)", lookups=lookups, path=home.store)
        rebuilds = scans() - before
    finally:
        done.set()
        thread.join()
    figure(f"{lookups} lookups took {rebuilds:.1f} rebuilds")
    assert rebuilds < lookups / 5
    writer.execute("UPDATE sessions SET title = 'later'")
    isoctl.sync()
    assert view.query(home.store, TITLES) == [("later",)]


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


def test_member_checks_the_syntax_of_the_whole_store(isoctl, home):
    view = isoctl.view(MEMBER)

    def read(text):
        home.write(home.json_store, text)
        return view.attempt("json", home.json_store)

    for value in ['"\\"}\\\\"', "[[], {}, -0.5e+3, 1E2, true, false, null]", '{"\\u0000": "é"}', str(10**30)]:
        assert read(f' {{"s-alpha": 0, "s-\\u0061lpha" : {value}, "s-beta": {value}}} ') == {ALPHA: json.loads(value)}
    assert read('{"s-beta": {"s-alpha": 1}, "s-alpha\\u0000": 1, "s-alpha2": 1, "s-alph": 1}') == {}
    assert read('\ufeff{/* a */ "s-alpha": [1, /* b */ 2,], // c\r\n}'.encode("utf-16-le")) == {ALPHA: [1, 2]}
    bad = b'01 1. - 1e +1 tru nulll [1 [1} {1:1} {"a"} "\\x" "\\u12" "\t" "\xff" " 1}{ 1}\0 [,]'.split(b" ")
    for value in [*bad, b"", b"[" * 65 + b"]" * 65]:
        assert read(b'{"s-alpha": 1, "s-beta": ' + value + b"}") == "EIO", value


@pytest.mark.parametrize("owner", [ALPHA, BETA])
def test_member_takes_at_most_four_times_the_store_and_gives_it_back(isoctl, home, owner):
    view, server = isoctl.view(MEMBER), Server(isoctl)
    size = sized(4, 255) * MIB

    def memory(field):
        return int(proc_fields(server.worker())[field].split()[0]) << 10

    before = memory("VmRSS")
    # Twice: glibc gives back the first block of a size by itself.
    for digit in "01":
        home.write(home.json_store, f'{{"{owner}": [{(digit + ",") * (size // 2)}0]}}')
        held = view.eval("os.stat(path).st_size", path=home.json_store)
        assert (held > size) == (owner == ALPHA)
    peak, kept = memory("VmHWM") - before + held, memory("VmRSS") - before
    figure(f"a store of {size // MIB} MiB: {peak / MIB:.0f} MiB at most, {kept / MIB:.1f} MiB kept beside the copy")
    assert server.is_sanitized() or (peak < 4 * size and kept < size / 2)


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
