"""isoctl start and stop, on both backends."""

import json
import os
import signal
from pathlib import Path
from subprocess import PIPE

import pytest
from harness import ALPHA, settings, wait_until
from harness.generations import ONE, OTHER, UNISOLATED
from harness.servers import is_running
from harness.starts import IDLER, Starts, kill

STARTED, REATTACHED = ("started", "gone"), ("reattached", "matches")
both_kinds = pytest.mark.parametrize("policy", [ONE, UNISOLATED], ids=["isolated", "unisolated"])
# One leaves by a double fork, setsid and an empty environment; all ignore the polite signals.
ESCAPER = f"""trap '' TERM HUP; (setsid env -i /bin/bash -c '{IDLER}' "$0" &); ({IDLER}) & wait"""


@pytest.fixture(params=["process", "tmux"])
def starts(request, isoctl):
    return Starts(isoctl, request.param)


@pytest.fixture
def plain(isoctl):
    return Starts(isoctl, "process")


def start_escaper(starts, policy, script=ESCAPER):
    starts.attempt(policy, command=["bash", "-c", script, starts.mark]).ok()
    wait_until(lambda: len(starts.running()) == 2)


@settings("run", "run-user")
def test_each_action_in_turn(isoctl, starts):
    assert starts.start(ONE) == STARTED
    first = starts.pid
    assert (starts.start(ONE), starts.pid) == (REATTACHED, first)
    assert os.readlink(f"/proc/{first}/ns/mnt") != os.readlink(f"/proc/{starts.supervisor()}/ns/mnt")
    assert starts.start(OTHER) == ("replaced", "policy_differs")
    assert starts.start(UNISOLATED) == ("replaced", "isolation_differs")
    assert starts.start(UNISOLATED) == REATTACHED
    assert starts.start({}) == ("replaced", "isolation_differs")
    kill(starts.pid)
    assert (starts.start({}), starts.report["generation"]) == (STARTED, 5)
    assert (starts.stop(), starts.running(), starts.stop()) == ("stopped", [], "not_running")
    assert [record["end_reason"] for record in starts.records()] == ["replaced"] * 3 + ["exited", "stopped"]
    assert (isoctl.status()["state"], starts.tmux_sessions(), os.listdir(isoctl.runtime_dir)) == ("closed", [], [])


@both_kinds
def test_status_list_and_close(isoctl, starts, policy):
    starts.start(policy)
    status = isoctl.status()
    assert (status["state"], status["generation"], status["pid"]) == ("open", 1, starts.pid)
    assert (status["isolated"], status["backend"]) == (policy is not UNISOLATED, starts.backend)
    assert [entry["state"] for entry in isoctl.json("list")] == ["open"]
    isoctl("log", ALPHA).ok()
    isoctl("close", ALPHA).error("SESSION_ALIVE", 75)
    assert starts.running() == [starts.pid]
    isoctl("close", ALPHA, "--force").ok()
    assert (starts.running(), isoctl.status()["state"]) == ([], "closed")
    assert starts.start(policy) == STARTED


@both_kinds
def test_the_command_gets_the_callers_words_directory_and_variables(isoctl, starts, home, policy):
    starts.tmux("new-session", "-d", "sleep 600").ok()
    work = home.path / "a dir;"
    work.mkdir()
    script = 'printf "%s|" "$PWD" "$TZ" "$@" >words; mv words done'
    words = ["two words", ";", "#{pid}", "", os.fsdecode(b"\xff")]
    policy = policy and {"write": [work]}
    starts.attempt(policy, command=["sh", "-c", script, "sh", *words], cwd=work, env={"TZ": "mine"}).ok()
    wait_until((work / "done").exists)
    assert os.fsdecode((work / "done").read_bytes()).split("|") == [str(work), "mine", *words, ""]


def test_the_log_file_has_the_output_and_the_record_the_exit_status(isoctl, plain, home):
    script = 'cat /.isoview/session.json; echo ---; cat "$0"; exit 3'
    plain.attempt(ONE, command=["sh", "-c", script, home.key]).ok()
    wait_until(lambda: plain.states() == ["ended"])
    log = Path(isoctl.status()["log_file"])
    info, refusal = log.read_text().split("---")
    assert (json.loads(info)["generation"], log.stat().st_mode & 0o777) == (1, 0o600)
    assert "Permission denied" in refusal and isoctl.log()
    assert plain.records()[0]["exit_status"] == 3


