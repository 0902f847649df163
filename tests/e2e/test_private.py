"""Private paths are the session's own: writable, kept in the state directory, and never at the host's path."""

import os

from harness import ALPHA, BETA, fails, settings
from harness.workspace import tree

NEW = {"existence": "shown", "private": {"path": "~/.*", "only_new": True}}
ways = settings("run", "run-owner", "run-link-user", "open", "run-tmp-nopass")


@ways
def test_a_private_directory_starts_empty_and_leaves_the_host_alone(isoctl, home):
    home.write(".tool/history", "the host's")
    before = tree(home.real)
    view = isoctl.enter({"private": ["~/.tool", "~/.local/state/other"]})
    assert view.list(home / ".tool") == view.list(home / ".local/state/other") == []
    view.exec("os.chdir(tool); os.makedirs('a/b'); os.symlink('a', 'link')", tool=home / ".tool")
    view.write("history", b"the session's")
    view.exec("os.link('history', 'link/b/copy'); os.rename('a', 'c'); os.chmod('history', 0o600)")
    assert view.list(".") == ["c", "history", "link"]
    assert view.text("c/b/copy") == "the session's"
    assert tree(home.real) == before
    assert (isoctl.state_dir / f"private/{ALPHA}{home.real}/.tool/history").read_text() == "the session's"


@settings("run", "run-user")
def test_it_is_there_for_the_next_run_of_that_id_until_it_is_pruned(isoctl, home):
    policy = {"private": "~/.tool"}
    deep = f"mkdir -p 1/2/{('n' * 200 + '/') * 25} && chmod 0 1/2"
    isoctl.sh(f"cd ~/.tool && echo kept >file && ln -s ~ home && {deep}", policy=policy).ok()
    assert isoctl.sh("cat ~/.tool/file", policy=policy).ok() == "kept\n"
    assert isoctl.sh("ls -A ~/.tool", policy=policy, session=BETA).ok() == ""
    isoctl.sh("echo gone >~/.tool/file", policy=policy, session=None).ok()
    assert isoctl.sh("echo gone >~/.tool/file; exit 3", policy=policy, session=None).status == 3
    assert sorted(os.listdir(isoctl.state_dir / "private")) == [ALPHA, BETA]
    isoctl("prune", "--older-than", "0s").ok()
    assert os.listdir(isoctl.state_dir / "private") == []
    assert home.key.exists()


@ways
def test_deeper_rules_show_through(isoctl, home):
    home.write(".tool/settings.json", "settings")
    home.write(".tool/plugins/own/main.js", "plugin")
    home.write(".tool/plugins/other/main.js")
    home.write("dotfiles/skills/one", "skill")
    (home / ".tool/skills").symlink_to("../dotfiles/skills")
    read = [f"~/.tool/{name}" for name in ("settings.json", "plugins/own", "skills", "missing/file")]
    view = isoctl.enter({"private": "~/.tool", "read": read, "deny": "**/.env"})
    view.exec("os.chdir(tool)", tool=home / ".tool")
    view.write("plugins/new")
    assert view.list(".") == ["plugins", "settings.json", "skills"]
    assert view.list("plugins") == ["new", "own"]
    texts = [view.text(name) for name in ("settings.json", "plugins/own/main.js", "skills/one")]
    assert texts == ["settings", "plugin", "skill"]
    assert (view.attempt("write", "settings.json"), view.attempt("write", ".env")) == ("EROFS", "EACCES")
    assert not (home / ".tool/plugins/new").exists()


@ways
def test_a_private_file_starts_missing_and_is_saved_by_rename(isoctl, home):
    home.write(".tool.json", "the host's")
    view = isoctl.enter({"private": ["~/.tool.json", "~/.other-*"]})
    view.exec("os.chdir(home)", home=home.path)
    assert view.refusal(".tool.json") == view.refusal(".other-1") == "ENOENT"
    for temporary, name in ((".tool.json.tmp.81", ".tool.json"), (".other-2", ".other-1")):
        view.write(temporary, b"saved")
        view.exec("os.rename(temporary, name)", temporary=temporary, name=name)
        assert view.text(name) == "saved"
    assert {".tool.json", ".other-1"} <= set(view.list("."))
    assert (home / ".tool.json").read_text() == "the host's"


