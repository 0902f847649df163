"""POSIX and flock locks hold between a session and the host, and within a session."""

from pathlib import Path

import pytest
from harness import BETA, fails, wait_until
from harness.workspace import both_paths, enter, every_writer, with_calls

TAKE = {"posix": "lock(fd, 'WR')", "flock": "fcntl.flock(fd, fcntl.LOCK_EX | fcntl.LOCK_NB)"}
SHARE = {"posix": "lock(fd, 'RD')", "flock": "fcntl.flock(fd, fcntl.LOCK_SH | fcntl.LOCK_NB)"}
WAIT = {"posix": "fcntl.lockf(fd, fcntl.LOCK_EX)", "flock": "fcntl.flock(fd, fcntl.LOCK_EX)"}
DROP = {"posix": "lock(fd, 'UN')", "flock": "fcntl.flock(fd, fcntl.LOCK_UN)"}
both_kinds = pytest.mark.parametrize("kind", TAKE)


@pytest.fixture
def file(home, work):
    return home.write("work/file", "x" * 100)


def opened(client, file):
    client.exec("path = file; fd = os.open(path, os.O_RDWR)", file=file)
    return client


@pytest.fixture
def view(isoctl, file):
    return opened(enter(isoctl), file)


@pytest.fixture
def host(isoctl, file):
    return opened(with_calls(isoctl.outside()), file)


def gets(client, request):
    answer = client.eval("outcome(source)", source=f"{request} and None")
    assert answer in (None, "EAGAIN")
    return answer is None


def start_waiter(view, kind):
    """A child of the client that asks for the lock, and exits when it has it. Returns once it is blocked."""
    view.exec(f"child = os.fork()\nif not child: fd = os.open(path, os.O_RDWR); {WAIT[kind]}; os._exit(0)")
    wait_until(lambda: view.eval("read(f'/proc/{child}/stat').split()[2]") == b"S", "the child to block")


def child_status(view):
    return view.eval("os.waitstatus_to_exitcode(os.waitpid(child, 0)[1])")


@every_writer
@both_kinds
def test_each_side_keeps_the_other_out(view, host, kind):
    for first, second in ((view, host), (host, view)):
        assert gets(first, TAKE[kind])
        assert not gets(second, TAKE[kind]) and not gets(second, SHARE[kind])
        first.exec(DROP[kind])
        assert gets(first, SHARE[kind]) and gets(second, SHARE[kind])
        assert not gets(second, TAKE[kind])
        first.exec(DROP[kind])
        second.exec(DROP[kind])


@both_paths
@both_kinds
def test_two_sessions_keep_each_other_out(isoctl, file, view, kind):
    other = opened(enter(isoctl, session=BETA), file)
    assert gets(view, TAKE[kind]) and not gets(other, TAKE[kind])
    assert view.finish() == 0
    wait_until(lambda: gets(other, TAKE[kind]), "the ended session's lock to go")


