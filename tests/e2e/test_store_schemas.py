"""Stores with random schemas: the copy holds exactly the session's rows, and no byte of another's."""

import os
import random
import sqlite3
from contextlib import closing

import pytest
from harness import ALPHA, BETA
from harness.servers import sized

FIRST_SEED = int(os.environ.get("ISOVIEW_SEED", 0))
SEEDS = range(FIRST_SEED, FIRST_SEED + int(os.environ.get("ISOVIEW_SEEDS", sized(3, 40))))
STORES_PER_SEED = 5
# The others' ids equal this session's under a collation, or start with it.
OWNERS = [ALPHA, ALPHA, BETA, ALPHA.upper(), ALPHA + " ", ALPHA + "2", None]
# A full-text index drops the prefix that a word shares with the one before, so the mark ends each word.
OWN, FOREIGN = "mine", "zqxjkvforeign"


def quoted(name):
    return '"' + name.replace('"', '""') + '"'


def add_extensions(db):
    db.create_collation("host", lambda a, b: (a < b) - (a > b))
    db.create_function("host", 1, len, deterministic=True)


class Store:
    """Builds a store, and keeps in Python what the session is to get: `own` has each table's (key, link, body)."""

    def __init__(self, rng, path):
        self.rng, self.tables, self.own, self.all = rng, {}, {}, {}
        self.found, self.left_out, self.views, self.boxes = {}, {}, {}, {}
        self.sorted_by_host = set()
        self.encoding = rng.choice(["UTF-8", "UTF-8", "UTF-16le", "UTF-16be"])
        with closing(sqlite3.connect(path, isolation_level=None)) as self.db:
            add_extensions(self.db)
            self.db.executescript(
                f"PRAGMA encoding = '{self.encoding}'; PRAGMA page_size = {rng.choice([512, 4096])};"
                "PRAGMA synchronous = OFF; PRAGMA secure_delete = OFF; BEGIN"
            )
            for number in range(rng.randint(2, 6)):
                self.add_table(rng.choice(["t{}", "a.b {}", 'q"{}', "keys{}"]).format(number))
            self.db.execute("COMMIT")
            self.db.executescript(rng.choice(["", "VACUUM", "ANALYZE"]))
            self.schema = self.db.execute(
                "SELECT name, sql FROM sqlite_schema WHERE name NOT LIKE 'sqlite%'"
            ).fetchall()
        self.tables = dict(rng.sample(list(self.tables.items()), len(self.tables)))

    def add_table(self, name):
        rng, table = self.rng, quoted(name)
        parents = [parent for parent in self.own if parent in self.tables]
        parent = rng.choice(parents) if parents and rng.random() < 0.7 else None
        has_rowid, named = rng.random() < 0.7, rng.random() < 0.9
        text_keys = not has_rowid and rng.random() < 0.7
        link_type = rng.choice(["", "COLLATE NOCASE", "COLLATE RTRIM", "COLLATE host"])
        generated = rng.choice(
            ["", ", loud AS (body || '!') STORED", ", loud AS (upper(body))", ", CHECK (host(body))"]
        )
        self.db.execute(
            f"CREATE TABLE {table} (key {'TEXT' if text_keys else 'INTEGER'} PRIMARY KEY, link {link_type}, body TEXT"
            f"{generated}) {'' if has_rowid else 'WITHOUT ROWID'}"
        )
        if link_type == "COLLATE host":
            self.sorted_by_host.add(name)
        if named:
            self.tables[name] = {"column": "link", "references": f"{parent}.key"} if parent else "link"
        links = [row[0] for row in self.all[parent]] + [None, "orphan"] if parent else OWNERS
        own_links = {row[0] for row in self.own[parent]} if parent else {ALPHA}
        self.all[name], self.own[name] = [], []
        for number in range(rng.choice([0, 5, 40, 40])):
            # Text keys come in pairs that differ only in case.
            key, link = f"{'kK'[number % 2]}{number // 2}" if text_keys else number + 1, rng.choice(links)
            is_own = named and link in own_links
            words = [f"w{rng.randrange(10**6)}x{OWN if is_own else FOREIGN}" for _ in range(rng.choice([1, 3, 200]))]
            self.all[name].append((key, link, " ".join(["common", *words])))
            self.own[name] += self.all[name][-1:] * is_own
        self.db.executemany(f"INSERT INTO {table} (key, link, body) VALUES (?, ?, ?)", self.all[name])
        self.db.execute(f"INSERT INTO {table} (key, link, body) VALUES (0, ?, ?)", (ALPHA, FOREIGN * 99))
        self.db.execute(f"DELETE FROM {table} WHERE body = ?", (FOREIGN * 99,))
        extras = [self.add_index, self.add_view, self.add_trigger, self.add_host_objects]
        extras += [self.add_search, self.add_search, self.add_search, self.add_rtree] * (has_rowid and named)
        for number in range(rng.randint(1, 5)):
            rng.choice(extras)(name, f"x{len(self.all)}n{number}")

    def add_index(self, table, name):
        terms = self.rng.choice(["(link)", "(body, link)", "(lower(body))", "(body) WHERE link NOT NULL"])
        self.db.execute(f"CREATE INDEX {name} ON {quoted(table)} {terms}")
        if table in self.sorted_by_host and terms.endswith("link)"):
            self.left_out[name] = "omitted"

    def add_view(self, table, name):
        self.db.execute(f"CREATE VIEW {name} AS SELECT key, link, body FROM {quoted(table)}")
        self.views[name] = self.own[table]

    def add_trigger(self, table, name):
        action = f"UPDATE {quoted(table)} SET body = 'fired'"
        self.db.execute(f"CREATE TRIGGER {name} AFTER INSERT ON {quoted(table)} BEGIN {action}; END")

    def add_host_objects(self, table, name):
        choices = [
            f"INDEX {name} ON {quoted(table)} (body COLLATE host)",
            f"INDEX {name} ON {quoted(table)} (host(body))",
            f"TABLE {name} (a COLLATE host PRIMARY KEY) WITHOUT ROWID",
            f"TABLE {name} (a CHECK (host(a)))",
            f"TABLE {name} (a, b AS (host(a)))",
        ]
        choice = self.rng.choice(choices)
        self.db.execute(f"CREATE {choice}")
        if choice.startswith("INDEX"):
            self.left_out[name] = "omitted"

    def name_shadows(self, name):
        for (shadow,) in self.db.execute("SELECT name FROM pragma_table_list WHERE name GLOB ?", (f"{name}_*",)):
            if self.rng.random() < 0.5:
                self.tables[shadow] = "*"

    def add_search(self, table, name):
        rng, keys = self.rng, [row[0] for row in self.own[table]]
        kind = rng.choice(["external", "external", "view", "contentless", "stored", "triggered"])
        module = rng.choice(["fts4", "fts5"] + ["fts3"] * 2 * (kind in ("stored", "triggered")))
        options = {"external": f", content={quoted(table)}", "contentless": ", content=''"}.get(kind, "")
        if kind == "view":
            self.db.execute(f"CREATE VIEW v{name} AS SELECT key AS rowid, body FROM {quoted(table)}")
            options = f", content=v{name}"
        if module == "fts4" and '"' in table and kind == "external":
            options = f", content=[{table}]"
        self.db.execute(f"CREATE VIRTUAL TABLE {name} USING {module}(body{options})")
        self.db.execute(f"INSERT INTO {name} (rowid, body) SELECT key, body FROM {quoted(table)}")
        self.name_shadows(name)
        if kind == "triggered":
            action = f"INSERT INTO {rng.choice(['{}', '[{}]', '/* all */ `{}`']).format(name)} VALUES (new.body)"
            self.db.execute(f"CREATE TRIGGER f{name} AFTER INSERT ON {quoted(table)} BEGIN {action}; END")
        by_rowid = {"column": "rowid", "references": f"{table}.key"}
        rule = by_rowid if kind == "stored" else rng.choice([None, "*", by_rowid])
        if rule:
            self.tables[name] = rule
        if kind == "contentless" or (kind == "triggered" and rule != by_rowid):
            self.left_out[name], keys = "empty", []
        self.found[name] = keys

    def add_rtree(self, table, name):
        self.db.execute(f"CREATE VIRTUAL TABLE {name} USING rtree(id, low, high, +note)")
        self.db.execute(f"INSERT INTO {name} SELECT key, key, key + 1, body FROM {quoted(table)}")
        self.name_shadows(name)
        self.tables[name] = {"column": "id", "references": f"{table}.key"}
        self.boxes[name] = [(key, body) for key, _, body in self.own[table]]


