"""This build drives the views and sessions that a release's build left running, as after an upgrade.

It needs that build, so pytest collects this file only when tests/released/run names it.
"""

import os
import subprocess
from contextlib import contextmanager
from pathlib import Path

import pytest
from harness import AGENT_POLICY, ALPHA, BUILD, wait_until
from harness.generations import UNISOLATED
from harness.starts import Starts

RELEASED = Path(os.environ["ISOVIEW_RELEASED_BUILD"])
WIDER = {**AGENT_POLICY, "read": ["~/notes"], "write": ["~/work"]}
NARROW = {**AGENT_POLICY, "write": ["~/work"]}


@contextmanager
def before_the_upgrade(isoctl):
    assert RELEASED != BUILD
    isoctl.program = RELEASED / "isoctl"
    try:
        yield
    finally:
        isoctl.program = BUILD / "isoctl"


def server_build(isoctl):
    return Path(os.readlink(f"/proc/{isoctl.status()['server']['pid']}/exe")).parent


def restart(isoctl):
    """A view can be handed only to a server with the same layout. Otherwise it goes on with its old one."""
    same = len({subprocess.check_output([build / "isoviewd", "--layout"]) for build in (RELEASED, BUILD)}) == 1
    result = isoctl("restart", ALPHA)
    result.ok() if same else result.error("RESTART_INCOMPATIBLE", 75)
    assert (server_build(isoctl), isoctl.status()["server"]["upgrades"]) == ((BUILD, 1) if same else (RELEASED, 0))


@pytest.mark.parametrize("made_by", ["view", "session"], ids=["open", "run"])
def test_a_view(isoctl, home, work, made_by):
    note = home.write("notes/today", "first")
    with before_the_upgrade(isoctl):
        view = getattr(isoctl, made_by)(NARROW)
        digest = isoctl.status()["policy_digest"]
    assert view.refusal(home.key) == view.refusal(note) == "EACCES"
    held = view.open(work / "held", os.O_CREAT | os.O_WRONLY)

    status = isoctl.status()
    assert (status["state"], status["policy_digest"], status["manifest"]["state"]) == ("open", digest, "ok")
    assert [entry["reason"] for entry in isoctl.logged(home.key.parent)] == ["no_grant"]
    isoctl("update", ALPHA, "-p", isoctl.policy(WIDER)).ok()
    assert view.text(note) == "first"
    note.write_text("second")
    isoctl.sync()
    assert view.text(note) == "second"
    assert server_build(isoctl) == RELEASED

    restart(isoctl)
    assert view.text(note) == "second" and view.refusal(home.key) == "EACCES"
    view.eval("os.write(held, b'kept')", held=held)
    assert (work / "held").read_text() == "kept"
    isoctl("update", ALPHA, "-p", isoctl.policy(NARROW)).ok()
    assert view.refusal(note) == "EACCES" and isoctl.status()["policy_digest"] == digest

    isoctl("close", ALPHA, "--force").ok()
    assert isoctl.status()["state"] == "closed" and isoctl.logged(home.key.parent)


def test_a_view_is_joined_and_closed_with_its_old_server(isoctl, home):
    with before_the_upgrade(isoctl):
        opened = isoctl.open()
    assert isoctl.open()["view"] == opened["view"]
    assert isoctl.run("cat", home.skills / "review/SKILL.md").ok() == "review: first edition"
    assert server_build(isoctl) == RELEASED
    isoctl("close", ALPHA).ok()
    assert isoctl.status()["state"] == "closed" and not os.path.lexists(opened["view"])


@pytest.mark.parametrize("backend", ["process", "tmux"])
def test_a_started_session(isoctl, home, work, backend):
    starts = Starts(isoctl, backend)
    with before_the_upgrade(isoctl):
        assert starts.start(NARROW) == ("started", "gone")
    pid, note = starts.pid, home.write("notes/today")
    inside = Path(f"/proc/{pid}/root{note}")

    assert (isoctl.status()["state"], isoctl.status()["pid"]) == ("open", pid)
    assert (starts.start(NARROW), starts.pid) == (("reattached", "matches"), pid)
    with pytest.raises(PermissionError):
        inside.read_text()
    assert isoctl.logged(note.parent)
    isoctl("update", ALPHA, "-p", isoctl.policy(WIDER)).ok()
    isoctl.sync()
    assert inside.read_text() == "text\n" and starts.refusal(NARROW) == "policy_superseded"
    assert server_build(isoctl) == RELEASED

    restart(isoctl)
    assert inside.read_text() == "text\n"
    assert (starts.start(WIDER), starts.pid) == (("reattached", "matches"), pid)
    isoctl("close", ALPHA).error("SESSION_ALIVE", 75)
    assert (starts.stop(), starts.running(), isoctl.status()["state"]) == ("stopped", [], "closed")
    wait_until(lambda: not starts.tmux_sessions(), "the end of the tmux session")
    assert [record["end_reason"] for record in starts.records()] == ["stopped"]


@pytest.mark.parametrize("policy", [AGENT_POLICY, UNISOLATED], ids=["isolated", "unisolated"])
def test_a_started_session_is_replaced(isoctl, policy):
    starts = Starts(isoctl, "process")
    with before_the_upgrade(isoctl):
        starts.start(policy)
    assert starts.start(policy) == ("reattached", "matches")
    assert starts.start({})[0] == "replaced" and server_build(isoctl) == BUILD
    assert starts.states() == ["ended", "committed"]
