"""The installed completions, in real shells, and `isoctl __complete` behind them."""

import fcntl
import os
import pty
import select
import sqlite3
from contextlib import closing

import pytest
from harness import ALPHA, BETA
from harness.helptext import command_names, option_names
from harness.starts import Starts
from harness.wait import DEADLINE

# What is typed before the tab, and the words that the line has after it.
LINES = {
    "bind-a": "bind-args",
    "gen deci": "gen decide",
    "close --for": "close --force",
    "status nig": "status nightly-1",
    "run -s nig": "run -s nightly-1",
    "run --session=nig": "run --session=nightly-1",
    "run --env A=b -s nig": "run --env A=b -s nightly-1",
    "bind-args nightly-1 --for pod": "bind-args nightly-1 --for podman",
    "gen clear x --live=": "gen clear x --live=no",
    "open x -p uniq": "open x -p unique.json",
    "open x --policy=uniq": "open x --policy=unique.json",
    "run --profile de": "run --profile dev",
    "run --chdir tree/in": "run --chdir tree/inner",
    "run -- sha256su": "run -- sha256sum",
}
SHELLS = {
    "bash": (["bash", "--norc", "-i"], ". {share}/bash-completion/completions/isoctl"),
    "zsh": (["zsh", "-f", "-i"], "fpath+={share}/zsh/site-functions; autoload compinit; compinit -u -D; bindkey -e"),
}


def candidates(isoctl, *words):
    result = isoctl.host(isoctl.program, "__complete", *words)
    kind, *lines = result.ok().splitlines()
    assert (kind, result.err) == ("words", "")
    return [line.partition("\t")[0] for line in lines]


@pytest.fixture
def shell_env(isoctl, installed, top):
    isoctl.run("true", session="nightly-1").ok()
    (top / "unique.json").touch()
    (top / "tree/inner").mkdir(parents=True)
    (top / "tree/index").touch()
    return {"PATH": f"{installed.parent}:/usr/bin:/bin", "TERM": "dumb"}


def type_line(terminal, line):
    """Type a line that prints something between < and >, and return that."""
    os.write(terminal, line.encode() + b"\n")
    seen = b""
    while b">>" not in seen.partition(b"<<")[2]:
        assert select.select([terminal], [], [], DEADLINE)[0], seen
        seen += os.read(terminal, 4096)
    return seen.partition(b"<<")[2].partition(b">>")[0].decode()


@pytest.mark.parametrize("shell", SHELLS)
def test_a_tab_completes_the_line(isoctl, installed, shell_env, cleanup, shell):
    command, setup = SHELLS[shell]
    ours, theirs = pty.openpty()
    cleanup.callback(os.close, ours)
    isoctl.popen("setsid", "--ctty", *command, env=shell_env, stdin=theirs, stdout=theirs, stderr=theirs)
    os.close(theirs)
    show = r'show() { printf "\74\74%s\76\76\n" "$*"; }'
    type_line(ours, f"{setup.format(share=installed.parents[1] / 'share')}; {show}; show")
    # Ctrl-A goes to the start of the line, so that the completed words are shown and not run.
    shown = {typed: type_line(ours, f"isoctl {typed}\t\x01show ").rstrip("/") for typed in LINES}
    assert shown == {typed: f"isoctl {line}" for typed, line in LINES.items()}


def test_fish_offers_the_same(isoctl, installed, shell_env):
    script = installed.parents[1] / "share/fish/vendor_completions.d/isoctl.fish"
    ask = 'source $argv[1]; for line in $argv[2..]; echo (complete -C "isoctl $line" | cut -f1)[1]; end'
    offered = isoctl.host("fish", "--no-config", "-c", ask, script, *LINES, env=shell_env).ok()
    assert [word.rstrip("/") for word in offered.splitlines()] == [line.split()[-1] for line in LINES.values()]


def test_every_command_and_option_is_offered(isoctl):
    for name in command_names(isoctl):
        *group, last = name.split()
        assert candidates(isoctl, *group, "").count(last) == 1
        assert candidates(isoctl, *name.split(), "-") == option_names(isoctl, name)


def test_the_words_after_a_program_are_not_isoctls(isoctl):
    for words in (["run", "--", "ls", "--"], ["run", "ls", "-s", ""], ["start", ALPHA, "ls", ""]):
        assert isoctl.host(isoctl.program, "__complete", *words).ok() == "files\n"


def test_pins_are_offered_where_one_is_named(isoctl, top):
    isoctl("pin", "add", "shell", "/usr/bin/true", "--sha256", isoctl.host("sha256sum", "/usr/bin/true").ok()[:64]).ok()
    assert candidates(isoctl, "pin", "check", "") == candidates(isoctl, "run", "--launcher", "") == ["shell"]
    assert candidates(isoctl, "run", "--env", "") == []


def test_completing_makes_no_state(isoctl):
    assert candidates(isoctl, "status", "") == []
    assert not isoctl.state_dir.exists() and not isoctl.runtime_dir.exists()
    isoctl.state_dir.mkdir()
    assert candidates(isoctl, "status", "") == []
    assert list(isoctl.state_dir.iterdir()) == []
    isoctl.run("true").ok()
    isoctl("list").ok()
    before = {path: path.read_bytes() for path in isoctl.state_dir.glob("state.db*")}
    assert candidates(isoctl, "status", "") == [ALPHA]
    assert {path: path.read_bytes() for path in isoctl.state_dir.glob("state.db*")} == before


def test_completing_waits_for_no_server_and_no_writer(isoctl):
    isoctl.run("true", session=BETA).ok()
    isoctl.open()
    with isoctl.server_paused(), closing(sqlite3.connect(isoctl.state_dir / "state.db")) as writer:
        writer.execute("BEGIN IMMEDIATE")
        assert candidates(isoctl, "log", "") == sorted([ALPHA, BETA])


def test_a_locked_or_damaged_state_file_offers_nothing(isoctl):
    isoctl.run("true").ok()
    with open(isoctl.state_dir / "state.db", "r+b") as state:
        fcntl.lockf(state, fcntl.LOCK_EX)
        assert candidates(isoctl, "status", "") == []
    (isoctl.state_dir / "state.db").write_text("not a database" * 100)
    assert candidates(isoctl, "status", "") == []


def test_each_command_is_offered_the_sessions_that_fit_it(isoctl):
    isoctl.run("true", session="ended").ok()
    isoctl.open(session="mounted")
    isoctl.session(session="running")
    Starts(isoctl, "process", "unisolated").start(None)
    fitting = {
        "status": "ended mounted running unisolated",
        "grant": "mounted running",
        "close": "mounted running",
        "bind-args": "mounted",
        "stop": "mounted running unisolated",
        "run -s": "ended mounted unisolated",
        "gen list": "unisolated",
        "collect": "",
    }
    assert {words: " ".join(candidates(isoctl, *words.split(), "")) for words in fitting} == fitting
    for words in (["grant", "running", ""], ["explain", "running", ""], ["explain", "--profile", "dev", "./"]):
        assert isoctl.host(isoctl.program, "__complete", *words).ok() == "files\n"
