"""`network.forward`, between a sandbox and servers of the test's own, in a network namespace that has only loopback."""

import hashlib
import json
import os
import signal
import tarfile
from pathlib import Path

import pytest
from harness import ALPHA, USER, fails, settings, wait_until
from harness.servers import figure, is_running, proc_fields
from harness.starts import Starts
from harness.wait import DEADLINE

pytestmark = pytest.mark.usefixtures("network")
every_user = settings("run", "run-owner", "run-user")

PORT = 3128
POLICY = {"network": {"forward": [f"127.0.0.1:{PORT}"]}}
# For both ends.
SOCKETS = f"""
import hashlib, random, select, socket, struct, threading
socket.setdefaulttimeout({DEADLINE})

def listen(host="127.0.0.1", port={PORT}):
    return socket.create_server((host, port), family=socket.AF_INET6 if ":" in host else socket.AF_INET, backlog=1024)

def connect(host="127.0.0.1", port={PORT}):
    return socket.create_connection((host, port))

def read_all(peer):
    return b"".join(iter(lambda: peer.recv(1 << 16), b""))

def reset(peer):
    peer.setsockopt(socket.SOL_SOCKET, socket.SO_LINGER, struct.pack("ii", 1, 0))
    peer.close()

def fill(peer, limit):
    "Writes until the connection takes no more, and returns what it took."
    data = bytearray()
    peer.setsockopt(socket.SOL_SOCKET, socket.SO_SNDBUF, 1 << 16)
    while len(data) < limit and select.select([], [peer], [], 0.2)[1]:
        chunk = random.randbytes(1 << 16)
        data += chunk[: peer.send(chunk)]
    return data

def in_threads(function, peers):
    results = [None] * len(peers)
    def work(i): results[i] = function(i, peers[i])
    threads = [threading.Thread(target=work, args=[i]) for i in range(len(peers))]
    for thread in threads: thread.start()
    return lambda: [thread.join() for thread in threads] and results
"""


def with_sockets(client):
    client.exec(SOCKETS)
    return client


@pytest.fixture
def host(isoctl, network):
    """A process outside the sandbox, whose `server` listens on PORT."""
    client = with_sockets(isoctl.outside())
    client.exec("server = listen()")
    return client


def join(inside, host):
    """Gives both a `peer`."""
    inside.exec("peer = connect()")
    host.exec("peer = server.accept()[0]")


def forwarder_of(pid):
    children = Path(f"/proc/{pid}/task/{pid}/children").read_text().split()
    (found,) = [int(child) for child in children if Path(f"/proc/{child}/comm").read_text() == "isoview-forward\n"]
    return found


def sockets_of(pid):
    return len(os.listdir(f"/proc/{pid}/fd"))


def anonymous_kib(pid):
    return int(proc_fields(pid)["RssAnon"].split()[0])


@every_user
def test_a_hundred_connections_at_once_each_half_closed(isoctl, host):
    inside = with_sockets(isoctl.session(POLICY))
    forwarder = forwarder_of(inside.process.pid)
    idle = sockets_of(forwarder)
    inside.exec("peers = [connect() for _ in range(100)]")
    host.exec("peers = [server.accept()[0] for _ in range(100)]")
    assert sockets_of(forwarder) == idle + 200
    # The server answers only after the end of the request, which the client sends with shutdown().
    host.exec("def answer(_, peer):\n with peer: peer.sendall(read_all(peer)[::-1])\nwait = in_threads(answer, peers)")
    inside.exec(
        "def ask(i, peer):\n"
        " data = random.randbytes(i * 3001)\n"
        " peer.sendall(data); peer.shutdown(socket.SHUT_WR)\n"
        " return read_all(peer) == data[::-1]"
    )
    assert inside.eval("in_threads(ask, peers)()") == [True] * 100
    wait_until(lambda: sockets_of(forwarder) == idle, "the forwarder to close its sockets")


@settings("run", "run-user")
def test_a_command_of_exec_has_the_forwarded_port_and_no_other(isoctl, host):
    host.exec(f"other = listen(port={PORT + 1})")
    isoctl.session(POLICY)
    send = ["exec", ALPHA, "--", "bash", "-c", "echo hello >/dev/tcp/127.0.0.1/$0"]
    isoctl(*send, PORT).ok()
    assert host.eval("read_all(server.accept()[0])") == b"hello\n"
    assert "Connection refused" in isoctl(*send, PORT + 1).err


def test_the_server_can_half_close_first(isoctl, host):
    inside = with_sockets(isoctl.session(POLICY))
    join(inside, host)
    host.exec("peer.sendall(b'all'); peer.shutdown(socket.SHUT_WR)")
    assert inside.eval("read_all(peer)") == b"all"
    inside.exec("peer.sendall(b'still open'); peer.close()")
    assert host.eval("read_all(peer)") == b"still open"


