"""open, close, list, status, sync and --help, and where they keep their files."""

import json
import os
import re
import signal
import sqlite3
import stat
from contextlib import closing
from subprocess import PIPE

import pytest
from harness import AGENT_POLICY, ALPHA, BETA, SOURCE, settings, wait_until
from harness.leaks import mounts, processes

COMMANDS = ["run", "open", "close", "list", "status", "sync", "log"]


@settings("open", "open-user")
def test_open_mounts_once_and_close_unmounts(isoctl, machine, top):
    opened = isoctl.open()
    assert opened["session"] == ALPHA and opened["view"].startswith(f"{isoctl.runtime_dir}/")
    server = isoctl.status()["server"]["pid"]
    assert isoctl("open", ALPHA, "-p", isoctl.policy(AGENT_POLICY)).ok() == opened["view"] + "\n"
    isoctl("open", ALPHA, "-p", isoctl.policy({})).error("SESSION_POLICY_DIFFERS", 75)
    assert isoctl.status()["server"]["pid"] == server
    assert mounts(isoctl.runtime_dir, machine.holder.pid) == {opened["view"]: "fuse.isoview"}

    for _ in range(2):
        isoctl.json("close", ALPHA)
        assert mounts(isoctl.runtime_dir, machine.holder.pid) == {}
        assert isoctl.status()["state"] == "closed"
    wait_until(lambda: not processes(top), "the server to end")
    assert isoctl.open({})["policy_digest"] != opened["policy_digest"]


def test_racing_opens_make_one_view(isoctl):
    policy = isoctl.policy(AGENT_POLICY)
    racers = [isoctl.spawn("open", ALPHA, "-p", policy, stdout=PIPE) for _ in range(6)]
    printed = {(racer.communicate()[0].decode().strip(), racer.returncode) for racer in racers}
    view = isoctl.open(policy)["view"]
    assert printed == {(view, 0)}
    isoctl("close", ALPHA).ok()
    assert mounts(isoctl.runtime_dir) == {}


def test_a_closed_view_answers_nothing_where_it_is_still_mounted(isoctl, home, machine, top):
    view = isoctl.view()
    machine.sh('mkdir "$2"; mount --bind "$1" "$2"', view.mount, top / "bound")
    file = home.skills / "review/SKILL.md"
    assert isoctl.host("cat", f"{top}/bound{file}").ok() == view.text(file)
    assert view.list(file.parent) == ["SKILL.md", "notes"]
    isoctl("close", ALPHA).ok()
    result = isoctl.host("cat", f"{top}/bound{file}")
    assert (result.status, result.out) == (1, "")
    for operation, path in (("read", file), ("stat", file), ("list", file.parent)):
        with pytest.raises(OSError):
            getattr(view, operation)(path)


def test_status_and_list_describe_each_session(isoctl, home):
    assert isoctl.json("list") == []
    opened = isoctl.open()
    isoctl.run("true", session=BETA).ok()
    status = isoctl.status()
    assert {name: status[name] for name in opened} == opened
    assert (status["state"], status["manifest"]["state"], status["denials"]) == ("open", "ok", 0)
    assert "generation" in status and status["server"]["restarts"] == 0
    assert os.readlink(f"/proc/{status['server']['pid']}/exe").endswith("/isoviewd")
    skills = sorted((skill["name"], skill["root"], skill["state"]) for skill in status["skills"])
    assert skills == [(name, str(home.skills / name), "ok") for name in ("changelog", "review")]
    assert sorted(isoctl.json("list"), key=lambda entry: entry["session"]) == [status, isoctl.status(BETA)]
    assert all(word in isoctl("list").ok() for word in (ALPHA, "open", BETA, "closed"))
    assert all(word in isoctl("status", ALPHA).ok() for word in (opened["view"], "changelog", "review"))


@settings("open", "open-user")
def test_a_view_whose_processes_were_all_killed_is_dead_and_can_be_opened_again(isoctl, home, top):
    isoctl.open()
    servers = processes(top)
    for number in (signal.SIGSTOP, signal.SIGKILL):
        for pid in servers:
            os.kill(pid, number)
    wait_until(lambda: isoctl.status()["state"] == "dead", "the session to be dead")
    isoctl("sync", ALPHA).error("SESSION_NOT_OPEN", 75)
    assert isoctl.view().json(home.manifest())["session"] == ALPHA


