"""Verified skills: what opens under "skills.digests", and what the commands say of the rest."""

import hashlib
import json
import os
import random
import shutil
from pathlib import Path

import pytest
from harness import AGENT_POLICY, ALPHA, fails, settings, wait_until
from harness.digests import LIST, VERIFIED, VERIFIED_WRITABLE, approve, listing, skill_states
from harness.wrap import SYSTEM, WHOLE_HOST, Wrap, at_itself

FIRST = b"review: first edition"
LARGE = random.Random(1).randbytes(700_001)
both_mounts = pytest.mark.parametrize("policy", [VERIFIED, VERIFIED_WRITABLE], ids=["read-only", "writable"])


def sha256(data):
    return hashlib.sha256(data).hexdigest()


def explain(isoctl, path, *flags):
    return json.loads(isoctl("explain", ALPHA, path, "--json", *flags).out)


def warnings(isoctl, policy):
    answer = json.loads(isoctl("check", isoctl.policy(policy), "-s", ALPHA, "--json").out)
    return {warning["code"]: warning["message"] for warning in answer["warnings"]}


@settings("open", "run-link-user", "open-nowatch")
@both_mounts
def test_a_file_opens_only_while_it_has_the_approved_bytes(isoctl, home, work, policy):
    files = {"SKILL.md": FIRST, "notes/empty.txt": b"", "large": LARGE}
    home.write(home.skills / "review/large", LARGE)
    approve(home)
    view = isoctl.enter(policy)
    for name, approved in files.items():
        path = home.skills / "review" / name
        assert view.read(path) == approved
        for other in {approved + b"!", approved[:-1], b"", approved.swapcase()} - {approved}:
            path.write_bytes(other)
            isoctl.sync()
            assert view.attempt("open", path) == "EACCES"
        assert {entry["reason"] for entry in isoctl.logged(path.resolve())} == {"digest_mismatch"}
        assert skill_states(isoctl) == {"changelog": "ok", "review": "unverified"}
        path.write_bytes(approved)
        assert view.read(path) == approved
    assert set(skill_states(isoctl).values()) == {"ok"}


def test_what_the_list_lacks_is_listed_and_refused(isoctl, home):
    approve(home)
    root = home.skills / "review"
    home.write(root / "added.md")
    home.write(root / "new/empty", "")
    os.mkfifo(root / "fifo")
    os.setxattr(root / "notes", "user.hint", b"unapproved")
    view = isoctl.view(VERIFIED)
    assert view.list(root) == ["SKILL.md", "added.md", "fifo", "new", "notes"]
    assert [view.refusal(root / name) for name in ("added.md", "new/empty", "fifo")] == ["EACCES"] * 3
    assert view.refusal(root / "nothing") == "ENOENT"
    assert view.eval("os.listxattr(path)", path=root / "notes") == []
    assert [skill.get("file") for skill in isoctl.status()["skills"]] == [None, str(root / "added.md")]


def test_a_mismatch_gives_one_sentence_then_both_digests_and_no_command_suggests_one(isoctl, home):
    approve(home)
    path = home.write(home.skills / "review/SKILL.md", "changed")
    assert "digest_mismatch" in isoctl.run("cat", path, policy=VERIFIED).err
    answer = explain(isoctl, "/.isoview/skills/review/SKILL.md")
    assert (answer["errno"], answer["reason"], answer["edits"]) == ("EACCES", "digest_mismatch", [])
    assert (answer["expected"], answer["actual"]) == (sha256(FIRST), sha256(b"changed"))
    lines = [line.split(None, 1) for line in isoctl("explain", ALPHA, path).out.splitlines()]
    assert lines[-4:-1] == [
        ["because", "The skill's file is not the version the administrator approved, and it does not open."],
        ["expected", answer["expected"]],
        ["actual", answer["actual"]],
    ]
    assert str(path) in warnings(isoctl, VERIFIED)["SKILL_NOT_OK"]
    said = [
        answer["hint"],
        isoctl("suggest", ALPHA).out,
        isoctl("status", ALPHA).out,
        *warnings(isoctl, VERIFIED).values(),
    ]
    assert not any(answer["actual"] in text for text in said)
    assert explain(isoctl, home.skills / "changelog/SKILL.md")["errno"] is None
    assert explain(isoctl, home.write(home.skills / "review/added.md"))["expected"] is None


