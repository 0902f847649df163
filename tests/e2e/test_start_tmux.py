"""What is particular to the tmux backend, and the manual's orchestrator."""

import os
import re
import signal
from contextlib import contextmanager

import pytest
from harness import ALPHA, SOURCE, wait_until
from harness.generations import ONE, OTHER, UNISOLATED
from harness.servers import is_running
from harness.starts import IDLER, Starts, kill

NAME = f"isoview-{ALPHA}"
REATTACHED = ("reattached", "matches")


@pytest.fixture
def starts(isoctl):
    return Starts(isoctl, "tmux")


@contextmanager
def stopped(pid):
    os.kill(pid, signal.SIGSTOP)
    try:
        yield
    finally:
        os.kill(pid, signal.SIGCONT)


def server(starts):
    return int(starts.tmux("display-message", "-p", "#{pid}").ok())


def stranger(starts, *verb):
    """Have tmux start an idler that isoview knows nothing of, and that survives the end of its terminal."""
    starts.tmux(*verb, "bash", "-c", f"trap '' HUP; ({IDLER}) & wait", starts.mark).ok()


def test_a_kill_hits_exactly_this_session(isoctl):
    ids = ["a", "ab", "a.b", "a_b", "a_2eb"]
    short, *others = (Starts(isoctl, "tmux", session) for session in ids)
    for starts in others:
        assert starts.start(UNISOLATED)[0] == "started"
    assert short.tmux_sessions() == ["isoview-a_2eb", "isoview-a_5f2eb", "isoview-a_5fb", "isoview-ab"]
    for starts in others[1:]:
        starts.stop()
    before = server(short)
    assert [short.start(policy)[0] for policy in (UNISOLATED, ONE)] == ["started", "replaced"]
    short.stop()
    assert (others[0].start(UNISOLATED), server(short)) == (REATTACHED, before)


@pytest.mark.parametrize("policy", [ONE, UNISOLATED], ids=["isolated", "unisolated"])
def test_the_command_has_the_panes_terminal(starts, policy):
    def type_and_expect(keys, text):
        starts.tmux("send-keys", "-t", pane, *keys).ok()
        wait_until(lambda: text in starts.tmux("capture-pane", "-p", "-t", pane).ok(), text)

    script = 'trap "echo interrupted" INT; while :; do read -r line && echo "got $line $TERM"; done'
    starts.attempt(policy, command=["sh", "-c", script]).ok()
    pane = starts.records()[0]["target"].split(":")[-1]
    type_and_expect(["one", "Enter"], "got one " + starts.tmux("show", "-gv", "default-terminal").ok().strip())
    type_and_expect(["C-c"], "interrupted")
    type_and_expect(["C-z"], "^Z")
    type_and_expect(["two", "Enter"], "got two")


def test_a_session_without_a_record(starts):
    stranger(starts, "new-session", "-d", "-s", NAME)
    wait_until(starts.running)
    assert starts.refusal(UNISOLATED) == "no_record"
    assert starts.start(ONE) == ("replaced", "no_record")


@pytest.mark.parametrize("way", ["session", "pane"])
def test_a_new_process_under_the_old_name_inherits_nothing(starts, way):
    starts.tmux("new-session", "-d", "-s", "other", "cat").ok()
    starts.start(ONE)
    old = starts.pid
    if way == "session":
        starts.tmux("kill-session", "-t", f"={NAME}").ok()
    stranger(starts, *(["new-session", "-d", "-s", NAME] if way == "session" else ["respawn-pane", "-k", "-t", NAME]))
    wait_until(lambda: not is_running(old) and starts.running())
    assert starts.start(ONE)[0] == "replaced"


def test_a_proved_process_does_not_vouch_for_a_namesake(starts):
    starts.start(UNISOLATED)
    starts.tmux("rename-session", "-t", NAME, "renamed").ok()
    stranger(starts, "new-session", "-d", "-s", NAME)
    assert starts.start(UNISOLATED) == ("replaced", "other_process")


def test_a_dead_pane_and_an_empty_server_are_gone(starts):
    starts.tmux("start-server", ";", "set", "-g", "exit-empty", "off", ";", "set", "-g", "remain-on-exit", "on").ok()
    assert starts.start(ONE)[0] == "started"
    kill(starts.pid)
    assert starts.start(ONE)[0] == "started"
    starts.stop()
    assert starts.tmux_sessions() == []


