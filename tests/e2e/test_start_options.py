"""The options that `start` shares with `run`."""

import json
from pathlib import Path

import pytest
from harness import ALPHA, wait_until
from harness.starts import Starts


def test_the_options_make_the_policy_and_its_digest(isoctl, home, work):
    home.write("docs/open", "open\n")
    home.write("docs/closed")
    script = 'echo "$PWD $GIVEN $KEPT" $(cat ../docs/open ../docs/closed) >part; mv part seen; exec sleep 600'
    home.write("work/agent", f"#!/bin/sh\n{script}\n", 0o755)
    flags = ["--read", "${shelf}", "--var", f"shelf={home / 'docs'}", "--write", "${cwd}", "--deny", "~/docs/closed"]
    flags += ["--env", "GIVEN=given", "--env", "KEPT", "--chdir", "work"]
    isoctl.callback(isoctl, "stop", ALPHA)

    def start(*more):
        result = isoctl("start", ALPHA, "--json", *flags, *more, "--", "./agent", cwd=home.real, env={"KEPT": "kept"})
        return json.loads(result.ok())["result"]

    assert start() == "started"
    wait_until((work / "seen").exists)
    assert (work / "seen").read_text() == f"{work} given kept open\n"
    assert (start(), start("--deny", "~/docs/open")) == ("reattached", "replaced")


@pytest.mark.parametrize("policy", [None, {"read": "~/work"}], ids=["unisolated", "isolated"])
def test_a_directory_that_cannot_be_entered_kills_nothing(isoctl, home, work, policy):
    starts = Starts(isoctl, "process")
    starts.start({"write": "~/work"})
    for directory in (work / "none", home.write("work/file")):
        starts.attempt(policy, "--chdir", directory).error("PATH_MISSING", 66)
    if policy:
        starts.attempt(policy, "--chdir", home.key.parent).error("PATH_REFUSED", 77)
    else:
        starts.attempt(policy, "--read", work).error("USAGE", 64)
    assert starts.running() == [starts.pid]
    assert starts.start(policy, "--chdir", work)[0] == "replaced"
    assert Path(f"/proc/{starts.pid}/cwd").readlink() == work
