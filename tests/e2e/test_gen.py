"""The gen commands and run --nonce: generations for a program that starts processes itself."""

import json
import os
import signal
from subprocess import PIPE

import pytest
from harness import ALPHA, settings, wait_until
from harness.generations import ONE, OTHER, UNISOLATED, Generations

REATTACH = ("reattach", "matches")


@pytest.fixture
def gen(isoctl):
    return Generations(isoctl)


@pytest.fixture
def committed(isoctl, gen):
    """A generation under ONE, committed for pane-1 in a view made by open."""
    view = isoctl.view(ONE)
    gen.commit(gen.begin(ONE)).ok()
    assert gen.decide(ONE) == REATTACH
    return view


def shown_generation(view):
    return json.loads(view.text("/.isoview/session.json"))["generation"]


def test_without_a_record(isoctl, gen):
    assert gen.decide(ONE, live="no") == ("spawn", "gone")
    assert gen.decide(ONE, live="unknown") == ("refuse", "liveness_unknown")
    assert gen.decide(ONE) == ("replace", "no_record")
    assert gen.decide(UNISOLATED) == ("refuse", "no_record")
    assert gen.decide(UNISOLATED, "--replace") == ("replace", "no_record")
    assert gen.records() == isoctl.json("list") == []


def test_a_record_proves_one_process_under_one_policy(isoctl, gen, committed):
    assert gen.decide(ONE, target="pane-2") == ("replace", "other_process")
    assert gen.decide(OTHER) == ("replace", "policy_differs")
    assert gen.decide(UNISOLATED) == ("replace", "isolation_differs")
    assert gen.decide(ONE, "--replace", live="unknown") == ("refuse", "liveness_unknown")
    (record,) = gen.records()
    assert (record["isolated"], record["target"], "nonce" in record) == (True, "pane-1", False)
    assert record["policy_digest"] == isoctl.status()["policy_digest"]
    assert isoctl.status()["generation"] == shown_generation(committed) == 1


def test_running_unisolated_is_proved_by_a_record(isoctl, gen):
    gen.commit(gen.begin(UNISOLATED)).ok()
    assert gen.decide(UNISOLATED) == REATTACH
    assert gen.decide({}) == ("replace", "isolation_differs")
    assert (isoctl.status()["isolated"], isoctl.status()["policy_digest"], isoctl.log()) == (False, None, [])
    gen("clear", "--live", "no").ok()
    assert gen.decide(UNISOLATED) == ("replace", "ended")


def test_pending_outranks_an_older_proof(gen, committed):
    gen.begin(ONE)
    assert gen.states() == ["ended", "pending"]
    assert gen.decide(ONE) == ("replace", "pending")


def test_a_view_that_is_opened_again_is_another(isoctl, gen, committed):
    isoctl("close", ALPHA).ok()
    assert gen.decide(ONE) == ("replace", "view_gone")
    isoctl.open(ONE)
    assert gen.decide(ONE) == ("replace", "view_gone")


def test_a_view_that_has_died_does_not_match(isoctl, gen, committed):
    os.kill(isoctl.status()["server"]["keeper_pid"], signal.SIGKILL)
    wait_until(lambda: isoctl.status()["state"] == "dead")
    assert gen.decide(ONE) == ("replace", "view_gone")


def test_a_commit_in_a_view_of_another_policy_never_matches(isoctl, gen):
    isoctl.open(OTHER)
    gen.commit(gen.begin(ONE)).ok()
    isoctl("update", ALPHA, "-p", isoctl.policy(ONE)).ok()
    assert gen.decide(ONE) == ("replace", "view_gone")


def test_a_record_of_another_boot_proves_nothing(gen, committed):
    gen.sql("UPDATE generations SET boot_id = 'earlier'")
    assert gen.decide(ONE) == ("replace", "other_process")


