"""A program's own bubblewrap inside a session."""

import re
import shlex

import pytest
from harness import ALPHA, settings

BWRAP = ["bwrap", "--ro-bind", "/", "/", "--dev", "/dev", "--unshare-user", "--unshare-pid", "--proc", "/proc"]


@settings("run-owner", "run-user")
def test_it_gets_a_fresh_proc_and_the_same_view(isoctl, home):
    result = isoctl.run(*BWRAP, "sh", "-c", f"echo /proc/[0-9]*; cat {home.key}", policy={})
    assert result.out == "/proc/1 /proc/2\n" and "Permission denied" in result.err


@pytest.mark.parametrize("policy", [{}, {"owner": "0"}, {"owner": "0:1500"}, {"owner": "1500:0"}], ids=str)
def test_no_session_can_write_the_kernels_settings(isoctl, policy):
    view = isoctl.session(policy)
    for path in ("/proc/sys/kernel/core_pattern", "/proc/sysrq-trigger", "/proc/irq/default_smp_affinity"):
        assert not view.eval("os.access(path, os.W_OK)", path=path), path
    for pid in ("self", "1"):
        assert re.findall(r"Cap(?:Inh|Prm|Eff|Amb):\s0+\n", view.text(f"/proc/{pid}/status"))[3:], pid


def test_nor_can_root_in_the_bubblewrap_of_bind_args(isoctl):
    isoctl.open({})
    words = shlex.split(isoctl("bind-args", ALPHA, "--for", "bwrap").ok())
    script = "cd /proc/sys/kernel && test -r core_pattern && ! test -w core_pattern"
    isoctl.host("bwrap", *words, "--", "sh", "-c", script).ok()
