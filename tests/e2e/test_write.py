"""Each operation in a write grant does on the host what it does in a plain directory."""

import os
import shutil
import stat

import pytest
from harness import USER, fails, settings, wait_until
from harness.workspace import WORK, both_paths, enter, every_writer, tree

MIB = 1 << 20


@pytest.fixture
def view(isoctl, work):
    """A client whose working directory is the write grant."""
    client = enter(isoctl)
    client.exec("os.chdir(work)", work=work)
    return client


@every_writer
def test_status_says_whether_passthrough_is_in_use(isoctl, view, setting):
    assert isoctl.status()["server"]["passthrough"] is not bool(setting & {"nopass", "user"})


def test_with_passthrough_an_open_file_needs_no_server(isoctl, view, work):
    (work / "file").write_text("from the host")
    fd = view.open("file")
    with isoctl.server_paused():
        assert view.eval("os.pread(fd, 100, 0)", fd=fd) == b"from the host"


@every_writer
def test_files_directories_and_links_are_made_and_removed(view, work):
    view.exec("os.umask(0o027); os.makedirs('a/b'); os.mkfifo('a/pipe'); os.symlink('b/file', 'a/soft')")
    view.write("a/b/file", b"content")
    view.exec("os.link('a/b/file', 'hard')")
    assert tree(work) == {
        "a": ("drwxr-x---", None),
        "a/b": ("drwxr-x---", None),
        "a/b/file": ("-rw-r-----", 2, b"content"),
        "a/pipe": ("prw-r-----", None),
        "a/soft": ("lrwxrwxrwx", "b/file"),
        "hard": ("-rw-r-----", 2, b"content"),
    }
    assert view.read("a/soft") == b"content"
    with fails("EEXIST"):
        view.open("hard", os.O_CREAT | os.O_EXCL)
    with fails("ENOTEMPTY"):
        view.exec("os.rmdir('a')")
    view.exec("import shutil; shutil.rmtree('a'); os.unlink('hard')")
    assert view.list(".") == os.listdir(work) == []


@both_paths
def test_the_servers_umask_does_not_narrow_a_mode(view, work):
    view.exec("os.umask(0); os.mkdir('directory'); os.close(os.open('file', os.O_CREAT, 0o666))")
    assert tree(work) == {"directory": ("drwxrwxrwx", None), "file": ("-rw-rw-rw-", 1, b"")}


@every_writer
def test_rename_honours_its_flags(view, work):
    view.write("one", b"1")
    view.exec("os.mkdir('two')")
    view.write("two/inner", b"2")
    with fails("EEXIST"):
        view.exec("rename2('one', 'two', NOREPLACE)")
    view.exec("rename2('one', 'two', EXCHANGE)")
    assert (view.read("one/inner"), view.read("two")) == (b"2", b"1")
    view.exec("rename2('two', 'three', NOREPLACE); os.rename('three', 'one/inner')")
    assert (os.listdir(work), (work / "one/inner").read_bytes()) == (["one"], b"1")


@every_writer
def test_a_working_directory_and_descriptors_follow_a_rename(view, work):
    view.exec("os.makedirs('old/inner'); os.chdir('old/inner'); fd = os.open('file', os.O_CREAT | os.O_RDWR)")
    view.exec("os.rename(work + '/old', work + '/new'); os.write(fd, b'late'); os.mkdir('made')")
    assert view.eval("os.getcwd()") == str(work.resolve() / "new/inner")
    assert view.list(".") == ["file", "made"]
    assert (work / "new/inner/file").read_bytes() == b"late"


@every_writer
def test_truncate_chmod_and_times_reach_the_host(view, work):
    view.write("file", b"0123456789")
    view.exec("os.truncate('file', 4); os.truncate('file', 6); os.chmod('file', 0o751)")
    view.exec("os.utime('file', ns=(1_000_000_001, 2_000_000_002))")
    for status in ((work / "file").stat(), view.stat("file")):
        assert (status.st_atime_ns, status.st_mtime_ns) == (1_000_000_001, 2_000_000_002)
        assert (status.st_size, stat.S_IMODE(status.st_mode)) == (6, 0o751)
    assert view.read("file") == b"0123\0\0"


