"""A session that reaches a bound of its server gets an error or waits. The server goes on, and so do its neighbours."""

import json
import os
import socket
import time
from pathlib import Path

import pytest
from harness import AGENT_POLICY, ALPHA, BETA, BUILD, settings, wait_until
from harness.load import Load
from harness.servers import MIB, Server, figure, proc_fields, with_limit
from harness.wait import DEADLINE
from harness.workspace import enter, with_calls
from test_locks import DROP, TAKE, WAIT, opened

JOB_THREADS, WAIT_LIMIT, CONTROL_CLIENTS = 4, 1024, 32
# AddressSanitizer reserves terabytes of address space and cannot start under any cap.
MEMORY_CAP = "unlimited" if b"__asan_init" in (BUILD / "isoctl").read_bytes() else 256 * MIB


def assert_all_is_well(isoctl, home):
    assert isoctl.run("cat", home.skills / "deploy/SKILL.md", session=BETA).ok() == "deploy: first edition"
    assert isoctl.status()["server"]["restarts"] == 0


@settings("open", "open-nopass")
def test_past_its_descriptors_a_session_gets_emfile_and_can_still_read(isoctl, home, work):
    files = [home.write(f"shelf/{number}", str(number)) for number in range(300)]
    policy = {"write": "~/work", "read": "~/shelf"}
    with with_limit(isoctl, "--nofile=256"):
        isoctl.open(policy)
    view = enter(isoctl, policy)
    view.exec("os.chdir(work)", work=work)
    answers = view.eval("[outcome(f'os.open(\"{n}\", os.O_RDWR | os.O_CREAT)') for n in range(300)]")
    held = [answer for answer in answers if answer != "EMFILE"]
    assert 100 < len(held) < 256 and len(list(work.iterdir())) == len(held)
    assert [view.text(file) for file in files] == [file.name for file in files]
    assert_all_is_well(isoctl, home)
    view.exec("for fd in held: os.close(fd)", held=held)
    wait_until(lambda: view.attempt("write", work / "again") is None, "room for another file")


@settings("run")
def test_many_syncs_share_a_few_threads(isoctl, home, work):
    view, server = enter(isoctl), Server(isoctl)
    source = "for n in range(24): repeat(n, lambda _, fd=os.open(f'{work}/{n}', os.O_RDWR | os.O_CREAT): os.fsync(fd))"
    load, counts = Load(view, source, work=work), []
    for _ in range(10):
        counts.append(int(proc_fields(server.worker())["Threads"]))
        load.advance()
    load.stop()
    # Beside the loop's thread and its timer, a busy machine can make a few calls look slow.
    assert 2 < max(counts) <= 2 + JOB_THREADS + 8
    assert proc_fields(server.keeper)["Threads"] == "2"


SYNC_ALL = """
import threading
fds, answers, gate = [os.open(f"{work}/{n}", os.O_RDONLY) for n in range(300)], [], threading.Barrier(300)
def sync(fd): gate.wait(); answers.append(outcome(f"os.fsync({fd})"))
threads = [threading.Thread(target=sync, args=[fd]) for fd in fds]
for thread in threads: thread.start()
for thread in threads: thread.join()
"""


@pytest.mark.parametrize("make, limit", [(Path.touch, 512), (Path.mkdir, 200)], ids=["files", "directories"])
def test_syncs_that_wait_for_the_disk_do_not_use_up_the_descriptors(isoctl, work, make, limit):
    for number in range(300):
        make(work / str(number))
    with with_limit(isoctl, f"--nofile={limit}"):
        mount = isoctl.open({"write": [work]})["view"]
    view = with_calls(isoctl.outside())
    with Server(isoctl).tampering("-e", "inject=fsync:retval=0:delay_enter=40ms"):
        view.exec(SYNC_ALL, work=f"{mount}{work}")
    assert view.eval("set(answers)") == {None}


@settings("run")
def test_past_the_limit_a_wait_for_a_lock_is_refused(isoctl, home):
    file = home.write("work/file")
    view, host = opened(enter(isoctl), file), opened(with_calls(isoctl.outside()), file)
    host.exec(TAKE["posix"])
    view.exec("import _thread; _thread.stack_size(1 << 18); answers = []", wait=WAIT["posix"], count=WAIT_LIMIT + 10)
    view.exec("for _ in range(count): _thread.start_new_thread(lambda: answers.append(outcome(wait)), ())")
    wait_until(lambda: view.eval("answers") == ["ENOLCK"] * 10, "the waits past the limit to be refused")
    assert_all_is_well(isoctl, home)
    host.exec(DROP["posix"])
    wait_until(lambda: view.eval("len(answers) == count"), "every wait to end")
    assert view.eval("answers.count(None)") == WAIT_LIMIT


def test_missing_names_do_not_pile_up(isoctl, home):
    view = isoctl.view({"read": "~/shelf"})
    view.exec("for n in range(36_000): os.access(f'{shelf}/{n}', os.F_OK)", shelf=home.directory("shelf"))
    wait_until(lambda: isoctl.status()["server"]["nodes"] < 33_000, "the table to shrink")


def test_the_workers_private_memory_is_capped(isoctl):
    isoctl.open()
    server = Server(isoctl)
    limits = Path(f"/proc/{server.worker()}/limits").read_text()
    assert limits.split("Max data size")[1].split()[:2] == [str(1 << 30)] * 2 or server.is_sanitized()


