"""`isoctl exec`: one more command in a running sandbox. Markers are computed, so that an echo is not one."""

import os
import shlex
import signal
import termios
from pathlib import Path
from subprocess import PIPE

import pytest
from harness import AGENT_POLICY, ALPHA, BETA, Terminal, fails, settings, wait_until
from harness.terminal import IDLER, READER, answer, prompt

FACTS = """
grep -E '^(Uid|Gid|Groups|Cap|NoNewPrivs|Seccomp|Umask)' /proc/self/status
for name in /proc/self/ns/*; do readlink $name; done
cat /proc/self/cgroup /proc/self/limits /proc/self/mountinfo
ls /proc/self/fd
env | sort
"""


def sh(isoctl, script, *flags, **options):
    return isoctl("exec", ALPHA, *flags, "--", "sh", "-c", script, **options)


def line(isoctl, *command):
    return shlex.join(map(str, [isoctl.program, "exec", ALPHA, "--", *command]))


def idler(isoctl, script=IDLER):
    process = isoctl.spawn("exec", ALPHA, "--", "sh", "-c", script, stdout=PIPE, stderr=PIPE)
    assert process.stdout.readline() == b"ready0\n"
    return process


def await_sleep(isoctl):
    """A program that is still being loaded when its view closes fails by itself."""
    sh(isoctl, "until grep -q nanosleep /proc/$(cat /tmp/pid)/wchan; do sleep 0.01; done").ok()


def processes(view):
    return {name for name in view.list("/proc") if name.isdigit()}


def comm(view, pid):
    return view.text(f"/proc/{pid}/comm").strip()


@settings("run", "run-owner", "run-user")
@pytest.mark.parametrize("starter", ["run", "start"])
def test_the_command_is_confined_as_the_sessions_own(isoctl, home, starter):
    command = ["sh", "-c", f"({FACTS}) >/tmp/part; mv /tmp/part /tmp/facts; {IDLER}"]
    if starter == "start":
        isoctl.callback(isoctl, "stop", ALPHA)
        isoctl("start", ALPHA, "-p", isoctl.policy(AGENT_POLICY), "--", *command).ok()
    else:
        assert isoctl.spawn(*isoctl.run_arguments(*command), stdout=PIPE).stdout.readline()
    own = sh(isoctl, "until [ -e /tmp/facts ]; do sleep 0.01; done; cat /tmp/facts").ok()
    assert "CapEff:\t0000000000000000" in own and "Seccomp:\t2" in own
    # The operator has another descriptor, umask and environment.
    operator = ["sh", "-c", 'umask 077; exec "$@" 7</', "sh", isoctl.program]
    assert isoctl.host(*operator, "exec", ALPHA, "--", "sh", "-c", FACTS, env={"TZ": "other"}).ok() == own
    assert sh(isoctl, f"cat {home.skills}/review/SKILL.md").ok() == (home.skills / "review/SKILL.md").read_text()
    assert "Permission denied" in sh(isoctl, f"cat {home.key}").err
    assert isoctl.logged(home.key.parent)


@settings("run", "run-user")
def test_the_session_finds_no_descriptor_but_the_streams(isoctl):
    view = isoctl.session()
    before = processes(view)
    idler(isoctl)
    (command,) = [pid for pid in processes(view) - before if comm(view, pid) != comm(view, 1)]
    wait_until(lambda: comm(view, command) == "sleep" and sorted(view.list(f"/proc/{command}/fd")) == ["0", "1", "2"])
    for helper in processes(view) - before - {command}:
        with fails("EACCES"):
            view.eval("os.readlink(path)", path=f"/proc/{helper}/fd/3")


def test_streams_statuses_and_directories_are_as_for_run(isoctl, home):
    hidden = home.write("tools/hidden", "#!/bin/sh\n", 0o755)
    env = {"PATH": f"{hidden.parent}:{isoctl.env['PATH']}"}
    view = isoctl.session(flags=["--chdir", "/usr"], env=env)
    before = processes(view)
    result = sh(isoctl, "cat; pwd; echo error >&2; exit 3", input="input\n")
    assert (result.status, result.out, result.err) == (3, "input\n/usr\n", "error\n")
    assert isoctl("exec", ALPHA, "printf", "[%s]", "", "a b", "\udcff", "--json").ok() == "[][a b][\udcff][--json]"
    assert [sh(isoctl, f"kill -{name} $$").status for name in ("TERM", "KILL")] == [143, 137]
    assert sh(isoctl, "pwd", "--chdir", "lib", cwd="/usr").ok() == "/usr/lib\n"
    sh(isoctl, ":", "--chdir", "/tmp/none").error("PATH_MISSING", 125)
    sh(isoctl, ":", "--chdir", home.key.parent).error("PATH_REFUSED", 125)
    isoctl("exec", ALPHA, "no-such-program").error("COMMAND_NOT_FOUND", 127)
    for program in (home.write("other/hidden", "#!/bin/sh\n", 0o755), hidden.name, "/etc/passwd"):
        isoctl("exec", ALPHA, program, env=env).error("COMMAND_REFUSED", 126)
    for program, told in (("/etc/passwd", True), ("/usr", True), (home / "other/hidden", False)):
        assert ("not an executable file" in isoctl("exec", ALPHA, program).err) == told
    wait_until(lambda: processes(view) == before)


