"""isoctl doctor, on a sound machine and on machines that each lack one thing."""

import json
import os
import shutil
import signal
from subprocess import DEVNULL

import pytest
from harness import ALPHA, USER, settings, wait_until


@pytest.fixture
def spare(top, home):
    path = top / "trial dir"
    path.mkdir()
    os.chown(path, home.uid, home.uid)
    return path


@pytest.fixture
def doctor(isoctl, spare):
    """Runs it, behind an optional wrapper, and returns the checks by name. It must leave nothing behind."""

    def examine(*wrapper, **env):
        result = isoctl.host(*wrapper, isoctl.program, "doctor", "--json", env={"TMPDIR": spare, **env})
        checks = {check["name"]: check for check in json.loads(result.out)["checks"]}
        assert result.status == (69 if in_state(checks, "fail") else 0)
        assert all(check["hint"] for check in checks.values() if check["state"] != "ok")
        assert list(spare.iterdir()) == []
        return checks

    return examine


def in_state(checks, state):
    return {name for name, check in checks.items() if check["state"] == state}


@settings("open", "tmp-user")
def test_a_sound_machine_passes_and_nothing_is_made(isoctl, doctor):
    checks = doctor()
    assert in_state(checks, "ok") >= {"fuse", "fusermount", "mount", "user_namespaces", "bubblewrap", "sandbox"}
    assert in_state(checks, "ok") >= {"resend", "directories", "state", "views", "stale_mounts"}
    assert not in_state(checks, "fail")
    assert [check["name"] for check in isoctl.json("doctor")["checks"]] == list(checks)
    assert not isoctl.state_dir.exists() and not isoctl.runtime_dir.exists()


def test_nothing_is_left_on_an_overlay_of_two_filesystems(machine, isoctl, top):
    """There, files and directories differ in st_dev."""
    overlay = top / "overlay"
    overlay.mkdir()
    options = 'xino=off,lowerdir="$1",upperdir="$spare/upper",workdir="$spare/work"'
    machine.sh(f'mkdir "$spare/upper" "$spare/work"; mount -t overlay -o {options} overlay "$1"', overlay)
    isoctl("doctor", env={"TMPDIR": overlay}).ok()
    assert isoctl.host("ls", "-A", overlay).ok() == ""


def test_passthrough_and_resend_are_reported_as_they_are(isoctl, doctor, home):
    isoctl.open({"write": [home / "work"]})
    checks = doctor()
    assert (checks["passthrough"]["state"] == "ok") == isoctl.status()["server"]["passthrough"]
    minor = int(checks["fuse"]["message"].rpartition("FUSE 7.")[2])
    assert ("can resend" if minor >= 40 else "cannot resend") in checks["resend"]["message"]
    assert doctor(ISOVIEW_PASSTHROUGH="off")["passthrough"]["state"] == "warn"


def test_each_missing_program_of_its_own_is_noticed(isoctl, doctor, installed, top):
    prefix = shutil.copytree(installed.parents[1], top / "prefix")
    isoctl.program = prefix / "bin/isoctl"
    for program in sorted(prefix.glob("libexec/isoview/*")):
        aside = program.rename(top / "aside")
        check = doctor()["installation"]
        assert check["state"] == "fail" and program.name in check["message"]
        aside.rename(program)
    assert doctor()["installation"]["state"] == "ok"


def test_without_a_fuse_device(machine, isoctl, doctor):
    machine.remove_fuse_device()
    checks = doctor()
    assert in_state(checks, "fail") == {"fuse", "mount", "sandbox"}
    lines = isoctl("doctor").out.splitlines()
    assert lines[2].split()[:2] == ["fail", "fuse"] and "fix: as root: modprobe fuse" in lines[3]


@settings("user")
@pytest.mark.parametrize(
    "program, failing", [("bwrap", {"bubblewrap", "sandbox"}), ("fusermount3", {"fusermount", "mount"})]
)
def test_without_a_program(machine, doctor, program, failing):
    machine.remove_program(program)
    assert in_state(doctor(), "fail") == failing


@settings("user")
def test_a_fusermount_that_is_not_set_uid(machine, doctor):
    machine.sh('install -m 755 /usr/bin/fusermount3 "$spare"; mount --bind "$spare/fusermount3" /usr/bin/fusermount3')
    assert "not set-uid" in doctor()["fusermount"]["message"]


