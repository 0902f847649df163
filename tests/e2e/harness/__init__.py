"""What the end-to-end tests share."""

import os
from pathlib import Path

import pytest

from .client import Client, fails
from .home import AGENT_POLICY, ALPHA, BETA, GAMMA, USER, Home
from .isoctl import Isoctl
from .machine import Machine
from .terminal import Terminal
from .wait import wait_until

__all__ = ["AGENT_POLICY", "ALPHA", "BETA", "GAMMA", "Client", "Home", "Isoctl", "Machine", "Terminal"]
__all__ += ["USER", "fails", "wait_until"]

SOURCE = Path(__file__).resolve().parents[3]
BUILD = Path(os.environ.get("ISOVIEW_BUILD", SOURCE / "build")).resolve()
SETTING_WORDS = {"open", "run", "tmp", "link", "user", "nowatch", "nopass", "owner"}


def settings(*names):
    """Run a test once for each name, which is words of SETTING_WORDS joined by "-"."""
    return pytest.mark.parametrize("setting", names, indirect=True)


both_ways = settings("open", "run")
everywhere = settings("open", "open-link", "open-tmp-user", "run", "run-tmp", "run-link", "run-tmp-link-user")