def test_signals_are_passed_on_and_a_killed_exec_takes_its_command_along(isoctl):
    view = isoctl.session(preexec_fn=lambda: signal.signal(signal.SIGINT, signal.SIG_IGN))
    before = processes(view)
    process = idler(isoctl)
    process.send_signal(signal.SIGINT)
    assert process.wait() == 130
    idler(isoctl, "sleep 300 & " + IDLER).kill()
    wait_until(lambda: processes(view) == before)


def test_what_the_command_leaves_running_stays_in_the_sandbox(isoctl):
    view = isoctl.session()
    pid = sh(isoctl, "sleep 300 >/dev/null 2>&1 & echo $!").ok().strip()
    wait_until(lambda: comm(view, pid) == "sleep")


@pytest.mark.parametrize("ending", ["exit", "kill", "close"])
def test_it_ends_with_the_session(isoctl, ending):
    run = isoctl.spawn(*isoctl.run_arguments("sh", "-c", "echo; read line"), stdin=PIPE, stdout=PIPE, stderr=PIPE)
    assert run.stdout.readline()
    process = idler(isoctl, "trap '' TERM HUP; echo $$ >/tmp/pid; " + IDLER)
    await_sleep(isoctl)
    {"exit": run.stdin.close, "kill": run.kill, "close": lambda: isoctl("close", ALPHA, "--force").ok()}[ending]()
    assert b"SESSION_NOT_OPEN: the sandbox of session" in process.communicate(timeout=60)[1]
    assert process.returncode == 125
    wait_until(lambda: not (isoctl.runtime_dir / ALPHA).exists())


def test_without_a_sandbox_it_says_why(isoctl):
    sh(isoctl, ":").error("SESSION_NOT_FOUND", 125)
    isoctl("exec", "../x", "true").error("SESSION_ID_INVALID", 125)
    for words in ([], [ALPHA], [ALPHA, "--pid", "0", "true"], [ALPHA, "--chdir", "", "true"]):
        isoctl("exec", *words).error("USAGE", 125)
    isoctl.run("true").ok()
    assert "is closed" in sh(isoctl, ":").error("SESSION_NOT_OPEN", 125)
    isoctl.open()
    assert "has a view, but no running sandbox" in sh(isoctl, ":").error("SANDBOX_NOT_FOUND", 125)
    isoctl.callback(isoctl, "stop", BETA)
    isoctl("start", BETA, "--unisolated", "--", "sleep", "300").ok()
    isoctl("exec", BETA, "true").error("SANDBOX_NOT_FOUND", 125)


def test_of_several_sandboxes_on_a_view_one_must_be_chosen(isoctl):
    def completed():
        return isoctl("__complete", "exec", "").ok().split()[1:]

    isoctl.open()
    assert completed() == []
    runs = {}
    for name in ("one", "two"):
        arguments = isoctl.run_arguments("sh", "-c", f"echo {name} >/tmp/name; {IDLER}", policy=None)
        runs[name] = isoctl.spawn(*arguments, stdout=PIPE)
        assert runs[name].stdout.readline()
    assert completed() == [ALPHA]
    cause = sh(isoctl, ":").error("SANDBOX_AMBIGUOUS", 125)
    for name, run in runs.items():
        assert str(run.pid) in cause
        assert sh(isoctl, "cat /tmp/name", "--pid", run.pid).ok() == f"{name}\n"
    sh(isoctl, ":", "--pid", os.getpid()).error("SANDBOX_NOT_FOUND", 125)
    runs["one"].kill()
    wait_until(lambda: sh(isoctl, "cat /tmp/name").out == "two\n")


