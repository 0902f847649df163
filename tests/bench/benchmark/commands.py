"""Runs other programs, turning each way they can fail into one exception that carries their own words."""

import subprocess
from pathlib import Path

TIMEOUT_SECONDS = 300


class BenchError(Exception):
    """Something could not be set up or measured."""


def run(*command: object, cwd: Path | None = None, env: dict[str, str] | None = None) -> str:
    """Return the standard output of a command that must succeed."""
    words = [str(word) for word in command]
    try:
        done = subprocess.run(
            words,
            cwd=cwd,
            env=env,
            stdin=subprocess.DEVNULL,
            capture_output=True,
            text=True,
            errors="replace",
            timeout=TIMEOUT_SECONDS,
        )
    except subprocess.TimeoutExpired as error:
        raise BenchError(f"{words[0]} did not end within {TIMEOUT_SECONDS} seconds") from error
    except OSError as error:
        raise BenchError(f"cannot run {words[0]}: {error}") from error
    if done.returncode:
        lines = (done.stderr or done.stdout).strip().splitlines()[-5:]
        raise BenchError("; ".join(lines) or f"{words[0]} ended with status {done.returncode}")
    return done.stdout
