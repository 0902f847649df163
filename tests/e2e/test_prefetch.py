"""Files that were pushed into the kernel's cache ahead of a reader change and close like any other."""

import os
import signal

import pytest
from harness import ALPHA, settings, wait_until
from harness.load import Load
from harness.servers import Server, sized
from harness.workspace import CALLS

COUNT, LEAD = 40, 4
SHELF = {"read": "~/shelf"}

# mincore() asks the cache and not the server.
IS_CACHED = """
def is_cached(fd):
    libc.mmap.restype = ctypes.c_void_p
    page, answer = ctypes.c_void_p(libc.mmap(None, 1, mmap.PROT_READ, mmap.MAP_SHARED, fd, 0)), ctypes.c_ubyte()
    checked(libc.mincore(page, 1, ctypes.byref(answer)))
    libc.munmap(page, 1)
    return bool(answer.value & 1)
"""


class Reader:
    """Has every file of ~/shelf open, and has read the first few. The others are cached without having been read."""

    def __init__(self, isoctl, home, view=None):
        for number in range(COUNT):
            home.write(f"shelf/{number}", "first edition")
        self.view = view = view or isoctl.enter(SHELF)
        view.exec(CALLS + IS_CACHED + "os.chdir(shelf); names = os.listdir()", shelf=home / "shelf")
        view.exec("fds = [os.open(name, os.O_RDONLY) for name in names]")
        view.exec("for fd in fds[:lead]: os.read(fd, 99)", lead=LEAD)
        wait_until(lambda: view.eval("all(map(is_cached, fds))"), "the prefetch")
        self.ahead = [home / "shelf" / name for name in view.eval("names[lead:]")]

    def by_descriptor(self):
        return set(self.view.eval("[outcome(f'os.pread({fd}, 99, 0)') for fd in fds[lead:]]"))

    def by_name(self):
        return {self.view.attempt("read", path) for path in self.ahead}


@pytest.fixture(params=["same-worker", "next-worker"])
def reader(request, isoctl, home):
    reader = Reader(isoctl, home)
    if request.param == "next-worker":
        Server(isoctl).kill_worker()
    return reader


@pytest.mark.parametrize("text", [b"later edition", b"short", b"a much longer edition"], ids=len)
def test_a_change_in_place_shows(isoctl, reader, text):
    for path in reader.ahead:
        path.write_bytes(text)
    wait_until(lambda: reader.by_name() == reader.by_descriptor() == {text}, "the change")


def test_a_replaced_file_shows(isoctl, home, reader):
    for path in reader.ahead:
        home.write(path, "later edition")
    isoctl.sync()
    assert reader.by_name() == {b"later edition"}
    assert reader.by_descriptor() <= {b"first edition", "ESTALE"}


@pytest.mark.parametrize("policy", [{}, {**SHELF, "deny": "~/shelf/*"}], ids=["dropped", "denied"])
def test_a_revoked_file_is_refused(isoctl, reader, policy):
    isoctl("update", ALPHA, "-p", isoctl.policy(policy)).ok()
    assert reader.by_descriptor() == reader.by_name() == {"EACCES"}


def test_a_closed_view_gives_nothing(isoctl, reader):
    isoctl("close", ALPHA).ok()
    assert reader.by_descriptor() == {"ENOTCONN"}


def test_prefetching_goes_on_after_the_keeper_has_fallen_behind(isoctl, home):
    for number in range(1000):
        home.write(f"heap/{number}")
    view, server = isoctl.enter({"read": ["~/shelf", "~/heap"]}), Server(isoctl)
    view.exec("os.chdir(heap); names = os.listdir()", heap=home / "heap")
    os.kill(server.keeper, signal.SIGSTOP)
    try:
        # The notices for these fill the pipe to the keeper.
        for name in view.eval("names[500:]"):
            (home / "heap" / name).touch()
        isoctl.status()
        view.exec("for name in names[:500]: read(name)")
    finally:
        os.kill(server.keeper, signal.SIGCONT)
    isoctl.sync()
    Reader(isoctl, home, view)


@pytest.mark.timeout(600)
@settings("run")
def test_a_prefetch_that_races_with_changes_leaves_nothing_stale(isoctl, home):
    paths = [home.write(f"shelf/{number}", "0") for number in range(200)]
    view, server = isoctl.enter(SHELF), Server(isoctl)
    view.exec("os.chdir(shelf); read_all = lambda _=0: {read(name) for name in os.listdir()}", shelf=home / "shelf")
    load = Load(view, "repeat('walk', read_all)")
    for edition in range(1, sized(10, 500)):
        text = b"%d" % edition * (1 + edition % 3)
        for path in paths:
            with open(os.open(path, os.O_WRONLY), "wb") as file:
                file.write(text)
                file.truncate()
        if edition % 4 == 0:
            server.kill_worker()
        isoctl.sync()
        assert view.eval("read_all()") == {text}
    load.stop()
