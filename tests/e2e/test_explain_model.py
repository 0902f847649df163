"""Random trees and policies, with links and mode bits: explain must say what a real open() gets, on every path."""

import json
import os
import random

import pytest
from harness import ALPHA, USER
from test_model import FIRST_SEED, NAMES, PATHS, grow, policy_of, random_rule, random_rules

SETTINGS = ("open", "run", "open-user", "run-user", "run-tmp")
SEEDS = range(FIRST_SEED, FIRST_SEED + int(os.environ.get("ISOVIEW_SEEDS", 5)))
OPENER = """
import ctypes, errno, stat
# An ordinary user's client has capabilities, for its chroot, which would let it past the mode bits of its own files.
if ordinary:
    assert ctypes.CDLL(None).capset((ctypes.c_uint32 * 2)(0x20080522, 0), (ctypes.c_uint32 * 6)()) == 0
def attempt(path, write):
    try:
        fd = os.open(path, os.O_WRONLY | os.O_CREAT if write else os.O_RDONLY)
        try:
            if not write:
                os.listdir(fd) if stat.S_ISDIR(os.fstat(fd).st_mode) else os.read(fd, 1)
        finally:
            os.close(fd)
    except OSError as error:
        return errno.errorcode[error.errno]
"""


def random_policy(rng, base):
    shown = rng.random() < 0.5
    rules = random_rules(rng, shown)
    # Some policies have no write grant, and so a read-only mount.
    writes = [random_rule(rng, "read", rules) for _ in range(rng.choice((0, 1, 2, 3)))]
    return {**policy_of(base, rules, shown), "write": [base.joinpath(*rule.pattern) for rule in writes]}


def add_links(rng, base):
    """Anywhere, the way to a rule included; to anything, themselves and what does not exist included."""
    for link in (base.joinpath(*path) for path in rng.sample(PATHS[:84], 40)):
        if link.parent.is_dir() and link.parent == link.parent.resolve() and not os.path.lexists(link):
            target = base.joinpath(*rng.choice(PATHS[:20]))
            link.symlink_to(rng.choice((target, os.path.relpath(target, link.parent))))


def vary_permissions(rng, paths, uid):
    for path in paths:
        os.lchown(path, uid, uid)
        if not path.is_symlink() and rng.random() < 0.15:
            path.chmod(rng.choice((0o000, 0o555, 0o311, 0o444, 0o700)))
            if not uid:
                os.chown(path, USER, USER)


@pytest.mark.parametrize("setting, seed", [(SETTINGS[seed % 5], seed) for seed in SEEDS], indirect=["setting"])
def test_explain_agrees_with_open(isoctl, home, top, setting, seed):
    rng = random.Random(seed)
    base = top / "tree"
    base.mkdir()
    policy = random_policy(rng, base)
    if "user" not in setting and "run" in setting and rng.random() < 0.5:
        policy["owner"] = str(USER)
    print(f"seed {seed}:", json.dumps(policy, default=str))
    grow(rng, base)
    add_links(rng, base)
    existing = [base, *sorted(base.rglob("*"))]
    paths = [*map(str, existing), *(str(base.joinpath(*path)) for path in rng.sample(PATHS, 10))]
    paths += [f"{path}/{rng.choice(NAMES)}" for path in existing if path.is_symlink()]
    paths += [f"{path}/{rng.choice(('', '.', '..', '../a'))}" for path in rng.choices(existing, k=10)]
    vary_permissions(rng, existing, home.uid)

    view, host = isoctl.enter(policy), isoctl.outside()
    view.exec(OPENER, ordinary="user" in setting)
    host.exec("import subprocess")
    wrong = []
    for path, write in rng.sample([(path, write) for path in paths for write in (False, True)], 2 * len(paths)):
        command = [str(isoctl.program), "explain", ALPHA, path, "--json", *["--write"] * write]
        said = host.eval("subprocess.run(command, capture_output=True)", command=command)
        answer = json.loads(said.stdout)
        got = view.eval("attempt(path, write)", path=path, write=write)
        if (answer["errno"], said.returncode) != (got, int(got is not None)):
            wrong.append(f"{'write' if write else 'read'} {path}: got {got}, said {answer['errno']}: {answer['cause']}")
        if write and not got:
            isoctl.sync()
    assert not wrong, "\n".join(wrong[:8])
