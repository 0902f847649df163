"""From an empty policy, isoctl suggest gets real tools working within three rounds."""

import json
import os
import subprocess
import sys

import pytest

from harness import ALPHA, settings
from harness.handoff import git

ROUNDS = 3


def pytest_project(home, project):
    home.write(project / "test_sum.py", "def test_sum():\n    assert 1 + 1 == 2\n")
    return ["pytest-3", "-q", "-p", "no:xdist"], "1 passed"


def git_commit(home, project):
    home.write(".gitconfig", "[user]\nname = Tester\nemail = tester@example.org\n")
    home.write(project / "file")
    git(project, "init")
    git(project, "add", ".")
    return ["git", "commit", "-m", "Start"], "1 file changed"


def npm_pack(home, project):
    home.write(project / "package.json", json.dumps({"name": "app", "version": "1.0.0"}))
    return ["npm", "pack", "--offline"], "app-1.0.0.tgz"


def make_build(home, project):
    home.write(project / "main.c", '#include <stdio.h>\nint main(void) { return puts("built") < 0; }\n')
    home.write(project / "Makefile", "check: main\n\t./main\nmain: main.o\n")
    return ["make", "CC=gcc"], "built"


def linked_from_the_home(home, project):
    """Laid out as pipx does it: a link on PATH to a script in a virtual environment."""
    venv = home / ".local/share/pipx/venvs/tool"
    subprocess.run([sys.executable, "-m", "venv", "--without-pip", venv], check=True)
    (packages,) = venv.glob("lib/python*/site-packages")
    home.write(packages / "tool.py", "import os\nprint(open(os.path.expanduser('~/.config/tool/greeting')).read())\n")
    home.write(".config/tool/greeting", "hello from the home")
    home.write(venv / "bin/tool", f"#!{venv}/bin/python\nimport tool\n").chmod(0o755)
    (home / ".local/bin").mkdir()
    (home / ".local/bin/tool").symlink_to(venv / "bin/tool")
    return ["tool"], "hello from the home"


@settings("run-user")
@pytest.mark.parametrize("prepare", [pytest_project, git_commit, npm_pack, make_build, linked_from_the_home])
def test_a_tool_works_within_three_rounds(isoctl, home, prepare):
    project = home / "src/org/app"
    project.mkdir(parents=True)
    private = [home.write(name) for name in (".ssh/key", "src/org/other/file", ".local/share/other/file")]
    command, expected = prepare(home, project)
    for path in [project, *project.rglob("*")]:
        os.chown(path, home.uid, home.uid)
    options = {"flags": ["--learn"], "cwd": project, "env": {"PATH": f"{home.path}/.local/bin:/usr/bin:/bin"}}
    policy = {"version": 1}
    result = isoctl.run(*command, policy=policy, **options)
    assert result.status != 0
    for _ in range(ROUNDS):
        policy = isoctl.json("suggest", ALPHA)
        result = isoctl.run(*command, policy=policy, **options)
        if result.status == 0:
            break
    assert result.status == 0 and expected in result.out, (policy, result.err)
    assert isoctl.run("cat", *private, policy=policy).out == ""
