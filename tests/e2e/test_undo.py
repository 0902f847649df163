"""`undo`: interrupted, misled by links, in conflict with others, and in part."""

import json
import os
import re
import shutil
import signal
from collections import Counter

import pytest
from harness import ALPHA, settings
from harness.faults import spread
from harness.records import RECORDED, changes, in_session, on_host, snapshot
from harness.servers import Server, is_running
from harness.wait import wait_until
from harness.workspace import enter

TREE = """
mkdir -p dir/sub gone locked; for name in edited deleted mode one two dir/sub/file gone/file locked/file; do
echo $name >$name; done; ln edited twin; ln -s edited link; mkfifo pipe; touch -d 2001-01-01 edited deleted
"""
MESS = """
echo more >>edited; rm deleted link pipe twin; chmod 400 mode; mv one swap; mv two one; mv swap two; mv dir moved
echo more >>moved/sub/file; rm -r gone; echo file >gone; mkdir -p new/deep; echo new >new/deep/file; ln -s new link
echo more >>locked/file; chmod 0 locked
"""
CHANGING_CALLS = (
    "write,unlinkat,linkat,mkdirat,mknodat,symlinkat,renameat,renameat2,chmod,utimensat,ftruncate,copy_file_range"
)


def conflicts(isoctl, *paths):
    result = isoctl("undo", ALPHA, *paths, "--json")
    error = json.loads(result.out)["error"]
    assert (result.status, error["code"]) == (75, "UNDO_CONFLICT")
    return error["details"]


@settings("run", "run-user", "run-owner")
def test_everything_is_put_back(isoctl, work, setting):
    on_host(isoctl, work, TREE)
    if "owner" in setting:
        on_host(isoctl, work, f"chown -hR {json.loads(isoctl.policy({}).read_text())['owner']} .")
    first = snapshot(work)
    in_session(isoctl, work, MESS)
    messed, listed = snapshot(work), changes(isoctl)

    assert {entry["path"]: entry["change"] for entry in isoctl.json("undo", ALPHA, "--dry-run")} == listed
    assert snapshot(work) == messed
    assert isoctl("undo", ALPHA).ok().startswith("undid ")
    assert snapshot(work) == first
    assert (work / "edited").stat().st_nlink == 2
    assert isoctl("undo", ALPHA).ok() == "nothing to undo\n"
    assert not list((isoctl.state_dir / "records").glob("*/originals/*"))


def test_a_rename_is_undone_without_room_in_the_record(isoctl, machine, work):
    machine.sh(f"mkdir {isoctl.state_dir} && mount -t tmpfs -o mode=700,size=2M state {isoctl.state_dir}")
    on_host(isoctl, work, "mkdir dir; yes | head -c 3M >dir/large")
    first, inode = snapshot(work), (work / "dir/large").stat().st_ino
    in_session(isoctl, work, "mv dir moved")
    isoctl("undo", ALPHA).ok()
    assert (snapshot(work), (work / "dir/large").stat().st_ino) == (first, inode)


def test_what_overlayfs_has_copied_up_is_put_back_after_a_new_mount(isoctl, machine, top, work):
    on_host(isoctl, top, "mkdir lower upper spare")
    on_host(isoctl, top / "lower", "for name in moved deleted edited shared gone; do echo $name >$name; done")
    on_host(isoctl, top, "ln lower/shared lower/gone .")
    mount = 'cd "$1"; mount -t overlay -o lowerdir=lower,upperdir=upper,workdir=spare overlay "$2"'
    machine.sh(mount, top, work)
    seen = f"/proc/{machine.holder.pid}/root{work}"
    first = snapshot(seen)
    in_session(isoctl, work, "mv moved other; mv shared second; rm deleted gone; echo more >>edited")
    # The tmpfs takes the device number.
    machine.sh(f'umount "$2"; mount -t tmpfs between "$spare"; {mount}', top, work)
    in_session(isoctl, work, "mv other third; echo again >>edited")
    isoctl("undo", ALPHA).ok()
    assert snapshot(seen) == first


