"""What the tests of the record share: a policy, and trees as `undo` has to put them back."""

import os
import stat
from collections import defaultdict

from .home import ALPHA

RECORDED = {"write": "~/work", "record": ["reads", "changes"]}


def entries(root):
    """{path: lstat} of everything beneath root, through no link."""
    paths = [os.path.join(top, name) for top, directories, files in os.walk(root) for name in directories + files]
    return {path: os.lstat(path) for path in paths}


def content(path, status):
    if stat.S_ISREG(status.st_mode):
        with open(path, "rb") as file:
            return file.read()
    return os.readlink(path) if stat.S_ISLNK(status.st_mode) else None


def snapshot(root):
    """{path: (type and mode, content, and for all but a directory its time, owner and names)}"""
    found, names = entries(root), defaultdict(list)
    for path, status in sorted(found.items()):
        names[status.st_ino].append(path)
    return {
        path: (stat.filemode(status.st_mode), content(path, status))
        + (() if stat.S_ISDIR(status.st_mode) else (status.st_mtime_ns, status.st_uid, names[status.st_ino]))
        for path, status in found.items()
    }


def difference(before, after):
    """What `changes` must print for two snapshots."""
    found = {path: "deleted" for path in before.keys() - after.keys()}
    found |= {path: "added" for path in after.keys() - before.keys()}
    return found | {path: "modified" for path in before.keys() & after.keys() if before[path][:2] != after[path][:2]}


def changes(isoctl, session=ALPHA):
    return {entry["path"]: entry["change"] for entry in isoctl.json("changes", session)}


def reads(isoctl, session=ALPHA):
    return [entry["path"] for entry in isoctl.json("reads", session)]


def on_host(isoctl, work, script):
    isoctl.host("sh", "-ec", script, cwd=work).ok()


def in_session(isoctl, work, script, policy=RECORDED, **options):
    isoctl.run("sh", "-ec", script, policy=policy, cwd=work, **options).ok()
