"""A slow and plain model of what a view answers, written from the manual and sharing no code with the server.

Paths and patterns are tuples of components beneath one host directory, and the host itself says what exists.
What the session keeps at private paths is in a second directory, which only the model writes.
A new kind of rule goes into STRICTNESS and GRANTS; winner() is the rule that an explanation has to name.
"""

import errno
import os
from dataclasses import dataclass, replace
from fnmatch import fnmatchcase
from functools import cache
from pathlib import Path

STRICTNESS = ("read", "private", "absent", "deny")
GRANTS = ("read", "private")
REAL = ("granted", "private")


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
    exceptions: tuple = ()
    only_new: bool = False

    def depth(self, path):
        """The length of the longest prefix of path that this matches, or -1."""
        if any(matches(exception + ("**",), path) for exception in self.exceptions):
            return -1
        return max((n for n in range(len(path) + 1) if matches(self.pattern, path[:n])), default=-1)

    def lies_beneath(self, path):
        """Whether path is a directory on the way to this rule, before any `**`."""
        head = self.pattern[: len(path)]
        return len(path) < len(self.pattern) and "**" not in head and matches(head, path)

    def may_except_beneath(self, path):
        return any(matches(one[:n], path) for one in self.exceptions for n in range(len(one)))


def refuse(number):
    raise OSError(number, os.strerror(number))