def test_update_keeps_the_process_and_an_older_policy_is_refused(isoctl, starts):
    starts.start(ONE)
    isoctl("update", ALPHA, "-p", isoctl.policy(OTHER)).ok()
    assert starts.refusal(ONE) == "policy_superseded"
    assert starts.start(OTHER) == REATTACHED
    assert starts.start(ONE, "--replace") == ("replaced", "policy_superseded")


@both_kinds
def test_a_process_behind_a_pending_or_ended_record_is_replaced(starts, policy):
    starts.start(policy)
    starts.begin(policy)
    assert starts.start(policy) == ("replaced", "pending")
    starts("clear", "--live", "no").ok()
    assert starts.start(policy) == ("replaced", "ended")


@both_kinds
def test_a_process_is_found_after_state_db_is_lost(isoctl, starts, policy):
    starts.start(policy)
    starts.sql("DELETE FROM generations")
    starts.sql("DELETE FROM sessions")
    assert starts.refusal(UNISOLATED) == "no_record"
    assert starts.running() == [starts.pid]
    assert starts.start(policy, *([] if policy else ["--replace"])) == ("replaced", "no_record")


def test_a_process_whose_view_has_died_is_not_reattached_to(isoctl, starts):
    starts.start(ONE)
    kill(isoctl.status()["server"]["keeper_pid"])
    assert starts.start(ONE)[0] in ("started", "replaced")


def test_a_start_that_is_bound_to_fail_kills_nothing(isoctl, starts):
    starts.start(ONE)
    records = starts.records()
    starts.attempt("{ broken").error("POLICY_INVALID", 65)
    starts.attempt({"bind": [isoctl.top]}).error("POLICY_UNENFORCEABLE", 65)
    starts.attempt({"bind": ["/opt/not/there"]}).error("PATH_MISSING", 66)
    starts.attempt(OTHER, command=["no-such-program"]).error("COMMAND_NOT_FOUND", 127)
    starts.attempt(UNISOLATED, command=["/etc/passwd"]).error("COMMAND_REFUSED", 126)
    broken = starts.stand_in("bwrap", "echo 'bwrap: No permissions to create a new namespace' >&2; exit 1")
    starts.attempt(OTHER, env=broken).error("USERNS_UNAVAILABLE", 69)
    assert (starts.running(), starts.records()) == ([starts.pid], records)


@pytest.mark.parametrize("fault", ["refused", "absent", "interpreter refused", "interpreter missing"])
def test_a_command_that_could_not_be_executed_kills_nothing(plain, home, fault):
    shell, program = home.path / "shell", home.write("tools/program", "")
    program.write_text(f"#! {shell} -e\n" if "interpreter" in fault else "#!/bin/sh\n")
    program.chmod(0o755)
    if fault != "interpreter missing":
        shell.symlink_to("/bin/sh")
    policy = {
        "refused": OTHER,
        "absent": {"scratch": [program.parent]},
        "interpreter refused": {"read": [program.parent]},
        "interpreter missing": UNISOLATED,
    }[fault]
    plain.start(ONE)
    error = ("COMMAND_NOT_FOUND", 127) if fault == "absent" else ("COMMAND_REFUSED", 126)
    assert ("interpreter" in plain.attempt(policy, command=[program]).error(*error)) == ("interpreter" in fault)
    assert (plain.running(), plain.states()) == ([plain.pid], ["committed"])
    plain.attempt({"read": [program.parent, "/bin/sh"]}, command=["sh", program]).ok()


def test_a_full_disk_is_found_before_the_kill(machine, isoctl, plain):
    isoctl.state_dir.mkdir()
    machine.sh('mount -t tmpfs -o size=1m,mode=700 state "$1"', isoctl.state_dir)
    plain.start(UNISOLATED)
    # A reader keeps the shared-memory file, so that reading goes on working and only a write needs room.
    reader = isoctl.popen("sqlite3", isoctl.state_dir / "state.db", stdin=PIPE, stdout=PIPE)
    reader.stdin.write(b"SELECT count(*) FROM generations;\n")
    reader.stdin.flush()
    assert reader.stdout.readline() == b"1\n"
    machine.sh('cat /dev/zero >"$1/filler" 2>/dev/null || true', isoctl.state_dir)
    assert plain.start(UNISOLATED) == REATTACHED
    plain.attempt(ONE).error("STATE_IO", 74)
    assert plain.running() == [plain.pid]
    machine.sh('rm "$1/filler"', isoctl.state_dir)


