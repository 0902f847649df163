"""Wherever an allocation or a write to state.db fails, a command takes full effect or none, and can be repeated."""

import itertools
import re
import sqlite3
from contextlib import closing

import pytest

from harness import AGENT_POLICY, ALPHA, BETA, wait_until
from harness.faults import Faults
from harness.leaks import mounts, processes
from harness.servers import FULL

pytestmark = pytest.mark.timeout(0 if FULL else 300)

# What may be reported. Running out of memory must never be blamed on the policy, or on a damaged state.db.
CODES = {
    "isoctl": {"OUT_OF_RESOURCES"},
    "keeper": {"OUT_OF_RESOURCES", "SERVER_FAILED", "SESSION_NOT_OPEN"},
    "worker": set(),
    "write": {"STATE_IO"},
}
WRITES = [("write", False), ("write", True)]


def failing(*kinds):
    return pytest.mark.parametrize("kind, lasting", [(kind, False) for kind in kinds] + WRITES)


@pytest.fixture
def faults(isoctl):
    return Faults(isoctl)


def check_report(result, kind, status=None):
    """Success, or exactly one error, with a fitting code and a next step."""
    if result.status != 0:
        report = re.fullmatch(r"isoctl: (\w+): (.+)\nhint: .+\n", result.err)
        assert report and result.status in ([status] if status else [65, 66, 69, 70, 74, 75]), result
        assert report[1] in CODES[kind] or (kind == "isoctl" and "Cannot allocate memory" in report[2]), result


def check_statuses(statuses, kind):
    """Most of a keeper's allocations come after the command has done its work, so those need not fail it."""
    assert statuses[0] == 0
    assert kind == "keeper" or any(statuses) == (kind != "worker")


def check_state(isoctl):
    with closing(sqlite3.connect(isoctl.state_dir / "state.db")) as database:
        assert database.execute("PRAGMA integrity_check").fetchall() == [("ok",)]
        assert database.execute("PRAGMA foreign_key_check").fetchall() == []


def check_gone(isoctl):
    wait_until(lambda: not processes(isoctl.top), "the processes to end")
    assert not mounts(isoctl.top)
    assert "open" not in [session["state"] for session in isoctl.json("list")]
    check_state(isoctl)


def check_serves(isoctl, home):
    view = isoctl.status()["view"]
    with open(f"{view}{home.skills}/review/SKILL.md") as file:
        assert file.read() == "review: first edition"
    with pytest.raises(PermissionError):
        open(f"{view}{home.key}")


def close(isoctl):
    isoctl("close", ALPHA).ok()
    check_gone(isoctl)
    assert not (isoctl.runtime_dir / ALPHA).exists()


@pytest.fixture
def policy(isoctl):
    """A policy file, under which ALPHA has been open once."""
    path = isoctl.policy(AGENT_POLICY)
    isoctl.open(path)
    close(isoctl)
    return path


@failing("isoctl", "keeper")
def test_open(faults, isoctl, home, policy, kind, lasting):
    def trial(fault):
        with fault:
            result = isoctl("open", ALPHA, "-p", policy)
        check_report(result, kind)
        # It may fail as late as when it prints. Then the view is open, and must be whole.
        if result.status == 0 or mounts(isoctl.top):
            check_serves(isoctl, home)
        else:
            check_gone(isoctl)
        isoctl("open", ALPHA, "-p", policy).ok()
        check_serves(isoctl, home)
        close(isoctl)
        return result.status

    check_statuses(faults.each(kind, trial, lasting), kind)


@failing()
def test_making_state_db(faults, isoctl, kind, lasting):
    names = itertools.count()

    def trial(fault):
        isoctl.state_dir = isoctl.env["ISOVIEW_STATE_DIR"] = isoctl.top / f"state-{next(names)}"
        with fault:
            result = isoctl("list")
        check_report(result, kind)
        check_gone(isoctl)
        return result.status

    check_statuses(faults.each(kind, trial, lasting), kind)


