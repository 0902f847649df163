"""Host changes show in a running view, with inotify and without."""

import os
import shutil
from pathlib import Path

import pytest
from harness import ALPHA, both_ways, settings, wait_until

live = settings("open", "open-link", "open-nowatch", "run", "run-tmp-link", "run-link-user")
PROJECT = {"read": "~/project"}


@live
def test_a_newly_named_skill_opens_at_once(isoctl, home):
    view = isoctl.enter()
    for number in range(10):
        skill = home.skills / f"new-{number}"
        home.write(skill / "SKILL.md", skill.name)
        assert view.refusal(skill) == "EACCES"
        home.name_skills(skill)
        assert view.text(skill / "SKILL.md") == skill.name


def test_a_newly_named_skill_opens_at_once_by_its_short_name(isoctl, home):
    view = isoctl.view()
    assert view.refusal("/.isoview/skills/deploy") == "EACCES"
    home.name_skills("deploy")
    assert view.text("/.isoview/skills/deploy/SKILL.md") == "deploy: first edition"


@live
def test_the_manifest_is_never_stale(isoctl, home):
    view = isoctl.enter()
    for number in range(100):
        # Lengths go up and down and repeat, so a cached size and a cached page would each show.
        text = f'{{"edition": "{number:03}{"x" * (number // 2 % 3)}"}}'
        home.write(home.manifest(), text)
        assert view.text(home.manifest()) == text


@live
def test_a_skill_deleted_and_copied_again_shows(isoctl, home):
    view = isoctl.enter()
    file = home.skills / "review/SKILL.md"
    assert view.text(file) == "review: first edition"
    shutil.rmtree(file.parent)
    wait_until(lambda: view.refusal(file) == "ENOENT", "the skill to go")
    home.add_skill("review", "second edition")
    wait_until(lambda: view.attempt("text", file) == "review: second edition", "the skill to come back")


@live
def test_a_dropped_skill_closes(isoctl, home):
    view = isoctl.enter()
    file = home.skills / "review/notes/table.bin"
    assert view.read(file) == file.read_bytes()
    assert view.list(home.skills) == ["changelog", "review"]
    home.name_skills("changelog")
    wait_until(lambda: view.refusal(file) == "EACCES", "the skill to close")
    wait_until(lambda: view.list(home.skills) == view.list("/.isoview/skills") == ["changelog"], "the listings")


@live
def test_a_commit_to_the_shared_store_shows(isoctl, home):
    view = isoctl.enter()
    assert view.query(home.store, "SELECT title FROM sessions") == [(home.title(ALPHA),)]
    home.commit("UPDATE sessions SET title = 'renamed'")
    wait_until(lambda: view.query(home.store, "SELECT title FROM sessions") == [("renamed",)], "the commit")


def test_a_dropped_skill_closes_for_a_process_that_is_inside_it(isoctl, home):
    view = isoctl.view()
    view.exec("os.chdir(path)", path=home.skills / "review")
    assert view.text("SKILL.md") == "review: first edition"
    home.name_skills("changelog")
    isoctl.sync()
    assert view.attempt("read", "SKILL.md") == view.attempt("list", ".") == "EACCES"


def overwrite_keeping_size_and_time(project):
    before = (project / "file").stat()
    (project / "file").write_text("two")
    os.utime(project / "file", ns=(before.st_atime_ns, before.st_mtime_ns))


def make_again(project):
    shutil.rmtree(project)
    (project / "sub").mkdir(parents=True)
    (project / "sub/inner").write_text("made again")


CHANGES = {
    "create": lambda project: (project / "new").write_text("new"),
    "grow": lambda project: (project / "file").write_text("one and more"),
    "truncate": lambda project: os.truncate(project / "file", 1),
    "overwrite": overwrite_keeping_size_and_time,
    "chmod": lambda project: (project / "file").chmod(0o600),
    "delete": lambda project: (project / "file").unlink(),
    "replace": lambda project: (project / "sub/inner").replace(project / "file"),
    "rename-directory": lambda project: (project / "sub").rename(project / "new"),
    "move-out": lambda project: (project / "sub").rename(project.parent / "elsewhere"),
    "move-grant-away": lambda project: project.rename(project.parent / "elsewhere"),
    "file-to-directory": lambda project: ((project / "file").unlink(), (project / "file").mkdir()),
    "make-again": make_again,
}


def snapshot(view, project):
    paths = [project / name for name in (".", "file", "new", "new/inner", "sub", "sub/inner")]
    found = [view.attempt(operation, path) for path in paths for operation in ("stat", "read", "list")]
    return [item.st_mode if isinstance(item, os.stat_result) else item for item in found]