def test_a_reused_inode_is_saved_where_there_are_no_birth_times_and_only_whole_seconds(isoctl, machine, work):
    machine.sh(
        """
        truncate -s 4M "$spare/image"
        /usr/sbin/mkfs.ext4 -q -O ^has_journal -I 128 "$spare/image"
        mount -o loop "$spare/image" "$1"
        """,
        work,
    )
    in_session(isoctl, work, f"cd {work}; echo new >temporary")
    on_host(isoctl, work, f"cd {work}; rm temporary; echo old >file")
    in_session(isoctl, work, f"cd {work}; echo new >file")
    isoctl("undo", ALPHA, work / "file").ok()
    assert isoctl.host("cat", work / "file").ok() == "old\n"


@pytest.mark.parametrize("state_is_elsewhere", [False, True])
def test_killed_at_any_step_it_can_be_run_again(isoctl, machine, work, top, state_is_elsewhere):
    if state_is_elsewhere:
        machine.sh(f"mkdir {isoctl.state_dir} && mount -t tmpfs -o mode=700 state {isoctl.state_dir}")

    def trial(*options):
        shutil.rmtree(work)
        work.mkdir()
        on_host(isoctl, work, TREE)
        first = snapshot(work)
        in_session(isoctl, work, MESS)
        strace = ["strace", "-o", top / "trace", "-e", f"trace={CHANGING_CALLS}", *options]
        status = isoctl.host(*strace, isoctl.program, "undo", ALPHA, env={"ASAN_OPTIONS": "detect_leaks=0"}).status
        isoctl("undo", ALPHA).ok()
        assert snapshot(work) == first
        return status

    assert trial() == 0
    counts = Counter(re.findall(r"^(\w+)\(", (top / "trace").read_text(), re.MULTILINE))
    steps = [(call, number + 1) for call, count in counts.items() for number in range(count)]
    for call, number in (steps[n - 1] for n in spread(len(steps))):
        print(f"killed at {call} {number}")
        assert trial("-e", f"inject={call}:signal=KILL:when={number}") != 0


@pytest.mark.parametrize("runs_again", [False, True])
def test_an_edit_after_an_interrupted_undo_is_a_conflict(isoctl, top, work, runs_again):
    on_host(isoctl, work, "echo old >file")
    in_session(isoctl, work, "echo new >file")
    killed = ["strace", "-o", top / "trace", "-e", "inject=fsync:signal=KILL", "-P", work / "file"]
    assert isoctl.host(*killed, isoctl.program, "undo", ALPHA, env={"ASAN_OPTIONS": "detect_leaks=0"}).status != 0
    # Longer than a tick of the clock that file times come from.
    on_host(isoctl, work, "sleep 0.02; echo later >>file")
    if runs_again:
        in_session(isoctl, work, "true")
    assert conflicts(isoctl) == [str(work / "file")]


def test_a_long_one_shows_its_progress(isoctl, top, work):
    in_session(isoctl, work, "touch a b c")
    slow = ["strace", "-o", top / "trace", "-e", "inject=unlinkat:delay_enter=1100ms:when=1"]
    result = isoctl.host(*slow, isoctl.program, "undo", ALPHA, env={"ASAN_OPTIONS": "detect_leaks=0"})
    assert result.ok() == "undid 3 changes\n"
    assert re.search(r"^isoctl: undoing: [1-9]\d?%$", result.err, re.MULTILINE)


@pytest.mark.parametrize("force", [[], ["--force"]])
def test_it_follows_no_link_of_the_session(isoctl, home, work, force):
    outside = home.directory("outside")
    on_host(isoctl, outside, "mkdir sub; echo kept >file; echo kept >added; echo kept >sub/file")
    on_host(isoctl, work, "mkdir -p dir/sub; echo old >dir/file; echo old >dir/sub/file; echo old >file")
    first, untouched = snapshot(work), snapshot(outside)
    in_session(
        isoctl,
        work,
        f"""echo new >dir/file; echo new >dir/added; chmod 700 dir/sub; mv dir moved; ln -s {outside} dir
        echo new >file; rm file; ln -s {outside}/file file
        mkdir new; touch new/added; rm -r new; ln -s {outside} new""",
    )
    isoctl("undo", ALPHA, work / "dir", *force).ok()
    isoctl("undo", ALPHA, *force).ok()
    assert (snapshot(work), snapshot(outside)) == (first, untouched)


