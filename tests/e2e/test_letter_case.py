"""On a filesystem that ignores letter case, no other spelling gets past a rule. The filesystem is a real exFAT."""

import os
import subprocess

import pytest
from harness import ALPHA, BETA, settings, wait_until
from harness.records import in_session


@pytest.fixture
def odd(top, cleanup):
    def run(*command):
        return subprocess.run(command, check=True, capture_output=True, text=True).stdout.strip()

    image, mount = top / "image", top / "odd"
    mount.mkdir()
    run("truncate", "--size=8M", image)
    run("mkfs.exfat", image)
    device = run("losetup", "--find", "--show", image)
    cleanup.callback(run, "losetup", "--detach", device)
    server = subprocess.Popen(
        ["mount.exfat-fuse", "-d", device, mount], stdout=subprocess.DEVNULL, stderr=subprocess.DEVNULL
    )
    cleanup.callback(server.wait)
    # Other tests' mount namespaces have copies of the mount, so unmounting does not end it.
    cleanup.callback(server.kill)
    cleanup.callback(run, "umount", "--lazy", mount)
    wait_until(lambda: os.path.ismount(mount))
    return mount


def plant(directory, *names):
    for name in names:
        (directory / name).parent.mkdir(parents=True, exist_ok=True)
        (directory / name).write_text("{}")


@settings("run", "open")
def test_no_spelling_gets_past_a_carve_out(odd, isoctl):
    plant(odd, ".env", "stored/.ENV", "keys/a/Prod.pem", "é/secret", "Makefile", "config/settings")
    assert (odd / ".ENV").exists() and (odd / "É/secret").exists()
    deny = ["**/.env", "**/Prod.p?m", odd / "é/secret", odd / "new/key"]
    view = isoctl.enter({"write": odd, "deny": deny, "read": odd / "config"})
    view.exec("os.chdir(odd)", odd=odd)
    for name in (".ENV", ".eNv", ".env.", ".env::$DATA", "ENV~1", "stored/.ENV", "keys/a/PROD.PEM", "keys/a/prod.pem"):
        assert (name, view.refusal(name)) == (name, "EACCES")
    assert view.refusal("É/secret") == view.refusal("é/SECRET") == "EACCES"
    assert view.attempt("write", "CONFIG/settings") == view.attempt("write", "keys/.ENV") == "EACCES"
    assert view.refusal("NEW") == "EACCES"
    assert view.list("stored") == []
    view.write("b.c.~1~")
    assert view.text("Makefile") == view.text("MAKEFILE") == view.text("config/settings") == "{}"
    assert "letter case" in isoctl("explain", ALPHA, odd / ".ENV").out


def test_no_spelling_gets_another_sessions_files(odd, isoctl):
    plant(odd, f"m/{ALPHA}.json", f"m/{BETA}.json", f"work/{BETA}/notes")
    policy = {"read": odd, "manifest": odd / "m/${session}.json", "write": odd / "work/${session}"}
    view = isoctl.session(policy)
    assert view.text(odd / f"m/{ALPHA}.json") == "{}"
    for name in (f"m/{BETA}.JSON", f"M/{BETA}.json", f"m/{BETA.upper()}.json", f"WORK/{BETA}/notes"):
        assert (name, view.refusal(odd / name)) == (name, "EACCES")
    twin = isoctl.session(policy, session=BETA.upper())
    assert twin.refusal(odd / f"m/{BETA.upper()}.json") == twin.refusal(odd / f"work/{BETA.upper()}/notes") == "EACCES"
    assert isoctl.status(BETA.upper())["manifest"]["state"] == "unreadable"


def test_where_case_matters_other_spellings_are_other_names(isoctl, home):
    plant(home / "app", ".ENV", "ENV~1")
    view = isoctl.session({"write": "~/app", "deny": "**/.env"})
    view.write(home / "app/.Env")
    assert view.list(home / "app") == [".ENV", ".Env", "ENV~1"]


def test_case_is_found_to_matter_on_a_filesystem_of_unknown_kind(isoctl, home, machine):
    home.directory("app")
    machine.sh('mount -t ramfs none "$1"; mkdir "$1/empty"', home / "app")
    view = isoctl.session({"write": "~/app", "deny": "**/.env"})
    view.write(home / "app/empty/.ENV")
    assert view.list(home / "app/empty") == [".ENV"]


def test_undo_takes_back_a_change_of_spelling(odd, isoctl, cleanup):
    names = ["readme", "dir/file"]
    plant(odd, *names)
    # Here an inode number lasts only while the kernel holds the file.
    for name in names:
        cleanup.callback(os.close, os.open(odd / name, os.O_PATH))
    in_session(isoctl, odd, "mv readme t; mv t README; mv dir t; mv t Dir", policy={"write": odd, "record": "changes"})
    # The kernel goes on finding the old spellings for a second, and `undo` stops at them.
    wait_until(lambda: isoctl("undo", ALPHA).status == 0)
    assert sorted(os.listdir(odd)) == ["dir", "readme"]
    assert [(odd / name).read_text() for name in names] == ["{}"] * 2
