"""run --launcher: only approved bytes run."""

import os
import shutil
import socket
import stat
from collections import Counter
from pathlib import Path
from subprocess import PIPE

import pytest
from harness import settings
from harness.pins import SENTENCE, V1, V2, Tool, script, with_fault
from harness.workspace import WORK

as_everyone = settings("run", "run-link-user", "run-owner")
RUNS = 1000 if os.environ.get("ISOVIEW_TEST_FULL") == "1" else 60

# In place, by rename, and by a link. The two contents are of one length, so that a torn write can mix them.
SWAPPER = """
import os, random, sys, time
path, *sources = sys.argv[1:]
contents = [open(source, "rb").read() for source in sources]
print(flush=True)
while True:
    which, how = random.randrange(2), random.randrange(4)
    if how == 0:
        os.symlink(sources[which], path + ".new")
        os.replace(path + ".new", path)
    elif how == 1 or os.path.islink(path):
        with open(path + ".new", "wb") as file:
            file.write(contents[which])
        os.replace(path + ".new", path)
    else:
        with open(path, "r+b") as file:
            file.write(contents[which])
    time.sleep(random.random() / 2000)
"""


def program(name):
    return Path(shutil.which(name, path="/usr/bin:/bin")).read_bytes()


@as_everyone
def test_a_script_runs_without_a_grant_for_its_path(isoctl, home):
    body = 'printf "[%s]" "$ISOVIEW_LAUNCHER_PATH" "$@"; cat; cat "$ISOVIEW_LAUNCHER_PATH"; exit 7'
    tool = Tool(isoctl, home, script("v1", body))
    result = tool.run("", "two words", "--json", input="input", flags=["--env", "ISOVIEW_LAUNCHER_PATH=/other"])
    assert (result.status, result.out) == (7, f"[{tool.path}][][two words][--json]input")
    assert "Permission denied" in result.err


@as_everyone
def test_a_binary_runs_under_its_path_and_keeps_no_descriptor(isoctl, home):
    tool = Tool(isoctl, home, program("sh"))
    assert tool.run("-c", 'echo "$0"; ls /proc/$$/fd; :').ok().split() == [str(tool.path), "0", "1", "2"]


@pytest.mark.parametrize(
    "content",
    [
        "#!/usr/bin/env bash\necho hello\n",
        "#!/usr/bin/python3\nprint('hello')\n",
        "#!/usr/bin/env -S node --preserve-symlinks-main\nconsole.log('hello')\n",
    ],
    ids=["bash", "python", "node"],
)
def test_other_interpreters_and_no_arguments(isoctl, home, content):
    assert Tool(isoctl, home, content.encode()).run().ok() == "hello\n"


def test_what_cannot_be_executed_says_why(isoctl, home):
    tool = Tool(isoctl, home, b"#!/usr/bin/no-such-shell\n")
    assert "interpreter" in tool.run().error("COMMAND_REFUSED", 126)
    tool.upgrade(b"")
    assert "format" in tool.run().error("COMMAND_REFUSED", 126)


@pytest.mark.parametrize("how", ["upgraded", "overwritten"])
def test_on_a_mismatch_nothing_starts(isoctl, home, work, how):
    body = 'touch "$HOME/work/$word"'
    tool = Tool(isoctl, home, script("v1", body))
    times = tool.path.stat()
    (tool.install if how == "upgraded" else tool.path.write_bytes)(script("v2", body))
    os.utime(tool.path, ns=(times.st_atime_ns, times.st_mtime_ns))
    result = tool.run(policy=WORK)
    assert result.error("PIN_MISMATCH", 125) == SENTENCE
    assert "isoctl pin stage" in result.err and "private-tools" not in result.err
    assert (os.listdir(work), isoctl.json("list")) == ([], [])
    tool.stage(script("v2", body)).ok()
    tool.run(policy=WORK).ok()
    assert os.listdir(work) == ["v2"]


