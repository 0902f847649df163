"""Nothing that a view hides leads git to destroy data, and git is not hindered where it sees everything."""

import pytest
from harness import settings

GIT = """
export GIT_AUTHOR_NAME=T GIT_AUTHOR_EMAIL=t@example.org GIT_COMMITTER_NAME=T GIT_COMMITTER_EMAIL=t@example.org
commit() { echo "$1" >"$1"; git add "$1"; git commit -qm "$1"; }
# Prints a commit that nothing refers to.
orphan() { git commit-tree -m "$1" "HEAD^{tree}"; }
"""
APP = {"write": "~/work/app"}
SIDE = "git worktree add -q --detach ../side; cd ../side; commit side; echo staged >new; git add new"
BRANCH = "git update-ref refs/heads/other/work $(orphan work)"
PRUNE = "git prune; git repack -adq; git gc -q --prune=now; true"


class Repository:
    """~/work/app, with one commit."""

    def __init__(self, isoctl, work):
        self.isoctl, self.path = isoctl, work / "app"
        self.host("git init -q -b main app; cd app; commit notes", cwd=work)

    def host(self, script, cwd=None):
        return self.isoctl.host("sh", "-ec", GIT + script, cwd=cwd or self.path).ok()

    def run(self, script, policy=APP):
        return self.isoctl.sh(GIT + script, policy=policy, cwd=self.path)

    def objects(self):
        return set(self.host("git cat-file --batch-all-objects --batch-check").splitlines())

    def refusals(self):
        return [line for line in self.isoctl.log() if line["reason"] == "hidden_from_git"]

    def warnings(self, policy):
        found = self.isoctl.json("check", self.isoctl.policy(policy))["warnings"]
        return {warning["code"]: warning["message"] for warning in found if warning["code"].startswith("GIT_")}


@pytest.fixture
def app(isoctl, work):
    return Repository(isoctl, work)


@settings("run", "run-user")
@pytest.mark.parametrize(
    "rules, prepare",
    [
        ({}, ""),
        ({"existence": "shown"}, ""),
        ({"write": "~/work", "deny": "~/work/side"}, ""),
        ({"write": "~/work", "absent": "~/work/side/.git"}, ""),
        ({"scratch": "~/work/side"}, ""),
        ({"private": "~/work/side"}, ""),
        ({}, "echo ../../../../side/.git >.git/worktrees/side/gitdir"),
        ({}, "mv ../side ../moved; ln -s moved ../side"),
        ({}, "echo gitdir: /before/the/move/.git/worktrees/side >../side/.git"),
        ({"write": "~/work", "absent": "~/work/app/.git/worktrees/side/gitdir"}, ""),
        ({"absent": "**/locked"}, "git worktree lock ../side; rm -r ../side"),
    ],
)
def test_a_hidden_worktree_keeps_its_record(app, rules, prepare):
    app.host(SIDE)
    app.host(prepare)
    before, objects = app.host("ls -R .git/worktrees"), app.objects()
    app.run("git worktree prune; mv .git/worktrees/side aside; git gc -q --prune=now", {**APP, **rules})
    assert app.host("ls -R .git/worktrees") == before and app.objects() == objects
    assert {(line["errno"], line["rule"]) for line in app.refusals()} == {("EACCES", None)}
    assert "GIT_PRUNE_REFUSED" in app.warnings({**APP, **rules})


def test_worktrees_that_are_visible_or_gone_can_be_removed(app):
    app.host("git worktree add -q ../gone; rm -r ../gone")
    script = "set -e; for w in inside /tmp/own; do git worktree add -q $w; git worktree remove $w; done"
    app.run(script + "; git worktree prune").ok()
    assert not (app.path / ".git/worktrees").exists() and not app.refusals()


def test_a_forged_record_or_link_does_not_tell_what_the_host_has(app, home):
    script = """
        mkdir -p .git/worktrees/x; echo {0} >.git/worktrees/x/gitdir; rm -r .git/worktrees/x; echo $?
        ln -s {0} .git/refs/x; rm -f .git/objects/$(echo x | git hash-object -w --stdin | sed 's|..|&/|'); echo $?
        rm .git/refs/x
    """
    assert [app.run(script.format(path)).out for path in (home.key, home / ".ssh/none")] == ["0\n1\n"] * 2


@pytest.mark.parametrize(
    "prepare, rules",
    [
        (BRANCH, {"deny": "~/work/app/.git/refs/heads/other"}),
        (BRANCH + "; git repack -adq", {"absent": "**/refs/heads/other/*"}),
        (BRANCH, {"scratch": "~/work/app/.git/refs/heads/other"}),
        (BRANCH, {"private": "~/work/app/.git/refs/heads/other"}),
        (BRANCH, {"write": ["~/work/app", "~/work/app/.git/refs/heads/${session}"]}),
        (BRANCH + "; git pack-refs --all; commit loose", {"absent": "**/packed-refs"}),
        (BRANCH + "; mv .git/refs/heads/other ..; ln -s ~/work/other .git/refs/heads", {}),
        ("commit undone; git reset -q --hard HEAD~", {"absent": "~/work/app/.git/logs"}),
        ("echo staged >new; git add new", {"absent": "~/work/app/.git/index"}),
        (SIDE, {"write": "~/work", "deny": "~/work/app/.git/worktrees/side"}),
        (SIDE, {"write": "~/work", "absent": "~/work/app/.git/worktrees/side/index"}),
        ("", {"private": "~/work/app/.git/objects/pack"}),
        ("", {"private": "~/work/app/.git/objects/pack/*"}),
    ],
)
def test_objects_stay_while_a_root_is_hidden(app, prepare, rules):
    app.host(prepare)
    before = app.objects()
    app.run(PRUNE + "; git prune-packed; rm -f .git/objects/??/*", {**APP, **rules})
    assert app.objects() == before and app.refusals()
    app.host("git rev-list --objects --all --reflog --indexed-objects")
    assert "GIT_PRUNE_REFUSED" in app.warnings({**APP, **rules})


