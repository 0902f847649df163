"""A slow and plain model of what a view answers, written from the manual and sharing no code with the server.

Paths and patterns are tuples of components beneath one host directory, and the host itself says what exists.
A new kind of rule goes into STRICTNESS and GRANTS; winner() is the rule that an explanation has to name.
"""

import errno
import os
from dataclasses import dataclass
from fnmatch import fnmatchcase
from functools import cache
from pathlib import Path

STRICTNESS = ("read", "absent", "deny")
GRANTS = ("read",)


def is_literal(pattern):
    return not any(mark in part for part in pattern for mark in "*?")


@cache
def matches(pattern, path):
    if not pattern:
        return not path
    if pattern[0] == "**":
        return any(matches(pattern[1:], path[skip:]) for skip in range(len(path) + 1))
    return bool(path) and fnmatchcase(path[0], pattern[0]) and matches(pattern[1:], path[1:])


@dataclass(frozen=True)
class Rule:
    kind: str
    pattern: tuple

    def depth(self, path):
        """The length of the longest prefix of path that this matches, or -1."""
        return max((n for n in range(len(path) + 1) if matches(self.pattern, path[:n])), default=-1)

    def lies_beneath(self, path):
        """Whether path is a directory on the way to this rule, before any `**`."""
        head = self.pattern[: len(path)]
        return len(path) < len(self.pattern) and "**" not in head and matches(head, path)


def refuse(number):
    raise OSError(number, os.strerror(number))


class Model:
    """stat(), read() and list() return what the view must, or raise the OSError that it must."""

    def __init__(self, base, rules):
        self.base, self.rules = base, rules
        self.standing = cache(self._standing)

    def host(self, path):
        return self.base.joinpath(*path)

    def winner(self, path):
        covering = [rule for rule in self.rules if rule.depth(path) >= 0]
        if any(rule.kind not in GRANTS for rule in covering):
            covering = [rule for rule in covering if rule.kind not in GRANTS or is_literal(rule.pattern)]
        return max(covering, key=lambda rule: (rule.depth(path), STRICTNESS.index(rule.kind)), default=None)

    def kind(self, path):
        rule = self.winner(path)
        return rule and rule.kind

    def grants_beneath(self, path):
        return [rule for rule in self.rules if rule.kind in GRANTS and rule.lies_beneath(path)]

    def can_win(self, rule):
        """False for a literal rule that a stricter one ties with."""
        return not is_literal(rule.pattern) or self.kind(rule.pattern) == rule.kind

    def leads_to_literal_grant(self, path):
        return any(is_literal(rule.pattern) and self.can_win(rule) for rule in self.grants_beneath(path))

    def _standing(self, path):
        """One of granted, ancestor (made up), passage (made up, cannot be listed), absent and refused."""
        kind = self.kind(path)
        if kind in GRANTS:
            return "granted"
        if self.leads_to_literal_grant(path):
            return "ancestor"
        if kind is None and any(not is_literal(rule.pattern) for rule in self.grants_beneath(path)):
            return "ancestor"
        if kind == "absent":
            return "absent"
        if any(rule.kind == "absent" and rule.lies_beneath(path) and self.can_win(rule) for rule in self.rules):
            return "passage"
        return "refused"

    def step(self, path):
        """Check the last component of a path whose parent has been reached."""
        standing = self.standing(path)
        if standing == "refused":
            refuse(errno.EACCES)
        if standing == "absent" or (standing == "granted" and not os.path.lexists(self.host(path))):
            refuse(errno.ENOENT)

    def is_directory(self, path):
        return self.standing(path) != "granted" or self.host(path).is_dir()

    def resolve(self, path):
        """Walk as the kernel does: one component at a time, starting again at a link's target."""
        reached = ()
        for name in path:
            if not self.is_directory(reached):
                refuse(errno.ENOTDIR)
            reached += (name,)
            self.step(reached)
            link = self.host(reached)
            if self.standing(reached) == "granted" and link.is_symlink():
                target = Path(os.path.normpath(link.parent / os.readlink(link)))
                reached = self.resolve(target.relative_to(self.base).parts)
        return reached

    def stat(self, path):
        """The host's attributes, or None for a directory whose attributes are made up."""
        path = self.resolve(path)
        return self.host(path).stat() if self.standing(path) == "granted" else None

    def read(self, path):
        path = self.resolve(path)
        if self.standing(path) != "granted":
            refuse(errno.EISDIR)
        return self.host(path).read_bytes()

    def list(self, path):
        path = self.resolve(path)
        if not self.is_directory(path):
            refuse(errno.ENOTDIR)
        if self.standing(path) == "passage":
            refuse(errno.EACCES)
        named = {rule.pattern[len(path)] for rule in self.grants_beneath(path)}
        names = self.host_names(path) | {name for name in named if is_literal((name,))}
        return sorted(name for name in names if self.is_listed(path + (name,)))

    def host_names(self, path):
        return set(os.listdir(self.host(path))) if self.host(path).is_dir() else set()

    def is_listed(self, path):
        if self.standing(path) == "granted":
            return os.path.lexists(self.host(path))
        if self.standing(path) != "ancestor":
            return False
        spelled_out = any(is_literal(rule.pattern[: len(path)]) for rule in self.grants_beneath(path))
        return spelled_out or any(self.is_listed(path + (name,)) for name in self.host_names(path))
