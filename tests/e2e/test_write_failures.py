"""When the host's disk fails, the process that wrote is told."""

import os

from harness import fails, settings
from harness.workspace import both_paths, enter


@settings("open", "open-nopass", "run-user")
def test_a_full_disk_is_enospc_until_there_is_room_again(machine, isoctl, home, work):
    machine.sh('mount -t tmpfs -o "size=256k,nr_inodes=8,uid=$2" small "$1"', work, home.uid)
    view = enter(isoctl)
    view.exec("os.chdir(work); fd = os.open('big', os.O_CREAT | os.O_WRONLY); accepted = 0", work=work)
    with fails("ENOSPC"):
        view.exec("for _ in range(100): accepted += os.write(fd, b'x' * 50_000)")
    assert isoctl.host("cat", work / "big").ok() == "x" * view.eval("accepted")
    assert view.eval("os.statvfs('.').f_bavail") == 0
    with fails("ENOSPC"):
        view.exec("fallocate(fd, 0, 0, 1 << 20)")
    with fails("ENOSPC"):
        view.exec("for n in range(10): os.mkdir(str(n))")
    view.exec("os.ftruncate(fd, 0); os.pwrite(fd, b'room', 0)")
    assert isoctl.host("cat", work / "big").ok() == "room"


@both_paths
def test_a_failed_fsync_reaches_the_caller(machine, isoctl, work):
    # The filesystem believes in 32 MiB, but its image can grow to 2 MiB only: writes succeed and write-back fails.
    machine.sh(
        """
        mkdir "$spare/thin"
        mount -t tmpfs -o size=2m thin "$spare/thin"
        truncate -s 32M "$spare/thin/image"
        /usr/sbin/mkfs.ext4 -q -O ^has_journal "$spare/thin/image"
        mount -o loop,errors=continue "$spare/thin/image" "$1"
        """,
        work,
    )
    view = enter(isoctl)
    fd = view.open(work / "file", os.O_CREAT | os.O_WRONLY)
    assert view.eval("os.write(fd, b'x' * (8 << 20))", fd=fd) == 8 << 20
    # Which of the two a loop device reports depends on the kernel's version.
    assert view.eval("outcome('os.fsync(fd)')") in ("EIO", "ENOSPC")
