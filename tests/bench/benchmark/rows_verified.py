"""The rows that compare verified skills with the same skills unverified."""

import hashlib
import json
from collections.abc import Callable, Iterator
from contextlib import AbstractContextManager, contextmanager
from functools import partial
from pathlib import Path

from .fixtures import tree_digest, tree_names, write_file
from .model import Probe, Row, Sample, Sides
from .mounts import view
from .rows_files import open_read
from .workbench import Policy, Workbench

Side = Callable[[Workbench, Policy], AbstractContextManager[Probe]]


def policies(bench: Workbench) -> dict[str, Policy]:
    """Each directory of the small files is one skill."""
    store, directory = bench.fixtures.small, bench.new_directory()
    files = [store / name for name in tree_names(bench.scale.small_files)]
    manifest, digests = directory / "manifest.json", directory / "SHA256SUMS"
    write_file(manifest, json.dumps(sorted({str(file.parent) for file in files})).encode())
    write_file(digests, "".join(f"{sha256(file)}  {file}\n" for file in files).encode())
    skills = {"from": "/*", "within": [store]}
    return {
        "unverified": {"manifest": manifest, "skills": skills},
        "verified": {"manifest": manifest, "skills": {**skills, "digests": digests}},
    }


def sha256(file: Path) -> str:
    return hashlib.sha256(file.read_bytes()).hexdigest()


@contextmanager
def warm_read(bench: Workbench, policy: Policy) -> Iterator[Probe]:
    with view(bench, policy, bench.fixtures.small) as root:
        yield Probe(partial(open_read, bench, root), partial(tree_digest, root))


@contextmanager
def first_walk(bench: Workbench, policy: Policy) -> Iterator[Probe]:
    """A new view for each sample. Opening it, which reads the list, is not timed."""

    def measure() -> Sample:
        with view(bench, policy, bench.fixtures.small) as root:
            return bench.loop("walk", 0, 1, root, ".")

    def digest() -> str:
        with view(bench, policy, bench.fixtures.small) as root:
            return tree_digest(root)

    yield Probe(measure, digest)


def compared(name: str, title: str, side: Side, target: float) -> Row:
    def sides(bench: Workbench) -> Sides:
        return {label: side(bench, policy) for label, policy in policies(bench).items()}

    return Row(name, title, sides, target, baseline="unverified", subject="verified")


ROWS = [
    compared("verified-read", "warm open, read and close of {small_files:,} files of skills", warm_read, 1.1),
    compared("verified-walk-first", "the first walk that reads {small_files:,} files of skills", first_walk, 2),
]
