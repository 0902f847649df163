"""A view inside real bubblewrap and real runc and podman containers, by way of `isoctl bind-args`."""

import os
import re
import shutil
import tempfile
from pathlib import Path

import pytest
from harness import AGENT_POLICY, ALPHA, BETA, SOURCE, USER, Home, fails, settings
from harness.containers import IMAGE_DIRECTORIES, give_podman, in_bwrap, in_podman, in_runc
from harness.servers import Server

in_both = pytest.mark.parametrize("enter", [in_bwrap, in_runc])


def do_the_main_job(isoctl, home, inside):
    assert inside.text(home.skills / "review/SKILL.md") == "review: first edition"
    assert inside.text("/.isoview/skills/review/SKILL.md") == "review: first edition"
    assert inside.query("/.isoview/session.db", "SELECT session_id FROM sessions") == [(ALPHA,)]
    for path in (home.manifest(BETA), home.manifest("no-such"), home.skills / "deploy", home.key):
        assert inside.refusal(path) == "EACCES"
    home.name_skills("deploy")
    assert inside.read(home.manifest()) == home.manifest().read_bytes()
    assert inside.text(home.skills / "deploy/SKILL.md") == "deploy: first edition"
    isoctl.sync()
    assert inside.refusal(home.skills / "review") == "EACCES"


def outlive_the_worker(isoctl, home, inside):
    table = home.skills / "deploy/notes/table.bin"
    descriptor = inside.open(table)
    Server(isoctl).kill_worker()
    assert inside.eval("os.read(fd, 1 << 20)", fd=descriptor) == table.read_bytes()
    assert inside.read(home.manifest()) == home.manifest().read_bytes()
    assert inside.refusal(home.manifest(BETA)) == "EACCES"
    assert isoctl.status()["server"]["restarts"] == 1
    assert inside.finish() == 0


@in_both
@settings("open", "open-tmp-link", "open-owner", "open-link-user")
def test_a_session_works_and_outlives_its_worker(isoctl, home, enter):
    isoctl.open()
    inside = enter(isoctl)
    do_the_main_job(isoctl, home, inside)
    outlive_the_worker(isoctl, home, inside)


@settings("open", "open-tmp-link-owner")
def test_the_same_in_podman_with_scratch_and_a_bind(isoctl, home, machine):
    give_podman(isoctl, machine)
    fixed = home.write('a, "fixed" one/inner/file').parent
    machine.sh('mount -t tmpfs -o mode=777 inner "$1"', fixed)
    isoctl.open({**AGENT_POLICY, "bind": fixed.parent})
    inside = in_podman(isoctl)
    assert inside.eval("os.getuid(), os.environ['HOME']") == (USER if "owner" in isoctl.setting else 0, str(home.path))
    inside.write(home / ".cache/new")
    assert not inside.eval("os.statvfs(path).f_flag & os.ST_NOEXEC", path=str(home / ".cache"))
    with fails("EROFS"):
        inside.write(fixed / "new")
    do_the_main_job(isoctl, home, inside)
    outlive_the_worker(isoctl, home, inside)


@in_both
def test_a_home_with_an_odd_name(isoctl, top, cleanup, enter):
    odd = Path(cleanup.enter_context(tempfile.TemporaryDirectory(prefix="""a b,c"d'e:f%g\\h$é""", dir="/var/tmp")))
    home = Home(odd, linked=False, uid=0)
    isoctl.env.update(HOME=home.path, ISOVIEW_RUNTIME_DIR=top / "run, too")
    isoctl.open()
    do_the_main_job(isoctl, home, enter(isoctl))


@in_both
@settings("open-owner")
def test_the_owner_reads_private_files_and_writes(isoctl, home, work, enter):
    isoctl.open({**AGENT_POLICY, "write": work})
    inside = enter(isoctl)
    assert inside.eval("os.getresuid(), os.getresgid()") == ((USER,) * 3, (USER,) * 3)
    assert inside.stat(home.manifest()).st_uid == USER and home.manifest().stat().st_mode & 0o077 == 0
    assert inside.json(home.manifest())["session"] == ALPHA
    inside.write(work / "result")
    assert (work / "result").read_bytes() == b"written"


