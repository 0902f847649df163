"""isoctl bundle: what it holds, what it never holds, and how it fails."""

import gzip
import hashlib
import json
import sqlite3
import tarfile
from contextlib import closing

import pytest
from harness import AGENT_POLICY, ALPHA, Terminal, settings
from harness.pins import V1, V2, Tool, sha256

OTHER = "other-MARKid"


def read_bundle(path):
    """The files by name, with JSON parsed, and every byte of the archive as text."""
    with tarfile.open(path) as archive:
        texts = {item.name.removeprefix("isoview-bundle/"): archive.extractfile(item).read() for item in archive}
    files = {name: json.loads(text) if name.endswith(".json") else text.decode() for name, text in texts.items()}
    return files, gzip.decompress(path.read_bytes()).decode()


@pytest.fixture
def bundle(isoctl, top):
    def make(*arguments, **options):
        path = top / "bundle.tar.gz"
        report = isoctl.json("bundle", *arguments, "-o", path, "--yes", **options)
        files, everything = read_bundle(path)
        assert list(files) == report["files"] and path.stat().st_mode & 0o777 == 0o600
        return files, everything

    return make


@pytest.fixture
def marked(isoctl, home):
    """Two sessions, with a marker in each kind of private thing."""
    isoctl.env.update(HOME=home / "MARKhome dir", SECRET="MARKenv", PATH="/opt/MARKpath/bin:/usr/bin")
    home.write("MARKhome dir/MARKwork/file", "MARKcontent")
    home.write(f"MARKhome dir/.agent/manifests/{ALPHA}.json", '{"skills": MARKcontent}')
    policy = {**AGENT_POLICY, "read": "~/MARKwork", "deny": "**/MARKdeny*"}
    policy["env"] = {"keep": ["SECRET"], "set": {"TOKEN": "MARKvalue"}}
    script = (
        "cd; cat MARKwork/file MARKwork/MARKdeny1 MARKrefused .agent/manifests/$2.json .agent/manifests/MARKnew.json"
    )
    isoctl.sh(f"{script} {OTHER}", "MARKargument", OTHER, policy=policy, session=OTHER)
    isoctl.sh(f"{script} {OTHER}", "MARKargument", OTHER, policy=policy)
    logged = json.dumps(isoctl.log())
    assert all(marker in logged for marker in ["MARKhome", "MARKrefused", "MARKdeny1", "MARKpath", OTHER, "MARKnew"])
    assert "MARKcontent" in isoctl.status()["manifest"]["cause"]


@pytest.mark.parametrize("arguments, sessions", [([ALPHA], 1), ([], 2)])
def test_no_marker_is_in_a_default_bundle(marked, bundle, top, arguments, sessions):
    files, everything = bundle(*arguments)
    assert "MARK" not in everything and top.name not in everything
    assert sum(name.endswith("/status.json") for name in files) == sessions


def test_full_paths_show_names_and_still_no_secret_or_other_session(marked, bundle):
    _, everything = bundle(ALPHA, "--full-paths")
    assert "MARKhome dir/MARKrefused" in everything
    for marker in ["MARKcontent", "MARKenv", "MARKvalue", "MARKpath", "MARKargument", "MARKid", "MARKnew"]:
        assert marker not in everything


def test_a_masked_bundle_still_tells_the_story(marked, bundle, isoctl):
    files, _ = bundle(ALPHA)
    policy, status, log = (files[f"sessions/{ALPHA}/{name}.json"] for name in ["policy", "status", "refusals"])
    denied = next(line for line in log["refusals"] if line["reason"] == "deny_rule")
    assert policy["read"][0].startswith("~/name-") and denied["path"].startswith(policy["read"][0] + "/name-")
    assert denied["rule"] == "deny: " + policy["deny"][0].removeprefix("/")
    assert policy["manifest"].endswith("/manifests/${session}.json")
    assert status["manifest"]["path"] == policy["manifest"].replace("${session}", ALPHA)
    assert status["policy_digest"] == isoctl.status()["policy_digest"]
    assert f"Session {ALPHA} is closed" in files["summary.txt"] and "manifest: corrupt" in files["summary.txt"]
    assert isoctl("--version").ok().split() == ["isoctl", files["versions.json"]["isoview"]]


