"""The key "repository": git works, and what the host's git would run or follow cannot be changed."""

import pytest
from harness import ALPHA, settings
from harness.repositories import DEV, IDENTITY, make_repository, on_host

ways = settings("run", "run-owner", "run-link-user", "run-tmp")
COMMIT = "set -e; echo more >new; git add new; git commit -qm second; git branch kept; git gc -q"
SUBMODULE = "git clone -q . ../lib && git submodule -q add ../lib deps/lib && git commit -qm lib"


@pytest.fixture
def app(isoctl, home):
    return make_repository(isoctl, home)


@ways
@pytest.mark.parametrize(
    "prepare, where",
    [
        ("git worktree add -q ../side", "src"),
        ("git worktree add -q ../side && git worktree add -q ../other", "../side/src"),
        ("git clone -q --bare . ../bare && git -C ../bare worktree add -q ../side", "../side"),
        (SUBMODULE, "deps/lib/src"),
    ],
    ids=["subdirectory", "worktree", "bare", "submodule"],
)
def test_git_commits_and_collects(isoctl, app, prepare, where):
    on_host(isoctl, f"export GIT_COMMITTER_DATE=2001-01-01T00:00:00; {prepare}; cd {where}; git checkout -qb old", app)
    result = isoctl.sh(COMMIT, policy=DEV, cwd=app / where)
    assert (result.status, result.err) == (0, "")
    assert on_host(isoctl, "git fsck --no-dangling && git log -1 --format=%s kept", app / where) == "second\n"
    assert "2001" in on_host(isoctl, "git reflog --date=short old", app / where)


@ways
def test_what_the_hosts_git_runs_or_follows_is_read_only(isoctl, home, app):
    home.write("src/app/tools/check")
    home.write("src/app/conf/real", '[includeIf "onbranch:x"] path = "dee\\\nper" ; comment\n')
    home.write("src/app/policy.json", {"version": 1})
    on_host(
        isoctl,
        f"""{SUBMODULE}; git worktree add -q nested; ln -s ../../tools/check .git/hooks/pre-push; ln -s real conf/link
        git config include.path ../conf/link; git config core.hooksPath .husky/_
        git -C deps/lib config core.hooksPath h
        git config -f .gitmodules submodule.later.path later; git clone -q ../lib inner
        git config -f .gitmodules submodule.inner.path inner; mkdir later""",
        app,
    )
    view = isoctl.session({**DEV, "extends": ["dev", app / "policy.json"], "write": "~/src"}, cwd=app)
    names = """.git/config .git/config.lock .git/config.worktree .git/commondir .git/hooks/pre-commit tools/check
        .git/objects/info/alternates conf/real conf/deeper policy.json nested/.git .git/worktrees/nested/HEAD later/.git
        deps/lib/.git deps/lib/h .git/modules/deps/lib/config .git/modules/deps/lib/hooks/new .git/modules/later
        inner/.git/config""".split()
    assert {name: view.attempt("write", name) for name in names} == dict.fromkeys(names, "EROFS")
    script = """for name in .git .git/hooks .git/modules/deps conf conf/link deps tools
        do mv $name moved && echo $name; done
        for top in . nested; do ln -s src $top/.husky && echo link; mkdir -p $top/.husky/_ && echo hooks; done
        ln .git/config linked && echo linked; git -C deps/lib commit -q --allow-empty -m fine && echo fine"""
    assert isoctl.sh(script, policy=DEV, session="other", cwd=app).out == "fine\n"


def test_a_linked_worktree_cannot_change_the_others(isoctl, app):
    side = app.parent / "side"
    on_host(isoctl, "git worktree add -q ../side", app)
    view = isoctl.session(DEV, cwd=side)
    on_host(isoctl, "git worktree add -q ../later", app)
    names = "HEAD index logs/HEAD worktrees/later/index worktrees/side/commondir worktrees/side/gitdir".split()
    paths = [side / ".git", *(app / ".git" / name for name in names)]
    assert {view.attempt("write", path) for path in paths} == {"EROFS"}
    assert view.refusal(app / "src/main.c") == "EACCES"


@pytest.mark.parametrize(
    "plant",
    [
        "echo gitdir: ../app/.git >.git",
        "echo gitdir: ../app/.git/worktrees/side >.git",
        "ln -s ../app/.git .git",
        "git init -q && echo ../../app/.git >.git/commondir",
        "mkdir r && echo gitdir: r >.git && echo $PWD/.git >r/gitdir && echo ../../app/.git >r/commondir",
        "git init -q && git config core.hooksPath ../app/.git && git config include.path ../../app/.git/config",
        "git init -q && mkfifo pipe .gitmodules && git config include.path ../pipe",
    ],
)
def test_what_a_session_leaves_grants_the_next_one_nothing(isoctl, home, app, plant):
    on_host(isoctl, "git worktree add -q ../side", app)
    plain = home.directory("src/plain")
    isoctl.sh(plant, policy=DEV, cwd=plain).ok()
    view = isoctl.session(DEV, cwd=plain)
    view.write("file")
    assert view.refusal(app / ".git/config") == view.refusal(app / ".git/HEAD") == "EACCES"


def test_files_that_the_users_configuration_names_are_readable(isoctl, home, app):
    conditions = '[includeIf "gitdir:~/src/"]\npath = .here\n[includeIf "gitdir:~/job/"]\npath = .elsewhere\n'
    home.write(".gitconfig", IDENTITY + conditions)
    home.write(".here", "[user]\nname = Here\n[core]\nexcludesFile = ~/ignored\n")
    home.write(".elsewhere", "")
    home.write("ignored", "*.secret\n")
    script = "touch a.secret; git status --short; git config user.name; cat ~/.elsewhere || echo refused"
    result = isoctl.sh(script, policy=DEV, cwd=app)
    assert result.ok() == "Here\nrefused\n", result.err
    assert isoctl.run("cat", home / ".here", policy={"repository": app}).status == 1


