"""What the agents' profiles show of a used home. test_agents.py runs the programs themselves."""

import pytest
from harness import ALPHA, BETA

# For each: a key's variable, the settings, the skills, a stored login, and the history.
LAYOUTS = {
    "claude": (
        "ANTHROPIC_API_KEY",
        ".claude/settings.json",
        ".claude/skills",
        ".claude/.credentials.json",
        [".claude/history.jsonl", ".claude/projects/app/one.jsonl", ".claude/plugins/data/one", ".claude.json"],
    ),
    "codex": (
        "OPENAI_API_KEY",
        ".codex/config.toml",
        ".codex/skills",
        ".codex/auth.json",
        [".codex/history.jsonl", ".codex/sessions/one.jsonl", ".codex/state.sqlite"],
    ),
    "gemini": (
        "GEMINI_API_KEY",
        ".gemini/settings.json",
        ".gemini/skills",
        ".gemini/oauth_creds.json",
        [".gemini/tmp/app/chats/one.json", ".gemini/projects.json"],
    ),
    "opencode": (
        "OPENROUTER_API_KEY",
        ".config/opencode/opencode.json",
        ".config/opencode/skills",
        ".local/share/opencode/auth.json",
        [".local/share/opencode/opencode.db", ".local/state/opencode/prompt-history.jsonl"],
    ),
}


@pytest.fixture(autouse=True)
def used_home(home):
    for _, settings, skills, login, history in LAYOUTS.values():
        for name in (settings, f"{skills}/review/SKILL.md", ".agents/skills/shared/SKILL.md", login, *history):
            home.write(name, "host")


@pytest.mark.parametrize("name", LAYOUTS)
def test_settings_are_read_only_and_other_secrets_refused(isoctl, home, work, name):
    variable, settings, skills, _, _ = LAYOUTS[name]
    assert isoctl.json("check", "--profile", name, cwd=work) == {"warnings": []}
    assert isoctl.json("policy", "--profile", name, cwd=work)["network"] == "host"
    env = {variable: "made-up", "GITHUB_TOKEN": "made-up"}
    view = isoctl.session(None, flags=["--profile", name], cwd=work, env=env)
    assert view.eval("[name for name, value in os.environ.items() if value == 'made-up']") == [variable]
    for path in (home / settings, home / skills / "review/SKILL.md", home / ".agents/skills/shared/SKILL.md"):
        assert view.text(path) == "host"
        assert view.attempt("write", path) == "EROFS"
    assert view.attempt("write", home / skills / "new") == "EROFS"
    others = [path for other, (*_, login, history) in LAYOUTS.items() if other != name for path in (login, history[0])]
    for path in (home.key, home.write("work/.env"), *(home / path for path in others)):
        assert view.refusal(path) == "EACCES", path


@pytest.mark.parametrize("name", LAYOUTS)
def test_the_login_and_the_history_are_the_sessions_own(isoctl, home, work, name):
    *_, login, history = LAYOUTS[name]
    paths = [home / path for path in (login, *history)]
    script = """for file; do
        if [ -e "$file" ]; then cat "$file"; fi
        mkdir -p "${file%/*}" && echo $ISOVIEW_SESSION >"$file.tmp.1" && mv "$file.tmp.1" "$file" || exit
    done"""

    def found_by(session):
        return isoctl.sh(script, *paths, policy=None, session=session, flags=["--profile", name], cwd=work).ok().split()

    assert found_by(ALPHA) == []
    assert found_by(BETA) == []
    assert found_by(ALPHA) == [ALPHA] * len(paths)
    assert {path.read_text() for path in paths} == {"host"}
