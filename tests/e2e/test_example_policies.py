"""The policies that a user starts from: the one that isoctl init writes, and those in packaging/policies."""

import re
import shutil

import pytest
from harness import ALPHA, BETA, SOURCE
from harness.handoff import git

EXAMPLES = SOURCE / "packaging/policies"
APP = ["--var", "app=cli_1"]


def checked(isoctl, policy, *flags):
    for session in ([], ["-s", ALPHA]):
        assert isoctl.json("check", policy, *flags, *session) == {"warnings": []}
    return policy


def test_init_writes_a_policy_that_works(isoctl, home, top):
    assert isoctl.json("init") == {"file": "policy.json"}
    policy = checked(isoctl, top / "policy.json")
    assert isoctl.session(policy).refusal(home.key) == "EACCES"


def test_the_starters_commented_keys_work(isoctl, home, top):
    isoctl("init", "mine.json").ok()
    text, count = re.subn(r'// ("\w+": )', r"\1", (top / "mine.json").read_text())
    assert count == 3
    view = isoctl.session(checked(isoctl, isoctl.policy(text)))
    assert view.text(home.skills / "review/SKILL.md") == "review: first edition"


def test_init_replaces_nothing(isoctl, home):
    (home / "link").symlink_to("missing")
    for path in (home.write("mine.json"), home / "link", home.path):
        isoctl("init", path).error("POLICY_EXISTS", 75)
    assert (home / "mine.json").read_text() == "text\n" and not (home / "missing").exists()
    isoctl("init", home / "no/policy.json").error("PATH_MISSING", 66)


@pytest.fixture
def botmux(home):
    """A botmux home with both forms of the store. Returns each session's skills, one from each kind of root."""
    skills = {}
    for name in (ALPHA, BETA):
        roots = [f"skills/store/{name}", f"plugins/kit/skills/{name}", f"data/runtime-skills/{name}/review"]
        skills[name] = [home.write(f".botmux/{root}/SKILL.md") for root in roots]
        entries = [{"rootDir": str(skill.parent)} for skill in skills[name]]
        home.write(f".botmux/data/skill-manifests/{name}.json", {"prioritySkills": entries})
    shutil.copy(home.store, home.directory(".botmux/data/session-stores/cli_1"))
    shutil.copy(home.json_store, home / ".botmux/data/sessions-cli_1.json")
    home.write(".botmux/config.json")
    home.directory(".botmux/bots/cli_1")
    home.directory(f"work/{ALPHA}")
    return skills


@pytest.mark.parametrize("name", ["botmux.json", "botmux-sqlite.json"])
def test_botmux(isoctl, home, botmux, name):
    view = isoctl.session(checked(isoctl, EXAMPLES / name, *APP), flags=APP, env={"BOTMUX_SESSION_ID": ALPHA})
    # As botmux's skill commands find a skill.
    manifest = view.json(
        view.eval("'{SESSION_DATA_DIR}/skill-manifests/{BOTMUX_SESSION_ID}.json'.format(**os.environ)")
    )
    roots = [view.eval("os.path.realpath(root)", root=skill["rootDir"]) for skill in manifest["prioritySkills"]]
    assert [view.text(f"{root}/SKILL.md") for root in roots] == ["text\n"] * 3
    assert view.text(home / ".botmux/config.json") == "text\n"
    for path in (home / ".botmux/bots/cli_1/state", home / "work" / ALPHA / "notes"):
        view.write(path)
        assert path.read_text() == "written"

    data = home / ".botmux/data"
    if name == "botmux.json":
        assert list(view.json(data / "sessions-cli_1.json")) == [ALPHA]
    else:
        assert view.query(data / "session-stores/cli_1/sessions.db", "SELECT session_id FROM sessions") == [(ALPHA,)]
    secrets = [home.write(path) for path in (".botmux/bots.json", ".botmux/bots/cli_2/state", f"work/{ALPHA}/.env")]
    for path in (*botmux[BETA], data / f"skill-manifests/{BETA}.json", *secrets):
        assert view.refusal(path) == "EACCES"


def test_coding_agent(isoctl, home):
    skill, secret = home.write(".agents/skills/review/SKILL.md"), home.write("src/app/.env")
    app = secret.parent
    git(app, "init")
    policy = checked(isoctl, EXAMPLES / "coding-agent.json")
    isoctl.sh('cp "$1" notes && git add notes && git commit -qm Notes', skill, policy=policy, cwd=app).ok()
    assert git(app, "log", "--format=%an: %s") == b"Coding agent: Notes\n"
    view = isoctl.session(policy)
    assert [view.refusal(secret), view.refusal(home.key)] == ["EACCES"] * 2
    assert [view.attempt("write", path) for path in (skill, app / ".git/hooks/pre-commit")] == ["EROFS"] * 2
    assert view.attempt("write", app / ".git/commondir") and not (app / ".git/commondir").exists()


def test_coding_agent_follows_the_users_ignore_rules_and_handles_a_tracked_env_example(isoctl, home):
    app = home.write("src/app/.env.example").parent
    home.write(".config/git/ignore", "*.secret\n")
    home.write("src/app/sub/key.secret")
    git(app, "init")
    script = "git add -A && git commit -qm First && echo >>../.env.example && git stash -q && git reset -q --hard"
    isoctl.sh(script, policy=EXAMPLES / "coding-agent.json", cwd=app / "sub").ok()
    assert git(app, "ls-files") == b".env.example\n"


def test_ci_job(isoctl, home, handoff):
    repo = handoff.repo.rename(home.directory("ci") / "app.git")
    git(repo, "branch", "autofix", "fix")
    script = """git clone -qb autofix ~/ci/app.git ~/ci/work/$ISOVIEW_SESSION && cd ~/ci/work/$ISOVIEW_SESSION &&
        echo "CI=$CI" >src/empty && git diff --binary >"$1/change.patch" && echo Fill it >"$1/message" """
    isoctl.sh(script, home / "ci/out" / ALPHA, policy=checked(isoctl, EXAMPLES / "ci-job.json")).ok()
    isoctl("collect", ALPHA).ok()
    assert git(repo, "show", "autofix:src/empty") == b"CI=1\n"


def test_the_examples_are_installed(installed):
    copies = installed.parents[1] / "share/isoview/policies"
    assert {path.name for path in copies.iterdir()} == {path.name for path in EXAMPLES.iterdir()}
