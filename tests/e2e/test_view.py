"""What a process gets in a view: attributes, refusals, links, special files and reserved places."""

import os
import shutil
import socket
import stat

import pytest
from harness import USER, Machine, both_ways, fails, settings

PROJECT = {"read": "~/project"}


@both_ways
def test_a_granted_file_has_the_hosts_bytes_and_attributes(isoctl, home):
    file = home.write("project/file", os.urandom(3_000_001), 0o640)
    os.utime(file, ns=(1, 1_234_567_890_123_456_789))
    view = isoctl.enter(PROJECT)
    for field in ("st_mode", "st_size", "st_mtime_ns", "st_uid", "st_gid"):
        assert getattr(view.stat(file), field) == getattr(file.stat(), field), field
    assert view.read(file) == file.read_bytes()
    view.exec("import mmap; mapped = mmap.mmap(fd, 0, prot=mmap.PROT_READ)", fd=view.open(file))
    assert view.eval("mapped[-100:]") == file.read_bytes()[-100:]
    assert view.refusal(home / "project/missing") == "ENOENT"
    assert view.refusal(file / "beneath") == "ENOTDIR"


def test_odd_names_and_large_directories_are_listed_whole(isoctl, home):
    names = [f"file-{number}" for number in range(3000)] + ["new\nline", "sp ace", "é", "\udcff", "*", "n" * 255]
    (home / "project").mkdir()
    for name in names:
        (home / "project" / name).write_bytes(os.fsencode(name))
    view = isoctl.view(PROJECT)
    assert view.list(home / "project") == sorted(names)
    assert [view.read(home / "project" / name) for name in names[-6:]] == list(map(os.fsencode, names[-6:]))


def test_a_tree_may_hold_more_entries_than_the_server_has_descriptors(isoctl, home):
    files = [home.write(f"project/{number}/file", str(number)) for number in range(600)]
    isoctl.launcher = ["/usr/bin/prlimit", "--nofile=256:256"]
    view = isoctl.view(PROJECT)
    assert [view.text(file) for file in files] == [file.parent.name for file in files]


def test_an_ancestor_has_made_up_attributes(isoctl, home):
    parent = home.write("outer/inner/file").parents[1]
    os.chown(parent, 4321, 4321)
    os.utime(parent, (1000, 1000))
    seen = isoctl.view({"read": "~/outer/inner"}).stat(parent)
    assert stat.S_ISDIR(seen.st_mode) and seen.st_uid != 4321 and seen.st_mtime != 1000


def test_the_root_lists_mount_points_and_what_leads_to_a_grant(isoctl, home):
    view = isoctl.view({**PROJECT, "base": "none"})
    assert view.list("/") == sorted([".isoview", "dev", "proc", "tmp", home.path.parts[1]])
    assert view.refusal("/usr/bin/sh") == view.refusal("/etc/passwd") == "EACCES"


WRITES = [
    "open(path, 'w')",
    "open(path, 'a')",
    "os.open(path, os.O_RDWR | os.O_CREAT)",
    "os.unlink(path)",
    "os.rmdir(path)",
    "os.rename(path, path + '.moved')",
    "os.mkdir(path + '.new')",
    "os.symlink('x', path + '.new')",
    "os.mkfifo(path + '.new')",
]
CHANGES_IN_PLACE = ["os.truncate(path, 0)", "os.chmod(path, 0o4755)", "os.utime(path)", "os.link(path, path + '.new')"]


def write_errnos(view, path, writes):
    view.exec("path = target", target=path)
    return {source: view.attempt("exec", source) for source in writes}


@settings("open", "run", "run-user")
def test_a_read_grant_is_read_only(isoctl, home):
    file = home.write("project/file")
    view = isoctl.enter(PROJECT)
    assert write_errnos(view, file, WRITES + CHANGES_IN_PLACE) == dict.fromkeys(WRITES + CHANGES_IN_PLACE, "EROFS")
    assert write_errnos(view, home / "project/missing", WRITES) == dict.fromkeys(WRITES, "EROFS")
    assert (os.listdir(file.parent), file.read_text()) == (["file"], "text\n")


