"""isoctl explain: the cause, the walk and the remedy."""

import json
import os
import socket
import stat

import pytest
from harness import AGENT_POLICY, ALPHA, BETA, USER, both_ways, settings


def explain(isoctl, path, *flags):
    result = isoctl("explain", ALPHA, path, "--json", *flags)
    answer = json.loads(result.out)
    assert result.status == (answer["errno"] is not None), result
    return answer


def break_skill(home, fault):
    """Returns the path that the session can then not read."""
    skill = home.skills / "review"
    if fault == "manifest missing":
        home.manifest().unlink()
    elif fault == "manifest unreadable":
        home.manifest().chmod(0)
    elif fault == "manifest corrupt":
        home.write(home.manifest(), '{"skills": [')
    elif fault == "outside within":
        skill = home.write("elsewhere/review/SKILL.md").parent
        home.name_skills(skill)
    elif fault == "directory missing":
        skill.rename(home / "moved")
    elif fault == "link leaves":
        (skill / "SKILL.md").unlink()
        (skill / "SKILL.md").symlink_to(home.write("shared/SKILL.md"))
    elif fault == "not named":
        home.name_skills("changelog")
    else:
        (skill / "SKILL.md").chmod(0)
    return skill / "SKILL.md"


@settings("run-link-user")
@pytest.mark.parametrize(
    "fault, words",
    [
        ("manifest missing", "s-alpha.json is missing"),
        ("manifest unreadable", "s-alpha.json is unreadable (Permission denied)"),
        ("manifest corrupt", "s-alpha.json is corrupt (line 1"),
        ("outside within", 'not beneath a "within" directory'),
        ("directory missing", "skills/review is missing"),
        ("link leaves", "SKILL.md leaves the skill"),
        ("not named", "none of the skills that the manifest names"),
        ("host permissions", "SKILL.md has mode 0000"),
    ],
)
def test_one_command_names_why_a_skill_does_not_open(isoctl, home, fault, words):
    path = break_skill(home, fault)
    view = isoctl.enter()
    for spelling in (path, "/.isoview/skills/review/SKILL.md"):
        result = isoctl("explain", ALPHA, spelling)
        assert result.status == 1 and words in result.out and "\nhint: " in result.out
        assert result.out.startswith(view.attempt("read", spelling))


@both_ways
def test_another_sessions_manifest_is_named_and_gets_no_remedy(isoctl, home):
    isoctl.enter({**AGENT_POLICY, "read": "~/.agent"})
    answer = explain(isoctl, home.manifest(BETA))
    assert (answer["errno"], answer["reason"], answer["edits"]) == ("EACCES", "other_session", [])
    assert "another session's manifest" in answer["cause"]


def test_a_person_sees_links_the_winner_its_source_and_what_it_beat(isoctl, home):
    home.write("project/private/notes")
    (home / "project/short").symlink_to("private/notes")
    policy = isoctl.policy({"read": ["~/project", "~/project/*/notes"], "deny": "**/private"})
    lines = [
        " ".join(line.split())
        for line in isoctl("explain", ALPHA, home / "project/short", "-p", policy).out.splitlines()
    ]
    assert lines == [
        f"EACCES (deny_rule): read {home.path}/project/short in the sandbox of s-alpha",
        f"link {home.path}/project/short -> private/notes",
        f"stops at {home.path}/project/private",
        f'rule deny: **/private ("deny" in {policy})',
        f'beats read: {home.path}/project ("read" in {policy})',
        f'beats read: {home.path}/project/*/notes ("read" in {policy})',
        f"because {home.path}/project/private is under a deny rule",
        f'hint: add "{home.path}/project/private/notes" to "read" in the policy',
    ]


def test_a_rule_is_traced_to_the_manifest_or_the_base_profile(isoctl, home):
    isoctl.open()
    assert explain(isoctl, home.skills / "review/SKILL.md")["source"] == f"the manifest {home.manifest()}"
    assert explain(isoctl, "/etc/passwd")["source"] == "the base profile"


@pytest.mark.parametrize(
    "policy, write, actions",
    [
        ({}, False, ["add"]),
        ({"deny": "**/f*"}, False, ["remove", "add"]),
        ({"read": "~/data", "absent": "~/data/f*[1]"}, False, ["remove"]),
        ({"read": "~/data"}, True, ["add"]),
        ({"read": "~/data/f*[1]"}, True, ["remove", "add"]),
    ],
)
def test_the_proposed_edits_allow_the_access(isoctl, home, policy, write, actions):
    path = home.write("data/f*[1]")
    policy = {key: [value.replace("~", str(home.path))] for key, value in policy.items()}
    edits = explain(isoctl, path, "-p", isoctl.policy(policy), *["--write"] * write)["edits"]
    assert [edit["action"] for edit in edits] == actions
    for edit in edits:
        policy[edit["key"]] = [edit["value"]] if edit["action"] == "add" else []
    isoctl.sh(': >>"$1"' if write else 'cat "$1"', path, policy=policy).ok()