def test_a_change_of_backend_leaves_one_process(isoctl, starts):
    plain = Starts(isoctl, "process")
    starts.start(ONE)
    assert (plain.start(ONE), plain.report["backend"]) == (REATTACHED, "tmux")
    assert (plain.start(OTHER)[0], starts.tmux_sessions()) == ("replaced", [])
    assert (starts.start(ONE)[0], starts.tmux_sessions()) == ("replaced", [NAME])


def test_a_fresh_start_that_finds_the_session_there_never_commits(starts):
    racer = f'case "$*" in *new-session*) $real -L default new-session -d -s {NAME} cat ;; esac'
    assert starts.refusal(ONE, env=starts.stand_in("tmux", racer)) == "target_exists"
    assert (starts.states(), starts.running()) == (["pending"], [])
    assert starts.start(ONE) == ("replaced", "pending")


def test_a_commit_that_lands_after_the_survey_is_not_taken_for_gone(isoctl, starts):
    commit = f"{isoctl.program} gen commit {ALPHA} --nonce {starts.begin(UNISOLATED)} --target theirs"
    racer = starts.stand_in("tmux", f'case "$*" in *list-panes*) {commit} ;; esac')
    starts.attempt(UNISOLATED, env=racer).error("GEN_FENCED", 75)
    assert (starts.states(), starts.running()) == (["committed"], [])


def test_with_tmux_stopped_nothing_is_touched(starts):
    starts.start(ONE)
    records = starts.records()
    with stopped(server(starts)):
        assert starts.refusal(OTHER, "--replace") == "liveness_unknown"
    assert (starts.records(), starts.start(ONE)) == (records, REATTACHED)


@pytest.mark.parametrize(
    "script",
    [
        "exit 1",
        "exit 0",
        "echo nonsense; exit 0",
        "echo 'error connecting to /x (Permission denied)' >&2; exit 1",
        "echo 'server exited unexpectedly' >&2; exit 1",
        "kill -9 $$",
    ],
)
def test_a_failure_of_tmux_does_not_mean_gone(isoctl, starts, script):
    broken = starts.stand_in("tmux", script)
    assert (starts.refusal(ONE, env=broken), starts.records()) == ("liveness_unknown", [])
    starts.start(ONE)
    records = starts.records()
    assert starts.refusal(OTHER, env=broken) == "liveness_unknown"
    isoctl("stop", ALPHA, env=broken).error("GEN_REFUSED", 75)
    assert (starts.records(), starts.start(ONE)) == (records, REATTACHED)


def test_a_process_on_a_server_that_cannot_be_found_is_left_alone(starts, home):
    starts.start(ONE)
    assert starts.refusal(ONE, env={"TMUX_TMPDIR": home.path}) == "liveness_unknown"
    starts.attempt(ONE, env={"PATH": "/nowhere"}).error("TMUX_UNAVAILABLE", 69)
    assert starts.start(ONE) == REATTACHED


def test_a_session_that_outlasts_its_kill_keeps_the_record(starts):
    starts.start(ONE)
    starts.tmux("set", "-g", "remain-on-exit", "on").ok()
    deaf = starts.stand_in("tmux", 'case "$*" in *kill-session*) exit 0 ;; esac')
    starts.attempt(OTHER, env=deaf).error("STOP_FAILED", 75)
    assert (starts.states(), starts.running()) == (["committed"], [])


def test_the_orchestrator_in_the_manual(isoctl, starts, top):
    def ensure(policy):
        return isoctl.host("bash", script, ALPHA, isoctl.policy(policy), *starts.idler)

    script = top / "ensure"
    script.write_text(re.search(r"```bash\n(.*?)```", (SOURCE / "docs/generations.md").read_text(), re.DOTALL)[1])
    isoctl.env["PATH"] = f"{isoctl.program.parent}:{isoctl.env['PATH']}"
    isoctl.callback(isoctl.host, "tmux", "-L", "orchestrator", "kill-server")
    isoctl.host("tmux", "-L", "orchestrator", "new-session", "-d", "-s", "other", "cat").ok()
    assert ensure(ONE).ok() == "spawn\n"
    first = wait_until(starts.running)
    assert (ensure(ONE).ok(), starts.running()) == ("reattach\n", first)
    with stopped(int(starts.records()[0]["target"].split(":")[0])):
        assert (ensure(OTHER).status, starts.running()) == (75, first)
    assert ensure(OTHER).ok() == "replace\n"
    (second,) = wait_until(starts.running)
    assert ([second] != first, starts.states()) == (True, ["ended", "committed"])
