"""isoctl import: what a session gets under the printed policy, and what the user is told."""

import json

import pytest
from harness import settings

SECRET = "not-a-real-secret"
REFUSED, READ, WRITE = ("EACCES", "EACCES"), ("text\n", "EROFS"), ("text\n", None)
ABSENT = ("ENOENT", "ENOENT")


def bot(name="helper", **fields):
    secrets = {"larkAppSecret": SECRET, "env": {"TOKEN": SECRET}}
    return {"name": name, "larkAppId": f"cli_{name}", "sandbox": True, **secrets, **fields}


def convert(isoctl, home, tool, content, *flags):
    """The result of an import that is run in ~/app."""
    result = isoctl("import", tool, home.write("settings.json", content), *flags, cwd=home.directory("app"))
    assert SECRET not in result.out + result.err
    return result


def botmux(isoctl, home, paths, **fields):
    return convert(isoctl, home, "botmux", [bot(sandboxPaths=paths, **fields)])


def srt(isoctl, home, files, **others):
    return convert(isoctl, home, "sandbox-runtime", {"filesystem": files, **others})


def make(home, *names):
    for name in names:
        home.write(name)


def assert_access(isoctl, home, result, expected):
    """Make each file, and compare what reading and writing it give in a real view."""
    for name in expected:
        home.write(name)
    view = isoctl.enter(result.ok())
    found = {name: (view.attempt("text", home / name), view.attempt("write", home / name)) for name in expected}
    assert found == expected
    return view


def assert_noted(result, kind, *texts):
    lines = [line for line in result.err.splitlines() if line.startswith(f"{kind}: ")]
    assert [text for text in texts if not any(text in line for line in lines)] == [], result.err


def test_botmux_lists_become_a_policy(isoctl, home):
    paths = {"readOnly": ["/opt/docs/"], "readWrite": ["~/out"], "deny": ["~/out/private"]}
    policy = json.loads(convert(isoctl, home, "botmux", [bot(sandboxPaths=paths)], "--json").ok())
    assert policy == {
        "version": 1,
        "read": ["/opt/docs"],
        "write": ["~/out"],
        "deny": ["~/out/private"],
        "network": "host",
    }


def test_botmux_depth_ties_and_literal_names(isoctl, home):
    paths = {
        "readWrite": ["~/a", "~/a/no/yes", "~/both", "relative", "../up"],
        "readOnly": ["~/both", "~/a/no", "~/star*", "~/${session}", "$HOME/other"],
        "deny": ["~/a/no", "keys"],
        "readonly": ["~/other"],
    }
    result = botmux(isoctl, home, paths, workingDir="~/app")
    expected = {"a/f": WRITE, "a/no/f": REFUSED, "a/no/yes/f": WRITE, "both/f": READ, "a/b/keys/f": REFUSED}
    expected |= {"star*/f": READ, "starry/f": REFUSED, "${session}/f": READ, "s-alpha/f": REFUSED}
    assert_access(isoctl, home, result, expected | {"app/relative/f": REFUSED, "other/f": REFUSED})
    assert_noted(result, "left out", "relative", "../up", "$HOME/other", "readonly", "workingDir", "env", "~/a/no")


@settings("open", "run-link")
def test_botmux_own_restrictions_hold_under_a_wide_grant(isoctl, home):
    granted = ["~/.kube", "~/.botmux", "~/.botmux/bots/cli_other", "~/.botmux/bots/cli_helper", "~/.botmux/skills"]
    result = botmux(isoctl, home, {"readWrite": ["~"], "readOnly": granted, "deny": ["~/.local"]})
    refused = [".ssh/key", ".cargo/credentials", ".botmux/bots.json", ".botmux/bots/cli_other/f", ".local/bin/f"]
    read = [".bashrc", ".cargo/bin/f", ".kube/f", ".botmux/bots/cli_helper/f", ".botmux/skills/f"]
    expected = dict.fromkeys([*refused, "settings.json"], REFUSED) | dict.fromkeys(read, READ)
    assert_access(isoctl, home, result, expected | {"notes": WRITE})


