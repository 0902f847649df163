"""isoctl suggest: run, review, run again."""

import json
import os

import pytest

from harness import AGENT_POLICY, ALPHA, BETA, GAMMA, settings
from harness.handoff import git


def converge(isoctl, script, policy=AGENT_POLICY, flags=()):
    """The policy under which the script first succeeds, and how many suggestions that took."""
    for rounds in range(6):
        if isoctl.sh(script, policy=policy, flags=["--learn"]).status == 0:
            return policy, rounds
        policy = isoctl.json("suggest", ALPHA, *flags)
    raise AssertionError(f"no working policy: {policy}")


@settings("run", "run-link-user")
def test_a_few_rounds_reach_a_working_policy(isoctl, home):
    for name in ("data/input", "one*[1].txt", "one-other.txt", "out/old"):
        home.write(name)
    os.chown(home / "out", home.uid, home.uid)
    script = "cat ~/data/input ~/'one*[1].txt' && echo result >~/out/new"
    policy, rounds = converge(isoctl, script)
    assert rounds <= 4 and policy["write"] == [f"{home.real}/out/new"]
    assert policy["read"] == [f"{home.real}/{name}" for name in ("data", "one\\*[1].txt", "out")]
    assert isoctl.json("suggest", ALPHA) == policy


def test_all_takes_up_the_probes_that_a_program_does_need(isoctl, home):
    for name in (".local/bin/tool", ".bash_history", "project/file"):
        home.write(name)
    home.write(".gitconfig", "[user]\nname = Tester\nemail = tester@example.org\n")
    git(home / "project", "init")
    script = "cat ~/.bash_history; cat ~/.local/bin/tool && cd ~/project && git add . && git commit -m Start"
    start = {"version": 1, "read": [f"{home.path}/project"]}
    isoctl.sh(f"{script}; true", policy=start).ok()
    result = isoctl("suggest", ALPHA)
    assert json.loads(result.ok()) == start and "--all" in result.err
    policy, rounds = converge(isoctl, script, start, ["--all"])
    assert rounds <= 4 and policy["write"] == [f"{home.path}/project/.git"]
    assert policy["read"] == [f"{home.path}/{name}" for name in (".gitconfig", ".local/bin", "project")]


def test_temporary_names_lead_to_their_directory(isoctl, home):
    home.write("out/old")
    policy, _ = converge(isoctl, "mktemp -p ~/out")
    assert f"{home.path}/out" in policy["write"] and "read" not in policy


def test_a_directory_that_holds_secrets_is_entered_and_not_granted(isoctl, home):
    home.write(".cargo/credentials.toml")
    home.write(".cargo/bin/tool")
    policy, rounds = converge(isoctl, "cat ~/.cargo/bin/tool")
    assert (policy["read"], rounds) == ([f"{home.path}/.cargo/bin"], 2) and "absent" not in policy


def test_secrets_inside_a_proposed_grant_are_denied(isoctl, home):
    secret = home.write("project/app/.env")
    policy, _ = converge(isoctl, "ls ~/project")
    assert policy["deny"] == [str(secret)]


def test_the_journal_of_a_store_is_denied_with_it(isoctl, home):
    files = [str(home.write(f"app/sessions.db{suffix}")) for suffix in ("", "-wal")]
    assert converge(isoctl, "ls ~/app")[0]["deny"] == files


def test_a_directory_above_another_sessions_files_is_not_granted(isoctl, home):
    theirs = [home.write(f"jobs/all/job-{BETA}/file"), home.write(f"notes/{BETA}.json")]
    isoctl.run("true", session=BETA, policy={"write": "~/jobs/all/job-${session}"}).ok()
    policy = {"version": 1}
    for _ in range(4):
        assert isoctl.run("cat", *theirs, policy=policy).out == ""
        policy = isoctl.json("suggest", ALPHA)
        assert "read" not in policy


def test_a_write_to_the_repository_of_a_hand_off_is_left_out(isoctl, handoff):
    isoctl.sh("echo >>~/app.git/config", policy={**handoff.policy(), "read": "~/app.git"})
    result = isoctl("suggest", ALPHA)
    assert "write" not in json.loads(result.ok()) and "hand-off's repository" in result.err


