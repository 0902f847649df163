"""Calling bubblewrap through `isoctl wrap`, and the command lines that orchestrators give it."""

from pathlib import Path
from subprocess import PIPE
from typing import Any

from .client import AGENT, Client
from .home import ALPHA, Home
from .leaks import processes
from .wait import wait_until

WHOLE_HOST = ["--ro-bind", "/", "/", "--dev", "/dev", "--proc", "/proc", "--unshare-pid"]
LINKS = [word for name in ("bin", "sbin", "lib", "lib64") for word in ("--symlink", f"usr/{name}", f"/{name}")]
SYSTEM = ["--proc", "/proc", "--dev", "/dev", *LINKS, "--ro-bind", "/usr", "/usr", "--unshare-pid"]


def at_itself(option: str, *paths: Any) -> list:
    return [word for path in paths for word in (option, path, path)]


def orchestrator_line(home: Home) -> list:
    """A session's sandbox: an empty root, the system, single files, a workspace with masks, a shared store."""
    own = home.directory(f".agent/sandboxes/{ALPHA}")
    work = home.directory(f"work/{ALPHA}")
    for name in (".env", "secrets/token", "main.c"):
        home.write(work / name, f"the content of {name}")
    home.write(own / "tools/relay", "#!/bin/sh\necho relayed\n", 0o755)
    return [
        *["--tmpfs", "/", *SYSTEM],
        *[word for path in ("/tmp", "/run", "/var/tmp", "/dev/shm") for word in ("--tmpfs", path)],
        *at_itself("--ro-bind", "/etc", home / ".bashrc", home / ".gitconfig", home.json_store),
        *at_itself("--bind", work, home.directory(own / "outbox")),
        *["--ro-bind", home.write(own / "blank", ""), work / ".env"],
        *["--ro-bind", home.directory(own / "void"), work / "secrets"],
        *["--unshare-user", "--unshare-ipc", "--unshare-net", "--die-with-parent", "--new-session", "--chdir", work],
        *["--ro-bind", own / "tools", "/run/tools", "--setenv", "PATH", "/run/tools:/usr/bin:/bin"],
    ]


class Wrap:
    """`isoctl wrap` with one policy and one id. Each call runs the `bwrap` that it puts on PATH."""

    def __init__(self, isoctl: Any, policy: dict | None = None, flags: tuple = ("-s", ALPHA)) -> None:
        self.isoctl = isoctl
        self.prefix = ["wrap", *flags, *(["-p", isoctl.policy(policy)] if policy is not None else []), "--"]
        isoctl.callback(self.wait_for_the_end)

    def __call__(self, *words: Any, **options: Any) -> Any:
        return self.isoctl(*self.prefix, "bwrap", *words, **options)

    def spawn(self, *words: Any, **options: Any) -> Any:
        return self.isoctl.spawn(*self.prefix, "bwrap", *words, **options)

    def client(self, *words: Any) -> Client:
        return Client(self.spawn(*words, "--", *AGENT, stdin=PIPE, stdout=PIPE))

    def leftovers(self) -> list:
        directories = [self.isoctl.runtime_dir, self.isoctl.state_dir / "private"]
        names = [path for directory in directories for path in directory.glob("*")]
        return names + [line for line in processes(self.isoctl.top).values() if "isoviewd" in line or "bwrap" in line]

    def wait_for_the_end(self) -> None:
        """A view's server ends a moment after its sandbox."""
        wait_until(lambda: not any("isoviewd" in line for line in processes(self.isoctl.top).values()), "the servers")


def plain_client(isoctl: Any, *words: Any) -> Client:
    """The same sandbox under bubblewrap alone."""
    return Client(isoctl.popen("bwrap", *words, "--", *AGENT, stdin=PIPE, stdout=PIPE))


def is_served(client: Client, path: Path | str) -> bool:
    """Whether a view serves the path, which is otherwise native."""
    command = ["/usr/bin/stat", "--file-system", "--format=%T", str(path)]
    return client.eval("__import__('subprocess').check_output(command)", command=command).startswith(b"fuse")
