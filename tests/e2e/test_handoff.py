"""A hand-off from the opening of its session to its commit, and the example in packaging/two-stage."""

import os
import shutil
import signal
import sqlite3
import subprocess
from contextlib import closing

import pytest
from harness import ALPHA, BETA, SOURCE, USER, settings, wait_until
from harness.handoff import REF, addition, git
from harness.schemas import validator

PLANT = """
printf '#!/bin/sh\\ntouch %s\\ncat\\n' "$1" >.git/planted; chmod +x .git/planted; mkdir -p .git/hooks .git/info
for hook in pre-commit commit-msg post-commit pre-push reference-transaction; do cp .git/planted .git/hooks/$hook; done
echo '* filter=planted' >.git/info/attributes
git config filter.planted.smudge "$PWD/.git/planted"; git config user.name Planted
"""


def sql(isoctl, statement):
    with closing(sqlite3.connect(isoctl.state_dir / "state.db")) as database:
        database.executescript(statement)


def identity(handoff):
    return git(handoff.repo, "log", "-1", "--format=%an <%ae>, %cn <%ce>", "fix").decode().strip()


@settings("run", "open-link", "run-tmp-owner")
def test_a_session_leaves_its_change_and_it_is_published_once(isoctl, handoff, home):
    isoctl.sh('printf %s "$2" >"$1/change.patch"', handoff.out, addition("src/a"), policy=handoff.policy()).ok()
    view = isoctl.enter(handoff.policy())
    view.exec(f"open('{handoff.out}/message', 'w').write('Fix it')")
    assert view.refusal(home / "out" / BETA) == "EACCES"
    handoff.refusal("SESSION_ALIVE", 75)
    isoctl("close", ALPHA, "--force").ok()

    before = handoff.files()
    assert handoff.collect("--dry-run") == {"commit": None, "files": ["src/a"], "ref": REF}
    assert handoff.files() == before
    first = handoff.collect()
    assert first == {"commit": handoff.tip(), "files": ["src/a"], "ref": REF}
    assert identity(handoff) == "isoview <isoview@localhost>, isoview <isoview@localhost>"
    handoff.leave(addition("src/b"))
    assert handoff.collect() == handoff.collect("--dry-run") == handoff.collect("--discard") == first
    assert isoctl("collect", ALPHA).ok() == f"published {handoff.tip()} on {REF}\n  src/a\n"


@settings("run-user")
def test_an_ordinary_user_collects_with_the_installed_programs(handoff):
    subprocess.run(["chown", "-R", str(USER), handoff.repo], check=True)
    handoff.run()
    handoff.leave()
    assert handoff.collect()["commit"] == (handoff.repo / REF).read_text().strip() != handoff.base


def test_a_started_session_is_collected_once_it_is_stopped(isoctl, handoff):
    isoctl("start", ALPHA, "-p", isoctl.policy(handoff.policy()), "--", "sleep", "1000").ok()
    isoctl.callback(isoctl, "stop", ALPHA)
    handoff.leave()
    handoff.refusal("SESSION_ALIVE", 75)
    isoctl("start", ALPHA, "-p", isoctl.policy({"write": "~"}), "--", "true").error("POLICY_INVALID", 65)
    handoff.refusal("SESSION_ALIVE", 75)
    isoctl("stop", ALPHA).ok()
    assert handoff.collect()["commit"] == handoff.tip()


def test_racing_collects_make_one_commit(isoctl, handoff):
    handoff.run()
    handoff.leave()
    racers = [isoctl.spawn("collect", ALPHA, stdout=subprocess.PIPE, text=True) for _ in range(4)]
    assert {racer.communicate()[0].split()[1] for racer in racers} == {handoff.tip()}
    assert handoff.tip("^") == handoff.base


