"""A bind's `from`, the one bind of sysfs, and binds over what the base profile grants."""

import os

import pytest
from harness import AGENT_POLICY, ALPHA, BETA, fails, settings

CPU = "/sys/devices/system/cpu"


@settings("run", "run-tmp", "run-link-user")
def test_from_mounts_another_host_path(isoctl, home):
    file, output = home.write("source/file"), home.write("output/old").parent
    os.chown(output, home.uid, home.uid)
    binds = [{"path": "/data/in", "from": "~/source"}, {"path": "/etc/hosts", "from": "~/source/file"}]
    binds += [{"path": "/data/file", "from": "~/source/file"}, {"path": "~/out", "from": "~/output", "write": True}]
    view = isoctl.session({"bind": binds})
    assert [view.text(path) for path in ("/data/in/file", "/etc/hosts", "/data/file")] == ["text\n"] * 3
    assert view.attempt("read", file) in ("EACCES", "ENOENT")
    with fails("EROFS"):
        view.write("/data/in/new")
    view.write(home / "out/new")
    assert (output / "new").read_bytes() == b"written" and not (home / "out").exists()


def test_from_is_known_to_explain_check_and_bind_args(isoctl, home):
    source = home.write("source/file").parent
    (source / "link").symlink_to("file")
    policy = {"bind": [{"path": "/data", "from": "~/source"}, {"path": "/keys", "from": "~/.ssh"}]}
    path = isoctl.policy(policy)
    statuses = [isoctl("explain", ALPHA, f"/data/{name}", "-p", path).status for name in ("file", "link", "none")]
    assert statuses == [0, 0, 1]
    assert [warning["code"] for warning in isoctl.json("check", path)["warnings"]] == ["SECRET_EXPOSED"]
    isoctl.open(policy)
    assert f"source={source},target=/data,readonly" in isoctl("bind-args", ALPHA, "--for", "podman").ok()


def bind_from(source, **options):
    return {"bind": [{"path": "/data", "from": source, "unfiltered": True, **options}]}


UNENFORCEABLE = {
    "root": bind_from("/"),
    "own-directories": bind_from("."),
    "inside-the-state": bind_from("./state/state.db"),
    "procfs": bind_from("/proc/1"),
    "other-manifests": {**AGENT_POLICY, **bind_from("~/.agent/manifests")},
    "another-manifest": {**AGENT_POLICY, **bind_from(f"~/.agent/manifests/{BETA}.json")},
    "shared-store": {**AGENT_POLICY, **bind_from("~/.agent/store")},
    "others-directories": {"write": "~/work/${session}", **bind_from("~/work")},
    "in-anothers-directory": {"write": "~/work/${session}", **bind_from(f"~/work/{BETA}/file")},
    "denied": {"deny": "~/source", **bind_from("~/source")},
    "deny-inside": {"deny": "~/source/file", **bind_from("~/source", unfiltered=False)},
    "deny-at-the-path": {"deny": "/data/file", **bind_from("~/source")},
    "sessions-link": {"write": "~/work", **bind_from("~/work/link")},
    "replaceable": {"write": "~/source", **bind_from("~/source/file")},
    "link-in-a-writable-source": {"bind": [{"path": "/data", "from": "~/work", "write": True}, "~/work/link"]},
    "two-sources": {"bind": ["~/work", {"path": "~/work", "from": "~/source"}]},
    "sysfs": {"bind": "/sys/devices/system"},
    "from-sysfs": bind_from("/sys/kernel"),
    "writable-topology": {"bind": [{"path": CPU, "write": True}]},
    "from-writable-topology": bind_from(CPU, write=True),
    "denied-topology": {"bind": CPU, "deny": CPU},
}


@pytest.mark.parametrize("name", UNENFORCEABLE)
def test_a_source_that_would_bypass_the_policy_is_refused(isoctl, home, name):
    home.write(f"work/{BETA}/file")
    (home / "work/link").symlink_to(home.write("source/file").parent)
    isoctl.run("true", policy=UNENFORCEABLE[name]).error("POLICY_UNENFORCEABLE", 125)


def test_a_missing_source_is_named(isoctl, home):
    assert str(home / "none") in isoctl.run("true", policy=bind_from("~/none")).error("PATH_MISSING", 125)


@settings("run", "run-user")
def test_the_processors_topology_can_be_bound(isoctl):
    assert isoctl.run("lscpu", "-p=cpu,core", policy={"bind": CPU}).ok() == isoctl.host("lscpu", "-p=cpu,core").ok()
    isoctl.run("lscpu", policy={"bind": CPU}).ok()
    view = isoctl.session({"bind": CPU, "read": "/sys/kernel", "write": "~/work"})
    with fails("EACCES"):
        view.list("/sys")
    assert view.refusal("/sys/kernel") == view.refusal(f"{CPU}/../memory") == "EACCES"
    assert view.eval("os.statvfs(path).f_flag & os.ST_RDONLY", path=CPU)


@pytest.mark.parametrize("path", ["/usr", "/usr/bin", "/usr/lib", "/usr/share", "/lib", "/etc"])
def test_a_bind_leaves_the_base_profile_whole(isoctl, path):
    script = "ls -dL /bin/sh /sbin /lib /lib64 /etc/localtime /etc/os-release 2>&1; :"
    assert isoctl.run("/bin/sh", "-c", script, policy={"bind": path}).ok() == isoctl.host("sh", "-c", script).ok()


def test_a_granted_link_into_a_bind_leads_there(isoctl, home):
    (home / "link").symlink_to(home.write("native/file").parent)
    assert isoctl.run("cat", home / "link/file", policy={"bind": "~/native", "read": "~/link"}).ok() == "text\n"


def test_a_runtime_without_links_gets_the_parts_of_a_bind_that_they_lead_to(isoctl):
    isoctl.open({"bind": "/usr"})
    assert "BindReadOnlyPaths=/usr/bin:/bin" in isoctl("bind-args", ALPHA, "--for", "systemd").ok()
