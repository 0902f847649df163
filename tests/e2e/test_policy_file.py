"""Reading a policy: forgiving input, exact errors, limits, patterns and the digest."""

import codecs
import json
import re

import pytest
from harness import AGENT_POLICY, ALPHA, BETA

PLAIN = '{\n"version": 1,\n"read": ["~/a", "~/b"],\n"deny": ["~/a/x"]\n}\n'
SAME = {
    "utf8-mark": codecs.BOM_UTF8 + PLAIN.encode(),
    "utf16-le": codecs.BOM_UTF16_LE + PLAIN.encode("utf-16-le"),
    "utf16-be": codecs.BOM_UTF16_BE + PLAIN.encode("utf-16-be"),
    "crlf": PLAIN.replace("\n", "\r\n"),
    "comments": '// a "note"\n' + PLAIN.replace('"read"', '/* two,\nlines */ "read"') + "// the end",
    "trailing-commas": PLAIN.replace('"]\n', '",], // last\n'),
    "slashes": PLAIN.replace("~/a", "~//a").replace("~/b", "~/b/"),
    "string-for-list": PLAIN.replace('["~/a/x"]', '"~/a/x"'),
    "order": '{"deny":["~/a/x"],"read":["~/b","~/a"],"version":1}',
    "home-variables": PLAIN.replace("~/a", "$HOME/a").replace("~/b", "${HOME}/b"),
    "relative": PLAIN.replace("~/", "home/"),
    "trailing-any-depth": PLAIN.replace("~/b", "~/b/**").replace("~/a/x", "~/a/x/**"),
    "defaults": PLAIN.replace("1,", '1, "base": "system", "network": "none", "absent": [],'),
}


@pytest.mark.parametrize("form", SAME)
def test_other_spellings_are_the_same_policy(isoctl, form):
    # Opening again succeeds only for the same policy.
    assert isoctl.open(PLAIN) == isoctl.open(SAME[form], cwd="/")


def test_every_difference_in_meaning_changes_the_digest(isoctl):
    store = AGENT_POLICY["session_db"]
    policies = [{}, {"base": "none"}, {"network": "host"}, {"owner": "1:1"}, {"owner": "1:2"}, AGENT_POLICY]
    policies += [{key: "~/.agent/skills"} for key in ("read", "deny", "absent", "scratch", "bind", "manifest")]
    policies += [{"read": "~/*"}, {"read": "~/\\*"}, {"bind": [{"path": "~/.agent/skills", "write": True}]}]
    policies += [{"env": {"keep": ["A"]}}, {"env": {"set": {"A": "1"}}}, {"env": {"set": {"A": "2"}}}]
    policies += [{**AGENT_POLICY, "session_db": {**store, "tables": {"sessions": "*"}}}]
    policies += [{**AGENT_POLICY, "skills": {"from": "/other/*", "within": "~/.agent/skills"}}]
    digests = set()
    for policy in policies:
        digests.add(isoctl.open(policy)["policy_digest"])
        isoctl("close", ALPHA).ok()
    assert len(digests) == len(policies)
    assert all(re.fullmatch("(sha256:)?[0-9a-f]{64}", digest) for digest in digests)


def test_the_digest_is_of_the_expanded_policy_alone(isoctl, home):
    first = isoctl.open()["policy_digest"]
    isoctl("close", ALPHA).ok()
    home.name_skills("deploy")
    assert isoctl.open(env={"PATH": "/usr/bin:/opt/other"})["policy_digest"] == first
    assert isoctl.open(session=BETA)["policy_digest"] != first


def store_of(**tables):
    return {"session_db": {"path": "/a", "mode": "rows", "tables": tables}}


