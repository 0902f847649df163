"""The main job: a session reads its own manifest, skills and row, and is told the truth about everything else."""

import pytest
from harness import AGENT_POLICY, ALPHA, BETA, GAMMA, both_ways, everywhere, settings

OWN_SKILLS = ["changelog", "review"]


@everywhere
def test_reads_its_manifest_and_every_byte_of_its_skills(isoctl, home):
    view = isoctl.enter()
    for path in (home.manifest(), home.manifest().resolve(), "/.isoview/manifest.json"):
        assert view.read(path) == home.manifest().read_bytes()
    for name in OWN_SKILLS:
        skill = home.skills / name
        for root in (skill, skill.resolve(), f"/.isoview/skills/{name}"):
            assert view.list(root) == ["SKILL.md", "notes"]
            for file in ("SKILL.md", "notes/empty.txt", "notes/table.bin"):
                assert view.read(f"{root}/{file}") == (skill / file).read_bytes()


@settings("run", "run-tmp", "run-link", "run-link-user")
def test_sqlite3_shows_exactly_its_own_row(isoctl, home):
    script = 'for store; do sqlite3 "$store" "SELECT * FROM sessions"; done'
    result = isoctl.sh(script, home.store, home.store.resolve(), "/.isoview/session.db")
    assert (result.ok(), result.err) == (f"{ALPHA}|{home.title(ALPHA)}\n" * 3, "")


@everywhere
def test_no_byte_of_another_row_is_in_the_store(isoctl, home):
    content = isoctl.enter().read(home.store)
    assert home.title(ALPHA).encode() in content
    assert BETA.encode() not in content and GAMMA.encode() not in content


@everywhere
def test_everything_else_is_refused_whether_or_not_it_exists(isoctl, home):
    view = isoctl.enter()
    names = [".agent/manifests/s-beta.json", ".agent/manifests/s-nobody.json", ".agent/sessions.json"]
    names += [".agent/skills/deploy", ".agent/skills/deploy/SKILL.md", ".agent/skills/no-such-skill"]
    names += [".ssh", ".ssh/id_ed25519", ".ssh/no-such-key", "no/such/directory"]
    answers = {path: view.refusal(path) for name in names for path in (home / name, home.real / name)}
    assert answers == dict.fromkeys(answers, "EACCES")


@everywhere
def test_listings_show_only_what_leads_to_a_grant(isoctl, home):
    view = isoctl.enter({**AGENT_POLICY, "base": "none", "read": ["/usr", "/bin", "/lib", "/lib64"]})
    assert view.list(home.path) == view.list(home.real) == [".agent"]
    assert view.list(home / ".agent") == ["manifests", "skills", "store"]
    assert view.list(home.manifest().parent) == ["s-alpha.json"]
    assert view.list(home.skills) == OWN_SKILLS
    assert view.list(home.store.parent) == ["sessions.db"]


@both_ways
def test_the_system_base_lists_nothing_private(isoctl, home):
    assert set(isoctl.enter().list(home.path)) - {".cache", ".npm"} == {".agent"}


@everywhere
def test_its_own_deleted_manifest_is_missing_not_refused(isoctl, home):
    view = isoctl.enter()
    view.read(home.manifest())
    home.manifest().unlink()
    assert view.refusal(home.manifest()) == view.refusal("/.isoview/manifest.json") == "ENOENT"
    assert view.list(home.manifest().parent) == []
    home.name_skills("review")
    assert view.read(home.manifest()) == home.manifest().read_bytes()


def test_two_sessions_at_once_each_get_their_own(isoctl, home):
    views = {ALPHA: isoctl.view(session=ALPHA), BETA: isoctl.session(session=BETA)}
    for own, other in ((ALPHA, BETA), (BETA, ALPHA)):
        assert views[own].json(home.manifest(own))["session"] == own
        assert views[own].refusal(home.manifest(other)) == "EACCES"
        assert views[own].query(home.store, "SELECT session_id FROM sessions") == [(own,)]
    assert views[BETA].list(home.skills) == ["deploy", "review"]


@settings("open", "run-link")
@pytest.mark.parametrize("wider", ["~", "~/.agent/manifests", "~/.agent/manifests/*"])
def test_other_manifests_stay_refused_under_a_wider_grant(isoctl, home, wider):
    others = [home.manifest(BETA), home.manifest("s-nobody"), home.manifest("s-alpha2")]
    others.append(home.write(f"{home.manifest(BETA)}.tmp"))
    view = isoctl.enter({**AGENT_POLICY, "read": wider})
    assert [view.refusal(path) for path in others] == ["EACCES"] * len(others)
    assert view.list(home.manifest().parent) == ["s-alpha.json"]


def test_a_rule_that_names_another_manifest_literally_grants_it(isoctl, home):
    view = isoctl.view({**AGENT_POLICY, "read": home.manifest(BETA)})
    assert view.json(home.manifest(BETA))["session"] == BETA
    assert view.refusal(home.manifest(GAMMA)) == "EACCES"