def test_it_follows_no_link_that_another_session_has_swapped_in(isoctl, home, work):
    outside = home.directory("outside")
    on_host(isoctl, outside, "echo kept >file; echo kept >added")
    on_host(isoctl, work, "mkdir dir; echo old >dir/file")
    untouched = snapshot(outside)
    in_session(isoctl, work, "echo new >dir/file; echo new >dir/added")
    in_session(isoctl, work, f"mv dir moved; ln -s {outside} dir", session="other")

    assert str(work / "dir/file") in conflicts(isoctl)
    isoctl("undo", ALPHA, "--force").error("IO_FAILED", 74)
    assert snapshot(outside) == untouched
    isoctl("undo", "other").ok()
    isoctl("undo", ALPHA, "--force").ok()
    assert [path.read_text() for path in (work / "dir").iterdir()] == ["old\n"]


@pytest.mark.parametrize(
    "later, path",
    [
        ("echo later >>edited", "edited"),
        ("touch -r edited time; echo NEW 1<>edited; touch -r time edited; rm time", "edited"),
        ("echo later >next; mv next edited", "edited"),
        ("echo later >deleted", "deleted"),
        ("echo later >>added", "added"),
        ("echo later >new/stranger", "new/stranger"),
    ],
)
@pytest.mark.parametrize("by", ["host", "session"])
def test_a_later_edit_is_a_conflict_and_is_kept(isoctl, work, later, path, by):
    on_host(isoctl, work, "echo old >edited; echo old >deleted; echo old >apart")
    in_session(isoctl, work, "echo new >edited; rm deleted; echo new >added; mkdir new; echo new >apart")
    if by == "host":
        on_host(isoctl, work, later)
    else:
        in_session(isoctl, work, later, session="other")
    edited = snapshot(work)

    assert conflicts(isoctl) == [str(work / path)]
    assert snapshot(work) == edited
    isoctl("undo", ALPHA, "apart", cwd=work).ok()
    assert (work / "apart").read_text() == "old\n"
    isoctl("undo", ALPHA, "--force").ok()
    assert [(work / name).read_text() for name in ("edited", "deleted")] == ["old\n"] * 2
    assert not (work / "added").exists()
    assert (work / "new/stranger").exists() == (path == "new/stranger")


@settings("run", "run-nopass")
def test_an_edit_between_two_of_the_session_is_a_conflict(isoctl, work):
    (work / "file").write_text("old")
    in_session(isoctl, work, "echo first >>file")
    on_host(isoctl, work, "echo host >>file")
    in_session(isoctl, work, "echo second >>file")
    assert conflicts(isoctl) == [str(work / "file")]


@pytest.mark.parametrize(
    "made, later", [("echo new >file", "echo host >next; mv next file"), ("mkfifo file", "chmod 700 file")]
)
def test_what_someone_else_has_changed_is_a_conflict_wherever_the_session_moves_it(isoctl, work, made, later):
    in_session(isoctl, work, made)
    on_host(isoctl, work, later)
    in_session(isoctl, work, "mv file moved")
    assert conflicts(isoctl) == [str(work / "moved")]


@pytest.mark.parametrize("then", ["", "echo again >>moved/file", "rm -r moved"])
def test_force_takes_back_what_has_replaced_a_renamed_file(isoctl, work, then):
    on_host(isoctl, work, "mkdir dir; echo old >dir/file")
    in_session(isoctl, work, "mv dir moved")
    on_host(isoctl, work, "echo host >next; mv next moved/file")
    if then:
        in_session(isoctl, work, then)
    assert str(work / "dir/file") in conflicts(isoctl)
    isoctl("undo", ALPHA, "--force").ok()
    assert (os.listdir(work), (work / "dir/file").read_text()) == (["dir"], "host\n")


def test_nothing_is_removed_for_an_original_that_the_record_has_lost(isoctl, work):
    on_host(isoctl, work, "echo old >file")
    in_session(isoctl, work, "echo new >next; mv next file")
    (original,) = (isoctl.state_dir / "records" / ALPHA / "originals").iterdir()
    original.unlink()
    assert conflicts(isoctl) == [str(work / "file")]
    assert "is left as it is" in isoctl("undo", ALPHA, "--force").err
    assert (work / "file").read_text() == "new\n"


@settings("run-user")
def test_an_original_in_a_locked_directory_is_not_lost(isoctl, work):
    on_host(isoctl, work, "echo old >file")
    first = snapshot(work)
    in_session(isoctl, work, "mkdir locked; mv file locked; chmod 0 locked")
    isoctl("undo", ALPHA).ok()
    assert snapshot(work) == first


