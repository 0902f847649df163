"""The people whose sessions are measured: root and an ordinary user, each with a home."""

import os
import pwd
import stat
from dataclasses import dataclass
from pathlib import Path

from .commands import run
from .fixtures import write_file

ROOT, USER = "root", "user"
FUSE_DEVICE = os.makedev(10, 229)
HOME_FILES = {
    ".bashrc": "",
    ".gitconfig": "[user]\nname = benchmark\nemail = benchmark@example.invalid\n",
    ".ssh/id_ed25519": "not a key\n",
}


@dataclass(frozen=True)
class Account:
    uid: int
    home: Path
    env: dict[str, str]

    @property
    def become(self) -> list[object]:
        """The words that run a command as this account."""
        return ["setpriv", f"--reuid={self.uid}", f"--regid={self.uid}", "--clear-groups"]

    def own(self, path: Path) -> None:
        run("chown", "-hR", f"{self.uid}:{self.uid}", path)


def admit_user(spare: Path, home: Path) -> int:
    """Give a new uid a /dev/fuse that it can open, and the name that fusermount3 asks for."""
    uid = min(set(range(61000, 62000)) - {entry.pw_uid for entry in pwd.getpwall()})
    run("mount", "-t", "tmpfs", "-o", "mode=755", "spare", spare)
    os.mknod(spare / "fuse", stat.S_IFCHR, FUSE_DEVICE)
    (spare / "fuse").chmod(0o666)
    (spare / "passwd").write_text(f"{Path('/etc/passwd').read_text()}benchmark:x:{uid}:{uid}::{home}:/bin/sh\n")
    run("mount", "--bind", spare / "fuse", "/dev/fuse")
    run("mount", "--bind", spare / "passwd", "/etc/passwd")
    return uid


def create_accounts(root: Path, env: dict[str, str]) -> dict[str, Account]:
    """Changes only the benchmark's own mount namespace. The homes are mounted at a usual depth, outside /var/tmp."""
    homes = Path("/srv" if root.is_relative_to("/home") else "/home")
    for name in ("homes", "spare"):
        (root / name).mkdir()
    run("mount", "--bind", root / "homes", homes)
    accounts = {}
    for name, uid in ((ROOT, 0), (USER, admit_user(root / "spare", homes / USER))):
        home, runtime = homes / name, root / f"run-{name}"
        places = {"HOME": home, "ISOVIEW_STATE_DIR": home / ".local/state/isoview", "ISOVIEW_RUNTIME_DIR": runtime}
        accounts[name] = Account(uid, home, env | {key: str(path) for key, path in places.items()})
        for file, text in HOME_FILES.items():
            write_file(home / file, text.encode())
        runtime.mkdir(mode=0o700)
        for path in (home, runtime):
            accounts[name].own(path)
    return accounts