@ways
def test_private_names_inside_a_write_grant(isoctl, home):
    home.write("app/build/old")
    home.write("app/src/main.c")
    home.write("app/src/host.log")
    view = isoctl.enter({"write": "~/app", "private": ["~/app/build", "~/app/src/*.log"]})
    view.exec("os.chdir(app)", app=home / "app")
    for name in ("build/new", "src/own.log", "src/draft"):
        view.write(name)
    view.exec("os.rename('src/draft', 'src/saved.log')")
    assert (view.list("."), view.list("build")) == (["build", "src"], ["new"])
    assert view.list("src") == ["main.c", "own.log", "saved.log"]
    assert sorted(os.listdir(home / "app/src")) == ["host.log", "main.c"]
    with fails("EXDEV"):
        view.exec("os.link('src/own.log', 'copy')")
    with fails("EXDEV"):
        view.exec("os.link('src/main.c', 'copy'); os.rename('copy', 'build/main.c')")
    with fails("EACCES"):
        view.exec("os.rename('src', 'exposed')")


@ways
def test_only_new_covers_what_the_host_lacks_at_any_depth(isoctl, home):
    home.write(".config/gh/hosts.yml", "a token")
    before = tree(home.real)
    view = isoctl.enter({**NEW, "deny": "~/.netrc", "read": "~/.cargo/bin"})
    view.exec("os.chdir(home)", home=home.path)
    for name in (".newtool/a/state", ".config/newtool/state", ".config/gh/state", ".cargo/registry/index", ".history"):
        view.exec("os.makedirs(os.path.dirname(name) or '.', exist_ok=True)", name=name)
        view.write(name + ".tmp", b"own")
        view.exec("os.rename(name + '.tmp', name)", name=name)
        assert view.text(name) == "own"
    assert {".cargo", ".history", ".newtool"} <= set(view.list(".")) and ".config" not in view.list(".")
    for name in (".config/gh/hosts.yml", ".ssh/id_ed25519", ".netrc", ".gitconfig"):
        assert view.refusal(name) == view.attempt("write", name) == "EACCES"
    assert view.attempt("list", ".config") == view.attempt("write", "plain") == "EACCES"
    with fails("EACCES"):
        view.exec("os.rename('.history', '.gitconfig')")
    with fails("EACCES"):
        view.exec("os.rename('.ssh', '.stolen')")
    assert tree(home.real) == before


def test_a_home_beneath_a_scratch_directory_is_as_any_other(isoctl, home):
    view = isoctl.session({**NEW, "scratch": isoctl.top.parent})
    view.write(home / ".new")
    assert (view.refusal(home / "none"), view.refusal(home.key)) == ("ENOENT", "EACCES")
    denied = {**NEW, "scratch": isoctl.top.parent, "deny": isoctl.top.parent.parent, "read": "~/app"}
    assert isoctl.session(denied, session=BETA).refusal(home / "none") == "EACCES"


def test_only_new_needs_shown_existence_and_private_cannot_change_live(isoctl):
    assert "only_new" in isoctl.run("true", policy={"private": NEW["private"]}).error("POLICY_INVALID", 125)
    isoctl.open(NEW)
    changed = isoctl.policy({**NEW, "private": "~/.tool"})
    assert '"private"' in isoctl("update", ALPHA, "-p", changed).error("POLICY_NEEDS_RESTART", 75)


@ways
def test_a_wildcard_lists_the_way_to_the_sessions_matches_and_not_to_the_hosts(isoctl, home):
    for name in ("hidden/cache", "both/cache", "both/README"):
        home.write(f"clients/{name}")
    view = isoctl.enter({"private": "~/clients/*/cache", "read": "~/clients/*/README"})
    assert view.list(home / "clients") == ["both"]
    view.write(home / "clients/both/cache")
    view.write(home / "clients/own/cache")
    assert view.list(home / "clients") == ["both", "own"]


@ways
def test_a_directory_is_made_when_it_is_first_seen_and_stays_removed(isoctl, home):
    view = isoctl.enter({"private": ["~/.one", "~/.two", "~/.deep/er/three"]})
    kept = isoctl.state_dir / f"private/{ALPHA}{home.real}"
    assert view.list(home / ".one") == []
    assert os.listdir(kept) == [".one"]
    assert view.list(home / ".deep/er") == ["three"]
    view.exec("os.rmdir(path)", path=home / ".one")
    assert view.refusal(home / ".one") == "ENOENT"
    assert view.list(home / ".two") == []
    view.exec("os.mkdir(path)", path=home / ".one")


def test_a_removed_directory_is_there_again_for_the_next_run(isoctl):
    for _ in range(2):
        isoctl.sh("rmdir ~/.tool && ! test -e ~/.tool", policy={"private": "~/.tool"}).ok()