@both_ways
def test_a_refused_write_fails_the_same_way_whether_or_not_the_path_exists(isoctl, home):
    view = isoctl.enter(PROJECT)
    before = sorted(home.path.rglob("*"))
    present, missing = (write_errnos(view, home / name, WRITES + CHANGES_IN_PLACE) for name in (".ssh", ".none"))
    assert present == missing and set(present.values()) <= {"EACCES", "EROFS"}
    assert sorted(home.path.rglob("*")) == before


@settings("run", "run-user")
def test_a_session_leaves_no_placeholder_on_the_host(isoctl, home):
    before = sorted(home.path.rglob("*"))
    isoctl.run("true", policy={"read": "~/a/b", "scratch": "~/c/d", "deny": "~/e", "absent": "~/f/g"}).ok()
    assert sorted(home.path.rglob("*")) == before


@settings("run", "run-user")
def test_the_sandbox_cannot_make_the_view_writable(isoctl, home):
    file = home.write("project/file")
    result = isoctl.sh('mount -o remount,rw / ; echo changed >"$1"', file, policy=PROJECT)
    assert result.status == 2 and "Read-only file system" in result.err
    assert file.read_text() == "text\n"


def test_an_absent_rule_answers_enoent_and_lets_the_way_there_be_passed(isoctl, home):
    home.write("project/hidden/file")
    home.write("project/shown")
    view = isoctl.view({**PROJECT, "absent": ["~/project/hidden", "~/.ssh/id_ed25519", "~/no/such/place"]})
    for name in ("project/hidden", "project/hidden/file", ".ssh/id_ed25519", "no/such/place"):
        assert view.refusal(home / name) == "ENOENT"
    assert view.list(home / "project") == ["shown"]
    for name in (".ssh", "no", "no/such"):
        assert stat.S_ISDIR(view.stat(home / name).st_mode)
        assert view.attempt("list", home / name) == view.refusal(home / name / "other") == "EACCES"
    assert not {".ssh", "no"} & set(view.list(home.path))


@both_ways
def test_a_link_is_judged_at_its_target(isoctl, home):
    project = home.write("project/file").parent
    home.write("library/book", "book")
    links = {
        "near": ("file", "text\n"),
        "granted": (home / "library/book", "book"),
        "dangling": ("missing", "ENOENT"),
        "loop": ("loop", "ELOOP"),
        "absolute": (home.key, "EACCES"),
        "relative": ("../.ssh/id_ed25519", "EACCES"),
        "refused-and-missing": ("../.ssh/missing", "EACCES"),
        "denied": (home.write("project/.env"), "EACCES"),
    }
    for name, (target, _) in links.items():
        (project / name).symlink_to(target)
    view = isoctl.enter({"read": ["~/project", "~/library"], "deny": "**/.env"})
    assert {name: view.attempt("text", project / name) for name in links} == {k: v[1] for k, v in links.items()}
    assert view.eval("os.readlink(path)", path=project / "near") == "file"


@settings("open-link", "run-link", "run-tmp-link")
@pytest.mark.parametrize("grant_by, deny_by", [("path", "real"), ("real", "path"), ("path", "path")])
def test_grants_and_denials_hold_by_both_spellings(isoctl, home, grant_by, deny_by):
    home.write("project/file")
    home.write("project/secret")
    policy = {"read": getattr(home, grant_by) / "project", "deny": getattr(home, deny_by) / "project/secret"}
    view = isoctl.enter(policy)
    for spelling in {home.real, getattr(home, grant_by)}:
        assert view.text(spelling / "project/file") == "text\n"
        assert view.refusal(spelling / "project/secret") == "EACCES"
        assert view.list(spelling / "project") == ["file"]


