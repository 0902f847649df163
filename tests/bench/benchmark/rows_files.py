"""The rows that do the same file work through every filesystem."""

import shutil
import sys
from collections.abc import Callable, Iterator
from contextlib import AbstractContextManager, contextmanager
from functools import partial
from pathlib import Path

from .fixtures import GIT, tree_digest, tree_names
from .model import FUSE_PEERS, THROUGHPUT, Probe, Row, Sample, Sides
from .mounts import FILESYSTEMS, NO_PASSTHROUGH, beside_workspace, read_only, writable
from .workbench import Workbench

Mount = Callable[[Workbench, str, Path], AbstractContextManager[Path]]
Work = Callable[[Workbench, Path], Sample]

IMPORTS = """
import sys
sys.path.insert(0, sys.argv[1])
import argparse, asyncio, csv, dataclasses, decimal, email.mime.multipart, http.server, json, logging.handlers
import pathlib, sqlite3, tarfile, unittest, urllib.request, xml.dom.minidom, zipfile
assert json.__file__.startswith(sys.argv[1])
print(*sorted(sys.modules))
"""


def walk(bench: Workbench, root: Path) -> Sample:
    return bench.loop("walk", 1, 3, root, ".")


def open_read(bench: Workbench, root: Path) -> Sample:
    return bench.loop("read", 1, 3, root, *tree_names(bench.scale.small_files))


def stat(bench: Workbench, root: Path) -> Sample:
    return bench.loop("stat", 1, 25, root, *tree_names(bench.scale.small_files))


def throughput(bench: Workbench, sample: Sample) -> Sample:
    return Sample(bench.scale.big_file_mib / sample.value, sample.witness)


def big_read(bench: Workbench, root: Path) -> Sample:
    return throughput(bench, bench.loop("read", 1, 2, root, "data"))


def emptied_output(root: Path) -> Path:
    """Removes the last sample's files. Those of the final sample stay, to be compared."""
    output = root / "out"
    if output.exists():
        shutil.rmtree(output)
    output.mkdir()
    return output


def big_write(bench: Workbench, root: Path) -> Sample:
    return throughput(bench, bench.loop("write", bench.scale.big_file_mib, emptied_output(root) / "data"))


def unpack(bench: Workbench, root: Path) -> Sample:
    return bench.loop("command", 0, 1, "tar", "-xf", bench.fixtures.archive, cwd=emptied_output(root))


def git_status(bench: Workbench, root: Path) -> Sample:
    return bench.loop("command", 1, 1, *GIT, "status", "--porcelain", cwd=root)


def c_build(bench: Workbench, root: Path) -> Sample:
    script = "cc -O2 -c ../src/*.c && cc -o program *.o"
    return bench.loop("command", 0, 1, "sh", "-c", script, cwd=emptied_output(root))


def grep(bench: Workbench, root: Path) -> Sample:
    return bench.loop("command", 1, 1, "grep", "-rn", "--exclude-dir=.git", "cafe", ".", cwd=root)


def python_imports(bench: Workbench, root: Path) -> Sample:
    return bench.loop("command", 1, 1, sys.executable, "-I", "-S", "-B", "-c", IMPORTS, root)


def through(
    mount: Mount, fixture: str | None, work: Work, filesystems: tuple[str, ...] = FILESYSTEMS, hashed: str = "."
) -> Callable[[Workbench], Sides]:
    """Sides that mount a fixture (or an empty directory) once, work there, and then hash the `hashed` directory."""

    @contextmanager
    def side(bench: Workbench, filesystem: str) -> Iterator[Probe]:
        source = getattr(bench.fixtures, fixture) if fixture else bench.new_directory()
        with mount(bench, filesystem, source) as root:
            yield Probe(partial(work, bench, root), partial(tree_digest, root / hashed))

    return lambda bench: {filesystem: side(bench, filesystem) for filesystem in filesystems}


@contextmanager
def first_walk(bench: Workbench, filesystem: str) -> Iterator[Probe]:
    """A new mount for each sample. The host's own cache is warm, and mounting is not timed."""

    def measure() -> Sample:
        with read_only(bench, filesystem, bench.fixtures.small) as root:
            return bench.loop("walk", 0, 1, root, ".")

    def digest() -> str:
        with read_only(bench, filesystem, bench.fixtures.small) as root:
            return tree_digest(root)

    yield Probe(measure, digest)


BOTH_WAYS = (*FILESYSTEMS, NO_PASSTHROUGH)
ROWS = [
    Row(
        "walk", "warm walk and read of {small_files:,} files, read-only", through(read_only, "small", walk), 1.15, 1.05
    ),
    Row("open-read", "open, read and close, read-only", through(read_only, "small", open_read), 1.25, 1.1),
    Row("stat", "stat, read-only", through(read_only, "small", stat), 1.2, 1.1),
    Row(
        "walk-mixed",
        "warm walk and read of a read grant, beside a write grant",
        through(beside_workspace, "small", walk),
        2.5,
        1.1,
    ),
    Row(
        "walk-first",
        "first walk and read in a new mount",
        lambda bench: {filesystem: first_walk(bench, filesystem) for filesystem in FILESYSTEMS},
        5,
        2,
        ahead_of=FUSE_PEERS,
    ),
    Row(
        "big-read-ro",
        "warm sequential read of {big_file_mib} MiB, read-only",
        through(read_only, "big", big_read),
        ahead_of=FUSE_PEERS,
        unit=THROUGHPUT,
    ),
    Row(
        "big-read",
        "warm sequential read of {big_file_mib} MiB under a write grant",
        through(writable, "big", big_read, BOTH_WAYS),
        0.9,
        0.98,
        unit=THROUGHPUT,
    ),
    Row(
        "big-write",
        "sequential write of {big_file_mib} MiB and close, without fsync",
        through(writable, None, big_write, BOTH_WAYS),
        0.9,
        0.98,
        unit=THROUGHPUT,
    ),
    Row("unpack", "tar -x of {small_files:,} files", through(writable, None, unpack), goal=1.5, ahead_of=FUSE_PEERS),
    Row(
        "git-status",
        "warm git status of {large_tree_files:,} files under a write grant",
        # Each side's index holds its own inode numbers, so .git cannot be compared.
        through(writable, "repository", git_status, hashed="d000"),
        goal=1.1,
        ahead_of=FUSE_PEERS,
    ),
    Row(
        "c-build",
        "compile and link {c_files} C files",
        through(writable, "c_project", c_build),
        goal=1.02,
        ahead_of=FUSE_PEERS,
    ),
    Row("grep", "warm grep -r of {large_tree_files:,} files, read-only", through(read_only, "repository", grep)),
    Row(
        "python-imports",
        "warm imports from Python's library, read-only",
        through(read_only, "python_library", python_imports),
    ),
]
