"""Carve-outs, read grants and the manifest hold inside a write grant, whatever the session renames or links."""

import os

import pytest
from harness import AGENT_POLICY, BETA, fails, settings
from harness.workspace import WORK, enter, every_writer, tree, with_calls

SECRET = "TOKEN=made-up"
DOT_ENV = {**WORK, "deny": "**/.env"}
sandboxed = settings("run", "run-nopass", "run-tmp-link-user", "run-owner")


def enter_work(isoctl, work, policy):
    view = enter(isoctl, policy)
    view.exec("os.chdir(work)", work=work)
    return view


def assert_outcomes(view, expected):
    """Each expression, in order, gives its value or errno."""
    assert {source: view.eval("outcome(source)", source=source) for source in expected} == expected


@every_writer
def test_a_file_made_after_the_start_is_refused_by_every_name(isoctl, home, work):
    view = enter_work(isoctl, work, DOT_ENV)
    view.exec("os.mkdir('app'); os.symlink('app/.env', 'soft'); os.symlink('app', 'way')")
    view.write("app/plain")
    assert view.refusal("app/.env") == "EACCES"
    secret = home.write("work/app/.env", SECRET)
    isoctl.sync()
    before = tree(work)

    for name in ("app/.env", "soft", "way/.env", "app/../app/./.env", "../work/app/.env", secret):
        assert view.refusal(name) == "EACCES", name
    attempts = [
        "os.rename('app/.env', 'moved')",
        "os.rename('app/plain', 'app/.env')",
        "rename2('app/plain', 'app/.env', EXCHANGE)",
        "os.link('app/.env', 'hard')",
        "os.link('soft', 'hard', src_dir_fd=os.open('.', os.O_PATH), follow_symlinks=True)",
        "os.link('app/plain', '.env')",
        "os.unlink('app/.env')",
        "os.truncate('soft', 0)",
        "os.open('app/.env', os.O_PATH)",
        "open('.env', 'w')",
        "os.mkdir('.env')",
    ]
    assert_outcomes(view, dict.fromkeys(attempts, "EACCES"))
    assert view.list("app") == ["plain"]
    assert tree(work) == before
    assert {entry["reason"] for entry in isoctl.logged(secret.resolve())} == {"deny_rule"}


@every_writer
def test_directories_still_rename_and_the_rule_follows(isoctl, home, work):
    home.write("work/app/config/.env", SECRET)
    view = enter_work(isoctl, work, DOT_ENV)
    view.exec("os.mkdir('other'); os.rename('app', 'other/moved'); os.rename('other', 'last')")
    assert view.refusal("last/moved/config/.env") == "EACCES"
    with fails("ENOTEMPTY"):
        view.exec("os.rmdir('last/moved/config')")
    assert (work / "last/moved/config/.env").read_text() == SECRET


@sandboxed
def test_git_works_around_a_denied_file(isoctl, home, work):
    home.write("work/.env", SECRET)
    script = "git init -q; mkdir src; echo x >src/a; git add .; git mv src lib; git ls-files; ! grep -r TOKEN= ."
    assert isoctl.run("sh", "-ec", script, policy=DOT_ENV, cwd=work).ok() == "lib/a\n"


@sandboxed
def test_proc_and_dot_dot_lead_nowhere_new(isoctl, home, work):
    home.write("work/app/.env", SECRET)
    view = enter_work(isoctl, work, DOT_ENV)
    held = f"/proc/self/fd/{view.open('app', os.O_PATH)}"
    names = [f"{held}/.env", f"{held}/../app/.env", "/proc/self/cwd/app/.env", f"/proc/self/root{work}/app/.env"]
    for name in [*names, f"{held}/../../.ssh/id_ed25519", "../.ssh/id_ed25519", "../" * 20 + str(home.key)]:
        assert view.refusal(name) == "EACCES", name


