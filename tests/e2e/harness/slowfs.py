"""A host filesystem whose calls a test can hold up: the other end of tests/fault/slowfs.c."""

import os
import subprocess
from contextlib import ExitStack
from pathlib import Path

from . import BUILD
from .wait import wait_until


class SlowFs(ExitStack):
    """`path` is the mount. `backing` has the same files, and never waits."""

    def __init__(self, top: Path, path: Path):
        super().__init__()
        self.path, self.backing, self.control = path, top / "backing", top / "control"
        self.backing.mkdir()
        self.control.mkdir()
        self.process = self.enter_context(
            subprocess.Popen([BUILD / "tests/fault/slowfs", self.backing, self.control, path])
        )
        self.callback(self.process.kill)
        wait_until(lambda: os.path.ismount(path), "slowfs")
        self.callback(subprocess.run, ["umount", "--lazy", "--no-canonicalize", path], check=True)

    def hold(self, call: str, name: str = "slow") -> None:
        """The name stands for itself followed by any number, too."""
        (self.control / f"hold.{call}.{name}").touch()

    def wait_for_held(self, count: int = 1) -> None:
        wait_until(lambda: len(list(self.control.glob("held.*"))) >= count, f"{count} calls to be held")

    def release(self) -> None:
        for entry in self.control.glob("hold.*"):
            entry.unlink()
