"""An ordinary user's machine, with the home at /home/tester, a project in ~/src/org/app and no network."""

import os
import shutil
from pathlib import Path
from subprocess import PIPE
from types import SimpleNamespace

import pytest

from .home import USER, Home
from .isoctl import Isoctl, Result

HOME = Path("/home/tester")
PROJECT = "src/org/app"
# The cache of tests/tools/install, where tests/tools/run names it.
TOOLS = Path(os.environ["ISOVIEW_TOOLS"]) if os.environ.get("ISOVIEW_TOOLS") else None
OFFLINE = ["/usr/bin/unshare", "--net", "/bin/sh", "-ec", '/bin/ip link set lo up; exec "$@"', "sh"]


class Developer:
    def __init__(self, isoctl, machine, home):
        self.isoctl, self.machine, self.home = isoctl, machine, home
        home.write(".gitconfig", "[user]\nname = Tester\nemail = tester@example.org\n[init]\ndefaultBranch = main\n")
        home.write(".config/git/ignore", "*.ignored\n")
        for name in (".bashrc", ".profile", ".zshrc"):
            home.write(name, "export TOKEN=made-up\n")

    def add_toolchain(self, name):
        """Mount an installed toolchain at ~/NAME. What a job writes there does not reach the cache."""
        upper, work = (self.home.directory(f"../{part}/{name}") for part in ("upper", "work"))
        self.home.directory(name)
        options = f"lowerdir={TOOLS / 'home' / name},upperdir={upper},workdir={work}"
        self.machine.sh('mount -t overlay -o "$1" overlay "$2"', options, HOME / name)
        search_path = [str(HOME / part) for part in (TOOLS / "path" / name).read_text().split()]
        self.isoctl.env["PATH"] = ":".join([*search_path, self.isoctl.env["PATH"]])

    def new_project(self, files):
        shutil.rmtree(self.home / PROJECT, ignore_errors=True)
        self.home.directory(PROJECT)
        for name, text in files.items():
            self.home.write(f"{PROJECT}/{name}", text)
        self.native("git init -q").ok()

    def native(self, script, wrapper=()):
        process = self.isoctl.popen(*wrapper, "bash", "-ec", script, cwd=HOME / PROJECT, stdout=PIPE, stderr=PIPE)
        streams = process.communicate()
        return Result(process.returncode, *map(os.fsdecode, streams))

    def confined(self, script, profile="dev", flags=()):
        run = [self.isoctl.program, "run", "-s", "job", "--profile", profile, *flags, "--"]
        return self.native(script, run)


@pytest.fixture(name="developer")
def developer_fixture(top, machine, installed):
    home = Home(top, linked=False, uid=USER)
    os.chown(top, USER, USER)
    machine.admit(USER, HOME)
    machine.sh('mount -t tmpfs -o mode=755 homes /home; mkdir "$2"; mount --bind "$1" "$2"', home.path, HOME)
    launcher = [*machine.launcher, *OFFLINE, *machine.become(USER)]
    with Isoctl(installed, launcher, top, SimpleNamespace(path=HOME), set()) as isoctl:
        isoctl.env.update(USER="tester", SHELL="/bin/bash", TERM="xterm")
        yield Developer(isoctl, machine, home)
