"""What the base profile calls absent for the sake of tools, and what it leaves refused."""

from harness import settings

NAMES = ["pyproject.toml", "pytest.ini", "uv.toml", ".eslintrc.json", "tsconfig.json", "go.work", ".editorconfig"]


@settings("run", "run-user")
def test_pytest_passes_with_only_its_directory_granted(isoctl, home):
    project = home.write("src/app/test_sum.py", "def test_sum(): assert 1 + 1 == 2\n").parent
    pytest = ["/usr/bin/python3", "-B", "-m", "pytest", "-q", "-p", "no:cacheprovider"]
    assert "1 passed" in isoctl.run(*pytest, policy={"read": "~/src/app"}, cwd=project).ok()


def test_settings_are_absent_in_ancestors_whatever_the_host_has(isoctl, home):
    granted = [home.write(f"src/app/{name}") for name in NAMES]
    present = [home.write(f"src/{name}") for name in NAMES]
    view = isoctl.view({"read": "~/src/app", "deny": "~/tox.ini", "absent": "~/src/*/secret"})
    assert {view.refusal(path) for path in present + [home / name for name in NAMES]} == {"ENOENT"}
    assert {view.text(path) for path in granted} == {"text\n"}
    assert view.list(home / "src") == ["app"]
    for name in ("tox.ini", "other/pyproject.toml", ".cargo/credentials.toml"):
        assert view.refusal(home / name) == "EACCES", name


def test_no_setting_is_hidden_where_existence_is_shown(isoctl, home):
    present = [home.write(name) for name in ("src/pyproject.toml", ".config/uv/uv.toml")]
    always_absent = [home.write(name) for name in ("src/package.json", "src/.git")]
    view = isoctl.view({"existence": "shown", "read": str(home.write("src/app/file").parent)})
    assert {view.refusal(path) for path in present} == {"EACCES"}
    assert {view.refusal(path) for path in always_absent} == {"ENOENT"}


def test_settings_in_etc_that_may_hold_passwords_are_refused(isoctl):
    view = isoctl.view({})
    assert view.text("/etc/login.defs") == open("/etc/login.defs").read()
    for name in ("maven/settings.xml", "npmrc", "pip.conf", "wgetrc", "environment", "machine-id"):
        assert view.refusal(f"/etc/{name}") == "EACCES", name