@failing("isoctl", "keeper", "worker")
def test_run(faults, isoctl, home, policy, kind, lasting):
    def trial(fault):
        with fault:
            result = isoctl.sh('cat "$1" && ! cat "$2" 2>&-', home.skills / "review/SKILL.md", home.key, policy=policy)
        check_report(result, kind, 125)
        assert result.out == "review: first edition" or (result.status and not result.out), result
        check_gone(isoctl)
        close(isoctl)
        return result.status

    check_statuses(faults.each(kind, trial, lasting), kind)


@failing("isoctl", "worker")
def test_update(faults, isoctl, home, kind, lasting):
    files = [home.write("old/file", "old"), home.write("new/file", "new")]
    old, new = (isoctl.policy({"read": [file.parent]}) for file in files)
    view = isoctl.view(old)
    old_digest = isoctl.status()["policy_digest"]

    def seen():
        isoctl.sync()
        return isoctl.status()["policy_digest"] == old_digest, *(view.attempt("text", file) for file in files)

    def trial(fault):
        assert seen() == (True, "old", "EACCES")
        with fault:
            result = isoctl("update", ALPHA, "-p", new)
        check_report(result, kind)
        # Only isoctl's own memory can run out after the change, while it writes its report.
        allowed = [(True, "old", "EACCES")] if result.status else []
        allowed += [(False, "EACCES", "new")] if not result.status or kind == "isoctl" else []
        assert seen() in allowed
        check_state(isoctl)
        isoctl("update", ALPHA, "-p", old).ok()
        renew_server(isoctl)
        return result.status

    check_statuses(faults.each(kind, trial, lasting), kind)


def renew_server(isoctl):
    """A keeper gives up after 20 crashes in a minute. Its successor counts from 0."""
    if isoctl.status()["server"]["restarts"] % 10 == 9:
        isoctl("restart", ALPHA).ok()


@failing("isoctl", "keeper")
def test_close(faults, isoctl, home, policy, kind, lasting):
    def trial(fault):
        isoctl("open", ALPHA, "-p", policy).ok()
        check_serves(isoctl, home)
        with fault:
            result = isoctl("close", ALPHA)
        check_report(result, kind)
        if result.status == 0:
            check_gone(isoctl)
            assert isoctl.status()["state"] == "closed"
        close(isoctl)

    faults.each(kind, trial, lasting)


def test_a_failed_allocation_of_libfuse_does_not_reach_the_session(faults, isoctl, work):
    view = isoctl.view({"write": [work]})
    fd = view.open(work)
    isoctl.sync()
    # The first allocation for any request is libfuse's own.
    with faults.failing("worker", 1):
        view.exec("os.mkdir('made', dir_fd=fd)", fd=fd)
    assert (work / "made").is_dir() and isoctl.status()["server"]["restarts"] == 1


def test_a_worker_out_of_memory_is_replaced_unnoticed(faults, isoctl, home, work):
    table = home.skills / "review/notes/table.bin"

    def trial(fault):
        view = isoctl.view({**AGENT_POLICY, "write": [work], "deny": ["**/.env"]})
        with fault:
            assert view.read(table) == table.read_bytes()
            assert view.list(home.skills) == ["changelog", "review"]
            assert view.query(home.store, "SELECT title FROM sessions") == [(home.title(ALPHA),)]
            assert view.refusal(home.manifest(BETA)) == view.attempt("write", work / ".env") == "EACCES"
            view.exec("with open(path, 'xb') as file: file.write(b'once')", path=work / "draft")
            view.exec("os.rename(old, new)", old=work / "draft", new=work / "final")
            assert view.list(work) == ["final"]
            assert view.json("/.isoview/session.json")["session"] == ALPHA
        assert (work / "final").read_bytes() == b"once"
        (work / "final").unlink()
        restarts = isoctl.status()["server"]["restarts"]
        view.finish()
        close(isoctl)
        return restarts

    restarts = faults.each("worker", trial)
    assert restarts[0] == 0 and max(restarts) == 1