def test_a_file_whose_first_entry_is_lost_does_not_pass_for_added(isoctl, work):
    on_host(isoctl, work, "echo old >precious")
    in_session(isoctl, work, "chmod 400 precious")
    log = isoctl.state_dir / "records" / ALPHA / "changes"
    log.write_bytes(log.read_bytes().replace(b"/precious", b"/damaged!", 1))
    isoctl("undo", ALPHA).ok()
    assert (work / "precious").read_text() == "old\n"


@settings("run", "run-nopass")
def test_a_mapping_that_outlives_its_descriptor_is_undone(isoctl, work):
    (work / "file").write_text("old")
    view = enter(isoctl, RECORDED)
    view.exec(
        """libc.mmap.restype = ctypes.c_void_p
fd = os.open(path, os.O_RDWR); address = libc.mmap(None, 3, 3, mmap.MAP_SHARED, fd, 0); os.close(fd)
os.mkdir(path + '.d'); ctypes.memmove(address, b'new', 3)""",
        path=work / "file",
    )
    assert view.finish() == 0
    assert changes(isoctl)[str(work / "file")] == "modified"
    isoctl("undo", ALPHA).ok()
    assert (work / "file").read_text() == "old"


def test_a_part_can_be_undone_and_the_session_go_on(isoctl, work):
    on_host(isoctl, work, TREE)
    first = snapshot(work)
    in_session(isoctl, work, MESS)
    isoctl("undo", ALPHA, "new", "deleted", "dir/sub/file", "edited", cwd=work).ok()

    assert not (work / "new").exists() and (work / "moved").exists()
    assert [(work / name).read_text() for name in ("deleted", "dir/sub/file")] == ["deleted\n", "dir/sub/file\n"]
    isoctl("undo", ALPHA, "misspelt", cwd=work).error("PATH_MISSING", 66)
    in_session(isoctl, work, "echo again >>deleted; echo again >>edited; rm dir/sub/file")
    isoctl("undo", ALPHA).ok()
    assert snapshot(work) == first


def test_a_file_that_was_undone_is_saved_anew(isoctl, work):
    on_host(isoctl, work, "echo old >file")
    in_session(isoctl, work, "echo first >file")
    isoctl("undo", ALPHA, work / "file").ok()
    on_host(isoctl, work, "echo host >file")
    first = snapshot(work)
    in_session(isoctl, work, "echo second >file")
    isoctl("undo", ALPHA).ok()
    assert snapshot(work) == first


def test_git_objects_stay_and_the_branch_goes_back(isoctl, work):
    git = "git -c user.name=A -c user.email=a@example.org"
    on_host(isoctl, work, f"git init -q; echo old >file; git add file; {git} commit -qm old; echo untracked >notes")
    in_session(isoctl, work, f"rm notes; echo new >file; {git} commit -qam new; git rev-parse HEAD >../work/id")
    commit = (work / "id").read_text().strip()

    assert "git's objects stays" in isoctl("undo", ALPHA).ok()
    on_host(isoctl, work, f'git fsck; git cat-file -e {commit}; test "$(git log --format=%s)" = old')
    assert isoctl.host("git", "status", "--short", cwd=work).ok() == "?? notes\n"


def test_the_objects_of_git_lfs_stay(isoctl, work):
    on_host(isoctl, work, "git init -q")
    in_session(isoctl, work, "mkdir -p .git/lfs/objects/ab .git/lfs/tmp; echo large >.git/lfs/objects/ab/abcd")
    isoctl("undo", ALPHA).ok()
    assert os.listdir(work / ".git/lfs") == ["objects"]
    assert (work / ".git/lfs/objects/ab/abcd").exists()


@settings("open", "run")
def test_it_refuses_while_the_session_lives_and_works_after_a_killed_keeper(isoctl, work):
    on_host(isoctl, work, "echo old >edited; echo old >deleted")
    first, view = snapshot(work), enter(isoctl, RECORDED)
    view.write(work / "edited")
    view.exec("os.unlink(path)", path=work / "deleted")
    isoctl("undo", ALPHA).error("SESSION_ALIVE", 75)

    server = Server(isoctl)
    wait_until(lambda: str(work / "edited") not in server.open_files(), "the release")
    pids = server.pids()
    os.kill(server.keeper, signal.SIGKILL)
    wait_until(lambda: not any(map(is_running, pids)), "the server's end")
    view.finish()
    isoctl("undo", ALPHA).ok()
    assert snapshot(work) == first
