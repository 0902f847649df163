"""A host call that hangs holds up only the request that made it."""

import json
import signal
import time
from contextlib import contextmanager

import pytest
from harness import ALPHA, settings, wait_until
from harness.servers import Server, figure, is_running, proc_fields, sized
from harness.slowfs import SlowFs
from harness.traffic import Traffic

BACKGROUND = """
import errno, fcntl, threading
results = {}
def start(key, source):
    def run():
        try:
            results[key] = eval(source, globals())
        except OSError as error:
            results[key] = errno.errorcode[error.errno]
    threading.Thread(target=run, daemon=True).start()
def append(path, data):
    fd = os.open(path, os.O_WRONLY | os.O_APPEND)
    try:
        return os.write(fd, data)
    finally:
        os.close(fd)
def lock_and_close(path, how):
    with open(path, "r+") as file:
        how(file, fcntl.LOCK_EX)
"""
# The call that is held, what the session does, its result, and the file's content afterwards.
CALLS = {
    "stat": ("os.stat('far/a/slow').st_size", 6, "secret"),
    "open": ("read('far/a/slow')", b"secret", "secret"),
    "read": ("read('far/a/slow')", b"secret", "secret"),
    "list": ("os.listdir('far/b/slow')", [], "secret"),
    "write": ("append('far/a/slow', b'!')", 1, "secret!"),
    "close": ("append('far/a/slow', b'!')", 1, "secret!"),
    "fsync": ("os.fsync(os.open('far/a/slow', os.O_RDWR))", None, "secret"),
    "lock": ("lock_and_close('far/a/slow', fcntl.lockf)", None, "secret"),
    "unlock": ("lock_and_close('far/a/slow', fcntl.lockf)", None, "secret"),
    "flock": ("lock_and_close('far/a/slow', fcntl.flock)", None, "secret"),
    "mkdir": ("os.mkdir('far/c/slow')", None, "secret"),
    "unlink": ("os.unlink('far/a/slow')", None, None),
    "rename": ("os.rename('far/a/slow', 'far/a/other')", None, None),
}
READ_BOTH, WRITE_BOTH = {"read": ["~/far", "~/work"]}, {"write": ["~/far", "~/work"]}


@pytest.fixture
def far(top, home, work, cleanup):
    """~/far, on a SlowFs."""
    fs = cleanup.enter_context(SlowFs(top, home.directory("far")))
    for name in ("a", "b/slow", "c", "d"):
        (fs.backing / name).mkdir(parents=True)
    (fs.backing / "a/slow").write_text("secret")
    (fs.backing / "d/quick").write_text("quick")
    return fs


@pytest.fixture
def enter(far, isoctl, home):
    def enter(policy):
        view = isoctl.enter(policy)
        view.exec(BACKGROUND)
        view.exec("os.chdir(home)", home=home.path)
        isoctl.callback(far.release)
        return view

    return enter


def hang(far, view, call, source):
    far.hold(call)
    view.exec("start(0, source)", source=source)
    far.wait_for_held()


def outcomes(view, count=1):
    wait_until(lambda: view.eval("len(results)") == count, "the calls to return")
    return [result for _, result in sorted(view.eval("results").items())]


def assert_local_files_work(isoctl, home, view):
    file = home.write(f"work/{time.monotonic_ns()}", "old")
    wait_until(lambda: view.attempt("text", file) == "old", "a new file to show")
    home.write(file, "newer")
    wait_until(lambda: view.attempt("text", file) == "newer", "a change to show")
    assert isoctl.status()["state"] == "open"


def hang_many(far, view, count, call="read"):
    for number in range(count):
        (far.backing / f"a/slow{number}").write_text(str(number))
    far.hold(call)
    view.exec("for n in range(count): start(n, f'read(\"far/a/slow{n}\")')", count=count)


@settings("open-nopass")
@pytest.mark.parametrize("call", CALLS)
def test_other_requests_and_updates_go_on_while_a_call_hangs(isoctl, home, far, enter, call):
    source, result, content = CALLS[call]
    view = enter(WRITE_BOTH)
    hang(far, view, call, source)
    assert_local_files_work(isoctl, home, view)
    assert view.text("far/d/quick") == "quick"
    isoctl("update", ALPHA, "-p", isoctl.policy({**WRITE_BOTH, "deny": "~/far/d"})).ok()
    assert view.attempt("read", "far/d/quick") == "EACCES"
    assert view.eval("results") == {}
    far.release()
    assert outcomes(view) == [result]
    file = far.backing / "a/slow"
    assert (file.read_text() if file.exists() else None) == content
    assert isoctl.status()["server"]["restarts"] == 0


@settings("open-nopass")
def test_a_lock_is_free_once_its_hung_release_has_ended(isoctl, home, far, enter):
    view = enter(WRITE_BOTH)
    hang(far, view, "unflock", "lock_and_close('far/a/slow', fcntl.flock)")
    view.exec("start(1, \"lock_and_close('far/a/slow', fcntl.flock)\")")
    assert_local_files_work(isoctl, home, view)
    assert 1 not in view.eval("results")
    far.release()
    assert outcomes(view, 2) == [None, None]


