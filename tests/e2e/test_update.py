"""`isoctl update` swaps the policy of a running session, whole or not at all."""

import json
import os
import signal

import pytest
from harness import AGENT_POLICY, ALPHA, USER, fails, settings
from harness.workspace import WORK, both_paths, enter, every_writer

OLD, NEW = {"read": ["~/kept", "~/old"]}, {"read": ["~/kept", "~/new"]}
# A view with no write grant is mounted read-only and never hears of an open, so it revokes in another way.
both_mounts = pytest.mark.parametrize("rest", [{}, WORK], ids=["read-only", "writable"])


@pytest.fixture(autouse=True)
def files(home, work):
    for name in ("kept", "old", "new"):
        home.write(f"{name}/inner/file", name * 5000)


def update(isoctl, policy):
    return isoctl.json("update", ALPHA, "-p", isoctl.policy(policy))


@every_writer
@both_mounts
def test_a_revoked_file_fails_and_a_granted_one_opens(isoctl, home, rest):
    view, old, new = enter(isoctl, {**OLD, **rest}), home / "old/inner/file", home / "new/inner/file"
    descriptors = {
        "fd": view.open(old),
        "directory": view.open(old.parent),
        "kept": view.open(home / "kept/inner/file"),
    }
    assert view.eval("os.pread(fd, 3, 0), os.listdir(directory)", **descriptors) == (b"old", ["file"])
    assert view.refusal(new) == "EACCES" and "old" in view.list(home.real)

    assert update(isoctl, {**NEW, **rest})["not_revoked"] == []

    assert view.refusal(old) == view.refusal(home / "old") == view.refusal(home / "old/none") == "EACCES"
    for use in ("os.pread(fd, 3, 0)", "os.listdir(directory)", "os.open('file', os.O_RDONLY, dir_fd=directory)"):
        assert view.eval("outcome(source)", source=use) == "EACCES", use
    assert view.text(new) == "new" * 5000
    assert view.eval("os.pread(kept, 4, 0)") == b"kept"
    assert {"old", "new"} & set(view.list(home.real)) == {"new"}


@settings("open", "run-user")
@both_mounts
def test_a_mapping_of_a_revoked_file_raises_sigbus(isoctl, home, rest):
    view = enter(isoctl, {**OLD, **rest})
    view.exec("import resource; resource.setrlimit(resource.RLIMIT_CORE, (0, 0))")
    view.exec("mapping = mmap.mmap(fd, 0, prot=mmap.PROT_READ)", fd=view.open(home / "old/inner/file"))
    assert view.eval("mapping[:3]") == b"old"
    update(isoctl, {**NEW, **rest})
    view.exec("child = os.fork()\nif not child: os._exit(mapping[0])")
    assert view.eval("os.waitstatus_to_exitcode(os.waitpid(child, 0)[1])") == -signal.SIGBUS


@settings("run", "run-tmp-link", "run-link-user")
@both_mounts
def test_a_shell_in_an_untouched_directory_notices_nothing(isoctl, home, rest):
    view = isoctl.session({**OLD, **rest}, cwd=home / "kept/inner")
    view.exec("from subprocess import *; shell = Popen('bash', stdin=PIPE, stdout=PIPE, stderr=STDOUT, bufsize=0)")
    for policy in (NEW, OLD, NEW):
        update(isoctl, {**policy, **rest})
        view.exec("shell.stdin.write(b'echo $(/bin/pwd -P; ls . /dev/null; head -c4 file; ls -d /proc/self)\\n')")
        expected = f"{home.real}/kept/inner /dev/null .: file kept/proc/self\n"
        assert view.eval("shell.stdout.readline()").decode() == expected


@settings("open", "run")
@both_mounts
def test_a_new_carve_out_reaches_an_open_descriptor_and_can_be_lifted(isoctl, home, rest):
    view, file = enter(isoctl, {**OLD, **rest}), home / "old/inner/file"
    assert view.eval("os.pread(fd, 3, 0)", fd=view.open(file)) == b"old"
    update(isoctl, {**OLD, **rest, "deny": "**/file"})
    with fails("EACCES"):
        view.eval("os.pread(fd, 3, 0)")
    assert (view.refusal(file), view.list(file.parent)) == ("EACCES", [])
    update(isoctl, {**OLD, **rest, "absent": "**/file"})
    assert view.refusal(file) == "ENOENT"
    update(isoctl, {**OLD, **rest})
    assert (view.text(file), view.list(file.parent)) == ("old" * 5000, ["file"])


@every_writer
def test_a_grant_changes_between_read_and_write(isoctl, home):
    view, file = enter(isoctl, {**OLD, **WORK}), home / "old/inner/file"
    reader = view.open(file)
    assert view.attempt("write", file) == "EROFS"
    update(isoctl, {"write": ["~/work", "~/old"]})
    view.write(file)
    assert file.read_bytes() == view.eval("os.pread(fd, 100, 0)", fd=reader) == b"written"
    update(isoctl, {**OLD, **WORK})
    assert view.attempt("write", file) == view.attempt("write", home / "old/another") == "EROFS"
    assert view.text(file) == "written"


@settings("run")
def test_a_passthrough_descriptor_is_reported_as_not_revoked(isoctl, home):
    view, file = enter(isoctl, {"write": ["~/work", "~/old"]}), home / "old/inner/file"
    view.open(file, os.O_RDWR)
    (entry,) = update(isoctl, WORK)["not_revoked"]
    assert entry["path"] == str(file) and entry["why"]
    assert view.refusal(file) == "EACCES"
    update(isoctl, {"write": ["~/work", "~/old"]})
    assert str(file) in isoctl("update", ALPHA, "-p", isoctl.policy(WORK)).ok()


