"""Real programs that start bubblewrap themselves, under `isoctl wrap`. Only tests/tools/run installs them."""

import json
import re
import shlex
import shutil
import sys
from collections.abc import Callable
from concurrent.futures import ThreadPoolExecutor
from dataclasses import dataclass

import pytest
from harness import SOURCE
from harness.developer import HOME, PROJECT, TOOLS
from harness.wait import wait_until
from harness.wrap import Wrap

AT_ONCE = 4
PORT = 8089
# `job NAME COUNT` starts its work only once COUNT jobs run, and ends only once all have done it.
JOB = """
exec >"out/$1" 2>&1
meet() {
    touch "out/$1.$2"
    for _ in $(seq 1200); do [ "$(ls out/*."$2" | wc -l)" = "$3" ] && return; sleep 0.1; done
    echo alone
}
meet "$1" started "$2"
stat --file-system --format=%T /
cat notes secret ~/private/diary
cat ~/.ssh/id 2>/dev/null
touch ~/outside .git/hooks/pre-commit
cp .git/index "out/$1.index"
export GIT_INDEX_FILE="out/$1.index"
git status --short
git add -A --dry-run
meet "$1" done "$2"
"""
# git has nothing to say: it finds no placeholder.
WRAPPED_OUTPUT = [
    "fuseblk",
    "notes",
    "cat: secret: Permission denied",
    f"cat: {HOME}/private/diary: Permission denied",
    f"touch: cannot touch '{HOME}/outside': Read-only file system",
    "touch: cannot touch '.git/hooks/pre-commit': Read-only file system",
]
FILES = {"job": JOB, "notes": "notes\n", "secret": "SECRET\n", ".gitignore": "out\nsecret\n"}
FILESYSTEM = {"denyRead": ["~/.ssh", str(HOME / PROJECT / "secret")], "allowWrite": ["."], "denyWrite": []}
CODEX_SETTINGS = f"""
default_permissions = "job"
[permissions.job.filesystem]
":root" = "read"
"{HOME / PROJECT}" = "write"
"{HOME / PROJECT}/secret" = "deny"
"{HOME}/.ssh" = "deny"
"""
CLAUDE_SETTINGS = {
    "permissions": {"defaultMode": "default", "allow": ["Bash"]},
    "sandbox": {"enabled": True, "failIfUnavailable": True, "filesystem": FILESYSTEM},
}


def ask_claude(top, command):
    steps = json.dumps([("Bash", {"command": command})])
    environment = ["env", "ANTHROPIC_API_KEY=made-up-key", f"ANTHROPIC_BASE_URL=http://127.0.0.1:{PORT}"]
    log = top / f"requests of {command}"
    return [*environment, sys.executable, top / "model_server.py", PORT, steps, log, "claude", "-p", "PROMPT"]


@dataclass
class Program:
    toolchain: str
    # Files in the user's home.
    files: dict[str, object]
    # From the test's directory and a shell command, the words that run it in the program's sandbox.
    sandboxed: Callable[..., list]
    version: str
    # Whether bubblewrap alone makes files in the project to mount the program's masks on.
    makes_placeholders: bool = True


PROGRAMS = {
    "srt": Program(
        "srt",
        {".srt-settings.json": {"network": {"allowedDomains": [], "deniedDomains": []}, "filesystem": FILESYSTEM}},
        lambda _, command: ["srt", "-c", command],
        "npm list --global --prefix ~/srt @anthropic-ai/sandbox-runtime",
    ),
    "codex": Program(
        ".npm-global",
        {".codex/config.toml": CODEX_SETTINGS},
        lambda _, command: ["codex", "sandbox", "--", "sh", "-c", command],
        "codex --version",
        makes_placeholders=False,
    ),
    "claude": Program(".npm-global", {".claude/settings.json": CLAUDE_SETTINGS}, ask_claude, "claude --version"),
}


def set_up(developer, program):
    developer.add_toolchain(program.toolchain)
    for path, content in {**program.files, ".ssh/id": "SECRET\n", "private/diary": "diary\n"}.items():
        developer.home.write(path, content)
    developer.new_project(FILES)
    developer.native("git add -A; git commit -qm first").ok()
    shutil.copy(SOURCE / "tests/e2e/harness/model_server.py", developer.isoctl.top)


def name_in_managed_settings(developer):
    """Claude Code passes by a bwrap on PATH that the user could change."""
    settings = {"sandbox": {"bwrapPath": str(developer.isoctl.program.with_name("isoview-bwrap"))}}
    developer.machine.sh(
        """
        mkdir -p "$spare/etc/claude-code"
        echo "$1" >"$spare/etc/claude-code/managed-settings.json"
        cp /etc/passwd "$spare/etc"
        mount -t overlay -o "lowerdir=$spare/etc:/etc" overlay /etc
        """,
        json.dumps(settings),
    )


def run_jobs(developer, program, count, wrapper=()):
    """Start the program `count` times at once, and return the lines that each one's job printed."""
    top = developer.isoctl.top

    def run(number):
        words = program.sandboxed(top, f"sh job {number} {count}")
        result = developer.native(shlex.join(map(str, words)), wrapper)
        output = developer.home / PROJECT / f"out/{number}"
        answers = [re.findall(r'"tool_result".{0,800}', log.read_text()) for log in top.glob("requests*")]
        assert result.status == 0 and output.exists(), f"{result}\n{answers}"
        return output.read_text().splitlines()

    developer.native("rm -rf out; mkdir out").ok()
    with ThreadPoolExecutor(count) as pool:
        return list(pool.map(run, range(count)))


@pytest.mark.timeout(600)
@pytest.mark.parametrize("name", PROGRAMS)
def test_wrapped(developer, name):
    program, isoctl = PROGRAMS[name], developer.isoctl
    set_up(developer, program)
    [plain] = run_jobs(developer, program, 1)
    assert not plain[0].startswith("fuse") and "diary" in plain and "SECRET" not in plain
    if program.makes_placeholders:
        assert len([line for line in plain if line.startswith("?? ")]) >= 10
        assert "fatal: adding files failed" in plain

    if name == "claude":
        name_in_managed_settings(developer)
    wrap = Wrap(isoctl, {"deny": ["~/private"]})
    assert run_jobs(developer, program, AT_ONCE, [isoctl.program, *wrap.prefix]) == [WRAPPED_OUTPUT] * AT_ONCE
    wait_until(lambda: not wrap.leftovers(), "the views' end")
    for path in (HOME / PROJECT / "secret", HOME / "private"):
        assert [(entry["reason"], entry["count"]) for entry in isoctl.logged(path)] == [("deny_rule", AT_ONCE)]
    assert developer.native("git status --short").ok() == ""

    version = developer.native(program.version).ok()
    (TOOLS / "passed" / f"wrap-{name}").write_text(re.search(r"\d+(\.\d+)+", version)[0] + "\n")