@settings("open", "run")
@pytest.mark.parametrize("call", ["stat", "open", "read", "list"])
def test_what_arrives_after_a_revocation_is_not_delivered(isoctl, home, far, enter, call):
    view = enter(READ_BOTH)
    hang(far, view, call, CALLS[call][0])
    isoctl("update", ALPHA, "-p", isoctl.policy({"read": "~/work"})).ok()
    assert view.attempt("read", "far/d/quick") == "EACCES"
    far.release()
    assert outcomes(view) == ["EACCES"]


def test_cached_pages_are_revoked_without_asking_the_host_what_exists(isoctl, far, enter):
    view = enter({"existence": "shown", "read": ["~/far", "~/work"]})
    fd = view.open("far/d/quick")
    assert view.eval("os.pread(fd, 9, 0)", fd=fd) == b"quick"
    with stopped(far.process):
        isoctl("update", ALPHA, "-p", isoctl.policy({"existence": "shown", "read": "~/work"})).ok()
        view.exec("start(0, 'os.pread(fd, 9, 0)')")
    assert outcomes(view) == ["EACCES"]


@settings("open-nopass")
def test_a_change_that_had_not_begun_is_refused_after_a_revocation(isoctl, far, enter):
    view = enter(WRITE_BOTH)
    hang(far, view, "open", "os.open('far/a/slow', os.O_WRONLY | os.O_TRUNC)")
    isoctl("update", ALPHA, "-p", isoctl.policy({"write": "~/work", "read": "~/far"})).ok()
    far.release()
    assert outcomes(view) == ["EROFS"] and (far.backing / "a/slow").read_text() == "secret"


def test_status_and_requests_work_while_a_check_of_the_rules_hangs(isoctl, home, far, enter):
    view = enter({"read": ["~/far/a/slow", "~/work"]})
    far.hold("stat")
    assert isoctl.status()["state"] == "open"
    far.wait_for_held()
    assert_local_files_work(isoctl, home, view)


@pytest.fixture
def far_store(far):
    """The policy for a shared store on the slow filesystem."""
    store = far.backing / "a/slow"
    store.write_text(json.dumps({ALPHA: "own"}))
    return {"read": "~/work", "session_db": {"path": "~/far/a/slow", "mode": "member"}}


def hang_in_check_of_store(isoctl, far, view):
    def is_checked_without_a_rebuild():
        before = proc_fields(worker, "io")["rchar"]
        view.exec("os.stat('far/a/slow')")
        return int(proc_fields(worker, "io")["rchar"]) - int(before) < len(padding)

    worker, padding = Server(isoctl).worker(), " " * 100_000
    with open(far.backing / "a/slow", "a") as store:
        store.write(padding)
    wait_until(is_checked_without_a_rebuild, "the store's times to be old enough to go by")
    hang(far, view, "read", "read('far/a/slow')")


@pytest.mark.parametrize("step", ["check", "rebuild"])
def test_a_shared_store_that_hangs_holds_up_only_its_own_lookups(isoctl, home, far, enter, far_store, step):
    view = enter(far_store)
    if step == "check":
        hang_in_check_of_store(isoctl, far, view)
        assert isoctl.status()["session_db"]["state"] == "ok"
    else:
        hang(far, view, "read", "read('far/a/slow')")
    view.exec("start(1, \"read('/.isoview/session.db')\")")
    file = home.write("work/new", "new")
    wait_until(lambda: view.attempt("text", file) == "new", "a new file to show")
    assert view.eval("results") == {}
    far.release()
    assert [json.loads(content) for content in outcomes(view, 2)] == [{ALPHA: "own"}] * 2


def test_a_shared_store_that_hangs_can_be_revoked(isoctl, far, enter, far_store):
    view = enter(far_store)
    hang_in_check_of_store(isoctl, far, view)
    isoctl("update", ALPHA, "-p", isoctl.policy({"read": "~/work"})).ok()
    far.release()
    assert outcomes(view) == ["EACCES"] and isoctl.status()["server"]["restarts"] == 0


def test_a_notice_that_waits_for_a_hung_read_holds_up_no_other(isoctl, home, far, enter):
    view = enter(READ_BOTH)
    hang(far, view, "read", CALLS["read"][0])
    (far.backing / "a/slow").write_text("SECRET")
    isoctl.sync()
    assert_local_files_work(isoctl, home, view)
    far.release()
    assert outcomes(view) == [b"SECRET"]


def test_more_hung_calls_than_threads_wait_and_leave_other_filesystems_alone(isoctl, home, far, enter):
    view = enter(READ_BOTH)
    hang_many(far, view, 150)
    far.wait_for_held(32)
    assert_local_files_work(isoctl, home, view)
    assert int(proc_fields(Server(isoctl).worker())["Threads"]) < 64
    far.release()
    assert outcomes(view, 150) == [b"%d" % number for number in range(150)]


