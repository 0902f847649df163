"""isoctl check: each warning comes when it should, and only then."""

import re

import pytest
from harness import AGENT_POLICY, ALPHA, SOURCE

STORE = AGENT_POLICY["session_db"]
CASES = [
    (AGENT_POLICY, []),
    ({**AGENT_POLICY, "read": "~/.agent/store", "write": "~/work/${session}", "deny": "**/.env"}, []),
    ({"read": "~", "deny": "~/.agent"}, ["SECRET_EXPOSED"]),
    ({"read": "~", "deny": ["~/.agent", "~/.ssh", "**/.env"]}, []),
    ({"read": "~/project"}, ["SECRET_EXPOSED"]),
    ({"read": "~/keys"}, ["SECRET_EXPOSED"]),
    ({"read": "~/.ssh/*.pub"}, ["SECRET_EXPOSED"]),
    ({"bind": "~/.ssh"}, ["SECRET_EXPOSED"]),
    ({"read": "~/data", "deny": "~/data"}, ["RULE_NEVER_WINS"]),
    ({"read": "~/data", "write": "~/data"}, ["RULE_NEVER_WINS"]),
    ({"read": "~/data/*", "deny": "~/data"}, ["RULE_NEVER_WINS"]),
    ({"read": "~/data/*", "deny": "~/data/*"}, ["RULE_NEVER_WINS"]),
    ({"read": "~/data/*", "deny": "~/data/?"}, []),
    ({"read": "~/data/file", "deny": "~/data"}, []),
    ({"read": "/proc/cpuinfo"}, ["RULE_NEVER_WINS"]),
    ({"read": [{"path": path, "native": True} for path in ("~/data", "~/dat?")], "deny": "**/.env"}, []),
    ({"private": {"path": "~/data/new", "native": True}, "write": "~/data"}, []),
    ({"read": {"path": "~/data/file", "native": True}}, ["NATIVE_NOT_MOUNTED"]),
    ({"read": {"path": "~/data", "native": True}, "deny": "~/data/file"}, ["NATIVE_NOT_MOUNTED"]),
    ({"read": {"path": "~/data/*", "native": True}, "write": "~/data"}, ["NATIVE_NOT_MOUNTED"]),
    ({"private": ["~/data", {"path": "~/data", "native": True}]}, ["NATIVE_NOT_MOUNTED"]),
    ({"absent": "/usr"}, ["BASE_REMOVED"]),
    ({"absent": "/*"}, ["BASE_REMOVED"]),
    ({"absent": "/etc"}, ["BASE_REMOVED"]),
    ({"absent": [{"path": "**/lib", "except": ["~/lib"]}]}, ["BASE_REMOVED"]),
    ({"absent": ["/etc/passwd", "/usr/share/doc", "**/.env"]}, []),
    ({"absent": "/usr", "base": "none"}, []),
    ({"env": {"set": {"A": "~/a", "B": "${HOME}/b", "C": "$1"}}}, ["ENV_NOT_EXPANDED"] * 2),
    ({"read": "~/project", "deny": [{"path": "**/.env*", "except": ["**/.env.example"]}]}, []),
    ({"read": "~/project", "deny": [{"path": "**/.env*", "except": ["~/project/app/.env"]}]}, ["SECRET_EXPOSED"]),
    ({"private": ["~/.ssh", "~/nothing", {"path": "~/.*", "only_new": True}], "existence": "shown"}, []),
    ({"private": "~/data", "deny": "~/data"}, ["RULE_NEVER_WINS"]),
    ({"private": "~/data", "write": "~/data"}, ["RULE_NEVER_WINS"]),
    ({"read": "~/tpyo"}, ["GRANT_MISSING"]),
    ({"read": "~/data/${session}"}, []),
    ({"read": "~/tpyo/${session}"}, ["GRANT_MISSING"]),
    ({"write": "~/data", "read": "~/data/link/x"}, ["GRANT_THROUGH_LINK"]),
    ({"manifest": AGENT_POLICY["manifest"]}, ["MANIFEST_WITHOUT_SKILLS"]),
    ({**AGENT_POLICY, "write": "~/.agent/skills"}, ["WITHIN_WRITABLE"]),
    ({**AGENT_POLICY, "write": "~/.agent/skills/review"}, ["WITHIN_WRITABLE"]),
    ({"read": "~/.agent/store"}, ["STORE_GRANTED_WHOLE"]),
    ({"session_db": {**STORE, "tables": {"sessions": "*"}}}, ["STORE_GRANTED_WHOLE"]),
    ({"session_db": {**STORE, "tables": {"sessions": "sesion_id"}}}, ["STORE_NOT_OK"]),
    ({"session_db": {**STORE, "tables": {"session": "session_id"}}}, ["STORE_NOT_OK"]),
    ({"session_db": {"path": STORE["path"], "mode": "member"}}, ["STORE_NOT_OK"]),
    ({"session_db": {**STORE, "path": "~/.agent/store/not-yet.db"}}, []),
    ({"session_db": {"path": STORE["path"], "mode": "private"}}, ["STORE_GRANTED_WHOLE"]),
]