def test_update_moves_the_generation_and_supersedes_its_policy(isoctl, gen, committed):
    moved = isoctl.json("update", ALPHA, "-p", isoctl.policy(OTHER))
    assert [(record["generation"], record["policy_digest"]) for record in gen.records()] == [
        (1, moved["policy_digest"])
    ]
    assert gen.decide(OTHER) == REATTACH
    assert gen.decide(ONE) == ("refuse", "policy_superseded")
    assert gen.decide(ONE, "--replace") == ("replace", "policy_superseded")
    assert gen.decide({}) == ("replace", "policy_differs")
    isoctl("update", ALPHA, "-p", isoctl.policy(ONE)).ok()
    assert (gen.decide(ONE), gen.decide(OTHER)) == (REATTACH, ("refuse", "policy_superseded"))
    assert shown_generation(committed) == 1


def test_an_update_that_cannot_move_the_generation_changes_nothing(isoctl, gen, committed):
    with gen.failing("UPDATE ON generations"):
        isoctl("update", ALPHA, "-p", isoctl.policy(OTHER)).error("STATE_IO", 74)
    assert gen.decide(ONE) == REATTACH


def test_the_digest_that_the_server_enforces_counts(isoctl, gen, committed):
    """What an update leaves when it is killed between its record and the server."""
    isoctl("update", ALPHA, "-p", isoctl.policy(OTHER)).ok()
    ((digest,),) = gen.sql("SELECT policy_digest FROM generations")
    isoctl("update", ALPHA, "-p", isoctl.policy(ONE)).ok()
    gen.sql("UPDATE generations SET policy_digest = ?", digest)
    assert gen.decide(OTHER) == ("replace", "view_gone")


def test_a_late_commit_and_a_stale_begin_are_fenced(gen):
    gen.commit("0" * 32).error("GEN_FENCED", 75)
    slow, quick = gen.begin(UNISOLATED), gen.begin(UNISOLATED)
    for after in (0, 1, 3):
        gen("begin", "--unisolated", "--live", "no", "--after", after).error("GEN_FENCED", 75)
    gen.commit(slow).error("GEN_FENCED", 75)
    gen.commit(quick).ok()
    gen.commit(quick, "pane-2").error("GEN_FENCED", 75)
    gen("clear", "--live", "no").ok()
    gen.commit(quick).error("GEN_FENCED", 75)
    assert [(record["state"], record["target"]) for record in gen.records()] == [("ended", None), ("ended", "pane-1")]


def test_of_racing_begins_one_wins(isoctl):
    arguments = ["gen", "begin", ALPHA, "--unisolated", "--live", "no", "--after", "0"]
    racers = [isoctl.spawn(*arguments, stdout=PIPE, stderr=PIPE) for _ in range(10)]
    assert sorted(racer.wait() for racer in racers) == [0] + [75] * 9


@pytest.mark.parametrize("live", ["yes", "unknown"])
def test_a_record_is_kept_until_its_process_is_known_to_be_gone(gen, live):
    gen.commit(gen.begin(UNISOLATED)).ok()
    gen("clear", "--live", live).error("GEN_REFUSED", 75)
    gen("begin", "--unisolated", "--live", live, "--after", 1).error("GEN_REFUSED", 75)
    assert gen.states() == ["committed"]


def test_a_begin_that_cannot_be_written_ends_nothing(gen):
    gen.commit(gen.begin(UNISOLATED)).ok()
    with gen.failing("INSERT ON generations"):
        gen("begin", "--unisolated", "--live", "no", "--after", 1).error("STATE_IO", 74)
    assert gen.states() == ["committed"]


def test_no_replace_is_advised_for_a_policy_that_cannot_be_used(isoctl, gen):
    gen("decide", *gen.want({"bind": [isoctl.top]}), "--live", "yes", "--target", "x").error("POLICY_UNENFORCEABLE", 65)


def test_no_replace_is_advised_for_a_sandbox_that_cannot_start(gen, handoff):
    def decide(policy):
        return gen("decide", *gen.want(policy), "--live", "yes", "--target", "x")

    decide({"bind": ["/opt/not/there"]}).error("PATH_MISSING", 66)
    handoff.run()
    decide({"write": [handoff.repo]}).error("POLICY_INVALID", 65)


