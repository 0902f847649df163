"""Real tools leave the same tree in a write grant as they do natively."""

import json
import os
import shutil

import pytest
from harness import SOURCE, settings
from harness.workspace import WORK, tree

every_runner = settings("run", "run-nopass", "run-tmp-link-user", "run-owner")
GIT = """
export GIT_CONFIG_GLOBAL=/dev/null GIT_AUTHOR_DATE='1700000000 +0000' GIT_COMMITTER_DATE='1700000000 +0000'
git() { command git -c user.name=Tester -c user.email=tester@example.org -c pack.threads=1 "$@"; }
"""


@pytest.fixture
def both(isoctl, home, work):
    """Runs a script natively, then in the sandbox at the same path. Returns what each printed, and each tree."""

    def run(script, read=home / "input"):
        native_output = isoctl.host("sh", "-ec", script, cwd=work, timeout=180).ok()
        native = work.rename(home / "native")
        home.directory("work")
        output = isoctl.run("sh", "-ec", script, policy={**WORK, "read": read}, cwd=work, timeout=180).ok()
        assert output == native_output
        return tree(work), tree(native)

    return run


def without(files, *endings):
    """The tree, with only the mode of the files whose names end so."""
    return {name: facts[0] if name.endswith(endings) else facts for name, facts in files.items()}


@pytest.fixture
def sources(isoctl, home):
    """~/input/tree: nested files, a large one, a program, and both kinds of link."""
    for number in range(40):
        home.write(f"input/tree/part-{number % 5}/file {number}.txt", f"line {number}\n" * number)
    home.write("input/tree/large.bin", os.urandom(700_000), 0o444)
    home.write("input/tree/tool", "#!/bin/sh\n", 0o755)
    isoctl.host("sh", "-ec", "ln tool hard; ln -s part-0 soft", cwd=home / "input/tree").ok()
    return home / "input/tree"


@every_runner
def test_git_clone_commit_gc_and_fsck(isoctl, sources, both):
    isoctl.host("sh", "-ec", GIT + "git init -q -b main; git add .; git commit -qm first", cwd=sources).ok()
    script = """
        git clone -q --no-hardlinks ~/input/tree clone; cd clone
        git checkout -qb topic; git mv part-1 moved; git rm -qr part-2; echo more >>tool; git commit -qam second
        git checkout -q main; git merge -q topic; git gc -q --prune=now; git fsck --strict --full
        git clone -q . ../linked; git clone -q ~/input/tree ../default; git -C ../default fsck; rm -rf ../default
        git status --short; git log --format=%H
    """
    inside, native = both(GIT + script)
    assert "clone/moved/file 1.txt" in inside
    # An index holds inode numbers and times.
    assert without(inside, ".git/index") == without(native, ".git/index")


@every_runner
def test_tar_in_and_out(isoctl, home, work, sources, both):
    isoctl.host("sh", "-ec", "tar --mtime=@1700000000 -cf ../in.tar .", cwd=sources).ok()
    script = """
        mkdir out; tar -C out --no-same-owner -xpf ~/input/in.tar
        tar -C out --sort=name --owner=0 --group=0 --numeric-owner -czf out.tar.gz .
    """
    inside, native = both(script)
    assert inside == native
    assert tree(work / "out") == tree(sources)


@settings("run", "run-link-user")
def test_an_offline_npm_install(home, both):
    package = {"name": "greeter", "version": "1.0.0", "bin": {"greet": "greet.js"}}
    home.write("input/greeter/package.json", package)
    home.write("input/greeter/greet.js", "#!/usr/bin/env node\nconsole.log('hello')\n", 0o755)
    script = f"""
        export npm_config_offline=true npm_config_audit=false npm_config_fund=false npm_config_update_notifier=false
        tar -C ~/input --sort=name --owner=0 --group=0 --numeric-owner -czf greeter.tgz greeter
        echo '{json.dumps({"name": "app", "version": "1.0.0"})}' >package.json
        npm install ./greeter.tgz >&2
        node_modules/.bin/greet
    """
    inside, native = both(script)
    assert "node_modules/greeter/greet.js" in inside
    assert inside == native


@settings("run")
@pytest.mark.timeout(400)
def test_a_meson_build_of_this_project(home, both):
    shutil.copytree(SOURCE, home / "input", ignore=shutil.ignore_patterns(".git", "build*", "tests"))
    ninja = "ninja isoview-init libaccess.a"
    script = f"meson setup -Dbuildtype=plain -Dtests=false . ~/input >&2; {ninja} >&2; {ninja}"
    script += "; ./isoview-init || echo $?"
    inside, native = both(script)
    assert inside.keys() == native.keys()
    # The rest is meson's and ninja's own records, which hold times and the environment.
    products = [name for name in native if name.endswith((".o", ".a", ".h", "isoview-init"))]
    assert "isoview-init" in products
    assert [name for name in products if inside[name] != native[name]] == []
