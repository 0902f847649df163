"""The policies that a user starts from: the one that isoctl init writes, and those in packaging/policies."""

import re
import shutil

from harness import ALPHA, BETA, SOURCE
from harness.handoff import git

EXAMPLES = SOURCE / "packaging/policies"


def checked(isoctl, policy):
    assert isoctl.json("check", policy) == isoctl.json("check", policy, "-s", ALPHA) == {"warnings": []}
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


def test_botmux(isoctl, home):
    skills = {name: home.write(f".botmux/skills/store/{name}/SKILL.md") for name in (ALPHA, BETA)}
    manifests = home / ".botmux/data/skill-manifests"
    for name, skill in skills.items():
        home.write(manifests / f"{name}.json", {"prioritySkills": [{"rootDir": str(skill.parent)}]})
    store = shutil.copy(home.store, home.directory(".botmux/data/session-stores/app"))
    home.directory("work")
    view = isoctl.session(checked(isoctl, EXAMPLES / "botmux.json"))
    assert view.text(skills[ALPHA]) == "text\n"
    assert view.query(store, "SELECT session_id FROM sessions") == [(ALPHA,)]
    for path in (skills[BETA], manifests / f"{BETA}.json", home.write(".botmux/bots.json")):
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
    assert {path.name for path in copies.iterdir()} == {"botmux.json", "ci-job.json", "coding-agent.json"}
