"""Older kernels, an older bubblewrap and AppArmor, played by strace and stand-ins. tests/kernel/run boots real ones."""

import ctypes
import json
import re
import shutil
import struct
import subprocess

import pytest
from harness import ALPHA, BUILD, settings, wait_until
from harness.faults import preload

VBOXSF_MAGIC = 0x786F4256
RESTRICT_USER_NAMESPACES = """
mkdir "$spare/kernel"
cp /proc/sys/kernel/overflow?id "$spare/kernel"
echo 1 >"$spare/kernel/apparmor_restrict_unprivileged_userns"
mount --bind "$spare/kernel" /proc/sys/kernel
"""


class Notices(ctypes.Structure):
    _fields_ = [(name, ctypes.c_int64) for name in ("minor", "dropped", "expired", "stored")]


def tampered(isoctl, *faults, options=()):
    """From now on, isoctl and all that it starts meet these faults. LeakSanitizer cannot work under strace."""
    calls = ",".join(fault.partition(":")[0] for fault in faults)
    injections = [f"--inject={fault}" for fault in faults]
    strace = ["/usr/bin/strace", "-f", "--quiet=all", "-o", "/dev/null", f"--trace={calls}", *injections, *options]
    isoctl.launcher = [*isoctl.launcher, *strace]
    isoctl.env["ASAN_OPTIONS"] = isoctl.env.get("ASAN_OPTIONS", "") + ":detect_leaks=0"


def doctor(isoctl, **options):
    return {check["name"]: check for check in json.loads(isoctl("doctor", "--json", **options).out)["checks"]}


def claim_release(isoctl, release):
    """In struct utsname, the release follows two fields of 65 bytes."""
    fields = b"Linux".ljust(130, b"\0") + release.encode() + b"\0"
    tampered(isoctl, f"uname:poke_exit=@arg1={fields.hex()}")


@settings("run", "run-user")
@pytest.mark.parametrize("errno", ["EINVAL", "ENOSYS"])
def test_without_close_range_no_other_descriptor_passes(isoctl, errno):
    tampered(isoctl, f"close_range:error={errno}", "madvise:error=EINVAL")
    arguments = isoctl.run_arguments("ls", "/proc/self/fd")
    listed = isoctl.host("bash", "-c", 'exec "$@" 9</ 200</', "bash", isoctl.program, *arguments).ok()
    assert listed.split() == ["0", "1", "2", "3"]


@pytest.mark.parametrize("release", ["4.18.0-553.el8", "5.4.0-200-generic", "5.9.16"])
def test_an_older_kernel_is_named(isoctl, release):
    claim_release(isoctl, release)
    assert f"Linux {release}, and isoview needs 5.10" in isoctl.run("true").error("KERNEL_UNSUPPORTED", 125)
    isoctl("open", ALPHA, "-p", isoctl.policy({})).error("KERNEL_UNSUPPORTED", 69)
    name, check = next((name, check) for name, check in doctor(isoctl).items() if check["state"] == "fail")
    assert name == "kernel" and release in check["message"]


@pytest.mark.parametrize("release", ["5.10.0-32-amd64", "5.15.0", "10.0"])
def test_a_later_kernel_is_accepted(isoctl, release):
    claim_release(isoctl, release)
    isoctl("list").ok()


@pytest.mark.parametrize("call, errno", [("openat2", "ENOSYS"), ("faccessat2", "EPERM"), ("pidfd_open", "EPERM")])
def test_a_system_call_that_a_container_refuses_is_named(isoctl, call, errno):
    tampered(isoctl, f"{call}:error={errno}")
    result = isoctl.run("true")
    assert call in result.error("KERNEL_UNSUPPORTED", 125) and "seccomp" in result.err


@pytest.mark.parametrize("version, code", [("0.4.1", "BWRAP_UNAVAILABLE"), ("0.10.0", "SANDBOX_FAILED")])
def test_an_older_bubblewrap_is_named(isoctl, home, version, code):
    script = f'#!/bin/sh\n[ "$1" = --version ] && exec echo bubblewrap {version}\necho Unknown option >&2; exit 1\n'
    env = {"PATH": f"{home.write('bin/bwrap', script, 0o755).parent}:/usr/bin"}
    cause, check = isoctl.run("true", env=env).error(code, 125), doctor(isoctl, env=env)["bubblewrap"]
    too_old = code == "BWRAP_UNAVAILABLE"
    assert ("bubblewrap 0.4.1, and isoview needs 0.5" in cause) == too_old
    assert check["state"] == ("fail" if too_old else "ok") and version in check["message"]