@both_paths
@both_kinds
def test_a_lock_holder_reads_what_the_last_holder_wrote(view, host, kind):
    for number in range(500):
        # Lengths go up and down and repeat, so a cached size and a cached page would each show.
        data = b"%04d" % number * (1 + number // 2 % 7)
        host.exec(f"{WAIT[kind]}; os.pwrite(fd, data, 0); os.ftruncate(fd, len(data)); {DROP[kind]}", data=data)
        assert view.eval(f"({WAIT[kind]}, os.pread(fd, 100, 0), {DROP[kind]})[1]") == data


@both_paths
def test_ranges_are_locked_split_and_reported(view, host):
    view.exec("lock(fd, 'WR', 10, 30); lock(fd, 'UN', 20, 10)")
    assert [gets(host, f"lock(fd, 'WR', {start}, 10)") for start in (0, 10, 20, 30)] == [True, False, True, False]
    assert view.eval("lock(fd, 'RD', 25, 1, fcntl.F_GETLK)") == ("WR", 20, 10)
    assert view.eval("lock(fd, 'WR', 10, 10, fcntl.F_GETLK)")[0] == "UN"
    assert host.eval("lock(fd, 'RD', 35, 0, fcntl.F_GETLK)") == ("WR", 30, 10)


@every_writer
def test_a_posix_lock_belongs_to_the_process_and_goes_with_any_close(view, host):
    view.exec("lock(fd, 'WR'); second = os.open(path, os.O_RDWR); lock(second, 'WR')")
    view.exec("child = os.fork()\nif not child: os._exit(outcome(\"lock(fd, 'WR')\") != 'EAGAIN')")
    assert child_status(view) == 0
    assert not gets(host, TAKE["posix"])
    view.exec("os.close(second)")
    assert gets(host, TAKE["posix"])


@both_paths
def test_a_read_lock_through_a_read_only_descriptor_can_be_upgraded_through_another(view, host):
    view.exec("reader = os.open(path, os.O_RDONLY); lock(reader, 'RD')")
    assert not gets(host, TAKE["posix"])
    assert gets(view, TAKE["posix"]) and not gets(host, SHARE["posix"])
    view.exec("os.close(reader)")
    wait_until(lambda: gets(host, TAKE["posix"]), "the lock to go")


@every_writer
def test_a_flock_belongs_to_the_open_file_and_goes_with_its_last_close(view, host):
    view.exec(TAKE["flock"] + "; copy = os.dup(fd); os.close(fd); fd = os.open(path, os.O_RDWR)")
    assert not gets(view, TAKE["flock"]) and not gets(host, TAKE["flock"])
    view.exec("os.close(copy)")
    wait_until(lambda: gets(host, TAKE["flock"]), "the lock to go")


@both_paths
def test_a_directory_can_be_flocked_within_the_session(isoctl, work, view):
    view.exec("fd = os.open(work, os.O_RDONLY)", work=work)
    view.exec(TAKE["flock"] + "; fd = os.open(work, os.O_RDONLY)")
    with fails("EAGAIN"):
        view.exec(TAKE["flock"])


@both_paths
@both_kinds
def test_waiters_hold_up_nothing_and_get_the_lock_in_the_end(view, host, work, kind):
    host.exec(TAKE[kind])
    children = []
    for _ in range(20):
        start_waiter(view, kind)
        children.append(view.eval("child"))
    view.write(work / "meanwhile")
    assert view.eval("os.waitpid(-1, os.WNOHANG)") == (0, 0)
    host.exec(DROP[kind])
    assert [view.eval("os.waitpid(pid, 0)[1]", pid=pid) for pid in children] == [0] * 20


@both_paths
@both_kinds
def test_a_signal_interrupts_a_wait_and_leaves_no_lock(view, host, file, kind):
    host.exec(TAKE[kind])
    view.exec("import signal\ndef ring(*_): raise TimeoutError\nsignal.signal(signal.SIGALRM, ring)")
    with pytest.raises(TimeoutError):
        view.exec("signal.setitimer(signal.ITIMER_REAL, 0.1);" + WAIT[kind])
    start_waiter(view, kind)
    view.exec("os.kill(child, signal.SIGKILL)")
    assert child_status(view) == -9
    host.exec(DROP[kind])
    assert gets(host, TAKE[kind])
    waiting = [line for line in Path("/proc/locks").read_text().splitlines() if f":{file.stat().st_ino} " in line]
    assert len(waiting) == 1, waiting


@both_paths
def test_a_lock_outlives_a_file_that_its_owner_closed_before_taking_it(isoctl, view, host):
    view.exec("reader = os.open(path, os.O_RDONLY); lock(reader, 'RD'); lock(reader, 'UN')")
    view.exec("child = os.fork()\nif not child: libc.pause(); os._exit(0)")
    try:
        view.exec("os.close(reader); lock(fd, 'WR')")
    finally:
        view.exec("os.kill(child, 9); os.waitpid(child, 0)")
    # Requests are served in order, so the child's last close has been by the time that this one is.
    view.exec("os.fsync(fd)")
    assert not gets(host, SHARE["posix"])