@in_both
@settings("open", "open-tmp-owner", "open-user")
def test_scratch_and_binds(isoctl, home, enter):
    home.write("spare/of-host")
    kept, fixed, shared = home.write("spare/kept/file"), home.write("fixed/file"), home.directory("shared")
    shared.chmod(0o777)
    isoctl.open({"scratch": "~/spare", "read": kept.parent, "bind": [fixed.parent, {"path": shared, "write": True}]})
    inside = enter(isoctl)
    assert inside.list(home / "spare") == ["kept"]
    assert inside.text(kept) == inside.text(fixed) == "text\n"
    for directory in (home / "spare", home / ".cache", shared):
        inside.write(directory / "new")
    assert list(home.real.rglob("new")) == [shared / "new"]
    for path in (kept, fixed):
        with fails("EROFS"):
            inside.write(path)


@in_both
def test_a_mount_beneath_a_read_only_bind_is_read_only(isoctl, home, machine, enter):
    inner = home.directory("fixed/inner")
    machine.sh('mount -t tmpfs inner "$1"', inner)
    isoctl.open({"bind": inner.parent})
    with fails("EROFS"):
        enter(isoctl).write(inner / "new")


def test_the_image_keeps_its_system_directories(isoctl, home, machine):
    machine.sh("for d in /usr/share/doc /opt; do mount -t tmpfs t $d; mkdir $d/tool; echo 1 >$d/tool/file; done")
    isoctl.open({**AGENT_POLICY, "read": ["/usr/share/doc/tool", "/opt/tool", "/etc"]})
    assert "the grant at /etc is left out" in isoctl("bind-args", ALPHA, "--for", "oci").err
    inside = in_runc(isoctl)
    assert [name for name in IMAGE_DIRECTORIES if "of-image" not in inside.list(name)] == []
    assert inside.text("/usr/share/doc/tool/file") == inside.text("/opt/tool/file") == "1\n"
    assert inside.refusal("/usr/bin/env") == "ENOENT"


def test_a_home_behind_a_link_that_is_bound_by_itself(isoctl, home, top, cleanup):
    link = Path(f"{top}-link")
    link.symlink_to(home.path)
    cleanup.callback(link.unlink)
    tool = home.write("tools/file")
    isoctl.open({**AGENT_POLICY, "bind": "~/tools"}, env={"HOME": link})
    inside = in_runc(isoctl)
    for spelling in (link, home.path):
        assert inside.json(spelling / f".agent/manifests/{ALPHA}.json")["session"] == ALPHA
        assert inside.refusal(spelling / ".ssh") == "EACCES"
        assert inside.text(spelling / "tools/file") == tool.read_text()
        inside.write(spelling / ".cache/new")


def test_a_later_grant_shows_only_beneath_what_is_bound(isoctl, home, cleanup):
    near, far = home.write("later/file"), Path(cleanup.enter_context(tempfile.TemporaryDirectory(dir="/var/tmp")))
    isoctl.open()
    container, sandbox = in_runc(isoctl), in_bwrap(isoctl)
    isoctl("update", ALPHA, "-p", isoctl.policy({**AGENT_POLICY, "read": [near, far]})).ok()
    assert container.text(near) == "text\n"
    assert container.refusal(far) == "ENOENT" and sandbox.list(far) == []
    assert container.finish() == 0
    shutil.rmtree(isoctl.top / f"bundle-{ALPHA}")
    assert in_runc(isoctl).list(far) == []


def test_a_bound_store_of_skills_comes_back_after_a_manifest_without_any(isoctl, home, machine):
    machine.sh("mount -t tmpfs t /opt; mkdir -p /opt/skills/one /opt/skills/two")
    home.name_skills("/opt/skills/one")
    isoctl.open({**AGENT_POLICY, "skills": {"from": "/skills/*/rootDir", "within": "/opt/skills"}})
    inside = in_runc(isoctl)
    assert inside.list("/opt/skills") == ["one"]
    home.name_skills()
    isoctl.sync()
    assert inside.refusal("/opt/skills/one") == "EACCES"
    home.name_skills("/opt/skills/two")
    isoctl.sync()
    assert inside.list("/opt/skills") == ["two"]


def test_a_bound_directory_that_the_host_replaces(isoctl, machine):
    machine.sh("mount -t tmpfs t /opt; mkdir /opt/tool; touch /opt/tool/old")
    isoctl.open({"read": "/opt/tool"})
    inside = in_runc(isoctl)
    assert inside.list("/opt/tool") == ["old"]
    machine.sh("rm -r /opt/tool; mkdir /opt/tool; touch /opt/tool/new")
    isoctl.sync()
    assert inside.attempt("list", "/opt/tool") == ["new"]


def test_a_closed_view_answers_nothing_in_a_container(isoctl, home):
    isoctl.open()
    inside = in_runc(isoctl)
    skill = home.skills / "review/SKILL.md"
    assert inside.text(skill) == "review: first edition"
    isoctl("close", ALPHA).ok()
    assert inside.attempt("read", skill) == "ENOTCONN"


