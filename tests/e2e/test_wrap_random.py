"""Random command lines, run under bubblewrap alone and under `wrap`. Every path is then compared."""

import json
import os
import shutil
from contextlib import ExitStack
from pathlib import Path
from random import Random

import pytest
from harness import settings
from harness.wrap import SYSTEM, WHOLE_HOST, Wrap

FIRST_SEED = int(os.environ.get("ISOVIEW_SEED", 1))
SEEDS = range(FIRST_SEED, FIRST_SEED + int(os.environ.get("ISOVIEW_SEEDS", 1)))
LINES = 4

DIRECTORIES = [".", "a", "a/a", "a/b[1]", "b[1]", "b[1]/a"]
FILES = ["f", "g *"]
LINKS = {"link": "a", "a/link": "../b[1]"}

# It writes each path's own name, so that the host shows which path led to which of its files.
PROBE = """
import json, os, sys
directories, names = json.load(sys.stdin)
files = [f"{directory}/{name}" for directory in directories for name in names]
def each(paths, action):
    done = {}
    for path in paths:
        try:
            done[path] = action(path)
        except OSError:
            pass
    return done
def read(path):
    with open(path) as file:
        return file.read()
def append(path, flags=0):
    with open(os.open(path, os.O_WRONLY | os.O_APPEND | flags), "w") as file:
        file.write(f"\\n{path}")
def create(path):
    os.makedirs(path, exist_ok=True)
    append(f"{path}/made-{directories.index(path)}", os.O_CREAT | os.O_EXCL)
json.dump({
    "real": each(directories + files, os.path.realpath), "list": each(directories, os.listdir),
    "read": each(files, read), "write": each(files, append), "create": each(directories, create),
}, sys.stdout)
"""


class Comparison:
    """A small tree on the host, in which each file holds its own path."""

    def __init__(self, isoctl, home, random):
        self.isoctl, self.home, self.random, self.root = isoctl, home, random, home / "tree"
        self.sources = [self.root / name for name in DIRECTORIES]
        self.directories = [self.root / name for name in (*DIRECTORIES, *LINKS, "link/a", "new", "a/new")]
        self.directories += [Path("/mnt", name) for name in ("a", "a/a", "a/b[1]", "a/link", "a/new", "new")]
        self.empty, self.void = home.write("empty", ""), home.directory("void")

    def plant(self):
        shutil.rmtree(self.root, ignore_errors=True)
        for path in (directory / name for directory in self.sources for name in FILES):
            self.home.write(path, str(path))
        for name, target in LINKS.items():
            (self.root / name).symlink_to(target)

    def on_host(self):
        """Each line of each file."""
        files = [path for path in self.root.rglob("*") if path.is_file() and not path.is_symlink()]
        return {(str(path), line) for path in files for line in path.read_text().splitlines()}

    def option(self):
        """Bytes stand for a descriptor with that content."""
        choice = self.random.choice
        bind, source, directory = choice(["--bind", "--ro-bind"]), choice(self.sources), choice(self.directories)
        source_file, file = source / choice(FILES), directory / choice([*FILES, "missing"])
        kinds = [
            (8, [bind, source, source]),
            (3, [bind, source_file, source_file]),
            (3, [bind, source, directory]),
            (1, [bind, source_file, file]),
            (1, [f"{bind}-try", directory, directory] if directory.is_relative_to(self.root) else []),
            (3, ["--ro-bind", choice(["/dev/null", self.empty]), file]),
            (1, ["--ro-bind", self.void, directory]),
            (1, ["--tmpfs", directory, "--remount-ro", directory]),
            (2, ["--tmpfs", directory]),
            (1, ["--bind", source, source, bind, source_file, source_file, "--remount-ro", source]),
            (1, ["--dir", directory]),
            (1, ["--symlink", source, "/mnt/new"]),
            (1, [choice(["--bind-data", "--ro-bind-data"]), b"data", file]),
            (1, ["--ro-bind-data", b"", file]),
        ]
        return self.random.choices([words for _, words in kinds], [weight for weight, _ in kinds])[0]

    def run(self, call, line, *command, **options):
        with ExitStack() as stack:
            words, fds = [], []
            for word in line:
                if isinstance(word, bytes):
                    fds.append(os.memfd_create("data"))
                    stack.callback(os.close, fds[-1])
                    os.pwrite(fds[-1], word, 0)
                words.append(fds[-1] if isinstance(word, bytes) else word)
            return call(*words, *command, pass_fds=fds, **options)

    def plain(self, *words, **options):
        return self.isoctl.host("bwrap", *words, **options)

    def line(self):
        """Only options that bubblewrap takes."""
        line = [*self.random.choice([SYSTEM, [*WHOLE_HOST, "--tmpfs", "/mnt"]]), "--cap-drop", "ALL"]
        self.plant()
        for _ in range(self.random.randint(3, 10)):
            longer = line + self.option()
            if self.run(self.plain, longer, "true").status == 0:
                line = longer
            else:
                self.plant()
        return line

    def probe(self, call, line):
        self.plant()
        before = self.on_host()
        paths = json.dumps([self.directories, [*FILES, "missing"]], default=str)
        seen = json.loads(self.run(call, line, "/usr/bin/python3", "-ISBc", PROBE, input=paths).ok())
        assert before <= self.on_host()
        return {**seen, "host": self.on_host() - before}

    def check(self):
        line = self.line()
        denied = self.random.choice([None, None, "**/f", self.random.choice(self.sources[1:])])
        print(f"deny {denied} with {' '.join(map(str, line))}".replace(str(self.home.path), "~"))
        policy = {"deny": str(denied).replace("[", "\\[")} if denied else {}
        plain, wrapped = self.probe(self.plain, line), self.probe(Wrap(self.isoctl, policy), line)

        def is_denied(path):
            return Path(path).name == "f" if denied == "**/f" else denied and Path(path).is_relative_to(denied)

        def is_carved_out(path):
            on_host = [file for file, by in plain["host"] if by == path or str(Path(by).parent) == path]
            return any(map(is_denied, [path, plain["real"][path], plain["read"].get(path, ""), *on_host]))

        # Nothing has opened.
        assert wrapped["read"].items() <= plain["read"].items()
        assert wrapped["write"].keys() <= plain["write"].keys()
        assert wrapped["create"].keys() <= plain["create"].keys()
        assert wrapped["host"] <= plain["host"]
        for path, names in wrapped["list"].items():
            assert set(names) <= set(plain["list"].get(path, [])), path
        assert not any(map(is_denied, [*wrapped["read"].values(), *dict(wrapped["host"])]))

        # Nothing has closed. Only masks, and the placeholders that bubblewrap makes, are empty.
        for path, text in plain["read"].items():
            if text and not is_carved_out(path):
                assert wrapped["read"].get(path) == text, path
                assert (path in wrapped["write"]) == (path in plain["write"]), path
                assert {pair for pair in plain["host"] if pair[1] == path} <= wrapped["host"]
        for path in plain["create"]:
            real = plain["real"][path]
            is_unbound_link = os.path.realpath(real) != real
            assert path in wrapped["create"] or is_carved_out(path) or is_unbound_link, path


@settings("run", "run-tmp-user")
@pytest.mark.parametrize("seed", SEEDS)
def test_a_sandbox_reaches_what_it_did_under_bubblewrap(isoctl, home, setting, seed):
    comparison = Comparison(isoctl, home, Random(f"{seed} {sorted(setting)}"))
    for _ in range(LINES):
        comparison.check()
