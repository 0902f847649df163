"""What collect makes of a patch and a message: the same tree as git apply, or a refusal that changes nothing."""

import base64
import os
import random
import zlib
from functools import partial

import pytest
from harness import ALPHA
from harness.handoff import addition, git

# Runs a command, and prints the most memory that it held, in kilobytes.
PEAK = """import resource, subprocess, sys
subprocess.run(sys.argv[1:])
print(resource.getrusage(resource.RUSAGE_CHILDREN).ru_maxrss)"""
HONEST = {
    "text": "sed -i '3d; 30s/line/changed/; $a end' src/main.c; printf 'no end' >src/a; printf 'a\\r\\n' >src/crlf",
    "empty": "touch src/a src/b 'src/c d'; rm src/empty; : >src/main.c",
    "rename": "mv 'src/old name.c' 'src/new name.c'; mv src/main.c src/other.c; echo more >>src/other.c",
    "copy": "cp src/main.c src/z.c; echo z >>src/z.c; sed -i 1d src/main.c",
    "swap": "mv src/main.c t; mv 'src/old name.c' src/main.c; mv t 'src/old name.c'",
    "mode": "chmod +x 'src/old name.c' src/main.c; echo more >>src/main.c",
    "binary": "echo more >>src/image.bin; head -c 3000 /dev/zero >'src/a b.bin'; printf '\\0' >src/main.c",
    "delete": "rm -r src",
    "names": "cd src; echo a >'caf\u00e9'; echo b >'q\"uote'; touch 'ta\tb' 'n\nl' x\udcff 'end '; mv main.c \u00fc",
    "kinds": "cd src; rm -r link empty generated; echo a >link; mkdir empty; echo b >empty/b; echo c >generated",
    "like a patch": "printf 'diff --git a/x b/x\\n-- a/x\\n++ b/x\\n@@ -1 +1 @@\\n' >>src/main.c",
}


def assert_published_as_git_applies(handoff, patch):
    handoff.leave(patch)
    result = handoff.collect()
    git(handoff.clone, "read-tree", handoff.base)
    git(handoff.clone, "apply", "--cached", input=patch)
    assert handoff.tip("^{tree}") == git(handoff.clone, "write-tree").decode().strip()
    assert (result["commit"], handoff.base) == (handoff.tip(), handoff.tip("^@"))
    changed = git(handoff.repo, "diff", "--name-only", "--no-renames", "-z", handoff.base, "fix")
    assert result["files"] == changed.decode(errors="backslashreplace").split("\0")[:-1]
    assert git(handoff.repo, "fsck", "--strict") == b""


@pytest.mark.parametrize("name", HONEST)
def test_an_honest_patch_gives_the_tree_that_git_apply_gives(handoff, name):
    handoff.run()
    options = {"copy": ["-C"], "swap": ["-B", "-M"]}.get(name, [])
    assert_published_as_git_applies(handoff, handoff.diff(HONEST[name], *options))


def test_a_text_hunk_can_hold_nul_bytes(handoff):
    """git takes a file for text if its first NUL comes late."""
    handoff.diff(r"seq 3000 >src/log; printf 'a\0b\n\0010\nc\0d\n\001' >>src/log")
    handoff.advance()
    handoff.run()
    patch = handoff.diff(r"sed -i /^c/d src/log; printf '\0\n\0011\0' >>src/log")
    assert b"\n a\0b\n" in patch and b"\n-c\0d\n" in patch
    assert_published_as_git_applies(handoff, patch)


@pytest.mark.parametrize("seed", range(2))
def test_random_edits_agree_with_git_apply(handoff, seed):
    rng = random.Random(seed)
    pieces = ["a\n", "b\n", "\n", " \n", "c\r\n", "-- \n", "\\ x\n", "d", "@@ -1 +1 @@\n"]
    texts = [rng.choices(pieces, k=rng.choice([0, 1, 2, 5, 40])) for _ in range(200)]
    for number, text in enumerate(texts):
        (handoff.clone / f"src/{number}").write_text("".join(text))
    handoff.diff("true")
    handoff.advance()
    for number, text in enumerate(texts):
        for _ in range(rng.randint(1, 3)):
            at = rng.choice([0, len(text), rng.randint(0, len(text))])
            text[slice(at, at + rng.randint(0, 3))] = rng.choices(pieces, k=rng.randint(0, 3))
        (handoff.clone / f"src/{number}").write_text("".join(text))
    handoff.run()
    assert_published_as_git_applies(handoff, handoff.diff("true"))


