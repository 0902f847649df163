"""System calls that os lacks or makes wordy. A Client runs this text, so it imports nothing of the harness."""

import ctypes
import errno
import fcntl
import mmap
import os
import struct

libc = ctypes.CDLL(None, use_errno=True)
AT_FDCWD = -100
NOREPLACE, EXCHANGE, WHITEOUT = 1, 2, 4
KEEP_SIZE, PUNCH_HOLE = 1, 2
FLOCK = "hhqqi4x"


def checked(result):
    if result < 0:
        raise OSError(ctypes.get_errno(), os.strerror(ctypes.get_errno()))


def rename2(source, target, flags):
    checked(libc.renameat2(AT_FDCWD, os.fsencode(source), AT_FDCWD, os.fsencode(target), flags))


def fallocate(fd, mode, offset, length):
    checked(libc.fallocate(fd, mode, ctypes.c_long(offset), ctypes.c_long(length)))


def store_mapped(fd, offset, data):
    with mmap.mmap(fd, 0) as mapping:
        mapping.seek(offset)
        mapping.write(data)
        mapping.flush()


def lock(fd, kind, start=0, length=0, command=fcntl.F_SETLK):
    """Take or test a POSIX lock of kind "RD", "WR" or "UN". Returns the kind, start and length of the answer."""
    kinds = {"RD": fcntl.F_RDLCK, "WR": fcntl.F_WRLCK, "UN": fcntl.F_UNLCK}
    answer = struct.unpack(FLOCK, fcntl.fcntl(fd, command, struct.pack(FLOCK, kinds[kind], 0, start, length, 0)))
    return list(kinds)[list(kinds.values()).index(answer[0])], answer[2], answer[3]


def outcome(source):
    """The value of an expression, or else the name of its errno."""
    try:
        return eval(source)
    except OSError as error:
        return errno.errorcode[error.errno]
