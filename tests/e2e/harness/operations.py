"""Random file operations, as expressions for a Client whose working directory is the tree under test."""

import os

SUPPORT = """
import hashlib, stat
fds = {}

def reopen(slot, path, flags, mode):
    fd = os.open(path, flags, mode)
    release(slot)
    fds[slot] = fd

def release(slot):
    if slot in fds:
        os.close(fds.pop(slot))

def fd(slot):
    return fds.get(slot, 999)

def digest(data):
    return len(data), hashlib.sha1(data).hexdigest()

def facts(status):
    # The clock differs between the two trees, so only a time that was set is compared.
    mtime = status.st_mtime_ns if status.st_mtime < 10**9 else "now"
    return stat.filemode(status.st_mode), status.st_nlink, stat.S_ISDIR(status.st_mode) or status.st_size, mtime

def poke(fd, offset, data):
    status = os.fstat(fd)
    return store_mapped(fd, offset, data) if offset + len(data) <= status.st_size else "too short"
"""

# How often each is drawn, against the others.
TEMPLATES = {
    "reopen({slot}, {path}, {flags}, {mode})": 10,
    "reopen({slot}, {path}, os.O_RDWR | os.O_CREAT, 0o644)": 6,
    "release({slot})": 1,
    "os.write(fd({slot}), {data})": 6,
    "os.pwrite(fd({slot}), {data}, {offset})": 4,
    "digest(os.read(fd({slot}), {length}))": 3,
    "digest(os.pread(fd({slot}), {length}, {offset}))": 4,
    "digest(read({path}))": 5,
    "os.lseek(fd({slot}), 0, os.SEEK_END) if stat.S_ISREG(os.fstat(fd({slot})).st_mode) else None": 1,
    "os.ftruncate(fd({slot}), {offset})": 2,
    "os.truncate({path}, {offset})": 2,
    "fallocate(fd({slot}), {allocation}, {offset}, {length})": 2,
    "os.copy_file_range(fd({slot}), fd({other_slot}), {length}, 0, {offset})": 2,
    "poke(fd({slot}), {offset}, {data})": 3,
    "os.fsync(fd({slot}))": 0.2,
    "os.mkdir({path}, {mode} | 0o100)": 5,
    "os.rmdir({path})": 2,
    "os.unlink({path})": 4,
    "rename2({path}, {other_path}, {rename_flags})": 7,
    "os.link({path}, {other_path}, follow_symlinks=False)": 4,
    "os.symlink({other_path}, {path})": 1.5,
    "os.readlink({path})": 1,
    "os.chmod({path}, {mode} | 0o100)": 2,
    "os.fchmod(fd({slot}), {mode} | 0o100)": 1,
    "os.utime({path}, ns=({time}, {time}), follow_symlinks=False)": 2,
    "os.utime(fd({slot}), ns=({time}, {time}))": 1,
    "facts(os.stat({path}))": 4,
    "facts(os.lstat({path}))": 4,
    "facts(os.fstat(fd({slot})))": 4,
    "os.path.samestat(os.lstat({path}), os.fstat(fd({slot})))": 2,
    "os.access({path}, {access})": 2,
    "sorted(os.listdir({path}))": 2,
    "sorted(os.listdir('.'))": 1,
    "os.setxattr({path}, {attribute}, b'%d' % {time}, {attribute_flags})": 2,
    "os.getxattr({path}, {attribute})": 1,
    "os.getxattr(fd({slot}), {attribute})": 1,
    "sorted(os.listxattr({path}))": 1,
    "os.removexattr({path}, {attribute})": 1,
}
OPEN_FLAGS = {os.O_CREAT: 0.5, os.O_EXCL: 0.1, os.O_TRUNC: 0.15, os.O_APPEND: 0.2, os.O_NOFOLLOW: 0.1}


def random_path(random):
    return repr("/".join(random.choices("abcd", k=random.choice([1, 1, 1, 1, 2, 2, 3]))))


def random_operation(random, modes):
    flags = random.choice([os.O_RDONLY, os.O_WRONLY, os.O_RDWR, os.O_RDWR])
    flags += sum(flag for flag, chance in OPEN_FLAGS.items() if random.random() < chance)
    return random.choices(list(TEMPLATES), TEMPLATES.values())[0].format(
        path=random_path(random),
        other_path=random_path(random),
        slot=random.randrange(4),
        other_slot=random.randrange(4),
        flags=flags,
        mode=oct(random.choice(modes)),
        data=f"{random.randbytes(1)!r} * {random.choice([1, 100, 4096, 5000, 140_000])}",
        offset=random.choice([0, 1, 100, 4095, 4096, 10_000, 150_000]),
        length=random.choice([1, 100, 4096, 200_000]),
        allocation=random.choice([0, "KEEP_SIZE", "KEEP_SIZE | PUNCH_HOLE"]),
        rename_flags=random.choice([0, 0, "NOREPLACE", "EXCHANGE"]),
        time=random.randrange(10**17),
        access=random.choice(["os.F_OK", "os.R_OK", "os.W_OK", "os.X_OK"]),
        attribute=repr(random.choice(["user.one", "user.two"])),
        attribute_flags=random.choice([0, 0, "os.XATTR_CREATE", "os.XATTR_REPLACE"]),
    )
