"""Native directories are mounted past the view, unless a rule would be lost in them."""

import pytest
from harness import AGENT_POLICY, ALPHA, fails, settings

TOOL = {"read": [{"path": "~/tool", "native": True}]}
ways = settings("run", "run-link-user", "run-tmp-owner")


def is_native(view, path):
    return view.stat(path).st_dev != view.stat("/").st_dev


@pytest.fixture(autouse=True)
def tool(home):
    home.write("tool/lib/main.js", "a program")
    home.write("tool/lib/.env", "part of the tool")


@ways
def test_system_directories_are_the_hosts_and_etc_is_not(isoctl):
    view = isoctl.enter({"base": "native"})
    assert [is_native(view, path) for path in ("/usr/share", "/bin/sh", "/etc/passwd")] == [True, True, False]
    assert (view.attempt("write", "/usr/new"), view.refusal("/etc/shadow")) == ("EROFS", "EACCES")


@ways
def test_only_a_carve_out_for_any_directory_does_not_apply(isoctl, home):
    home.write("work/.env")
    policy = {**TOOL, "deny": "**/.env", "write": "~/work"}
    view = isoctl.enter(policy)
    assert is_native(view, home / "tool") and view.text(home / "tool/lib/.env") == "part of the tool"
    assert (view.attempt("write", home / "tool/new"), view.refusal(home / "work/.env")) == ("EROFS", "EACCES")
    answer = isoctl.json("explain", ALPHA, home / "tool/lib/.env", "--in", "sandbox")
    assert "native directory" in answer["cause"] and answer["rule"].startswith("read: ")
    assert "deny: **/.env" in [beaten["rule"] for beaten in answer["beaten"]]


@pytest.mark.parametrize(
    "more",
    [
        {"deny": "~/tool/lib/.env"},
        {"deny": "~/**/.env"},
        {"absent": "~/t*/lib/.env"},
        {"deny": "~/way/*/.env"},
        {"private": "~/tool/lib"},
        {"scratch": "~/tool/lib"},
        {"write": "~"},
        {"write": "~/tool/${session}"},
        {**AGENT_POLICY, "skills": {"from": "/skills/*/rootDir", "within": "~/tool/skills"}},
        {"session_db": {"path": "~/tool/sessions.json", "mode": "member"}},
    ],
    ids=str,
)
def test_any_other_rule_puts_it_back_into_the_view(isoctl, home, more):
    (home / "way").symlink_to("tool")
    assert not is_native(isoctl.session({**TOOL, **more}), home / "tool")


def test_a_reserved_place_puts_it_back_into_the_view(isoctl, home, machine):
    isoctl.host("mount", "-t", "proc", "proc", home / "tool/lib").ok()
    view = isoctl.session(TOOL)
    assert view.refusal(home / "tool/lib/1") == "EACCES"


@pytest.mark.parametrize("place", ["tool/lib/a b", "tool"])
@pytest.mark.parametrize("above", [False, True])
def test_the_state_directory_stays_closed_at_the_path_of_a_bind_mount(isoctl, home, machine, place, above):
    isoctl.sh("echo secret >~/own/file", policy={"private": "~/own"}, session="other").ok()
    source = isoctl.state_dir.parent if above else isoctl.state_dir
    isoctl.host("mount", "--bind", source, home.directory(place)).ok()
    state = home / place / isoctl.state_dir.relative_to(source)
    assert "Permission denied" in isoctl.run("ls", state / "private/other", policy=TOOL).err


def test_a_rule_in_a_system_directory_holds(isoctl):
    view = isoctl.session({"base": "native", "deny": "/usr/bin/env"})
    assert view.refusal("/usr/bin/env") == view.refusal("/bin/env") == "EACCES"


def test_a_pattern_mounts_each_match_that_exists_and_is_no_link(isoctl, home):
    home.write("versions/[1]/bin/node")
    home.directory("versions/2")
    (home / "versions/2/bin").symlink_to(home / ".ssh")
    view = isoctl.session({"read": [{"path": path, "native": True} for path in ("~/versions/*/bin", "~/later")]})
    assert is_native(view, home / "versions/[1]/bin")
    assert view.refusal(home / "versions/2/bin/id_ed25519") == "EACCES"
    home.write("later/file", "in the view")
    isoctl.sync()
    assert view.text(home / "later/file") == "in the view"


@ways
def test_a_native_private_directory_is_the_sessions_own(isoctl, home):
    native, plain = {"private": {"path": "~/tool", "native": True}}, {"private": "~/tool"}
    view = isoctl.enter(native)
    assert is_native(view, home / "tool") and view.list(home / "tool") == []
    view.write(home / "tool/cached", b"kept")
    assert view.finish() == 0
    assert isoctl.sh("cat ~/tool/cached", policy=plain).ok() == "kept"
    assert not (home / "tool/cached").exists()


def test_a_link_in_the_place_of_a_native_private_directory_is_not_mounted(isoctl, home):
    native = {"private": ["~/own", {"path": "~/own/cache", "native": True}]}
    view = isoctl.view(native)
    view.exec("os.rmdir(cache)", cache=home / "own/cache")
    with fails("EACCES"):
        view.exec("os.symlink(secret, cache)", secret=home / ".ssh")
    isoctl.sh("ln -s ~/.ssh ~/own/cache", policy={"private": "~/own"}, session="other").ok()
    assert "Permission denied" in isoctl.sh("cat ~/own/cache/id_ed25519", policy=native, session="other").err


@pytest.mark.parametrize("new", [{**TOOL, "deny": "~/tool/lib"}, {**TOOL, "deny": "~/tool"}, {"read": "~/other"}])
def test_an_update_that_would_not_hold_there_needs_a_restart(isoctl, home, new):
    isoctl.session(TOOL)
    assert str(home / "tool") in isoctl("update", ALPHA, "-p", isoctl.policy(new)).error("POLICY_NEEDS_RESTART", 75)
    isoctl("update", ALPHA, "-p", isoctl.policy({**TOOL, "deny": ["**/*.pem", "~/other"]})).ok()


def test_a_private_directory_that_the_start_has_made_counts_for_an_update(isoctl, home):
    policy = {"private": [{"path": "~/cache", "native": True}]}
    isoctl.session(policy)
    update = isoctl("update", ALPHA, "-p", isoctl.policy({**policy, "deny": "~/cache/secret"}))
    assert str(home / "cache") in update.error("POLICY_NEEDS_RESTART", 75)


def test_a_mount_counts_for_an_update_after_the_host_has_moved_its_directory(isoctl, home):
    isoctl.session(TOOL)
    (home / "tool").rename(home / "moved")
    isoctl("update", ALPHA, "-p", isoctl.policy({**TOOL, "deny": "~/tool/lib"})).error("POLICY_NEEDS_RESTART", 75)
    isoctl("update", ALPHA, "-p", isoctl.policy({**TOOL, "deny": "~/other"})).ok()


def test_a_mount_of_a_sandbox_that_joined_counts_after_a_write_grant_above_it(isoctl, home):
    policy = {"read": [{"path": "~/above/later", "native": True}], "write": "~/work"}
    isoctl.open(policy)
    secret = home.write("above/later/secret")
    assert is_native(isoctl.session(policy), secret)
    isoctl("grant", ALPHA, home / "above", "--write").ok()
    isoctl("revoke", ALPHA, secret).error("POLICY_NEEDS_RESTART", 75)


def test_the_sandbox_keeps_its_own_devices(isoctl):
    isoctl.sh("echo >/dev/null", policy={"read": [{"path": "/dev", "native": True}]}).ok()