@every_writer
def test_appends_from_both_sides_overwrite_nothing(view, work):
    fd = view.open("log", os.O_CREAT | os.O_WRONLY | os.O_APPEND)
    with open(work / "log", "ab", buffering=0) as host:
        for _ in range(50):
            view.exec("os.write(fd, b'session\\n')", fd=fd)
            host.write(b"host\n")
    assert (work / "log").read_bytes() == b"session\nhost\n" * 50


@every_writer
def test_fallocate_holes_and_fsync(view, work):
    view.exec("fd = os.open('file', os.O_CREAT | os.O_RDWR); fallocate(fd, 0, 0, size)", size=3 * MIB)
    assert (work / "file").stat().st_blocks * 512 >= 3 * MIB
    view.exec("os.write(fd, b'x' * size); os.fdatasync(fd)")
    view.exec("fallocate(fd, KEEP_SIZE | PUNCH_HOLE, size // 3, size // 3); os.fsync(fd)")
    view.exec("os.fsync(os.open('.', os.O_RDONLY))")
    assert view.eval("os.lseek(fd, 0, os.SEEK_HOLE), os.lseek(fd, size // 3, os.SEEK_DATA)") == (MIB, 2 * MIB)
    with fails("ENXIO"):
        view.eval("os.lseek(fd, size, os.SEEK_DATA)")
    assert view.read("file") == (work / "file").read_bytes() == b"x" * MIB + bytes(MIB) + b"x" * MIB


@every_writer
def test_copy_file_range_copies_from_either_kind_of_grant(isoctl, home, work):
    data = os.urandom(300_000)
    view = enter(isoctl, {**WORK, "read": "~/library"})
    for source in (home.write("library/source", data), home.write("work/source", data)):
        fds = {"source": view.open(source), "target": view.open(work / "copy", os.O_CREAT | os.O_WRONLY | os.O_TRUNC)}
        view.exec("while os.copy_file_range(source, target, 100_001): pass", **fds)
        assert view.read(work / "copy") == (work / "copy").read_bytes() == data


@every_writer
def test_a_shared_mapping_writes_through(view, work):
    view.write("file", bytes(8192))
    view.exec("fd = os.open('file', os.O_RDWR); mapping = mmap.mmap(fd, 0); os.close(fd); mapping[4094:4098] = b'both'")
    assert view.read("file")[4094:4098] == b"both"
    view.exec("mapping.flush()")
    assert (work / "file").read_bytes()[4094:4098] == b"both"
    view.exec("mapping[:4] = b'last'; mapping.close()")
    wait_until(lambda: (work / "file").read_bytes().startswith(b"last"), "the unmapped page to be written")


@every_writer
def test_statfs_describes_the_hosts_filesystem(view, work):
    inside, outside = view.eval("os.statvfs('.')"), os.statvfs(work)
    assert (inside.f_blocks, inside.f_frsize, inside.f_namemax) == (outside.f_blocks, outside.f_frsize, 255)
    assert inside.f_bavail > 0 and not inside.f_flag & os.ST_RDONLY


@every_writer
def test_user_attributes_pass_and_others_do_not(view, work):
    view.write("file")
    view.exec("os.setxattr('file', 'user.colour', b'green')")
    assert os.getxattr(work / "file", "user.colour") == view.eval("os.getxattr('file', 'user.colour')") == b"green"
    os.setxattr(work / "file", "trusted.note", b"the host's")
    assert view.eval("os.listxattr('file')") == ["user.colour"]
    for name in ("trusted.other", "security.other"):
        assert view.eval("outcome(source)", source=f"os.setxattr('file', '{name}', b'x')") in ("EPERM", "ENOTSUP")
    view.exec("os.removexattr('file', 'user.colour')")
    assert os.listxattr(work / "file") == ["trusted.note"]
    with fails("ENODATA"):
        view.eval("os.getxattr('file', 'user.colour')")


