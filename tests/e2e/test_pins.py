"""The pin commands: approving, checking, rollouts, and what a mismatch says."""

import json
import os
import re
import signal
from datetime import datetime, timezone
from itertools import count

import pytest
from harness import USER, Terminal, settings
from harness.pins import SENTENCE, V1, V2, V3, Tool, sha256, with_fault

D1, D2, D3 = map(sha256, (V1, V2, V3))


@pytest.fixture
def tool(isoctl, home):
    return Tool(isoctl, home)


@pytest.fixture
def file(home):
    return home.write("a tool", V1, 0o755)


def mismatch(result):
    result.error("PIN_MISMATCH", 77)
    error = json.loads(result.out)["error"]
    assert error["actual"][:12] not in error["hint"] + error["message"]
    return error


def test_digests_are_taken_as_people_paste_them(isoctl, home, file):
    escaped = home.write("back\\slash = x", V1)
    pasted = [D1.upper(), f"sha256:{D1}", f"SHA256:{D1.upper()}", f"  {D1}\r\n", f"SHA2-256({file})= {D1}"]
    for options in [[file], ["--binary", file], ["--tag", file], [escaped], ["--tag", escaped]]:
        pasted.append(isoctl.host("sha256sum", *options).ok())
    for number, text in enumerate(pasted):
        assert isoctl.json("pin", "add", f"p{number}", file, "--sha256", text)["digest"] == D1


def test_what_is_not_one_digest_is_refused(tool):
    for text in ["", D2[:-1], D2 + "0", D2 + "g", "g" + D2[1:], f"sha1:{D2}", f"{D2}  a\n{D3}  b", "SHA256 (x) ="]:
        assert "64 hexadecimal digits" in tool.pin("stage", "--sha256", text).error("USAGE", 64)
    assert tool.accepted() == (D1, None)


def test_add_refuses_a_digest_that_is_not_the_files(isoctl, file):
    error = mismatch(isoctl("pin", "add", "tool", file, "--sha256", D2, "--json"))
    assert (error["expected"], error["actual"]) == ([D2], D1)
    assert isoctl.json("pin", "list") == []


def test_add_does_not_replace_a_pin(tool):
    tool.pin("add", tool.install(V2), "--sha256", D2).error("PIN_EXISTS", 75)
    assert tool.accepted() == (D1, None)


def test_add_refuses_bad_names_and_paths(isoctl, home, file):
    for name, path in [("a/b", file), ("", file), ("tool", ""), ("tool", home.write("\udcff", V1))]:
        isoctl("pin", "add", name, path, "--sha256", D1).error("USAGE", 64)
    isoctl("pin", "add", "tool", home / "nothing", "--sha256", D1).error("PIN_MISSING", 66)
    isoctl("pin", "add", "tool", home.path, "--sha256", D1).error("PIN_NOT_REGULAR", 77)
    assert isoctl.json("pin", "list") == []


def test_a_relative_path_is_stored_whole(isoctl, home, file):
    assert isoctl.json("pin", "add", "tool", "./a tool", "--sha256", D1, cwd=home.path)["path"] == str(file)


def test_a_yes_from_a_pipe_approves_nothing(isoctl, file):
    isoctl("pin", "add", "tool", file, input="yes\n").error("CONFIRMATION_NEEDED", 64)
    assert isoctl.json("pin", "list") == []


@pytest.mark.parametrize("answer, approved", [("y\n", [D1]), ("YES\n", [D1]), ("\n", []), ("no\n", []), ("\x04", [])])
def test_on_a_terminal_only_the_digest_that_was_shown_is_approved(isoctl, file, answer, approved):
    terminal = Terminal(isoctl, "pin", "add", "tool", file)
    terminal.expect("[y/N]")
    assert D1 in terminal.screen
    file.write_bytes(V2)
    terminal.type(answer)
    assert terminal.process.wait(20) == (0 if approved else 64)
    assert [pin["digest"] for pin in isoctl.json("pin", "list")] == approved


def test_a_pin_that_was_added_during_the_question_stays(isoctl, home, file):
    terminal = Terminal(isoctl, "pin", "add", "tool", file)
    terminal.expect("[y/N]")
    tool = Tool(isoctl, home, V2)
    terminal.type("y\n")
    assert (terminal.process.wait(20), tool.accepted()) == (75, (D2, None))


def test_an_unknown_pin_is_named(isoctl):
    for action in [["check"], ["promote"], ["rollback"], ["stage", "--sha256", D1]]:
        assert "nope" in isoctl("pin", *action, "nope").error("PIN_NOT_FOUND", 66)


def test_a_mismatch_is_a_plain_sentence_and_then_the_details(isoctl, tool):
    tool.pin("check", "--json").ok()
    tool.stage(V2).ok()
    tool.install(V3)
    result = tool.pin("check", "--json")
    error = mismatch(result)
    assert error["message"] == SENTENCE
    assert (error["expected"], error["actual"], error["once_approved"]) == ([D1, D2], D3, False)
    assert (error["size"], error["owner_uid"]) == (len(V3), 0)
    assert error["version"] == isoctl("--version").ok().split()[1]
    assert "isoctl pin stage" in error["hint"] and "tampered" in error["hint"]
    assert all(fact in result.err for fact in [D1, D2, f"{D3} (never approved)", error["version"]])
    assert tool.accepted() == (D1, D2)


