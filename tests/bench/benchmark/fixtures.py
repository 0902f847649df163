"""The seeded files that the rows work on, each made when a row first asks for it."""

import hashlib
import json
import os
import random
import shutil
import sysconfig
from dataclasses import dataclass, replace
from functools import cached_property
from pathlib import Path

from .commands import run

SMALL_FILE_BYTES = 6000
FILES_PER_DIRECTORY = 50
# Git reads again any file that is as new as its index, which would make a warm `git status` cold.
OLD_TIME = 1_600_000_000
GIT = ("git", "-c", "user.name=benchmark", "-c", "user.email=benchmark@example.invalid", "-c", "gc.auto=0")
C_UNIT = """#include <stdio.h>
#include <stdlib.h>
#include <string.h>
#include "units.h"
int unit{n}(const char *text) {{ return printf("%ld\\n", strtol(text, NULL, 10) * {n} + (long)strlen(text)); }}
"""


@dataclass(frozen=True)
class Scale:
    """The defaults are the sizes that the targets are set for."""

    rounds: int = 3
    # A row that is quick goes on with more rounds until this time is up, since few short samples are mostly noise.
    seconds: int = 5
    small_files: int = 2000
    big_file_mib: int = 256
    large_tree_files: int = 10000
    c_files: int = 50
    skills: int = 1000
    host_changes: int = 1000
    open_sessions: int = 100
    idle_sessions: int = 20
    npm_packages: int = 150
    ts_modules: int = 200
    python_modules: int = 50

    @property
    def is_full(self) -> bool:
        return replace(self, rounds=FULL.rounds, seconds=FULL.seconds) == FULL and self.rounds >= FULL.rounds


FULL = Scale()
QUICK = Scale(
    rounds=3,
    seconds=0,
    small_files=500,
    big_file_mib=32,
    large_tree_files=500,
    c_files=4,
    skills=200,
    host_changes=100,
    open_sessions=10,
    idle_sessions=5,
    npm_packages=20,
    ts_modules=20,
    python_modules=5,
)


def tree_names(count: int) -> list[str]:
    return [f"d{n // FILES_PER_DIRECTORY:03}/f{n:05}.txt" for n in range(count)]


def write_file(path: Path, data: bytes) -> None:
    path.parent.mkdir(parents=True, exist_ok=True)
    path.write_bytes(data)
    os.utime(path, (OLD_TIME, OLD_TIME))


def write_tree(root: Path, count: int, size: int) -> Path:
    generator = random.Random(count)
    for name in tree_names(count):
        write_file(root / name, generator.randbytes(size).hex("\n", 32).encode()[:size])
    return root


def tree_digest(root: Path) -> str:
    """SHA-256 of the names and contents of every file beneath a directory."""
    digest = hashlib.sha256()
    for path in sorted(root.rglob("*")):
        if not path.is_dir():
            with path.open("rb") as file:
                digest.update(bytes(path.relative_to(root)) + hashlib.file_digest(file, "sha256").digest())
    return digest.hexdigest()


class Fixtures:
    def __init__(self, root: Path, scale: Scale, env: dict[str, str]) -> None:
        self.root = root
        self.scale = scale
        self.env = env

    @cached_property
    def small(self) -> Path:
        return write_tree(self.root / "small", self.scale.small_files, SMALL_FILE_BYTES)

    @cached_property
    def archive(self) -> Path:
        path = self.root / "small.tar"
        run("tar", "-cf", path, "-C", self.small, ".")
        return path

    @cached_property
    def big(self) -> Path:
        """A directory that holds one large file, `data`."""
        generator = random.Random(0)
        blocks = (generator.randbytes(1 << 20) for _ in range(self.scale.big_file_mib))
        write_file(self.root / "big/data", b"".join(blocks))
        return self.root / "big"

    @cached_property
    def repository(self) -> Path:
        """A large committed tree, with one changed and one untracked file for `git status` to find."""
        root = write_tree(self.root / "repository", self.scale.large_tree_files, 2000)
        for arguments in (["init"], ["add", "."], ["commit", "-m", "Add the tree"], ["repack", "-ad", "--window=0"]):
            run(*GIT, *arguments, cwd=root, env=self.env)
        for name in (*tree_names(1), "untracked.txt"):
            write_file(root / name, b"changed\n")
        return root

    @cached_property
    def python_library(self) -> Path:
        ignored = shutil.ignore_patterns("test", "config-*", "sitecustomize.py")
        return Path(shutil.copytree(sysconfig.get_path("stdlib"), self.root / "python", ignore=ignored))

    @cached_property
    def c_project(self) -> Path:
        source = self.root / "project/src"
        units = range(self.scale.c_files)
        for n in units:
            write_file(source / f"unit{n}.c", C_UNIT.format(n=n).encode())
        write_file(source / "units.h", "".join(f"int unit{n}(const char *text);\n" for n in units).encode())
        write_file(source / "main.c", b'#include "units.h"\nint main(void) { return unit0("1") < 0; }\n')
        return source.parent

    @cached_property
    def skills(self) -> list[Path]:
        roots = [self.root / f"skills/skill-{n:04}" for n in range(self.scale.skills)]
        for root in roots:
            write_file(root / "SKILL.md", f"# {root.name}\n".encode())
        return roots

    def skills_policy(self, count: int) -> dict[str, object]:
        """The policy keys that grant the first `count` skills through a manifest."""
        manifest = self.root / f"manifests/{count}.json"
        write_file(manifest, json.dumps({"skills": [{"root": str(root)} for root in self.skills[:count]]}).encode())
        return {"manifest": manifest, "skills": {"from": "/skills/*/root", "within": [self.root / "skills"]}}
