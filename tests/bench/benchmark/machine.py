"""Describes the machine and the programs, without which the figures cannot be compared with others."""

import os
import platform
import re
from pathlib import Path

from .commands import BenchError, run

JOB_TOOLS = ("node", "npm", "tsc", "python3", "cc", "git", "rg")


def filesystem_of(path: Path) -> str:
    return run("findmnt", "--noheadings", "--output", "FSTYPE", "--target", path).split()[-1]


def version_of(program: str | Path, env: dict[str, str]) -> str:
    try:
        lines = run(program, "--version", env=env).splitlines()
    except BenchError as error:
        return f"unknown ({error})"
    # fuse-overlayfs prints the version of fusermount3 before its own.
    return next((line for line in lines if not line.startswith("fusermount")), "unknown")


def describe(directory: Path, isoctl: Path, env: dict[str, str]) -> dict[str, str]:
    model = re.search(r"^model name\s*: (.*)$", Path("/proc/cpuinfo").read_text(), re.MULTILINE)
    memory = os.sysconf("SC_PHYS_PAGES") * os.sysconf("SC_PAGE_SIZE")
    return {
        "processor": f"{model[1] if model else platform.machine()}, {len(os.sched_getaffinity(0))} cores",
        "memory": f"{memory / 2**30:.0f} GiB",
        "system": f"{platform.freedesktop_os_release()['PRETTY_NAME']}, Linux {platform.release()}",
        "filesystem": filesystem_of(directory),
        "load": f"{os.getloadavg()[0]:.2f} at the start",
        "passthrough": os.environ.get("ISOVIEW_PASSTHROUGH", "default"),
        "programs": "; ".join(version_of(program, env) for program in (isoctl, "bindfs", "fuse-overlayfs", "bwrap")),
        "tools": "; ".join(f"{program} {version_of(program, env).split()[-1]}" for program in JOB_TOOLS),
    }
