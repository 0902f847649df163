"""What a session holds outlives the worker, whether that is killed or handed to another isoviewd."""

import os
import random
import signal
import time

import pytest
from harness import ALPHA, fails, settings, wait_until
from harness.servers import Server, figure, sized
from harness.traffic import Traffic
from harness.workspace import enter, with_calls
from test_locks import DROP, TAKE, WAIT, both_kinds, child_status, gets, opened, start_waiter

KILLS = sized(12, 200)
READ, WRITE = {"read": "~/work"}, {"write": "~/work"}
every_server = settings("run", "open-nopass", "run-user")


@pytest.fixture(params=["kill", "restart"])
def replace(request, isoctl):
    return lambda: Server(isoctl).kill_worker() if request.param == "kill" else isoctl("restart", ALPHA).ok()


@pytest.mark.timeout(600)
@pytest.mark.parametrize(
    "setting, writable", [("run", True), ("run-nopass", True), ("run-user", True), ("run", False)], indirect=["setting"]
)
def test_kills_during_work_cause_no_error_and_no_lost_or_doubled_write(isoctl, home, writable):
    traffic, server, moments = Traffic(isoctl, home, writable), Server(isoctl), random.Random(1)
    for _ in range(KILLS):
        server.kill_worker()
        # Every other worker is killed while it is still taking over.
        if moments.random() < 0.5:
            traffic.advance()
        time.sleep(moments.random() / 500)
    traffic.advance()
    rounds = traffic.verify()
    figure(f"{KILLS} kills during {rounds}")
    assert isoctl.status()["server"]["restarts"] == KILLS


@pytest.mark.timeout(600)
@settings("run")
def test_the_worst_stall_of_one_kill(isoctl, home):
    """Every loop recovers before the next kill, so that no step spans two."""
    traffic, server = Traffic(isoctl, home), Server(isoctl)
    for kills in (False, True):
        traffic.client.exec("stalls.update(dict.fromkeys(stalls, 0))")
        for _ in range(sized(3, 200)):
            if kills:
                server.kill_worker()
            traffic.advance()
            traffic.advance()
        figure(f"longest step {'with' if kills else 'without'} kills: {traffic.stalls()}")
    traffic.verify()


@every_server
@pytest.mark.parametrize("policy", [READ, WRITE], ids=["read", "write"])
def test_descriptors_listings_mappings_and_the_working_directory_survive(isoctl, home, policy, replace):
    content = random.Random(1).randbytes(1 << 20)
    names = sorted(f"{number:0100}" for number in range(600))
    for name in names:
        os.mknod(home.directory("work/many") / name)
    plain, mapped, replaced = (home.write(f"work/{name}", content) for name in ("plain", "mapped", "replaced"))
    view = enter(isoctl, policy)
    view.exec("os.chdir(many); entries = os.scandir(); seen = [next(entries).name]", many=home / "work/many")
    view.exec("fd = os.open(path, os.O_RDONLY); os.read(fd, 10)", path=plain)
    view.exec("mapping = mmap.mmap(os.open(path, os.O_RDONLY), 0, prot=mmap.PROT_READ)", path=mapped)
    view.exec("old = os.open(path, os.O_RDONLY); os.read(old, 10)", path=replaced)
    home.write(replaced, "new")
    isoctl.sync()
    replace()
    assert view.eval("os.read(fd, 1 << 20)") == content[10:]
    assert view.eval("mapping[:]") == content
    assert view.eval("os.read(old, 1 << 20)") == content[10:] and view.text(replaced) == "new"
    assert sorted(view.eval("seen + [entry.name for entry in entries]")) == names
    assert view.eval("os.getcwd()") == str(home / "work/many") and view.read("../plain") == content


@every_server
def test_files_that_are_open_for_writing_survive(isoctl, home, work, replace):
    view = enter(isoctl)
    view.exec("os.chdir(work); log, gone, data = (os.open(n, os.O_RDWR | os.O_CREAT) for n in 'abc')", work=work)
    view.exec("os.write(log, b'one '); os.rename('a', 'moved'); os.write(gone, b'one '); os.unlink('b')")
    view.exec("os.ftruncate(data, 8); mapping = mmap.mmap(data, 0); mapping[:4] = b'one '")
    replace()
    view.exec("os.write(log, b'two'); os.write(gone, b'two'); mapping[4:] = b'two!'; mapping.flush()")
    assert view.eval("os.pread(gone, 99, 0)") == b"one two"
    assert {path.name: path.read_text() for path in work.iterdir()} == {"moved": "one two", "c": "one two!"}
    view.exec("mapping.close(); os.close(log); os.close(gone); os.close(data)")
    wait_until(lambda: isoctl.status()["server"]["open_handles"] == 0, "the server to let go of the files")


