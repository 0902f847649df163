"""Holding a worker at one stage of a request, with tests/fault/hold-at.c."""

import ctypes
import os
import signal
from concurrent.futures import Future, ThreadPoolExecutor
from typing import Any

from .faults import preload
from .servers import Server, is_running
from .wait import DEADLINE, wait_until
from .workspace import WORK, enter

STAGES = ["received", "before call", "after call", "call recorded", "reply stored", "reply sent"]
OPCODES = {"SETATTR": 4, "SYMLINK": 6, "MKNOD": 8, "MKDIR": 9, "UNLINK": 10, "RMDIR": 11, "RENAME": 12, "LINK": 13}
OPCODES |= {"OPEN": 14, "WRITE": 16, "SETXATTR": 21, "REMOVEXATTR": 24, "CREATE": 35, "FALLOCATE": 43, "RENAME2": 45}
OPCODES |= {"COPY_FILE_RANGE": 47, "TMPFILE": 51}


class Orders(ctypes.Structure):
    _fields_ = [(name, ctypes.c_int64) for name in ("opcode", "stage", "held")]


class Stages:
    """A view, in which start() makes one call. It ends with kill() or release(), which return its outcome."""

    def __init__(self, isoctl: Any, policy: dict = WORK) -> None:
        self.orders = preload(isoctl, "hold-at", Orders)
        self.view, self.server = enter(isoctl, policy), Server(isoctl)
        self.pool = isoctl.enter_context(ThreadPoolExecutor(1))
        isoctl.callback(setattr, self.orders, "stage", 0)

    def start(self, opcode: str, source: str, stage: str) -> None:
        self.orders.opcode, self.orders.held = OPCODES[opcode], 0
        self.orders.stage = STAGES.index(stage) + 1
        self.call: Future = self.pool.submit(self.view.eval, "outcome(source)", source=source)
        self.go_to(stage)

    def go_to(self, stage: str) -> None:
        self.orders.stage = STAGES.index(stage) + 1
        wait_until(lambda: self.orders.held == self.orders.stage, f"the worker to reach {stage!r}")

    def kill(self) -> Any:
        # The next worker has not read this request, so it is not held.
        self.orders.opcode = 0
        pid = self.server.worker()
        os.kill(pid, signal.SIGKILL)
        wait_until(lambda: not is_running(pid), "the worker's end")
        return self.release()

    def release(self) -> Any:
        self.orders.stage = 0
        return self.call.result(DEADLINE)
