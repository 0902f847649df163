"""`isoctl wrap`: what a sandbox that was asked of bubblewrap can reach."""

import json
import os
import socket

import pytest
from harness import AGENT_POLICY, ALPHA, BETA, fails, settings
from harness.wrap import SYSTEM, WHOLE_HOST, Wrap, at_itself, is_served, orchestrator_line, plain_client

STORE_POLICY = {**AGENT_POLICY, "session_db": {"path": "~/.agent/sessions.json", "mode": "member"}}
root_and_user = settings("run", "run-tmp-user")


@settings("run", "run-tmp-user", "run-link", "run-tmp-link-user")
def test_an_orchestrators_sandbox_gets_its_skills_its_own_rows_and_truthful_errors(isoctl, home):
    line, work = orchestrator_line(home), home / f"work/{ALPHA}"
    plain = plain_client(isoctl, *line)
    assert plain.refusal(home.manifest()) == plain.refusal(home.skills / "review/SKILL.md") == "ENOENT"
    assert BETA in plain.json(home.json_store) and plain.read(work / ".env") == b""

    view = Wrap(isoctl, STORE_POLICY).client(*line)
    assert view.json(home.manifest())["session"] == ALPHA
    assert view.text(home.skills / "review/SKILL.md") == "review: first edition"
    assert view.json(home.json_store) == {ALPHA: {"title": home.title(ALPHA)}}
    for path in (work / ".env", work / "secrets", home.key, home.manifest(BETA), home.skills / "deploy"):
        assert view.refusal(path) == "EACCES", path
    assert view.refusal(home / ".nothing") == "ENOENT"
    for path in (work / ".env", work / "secrets"):
        assert [entry["reason"] for entry in isoctl.logged(path.resolve())] == ["deny_rule"]

    home.name_skills("deploy")
    assert view.json(home.manifest())["skills"] == [{"rootDir": str(home.skills / "deploy")}]
    assert view.text(home.skills / "deploy/SKILL.md") == "deploy: first edition"
    home.write(".gitconfig", "replaced")
    isoctl.sync()
    assert view.text(home / ".gitconfig") == "replaced" != plain.text(home / ".gitconfig")

    view.write(work / "new.c")
    assert (work / "new.c").read_bytes() == b"written" and view.eval("os.popen('relay').read()") == "relayed\n"
    assert not any(is_served(view, path) for path in ("/usr", "/etc", home / f".agent/sandboxes/{ALPHA}/outbox"))
    assert view.finish() == 0


@root_and_user
def test_masks_refuse_what_the_host_has_and_leave_no_placeholder(isoctl, home, work):
    empty, void = home.write("empty", ""), home.directory("void")
    masks = {
        "null": ["--ro-bind", "/dev/null", "@"],
        "file": ["--ro-bind", empty, "@"],
        "directory": ["--ro-bind", void, "@"],
        "tmpfs": ["--perms", "555", "--tmpfs", "@", "--remount-ro", "@"],
    }
    for name in ("null", "file", "directory/x", "tmpfs/x", "open"):
        home.write(work / name)
    before = sorted(work.rglob("*"))
    words = [
        work / (prefix + name) if word == "@" else word
        for prefix in ("", "no-")
        for name in masks
        for word in masks[name]
    ]
    view = Wrap(isoctl).client(*WHOLE_HOST, *at_itself("--bind", work), *words)
    assert view.list(work) == ["open"]
    for name in masks:
        assert view.refusal(work / name) == "EACCES" and isoctl.logged(work / name)
        assert view.refusal(work / f"no-{name}") == "ENOENT"
        with fails("EACCES"):
            view.write(work / f"no-{name}")
    assert sorted(work.rglob("*")) == before


@root_and_user
def test_the_later_mount_wins_and_the_rest_stays_native(isoctl, home, work):
    inner = home.write("work/inner/file").parent
    line = [*at_itself("--ro-bind", inner), *WHOLE_HOST, "--tmpfs", inner, *at_itself("--bind", work)]
    view = Wrap(isoctl).client(*line, "--tmpfs", home / ".ssh")
    view.write(inner / "file")
    view.write(home / ".ssh/new")
    assert view.list(home / ".ssh") == ["new"] and not (home / ".ssh/new").exists()
    with fails("EROFS"):
        view.write(home / ".bashrc")
    assert not any(is_served(view, path) for path in ("/usr", "/etc", "/sys", home.path, work))
    for directory in (isoctl.state_dir, isoctl.runtime_dir):
        assert view.attempt("list", directory) == view.attempt("read", directory / "state.db") == "EACCES"