@settings("open", "open-nowatch")
def test_the_list_is_followed_live(isoctl, home):
    digests, path = approve(home), home.skills / "review/SKILL.md"
    view = isoctl.view(VERIFIED)
    held = view.open(path)
    assert view.eval("os.pread(fd, 99, 0)", fd=held) == FIRST
    spoilers = {
        "missing": digests.unlink,
        "corrupt": lambda: digests.write_bytes(listing(home) + b"oops\n"),
        "ok": lambda: digests.write_bytes(b""),
    }
    for state, spoil in spoilers.items():
        spoil()
        wait_until(lambda: view.attempt("read", path) == "EACCES")
        isoctl.sync()
        with fails("EACCES"):
            view.eval("os.pread(fd, 99, 0)", fd=held)
        assert isoctl.status()["digests"]["state"] == state
        assert {skill["state"] for skill in view.json("/.isoview/session.json")["skills"]} == {"unverified"}
        approve(home)
        assert view.read(path) == FIRST

    path.write_bytes(b"the second edition, which is longer than the first")
    approve(home)
    isoctl.sync()
    assert view.read(path) == path.read_bytes()
    with fails("EACCES"):
        view.eval("os.pread(fd, 99, 0)", fd=held)


@pytest.mark.parametrize(
    "grants, state",
    [
        ({"write": "~/.agent"}, "writable"),
        ({"write": f"~/{LIST}"}, "writable"),
        ({"bind": {"path": "~/elsewhere", "from": f"~/{LIST}", "write": True}}, "writable"),
        ({"write": "~/work", "linked": True}, "writable"),
        ({"write": "~/.agent", "read": f"~/{LIST}"}, "ok"),
    ],
    ids=["directory", "file", "bind", "hard-link", "protected"],
)
def test_a_list_that_the_session_could_write_approves_nothing(isoctl, home, work, grants, state):
    digests, policy = approve(home), {**VERIFIED, **grants}
    if policy.pop("linked", False):
        os.link(digests, work / "other-name")
    view = isoctl.view(policy)
    assert isoctl.status()["digests"]["state"] == state
    assert view.attempt("read", home.skills / "review/SKILL.md") == (FIRST if state == "ok" else "EACCES")
    assert ("DIGESTS_NOT_OK" in warnings(isoctl, policy)) == (state != "ok")
    if state == "ok":
        assert view.attempt("write", f"{digests}.tmp") == "EACCES"


@pytest.mark.parametrize(
    "grants",
    [
        {"read": ["~/.agent", "~/.agent/skills/review/SKILL.md"]},
        {"write": ["~/.agent/skills", "~/.agent/skills/review/notes", "~/.agent/skills/review/SKILL.md"]},
        {"read": [{"path": f"~/.agent/skills{name}", "native": True} for name in ("", "/review", "/review/notes")]},
        {"private": ["~/.agent/skills/review/notes", "~/.agent/skills/*/*.md"]},
    ],
    ids=["read", "write", "native", "private"],
)
def test_no_other_grant_gets_past_the_list(isoctl, home, grants):
    approve(home)
    root = home.skills / "review"
    changed = [home.write(root / "SKILL.md", "changed"), home.write(root / "notes/empty.txt", "changed")]
    home.name_skills("changelog")
    view = isoctl.session({**VERIFIED, **grants})
    view.attempt("read", changed[0])
    home.name_skills("review")
    isoctl.sync()
    assert [view.attempt("read", path) for path in changed] == ["EACCES"] * 2
    assert view.read(root / "notes/table.bin") == (root / "notes/table.bin").read_bytes()
    assert view.attempt("write", root / "notes/table.bin") == view.attempt("write", root / "notes/new") == "EROFS"


def test_a_root_that_becomes_a_link_out_of_within_is_not_followed_under_another_grant(isoctl, home):
    approve(home)
    shutil.rmtree(home.skills / "review")
    (home.skills / "review").symlink_to(home.write("other/SKILL.md").parent)
    policy = {**VERIFIED, "read": "~"}
    assert isoctl.view(policy).attempt("read", home.skills / "review/SKILL.md") == "EACCES"
    assert "WITHIN_UNVERIFIED" in warnings(isoctl, policy)


@pytest.mark.parametrize("link", ["skills", "skills/review"])
def test_a_link_that_a_session_put_on_the_way_to_a_skill_is_not_followed(isoctl, home, link):
    approve(home)
    policy = {**VERIFIED, "write": "~/.agent", "read": f"~/{LIST}"}
    home.name_skills()
    isoctl.sh(f"cd ~/.agent && mv {link} moved && ln -s ~/.agent/moved {link}", policy=policy).ok()
    path = home.write(home.skills / "review/SKILL.md", "changed")
    home.name_skills("review")
    assert isoctl.view(policy).attempt("read", path) == "EACCES"


def test_a_within_root_that_becomes_a_link_into_a_native_directory_is_not_followed(isoctl, home):
    approve(home)
    moved = home.directory("tool") / "skills"
    view = isoctl.session({**VERIFIED, "read": [{"path": "~/tool", "native": True}]})
    home.skills.rename(moved)
    home.skills.symlink_to(moved)
    home.write(moved / "review/SKILL.md", "changed")
    isoctl.sync()
    assert view.attempt("read", home.skills / "review/SKILL.md") == "EACCES"
    assert view.list("/.isoview/skills") == [] and skill_states(isoctl)["review"] == "refused"


