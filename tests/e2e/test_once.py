"""The worker is killed at each stage of each changing request, with and without a rival on the host."""

import os
import signal
import time

import pytest
from harness import USER, settings, wait_until
from harness.stages import STAGES, Stages
from harness.workspace import tree, with_calls

# Each runs in a directory that has "file", "other" and "dir", and `log` and `fd` open on "file".
TAKERS = {
    "mkdir": ("MKDIR", "os.mkdir('lock')"),
    "mknod": ("MKNOD", "os.mkfifo('lock')"),
    "symlink": ("SYMLINK", "os.symlink('file', 'lock')"),
    "link": ("LINK", "os.link('file', 'lock')"),
    "setxattr": ("SETXATTR", "os.setxattr('file', 'user.lock', b'1', os.XATTR_CREATE)"),
    "removexattr": ("REMOVEXATTR", "os.removexattr('file', 'user.old')"),
    "create": ("CREATE", "write_new('lock', os.O_CREAT | os.O_EXCL)"),
}
CHANGES = TAKERS | {
    "plain-create": ("CREATE", "write_new('new', os.O_CREAT)"),
    "tmpfile": ("TMPFILE", "write_new('.', os.O_TMPFILE)"),
    "unlink": ("UNLINK", "os.unlink('other')"),
    "rmdir": ("RMDIR", "os.rmdir('dir')"),
    "rename": ("RENAME", "os.rename('file', 'other')"),
    "exchange": ("RENAME2", "rename2('file', 'dir', EXCHANGE)"),
    "append": ("WRITE", "os.write(log, b'line')"),
    "write": ("WRITE", "os.pwrite(fd, b'over', 2)"),
    "truncate": ("SETATTR", "os.ftruncate(fd, 1)"),
    "open-truncate": ("OPEN", "write_new('other', os.O_TRUNC)"),
    "fallocate": ("FALLOCATE", "fallocate(fd, 0, 0, 100)"),
    "copy": ("COPY_FILE_RANGE", "os.copy_file_range(fd, fd, 2, 0, 4)"),
}
SETUP = """
os.chdir(directory)
log, fd = os.open("file", os.O_WRONLY | os.O_APPEND), os.open("file", os.O_RDWR)

def write_new(name, flags):
    with open(os.open(name, os.O_WRONLY | flags, 0o444), "wb") as file:
        return file.write(b"new")
"""


def prepare(client, directory):
    (directory / "dir").mkdir(parents=True)
    for name in ("file", "other"):
        (directory / name).write_text("line")
    os.setxattr(directory / "file", "user.old", b"1")
    client.exec(SETUP, directory=directory)
    return directory


def state(directory):
    return tree(directory), {path.name: sorted(os.listxattr(path)) for path in directory.iterdir() if path.is_file()}


@pytest.fixture
def stages(isoctl, work):
    return Stages(isoctl)


@pytest.fixture
def host(isoctl):
    return with_calls(isoctl.outside())


@settings("run-nopass")
@pytest.mark.parametrize("name", CHANGES)
def test_a_change_takes_effect_once(stages, host, work, name):
    opcode, source = CHANGES[name]
    plain = prepare(host, work.parent / "plain")
    expected = host.eval(source)
    for stage in STAGES:
        directory = prepare(stages.view, work / stage)
        stages.start(opcode, source, stage)
        unknown = stage == "after call" and name in TAKERS and name != "create"
        assert stages.kill() == ("EIO" if unknown else expected), stage
        assert state(directory) == state(plain), stage
        assert stages.view.list(directory) == sorted(os.listdir(plain)) or unknown, stage


@settings("run-nopass")
@pytest.mark.parametrize("name", TAKERS)
def test_two_parties_never_both_get_a_lock(stages, host, work, name):
    opcode, source = TAKERS[name]
    taken = "ENODATA" if name == "removexattr" else "EEXIST"
    for stage in ("received", "before call"):
        host.exec(SETUP, directory=prepare(stages.view, work / stage))
        stages.start(opcode, source, stage)
        host.eval(source)
        assert stages.kill() == (taken if stage == "received" or name == "create" else "EIO"), stage
    # The call has failed, and the worker has noted that.
    host.exec(SETUP, directory=prepare(stages.view, work / "failed"))
    stages.start(opcode, source, "before call")
    host.eval(source)
    stages.go_to("call recorded")
    assert stages.kill() == taken