INVALID = {
    "empty-file": ("", []),
    "syntax": ('{\n"version": 1,\n"read": [oops]\n}', ["3"]),
    "syntax-after-comment": ('/* one\ntwo\nthree */ {\n"version" 1}', ["4"]),
    "open-comment": ('{"version": 1} /* never closed', []),
    "two-values": ('{"version": 1} {}', []),
    "not-utf8": (b'{"version": 1, "read": "/\xff"}', []),
    "not-an-object": ("[]", ["object"]),
    "no-version": ("{}", ["version"]),
    "future-version": ('{"version": 2}', ["version"]),
    "unknown-key": ({"raed": []}, ["raed", "read"]),
    "unknown-inner-key": ({"env": {"kepe": []}}, ["kepe", "keep"]),
    "repeated-key": ('{"version": 1,\n"deny": [],\n"deny": []}', ["deny"]),
    "wrong-type": ({"read": 7}, ["read"]),
    "wrong-item-type": ({"deny": [None]}, ["deny"]),
    "empty-path": ({"read": [""]}, ["read"]),
    "nul-in-path": ({"read": ["/a\0b"]}, []),
    "unknown-variable": ({"read": "/a/${sesion}"}, ["sesion"]),
    "any-depth-in-grant": ({"read": "/a/**/b"}, ["**"]),
    "base": ({"base": "minimal"}, ["base"]),
    "network": ({"network": True}, ["network"]),
    "owner": ({"owner": "someone"}, ["owner"]),
    "env-value": ({"env": {"set": {"A": 1}}}, ["env"]),
    "skills-without-within": ({**AGENT_POLICY, "skills": {"from": "/a"}}, ["within"]),
    "skills-without-manifest": ({"skills": AGENT_POLICY["skills"]}, ["manifest"]),
    "pointer": ({**AGENT_POLICY, "skills": {"from": "a", "within": "/a"}}, ["from"]),
    "store-mode": ({"session_db": {"path": "/a", "mode": "row"}}, ["mode"]),
    "reference-unknown": (store_of(a={"column": "c", "references": "b.id"}), ["b.id", "TABLE.COLUMN"]),
    "reference-without-column": (store_of(a={"column": "c", "references": "b."}, b="c"), ["TABLE.COLUMN"]),
    "reference-incomplete": (store_of(a={"references": "b.id"}, b="c"), ["column"]),
    "reference-cycle": (store_of(**{a: {"column": "c", "references": f"{b}.id"} for a, b in ("ab", "ba")}), ["cycle"]),
    "store-without-path": ({"session_db": {"mode": "member"}}, ["path"]),
    "size-limit": ('{"version": 1}' + " " * (4 << 20), ["4 MiB"]),
    "rule-limit": ({"read": [f"/{n}" for n in range(25_000)], "deny": [f"/d{n}" for n in range(25_001)]}, ["50000"]),
    "depth-limit": ('{"version": 1, "read": ' + "[" * 70 + "]" * 70 + "}", ["64"]),
    "far-too-deep": ("[" * 1_000_000, ["64"]),
}


@pytest.mark.parametrize("name", INVALID)
def test_an_invalid_policy_is_refused_with_the_file_and_the_cause(isoctl, name):
    policy, words = INVALID[name]
    path = isoctl.policy(policy)
    result = isoctl("open", ALPHA, "-p", path)
    assert str(path) in result.error("POLICY_INVALID", 65)
    text = result.err.replace(str(path), "").replace(",", "")
    assert [word for word in words if word not in text] == [], result.err
    assert isoctl.json("list") == []


def test_a_policy_may_hold_fifty_thousand_rules(isoctl, home):
    file = home.write("many/49999/file")
    view = isoctl.view({"read": [f"~/many/{number}" for number in range(50_000)]})
    assert view.text(file) == "text\n"
    assert view.refusal(home / "many/50000") == "EACCES"


def test_a_policy_may_come_from_a_pipe(isoctl, home):
    text = json.dumps({"version": 1, "read": str(home.key)})
    script = '"$0" run -p <(echo "$1") -- cat "$2"'
    assert isoctl.host("bash", "-c", script, isoctl.program, text, home.key).ok() == home.key.read_text()


NAMES = [".hidden", "a", "ab", "a*", "a?", "[a]", "s-alpha", "é", "x,]", "$HOME"]


@pytest.mark.parametrize(
    "pattern, granted",
    [
        ("*", NAMES),
        ("?", ["a", "é"]),
        ("a*", ["a", "ab", "a*", "a?"]),
        ("a\\*", ["a*"]),
        ("a\\?", ["a?"]),
        ("[a]", ["[a]"]),
        ("x,]", ["x,]"]),
        ("\\$HOME", ["$HOME"]),
        ("${session}", ["s-alpha"]),
    ],
)
def test_patterns_match_within_one_component(isoctl, home, pattern, granted):
    for name in NAMES:
        home.write(f"files/{name}")
    view = isoctl.view({"read": f"~/files/{pattern}"})
    assert view.list(home / "files") == sorted(granted)
    assert [name for name in NAMES if view.attempt("text", home / "files" / name) == "text\n"] == granted


def test_text_from_the_home_directory_is_literal(isoctl, home):
    own, other = home.write("us*r/file"), home.write("user/file")
    view = isoctl.view({"read": "~/file"}, env={"HOME": own.parent})
    assert (view.text(own), view.refusal(other)) == ("text\n", "EACCES")


@pytest.mark.parametrize(
    "policy, answer",
    [
        ({"read": "~/a", "deny": "~/a/b"}, "EACCES"),
        ({"read": "~/a/b", "deny": "~/a"}, "text\n"),
        ({"read": "~/a/b", "absent": "~/a"}, "text\n"),
        ({"read": "~/a/b", "deny": "~/a/b"}, "EACCES"),
        ({"read": "~/a/b", "absent": "~/a/b"}, "ENOENT"),
        ({"read": "~/a", "absent": "~/a/b", "deny": "~/a/b"}, "EACCES"),
        ({"read": "~/a/*/file", "deny": "~/a"}, "EACCES"),
        ({"read": "~/a", "deny": "**/file"}, "EACCES"),
        ({"read": "~/a", "deny": "~/a/b/**/file"}, "EACCES"),
        ({"read": "~/a/b/file", "deny": "**/b"}, "text\n"),
        ({"read": "~/a", "deny": "~/a/*/*/file"}, "text\n"),
    ],
    ids=json.dumps,
)
def test_the_deepest_rule_wins_and_then_the_stricter(isoctl, home, policy, answer):
    file = home.write("a/b/file")
    assert isoctl.view(policy).attempt("text", file) == answer
