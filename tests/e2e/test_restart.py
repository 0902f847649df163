"""`isoctl restart` hands live views to another installation. test_survival.py has what survives that."""

import os
import shutil
from pathlib import Path

import pytest
from harness import ALPHA, BETA, GAMMA, settings
from harness.schemas import validate_output
from harness.servers import Server, figure, sized
from harness.traffic import Traffic


class Prefix:
    """A copy of the installation."""

    def __init__(self, isoctl, installed, name):
        self.isoctl = isoctl
        self.path = Path(shutil.copytree(installed.parents[1], isoctl.top / name))
        self.server = next(self.path.glob("**/isoviewd"))

    def restart(self, *arguments):
        result = self.isoctl.host(self.path / "bin/isoctl", "restart", *arguments)
        validate_output(["restart", *arguments], result.out)
        return result

    def serves(self, session=ALPHA):
        return all(os.readlink(f"/proc/{pid}/exe") == str(self.server) for pid in Server(self.isoctl, session).pids())


@pytest.fixture
def new(isoctl, installed):
    return Prefix(isoctl, installed, "new")


def reads_its_skill(view, home):
    return view.text(home.skills / "review/SKILL.md") == "review: first edition"


@pytest.mark.timeout(600)
@settings("run", "run-nopass", "run-user")
def test_upgrades_under_load_disturb_nothing(isoctl, home, installed, new):
    prefixes, count = [new, Prefix(isoctl, installed, "newer")], sized(4, 50)
    traffic = Traffic(isoctl, home)
    for number in range(count):
        prefixes[number % 2].restart(ALPHA).ok()
        assert prefixes[number % 2].serves()
        traffic.advance()
    traffic.verify()
    figure(f"{count} upgrades; worst stall: {traffic.stalls()}")
    assert isoctl.status()["server"]["upgrades"] == count


def test_all_takes_every_open_view_and_no_other(isoctl, home, new):
    isoctl.run("true", session=GAMMA).ok()
    views = [isoctl.view(), isoctl.session(session=BETA)]
    new.restart("--all", "--json").ok()
    assert new.serves(ALPHA) and new.serves(BETA) and all(reads_its_skill(view, home) for view in views)
    restarted = {entry["session"]: entry["pid"] for entry in isoctl.json("restart", "--all")["restarted"]}
    assert restarted == {session: isoctl.status(session)["server"]["pid"] for session in (ALPHA, BETA)}
    assert views[1].finish() == 0 and isoctl.status(BETA)["state"] == "closed"


def test_a_view_outlives_its_installation_and_leaks_nothing_to_the_next(isoctl, home, new):
    view, server = isoctl.view(), Server(isoctl)
    new.restart(ALPHA).ok()
    shutil.rmtree(new.path)
    server.kill_worker()
    assert reads_its_skill(view, home)
    counts = []
    for _ in range(6):
        isoctl("restart", ALPHA).ok()
        counts.append(sum("signalfd" in link for link in server.open_files()))
    assert counts == [2] * 6


@pytest.mark.parametrize(
    "content, code, status",
    [
        ("not a program", "INSTALL_INCOMPLETE", 69),
        ("#!/bin/sh\nexit 127\n", "INSTALL_INCOMPLETE", 69),
        ("#!/bin/sh\necho 99999\n", "RESTART_INCOMPATIBLE", 75),
    ],
    ids=["garbage", "fails", "other-layout"],
)
@pytest.mark.parametrize("which", [ALPHA, "--all"])
def test_a_server_that_cannot_take_over_is_given_nothing(isoctl, home, new, content, code, status, which):
    view, pids = isoctl.view(), Server(isoctl).pids()
    new.server.write_text(content)
    new.restart(which).error(code, status)
    assert Server(isoctl).pids() == pids and reads_its_skill(view, home)


def test_it_needs_one_open_session_or_all(isoctl):
    isoctl("restart").error("USAGE", 64)
    isoctl("restart", ALPHA, "--all").error("USAGE", 64)
    isoctl("restart", ALPHA).error("SESSION_NOT_FOUND", 66)
    isoctl.run("true").ok()
    isoctl("restart", ALPHA).error("SESSION_NOT_OPEN", 75)
    assert isoctl.json("restart", "--all") == {"restarted": []}
