"""Orders of events after which the kernel or the server could go on believing something old."""

import os
import signal

from harness import AGENT_POLICY, ALPHA, settings, wait_until
from harness.workspace import WORK, enter


def test_a_directory_renamed_just_after_the_host_replaced_it_stays_watched(isoctl, work):
    inside = isoctl.open(WORK)["view"] / work.relative_to("/")
    for number in range(30):
        old, new = f"old{number}", f"new{number}"
        (inside / old).mkdir()
        assert os.listdir(inside / old) == []
        # While the session is changing names, the server leaves events unread for a moment.
        (work / old).rename(work / f"aside{number}")
        (work / old).mkdir()
        (inside / old).rename(inside / new)
        isoctl.sync()
        assert not (inside / new / "later").exists()
        (work / new / "later").touch()
        wait_until((inside / new / "later").exists, "the host's new file to show")


@settings("run-user", "run-user-nowatch")
def test_a_file_that_the_host_closes_to_the_user_stops_opening(isoctl, home, work):
    file = home.write("library/book", "text")
    view = enter(isoctl, {**WORK, "read": "~/library"})
    assert view.text(file) == "text"
    file.chmod(0)
    wait_until(lambda: view.attempt("read", file) == "EACCES", "the new mode to count")


@settings("open", "run")
def test_a_cached_file_that_an_update_makes_the_manifest_is_never_stale(isoctl, home):
    policy = {"read": "~/.agent"}
    view = isoctl.enter(policy)
    before = view.read(home.manifest())
    isoctl.json("update", ALPHA, "-p", isoctl.policy({**policy, "manifest": AGENT_POLICY["manifest"]}))
    assert view.read(home.manifest()) == before
    # The keeper delivers invalidations, so without it only what is never cached can be fresh.
    keeper = isoctl.status()["server"]["keeper_pid"]
    os.kill(keeper, signal.SIGSTOP)
    try:
        home.name_skills("deploy")
        assert view.read(home.manifest()) == home.manifest().read_bytes() != before
    finally:
        os.kill(keeper, signal.SIGCONT)


def test_a_mount_beneath_the_root_can_be_replaced_and_unmounted(isoctl, machine):
    machine.sh("mount -t tmpfs first /mnt; mkdir /mnt/shelf; echo first >/mnt/shelf/file")
    view = isoctl.view({"read": "/mnt/shelf"})
    assert view.read("/mnt/shelf/file") == b"first\n"
    machine.sh("mount -t tmpfs second /mnt; mkdir /mnt/shelf; echo second >/mnt/shelf/other")
    isoctl.sync()
    assert view.eval("os.listdir('/mnt/shelf')") == ["other"]
    wait_until(lambda: isoctl.host("umount", "/mnt").status == 0, "the server to let go of the mount")
