"""/.isoview: what a session can learn about itself."""

import json
import os

from harness import ALPHA, BETA, both_ways, fails, settings


@both_ways
def test_it_describes_the_session(isoctl, home):
    view = isoctl.enter()
    assert view.list("/.isoview") == ["denials.jsonl", "manifest.json", "session.db", "session.json", "skills"]
    info, status = view.json("/.isoview/session.json"), isoctl.status()
    assert (info["session"], info["manifest"]["state"]) == (ALPHA, "ok")
    assert (info["policy_digest"], info["generation"]) == (status["policy_digest"], status["generation"])


def test_session_json_follows_the_grants_in_force(isoctl, home):
    view = isoctl.view()
    assert str(home.skills / "review") in view.text("/.isoview/session.json")
    home.name_skills("deploy")
    isoctl.sync()
    text = view.text("/.isoview/session.json")
    assert str(home.skills / "deploy") in text and str(home.skills / "review") not in text


@settings("open", "open-link")
def test_its_links_are_relative_so_they_work_from_outside_too(isoctl, home):
    info = isoctl.view().mount / ".isoview"
    targets = {"manifest.json": home.manifest(), "session.db": home.store, "skills/review": home.skills / "review"}
    for name, target in targets.items():
        assert not os.path.isabs(os.readlink(info / name))
        assert str((info / name).resolve()) == f"{info.parent}{target.resolve()}"


@both_ways
def test_denials_show_at_once_and_as_the_log_prints_them(isoctl, home):
    view = isoctl.enter()
    for path in (home.manifest(BETA), home / ".ssh", home.skills / "deploy"):
        with fails("EACCES"):
            view.stat(path)
        denials = [json.loads(line) for line in view.read("/.isoview/denials.jsonl").splitlines()]
        assert str(path) in [entry["path"] for entry in denials]
    assert sorted(denials, key=str) == sorted(isoctl.log(), key=str)


def test_it_is_read_only(isoctl):
    view = isoctl.view()
    for name in ("session.json", "denials.jsonl", "new"):
        with fails("EROFS"):
            view.write(f"/.isoview/{name}")