@pytest.mark.parametrize("slow", ["inside", "host"])
def test_a_slow_reader_holds_up_only_its_own_writer_and_costs_no_memory(isoctl, host, slow):
    inside = with_sockets(isoctl.session(POLICY))
    reader, writer = (inside, host) if slow == "inside" else (host, inside)
    forwarder = forwarder_of(inside.process.pid)
    before = anonymous_kib(forwarder)
    inside.exec("peers = [connect() for _ in range(20)]")
    host.exec("peers = [server.accept()[0] for _ in range(20)]")
    writer.exec("sent = in_threads(lambda _, peer: fill(peer, 2 << 20), peers)()")
    most, grown = max(writer.eval("list(map(len, sent))")), anonymous_kib(forwarder) - before
    figure(f"a stalled connection took {most >> 10} KiB at most, and 20 grew the forwarder by {grown} KiB")
    assert most < 2 << 20 and grown < 2048

    join(inside, host)
    writer.exec("peer.sendall(b'past them'); peer.close()")
    assert reader.eval("read_all(peer)") == b"past them"
    writer.exec("for peer in peers: peer.close()")
    received = reader.eval("sorted(hashlib.sha256(read_all(peer)).digest() for peer in peers)")
    assert received == writer.eval("sorted(hashlib.sha256(data).digest() for data in sent)")


def test_clients_beyond_the_limit_wait_their_turn(isoctl, host):
    inside = with_sockets(isoctl.session(POLICY))
    forwarder = forwarder_of(inside.process.pid)
    idle = sockets_of(forwarder)
    inside.exec("peers = [connect() for _ in range(513)]; peers[-1].sendall(b'last')")
    host.exec("peers = [server.accept()[0] for _ in range(512)]")
    assert sockets_of(forwarder) == idle + 2 * 512
    host.exec("reset(peers[0])")
    assert host.eval("server.accept()[0].recv(4)") == b"last"


@every_user
def test_nothing_else_of_the_host_answers_though_the_profile_shares_its_network(isoctl, host, work):
    host.exec(f"others = listen(port={PORT + 1}), listen('127.0.0.2'), listen('::1')")
    host.exec("abstract = socket.create_server('\\0service', family=socket.AF_UNIX)")
    attempts = [f"connect(port={PORT + 1})", "connect('127.0.0.2')", "connect('::1')"]
    attempts.append("socket.socket(socket.AF_UNIX).connect('\\0service')")
    for policy, answer in ({}, None), (POLICY, "ECONNREFUSED"):
        inside = with_sockets(isoctl.session({"extends": "claude", **policy}, cwd=work))
        assert [inside.attempt("exec", attempt) for attempt in attempts] == [answer] * len(attempts)
        join(inside, host)
        assert inside.finish() == 0


@every_user
def test_addresses_names_and_low_ports(isoctl, network, host):
    network.name("127.0.0.3", "db.example.org")
    # Whichever address of localhost is tried first, one of the two ports is closed there.
    targets = {"127.0.0.2:80": "127.0.0.2", "[::1]:81": "::1", "db.example.org:82": "127.0.0.3"}
    targets.update({"localhost:83": "127.0.0.1", "localhost:84": "::1"})
    inside = with_sockets(isoctl.session({"network": {"forward": list(targets)}}))
    for target, address in targets.items():
        port = int(target.rpartition(":")[2])
        host.exec("server = listen(address, port)", address=address, port=port)
        inside.exec("connect(port=port).sendall(b'hello')", port=port)
        assert host.eval("read_all(server.accept()[0])") == b"hello"


def test_as_many_addresses_as_the_limit_allows(isoctl, host):
    addresses = [f"127.0.0.1:{PORT - i}" for i in range(65)]
    inside = with_sockets(isoctl.session({"network": {"forward": addresses[:64]}}))
    join(inside, host)
    too_many = isoctl.policy({"network": {"forward": addresses}})
    assert "limit of 64" in isoctl("policy", "-p", too_many).error("POLICY_INVALID", 65)


def test_a_name_that_does_not_resolve_starts_nothing(isoctl):
    result = isoctl.run("echo", "started", policy={"network": {"forward": "missing.example.org:80"}})
    assert "missing.example.org:80" in result.error("SANDBOX_FAILED", 125) and not result.out


def test_a_failure_is_a_reset_and_never_an_end_of_input(isoctl, host):
    inside = with_sockets(isoctl.session(POLICY))
    for one, other in (inside, host), (host, inside):
        join(inside, host)
        one.exec("peer.sendall(b'part'); reset(peer)")
        assert other.eval("peer.recv(4)") == b"part"
        with fails("ECONNRESET"):
            other.exec("peer.recv(1)")
    host.exec("server.close()")
    with fails("ECONNRESET"):
        inside.exec("connect().recv(1)")
    host.exec("server = listen()")
    join(inside, host)
    os.kill(forwarder_of(inside.process.pid), signal.SIGKILL)
    with fails("ECONNRESET"):
        inside.exec("peer.recv(1)")
    assert inside.finish() == 0


