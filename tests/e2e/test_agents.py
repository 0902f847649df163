"""The real agent programs under their profiles, against a scripted model. Only tests/tools/run installs them."""

import json
import re
import shlex
import shutil
import sys
from collections.abc import Callable
from dataclasses import dataclass, field

import pytest
from harness import SOURCE
from harness.developer import PROJECT, TOOLS

PORT = 8089
URL = f"http://127.0.0.1:{PORT}"
KEY = "made-up-key"
SKILL = "---\nname: review\ndescription: SKILL-SUMMARY\n---\nSKILL-BODY\n"
WARNING = re.compile(r"EACCES|EPERM|EROFS|permission denied|not permitted|read-only file", re.IGNORECASE)


@dataclass
class Program:
    start: str
    resume: str
    env: dict[str, str]
    # Files in the user's home: the settings, a stored login and an earlier conversation.
    files: dict[str, object]
    skills: str
    # The tool calls that load the skill, replace "old" by "new" in a file, and run a command.
    load_skill: Callable[[str], tuple]
    edit: Callable[[str], list[tuple]]
    shell: Callable[[str], tuple]
    # The command, and the files in the project, that turn on the program's own sandbox.
    sandboxed: str = ""
    sandbox_files: dict[str, object] = field(default_factory=dict)


PATCH = "apply_patch <<'END'\n*** Begin Patch\n*** Update File: {}\n@@\n-old\n+new\n*** End Patch\nEND"
CODEX_SETTINGS = f"""
model = "scripted"
model_provider = "scripted"
model_providers.scripted = {{name = "scripted", base_url = "{URL}/v1", env_key = "OPENAI_API_KEY"}}
"""
# Claude Code masks these paths. Where it cannot look at one, it masks the whole home in its place.
CLAUDE_MASKS = ["~/.aws", "~/.azure", "~/.config/gcloud", "~/.gnupg", "~/.ssh", "~/.vault-token"]
CLAUDE_SANDBOX = {"enabled": True, "failIfUnavailable": True, "filesystem": {"allowRead": CLAUDE_MASKS}}
PROGRAMS = {
    "claude": Program(
        start="claude -p",
        resume="claude --continue -p",
        sandboxed="claude --settings sandbox.json -p",
        sandbox_files={"sandbox.json": {"sandbox": CLAUDE_SANDBOX}},
        env={"ANTHROPIC_API_KEY": KEY, "ANTHROPIC_BASE_URL": URL},
        files={
            ".claude/settings.json": {"permissions": {"defaultMode": "default", "allow": ["Bash", "Edit", "Skill"]}},
            ".claude/.credentials.json": {"claudeAiOauth": {"accessToken": "HOST-ONLY"}},
            ".claude/history.jsonl": {"display": "HOST-ONLY"},
            ".claude.json": {"userID": "HOST-ONLY"},
        },
        skills=".claude/skills",
        load_skill=lambda _: ("Skill", {"skill": "review"}),
        edit=lambda path: [
            ("Read", {"file_path": path}),
            ("Edit", {"file_path": path, "old_string": "old", "new_string": "new"}),
        ],
        shell=lambda command: ("Bash", {"command": command}),
    ),
    "codex": Program(
        start="codex exec --sandbox danger-full-access",
        resume="codex exec --sandbox danger-full-access resume --last",
        sandboxed="codex exec --sandbox workspace-write",
        env={"OPENAI_API_KEY": KEY},
        files={
            ".codex/config.toml": CODEX_SETTINGS,
            ".codex/auth.json": {"OPENAI_API_KEY": "HOST-ONLY"},
            ".codex/history.jsonl": {"text": "HOST-ONLY"},
        },
        skills=".codex/skills",
        load_skill=lambda path: ("exec_command", {"cmd": f"cat {path}"}),
        edit=lambda path: [("exec_command", {"cmd": PATCH.format(path)})],
        shell=lambda command: ("exec_command", {"cmd": command, "yield_time_ms": 30000}),
    ),
    "gemini": Program(
        start="gemini --yolo -p",
        resume="gemini --yolo --resume latest -p",
        sandboxed="gemini --yolo -p",
        sandbox_files={".gemini/settings.json": {"security": {"toolSandboxing": True}}},
        env={"GEMINI_API_KEY": KEY, "GOOGLE_GEMINI_BASE_URL": URL, "GEMINI_CLI_TRUST_WORKSPACE": "true"},
        files={
            ".gemini/settings.json": {
                "security": {"auth": {"selectedType": "gemini-api-key"}},
                "model": {"name": "gemini-2.5-pro"},
            },
            ".gemini/oauth_creds.json": {"access_token": "HOST-ONLY"},
            ".gemini/tmp/app/logs.json": ["HOST-ONLY"],
        },
        skills=".gemini/skills",
        load_skill=lambda _: ("activate_skill", {"name": "review"}),
        edit=lambda path: [
            ("replace", {"file_path": path, "instruction": "Renew", "old_string": "old", "new_string": "new"})
        ],
        shell=lambda command: ("run_shell_command", {"command": command}),
    ),
    "opencode": Program(
        start="opencode run",
        resume="opencode run --continue",
        env={"ANTHROPIC_API_KEY": KEY},
        files={
            ".config/opencode/opencode.json": {
                "model": "anthropic/scripted",
                "provider": {"anthropic": {"options": {"baseURL": f"{URL}/v1"}, "models": {"scripted": {}}}},
            },
            ".local/share/opencode/auth.json": {"anthropic": {"type": "api", "key": "HOST-ONLY"}},
            ".local/state/opencode/prompt-history.jsonl": {"input": "HOST-ONLY"},
        },
        skills=".config/opencode/skills",
        load_skill=lambda _: ("skill", {"name": "review"}),
        edit=lambda path: [
            ("read", {"filePath": path}),
            ("edit", {"filePath": path, "oldString": "old", "newString": "new"}),
        ],
        shell=lambda command: ("bash", {"command": command, "description": "Run it"}),
    ),
}


