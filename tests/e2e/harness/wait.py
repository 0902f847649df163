"""Waiting on a condition, with a deadline."""

import os
import time

# Longer on an emulated machine.
DEADLINE = int(os.environ.get("ISOVIEW_TEST_DEADLINE", 20))


def wait_until(condition, what="the condition", timeout=DEADLINE):
    """Return the first true value of condition()."""
    end = time.monotonic() + timeout
    while not (value := condition()):
        assert time.monotonic() < end, f"still waiting after {timeout} s for {what}"
        time.sleep(0.01)
    return value
