"""Git repositories in a test's home. With ISOVIEW_TEST_GIT=DIR, git is DIR/bin/git."""

import os

GIT = os.environ.get("ISOVIEW_TEST_GIT")
IDENTITY = """[user]
name = Test
email = test@example.invalid
[init]
defaultBranch = main
[protocol "file"]
allow = always
"""
DEV = {"extends": ["dev"], "read": [GIT] if GIT else []}


def on_host(isoctl, script, cwd):
    """Run a script on the host, as the test's user, and return its output."""
    return isoctl.host("sh", "-ec", script, cwd=cwd).ok()


def make_repository(isoctl, home):
    """~/src/app, with one commit that has src/main.c."""
    if GIT:
        isoctl.env["PATH"] = f"{GIT}/bin:{isoctl.env['PATH']}"
    home.write(".gitconfig", IDENTITY)
    app = home.write("src/app/src/main.c").parent.parent
    on_host(isoctl, "git init -q && git add . && git commit -qm first", app)
    return app