def test_a_grant_follows_its_link_when_the_host_points_it_elsewhere(isoctl, home):
    for version in ("v1", "v2"):
        home.write(f"releases/{version}/file", version)
    (home / "current").symlink_to("releases/v1")
    view = isoctl.view({"read": "~/current"})
    assert view.text(home / "current/file") == "v1"
    (home / "next").symlink_to("releases/v2")
    (home / "next").replace(home / "current")
    isoctl.sync()
    assert view.text(home / "current/file") == "v2"
    assert view.refusal(home / "releases/v1/file") == "EACCES"


@both_ways
def test_devices_fifos_and_sockets_do_not_reach_the_host(isoctl, home, cleanup):
    project = home.write("project/file").parent
    os.mknod(project / "zero", stat.S_IFCHR | 0o666, os.makedev(1, 5))
    os.mkfifo(project / "fifo")
    listener = cleanup.enter_context(socket.socket(socket.AF_UNIX))
    listener.bind(str(project / "socket"))
    listener.listen()
    view = isoctl.enter(PROJECT)
    with fails("EACCES"):
        view.open(project / "zero")
    assert view.attempt("eval", "os.read(os.open(%r, os.O_NONBLOCK), 1)" % str(project / "fifo")) in (b"", "EACCES")
    with fails("ECONNREFUSED"):
        view.exec("import socket; socket.socket(socket.AF_UNIX).connect(path)", path=project / "socket")
    assert view.text(project / "file") == "text\n"


def test_set_id_bits_have_no_effect(isoctl, home):
    (home / "project").mkdir()
    program = shutil.copy("/usr/bin/id", home / "project/id")
    os.chown(program, 4321, 4321)
    os.chmod(program, 0o6755)
    mount = isoctl.open(PROJECT)["view"]
    assert isoctl.host(f"{mount}{program}", "-u").ok() == "0\n"
    assert isoctl.run(program, "-u", policy=PROJECT).ok() == "0\n"


@settings("open", "run", "open-user")
def test_isoviews_own_directories_are_refused_whatever_a_grant_says(isoctl, top, home):
    view = isoctl.enter({"read": [top, isoctl.state_dir / "state.db", isoctl.runtime_dir]})
    assert view.text(home.key) == home.key.read_text()
    for path in (isoctl.state_dir, isoctl.state_dir / "state.db", isoctl.runtime_dir):
        assert view.refusal(path) == "EACCES"
    assert not {"state", "run"} & set(view.list(top))


def test_procfs_and_sysfs_are_refused_wherever_they_are_mounted(isoctl, home, machine):
    machine.sh('mkdir -p "$1/p" "$1/s"; mount -t proc proc "$1/p"; mount --rbind /sys "$1/s"', home / "project")
    view = isoctl.view({"read": "/"})
    for path in (
        "/proc/version",
        "/proc/self/status",
        "/sys/kernel",
        home / "project/p/version",
        home / "project/s/kernel",
    ):
        assert view.refusal(path) == "EACCES", path


def test_another_view_cannot_be_read_through_a_grant(isoctl, top, home):
    other = isoctl.open({"read": "~/.ssh"}, "other", env={"ISOVIEW_RUNTIME_DIR": top / "other-run"})["view"]
    view = isoctl.view({"read": top, "deny": "~/.ssh"})
    assert view.refusal(f"{other}{home.key}") == "EACCES"


@settings("run-user", "open-user")
def test_the_hosts_permissions_still_apply_to_an_ordinary_user(isoctl, home):
    file = home.write("project/roots", mode=0o600)
    os.chown(file, 0, 0)
    assert isoctl.enter(PROJECT).attempt("read", file) == "EACCES"


@settings("open", "open-user")
def test_no_other_user_can_reach_a_view(isoctl, home, machine):
    file = home.write("project/file")
    path = isoctl.open(PROJECT)["view"] + str(file)
    assert isoctl.host("cat", path).ok() == "text\n"
    machine.sh('"$@" 2>&1 | grep -q "Permission denied"', "env", "LC_ALL=C", *Machine.become(USER + 1), "cat", path)
