"""isoctl import: what a session gets under the printed policy, and what the user is told."""

import json

import pytest
from harness import settings

SECRET = "not-a-real-secret"
REFUSED, READ, WRITE = ("EACCES", "EACCES"), ("text\n", "EROFS"), ("text\n", None)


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
    grants = ["~/a/b", "~/c", "~/locked-1/d", "~/wild*", "~/r/.git", "~/s/.git/hooks", "~/e/x.pem/d"]
    result = srt(
        isoctl, home, {"allowWrite": grants, "denyWrite": ["~/a", "~/locked-*", "~/c/**/*.pem", "~/e/**/*.pem"]}
    )
    read = ["a/b/f", "locked-1/d/f", "wilder/f", "r/.git/hooks/f", "s/.git/hooks/f", "e/x.pem/d/f"]
    expected = {"c/f": WRITE, "r/.git/HEAD": WRITE, "c/x/y/k.pem": REFUSED, "c/k.pem": REFUSED}
    assert_access(isoctl, home, result, expected | dict.fromkeys(read, READ))
    assert_noted(result, "left out", "~/a/b", "~/locked-1/d", "~/wild*", "~/s/.git/hooks")
    assert_noted(result, "narrowed", "~/c/**/*.pem")


def test_srt_reopens_only_what_allow_read_names(isoctl, home):
    files = {
        "denyRead": ["~", "**/build/**"],
        "allowRead": ["./src", ".", "~/docs", "~/pub*", "build/keep", "~/token"],
        "allowWrite": [".", "~/drop"],
        "denyWrite": ["~/private", "~/docs/../hidden*"],
    }
    result = srt(isoctl, home, files, credentials={"files": [{"path": "~/token", "mode": "mask", "x": SECRET}]})
    refused = ["public/f", "app/build/keep/f", "drop/f", "private/f", "hidden", "token"]
    expected = {"app/f": WRITE, "app/src/f": WRITE, "docs/f": READ, "docs/build/f": READ}
    assert_access(isoctl, home, result, expected | dict.fromkeys(refused, REFUSED))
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
        ("**/.env", "~/app/**/.env"),
    ],
)
def test_srt_globs_never_deny_less(isoctl, home, glob, pattern):
    assert pattern in json.loads(srt(isoctl, home, {"denyRead": [glob]}).ok())["deny"]


def test_srt_options(isoctl, home):
    content = {"filesystem": {"allowWrite": ["."], "allowGitConfig": True}, "mandatoryDenySearchDepth": 4}
    policy = json.loads(convert(isoctl, home, "sandbox-runtime", content, "--directory", home.directory("x")).ok())
    assert policy["write"] == ["~/x"]
    assert "~/x/*/*/*/.git/hooks" in policy["read"] and "~/x/.git/config" not in policy["read"]
    assert "read" not in json.loads(srt(isoctl, home, {"denyRead": ["/"]}).ok())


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