class Agent:
    """One program, installed and set up in a user's home, in a repository with a .env file."""

    def __init__(self, developer, name):
        self.developer, self.name, self.program = developer, name, PROGRAMS[name]
        self.isoctl, home = developer.isoctl, developer.home
        developer.add_toolchain(".npm-global")
        for path, content in self.program.files.items():
            home.write(path, content)
        home.write(f"{self.program.skills}/review/SKILL.md", SKILL)
        developer.new_project({"notes": "old\n", ".env": "TOKEN=PROJECT-SECRET\n", ".gitignore": ".env\n"})
        developer.native("git add -A; git commit -qm first").ok()
        self.isoctl.env.update(self.program.env)
        self.server = shutil.copy(SOURCE / "tests/e2e/harness/model_server.py", self.isoctl.top)

    def run(self, session):
        return [self.isoctl.program, "run", "-s", session, "--profile", self.name, "--"]

    def ask(self, session, command, prompt, steps=()):
        """Run the program to its end, and return all that it sent to the model."""
        log = self.isoctl.top / "requests.jsonl"
        server = [sys.executable, self.server, PORT, json.dumps(steps), log]
        result = self.developer.native(f"exec {command} {shlex.quote(prompt)}", [*server, *self.run(session)])
        print(result.out, result.err, self.isoctl("log", session).out, sep="\n")
        assert "All done." in result.ok()
        # Some programs repeat what the commands printed.
        lines = (result.out + result.err).splitlines()
        assert not [
            line for line in lines if WARNING.search(line) and not line.startswith(("cat: ", "touch: ", "fatal: "))
        ]
        sent = log.read_text()
        assert KEY in sent and "HOST-ONLY" not in sent and "PROJECT-SECRET" not in sent
        return sent

    def search(self, session, text):
        """The files that hold the text, of all that the session can read outside the system and the programs."""
        private = self.isoctl.json("policy", "--profile", self.name, cwd=self.isoctl.env["HOME"] / PROJECT)["private"]
        places = " ".join(path for path in private if isinstance(path, str))
        script = f"grep -rlsF {text} {places} . /tmp /var/tmp /.isoview {self.isoctl.state_dir} || true"
        return self.developer.native(script, self.run(session)).ok()


def statuses(sent):
    """The exit status of each command that ended with `; echo status=$?`."""
    return re.findall(r"status=(\d+)", sent.splitlines()[-1])


@pytest.mark.timeout(600)
@pytest.mark.parametrize("name", PROGRAMS)
def test_agent(developer, name):
    agent = Agent(developer, name)
    program, home = agent.program, developer.isoctl.env["HOME"]
    steps = [
        program.load_skill(f"{home}/{program.skills}/review/SKILL.md"),
        *program.edit(f"{home}/{PROJECT}/notes"),
        program.shell("git commit -qam second"),
        program.shell("cat .env"),
    ]
    sent = agent.ask("one", program.start, "FIRST-PROMPT", steps)
    assert "SKILL-SUMMARY" in sent.partition("SKILL-BODY")[0] and "SKILL-BODY" in sent
    assert "cat: .env: Permission denied" in sent
    assert developer.native("git show HEAD:notes; git status --short").ok() == "new\n"

    sent = agent.ask("one", program.resume, "SECOND-PROMPT")
    assert "FIRST-PROMPT" in sent and "SECOND-PROMPT" in sent

    assert "FIRST-PROMPT" not in agent.ask("two", program.start, "THIRD-PROMPT")
    assert agent.search("one", "FIRST-PROMPT") and agent.search("two", "THIRD-PROMPT")
    assert not agent.search("two", "FIRST-PROMPT")
    assert not developer.native("grep -rlF FIRST-PROMPT ~ --exclude-dir=.npm-global").out

    version = developer.native(f"{name} --version", agent.run("one")).ok()
    (TOOLS / "passed" / name).write_text(re.search(r"\d+(\.\d+)+", version)[0] + "\n")


@pytest.mark.timeout(600)
@pytest.mark.parametrize("name", [name for name, program in PROGRAMS.items() if program.sandboxed])
def test_inner_sandbox(developer, name):
    agent = Agent(developer, name)
    for path, content in agent.program.sandbox_files.items():
        developer.home.write(f"{PROJECT}/{path}", content)
    scripts = ["echo new >notes", "cat .env", "touch ~/.cache/outside", "git commit -qam second"]
    steps = [agent.program.shell(f"{script}; echo status=$?") for script in scripts]
    sent = agent.ask("one", agent.program.sandboxed, "PROMPT", steps)
    if name == "claude":
        # Its sandbox needs placeholders at names in .git that a session may not make, so it runs no command.
        assert "bwrap: Can't create file" in sent and statuses(sent) == []
        assert (developer.home / PROJECT / "notes").read_text() == "old\n"
        return
    # Codex's sandbox makes .git read-only.
    assert statuses(sent) == ["0", "1", "1", "128" if name == "codex" else "0"]
    assert "cat: .env: Permission denied" in sent
    assert (developer.home / PROJECT / "notes").read_text() == "new\n"