def test_it_agrees_with_a_sandbox_on_what_is_not_the_hosts_plain_file(isoctl, home, cleanup):
    for name in ("ro/file", "rw/file", "scratch/old", "odd/file"):
        home.write(name)
    (home / "ro/out").symlink_to(home.key)
    os.mknod(home / "odd/null", stat.S_IFCHR | 0o666, os.makedev(1, 3))
    cleanup.enter_context(socket.socket(socket.AF_UNIX)).bind(str(home / "odd/socket"))
    binds = ["~/ro", {"path": "~/rw", "write": True}]
    view = isoctl.session({**AGENT_POLICY, "bind": binds, "scratch": "~/scratch", "write": "~/odd"})
    names = "ro/file ro/new ro/out rw/file rw/new scratch/old scratch/new odd/null odd/socket .bashrc .cache/a".split()
    others = "/tmp/none /dev/null /dev/sda /sys/x /.isoview/session.json /.isoview/manifest.json /.isoview/none".split()
    for path in [*(home / name for name in names), *others, home.store, f"{home.store}-wal", isoctl.state_dir / "x"]:
        for flags, mode in (([], os.O_RDONLY), (["--write"], os.O_WRONLY | os.O_CREAT)):
            said = explain(isoctl, path, *flags)["errno"]
            got = view.attempt("open", path, mode)
            assert said == (None if isinstance(got, int) else got), (path, flags)


def test_an_open_view_and_a_sandbox_on_it_are_told_apart(isoctl, home):
    path = home.write("fast/file")
    view = isoctl.view({"bind": "~/fast"})
    answer = explain(isoctl, path)
    assert answer["errno"] == view.attempt("read", path) == "EACCES" and "--in sandbox" in answer["notes"][0]
    assert explain(isoctl, path, "--in", "sandbox")["errno"] is None
    isoctl.run("cat", path, policy=None).ok()


def test_root_in_a_sandbox_on_an_open_view_is_held_to_mode_bits(isoctl, home):
    path = home.write("data/theirs", mode=0o600)
    os.chown(path, USER, USER)
    isoctl.open({"read": "~/data"})
    assert explain(isoctl, path)["errno"] is None
    assert explain(isoctl, path, "--in", "sandbox")["reason"] == "host_permissions"
    assert "Permission denied" in isoctl.run("cat", path, policy=None).err


def test_a_corrupt_store_is_named(isoctl, home):
    home.write(home.store, "not a database" * 100)
    view = isoctl.view()
    answer = explain(isoctl, home.store)
    assert answer["errno"] == view.attempt("read", home.store) == "EIO" and "shared store" in answer["cause"]


def test_it_follows_an_update_and_notices_an_edit_that_was_not_applied(isoctl, home):
    path, policy = home.write("data/file"), isoctl.policy({})
    isoctl.open(policy)
    policy.write_text('{"version": 1, "read": "~/data"}')
    answer = explain(isoctl, path)
    assert answer["errno"] == "EACCES" and "file has changed" in answer["notes"][0]
    isoctl("update", ALPHA, "-p", policy).ok()
    answer = explain(isoctl, path)
    assert (answer["errno"], answer["reason"], answer["notes"]) == (None, "granted", [])


def test_bad_input(isoctl, home):
    isoctl("explain", "nobody", "/x").error("SESSION_NOT_FOUND", 66)
    isoctl("explain", ALPHA, "/x", "-p", home / "none").error("POLICY_MISSING", 66)
    assert "PATH" in isoctl("explain", ALPHA).error("USAGE", 64)
    isoctl("explain", ALPHA, "").error("USAGE", 64)
    isoctl("explain", ALPHA, "/x", "--in", "space").error("USAGE", 64)
    policy = isoctl.policy({})
    assert explain(isoctl, "/a" * 3000, "-p", policy)["errno"] == "ENAMETOOLONG"
    assert isoctl("explain", ALPHA, "/\x1b[2J\n\udcff", "-p", policy).out.replace("\n", "").isprintable()
    assert explain(isoctl, "/\udcff", "-p", policy)["edits"] == []


def test_the_causes_under_existence_private_and_except(isoctl, home):
    for name in (".cache/hosts", ".old", "data/file", "app/.env.local", "app/.env.example", "source/file"):
        home.write(name)
    policy = {
        "existence": "shown",
        "read": "~/app",
        "private": ["~/.cache", {"path": "~/.*", "only_new": True}],
        "deny": [{"path": "**/.env.*", "except": ["**/.env.example"]}],
        "bind": [{"path": "~/place", "from": "~/source", "unfiltered": True}],
    }
    isoctl.sh("echo >~/.cache/own", policy=policy).ok()
    remove = {"action": "remove", "key": "deny", "value": "/**/.env.*"}

    def add(key, name):
        return [{"action": "add", "key": key, "value": f"{home.path}/{name}"}]

    for name, flags, errno, words, edits in [
        ("nothing", [], "ENOENT", "does not exist on the host", []),
        ("nothing", ["-w"], "EACCES", "no grant covers", add("write", "nothing")),
        ("data/file", [], "EACCES", "no grant covers", add("read", "data/file")),
        (".cache/own", [], None, "is private", []),
        (".cache/hosts", [], "ENOENT", "the host's file is not shown", []),
        (".new", ["-w"], None, "is private", []),
        (".old", [], "EACCES", "only_new", add("read", ".old")),
        ("app/.env.local", [], "EACCES", "deny rule", [remove]),
        ("app/.env.example", [], None, "is granted", []),
        ("place/file", [], None, f"a bind of {home.path}/source", []),
    ]:
        answer = explain(isoctl, home / name, *flags)
        assert (answer["errno"], answer["edits"]) == (errno, edits) and words in answer["cause"], answer
