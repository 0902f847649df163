"""Failing the Nth allocation or the Nth write to state.db, with tests/fault/fail-nth.c."""

import ctypes
import mmap
import os
import random
import shlex
import shutil
from contextlib import contextmanager

from . import BUILD
from .servers import FULL

KINDS = ["nothing", "isoctl", "keeper", "worker", "write"]
SEED = int(os.environ.get("ISOVIEW_SEED", 0))
SAMPLES = int(os.environ.get("ISOVIEW_SEEDS", 5))


class Orders(ctypes.Structure):
    _fields_ = [(name, ctypes.c_int64) for name in ("kind", "first", "last", "count")]


def spread(total):
    """The Ns to try, of 1 to total: all, or else one from each of SAMPLES equal stretches."""
    assert total > 0, "the preloaded library saw nothing to fail"
    if FULL or total <= SAMPLES:
        return range(1, total + 1)
    choose = random.Random(SEED).randrange
    return [1 + choose(total * i // SAMPLES, total * (i + 1) // SAMPLES) for i in range(SAMPLES)]


def preload(isoctl, name, layout):
    """Makes `isoctl`, and the servers that it starts, load a library of tests/fault. Returns its orders."""
    stage = isoctl.top / "faults"
    (stage / "real").mkdir(parents=True)
    library = shlex.quote(shutil.copy(BUILD / f"tests/fault/{name}.so", stage))

    def wrap(script, program):
        script.write_text(f'#!/bin/sh\nLD_PRELOAD={library} exec {shlex.quote(str(program))} "$@"\n')
        script.chmod(0o755)
        return script

    with open(stage / "orders", "w+b") as file:
        file.truncate(ctypes.sizeof(layout))
        orders = layout.from_buffer(mmap.mmap(file.fileno(), 0))
    # isoctl passes no LD_PRELOAD to its server, but it runs whichever isoviewd lies beside it.
    shutil.copy(BUILD / "isoctl", stage / "real")
    shutil.copy(BUILD / "isoview-init", stage / "real")
    wrap(stage / "real/isoviewd", BUILD / "isoviewd")
    isoctl.program = wrap(stage / "isoctl", stage / "real/isoctl")
    isoctl.env["ISOVIEW_FAULT_FILE"] = stage / "orders"
    return orders


class Faults:
    def __init__(self, isoctl):
        self.orders = preload(isoctl, "fail-nth", Orders)

    @contextmanager
    def failing(self, kind, n, lasting=False):
        """Within the block the nth call fails, and if lasting all later ones. With n = 0 calls are only counted."""
        self.orders.count, self.orders.first, self.orders.last = 0, n, 1 << 62 if lasting and n else n
        self.orders.kind = KINDS.index(kind)
        try:
            yield
        finally:
            self.orders.kind = 0

    def each(self, kind, trial, lasting=False):
        """Call trial(context) once to count the calls inside `with context`, and then for each N.

        Returns what the trials returned, the first being that without a fault.
        """
        outcomes = [trial(self.failing(kind, 0))]
        total, reached = self.orders.count, False
        for n in spread(total):
            print(f"failing {kind} call {n} of {total}")
            outcomes.append(trial(self.failing(kind, n, lasting)))
            reached = reached or self.orders.count >= n
        assert reached, "no call was failed"
        return outcomes
