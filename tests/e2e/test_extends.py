"""Policies in layers: extends, variables, env.paths, and the commands and options that go with them."""

import json
import os
import shutil
import sqlite3
from contextlib import closing

import pytest
from harness import ALPHA, BETA, SOURCE, settings

ODD = "a *?$x ${session} ~\\ "


def write(path, **keys):
    path.parent.mkdir(parents=True, exist_ok=True)
    path.write_text(json.dumps({"version": 1, **keys}, default=str))
    return path


def digest(isoctl, *options, session=ALPHA, **keywords):
    opened = isoctl.json("open", session, *options, **keywords)
    isoctl("close", session).ok()
    return opened["policy_digest"]


def refusal(isoctl, *options, code="POLICY_INVALID", status=65):
    """The error of `open`, which must have recorded no session."""
    result = isoctl("open", ALPHA, *options, "--json")
    result.error(code, status)
    assert isoctl.json("list") == []
    return json.loads(result.out)["error"]


@pytest.fixture
def profiles(isoctl, installed, top):
    """The profile directory of a moved installation, which `isoctl` then runs from."""
    prefix = shutil.copytree(installed.parents[1], top / "moved", copy_function=os.link, symlinks=True)
    isoctl.program = prefix / "bin/isoctl"
    return prefix / "share/isoview/profiles"


def test_layers_merge(isoctl, top):
    write(top / "team/deep/base.json", read="data", network="host", base="none", manifest="/m", skills={"from": "/a"})
    env = {"keep": "K", "set": {"A": "team", "B": "team"}, "paths": {"C": "c"}}
    write(top / "team/team.json", extends="deep/base.json", read=["../shared"], env=env, owner="1")
    write(top / "later.json", owner="2")
    own = {"network": "none", "skills": {"within": "/s"}, "env": {"set": {"C": "own"}, "paths": {"B": "b"}}}
    file = write(
        top / "p.json", extends=["./team/team.json", top / "later.json"], read="/opt", **own, **{"$schema": "x"}
    )
    assert isoctl.json("policy", "-p", file, cwd="/") == {
        "version": 1,
        "manifest": "/m",
        "skills": {"from": "/a", "within": ["/s"]},
        "read": ["/opt", f"{top}/shared", f"{top}/team/deep/data"],
        "base": "none",
        "env": {"keep": ["K"], "set": {"A": "team", "C": "own"}, "paths": {"B": f"{top}/b"}},
        "owner": "2:2",
    }


def test_a_profile_option_comes_after_extends_and_before_the_files_own_keys(isoctl, top, profiles):
    write(profiles / "p.json", owner="2", network="host")
    file = write(top / "p.json", extends=write(top / "a.json", owner="1"), network="none")
    assert isoctl.json("policy", "-p", file, "--profile", "p") == {"version": 1, "owner": "2:2"}


def test_a_file_counts_by_content_and_is_listed_in_the_spec(isoctl, top):
    base = write(top / "base.json", read="/opt", network="host")
    left, right = (write(top / name, extends="./base.json") for name in ("left.json", "right.json"))
    file = write(top / "p.json", extends=["./left.json", "./right.json"])
    before = digest(isoctl, "-p", "p.json")
    with closing(sqlite3.connect(isoctl.state_dir / "state.db")) as db:
        spec = json.loads(db.execute("SELECT spec FROM sessions").fetchone()[0])
    assert spec["policy_files"] == list(map(str, [file, left, base, right]))
    assert before == digest(isoctl, "-p", base)
    write(base, read="/srv", network="host")
    assert before != digest(isoctl, "-p", file)


def test_a_profile_counts_by_name_and_the_variables_that_it_uses(isoctl, top, profiles):
    write(profiles / "inner.json", read="${dir}", network="host")
    write(profiles / "outer.json", extends="inner", read="${cwd}")
    options = ["--profile", "outer", "--var", "dir=/opt"]
    first = digest(isoctl, *options)
    assert first == digest(isoctl, *options, "--var", "unused=1", session=BETA)
    assert first == digest(isoctl, "-p", write(top / "p.json", extends="outer", read=[]), *options[2:])
    assert first == digest(isoctl, *options, "--chdir", top, cwd="/")
    others = [["--var", "dir=/srv"], ["--chdir", "/opt"], ["-p", write(top / "q.json", network="none")]]
    digests = {first, digest(isoctl, *options, env={"HOME": "/srv"}), *(digest(isoctl, *options, *o) for o in others)}
    assert len(digests) == 5
    write(profiles / "inner.json", read=["${dir}", "~/${session}"])
    assert first != digest(isoctl, *options) != digest(isoctl, *options, session=BETA)


