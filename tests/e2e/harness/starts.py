"""isoctl start, with a tmux server of the test's own, and a command that can be told from every other process."""

import json
import os
import signal
from contextlib import suppress
from pathlib import Path

from .generations import Generations
from .home import ALPHA
from .servers import is_running
from .wait import wait_until

# The process's name for itself is its first argument.
IDLER = 'exec -a "$0" sleep 600'


def kill(pid):
    os.kill(pid, signal.SIGKILL)
    wait_until(lambda: not is_running(pid), f"the end of {pid}")


class Starts(Generations):
    def __init__(self, isoctl, backend, session=ALPHA):
        super().__init__(isoctl, session)
        self.backend, self.mark = backend, f"{isoctl.top}/idler-{session}"
        self.idler = ["bash", "-c", IDLER, self.mark]
        isoctl.env["TMUX_TMPDIR"] = isoctl.top
        isoctl.callback(self.remove)

    def remove(self):
        self.tmux("kill-server")
        self.isoctl("stop", self.session)

    def tmux(self, *arguments):
        return self.isoctl.host("tmux", "-L", "default", *arguments)

    def tmux_sessions(self):
        return self.tmux("list-sessions", "-F", "#{session_name}").out.split()

    def arguments(self, policy, *flags, command=None):
        options = [*self.want(policy), "--backend", self.backend, "--json", *flags]
        return ["start", self.session, *options, "--", *(self.idler if command is None else command)]

    def attempt(self, policy, *flags, command=None, **options):
        return self.isoctl(*self.arguments(policy, *flags, command=command), **options)

    def refusal(self, policy, *flags, **options):
        result = self.attempt(policy, *flags, **options)
        result.error("GEN_REFUSED", 75)
        return json.loads(result.out)["error"]["reason"]

    def start(self, policy, *flags):
        """Returns the result and the reason, once the process that start names is the only idler."""
        self.report = json.loads(self.attempt(policy, *flags).ok())
        self.pid = self.report["pid"]
        wait_until(lambda: self.pid in self.running(), "the idler")
        assert self.running() == [self.pid]
        return self.report["result"], self.report["reason"]

    def stop(self):
        return self.isoctl.json("stop", self.session)["result"]

    def running(self):
        found = []
        for entry in Path("/proc").glob("[0-9]*"):
            with suppress(OSError):
                if (entry / "cmdline").read_bytes().startswith(f"{self.mark}\0".encode()):
                    found.append(int(entry.name))
        return found

    def supervisor(self):
        return int(self.sql("SELECT supervisor FROM generations ORDER BY generation")[-1][0].split(":")[0])

    def stand_in(self, name, script):
        """An environment in whose PATH a script comes before a program. $real is that program."""
        directory = self.isoctl.top / "stand-ins"
        directory.mkdir(exist_ok=True)
        (directory / name).write_text(f'#!/bin/sh\nreal=/usr/bin/{name}\n{script}\nexec "$real" "$@"\n')
        (directory / name).chmod(0o755)
        return {"PATH": f"{directory}:{self.isoctl.env['PATH']}"}
