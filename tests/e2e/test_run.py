"""isoctl run: stdio, exit statuses, signals, the terminal, the working directory, and joining a view."""

import os
import re
import signal
from subprocess import PIPE

import pytest
from harness import ALPHA, Terminal, settings, wait_until
from harness.leaks import mounts, processes

as_everyone = settings("run", "run-user")
WAIT = "echo ready; while :; do sleep 0.05; done"


def started(isoctl, script):
    process = isoctl.spawn(*isoctl.run_arguments("sh", "-c", script), stdout=PIPE)
    assert process.stdout.readline() == b"ready\n"
    return process


@as_everyone
def test_stdio_and_arguments_pass_through(isoctl):
    data = os.fsdecode(bytes(range(256)) * 1000)
    result = isoctl.sh('cat; printf "[%s]" "$@" >&2', "", "two words", "--json", "--", input=data)
    assert (result.ok(), result.err) == (data, "[][two words][--json][--]")


@as_everyone
def test_no_other_descriptor_passes(isoctl, home):
    with open(home.key) as key:
        assert isoctl.sh("ls /proc/$$/fd; :", pass_fds=[key.fileno()]).ok().split() == ["0", "1", "2"]


@pytest.mark.parametrize(
    "script, status",
    [("exit 1", 1), ("exit 42", 42), ("exit 255", 255), ("kill -TERM $$", 143), ("kill -KILL $$", 137)],
)
def test_the_exit_status_is_the_commands(isoctl, script, status):
    result = isoctl.sh(script)
    assert (result.status, result.err) == (status, "")


@pytest.mark.parametrize(
    "command, status",
    [
        ("no-such-command", 127),
        ("{home}/tools/missing", 127),
        ("{home}/tools/data", 126),
        ("{home}/tools", 126),
        ("{home}/private/tool", 126),
        ("{home}/private/missing", 126),
        ("{home}/tools/tool", 9),
    ],
)
def test_a_command_that_cannot_start_says_why(isoctl, home, command, status):
    home.write("tools/data")
    for name in ("tools/tool", "private/tool"):
        home.write(name, '#!/bin/sh\necho "$0" >&2; exit 9\n', 0o755)
    command = command.format(home=home.path)
    result = isoctl.run(command, policy={"read": "~/tools"})
    assert result.status == status and command in result.err


@as_everyone
@pytest.mark.parametrize("name", ["TERM", "INT", "HUP", "QUIT", "USR1"])
def test_signals_reach_the_command(isoctl, name):
    process = started(isoctl, f"trap 'cat /.isoview/manifest.json; exit 7' {name}; {WAIT}")
    process.send_signal(getattr(signal, f"SIG{name}"))
    assert process.wait() == 7
    assert ALPHA.encode() in process.stdout.read()


def test_a_signal_that_the_command_does_not_catch_ends_it(isoctl):
    process = started(isoctl, WAIT)
    process.terminate()
    assert process.wait() == 128 + signal.SIGTERM


def test_a_closed_pipe_ends_a_writer_as_it_does_outside(isoctl):
    result = isoctl.sh("yes | head -n1")
    assert (result.ok(), result.err) == ("y\n", "")


@as_everyone
def test_every_process_ends_with_the_command(isoctl, top):
    isoctl.sh("setsid sleep 300 & (sleep 300 &)").ok()
    assert isoctl.status()["state"] == "closed"
    wait_until(lambda: not processes(top), "the processes to end")


@as_everyone
def test_every_process_ends_and_the_view_closes_when_run_is_killed(isoctl, top):
    process = started(isoctl, f"setsid sleep 300 & {WAIT}")
    process.kill()
    wait_until(lambda: not processes(top), "the processes to end")
    assert isoctl.status()["state"] in ("closed", "dead")
    isoctl.run("true").ok()


@as_everyone
def test_the_terminal_passes_through(isoctl):
    script = f"""
        test -t 0 && test -t 1 && test -t 2 && stty size
        read line </dev/tty; echo "got $line"
        trap 'stty size' WINCH; trap 'cat /.isoview/skills/review/SKILL.md; exit 7' INT; {WAIT}
    """
    terminal = Terminal(isoctl, *isoctl.run_arguments("sh", "-c", script), size=(31, 97))
    terminal.expect("31 97")
    terminal.type("typed\n")
    terminal.expect("got typed")
    terminal.expect("ready")
    terminal.resize(40, 120)
    terminal.expect("40 120")
    terminal.type("\x03")
    terminal.expect("review: first edition")
    assert terminal.process.wait() == 7