def test_nothing_that_the_session_or_the_operator_configured_runs(isoctl, handoff, home, top):
    marker = top / "ran"
    home.write(".gitconfig", "[user]\nname = Operator\nemail = operator@example.org\n")
    script = f'cd "$2"; git init -q; {PLANT} cp -r .git/hooks "$3"; cp .git/config "$4"'
    policy = {**handoff.policy(allow=[".", ".gitattributes"]), "write": "~/.gitconfig"}
    isoctl.sh(script, marker, handoff.out, handoff.out, home / ".gitconfig", policy=policy).ok()
    assert "Planted" in (home / ".gitconfig").read_text()
    shutil.copytree(handoff.out / "hooks", handoff.repo / "hooks")
    git(handoff.repo, "config", "core.autocrlf", "true")
    git(handoff.repo, "config", "filter.planted.clean", handoff.out / ".git/planted")
    handoff.leave(addition(".gitattributes", "* text ident filter=planted\n") + addition("a", "$Id: x $\r\n"))

    handoff.collect(cwd=handoff.out, env={"PATH": "/nowhere", "GIT_DIR": ".git", "GIT_COMMITTER_NAME": "Stage two"})
    assert not marker.exists()
    assert git(handoff.repo, "cat-file", "blob", "fix:a") == b"$Id: x $\r\n"
    assert identity(handoff) == "Operator <operator@example.org>, Stage two <operator@example.org>"


def test_the_first_terms_hold_until_they_are_collected(handoff):
    handoff.run()
    handoff.leave(addition("other"))
    handoff.run(allow=".")
    assert handoff.violations() == {"other": "outside_allow"}
    handoff.leave()
    first = handoff.collect()["commit"]

    handoff.run(allow=".")
    handoff.refusal("HANDOFF_BAD_PATCH")
    handoff.leave(addition("other"))
    assert (handoff.collect()["commit"], first) == (handoff.tip(), handoff.tip("^"))


def test_prune_spares_a_hand_off_until_it_is_collected(isoctl, handoff):
    handoff.run()
    handoff.leave()
    assert isoctl.json("prune", "--older-than", "0s")["pruned"] == []
    handoff.collect()
    assert isoctl("prune", "--older-than", "0s").ok() == f"forgot {ALPHA}\n"


def test_a_ref_that_moved_is_left_alone_until_the_hand_off_is_discarded(handoff):
    handoff.run()
    handoff.leave()
    git(handoff.clone, "commit", "--allow-empty", "-m", "Meanwhile")
    git(handoff.clone, "push", handoff.repo, "fix")
    moved = handoff.tip()
    handoff.run()
    handoff.refusal("HANDOFF_REF_MOVED", 75)
    git(handoff.repo, "update-ref", "-d", REF)
    handoff.refusal("HANDOFF_REF_MOVED", 75)
    git(handoff.repo, "update-ref", REF, moved)

    handoff.isoctl("collect", ALPHA, "--discard", "--dry-run").error("USAGE", 64)
    assert handoff.collect("--discard")["commit"] is None
    handoff.refusal("HANDOFF_NOT_FOUND", 66)
    handoff.run()
    assert (handoff.collect()["commit"], moved) == (handoff.tip(), handoff.tip("^"))


@pytest.mark.parametrize("linked", [False, True])
def test_a_branch_that_is_checked_out_is_not_moved(handoff, home, linked):
    tree = home / "linked" if linked else handoff.clone
    if linked:
        git(handoff.repo, "worktree", "add", tree, "fix")
    else:
        handoff.repo = tree
    handoff.run()
    handoff.leave()
    handoff.refusal("HANDOFF_REF_CHECKED_OUT", 75)
    git(tree, "checkout", "--detach")
    assert handoff.collect()["commit"] == handoff.tip()