@pytest.mark.parametrize("directory", ["bare", "app/.git/modules/lib"])
def test_a_repository_that_appears_later_is_guarded_too(app, isoctl, work, directory):
    client = isoctl.session({"write": "~/work", "deny": "**/heads/other"})
    client.exec("import subprocess")
    app.host(f"git clone -q --bare --no-hardlinks . ../{directory}; cd ../{directory}; {BRANCH}")
    client.exec(f"subprocess.run({PRUNE!r}, shell=True, cwd={str(work / directory)!r}, capture_output=True)")
    assert app.host("git log --format=%s other/work", cwd=work / directory) == "work\n" and app.refusals()


def test_daily_work_goes_on_beside_a_hidden_branch(app):
    app.host(BRANCH + "; git clone -q . upstream; cd upstream; commit fetched")
    script = """
        set -e; commit more; git -c fetch.unpackLimit=1 fetch -q upstream main:fetched; git branch -qD fetched
        echo changed >notes; git stash -q; echo again >notes; git stash -q; git stash drop -q; git stash pop -q
        git gc -q; git push -q . HEAD:refs/heads/pushed
    """
    app.run(script, {**APP, "deny": "**/heads/other"}).ok()
    assert app.host("git fsck --no-dangling; find .git -name '*.lock' -o -name '*tmp*' -o -name '*.keep'") == ""


def test_gc_prunes_when_everything_is_visible(app):
    app.host(SIDE)
    before = app.objects()
    app.host("orphan garbage")
    policy = {"write": "~/work", "deny": "**/.env"}
    result = app.run("git gc -q --prune=now", policy)
    assert (result.status, result.err) == (0, "")
    assert app.objects() == before and app.host("git count-objects").startswith("0 objects")
    assert not app.warnings(policy)


def test_a_directory_that_only_resembles_a_repository_is_not_guarded(app):
    app.host("mkdir -p data/objects/ab data/refs; touch data/objects/ab/cdef data/refs/.env")
    app.run("rm -r data/objects", {**APP, "deny": "**/.env"}).ok()


def test_refs_are_not_packed_into_a_private_file(app):
    app.run("git pack-refs --all", {**APP, "private": "~/work/app/.git/packed-refs"})
    assert app.host("git log --format=%s main") == "notes\n"


def test_a_packed_branch_that_is_hidden_is_not_started_again(app):
    app.host("git pack-refs --all")
    assert app.run("commit root", {**APP, "absent": "**/packed-refs"}).status != 0
    assert app.host("git log --format=%s main") == "notes\n"


@pytest.mark.parametrize("log", ["HEAD", "other"])
def test_a_reflog_keeps_what_only_a_hidden_ref_reaches(app, log):
    app.host("git checkout -qb other; commit work; git checkout -q main")
    before = app.host(f"git reflog show {log}")
    app.run("git reflog expire --expire-unreachable=all --all", {**APP, "absent": "**/.git/refs/heads/other"})
    assert app.host(f"git reflog show {log}") == before


def test_a_hidden_branch_keeps_its_shallow_boundary(app):
    app.host("git clone -q . ../up; (cd ../up; commit a; commit b); git fetch -q --depth 1 ../up main:other/work")
    app.run("rm -f .git/FETCH_HEAD; git prune", {**APP, "deny": "**/heads/other"})
    assert app.host("git log --format=%s other/work") == "b\n"


def test_explain_names_what_is_hidden(app, isoctl):
    app.host(SIDE)
    answer = isoctl.json("explain", "me", "-p", isoctl.policy(APP), app.path / ".git/worktrees/side/index")
    assert any("hidden_from_git" in note and "work/side/.git" in note for note in answer["notes"])


@pytest.mark.parametrize("key", ["absent", "private", "scratch", "deny"])
def test_check_warns_exactly_where_add_would_stage_a_deletion(app, key):
    app.host("mkdir lib; commit lib/a; git config core.fsmonitor 'touch ~/work/ran; false'")
    policy = {**APP, key: "~/work/app/lib"}
    warned = "work/app/lib/a" in app.warnings(policy).get("GIT_TRACKED_HIDDEN", "")
    assert not (app.path.parent / "ran").exists()
    app.run("git add -A", policy)
    assert warned == (app.host("git diff --cached --name-only") == "lib/a\n") == (key != "deny")


@pytest.mark.parametrize(
    "prepare, hidden",
    [
        ("echo keep >.gitignore; touch keep", "work/app/.gitignore"),
        ("echo keep >.git/info/exclude; touch keep", "work/app/.git/info/exclude"),
        ("mkdir -p ~/.config/git; echo keep >~/.config/git/ignore; touch keep", ".config/git/ignore"),
        ("git init -q inner; touch inner/keep", "work/app/inner/.git"),
    ],
)
def test_check_warns_where_clean_would_remove_more(app, prepare, hidden):
    app.host(prepare)
    policy = {**APP, "absent": f"~/{hidden}"}
    assert "keep" not in app.host("git clean -nd") and "inner" not in app.host("git clean -nd")
    assert {"keep", "inner/"} & set(app.run("git clean -nd", policy).out.split())
    assert hidden in app.warnings(policy)["GIT_CLEAN_UNSAFE"]
