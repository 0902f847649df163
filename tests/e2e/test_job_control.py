"""On a terminal, a sandbox and its caller are one job. Markers are computed, so that the echo of input is not one."""

import os
import shlex
import signal
from pathlib import Path

import pytest
from harness import Terminal, settings, wait_until
from harness.terminal import IDLER, READER, answer, prompt

SHELLS = {"dash": "dash -i", "bash": "bash --norc -i", "zsh": "zsh -f -i +Z"}


def run(isoctl, command):
    return shlex.join(map(str, [isoctl.program, *isoctl.run_arguments(policy={}, flags=["-q"])])) + " " + command


def sh(script):
    return shlex.join(["sh", "-c", script])


def script(isoctl, text):
    """A caller without job control, which needs the terminal back as it was."""
    return Terminal(isoctl, "-c", text, program="bash")


@settings("run", "run-user")
@pytest.mark.parametrize("shell", SHELLS)
def test_an_interactive_shell_has_job_control_and_returns_the_terminal(isoctl, shell):
    terminal = script(isoctl, run(isoctl, SHELLS[shell]) + "; echo status=$?; read line; echo caller-$line")
    answer(terminal, sh(READER) + "\n", "ready0")
    assert not any(word in terminal.screen for word in ("job control", "process group", "pgrp"))
    answer(terminal, "\x1a", "uspended" if shell == "zsh" else "Stopped")
    answer(terminal, "fg\n", "while read")
    answer(terminal, "one\n", "got-one")
    group = os.tcgetpgrp(terminal.fd)
    terminal.type("\x03")
    wait_until(lambda: os.tcgetpgrp(terminal.fd) != group, "the shell to take the terminal")
    answer(terminal, "exit 3\n", "status=3")
    assert "process group" not in terminal.screen and "pgrp" not in terminal.screen
    answer(terminal, "two\n", "caller-two")


@pytest.mark.parametrize("shell", SHELLS)
@pytest.mark.parametrize("streams", ["", "</dev/null", "| cat"])
def test_an_interactive_shell_ends_cleanly_with_any_streams(isoctl, shell, streams):
    command = run(isoctl, f"{SHELLS[shell]} -c '/bin/echo fine; :' {streams}")
    terminal = script(isoctl, command + "; echo status=$PIPESTATUS; read line; echo caller-$line")
    terminal.expect("status=0\r\n")
    assert terminal.screen.split() == ["fine", "status=0"]
    answer(terminal, "two\n", "caller-two")


@pytest.mark.parametrize("form", ["{}", "{} | cat", "script"])
def test_the_callers_shell_stops_and_continues_a_run(isoctl, form):
    command = run(isoctl, sh(READER))
    terminal = prompt(isoctl)
    answer(terminal, (sh(command + "; :") if form == "script" else form.format(command)) + "\n", "ready0")
    answer(terminal, "one\n", "got-one")
    answer(terminal, "\x1a", "Stopped")
    answer(terminal, "set -b; bg\n", "Stopped")
    answer(terminal, "fg\ntwo\n", "got-two")
    answer(terminal, "\x04echo status=$?\n", "status=0")


@pytest.mark.parametrize("streams", ["", "| cat"])
def test_ctrl_c_reaches_the_command_and_the_caller(isoctl, streams):
    terminal = script(isoctl, f"trap 'echo caller-interrupted' INT; {run(isoctl, sh(IDLER))} {streams}; echo status=$?")
    terminal.expect("ready0")
    answer(terminal, "\x03", "status=130")
    assert "caller-interrupted" in terminal.screen


def test_ctrl_c_reaches_the_caller_though_the_command_ends_before_it_is_reported(isoctl):
    terminal = script(isoctl, f"trap 'echo caller-interrupted' INT; {run(isoctl, sh(IDLER))}; echo status=$?")
    terminal.expect("ready0")
    # The leader of the command's group is what reports the terminal's signals.
    watcher = os.tcgetpgrp(terminal.fd)
    os.kill(watcher, signal.SIGSTOP)
    wait_until(lambda: ") T " in Path(f"/proc/{watcher}/stat").read_text())
    answer(terminal, "\x03", "status=130")
    assert "caller-interrupted" in terminal.screen


def test_a_pager_beside_a_run_keeps_the_terminal(isoctl):
    terminal = prompt(isoctl)
    answer(terminal, f"{run(isoctl, sh(IDLER))} | {sh('head -n1; ' + READER.partition(';')[2])}\n", "ready0")
    answer(terminal, "one\n", "got-one")


def test_the_command_cannot_signal_the_callers_group(isoctl):
    command = run(isoctl, sh("trap '' INT TERM; kill -INT 0; kill -TERM 0"))
    terminal = script(isoctl, f"trap 'echo signalled' INT TERM; {command}; echo status=$?")
    terminal.expect("status=0")
    assert "signalled" not in terminal.screen


def test_an_orphaned_run_in_the_background_fails_to_read_the_terminal(isoctl):
    terminal = prompt(isoctl)
    answer(terminal, f"({run(isoctl, 'cat /dev/tty')} &) & wait\n", "Input/output error")