def test_a_version_that_was_once_approved_is_told_apart(tool):
    tool.upgrade(V2)
    tool.stage(V3).ok()
    tool.pin("rollback").ok()
    for content in [V1, V3]:
        tool.install(content)
        error = mismatch(tool.pin("check", "--json"))
        assert error["once_approved"] and "approved once" in error["hint"]


def test_check_masks_the_path_unless_asked(tool):
    for change in [lambda: None, lambda: tool.install(V2), tool.path.unlink, tool.path.mkdir]:
        change()
        for form in [[], ["--json"]]:
            masked, full = tool.pin("check", *form), tool.pin("check", "--full-paths", *form)
            assert "private-tools" not in masked.out + masked.err
            assert str(tool.path) in full.out + full.err


def test_a_rollout_through_a_link(isoctl, home):
    for name, content in [("1", V1), ("2", V2)]:
        home.write(f"releases/{name}/tool", content, 0o755)
    current = home / "current"
    current.symlink_to("releases/1")
    isoctl("pin", "add", "tool", current / "tool", "--sha256", D1).ok()
    assert isoctl.json("pin", "stage", "tool", "--sha256", D2)["staged"] == D2
    assert not isoctl.json("pin", "check", "tool")["is_staged"]
    assert mismatch(isoctl("pin", "promote", "tool", "--json"))["expected"] == [D2]
    current.unlink()
    current.symlink_to("releases/2")
    assert isoctl.json("pin", "check", "tool")["is_staged"]
    pin = isoctl.json("pin", "promote", "tool")
    assert (pin["digest"], pin["staged"], pin["previous"]) == (D2, None, D1)


def test_a_pin_never_holds_three_digests(tool):
    for content in [V1, V2, V2, V1]:
        tool.stage(content).ok()
    tool.stage(V3).error("PIN_CONFLICT", 75)
    assert tool.accepted() == (D1, D2)
    assert len(tool.record()["history"]) == 2


def test_of_racing_stages_one_wins(isoctl, tool):
    digests = [sha256(bytes([number])) for number in range(8)]
    racers = [isoctl.spawn("pin", "stage", "tool", "--sha256", digest) for digest in digests]
    statuses = [racer.wait() for racer in racers]
    assert sorted(statuses) == [0] + [75] * 7
    assert tool.accepted() == (D1, digests[statuses.index(0)])


def test_promote_takes_nothing_from_the_disk(tool):
    tool.install(V3)
    tool.pin("promote").error("PIN_CONFLICT", 75)
    tool.stage(V2).ok()
    mismatch(tool.pin("promote", "--json"))
    assert tool.accepted() == (D1, D2)


def test_rollback_goes_back_step_by_step_and_never_forward(tool):
    tool.upgrade(V2)
    tool.upgrade(V3)
    tool.stage(V1).ok()
    for digest in [D3, D2, D1]:
        tool.pin("rollback", "--json").ok()
        assert tool.accepted() == (digest, None)
    tool.pin("rollback").error("PIN_CONFLICT", 75)


@settings("open-user")
def test_every_change_is_kept_with_its_time_and_uid(isoctl, home):
    start = datetime.now(timezone.utc).replace(microsecond=0)
    tool = Tool(isoctl, home)
    tool.upgrade(V2)
    tool.pin("rollback").ok()
    history = tool.record()["history"]
    expected = [("add", D1, None), ("stage", D1, D2), ("promote", D2, None), ("rollback", D1, None)]
    assert [(change["action"], change["digest"], change["staged"]) for change in history] == expected
    for change in history:
        assert start <= datetime.fromisoformat(change["time"]) <= datetime.now(timezone.utc)
        assert change["uid"] == USER
    assert re.findall(rf"Z +(\w+) +{USER} ", isoctl("pin", "list").ok()) == [action for action, *_ in expected]


@pytest.mark.parametrize(
    "action, old, new",
    [
        (["stage", "--sha256", D3], (D2, None), (D2, D3)),
        (["promote"], (D2, D3), (D3, None)),
        (["rollback"], (D2, D3), (D2, None)),
        (["rollback"], (D2, None), (D1, None)),
    ],
    ids=["stage", "promote", "rollback-staged", "rollback"],
)
def test_a_kill_at_any_write_leaves_the_old_pin_or_the_new(isoctl, tool, action, old, new):
    tool.upgrade(V2)
    if old[1]:
        tool.stage(V3).ok()
    tool.install(V3)
    changes = len(tool.record()["history"])
    database = isoctl.state_dir / "state.db"
    assert os.listdir(isoctl.state_dir) == [database.name]
    before, seen = database.read_bytes(), set()
    for call in ["pwrite64", "fdatasync,fsync", "ftruncate", "?unlink,unlinkat"]:
        for nth in count(1):
            database.write_bytes(before)
            result = with_fault(isoctl, f"{call}:signal=KILL:when={nth}", "pin", *action, "tool")
            pin = tool.record()
            state = (pin["digest"], pin["staged"]), len(pin["history"])
            if result.status != -signal.SIGKILL:
                assert (result.status, state) == (0, (new, changes + 1)), result.err
                break
            seen.add(state)
    assert seen == {(old, changes), (new, changes + 1)}
