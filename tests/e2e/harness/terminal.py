"""isoctl on a terminal of its own."""

import os
import select
import termios
from contextlib import suppress

from .wait import wait_until

READER = "echo ready$((0)); while read line </dev/tty; do echo got-$line; done"
IDLER = "echo ready$((0)); exec sleep 300"


class Terminal:
    def __init__(self, isoctl, *arguments, size=(24, 80), program=None, **options):
        self.fd, follower = os.openpty()
        isoctl.callback(os.close, self.fd)
        self.resize(*size)
        streams = dict.fromkeys(("stdin", "stdout", "stderr"), follower)
        # A shell that starts the tests with `&` makes them ignore the terminal's signals.
        login = ["/usr/bin/env", "--default-signal=INT,QUIT", "setsid", "--ctty"]
        self.process = isoctl.popen(*login, program or isoctl.program, *arguments, **streams, **options)
        os.close(follower)
        self.screen = ""

    def resize(self, rows, columns):
        termios.tcsetwinsize(self.fd, (rows, columns))

    def type(self, text):
        os.write(self.fd, text.encode())

    def expect(self, text):
        """Wait until text has been printed."""

        def printed():
            # Reading gives EIO once the last process has let go of the terminal.
            with suppress(OSError):
                if select.select([self.fd], [], [], 0)[0]:
                    self.screen += os.read(self.fd, 65536).decode(errors="replace")
            return text in self.screen

        with suppress(AssertionError):
            wait_until(printed)
        assert text in self.screen


def prompt(isoctl):
    return Terminal(isoctl, "--norc", "--noediting", "-i", program="bash", env={"HISTFILE": ""})


def answer(terminal, typed, expected):
    terminal.screen = ""
    terminal.type(typed)
    terminal.expect(expected)