def test_a_hand_off_directory_that_cannot_be_made_kills_nothing(plain, handoff):
    plain.start(ONE)
    handoff.out.parent.write_text("a file")
    plain.attempt(handoff.policy()).error("IO_FAILED", 74)
    assert (plain.running(), plain.states()) == ([plain.pid], ["committed"])


def test_a_command_that_the_view_refuses_is_reported(starts, home):
    program = home.path / "program"
    program.write_text("#!/bin/sh\n")
    program.chmod(0o755)
    starts.attempt(ONE, command=[program]).error("COMMAND_REFUSED", 126)
    assert starts.start(ONE) == STARTED


def test_a_start_from_inside_the_session_does_not_kill_it(isoctl, starts, top):
    script = f'"$@" >{top}/part; mv {top}/part {top}/answer; {IDLER}'
    starts.attempt(UNISOLATED, command=["bash", "-c", script, starts.mark, isoctl.program, *starts.arguments(ONE)]).ok()
    wait_until((top / "answer").exists)
    error = json.loads((top / "answer").read_text())["error"]
    assert (error["code"], error["reason"]) == ("GEN_REFUSED", "inside_session")
    assert starts.start(UNISOLATED) == REATTACHED


def test_start_joins_an_open_view_and_stop_leaves_it_open(isoctl, plain):
    isoctl.open(ONE)
    plain.start(ONE)
    plain.attempt(OTHER).error("SESSION_POLICY_DIFFERS", 75)
    assert plain.start(ONE) == REATTACHED
    assert (plain.stop(), isoctl.status()["state"]) == ("stopped", "open")


@both_kinds
def test_a_plain_run_is_not_replaced_but_can_be_stopped(isoctl, plain, policy):
    run = isoctl.spawn(*isoctl.run_arguments(*plain.idler, policy=ONE), stderr=PIPE)
    wait_until(plain.running)
    plain.attempt(policy).error("SESSION_BUSY", 75)
    assert (plain.records(), len(plain.running())) == ([], 1)
    assert (plain.stop(), plain.running(), run.wait()) == ("stopped", [], 125)


def test_collect_refuses_while_an_unisolated_process_lives(plain, handoff):
    handoff.run()
    handoff.leave()
    plain.start(UNISOLATED)
    handoff.refusal("SESSION_ALIVE", 75)
    plain.stop()
    assert handoff.collect()["commit"] == handoff.tip()


def test_a_process_that_cannot_be_examined_is_not_taken_for_gone(isoctl, plain):
    plain.start(UNISOLATED)
    isoctl.blind("close", ALPHA).error("SESSION_ALIVE", 75)


def test_the_process_of_another_program_is_not_taken_for_gone(isoctl, plain):
    plain.commit(plain.begin(UNISOLATED)).ok()
    assert plain.refusal(UNISOLATED) == "liveness_unknown"
    isoctl("stop", ALPHA).error("GEN_REFUSED", 75)
    assert plain.states() == ["committed"]


@pytest.mark.parametrize("change", ["boot", "start time"])
def test_a_new_process_under_an_old_pid_inherits_nothing_and_is_not_signalled(isoctl, plain, change):
    plain.start(UNISOLATED)
    plain.stop()
    stranger = isoctl.popen("cat", stdin=PIPE)
    started = int(Path(f"/proc/{stranger.pid}/stat").read_text().split()[21])
    identity = f"{stranger.pid}:{started if change == 'boot' else started - 1}"
    plain.sql("UPDATE generations SET state = 'committed', process = ?1, supervisor = ?1", identity)
    if change == "boot":
        plain.sql("UPDATE generations SET boot_id = 'earlier'")
    assert (plain.start(UNISOLATED), stranger.poll()) == (STARTED, None)