def test_a_bubblewrap_that_is_there_and_cannot_start_a_sandbox(doctor, home):
    fake = home.write("bin/bwrap", '#!/bin/sh\n[ "$1" = --version ] || { echo no way >&2; exit 1; }\n', 0o755)
    checks = doctor(PATH=f"{fake.parent}:/usr/bin")
    assert in_state(checks, "fail") == {"sandbox"} and "no way" in checks["sandbox"]["message"]


@settings("user")
def test_no_user_namespaces_left(doctor):
    # The limit is that of a user namespace of the test's own.
    script = 'echo 0 >/proc/sys/user/max_user_namespaces; exec setpriv --inh-caps=-all --ambient-caps=-all "$@"'
    checks = doctor("unshare", f"--map-user={USER}", f"--map-group={USER}", "--keep-caps", "sh", "-c", script, "sh")
    assert in_state(checks, "fail") >= {"user_namespaces", "sandbox"}
    assert "max_user_namespaces" in checks["user_namespaces"]["hint"]


def test_the_apparmor_restriction_is_noticed(machine, doctor):
    machine.sh(
        """
        mkdir "$spare/kernel"
        cp /proc/sys/kernel/overflow?id "$spare/kernel"
        echo 1 >"$spare/kernel/apparmor_restrict_unprivileged_userns"
        mount --bind "$spare/kernel" /proc/sys/kernel
        """
    )
    check = doctor()["apparmor"]
    assert check["state"] == "warn" and "userns," in check["hint"]


def test_tight_limits_are_warnings(machine, doctor):
    machine.sh(
        """
        mount -t tmpfs cgroups /sys/fs/cgroup
        echo 100 >/sys/fs/cgroup/pids.max
        echo 90 >/sys/fs/cgroup/pids.current
        """
    )
    checks = doctor("prlimit", "--nofile=512", ISOVIEW_MAX_WATCHES="0")
    assert in_state(checks, "warn") >= {"descriptors", "inotify", "cgroups"}
    assert not in_state(checks, "fail") and "only 10 more" in checks["cgroups"]["message"]
    machine.sh("echo max >/sys/fs/cgroup/pids.max")
    assert "cannot make a cgroup" in doctor()["cgroups"]["message"]


def test_a_corrupt_state_file_is_reported_and_left_alone(isoctl, doctor):
    isoctl.run("true").ok()
    assert "sound" in doctor()["state"]["message"]
    (isoctl.state_dir / "state.db").write_text("rubbish" * 1000)
    assert in_state(doctor(), "fail") == {"state"}
    assert (isoctl.state_dir / "state.db").read_text() == "rubbish" * 1000


def test_a_directory_that_cannot_be_used(isoctl, doctor, top):
    isoctl.runtime_dir.mkdir()
    os.chown(isoctl.runtime_dir, USER, USER)
    assert in_state(doctor(), "fail") == {"directories"}
    assert "TMPDIR" in doctor(TMPDIR=top / "missing")["mount"]["hint"]


def test_a_dead_view_and_its_mount_are_found_and_the_fix_works(isoctl, doctor):
    view = isoctl.open()["view"]
    assert in_state(doctor(), "ok") >= {"views", "stale_mounts"}
    server = isoctl.status()["server"]
    os.kill(server["keeper_pid"], signal.SIGKILL)
    wait_until(lambda: isoctl.status()["state"] == "dead")

    checks = doctor()
    assert checks["views"]["items"] == [f"{ALPHA}: dead"] and checks["stale_mounts"]["items"] == [view]
    isoctl("close", ALPHA, "--force").ok()
    assert in_state(doctor(), "ok") >= {"views", "stale_mounts"}


def test_an_interrupted_doctor_cleans_up(isoctl, spare, home, top):
    # bwrap is called in the middle of the trial, and waits there until the signal has been sent.
    script = f"#!/bin/sh\n: >{top}/reached\nuntil [ -e {top}/sent ]; do /bin/sleep 0.01; done\nexit 1\n"
    fake = home.write("bin/bwrap", script, 0o755)
    process = isoctl.spawn("doctor", env={"TMPDIR": spare, "PATH": f"{fake.parent}:/usr/bin"}, stdout=DEVNULL)
    wait_until((top / "reached").exists)
    process.terminate()
    (top / "sent").touch()
    assert process.wait() == -signal.SIGTERM
    assert list(spare.iterdir()) == []
