"""The manual's recipe for systemd-run, as it is written, under a real systemd of an ordinary user.

It rearranges control groups, so it runs only in a virtual machine: tests/kernel/run tests/e2e/systemd_live.py
"""

import os
import shlex
import subprocess
from pathlib import Path
from subprocess import PIPE

from harness import USER, Client, settings, wait_until
from harness.client import AGENT
from harness.manual import block_with

GROUPS = Path("/sys/fs/cgroup")
UNITS = {
    "default.target": "Requires=dbus.socket dbus.service",
    "dbus.socket": "[Socket]\nListenStream=%t/bus",
    "dbus.service": "After=dbus.socket\n[Service]\nExecStart=dbus-daemon --session --address=systemd: --nofork",
}
FORK = """
import subprocess
children = []
try:
    while len(children) < 300:
        children.append(subprocess.Popen(["sleep", "900"], stdin=subprocess.DEVNULL))
finally:
    for child in children: child.kill(), child.wait()
"""
ALLOCATE = "subprocess.run(['dd', 'if=/dev/zero', 'of=/dev/null', 'count=1', 'bs=' + size]).returncode"


def start_systemd(isoctl, home):
    """Gives the user a control group as a login does, and has every later command start in it."""
    group = GROUPS / isoctl.top.name
    (GROUPS / "cgroup.subtree_control").write_text("+memory +pids")
    (group / "init.scope").mkdir(parents=True)
    subprocess.run(["chown", "-R", str(USER), group], check=True)
    os.makedirs("/run/systemd/system", exist_ok=True)
    for name, text in UNITS.items():
        home.write(f"units/{name}", f"[Unit]\nDefaultDependencies=no\n{text}\n")
    runtime = home.directory("runtime")
    isoctl.env.update(XDG_RUNTIME_DIR=runtime, SYSTEMD_UNIT_PATH=home / "units")
    isoctl.launcher = ["sh", "-c", f'echo $$ >{group}/init.scope/cgroup.procs && exec "$@"', "sh", *isoctl.launcher]
    isoctl.popen("/lib/systemd/systemd", "--user")
    isoctl.callback((group / "cgroup.kill").write_text, "1")
    wait_until((runtime / "bus").exists, "the session bus")
    wait_until(lambda: isoctl.host("busctl", "--user", "status", "org.freedesktop.systemd1").status == 0, "systemd")


@settings("run-user")
def test_the_scope_bounds_memory_and_processes(isoctl, home, top):
    assert Path("/run/job").exists(), "this is not the guest of tests/kernel/run"
    start_systemd(isoctl, home)
    home.write("bin/agent", f"#!/bin/sh\nexec {shlex.join(AGENT)}\n").chmod(0o755)
    (top / "policy.json").write_text('{"version": 1, "read": "~/bin"}')
    path = f"{home / 'bin'}:{isoctl.program.parent}:{isoctl.env['PATH']}"
    recipe = block_with("limits", "systemd-run")
    inside = Client(isoctl.popen("sh", "-ec", recipe, env={"PATH": path}, stdin=PIPE, stdout=PIPE))

    assert inside.attempt("exec", FORK) == "EAGAIN"
    started = inside.eval("len(children)")
    print(f"figure: {started} processes started")
    assert 150 < started < 200
    assert inside.eval(ALLOCATE, size="300M") == 0
    assert inside.eval(ALLOCATE, size="600M") == -9
    assert inside.finish() == 0
