"""A launcher in the home, outside every grant, and its pin."""

import hashlib

SENTENCE = "The installed tool is not the version the administrator approved, and nothing was started."


def script(word, body='echo "$word $*"'):
    return f"#!/bin/sh\nword={word}\n{body}\n".encode()


def sha256(content):
    return hashlib.sha256(content).hexdigest()


def with_fault(isoctl, fault, *arguments):
    """Run isoctl with one of strace's injections. LeakSanitizer cannot work under ptrace."""
    strace = ["strace", "-o", "/dev/null", "-e", f"inject={fault}"]
    return isoctl.host(*strace, isoctl.program, *arguments, env={"ASAN_OPTIONS": "detect_leaks=0"})


V1, V2, V3 = map(script, ("v1", "v2", "v3"))


class Tool:
    """~/private-tools/tool, pinned as "tool"."""

    def __init__(self, isoctl, home, content=V1):
        self.isoctl, self.home = isoctl, home
        self.path = self.install(content)
        self.pin("add", self.path, "--sha256", sha256(content)).ok()

    def install(self, content):
        return self.home.write("private-tools/tool", content, 0o755)

    def pin(self, action, *arguments):
        return self.isoctl("pin", action, "tool", *arguments)

    def stage(self, content):
        return self.pin("stage", "--sha256", sha256(content))

    def upgrade(self, content):
        self.stage(content).ok()
        self.install(content)
        self.pin("promote").ok()

    def record(self):
        (pin,) = self.isoctl.json("pin", "list")
        return pin

    def accepted(self):
        pin = self.record()
        return pin["digest"], pin["staged"]

    def run(self, *arguments, policy={}, flags=(), **options):
        return self.isoctl.run(*arguments, policy=policy, flags=["--launcher", "tool", *flags], **options)