@settings("open", "run-link")
def test_botmux_read_only_holds_at_the_target_of_a_link(isoctl, home):
    (home / "conf").symlink_to("real")
    (home / "keys").symlink_to(".ssh")
    result = botmux(isoctl, home, {"readWrite": ["~"], "readOnly": ["~/conf", "~/conf", "~/keys"]})
    assert_access(isoctl, home, result, {"real/f": READ, ".ssh/key": READ, "notes": WRITE})


def test_botmux_modes_and_older_fields(isoctl, home):
    def policy(**fields):
        return json.loads(convert(isoctl, home, "botmux", bot(**fields)).ok())

    old = {"sandboxReadonlyPaths": ["/a"], "sandboxHidePaths": ["/a/b"], "readDenyExtraPaths": ["/a/c"]}
    assert policy(**old, sandboxNetwork=False) == {"version": 1, "read": ["/a"], "deny": ["/a/b", "/a/c"]}
    assert policy(**old, sandboxPaths={}, sandboxNetworkPolicy={"version": 1}) == {"version": 1}
    scratch = policy(sandbox="scratch", scratchDenyPaths=["/b"], sandboxPaths={"readWrite": ["/a", "/b/c"]})
    assert scratch == {"version": 1, "read": ["/a"], "deny": ["/b"], "network": "host"}
    assert "read" not in policy(apiOnly=True, sandboxPaths={"readOnly": ["~/.lark-cli/x", "~/.botmux/skills"]})


def test_one_bot_is_chosen_and_none_is_guessed(isoctl, home):
    bots = [bot(name, sandboxPaths={"readOnly": [f"/{name}"]}) for name in ("one", "two")]
    assert "1 (one), 2 (two)" in convert(isoctl, home, "botmux", bots).error("IMPORT_BOT_NEEDED", 64)
    for name in ("two", "cli_two", "2"):
        assert json.loads(convert(isoctl, home, "botmux", bots, "--bot", name).ok())["read"] == ["/two"]
    convert(isoctl, home, "botmux", bots, "--bot", "three").error("IMPORT_BOT_NEEDED", 64)
    convert(isoctl, home, "botmux", bots * 2, "--bot", "two").error("IMPORT_BOT_NEEDED", 64)
    assert_noted(convert(isoctl, home, "botmux", [bot("plain", sandbox=False), bots[1]]), "note", "2 (two)")


@settings("open", "run-link")
def test_srt_usual_settings(isoctl, home):
    make(home, "app/sub/.vscode/tasks.json", "app/a/b/.mcp.json")
    files = {
        "denyRead": ["~/.ssh"],
        "allowRead": ["."],
        "allowWrite": [".", "~/out/**"],
        "denyWrite": [".env", "*.lock"],
    }
    result = srt(isoctl, home, files, network={"allowedDomains": ["example.org"]}, allowPty=True)
    guarded = [".env", "a.lock", ".git/config", ".git/hooks/pre-commit", "sub/.vscode/tasks.json", "a/b/.mcp.json"]
    expected = {".ssh/key": REFUSED, "notes": READ, "app/f": WRITE, "app/.git/HEAD": WRITE, "out/f": WRITE}
    view = assert_access(isoctl, home, result, expected | {f"app/{name}": READ for name in guarded})
    assert view.attempt("write", home / "app/.bashrc") == "EROFS"
    assert "network" not in json.loads(result.out)
    assert_noted(result, "left out", "network.allowedDomains", "allowPty")


def test_srt_deny_write_wins_at_any_depth(isoctl, home):
    make(home, "c/x/y/k.pem")
    grants = ["~/a/b", "~/c", "~/locked-1/d", "~/wild*", "~/r/.git", "~/s/.git/hooks", "~/e/x.pem/d"]
    result = srt(
        isoctl, home, {"allowWrite": grants, "denyWrite": ["~/a", "~/locked-*", "~/c/**/*.pem", "~/e/**/*.pem"]}
    )
    read = ["a/b/f", "locked-1/d/f", "wilder/f", "r/.git/hooks/f", "s/.git/hooks/f", "e/x.pem/d/f"]
    expected = {"c/f": WRITE, "r/.git/HEAD": WRITE, "c/x/y/k.pem": READ, "c/k.pem": READ}
    assert_access(isoctl, home, result, expected | dict.fromkeys(read, READ))
    assert_noted(result, "left out", "~/a/b", "~/locked-1/d", "~/wild*", "~/s/.git/hooks")
    assert_noted(result, "note", "~/c/**/*.pem: its 1 present matches")