def test_a_manifest_that_is_being_rewritten_lets_no_other_grant_past_the_list(isoctl, home):
    approve(home)
    path = home.write(home.skills / "review/SKILL.md", "changed")
    view = isoctl.view({**VERIFIED, "read": "~/.agent/skills"})
    manifest = Path(isoctl.status()["manifest"]["path"])
    for spoil in (lambda: manifest.write_text(""), manifest.unlink):
        spoil()
        isoctl.sync()
        assert view.attempt("read", path) == "EACCES"
        assert view.text(home.skills / "changelog/SKILL.md") == "changelog: first edition"


@pytest.mark.parametrize("path", ["~/plugins", "~/plugins/store/one/scripts"])
@pytest.mark.parametrize("moved", [False, True])
def test_a_bind_over_or_inside_within_is_unenforceable(isoctl, home, path, moved):
    home.directory("plugins/store/one/scripts")
    bind = {"path": "/opt/plugins", "from": path} if moved else path
    policy = {**VERIFIED, "skills": {**VERIFIED["skills"], "within": "~/plugins/store"}, "bind": bind}
    result = isoctl.run("true", policy=policy)
    assert "POLICY_UNENFORCEABLE" in result.err and "cannot be verified" in result.err


def test_a_link_leads_only_to_what_is_approved_under_its_own_name(isoctl, home, work):
    root = home.skills / "review"
    outside = home.write(work / "copy.md", FIRST)
    good = {"alias": "SKILL.md", "notes/up": "../alias", "more": "../changelog/notes", "whole": root / "SKILL.md"}
    for name, target in {**good, "out": outside, "turned": "SKILL.md", "moved": "notes"}.items():
        (root / name).symlink_to(target)
    approve(home)
    for name, target in {"turned": "../changelog/SKILL.md", "moved": "../changelog/notes"}.items():
        (root / name).unlink()
        (root / name).symlink_to(target)
    (root / "unlisted").symlink_to("SKILL.md")
    view = isoctl.view(VERIFIED_WRITABLE)
    for name in ("alias", "notes/up", "whole", "more/table.bin"):
        assert view.read(root / name) == (root / name).read_bytes()
    for name in ("out", "turned", "moved/table.bin", "unlisted"):
        assert view.attempt("read", root / name) == "EACCES"
        assert explain(isoctl, root / name)["reason"] == "digest_mismatch"

    # The kernel has cached the link's text.
    home.write(
        LIST,
        listing(home).replace(f"{sha256(FIRST)}  skills/review/alias".encode(), b"0" * 64 + b"  skills/review/alias"),
    )
    isoctl.sync()
    assert view.attempt("read", root / "alias") == "EACCES"


@both_mounts
def test_an_approved_file_works_as_any_other(isoctl, home, work, policy):
    root = home.skills / "review"
    home.write(root / "large", LARGE)
    home.write(root / "script", "#!/bin/sh\necho ran\n", 0o755)
    home.write(root / "program", Path("/usr/bin/echo").read_bytes(), 0o755)
    approve(home)
    copy = work / "copy" if "write" in policy else "/tmp/copy"
    script = 'cd "$1"; test -x script && ! test -x large && ./script && flock large ./program too && cp -a . "$2"'
    assert isoctl.sh(f'{script} && diff -r . "$2"', root, copy, policy=policy).ok() == "ran\ntoo\n"


@both_mounts
def test_the_record_has_the_approved_files_that_were_read_and_no_other(isoctl, home, work, policy):
    root = home.skills / "review"
    large = home.write(root / "large", LARGE)
    for n in range(30):
        home.write(root / f"many/{n}", str(n))
    approve(home)
    changed = home.write(root / "SKILL.md", "changed")
    view = isoctl.view({**policy, "record": ["reads"]})
    read = [root / "many" / name for name in view.eval("os.listdir(path)", path=root / "many")[:8]] + [large]
    assert [view.read(path) for path in read] == [path.read_bytes() for path in read]
    assert view.attempt("read", changed) == "EACCES"
    assert [entry["path"] for entry in isoctl.json("reads", ALPHA)] == [str(path) for path in read]


def test_update_turns_verification_on_and_off(isoctl, home):
    approve(home)
    path = home.write(home.skills / "review/SKILL.md", "changed")
    view = isoctl.view()
    held = view.open(path)
    assert view.read(path) == b"changed"
    isoctl("update", ALPHA, "-p", isoctl.policy(VERIFIED)).ok()
    assert view.attempt("read", path) == "EACCES"
    with fails("EACCES"):
        view.eval("os.pread(fd, 99, 0)", fd=held)
    assert view.text(home.skills / "changelog/SKILL.md") == "changelog: first edition"
    isoctl("update", ALPHA, "-p", isoctl.policy(AGENT_POLICY)).ok()
    assert view.read(path) == b"changed"
    assert view.text(home.skills / "changelog/SKILL.md") == "changelog: first edition"