def test_a_reattach_that_finds_the_process_gone_decides_again(isoctl, plain):
    isoctl.open(ONE)
    plain.start(ONE)
    trace = isoctl.top / "trace"
    with isoctl.server_paused():
        command = ["strace", "-o", trace, "-e", "connect", isoctl.program, *plain.arguments(ONE)]
        start = isoctl.popen(*command, stdout=PIPE, env={"ASAN_OPTIONS": "detect_leaks=0"})
        wait_until(lambda: trace.exists() and "control" in trace.read_text(), "the question to the server")
        kill(plain.supervisor())
    assert json.loads(start.stdout.read())["generation"] == 2


@both_kinds
def test_of_twenty_racing_starts_one_starts_a_process(isoctl, starts, policy):
    arguments = starts.arguments(policy)
    racers = [isoctl.spawn(*arguments, stdout=PIPE) for _ in range(20)]
    reports = [json.loads(racer.stdout.read()) for racer in racers]
    assert sorted(report["result"] for report in reports) == ["reattached"] * 19 + ["started"]
    assert wait_until(starts.running) == [reports[0]["pid"]] and starts.states() == ["committed"]


@pytest.mark.parametrize(
    "setting, backend, policy",
    [("run", "process", ONE), ("run", "tmux", UNISOLATED), ("run-user", "process", UNISOLATED)],
    indirect=["setting"],
    ids=["by-namespace", "by-cgroup", "by-subreaper"],
)
def test_stop_ends_what_hides_and_nothing_else(isoctl, backend, policy):
    starts, neighbour = Starts(isoctl, backend), Starts(isoctl, backend, ALPHA + "2")
    start_escaper(starts, policy)
    neighbour.start(policy)
    lookalike = isoctl.popen("cat", stdin=PIPE, env={"ISOVIEW_SESSION": ALPHA})
    assert (starts.stop(), starts.running(), starts.states()) == ("stopped", [], ["ended"])
    assert (neighbour.start(policy), lookalike.poll()) == (REATTACHED, None)


@both_kinds
def test_the_command_gets_sigterm_first_even_with_its_supervisor_stopped(isoctl, plain, policy):
    script = f"trap 'echo tidied; exit' TERM; ({IDLER}) & wait"
    plain.attempt(policy, command=["bash", "-c", script, plain.mark]).ok()
    wait_until(plain.running)
    os.kill(plain.supervisor(), signal.SIGSTOP)
    plain.stop()
    assert (Path(isoctl.status()["log_file"]).read_text(), plain.running()) == ("tidied\n", [])


@both_kinds
def test_nothing_escapes_when_the_supervisor_is_killed(starts, policy):
    start_escaper(starts, policy)
    ((cgroup,),) = starts.sql("SELECT cgroup FROM generations")
    assert policy or cgroup, "this test needs a cgroup2 hierarchy that root can write"
    kill(starts.supervisor())
    assert starts.start(policy)[0] in (["started", "replaced"] if policy else ["replaced"])
    assert not (cgroup and Path(cgroup).exists())


@settings("run-user")
def test_what_is_left_ends_with_the_command(plain):
    start_escaper(plain, UNISOLATED)
    kill(plain.records()[0]["pid"])
    wait_until(lambda: plain.states() == ["ended"])
    assert plain.running() == []


@settings("run-user")
def test_a_kill_that_cannot_be_confirmed_keeps_the_record_and_starts_nothing(isoctl, plain, cleanup):
    plain.start(UNISOLATED)
    plain.stop()
    roots = os.spawnlp(os.P_NOWAIT, "sleep", "sleep", "600")
    cleanup.callback(lambda: (os.kill(roots, signal.SIGKILL), os.waitpid(roots, 0)))
    identity = f"{roots}:{Path(f'/proc/{roots}/stat').read_text().split()[21]}"
    plain.sql("UPDATE generations SET state = 'committed', process = ?1, supervisor = ?1", identity)
    plain.attempt(ONE).error("STOP_FAILED", 75)
    isoctl("stop", ALPHA).error("STOP_FAILED", 75)
    assert (plain.states(), plain.running(), is_running(roots)) == (["committed"], [], True)


def test_wrong_usage(isoctl):
    for words in ["-- true", "--unisolated", "--unisolated -p x -- true", "--unisolated --backend screen -- true"]:
        isoctl("start", ALPHA, *words.split()).error("USAGE", 64)
    isoctl("start", "../x", "--unisolated", "--", "true").error("SESSION_ID_INVALID", 64)
    isoctl("stop", "nobody").error("SESSION_NOT_FOUND", 66)
