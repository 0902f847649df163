"""`isoctl grant` and `revoke` amend a running session, and `explain` and `log --follow` show the command for it."""

import json
import os
import stat
import tarfile
from subprocess import PIPE
from tempfile import NamedTemporaryFile

import pytest
from harness import AGENT_POLICY, ALPHA, BETA, fails, settings
from harness.servers import Server
from harness.starts import Starts
from harness.terminal import Terminal
from harness.workspace import WORK, enter
from harness.wrap import Wrap

POLICY = {"read": ["~/kept"], "deny": ["~/kept/closed", "**/*.pem"], **WORK}


@pytest.fixture(autouse=True)
def files(home, work):
    for name in ("kept/file", "kept/closed/file", "new/file", "new/other", "new/inner/file", "work/file"):
        home.write(name, name)


def grant(isoctl, path, *flags):
    return isoctl.json("grant", ALPHA, path, *flags)


def revoke(isoctl, path):
    return isoctl.json("revoke", ALPHA, path)


def amendments(isoctl):
    return [(entry["access"], entry["path"]) for entry in isoctl.status()["amendments"]]


def command_for(isoctl, path, *flags):
    return json.loads(isoctl("explain", ALPHA, path, *flags, "--json").out)["grant"]


@settings("open", "run", "run-link-user", "run-owner", "run-tmp")
@pytest.mark.parametrize("rest", [{}, WORK], ids=["read-only", "writable"])
def test_a_file_is_refused_granted_and_refused_again(isoctl, home, rest):
    view, file = enter(isoctl, {"read": "~/kept", **rest}), home.path / "new/file"
    digest = isoctl.status()["policy_digest"]
    assert view.refusal(file) == "EACCES"
    assert isoctl("grant", ALPHA, file).ok() == f"{ALPHA} may read {file}\n"
    assert view.eval("os.pread(fd, 99, 0)", fd=view.open(file)) == b"new/file"
    assert (view.refusal(home / "new/other"), view.attempt("write", file)) == ("EACCES", "EROFS")
    assert amendments(isoctl) == [("read", str(file))]

    assert revoke(isoctl, file)["not_revoked"] == []
    assert view.refusal(file) == "EACCES"
    with fails("EACCES"):
        view.eval("os.pread(fd, 99, 0)")
    assert amendments(isoctl) == [("deny", str(file))]

    assert grant(isoctl, home / "new/file")["policy_digest"] == digest == isoctl.status()["policy_digest"]
    assert view.text(home / "new/file") == "new/file"


@settings("run")
def test_amendments_outlast_a_worker_and_a_restart_and_end_with_the_session(isoctl, home):
    view = isoctl.session(POLICY)
    grant(isoctl, home / "new")
    revoke(isoctl, home / "kept/file")
    for disturb in (Server(isoctl).kill_worker, lambda: isoctl("restart", ALPHA).ok()):
        disturb()
        assert (view.text(home / "new/file"), view.refusal(home / "kept/file")) == ("new/file", "EACCES")
        assert amendments(isoctl) == [("deny", str(home / "kept/file")), ("read", str(home / "new"))]
    view.finish()
    assert amendments(isoctl) == []
    assert isoctl.json("policy", ALPHA) == isoctl.json("policy", "-p", isoctl.policy(POLICY))
    isoctl("grant", ALPHA, home / "new").error("SESSION_NOT_OPEN", 75)
    view = isoctl.session(POLICY)
    assert (view.refusal(home / "new/file"), view.text(home / "kept/file")) == ("EACCES", "kept/file")


def test_start_reattaches_to_an_amended_session(isoctl, home):
    starts = Starts(isoctl, "process")
    starts.start(POLICY)
    pid = starts.pid
    grant(isoctl, home / "new", "--write")
    revoke(isoctl, home / "kept")
    assert (starts.start(POLICY)[0], starts.pid) == ("reattached", pid)
    assert len(amendments(isoctl)) == 2


def test_a_path_is_literal(isoctl, home):
    view = isoctl.view(POLICY)
    for name in ("*", "fil?", "**", "${session}", "$HOME", "~", "back\\slash", "blank ", "-n"):
        home.write(f"new/{name}", name)
        isoctl("grant", ALPHA, "--", name, cwd=home / "new").ok()
        assert view.text(home / "new" / name) == name
    assert view.refusal(home / "new/file") == "EACCES"
    assert "does not exist" in revoke(isoctl, home / "kept/*")["notes"][0]
    assert view.text(home / "kept/file") == "kept/file"
    for unfit in ("", "/a\nb", os.fsdecode(b"/\xff")):
        isoctl("grant", ALPHA, unfit).error("USAGE", 64)


