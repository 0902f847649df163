"""A full state disk and a limit on file size either do no harm, or are named."""

import os

import pytest
from harness import ALPHA, fails, settings, wait_until
from harness.servers import Server, with_limit
from harness.workspace import enter

LOST = f"the latest refusals of session {ALPHA} are lost"


@pytest.fixture
def fill(machine, isoctl):
    isoctl.state_dir.mkdir()
    machine.sh('mount -t tmpfs -o size=1m,mode=700 small "$1"', isoctl.state_dir)
    return lambda: machine.sh('cat /dev/zero >"$1/filler" 2>/dev/null || true', isoctl.state_dir)


def be_refused_often(view, home):
    """More than fits in the pages that state.db has already."""
    view.exec("for n in range(2000): os.access(f'{home}/{n:0200}', os.F_OK)", home=home.path)


@settings("run")
def test_a_log_that_cannot_be_saved_shows_in_status_until_there_is_room(machine, fill, isoctl, home):
    view = isoctl.enter()
    assert isoctl.status()["server"]["log_error"] is None
    fill()
    be_refused_often(view, home)
    assert "full" in wait_until(lambda: isoctl.status()["server"]["log_error"], "the failure")
    assert "log not saved" in isoctl("status", ALPHA).ok()
    machine.sh('rm "$1/filler"; mount -o remount,size=32m "$1"', isoctl.state_dir)
    wait_until(lambda: not isoctl.status()["server"]["log_error"], "the next attempt")
    assert view.finish() == 0 and isoctl.status()["denials"] >= 2000


def test_run_says_that_the_log_is_lost(fill, isoctl, home, top):
    with open(top / "stderr", "w") as stderr:
        view = isoctl.session(stderr=stderr)
    fill()
    be_refused_often(view, home)
    assert view.finish() == 0
    assert LOST in (top / "stderr").read_text()


def test_close_says_that_the_log_is_lost(machine, fill, isoctl, home):
    view = isoctl.view()
    # The disk has room for the record of the closing, but not for the log.
    view.exec("for n in range(9000): os.access(f'{home}/{n:0200}', os.F_OK)", home=home.path)
    result = isoctl("close", ALPHA)
    machine.sh('mount -o remount,size=32m "$1"', isoctl.state_dir)
    assert LOST in result.err


@settings("run", "open-user")
def test_a_view_under_a_hard_limit_on_file_size_works_and_can_be_handed_over(isoctl, work):
    with with_limit(isoctl, f"--fsize={6 << 20}"):
        view = enter(isoctl)
    fd = view.open(work / "file", os.O_CREAT | os.O_RDWR)
    Server(isoctl).kill_worker()
    isoctl("restart", ALPHA).ok()
    assert view.eval("os.write(fd, b'kept')", fd=fd) == 4 and view.read(work / "file") == b"kept"
    with fails("EFBIG"):
        view.exec("os.pwrite(fd, b'x', 7 << 20)")


@settings("open-nopass")
def test_the_openers_soft_limit_does_not_bind_other_users_of_the_view(isoctl, work):
    with with_limit(isoctl, "--fsize=1000000:unlimited"):
        mount = isoctl.open({"write": "~/work"})["view"]
    isoctl.host("truncate", "-s", "5M", f"{mount}{work}/file").ok()
    assert (work / "file").stat().st_size == 5 << 20


@pytest.mark.parametrize("limit", [1000, 1_000_000])
def test_a_limit_that_is_too_low_is_named(isoctl, limit):
    with with_limit(isoctl, f"--fsize={limit}"):
        result = isoctl.run("true")
    assert result.status == 125 and "ulimit -f" in result.err, result