@pytest.mark.parametrize("session", ["7", "A.b_c-d", "x" * 128], ids=["digit", "punctuation", "longest"])
def test_every_valid_id_works(isoctl, session):
    assert isoctl.view({}, session).json("/.isoview/session.json")["session"] == session
    isoctl.sync(session)


def test_a_long_runtime_directory_with_odd_characters_works(isoctl, top, home):
    isoctl.env["ISOVIEW_RUNTIME_DIR"] = top / ("a b,c" + "d" * 120)
    assert isoctl.view().json(home.manifest())["session"] == ALPHA
    isoctl.json("sync", ALPHA)


def test_state_is_one_private_sqlite_file(isoctl):
    isoctl.open()
    for directory in (isoctl.state_dir, isoctl.runtime_dir):
        assert stat.S_IMODE(directory.stat().st_mode) == 0o700
    with closing(sqlite3.connect(isoctl.state_dir / "state.db")) as state:
        assert state.execute("PRAGMA integrity_check").fetchall() == [("ok",)]


@settings("open-user")
@pytest.mark.parametrize(
    "variables, state, runtime",
    [
        ({"XDG_STATE_HOME": "xs", "XDG_RUNTIME_DIR": "xr"}, "xs/isoview", "xr/isoview"),
        ({"XDG_STATE_HOME": "xs"}, "xs/isoview", "xs/isoview/run"),
        ({}, "home/.local/state/isoview", "home/.local/state/isoview/run"),
    ],
)
def test_an_ordinary_users_default_directories(isoctl, top, variables, state, runtime):
    isoctl.host("mkdir", "xs", "xr").ok()
    isoctl.env.update({name: top / value for name, value in variables.items()})
    isoctl.env.update(ISOVIEW_STATE_DIR=None, ISOVIEW_RUNTIME_DIR=None)
    assert isoctl.open()["view"].startswith(f"{top / runtime}/")
    assert (top / state / "state.db").is_file()


def test_roots_default_directories(isoctl, machine):
    machine.sh("mount -t tmpfs none /run; mount -t tmpfs none /var/lib")
    isoctl.env.update(ISOVIEW_STATE_DIR=None, ISOVIEW_RUNTIME_DIR=None)
    assert isoctl.open()["view"].startswith("/run/isoview/")
    isoctl.host("test", "-f", "/var/lib/isoview/state.db").ok()


def test_help_names_every_command(isoctl):
    text = isoctl("--help").ok()
    assert [command for command in COMMANDS if command not in text] == []


@pytest.mark.parametrize("command", COMMANDS)
def test_every_command_has_help(isoctl, command):
    text = isoctl(command, "--help").ok()
    assert f"isoctl {command}" in text and ("--chdir" if command == "run" else "--json") in text
    assert not isoctl.state_dir.exists()


def test_with_json_an_error_is_json_on_stdout(isoctl):
    result = isoctl("status", "nobody", "--json")
    error = json.loads(result.out)["error"]
    assert (result.status, error["code"]) == (66, "SESSION_NOT_FOUND")
    assert "nobody" in error["message"] and error["hint"]


def test_the_help_and_the_manual_group_the_commands_by_the_same_tasks(isoctl):
    tasks = re.findall(r"^(\S.*):\n((?:  .*\n)+)", isoctl("--help").ok(), re.MULTILINE)
    in_help = {task: {line.split()[0] for line in lines.splitlines()} for task, lines in tasks}
    page = (SOURCE / "docs/commands.md").read_text()
    tasks = re.findall(r"^\| \*\*(.*)\*\* \| \|\n((?:\| \[.*\n)+)", page, re.MULTILINE)
    in_manual = {task: set(re.findall(r"(?:^\| \[|, )`([a-z-]+)`(?=[],])", rows, re.MULTILINE)) for task, rows in tasks}
    assert "run" in in_help["Run a command in a sandbox"] and in_help == in_manual
    assert re.findall(r"^(\S.*):$", isoctl("pin", "--help").ok(), re.MULTILINE) == ["Approve launchers"]
