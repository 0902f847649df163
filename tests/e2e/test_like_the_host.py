"""Birth times, O_TMPFILE, access(), and opening a name that is replaced all the time."""

import os
import threading
import time

import pytest
from harness import USER, fails, settings, wait_until
from harness.workspace import enter, every_writer

POLICY = {"write": "~/work", "read": "~/shelf", "deny": "**/.env"}
UNNAMED = os.O_TMPFILE | os.O_RDWR
NAME_IT = "checked(libc.linkat(AT_FDCWD, b'/proc/self/fd/%d' % fd, AT_FDCWD, os.fsencode(path), 0x400))"


@settings("run", "run-user")
@pytest.mark.parametrize("key", ["read", "write"])
def test_birth_times_are_the_hosts(isoctl, home, key):
    file = home.write("shelf/file")
    stat = ["stat", "-c", "%w %y %s %f %h", file, file.parent]
    expected = isoctl.host(*stat).ok()
    assert not expected.startswith("-"), "this filesystem keeps no birth times"
    # The second time it comes from the kernel's cache.
    assert isoctl.sh('"$@"; "$@"', *stat, policy={key: "~/shelf"}).ok() == expected * 2
    assert isoctl.run("stat", "-c", "%w", home.path, policy={key: "~/shelf"}).ok() == "-\n"


@every_writer
def test_an_unnamed_file_is_written_and_read(isoctl, work):
    view = enter(isoctl)
    fd = view.open(work, UNNAMED)
    assert view.eval("os.write(fd, b'content'), os.pread(fd, 9, 0)", fd=fd) == (7, b"content")
    view.exec("os.fchmod(fd, 0o640); os.ftruncate(fd, 4)")
    status = view.eval("os.fstat(fd)")
    assert (status.st_nlink, status.st_size, status.st_mode) == (0, 4, 0o100640)
    assert view.list(work) == os.listdir(work) == []
    view.exec("os.close(fd)")
    wait_until(lambda: isoctl.status()["server"]["open_handles"] == 0, "the RELEASE")


@settings("run", "run-nopass", "run-user", "run-owner")
def test_an_unnamed_file_is_given_a_name_under_the_policy(isoctl, home, work, setting):
    shelf = home.directory("shelf")
    view = enter(isoctl, POLICY)
    view.exec("os.write(fd, b'first')", fd=view.open(work, UNNAMED))
    for path, error in ((work / ".env", "EACCES"), (shelf / "file", "EROFS")):
        with fails(error):
            view.exec(NAME_IT, path=path)
    view.exec(NAME_IT, path=work / "file")
    assert view.read(work / "file") == b"first" and view.eval("os.fstat(fd).st_nlink") == 1
    view.exec("os.write(fd, b', second')")
    assert view.read(work / "file") == (work / "file").read_bytes() == b"first, second"
    assert (work / "file").stat().st_uid == (USER if setting & {"user", "owner"} else 0)
    with fails("ENOENT"):
        view.exec(NAME_IT, fd=view.open(work, UNNAMED | os.O_EXCL), path=work / "never")
    for directory, error in ((shelf, "EROFS"), (home.path, "EACCES")):
        with fails(error):
            view.open(directory, UNNAMED)


@settings("run", "run-user", "open-user")
def test_access_knows_what_is_read_only(isoctl, home, work):
    files = home.write("shelf/file"), home.write("work/file")
    view = enter(isoctl, POLICY)
    assert [view.eval("os.access(path, os.W_OK)", path=file) for file in files] == [False, True]


@settings("open", "run-nopass", "run-user")
@pytest.mark.parametrize("policy", [{"read": "~/shelf"}, POLICY, {"write": "~/shelf"}], ids=["ro", "read", "write"])
def test_a_name_that_is_replaced_all_the_time_always_opens(isoctl, home, work, policy):
    file, link, stop = home.write("shelf/file"), home / "shelf/link", threading.Event()
    link.symlink_to("file")

    def replace():
        while not stop.is_set():
            new = file.with_name("new")
            new.touch(0o644)
            os.chown(new, home.uid, home.uid)
            new.rename(file)
            new.symlink_to("file")
            new.rename(link)
            time.sleep(0.0005)

    view, thread = enter(isoctl, policy), threading.Thread(target=replace)
    flags = [os.O_RDONLY, os.O_RDWR if policy.get("write") == "~/shelf" else os.O_RDONLY]
    thread.start()
    try:
        view.exec("for n in range(3000): os.close(os.open(path, flags[n % 2])); os.stat(path)", path=file, flags=flags)
        view.exec("for n in range(1000): os.readlink(path)", path=link)
    finally:
        stop.set()
        thread.join()
