"""A session at work, in a way that shows any call that fails, is lost or takes effect twice."""

import sqlite3
from contextlib import closing

from .load import Load
from .workspace import enter

READING = """
import errno

def read_back(number):
    # Dropped from the cache, or the server would never hear of it.
    fd = os.open(f"{shelf}/{number % 50}", os.O_RDONLY)
    os.posix_fadvise(fd, 0, 0, os.POSIX_FADV_DONTNEED)
    assert os.read(fd, 9999) == b"%d " % (number % 50) * 500
    os.close(fd)

def be_refused(number):
    try:
        read([key, f"{shelf}/secret"][number % 2])
    except OSError as error:
        assert error.errno == errno.EACCES, error
    else:
        raise AssertionError("a refused path opened")

def list_all(_):
    assert sorted(map(int, os.listdir(shelf))) == list(range(50))

repeat("read", read_back)
repeat("refusal", be_refused)
repeat("list", list_all)
"""

WRITING = """
import sqlite3, time
os.chdir(work)
log = os.open("log", os.O_WRONLY | os.O_CREAT | os.O_APPEND)
os.close(os.open("token-0", os.O_CREAT))
database = sqlite3.connect("data.db", isolation_level=None, check_same_thread=False)
# Waiting for the disk would be counted as a stall of the view.
database.executescript("PRAGMA synchronous = OFF; CREATE TABLE commits (number)")

def make(call, *arguments):
    try:
        call(*arguments)
    except OSError as error:
        # The answer if the worker was killed in this very call. With no rival here, the name is then ours.
        assert error.errno == errno.EIO, error
        for _ in range(2000):
            if os.path.lexists(arguments[-1]):
                return
            time.sleep(0.01)
        raise

def make_and_remove(_):
    make(os.mkdir, "made")
    make(lambda path: os.close(os.open(path, os.O_CREAT | os.O_EXCL | os.O_WRONLY)), "made/file")
    make(os.link, "made/file", "made/hard")
    make(os.symlink, "file", "made/soft")
    for name in ("file", "hard", "soft"):
        os.unlink(f"made/{name}")
    os.rmdir("made")

def exchange(number):
    rename2("left", "right", EXCHANGE)
    assert read("left") == [b"right", b"left"][number % 2]

repeat("append", lambda number: os.write(log, b"%d\\n" % number))
repeat("rename", lambda number: os.rename(f"token-{number}", f"token-{number + 1}"))
repeat("commit", lambda number: database.execute("INSERT INTO commits VALUES (?)", [number]))
repeat("names", make_and_remove)
repeat("exchange", exchange)
"""


class Traffic(Load):
    def __init__(self, isoctl, home, writable=True):
        for number in range(50):
            home.write(f"shelf/{number}", f"{number} " * 500)
        home.write("shelf/secret")
        for name in ("left", "right"):
            home.write(f"work/{name}", name)
        self.work, self.writable = home / "work", writable
        client = enter(isoctl, {"read": "~/shelf", "deny": "**/secret", "write": ["~/work"] if writable else []})
        source = READING + (WRITING if writable else "")
        super().__init__(client, source, shelf=home / "shelf", key=home.key, work=self.work)

    def verify(self):
        """Stop, and compare what the host has with what the session was told. Returns each loop's count."""
        rounds = self.stop()
        if not self.writable:
            return rounds
        assert (self.work / "log").read_text().split() == [str(number) for number in range(rounds["append"])]
        names = {path.name for path in self.work.iterdir()}
        assert names == {"log", "data.db", "left", "right", f"token-{rounds['rename']}"}
        assert (self.work / "left").read_text() == ["left", "right"][rounds["exchange"] % 2]
        with closing(sqlite3.connect(self.work / "data.db")) as database:
            assert database.execute("PRAGMA integrity_check").fetchall() == [("ok",)]
            assert [number for (number,) in database.execute("SELECT * FROM commits")] == list(range(rounds["commit"]))
        return rounds