@settings("run-nopass")
def test_something_else_at_the_name_is_eexist(stages, work):
    for name in ("mkdir", "mknod", "symlink", "link"):
        directory = prepare(stages.view, work / name)
        stages.start(*TAKERS[name], "before call")
        (directory / "lock").symlink_to("elsewhere")
        assert stages.kill() == "EEXIST", name


@settings("run-nopass")
def test_another_writers_identical_line_does_not_count(stages, host, work):
    for stage in STAGES:
        directory = prepare(stages.view, work / stage)
        host.exec(SETUP, directory=directory)
        stages.start(*CHANGES["append"], stage)
        host.eval(CHANGES["append"][1])
        assert stages.kill() == 4 and (directory / "file").read_text() == "line" * 3, stage


@settings("run-nopass")
def test_what_the_host_puts_at_a_freed_name_is_left_alone(stages, work):
    for name, freed in (("unlink", "other"), ("rename", "file")):
        for stage in ("after call", "call recorded"):
            directory = prepare(stages.view, work / name / stage)
            stages.start(*CHANGES[name], stage)
            (directory / freed).write_text("the host's")
            assert stages.kill() is None and (directory / freed).read_text() == "the host's"


@settings("run-nopass")
def test_a_file_that_is_taken_away_before_the_next_worker_looks_is_eio(stages, work):
    for name, made in (("create", "lock"), ("rename", "other")):
        directory = prepare(stages.view, work / name)
        stages.start(*CHANGES[name], "after call")
        (directory / made).rename(directory / "taken")
        assert stages.kill() == "EIO" and not (directory / made).exists()


@settings("run-nopass")
def test_a_restart_lets_the_request_finish(isoctl, stages, work):
    prepare(stages.view, work / "here")
    stages.start(*TAKERS["mkdir"], "after call")
    worker = stages.server.worker()
    os.kill(stages.server.keeper, signal.SIGUSR1)
    wait_until(lambda: "pidfd" in " ".join(stages.server.open_files()), "the keeper to wait for the worker")
    assert stages.release() is None
    stages.server.worker(other_than=worker)


@settings("run")
@pytest.mark.parametrize("retaken", [False, True])
def test_a_directory_that_is_swapped_into_a_rename_goes_back(isoctl, work, retaken):
    stages = Stages(isoctl, {"write": "~/work", "deny": "~/work/app/key"})
    (work / "app").write_text("a file")
    stages.view.exec("os.chdir(work)", work=work)
    stages.start("RENAME", "os.rename('app', 'moved')", "before call")
    (work / "app").unlink()
    (work / "app").mkdir()
    (work / "app/key").write_text("secret")
    stages.go_to("after call")
    if retaken:
        (work / "app").write_text("another file")
    assert stages.release() == ("EIO" if retaken else "EACCES")
    assert (work / "app/key").exists() and isoctl.logged(work / "app")
    assert not retaken or (work / "moved").read_text() == "another file"


@settings("run-owner")
@pytest.mark.parametrize("name", ["mkdir", "mknod", "create"])
def test_only_the_new_file_is_given_to_the_caller(stages, work, name):
    directory = prepare(stages.view, work / "killed")
    stages.start(*TAKERS[name], "call recorded")
    stages.kill()
    assert (directory / "lock").stat().st_uid == USER

    directory = prepare(stages.view, work / "swapped")
    (directory / "dir/content").touch()
    roots = directory / ("dir" if name == "mkdir" else "other")
    wait_until(lambda: time.time() - roots.stat().st_ctime > 0.05, "the next clock tick")
    stages.start(*TAKERS[name], "after call")
    (directory / "lock").rename(directory / "made")
    roots.rename(directory / "lock")
    stages.release()
    assert (directory / "lock").stat().st_uid == 0