def test_start_reattaches_after_a_profile_has_changed(isoctl, profiles):
    write(profiles / "p.json", read="/opt")
    start = ["start", ALPHA, "--profile", "p", "--json", "--", "sleep", "1000"]
    isoctl.callback(lambda: isoctl("stop", ALPHA).ok())
    first = json.loads(isoctl(*start).ok())
    write(profiles / "p.json", read="/srv")
    second = json.loads(isoctl(*start).ok())
    assert (second["result"], second["pid"]) == ("reattached", first["pid"])
    assert isoctl.json("policy", ALPHA)["read"] == ["/opt"]
    assert "now has" in isoctl("update", ALPHA, "--profile", "p").ok()
    assert isoctl.json("policy", ALPHA)["read"] == ["/srv"]


@settings("run", "run-user")
def test_a_variable_is_literal_text(isoctl, home):
    granted, other = home.write(f"{ODD}/file"), home.write(f"{ODD.replace('*?', 'bc')}/file")
    policy = {"read": "~/${name}", "env": {"paths": {"P": "~/${name}/${session}"}, "set": {"S": "~/${name}"}}}
    script = 'cat "$1"; cat "$2" 2>/dev/null; echo "$P|$S"'
    result = isoctl.sh(script, granted, other, policy=policy, flags=["--var", f"name={ODD}"], env={"P": "x"})
    assert result.ok() == f"text\n{granted.parent}/{ALPHA}|~/${{name}}\n"


def test_cwd_follows_chdir(isoctl, home):
    home.write("app/file")
    result = isoctl.run("cat", "file", policy={"read": "${cwd}"}, flags=["--chdir", "app"], cwd=home.path)
    assert result.ok() == "text\n"
    assert isoctl.json("policy", ALPHA)["read"] == [str(home / "app")]


def test_update_keeps_the_variables_and_reports_objects(isoctl, top):
    entry = {"path": "/opt/*", "except": ["/opt/a"]}
    file = write(top / "p.json", read=["${cwd}/x", "${a}", "${b}"], deny=[entry, {**entry, "path": "/opt/?"}])
    isoctl.json("open", ALPHA, "-p", file, "--var", "a=/opt", "--var", "b=/srv")
    isoctl.callback(lambda: isoctl("close", ALPHA).ok())
    assert "already had" in isoctl("update", ALPHA, "-p", file, cwd="/").ok()
    isoctl("update", ALPHA, "-p", file, "--var", "b=/mnt", "--chdir", "/usr").ok()
    changed = {**entry, "except": ["/opt/b"]}
    write(file, read=["${cwd}/x", "${a}", "${b}"], deny=[changed, {**entry, "path": "/opt/?"}])
    report = isoctl.json("update", ALPHA, "-p", file)
    assert (report["added"], report["removed"]) == (
        [{"key": "deny", "value": changed}],
        [{"key": "deny", "value": entry}],
    )
    assert isoctl.json("policy", ALPHA)["read"] == ["/mnt", "/opt", "/usr/x"]


@pytest.mark.parametrize(
    "command",
    [
        "run",
        "open a",
        "update a",
        "start a",
        "gen decide a --live no",
        "gen begin a --live no --after 0",
        "explain a /",
        "check",
        "policy",
    ],
)
def test_every_command_takes_a_profile_and_variables(isoctl, profiles, command):
    write(profiles / "p.json", read="${a}/${b}")
    program = ["--", "true"] if command.startswith(("run", "start")) else []
    result = isoctl(*command.split(), "--profile", "p", "--var", "a=/opt", *program)
    assert "${b} is not set" in result.error("POLICY_INVALID", 125 if command == "run" else 65)


