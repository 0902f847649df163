"""Finding the mounts and processes of one test, by the unique name of its directory."""

import os
import signal
import subprocess
from contextlib import suppress
from pathlib import Path

from .wait import wait_until


def mounts(top, pid="self"):
    """{mount point: filesystem type} beneath top, in the mount namespace of pid."""
    rows = [line.split() for line in Path(f"/proc/{pid}/mountinfo").read_text(errors="replace").splitlines()]
    return {row[4]: row[row.index("-") + 1] for row in rows if row[4].startswith(f"{top}/")}


def processes(top):
    """{pid: command line} of what the test started: it carries top in its arguments, or in HOME at least."""
    found = {}
    for entry in Path("/proc").glob("[0-9]*"):
        with suppress(OSError):
            command = (entry / "cmdline").read_bytes()
            if bytes(top) + b"/" in command + (entry / "environ").read_bytes():
                found[int(entry.name)] = command.replace(b"\0", b" ").decode(errors="replace")[:200]
    return found


def remove_leftovers(top):
    """Remove and describe what outlived the test, once exiting processes have had time to go."""
    with suppress(AssertionError):
        wait_until(lambda: not processes(top), timeout=5)
    left_processes, left_mounts = processes(top), mounts(top)
    for pid in left_processes:
        with suppress(ProcessLookupError):
            os.kill(pid, signal.SIGKILL)
    for point in reversed(left_mounts):
        subprocess.run(["umount", "--lazy", "--no-canonicalize", point])
    return [*left_processes.values(), *left_mounts]