@settings("open-nopass")
@pytest.mark.parametrize("call", ["read", "write", "close"])
def test_a_worker_that_is_killed_in_a_hung_call_is_replaced(isoctl, home, far, enter, call):
    source, result, content = CALLS[call]
    view, server = enter(WRITE_BOTH), Server(isoctl)
    hang(far, view, call, source)
    server.kill_worker()
    assert_local_files_work(isoctl, home, view)
    far.release()
    assert outcomes(view) == [result] and (far.backing / "a/slow").read_text() == content
    wait_until(lambda: len(server.workers()) == 1, "the old worker to be reaped")


@contextmanager
def stopped(process):
    process.send_signal(signal.SIGSTOP)
    try:
        wait_until(lambda: proc_fields(process.pid)["State"][0] == "T", "it to stop")
        yield
    finally:
        process.send_signal(signal.SIGCONT)


@pytest.mark.parametrize("granted", [["~/far"], ["~/far/a", "~/far/d"]], ids=["mount-point", "inside"])
def test_a_filesystem_whose_server_is_gone_can_be_revoked_and_its_view_closed(isoctl, home, far, enter, granted):
    view, server = enter({"read": ["~/work", *granted]}), Server(isoctl)
    assert view.text("far/d/quick") == "quick"
    with stopped(far.process):
        view.exec("start(0, source)", source=CALLS["read"][0])
        wait_until(lambda: int(proc_fields(server.worker())["Threads"]) > 2, "a second thread")
        assert_local_files_work(isoctl, home, view)
        isoctl("update", ALPHA, "-p", isoctl.policy({"read": "~/work"})).ok()
        assert view.attempt("read", "far/d/quick") == "EACCES"
        isoctl("close", ALPHA, "--force").ok()
        assert [session["state"] for session in isoctl.json("list")] == ["closed"]
        assert not is_running(server.keeper) and outcomes(view)[0] in ("ENOTCONN", "ECONNABORTED")


@settings("open-nopass")
@pytest.mark.parametrize("call", ["read", "write", "close"])
def test_close_works_while_a_call_hangs(isoctl, far, enter, call):
    view = enter(WRITE_BOTH)
    hang(far, view, call, CALLS[call][0])
    isoctl("close", ALPHA, "--force").ok()
    assert isoctl.status()["state"] == "closed" and outcomes(view)[0] in ("ENOTCONN", "ECONNABORTED")


def test_paths_beneath_a_directory_stay_good_while_its_rename_is_slow_to_return(isoctl, home, work):
    home.write("work/old/file", "content")
    view = isoctl.enter({"write": "~/work"})
    view.exec(BACKGROUND)
    view.exec("os.chdir(path); read('file')", path=work / "old")
    with Server(isoctl).tampering("-e", "inject=renameat,renameat2:delay_exit=500ms"):
        view.exec("start(0, source)", source=f"os.rename('{work}/old', '{work}/new')")
        wait_until((work / "new").exists, "the host's rename")
        assert view.text("file") == "content"
        assert outcomes(view) == [None] and view.eval("os.getcwd()") == str(work / "new")


@pytest.mark.timeout(600)
@settings("run", "run-nopass")
def test_mixed_work_stays_right_when_calls_are_suspended_all_the_time(isoctl, home):
    traffic, server = Traffic(isoctl, home), Server(isoctl)
    calls = "statx,openat2,close,pread64,pwrite64,pwritev2,getdents64,renameat,renameat2,unlinkat,linkat,mkdirat"
    with server.tampering("-e", f"trace={calls}", "-e", f"inject={calls}:delay_exit=12ms:when=1+7"):
        for _ in range(sized(3, 60)):
            traffic.advance()
        assert int(proc_fields(server.worker())["Threads"]) > 2
    traffic.verify()
    assert isoctl.status()["server"]["restarts"] == 0


LONGEST_WAIT = """
import time
def longest_wait(names, count):
    longest = 0
    for index, name in enumerate(names):
        began = time.monotonic()
        for n in range(count if index == len(names) // 2 else 0):
            start(n, f'read("far/a/slow{n}")')
            began = time.monotonic()
        assert read(name) == b'quick'
        longest = max(longest, time.monotonic() - began)
    return longest
"""


@pytest.mark.parametrize("count", [0, 1, 10])
def test_the_longest_wait_beside_slow_files(isoctl, home, far, enter, count):
    """Each file is new to the kernel, so each read is a lookup and a read. The slow ones begin half way."""
    names = [str(home.write(f"work/{number}", "quick")) for number in range(sized(100, 4000))]
    view = enter(READ_BOTH)
    for number in range(count):
        (far.backing / f"a/slow{number}").write_text("slow")
    far.hold("read")
    view.exec(LONGEST_WAIT)
    longest = view.eval("longest_wait(names, count)", names=names, count=count)
    far.wait_for_held(count)
    figure(f"longest of {len(names)} reads beside {count} hung files: {longest * 1000:.1f} ms")
    assert view.eval("results") == {}
    far.release()
    assert outcomes(view, count) == [b"slow"] * count