def test_other_rules_hold_inside(isoctl, app):
    on_host(isoctl, SUBMODULE, app)
    view = isoctl.session({"repository": app, "read": app / ".git", "deny": app / ".git/config"})
    assert view.refusal(app / ".git/config") == "EACCES"
    assert view.attempt("write", app / ".git/modules/deps/lib/index") == "EROFS"
    policy = {"repository": app, "bind": {"path": app, "write": True}}
    isoctl("check", isoctl.policy(policy)).error("POLICY_UNENFORCEABLE", 65)


@pytest.mark.parametrize("path", ["~", "~/..", "/", "/etc", "/usr/lib", "/tmp", "~/.agent/skills", "~/src/app/link"])
def test_refused_places(isoctl, home, app, path):
    (app / "link").symlink_to(home.directory("other"))
    isoctl.run("true", policy={"repository": path}).error("REPOSITORY_REFUSED", 125)


def test_the_home_is_refused_with_a_next_step(isoctl, home, app):
    assert "--chdir" in isoctl.run("true", policy=DEV, cwd=home.path).err
    on_host(isoctl, "git init -q && git init -q .agent/skills", home.path)
    assert "git init" in isoctl.run("true", policy=DEV, cwd=home.directory("notes")).err
    isoctl.run("touch", "new", policy=DEV, cwd=home.skills).ok()


@settings("run-user")
def test_a_repository_that_cannot_be_read_is_not_granted(isoctl, app):
    isoctl.sh("chmod 0 .git", policy=DEV, cwd=app).ok()
    isoctl.run("true", policy=DEV, cwd=app).error("REPOSITORY_UNREADABLE", 125)


@settings("run-user")
@pytest.mark.parametrize("closed", [".", "tools"])
def test_a_closed_directory_hides_nothing_from_the_next_start(isoctl, app, closed):
    on_host(isoctl, "mkdir tools; ln -s ../src/main.c tools/check; ln -s ../../tools/check .git/hooks/pre-push", app)
    isoctl.run("chmod", "0", app / closed, policy={"repository": app}).ok()
    isoctl.run("true", policy={"repository": app}).error("REPOSITORY_UNREADABLE", 125)


def test_a_damaged_bare_repository_does_not_grant_the_one_around_it(isoctl, app):
    on_host(isoctl, "git init -q --bare inner", app)
    isoctl.sh("mv refs gone; rm HEAD", policy=DEV, cwd=app / "inner").ok()
    assert isoctl.session(DEV, cwd=app / "inner").refusal(app / "src/main.c") == "EACCES"


def test_a_pointer_does_not_lead_back_through_a_link(isoctl, home, app):
    plain = home.directory("src/plain")
    on_host(isoctl, "git worktree add -q ../plain/side", app)
    isoctl.sh("mv side/.git .git && mv side old && ln -s . side", policy=DEV, cwd=plain).ok()
    assert isoctl.session(DEV, cwd=plain).refusal(app / ".git/HEAD") == "EACCES"


def test_a_directory_named_worktrees_does_not_make_a_common_directory(isoctl, home):
    secret, plain = home.write("tool/config"), home.directory("tool/worktrees/one")
    isoctl.sh("echo gitdir: . >.git; echo $PWD/.git >gitdir; echo ../.. >commondir", policy=DEV, cwd=plain).ok()
    assert isoctl.session(DEV, cwd=plain).refusal(secret) == "EACCES"


def test_the_worktree_cannot_be_made_a_git_directory(isoctl, app):
    """With .git/HEAD damaged, git would take it for one, and read the file named config in it."""
    assert isoctl.session(DEV, cwd=app).attempt("write", app / "HEAD") == "EROFS"


@pytest.mark.parametrize("depth, count", [(4_000_000, 1), (100, 3000)], ids=["long", "many"])
def test_endless_paths_are_refused(isoctl, app, depth, count):
    (app / ".gitmodules").write_text('[submodule "x"]\n' + f"path = {'./' * depth}a\n" * count)
    isoctl.run("true", policy=DEV, cwd=app).error("REPOSITORY_UNREADABLE", 125)


def test_the_commands_know_the_key(isoctl, home, app):
    policy = {"repository": app / "src"}
    assert isoctl.json("check", isoctl.policy(policy))["warnings"] == []
    view = isoctl.view(policy)
    assert isoctl.json("policy", ALPHA)["repository"] == str(app / "src")
    assert view.attempt("write", app / ".git/hooks/new") == "EROFS"
    answer = isoctl("explain", ALPHA, app / ".git/hooks/new", "--write")
    assert "repository" in answer.out and '"write"' not in answer.out
    assert "write" not in isoctl.json("suggest", ALPHA)
    assert "gc.reflogExpire=never" in isoctl("bind-args", ALPHA, "--for", "bwrap").ok()
    other = home.write("other/.git", "gitdir: ../src/app/.git").parent
    (warning,) = isoctl.json("check", isoctl.policy({"repository": other}))["warnings"]
    assert warning["code"] == "GIT_FILE_NOT_FOLLOWED"
    isoctl("update", ALPHA, "-p", isoctl.policy({"repository": other})).ok()
    view.write(other / "file")
    assert view.refusal(app / "src/main.c") == "EACCES"
    isoctl("update", ALPHA, "-p", isoctl.policy({"write": other})).error("POLICY_NEEDS_RESTART", 75)