def compare(store, copy):
    def rows(sql):
        return sorted(copy.execute(sql).fetchall(), key=lambda row: row[0])

    for name, own in {**store.own, **store.views}.items():
        assert rows(f"SELECT key, link, body FROM {quoted(name)}") == sorted(own, key=lambda row: row[0]), name
    for name, keys in store.found.items():
        assert rows(f"SELECT rowid FROM {name} WHERE {name} MATCH 'common'") == [(key,) for key in keys], name
    for name, boxes in store.boxes.items():
        assert rows(f"SELECT id, note FROM {name} WHERE low > 0") == boxes, name
    kept = [entry for entry in store.schema if store.left_out.get(entry[0]) != "omitted"]
    assert rows("SELECT name, sql FROM sqlite_schema WHERE name NOT LIKE 'sqlite%'") == sorted(kept)
    assert rows("PRAGMA integrity_check") == [("ok",)]


@pytest.mark.parametrize("seed", SEEDS)
def test_random_schema(isoctl, home, seed):
    rng = random.Random(seed)
    for number in range(STORES_PER_SEED):
        path = home / f"store{number}.db"
        store = Store(rng, path)
        policy = {"session_db": {"path": path, "mode": "rows", "tables": store.tables}}
        if number:
            isoctl("update", ALPHA, "-p", isoctl.policy(policy)).ok()
        else:
            view = isoctl.view(policy)
        status = isoctl.status()["session_db"]
        assert (status["state"], status["cause"]) == ("ok", None)
        assert {item["name"]: item["state"] for item in status["left_out"]} == store.left_out
        content = view.read(path)
        for encoding in ("UTF-8", store.encoding):
            assert FOREIGN[:6].encode(encoding) not in content and BETA.encode(encoding) not in content
        with closing(sqlite3.connect(home.write(f"copy{number}.db", content))) as copy:
            add_extensions(copy)
            compare(store, copy)
