"""Everyday programs start inside `run` without a complaint."""

import pytest
from harness import AGENT_POLICY, settings

pytestmark = settings("run", "run-tmp-link", "run-link-user")


def quiet(result):
    assert (result.status, result.err) == (0, "")
    return result.out


@pytest.mark.parametrize(
    "command",
    [
        ["bash", "-l", "-c", "echo 42"],
        ["python3", "-c", "import json, sqlite3, ssl, tempfile; tempfile.TemporaryFile(); print(42)"],
        ["node", "-e", "require('crypto').randomUUID(); console.log('42')"],
    ],
    ids=lambda command: command[0],
)
def test_it_starts_with_nothing_on_stderr(isoctl, home, command):
    assert quiet(isoctl.run(*command, cwd=home.skills / "review")) == "42\n"


def test_git_status_works_in_a_granted_repository(isoctl, home):
    isoctl.host("sh", "-ec", "git init -q project; touch project/new", cwd=home.path).ok()
    result = isoctl.run("git", "status", "--short", policy={**AGENT_POLICY, "read": "~/project"}, cwd=home / "project")
    assert quiet(result) == "?? new\n"


def test_git_finds_no_repository_above_a_grant(isoctl, home):
    isoctl.host("git", "init", "-q", home.path).ok()
    result = isoctl.run("git", "status", cwd=home.skills / "review")
    assert result.status == 128
    assert result.err.startswith("fatal: not a git repository") and "Permission denied" not in result.err


def test_node_runs_a_skills_script_and_resolves_its_root(isoctl, home):
    home.write("package.json", "not even JSON")
    source = "const {realpathSync: real} = require('fs'), root = process.argv[2];"
    script = home.write(home.skills / "review/main.js", source + "console.log(real(root), real.native(root))")
    for root in (script.parent, "/.isoview/skills/review"):
        assert quiet(isoctl.run("node", script, root)).split() == [str(script.parent.resolve())] * 2


def test_a_command_that_does_not_exist_is_not_found_despite_ungranted_path_directories(isoctl, home):
    home.write(".local/bin/private-tool", "#!/bin/sh\n", 0o755)
    env = {"PATH": f"{home / '.local/bin'}:/no/such/bin:/usr/bin"}
    for launcher in (["bash", "-c"], ["env"], []):
        result = isoctl.run(*launcher, "private-tool" if launcher else "no-such-tool", env=env)
        assert result.status == 127 and "Permission denied" not in result.err, launcher
        assert "not found" in result.err or launcher == ["env"]