class Model:
    """stat(), read(), list(), write() and mkdir() do what the view must, or raise the OSError that it must."""

    def __init__(self, base, rules, shown, own):
        self.base, self.rules, self.shown, self.own = base, rules, shown, own
        self.standing = cache(self._standing)
        self.last_resorts = [rule for rule in rules if rule.only_new]

    def start(self):
        """Make what a private path without wildcards starts as."""
        self.own.mkdir()
        named = [rule for rule in self.rules if rule.kind == "private" and is_literal(rule.pattern)]
        for rule in named:
            if self.host(rule.pattern).is_file() and not rule.only_new:
                *parent, name = rule.pattern
                for temporary in (f"{name}?*", f".{name}*"):
                    self.last_resorts.append(Rule("private", (*parent, temporary), only_new=self.shown))
        for rule in named:
            if self.standing(rule.pattern) == "private" and not self.host(rule.pattern).is_file():
                if not rule.only_new:
                    self.place(rule.pattern).mkdir(parents=True, exist_ok=True)

    def host(self, path):
        return self.base.joinpath(*path)

    def place(self, path):
        return self.own.joinpath(*path) if self.standing(path) == "private" else self.host(path)

    def winner(self, path, rules=None):
        covering = [rule for rule in rules or self.rules if rule.depth(path) >= 0 and not rule.only_new]
        held = None
        for depth in range(len(path) + 1):
            here = [rule for rule in covering if matches(rule.pattern, path[:depth])]
            if held and held.kind not in GRANTS:
                here = [rule for rule in here if rule.kind not in GRANTS or is_literal(rule.pattern)]
            held = max(here, key=lambda rule: STRICTNESS.index(rule.kind), default=held)
        return held

    def kind(self, path):
        rule = self.winner(path)
        return rule and rule.kind

    def grants_beneath(self, path):
        return [rule for rule in self.rules if rule.kind in GRANTS and rule.lies_beneath(path)]

    def can_win(self, rule):
        """False for a literal rule that a stricter one ties with."""
        if rule.only_new:
            return self.kind(rule.pattern) is None
        return (
            not is_literal(rule.pattern)
            or self.kind(rule.pattern) == rule.kind
            or (rule.kind in GRANTS and self.kind(rule.pattern) in GRANTS)
        )

    def leads_to_literal_grant(self, path):
        return any(is_literal(rule.pattern) and self.can_win(rule) for rule in self.grants_beneath(path))

    def leads_to_private(self, path):
        return any(rule.kind == "private" and self.can_win(rule) for rule in self.grants_beneath(path))

    def leads_to_exception(self, path):
        """Whether a grant would cover something beneath path that the carve-out there excepts."""
        rule = self.winner(path)
        if not rule or not rule.may_except_beneath(path):
            return False
        others = [replace(rule, exceptions=((),)) if other is rule else other for other in self.rules]
        return getattr(self.winner(path, others), "kind", None) in GRANTS

    def _standing(self, path):
        """One of granted, private, ancestor (made up), passage (made up, cannot be listed), absent and refused."""
        kind = self.kind(path)
        # Beneath a file the host does not say that a name is missing.
        exists = os.path.lexists(self.host(path)) or any(above.is_file() for above in self.host(path).parents)
        if kind in GRANTS:
            return "granted" if kind == "read" else "private"
        if kind is None:
            if any(rule.depth(path) >= 0 and not (rule.only_new and exists) for rule in self.last_resorts):
                return "private"
            if self.shown and not exists and not self.leads_to_private(path):
                return "absent"
        if self.leads_to_literal_grant(path):
            return "ancestor"
        if kind is None and self.shown and self.host(path).is_file():
            return "refused"
        if kind is None and any(not is_literal(rule.pattern) for rule in self.grants_beneath(path)):
            return "ancestor"
        if self.host(path).is_dir() and (self.leads_to_exception(path) if kind else self.shown):
            return "passage"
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
        if standing == "absent" or (standing in REAL and not self.exists(path)):
            refuse(errno.ENOENT)

    def exists(self, path):
        return os.path.lexists(self.place(path)) or self.holds_deeper_grant(path)

    def holds_deeper_grant(self, path):
        """Whether path is private, and has to be a directory so that a deeper grant shows through."""
        return self.standing(path) == "private" and any(
            self.can_win(rule)
            and is_literal(rule.pattern[: len(path) + 1])
            and (rule.kind == "private" or self.host(rule.pattern[: len(path) + 1]).exists())
            for rule in self.grants_beneath(path)
        )

    def is_directory(self, path):
        return self.standing(path) not in REAL or not self.place(path).is_file()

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
        """The host's attributes, a private file's size, or None for a directory whose attributes are made up."""
        path = self.resolve(path)
        if self.standing(path) == "private" and not self.is_directory(path):
            return self.place(path).stat().st_size
        return self.host(path).stat() if self.standing(path) == "granted" else None

    def read(self, path):
        path = self.resolve(path)
        if self.is_directory(path):
            refuse(errno.EISDIR)
        return self.place(path).read_bytes()

    def place_to_write(self, path):
        parent = self.resolve(path[:-1])
        path = parent + path[-1:]
        if not self.is_directory(parent):
            refuse(errno.ENOTDIR)
        if self.standing(path) != "private":
            refuse(errno.EACCES)
        place = self.place(path)
        (place if self.holds_deeper_grant(path) and not place.exists() else place.parent).mkdir(
            parents=True, exist_ok=True
        )
        return place

    def write(self, path, data):
        self.place_to_write(path).write_bytes(data)

    def mkdir(self, path):
        self.place_to_write(path).mkdir()

    def list(self, path):
        path = self.resolve(path)
        if not self.is_directory(path):
            refuse(errno.ENOTDIR)
        if self.standing(path) == "passage":
            refuse(errno.EACCES)
        named = {rule.pattern[len(path)] for rule in self.grants_beneath(path)}
        names = self.stored_names(path) | {name for name in named if is_literal((name,))}
        return sorted(name for name in names if self.is_listed(path + (name,)))

    def stored_names(self, path):
        sides = (self.host(path), self.own.joinpath(*path))
        return {name for side in sides if side.is_dir() for name in os.listdir(side)}

    def is_listed(self, path):
        if self.standing(path) in REAL:
            return self.exists(path)
        if self.standing(path) != "ancestor":
            return False
        spelled_out = any(is_literal(rule.pattern[: len(path)]) for rule in self.grants_beneath(path))
        return spelled_out or any(self.is_listed(path + (name,)) for name in self.stored_names(path))
