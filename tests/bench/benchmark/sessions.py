"""A project in an account's home, and the ways to start a sandbox in it that are compared."""

import shutil
import tempfile
from collections.abc import Callable, Iterator
from contextlib import AbstractContextManager, contextmanager
from dataclasses import dataclass, replace
from pathlib import Path

from .accounts import ROOT, USER, Account
from .commands import run
from .model import Probe, Row, Sample, Sides
from .mounts import NO_PASSTHROUGH
from .workbench import Workbench

BWRAP, DEV, NO_PROFILE = "bwrap", "isoview", "isoview-no-profile"
RECORDING = "isoview-record"
WITH_AND_WITHOUT_PROFILE = (BWRAP, DEV, NO_PROFILE)
BUBBLEWRAP = "bwrap --unshare-all --die-with-parent --proc /proc --dev /dev --tmpfs /tmp".split()
PROFILE = ("--profile", "dev")
CACHES = (".cache", ".npm")
OPTIONS = {
    BWRAP: " ".join(BUBBLEWRAP) + ", with binds for the system directories and for what the row works on",
    "session-*, job-*": "isoview is isoctl run --profile dev, in a git repository; *-user is as an ordinary user",
    RECORDING: "isoctl run --profile dev --record",
    NO_PROFILE: "isoctl run, with --write for the project and the caches",
}


def bubblewrap(read_only: list[Path]) -> list[object]:
    command: list[object] = [*BUBBLEWRAP]
    for path in [*map(Path, ("/usr", "/bin", "/lib", "/lib64")), *read_only]:
        if path.is_symlink():
            command += ["--symlink", path.readlink(), path]
        elif path.exists():
            command += ["--ro-bind", path, path]
    return command


@dataclass(frozen=True)
class Session:
    """How one side starts a new sandbox in the project."""

    bench: Workbench
    account: Account
    side: str
    project: Path
    read_only: tuple[Path, ...] = ()

    @property
    def caches(self) -> list[Path]:
        return [self.account.home / name for name in CACHES]

    @property
    def launcher(self) -> list[object]:
        writable = [self.project, *self.caches]
        if self.side == BWRAP:
            binds = [word for path in writable for word in ("--bind", path, path)]
            return [*bubblewrap([Path("/etc"), *self.read_only]), *binds, "--"]
        grants = [f"--write={path}" for path in writable] if self.side == NO_PROFILE else PROFILE
        flags = ["--record"] if self.side == RECORDING else []
        return [self.bench.isoctl, "run", *grants, *flags, *(f"--read={path}" for path in self.read_only), "--"]

    @property
    def env(self) -> dict[str, str]:
        return self.account.env | ({"ISOVIEW_PASSTHROUGH": "off"} if self.side == NO_PASSTHROUGH else {})

    def on_host(self, *command: object) -> str:
        return run(*self.account.become, *command, cwd=self.project, env=self.env)

    def empty(self, *directories: Path) -> None:
        for directory in directories:
            if directory.exists():
                shutil.rmtree(directory)
            directory.mkdir()
            self.account.own(directory)

    def time_whole(self, runs: int, *command: object) -> Sample:
        """Seconds for a command on the host, such as a sandbox from its start to its end."""
        return Sample.parse(self.on_host(self.bench.loops, "command", 0, runs, *command))

    def time_inside(self, *arguments: object) -> Sample:
        """Run one mode of loops.c in a new sandbox, whose start is not timed."""
        return Sample.parse(self.on_host(*self.launcher, "./loops", *arguments))


Work = Callable[[Session], AbstractContextManager[Probe]]
Fill = Callable[[Workbench, Path], None]


def create_project(bench: Workbench, account: Account, fill: Fill | None) -> Path:
    project = Path(tempfile.mkdtemp(prefix="project-", dir=account.home))
    if fill:
        fill(bench, project)
    shutil.copy(bench.loops, project)
    run("git", "init", project, env=bench.env)
    account.own(project)
    return project


def for_both_accounts(
    name: str, title: str, work: Work, sides: tuple[str, ...], fill: Fill | None = None, **fields: object
) -> list[Row]:
    """A row as root, and the same as an ordinary user. The sides of each take turns in one project."""

    @contextmanager
    def probe(session: Session) -> Iterator[Probe]:
        session.empty(*session.caches)
        with work(session) as ready:
            yield ready

    def sides_of(account_name: str, names: tuple[str, ...]) -> Callable[[Workbench], Sides]:
        def create(bench: Workbench) -> Sides:
            account = bench.accounts[account_name]
            project = create_project(bench, account, fill)
            return {side: probe(Session(bench, account, side, project)) for side in names}

        return create

    row = Row(name, f"{title}, as root", sides_of(ROOT, sides), **{"baseline": BWRAP, **fields})
    # An ordinary user never has passthrough.
    user_sides = sides_of(USER, tuple(side for side in sides if side != NO_PASSTHROUGH))
    ahead_of = tuple(side for side in row.ahead_of if side != NO_PASSTHROUGH)
    return [row, replace(row, name=f"{name}-user", title=f"{title}, as a user", sides=user_sides, ahead_of=ahead_of)]