@pytest.mark.parametrize(
    "keys, options, key, cause",
    [
        ({"extends": "dve"}, [], "extends", 'unknown profile "dve"; did you mean "dev"?'),
        ({"extends": [3]}, [], "extends", "must be a string"),
        ({"extends": "../*.json"}, [], "extends", "no wildcard"),
        ({"extends": "./${session}.json"}, [], "extends", "does not expand"),
        ({"extends": "/dev/null"}, [], "extends", "not a regular file"),
        ({"extends": "../p.json"}, [], "extends", "cycle"),
        ({"extends": "./inner.json"}, [], "extends", "cycle"),
        ({"read": "${a}"}, [], "read", "${a} is not set"),
        ({"read": "/${a}"}, ["--var", "a="], "read", "${a} is empty"),
        ({"read": "/${a}"}, ["--var", "a=\x01"], "read", "control character"),
        ({"read": "/${a"}, [], "read", "expand"),
        ({"deny": {"path": "/a", "except": "/a**"}}, [], "deny.except", "whole component"),
        ({"env": {"paths": {"A": "/*"}}}, [], "env.paths.A", "no wildcard"),
        ({"env": {"paths": {"A": "/"}, "set": {"A": "b"}}}, [], "env", "in both"),
    ],
)
def test_an_error_names_its_file_and_key(isoctl, top, keys, options, key, cause):
    inner = write(top / "team/inner.json", **keys)
    error = refusal(isoctl, "-p", write(top / "p.json", extends=inner), *options)
    assert (error["file"], error["key"]) == (str(inner), key)
    assert error["message"].startswith(f"{inner}: ") and cause in error["message"]


@pytest.mark.parametrize("name, is_profile", [("dev", True), ("./dev", False), ("deb", False)])
def test_a_profile_given_as_a_file_gets_a_hint(isoctl, name, is_profile):
    error = refusal(isoctl, "-p", name, code="POLICY_MISSING", status=66)
    assert ("--profile dev" in error["hint"]) == is_profile


def test_a_missing_file_is_named(isoctl, top):
    file = write(top / "p.json", extends="./gone.json")
    error = refusal(isoctl, "-p", file, code="POLICY_MISSING", status=66)
    assert (error["file"], error["key"]) == (str(file), "extends") and f"{top}/gone.json" in error["message"]


@pytest.mark.parametrize("assignment", ["a", "=b", "a b=c", "a=", "cwd=/", "session=a", "HOME=/", "a=\udcff"])
def test_a_bad_variable_is_refused_even_if_unused(isoctl, assignment):
    assert refusal(isoctl, "-p", isoctl.policy({}), "--var", assignment)["variable"] == assignment.partition("=")[0]


@pytest.mark.parametrize("keys", [{"extends": "kubernetes"}, {"filesystem": []}])
def test_nothing_is_suggested_for_a_far_miss(isoctl, keys):
    error = refusal(isoctl, "-p", isoctl.policy(keys))
    assert "unknown" in error["message"] and "did you mean" not in error["message"] and "nearest" not in error["hint"]


def test_the_limits_hold_over_all_files(isoctl, top):
    for number in range(17):
        write(top / f"{number}.json", extends=f"./{number + 1}.json")
    last = write(top / "17.json")
    isoctl("policy", "-p", top / "1.json").ok()
    assert "limit of 16" in refusal(isoctl, "-p", top / "0.json")["message"]
    isoctl("policy", "-p", isoctl.policy({"extends": [last] * 256})).ok()
    assert "limit of 256" in refusal(isoctl, "-p", isoctl.policy({"extends": [last] * 257}))["message"]
    large = isoctl.policy('{"version": 1}' + " " * (3 << 20))
    assert "4 MiB" in refusal(isoctl, "-p", isoctl.policy({"extends": [large, large]}))["message"]


def test_check_warns_of_an_extended_file_that_the_session_can_write(isoctl, home):
    team = write(home / "work/team.json")
    warnings = isoctl.json("check", isoctl.policy({"extends": team, "write": "~/work"}))["warnings"]
    assert [str(team) in warning["message"] for warning in warnings if warning["code"] == "POLICY_WRITABLE"] == [True]


@pytest.mark.parametrize("name", sorted(path.stem for path in (SOURCE / "packaging/profiles").glob("*.json")))
def test_a_shipped_profile_prints_as_a_policy_file(isoctl, work, name):
    printed = isoctl("policy", "--profile", name, "--json", cwd=work).ok()
    assert isoctl("policy", "-p", isoctl.policy(printed), cwd="/").ok() == printed


@pytest.mark.parametrize("arguments", [[], [ALPHA, "--profile", "dev"], [ALPHA, "--var", "a=b"]])
def test_policy_takes_a_session_or_a_policy(isoctl, arguments):
    isoctl("policy", *arguments).error("USAGE", 64)


@settings("run", "run-user")
def test_init_with_a_profile_works_at_once(isoctl, work):
    isoctl("init", "--profile", "dve", cwd=work).error("POLICY_INVALID", 65)
    isoctl("init", "--profile", "dev", cwd=work).ok()
    policy = work / "policy.json"
    written = policy.read_text()
    isoctl.sh("echo made >file && ! (echo >policy.json)", policy=policy, cwd=work).ok()
    assert ((work / "file").read_text(), policy.read_text()) == ("made\n", written)