def test_srt_reopens_only_what_allow_read_names(isoctl, home):
    files = {
        "denyRead": ["~", "**/build/**"],
        "allowRead": ["./src", ".", "~/docs", "~/pub*", "build/keep", "~/token"],
        "allowWrite": [".", "~/drop"],
        "denyWrite": ["~/private", "~/docs/../hidden*"],
    }
    result = srt(isoctl, home, files, credentials={"files": [{"path": "~/token", "mode": "mask", "x": SECRET}]})
    refused, absent = ["app/build/keep/f", "token"], ["public/f", "drop/f", "private/f", "hidden/f"]
    expected = {"app/f": WRITE, "app/src/f": WRITE, "docs/f": READ, "docs/build/f": READ}
    assert_access(isoctl, home, result, expected | dict.fromkeys(refused, REFUSED) | dict.fromkeys(absent, ABSENT))
    assert_noted(result, "left out", "~/pub*", "build/keep", "~/drop")


def test_srt_links_widen_nothing(isoctl, home):
    app = home.directory("app")
    for name, target in {"docs": ".ssh/key", ".vscode": ".ssh/key", "out": "other", "conf": "app/real"}.items():
        (app / name).symlink_to(home / target)
    files = {"denyRead": ["~/.ssh"], "allowRead": ["docs"], "allowWrite": [".", "out"], "denyWrite": ["conf"]}
    result = srt(isoctl, home, files)
    view = assert_access(isoctl, home, result, {".ssh/key": REFUSED, "other/f": READ, "app/real/f": READ})
    assert view.attempt("eval", f"os.unlink({str(app / 'conf')!r})") == "EROFS"
    assert_noted(result, "left out", "allowRead: docs", "allowWrite: out")


@pytest.mark.parametrize(
    "glob, pattern",
    [
        ("/d/key[0-9].pem", "/d/key?.pem"),
        ("/d/**.pem", "/d/**/*.pem"),
        ("/d/a**/x", "/d/**/*x"),
        ("/d/a**", "/d/a*"),
        ("/d/a[/]b", "/d"),
        ("/d/a[+-9]b", "/d"),
        ("/d/$HOME/a\\b{c,d}[", "/d/\\$HOME/a\\\\b{c,d}["),
        ("/d/k[z-a]x*", "/d/k?*x*"),
        ("/d/[a]/[b]/*", "/d/[a]/?/*"),
        ("/d/[a]/[b]/*", "/d/[a]/[b]/*"),
        ("**/.env", "~/app/**/.env"),
    ],
)
def test_srt_globs_never_deny_less(isoctl, home, glob, pattern):
    assert pattern in json.loads(srt(isoctl, home, {"denyRead": [glob]}).ok())["deny"]


def test_srt_options(isoctl, home):
    make(home, "x/a/b/c/.git/HEAD", "x/a/b/c/d/.git/HEAD")
    content = {"filesystem": {"allowWrite": ["."], "allowGitConfig": True}, "mandatoryDenySearchDepth": 4}
    policy = json.loads(convert(isoctl, home, "sandbox-runtime", content, "--directory", home.directory("x")).ok())
    assert policy["write"] == ["~/x"]
    assert [path for path in policy["read"] if "/.git/" in path] == ["~/x/.git/hooks", "~/x/a/b/c/.git/hooks"]
    assert "read" not in json.loads(srt(isoctl, home, {"denyRead": ["/"]}).ok())


