"""A long-running process inside a view, which a test asks to do things."""

import errno
import json
import os
import pickle
from contextlib import contextmanager
from pathlib import Path

import pytest

AGENT = ["/usr/bin/python3", "-I", "-S", "-B", "-c", Path(__file__).with_name("agent.py").read_text()]


@contextmanager
def fails(name):
    """The block must raise OSError with exactly this errno, such as "EACCES"."""
    with pytest.raises(OSError) as caught:
        yield
    assert errno.errorcode[caught.value.errno] == name


class Client:
    """Takes host paths. What the process raises is raised in the test."""

    def __init__(self, process, mount=None):
        self.process = process
        self.mount = mount
        self._receive()

    def _receive(self):
        try:
            error, value = pickle.load(self.process.stdout)
        except EOFError:
            pytest.fail(f"the process in the view ended with status {self.process.wait()}; see its stderr")
        if error:
            raise error
        return value

    def _ask(self, mode, source, variables):
        plain = {name: str(value) if isinstance(value, Path) else value for name, value in variables.items()}
        pickle.dump((mode, source, plain), self.process.stdin)
        self.process.stdin.flush()
        return self._receive()

    def eval(self, source, /, **variables):
        """The value of an expression. It sees os, read(), the variables, and what exec() has defined."""
        return self._ask("eval", source, variables)

    def exec(self, source, /, **variables):
        self._ask("exec", source, variables)

    def read(self, path):
        return self.eval("read(path)", path=path)

    def text(self, path):
        return self.read(path).decode()

    def json(self, path):
        return json.loads(self.read(path))

    def write(self, path, data=b"written"):
        self.exec("with open(path, 'wb', buffering=0) as file: file.write(data)", path=path, data=data)

    def stat(self, path):
        return self.eval("os.stat(path)", path=path)

    def list(self, path):
        return sorted(self.eval("os.listdir(path)", path=path))

    def open(self, path, flags=os.O_RDONLY):
        """A descriptor that stays open in the process."""
        return self.eval("os.open(path, flags)", path=path, flags=flags)

    def query(self, database, sql):
        """The rows that a new SQLite connection gets."""
        self.exec(
            "import contextlib, sqlite3\n"
            "with contextlib.closing(sqlite3.connect(path)) as connection: rows = connection.execute(sql).fetchall()",
            path=database,
            sql=sql,
        )
        return self.eval("rows")

    def attempt(self, operation, *arguments):
        """What a method of this client returns, or else the name of its errno."""
        try:
            return getattr(self, operation)(*arguments)
        except OSError as error:
            return errno.errorcode[error.errno]

    def refusal(self, path):
        """The errno name that stat, open and list all give for path. Anything else comes back in full."""
        answers = [self.attempt(operation, path) for operation in ("stat", "read", "list")]
        return answers[0] if answers.count(answers[0]) == 3 else answers

    def finish(self):
        """End the process, and return its exit status."""
        self.process.stdin.close()
        return self.process.wait()
