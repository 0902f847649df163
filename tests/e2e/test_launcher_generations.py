"""--launcher with start, the gen commands and run --nonce."""

import json
import os
from pathlib import Path

import pytest
from harness import settings, wait_until
from harness.generations import ONE, OTHER, UNISOLATED, Generations
from harness.pins import SENTENCE, V1, V2, V3, Tool, script, sha256
from harness.starts import Starts
from harness.workspace import WORK

PINNED = ["--launcher", "tool"]
both_kinds = pytest.mark.parametrize("policy", [WORK, UNISOLATED], ids=["isolated", "unisolated"])
# Each notes its version, and becomes the command that it is given.
W1, W2 = (script(word, 'echo "$word $ISOVIEW_LAUNCHER_PATH" >>"$HOME/work/ran"; exec "$@"') for word in ("v1", "v2"))


@pytest.fixture(params=["process", "tmux"])
def starts(request, isoctl):
    return Starts(isoctl, request.param)


@pytest.fixture
def gen(isoctl):
    return Generations(isoctl)


def launchers(gen):
    return [(record["launcher"], record["launcher_digest"]) for record in gen.records()]


@settings("run", "run-user")
@both_kinds
def test_an_upgrade_under_a_running_process(isoctl, home, work, starts, policy):
    tool = Tool(isoctl, home, W1)
    assert starts.start(policy, *PINNED) == ("started", "gone")
    tool.install(W2)
    assert starts.start(policy, *PINNED) == ("reattached", "matches")
    tool.stage(W2).ok()
    assert starts.start(policy, *PINNED) == ("reattached", "matches")
    tool.pin("promote").ok()
    assert starts.start(policy, *PINNED) == ("replaced", "launcher_not_approved")
    assert starts.start(policy, *PINNED) == ("reattached", "matches")
    assert launchers(starts) == [("tool", sha256(W1)), ("tool", sha256(W2))]
    assert (work / "ran").read_text() == f"v1 {tool.path}\nv2 {tool.path}\n"


@both_kinds
def test_a_stale_pin_is_found_before_anything_is_killed(isoctl, home, work, starts, policy):
    tool = Tool(isoctl, home, W1)
    starts.start(ONE)
    records = starts.records()
    tool.install(W2)
    assert starts.attempt(policy, *PINNED).error("PIN_MISMATCH", 77) == SENTENCE
    tool.path.unlink()
    starts.attempt(policy, *PINNED).error("PIN_MISSING", 66)
    os.mkfifo(tool.path)
    starts.attempt(policy, *PINNED).error("PIN_NOT_REGULAR", 77)
    starts.attempt(ONE, "--launcher", "other").error("PIN_NOT_FOUND", 66)
    assert (starts.running(), starts.records(), os.listdir(work)) == ([starts.pid], records, [])


@both_kinds
def test_a_binary_runs_from_its_copy(isoctl, home, work, starts, policy):
    tool = Tool(isoctl, home, Path("/bin/sleep").read_bytes())
    pid = json.loads(starts.attempt(policy, *PINNED, command=["600"]).ok())["pid"]
    assert os.readlink(f"/proc/{pid}/exe").startswith("/memfd:")
    wait_until(lambda: sorted(os.listdir(f"/proc/{pid}/fd")) == ["0", "1", "2"], "only the standard descriptors")
    assert Path(f"/proc/{pid}/cmdline").read_text().split("\0") == [str(tool.path), "600", ""]


@both_kinds
def test_a_file_that_is_rewritten_after_the_check_does_not_run(isoctl, home, work, policy):
    starts, tool = Starts(isoctl, "tmux"), Tool(isoctl, home, W1)
    env = starts.stand_in("tmux", f'case "$*" in *new-session*) cat {home.write("v2", W2)} >{tool.path};; esac')
    starts.attempt(policy, *PINNED, command=[], env=env).ok()
    assert tool.path.read_bytes() == W2
    assert wait_until(lambda: (work / "ran").exists() and (work / "ran").read_text()) == f"v1 {tool.path}\n"


@both_kinds
def test_a_missing_interpreter_is_reported_by_start(isoctl, home, work, policy):
    Tool(isoctl, home, b"#!/usr/bin/no-such-shell\n")
    result = Starts(isoctl, "process").attempt(policy, *PINNED)
    result.error("COMMAND_REFUSED", 126)
    assert "interpreter" in result.err


@both_kinds
def test_a_missing_interpreter_is_found_before_anything_is_killed(isoctl, home, work, policy):
    starts = Starts(isoctl, "process")
    Tool(isoctl, home, b"#!/usr/bin/no-such-shell\n")
    starts.start(ONE)
    assert "interpreter" in starts.attempt(policy, *PINNED).error("COMMAND_REFUSED", 126)
    assert (starts.running(), starts.states()) == ([starts.pid], ["committed"])


def test_decide_follows_the_approval_and_never_says_replace_for_a_stale_pin(isoctl, home, gen):
    tool = Tool(isoctl, home)
    tool.stage(V2).ok()
    tool.install(V2)
    gen.commit(gen.begin(UNISOLATED, *PINNED)).ok()
    assert launchers(gen) == [("tool", sha256(V2))]
    assert gen.decide(UNISOLATED, *PINNED) == ("reattach", "matches")
    tool.pin("rollback").ok()
    gen("decide", "--unisolated", *PINNED, "--live", "yes", "--target", "pane-1").error("PIN_MISMATCH", 77)
    tool.install(V1)
    assert gen.decide(UNISOLATED, *PINNED) == gen.decide(UNISOLATED) == ("replace", "launcher_not_approved")


def test_begin_with_a_stale_pin_keeps_the_record(isoctl, home, gen):
    gen.commit(gen.begin(OTHER)).ok()
    Tool(isoctl, home).install(V3)
    gen("begin", "--unisolated", *PINNED, "--live", "no", "--after", 1).error("PIN_MISMATCH", 77)
    assert gen.states() == ["committed"]


@pytest.mark.parametrize("flags", [PINNED, []], ids=["begun-with", "begun-without"])
def test_run_records_the_digest_that_ran(isoctl, home, gen, flags):
    tool = Tool(isoctl, home)
    nonce = gen.begin(ONE, *flags)
    tool.install(V2)
    tool.run(policy=ONE, flags=["--nonce", nonce]).error("PIN_MISMATCH", 125)
    assert gen.states() == ["pending"]
    tool.stage(V2).ok()
    assert tool.run(policy=ONE, flags=["--nonce", nonce]).ok() == "v2 \n"
    assert launchers(gen) == [("tool", sha256(V2))]


def test_a_generation_begun_for_a_launcher_is_not_committed_by_another_command(isoctl, home, gen):
    isoctl("pin", "add", "other", Tool(isoctl, home).path, "--sha256", sha256(V1)).ok()
    nonce = gen.begin(ONE, *PINNED)
    for flags in [[], ["--launcher", "other"]]:
        result = isoctl.run("echo", "ran", policy=ONE, flags=["--nonce", nonce, *flags])
        assert "launcher tool" in result.error("GEN_FENCED", 125) and result.out == ""
    assert gen.states() == ["pending"]