def test_srt_brackets_and_literal_entries(isoctl, home):
    make(home, "[out]/f", "[out]/[ro]/f", "st*r/f")
    star, question = {"path": "~/st*r", "literal": True}, {"path": "wh?", "literal": True}
    files = {
        "denyRead": ["[WIP] a/key", "[WIP] a/*.pem", question],
        "allowWrite": ["~/[out]/**", "~/[missing]", star],
        "denyWrite": ["~/[out]/[ro]"],
    }
    result = srt(isoctl, home, files, credentials={"files": [{"path": "~/[x]/token", "mode": "deny"}]})
    refused = ["app/[WIP] a/key", "app/W a/key", "app/[WIP] a/k.pem", "app/wh?", "[x]/token"]
    read = ["app/[WIP] a/notes", "app/why", "[out]/[ro]/f", "o/f", "[missing]/f", "star/f"]
    expected = dict.fromkeys(refused, REFUSED) | dict.fromkeys(read, READ)
    assert_access(isoctl, home, result, expected | {"[out]/ff": WRITE, "st*r/f": WRITE})


def test_srt_protects_what_its_search_finds(isoctl, home):
    found = ["app/s/.VSCode/t", "app/s/.Bashrc", "app/s/.git/CONFIG", "app/new\nline/.mcp.json"]
    on_the_way = ["app/.git", "app/.claude", "app/file"]
    free = ["app/node_modules/p/.profile", "app/a/b/c/.mcp.json", "app/s/.git/HEAD", "app/real/other"]
    make(home, *found, *on_the_way, *free)
    (home / "app/link").symlink_to("real")
    result = srt(isoctl, home, {"allowWrite": [".", "s/.VSCode"], "denyWrite": ["file/x", "link/x"]})
    read = [*found, *on_the_way, "app/s/.git/hooks/later", "app/real/x"]
    view = assert_access(isoctl, home, result, dict.fromkeys(read, READ) | dict.fromkeys(free, WRITE))
    for name in ("app/.git", "app/link"):
        assert view.attempt("eval", f"os.unlink({str(home / name)!r})") == "EROFS"


def test_srt_patterns_follow_links_and_allow_read_cancels(isoctl, home):
    make(home, "real/secret", "real/d/k.pem", "app/.env.example", "app/both/f", "keys/a.pub", "keys/w/f", "token")
    for name, target in {"a.pem": "../real/secret", "dir": "../real/d", "up": "..", "loop": "loop"}.items():
        (home / "app" / name).symlink_to(target)
    files = {
        "denyRead": ["**/*.pem", "**/.env*", "both", "~/keys"],
        "allowRead": [".env.example", "both", "~/keys/*.pub", "~/token"],
        "allowWrite": [".", "~/keys/w"],
    }
    result = srt(isoctl, home, files, credentials={"files": [{"path": "~/tok*", "mode": "deny"}]})
    refused = ["real/secret", "real/d/k.pem", "app/.env", "app/s/.env.example", "keys/a", "token"]
    expected = {"app/.env.example": WRITE, "app/both/f": READ, "keys/a.pub": READ, "keys/w/f": WRITE, "k.pem": READ}
    assert_access(isoctl, home, result, expected | dict.fromkeys(refused, REFUSED))


def run_in(isoctl, home, result, directory, script):
    policy = home.write("imported.json", result.ok())
    return isoctl("run", "-q", "-p", policy, "--", "sh", "-ec", script, cwd=home / directory)


GIT = "git -c user.name=Example -c user.email=example@example.org"


def test_srt_allows_everyday_work_in_a_denied_home(isoctl, home):
    make(home, "app/lib/a", "app/core/b", "app/.helper/rules.json", ".gitconfig", ".config/git/ignore")
    isoctl.host("git", "init", "-q", home / "app", env={"GIT_CONFIG_GLOBAL": "/dev/null"}).ok()
    result = srt(isoctl, home, {"denyRead": ["~"], "allowWrite": ["."], "denyWrite": ["**/.helper/*.json"]})
    script = f"""git add -A; git mv lib core/lib; {GIT} commit -qm first; git init -qb main vendor
        mkdir -p node_modules/p/.idea ~/.cache/tool; cat .helper/rules.json; test ! -w .helper/rules.json"""
    done = run_in(isoctl, home, result, "app", script)
    assert (done.ok(), done.err) == ("text\n", "")
    assert not (home / ".cache").exists()