@sandboxed
def test_a_descriptor_of_a_read_grant_cannot_be_reopened_or_linked_for_writing(isoctl, home, work):
    file = home.write("work/vendor/file", "original")
    view = enter_work(isoctl, work, {**WORK, "read": "~/work/vendor"})
    view.exec("held = f'/proc/self/fd/{fd}'", fd=view.open(file))
    link = "os.link(held, 'hard', src_dir_fd=os.open('.', os.O_PATH), follow_symlinks=True)"
    attempts = ["open(held, 'w')", "os.truncate(held, 0)", "os.fchmod(fd, 0o777)", link]
    assert_outcomes(view, dict.fromkeys(attempts, "EROFS"))
    assert file.read_text() == "original"


@sandboxed
def test_a_held_path_does_not_follow_a_file_that_the_host_moves_under_a_rule(isoctl, home, work):
    draft = home.write("work/draft", "")
    view = enter_work(isoctl, work, DOT_ENV)
    held = f"/proc/self/fd/{view.open('draft', os.O_PATH)}"
    draft.rename(work / ".env").write_text(SECRET)
    isoctl.sync()
    assert view.attempt("read", held) in ("EACCES", "ENOENT", "ESTALE")


@every_writer
@pytest.mark.parametrize("key", ["deny", "absent", "read"])
@pytest.mark.parametrize("rule", ["~/work/app/config/key", "~/work/*/config/key", "**/app/config/key"])
def test_no_rename_of_a_parent_carries_a_file_out(isoctl, home, work, key, rule):
    home.write("work/app/config/key", SECRET)
    # A read grant takes no "**".
    view = enter_work(isoctl, work, {**WORK, key: rule.replace("**", "~/w*") if key == "read" else rule})
    view.exec("os.makedirs('spare/deep')")
    before = tree(work)
    attempts = ["os.rename('app/config', 'app/open')", "os.rename('app', 'spare/deep/open')"]
    assert_outcomes(view, dict.fromkeys(attempts, "EACCES"))
    for pair in ("'spare/deep', 'app/config'", "'app/config', 'spare/deep'"):
        assert view.eval("outcome(source)", source=f"rename2({pair}, EXCHANGE)") in ("EACCES", "EXDEV")
    assert tree(work) == before


@every_writer
def test_no_rename_or_link_carries_a_file_out_of_a_read_grant(isoctl, home, work):
    home.write("library/book", "original")
    view = enter_work(isoctl, work, {**WORK, "read": "~/library"})
    view.write("mine")
    view.exec("book = path", path=home / "library/book")
    before = tree(home.real)
    attempts = ["os.link(book, 'hard')", "os.rename(book, 'moved')", "rename2('mine', book, EXCHANGE)"]
    attempts += ["os.rename('mine', book)", "os.link('mine', book + '2')"]
    assert_outcomes(view, dict.fromkeys(attempts, "EROFS"))
    assert tree(home.real) == before


@settings("run", "run-user")
def test_a_directory_moved_onto_the_way_to_a_rule_is_copied_by_mv(isoctl, home, work):
    policy = {**WORK, "deny": "~/work/app/key"}
    view = enter_work(isoctl, work, policy)
    view.exec("os.mkdir('draft')")
    view.write("draft/file")
    assert_outcomes(view, {"os.rename('draft', 'app')": "EXDEV", "os.symlink('draft', 'app')": "EACCES"})
    assert view.eval("os.system('mv draft app')") == 0
    assert sorted(tree(work)) == ["app", "app/file"]


SWAPPER = """
child = os.fork()
if not child:
    try:
        while True:
            rename2('door', 'decoy', EXCHANGE)
    finally:
        os._exit(1)
"""
READER = "{outcome(source) for _ in range(1500) for source in ('read(\"door/id_ed25519\")', 'os.mkdir(\"door/made\")')}"


@settings("run", "run-nopass", "run-user")
@pytest.mark.parametrize("swapper", ["session", "host"])
def test_a_link_swapped_in_during_a_race_is_judged_at_its_target(isoctl, home, work, swapper):
    home.write("work/door/id_ed25519", "harmless")
    (work / "decoy").symlink_to(home.key.parent)
    view = enter_work(isoctl, work, DOT_ENV)
    racer = view if swapper == "session" else with_calls(isoctl.outside())
    racer.exec("os.chdir(work)\n" + SWAPPER, work=work)
    try:
        seen = view.eval(READER)
    finally:
        racer.exec("os.kill(child, 9)")
    assert racer.eval("os.waitpid(child, 0)[1]") == 9, "the swapping stopped early"
    assert {answer for answer in seen if isinstance(answer, bytes)} == {b"harmless"}
    assert "EACCES" in seen
    assert os.listdir(home.key.parent) == [home.key.name]