@settings("run-nopass", "run-user")
def test_without_passthrough_a_writers_descriptor_is_revoked_too(isoctl, home):
    view, file = enter(isoctl, {"write": ["~/work", "~/old"]}), home / "old/inner/file"
    assert view.eval("os.pread(fd, 3, 0)", fd=view.open(file, os.O_RDWR)) == b"old"
    update(isoctl, {**WORK, "read": "~/old"})
    assert view.eval("os.pread(fd, 3, 0), outcome('os.write(fd, b\"x\")')") == (b"old", "EROFS")
    assert update(isoctl, WORK)["not_revoked"] == []
    for use in ("os.pread(fd, 3, 0)", "os.write(fd, b'x')", "os.ftruncate(fd, 0)", "os.fchmod(fd, 0o777)"):
        assert view.eval("outcome(source)", source=use) == "EACCES", use
    assert file.read_text() == "old" * 5000


@settings("open", "run")
def test_it_says_what_changed_and_everything_shows_the_new_digest(isoctl, home):
    view = isoctl.enter(OLD)
    before = isoctl.status()["policy_digest"]
    assert view.json("/.isoview/session.json")["policy_digest"] == before
    report = update(isoctl, NEW)
    assert (report["session"], report["previous_digest"]) == (ALPHA, before)
    assert report["added"] == [{"key": "read", "value": str(home / "new")}]
    assert report["removed"] == [{"key": "read", "value": str(home / "old")}]
    after = report["policy_digest"]
    assert before != after == isoctl.status()["policy_digest"] == view.json("/.isoview/session.json")["policy_digest"]

    again = update(isoctl, NEW)
    assert (again["added"], again["removed"], again["previous_digest"]) == ([], [], after)
    text = isoctl("update", ALPHA, "-p", isoctl.policy(OLD)).ok()
    assert str(home / "new") in text and str(home / "old") in text


def test_open_and_run_expect_the_new_policy(isoctl, home):
    isoctl.open(OLD)
    update(isoctl, NEW)
    isoctl("open", ALPHA, "-p", isoctl.policy(OLD)).error("SESSION_POLICY_DIFFERS", 75)
    assert isoctl.run("head", "-c3", home / "new/inner/file", policy=NEW).ok() == "new"


@settings("run", "run-tmp-link")
def test_a_manifest_skills_and_a_store_come_and_go(isoctl, home):
    view, skill = isoctl.enter(OLD), home.skills / "review/SKILL.md"
    update(isoctl, {**OLD, **AGENT_POLICY})
    assert view.text(skill) == view.text("/.isoview/skills/review/SKILL.md") == "review: first edition"
    assert view.query(home.store, "SELECT session_id FROM sessions") == [(ALPHA,)]
    update(isoctl, OLD)
    assert view.refusal(skill) == view.refusal(home.manifest()) == view.refusal(home.store) == "EACCES"


def assert_still_old(isoctl, home, view, digest):
    assert isoctl.status()["policy_digest"] == view.json("/.isoview/session.json")["policy_digest"] == digest
    assert view.text(home / "old/inner/file") == "old" * 5000
    assert view.refusal(home / "new") == "EACCES"


@settings("open", "run")
def test_an_invalid_update_changes_nothing(isoctl, home, top):
    view, digest = isoctl.enter(OLD), isoctl.status()["policy_digest"]
    for policy in ({**NEW, "raed": []}, {**NEW, "deny": [7]}, json.dumps({"version": 1, **NEW})[:-3]):
        isoctl("update", ALPHA, "-p", isoctl.policy(policy)).error("POLICY_INVALID", 65)
    assert isoctl("update", ALPHA, "-p", top / "missing.json").status == 66
    assert isoctl("update", ALPHA).status == 64
    assert_still_old(isoctl, home, view, digest)


@both_paths
def test_what_cannot_change_live_is_refused_by_name(isoctl, home):
    view, digest = isoctl.enter(OLD), isoctl.status()["policy_digest"]
    fixed = {"bind": "~/work", "scratch": "~/spare", "base": "none", "env": {"keep": ["EDITOR"]}, "network": "host"}
    for key, value in {**fixed, "limits": {"scratch": "1M"}, "owner": str(USER), **WORK}.items():
        result = isoctl("update", ALPHA, "-p", isoctl.policy({**NEW, key: value}))
        assert key in result.error("POLICY_NEEDS_RESTART", 75)
    assert_still_old(isoctl, home, view, digest)


def test_a_session_that_is_unknown_or_closed_cannot_be_updated(isoctl):
    arguments = ["update", ALPHA, "-p", isoctl.policy(NEW)]
    assert isoctl(*arguments).status == 66
    digest = isoctl.open(OLD)["policy_digest"]
    isoctl("close", ALPHA).ok()
    result = isoctl(*arguments)
    assert result.status in (66, 75) and "hint: " in result.err
    assert isoctl.status()["policy_digest"] == digest


@settings("open", "run")
def test_racing_updates_end_with_one_whole_policy(isoctl, home):
    view = isoctl.enter(OLD)
    racers = [isoctl.spawn("update", ALPHA, "-p", isoctl.policy(policy)) for policy in (NEW, OLD) * 4]
    assert [racer.wait() for racer in racers] == [0] * 8
    digest = isoctl.status()["policy_digest"]
    assert view.json("/.isoview/session.json")["policy_digest"] == digest
    (winner,) = [policy for policy, name in ((OLD, "old"), (NEW, "new")) if view.refusal(home / name) != "EACCES"]
    assert update(isoctl, winner)["policy_digest"] == digest