def test_a_short_id_does_not_garble_the_findings(isoctl, bundle):
    isoctl.run("true", session="a").ok()
    in_bundle, direct = bundle()[0]["doctor.json"]["checks"], isoctl.json("doctor")["checks"]
    assert next(check for check in direct if check["name"] == "sandbox") in in_bundle


def test_a_damaged_record_costs_only_that_session(isoctl, bundle):
    for session in [ALPHA, OTHER]:
        isoctl.run("true", session=session).ok()
    with closing(sqlite3.connect(isoctl.state_dir / "state.db")) as state, state:
        state.execute("UPDATE sessions SET spec = '{}' WHERE id = ?", [OTHER])
    files, everything = bundle()
    assert [problem["code"] for problem in files["problems.json"]] == ["STATE_CORRUPT"]
    assert sum(name.endswith("/status.json") for name in files) == 1 and "MARK" not in everything


def test_another_runtime_directory_with_a_blank_is_masked(machine, isoctl, bundle, home):
    isoctl.run("true").ok()
    unusable = str(home.directory("MARKa MARKb/run"))
    machine.sh('mount -t tmpfs -o ro,mode=700 run "$1"', unusable)
    with closing(sqlite3.connect(isoctl.state_dir / "state.db")) as state, state:
        state.execute("UPDATE sessions SET state = 'open', spec = json_set(spec, '$.runtime_dir', ?)", [unusable])
    files, everything = bundle(ALPHA)
    assert [problem["code"] for problem in files["problems.json"]] == ["RUNTIME_IO"] and "MARK" not in everything


def test_a_field_that_no_rule_knows_becomes_a_token(isoctl, bundle):
    isoctl.run("true").ok()
    with closing(sqlite3.connect(isoctl.state_dir / "state.db")) as state, state:
        later = json.dumps({"MARKkey": ["MARKvalue", 7]})
        state.execute("UPDATE sessions SET spec = json_set(spec, '$.policy.later', json(?))", [later])
    files, everything = bundle(ALPHA, "--full-paths")
    [(key, (text, number))] = files[f"sessions/{ALPHA}/policy.json"]["later"].items()
    assert key.startswith("name-") and text.startswith("name-") and number == 7 and "MARK" not in everything


def test_pins_keep_their_digests_and_lose_their_names(isoctl, bundle, home):
    launcher = home.write("MARKlauncher", "#!/bin/sh\n", 0o755)
    digest = hashlib.sha256(launcher.read_bytes()).hexdigest()
    isoctl("pin", "add", "MARKpin", launcher, "--sha256", digest).ok()
    files, everything = bundle()
    [pin] = files["pins.json"]
    assert pin["digest"] == digest and pin["history"] == isoctl.json("pin", "list")[0]["history"]
    assert "MARK" not in everything


def test_the_host_name_is_masked(isoctl, top):
    isoctl.run("true", policy={"read": "/srv/MARKhost"}, session="on-MARKhost").ok()
    isoctl.launcher = ["unshare", "--uts", "sh", "-c", 'echo MARKhost >/proc/sys/kernel/hostname; exec "$@"', "sh"]
    isoctl("bundle", "on-MARKhost", "-o", top / "b.tar.gz", "--yes").ok()
    assert "MARK" not in read_bundle(top / "b.tar.gz")[1]


@settings("user")
def test_the_user_name_is_masked(isoctl, bundle):
    isoctl.run("true", session="of-tester").ok()
    files, everything = bundle("of-tester")
    assert "tester" not in everything and files["problems.json"] == []


@pytest.mark.parametrize("arguments", [[ALPHA], []])
def test_a_bundle_comes_out_with_a_corrupt_state_file(isoctl, bundle, home, arguments):
    state = home.write("MARKa MARKb/state.db", "MARKcontent" * 1000)
    files, everything = bundle(*arguments, env={"ISOVIEW_STATE_DIR": state.parent})
    assert [problem["code"] for problem in files["problems.json"]] == ["STATE_CORRUPT"]
    assert "STATE_CORRUPT" in files["summary.txt"] and "fail  state" in files["summary.txt"]
    assert "MARK" not in everything and state.read_text() == "MARKcontent" * 1000