@root_and_user
def test_the_policys_carve_outs_narrow_every_kind_of_mount(isoctl, home, work):
    for name in ("work/.env", "work/ok", "other/.env", "other/ok", "other/masked"):
        home.write(name)
    line = [*WHOLE_HOST, *at_itself("--bind", work), "--tmpfs", home / ".ssh", *at_itself("--ro-bind", home.key)]
    line += ["--tmpfs", "/mnt", "--bind", home / "other", "/mnt/other", "--ro-bind", "/dev/null", "/mnt/other/masked"]
    line += ["--ro-bind", home.key, work / "ok", "--ro-bind", home.json_store, "/mnt/store"]
    view = Wrap(isoctl, {**STORE_POLICY, "deny": ["**/.env", "~/.ssh"]}).client(*line)
    for path in (work / ".env", work / "ok", home.key, home / ".ssh/new", "/mnt/other/.env", "/mnt/other/masked"):
        assert view.refusal(path) == "EACCES", path
    view.write("/mnt/other/ok")
    assert (home / "other/ok").read_bytes() == b"written" and isoctl.logged(home / "other/.env")
    assert list(view.json("/mnt/store")) == list(view.json(home.json_store)) == [ALPHA]


def test_a_refused_bind_closes_only_its_own_path(isoctl, home, work):
    (home / "link").symlink_to(work)
    line = [*SYSTEM, *at_itself("--bind", work), "--ro-bind", home / ".ssh", home / "link", "--bind", home.key, "/key"]
    view = Wrap(isoctl, {"deny": "~/.ssh"}).client(*line)
    assert view.refusal(home / "link") == view.refusal("/key") == view.attempt("write", "/key") == "EACCES"
    view.write(work / "file")
    assert (work / "file").exists()


@root_and_user
def test_a_mask_cannot_be_moved_away(isoctl, home, work):
    secret = home.write(work / "config/secret")
    view = Wrap(isoctl).client(*SYSTEM, *at_itself("--bind", work), "--ro-bind", "/dev/null", secret)
    for call in ("os.rename(parent, new)", "os.rename(path, new)", "os.link(path, new)", "os.unlink(path)"):
        with fails("EACCES"):
            view.exec(call, path=secret, parent=secret.parent, new=work / "new")


@root_and_user
def test_a_writable_bind_keeps_its_name_as_a_mount_point_does(isoctl, home, work):
    file, directory, inner = home.write("file"), home.directory("directory"), home.directory(work / "inner")
    line = [*WHOLE_HOST, *at_itself("--bind", file, directory, work, inner)]
    view = Wrap(isoctl, {"deny": "**/.env"}).client(*line)
    view.write(file)
    view.write(work / "new")
    for call in (
        "os.unlink(file)",
        "os.rmdir(directory)",
        "os.rmdir(inner)",
        "os.rename(inner, new + '2')",
        "os.rename(file, new)",
        "os.rename(new, file)",
    ):
        with fails("EBUSY"):
            view.exec(call, file=file, directory=directory, inner=inner, new=work / "new")
    assert file.read_bytes() == b"written" and directory.is_dir() and inner.is_dir()


@root_and_user
def test_calls_with_one_id_share_a_log_and_nothing_else(isoctl, home):
    wrap, places = Wrap(isoctl, flags=("--session-from", "WHO")), [home.write(f"{n}/file").parent for n in "abc"]
    views = [wrap.client(*SYSTEM, *at_itself("--bind", place), "--setenv", "WHO", ALPHA) for place in places]
    for view, place in zip(views, places):
        assert [view.attempt("text", other / "file") == "text\n" for other in places] == [o == place for o in places]
        assert view.attempt("read", home.key) == "EACCES" and view.refusal(home / "new") == "ENOENT"
        view.write(home / "new")
    assert [entry["count"] for entry in isoctl.logged(home.key)] == [3]
    assert views.pop().finish() == 0
    assert isoctl.status()["state"] == "open" and [entry["count"] for entry in isoctl.logged(home.key)] == [3]
    isoctl.run("true").error("SESSION_BUSY", 125)
    isoctl("update", ALPHA, "-p", isoctl.policy({})).error("POLICY_NEEDS_RESTART", 75)
    isoctl("revoke", ALPHA, places[0]).error("POLICY_NEEDS_RESTART", 75)
    isoctl("close", ALPHA).error("SESSION_ALIVE", 75)
    assert [view.finish() for view in views] == [0, 0]
    wrap.wait_for_the_end()
    assert isoctl.status()["state"] == "closed" and [entry["count"] for entry in isoctl.logged(home.key)] == [3]
    assert not (home / "new").exists() and not wrap.leftovers()


