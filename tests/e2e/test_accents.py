"""Names whose accents are encoded one way in a policy or manifest, and the other way on the host."""

from unicodedata import normalize

import pytest
from harness import AGENT_POLICY, ALPHA
from harness.handoff import addition

pytestmark = pytest.mark.parametrize("written, stored", [("NFC", "NFD"), ("NFD", "NFC")])


def test_a_carve_out_covers_both_forms(isoctl, home, written, stored):
    folder = normalize(written, "mes données")
    names = ["clé privée/key", "a/b/reçu 1.pdf", "été", "café"]
    key, receipt, absent, plain = (home.write(f"{folder}/{normalize(stored, name)}") for name in names)
    deny = [normalize(written, pattern) for pattern in ("~/mes données/clé privée", "**/reçu *")]
    view = isoctl.view({"read": f"~/{folder}", "deny": deny, "absent": normalize(written, "~/mes données/été")})
    assert [view.refusal(path) for path in (key, receipt, absent)] == ["EACCES", "EACCES", "ENOENT"]
    assert view.text(plain) == "text\n"


def test_a_grant_names_one_form_and_check_says_so(isoctl, home, written, stored):
    file = home.write(normalize(stored, "mes données/file"))
    home.add_skill(normalize(stored, "résumé"))
    home.name_skills(normalize(written, "résumé"))
    policy = isoctl.policy({**AGENT_POLICY, "read": [normalize(written, "~/mes données"), "~/thé"]})
    assert isoctl.view(policy).refusal(file) == "EACCES"
    warnings = isoctl.json("check", policy, "-s", ALPHA)["warnings"]
    found = [(warning["code"], "NFC or NFD" in warning["message"]) for warning in warnings]
    assert found == [("GRANT_MISSING", True), ("GRANT_MISSING", False), ("SKILL_NOT_OK", True)]


def test_a_hand_off_refuses_both_forms(handoff, written, stored):
    path = normalize(stored, "src/généré/new.c")
    handoff.run(refuse=[normalize(written, "src/généré")])
    handoff.leave(addition(path))
    assert handoff.violations() == {path: "inside_refuse"}
