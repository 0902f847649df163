"""The two promises: programs written against a release keep working, and what it stored still opens.

Each directory in tests/released was recorded from a release's own build. Mend the product, never the record.
"""

import json
import shutil
import sqlite3
from contextlib import closing

import pytest
from harness import SOURCE
from harness.interface import interface
from harness.released import RELEASES, answer, digests, use_fixed_paths, without_additions


@pytest.fixture(params=sorted(path.parent.name for path in RELEASES.glob("*/commit")))
def release(request, isoctl, machine):
    use_fixed_paths(isoctl, machine, RELEASES / request.param)
    return RELEASES / request.param


def recorded(release, name):
    record = json.loads((release / f"{name}.json").read_text())
    assert record
    return record


def query(database, sql):
    with closing(sqlite3.connect(database)) as connection:
        return connection.execute(sql).fetchall()


def test_the_first_release_is_recorded():
    assert (RELEASES / "0.1.0/commit").read_text().startswith("09abed3")


def test_its_state_opens_with_every_column_of_every_row(isoctl, release, top):
    # Copies, because even a reader leaves files beside a database in WAL mode.
    before, after = (shutil.copy(release / "state.db", directory) for directory in (top, isoctl.state_dir))
    isoctl.json("pin", "list")
    fresh = top / "fresh"
    isoctl.json("gen", "begin", "new", "--unisolated", "--live", "no", "--after", 0, env={"ISOVIEW_STATE_DIR": fresh})
    assert query(after, "PRAGMA user_version") == query(fresh / "state.db", "PRAGMA user_version")
    assert query(after, "PRAGMA integrity_check") == [("ok",)] and query(after, "PRAGMA foreign_key_check") == []
    for (table,) in query(before, "SELECT name FROM sqlite_master WHERE type = 'table'"):
        columns = ", ".join(name for (name,) in query(before, f"SELECT name FROM pragma_table_info('{table}')"))
        rows = f"SELECT {columns} FROM {table} ORDER BY {columns}"
        assert query(after, rows) == query(before, rows) != [], table


def test_its_state_gives_the_same_answers(isoctl, release):
    shutil.copy(release / "state.db", isoctl.state_dir)
    for command, released in recorded(release, "answers").items():
        assert without_additions(answer(isoctl, command), released) == released, command


def test_its_sessions_and_pins_carry_on(isoctl, release):
    shutil.copy(release / "state.db", isoctl.state_dir)
    refusals, (pin, *_) = isoctl.log("writer"), isoctl.json("pin", "list")
    isoctl.run("true", policy=None, session="writer").ok()
    assert {entry["path"] for entry in refusals} <= {entry["path"] for entry in isoctl.log("writer")}
    rolled_back = isoctl.json("pin", "rollback", pin["name"])
    assert (rolled_back["staged"], rolled_back["history"][:-1]) == (None, pin["history"])
    count = len(isoctl.json("gen", "list", "daemon"))
    begun = isoctl.json("gen", "begin", "daemon", "--unisolated", "--live", "no", "--after", count)
    assert begun["generation"] == count + 1


def test_its_policies_keep_their_digests(isoctl, release):
    assert digests(isoctl, release) == recorded(release, "digests")


def test_its_options_codes_fields_and_keys_remain(isoctl, release):
    current, released = interface(isoctl, SOURCE), recorded(release, "interface")
    lost = [
        f"{subject} {fact}"
        for subject in released
        for fact in released[subject]
        if fact not in current.get(subject, [])
    ]
    assert not lost, "no longer true:\n" + "\n".join(lost)
