"""The manifest: its states, and which of the skills it names become grants."""

import json
import os
import shutil

import pytest
from harness import AGENT_POLICY, everywhere, settings
from harness.digests import skill_states


def padded(path, **extra):
    path.write_text(json.dumps({**json.loads(path.read_text()), **extra}))


DAMAGE = {
    "deleted": ("missing", lambda path: path.unlink()),
    "directory-deleted": ("missing", lambda path: shutil.rmtree(path.parent)),
    "truncated": ("corrupt", lambda path: path.write_bytes(path.read_bytes()[:-2])),
    "empty": ("corrupt", lambda path: path.write_bytes(b"")),
    "binary": ("corrupt", lambda path: path.write_bytes(b"\0\xff" * 50)),
    "a-directory": ("unreadable", lambda path: (path.unlink(), path.mkdir())),
    "a-fifo": ("unreadable", lambda path: (path.unlink(), os.mkfifo(path))),
}


@pytest.mark.parametrize("damage", DAMAGE)
@pytest.mark.parametrize("when", ["before", "during"])
def test_a_manifest_that_is_not_ok_is_reported_and_grants_no_skill(isoctl, home, damage, when):
    state, spoil = DAMAGE[damage]
    if when == "during":
        view = isoctl.view()
        assert view.list(home.skills / "review") == ["SKILL.md", "notes"]
    spoil(home.manifest())
    if when == "before":
        view = isoctl.view()
    isoctl.sync()
    assert isoctl.status()["manifest"]["state"] == state
    assert view.json("/.isoview/session.json")["manifest"]["state"] == state
    assert view.refusal(home.skills / "review/SKILL.md") == "EACCES"

    shutil.rmtree(home.manifest().parent, ignore_errors=True)
    home.name_skills("review")
    assert view.text(home.skills / "review/SKILL.md") == "review: first edition"
    assert isoctl.status()["manifest"]["state"] == "ok"


@settings("open-user", "run-link-user")
def test_a_manifest_that_its_user_may_not_read_is_unreadable(isoctl, home):
    home.manifest().chmod(0)
    view = isoctl.enter()
    assert isoctl.status()["manifest"]["state"] == "unreadable"
    assert view.attempt("read", home.manifest()) == "EACCES"
    assert view.refusal(home.skills / "review") == "EACCES"


def test_a_corrupt_manifest_still_reads_as_it_is(isoctl, home):
    home.write(home.manifest(), "{not json")
    assert isoctl.view().text(home.manifest()) == "{not json"


def test_a_policy_without_a_manifest_has_state_none(isoctl):
    isoctl.open({})
    assert (isoctl.status()["manifest"]["state"], isoctl.status()["skills"]) == ("none", [])


@pytest.mark.parametrize(
    "excess, limit",
    [
        (lambda home: padded(home.manifest(), padding="x" * (16 << 20)), "16"),
        (lambda home: padded(home.manifest(), deep=json.loads("[" * 70 + "]" * 70)), "64"),
        (lambda home: home.name_skills("review", *(f"skill-{n}" for n in range(10_000))), "10000"),
    ],
    ids=["size", "depth", "skills"],
)
def test_a_manifest_over_a_limit_grants_nothing_and_status_names_the_limit(isoctl, home, excess, limit):
    excess(home)
    assert isoctl.view().refusal(home.skills / "review") == "EACCES"
    manifest = isoctl.status()["manifest"]
    assert manifest["state"] in ("corrupt", "unreadable")
    assert limit in json.dumps(manifest).replace(str(home.path), "").replace(",", "")


def test_a_manifest_may_name_ten_thousand_skills(isoctl, home):
    home.name_skills(*(f"skill-{n}" for n in range(9_999)), "deploy")
    assert isoctl.view().text(home.skills / "deploy/SKILL.md") == "deploy: first edition"


