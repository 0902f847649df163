"""A trusted repository, a clone to make patches in, and the hand-off between them."""

import json
import subprocess

import pytest

from .home import ALPHA

REF = "refs/heads/fix"
GIT_ENV = {"PATH": "/usr/local/bin:/usr/bin:/bin", "GIT_CONFIG_NOSYSTEM": "1"}
GIT = ["git", "-c", "user.name=Tester", "-c", "user.email=tester@example.org"]
FILES = {
    "README": "read me\n",
    "src/main.c": "".join(f"line {number}\n" for number in range(60)),
    "src/old name.c": "".join(f"old {number}\n" for number in range(60)),
    "src/empty": "",
    "src/image.bin": bytes(range(256)) * 40,
    "src/generated/table.c": "table\n",
}


def git(directory, *arguments, input=None):
    done = subprocess.run([*GIT, "-C", directory, *arguments], env=GIT_ENV, input=input, capture_output=True)
    assert done.returncode == 0, done.stderr
    return done.stdout


def addition(path, text="new\n", mode="100644"):
    """A patch that adds a file, also by a name that git would not take."""
    lines = text.splitlines(keepends=True)
    header = f"diff --git a/{path} b/{path}\nnew file mode {mode}\n--- /dev/null\n+++ b/{path}\n"
    return f"{header}@@ -0,0 +1,{len(lines)} @@\n" + "".join(f"+{line}" for line in lines)


class Handoff:
    def __init__(self, isoctl, home):
        self.isoctl, self.home = isoctl, home
        self.repo, self.clone, self.out = home / "app.git", home / "clone", home / "out" / ALPHA
        self.clone.mkdir()
        for name, content in FILES.items():
            home.write(self.clone / name, content)
        (self.clone / "src/link").symlink_to("main.c")
        git(self.clone, "init", "-b", "fix")
        git(self.clone, "add", "--all")
        git(self.clone, "commit", "-m", "Start")
        git(home.path, "clone", "--bare", "--no-local", "--template=", self.clone, self.repo)
        self.base = self.tip()

    def policy(self, **terms):
        return {"handoff": {"dir": "~/out/${session}", "repo": self.repo, "ref": REF, "allow": ["src"], **terms}}

    def run(self, **terms):
        """Open and end the session, which stores the terms."""
        self.isoctl.run("true", policy=self.policy(**terms)).ok()

    def diff(self, script, *options):
        """The patch of what a shell script does to the clone."""
        subprocess.run(["sh", "-ec", script], cwd=self.clone, env=GIT_ENV, check=True)
        git(self.clone, "add", "--all")
        return git(self.clone, "diff", "--cached", "--binary", *options, self.base)

    def advance(self):
        """Make what is staged in the clone the new base."""
        git(self.clone, "commit", "-m", "More")
        git(self.clone, "push", self.repo, "fix")
        self.base = self.tip()

    def leave(self, patch=addition("src/new.c"), message="Fix it\n"):
        self.home.write(self.out / "change.patch", patch)
        self.home.write(self.out / "message", message)

    def tip(self, suffix=""):
        return git(self.repo, "rev-parse", REF + suffix).decode().strip()

    def files(self):
        return {path: (path.stat().st_mtime_ns, path.is_file() and path.read_bytes()) for path in self.repo.rglob("*")}

    def collect(self, *flags, **options):
        return self.isoctl.json("collect", ALPHA, *flags, **options)

    def refusal(self, code, status=77):
        """Assert that collect and its dry run refuse alike and leave the repository as it is. Return the error."""
        before = self.files()
        dry, real = (self.isoctl("collect", ALPHA, "--json", *flags) for flags in (["--dry-run"], []))
        real.error(code, status)
        assert dry == real
        assert self.files() == before
        return json.loads(real.out)["error"]

    def violations(self):
        return {entry["path"]: entry["rule"] for entry in self.refusal("HANDOFF_FOOTPRINT")["violations"]}


@pytest.fixture(name="handoff")
def handoff_fixture(isoctl, home):
    return Handoff(isoctl, home)