@root_and_user
def test_what_the_command_line_makes_is_there(isoctl, home):
    inside = "cat /etc/motd /etc/link; echo new >/srv/x/f; cat /srv/x/f; ls /proc/self/fd"
    script = f"""exec bwrap "$@" sh -c '{inside}' 5<"$0" 6</dev/null"""
    line = [*SYSTEM, "--file", "5", "/etc/motd", "--symlink", "motd", "/etc/link", "--dir", "/srv/x"]
    line += [*at_itself("--bind", home.skills), "--ro-bind-data", "6", home.skills / "review/SKILL.md"]
    wrap = Wrap(isoctl)
    assert (
        isoctl(*wrap.prefix, "sh", "-c", script, home.write("motd"), *line).ok().split()
        == "text text new 0 1 2 3".split()
    )


def test_a_bound_socket_works_in_a_directory_that_the_view_serves(isoctl, work, cleanup):
    listener = cleanup.enter_context(socket.socket(socket.AF_UNIX))
    listener.bind(str(work / "proxy"))
    listener.listen()
    line = [*at_itself("--bind", work / "proxy"), *WHOLE_HOST, "--ro-bind", "/dev/null", work / ".env"]
    view = Wrap(isoctl).client(*line)
    view.exec("import socket; socket.socket(socket.AF_UNIX).connect(path)", path=work / "proxy")
    assert is_served(view, work)


def test_root_without_capabilities_gains_none_from_the_server(isoctl, home, work):
    os.chown(home.write("work/theirs", mode=0o600), 1500, 1500)
    view = Wrap(isoctl).client(*WHOLE_HOST, "--ro-bind", "/dev/null", work / ".env", "--cap-drop", "ALL")
    assert is_served(view, work) and view.attempt("read", work / "theirs") == "EACCES"


def test_the_policy_can_hide_what_exists(isoctl, home):
    view = Wrap(isoctl, {"existence": "hidden"}).client(*SYSTEM)
    assert view.refusal(home.key) == view.refusal("/nothing") == "EACCES"


REFUSED = {
    "--new-option": ({}, ["--new-option"]),
    "--tmp-overlay": ({"deny": "/etc/passwd"}, ["--overlay-src", "/etc", "--tmp-overlay", "/etc"]),
    "--tmpfs": ({}, ["--size", "4096", "--tmpfs", "/"]),
    "--bind": ({}, ["--bind", "/tmp", "/bin"]),
}


@pytest.mark.parametrize("name", REFUSED)
def test_what_cannot_be_translated_is_refused_by_name(isoctl, name):
    policy, words = REFUSED[name]
    result = Wrap(isoctl, policy)(*WHOLE_HOST, *words, "echo", "ran")
    assert result.error("WRAP_UNSUPPORTED", 1).startswith(name) and not result.out


def test_absent_lets_git_pass_over_settings_that_are_not_bound(isoctl, home):
    settings = home.write("gitconfig", "")
    line = [*SYSTEM, "--dir", "/tmp", "--chdir", "/tmp", "--setenv", "GIT_CONFIG_SYSTEM", settings, "git", "init"]
    assert "Permission denied" in Wrap(isoctl)(*line).err
    Wrap(isoctl, {"absent": "~/gitconfig"}, flags=())(*line).ok()


def test_suggest_and_explain_tell_the_policy_from_the_command_line(isoctl, home):
    notes, masked = home.write("src/notes", "wanted"), home.write("src/app/masked")
    line = [*WHOLE_HOST, "--tmpfs", home.path, *at_itself("--bind", masked.parent), "--ro-bind", "/dev/null", masked]
    wrap = Wrap(isoctl, {"deny": "**/*.pem"})
    assert "Permission denied" in wrap(*line, "cat", notes).err
    wrap.wait_for_the_end()

    answer = json.loads(isoctl("explain", ALPHA, masked, "--json").out)
    assert (answer["source"], answer["notes"], answer["edits"]) == ("bubblewrap's command line", [], [])
    answer = json.loads(isoctl("explain", ALPHA, masked.with_name("a.pem"), "--json").out)
    assert answer["source"] == '"deny" in the policy of isoctl wrap'

    suggested = json.loads(isoctl("suggest", ALPHA).out)
    assert suggested == {"version": 1, "existence": "shown", "deny": ["/**/*.pem"], "read": [str(notes)]}
    assert Wrap(isoctl, suggested)(*line, "cat", notes).ok() == "wanted"


def test_wrap_itself_refuses_what_every_call_would(isoctl):
    isoctl("wrap", "-p", isoctl.policy({"owner": "1500"}), "--", "true").error("WRAP_UNSUPPORTED", 125)
    isoctl("wrap", "-s", "a", "--session-from", "B", "--", "true").error("USAGE", 125)
    isoctl("wrap", "--session-from", "$B", "--", "true").error("USAGE", 125)
    isoctl("wrap", "-s", "a/b", "--", "true").error("SESSION_ID_INVALID", 125)
    isoctl("wrap", "--", "no-such-program").error("COMMAND_NOT_FOUND", 127)