def test_a_grant_takes_nothing_away_and_write_raises_a_read_grant(isoctl, home):
    view = isoctl.view(POLICY)
    assert grant(isoctl, home / "work/file")["access"] == "write"
    grant(isoctl, home / "kept", "--write")
    grant(isoctl, home / "new/inner")
    grant(isoctl, home / "new", "--write")
    for name in ("work/file", "kept/file", "new/inner/file"):
        view.write(home / name)
        assert (home / name).read_text() == "written"
    assert view.refusal(home / "kept/closed/file") == "EACCES"
    grant(isoctl, home / "kept")
    assert view.attempt("write", home / "kept/file") == "EROFS"


def test_revoke_closes_all_beneath_and_a_grant_lifts_only_its_own_path(isoctl, home):
    view = isoctl.view({**POLICY, "read": ["~/new/inner"]})
    grant(isoctl, home / "new/file")
    revoke(isoctl, home / "new/other")
    assert revoke(isoctl, home / "new")["not_revoked"] == []
    assert view.refusal(home / "new/file") == view.refusal(home / "new/inner/file") == "EACCES"
    grant(isoctl, home / "new/file")
    assert (view.text(home / "new/file"), view.refusal(home / "new/inner/file")) == ("new/file", "EACCES")
    grant(isoctl, home / "new")
    assert (view.text(home / "new/inner/file"), view.refusal(home / "new/other")) == ("new/inner/file", "EACCES")


def test_revoke_names_what_stays_open(isoctl, home):
    home.name_skills("review")
    isoctl.open()
    assert str(home.skills / "review") in [entry["path"] for entry in revoke(isoctl, home.real)["not_revoked"]]
    for path in ("/proc/self", "/dev/null", "/.isoview/session.json", "/tmp/own"):
        assert revoke(isoctl, path)["not_revoked"], path


def test_a_grant_that_the_policy_overrules_changes_nothing(isoctl, home):
    home.name_skills("review")
    home.write(f"jobs/{BETA}/notes")
    isoctl.run("true", policy={"write": "~/jobs/${session}"}, session=BETA).ok()
    view = isoctl.view({**AGENT_POLICY, **POLICY, "absent": "~/new/inner", "private": "~/cache"})
    (home / "to-closed").symlink_to("kept/closed")
    (home / "work/planted").symlink_to(home / "new/file")
    before = isoctl.json("policy", ALPHA)
    closed = ["kept/closed", "kept/closed/file", "to-closed/file", "new/key.pem", "new/inner/file"]
    for path in [*closed, "cache", f"jobs/{BETA}/notes", home.manifest(BETA), isoctl.state_dir, "/proc/1"]:
        isoctl("grant", ALPHA, path, cwd=home.real).error("GRANT_OVERRULED", 77)
        assert command_for(isoctl, home / path) is None
    isoctl("grant", ALPHA, home / "work/planted").error("GRANT_OVERRULED", 77)
    for path in (home.manifest(), home.skills / "review/SKILL.md"):
        isoctl("grant", ALPHA, path, "--write").error("GRANT_OVERRULED", 77)
    assert (amendments(isoctl), isoctl.json("policy", ALPHA)) == ([], before)
    assert view.refusal(home / "kept/closed/file") == "EACCES"


def test_a_link_that_was_made_under_a_write_grant_is_never_followed(isoctl, home):
    view = isoctl.view(POLICY)
    grant(isoctl, home / "new", "--write")
    grant(isoctl, home / "new/later")
    view.eval("os.symlink(target, link)", target=str(home.key), link=str(home / "new/later"))
    grant(isoctl, home / "new")
    assert view.refusal(home / "new/later") == view.refusal(home.key) == "EACCES"


@settings("run")
def test_what_the_mounts_make_impossible_needs_a_restart(isoctl, home):
    view = isoctl.session({"read": {"path": "~/kept", "native": True}, "bind": "~/new"})
    for words in (
        ["grant", home / "work", "--write"],
        ["revoke", home / "kept/file"],
        ["revoke", home / "kept"],
        ["revoke", home.real],
        ["revoke", home / "new/file"],
    ):
        result = isoctl(words[0], ALPHA, *words[1:])
        result.error("POLICY_NEEDS_RESTART", 75)
        assert f'add the path to "{"deny" if words[0] == "revoke" else "write"}"' in result.err
    assert amendments(isoctl) == [] and command_for(isoctl, home / "work/file", "--write") is None
    grant(isoctl, home / "kept/file")
    assert view.text(home / "kept/file") == "kept/file"


@settings("run")
def test_revoke_never_passes_over_what_a_bind_shows(isoctl, home):
    binds = [{"path": "~/shown", "from": "~/new/inner"}, {"path": "~/kept"}]
    view = isoctl.session({"read": "~/kept/closed", "bind": [{**bind, "unfiltered": True} for bind in binds]})
    for name in ("new/inner", "new/inner/file", "shown/file", "kept/closed/file"):
        isoctl("revoke", ALPHA, home / name).error("POLICY_NEEDS_RESTART", 75)
    (remaining,) = revoke(isoctl, home / "new")["not_revoked"]
    assert remaining == {"path": str(home / "new/inner"), "why": f'"bind" shows it at {home / "shown"}'}
    assert view.text(home / "shown/file") == "new/inner/file"


