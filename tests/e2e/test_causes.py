"""The note of run names the real cause of a failure, and the program that another has replaced."""

import pytest
from harness import ALPHA, settings

SCRIPT = "#!/bin/sh\necho own\n"


@pytest.fixture
def own_path(home):
    """An environment whose PATH starts with ~/bin, which has `helper` and an `uname` of its own."""
    for name in ("helper", "uname"):
        home.write(f"bin/{name}", SCRIPT, 0o755)
    return {"PATH": f"{home / 'bin'}:/usr/bin:/bin"}


def first_cause(result):
    lines = result.err.splitlines()
    return lines[lines.index("isoctl: the command failed, and had been refused:") + 1]


def test_a_hidden_gitconfig_is_named_if_the_host_has_one(isoctl, home, work):
    def commit():
        script = "git init -q && git -c user.useConfigOnly=true commit --allow-empty -m first"
        return isoctl.sh(script, policy={"write": "~/work"}, cwd=work)

    (home / ".gitconfig").unlink()
    assert f"{home / '.gitconfig'} (" not in commit().err
    assert ".gitconfig" not in isoctl("log", ALPHA).ok()
    home.write(".gitconfig", "[user]\nname = A\nemail = a@example.org\n")
    result = commit()
    assert str(home / ".gitconfig") in first_cause(result) and "--profile dev" in result.err
    assert str(home / ".gitconfig") in isoctl("log", ALPHA).ok()


def test_what_the_host_has_comes_before_what_it_lacks(isoctl, home):
    home.write("data")
    result = isoctl.sh('test -e /run; test -e ~/data; for n in $(seq 9); do test -e ~/"$n"; done')
    assert str(home / "data") in first_cause(result)
    assert "seldom the cause: /run" in result.err


def test_an_absent_rule_is_a_cause_only_where_the_host_has_the_name(isoctl, home):
    policy = {"absent": "~/notes"}
    assert isoctl.sh("test -e ~/notes", policy=policy).err == ""
    home.write("notes")
    assert "the host has it" in first_cause(isoctl.sh("test -e ~/notes", policy=policy))


@pytest.mark.parametrize("name, points", [("pytest.cfg", True), (".toolrc", True), ("data", False), (".ssh", False)])
def test_the_dev_profile_is_offered_for_missing_names_and_settings(isoctl, home, name, points):
    home.write("data")
    home.write(".toolrc")
    result = isoctl.run("cat", home / name)
    assert str(home / name) in first_cause(result)
    assert ("--profile dev" in result.err) == points


def test_the_dev_profile_is_not_offered_where_existence_is_shown(isoctl, home):
    result = isoctl.run("cat", home.write(".toolrc"), policy={"existence": "shown"})
    assert ".toolrc" in first_cause(result) and "--profile dev" not in result.err


@pytest.mark.parametrize("joined", [False, True])
def test_a_command_in_a_hidden_path_directory_is_refused(isoctl, home, own_path, cleanup, joined):
    if joined:
        isoctl("open", ALPHA, "-p", isoctl.policy({}), env=own_path).ok()
        cleanup.callback(isoctl, "close", ALPHA)
    assert str(home / "bin/helper") in isoctl.run("helper", policy={}, env=own_path).error("COMMAND_REFUSED", 126)
    assert [line["op"] for line in isoctl.logged(home / "bin/helper")] == ["exec"]
    suggested = isoctl.json("suggest", ALPHA)
    assert "write" not in suggested
    assert isoctl.run("helper", policy=suggested, env=own_path, session="next").ok() == "own\n"
    assert "helper" not in isoctl.run("cat", "/.isoview/denials.jsonl", policy={}, env=own_path).ok()
    isoctl.run("nowhere", policy={}, env=own_path).error("COMMAND_NOT_FOUND", 127)


@settings("run", "run-user")
def test_a_replaced_program_gets_one_line_although_the_run_succeeds(isoctl, home, own_path):
    for command in (["uname"], ["sh", "-c", "uname -s"]):
        result = isoctl.run(*command, env=own_path)
        (line,) = result.err.splitlines()
        assert result.ok() == "Linux\n" and str(home / "bin/uname") in line and "/usr/bin/uname" in line
    assert isoctl.run("uname", env=own_path, flags=["--quiet"]).err == ""
    assert isoctl.run("uname", env=own_path, flags=["--read", "~/bin"]).err == ""
    assert isoctl.run("echo", "uname", env=own_path).err == ""
    (home / "bin/id").symlink_to("/usr/bin/id")
    assert isoctl.run("id", env=own_path).err == ""


def test_a_program_that_a_child_wanted_is_named(isoctl, home, work, own_path):
    script = home.write("work/build", "#!/bin/sh\nhelper --all\n", 0o755)
    home.write("work/Makefile", "all:\n\thelper --all\n")
    for command in (["sh", "-c", "true && helper"], [script], ["make"]):
        result = isoctl.run(*command, policy={"read": "~/work"}, env=own_path, cwd=work)
        assert f"{home / 'bin/helper'} (on PATH" in first_cause(result)
    unspoken = isoctl.run("sh", "-c", "a=hel; ${a}per", env=own_path)
    assert f"{home / 'bin'} (on PATH and hidden; it has uname, helper)" in first_cause(unspoken)


@pytest.mark.parametrize("policy", [{}, {"existence": "shown", "private": [{"path": "~/.*", "only_new": True}]}])
def test_hidden_path_directories_that_were_not_wanted_take_one_line_at_most(isoctl, home, own_path, policy):
    env = {"PATH": f"{home / 'bin'}:{home.directory('more')}:{own_path['PATH']}"}
    (line,) = isoctl.run("env", "false", policy=policy, env=env).err.splitlines()
    assert line.endswith(f"on PATH, {home / 'bin'}, {home / 'more'}")
    assert isoctl.run("false", policy=policy, env=env).err == "", "no child searched PATH"


@pytest.mark.parametrize("key", ["scratch", "private"])
def test_a_covered_directory_is_named_where_it_may_be_the_cause(isoctl, home, key):
    home.write(".tool/model")
    home.write("data/input")
    assert isoctl.run("false", policy={key: "~/.tool"}).err == ""
    assert "isoctl" not in isoctl.sh("cat ~/.tool/other", policy={key: "~/.tool"}).err
    wanted = first_cause(isoctl.sh("cat ~/.tool/model", policy={key: "~/.tool"}))
    assert str(home / ".tool/model") in wanted and f'"{key}"' in wanted
    assert str(home / "data") in first_cause(isoctl.run("false", policy={key: "~/data"}))


@pytest.mark.parametrize("script", ["rm -r old", "mkdir new && mv -T new old"])
def test_the_entry_behind_enotempty_is_named_to_the_operator_only(isoctl, home, work, script):
    home.write("work/old/key.pem")
    policy = {"write": "~/work", "deny": "**/*.pem"}
    result = isoctl.sh(f"{script} || {{ cat /.isoview/denials.jsonl; exit 1; }}", policy=policy, cwd=work)
    assert "ENOTEMPTY" in first_cause(result) and str(work / "old/key.pem") in first_cause(result)
    assert "ENOTEMPTY" in result.out and ".pem" not in result.out


def test_an_enotempty_that_the_listing_explains_is_not_logged(isoctl, home, work):
    home.write("work/old/key.pem")
    home.write("work/old/visible")
    result = isoctl.run("rmdir", "old", policy={"write": "~/work", "deny": "**/*.pem"}, cwd=work)
    assert "not empty" in result.err and isoctl.logged(work / "old") == []
