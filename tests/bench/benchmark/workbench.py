"""What every row works with: the programs under test, the timed loops, the fixtures and fresh directories."""

import json
import os
import tempfile
from functools import cached_property
from pathlib import Path

from .accounts import Account, create_accounts
from .commands import run
from .fixtures import Fixtures, Scale
from .model import Sample

Policy = dict[str, object]


class Workbench:
    def __init__(self, root: Path, isoctl: Path, scale: Scale) -> None:
        self.root = root
        self.isoctl = isoctl
        self.loops = root / "loops"
        self.scale = scale
        # Nothing of the caller's, such as a git configuration or a locale, may change the work.
        self.env = {
            "PATH": "/usr/bin:/bin:/usr/sbin:/sbin",
            "HOME": str(self.new_directory()),
            "LC_ALL": "C",
            "GIT_CONFIG_NOSYSTEM": "1",
            "ISOVIEW_STATE_DIR": str(root / "state"),
            "ISOVIEW_RUNTIME_DIR": str(root / "run"),
        }
        if "ISOVIEW_PASSTHROUGH" in os.environ:
            self.env["ISOVIEW_PASSTHROUGH"] = os.environ["ISOVIEW_PASSTHROUGH"]
        self.fixtures = Fixtures(self.new_directory(), scale, self.env)

    @cached_property
    def accounts(self) -> dict[str, Account]:
        return create_accounts(self.root, self.env)

    def new_directory(self) -> Path:
        directory = Path(tempfile.mkdtemp(prefix="d", dir=self.root))
        directory.chmod(0o755)
        return directory

    def copy_of(self, source: Path) -> Path:
        copy = self.new_directory()
        run("cp", "-aT", source, copy)
        return copy

    def policy_file(self, policy: Policy) -> Path:
        """It is put beside the fixtures, so a rule may name them by a short relative path."""
        with tempfile.NamedTemporaryFile("w", suffix=".json", dir=self.fixtures.root, delete=False) as file:
            json.dump({"version": 1, **policy}, file, default=str)
        return Path(file.name)

    def loop(self, *arguments: object, cwd: Path | None = None) -> Sample:
        """Run one mode of loops.c."""
        return Sample.parse(run(self.loops, *arguments, cwd=cwd, env=self.env))
