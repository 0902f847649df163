"""Keeping a Client busy in the background, with the functions of loops.py."""

from pathlib import Path

from .wait import wait_until

LOOPS = Path(__file__).with_name("loops.py").read_text()


class Load:
    """`source` defines steps and passes each to repeat()."""

    def __init__(self, client, source, **variables):
        self.client = client
        client.exec(LOOPS)
        client.exec(source, **variables)
        self.advance()

    def rounds(self):
        rounds, failures = self.client.eval("dict(rounds), failures")
        assert not failures, "\n".join(failures)
        return rounds

    def advance(self):
        """Wait until every loop has finished another step."""
        before = self.rounds()
        wait_until(lambda: all(count > before[name] for name, count in self.rounds().items()), "every loop to go on")

    def stop(self):
        """Returns how many steps each loop has finished."""
        self.client.eval("stop()")
        return self.rounds()

    def stalls(self):
        """The longest step of each loop."""
        return ", ".join(f"{name} {1000 * seconds:.0f} ms" for name, seconds in self.client.eval("stalls").items())