def test_silent_control_connections_hold_up_no_request(isoctl, home):
    view, server = isoctl.view(), Server(isoctl)
    connections = [isoctl.enter_context(socket.socket(socket.AF_UNIX, socket.SOCK_SEQPACKET)) for _ in range(50)]
    for connection in connections:
        connection.connect(str(isoctl.runtime_dir / ALPHA / "control"))
    wait_until(lambda: sum("socket" in link for link in server.open_files()) == 1 + CONTROL_CLIENTS, "the limit")
    assert view.text(home.skills / "review/SKILL.md") == "review: first edition"
    for connection in connections:
        connection.close()
    assert_all_is_well(isoctl, home)


def timed(name, call):
    start = time.monotonic()
    result = call()
    figure(f"{name} refused in {1000 * (time.monotonic() - start):.0f} ms")
    return result


def filled(head, item, tail, size):
    """As many items as fit: the most that a parser can be made to build from so many bytes."""
    return head + ",".join([item] * ((size - len(head + tail)) // (len(item) + 1))) + tail


VALUE_LIMIT = 400_000
POLICIES = {
    "size": (lambda: '{"version": 1}' + " " * 4 * MIB, "4 MiB"),
    "endless": (lambda: Path("/dev/zero"), "4 MiB"),
    "rules": (lambda: {"read": [f"/{n}" for n in range(50_001)]}, "50000"),
    "most-rules": (lambda: {"read": ["/a"] * (VALUE_LIMIT - 3)}, "50000"),
    "values": (lambda: filled('{"version": 1, "read": [', "{}", "]}", 4 * MIB), "400000"),
    "depth": (lambda: "[" * 4 * MIB, "64"),
}
MANIFESTS = {
    "size": (lambda: "{}" + " " * 16 * MIB, "16 MiB"),
    "skills": (lambda: {"skills": [{"rootDir": f"/{n}"} for n in range(10_001)]}, "10000"),
    "most-skills": (lambda: {"skills": [{"rootDir": "/a"}] * (VALUE_LIMIT // 2 - 1)}, "10000"),
    "values": (lambda: filled('{"skills": [', '{"rootDir":"/a"}', "]}", 16 * MIB), "400000"),
    "depth": (lambda: "[" * 16 * MIB, "64"),
}


@pytest.mark.parametrize("name", POLICIES)
def test_a_policy_past_a_limit_is_refused_in_little_memory(isoctl, name):
    make, limit = POLICIES[name]
    path = isoctl.policy(make())
    with with_limit(isoctl, f"--as={MEMORY_CAP}"):
        result = timed(f"policy {name}", lambda: isoctl("open", ALPHA, "-p", path))
    assert limit in result.error("POLICY_INVALID", 65).replace(str(path), "").replace(",", "")


@pytest.mark.parametrize("name", MANIFESTS)
def test_a_manifest_past_a_limit_is_refused_in_little_memory(isoctl, home, name):
    make, limit = MANIFESTS[name]
    with with_limit(isoctl, f"--as={MEMORY_CAP}"):
        isoctl.open(AGENT_POLICY)
        home.write(home.manifest(), make())
        status = timed(f"manifest {name}", isoctl.status)
    assert (status["state"], status["server"]["restarts"], status["skills"]) == ("open", 0, [])
    assert limit in json.dumps(status["manifest"]["cause"]).replace(str(home.path), "").replace(",", "")
    assert status["manifest"]["state"] in ("corrupt", "unreadable")


def test_the_costliest_manifest_within_the_limits_fits_in_little_memory(isoctl, home):
    def manifest():
        """Empty if a busy machine is still reading it."""
        return json.loads(isoctl("status", ALPHA, "--json").out).get("manifest") or {}

    with with_limit(isoctl, f"--data={MEMORY_CAP}"):
        isoctl.open(AGENT_POLICY)
        home.write(home.manifest(), {f"{n:032}": {} for n in range(VALUE_LIMIT - 1)})
        wait_until(lambda: manifest().get("state") == "ok", "the manifest", 3 * DEADLINE)
        home.write(home.manifest(), {f"{n:032}": {} for n in range(VALUE_LIMIT)})
        wait_until(lambda: "400,000 values" in str(manifest().get("cause")), "the refusal", 3 * DEADLINE)
    assert isoctl.status()["server"]["restarts"] == 0


def test_a_member_store_may_have_more_values(isoctl, home):
    store = home.write("store.json", {ALPHA: "own", "other": [0] * VALUE_LIMIT})
    assert isoctl.view({"session_db": {"path": store, "mode": "member"}}).json(store) == {ALPHA: "own"}


def test_a_store_that_does_not_fit_in_the_worker_is_eio_and_the_view_goes_on(isoctl, home):
    store = home.write("store.json", {ALPHA: "own"})
    os.truncate(store, 100 * MIB)
    capped = MEMORY_CAP != "unlimited"
    with with_limit(isoctl, f"--data={64 * MIB if capped else MEMORY_CAP}"):
        view = isoctl.view({"session_db": {"path": store, "mode": "member"}})
    if capped:
        assert view.attempt("read", store) == "EIO"
        status = isoctl.status()
        assert status["state"] == "open" and "memory" in status["session_db"]["cause"]
    home.write(store, {ALPHA: "own"})
    wait_until(lambda: view.attempt("json", store) == {ALPHA: "own"}, "the smaller store")
