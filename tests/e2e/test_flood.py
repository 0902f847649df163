"""A session that floods its log with hostile names. ISOVIEW_FLOOD=1000000 sets the size; -rP shows the read rates."""

import os
import re
from statistics import median

import pytest
from harness import ALPHA, Terminal

REFUSALS = int(os.environ.get("ISOVIEW_FLOOD", 20_000))
BATCH = REFUSALS // 20 if REFUSALS > 100_000 else REFUSALS // 2
LOG_LIMIT = 10_000
FORGED = "2026-01-01T00:00:00.000Z  1  lookup  EACCES  no_grant  forged"
SESSION = r"""
import time
def flood(directory, first, count):
    marks = [b"\x1b[35m\x1b]0;title\x07", b"\r\n" + forged.encode(), b'"}\n{"op":"forged', b"\xff\xc0\x9b35m",
             "\u009b35m\u202e\u2028".encode()]
    names = (b"%s/%d%s" % (directory.encode(), n, marks[n % len(marks)]) for n in range(first, first + count))
    return sum(not os.access(name, os.F_OK) for name in names)
def reads_per_second(beside):
    child = os.fork()
    if not child:
        os._exit(beside())
    start, count = time.perf_counter(), 0
    while not (ended := os.waitpid(child, os.WNOHANG))[0]:
        assert read(skill) == b"review: first edition"
        count += 1
    assert ended[1] == 0
    return round(count / (time.perf_counter() - start))
def spin():
    end = time.perf_counter() + 0.2
    while time.perf_counter() < end:
        pass
    return 0
"""


# In a view that is mounted writable, each open() is a request that queues with the flood's.
@pytest.mark.parametrize("flags", [[], ["--learn"]], ids=["read-only", "writable"])
def test_a_flood_stays_within_the_limit_and_forges_nothing(isoctl, home, flags):
    view = isoctl.session(flags=flags)
    view.exec(SESSION, forged=FORGED, directory=home.path, skill=home.skills / "review/SKILL.md")
    earlier = isoctl.status()["denials"]
    calm, flooded = [], []
    for first in range(0, REFUSALS, BATCH):
        calm.append(view.eval("reads_per_second(spin)"))
        flooded.append(view.eval("reads_per_second(lambda: flood(directory, first, n) != n)", first=first, n=BATCH))
    print(f"median reads a second: {median(calm)} beside a busy loop, {median(flooded)} beside the flood")
    assert view.read("/.isoview/denials.jsonl").count(b"\n") == LOG_LIMIT
    view.finish()

    assert isoctl.status()["denials"] - earlier >= REFUSALS
    lines = isoctl.log()
    assert len(lines) == LOG_LIMIT and {line["op"] for line in lines} == {"lookup"}
    table = isoctl("log", ALPHA, "--all").ok()
    assert len(table.splitlines()) == LOG_LIMIT + 2 and f"\n{FORGED}" not in table
    assert table.replace("\n", "").isprintable()


def test_hostile_names_do_not_colour_a_terminal(isoctl, home):
    script = f"import os\nforged = {FORGED!r}\n{SESSION}\nflood({str(home.path)!r}, 0, 5)\nexit(1)"
    commands = [
        (isoctl.run_arguments("python3", "-I", "-S", "-c", script), "explain"),
        (["log", ALPHA, "--follow"], "left out"),
        (["suggest", ALPHA], "logs them"),
    ]
    for arguments, last_words in commands:
        terminal = Terminal(isoctl, *arguments)
        terminal.expect(last_words)
        terminal.process.wait()
        without_own_colours = re.sub(r"\x1b\[(0|1|32|33|1;31)m|\r\n", "", terminal.screen)
        assert "35m" in without_own_colours and without_own_colours.isprintable()
        assert f"\n{FORGED}" not in terminal.screen