@sandboxed
@pytest.mark.parametrize("key", ["read", "write"])
def test_a_link_left_for_the_next_session_widens_nothing(isoctl, home, work, key):
    policy = {"write": ["~/work"], "read": []}
    policy[key].append("~/work/tools/current")
    # As a session with only the outer grant leaves it.
    isoctl.sh('mkdir "$1/tools" && ln -s "$2" "$1/tools/current"', work, home.key.parent, policy=WORK).ok()
    view = isoctl.session(policy, session=BETA)
    assert view.refusal(work / "tools/current" / home.key.name) == view.refusal(home.key) == "EACCES"


@sandboxed
def test_the_root_of_a_write_grant_cannot_become_a_link(isoctl, home, work):
    view = enter(isoctl, {"write": ["~/work/job", "~/work/other"]})
    view.exec("os.mkdir(other)", job=work / "job", other=work / "other", keys=home.key.parent)
    view.exec("os.symlink(keys, other + '/link')")
    attempts = ["os.symlink(keys, job)", "os.rename(other + '/link', job)"]
    attempts += ["os.link(other + '/link', job, follow_symlinks=False)"]
    assert_outcomes(view, dict.fromkeys(attempts, "EACCES"))
    assert os.listdir(work) == ["other"]


@every_writer
def test_the_manifest_cannot_be_edited_from_a_write_grant_around_it(isoctl, home):
    view = enter_work(isoctl, home / ".agent", {**AGENT_POLICY, "write": "~/.agent"})
    view.write("forged", b'{"skills": []}')
    view.exec("manifest = path", path=f"manifests/{home.manifest().name}")
    before = tree(home / ".agent/manifests")
    attempts = ["open(manifest, 'a')", "os.truncate(manifest, 0)", "os.unlink(manifest)", "os.link(manifest, 'hard')"]
    attempts += ["os.rename('forged', manifest)", "rename2('forged', manifest, EXCHANGE)", "os.chmod(manifest, 0)"]
    assert_outcomes(view, {**dict.fromkeys(attempts, "EROFS"), "os.rename('manifests', 'mine')": "EACCES"})
    assert view.attempt("write", home.manifest(BETA)) == view.attempt("write", home.manifest("s-next")) == "EACCES"
    assert tree(home / ".agent/manifests") == before


@sandboxed
def test_a_missing_manifest_cannot_be_supplied(isoctl, home, work):
    view = enter_work(isoctl, work, {**AGENT_POLICY, **WORK, "manifest": "~/work/meta/manifest.json"})
    view.exec("os.mkdir('draft')")
    view.write("draft/manifest.json", home.manifest(BETA).read_bytes())
    assert_outcomes(view, {"os.rename('draft', 'meta')": "EXDEV", "os.symlink('draft', 'meta')": "EACCES"})
    view.exec("os.mkdir('meta')")
    attempts = ["open('meta/manifest.json', 'w')", "os.rename('draft/manifest.json', 'meta/manifest.json')"]
    assert_outcomes(view, dict.fromkeys(attempts, "EROFS"))
    isoctl.sync()
    assert view.refusal(home.skills / "deploy") == "EACCES"


@sandboxed
def test_a_link_in_a_writable_skill_store_widens_no_skill(isoctl, home, work):
    home.write("work/store/locked/SKILL.md", SECRET)
    home.name_skills(work / "store/outside", work / "store/inside")
    skills = {**AGENT_POLICY["skills"], "within": "~/work/store"}
    policy = {**AGENT_POLICY, **WORK, "skills": skills, "deny": "~/work/store/locked"}
    (work / "store/outside").symlink_to(home.key.parent)
    (work / "store/inside").symlink_to("locked")
    view = enter_work(isoctl, work, policy)
    for name in (home.key, f"store/outside/{home.key.name}", "store/inside/SKILL.md", "store/locked/SKILL.md"):
        assert view.refusal(name) == "EACCES", name