@as_everyone
def test_the_command_cannot_type_into_the_operators_terminal(isoctl):
    code = "import fcntl, termios; fcntl.ioctl(0, termios.TIOCSTI, b'x')"
    terminal = Terminal(isoctl, *isoctl.run_arguments("python3", "-c", code))
    assert terminal.process.wait() == 1
    terminal.expect("[Errno ")


@settings("run", "run-tmp", "run-link", "run-tmp-user")
def test_the_working_directory_is_kept_inside_a_grant(isoctl, home):
    inside = home.skills / "review/notes"
    assert isoctl.run("pwd", "-P", cwd=inside).ok() == f"{inside.resolve()}\n"
    assert isoctl.run("pwd", "-P", flags=["--chdir", inside]).ok() == f"{inside.resolve()}\n"
    for outside in (home / ".ssh", home.path):
        result = isoctl.run("pwd", cwd=outside)
        assert (result.ok(), result.err) == ("/tmp\n", "")


def test_starting_in_tmp_is_announced_on_a_terminal(isoctl, home):
    terminal = Terminal(isoctl, *isoctl.run_arguments("true"), cwd=home / ".ssh")
    terminal.expect(" /tmp")
    assert terminal.process.wait() == 0


def test_chdir_to_a_refused_directory_starts_nothing(isoctl, home):
    result = isoctl.run("echo", "started", flags=["--chdir", home / ".ssh"])
    assert (result.status, result.out) == (125, "")
    assert ".ssh" in result.err and "hint: " in result.err


def test_flags_add_rules_relative_to_the_working_directory(isoctl, home):
    file, secret = home.write("project/file"), home.write("project/secret")
    view = isoctl.session(flags=["--read", "project", "--read", "~/.ssh", "--deny", "project/secret"], cwd=home.path)
    assert (view.text(file), view.refusal(secret)) == ("text\n", "EACCES")
    assert view.list(home / ".ssh") == ["id_ed25519"]
    assert view.json(home.manifest())["session"] == ALPHA


def test_without_an_id_or_a_policy_it_makes_up_an_id(isoctl):
    ids = {isoctl.run("printenv", "ISOVIEW_SESSION", session=None, policy=None).ok().strip() for _ in range(2)}
    assert len(ids) == 2 and all(re.fullmatch("[A-Za-z0-9][A-Za-z0-9._-]{0,127}", name) for name in ids)
    assert {entry["session"] for entry in isoctl.json("list")} == ids


@as_everyone
def test_run_joins_an_open_view_and_leaves_it_open(isoctl, home):
    opened = isoctl.open()
    server = isoctl.status()["server"]["pid"]
    assert isoctl.run("cat", home.manifest()).ok() == home.manifest().read_text()
    assert isoctl.run("cat", home.manifest(), policy=None).ok() == home.manifest().read_text()
    isoctl.run("true", policy={"read": "~"}).error("SESSION_POLICY_DIFFERS", 125)
    isoctl.run("true", flags=["--read", home.key]).error("SESSION_POLICY_DIFFERS", 125)
    status = isoctl.status()
    assert (status["state"], status["view"], status["server"]["pid"]) == ("open", opened["view"], server)


@as_everyone
def test_a_session_made_by_run_has_no_view_and_cannot_be_joined(isoctl, machine, top):
    # On shared mounts, as systemd sets them up, a careless mount would spread to the caller's namespace.
    machine.sh("mount --make-rshared /")
    view = isoctl.session()
    assert "fuse.isoview" not in mounts(top, machine.holder.pid).values()
    assert (isoctl.status()["state"], isoctl.status()["view"]) == ("open", None)
    isoctl.run("true").error("SESSION_BUSY", 125)
    isoctl("open", ALPHA, "-p", isoctl.policy({})).error("SESSION_BUSY", 75)
    assert view.finish() == 0
    assert isoctl.status()["state"] == "closed"


@pytest.mark.parametrize("joined", [False, True])
def test_close_refuses_a_view_in_use_unless_forced(isoctl, home, joined):
    if joined:
        isoctl.open()
    view = isoctl.session()
    isoctl("close", ALPHA).error("SESSION_ALIVE", 75)
    assert view.json(home.manifest())["session"] == ALPHA
    isoctl("close", ALPHA, "--force").ok()
    assert isoctl.status()["state"] == "closed"
