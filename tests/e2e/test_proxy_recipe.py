"""The manual's recipe for tinyproxy, as it is written, with servers of the test's own behind the names."""

import os
import signal
from contextlib import suppress

from harness import settings, wait_until
from harness.manual import block_with
from harness.servers import is_running

ALLOWED = ["api.example.org", "eu.packages.example.org"]
OTHERS = ["example.org", "api.example.org.example.net", "xapi.example.org", "127.0.0.2"]
SERVE = """
import http.server, ssl, threading

class Handler(http.server.BaseHTTPRequestHandler):
    def do_GET(self):
        asked.append(self.headers["Host"])
        self.send_response(200), self.end_headers()
    def log_message(*_): pass

asked, tls = [], ssl.SSLContext(ssl.PROTOCOL_TLS_SERVER)
tls.load_cert_chain(certificate)
for port in 80, 443, 8443:
    server = http.server.ThreadingHTTPServer(("127.0.0.2", port), Handler)
    if port != 80:
        server.socket = tls.wrap_socket(server.socket, server_side=True)
    threading.Thread(target=server.serve_forever, daemon=True).start()
"""
FETCH = """
import ssl, urllib.request

def fetch(url, proxies=None):
    https = urllib.request.HTTPSHandler(context=ssl._create_unverified_context())
    try:
        return str(urllib.request.build_opener(https, urllib.request.ProxyHandler(proxies)).open(url).status)
    except OSError as error:
        return str(error)
"""


def stop_proxy(pid_file):
    with suppress(FileNotFoundError):
        pid = int(pid_file.read_text())
        os.kill(pid, signal.SIGKILL)
        wait_until(lambda: not is_running(pid), "the end of tinyproxy")


@settings("run", "run-user")
def test_only_the_named_hosts_answer(isoctl, network, home, work, top):
    network.name("127.0.0.2", *ALLOWED, *OTHERS[:-1])
    request = "openssl req -x509 -newkey ed25519 -nodes -subj /CN=test -keyout - -out -"
    (top / "server.pem").write_text(isoctl.host(*request.split()).ok())
    host = isoctl.outside()
    host.exec(SERVE, certificate=top / "server.pem")

    files = home / ".config/tinyproxy"
    isoctl.callback(stop_proxy, files / "pid")
    assert isoctl.popen("sh", "-ec", block_with("limits", "tinyproxy -c")).wait() == 0
    wait_until(lambda: (files / "pid").exists() and (files / "pid").read_text(), "tinyproxy's pid")
    wait_until(lambda: isoctl.host("ss", "-Hltn", "sport = 3128").ok(), "tinyproxy to listen")

    inside = isoctl.session(block_with("limits", '"forward"'), cwd=work)
    inside.exec(FETCH)
    for scheme in "http", "https":
        for name in ALLOWED + OTHERS:
            assert ("200" if name in ALLOWED else "403") in inside.eval("fetch(url)", url=f"{scheme}://{name}/"), name
    assert "403" in inside.eval("fetch('https://api.example.org:8443/')")
    assert "Connection refused" in inside.eval("fetch('https://127.0.0.2/', proxies={})")
    assert host.eval("asked") == ALLOWED * 2
    assert inside.attempt("write", files / "hosts") == "EACCES"
    wait_until(lambda: "xapi.example.org" in (files / "log").read_text(), "the refusal in the log")