def test_what_must_not_be_granted_is_left_out_and_named(isoctl, home):
    isoctl.run("true", session=BETA).ok()
    for name in ("denied/file", f"logs/{GAMMA}/file", f"{BETA}.log", "bad\udcff"):
        home.write(name)
    (home / "innocent").symlink_to(".ssh")
    (home / "also-innocent").symlink_to("denied")
    view = isoctl.session({**AGENT_POLICY, "deny": "~/denied", "read": "~/logs/${session}"}, flags=["--learn"])
    before = isoctl.json("suggest", ALPHA)
    names = [".ssh", "innocent", "denied", "also-innocent", f"logs/{GAMMA}", f"{BETA}.log", ".agent/sessions.json"]
    paths = [*(home / name for name in names), home.manifest(BETA), home.skills / "deploy"]
    for path in [*paths, home / "bad\udcff"]:
        assert view.attempt("stat", path) == "EACCES"
    read_only = ["/etc/passwd", home.manifest(), home.skills / "review/SKILL.md"]
    for path in read_only:
        assert view.attempt("write", path) == "EROFS"
    result = isoctl("suggest", ALPHA)
    assert json.loads(result.ok()) == before
    assert [path for path in paths + read_only if f"left out: {path}: " not in result.err] == []


@settings("run-user")
def test_the_probes_of_common_programs_are_routine(isoctl, home):
    home.write("project/main.js", "try { require('nothing') } catch {}")
    os.chown(home / "project", home.uid, home.uid)
    script = (
        "git init -q . && git status && python3 -c 'import json, ssl' && node main.js && sqlite3 a.db .tables && exit 3"
    )
    result = isoctl.run("bash", "-lc", script, policy={"write": "~/project"}, cwd=home / "project")
    named = [line.split()[0] for line in result.err.splitlines() if line.startswith("  /")]
    assert result.status == 3 and sorted(named) == [str(home / ".gitconfig"), str(home / ".profile")]
    assert isoctl.logged(home / ".gitconfig")
    expected = {"version": 1, "read": [f"{home.path}/.gitconfig"], "write": [f"{home.path}/project"]}
    assert isoctl.json("suggest", ALPHA) == expected


def test_an_unknown_session(isoctl):
    isoctl("suggest", "nobody").error("SESSION_NOT_FOUND", 66)


@pytest.mark.parametrize("granted", [["~/.helper.json"], []])
def test_one_rule_covers_the_temporary_and_lock_names_of_a_file(isoctl, home, granted):
    file = home.write(".helper.json")
    script = "f=~/.helper.json; mkdir $f.lock && t=$(mktemp $f.tmp.XXXXXXXX) && mv $t $f && rmdir $f.lock"
    policy, rounds = converge(isoctl, script, {"version": 1, "write": granted})
    assert policy["write"] == [str(file), f"{file}.*"] and rounds == (1 if granted else 2)


def test_no_rule_for_temporary_names_matches_a_secret(isoctl, home):
    home.write("app/sessions")
    home.write("app/sessions.db")
    isoctl.sh("echo >~/app/sessions.tmp", policy={"write": "~/app/sessions"})
    result = isoctl("suggest", ALPHA)
    assert json.loads(result.ok())["write"] == [f"{home.path}/app/sessions"] and "left out" in result.err


def test_what_does_not_exist_gets_no_grant(isoctl, home):
    isoctl.sh("cat ~/nothing /nothing", policy={})
    assert isoctl.json("suggest", ALPHA) == {"version": 1, "existence": "shown"}


def test_a_granted_link_leads_to_the_installation_of_its_target(isoctl, home):
    home.write(".local/share/tool/lib/data", "data")
    target = home.write(".local/share/tool/bin/tool", "#!/bin/sh\ncat ~/.local/share/tool/lib/data\n")
    target.chmod(0o755)
    home.write("bin/other")
    (home / "bin/tool").symlink_to(target)
    policy, rounds = converge(isoctl, "~/bin/tool", {"version": 1, "read": ["~/bin"]})
    assert policy["read"] == [f"{home.path}/.local/share/tool", f"{home.path}/bin"] and rounds == 2


@pytest.mark.parametrize("name", ["bin/tool", ".local/bin/tool", ".cargo/bin/tool"])
def test_an_installation_is_never_the_home_or_a_place_for_secrets(isoctl, home, name):
    program = home.write(name, "#!/bin/sh\n")
    program.chmod(0o755)
    assert isoctl.run(program, policy={}).status != 0
    policy = isoctl.json("suggest", ALPHA)
    assert policy["read"] == [str(program.parent)]
    isoctl.run(program, policy=policy).ok()


@pytest.mark.parametrize("joined", [False, True])
def test_only_the_latest_run_counts(isoctl, home, joined):
    files = [home.write(name) for name in ("first", "second")]
    if joined:
        isoctl.open({})
    for file in files:
        isoctl.run("cat", file, policy={})
    assert isoctl.json("suggest", ALPHA)["read"] == [str(files[1])]
    isoctl.run("true", policy={}).ok()
    assert isoctl.json("suggest", ALPHA) == {"version": 1}
