"""check, explain and suggest tell a shipped profile's entries from the user's own."""

import json

import pytest
from harness import ALPHA


@pytest.fixture(autouse=True)
def in_a_project(isoctl, work):
    """The profile grants the working directory, and refuses to do so above the home."""
    isoctl.cwd = work


def test_check_is_silent_about_tools_that_are_not_installed(isoctl, home):
    assert isoctl.json("check", "--profile", "dev")["warnings"] == []
    (warning,) = isoctl.json("check", isoctl.policy({"extends": ["dev"], "read": "~/tpyo"}))["warnings"]
    assert warning["code"] == "GRANT_MISSING" and "tpyo" in warning["message"]


def test_a_suggestion_still_extends_the_profile(isoctl, home):
    file, other = home.write("data"), home.write("other/file")
    assert isoctl.run("cat", file, policy={"extends": ["dev"], "read": str(other)}).status == 1
    policy = isoctl.json("suggest", ALPHA)
    assert policy == {"version": 1, "extends": ["dev"], "read": [str(file), str(other)]}
    isoctl.run("cat", file, policy=policy).ok()


def test_a_suggestion_keeps_a_value_that_overrides_the_profile(isoctl, home):
    isoctl.run("true", policy={"network": "host"}, flags=["--profile", "dev"]).ok()
    assert isoctl.json("suggest", ALPHA) == {"version": 1, "extends": ["dev"], "network": "host"}


def test_no_edit_removes_an_entry_of_the_profile(isoctl, home):
    secret, settings = home.write("app/.env"), home.write(".gitconfig")
    isoctl.sh("echo >>~/.gitconfig", policy={"extends": ["dev"], "read": "~/app"})
    answer = json.loads(isoctl("explain", ALPHA, secret, "--json").out)
    assert (
        answer["source"] == '"deny" in the profile dev' and answer["edits"] == [] and "isoctl policy" in answer["hint"]
    )
    result = isoctl("suggest", ALPHA)
    assert "write" not in json.loads(result.ok()) and f"left out: {settings}: " in result.err