@pytest.mark.parametrize("moved", [False, True])
def test_a_collect_that_stopped_around_the_move_of_the_ref_is_finished_by_the_next(isoctl, handoff, moved):
    handoff.run()
    handoff.leave()
    # The last write fails, which leaves what a kill just before it would.
    stop = "BEFORE UPDATE ON handoffs WHEN NEW.state != 'publishing' BEGIN SELECT RAISE(ABORT, 'stop'); END"
    sql(isoctl, f"CREATE TRIGGER stop {stop}")
    if not moved:
        (handoff.repo / f"{REF}.lock").touch()
    assert isoctl("collect", ALPHA).status != 0
    assert (handoff.tip() != handoff.base) == moved
    sql(isoctl, "DROP TRIGGER stop")
    (handoff.repo / f"{REF}.lock").unlink(missing_ok=True)

    isoctl.run("true", policy=handoff.policy()).error("HANDOFF_INTERRUPTED", 125)
    assert (handoff.collect()["commit"], handoff.base) == (handoff.tip(), handoff.tip("^"))
    handoff.run()


def test_a_process_that_outlives_its_view_holds_the_collect_back(isoctl, handoff):
    arguments = isoctl.run_arguments("sh", "-c", "echo up; read line", policy=handoff.policy())
    run = isoctl.spawn(*arguments, stdin=subprocess.PIPE, stdout=subprocess.PIPE)
    assert run.stdout.readline() == b"up\n"
    handoff.leave()
    worker = isoctl.status()["server"]["pid"]
    keeper = int(isoctl.host("sed", "-n", "s/^PPid://p", f"/proc/{worker}/status").ok())
    run.send_signal(signal.SIGSTOP)
    os.kill(keeper, signal.SIGKILL)
    wait_until(lambda: isoctl.status()["state"] == "dead")
    handoff.refusal("SESSION_ALIVE", 75)
    run.send_signal(signal.SIGCONT)
    run.wait()
    assert handoff.collect()["commit"] == handoff.tip()


@pytest.mark.parametrize("swapped", ["out", f"out/{ALPHA}"])
def test_a_directory_that_became_a_link_is_not_followed(handoff, home, swapped):
    handoff.run()
    handoff.leave()
    (home / swapped).symlink_to((home / swapped).rename(home / "elsewhere"))
    assert "link" in handoff.refusal("HANDOFF_BAD_FILE")["message"]


def test_a_directory_is_not_made_behind_a_link_of_a_session(isoctl, handoff, home, work):
    (work / "link").symlink_to(home.directory("private"))
    policy = isoctl.policy({**handoff.policy(dir="~/work/link/out"), "write": "~/work"})
    assert "link" in isoctl("open", ALPHA, "-p", policy).error("POLICY_INVALID", 65)
    assert not (home / "private/out").exists()


def test_a_repository_that_the_session_can_write_is_refused(isoctl, handoff, home, work):
    (work / "link").symlink_to(handoff.repo)
    git(home.path, "clone", "--bare", "--shared", handoff.repo, "borrower.git")
    git(home.path, "clone", "--bare", "--shared", "borrower.git", "second.git")
    git(handoff.repo, "worktree", "add", "--detach", home / "linked")
    for rules, terms in [
        ({"write": "~"}, {}),
        ({"write": "~/*.git/hooks"}, {}),
        ({"write": "~/app.git/refs/heads/fix"}, {}),
        ({"bind": {"path": "~/app.git/objects", "write": True}}, {}),
        ({"session_db": {"path": "~/app.git/config", "mode": "private"}}, {}),
        ({}, {"dir": "~/app.git/out"}),
        ({"write": "~/work"}, {"repo": "~/work/link"}),
        ({"write": "~/app.git"}, {"repo": "~/linked"}),
        ({"write": "~/app.git"}, {"repo": "~/second.git"}),
    ]:
        policy = isoctl.policy({**handoff.policy(**terms), **rules})
        assert "could write" in isoctl("open", ALPHA, "-p", policy).error("POLICY_INVALID", 65), (rules, terms)
    assert not handoff.out.exists() and isoctl.json("list") == []
    isoctl.run("true", policy={**handoff.policy(), "write": "~", "read": "~/app.git"}).ok()


