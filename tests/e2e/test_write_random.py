"""The same random operations in a write grant and in a plain directory give the same results and the same tree."""

import os
from random import Random

import pytest
from harness import settings
from harness.operations import SUPPORT, random_operation
from harness.workspace import enter, tree, with_calls

FIRST_SEED = int(os.environ.get("ISOVIEW_SEED", 1))
SEEDS = range(FIRST_SEED, FIRST_SEED + int(os.environ.get("ISOVIEW_SEEDS", 3)))
STEPS = 1000


def is_another_true_error(operation, got, expected):
    """The listed difference: the kernel finds a file of the wrong type before the host can refuse the directory."""
    changes_a_name = operation.startswith(("os.link", "os.unlink", "os.rmdir", "rename2"))
    return changes_a_name and expected == "EACCES" and got in ("EPERM", "EISDIR", "ENOTDIR")


@settings("open", "open-nopass", "run-nowatch", "run-user")
@pytest.mark.parametrize("seed", SEEDS)
def test_every_result_and_errno_agrees_with_a_plain_directory(isoctl, home, work, setting, seed):
    plain = home.directory("plain")
    view, host = enter(isoctl), with_calls(isoctl.outside())
    for client, directory in ((view, work), (host, plain)):
        client.exec(SUPPORT + "os.chdir(directory)", directory=directory)

    # Root loses its capabilities in `run`, so there mode bits would bind it and not its twin on the host.
    modes = [0o644, 0o600, 0o755] + ([0o444, 0o200, 0o000] if setting & {"open", "user"} else [])
    random, history = Random(seed), []
    for _ in range(STEPS):
        operation = random_operation(random, modes)
        got, expected = (client.eval("outcome(source)", source=operation) for client in (view, host))
        history.append(f"{operation} -> {expected}")
        agrees = got == expected or ("user" in setting and is_another_true_error(operation, got, expected))
        assert agrees, "\n".join([f"seed {seed}, ending with:", *history[-40:], f"but the view gave {got}"])

    assert (view.finish(), host.finish()) == (0, 0)
    assert tree(work) == tree(plain)
