"""`isoctl wrap`: the process that a caller of bubblewrap sees, and what is left of it."""

import json
import os
import signal
from subprocess import PIPE

import pytest
from harness import ALPHA, settings, wait_until
from harness.servers import is_running
from harness.wrap import SYSTEM, WHOLE_HOST, Wrap

WAITS = ["sh", "-c", "echo started; exec cat"]


@pytest.mark.parametrize(
    "words",
    [
        ["sh", "-c", "exit 7"],
        ["sh", "-c", "kill $$"],
        ["no-such-program"],
        ["--chdir", "/nothing", "true"],
        ["--bind", "/nothing", "/x", "true"],
        ["--version"],
        ["--help"],
        [],
    ],
    ids=str,
)
def test_statuses_and_output_are_bubblewraps(isoctl, words):
    plain, wrapped = isoctl.host("bwrap", *WHOLE_HOST, *words), Wrap(isoctl)(*WHOLE_HOST, *words)
    assert (wrapped.status, wrapped.out) == (plain.status, plain.out)


def test_the_command_inherits_what_it_would_from_bubblewrap(isoctl):
    show = "env | sort; ls /proc/self/fd; grep -E '^(Sig(Ign|Blk)|Umask)' /proc/self/status; pwd"
    caller = ["sh", "-c", 'trap "" USR1; umask 027; exec bwrap "$@" 9</dev/null', "sh", *WHOLE_HOST, "sh", "-c", show]
    assert isoctl(*Wrap(isoctl).prefix, *caller).ok() == isoctl.host(*caller).ok()


@settings("run", "run-user")
@pytest.mark.parametrize("number", [signal.SIGTERM, signal.SIGKILL], ids=lambda number: number.name)
def test_a_signal_ends_it_and_leaves_nothing_but_the_log(isoctl, home, number):
    wrap = Wrap(isoctl)
    view = wrap.client(*SYSTEM, "--die-with-parent")
    view.write("/new")
    assert view.attempt("read", home.key) == "EACCES"
    view.process.send_signal(number)
    assert view.process.wait() == -number
    wait_until(lambda: not wrap.leftovers(), "the view's end")
    assert isoctl.status()["state"] == "closed" and isoctl.logged(home.key)


def test_die_with_parent_follows_the_caller(isoctl):
    wrap = Wrap(isoctl)
    caller = ["sh", "-c", 'bwrap "$@"; exit', "sh", *WHOLE_HOST, "--die-with-parent", *WAITS]
    parent = isoctl.spawn(*wrap.prefix, *caller, stdin=PIPE, stdout=PIPE)
    assert parent.stdout.readline() == b"started\n"
    parent.kill()
    assert parent.stdout.read() == b""
    wait_until(lambda: not wrap.leftovers(), "the view's end")


def test_without_it_the_sandbox_keeps_its_view(isoctl, home):
    view = Wrap(isoctl).client(*SYSTEM)
    view.process.kill()
    view.process.wait()
    assert view.attempt("read", home.key) == "EACCES" and isoctl.status()["state"] == "open"
    isoctl("close", ALPHA, "--force").ok()
    assert view.attempt("read", home.key) == "ENOTCONN" and isoctl.status()["state"] == "closed"


def test_what_a_killed_server_leaves_goes_with_the_next_call(isoctl):
    wrap = Wrap(isoctl)
    view = wrap.client(*SYSTEM)
    view.write("/new")
    server = isoctl.status()["server"]
    os.kill(server["keeper_pid"], signal.SIGKILL)
    wrap.wait_for_the_end()
    view.finish()
    assert isoctl.status()["state"] == "dead" and wrap.leftovers()
    wrap(*SYSTEM, "true").ok()
    wait_until(lambda: not wrap.leftovers(), "the view's end")


