"""isoctl log: what was refused, and why."""

from subprocess import PIPE

import pytest
from harness import AGENT_POLICY, ALPHA, BETA, both_ways, wait_until

POLICY = {**AGENT_POLICY, "read": "~/project", "deny": "**/.env", "absent": "~/project/hidden"}


@both_ways
def test_each_refusal_is_logged_with_its_reason_and_outlives_the_session(isoctl, home):
    home.write("project/.env")
    view = isoctl.enter(POLICY)
    cases = [
        (home / ".ssh", "EACCES", "no_grant", ""),
        (home / "project/.env", "EACCES", "deny_rule", "**/.env"),
        (home / "project/hidden", "ENOENT", "absent_rule", "project/hidden"),
        (home.manifest(BETA), "EACCES", "other_session", ""),
    ]
    for path, name, _, _ in cases:
        assert view.attempt("stat", path / "deeper/still") == name
    assert view.attempt("stat", home / "project/missing") == "ENOENT"
    assert isoctl.status()["denials"] >= len(cases)
    view.finish()
    isoctl("close", ALPHA).ok()

    for path, name, reason, rule in cases:
        (entry,) = isoctl.logged(path)
        assert (entry["errno"], entry["reason"], entry["count"]) == (name, reason, 1)
        assert entry["time"] and entry["op"] and rule in (entry["rule"] or "")
    assert isoctl.logged(home / "project/missing") == []


def test_isoviews_own_directory_is_logged_as_reserved(isoctl, top):
    assert isoctl.view({"read": top}).attempt("stat", isoctl.state_dir) == "EACCES"
    assert [entry["reason"] for entry in isoctl.logged(isoctl.state_dir)] == ["reserved"]


def test_repeats_are_counted(isoctl, home):
    view = isoctl.view()
    for total in (25, 50):
        assert {view.attempt("stat", home.key) for _ in range(25)} == {"EACCES"}
        assert [entry["count"] for entry in isoctl.logged(home / ".ssh")] == [total]


def test_sessions_do_not_share_a_log(isoctl, home):
    isoctl.run("cat", home.key, session=BETA)
    view = isoctl.view()
    assert len(isoctl.logged(home / ".ssh", BETA)) == 1
    assert isoctl.log() == [] and view.read("/.isoview/denials.jsonl") == b""


def test_routine_probes_show_only_with_all(isoctl, home):
    isoctl.run("cat", home.key)
    brief, full = isoctl("log", ALPHA).ok(), isoctl("log", ALPHA, "--all").ok()
    assert ".ssh" in brief and "ld.so.preload" not in brief
    assert ".ssh" in full and "/etc/ld.so.preload" in full
    assert isoctl.logged("/etc/ld.so.preload")


@pytest.mark.parametrize("name", ["line\nbreak", "\x1b[2Jclear", "bad\udcffbyte", 'quo"te\\'], ids=ascii)
def test_names_that_a_session_chose_are_escaped(isoctl, home, name):
    printed = isoctl.sh('test -e "$1"', home / name).err
    assert len([entry for entry in isoctl.log() if entry["path"].startswith(f"{home.path}/")]) == 1
    printed += isoctl("log", ALPHA).ok()
    assert name[-3:].strip('"\\') in printed
    assert printed.replace("\n", "").isprintable() and "\nbreak" not in printed


def test_the_log_keeps_ten_thousand_refusals_and_counts_the_rest(isoctl, home):
    view = isoctl.view()
    assert not view.eval("any(os.path.exists(f'{home}/{n}') for n in range(10_050))", home=home.path)
    wait_until(lambda: isoctl.status()["denials"] == 10_050, "every refusal to be counted")
    isoctl("close", ALPHA).ok()
    assert len([entry for entry in isoctl.log() if str(entry["path"]).startswith(f"{home.path}/")]) == 10_000
    assert isoctl.status()["denials"] == 10_050


def test_a_followed_log_counts_a_repeated_probe_once(isoctl, home):
    view = isoctl.session({})
    follower = isoctl.spawn("log", ALPHA, "--follow", stdout=PIPE)
    for name in ("first", "second"):
        view.refusal("/etc/ld.so.preload")
        view.refusal(home.write(name))
        assert any(str(home / name).encode() in line for line in follower.stdout)
    view.finish()
    summary = follower.stdout.read().decode().splitlines()[-1]
    assert "routine probes" in summary and summary == isoctl("log", ALPHA).ok().splitlines()[-1]
