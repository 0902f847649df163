"""Putting an open view into bubblewrap, runc or podman, with what `isoctl bind-args` prints."""

import functools
import json
import re
import shutil
import subprocess
from pathlib import Path
from subprocess import PIPE

from .client import AGENT, Client
from .home import ALPHA, USER

IMAGE_DIRECTORIES = ["/etc", "/home", "/opt", "/run", "/srv", "/usr", "/usr/share/doc", "/var/lib", "/var/tmp", "/tmp"]
PODMAN = "--storage-driver vfs --cgroup-manager cgroupfs --events-backend none --runtime runc"
PODMAN_RUN = "--pull never --network none --ulimit nofile=1024:1024 --ulimit nproc=1024:1024"
LOADED_FILES = """
import contextlib, encodings.utf_8, os, pickle, sqlite3, sys
for module in list(sys.modules.values()):
    print(getattr(module, "__file__", ""), getattr(module, "__cached__", ""))
"""


@functools.cache
def image_files(*programs):
    """What a Client and the programs need of this machine."""
    names = subprocess.check_output([*AGENT[:-1], LOADED_FILES], text=True).split()
    modules = [name for name in names if Path(name).is_file()]
    linked = [AGENT[0], *programs, *(name for name in modules if name.endswith(".so"))]
    return {*modules, *linked, *re.findall(r"(/\S+) \(0x", subprocess.check_output(["ldd", *linked], text=True))}


def make_image(root, *programs):
    """A root filesystem with this machine's Python. A file `of-image` marks each of IMAGE_DIRECTORIES."""
    for name in image_files(*programs):
        copy = root / name[1:]
        copy.parent.mkdir(parents=True, exist_ok=True)
        shutil.copy2(name, copy)
    for name in IMAGE_DIRECTORIES:
        (root / name[1:]).mkdir(parents=True, exist_ok=True)
        (root / name[1:] / "of-image").touch()
    return root


def in_bwrap(isoctl, session=ALPHA):
    """The words go through a shell, as in the manual."""
    words = isoctl("bind-args", session, "--for", "bwrap").ok().strip()
    return Client(isoctl.popen("sh", "-c", f'exec bwrap {words} -- "$@"', "sh", *AGENT, stdin=PIPE, stdout=PIPE))


def in_runc(isoctl, session=ALPHA, mounts=None, uid=None):
    """In the setting "user" the container is rootless, and in "owner" its user is the owner."""
    rootless = "user" in isoctl.setting
    bundle = isoctl.top / f"bundle-{session}"
    make_image(bundle / "rootfs")
    if rootless:
        subprocess.run(["chown", "-R", f"{USER}:{USER}", bundle], check=True)
    isoctl.host("runc", "spec", *["--rootless"] * rootless, cwd=bundle).ok()
    config = json.loads((bundle / "config.json").read_text())
    uid = uid or (USER if "owner" in isoctl.setting else 0)
    config["process"].update(terminal=False, args=AGENT, user={"uid": uid, "gid": uid})
    config["process"]["env"].append("LANG=C.UTF-8")
    config["mounts"] += mounts or isoctl.json("bind-args", session, "--for", "oci")
    (bundle / "config.json").write_text(json.dumps(config))
    # The name is also that of a cgroup, which all tests share.
    runc, name = ["runc", "--root", bundle / "state"], f"{isoctl.top.name}-{session}"
    isoctl.callback(lambda: isoctl.host(*runc, "delete", "--force", name))
    return Client(isoctl.popen(*runc, "run", name, cwd=bundle, stdin=PIPE, stdout=PIPE))


def give_podman(isoctl, machine):
    """Puts a podman on PATH that keeps everything in this test's directories, and needs neither systemd nor network."""
    machine.sh("for directory in /run /var/lib /dev/shm; do mount -t tmpfs podman $directory; done")
    program = isoctl.top / "bin/podman"
    program.parent.mkdir(exist_ok=True)
    program.write_text(
        f"""#!/bin/sh
        [ "$1" != run ] || {{ shift; set -- run {PODMAN_RUN} "$@"; }}
        HOME=/run exec {shutil.which("podman")} {PODMAN} "$@"
        """
    )
    program.chmod(0o755)
    isoctl.env["PATH"] = f"{program.parent}:{isoctl.env['PATH']}"


def in_podman(isoctl, session=ALPHA):
    """After give_podman()."""
    root = make_image(isoctl.top / f"image-{session}")
    words = isoctl("bind-args", session, "--for", "podman").ok().strip()
    script = f'exec podman run --rm -i {words} --rootfs "$@"'
    return Client(isoctl.popen("sh", "-c", script, "sh", root, *AGENT, stdin=PIPE, stdout=PIPE))
