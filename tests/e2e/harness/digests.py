"""Verified skills: a policy that has a list of digests, and the operator who writes that list."""

import subprocess

from .home import AGENT_POLICY

LIST = ".agent/SHA256SUMS"
VERIFIED = {**AGENT_POLICY, "skills": {**AGENT_POLICY["skills"], "digests": f"~/{LIST}"}}
# A view that is mounted read-write gets FUSE_OPEN.
VERIFIED_WRITABLE = {**VERIFIED, "write": "~/work"}


def listing(home, *options):
    """What the manual's command prints for the skills as they are now."""
    command = ["find", "-L", "skills", "-type", "f", "-exec", "sha256sum", *options, "{}", "+"]
    return subprocess.run(command, cwd=home / ".agent", check=True, stdout=subprocess.PIPE).stdout


def approve(home):
    return home.write(LIST, listing(home))


def skill_states(isoctl):
    return {skill["name"]: skill["state"] for skill in isoctl.status()["skills"]}
