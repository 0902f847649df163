"""A view that cannot go on refuses everything, says so, and can be closed or opened again."""

import os
import signal
from contextlib import suppress

import pytest
from harness import ALPHA, settings, wait_until
from harness.leaks import mounts
from harness.servers import Server, is_running
from harness.wait import DEADLINE
from harness.workspace import WORK, with_calls
from test_locks import TAKE, WAIT, gets, opened

CRASH_LIMIT, IDLE_DEATH_LIMIT = 20, 100
PROJECT = {"read": "~/project"}


@pytest.fixture
def file(home):
    return home.write("project/file")


def reader(isoctl, file, **options):
    """A client that has the file open, and in the kernel's cache."""
    client = isoctl.enter(PROJECT, **options)
    client.exec("fd = os.open(path, os.O_RDONLY); os.read(fd, 9)", path=file)
    return client


@pytest.fixture
def view(isoctl, file):
    return reader(isoctl, file)


def assert_dead(isoctl, view, file):
    wait_until(lambda: isoctl.status()["state"] == "dead", "the state dead")
    assert view.attempt("read", file) == view.attempt("eval", "os.pread(fd, 9, 0)") == "ENOTCONN"


def kill_both(server):
    """Stopped first, so that neither sees the other die."""
    pids = server.pids()
    for number in (signal.SIGSTOP, signal.SIGKILL):
        for pid in pids:
            os.kill(pid, number)
    wait_until(lambda: not any(map(is_running, pids)), "both to end")


@settings("open", "open-user")
def test_a_worker_that_keeps_crashing_ends_in_a_dead_view(isoctl, view, file):
    server = Server(isoctl)
    for _ in range(CRASH_LIMIT - 1):
        server.kill_worker(signal.SIGALRM)
    assert isoctl.status()["state"] == "open" and view.text(file) == "text\n"
    os.kill(server.worker(), signal.SIGALRM)
    server.wait_for_end()
    assert_dead(isoctl, view, file)
    assert isoctl.status()["server"]["restarts"] == CRASH_LIMIT - 1


def test_workers_that_are_killed_before_they_serve_end_in_a_dead_view(isoctl, file):
    # LeakSanitizer's own child would be killed with the workers, and the keeper would wait for it forever.
    view = reader(isoctl, file, env={"LSAN_OPTIONS": "detect_leaks=0"})
    server = Server(isoctl)
    killed = set()
    while is_running(server.keeper):
        with suppress(FileNotFoundError, ProcessLookupError):
            for pid in server.workers():
                killed.add(pid)
                os.kill(pid, signal.SIGKILL)
    assert len(killed) >= IDLE_DEATH_LIMIT
    assert_dead(isoctl, view, file)


@settings("open", "open-user")
def test_without_its_keeper_a_view_is_dead_and_serves_nothing_from_the_cache(isoctl, view, file):
    keeper, worker = Server(isoctl).pids()
    os.kill(keeper, signal.SIGKILL)
    wait_until(lambda: not is_running(worker), "the worker's end")
    assert_dead(isoctl, view, file)


@settings("run", "run-user")
def test_run_ends_its_command_when_the_view_dies(isoctl, view):
    kill_both(Server(isoctl))
    assert view.process.wait(DEADLINE) == 125
    assert isoctl.run("true").status == 0


@pytest.mark.parametrize("victims", ["keeper", "both"])
def test_a_dead_view_ends_waits_and_frees_its_locks(isoctl, home, victims):
    held, wanted = home.write("work/held"), home.write("work/wanted")
    mount = isoctl.open(WORK)["view"]
    view, host = opened(with_calls(isoctl.outside()), f"{mount}{held}"), opened(with_calls(isoctl.outside()), wanted)
    view.exec(TAKE["flock"])
    host.exec(TAKE["flock"])
    opened(view, f"{mount}{wanted}").exec("import _thread; answers = []")
    requests = isoctl.status()["server"]["requests"]
    view.exec("_thread.start_new_thread(lambda: answers.append(outcome(wait)), ())", wait=WAIT["flock"])
    wait_until(lambda: isoctl.status()["server"]["requests"] > requests, "the wait to begin")
    server = Server(isoctl)
    kill_both(server) if victims == "both" else os.kill(server.keeper, signal.SIGKILL)
    assert wait_until(lambda: view.eval("answers"), "the wait to end") in (["ENOTCONN"], ["ECONNABORTED"])
    wait_until(lambda: gets(opened(host, held), TAKE["flock"]), "the session's lock to go")


@settings("open", "open-user")
@pytest.mark.parametrize("remedy", ["open", "close"])
def test_open_and_close_clean_up_a_stale_mount(isoctl, machine, top, view, file, remedy):
    kill_both(Server(isoctl))
    assert [entry["state"] for entry in isoctl.json("list")] == ["dead"]
    assert view.attempt("read", file.with_name("unseen")) == "ENOTCONN"
    isoctl("sync", ALPHA).error("SESSION_NOT_OPEN", 75)
    assert isoctl.run("true", policy=None).error("SESSION_NOT_OPEN", 125).endswith("is dead")
    if remedy == "open":
        assert isoctl.view(PROJECT).text(file) == "text\n"
        assert list(mounts(top, machine.holder.pid).values()).count("fuse.isoview") == 1
    isoctl("close", ALPHA).ok()
    assert isoctl.status()["state"] == "closed"
    assert "fuse.isoview" not in mounts(top, machine.holder.pid).values() and not os.listdir(isoctl.runtime_dir)


def test_after_a_reboot_a_view_is_dead_and_opens_again(isoctl, machine, file):
    """A reboot leaves the record, and neither processes nor mounts nor the runtime directory."""
    mount = isoctl.open(PROJECT)["view"]
    kill_both(Server(isoctl))
    machine.sh('umount --no-canonicalize "$1"; rm -r "$2"', mount, isoctl.runtime_dir)
    assert isoctl.status()["state"] == "dead"
    assert isoctl.view(PROJECT).text(file) == "text\n"
