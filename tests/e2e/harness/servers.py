"""A view's two processes, seen from the host: killing them, measuring them, and printing what was measured."""

import os
import signal
import subprocess
from contextlib import contextmanager, suppress
from pathlib import Path

from .home import ALPHA
from .wait import wait_until

FULL = os.environ.get("ISOVIEW_TEST_FULL") == "1"
MIB = 1 << 20


def sized(quick, full):
    return full if FULL else quick


def figure(text):
    """Print a measurement; pytest shows it with -rP. The load says how far a time in it can be trusted."""
    print(f"figure: {text} (load {os.getloadavg()[0]:.1f} on {os.cpu_count()} cores)", flush=True)


def proc_fields(pid, name="status"):
    lines = Path(f"/proc/{pid}/{name}").read_text().splitlines()
    return {key: value.strip() for key, _, value in (line.partition(":") for line in lines)}


def is_running(pid):
    """The first thread can be a zombie while others still hold the process's files."""
    try:
        fields = proc_fields(pid)
    except (FileNotFoundError, ProcessLookupError):
        return False
    return fields["State"][0] not in "ZX" or int(fields["Threads"]) > 1


class Server:
    """Finds the worker through /proc, so that it costs the view nothing and works while the view is stuck."""

    def __init__(self, isoctl, session=ALPHA):
        self.keeper = isoctl.status(session)["server"]["keeper_pid"]
        self.killed = set()

    def workers(self):
        return [int(pid) for pid in Path(f"/proc/{self.keeper}/task/{self.keeper}/children").read_text().split()]

    def worker(self, other_than=None):
        """The keeper does not wait for a killed worker that is slow to end, so that can still be its child."""
        gone = {*self.killed, other_than}
        return wait_until(lambda: [pid for pid in self.workers() if pid not in gone], "a worker")[-1]

    def kill_worker(self, number=signal.SIGKILL):
        """Returns once the next worker exists."""
        pid = self.worker()
        os.kill(pid, number)
        self.killed.add(pid)
        self.worker()

    @contextmanager
    def tampering(self, *options, pid=None):
        """Within the block, strace with these options is attached to pid, or the worker that lives now."""
        pid = pid or self.worker()
        with subprocess.Popen(["strace", "-qq", "-f", "-o", "/dev/null", *options, "-p", str(pid)]) as strace:
            try:
                wait_until(lambda: proc_fields(pid)["TracerPid"] != "0", "strace to attach")
                yield
            finally:
                strace.kill()

    def wait_for_end(self):
        wait_until(lambda: not is_running(self.keeper), "the keeper's end")

    def descriptors(self):
        """The keeper and its worker have one table."""
        return len(os.listdir(f"/proc/{self.keeper}/fd"))

    def open_files(self):
        links = []
        for entry in Path(f"/proc/{self.keeper}/fd").iterdir():
            with suppress(FileNotFoundError):
                links.append(os.readlink(entry))
        return links

    def pss(self):
        """In bytes, of both processes."""
        return sum(int(proc_fields(pid, "smaps_rollup")["Pss"].split()[0]) << 10 for pid in self.pids())

    def pids(self):
        return [self.keeper, self.worker()]

    def cpu_ns(self):
        tasks = [task for pid in self.pids() for task in Path(f"/proc/{pid}/task").iterdir()]
        return sum(int((task / "schedstat").read_text().split()[0]) for task in tasks)

    def is_sanitized(self):
        """A sanitizer's own memory dwarfs the server's, and it keeps what is freed."""
        maps = Path(f"/proc/{self.keeper}/maps").read_text()
        return any(name in maps for name in ("libasan", "libtsan"))


@contextmanager
def with_limit(isoctl, option):
    """What is started in the block, and the servers that it starts, run under this option of prlimit."""
    launcher = isoctl.launcher
    isoctl.launcher = [*launcher, "/usr/bin/prlimit", option]
    try:
        yield
    finally:
        isoctl.launcher = launcher
