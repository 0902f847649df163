"""Many sessions, many files, and more changes than inotify can report."""

import os
import shutil
import subprocess
import time
from pathlib import Path
from subprocess import PIPE

import pytest
from harness import AGENT_POLICY, ALPHA, wait_until
from harness.leaks import processes
from harness.servers import MIB, Server, figure, sized, with_limit

SESSIONS = sized(6, 500)
WALKS = sized((500, 5_000), (50_000, 500_000))
PER_DIRECTORY = sized(50, 100)
OWN = {"manifest": "~/manifests/${session}.json", "read": "~/own/${session}"}


def wait_for_rest(servers, quiet):
    """Until no thread of any server has run for `quiet` seconds."""

    def is_quiet():
        before = [server.cpu_ns() for server in servers]
        time.sleep(quiet)
        return before == [server.cpu_ns() for server in servers]

    wait_until(is_quiet, "the servers to use no CPU", timeout=60)


def assert_each_has_its_own(reader, home, views, edition):
    for name, neighbour in zip(views, [*views][1:] + [*views][:1]):
        own = Path(f"{views[name]}{home.path}/own")
        wait_until(lambda: reader.text(own / name / "file") == f"{name} {edition}", f"the file of {name}")
        assert reader.list(own) == [name]
        for path in (own / neighbour / "file", own / f"../manifests/{neighbour}.json"):
            assert reader.refusal(path) == "EACCES"


@pytest.mark.timeout(900)
@pytest.mark.parametrize("instances", [None, SESSIONS // 2], ids=["watched", "past-the-inotify-limit"])
def test_many_sessions_at_once(isoctl, machine, top, home, instances):
    # The ancestors of a grant are watched, and other tests keep /var/tmp busy. So the servers get one of their own.
    machine.sh('cd "$1"; mount -t tmpfs quiet /var/tmp; mkdir "$1"; mount --no-canonicalize --rbind . "$1"', top)
    names, policy = [f"s{number}" for number in range(SESSIONS)], isoctl.policy(OWN)
    for name in names:
        home.write(f"own/{name}/file", f"{name} first")
        home.write(f"manifests/{name}.json", {})
    start = time.monotonic()
    if instances:
        isoctl.launcher = user_namespace(isoctl, instances)
    views = {name: isoctl.open(policy, name)["view"] for name in names}
    figure(f"{SESSIONS} sessions opened in {time.monotonic() - start:.1f} s")
    reader = isoctl.outside()
    assert_each_has_its_own(reader, home, views, "first")
    for name in names:
        (home / f"own/{name}/file").write_text(f"{name} later")
    assert_each_has_its_own(reader, home, views, "later")
    unwatched = sum(entry["server"]["cache"] == "timeouts" for entry in isoctl.json("list"))
    assert unwatched >= SESSIONS - instances if instances else unwatched < SESSIONS

    servers = [Server(isoctl, name) for name in names]
    wait_for_rest(servers, sized(0.3, 10))
    memory = [server.pss() / MIB for server in servers]
    figure(f"idle PSS {sum(memory) / SESSIONS:.2f} MiB each, at most {max(memory):.2f}; {unwatched} without inotify")
    assert max(memory) <= 1.5 or servers[0].is_sanitized()

    for name in names:
        isoctl("close", name).ok()
    assert isoctl.host("grep", "-F", isoctl.runtime_dir, "/proc/self/mountinfo").out == ""
    assert not os.listdir(isoctl.runtime_dir)
    wait_until(lambda: not any("isoviewd" in command for command in processes(top).values()), "the servers to end")


def user_namespace(isoctl, instances):
    """A launcher. The inotify limits of a user namespace can be lowered without touching the machine's."""
    script = f"echo {instances} >/proc/sys/user/max_inotify_instances && echo && exec cat"
    holder = isoctl.popen("unshare", "--map-root-user", "--mount", "sh", "-c", script, stdin=PIPE, stdout=PIPE)
    assert holder.stdout.readline()
    return ["/usr/bin/nsenter", f"--target={holder.pid}", "--user", "--mount"]


def make_tree(root, count):
    for number in range(count):
        directory = f"{root}/{number // PER_DIRECTORY // 50}/{number // PER_DIRECTORY}"
        if number % PER_DIRECTORY == 0:
            os.makedirs(directory)
        with open(f"{directory}/{number}", "wb", buffering=0) as file:
            file.write(b"%d\n" % number)


def walk(isoctl, home, count):
    """Reads every file. Returns the server's memory afterwards."""
    make_tree(home / f"trees/{count}", count)
    with with_limit(isoctl, "--nofile=1024"):
        root = isoctl.open({"read": f"~/trees/{count}"})["view"] + str(home / f"trees/{count}")
    server, start = Server(isoctl), time.monotonic()
    reader = isoctl.popen("prlimit", "--nofile=1024", "grep", "-rh", "", root, stdout=PIPE)
    assert sorted(map(int, reader.stdout)) == list(range(count)) and reader.wait() == 0
    seconds, memory = time.monotonic() - start, server.pss()
    figure(f"{count} files: {seconds:.2f} s, server CPU {server.cpu_ns() / 1e9:.2f} s, {memory / MIB:.1f} MiB PSS")
    assert isoctl.status()["server"]["restarts"] == 0
    start = time.monotonic()
    server.kill_worker()
    assert not os.path.exists(f"{root}/missing")
    figure(f"{count} files: the next worker answered after {1000 * (time.monotonic() - start):.0f} ms")
    isoctl("close", ALPHA).ok()
    return memory


@pytest.mark.timeout(1800)
def test_a_walk_needs_few_descriptors_and_no_more_than_linear_memory(isoctl, home, cleanup):
    # In memory, or only the larger tree would have left the host's cache, and the times would be the disk's.
    isoctl.host("mount", "-t", "tmpfs", "-o", "nr_inodes=0", "trees", home.directory("trees")).ok()
    cleanup.callback(subprocess.run, ["umount", home / "trees"], check=True)
    small, large = (walk(isoctl, home, count) for count in WALKS)
    assert large <= small * WALKS[1] / WALKS[0]


def test_an_inotify_overflow_leaves_nothing_stale(isoctl, home):
    project = home / "project"
    for name in ("noise-0", "noise-1", "changed", "replaced", "removed", "moved/file", "remade/file"):
        home.write(project / name, "old")
    view = isoctl.view({**AGENT_POLICY, "read": "~/project"})
    names = ["changed", "replaced", "removed", "moved/file", "remade/file", "added", "arrived/file"]
    paths = [
        *(project / name for name in names),
        *(home.skills / name / "SKILL.md" for name in ("changelog", "deploy")),
    ]

    def seen():
        return [view.attempt("text", path) for path in paths], view.list(project)

    before = seen()
    with isoctl.server_paused():
        for number in range(int(Path("/proc/sys/fs/inotify/max_queued_events").read_text()) + 10):
            os.utime(project / f"noise-{number % 2}")
        (project / "changed").write_text("new")
        (project / "removed").unlink()
        (project / "moved").rename(project / "arrived")
        shutil.rmtree(project / "remade")
        for name in ("replaced", "remade/file", "added"):
            home.write(project / name, "new")
        home.name_skills("deploy")
    texts = ["new", "new", "ENOENT", "ENOENT", "new", "new", "old", "EACCES", "deploy: first edition"]
    wait_until(lambda: seen() == (texts, sorted(os.listdir(project))) != before, "the changes whose events were lost")
    (project / "remade/file").write_text("newer")
    wait_until(lambda: view.text(project / "remade/file") == "newer", "a change in the directory that was made again")
