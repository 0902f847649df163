"""After random operations, `changes` is the difference of the two trees, and `undo` gives back the first."""

import os
import threading
from contextlib import contextmanager
from random import Random

import pytest
from harness import ALPHA, settings
from harness.operations import SUPPORT, random_operation
from harness.records import RECORDED, changes, difference, snapshot
from harness.servers import Server
from harness.workspace import enter, with_calls

FIRST_SEED = int(os.environ.get("ISOVIEW_SEED", 1))
SEEDS = range(FIRST_SEED, FIRST_SEED + int(os.environ.get("ISOVIEW_SEEDS", 1)))
MODES = [0o644, 0o600, 0o755, 0o444]


def operate(client, work, random, steps):
    client.exec(SUPPORT + "os.chdir(directory)", directory=work)
    operations = [random_operation(random, MODES) for _ in range(steps)]
    outcomes = client.eval("[str(outcome(source))[:40] for source in sources]", sources=operations)
    print(*(f"{operation} -> {outcome}" for operation, outcome in zip(operations, outcomes)), "", sep="\n")


def plant(isoctl, work, random):
    host = with_calls(isoctl.outside())
    host.exec("for name in 'a', 'a/a', 'a/b', 'b', 'b/c': os.mkdir(f'{work}/{name}')", work=work)
    for name in ("a/a/a", "a/a/b", "a/c", "b/a", "b/c/d", "c"):
        host.write(work / name, random.randbytes(random.choice([1, 5000, 200_000])))
    host.exec("os.chdir(work); os.link('c', 'b/b'); os.link('a/c', 'a/b/a'); os.symlink('a/a', 'b/d')")
    operate(host, work, random, random.choice([0, 100]))
    assert host.finish() == 0


@contextmanager
def killing_workers(isoctl, random):
    server, done = Server(isoctl), threading.Event()

    def kill():
        while not done.wait(random.uniform(0.001, 0.01)):
            served = isoctl.status()["server"]["requests"]
            server.kill_worker()
            # A view is given up when many workers in a row have served nothing.
            while isoctl.status()["server"]["requests"] == served and not done.is_set():
                pass

    server.kill_worker()
    thread = threading.Thread(target=kill)
    thread.start()
    try:
        yield
    finally:
        done.set()
        thread.join()


@settings("open", "run-nopass", "run-user")
@pytest.mark.parametrize("kills", [False, True])
@pytest.mark.parametrize("seed", SEEDS)
def test_changes_is_the_difference_and_undo_takes_it_back(isoctl, work, setting, seed, kills):
    random = Random(f"{seed} {kills} {sorted(setting)}")
    plant(isoctl, work, random)
    first = snapshot(work)

    for steps in (random.choice([30, 300]), 400):
        view = enter(isoctl, RECORDED)
        if kills:
            with killing_workers(isoctl, Random(seed)):
                operate(view, work, random, steps)
        else:
            operate(view, work, random, steps)
        assert changes(isoctl) == difference(first, snapshot(work))
        assert view.finish() == 0
        isoctl("close", ALPHA).ok()
        assert changes(isoctl) == difference(first, snapshot(work))

    isoctl("undo", ALPHA).ok()
    assert snapshot(work) == first
    assert changes(isoctl) == {}