@everywhere
def test_a_root_outside_within_grants_nothing(isoctl, home):
    (home.skills / "shortcut").symlink_to(home / ".ssh")
    (home.skills / "relative").symlink_to("../../.ssh")
    neighbour = home.write(".agent/skills-private/tool/SKILL.md")
    home.name_skills(home / ".ssh", "shortcut", "relative", "../../.ssh", neighbour.parent, home.skills, "/", "review")
    view = isoctl.enter()

    paths = [home.key, home.key.resolve(), neighbour, home.skills / "deploy/SKILL.md"]
    paths += [home.skills / "shortcut/id_ed25519", home.skills / "relative/id_ed25519"]
    assert [view.refusal(path) for path in paths] == ["EACCES"] * len(paths)
    assert view.list("/.isoview/skills") == view.list(home.skills) == ["review"]
    states = skill_states(isoctl)
    assert states.pop("review") == "ok"
    assert {".ssh", "tool", "skills"} <= set(states) and set(states.values()) == {"refused"}


def test_a_root_spelled_with_a_tilde_is_not_expanded(isoctl, home):
    home.write(home.manifest(), {"skills": [{"rootDir": "~/.ssh"}, {"rootDir": "~/.agent/skills/deploy"}]})
    view = isoctl.view()
    assert view.refusal(home.key) == view.refusal(home.skills / "deploy") == "EACCES"


def test_a_skill_that_later_becomes_a_link_out_of_within_grants_nothing(isoctl, home):
    view = isoctl.view()
    view.list(home.skills / "review")
    shutil.rmtree(home.skills / "review")
    (home.skills / "review").symlink_to(home / ".ssh")
    isoctl.sync()
    assert view.refusal(home.skills / "review/id_ed25519") == view.refusal(home.key) == "EACCES"
    assert skill_states(isoctl)["review"] == "refused"


def test_a_root_may_be_a_link_that_stays_beneath_within(isoctl, home):
    (home.skills / "current").symlink_to("deploy")
    home.name_skills("current")
    view = isoctl.view()
    for name in ("current", "deploy"):
        assert view.text(home.skills / name / "SKILL.md") == "deploy: first edition"


def test_a_named_skill_is_missing_until_it_appears(isoctl, home):
    home.name_skills("later", "review")
    view = isoctl.view()
    assert view.refusal(home.skills / "later") == "ENOENT"
    assert skill_states(isoctl) == {"later": "missing", "review": "ok"}
    home.add_skill("later")
    isoctl.sync()
    assert view.text("/.isoview/skills/later/SKILL.md") == "later: first edition"
    assert skill_states(isoctl) == {"later": "ok", "review": "ok"}


def test_text_from_a_manifest_is_literal(isoctl, home):
    home.add_skill("de*")
    home.name_skills("de*", "?riage", "**")
    view = isoctl.view()
    assert view.list(home.skills) == ["de*"]
    assert view.refusal(home.skills / "deploy") == view.refusal(home.skills / "triage") == "EACCES"


def test_the_pointer_finds_strings_through_arrays_objects_and_escapes(isoctl, home):
    roots = {"one": [str(home.skills / "deploy"), 7, None], "two": [str(home.skills / "triage")], "three": 3}
    home.write(home.manifest(), {"a/b": roots, "other": str(home.skills / "review")})
    view = isoctl.view({**AGENT_POLICY, "skills": {"from": "/a~1b/*/*", "within": "~/.agent/skills"}})
    assert view.list(home.skills) == ["deploy", "triage"]


@pytest.mark.parametrize(
    "deny, answer",
    [
        ("~/.agent", b"review: first edition"),
        ("~/.agent/skills", "EACCES"),
        ("~/.agent/skills/review", "EACCES"),
        ("**/SKILL.md", "EACCES"),
    ],
)
def test_a_skill_overrides_only_carve_outs_above_its_within_root(isoctl, home, deny, answer):
    assert isoctl.view({**AGENT_POLICY, "deny": deny}).attempt("read", home.skills / "review/SKILL.md") == answer


@settings("run", "run-tmp")
def test_a_skill_named_later_opens_beneath_a_scratch_directory(isoctl, home):
    store = home / ".cache/skills"
    (store / "late").mkdir(parents=True)
    (store / "late/SKILL.md").write_text("late")
    home.manifest().write_text("{}")
    view = isoctl.enter({**AGENT_POLICY, "skills": {"from": "/roots/*", "within": str(store)}})
    assert view.refusal(store / "late/SKILL.md") == "EACCES"
    home.manifest().write_text(json.dumps({"roots": [str(store / "late")]}))
    assert view.text(store / "late/SKILL.md") == "late"


