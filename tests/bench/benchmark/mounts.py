"""Shows one host directory through each of the filesystems that are compared."""

from collections.abc import Iterator
from contextlib import AbstractContextManager, contextmanager
from pathlib import Path
from uuid import uuid4

from .commands import run
from .model import FUSE_PEERS
from .workbench import Policy, Workbench

FILESYSTEMS = ("bind", "isoview", *FUSE_PEERS)
NO_PASSTHROUGH = "isoview-no-passthrough"
OPTIONS = {
    "bind": "mount --bind, with -o ro where nothing is written",
    "isoview": 'isoctl open with "base": "none" and a read or a write grant',
    NO_PASSTHROUGH: "the same, opened with ISOVIEW_PASSTHROUGH=off",
    "bindfs": "its defaults (one thread), with -r where nothing is written",
    "fuse-overlayfs": "its defaults; the files are in lowerdir, with upperdir and workdir where something is written",
}


@contextmanager
def view(
    bench: Workbench, policy: Policy, path: Path, session: str | None = None, passthrough: bool = True
) -> Iterator[Path]:
    """Open a view, and give the place of a host path in it."""
    session = session or uuid4().hex[:12]
    env = bench.env if passthrough else {**bench.env, "ISOVIEW_PASSTHROUGH": "off"}
    root = run(bench.isoctl, "open", session, "-p", bench.policy_file({"base": "none", **policy}), env=env)
    try:
        yield Path(root.strip()) / path.relative_to("/")
    finally:
        run(bench.isoctl, "close", session, env=env)


def peer_command(bench: Workbench, peer: str, source: Path, writable: bool) -> list[object]:
    if peer == "bind":
        return ["mount", "--bind", "-o", "rw" if writable else "ro", source]
    if peer == "bindfs":
        return ["bindfs", source] if writable else ["bindfs", "-r", source]
    upper = f",upperdir={bench.new_directory()},workdir={bench.new_directory()}" if writable else ""
    return ["fuse-overlayfs", "-o", f"lowerdir={source}{upper}"]


@contextmanager
def peer_mount(bench: Workbench, peer: str, source: Path, writable: bool) -> Iterator[Path]:
    point = bench.new_directory()
    run(*peer_command(bench, peer, source, writable), point, env=bench.env)
    try:
        yield point
    finally:
        run("umount", point, env=bench.env)


def read_only(bench: Workbench, filesystem: str, source: Path) -> AbstractContextManager[Path]:
    if filesystem == "isoview":
        return view(bench, {"read": [source]}, source)
    return peer_mount(bench, filesystem, source, writable=False)


def beside_workspace(bench: Workbench, filesystem: str, source: Path) -> AbstractContextManager[Path]:
    """Read-only files of a session that writes elsewhere. A peer's workspace would be a mount of its own."""
    if filesystem == "isoview":
        return view(bench, {"read": [source], "write": [bench.new_directory()]}, source)
    return read_only(bench, filesystem, source)


def writable(bench: Workbench, filesystem: str, source: Path) -> AbstractContextManager[Path]:
    """Each side gets a copy, so none sees what another wrote, such as git's index with its inode numbers."""
    copy = bench.copy_of(source)
    if filesystem in ("isoview", NO_PASSTHROUGH):
        return view(bench, {"write": [copy]}, copy, passthrough=filesystem == "isoview")
    return peer_mount(bench, filesystem, copy, writable=True)