@settings("open", "open-owner", "open-user")
def test_bubblewrap_leaves_no_way_around_the_view(isoctl):
    isoctl.open()
    inside = in_bwrap(isoctl)
    assert "CapPrm:\t0000000000000000" in inside.text("/proc/self/status")
    for kind in ("pid", "net", "ipc"):
        assert inside.eval("os.readlink(path)", path=f"/proc/self/ns/{kind}") != os.readlink(f"/proc/self/ns/{kind}")
    assert inside.refusal(isoctl.runtime_dir) == "EACCES"
    assert inside.eval("os.environ['ISOVIEW_SESSION']") == ALPHA


@settings("open", "open-tmp-link-owner")
def test_systemd_accepts_the_settings(isoctl, home, top):
    odd = home.directory("""a b:c"d'e%f\\g""").resolve()
    isoctl.open({**AGENT_POLICY, "write": "~/work", "scratch": "~/spare: 100%", "bind": str(odd).replace("\\", "\\\\")})
    lines = isoctl.json("bind-args", ALPHA, "--for", "systemd")
    assert lines[0] == "TemporaryFileSystem=/:ro" and "PrivateNetwork=yes" in lines
    assert (f"User={USER}" in lines) == ("owner" in isoctl.setting)
    unit = top / "agent.service"
    unit.write_text("\n".join(["[Service]", "ExecStart=/bin/true", *lines, ""]))
    result = isoctl.host("systemd-analyze", "verify", "--man=no", unit, env={"SYSTEMD_LOG_LEVEL": "debug"})
    assert [line for line in result.err.splitlines() if line.startswith(f"{unit}:")] == []
    # At that level it prints the unit as it has understood it.
    assert f"BindReadOnlyPaths: {odd}:{odd}:rbind" in result.ok()
    assert f"TemporaryFileSystem: {home.real}/spare: 100%:mode=1777" in result.out


def test_the_manuals_drop_in_holds_the_settings_without_shell_quotes(isoctl, home):
    isoctl.open({"bind": home.directory("""a b:c"d'e%f"""), "scratch": "~/spare room"}, session="writer")
    manual = (SOURCE / "docs/integration.md").read_text().splitlines()
    [command] = [line.replace("sudo isoctl", '"$0"') for line in manual if "sudo isoctl bind-args" in line]
    printed = isoctl.host("sh", "-c", command, isoctl.program).ok()
    assert printed.splitlines() == isoctl.json("bind-args", "writer", "--for", "systemd")


def test_docker_gets_podmans_words_but_for_read_only_binds_and_scratch(isoctl, home):
    isoctl.open({**AGENT_POLICY, "bind": home.directory("fixed"), "scratch": ["~/spare", "~/a:b"]})
    docker, podman = (" ".join(isoctl.json("bind-args", ALPHA, "--for", name)) for name in ("docker", "podman"))
    assert f"--tmpfs {home.path}/spare:exec,mode=1777" in docker and "bind-nonrecursive" not in docker
    assert f"no program in {home.path}/a:b" in isoctl("bind-args", ALPHA, "--for", "docker").err
    docker = re.sub(r"--tmpfs ([^ :]+):exec,mode=1777", r"--mount type=tmpfs,tmpfs-mode=1777,target=\1", docker)
    assert docker.replace("bind-recursive=disabled", "bind-nonrecursive") == podman


@pytest.mark.parametrize("runtime", ["bwrap", "podman", "docker", "systemd", "oci"])
def test_a_name_cannot_add_lines_to_the_output(isoctl, home, runtime):
    (home / "link").symlink_to(home.directory("a\nExecStartPre=x"))
    isoctl.open({"bind": "~/link"})
    result = isoctl("bind-args", ALPHA, "--for", runtime)
    assert result.error("PATH_UNPRINTABLE", 65) and result.out == ""


def test_only_a_view_that_open_made_can_be_bound(isoctl):
    isoctl("bind-args", ALPHA, "--for", "oci").error("SESSION_NOT_FOUND", 66)
    inside = isoctl.session()
    isoctl("bind-args", ALPHA, "--for", "oci").error("SESSION_BUSY", 75)
    isoctl("bind-args", ALPHA, "--for", "lxc").error("USAGE", 64)
    inside.finish()
    isoctl("bind-args", ALPHA, "--for", "oci").error("SESSION_NOT_OPEN", 75)
