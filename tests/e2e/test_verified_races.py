"""Verified skills while the host changes them, the worker dies, or the files are large."""

import hashlib
import mmap
import os
import random
import shutil
import threading
from contextlib import contextmanager

import pytest
from harness import fails, wait_until
from harness.digests import LIST, VERIFIED, VERIFIED_WRITABLE, approve
from harness.servers import MIB, Server, figure, sized

READER = """
import errno, mmap, random
def read_once(path, way):
    with open(path, 'rb', buffering=0) as file:
        if way == 1:
            os.posix_fadvise(file.fileno(), 0, 0, os.POSIX_FADV_DONTNEED)
        if way == 2:
            os.listdir(os.path.dirname(path))
        if way != 3:
            return file.readall()
        # The kernel copies from the mapping, so a page that is refused is EFAULT and not SIGBUS.
        mapping = mmap.mmap(file.fileno(), 0, prot=mmap.PROT_READ)
        with mapping, open(os.memfd_create('copy'), 'r+b', 0) as copy:
            if copy.write(mapping) < len(mapping):
                raise OSError(errno.EFAULT, 'cut short')
            copy.seek(0)
            return copy.readall()

def race(files, wanted):
    generator, counts = random.Random(0), {'approved': 0}
    while counts['approved'] < wanted:
        for path, approved in files.items():
            try:
                outcome = 'approved' if read_once(path, generator.randrange(4)) == approved else 'OTHER BYTES'
            except OSError as error:
                outcome = errno.errorcode[error.errno]
            counts[outcome] = counts.get(outcome, 0) + 1
    return counts
"""


def rewrite(path, data, way):
    if way == "rename":
        draft = path.parent.parent / "draft"
        draft.write_bytes(data)
        draft.replace(path)
    elif way == "mapping" and path.stat().st_size == len(data):
        with open(path, "r+b") as file, mmap.mmap(file.fileno(), 0) as mapping:
            mapping[:] = data
    else:
        path.write_bytes(data)


@contextmanager
def tampering(files):
    """Each file in turn gets other bytes, and then the approved ones again."""
    done = threading.Event()

    def loop():
        generator = random.Random(0)
        while not done.is_set():
            for path, approved in files.items():
                same_size = approved[:-4] + b"EVIL"
                other = generator.choice([same_size, same_size, approved[:100], approved + b"EVIL"])
                for data in (other, approved):
                    rewrite(path, data, generator.choice(["rename", "in place", "mapping"]))
                    done.wait(generator.random() / 1000)

    thread = threading.Thread(target=loop)
    thread.start()
    try:
        yield
    finally:
        done.set()
        thread.join()


@pytest.mark.timeout(sized(60, 1800))
@pytest.mark.parametrize("policy", [VERIFIED, VERIFIED_WRITABLE], ids=["read-only", "writable"])
def test_reads_return_only_approved_bytes_while_the_host_swaps_the_files(isoctl, home, work, policy):
    sizes = [200, 4096, 6000, 6001, 40_000, 300_000]
    files = {home.skills / f"review/{size}": random.Random(size).randbytes(size) for size in sizes}
    for path, data in files.items():
        home.write(path, data)
    approve(home)
    view, server = isoctl.view(policy), Server(isoctl)
    view.exec(READER)
    rounds, counts = [], {}
    with tampering(files):
        while len(rounds) < 4 or "EACCES" not in counts:
            by_name = {str(path): data for path, data in files.items()}
            rounds.append(view.eval("race(files, wanted)", files=by_name, wanted=sized(500, 25_000)))
            counts = {key: sum(each.get(key, 0) for each in rounds) for each in rounds for key in each}
            if len(rounds) == 2:
                server.kill_worker()
    figure(f"reads by outcome: {counts}")
    assert set(counts) <= {"approved", "EACCES", "EFAULT"}
    isoctl.sync()
    assert {path: view.read(path) for path in files} == files
    assert isoctl.status()["server"]["restarts"] == 1


