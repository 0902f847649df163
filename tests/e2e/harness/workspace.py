"""What the tests of write grants share: a policy, the settings that matter for writing, and comparing trees."""

import os
import stat
from pathlib import Path

from . import settings

WORK = {"write": "~/work"}
CALLS = Path(__file__).with_name("calls.py").read_text()

both_paths = settings("run", "run-nopass")
every_writer = settings("open", "open-nopass", "run-tmp-link", "run-user", "run-owner")


def enter(isoctl, policy=WORK, **options):
    """isoctl.enter(), with the functions of calls.py defined in the client."""
    return with_calls(isoctl.enter(policy, **options))


def with_calls(client):
    client.exec(CALLS)
    return client


def describe(path):
    status = path.lstat()
    if stat.S_ISREG(status.st_mode):
        return stat.filemode(status.st_mode), status.st_nlink, path.read_bytes()
    return stat.filemode(status.st_mode), os.readlink(path) if path.is_symlink() else None


def tree(root):
    """{relative name: type, mode, links and content} of everything beneath root."""
    return {str(path.relative_to(root)): describe(path) for path in root.rglob("*")}
