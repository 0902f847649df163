"""With passthrough, a small text file that is only read comes from the view's cache. No other file does."""

import os
import re
import time

import pytest
from harness import ALPHA, settings, wait_until
from harness.workspace import WORK, enter

TEXT = b"first edition\n"
KERNEL = tuple(map(int, re.findall(r"\d+", os.uname().release)[:2]))


@pytest.fixture
def view(isoctl, work):
    client = enter(isoctl)
    if not isoctl.status()["server"]["passthrough"]:
        pytest.skip("the kernel gives no passthrough")
    client.exec("import mmap; os.chdir(work)", work=work)
    return client


def all_closed(isoctl):
    wait_until(lambda: isoctl.status()["server"]["open_handles"] == 0, "the last RELEASE")


def read_often(isoctl, view, file, content=TEXT):
    file.write_bytes(content)
    # A file that changed within the last clock tick could change again unnoticed.
    time.sleep(0.03)
    for _ in range(3):
        assert view.read(file) == content
        all_closed(isoctl)


def uses_passthrough(isoctl, file):
    """Ends the write grant, to see which open files are beyond its reach."""
    result = isoctl.json("update", ALPHA, "-p", isoctl.policy({**WORK, "deny": str(file)}))
    return [entry["path"] for entry in result["not_revoked"]] == [str(file)]


@pytest.mark.parametrize(
    "content, flags, expected",
    [
        pytest.param(TEXT, os.O_RDONLY, False, id="text"),
        pytest.param(TEXT, os.O_RDWR, True, id="writer"),
        pytest.param(TEXT * 5000, os.O_RDONLY, True, id="large"),
        pytest.param(b"SQLite format 3\0" + TEXT, os.O_RDONLY, True, id="database"),
        pytest.param(TEXT * 100 + b"\0", os.O_RDONLY, True, id="late-nul"),
        pytest.param(b"", os.O_RDONLY, True, id="empty"),
    ],
)
def test_which_files_use_passthrough(isoctl, view, work, content, flags, expected):
    read_often(isoctl, view, work / "file", content)
    view.open("file", flags)
    assert uses_passthrough(isoctl, work / "file") is expected


@pytest.mark.skipif(KERNEL < (6, 11), reason="only a later kernel is safe to store into")
@settings("open", "open-nopass")
def test_the_first_open_brings_a_small_file_into_the_cache(isoctl, work):
    (work / "file").write_bytes(TEXT)
    time.sleep(0.03)
    view = enter(isoctl)
    view.exec("os.chdir(work)", work=work)
    fd = view.open("file")
    with isoctl.server_paused():
        assert view.eval("os.pread(fd, size, 0)", fd=fd, size=len(TEXT)) == TEXT
    (work / "file").write_bytes(b"later")
    wait_until(lambda: view.eval("os.pread(fd, 99, 0)") == b"later", "the host's write")
    assert not uses_passthrough(isoctl, work / "file")


@pytest.mark.parametrize("later", [b"later edition\n", b"short", b"a much longer edition"], ids=len)
def test_the_next_open_sees_the_hosts_write_at_once(isoctl, view, work, later):
    read_often(isoctl, view, work / "file")
    (work / "file").write_bytes(later)
    assert view.read("file") == later
    read_often(isoctl, view, work / "file", b"third edition\n")


def test_a_cached_reader_sees_writes_of_both_sides(isoctl, view, work):
    read_often(isoctl, view, work / "file")
    fd = view.open("file")
    view.write("file", b"the session's")
    assert view.eval("os.pread(fd, 99, 0)", fd=fd) == (work / "file").read_bytes() == b"the session's"
    (work / "file").write_bytes(b"the host's")
    wait_until(lambda: view.eval("os.pread(fd, 99, 0)") == b"the host's", "the host's write")


def test_a_writer_maps_the_hosts_pages_of_a_file_that_was_cached(isoctl, view, work):
    read_often(isoctl, view, work / "file")
    view.exec("pages = mmap.mmap(fd, 0); pages[:5] = b'later'", fd=view.open("file", os.O_RDWR))
    assert (work / "file").read_bytes() == b"later edition\n"
    view.exec("pages.close(); os.close(fd)")
    time.sleep(0.03)
    for _ in range(3):
        all_closed(isoctl)
        assert view.read("file") == b"later edition\n"