def codes(isoctl, policy, *flags):
    return [warning["code"] for warning in isoctl.json("check", isoctl.policy(policy), *flags)["warnings"]]


def test_warnings(isoctl, home):
    home.write("project/app/.env")
    home.write("data/file")
    (home / "data/link").symlink_to(home / "other")
    (home / "keys").symlink_to(".ssh")
    assert [(policy, codes(isoctl, policy)) for policy, _ in CASES] == CASES
    assert not isoctl.state_dir.exists()


@pytest.mark.parametrize("grant", [{"write": "."}, {"bind": [{"path": ".", "write": True}]}])
def test_a_policy_that_its_session_can_write(isoctl, home, grant):
    policy = home.write("project/policy.json", {"version": 1, **grant})
    assert codes(isoctl, policy) == ["POLICY_WRITABLE"]
    assert isoctl("check", policy).ok().startswith("warning: POLICY_WRITABLE: ")


def test_with_a_session_its_manifest_is_checked(isoctl, home):
    assert codes(isoctl, AGENT_POLICY, "-s", ALPHA) == []
    assert codes(isoctl, AGENT_POLICY, "-s", "nobody") == ["MANIFEST_NOT_OK"]
    home.name_skills("gone", "/etc")
    assert codes(isoctl, AGENT_POLICY, "-s", ALPHA) == ["SKILL_NOT_OK"] * 2
    home.name_skills()
    assert codes(isoctl, AGENT_POLICY, "-s", ALPHA) == ["MANIFEST_WITHOUT_SKILLS"]


def test_a_store_is_a_sessions_own_only_if_its_path_names_the_id(isoctl, home):
    assert codes(isoctl, {"read": "~/.agent/store"}, "-s", "s") == ["STORE_GRANTED_WHOLE"]
    for name in ("own/s/sessions.db", "own/sessions-s.json"):
        home.write(name)
    assert codes(isoctl, {"read": "~/own"}, "-s", "s") == []


def test_unselected_tables_are_not_called_the_whole_store(isoctl, home):
    policy = isoctl.policy({"session_db": {**STORE, "tables": {"sessions": "*"}}})
    assert "every session gets the same rows of the store" in isoctl("check", policy).ok()


def test_a_bad_policy_is_an_error(isoctl, home):
    assert '"read"' in isoctl("check", isoctl.policy({"raed": []})).error("POLICY_INVALID", 65)
    isoctl("check", isoctl.policy({"bind": "~/.agent", "deny": "**/.env"})).error("POLICY_UNENFORCEABLE", 65)
    isoctl("check", home / "none").error("POLICY_MISSING", 66)


def test_the_manual_lists_every_warning():
    source = "".join(path.read_text() for path in SOURCE.glob("ctl/diagnose/check*.c"))
    listed = re.findall(r"^\| `([A-Z]+_[A-Z_]+)` \|", (SOURCE / "docs/diagnosing.md").read_text(), re.MULTILINE)
    assert set(listed) == set(re.findall(r'"([A-Z]+_[A-Z_]+)"', source))


def test_an_extended_file_that_the_session_can_write(isoctl, home):
    team = home.write("project/team.json", {"version": 1})
    assert codes(isoctl, {"extends": [team], "write": "~/project"}) == ["POLICY_WRITABLE"]