@every_server
@both_kinds
def test_locks_and_waits_for_them_survive(isoctl, home, kind, replace):
    file = home.write("work/file")
    view, host = opened(enter(isoctl), file), opened(with_calls(isoctl.outside()), file)
    view.exec(TAKE[kind])
    replace()
    assert not gets(host, TAKE[kind])
    view.exec(DROP[kind])
    assert gets(host, TAKE[kind])
    if "run" in isoctl.setting:
        start_waiter(view, kind)
        replace()
        isoctl.sync()
        assert view.eval("os.waitpid(child, os.WNOHANG)") == (0, 0)
        host.exec(DROP[kind])
        assert child_status(view) == 0


@settings("open-nopass")
@both_kinds
def test_a_wait_that_was_answered_does_not_take_its_lock_again(isoctl, home, kind):
    file = home.write("work/file")
    mount, server = isoctl.open(WRITE)["view"], Server(isoctl)
    view, host = (opened(with_calls(isoctl.outside()), path) for path in (f"{mount}{file}", file))
    host.exec(TAKE[kind])
    requests = isoctl.status()["server"]["requests"]
    view.exec(f"import _thread; done = []\ndef turn(): {WAIT[kind]}; done.append(1); {DROP[kind]}; done.append(2)")
    view.exec("_thread.start_new_thread(turn, ())")
    wait_until(lambda: isoctl.status()["server"]["requests"] > requests, "the wait to begin")
    # The worker stops once it has sent the answer.
    with server.tampering("-e", "inject=writev:delay_exit=600s"):
        host.exec(DROP[kind])
        wait_until(lambda: view.eval("done"), "the lock")
        os.kill(server.worker(), signal.SIGKILL)
    wait_until(lambda: view.eval("done") == [1, 2], "the unlocking")
    for _ in range(2):
        isoctl.sync()
    assert gets(host, TAKE[kind])


def test_a_request_that_kills_five_workers_fails_and_the_view_goes_on(isoctl, work):
    view, server = enter(isoctl), Server(isoctl)
    with server.tampering("-e", "inject=mkdirat:signal=KILL", pid=server.keeper):
        # strace follows only the workers that start from now on.
        server.kill_worker()
        with fails("EIO"):
            view.exec("os.mkdir(path)", path=work / "fatal")
    assert view.list(work) == [] and isoctl.status()["server"]["restarts"] == 1 + 5


@settings("run", "open-user")
def test_the_next_worker_serves_the_policy_in_force_and_keeps_the_log(isoctl, home, replace):
    old, new = home.write("old/file"), home.write("new/file")
    view = isoctl.enter({"read": "~/old"})
    fd = view.open(old)
    assert view.text(old) == "text\n" and view.refusal(new) == "EACCES"
    isoctl("update", ALPHA, "-p", isoctl.policy({"read": "~/new"})).ok()
    replace()
    assert view.text(new) == "text\n" and view.refusal(old) == "EACCES"
    with fails("EACCES"):
        view.eval("os.read(fd, 9)", fd=fd)
    assert isoctl.logged(home / "new")


def test_what_changed_while_no_worker_lived_shows(isoctl, home):
    view, server = isoctl.view(), Server(isoctl)
    kept, dropped = home.skills / "review/SKILL.md", home.skills / "changelog/SKILL.md"
    assert view.read(kept) and view.read(dropped)
    os.kill(server.keeper, signal.SIGSTOP)
    try:
        os.kill(server.worker(), signal.SIGKILL)
        home.name_skills("review")
        kept.write_text("changed")
    finally:
        os.kill(server.keeper, signal.SIGCONT)
    wait_until(lambda: view.text(kept) == "changed" and view.refusal(dropped) == "EACCES", "the changes")