@every_writer
def test_an_unlinked_file_lives_on_through_its_descriptor(view, work):
    view.exec("fd = os.open('file', os.O_CREAT | os.O_RDWR); os.write(fd, b'before'); os.unlink('file')")
    assert os.listdir(work) == []
    view.write("file", b"another")
    view.exec("os.write(fd, b' and after'); os.ftruncate(fd, 10); os.fchmod(fd, 0o600); os.fsync(fd)")
    status = view.eval("os.fstat(fd)")
    assert (status.st_nlink, status.st_size, stat.S_IMODE(status.st_mode)) == (0, 10, 0o600)
    assert view.eval("os.pread(fd, 100, 0)") == b"before and"
    assert tree(work) == {"file": ("-rw-r--r--", 1, b"another")}


@both_paths
def test_a_removed_directory_keeps_its_attributes(view):
    view.exec("os.mkdir('gone', 0o700); fd = os.open('gone', os.O_RDONLY); os.rmdir('gone')")
    status = view.eval("os.fstat(fd)")
    assert (stat.filemode(status.st_mode), status.st_nlink) == ("drwx------", 0)


@both_paths
def test_two_names_of_a_file_agree_at_once(view):
    view.exec("one = os.open('one', os.O_CREAT | os.O_RDWR); os.link('one', 'two'); two = os.open('two', os.O_RDWR)")
    rewrite = "(os.ftruncate(two, 0), os.pwrite(one, b'data', 0), os.pread(two, 100, 0))[-1]"
    assert view.eval(f"{{{rewrite} for _ in range(1000)}}") == {b"data"}
    # The event for a new name arrives while that name is being read.
    view.exec(
        "def relink(): global two; os.close(two); os.unlink('two'); os.link('one', 'two'); two = os.open('two', 2)"
    )
    assert view.eval(f"{{(n % 10 or relink(), {rewrite})[1] for n in range(1000)}}") == {b"data"}


@every_writer
def test_a_file_created_read_only_is_writable_through_that_descriptor(view, work):
    view.exec("fd = os.open('file', os.O_CREAT | os.O_RDWR, 0o444); os.write(fd, b'object!'); os.ftruncate(fd, 6)")
    view.exec("store_mapped(fd, 0, b'O'); os.close(fd)")
    assert tree(work) == {"file": ("-r--r--r--", 1, b"Object")}


@every_writer
def test_set_id_bits_and_device_nodes_cannot_be_made(view, work):
    view.exec("os.close(os.open('file', os.O_CREAT | os.O_WRONLY, 0o6755))")
    for mode in (0o4755, 0o2755):
        with fails("EPERM"):
            view.exec("os.chmod('file', mode)", mode=mode)
    with fails("EPERM"):
        view.exec("os.mknod('null', mode, os.makedev(1, 3))", mode=stat.S_IFCHR | 0o666)
    assert tree(work) == {"file": ("-rwxr-xr-x", 1, b"")}


@every_writer
def test_writing_to_a_set_id_file_of_the_hosts_clears_the_bits(home, view):
    program = home.write("work/program", "original", 0o6755)
    view.exec("fd = os.open('program', os.O_WRONLY); os.write(fd, b'replaced'); os.close(fd)")
    assert (program.read_text(), stat.S_IMODE(program.stat().st_mode)) == ("replaced", 0o755)


@settings("run", "run-nopass", "run-user", "run-owner")
def test_a_program_written_in_the_grant_runs_and_can_be_rewritten(isoctl, work):
    script = "cp /bin/true tool; ./tool; cp /bin/echo tool; ./tool rewritten"
    assert isoctl.run("sh", "-ec", script, policy=WORK, cwd=work).ok() == "rewritten\n"


