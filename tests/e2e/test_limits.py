"""`limits.scratch`: the size of every tmpfs that a sandbox can write to."""

import shutil

import pytest
from harness import ALPHA, fails, settings

SIZE = 1 << 20
POLICY = {"scratch": "~/build", "limits": {"scratch": "1M"}}


@settings("run", "run-owner", "run-tmp-user")
def test_each_tmpfs_takes_its_size_and_no_more(isoctl, home):
    view = isoctl.session(POLICY)
    mounts = [line.split() for line in view.text("/proc/self/mounts").splitlines()]
    writable = [path for _, path, kind, options, *_ in mounts if kind == "tmpfs" and options.startswith("rw")]
    directories = [path for path in writable if view.eval("os.path.isdir(path)", path=path)]
    assert {"/tmp", "/dev/shm", str(home / "build"), str(home / ".cache")} <= set(directories)
    for directory in directories:
        view.exec("with open(path, 'wb') as file: file.write(bytes(size))", path=f"{directory}/full", size=SIZE)
        with fails("ENOSPC"):
            view.exec("with open(path, 'wb') as file: file.write(b'x')", path=f"{directory}/more")
    with fails("EROFS"):
        view.write("/dev/file")
    view.write("/dev/null")
    view.exec("os.openpty()")


@pytest.mark.parametrize("runtime", ["bwrap", "podman", "docker", "systemd", "oci"])
def test_bind_args_gives_each_runtime_the_size(isoctl, runtime):
    isoctl.open(POLICY)
    result = isoctl("bind-args", ALPHA, "--for", runtime)
    assert f"size{' ' if runtime == 'bwrap' else '='}{SIZE}" in result.out
    assert ("limits.scratch" in result.err) == (runtime != "bwrap")


def test_a_bubblewrap_that_cannot_set_a_size_is_named(isoctl, home):
    script = f"""#!/bin/sh
        case "$*" in --version) echo bubblewrap 0.6.1; exit;; *" --size "*) exit 1;; esac
        exec {shutil.which("bwrap")} "$@"
    """
    old = home.write("old/bwrap", script)
    old.chmod(0o755)
    env = {"PATH": f"{old.parent}:{isoctl.env['PATH']}"}
    isoctl.run("true", policy={}, env=env).ok()
    assert "needs 0.7" in isoctl.run("true", policy=POLICY, env=env).error("BWRAP_UNAVAILABLE", 125)