def test_a_grant_gives_back_the_sessions_own_file_and_not_the_hosts(isoctl, home):
    store = home.write("store.json", json.dumps({ALPHA: "own", BETA: "other"}))
    view = isoctl.view({"private": "~/new", "session_db": {"path": store, "mode": "member"}})
    file = home / "new/file"
    view.write(file)
    for path, probe, access in (home / "new", file, "write"), (file, file, "write"), (store, store, "read"):
        before = view.text(probe)
        revoke(isoctl, path)
        assert view.refusal(probe) == "EACCES"
        assert grant(isoctl, path)["access"] == access
        assert (view.text(probe), amendments(isoctl)) == (before, [])


@settings("run-link-user")
def test_a_grant_says_what_will_still_not_open(isoctl, home):
    isoctl.session(POLICY)
    os.mknod(home / "new/socket", stat.S_IFSOCK | 0o666)
    (home / "new/file").chmod(0o444)
    (home / "new/other").chmod(0)
    assert '"bind"' in grant(isoctl, home / "new/socket")["notes"][0]
    assert "mode 0000" in grant(isoctl, home / "new/other")["notes"][0]
    assert grant(isoctl, home / "new/file")["notes"] == grant(isoctl, home / "new/inner", "--write")["notes"] == []
    assert "mode 0444" in grant(isoctl, home / "new/file", "--write")["notes"][0]


def test_the_hint_for_a_private_directory_works(isoctl, home):
    view = isoctl.view({"private": "~/new"})
    result = isoctl("grant", ALPHA, home / "new")
    result.error("GRANT_OVERRULED", 77)
    assert "grant a path inside it" in result.err
    grant(isoctl, home / "new/file")
    assert view.text(home / "new/file") == "new/file"


def test_a_session_of_wrap_is_neither_amended_nor_entered(isoctl, home):
    client = Wrap(isoctl).client("--ro-bind", "/", "/", "--dev", "/dev", "--proc", "/proc")
    for command in ("grant", "revoke"):
        isoctl(command, ALPHA, home / "new").error("POLICY_NEEDS_RESTART", 75)
    assert "isoctl wrap" in isoctl("exec", ALPHA, "true").error("SANDBOX_NOT_FOUND", 125)
    assert client.finish() == 0


@settings("run")
def test_a_grant_under_the_sandboxes_own_tmp_says_that_it_does_not_show(isoctl, cleanup):
    view, file = isoctl.session({}), cleanup.enter_context(NamedTemporaryFile(dir="/tmp")).name
    assert command_for(isoctl, file) is None
    assert "only sandboxes started from now on" in grant(isoctl, file)["notes"][0]
    assert view.refusal(file) == "ENOENT"
    isoctl("grant", ALPHA, "/dev/fuse").error("GRANT_OVERRULED", 77)


@settings("run")
def test_a_repository_keeps_its_hooks_and_can_be_revoked(isoctl, home, work):
    isoctl.host("git", "init", "-q", work).ok()
    view = isoctl.session({"repository": "~/work"})
    for name in ("config", "hooks", "hooks/pre-commit"):
        isoctl("grant", ALPHA, work / ".git" / name, "--write").error("GRANT_OVERRULED", 77)
    assert revoke(isoctl, home.real)["not_revoked"] == []
    assert view.refusal(work / "file") == view.refusal(work / ".git/config") == "EACCES"
    grant(isoctl, work, "--write")
    view.write(work / "file")
    assert view.attempt("write", work / ".git/config") == "EROFS"


def test_update_keeps_amendments_unless_the_new_policy_overrules_them(isoctl, home):
    view = isoctl.view(POLICY)
    grant(isoctl, home / "new/file")
    grant(isoctl, home / "new/inner/file")
    revoke(isoctl, home / "kept/file")
    stricter = isoctl.policy({**POLICY, "deny": [*POLICY["deny"], "~/new/inner"]})
    report = isoctl.json("update", ALPHA, "-p", stricter)
    assert (report["added"], report["removed"]) == ([{"key": "deny", "value": str(home / "new/inner")}], [])
    assert [note.partition(":")[0] for note in report["notes"]] == ["an amendment stays"] * 2 + ["a grant is dropped"]
    assert view.refusal(home / "kept/file") == view.refusal(home / "new/inner/file") == "EACCES"
    assert view.text(home / "new/file") == "new/file" and len(amendments(isoctl)) == 2
    assert isoctl.json("open", ALPHA, "-p", stricter)["policy_digest"] == report["policy_digest"]