@pytest.mark.parametrize("size", [50_000, 3 * MIB], ids=["small", "large"])
def test_an_open_file_gives_no_other_bytes_after_its_worker_is_killed(isoctl, home, size):
    data = random.Random(size).randbytes(size)
    path = home.write(home.skills / "review/data", data)
    approve(home)
    view, server = isoctl.view(VERIFIED), Server(isoctl)
    held = view.open(path)
    with open(path, "r+b") as file, mmap.mmap(file.fileno(), 0) as mapping:
        mapping[-4:] = b"EVIL"
        if size > MIB:
            assert view.eval("os.pread(fd, 9, 0)", fd=held) == data[:9]
            with fails("EACCES"):
                view.eval("os.pread(fd, 9, at)", fd=held, at=size - 9)
        server.kill_worker()
        with fails("EACCES"):
            view.eval("os.pread(fd, 9, at)", fd=held, at=size - 9)
        mapping[-4:] = data[-4:]
        assert view.read(path) == data
    assert view.eval("os.pread(fd, 9, at)", fd=held, at=size - 9) == data[-9:]
    os.truncate(path, 10)
    isoctl.sync()
    assert view.eval("os.fstat(fd).st_size", fd=held) == size


def test_a_reader_goes_on_when_the_skill_is_deleted_and_copied_again(isoctl, home):
    data = random.Random(0).randbytes(MIB)
    path = home.write(home.skills / "review/data", data)
    approve(home)
    view = isoctl.view(VERIFIED)
    held = view.open(path)
    copy = shutil.copytree(path.parent, home / "copy")
    shutil.rmtree(path.parent)
    isoctl.sync()
    shutil.copytree(copy, path.parent)
    isoctl.sync()
    assert view.eval("os.pread(fd, size, 0)", fd=held, size=MIB) == data


def test_a_walk_with_prefetching_gets_only_approved_files(isoctl, home):
    paths = [home.write(home.skills / f"review/many/{n}", f"file {n}") for n in range(60)]
    approve(home)
    view = isoctl.view(VERIFIED)
    names = view.eval("os.listdir(path)", path=paths[0].parent)
    # Through a mapping that stays open, which raises no event.
    with open(paths[0].with_name(names[30]), "r+b") as file, mmap.mmap(file.fileno(), 0) as mapping:
        mapping[:4] = b"EVIL"
        for name in names:
            allowed = [f"file {name}", "EACCES"] if name == names[30] else [f"file {name}"]
            assert view.attempt("text", paths[0].with_name(name)) in allowed


def test_other_requests_are_answered_while_a_large_file_is_hashed(isoctl, home):
    """No test waits for the whole of this file: the list drops it, and that ends the pass."""
    large = home.write(home.skills / "review/notes/large", "")
    digests = approve(home)
    view, server = isoctl.view(VERIFIED), Server(isoctl)
    os.truncate(large, 4 << 30)
    waiting = isoctl.popen("cat", view.mount / large.relative_to("/"))
    wait_until(lambda: str(large) in server.open_files(), "the pass to begin")
    assert view.text(home.skills / "review/SKILL.md") == "review: first edition"
    assert waiting.poll() is None
    home.write(LIST, b"".join(line for line in digests.read_bytes().splitlines(True) if b"large" not in line))
    assert waiting.wait() == 1


def test_memory_stays_bounded(isoctl, home):
    count, large = sized(240, 2000), sized(32, 1024) * MIB
    paths = [home.write(home.skills / f"review/many/{n}", str(n)) for n in range(count)]
    for path in paths:
        os.truncate(path, 250_000)
    paths.append(home.write(home.skills / "review/large", ""))
    os.truncate(paths[-1], large)
    digests = {path: hashlib.sha256(path.read_bytes()).hexdigest() for path in paths}
    home.write(LIST, "".join(f"{digest}  {path}\n" for path, digest in digests.items()))
    view, server = isoctl.view(VERIFIED), Server(isoctl)
    before = server.pss()
    view.exec("for path in paths: os.stat(path)", paths=[str(path) for path in paths])
    growth = server.pss() - before
    figure(f"{growth / MIB:.0f} MiB for {(count * 250_000 + large) / MIB:.0f} MiB of verified files")
    assert server.is_sanitized() or growth < 44 * MIB