def test_a_file_that_is_missing_large_linked_or_special_is_refused(handoff):
    handoff.run()
    for path in (handoff.out / "change.patch", handoff.out / "message"):
        handoff.leave()
        real = path.rename(handoff.out / "real")
        assert "No such file" in handoff.refusal("HANDOFF_BAD_FILE")["message"]
        for make, cause in [
            (partial(os.symlink, real), "symbolic link"),
            (partial(os.link, real), "hard link"),
            (os.mkfifo, "not a regular file"),
            (lambda name: (name.touch(), os.truncate(name, (32 << 20) + 1)), "32 MiB"),
        ]:
            make(path)
            assert cause in handoff.refusal("HANDOFF_BAD_FILE")["message"]
            path.unlink()


def test_a_patch_that_is_damaged_stale_or_idle_is_refused(handoff):
    handoff.run()
    edit = handoff.diff("sed -i 30s/line/changed/ src/main.c").decode()
    main = "diff --git a/src/main.c b/src/main.c\n"
    for patch, cause in [
        ("", "empty"),
        ("hello\n", "not the output of git diff"),
        (edit[:-1], "cut short"),
        (edit.rpartition(" line")[0], "damaged"),
        (edit.replace("-line", "-other"), "does not apply"),
        (edit.replace("+changed", "+line"), "changes nothing"),
        (addition("src/a\0b"), "contradicts"),
        (edit.replace("main.c", "gone.c"), "not in the stored commit"),
        (edit.replace("+++ b/src/main.c", "+++ b/README"), "contradicts"),
        (edit + edit, "twice"),
        (main + "deleted file mode 100644\n", "not all of its content"),
        (main + "index 1..2 120000\n", "another kind"),
        (main + "index 1..2\nBinary files a/src/main.c and b/src/main.c differ\n", "leaves out the content"),
        (main + "nonsense\n", "not a hunk"),
        ("diff --git a/src/one b/src/two\n", "cannot tell which file"),
        (addition("src/a", mode="104755"), "damaged"),
        *((addition(path), "already") for path in ("src/main.c", "src/generated", "src/link/a")),
    ]:
        handoff.leave(patch)
        assert cause in handoff.refusal("HANDOFF_BAD_PATCH")["message"], patch


def test_every_path_outside_the_footprint_is_listed_with_its_rule(handoff):
    handoff.run(allow=["src", "docs/*.md", ".github"], refuse=["src/generated", "**/*.pem"])
    rules = {
        "outside_allow": ["other", "src2/a", "docs/a.txt"],
        "inside_refuse": ["src/generated/a.c", "src/a/b/key.pem", "src/Generated./table.c", "src/key.PEM"],
        "unsafe_path": ["src/../a", "/etc/a", "src//a", "src/./a", ".git/hooks/a", "src/.GiT/config", "src/.git. /a"]
        + ["src/GIT~1/a", "src/.g\u200cit/a", "src/a\\.git\\b", "src/.git::$INDEX_ALLOCATION/a"],
        "ci_workflow": [".github/workflows/ci.yml", ".github/Workflows/a.yml", "src/.gitlab-ci.yml"],
        "lock_file": ["src/package-lock.json", "src/Cargo.lock", "src/go.sum"],
        "git_file": ["src/.gitattributes", "src/.GITMODULES", "src/.gitignore"],
    }
    expected = {path: rule for rule, paths in rules.items() for path in paths}
    patch = "".join(map(addition, [*expected, "src/fine.c", "docs/fine.md", ".github/fine"]))
    patch += addition("src/l", "/etc\n", "120000") + addition("src/s", f"Subproject commit {handoff.base}\n", "160000")
    handoff.leave(patch)
    assert handoff.violations() == {**expected, "src/l": "symlink", "src/s": "submodule"}
    assert all(path in handoff.isoctl("collect", ALPHA).err for path in expected if path.isascii())


@pytest.mark.parametrize(
    "script, expected",
    [
        ("mv README src/; mv src/main.c .", {"README": "outside_allow", "main.c": "outside_allow"}),
        ("cp README src/", {"README": "outside_allow"}),
        ("chmod +x README; rm -r src/generated", {"README": "outside_allow", "src/generated/table.c": "inside_refuse"}),
        ("ln -sf /etc src/link; ln -sf a src/empty", {"src/link": "symlink", "src/empty": "symlink"}),
        ("mv src/link src/moved", {"src/moved": "symlink"}),
    ],
)
def test_both_sides_of_a_change_are_judged(handoff, script, expected):
    handoff.run(refuse="src/generated")
    handoff.leave(handoff.diff(script, "--find-copies-harder"))
    assert handoff.violations() == expected


def test_a_protected_file_needs_its_literal_name(handoff):
    handoff.run(allow=[".", "*.lock", "go.sum", "./.github/workflows/", "${session}.lock"])
    named = [".github/workflows/ci.yml", "go.sum", f"{ALPHA}.lock"]
    handoff.leave("".join(map(addition, [*named, "yarn.lock", ".github/workflows/.gitattributes"])))
    assert handoff.violations() == {"yarn.lock": "lock_file", ".github/workflows/.gitattributes": "git_file"}
    handoff.leave("".join(map(addition, named)))
    assert handoff.collect()["files"] == named


