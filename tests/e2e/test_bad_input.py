"""Bad input and unfit machines get a code, a cause and a next step, and nothing starts.

That no mount or process is left is checked after every test, by the `top` fixture.
"""

import sqlite3
from contextlib import closing

import pytest
from harness import AGENT_POLICY, ALPHA, settings
from harness.leaks import mounts


def run_refused(isoctl, code, **options):
    result = isoctl.run("echo", "started", **options)
    assert result.out == ""
    return result.error(code, 125)


def both_refused(isoctl, code, status, policy=AGENT_POLICY, session=ALPHA):
    """`open` and `run` must both refuse. Returns the two causes."""
    opening = isoctl("open", session, "-p", isoctl.policy(policy)).error(code, status)
    return opening, run_refused(isoctl, code, policy=policy, session=session)


def assert_nothing_is_open(isoctl, machine):
    assert "fuse.isoview" not in mounts(isoctl.top, machine.holder.pid).values()
    assert [entry for entry in isoctl.json("list") if entry["state"] != "closed"] == []


@pytest.mark.parametrize(
    "arguments",
    ["", "frobnicate", "open", "open s", "open s -p", "close", "status", "status a b", "sync", "log", "list --bogus"],
)
def test_a_wrong_command_line_is_a_usage_error(isoctl, arguments):
    isoctl(*arguments.split()).error("USAGE", 64)


@pytest.mark.parametrize("arguments", ["run", "run --", "run --bogus -- true"])
def test_a_wrong_command_line_of_run_exits_125(isoctl, arguments):
    isoctl(*arguments.split()).error("USAGE", 125)


def test_a_flag_that_makes_the_policy_invalid(isoctl):
    assert "command line" in run_refused(isoctl, "POLICY_INVALID", flags=["--env", "=x"])


@pytest.mark.parametrize("session", ["", ".", "../up", "a/b", "_a", "a b", "a*", "é", "a\nb", "x" * 129], ids=ascii)
def test_a_bad_session_id(isoctl, session):
    both_refused(isoctl, "SESSION_ID_INVALID", 64, session=session)
    isoctl("status", session).error("SESSION_ID_INVALID", 64)


@pytest.mark.parametrize("command", ["status", "close", "sync", "log"])
def test_an_unknown_session(isoctl, command):
    assert "nobody" in isoctl(command, "nobody").error("SESSION_NOT_FOUND", 66)


def test_sync_of_a_closed_session(isoctl):
    isoctl.run("true").ok()
    isoctl("sync", ALPHA).error("SESSION_NOT_OPEN", 75)


def test_a_broken_policy(isoctl, machine):
    both_refused(isoctl, "POLICY_INVALID", 65, policy="{")
    assert_nothing_is_open(isoctl, machine)


def test_a_missing_policy(isoctl, top):
    assert all("nowhere.json" in cause for cause in both_refused(isoctl, "POLICY_MISSING", 66, top / "nowhere.json"))


@settings("open", "open-user")
def test_no_fuse_device(isoctl, machine):
    machine.remove_fuse_device()
    assert all("/dev/fuse" in cause for cause in both_refused(isoctl, "FUSE_UNAVAILABLE", 69))
    assert_nothing_is_open(isoctl, machine)


@settings("open-user")
def test_a_fuse_device_that_is_roots_alone(isoctl, machine):
    machine.sh('chmod 600 "$spare/fuse"')
    assert all("/dev/fuse" in cause for cause in both_refused(isoctl, "FUSE_UNAVAILABLE", 69))
    assert_nothing_is_open(isoctl, machine)


@settings("open-user")
def test_no_fusermount(isoctl, machine):
    machine.remove_program("fusermount3")
    assert "fusermount3" in isoctl("open", ALPHA, "-p", isoctl.policy({})).error("FUSE_UNAVAILABLE", 69)
    assert_nothing_is_open(isoctl, machine)


@settings("run", "run-user")
def test_no_bubblewrap(isoctl, machine):
    machine.remove_program("bwrap")
    isoctl.env["PATH"] = "/usr/bin"
    cause = run_refused(isoctl, "BWRAP_UNAVAILABLE")
    assert "bwrap" in cause or "bubblewrap" in cause
    assert_nothing_is_open(isoctl, machine)
    assert isoctl.open()["view"]


@settings("run-user")
def test_no_user_namespaces(isoctl, machine):
    without = ["bwrap", "--dev-bind", "/", "/", "--unshare-user", "--disable-userns"]
    isoctl.host(*without, isoctl.program, *isoctl.run_arguments("true")).error("USERNS_UNAVAILABLE", 125)
    assert_nothing_is_open(isoctl, machine)


@pytest.mark.parametrize("used_before", [False, True])
def test_a_full_state_directory(isoctl, machine, used_before):
    machine.sh('mkdir "$1"; mount -t tmpfs -o size=1m,mode=700 state "$1"', isoctl.state_dir)
    if used_before:
        isoctl.run("true", session="earlier").ok()
    machine.sh('! cat /dev/zero >"$1/filler" 2>/dev/null', isoctl.state_dir)
    assert all(str(isoctl.state_dir) in cause for cause in both_refused(isoctl, "STATE_IO", 74))
    machine.sh('rm "$1/filler"', isoctl.state_dir)
    assert_nothing_is_open(isoctl, machine)
    isoctl.run("true").ok()


def test_a_state_directory_that_is_a_file(isoctl):
    isoctl.state_dir.write_text("in the way")
    assert all(str(isoctl.state_dir) in cause for cause in both_refused(isoctl, "STATE_IO", 74))


def make_newer(path):
    with closing(sqlite3.connect(path)) as state:
        state.execute("PRAGMA user_version = 9999")


@pytest.mark.parametrize(
    "code, spoil", [("STATE_CORRUPT", lambda path: path.write_bytes(b"garbage " * 999)), ("STATE_TOO_NEW", make_newer)]
)
def test_an_unusable_state_file_is_refused_and_left_as_it_is(isoctl, code, spoil):
    isoctl.run("true").ok()
    path = isoctl.state_dir / "state.db"
    with closing(sqlite3.connect(path)) as state:
        state.execute("PRAGMA wal_checkpoint(TRUNCATE)")
    spoil(path)
    before = path.read_bytes()
    both_refused(isoctl, code, 65)
    isoctl("list").error(code, 65)
    assert path.read_bytes() == before
