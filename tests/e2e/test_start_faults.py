"""start is killed at each of its steps, and each of its writes fails: the next one leaves one proved process."""

import json
import re
import signal
import tarfile
from itertools import count
from pathlib import Path

import pytest
from harness import ALPHA, wait_until
from harness.generations import ONE, UNISOLATED
from harness.starts import Starts

# The system calls of each step. start is killed as it enters the first, then the second, and so on.
STEPS = {
    "spawning": "clone",
    "signalling": "pidfd_send_signal",
    "syncing": "fsync,fdatasync",
    "listening": "listen",
    "accepting": "accept4",
    "ordering": "sendmsg",
}
WRITES = {
    "ending the old record": "UPDATE ON generations WHEN new.state = 'ended'",
    "the session's row": "INSERT ON sessions WHEN new.state = 'closed'",
    "pending": "INSERT ON generations",
    "opening the view": "INSERT ON sessions WHEN new.state = 'open'",
    "the commit": "UPDATE ON generations WHEN new.state = 'committed'",
}
cases = pytest.mark.parametrize(
    "backend, old, new",
    [("process", UNISOLATED, ONE), ("tmux", ONE, UNISOLATED)],
    ids=["process-isolating", "tmux-unisolating"],
)


def traced(starts, policy, *options):
    """Run start under strace, which leaves its children alone. Returns its status, and the calls that it made."""
    trace = starts.isoctl.top / "trace"
    command = ["strace", "-o", trace, "-e", "trace=" + ",".join(STEPS.values()), *options, starts.isoctl.program]
    result = starts.isoctl.host(*command, *starts.arguments(policy), env={"ASAN_OPTIONS": "detect_leaks=0"})
    return result.status, re.findall(r"^(\w+)\(", trace.read_text(), re.MULTILINE)


def assert_one_proved_process(starts, policy, earlier):
    """Starts.start() itself asserts that there is only one."""
    starts.start(policy)
    record = starts.records()[-1]
    assert (record["state"], record["pid"], record["isolated"]) == ("committed", starts.pid, policy is not UNISOLATED)
    assert starts.pid != earlier
    assert (" fuse.isoview " in Path(f"/proc/{starts.pid}/mountinfo").read_text().split("\n")[0]) == record["isolated"]


@cases
@pytest.mark.parametrize("step", STEPS)
@pytest.mark.timeout(180)
def test_start_is_killed_at_each_step(isoctl, backend, old, new, step):
    starts = Starts(isoctl, backend)
    for nth in count(1):
        starts.start(old)
        earlier = starts.pid
        status, _ = traced(starts, new, "-e", f"inject={STEPS[step]}:signal=KILL:when={nth}")
        assert status in (0, -signal.SIGKILL) and len(starts.running()) <= 1
        assert_one_proved_process(starts, new, earlier)
        if status == 0:
            break
    assert nth > 1, "start was never killed"


@cases
def test_each_write_fails_in_turn(isoctl, backend, old, new):
    starts = Starts(isoctl, backend)
    for step, write in WRITES.items():
        if step == "opening the view" and new is UNISOLATED:
            continue
        starts.start(old)
        earlier = starts.pid
        with starts.failing(write):
            starts.attempt(new).error("STATE_IO", 74)
        begun = step in ("opening the view", "the commit")
        assert (starts.running(), starts.states()[-1]) == ([], "pending" if begun else "committed"), step
        assert_one_proved_process(starts, new, earlier)


def test_pending_is_synced_before_anything_starts(isoctl):
    starts = Starts(isoctl, "process")
    starts.start(UNISOLATED)
    starts.stop()
    # While a log is in use, SQLite has no reason of its own to sync it.
    with starts.reading():
        starts.begin(UNISOLATED)
        _, calls = traced(starts, UNISOLATED)
    assert {"fsync", "fdatasync"} & set(calls[: calls.index("listen")])


def test_a_stop_that_cannot_end_the_record_says_so(isoctl):
    starts = Starts(isoctl, "process")
    starts.start(ONE)
    with starts.failing(WRITES["ending the old record"]):
        isoctl("stop", ALPHA).error("STATE_IO", 74)
    assert (starts.running(), starts.stop(), starts.states()) == ([], "not_running", ["ended"])


def test_prune_spares_a_live_generation(isoctl):
    def prune(age="0s"):
        return [entry["session"] for entry in isoctl.json("prune", "--older-than", age)["pruned"]]

    starts, begun = Starts(isoctl, "process"), Starts(isoctl, "process", "begun")
    starts.start(UNISOLATED)
    begun.begin(ONE)
    log = Path(isoctl.status()["log_file"])
    starts.sql("UPDATE sessions SET closed_ms = 1")
    assert prune() == []
    starts.stop()
    assert (prune("1h"), log.exists()) == ([], True)
    wait_until(lambda: prune() == [ALPHA])
    assert (starts.records(), log.parent.exists(), begun.states()) == ([], False, ["pending"])


def test_a_bundle_has_the_generations_without_nonces_or_commands(isoctl, top):
    starts = Starts(isoctl, "process")
    nonce = starts.begin(ONE)
    starts.commit(nonce, "MARKtarget").ok()
    starts("clear", "--live", "no").ok()
    starts.start(UNISOLATED)
    isoctl("bundle", ALPHA, "-o", top / "bundle.tar.gz", "--yes").ok()
    with tarfile.open(top / "bundle.tar.gz") as archive:
        texts = {Path(item.name).name: archive.extractfile(item).read().decode() for item in archive}
    records = json.loads(texts["generations.json"])
    assert [(record["state"], record["isolated"]) for record in records] == [("ended", True), ("committed", False)]
    assert not [secret for secret in (nonce, "MARKtarget", "idler") if secret in "".join(texts.values())]