@settings("open-link")
def test_a_list_reads_alike_however_it_was_saved(isoctl, home):
    odd = [home.write(home.skills / "review" / name, name) for name in ("a b", "*x", "back\\slash", "new\nline", "é")]
    (home / ".agent/shortcut").symlink_to("skills")
    clean = listing(home)
    lines = clean.splitlines()
    forms = [
        listing(home, "--binary"),
        listing(home, "--tag"),
        b"\xef\xbb\xbf# approved\r\n\r\n" + b"\r\n".join(line[:64].upper() + line[64:] for line in lines),
        clean.decode().encode("utf-16"),
        clean.replace(b"  skills/", b"  ./../.agent//shortcut/") + clean,
        clean.replace(b"  skills/", b"  " + bytes(home.skills) + b"/"),
    ]
    view = isoctl.view(VERIFIED)
    for form in forms:
        home.write(LIST, form)
        isoctl.sync()
        assert [view.text(path) for path in odd] == [path.name for path in odd]
    home.write(LIST, clean + b"0" * 64 + b"  shortcut/review/SKILL.md\n")
    assert isoctl.status()["digests"]["cause"].startswith(f"line {len(lines) + 1}: an earlier line")


def test_the_commands_say_why_a_skill_stays_closed(isoctl, home):
    digests = approve(home)
    added = home.write(home.skills / "review/added.md")
    view = isoctl.view(VERIFIED)
    assert "only what the list of digests approves" in isoctl("grant", ALPHA, added).ok()
    assert view.refusal(added) == "EACCES"
    assert "digests" not in isoctl("grant", ALPHA, home.write("plain.txt")).ok().split("plain.txt")[1]
    digests.write_text(f"{sha256(FIRST)}  review/SKILL.md\n")
    assert "starts at its own directory" in warnings(isoctl, VERIFIED)["SKILL_NOT_OK"]
    digests.unlink()
    assert f"{digests.name} is missing" in warnings(isoctl, VERIFIED)["DIGESTS_NOT_OK"]
    by_path = {**AGENT_POLICY, "skills": {**AGENT_POLICY["skills"], "from": "/skills/*"}}
    assert "skills.take" in warnings(isoctl, by_path)["MANIFEST_WITHOUT_SKILLS"]


def test_grant_gets_past_the_list_neither_at_a_skill_nor_at_the_list(isoctl, home, work):
    digests, path = approve(home), home.write(home.skills / "review/SKILL.md", "changed")
    view = isoctl.view(VERIFIED_WRITABLE)
    isoctl("grant", ALPHA, path, "--write")
    assert view.attempt("read", path) == view.attempt("write", path) == "EACCES"
    isoctl("grant", ALPHA, digests, "--write").ok()
    assert isoctl.status()["digests"]["state"] == "writable"
    assert view.attempt("read", home.skills / "changelog/SKILL.md") == "EACCES"


@settings("run")
@pytest.mark.parametrize("bound", [None, "/", "~/.agent/skills", "~/.agent/skills/review", "elsewhere"])
def test_a_bind_that_is_asked_of_bubblewrap_is_verified_too(isoctl, home, bound):
    approve(home)
    root = home.skills / "review"
    home.write(root / "SKILL.md", "changed")
    if bound == "elsewhere":
        line, root = [*SYSTEM, "--ro-bind", root, "/opt/review"], Path("/opt/review")
    elif bound == "/":
        line = WHOLE_HOST
    else:
        line = [*SYSTEM, *(at_itself("--ro-bind", home / bound[2:]) if bound else [])]
    view = Wrap(isoctl, VERIFIED).client(*line)
    assert view.attempt("read", root / "SKILL.md") == "EACCES"
    assert view.read(root / "notes/table.bin") == (home.skills / "review/notes/table.bin").read_bytes()


@settings("run")
@pytest.mark.parametrize("moved", [False, True])
def test_bubblewrap_may_not_bind_the_list_for_writing(isoctl, home, moved):
    approve(home)
    place = Path("/opt/agent") if moved else home / ".agent"
    line = [*SYSTEM, "--bind", home / ".agent", place]
    refused = Wrap(isoctl, VERIFIED)(*line, "true").err
    assert "WRAP_UNSUPPORTED" in refused and "could write the list of digests" in refused
    view = Wrap(isoctl, {**VERIFIED, "read": f"~/{LIST}"}).client(*line)
    assert view.attempt("write", place / "SHA256SUMS") == "EROFS"
    assert view.read(place / "skills/review/SKILL.md") == FIRST
