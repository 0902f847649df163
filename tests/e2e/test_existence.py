"""With "existence": "shown" a session learns whether a name that it guesses exists, and nothing more."""

import os

import pytest
from harness import AGENT_POLICY, ALPHA, BETA, USER, fails, settings, wait_until

SHOWN = {"existence": "shown", "read": ["~/src/app"]}
ways = settings("run", "open", "run-link-user", "open-user")


@pytest.fixture(autouse=True)
def files(home):
    home.write("src/app/main.c")
    home.write("data/specs/api.md")
    (home / "data/link").symlink_to("a secret in the link's text")


@ways
def test_what_no_rule_covers_is_answered_as_the_host_has_it(isoctl, home):
    view = isoctl.enter(SHOWN)
    for missing in ("nothing", "src/pytest.ini", "data/specs/nothing", "nothing/deeper", "src/package.json"):
        assert view.refusal(home / missing) == "ENOENT"
    assert view.refusal(home / "data/specs/api.md") == "EACCES"
    with fails("EACCES"):
        view.eval("os.readlink(path)", path=home / "data/link")
    assert view.attempt("list", home / "data") == "EACCES"
    shown, real = view.stat(home / "data"), os.stat(home / "data")
    assert (shown.st_mode, shown.st_nlink) == (0o40111, 1) and shown.st_mtime_ns != real.st_mtime_ns
    assert view.list(home.real) == [".cache", ".npm", "src"]
    logged = {entry["path"] for entry in isoctl.log() if entry["path"].startswith(str(home.real))}
    assert logged <= {str(home.real / name) for name in ("data", "data/link", "data/specs/api.md")}
    assert isoctl.logged(home.real / "data/specs/api.md")


@ways
def test_neither_answer_is_cached(isoctl, home):
    view = isoctl.enter(SHOWN)
    assert view.refusal(home / "data/later") == "ENOENT"
    home.directory("data/later")
    assert view.refusal(home / "data/later/file") == "ENOENT"
    (home / "data/later").rmdir()
    assert view.refusal(home / "data/later") == "ENOENT"
    home.write("data/later")
    assert view.refusal(home / "data/later") == "EACCES"


@settings("run", "open-link")
def test_some_places_answer_alike_whether_or_not_a_name_exists(isoctl, home):
    home.write(f"work/{BETA}/deep/out/file")
    home.write(f"notes/{BETA}.d/file")
    own = {"write": "~/work/${session}/deep/out", "read": "~/notes/${session}.d", "deny": "~/data"}
    view = isoctl.enter({**AGENT_POLICY, **SHOWN, **own})
    pairs = [
        (home / "data/specs", home / "data/none"),
        (home.manifest(BETA), home.manifest("s-none")),
        (home / f"work/{BETA}", home / "work/s-none"),
        (home / f"notes/{BETA}.d", home / "notes/s-none.d"),
        (home.skills / "deploy", home.skills / "none"),
        (isoctl.state_dir / "state.db", isoctl.state_dir / "none"),
    ]
    assert [(view.refusal(there), view.refusal(missing)) for there, missing in pairs] == [("EACCES",) * 2] * len(pairs)
    assert view.refusal(home / f"work/{ALPHA}/none") == "ENOENT"


@settings("run", "run-owner", "run-user")
def test_nothing_is_learnt_where_the_sessions_uid_could_not_search(isoctl, home):
    home.write("closed/open/file")
    os.chown(home / "closed", USER + 1, USER + 1)
    (home / "closed").chmod(0o700)
    view = isoctl.enter(SHOWN)
    assert [view.refusal(home / "closed" / name) for name in ("open", "none", "open/none")] == ["EACCES"] * 3
    (home / "closed").chmod(0o701)
    assert view.refusal(home / "closed/open/none") == "ENOENT"


def test_each_user_of_a_shared_view_learns_only_what_that_user_could(isoctl, home):
    (home / "data").chmod(0o700)
    view = isoctl.view(SHOWN)
    assert view.refusal(home / "data/specs/none") == "ENOENT"
    view.exec("os.setgid(user); os.setuid(user)", user=USER)
    assert view.refusal(home / "data/specs/none") == view.refusal(home / "data/specs") == "EACCES"


@ways
def test_the_way_to_a_grant_that_is_not_installed_is_missing_too(isoctl, home):
    view = isoctl.enter({**SHOWN, "read": ["~/src/app", "~/.tool/versions/bin"], "write": "~/out/new"})
    assert view.refusal(home / ".tool") == "ENOENT"
    assert view.list(home.real) == [".cache", ".npm", "out", "src"]
    home.write(".tool/versions/bin/program", "installed")
    wait_until(lambda: view.attempt("text", home / ".tool/versions/bin/program") == "installed")
    wait_until(lambda: ".tool" in view.list(home.real))


def test_an_update_turns_it_on_and_off(isoctl, home):
    view = isoctl.view(SHOWN)
    assert view.refusal(home / "data/none") == "ENOENT"
    isoctl("update", ALPHA, "-p", isoctl.policy({**SHOWN, "existence": "hidden"})).ok()
    assert view.refusal(home / "data/none") == view.refusal(home / "data") == "EACCES"
    isoctl("update", ALPHA, "-p", isoctl.policy(SHOWN)).ok()
    assert view.refusal(home / "data/none") == "ENOENT"


@ways
def test_only_a_directory_is_on_the_way_to_a_wildcard_grant(isoctl, home):
    home.write("data/notes.txt")
    view = isoctl.enter({**SHOWN, "read": "~/data/*/*.md", "write": "~/src/*/out"})
    assert view.refusal(home / "data/pytest.ini") == "ENOENT"
    assert view.refusal(home / "data/notes.txt") == "EACCES"
    assert (view.list(home / "data"), view.list(home / "data/specs")) == (["specs"], ["api.md"])
    view.exec("os.makedirs(path)", path=home / "src/new/out")
    assert (home / "src/new/out").is_dir()