def test_a_full_disk_leaves_no_file_and_spares_the_old_one(machine, isoctl, top):
    disk = top / "disk"
    disk.mkdir()
    machine.sh('mount -t tmpfs -o size=4k disk "$1"; echo old >"$1/old.tar.gz"', disk)
    for name in ["new.tar.gz", "old.tar.gz"]:
        assert "No space left" in isoctl("bundle", "-o", disk / name, "--yes").error("IO_FAILED", 74)
    assert isoctl.host("sh", "-c", "ls -A; cat *", cwd=disk).ok() == "old.tar.gz\nold\n"


def test_bad_arguments_write_nothing(isoctl, top):
    (top / "link").symlink_to("target")
    isoctl("bundle", "-o", top / "link", "--yes").error("IO_FAILED", 74)
    isoctl("bundle", "nobody", "-o", top / "target", "--yes").error("SESSION_NOT_FOUND", 66)
    isoctl("bundle", "../x", "-o", top / "target", "--yes").error("SESSION_ID_INVALID", 64)
    isoctl("bundle", "--yes").error("USAGE", 64)
    unasked = isoctl("bundle", "-o", top / "target", input="y\n")
    unasked.error("CONFIRMATION_NEEDED", 64)
    assert "summary.txt" in unasked.err
    assert (top / "link").is_symlink() and not (top / "target").exists()


@pytest.mark.parametrize("answer, status", [("y", 0), ("", 64)])
def test_on_a_terminal_it_lists_and_asks(isoctl, top, answer, status):
    path = top / "bundle.tar.gz"
    terminal = Terminal(isoctl, "bundle", "-o", path)
    terminal.expect("[y/N]")
    assert "doctor.json" in terminal.screen and not path.exists()
    terminal.type(answer + "\n")
    assert terminal.process.wait() == status and path.exists() == (status == 0)


def test_the_details_of_a_mismatch_are_in_it(isoctl, home, bundle):
    tool = Tool(isoctl, home)
    isoctl.run("true").ok()
    assert bundle()[0]["pins.json"][0]["check"] == {"result": "ok", "actual": sha256(V1)}
    tool.install(V2)
    error = json.loads(tool.pin("check", "--json").out)["error"]
    files, everything = bundle(ALPHA)
    (pin,) = files["pins.json"]
    for key in ["expected", "actual", "once_approved", "size", "owner_uid", "changed_at", "version"]:
        assert pin["check"][key] == error[key]
    assert f"Launcher {pin['name']}, at {pin['path']}: PIN_MISMATCH" in files["summary.txt"]
    assert "private-tools" not in everything and "word=" not in everything
    tool.path.unlink()
    assert bundle()[0]["pins.json"][0]["check"] == {"result": "PIN_MISSING", "cause": "No such file or directory"}


def test_entries_with_options_are_masked_and_private_files_stay_out(isoctl, home, bundle):
    home.write("MARKsource/file")
    policy = {
        "existence": "shown",
        "deny": [{"path": "**/MARKdeny*", "except": ["**/MARKdeny.${flavor}"]}],
        "absent": [{"path": "~/MARKabsent*", "except": ["~/MARKabsent.kept"]}],
        "private": ["~/MARKprivate", {"path": "~/.MARK*", "only_new": True}],
        "bind": [{"path": "/opt/MARKplace", "from": "~/MARKsource", "unfiltered": True}],
        "env": {"paths": {"MARKname": "~/MARKvalue"}},
    }
    policy["extends"] = [home.write("MARKteam.json", {"version": 1, "read": "~/MARKteam"})]
    isoctl.sh("echo MARKcontent >~/MARKprivate/MARKfile", policy=policy, flags=["--var", "flavor=MARKvar"]).ok()
    files, everything = bundle(ALPHA)
    masked = files[f"sessions/{ALPHA}/policy.json"]
    assert "MARK" not in everything and masked["existence"] == "shown"
    assert set(masked["deny"][0]) == {"path", "except"} and masked["bind"][0]["from"].startswith("~/name-")
    files, everything = bundle(ALPHA, "--full-paths")
    assert {"path": f"{home.path}/.MARK*", "only_new": True} in files[f"sessions/{ALPHA}/policy.json"]["private"]
    assert [word for word in ("MARKcontent", "MARKfile", "MARKvalue") if word in everything] == []