@settings("user")
@pytest.mark.parametrize("file", ["setgroups", "uid_map"])
def test_apparmor_that_allows_unshare_and_denies_the_maps_is_named(machine, isoctl, file):
    machine.sh(RESTRICT_USER_NAMESPACES)
    assert doctor(isoctl)["apparmor"]["state"] == "ok"
    tampered(isoctl, "openat:error=EACCES", options=["-P", f"/proc/self/{file}"])
    result, checks = isoctl.run("true"), doctor(isoctl)
    assert file in result.error("USERNS_UNAVAILABLE", 125) and "share/isoview/apparmor/isoview" in result.err
    for name in ("apparmor", "user_namespaces"):
        assert checks[name]["state"] == "fail" and "apparmor_parser" in checks[name]["hint"]


def test_the_apparmor_profile_parses_and_names_the_programs(installed, top):
    profile = (installed.parents[1] / "share/isoview/apparmor/isoview").read_text()
    directory, names = re.search(r'^profile isoview "(/.*)/{(.*)}"', profile, re.MULTILINE).groups()
    assert str(installed.parent).endswith(directory) and names == "isoctl,isoview-bwrap"
    assert (installed.parent / "isoview-bwrap").is_file()
    assert "\n  userns,\n" in profile
    parser = shutil.which("apparmor_parser", path="/usr/sbin:/sbin") or BUILD / "tools/apparmor_parser"
    version = subprocess.run([parser, "--version"], capture_output=True, text=True, check=True).stdout
    # An older parser, such as Debian 12's, can check all but the two lines that came with AppArmor 4.
    if int(re.search(r"version (\d+)", version)[1]) < 4:
        profile = profile.replace("abi <abi/4.0>,\n", "").replace("  userns,\n", "")
    subprocess.run([parser, "--skip-kernel-load", "--skip-cache", "--quiet"], input=profile, text=True, check=True)


def test_a_filesystem_that_is_not_known_to_be_local_is_not_watched(isoctl, home):
    tampered(isoctl, f"fstatfs:poke_exit=@arg2={struct.pack('l', VBOXSF_MAGIC).hex()}")
    file = home.write("share/file", "old")
    view = isoctl.session({"read": file.parent})
    assert view.text(file) == "old" and isoctl.status()["server"]["cache"] == "timeouts"
    # As on a share, this change raises no event in the file's directory.
    (home / "other-name").hardlink_to(file)
    (home / "other-name").write_text("new")
    wait_until(lambda: view.text(file) == "new")


def test_without_mount_setattr_a_read_only_bind_leaves_out_the_mounts_beneath(isoctl, home):
    fixed = home.directory("fixed")
    isoctl.open({"bind": fixed})
    tampered(isoctl, "mount_setattr:error=ENOSYS")
    [mount] = [mount for mount in isoctl.json("bind-args", ALPHA, "--for", "oci") if mount["source"] == str(fixed)]
    assert mount["options"] == ["bind", "ro", "nosuid", "nodev"]


@pytest.mark.parametrize("minor, retries, stores", [(37, False, False), (40, True, False), (41, True, True)])
def test_notices_that_an_older_fuse_would_get_wrong_are_not_sent(isoctl, home, minor, retries, stores):
    orders = preload(isoctl, "older-fuse", Notices)
    orders.minor = minor
    isoctl.env["ASAN_OPTIONS"] = isoctl.env.get("ASAN_OPTIONS", "") + ":verify_asan_link_order=0"
    for number in range(20):
        home.write(f"shelf/{number}")
    directory = home.directory("project/sub")
    view = isoctl.session({"read": ["~/shelf", "~/project"]})
    for name in view.eval("os.listdir(path)", path=str(home / "shelf")):
        view.read(home / "shelf" / name)
    view.eval("os.chdir(path)", path=str(directory))
    # The second time, the kernel has no entry to drop.
    for change in (directory.rmdir, directory.mkdir, directory.rmdir):
        change()
        isoctl.sync()
    view.finish()
    assert (orders.dropped > 0, orders.expired > 0, orders.stored > 0) == (True, retries, stores)


@settings("run", "run-user")
def test_a_directory_that_the_host_makes_again_can_be_worked_in(isoctl, home):
    """Notices that found nothing are sent again at a sync. Before FUSE 7.38, that would unhash the new directory."""
    directory = home.directory("project/sub")
    view = isoctl.session({"read": "~/project"})
    view.eval("os.chdir(path)", path=str(directory))
    for _ in range(2):
        # The second time, the kernel has no entry to drop.
        for change in (directory.rmdir, directory.mkdir) * 2:
            change()
            isoctl.sync()
        view.eval("os.chdir(path)", path=str(directory))
        isoctl.sync()
        assert view.eval("os.getcwd()") == str(directory)