@settings("run-owner")
def test_the_owner_owns_what_it_sees_and_what_it_makes(home, view):
    home.write("work/roots", "private", 0o600)
    view.write("roots", b"edited")
    view.write("new")
    view.exec("os.chown('new', os.getuid(), os.getgid())")
    assert {view.eval("os.getuid()"), view.stat("roots").st_uid, view.stat("new").st_uid} == {USER}


@every_writer
def test_host_changes_show_in_a_write_grant(isoctl, home, view, work):
    view.write("file", b"the session's")
    assert (view.read("file"), view.refusal("later")) == (b"the session's", "ENOENT")
    (work / "file").write_text("edited in place")
    home.write("work/later", "new")
    isoctl.sync()
    assert (view.text("file"), view.text("later"), view.list(".")) == ("edited in place", "new", ["file", "later"])
    fd = view.open("file")
    home.write("work/file", "replaced by rename")
    isoctl.sync()
    assert (view.text("file"), view.eval("os.read(fd, 100)", fd=fd)) == ("replaced by rename", b"edited in place")


@every_writer
def test_a_missing_grant_can_be_made_by_the_session(isoctl, work):
    view, granted = enter(isoctl, {"write": "~/work/job"}), work / "job"
    assert view.refusal(granted) == "ENOENT" and os.listdir(work) == []
    view.exec("os.mkdir(path)", path=granted)
    view.write(granted / "file")
    assert (granted / "file").read_text() == "written"
    with fails("EACCES"):
        view.exec("os.mkdir(path)", path=work / "sibling")
    shutil.rmtree(granted)
    isoctl.sync()
    view.exec("os.mkdir(path)", path=granted)
    assert tree(work) == {"job": ("drwxr-xr-x", None)}


@settings("run", "run-user")
def test_mkdir_p_makes_a_grant_whose_parents_are_missing_too(isoctl, home):
    granted = home / "jobs/today/one"
    isoctl.sh('mkdir -p "$1" && echo made >"$1/file"', granted, policy={"write": granted}).ok()
    assert (granted / "file").read_text() == "made\n"


@both_paths
def test_a_grant_may_be_one_file(isoctl, work):
    view = enter(isoctl, {"write": "~/work/notes"})
    view.write(work / "notes")
    with fails("EACCES"):
        view.write(work / "notes.bak")
    assert tree(work) == {"notes": ("-rw-r--r--", 1, b"written")}


@every_writer
def test_writes_outside_the_grant_fail_and_leave_nothing(isoctl, home, work):
    home.write("library/book")
    view, before = enter(isoctl, {**WORK, "read": "~/library"}), tree(home.real)
    changes = ["open(path, 'w')", "os.truncate(path, 0)", "os.chmod(path, 0o777)", "os.utime(path)", "os.unlink(path)"]
    changes += ["os.setxattr(path, 'user.a', b'')", "os.rename(path, path + '2')", "os.mkdir(path + '2')"]
    for path, expected in ((home / "library/book", "EROFS"), (home.key, "EACCES"), (home / ".ssh/none", "EACCES")):
        answers = {change: view.eval("outcome(source)", source=change, path=path) for change in changes}
        assert answers == dict.fromkeys(changes, expected), path
    assert tree(home.real) == before
    assert {entry["reason"] for entry in isoctl.logged(home.real / "library/book")} == {"read_only"}


@every_writer
def test_closing_files_gives_the_servers_descriptors_back(isoctl, view):
    descriptors = f"/proc/{isoctl.status()['server']['pid']}/fd"
    view.exec("for n in range(1500): os.close(os.open('file', os.O_CREAT | os.O_RDWR)); os.unlink('file')")
    wait_until(lambda: len(os.listdir(descriptors)) < 200, "the server to close what was removed")
