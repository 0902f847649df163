"""The worker holds few rights, and a session has no way to it, to isoview's state, or to another view."""

import re
import termios

import pytest
from harness import ALPHA, BETA, BUILD, USER, Machine, Terminal, fails, settings
from harness.servers import Server, proc_fields
from harness.workspace import CALLS, WORK, enter

CHOWN, DAC_OVERRIDE, DAC_READ_SEARCH, FOWNER, SYS_ADMIN = (1 << bit for bit in (0, 1, 2, 3, 21))
WRITER = DAC_READ_SEARCH | DAC_OVERRIDE | CHOWN | FOWNER
PYTHON = ["/usr/bin/python3", "-I", "-S", "-c"]

PING = """
import os, socket, sys
control, request = socket.socket(socket.AF_UNIX, socket.SOCK_SEQPACKET), os.memfd_create("request")
os.write(request, b'{"command": "ping"}')
control.connect(sys.argv[1])
try:
    socket.send_fds(control, [b"0"], [request])
    print("answered" if socket.recv_fds(control, 1, 1)[1] else "dropped")
except ConnectionError:
    print("dropped")
"""

LOAD_FILTER = """
import socket
program = ctypes.create_string_buffer(code, len(code))
checked(libc.prctl(38, 1, 0, 0, 0))  # PR_SET_NO_NEW_PRIVS
checked(libc.prctl(22, 2, struct.pack("HP", len(code) // 8, ctypes.addressof(program)), 0, 0))  # PR_SET_SECCOMP
"""


@pytest.mark.parametrize(
    "setting, policy, capabilities",
    [
        ("run", {}, DAC_READ_SEARCH),
        ("run-nopass", WORK, WRITER),
        ("run", WORK, WRITER | SYS_ADMIN),
        ("run-user", WORK, 0),
    ],
    indirect=["setting"],
)
def test_every_worker_is_confined(isoctl, work, policy, capabilities):
    isoctl.session(policy)
    server = Server(isoctl)
    for replace in (lambda: None, server.kill_worker, lambda: isoctl("restart", ALPHA).ok()):
        replace()
        fields = proc_fields(isoctl.status()["server"]["pid"])
        sets = [int(fields[name], 16) for name in ("CapEff", "CapPrm", "CapInh", "CapAmb")]
        assert sets == [capabilities, capabilities, 0, 0]
        assert (fields["NoNewPrivs"], fields["Seccomp"]) == ("1", "2")
        assert int(fields["Seccomp_filters"]) == int(proc_fields(server.keeper)["Seccomp_filters"]) + 1


def test_the_workers_filter_allows_files_and_little_else(isoctl, home):
    """The program that is compiled into isoviewd, loaded into a process that can be told what to try."""
    code = bytes(map(int, re.findall(r"\d+", next(BUILD.glob("**/worker-filter.inc")).read_text())))
    assert code in (BUILD / "isoviewd").read_bytes()
    process = isoctl.outside()
    process.exec(CALLS + LOAD_FILTER, code=code)
    assert process.read(home.key)
    attempts = ["os.fork()", "os.execv('/bin/true', ['true'])", "socket.socket()", "os.kill(os.getpid(), 0)"]
    attempts += ["os.chroot('/')", "os.setuid(0)", "checked(libc.unshare(0))", "checked(libc.ptrace(3, 0, 0, 0))"]
    attempts += ["checked(libc.mount(0, 0, 0, 0, 0))", "checked(libc.open_by_handle_at(-1, 0, 0))"]
    attempts += ["checked(libc.tgkill(1 << 30, 1 << 30, 6))", "fcntl.fcntl(0, fcntl.F_SETOWN, os.getpid())"]
    assert [source for source in attempts if process.eval("outcome(source)", source=source) != "ENOSYS"] == []


def test_the_control_socket_answers_only_its_owner_even_if_others_can_reach_it(isoctl):
    isoctl.open()
    control = isoctl.runtime_dir / ALPHA / "control"
    stranger = [*Machine.become(USER), *PYTHON, PING, control]
    assert "PermissionError" in isoctl.host(*stranger).err
    assert isoctl.host(*PYTHON, PING, control).ok() == "answered\n"
    for path in (control, control.parent, isoctl.runtime_dir):
        path.chmod(0o777)
    assert isoctl.host(*stranger).ok() == "dropped\n"


@settings("run", "run-user")
@pytest.mark.parametrize("kind", ["read", "write"])
def test_no_grant_leads_to_the_state_the_sockets_or_another_view(isoctl, top, home, kind):
    other = isoctl.open(session=BETA)["view"]
    view = enter(isoctl, {kind: str(top)})
    assert view.read(home.key)
    sockets = [isoctl.runtime_dir / session / "control" for session in (ALPHA, BETA)]
    (home / "link").symlink_to(other)
    for path in (isoctl.state_dir / "state.db", *sockets, other, f"{other}/.isoview", home / "link/.isoview"):
        assert view.refusal(path) == "EACCES", path
    for path in sockets:
        with fails("EACCES"):
            view.exec("import socket; socket.socket(socket.AF_UNIX, socket.SOCK_SEQPACKET).connect(path)", path=path)


@settings("run", "run-user")
def test_a_session_sees_no_process_and_holds_no_descriptor_of_the_server(isoctl):
    view = enter(isoctl, {})
    for pid in Server(isoctl).pids():
        assert view.refusal(f"/proc/{pid}") == "ENOENT"
        with fails("ESRCH"):
            view.eval("os.kill(pid, 0)", pid=pid)
    assert view.list("/proc/self/fd") == ["0", "1", "2", "3"]
    assert view.refusal("/dev/fuse") == "ENOENT"
    status = view.text("/proc/self/status")
    assert re.search(r"CapPrm:\s0+\n", status) and re.search(r"NoNewPrivs:\s1\n", status)


@settings("run", "run-user")
@pytest.mark.parametrize("number", [termios.TIOCSTI, termios.TIOCSTI | 1 << 32], ids=["plain", "high-bits"])
def test_a_session_cannot_type_into_its_terminal(isoctl, number):
    source = f"{CALLS}\nprint('got', outcome('checked(libc.ioctl(0, ctypes.c_ulong({number}), b\"x\"))'), os.isatty(0))"
    Terminal(isoctl, *isoctl.run_arguments(*PYTHON, source)).expect("got EPERM True")
