"""A home directory as an orchestrator of agents keeps it: three sessions, their skills, two stores, some secrets."""

import json
import os
import random
import sqlite3
from contextlib import closing

ALPHA, BETA, GAMMA = "s-alpha", "s-beta", "s-gamma"
USER = 61234
SKILLS = {ALPHA: ["changelog", "review"], BETA: ["deploy", "review"], GAMMA: ["triage"]}
AGENT_POLICY = {
    "manifest": "~/.agent/manifests/${session}.json",
    "skills": {"from": "/skills/*/rootDir", "within": ["~/.agent/skills"]},
    "session_db": {"path": "~/.agent/store/sessions.db", "mode": "rows", "tables": {"sessions": "session_id"}},
}


class Home:
    """`home / "a/b"` is a path in it, spelled as $HOME spells it; `home.real` has the links resolved."""

    def __init__(self, top, linked, uid):
        self.uid = uid
        self.path = top / "home"
        self.real = top / "disk/users/me" if linked else self.path
        self.real.mkdir(parents=True)
        if linked:
            self.path.symlink_to(self.real)
        self.skills = self / ".agent/skills"
        self.store = self / ".agent/store/sessions.db"
        self.json_store = self / ".agent/sessions.json"
        self.key = self.write(".ssh/id_ed25519", "not a real key\n", 0o600)
        self._populate()
        for path in [self.real, *self.real.rglob("*")]:
            os.chown(path, uid, uid)

    def __truediv__(self, name):
        return self.path / name

    def directory(self, name):
        """Make a directory and its parents, owned like the home."""
        path = self / name
        if not path.exists():
            self.directory(path.parent)
            path.mkdir()
            os.chown(path, self.uid, self.uid)
        return path

    def write(self, name, content="text\n", mode=0o644):
        """Put a file in place by rename, making its directories. Content is bytes, text, or a value for JSON."""
        if not isinstance(content, (bytes, str)):
            content = json.dumps(content)
        path = self / name
        self.directory(path.parent)
        draft = path.with_name(path.name[:200] + ".tmp")
        draft.write_bytes(content.encode() if isinstance(content, str) else content)
        os.chown(draft, self.uid, self.uid)
        draft.chmod(mode)
        return draft.replace(path)

    def manifest(self, session=ALPHA):
        return self / f".agent/manifests/{session}.json"

    def name_skills(self, *roots, session=ALPHA):
        """Replace the session's manifest. A root is a name in the skill store, or an absolute path."""
        skills = [{"rootDir": str(self.skills / root)} for root in roots]
        self.write(self.manifest(session), {"session": session, "skills": skills}, 0o600)

    def add_skill(self, name, text="first edition"):
        self.write(self.skills / name / "SKILL.md", f"{name}: {text}")
        self.write(self.skills / name / "notes/empty.txt", "")
        self.write(self.skills / name / "notes/table.bin", random.Random(name).randbytes(200_001))

    def commit(self, script):
        """Run SQL on the shared store, from a connection that then closes."""
        with closing(sqlite3.connect(self.store)) as database:
            database.executescript("PRAGMA synchronous = OFF;" + script)

    @staticmethod
    def title(session):
        return f"private title of {session}"

    def _populate(self):
        for name in {name for names in SKILLS.values() for name in names}:
            self.add_skill(name)
        for session, names in SKILLS.items():
            self.name_skills(*names, session=session)
        self.write(self.json_store, {session: {"title": self.title(session)} for session in SKILLS}, 0o600)
        self.write(".bashrc", "echo the private bashrc ran >&2\n")
        self.write(".profile", "echo the private profile ran >&2\n")
        self.write(".gitconfig", "[user]\n\tname = private\n")
        self.store.parent.mkdir()
        rows = ", ".join(f"('{session}', '{self.title(session)}')" for session in SKILLS)
        self.commit(
            "PRAGMA journal_mode = WAL; CREATE TABLE sessions (session_id TEXT PRIMARY KEY, title TEXT);"
            f"INSERT INTO sessions VALUES {rows};"
        )