@pytest.mark.parametrize(
    "words",
    [
        "decide --unisolated --live yes",
        "decide --unisolated --live yes --target=",
        "decide --unisolated --live maybe",
        "decide --live no",
        "decide --unisolated -p x --live no",
        "begin --unisolated --live no --after -1",
        "commit --nonce x",
        "wait --nonce x --timeout nan",
    ],
)
def test_wrong_usage(gen, words):
    gen(*words.split()).error("USAGE", 64)


@settings("run", "run-user", "open")
@pytest.mark.parametrize("target", [[], ["--target", "pane-1"]], ids=["untargeted", "targeted"])
def test_the_proof_of_a_run_lasts_as_long_as_the_run(isoctl, gen, setting, target):
    if "open" in setting:
        isoctl.open(ONE)
    nonce = gen.begin(ONE)
    gen("wait", "--nonce", nonce, "--timeout", "0.01").error("GEN_TIMEOUT", 75)
    arguments = isoctl.run_arguments("cat", policy=ONE, flags=["--nonce", nonce, *target])
    run = isoctl.spawn(*arguments, stdin=PIPE)
    gen("wait", "--nonce", nonce).ok()
    assert gen.decide(ONE) == REATTACH
    assert gen.decide(ONE, target="pane-2") == (("replace", "other_process") if target else REATTACH)
    run.kill()
    run.wait()
    assert gen.decide(ONE) == ("replace", "other_process")
    gen("wait", "--nonce", nonce).error("GEN_FENCED", 75)


@pytest.mark.parametrize("target", [[], ["--target", "pane-1"]], ids=["untargeted", "targeted"])
def test_a_run_that_cannot_be_examined_is_neither_proved_nor_replaced(isoctl, gen, target):
    nonce = gen.begin(ONE)
    run = isoctl.spawn(*isoctl.run_arguments("cat", policy=ONE, flags=["--nonce", nonce, *target]), stdin=PIPE)
    gen("wait", "--nonce", nonce).ok()
    words = ["gen", "decide", ALPHA, *gen.want(ONE), "--live", "yes", "--target", "pane-1"]
    result = isoctl.blind(*words)
    assert (result.status, result.out.split(":")[0]) == (75, "refuse 1 liveness_unknown")
    isoctl.blind("gen", "wait", ALPHA, "--nonce", nonce).error("GEN_REFUSED", 75)
    run.communicate()


@settings("run", "open")
def test_a_run_shows_its_generation_and_ends_it(isoctl, gen, setting):
    if "open" in setting:
        isoctl.open(ONE)
    result = isoctl.sh("cat /.isoview/session.json; exit 3", policy=ONE, flags=["--nonce", gen.begin(ONE)])
    assert (result.status, json.loads(result.out)["generation"]) == (3, 1)
    assert [(record["end_reason"], record["exit_status"]) for record in gen.records()] == [("exited", 3)]


def test_a_run_that_cannot_commit_never_starts_its_command(isoctl, gen):
    def attempt(nonce, policy=ONE, flags=()):
        result = isoctl.run("echo", "started", policy=policy, flags=["--nonce", nonce, *flags])
        assert result.out == "" and gen.states()[-1] == "pending"
        return result

    attempt(gen.begin(UNISOLATED), {}).error("GEN_FENCED", 125)
    old, nonce = gen.begin(ONE), gen.begin(ONE)
    attempt(old).error("GEN_FENCED", 125)
    attempt(nonce, OTHER).error("GEN_FENCED", 125)
    attempt(nonce, flags=["--read", "/srv"]).error("GEN_FENCED", 125)
    attempt(nonce, flags=["--chdir", "/opt/not/there"]).error("PATH_MISSING", 125)
    with gen.failing("UPDATE ON generations"):
        attempt(nonce).error("STATE_IO", 125)
    gen("wait", "--nonce", old).error("GEN_FENCED", 75)
