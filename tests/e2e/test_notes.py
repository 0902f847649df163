"""What isoctl volunteers: the notes of run, log --follow, run --learn, and help with a mistyped command line."""

import json
from subprocess import PIPE

import pytest
from harness import ALPHA, BETA, Terminal, settings


@pytest.mark.parametrize("joined", [False, True])
def test_a_failure_after_refusals_gets_a_note(isoctl, home, joined):
    if joined:
        isoctl.open()
    script = 'cat "$1" 2>/dev/null; exit $2'
    failed = isoctl.sh(script, home.manifest(BETA), 3)
    assert failed.status == 3
    assert "s-beta.json" in failed.err and "isoctl log" in failed.err and "ld.so.preload" not in failed.err
    assert isoctl.sh(script, home.manifest(BETA), 3, flags=["--quiet"]).err == ""
    assert isoctl.sh(script, home.manifest(BETA), 0).err == ""
    assert isoctl.run("false").err == "", "the refusals of earlier runs are not this one's"


def test_the_note_stays_short(isoctl, home):
    note = isoctl.sh('for n in $(seq 40); do test -e "$1/$n"; done', home.path).err
    assert len(note.splitlines()) == 8 and "and 35 more" in note


def test_a_missing_read_path_is_mentioned_on_a_terminal_only(isoctl, home):
    flags = ["--read", "~/tpyo", "--read", home.skills]
    terminal = Terminal(isoctl, *isoctl.run_arguments("echo", "done", flags=flags))
    terminal.expect("done")
    assert f"{home / 'tpyo'} does not exist" in terminal.screen and str(home.skills) not in terminal.screen
    assert terminal.process.wait() == 0
    assert isoctl.run("true", flags=flags).err == ""


def test_chdir_tells_refused_from_missing(isoctl, home):
    isoctl.run("true", flags=["--chdir", home / ".ssh"]).error("PATH_REFUSED", 125)
    isoctl.run("true", flags=["--chdir", home.skills / "review/none"]).error("PATH_MISSING", 125)


@settings("run", "run-user")
def test_learn_logs_a_refused_write_and_allows_nothing(isoctl, home):
    path = home.skills / "review/SKILL.md"
    for flags, logged in (([], []), (["--learn"], [("EROFS", "read_only")])):
        assert "Read-only file system" in isoctl.sh('echo x >>"$1"', path, flags=flags).err
        assert [(entry["errno"], entry["reason"]) for entry in isoctl.logged(path)] == logged
    assert path.read_text() == "review: first edition"


def test_learn_cannot_join_a_read_only_view(isoctl):
    isoctl.open()
    assert "--learn" in isoctl.run("true", flags=["--learn"]).error("USAGE", 125)


def test_follow_prints_refusals_as_they_happen_until_the_session_ends(isoctl, home):
    view = isoctl.view()
    follower = isoctl.spawn("log", ALPHA, "--follow", "--json", stdout=PIPE)
    for name, count in (("first", 1), ("second", 1), ("first", 2)):
        view.attempt("stat", home / name)
        line = json.loads(follower.stdout.readline())
        assert (line["path"], line["count"]) == (str(home / name), count)
    view.attempt("stat", home / "last")
    view.finish()
    isoctl("close", ALPHA).ok()
    assert [json.loads(line)["path"] for line in follower.stdout] == [str(home / "last")]
    assert follower.wait() == 0
    assert isoctl("log", ALPHA, "--follow").ok().count(str(home.path)) == 3


def test_an_error_of_log_is_one_line_of_json(isoctl):
    (line,) = isoctl("log", "nope", "--json").out.splitlines()
    assert json.loads(line)["error"]["code"] == "SESSION_NOT_FOUND"


@pytest.mark.parametrize(
    "words, message",
    [
        ("lsit", 'unknown command "lsit"; did you mean "list"?'),
        ("stat", 'unknown command "stat"; did you mean "'),
        ("frobnicate", 'unknown command "frobnicate"\n'),
        ("log x --folow", "unknown option --folow; did you mean --follow?"),
        ("log x --verbose", "unknown option --verbose\n"),
        ("log x --all=yes", "--all takes no value"),
        ("run --json -- true", "run has no --json"),
        ("status", "status needs a session's ID"),
    ],
)
def test_a_slip_is_named_and_only_near_words_are_suggested(isoctl, words, message):
    assert isoctl(*words.split()).err.startswith(f"isoctl: USAGE: {message}")


def test_a_usage_line_has_no_trailing_space(isoctl):
    assert isoctl("metrics", "--help").ok().startswith("Usage: isoctl metrics\n")


def test_a_run_that_has_no_view_to_join_says_so(isoctl):
    isoctl.open()
    isoctl("close", ALPHA).ok()
    assert "is closed and no policy was given" in isoctl.run("true", policy=None).err
    assert isoctl.run("true", policy=None).err == "", "the id is now a plain run's"


def test_a_command_in_a_directory_without_a_grant_is_not_just_missing(isoctl, home):
    directory = home.write("tools/agent", "#!/bin/sh\n", 0o755).parent
    result = isoctl.run("./agent", cwd=directory)
    result.error("COMMAND_NOT_FOUND", 127)
    assert "outside every grant" in result.err
    assert "outside every grant" not in isoctl.run("./typo", cwd=directory, flags=["--read", "."]).err


def test_an_id_in_the_place_of_the_command_is_pointed_out(isoctl):
    result = isoctl("run", ALPHA, "-p", "policy.json", "--", "true")
    result.error("COMMAND_NOT_FOUND", 127)
    assert "the id after -s" in result.err


@settings("open-user")
def test_a_user_without_a_name_is_told_to_get_one(isoctl, machine):
    machine.sh("umount /etc/passwd")
    result = isoctl("open", ALPHA, "-p", isoctl.policy({}))
    assert "FUSE_UNAVAILABLE" in result.err and "add it to /etc/passwd" in result.err


def test_a_skill_with_a_relative_root_gets_its_own_hint(isoctl, home):
    home.write(home.manifest(), {"skills": [{"rootDir": "~/.agent/skills/review"}]})
    isoctl.open()
    assert "whole path" in isoctl("explain", ALPHA, "/.isoview/skills/review").out
