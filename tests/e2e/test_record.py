"""What is recorded, and how `reads` and `changes` show it."""

import json
import os
import tarfile
from subprocess import PIPE

import pytest
from harness import ALPHA, settings
from harness.client import fails
from harness.records import RECORDED, changes, in_session, on_host, reads, snapshot
from harness.servers import MIB, Server, figure, sized
from harness.terminal import Terminal
from harness.workspace import enter

READ_ONLY = {"read": "~/work", "record": "reads"}


def refusals(isoctl, path):
    return [(entry["errno"], entry["reason"], entry["count"]) for entry in isoctl.logged(path)]


@settings("open", "run-nopass", "run-user")
@pytest.mark.parametrize("policy", [READ_ONLY, RECORDED, {**READ_ONLY, "write": "~/other"}], ids=["ro", "rw", "mixed"])
def test_reads_lists_exactly_what_was_read(isoctl, work, policy):
    on_host(isoctl, work, "for n in $(seq 40); do echo $n >$n; done; cp /bin/true program; touch -d 2001-01-01 *")
    on_host(
        isoctl,
        work,
        "mkdir more; cd more; for n in mapped opened; do head -c 99999 /dev/zero >$n; done; ln -s ../program link",
    )
    view = enter(isoctl, policy)
    # In the order of the listing, which is what starts a prefetch.
    listed = [work / name for name in view.eval("os.listdir(path)", path=work) if name.isdigit()]
    for path in listed[:10] * 2:
        view.read(path)
    view.exec("os.close(os.open(path, os.O_RDONLY)); os.stat(path)", path=listed[20])
    view.exec("os.lseek(os.open(path, os.O_RDONLY), 0, os.SEEK_HOLE)", path=work / "more/opened")
    view.exec("mmap.mmap(os.open(path, os.O_RDONLY), 0, prot=mmap.PROT_READ)[5000]", path=work / "more/mapped")
    Server(isoctl).kill_worker()
    assert view.eval("os.spawnv(os.P_WAIT, path, [path])", path=work / "more/link") == 0
    view.read(listed[0])

    assert reads(isoctl) == list(map(str, [*listed[:10], work / "more/mapped", work / "program"]))


@settings("run", "run-nopass")
def test_a_read_counts_under_each_name_and_writing_is_none(isoctl, work):
    on_host(isoctl, work, "for name in moved copied appended replaced; do echo old >$name; done")
    in_session(isoctl, work, "cat moved; mv moved new; cat new; cp copied copy; echo >>appended; echo >replaced")
    assert reads(isoctl) == [str(work / name) for name in ("moved", "new", "copied")]
    result = isoctl("reads", ALPHA)
    assert result.out.splitlines()[0].endswith(f"Z  {work}/moved") and "are not recorded" in result.err


def test_private_paths_are_not_recorded_and_the_record_is_out_of_reach(isoctl, home, work, top):
    (work / "file").write_text("old")
    policy = {**RECORDED, "write": top, "private": ["~/cache", "~/work/*.tmp"]}
    script = f"echo a >~/cache/a; cat ~/cache/a; mv file a.tmp; echo new >>a.tmp; ! ls {isoctl.state_dir}/records"
    in_session(isoctl, work, script, policy=policy)
    assert changes(isoctl) == {str(work / "file"): "deleted"}
    assert str(home.path / "cache/a") not in reads(isoctl)
    isoctl("undo", ALPHA).ok()
    assert (work / "file").read_text() == "old"


def test_the_parents_that_were_made_for_a_grant_are_undone(isoctl, work):
    in_session(isoctl, work, f"mkdir -p {work}/a/b/c", policy={"write": "~/work/a/b/c", "record": "changes"})
    isoctl("undo", ALPHA).ok()
    assert snapshot(work) == {}