def test_what_was_sent_just_before_the_end_arrives(isoctl, host):
    inside = with_sockets(isoctl.session(POLICY))
    forwarder = forwarder_of(inside.process.pid)
    host.exec("wait = in_threads(lambda *_: hashlib.sha256(read_all(server.accept()[0])).digest(), [None])")
    # Stopped, it has not even accepted the connection when the sandbox ends.
    os.kill(forwarder, signal.SIGSTOP)
    inside.exec("connect().sendall(b'x' * 50000)")
    assert inside.finish() == 0
    assert not is_running(forwarder)
    assert host.eval("wait()") == [hashlib.sha256(b"x" * 50000).digest()]


@every_user
def test_the_forwarder_is_the_sessions_user_holds_only_sockets_and_dies_with_isoctl(isoctl, host, setting):
    inside = with_sockets(isoctl.session(POLICY))
    join(inside, host)
    forwarder = forwarder_of(inside.process.pid)
    assert set(proc_fields(forwarder)["Uid"].split()) == {str(USER if {"owner", "user"} & set(setting) else 0)}
    assert [os.readlink(fd)[:7] for fd in Path(f"/proc/{forwarder}/fd").iterdir()] == ["socket:"] * 4
    inside.process.kill()
    wait_until(lambda: not is_running(forwarder), "the end of the forwarder")


@settings("run", "run-user")
@pytest.mark.parametrize("backend", ["process", "tmux"])
def test_start_forwards_until_stop(isoctl, host, backend):
    starts = Starts(isoctl, backend)
    script = f"exec 3<>/dev/tcp/127.0.0.1/{PORT}; echo hello >&3; exec sleep 600"
    starts.attempt(POLICY, command=["bash", "-c", script]).ok()
    host.exec("peer = server.accept()[0]")
    assert host.eval("peer.recv(6)") == b"hello\n"
    supervisor = starts.supervisor()
    (child,) = Path(f"/proc/{supervisor}/task/{supervisor}/children").read_text().split()
    forwarder = forwarder_of(child)
    starts.stop()
    wait_until(lambda: not is_running(forwarder), "the end of the forwarder")


def test_layers_join_their_addresses_and_each_meaning_has_its_digest(isoctl, work):
    first = isoctl.policy({"network": {"forward": "localhost:80"}})
    layered = isoctl.json("policy", "-p", isoctl.policy({"extends": str(first), **POLICY}))
    assert layered["network"] == {"forward": [f"127.0.0.1:{PORT}", "localhost:80"]}
    clash = isoctl.policy({"extends": str(first), "network": {"forward": "[::1]:80"}})
    assert "127.0.0.1:80" in isoctl("policy", "-p", clash).error("POLICY_INVALID", 65)

    empty = {"extends": "claude", "network": {"forward": []}}
    assert "network" not in isoctl.json("policy", "-p", isoctl.policy(empty), cwd=work)
    isoctl.open({"extends": "claude"}, cwd=work)
    isoctl.run("true", policy=empty, cwd=work).error("SESSION_POLICY_DIFFERS", 125)


def test_the_other_commands_do_not_take_it_for_the_hosts_network(isoctl, top):
    policy = {"network": {"forward": ["db.example.org:5432"]}}
    isoctl.open(policy)
    for runtime, word in ("bwrap", "--unshare-net"), ("systemd", "PrivateNetwork=yes"):
        result = isoctl("bind-args", ALPHA, "--for", runtime)
        assert word in result.out.split() and "network.forward is left out" in result.err
    assert "network" in isoctl("update", ALPHA, "-p", isoctl.policy(POLICY)).error("POLICY_NEEDS_RESTART", 75)
    wrapped = isoctl("wrap", "-p", isoctl.policy(policy), "--", "true")
    assert "network.forward" in wrapped.error("WRAP_UNSUPPORTED", 125)
    assert isoctl.json("suggest", ALPHA)["network"] == policy["network"]

    isoctl("bundle", ALPHA, "--yes", "-o", top / "bundle.tar.gz").ok()
    with tarfile.open(top / "bundle.tar.gz") as archive:
        texts = {member.name: archive.extractfile(member).read() for member in archive if member.isfile()}
    assert not any(b"example.org" in text for text in texts.values())
    (masked,) = [json.loads(text) for name, text in texts.items() if name.endswith("policy.json")]
    assert len(masked["network"]["forward"]) == 1