def test_claude_rules_and_their_anchors(isoctl, home):
    make(home, "app/deep/x.lock")
    permissions = {
        "deny": ["Read(.env)", "Read(/own)", f"Read(/{home / 'abs'})", "Read(~/t/**)", "Read(secrets/**)"]
        + ["Read(a/b)", r"Read(\[x\] (1))", "Edit(*.lock)", f"Bash(curl {SECRET})", "Read", "Read(!.env)"],
        "ask": ["Edit(./asked)"],
        "allow": ["Edit(~/ed/**)", "Edit(~/ed/*/x)", "Write(~/no)", "Read(~/.ssh/**)"],
        "additionalDirectories": ["../extra", "inner"],
    }
    files = {"denyRead": ["mine"], "allowRead": ["~/.aws", "~/t/f"], "allowWrite": ["~/notes"]}
    content = {"env": {"TOKEN": SECRET}, "permissions": permissions, "sandbox": {"filesystem": files}}
    result = isoctl("import", "claude-code", home.write(".claude/settings.json", content), cwd=home / "app")
    assert SECRET not in result.out + result.err
    refused = ["app/.env", "app/s/.env", ".claude/own", "abs", "t/f", "app/s/secrets/f", "app/a/b", "app/[x] (1)"]
    refused += [".claude/mine", ".claude/.credentials.json", ".ssh/key"]
    read = ["app/y.lock", "app/deep/x.lock", "app/asked", "no", ".aws/f", ".env", "app/.claude/skills/s"]
    read += ["app/.claude/settings.local.json", "app/inner/.mcp.json", "extra/.claude/hooks/h", "app/.git/config.lock"]
    write = ["app/own", "app/s/a/b", "app/mine", "ed/f", "extra/f", "notes/f"]
    expected = dict.fromkeys(refused, REFUSED) | dict.fromkeys(read, READ) | dict.fromkeys(write, WRITE)
    assert_access(isoctl, home, result, expected)
    assert_noted(result, "left out", "Read(!.env)", "Edit(~/ed/*/x)", "permissions.deny: 2 of", "allowRead: ~/t/f")


def test_claude_project_settings_keep_the_other_files_restrictions(isoctl, home):
    home.write(".claude/settings.json", {"permissions": {"deny": ["Read(~/user)"], "allow": ["Edit(~/other)"]}})
    local = home.write("app/.claude/settings.local.json", {"sandbox": {"filesystem": {"denyWrite": ["local"]}}})
    sandbox = {"filesystem": {"allowRead": ["~/.ssh"], "denyRead": ["./a"]}, "credentials": {"preset": "none"}}
    file = home.write("app/.claude/settings.json", {"sandbox": sandbox, "permissions": {"deny": ["Read(/b)"]}})
    result = isoctl("import", "sandbox-runtime", file, cwd="/")
    expected = dict.fromkeys(["user", ".ssh/key", "app/a", "app/b"], REFUSED)
    assert_access(isoctl, home, result, expected | {"other": READ, "app/local": READ, "app/f": WRITE})
    local.write_text("{")
    assert str(local) in isoctl("import", "claude-code", file).error("IMPORT_INVALID", 65)


@pytest.mark.parametrize(
    "user, project",
    [
        ({"permissions": {"blockReadsOutsideWorkingDirectories": True}}, {}),
        ({}, {"blockReadsOutsideWorkingDirectories": True}),
        ({"allowManagedPermissionRulesOnly": True}, {}),
    ],
)
def test_claude_settings_that_void_a_projects_grants(isoctl, home, user, project):
    make(home, "extra/f")
    home.write(".claude/settings.json", user)
    file = home.write("app/.claude/settings.json", {"permissions": {"additionalDirectories": ["~/extra"], **project}})
    result = isoctl("import", "claude-code", file)
    assert json.loads(result.ok())["write"] == ["~/app"]
    assert_noted(result, "left out", "this file's grants")


