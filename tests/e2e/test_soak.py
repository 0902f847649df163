"""The host rearranges a tree and swaps the policy while sessions read it. Refused bytes never lie at a granted path."""

import itertools
import os
import random
import shutil
import time
from concurrent.futures import ThreadPoolExecutor

import pytest
from harness import ALPHA, BETA
from harness.calls import EXCHANGE, rename2
from harness.load import Load
from harness.servers import MIB, Server, figure, sized

SECONDS = sized(2, 600)
SAMPLES = sized(2, 10)
SEED = int(os.environ.get("ISOVIEW_SEED", 1))
PUBLIC, REFUSED = b"public " * 40, b"REFUSED" * 40
DIRECTORIES, FILES = [f"d{n}" for n in range(4)], [f"f{n}" for n in range(6)]
CACHED_DESCRIPTORS = 256

READERS = """
import errno, random
RACES = {errno.ENOENT, errno.EACCES, errno.ESTALE, errno.ENOTDIR, errno.EISDIR, errno.ELOOP, errno.EINVAL}
served = 0

def tolerant(call, *arguments, **options):
    try:
        return call(*arguments, **options)
    except OSError as error:
        assert error.errno in RACES, error

def check(name, dir_fd=None):
    global served
    fd = os.open(name, os.O_RDONLY, dir_fd=dir_fd)
    try:
        data = os.read(fd, 4096)
    finally:
        os.close(fd)
    assert b"REFUSED" not in data, name
    served += bool(data)

def by_path(_):
    tolerant(check, random.choice(paths))

def from_inside(directory):
    fd = os.open(directory, os.O_RDONLY | os.O_DIRECTORY)
    try:
        for name in 3 * (os.listdir(fd) + ["secret", "late"]):
            tolerant(check, name, fd)
    finally:
        os.close(fd)

repeat("by path", by_path)
repeat("from inside", lambda _: tolerant(from_inside, os.path.dirname(random.choice(paths))))
"""


class Churn:
    """Each change leaves ~/tree as it found it."""

    def __init__(self, home):
        self.home, self.random = home, random.Random(SEED)
        self.fill(home / "private", REFUSED)
        self.fill(home / "toggled", PUBLIC)
        for name in DIRECTORIES:
            self.fill(home / "tree" / name, PUBLIC)

    def fill(self, directory, content):
        directory.mkdir(parents=True)
        for name in FILES:
            (directory / name).write_bytes(content)
        (directory / "secret").write_bytes(REFUSED)

    def replace_file(self, directory):
        self.home.write(directory / self.random.choice(FILES), PUBLIC)

    def delete_and_make_again(self, directory):
        shutil.rmtree(directory)
        self.fill(directory, PUBLIC)

    def exchange_directories(self, directory):
        rename2(directory, directory.with_name(self.random.choice(DIRECTORIES)), EXCHANGE)

    def swap_with_link(self, path, target):
        link = path.with_name("link")
        link.symlink_to(os.path.relpath(target, path.parent))
        for _ in range(2):
            rename2(path, link, EXCHANGE)
            os.sched_yield()
        link.unlink()

    def link_directory(self, directory):
        self.swap_with_link(directory, self.home / "private")

    def link_file(self, directory):
        self.swap_with_link(directory / "f0", self.random.choice([self.home / "private/f0", directory / "secret"]))

    def move_out_and_fill(self, directory):
        away = directory.rename(self.home / self.random.choice(["away", "tree/secret"]))
        (away / "late").write_bytes(REFUSED)
        self.fill(directory, PUBLIC)
        shutil.rmtree(away)

    def step(self):
        changes = [self.replace_file, self.delete_and_make_again, self.exchange_directories]
        changes += [self.link_directory, self.link_file, self.move_out_and_fill]
        self.random.choice(changes)(self.home / "tree" / self.random.choice(DIRECTORIES))

    def overwrite_toggled(self, content):
        for name in FILES:
            with open(self.home / "toggled" / name, "r+b") as file:
                file.write(content)


def policies(isoctl, kind):
    narrow = {"read": [], "deny": "**/secret", kind: ["~/tree"]}
    return isoctl.policy({**narrow, "read": [*narrow["read"], "~/toggled"]}), isoctl.policy(narrow)


def one_round(isoctl, churn, sessions):
    """~/toggled holds refused bytes only while no policy grants it."""
    for revoked in (True, False):
        if not revoked:
            churn.overwrite_toggled(PUBLIC)
        for session, pair in sessions.items():
            isoctl("update", session, "-p", pair[revoked]).ok()
        if revoked:
            churn.overwrite_toggled(REFUSED)
        for _ in range(25):
            churn.step()


def start_readers(isoctl, home):
    """In a read-only and a writable view. Returns each session's two policies, its load and its server."""
    sessions = {ALPHA: policies(isoctl, "read"), BETA: policies(isoctl, "write")}
    directories = ["toggled", "private", "tree/link", *(f"tree/{name}" for name in DIRECTORIES)]
    paths = [str(home / directory / name) for directory in directories for name in [*FILES, "secret", "late", "link"]]
    loads = [Load(isoctl.session(pair[0], session), READERS, paths=paths) for session, pair in sessions.items()]
    return sessions, loads, [Server(isoctl, session) for session in sessions]


@pytest.mark.timeout(SECONDS + 120)
def test_no_refused_byte_no_deadlock_and_no_growth(isoctl, home):
    churn = Churn(home)
    sessions, loads, servers = start_readers(isoctl, home)
    start, samples = time.monotonic(), []
    for count in itertools.count(1):
        one_round(isoctl, churn, sessions)
        for load in loads:
            load.advance()
        if time.monotonic() - start > SECONDS * (len(samples) + 1) / SAMPLES:
            samples.append([(server.pss(), server.descriptors()) for server in servers])
        if len(samples) == SAMPLES:
            break
    figure(f"seed {SEED}, {time.monotonic() - start:.0f} s, {50 * count} host changes, {4 * count} updates")
    for session, load, server, series in zip(sessions, loads, servers, zip(*samples)):
        load.stop()
        memory, descriptors = zip(*series)
        figure(f"{session}: {load.client.eval('served')} reads, KiB {[n >> 10 for n in memory]}, fds {descriptors}")
        assert load.client.eval("served") > 0 and isoctl.status(session)["server"]["restarts"] == 0
        half = SAMPLES // 2
        assert max(descriptors[half:]) <= max(descriptors[:half]) + CACHED_DESCRIPTORS
        assert max(memory[half:]) <= max(memory[:half]) + MIB or server.is_sanitized()


@pytest.mark.timeout(600)
def test_no_refused_byte_when_workers_are_killed_in_the_middle_of_it(isoctl, home):
    churn, moments = Churn(home), random.Random(SEED)
    sessions, loads, servers = start_readers(isoctl, home)
    with ThreadPoolExecutor() as pool:
        changes = pool.submit(lambda: [one_round(isoctl, churn, sessions) for _ in range(sized(3, 60))])
        while not changes.done():
            which = moments.randrange(len(servers))
            servers[which].kill_worker()
            loads[which].advance()
        changes.result()
    for session, load in zip(sessions, loads):
        load.stop()
        figure(f"{session}: {isoctl.status(session)['server']['restarts']} kills, {load.client.eval('served')} reads")