def test_both_versions_run_during_a_rollout_and_one_after_it(isoctl, home):
    tool = Tool(isoctl, home)

    def runnable():
        return [result.out for content in (V1, V2) if tool.install(content) and (result := tool.run()).status == 0]

    tool.stage(V2).ok()
    assert runnable() == ["v1 \n", "v2 \n"]
    tool.pin("promote").ok()
    assert runnable() == ["v2 \n"]
    tool.pin("rollback").ok()
    assert runnable() == ["v1 \n"]


def bind_socket(path):
    with socket.socket(socket.AF_UNIX) as listener:
        listener.bind(str(path))


def make_huge(path):
    path.touch()
    os.truncate(path, 2**30 + 1)


@pytest.mark.parametrize(
    "make, code, status",
    [
        (os.mkfifo, "PIN_NOT_REGULAR", 77),
        (os.mkdir, "PIN_NOT_REGULAR", 77),
        (bind_socket, "PIN_NOT_REGULAR", 77),
        (lambda path: os.mknod(path, stat.S_IFCHR, os.stat("/dev/zero").st_rdev), "PIN_NOT_REGULAR", 77),
        (lambda path: None, "PIN_MISSING", 66),
        (lambda path: path.symlink_to(path), "PIN_MISSING", 66),
        (make_huge, "PIN_TOO_LARGE", 65),
    ],
    ids=["fifo", "directory", "socket", "device", "nothing", "loop", "huge"],
)
def test_something_else_in_its_place_is_refused(isoctl, home, make, code, status):
    tool = Tool(isoctl, home)
    tool.path.unlink()
    make(tool.path)
    tool.pin("check").error(code, status)
    tool.run().error(code, 125)


def test_an_unknown_pin_does_not_fall_back_on_the_command(isoctl):
    isoctl.run("true", flags=["--launcher", "true"]).error("PIN_NOT_FOUND", 125)


def test_a_running_script_keeps_its_bytes_and_cannot_change_them(isoctl, home):
    # A shell reads on in its script as it goes, so the end must lie beyond its first read.
    body = 'echo ready; read line; echo x 1<>"$0" || echo sealed\n' + "#\n" * 50_000 + "echo {}"
    tool = Tool(isoctl, home, script("v1", body.format("good")))
    process = isoctl.spawn("run", "--launcher", "tool", stdin=PIPE, stdout=PIPE)
    assert process.stdout.readline() == b"ready\n"
    tool.path.write_bytes(script("v1", body.format("evil")))
    assert process.communicate(b"\n")[0] == b"sealed\ngood\n"


@pytest.mark.timeout(600)
@pytest.mark.parametrize("kind", ["script", "binary"])
def test_only_approved_bytes_run_while_the_file_is_swapped(isoctl, home, kind):
    if kind == "script":
        good, evil = (script(word, "#\n" * 20_000 + f"echo $word {word}") for word in ("good", "evil"))
        arguments, expected = [], "good good\n"
    else:
        good = program("echo")
        evil = good.replace(b"Written by", b"Swapped by")
        arguments, expected = ["--version"], isoctl.host("/bin/echo", "--version").ok()
        assert "Written by" in expected
    tool = Tool(isoctl, home, good)
    sources = [home.write("good", good, 0o755), home.write("evil", evil, 0o755)]
    swapper = isoctl.popen("/usr/bin/python3", "-c", SWAPPER, tool.path, *sources, stdout=PIPE)
    swapper.stdout.readline()
    outcomes = Counter()
    for _ in range(RUNS):
        result = isoctl("run", "--launcher", "tool", "--", *arguments)
        if result.status != 0:
            result.error("PIN_MISMATCH", 125)
        outcomes[result.status, result.out] += 1
    print({status: number for (status, _), number in outcomes.items()})
    assert swapper.poll() is None
    assert set(outcomes) == {(0, expected), (125, "")}


def test_a_kernel_that_forbids_or_does_not_know_executable_memory(isoctl, home):
    Tool(isoctl, home)

    def run_with(error):
        return with_fault(isoctl, f"memfd_create:error={error}:when=1", "run", "--launcher", "tool")

    run_with("EACCES").error("MEMFD_UNAVAILABLE", 125)
    assert run_with("EINVAL").ok() == "v1 \n"