def test_the_other_commands_show_amendments(isoctl, home, top):
    view, granted, revoked = isoctl.view({**POLICY, "existence": "shown"}), home / "new/file", home / "kept/file"
    assert view.refusal(granted) == "EACCES"
    grant(isoctl, granted)
    revoke(isoctl, revoked)
    assert f"read {granted}\n" in isoctl("status", ALPHA).ok()
    policy = isoctl.json("policy", ALPHA)
    assert str(granted) in policy["read"] and str(revoked) in policy["deny"]
    answer = isoctl.json("explain", ALPHA, granted)
    assert (answer["source"], answer["notes"]) == ("isoctl grant", [])
    answer = json.loads(isoctl("explain", ALPHA, revoked, "--json").out)
    assert (answer["source"], answer["edits"], answer["grant"]) == (
        "isoctl revoke",
        [],
        f"isoctl grant {ALPHA} {revoked}",
    )
    suggested = isoctl("suggest", ALPHA).ok()
    assert str(home / "new") in suggested and str(revoked) not in suggested

    for name, flags in (("masked", []), ("full", ["--full-paths"])):
        isoctl("bundle", ALPHA, "-o", top / f"{name}.tar.gz", "--yes", *flags).ok()
        with tarfile.open(top / f"{name}.tar.gz") as archive:
            (text,) = [archive.extractfile(part).read() for part in archive if part.name.endswith("status.json")]
        assert b'"access": "deny"' in text and (b"kept/file" in text) == bool(flags)


@settings("run")
@pytest.mark.parametrize("shell", ["sh", "fish"])
def test_the_command_of_explain_works_when_it_is_pasted(isoctl, home, top, shell):
    view = isoctl.session(POLICY)
    file = home.write("new/it\\'; touch ran; '$(touch ran) *", "odd")
    command = isoctl("explain", ALPHA, file).out.rpartition("to allow it now: ")[2]
    isoctl.host(shell, "-c", command, env={"PATH": f"{isoctl.program.parent}:/usr/bin"}).ok()
    assert view.text(file) == "odd" and not (top / "ran").exists()
    assert command_for(isoctl, file) is None
    assert command_for(isoctl, home / "kept/file", "--write") == f"isoctl grant {ALPHA} {home / 'kept/file'} --write"


def test_no_command_is_shown_for_a_secret_or_what_a_grant_would_not_open(isoctl, home):
    isoctl.open(POLICY)
    (home / "work/harmless").symlink_to(home.key)
    (home / "work/pointer").symlink_to(home / "new/file")
    holder = home.write("project/config/id_rsa").parents[1]
    for path in (home.key, home / "work/harmless", holder, home.real, home / "new/none", home.write("new/\x1b[2J")):
        assert command_for(isoctl, path) is None, path
    for name in ("server.key", "credentials.json", ".env", ".env.staging"):
        assert command_for(isoctl, home.write(f"new/{name}")) is None, name
    assert command_for(isoctl, home / "work/pointer") == f"isoctl grant {ALPHA} {home / 'new/file'}"
    assert command_for(isoctl, home / "new/file", "-p", isoctl.policy(POLICY)) is None
    isoctl("close", ALPHA).ok()
    assert command_for(isoctl, home / "new/file") is None


@settings("run")
def test_a_followed_log_shows_the_command_on_a_terminal(isoctl, home):
    view = isoctl.session({**AGENT_POLICY, **POLICY, "existence": "shown"})
    terminal = Terminal(isoctl, "log", ALPHA, "--follow", env={"NO_COLOR": "1"})
    piped = isoctl.spawn("log", ALPHA, "--follow", stdout=PIPE)
    wanted = home.write("new/two words")
    for path in (home.key, home.manifest(BETA), home / "kept/closed/file", wanted, wanted):
        assert view.refusal(path) == "EACCES"
    terminal.expect(f"isoctl grant {ALPHA} '{wanted}'\r\n")
    assert view.attempt("write", home / "kept/file") == "EROFS"
    terminal.expect(f"isoctl grant {ALPHA} {home / 'kept/file'} --write\r\n")
    assert str(home.key) in terminal.screen and terminal.screen.count(f"isoctl grant {ALPHA} ") == 2
    view.finish()
    assert b"isoctl grant" not in piped.communicate()[0]


def test_explain_needs_no_id_for_a_policy(isoctl, home, work):
    assert isoctl.json("explain", "--profile", "dev", "file", cwd=work)["resolved"] == str(work / "file")
    assert isoctl("explain", "-p", isoctl.policy(POLICY), home / "new/file").status == 1
    for words, missing in (([work], "a session's ID or --policy"), (["--profile", "dev"], "needs PATH")):
        result = isoctl("explain", *words)
        result.error("USAGE", 64)
        assert missing in result.err