@pytest.mark.parametrize("call, cleared_by", [("socketpair", "prune"), ("socketpair", "call"), ("unshare", "call")])
def test_what_a_call_that_is_killed_while_it_starts_leaves_is_cleared(isoctl, call, cleared_by):
    wrap = Wrap(isoctl, flags=())
    strace = ["strace", "-o", "/dev/null", "-e", f"inject={call}:signal=KILL"]
    assert isoctl(*wrap.prefix, *strace, "bwrap", *SYSTEM, "true").status == -signal.SIGKILL
    # Once it has a server, that may have cleared all of it already.
    assert wrap.leftovers() or call == "unshare"
    (isoctl("prune", "--older-than", "1w") if cleared_by == "prune" else wrap(*SYSTEM, "true")).ok()
    wait_until(lambda: not wrap.leftovers(), "the removal")
    assert {session["state"] for session in isoctl.json("list")} <= {"closed"}


@settings("run", "run-user")
def test_the_descriptors_that_report_and_block(isoctl, cleanup):
    (info, info_end), (status, status_end), (block_end, block), (words_end, words) = (os.pipe() for _ in range(4))
    options = [*WHOLE_HOST, "--info-fd", info_end, "--json-status-fd", status_end, "--block-fd", block_end]
    with open(words, "w") as file:
        file.write("".join(f"{word}\0" for word in options))
    passed = (info_end, status_end, block_end, words_end)
    process = Wrap(isoctl).spawn("--args", words_end, "sh", "-c", "echo ran; exit 3", pass_fds=passed, stdout=PIPE)
    for fd in passed:
        os.close(fd)
    release = cleanup.enter_context(open(block, "wb", buffering=0))
    # Reading to the end shows that no process of isoview's holds the pipe.
    child = json.load(cleanup.enter_context(open(info)))["child-pid"]
    wait_until(lambda: open(f"/proc/{child}/syscall").read().split()[1:2] == [hex(block_end)], "the read that blocks")
    assert is_running(child) and process.poll() is None
    release.write(b"go")
    assert process.stdout.read() == b"ran\n" and process.wait() == 3
    first, last = map(json.loads, cleanup.enter_context(open(status)))
    assert first["child-pid"] == child and last == {"exit-code": 3}


def test_isoviews_own_sandbox_finds_the_real_bubblewrap(isoctl):
    inner = [isoctl.program, "wrap", "--", isoctl.program, *isoctl.run_arguments("echo", "ran")]
    assert isoctl("wrap", "--", *inner).ok() == "ran\n"
    assert [session["session"] for session in isoctl.json("list")] == [ALPHA]


def test_the_settings_reach_it_by_path_or_by_the_environment(isoctl, home, installed):
    isoctl.program, program = installed, installed.with_name("isoview-bwrap")
    policy = {"read": "~/.bashrc"}
    wrap, words = Wrap(isoctl, policy), [*SYSTEM, "/usr/bin/cat", home / ".bashrc", home.key]
    results = [
        isoctl(*wrap.prefix, "sh", "-c", 'exec env -i "$(command -v bwrap)" "$@"', "sh", *words),
        isoctl(*wrap.prefix, program, *words),
        isoctl.host(program, *words, env={"ISOVIEW_WRAP_POLICY": isoctl.policy(policy), "ISOVIEW_WRAP_SESSION": ALPHA}),
    ]
    assert [result.out for result in results] == [(home / ".bashrc").read_text()] * 3
    assert [entry["count"] for entry in isoctl.logged(home.key)] == [3]


def test_a_call_and_its_server_do_not_wait_for_the_disk(isoctl, home):
    wrap, trace = Wrap(isoctl), isoctl.top / "trace"
    line = [*SYSTEM, "test", "!", "-r", home.key]
    wrap(*line).ok()
    wrap.wait_for_the_end()
    strace = ["strace", "--follow-forks", "--seccomp-bpf", "-o", trace, "-e", "trace=fsync,fdatasync,execve"]
    # LeakSanitizer cannot work under strace.
    isoctl(*wrap.prefix, *strace, "bwrap", *line, env={"ASAN_OPTIONS": "detect_leaks=0"}).ok()
    assert "isoviewd" in trace.read_text() and "sync(" not in trace.read_text()
    assert [entry["count"] for entry in isoctl.logged(home.key)] == [2]