def test_changes_sums_up_new_directories_and_git(isoctl, work):
    on_host(isoctl, work, "git init -q; echo old >edited; echo same >same; mkdir old; touch old/a old/b")
    script = (
        "mkdir -p node_modules/a; touch node_modules/a/x node_modules/y; echo new >edited; git add edited; rm -r old"
    )
    in_session(isoctl, work, script + "; echo same >same; touch temporary; rm temporary")

    result = isoctl("changes", ALPHA)
    assert result.ok().splitlines() == [
        f"modified  {work}/.git/ (3 added in it)",
        f"modified  {work}/edited",
        f"added     {work}/node_modules/ (3 added in it)",
        f"deleted   {work}/old/ (2 deleted in it)",
    ]
    assert "are not recorded" in result.err
    assert len(isoctl("changes", ALPHA, "--all").ok().splitlines()) == len(changes(isoctl)) == 11
    assert ".git" not in isoctl("changes", ALPHA, "--diff").ok()


def test_the_diff_is_unified_escaped_and_coloured_on_a_terminal(isoctl, work):
    (work / "text").write_text("one\ntwo\n")
    view = enter(isoctl, RECORDED)
    view.write(work / "text", b"one\n\ttwo \x1b[2J")
    view.write(work / "a\x1b\nname", b"\0")

    assert isoctl("changes", ALPHA, "--diff").ok().splitlines() == [
        f"diff --git a{work}/a\\x1b\\x0aname b{work}/a\\x1b\\x0aname",
        "new file mode 100644",
        f"Binary files a{work}/a\\x1b\\x0aname and b{work}/a\\x1b\\x0aname differ",
        f"diff --git a{work}/text b{work}/text",
        f"--- a{work}/text",
        f"+++ b{work}/text",
        "@@ -1,2 +1,2 @@",
        " one",
        "-two",
        "+\ttwo \\x1b[2J",
        "\\ No newline at end of file",
    ]
    assert "-two\n" in isoctl.json("changes", ALPHA, "--diff")[1]["diff"]
    Terminal(isoctl, "changes", ALPHA, "--diff", env={"TERM": "xterm"}).expect("31m-two")


@settings("run", "run-nopass")
def test_a_change_over_the_limit_fails_until_it_is_raised(isoctl, work):
    for name in ("small", "large"):
        (work / name).write_bytes(b"x" * 6000)
    first, view = snapshot(work), enter(isoctl, {**RECORDED, "limits": {"record": "10K"}})
    view.write(work / "small")
    view.write(work / "new", b"x" * 20000)
    Server(isoctl).kill_worker()
    for change in ("os.open(path, os.O_RDWR)", "os.unlink(path)", "os.truncate(path, 0)", "os.rename(new, path)"):
        with fails("EDQUOT"):
            view.exec(change, path=work / "large", new=work / "new")
    assert (work / "large").read_bytes() == b"x" * 6000
    assert refusals(isoctl, work / "large") == [("EDQUOT", "record_full", 4)]

    isoctl("update", ALPHA, "-p", isoctl.policy({"write": "~/work"})).error("POLICY_NEEDS_RESTART", 75)
    isoctl("update", ALPHA, "-p", isoctl.policy({**RECORDED, "limits": {"record": "1M"}})).ok()
    view.write(work / "large")
    assert view.finish() == 0
    isoctl("undo", ALPHA).ok()
    assert snapshot(work) == first


def test_a_failed_run_names_the_limit(isoctl, work):
    (work / "large").write_bytes(b"x" * 6000)
    result = isoctl.run("rm", work / "large", policy={**RECORDED, "limits": {"record": "1K"}})
    assert f"{work}/large (EDQUOT, record_full)" in result.err