@pytest.mark.parametrize("draft", ["{}.tmp", ".{}.4711"])
def test_a_session_cannot_make_the_file_that_becomes_its_manifest(isoctl, home, draft):
    manifest = home.manifest()
    policy = {**AGENT_POLICY, "write": [str(manifest.parent)]}
    path = manifest.with_name(draft.format(manifest.name))
    assert "Permission denied" in isoctl.sh(f"touch {path}", policy=policy).err
    assert not path.exists()


def test_skills_whose_roots_end_alike_each_have_a_link(isoctl, home):
    links = {
        "review": "review",
        "plover/1.0.0": "plover-1.0.0",
        "a/.tools/heron/1.0.0": "a-.tools-heron-1.0.0",
        "b/.tools/heron/1.0.0": "b-.tools-heron-1.0.0",
        "c/wren/1.0.0": "c-wren-1.0.0",
        "wren-1.0.0": "wren-1.0.0",
    }
    roots = [*links, *(f"{top}/{'long' * 63}/1.0.0" for top in "xy")]
    for root in roots:
        home.write(home.skills / root / "name", root)
    view, seen = isoctl.view(), []
    for order in (roots, [*reversed(roots), "review/.", "/outside/review"]):
        home.name_skills(*order)
        isoctl.sync()
        seen.append({view.text(f"/.isoview/skills/{link}/name"): link for link in view.list("/.isoview/skills")})
        assert {skill["link"] for skill in isoctl.status()["skills"]} - {None} == set(seen[-1].values())
    assert seen[0] == seen[1] and set(seen[0]) == set(roots) and links.items() <= seen[0].items()
    assert "several skills" in isoctl("explain", "s-alpha", "/.isoview/skills/1.0.0/name").out


@pytest.mark.parametrize(
    "take, pointer, manifest",
    [
        ("key", "/skills/*", {"version": 3, "skills": {"deploy": {"source": "org/repo"}, "triage": {"version": "1"}}}),
        ("key", "/*/*", {"dependencies": {"deploy": "^1.2", "triage": None}, "others": ["review"]}),
        ("name", "/skills/*/name", {"skills": [{"name": "deploy"}, {"name": "triage"}, {"name": 3}]}),
    ],
)
def test_a_lock_file_names_skills_by_key_or_by_name(isoctl, home, take, pointer, manifest):
    home.write(home.manifest(), manifest)
    view = isoctl.view({**AGENT_POLICY, "skills": {"from": pointer, "take": take, "within": "~/.agent/skills"}})
    assert view.list(home.skills) == view.list("/.isoview/skills") == ["deploy", "triage"]
    assert view.text("/.isoview/skills/triage/SKILL.md") == "triage: first edition"


def test_a_name_is_one_directory_in_each_within_root_that_has_it(isoctl, home):
    other = home.directory(".other/skills")
    (other / "deploy").symlink_to(home.skills / "deploy")
    home.write(other / "own/SKILL.md", "own")
    bad = ["", ".", "..", "../../.ssh", "review/notes", str(home.skills / "review"), "review\0", "x" * 256]
    home.write(home.manifest(), {"names": ["deploy", "own", "later", *bad]})
    skills = {"from": "/names/*", "take": "name", "within": ["~/.agent/skills", "~/.other/skills"]}
    view = isoctl.view({**AGENT_POLICY, "skills": skills})
    assert [skill["state"] for skill in isoctl.status()["skills"]] == ["ok"] * 3 + ["missing"] + ["refused"] * len(bad)
    assert (view.list(home.skills), view.list(other)) == (["deploy"], ["deploy", "own"])
    home.add_skill("later")
    isoctl.sync()
    assert view.list("/.isoview/skills") == ["deploy", "later", "own"]
    assert view.text("/.isoview/skills/later/SKILL.md") == "later: first edition"