@settings("run", "run-owner", "run-user")
def test_an_interactive_shell_has_job_control_and_the_terminal_comes_back(isoctl):
    isoctl.session(env={"TERM": "other"})
    text = f"modes=$(stty -g); {line(isoctl, 'bash', '--norc', '--noediting', '-i')}; echo status=$?; "
    text += '[ "$modes" = "$(stty -g)" ] && read line && echo caller-$line'
    terminal = Terminal(isoctl, "-c", text, program="bash", env={"TERM": "vt100"}, size=(30, 90))
    terminal.expect("bash-")
    answer(terminal, "echo $TERM $(stty size) $(tty) >/dev/stderr\n", "vt100 30 90 /dev/pts/0\r\n")
    assert "job control" not in terminal.screen
    answer(terminal, shlex.join(["sh", "-c", READER]) + "\n", "ready0")
    answer(terminal, "\x1a", "Stopped")
    answer(terminal, "fg\n", "while read")
    answer(terminal, "one\n", "got-one")
    answer(terminal, "\x03", "bash-")
    terminal.resize(40, 100)
    answer(terminal, "until [ $(stty size | tr ' ' x) = 40x100 ]; do :; done; seq 20000; exit 3\n", "status=3")
    assert "\r\n19999\r\n20000\r\n" in terminal.screen
    answer(terminal, "two\n", "caller-two")


@pytest.mark.parametrize("form", ["{}", "{} | cat"])
def test_the_callers_shell_stops_and_continues_it(isoctl, form):
    isoctl.session()
    terminal = prompt(isoctl)
    answer(terminal, form.format(line(isoctl, "sh", "-c", READER)) + "\n", "ready0")
    answer(terminal, "one\n", "got-one")
    answer(terminal, "\x1a", "Stopped")
    answer(terminal, "fg\ntwo\n", "got-two")
    answer(terminal, "\x04", "bash-")
    answer(terminal, "echo status=$?\n", "status=0")


@pytest.mark.parametrize("streams", ["", "| cat"])
def test_ctrl_c_reaches_the_command_and_the_caller(isoctl, streams):
    isoctl.session()
    text = f"trap 'echo caller-interrupted' INT; {line(isoctl, 'sh', '-c', IDLER)} {streams}; echo status=$?"
    terminal = Terminal(isoctl, "-c", text, program="bash")
    terminal.expect("ready0")
    answer(terminal, "\x03", "status=130")
    assert "caller-interrupted" in terminal.screen


def test_a_pager_beside_it_keeps_the_terminal(isoctl):
    isoctl.session()
    terminal = prompt(isoctl)
    pager = shlex.join(["sh", "-c", "head -n1; " + READER.partition(";")[2]])
    answer(terminal, f"{line(isoctl, 'sh', '-c', IDLER)} | {pager}\n", "ready0")
    answer(terminal, "one\n", "got-one")


def test_the_session_never_gets_the_operators_terminal(isoctl):
    view = isoctl.session()
    terminal = Terminal(isoctl, "exec", ALPHA, "--", "sh", "-c", "echo $$ >/tmp/pid; " + IDLER)
    terminal.expect("ready0")
    pid = view.text("/tmp/pid").strip()
    devices = view.eval(f"[os.stat(f'/proc/{pid}/fd/{{fd}}').st_dev for fd in range(3)]")
    assert devices == [view.eval("os.stat('/dev/pts').st_dev")] * 3
    assert Path(f"/proc/{terminal.process.pid}/fd/0").stat().st_dev not in devices
    await_sleep(isoctl)
    isoctl("close", ALPHA, "--force").ok()
    terminal.expect("SESSION_NOT_OPEN")
    assert termios.tcgetattr(terminal.fd)[3] & termios.ICANON


def test_a_terminal_that_controls_nothing_carries_a_long_paste_and_its_hangup(isoctl):
    view = isoctl.session()
    master, follower = os.openpty()
    script = "stty raw -echo; : >/tmp/ready; head -c 200000 >/tmp/pasted; : >/tmp/done; cat"
    streams = dict.fromkeys(("stdin", "stdout", "stderr"), follower)
    process = isoctl.spawn("exec", ALPHA, "--", "sh", "-c", script, start_new_session=True, **streams)
    os.close(follower)
    text = (bytes(range(256)) * 800)[:200000]
    with open(master, "wb") as terminal:
        wait_until(lambda: "ready" in view.list("/tmp"))
        terminal.write(text)
        terminal.flush()
        wait_until(lambda: "done" in view.list("/tmp"))
    process.wait(60)
    assert view.read("/tmp/pasted") == text
