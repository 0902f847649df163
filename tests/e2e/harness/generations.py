"""The gen commands, and reaching into a test's own state.db."""

import json
import sqlite3
from contextlib import closing, contextmanager

from .home import ALPHA

ONE, OTHER, UNISOLATED = {"read": ["/opt"]}, {"read": ["/srv"]}, None


class Generations:
    """In place of a policy, UNISOLATED stands for --unisolated."""

    def __init__(self, isoctl, session=ALPHA):
        self.isoctl, self.session = isoctl, session

    def __call__(self, verb, *arguments):
        return self.isoctl("gen", verb, self.session, "--json", *arguments)

    def want(self, policy):
        return ["--unisolated"] if policy is UNISOLATED else ["-p", self.isoctl.policy(policy)]

    def records(self):
        return json.loads(self("list").ok())

    def states(self):
        return [record["state"] for record in self.records()]

    def begin(self, policy, *flags):
        """Returns the nonce."""
        begun = self("begin", *self.want(policy), "--live", "no", "--after", len(self.records()), *flags)
        return json.loads(begun.ok())["nonce"]

    def commit(self, nonce, target="pane-1"):
        return self("commit", "--nonce", nonce, "--target", target)

    def decide(self, policy, *flags, live="yes", target="pane-1"):
        """Returns the action and the reason."""
        result = self("decide", *self.want(policy), "--live", live, "--target", target, *flags)
        verdict = json.loads(result.out)
        assert result.status == (75 if verdict["action"] == "refuse" else 0)
        return verdict["action"], verdict["reason"]

    def sql(self, statement, *parameters):
        with closing(sqlite3.connect(self.isoctl.state_dir / "state.db", timeout=20, isolation_level=None)) as db:
            return db.execute(statement, parameters).fetchall()

    @contextmanager
    def reading(self):
        """Keep state.db open, and with it its write-ahead log."""
        with closing(sqlite3.connect(self.isoctl.state_dir / "state.db")) as db:
            db.execute("SELECT count(*) FROM generations").fetchall()
            yield

    @contextmanager
    def failing(self, write):
        """Make one kind of write fail, such as "INSERT ON generations"."""
        self.records()
        self.sql(f"CREATE TRIGGER fault BEFORE {write} BEGIN SELECT raise(ABORT, 'injected fault'); END")
        try:
            yield
        finally:
            self.sql("DROP TRIGGER fault")
