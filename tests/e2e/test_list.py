"""`isoctl list` among closed sessions."""

import os
import signal

from harness import wait_until
from harness.starts import Starts


def test_list_agrees_with_status_and_open_leaves_out_the_rest(isoctl, home):
    home.name_skills("review", session="with-manifest")
    isoctl.run("cat", home.key, session="with-manifest")
    isoctl.run("true", policy=None, session="without").ok()
    isoctl.open(session="a-view")
    Starts(isoctl, "process", "unisolated").start(None)
    stopped = Starts(isoctl, "process", "stopped")
    stopped.start({})
    stopped.stop()
    isoctl.open(session="dead")
    os.kill(isoctl.status("dead")["server"]["keeper_pid"], signal.SIGKILL)
    wait_until(lambda: isoctl.status("dead")["state"] == "dead")

    listed = {status["session"]: status for status in isoctl.json("list")}
    for session in ("with-manifest", "without", "stopped", "unisolated", "dead"):
        assert listed[session] == isoctl.status(session)
    assert listed["with-manifest"]["skills"] and listed["stopped"]["generation"] == 1
    assert [status["session"] for status in isoctl.json("list", "--open")] == ["a-view", "unisolated"]
    rows = [line.split() for line in isoctl("list").ok().splitlines()[1:]]
    assert [row[0] for row in rows] == ["stopped", "with-manifest", "without", "a-view", "dead", "unisolated"]
    assert (rows[1][2:4], rows[2][2:4]) == (["-", "-"], ["none", "0"])