def test_each_budget_holds_at_its_limit(handoff):
    handoff.run(max_files=3, max_added_lines=3, max_added_bytes=1000)
    rename = "diff --git a/src/main.c b/src/m.c\nrename from src/main.c\nrename to src/m.c\n"
    for patch, key in [
        (rename + addition("src/a") + addition("src/b"), "max_files"),
        (addition("src/a", "a\n" * 4), "max_added_lines"),
        (addition("src/a", "a" * 500 + "\n") + addition("src/b", "b" * 499 + "\n"), "max_added_bytes"),
        (rename.replace("rename", "copy"), "max_added_lines"),
        (binary_addition(hunk("literal", b"a\n" * 4)), "max_added_lines"),
    ]:
        handoff.leave(patch)
        assert key in handoff.refusal("HANDOFF_BUDGET")["message"]
    handoff.leave(rename + addition("src/a", "a\nb\n" + "c" * 995 + "\n"))
    assert len(handoff.collect()["files"]) == 3


def hunk(kind, data, repeats=1, damage=lambda packed: packed):
    """A binary hunk that declares the size of its data, and holds that many repeats of it."""
    deflater = zlib.compressobj()
    first, again = (deflater.compress(data) + deflater.flush(zlib.Z_FULL_FLUSH) for _ in range(2))
    packed = damage(zlib.compress(data) if repeats == 1 else first + again * (repeats - 1) + deflater.flush())
    rows = [packed[slice(at, at + 26)] for at in range(0, len(packed), 26)]
    lines = [chr(64 + len(row)) + base64.b85encode(row, pad=True).decode() for row in rows]
    return f"{kind} {len(data)}\n" + "\n".join(lines) + "\n\n"


def binary_addition(forward, reverse=hunk("literal", b"")):
    return f"diff --git a/src/z b/src/z\nnew file mode 100644\nindex 0000..1111\nGIT binary patch\n{forward}{reverse}"


def test_a_binary_hunk_is_bounded_before_it_is_inflated(handoff):
    handoff.run()
    gigabyte, terabyte_delta = hunk("literal", bytes(1 << 20), 1024), hunk("delta", b"\0" + b"\x80" * 5 + b"\x20")
    for patch, code in [
        (binary_addition(gigabyte), "HANDOFF_BUDGET"),
        (binary_addition(terabyte_delta), "HANDOFF_BUDGET"),
        (binary_addition(hunk("literal", bytes((1 << 20) + 1))), "HANDOFF_BUDGET"),
        (binary_addition(hunk("literal", b"\0"), gigabyte), "HANDOFF_BAD_PATCH"),
        (binary_addition(gigabyte) + addition("outside"), "HANDOFF_FOOTPRINT"),
    ]:
        handoff.leave(patch)
        handoff.refusal(code)
        peak = handoff.isoctl.host("/usr/bin/python3", "-c", PEAK, handoff.isoctl.program, "collect", ALPHA)
        assert int(peak.ok()) < 500_000
    handoff.leave(binary_addition(hunk("literal", bytes(1 << 20))))
    assert handoff.collect()["files"] == ["src/z"]


@pytest.mark.parametrize("damage", [lambda packed: packed[:-6], lambda packed: packed + b"x"], ids=["short", "long"])
def test_a_binary_hunk_that_is_not_one_whole_stream_is_refused(handoff, damage):
    handoff.run()
    for hunks in (
        [hunk("literal", b"\0abc", damage=damage)],
        [hunk("literal", b"\0"), hunk("literal", b"", 1, damage)],
    ):
        handoff.leave(binary_addition(*hunks))
        handoff.refusal("HANDOFF_BAD_PATCH")


def test_a_bad_message_is_refused(handoff):
    handoff.run(message_pattern="^(fix|test): [a-z]+$")
    longest = "fix: it\n\n\tcaf\u00e9".encode().ljust(16 << 10, b"a")
    for message, cause in [
        ("", "empty"),
        (" \n\t\n", "empty"),
        (longest + b"a", "16 KiB"),
        *((f"fix: it\n\n{character}", "control") for character in "\0\r\x1b\x7f\x9b"),
        (b"fix: it\n\n\xff", "UTF-8"),
        ("other\nfix: it\n", "message_pattern"),
    ]:
        handoff.leave(message=message)
        assert cause in handoff.refusal("HANDOFF_MESSAGE")["message"]
    handoff.leave(message=longest)
    handoff.collect()
    assert git(handoff.repo, "cat-file", "commit", "fix").endswith(b"\n\n" + longest + b"\n")
