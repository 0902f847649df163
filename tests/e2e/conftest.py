"""Fixtures of the end-to-end tests. README.md, beside this file, shows how to use them."""

import os
import shutil
import subprocess
import tempfile
import zlib
from collections import defaultdict
from contextlib import ExitStack
from pathlib import Path

import pytest

pytest.register_assert_rewrite("harness")

from harness import BUILD, SETTING_WORDS, USER, Home, Isoctl, Machine  # noqa: E402
from harness.developer import TOOLS, developer_fixture  # noqa: E402,F401
from harness.handoff import handoff_fixture  # noqa: E402,F401
from harness.leaks import remove_leftovers  # noqa: E402
from harness.network import Network  # noqa: E402

collect_ignore = [] if TOOLS else ["test_agents.py", "test_wrap_programs.py"]


def pytest_configure():
    if os.geteuid() != 0:
        raise pytest.UsageError("the end-to-end tests need root; tests/run calls sudo for you")
    if not (BUILD / "isoctl").exists():
        raise pytest.UsageError(f"there is no isoctl in {BUILD}; use tests/run, or set ISOVIEW_BUILD")
    os.umask(0o022)


def mark_all_but_one(groups, marker):
    """Which one is left differs from group to group."""
    for group in groups.values():
        del group[zlib.crc32(group[0].name.encode()) % len(group)]
        for item in group:
            item.add_marker(marker)


@pytest.hookimpl(tryfirst=True)
def pytest_collection_modifyitems(items):
    """Mark all but one setting of each test as `repeat`, and of the rest all but one row of each table as `row`."""
    groups, tables = defaultdict(list), defaultdict(list)
    for item in items:
        if hasattr(item, "callspec") and "setting" in item.callspec.params:
            others = [id(value) for name, value in item.callspec.params.items() if name != "setting"]
            groups[(item.function, *others)].append(item)
    mark_all_but_one(groups, "repeat")
    for item in items:
        if not item.get_closest_marker("repeat"):
            tables[item.function].append(item)
    mark_all_but_one(tables, "row")


def public_directory(parent):
    path = Path(tempfile.mkdtemp(prefix="isoview-e2e-", dir=parent)).resolve()
    path.chmod(0o755)
    return path


@pytest.fixture(scope="session")
def installed():
    """The path of an installed isoctl that every uid can reach, which the build directory may not be."""
    stage = public_directory("/var/tmp")
    subprocess.run(["meson", "install", "-C", BUILD, "--no-rebuild", "--quiet", "--destdir", stage], check=True)
    yield next(stage.glob("**/bin/isoctl"))
    shutil.rmtree(stage)


@pytest.fixture
def setting(request):
    """The words that @settings gave this run of the test."""
    words = set(getattr(request, "param", "open").split("-"))
    assert words <= SETTING_WORDS
    return words


@pytest.fixture
def top(setting):
    """The directory that holds everything of one test. A mount or process of it that is left fails the test."""
    path = public_directory("/tmp" if "tmp" in setting else "/var/tmp")
    yield path
    leftovers = remove_leftovers(path)
    shutil.rmtree(path)
    assert not leftovers, f"left behind: {leftovers}"


@pytest.fixture
def cleanup(top):
    """An ExitStack that unwinds before the check for leftovers."""
    with ExitStack() as stack:
        yield stack


@pytest.fixture
def home(top, setting):
    return Home(top, linked="link" in setting, uid=USER if "user" in setting else 0)


@pytest.fixture
def work(home):
    """~/work, empty: what the policy WORK of harness.workspace grants for writing."""
    return home.directory("work")


@pytest.fixture
def machine(top, cleanup):
    """A private mount namespace. In a test that asks for it, isoctl runs there."""
    return cleanup.enter_context(Machine(top))


@pytest.fixture
def network(isoctl, machine):
    """A network namespace that has only loopback. In a test that asks for it, isoctl runs there."""
    return Network(isoctl, machine)


@pytest.fixture
def isoctl(request, top, home, setting, cleanup):
    program, launcher = BUILD / "isoctl", []
    if "user" in setting:
        program = request.getfixturevalue("installed")
        launcher = request.getfixturevalue("machine").admit(USER, home.path)
        os.chown(top, USER, USER)
    elif "machine" in request.fixturenames:
        launcher = request.getfixturevalue("machine").launcher
    with Isoctl(program, launcher, top, home, setting) as wrapper:
        yield wrapper