def test_no_later_policy_can_write_the_stored_repository(isoctl, handoff):
    isoctl.open(handoff.policy())
    isoctl("update", ALPHA, "-p", isoctl.policy({**handoff.policy(), "write": "~"})).error("POLICY_INVALID", 65)
    isoctl("update", ALPHA, "-p", isoctl.policy(handoff.policy(allow="."))).error("POLICY_NEEDS_RESTART", 75)
    isoctl("close", ALPHA).ok()
    isoctl.run("true", policy={"write": "~"}).error("POLICY_INVALID", 125)
    isoctl.open({"write": "~/work"})
    isoctl("update", ALPHA, "-p", isoctl.policy({"write": "~"})).error("POLICY_INVALID", 65)


def test_bad_terms_are_refused_before_anything_is_made(isoctl, handoff):
    git(handoff.repo, "symbolic-ref", "refs/heads/alias", REF)
    for key, values in {
        "repo": ["~/nothing", "~/clone/src", "~/*.git"],
        "ref": ["fix", "refs/heads/none", "refs/heads/alias", "refs/../HEAD"],
        "allow": [[], [""], ["/src"], ["src/../.."], ["~/src"], [1]],
        "dir": [isoctl.state_dir / "out"],
        "max_files": [-1],
        "message_pattern": ["("],
    }.items():
        for value in values:
            policy = isoctl.policy(handoff.policy(**{key: value}))
            assert key in isoctl("open", ALPHA, "-p", policy).error("POLICY_INVALID", 65), value
    assert not handoff.out.exists()
    handoff.refusal("SESSION_NOT_FOUND", 66)


def test_check_looks_at_the_repository_unless_that_needs_an_id(isoctl, handoff):
    isoctl("check", isoctl.policy({**handoff.policy(), "write": "~"})).error("POLICY_INVALID", 65)
    isoctl("check", isoctl.policy(handoff.policy(ref="refs/heads/${session}"))).ok()
    assert not handoff.out.parent.exists()


def test_spellings_of_the_same_terms_have_one_digest(isoctl, handoff):
    spelled = handoff.policy(repo="~/app.git/", allow=["./src/", "src/**"], refuse=[], max_added_bytes=1 << 20)
    validator("policy").validate({"version": 1, **spelled})
    assert isoctl.open(handoff.policy()) == isoctl.open(spelled)


def test_the_two_stage_example(isoctl, handoff, home, top):
    example, marker = shutil.copytree(SOURCE / "packaging/two-stage", top / "example"), top / "ran"
    env = {"PATH": f"{isoctl.program.parent}:{isoctl.env['PATH']}", "PUSH_TOKEN": "secret"}
    job = f"""{PLANT}
        {{ echo "token: ${{PUSH_TOKEN-none}}"; cat "$2" 2>/dev/null || echo "key: none"; }} >src/seen
        echo 'fix: report what I saw' >"$MESSAGE"; sleep 1000 >/dev/null 2>&1 &"""
    isoctl.host(example / "execute", "j1", handoff.repo, "sh", "-ec", job, "sh", marker, home.key, env=env).ok()
    git_remote = top / "remote.git"
    git(top, "init", "--bare", git_remote)
    isoctl.host(example / "publish", "j1", git_remote, env=env).ok()
    assert git(git_remote, "show", "agent/j1:src/seen") == b"token: none\nkey: none\n"
    assert (home / "work/j1/.git/hooks/pre-push").exists() and not marker.exists()

    job = "echo changed >README; echo 'fix: more' >$MESSAGE"
    isoctl.host(example / "execute", "j2", handoff.repo, "sh", "-c", job, env=env).ok()
    isoctl.host(example / "publish", "j2", git_remote, env=env).error("HANDOFF_FOOTPRINT", 77)
    assert git(git_remote, "branch").split() == [b"agent/j1"]
