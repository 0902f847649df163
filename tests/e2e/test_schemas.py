"""The JSON Schemas, and the table of error codes. The harness validates every --json output that any test sees."""

import json
import re

import pytest
from harness import AGENT_POLICY, ALPHA, SOURCE
from harness.helptext import command_names
from harness.schemas import schema_names, schema_path, validate_output, validator
from jsonschema import Draft202012Validator, ValidationError

GOOD_POLICIES = [
    {},
    AGENT_POLICY,
    {"read": "/opt", "write": ["~/work"], "deny": ["**/.env"], "absent": "~/.x", "scratch": ["~/tmp"]},
    {"bind": ["/opt", {"path": "/srv", "write": True, "unfiltered": True}], "network": "host", "base": "none"},
    {"env": {"keep": "EDITOR", "set": {"A": "b"}}, "owner": "1000:1000"},
    {"session_db": {"path": "~/own.db", "mode": "private"}},
    {"$schema": "policy.schema.json", "extends": "dev", "env": {"paths": {"A": "${cwd}/a"}}},
    {"limits": {"scratch": "1G"}},
    {"network": {"forward": ["127.0.0.1:3128", "[::1]:80", "localhost:81"]}},
    {"existence": "shown", "private": ["~/a", {"path": "~/.*", "only_new": True}]},
    {"deny": {"path": "**/.env.*", "except": "**/.env.example"}, "bind": {"path": "/a", "from": "/b"}},
]
BAD_POLICIES = [
    {"version": 2},
    {"raed": []},
    {"extends": [1]},
    {"env": {"paths": {"A": ""}}},
    {"existence": True},
    {"deny": [{"except": ["/a"]}]},
    {"private": [{"path": "/a", "except": ["/a/b"]}]},
    {"read": [1]},
    {"read": [""]},
    {"network": "some"},
    {"limits": {"scratch": "0"}},
    {"network": {"forward": ["3128"]}},
    {"owner": "me"},
    {"env": {"keep": ["A=b"]}},
    {"bind": [{"write": True}]},
    {"skills": AGENT_POLICY["skills"]},
    {"manifest": "/m", "skills": {"from": "/a", "within": []}},
    {"session_db": {"path": "/db", "mode": "rows"}},
    {"session_db": {"path": "/db", "mode": "member", "tables": {"a": "b"}}},
]


def test_every_command_that_takes_json_has_a_schema(isoctl):
    commands = command_names(isoctl)
    with_json = [name for name in commands if re.search(r"^ +--json ", isoctl(*name.split(), "-h").ok(), re.MULTILINE)]
    assert set(commands) - set(with_json) == {"run", "exec", "wrap"}
    assert [name for name in with_json if not schema_path(name).exists()] == []


def test_the_schemas_are_well_formed_and_installed(installed):
    for name in schema_names():
        Draft202012Validator.check_schema(validator(name).schema)
        copy = installed.parents[1] / "share/isoview/schema" / schema_path(name).name
        assert copy.read_text() == schema_path(name).read_text()


def test_the_output_of_a_whole_session_fits(isoctl, home):
    home.name_skills("review", "gone", "/etc")
    assert isoctl.view().refusal(home.key) == "EACCES"
    wider = isoctl.policy({**AGENT_POLICY, "read": ["/opt"]})
    looks = [["status", ALPHA], ["list"]]
    for arguments in [*looks, ["sync", ALPHA], ["update", ALPHA, "-p", wider], ["close", ALPHA], *looks]:
        validator(arguments[0]).validate(isoctl.json(*arguments))
    validator("log").validate(isoctl.log()[0])
    validator("error").validate(json.loads(isoctl("status", "nobody", "--json").out))


def test_output_that_does_not_fit_is_noticed(isoctl):
    isoctl.open()
    with pytest.raises(ValidationError):
        validate_output(["list", "--json"], json.dumps([{**isoctl.status(), "session": "not an id"}]))


@pytest.mark.parametrize("policy", GOOD_POLICIES + BAD_POLICIES, ids=json.dumps)
def test_the_policy_schema_agrees_with_the_parser(isoctl, policy):
    good = policy in GOOD_POLICIES
    assert validator("policy").is_valid({"version": 1, **policy}) == good
    # update reads the policy before it looks for the session.
    refusal = ("SESSION_NOT_FOUND", 66) if good else ("POLICY_INVALID", 65)
    isoctl("update", "nobody", "-p", isoctl.policy(policy), "--json").error(*refusal)


def test_the_policy_schema_has_no_key_that_the_parser_lacks_and_the_reverse():
    table = re.search(r"policy_fields\[\] = \{(.*?)\n\};", (SOURCE / "fs/policy/policy.c").read_text(), re.DOTALL)
    assert set(re.findall(r'^\t\{"([$\w]+)"', table[1], re.MULTILINE)) == set(validator("policy").schema["properties"])


def test_the_manual_lists_every_error_code_with_its_exit_status():
    codes = re.findall(r"X\((\w+), (\d+),", (SOURCE / "fs/base/error-codes.h").read_text())
    rows = re.findall(r"^\| `(\w+)` \| (\d+) \| [^|]+ \| [^|]+ \|$", (SOURCE / "docs/errors.md").read_text(), re.M)
    assert ("USAGE", "64") in codes
    assert sorted(rows) == sorted(codes)