def test_a_change_fails_when_the_state_directory_is_full(isoctl, machine, work):
    machine.sh(f"mkdir {isoctl.state_dir} && mount -t tmpfs -o mode=700,size=2M state {isoctl.state_dir}")
    (work / "large").write_bytes(b"x" * 3 * MIB)
    first, view = snapshot(work), isoctl.session(RECORDED)
    for change in ("os.open(path, os.O_WRONLY | os.O_TRUNC)", "os.unlink(path)"):
        with fails("ENOSPC"):
            view.exec(change, path=work / "large")
    assert refusals(isoctl, work / "large") == [("ENOSPC", "record_full", 2)]
    view.write(work / "new")
    assert view.finish() == 0
    assert changes(isoctl) == {str(work / "new"): "added"}
    isoctl("undo", ALPHA).ok()
    assert snapshot(work) == first


def test_the_flag_records_a_run_until_it_is_pruned(isoctl, work):
    (work / "file").write_text("SECRET-CONTENT")
    isoctl.run("true").ok()
    for command in ("reads", "changes", "undo"):
        isoctl(command, ALPHA).error("NOT_RECORDED", 66)
        isoctl(command, "unknown").error("SESSION_NOT_FOUND", 66)
    result = isoctl.sh("cat file; rm file", policy=None, session=None, flags=["--record", "--write", work], cwd=work)
    (session,) = os.listdir(isoctl.state_dir / "records")
    assert f"isoctl changes {session}" in result.err
    assert (reads(isoctl, session), changes(isoctl, session)) == ([str(work / "file")], {str(work / "file"): "deleted"})

    with tarfile.open(isoctl.top / isoctl.json("bundle", "--yes", "-o", "bundle.tar.gz")["path"]) as bundle:
        parts = {part.name: bundle.extractfile(part).read() for part in bundle if part.isfile()}
    counts = [json.loads(text)["changes"] for name, text in parts.items() if name.endswith("/record.json")]
    assert [(each["originals"], each["original_bytes"]) for each in counts if each] == [(1, 14)]
    assert b"SECRET-CONTENT" not in b"".join(parts.values())

    isoctl("prune", "--older-than", "0s").ok()
    assert os.listdir(isoctl.state_dir / "records") == []


def test_a_torn_entry_is_passed_over_and_a_foreign_log_is_refused(isoctl, work):
    log = isoctl.state_dir / "records" / ALPHA / "changes"
    in_session(isoctl, work, "mkdir before")
    log.write_bytes(log.read_bytes()[:-30])
    in_session(isoctl, work, "mkdir after")
    assert changes(isoctl) == {str(work / "before"): "added", str(work / "after"): "added"}

    log.write_text("something else" * 100)
    isoctl("undo", ALPHA).error("STATE_CORRUPT", 65)
    isoctl.run("true", policy=RECORDED).error("STATE_CORRUPT", 125)


@pytest.mark.parametrize("record", ["writes", ["reads", 1], True])
def test_a_bad_value_is_refused(isoctl, record):
    assert '"reads" or "changes"' in isoctl("check", isoctl.policy({"record": record})).error("POLICY_INVALID", 65)


def test_memory_stays_bounded(isoctl, work):
    count = sized(1000, 500_000)
    view = isoctl.session(RECORDED)
    view.exec(
        """for number in range(count):
    if number % 500 == 0:
        os.makedirs(directory := f'{work}/tree/{number}')
    with open(f'{directory}/{number}', 'wb', buffering=0) as file:
        file.write(b'x')
    read(f'{directory}/{number}')""",
        count=count,
        work=work,
    )
    server = Server(isoctl)
    figure(f"{count} files made and read: the server has {server.pss() // MIB} MiB")
    assert server.is_sanitized() or server.pss() < 200 * MIB
    assert view.finish() == 0
    for command in ("reads", "changes", "undo"):
        process = isoctl.spawn(command, ALPHA, stdout=PIPE)
        assert sum(1 for _ in process.stdout) == (count if command == "reads" else 1)
        _, status, usage = os.wait4(process.pid, 0)
        figure(f"{command}: {usage.ru_utime + usage.ru_stime:.1f} s of CPU time, {usage.ru_maxrss >> 10} MiB")
        assert status == 0 and usage.ru_maxrss << 10 < 300 * MIB
    assert snapshot(work) == {}
