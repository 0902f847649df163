"""Checks the machine, builds what is measured, and starts the measuring process in namespaces of its own."""

import importlib.util
import os
import shutil
import signal
import subprocess
import sys
import tempfile
from pathlib import Path

from .commands import BenchError, run
from .machine import filesystem_of

BENCH = Path(__file__).resolve().parents[1]
PACKAGES = {
    **{name: name for name in ("bindfs", "fuse-overlayfs", "git", "make", "npm")},
    **{"bwrap": "bubblewrap", "cc": "gcc", "rg": "ripgrep", "tsc": "node-typescript", "pytest": "python3-pytest"},
}
# When the first process of a PID namespace ends, the kernel ends the others, and their mounts go with them.
UNSHARE = ["unshare", "--mount", "--pid", "--mount-proc", "--kill-child"]
# That first process is a shell, because it has to reap the FUSE servers, which detach from their parents.
REAPER = ["sh", "-c", '"$@"; exit $?', "sh"]


def check_machine(directory: Path) -> None:
    if os.geteuid():
        raise BenchError("mounting the peers needs root\nhint: run it with sudo")
    missing = [package for program, package in PACKAGES.items() if not shutil.which(program)]
    if not importlib.util.find_spec("ensurepip"):
        missing.append("python3-venv")
    if missing:
        raise BenchError(f"some programs are not installed\nhint: apt-get install {' '.join(missing)}")
    if not directory.is_dir() or filesystem_of(directory) in ("tmpfs", "ramfs", "overlay"):
        raise BenchError(f"{directory} is not a directory on a disk filesystem\nhint: name one with --dir")


def install_isoctl(root: Path) -> Path:
    """Installed, because an ordinary user may be unable to reach the build directory."""
    if os.environ.get("ISOVIEW_BUILD"):
        build = Path(os.environ["ISOVIEW_BUILD"]).resolve()
        if not (build / "isoctl").is_file():
            raise BenchError(f"{build} has no isoctl\nhint: build it, or unset ISOVIEW_BUILD to get a release build")
    else:
        print("Making a release build; set ISOVIEW_BUILD to use one of your own.", file=sys.stderr)
        build = root / "build"
        run("meson", "setup", "--buildtype=release", build, BENCH.parents[1])
        run("ninja", "-C", build)
    run("meson", "install", "-C", build, "--no-rebuild", "--quiet", "--destdir", root / "installed")
    return next(root.glob("installed/**/bin/isoctl"))


def run_isolated(directory: Path, arguments: list[str]) -> int:
    """Run this program again with `--inside`, and remove all that it made however it ends."""
    check_machine(directory)
    signal.signal(signal.SIGTERM, lambda number, _: sys.exit(128 + number))
    with tempfile.TemporaryDirectory(prefix="isoview-bench-", dir=directory.resolve()) as name:
        root = Path(name)
        os.umask(0o022)
        root.chmod(0o755)
        isoctl = install_isoctl(root)
        run("cc", "-O2", "-pthread", "-o", root / "loops", BENCH / "loops.c")
        command = [*UNSHARE, *REAPER, sys.executable, str(BENCH / "run"), *arguments, "--inside", name, str(isoctl)]
        return subprocess.run(command).returncode
