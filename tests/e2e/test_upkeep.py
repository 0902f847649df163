"""isoctl metrics and isoctl prune."""

import os
import shutil
import signal
import sqlite3
from contextlib import closing

import pytest
from harness import ALPHA, BETA, BUILD, GAMMA, wait_until

DAY_MS = 86_400_000


def checked_metrics(isoctl):
    text = isoctl("metrics").ok()
    verdict = isoctl.host(shutil.which("promtool") or BUILD / "tools/promtool", "check", "metrics", input=text)
    assert (verdict.status, verdict.err) == (0, "")
    return {line.split()[0]: int(line.split()[1]) for line in text.splitlines() if not line.startswith("#")}


def sql(isoctl, statement, *parameters):
    with closing(sqlite3.connect(isoctl.state_dir / "state.db")) as state, state:
        return state.execute(statement, parameters).fetchall()


def test_metrics_are_valid_and_say_what_status_says(isoctl, home):
    assert checked_metrics(isoctl) == {}
    isoctl.run("true", session=BETA).ok()
    view = isoctl.view()
    assert view.refusal(home.key) == "EACCES"
    os.kill(isoctl.status()["server"]["pid"], signal.SIGKILL)
    wait_until(lambda: isoctl.status()["server"]["restarts"] == 1)

    status, samples = isoctl.status(), checked_metrics(isoctl)
    alpha, beta = f'session="{ALPHA}"', f'session="{BETA}"'
    assert samples[f"isoview_refusals_total{{{alpha}}}"] == status["denials"] > 0
    assert samples[f"isoview_requests_total{{{alpha}}}"] >= status["server"]["requests"] > 0
    assert samples[f"isoview_server_restarts_total{{{alpha}}}"] == 1
    assert samples[f"isoview_open_handles{{{alpha}}}"] == status["server"]["open_handles"]
    assert samples[f'isoview_cache_mode{{{alpha},mode="{status["server"]["cache"]}"}}'] == 1
    assert samples[f'isoview_skills{{{alpha},state="ok"}}'] == 2
    assert (samples[f"isoview_server_up{{{alpha}}}"], samples[f"isoview_server_up{{{beta}}}"]) == (1, 0)
    assert samples[f'isoview_session_state{{{beta},state="closed"}}'] == 1
    assert f"isoview_open_handles{{{beta}}}" not in samples
    assert sum(len(family["samples"]) for family in isoctl.json("metrics")) == len(samples)


def test_prune_forgets_only_what_was_closed_long_enough_ago(isoctl, home):
    for session, days in [(ALPHA, 31), (BETA, 29), (GAMMA, 99)]:
        isoctl.run("cat", home.key, session=session)
        sql(isoctl, "UPDATE sessions SET opened_ms = 1, closed_ms = closed_ms - ? WHERE id = ?", days * DAY_MS, session)
    isoctl.open(session=GAMMA)

    assert isoctl("prune", "--older-than", "30d", "--dry-run").ok() == f"would forget {ALPHA}\n"
    assert [gone["session"] for gone in isoctl.json("prune", "--older-than", "720h")["pruned"]] == [ALPHA]
    isoctl("log", ALPHA).error("SESSION_NOT_FOUND", 66)
    assert sql(isoctl, "SELECT * FROM refusals WHERE session = ?", ALPHA) == [] and isoctl.log(BETA)
    assert isoctl("prune", "--older-than", "0s").ok() == f"forgot {BETA}\n"
    assert [status["session"] for status in isoctl.json("list")] == [GAMMA]


@pytest.mark.parametrize("age", ["30", "d", "-1d", "1.5d", "30days", "", "99999999999999999999d"])
def test_prune_refuses_what_is_not_an_age(isoctl, age):
    assert "not an age" in isoctl("prune", f"--older-than={age}").error("USAGE", 64)


def test_runs_leave_their_records_in_a_short_log_until_another_command(isoctl):
    log = isoctl.state_dir / "state.db-wal"
    policy = {"read": [f"~/{'n' * 200}/{number}" for number in range(500)]}
    sizes = []
    for _ in range(8):
        isoctl.run("true", policy=policy, session=None).ok()
        sizes.append(log.stat().st_size if log.exists() else 0)
    assert sizes[0] == 0 and 0 in sizes[2:] and 0 < max(sizes) < 512 * 1024
    assert len(isoctl.json("list")) == 8
    assert not log.exists()