def test_claude_commits_in_a_linked_worktree_with_outside_reads_blocked(isoctl, home):
    script = f"git init -q main; cd main; {GIT} commit -q --allow-empty -m first; git worktree add -q ../app"
    isoctl.host("sh", "-ec", f"cd {home.path}; {script}; git worktree add -q ../other").ok()
    make(home, "notes")
    result = convert(isoctl, home, "claude-code", {"permissions": {"blockReadsOutsideWorkingDirectories": True}})
    script = f"""touch f; git add f; {GIT} commit -qm second; test ! -e ~/notes; cd ~/main/.git
        for path in ~/app/.git config hooks worktrees/other/HEAD worktrees/app/commondir; do
            test -e $path; test ! -w $path
        done"""
    run_in(isoctl, home, result, "app", script).ok()


@pytest.mark.parametrize(
    "tool, content, cause",
    [
        ("botmux", f'[\n{{"larkAppSecret" "{SECRET}"}}]', "line 2"),
        ("botmux", '[{"sandboxPaths": {"deny": ["/a"], "deny": []}}]', "duplicate"),
        ("botmux", {"filesystem": {}}, "list of bots"),
        ("botmux", [], "list of bots"),
        ("botmux", [bot(sandboxPaths=["/a"])], "must be an object"),
        ("botmux", [bot(sandboxPaths={"deny": "/a"})], "must be a list"),
        ("botmux", [bot(sandboxPaths={"deny": [{"a": SECRET}]})], "entry 1"),
        ("botmux", [bot(sandboxPaths={"deny": ["/a "]})], "space"),
        ("botmux", [bot(sandbox="Scratch")], '"sandbox" must be'),
        ("botmux", [bot(sandbox={"mode": "scratch"})], '"sandbox" must be'),
        ("botmux", [bot(sandboxNetwork="false")], "true or false"),
        ("sandbox-runtime", [bot()], '"filesystem"'),
        ("sandbox-runtime", {"filesystem": {"denyRead": [""]}}, "empty"),
        ("sandbox-runtime", {"filesystem": {"denyRead": ["/a\n"]}}, "control character"),
        ("sandbox-runtime", {"filesystem": {"denyRead": ["/a"] * 1001}}, "limit"),
        ("sandbox-runtime", {"filesystem": {}, "credentials": {"files": ["/a"]}}, "credentials.files"),
        ("sandbox-runtime", {"filesystem": {"denyRead": [{"path": "/a"}]}}, '"literal": true'),
        ("sandbox-runtime", {"filesystem": {"denyRead": [{"path": "/a", "literal": False}]}}, "entry 1"),
        ("sandbox-runtime", {"filesystem": {"allowWrite": [{"path": "/a", "literal": True, "if": 1}]}}, "entry 1"),
        ("claude-code", [], "not an object"),
        ("claude-code", {"filesystem": {}}, "sandbox-runtime"),
        ("claude-code", {"sandbox": {"filesystem": []}}, "must be an object"),
        ("claude-code", {"permissions": {"deny": "Read(.env)"}}, "must be a list"),
        ("claude-code", {"permissions": {"deny": ["Read(.env"]}}, "does not end"),
        ("sandbox-runtime", {"filesystem": {}, "mandatoryDenySearchDepth": 11}, "1 to 10"),
    ],
)
def test_bad_settings_are_refused(isoctl, home, tool, content, cause):
    result = convert(isoctl, home, tool, content)
    assert cause in result.error("IMPORT_INVALID", 65)
    assert result.out == ""


def test_bad_arguments(isoctl, home):
    isoctl("import", "botmux", home / "none").error("IMPORT_MISSING", 66)
    convert(isoctl, home, "firejail", {}).error("USAGE", 64)
    convert(isoctl, home, "sandbox-runtime", {}, "--bot", "a").error("USAGE", 64)
    convert(isoctl, home, "sandbox-runtime", {}, "--directory", "none").error("PATH_MISSING", 66)
