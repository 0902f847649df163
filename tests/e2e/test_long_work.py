"""Work that grows with the view: it goes on between requests, and its cost stays in proportion."""

import os
import time

import pytest
from harness import ALPHA, fails
from harness.load import Load
from harness.servers import figure, sized

NAMES = sized((3_000,), (20_000, 200_000))
# A refusal is never cached, so each step is a request.
ASK = "repeat('refusal', lambda _: os.access(path, os.F_OK))"


def fill(machine, directory, count):
    machine.sh(
        'mount -t tmpfs -o nr_inodes=0 shelf "$1"; cd "$1"; seq "$2" | xargs touch; echo old >1', directory, count
    )


@pytest.mark.timeout(900)
@pytest.mark.parametrize("count", NAMES)
def test_sync_and_update_reach_every_node_while_requests_go_on(isoctl, machine, home, count):
    shelf = home.directory("shelf")
    fill(machine, shelf, count)
    view = isoctl.view({"read": shelf})
    assert len(view.list(shelf)) == count
    held = [view.open(shelf / name) for name in ("1", str(count))]
    assert view.text(shelf / "1") == "old\n"
    load = Load(view, ASK, path=home.key)
    machine.sh('ln "$1/1" "$1/link"; echo new >"$1/link"', shelf)
    start = time.monotonic()
    isoctl.sync()
    synced = time.monotonic()
    assert view.text(shelf / "1") == "new\n"
    isoctl("update", ALPHA, "-p", isoctl.policy({"read": shelf, "deny": shelf / "*"})).ok()
    updated = time.monotonic()
    load.stop()
    for fd in held:
        with fails("EACCES"):
            view.eval("os.fstat(fd)", fd=fd)
    figure(f"{count} names: sync {synced - start:.1f} s, update {updated - synced:.1f} s, longest {load.stalls()}")


@pytest.mark.timeout(900)
@pytest.mark.parametrize("count", NAMES)
def test_a_large_directory_is_emptied_while_it_is_read(isoctl, machine, home, count):
    shelf = home.directory("shelf")
    fill(machine, shelf, count)
    view = isoctl.view({"write": shelf})
    start = time.monotonic()
    view.exec("for entry in os.scandir(shelf): os.unlink(entry.path)", shelf=shelf)
    figure(f"{count} names: {(time.monotonic() - start) / count * 1e6:.0f} µs for each unlink")
    assert view.list(shelf) == [] and isoctl.host("ls", "-A", shelf).ok() == ""


def test_a_name_past_the_limit_of_depth_is_refused(isoctl, work):
    deepest = work.joinpath(*"d" * (512 - len(work.parts) + 1))
    assert isoctl.host("mkdir", "-p", deepest / "d").status == 0
    view = isoctl.view({"write": work})
    view.exec("os.chdir(deepest)", deepest=deepest)
    assert view.attempt("stat", "d") == view.attempt("write", "new") == "ENAMETOOLONG"
    assert os.listdir(deepest) == ["d"]
