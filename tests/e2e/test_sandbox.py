"""The policy keys that shape the sandbox of `run`: base, env, network, scratch, bind and owner."""

import os
import socket
import stat

import pytest
from harness import AGENT_POLICY, ALPHA, BETA, USER, fails, settings

anywhere = settings("run", "run-tmp", "run-link", "run-user")


@settings("run", "run-user")
def test_it_has_its_own_processes_devices_and_tmp(isoctl):
    view = isoctl.session()
    assert len([name for name in view.list("/proc") if name.isdigit()]) <= 3
    assert view.eval("os.readlink('/proc/self/ns/pid')") != os.readlink("/proc/self/ns/pid")
    assert "null" in view.list("/dev") and "fuse" not in view.list("/dev")
    assert "CapEff:\t0000000000000000" in view.text("/proc/self/status")
    assert view.list("/tmp") == []
    view.write("/tmp/own")
    assert isoctl.session(session=BETA).list("/tmp") == []


@settings("run-tmp")
def test_tmp_is_writable_beside_grants_beneath_it(isoctl, top, home):
    view = isoctl.session()
    view.write("/tmp/own")
    assert view.list("/tmp") == sorted([top.name, "own"])
    with fails("EROFS"):
        view.write(home.skills / "review/new")


def test_the_system_base_holds_the_system_but_not_its_secrets(isoctl, home):
    view = isoctl.view({})
    assert view.text("/etc/passwd") == open("/etc/passwd").read()
    for path in ("/etc/shadow", "/etc/gshadow", "/etc/sudoers", "/etc/ssl/private", "/etc/ssh/ssh_host_rsa_key"):
        assert view.attempt("stat", path) == "EACCES", path
    for name in (".bashrc", ".profile", ".config/git/config", ".git", "package.json", "../.git", "../package.json"):
        assert view.refusal(home / name) == "ENOENT", name


def test_every_rule_of_the_policy_outranks_the_base(isoctl, home):
    home.write(".cache/kept")
    policy = {"read": ["~/.bashrc", "~/.cache"], "deny": ["/usr/share", "/etc/passwd", "~/.profile"]}
    view = isoctl.session(policy)
    assert view.read(home / ".bashrc") == (home / ".bashrc").read_bytes()
    assert view.list(home / ".cache") == ["kept"]
    assert view.refusal("/usr/share") == view.refusal("/etc/passwd") == view.refusal(home / ".profile") == "EACCES"


def test_the_base_hides_nothing_inside_a_grant(isoctl, home):
    files = [home.write(name) for name in (".git/HEAD", "package.json", "bin/tool", ".bashrc")]
    view = isoctl.session({"read": "~"}, env={"PATH": f"{home / 'bin'}:/usr/bin"})
    assert [view.text(file) for file in files] == ["text\n"] * len(files)


def test_the_base_never_makes_a_policy_unenforceable(isoctl, home):
    isoctl.run("true", policy={"deny": "**/.env"}).ok()
    assert isoctl.run("cat", home / ".bashrc", policy={"bind": "~"}).ok() == (home / ".bashrc").read_text()


def test_without_a_base_even_the_shell_is_refused(isoctl):
    assert isoctl.run("/bin/sh", "-c", ":", policy={"base": "none"}).status == 126


def environment(isoctl, **options):
    return dict(line.split("=", 1) for line in isoctl.run("env", **options).ok().splitlines())


def test_only_the_usual_variables_pass(isoctl):
    usual = {"USER": "u", "LOGNAME": "l", "TERM": "dumb", "TZ": "UTC", "LC_TIME": "C", "LANG": "C"}
    seen = environment(isoctl, env={**usual, "TOKEN": "secret", "ISOVIEW_SESSION": "forged"})
    seen.pop("PWD", None)
    assert seen == {**usual, "PATH": isoctl.env["PATH"], "HOME": str(isoctl.env["HOME"]), "ISOVIEW_SESSION": ALPHA}


def test_the_policy_and_flags_keep_and_set_variables(isoctl):
    policy = {"env": {"keep": ["KEPT", "UNSET"], "set": {"SET": "a=b c", "TZ": "set"}}}
    outside = {"KEPT": "1", "FLAG": "2", "TZ": "outside"}
    seen = environment(isoctl, policy=policy, flags=["--env", "FLAG", "--env", "GIVEN=x=y"], env=outside)
    expected = {"KEPT": "1", "UNSET": None, "SET": "a=b c", "TZ": "set", "FLAG": "2", "GIVEN": "x=y"}
    assert {name: seen.get(name) for name in expected} == expected


@settings("run", "run-user")
def test_a_dropped_variable_is_in_no_process_of_the_sandbox(isoctl):
    seen = isoctl.sh("cat /proc/[0-9]*/environ /proc/[0-9]*/cmdline", env={"TOKEN": "dropped-value"}).out
    assert "ISOVIEW_SESSION=" in seen and "dropped-value" not in seen


@settings("run", "run-user")
@pytest.mark.parametrize(
    "policy, flags, answer", [({}, [], "ECONNREFUSED"), ({"network": "host"}, [], None), ({}, ["--net"], None)]
)
def test_the_hosts_network_is_there_only_when_asked_for(isoctl, policy, flags, answer):
    with socket.create_server(("127.0.0.1", 0)) as server:
        connect = f"import socket; socket.create_connection({server.getsockname()}).close()"
        assert isoctl.session(policy, flags=flags).attempt("exec", connect) == answer