@pytest.mark.parametrize("watches", [None, 0, 3])
@pytest.mark.parametrize("how", ["by-itself", "after-sync"])
def test_every_kind_of_host_change_shows(isoctl, home, watches, how):
    projects = {home / "project" / name / "work": change for name, change in CHANGES.items()}
    for project in projects:
        home.write(project / "file", "one")
        home.write(project / "sub/inner", "inner")
    view = isoctl.view({"read": list(projects)}, env={"ISOVIEW_MAX_WATCHES": watches})
    host = isoctl.outside()
    for project, change in projects.items():
        assert snapshot(view, project) == snapshot(host, project)
        change(project)
    if how == "after-sync":
        isoctl.sync()
    for project in projects:
        if how == "by-itself":
            wait_until(lambda: snapshot(view, project) == snapshot(host, project), project)
        assert snapshot(view, project) == snapshot(host, project), project


@pytest.mark.parametrize("limit", [0, 3, None])
def test_the_number_of_watches_can_be_capped(isoctl, home, limit):
    files = [home.write(f"project/{number}/file") for number in range(10)]
    view = isoctl.view(PROJECT, env={"ISOVIEW_MAX_WATCHES": limit})
    assert [view.text(file) for file in files] == ["text\n"] * 10
    descriptors = Path(f"/proc/{isoctl.status()['server']['pid']}/fdinfo").iterdir()
    watches = sum(isoctl.host("cat", info).out.count("inotify wd:") for info in descriptors)
    assert watches > 10 if limit is None else watches <= limit


@both_ways
def test_a_granted_path_that_appears_later_shows(isoctl, home):
    view = isoctl.enter({"read": "~/not/yet/here"})
    assert view.refusal(home / "not/yet/here") == "ENOENT"
    assert view.list(home / "not/yet") == []
    file = home.write("not/yet/here/file")
    wait_until(lambda: view.attempt("text", file) == "text\n", "the file")
    wait_until(lambda: view.list(home / "not/yet") == ["here"], "the listing")


def test_patterns_cover_files_made_later(isoctl, home):
    home.write("project/old.md")
    view = isoctl.view({"read": "~/project/*.md", "deny": "**/secret*"})
    assert view.list(home / "project") == ["old.md"]
    for name in ("new.md", "new.txt", "secret.md"):
        home.write(f"project/{name}")
    isoctl.sync()
    assert view.list(home / "project") == ["new.md", "old.md"]


@pytest.mark.parametrize("name", ["project/sub/file", ".agent/manifests/s-alpha.json"])
def test_an_open_descriptor_never_mixes_two_versions(isoctl, home, name):
    size = 2 << 20
    file = home.write(name, b"1" * size)
    view = isoctl.view({**PROJECT, "manifest": "~/.agent/manifests/${session}.json"})
    view.exec("held = open(path, 'rb', buffering=0)", path=file)
    assert view.eval("held.read(10)") == b"1" * 10
    home.write(name, b"2" * size)
    isoctl.sync()
    assert set(view.read(file)) == set(b"2")
    assert view.attempt("eval", "(len(rest := held.read()), set(rest))") in ((size - 10, set(b"1")), "ESTALE")


def test_a_directory_moved_out_of_its_grant_gives_nothing_new(isoctl, home):
    home.write("project/sub/file")
    view = isoctl.view(PROJECT)
    view.exec("os.chdir(path)", path=home / "project/sub")
    assert view.list(".") == ["file"]
    (home / "project/sub").rename(home / ".ssh/sub")
    home.write(".ssh/sub/secret")
    isoctl.sync()
    assert view.attempt("read", "secret") in ("ENOENT", "ESTALE")
    assert view.attempt("read", "../id_ed25519") in ("ENOENT", "ESTALE")


def test_host_changes_and_sync_keep_the_working_directory_and_the_mounts(isoctl, home):
    home.write("project/sub/file")
    view = isoctl.session({"read": "~", "scratch": "~/project/build"}, cwd=home / "project/sub")
    view.write(home / "project/build/kept")
    for directory in (home.path, home / "project", home / "project/sub"):
        directory.chmod(0o751)
        home.write(directory / "another")
    (home / "project/build").mkdir()
    isoctl.sync()
    assert view.eval("os.getcwd()") == str(home / "project/sub")
    assert view.list(home / "project/build") == ["kept"]
    assert "self" in view.list("/proc")


def test_more_changes_than_the_inotify_queue_holds_all_show(isoctl, home):
    files = [home.write(f"project/{name}", "old") for name in ("a", "b", "last")]
    view = isoctl.view(PROJECT)
    assert [view.text(file) for file in files] == ["old"] * 3
    queue = int(Path("/proc/sys/fs/inotify/max_queued_events").read_text())
    with isoctl.server_paused():
        for number in range(queue + 10):
            os.utime(files[number % 2])
        files[2].write_text("new")
    wait_until(lambda: view.text(files[2]) == "new", "the change whose event was lost")
