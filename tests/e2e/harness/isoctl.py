"""Calling isoctl with the home, state directory and runtime directory of one test."""

import json
import os
import signal
import subprocess
from contextlib import ExitStack, contextmanager, suppress
from dataclasses import dataclass
from pathlib import Path
from subprocess import PIPE

from .client import AGENT, Client
from .home import AGENT_POLICY, ALPHA, USER
from .schemas import validate_output
from .wait import DEADLINE


@dataclass
class Result:
    status: int
    out: str
    err: str

    def ok(self):
        """Assert success, and return stdout."""
        assert self.status == 0, self.err
        return self.out

    def error(self, code, status):
        """Assert a refusal with its code, cause and next step, and return the cause."""
        first, _, rest = self.err.partition("\n")
        assert first.startswith(f"isoctl: {code}: "), self
        assert rest.startswith("hint: ") and rest.removeprefix("hint: ").strip(), self
        assert self.status == status, self
        return first.removeprefix(f"isoctl: {code}: ")


def end(process):
    """End a process by closing its input if that is enough, else by a signal."""
    if process.stdin:
        with suppress(BrokenPipeError):
            process.stdin.close()
        with suppress(subprocess.TimeoutExpired):
            process.wait(5)
    process.kill()
    process.wait()
    for stream in filter(None, (process.stdout, process.stderr)):
        stream.close()


class Isoctl(ExitStack):
    """A policy is a path, or a dict to which "version" is added. What this opens or spawns, it also ends."""

    def __init__(self, program, launcher, top, home, setting):
        super().__init__()
        self.program, self.launcher, self.top, self.setting = program, launcher, top, setting
        self.state_dir, self.runtime_dir = top / "state", top / "run"
        self.env = {name: value for name, value in os.environ.items() if name.endswith("SAN_OPTIONS")}
        self.env.update(PATH="/usr/local/bin:/usr/bin:/bin:/usr/sbin", LANG="C.UTF-8", HOME=home.path)
        self.env.update(ISOVIEW_STATE_DIR=self.state_dir, ISOVIEW_RUNTIME_DIR=self.runtime_dir)
        if "nowatch" in setting:
            self.env["ISOVIEW_MAX_WATCHES"] = "0"
        if "nopass" in setting:
            self.env["ISOVIEW_PASSTHROUGH"] = "off"
        self.cwd = top
        self._policies = 0

    def popen(self, *command, env=None, cwd=None, **options):
        """Start any program as this test's user, on its machine. In env, None removes a variable."""
        env = {name: str(value) for name, value in {**self.env, **(env or {})}.items() if value is not None}
        # Entering a mount namespace resets the working directory, so it is set afterwards.
        argv = [*self.launcher, "/usr/bin/env", "-C", cwd or self.cwd, *command]
        process = subprocess.Popen(list(map(str, argv)), env=env, **{"stdin": subprocess.DEVNULL, **options})
        self.callback(end, process)
        return process

    def host(self, *command, input="", timeout=2 * DEADLINE, **options):
        """Run any program to its end, like popen()."""
        process = self.popen(*command, stdin=PIPE, stdout=PIPE, stderr=PIPE, **options)
        streams = process.communicate(os.fsencode(input), timeout=timeout)
        return Result(process.returncode, *map(os.fsdecode, streams))

    def spawn(self, *arguments, **options):
        return self.popen(self.program, *arguments, **options)

    def __call__(self, *arguments, **options):
        result = self.host(self.program, *arguments, **options)
        validate_output(arguments, result.out)
        return result

    def blind(self, *arguments):
        """isoctl, with every look at a process failing. LeakSanitizer cannot work under strace."""
        strace = ["strace", "-o", "/dev/null", "-e", "inject=pidfd_open:error=ENOMEM"]
        return self.host(*strace, self.program, *arguments, env={"ASAN_OPTIONS": "detect_leaks=0"})

    def json(self, *arguments, **options):
        # Strict encoding: bytes that are not UTF-8 are not JSON.
        return json.loads(self(*arguments, "--json", **options).ok().encode())

    def policy(self, policy):
        """The path of a file that holds the policy. Text and bytes are written as they are."""
        if isinstance(policy, Path):
            return policy
        if isinstance(policy, dict):
            owner = {"owner": str(USER)} if "owner" in self.setting else {}
            policy = json.dumps({"version": 1, **owner, **policy}, default=str)
        self._policies += 1
        path = self.top / f"policy-{self._policies}.json"
        path.write_bytes(policy.encode() if isinstance(policy, str) else policy)
        return path

    def run_arguments(self, *command, policy=AGENT_POLICY, session=ALPHA, flags=()):
        named = ["-s", session] if session is not None else []
        ruled = ["-p", self.policy(policy)] if policy is not None else []
        return ["run", *named, *ruled, *flags, "--", *command]

    def run(self, *command, policy=AGENT_POLICY, session=ALPHA, flags=(), **options):
        return self(*self.run_arguments(*command, policy=policy, session=session, flags=flags), **options)

    def sh(self, script, *arguments, **options):
        return self.run("sh", "-c", script, "sh", *arguments, **options)

    def session(self, policy=AGENT_POLICY, session=ALPHA, flags=(), **options):
        """A Client that is the command of `isoctl run`."""
        arguments = self.run_arguments(*AGENT, policy=policy, session=session, flags=flags)
        return Client(self.spawn(*arguments, stdin=PIPE, stdout=PIPE, **options))

    def open(self, policy=AGENT_POLICY, session=ALPHA, **options):
        """What `isoctl open --json` prints."""
        opened = self.json("open", session, "-p", self.policy(policy), **options)
        self.callback(lambda: self("close", session, "--force", **options).ok())
        return opened

    def view(self, policy=AGENT_POLICY, session=ALPHA, **options):
        """A Client whose root is the mount of `isoctl open`, so that absolute links resolve inside the view."""
        mount = Path(self.open(policy, session, **options)["view"])
        may_chroot = ["unshare", "--map-root-user"] if "user" in self.setting else []
        return Client(self.popen(*may_chroot, *AGENT, mount, stdin=PIPE, stdout=PIPE), mount)

    def enter(self, *arguments, **options):
        """session() or view(), as the test's setting says."""
        return (self.session if "run" in self.setting else self.view)(*arguments, **options)

    def outside(self):
        """A Client on the host, to compare a view with."""
        return Client(self.popen(*AGENT, stdin=PIPE, stdout=PIPE))

    @contextmanager
    def server_paused(self, session=ALPHA):
        pid = self.status(session)["server"]["pid"]
        os.kill(pid, signal.SIGSTOP)
        try:
            yield
        finally:
            os.kill(pid, signal.SIGCONT)

    def status(self, session=ALPHA):
        return self.json("status", session)

    def sync(self, session=ALPHA):
        self("sync", session).ok()

    def log(self, session=ALPHA):
        return [json.loads(line) for line in self("log", session, "--json").ok().encode().splitlines()]

    def logged(self, path, session=ALPHA):
        return [entry for entry in self.log(session) if entry["path"] == str(path)]