def test_the_hosts_network_comes_with_its_name_files(isoctl):
    assert isoctl.run("cat", "/etc/hosts", policy={"network": "host"}).ok() == open("/etc/hosts").read()


@anywhere
def test_scratch_starts_empty_is_private_and_is_discarded(isoctl, home):
    home.write("build/host-file")
    policy = {"scratch": ["~/build", "~/not/there"]}
    directories = [home / name for name in ("build", "not/there", ".cache", ".npm")]
    for _ in range(2):
        view = isoctl.session(policy)
        for directory in directories:
            assert view.list(directory) == []
            view.write(directory / "made")
            assert view.read(directory / "made") == b"written"
        assert view.finish() == 0
    assert os.listdir(home / "build") == ["host-file"]
    assert not any(directory.exists() for directory in directories[1:])


def test_scratch_and_bind_are_only_mount_points_in_an_open_view(isoctl, home):
    home.write("build/file")
    home.write("native/file")
    view = isoctl.view({"scratch": "~/build", "bind": "~/native"})
    for directory in (home / "build", home / "native"):
        assert stat.S_ISDIR(view.stat(directory).st_mode)
        assert view.refusal(directory / "file") == "EACCES"


@anywhere
def test_a_bind_is_native_and_read_only_unless_it_says_write(isoctl, home):
    file, single = home.write("native/file"), home.write("single")
    output = home.write("output/old").parent
    os.chown(output, home.uid, home.uid)
    view = isoctl.session({"bind": ["~/native", "~/single", {"path": "~/output", "write": True}]})
    assert view.text(file) == view.text(single) == "text\n"
    assert (view.stat(file).st_dev, view.stat(file).st_ino) == (file.stat().st_dev, file.stat().st_ino)
    with fails("EROFS"):
        view.write(file)
    view.write(output / "new")
    assert (output / "new").read_bytes() == b"written"


def test_a_bound_socket_connects(isoctl, home):
    with socket.create_server(str(home / "service"), family=socket.AF_UNIX) as server:
        view = isoctl.session({"bind": "~/service"})
        view.exec("import socket; s = socket.socket(socket.AF_UNIX); s.connect(to); s.send(b'hi')", to=home / "service")
        with server.accept()[0] as connection:
            assert connection.recv(2) == b"hi"


UNENFORCEABLE = {
    "deny-inside": {"bind": "~/native", "deny": "~/native/secret"},
    "absent-inside": {"bind": "~/native", "absent": "~/*/secret"},
    "deny-anywhere": {"bind": "~/native", "deny": "**/.env"},
    "deny-by-another-spelling": {"bind": "~/alias", "deny": "~/native/secret"},
    "own-directories": {"bind": [{"path": ".", "unfiltered": True}]},
    "other-manifests": {**AGENT_POLICY, "bind": [{"path": "~/.agent/manifests", "unfiltered": True}]},
    "shared-store": {**AGENT_POLICY, "bind": [{"path": "~/.agent/store", "unfiltered": True}]},
}


@pytest.mark.parametrize("name", UNENFORCEABLE)
def test_a_bind_that_would_bypass_the_policy_is_refused(isoctl, home, name):
    (home / "alias").symlink_to(home.write("native/secret").parent)
    isoctl("open", ALPHA, "-p", isoctl.policy(UNENFORCEABLE[name])).error("POLICY_UNENFORCEABLE", 65)
    isoctl.run("true", policy=UNENFORCEABLE[name]).error("POLICY_UNENFORCEABLE", 125)


def test_an_unfiltered_bind_is_exempt_from_carve_outs(isoctl, home):
    file = home.write("native/.env")
    policy = {"bind": [{"path": "~/native", "unfiltered": True}], "deny": "**/.env"}
    assert isoctl.run("cat", file, policy=policy).ok() == "text\n"


@settings("run", "run-tmp-link")
@pytest.mark.parametrize("owner, ids", [(f"{USER}:77", (USER, 77)), (f"{USER}", (USER, USER))])
def test_the_session_runs_as_its_owner_and_owns_what_is_granted(isoctl, home, owner, ids):
    home.real.chmod(0o700)
    view = isoctl.session({**AGENT_POLICY, "owner": owner})
    assert view.eval("os.getuid(), os.getgid()") == ids
    assert 0 not in view.eval("os.getgroups()")
    seen = view.stat(home.manifest())
    assert (seen.st_uid, seen.st_gid, seen.st_mode & 0o777) == (*ids, 0o600)
    assert view.read(home.manifest()) == home.manifest().read_bytes()
    assert view.refusal(home.manifest(BETA)) == "EACCES"
    view.write("/tmp/own")
    view.write(home / ".cache/own")


def test_the_owner_is_the_owner_on_the_host_too(isoctl, home):
    (home / "output").mkdir()
    (home / "output").chmod(0o777)
    policy = {"owner": f"{USER}:77", "bind": [{"path": "~/output", "write": True}]}
    isoctl.run("touch", home / "output/made", policy=policy).ok()
    made = (home / "output/made").stat()
    assert (made.st_uid, made.st_gid) == (USER, 77)


@settings("run-user")
def test_owner_is_for_root_alone(isoctl):
    assert "owner" in isoctl.run("true", policy={"owner": "1:1"}).error("ROOT_REQUIRED", 125)
