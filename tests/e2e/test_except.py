"""What "except" matches is not covered by that one rule, and nothing else escapes it."""

from harness import fails, settings

ways = settings("run", "open-link", "run-user")


@ways
def test_an_exception_cancels_only_its_own_rule(isoctl, home):
    for name in (".env.local", ".env.example", ".env.sample"):
        home.write(f"app/{name}", name)
    rule = {"path": "**/.env.*", "except": ["**/.env.example", "**/.env.sample"]}
    view = isoctl.enter({"write": "~/app", "deny": [rule, "**/*.sample"]})
    assert view.list(home / "app") == [".env.example"]
    view.write(home / "app/.env.example")
    for name in (".env.local", ".env.sample", ".env.none", "../.env.example"):
        assert view.refusal(home / "app" / name) == "EACCES"


@ways
def test_an_exception_deep_inside_gets_the_grant_from_above(isoctl, home):
    for name in ("public/a", "private/b", "c", "docs/d.md", "docs/e.txt"):
        home.write(f"app/keys/{name}", name)
    rule = {"path": "~/app/keys", "except": ["~/app/keys/public", "~/app/keys/docs/**/*.md"]}
    view = isoctl.enter({"write": "~/app", "read": "~/other", "deny": rule})
    assert view.text(home / "app/keys/public/a") == "public/a"
    assert view.text(home / "app/keys/docs/d.md") == "docs/d.md"
    view.write(home / "app/keys/public/new")
    for name in ("private", "private/b", "c", "none", "docs/e.txt", "docs/none"):
        assert view.refusal(home / "app/keys" / name) == "EACCES"
    assert view.attempt("list", home / "app/keys") == "EACCES"


@ways
def test_a_denied_file_cannot_be_moved_into_an_exception(isoctl, home):
    home.write("app/real/key.pem")
    home.write("app/tests/data/key.pem", "for tests")
    view = isoctl.enter({"write": "~/app", "absent": {"path": "**/*.pem", "except": "~/app/tests/data"}})
    view.exec("os.chdir(app)", app=home / "app")
    assert view.text("tests/data/key.pem") == "for tests"
    with fails("EACCES"):
        view.exec("os.rename('real', 'tests/data/real')")
    with fails("EXDEV"):
        view.exec("os.rename('tests', 'old')")
    view.exec("os.unlink('tests/data/key.pem'); os.rmdir('tests/data')")
    for target in ("tests/data", "tests"):
        with fails("EACCES"):
            view.exec("os.rename('real', target)", target=target)
    assert view.refusal("real/key.pem") == "ENOENT"
