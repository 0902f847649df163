"""The sidecar of packaging/kubernetes, with mount namespaces for its containers and a private one for the node."""

import json
from subprocess import PIPE

import yaml
from harness import ALPHA, BETA, SOURCE, Client, Machine, wait_until
from harness.client import AGENT
from harness.servers import Server

CONFIG, POD = yaml.safe_load_all((SOURCE / "packaging/kubernetes/pod.yaml").read_text())
(SIDECAR,), (CONTAINER,) = POD["spec"]["initContainers"], POD["spec"]["containers"]
EXPORTS = {mount["name"]: mount["mountPath"] for mount in SIDECAR["volumeMounts"] if "mountPropagation" in mount}


def start_sidecar(isoctl):
    env = {"SESSION": ALPHA, "PATH": f"{isoctl.program.parent}:{isoctl.env['PATH']}"}
    sidecar = isoctl.popen("unshare", "--mount", "--propagation=unchanged", *SIDECAR["command"], env=env)
    wait_until(lambda: isoctl.host(*SIDECAR["startupProbe"]["exec"]["command"]).status == 0, "the startup probe")
    return sidecar


def start_agent(isoctl):
    words = [word for name in ("/usr", "/bin", "/lib", "/lib64") for word in ("--ro-bind-try", name, name)]
    for mount in CONTAINER["volumeMounts"]:
        words += ["--bind", EXPORTS[mount["name"]], mount["mountPath"]]
    become = Machine.become(CONTAINER["securityContext"]["runAsUser"])
    return Client(isoctl.popen("bwrap", "--dir", "/srv", *words, *become, *AGENT, stdin=PIPE, stdout=PIPE))


def test_the_sidecar_hands_a_view_to_the_agent_and_takes_it_back(isoctl, machine):
    machine.sh(
        """
        mount -t tmpfs node /srv; mkdir -p /srv/agent/manifests /srv/agent/skills/own /srv/agent/skills/other
        mount -t tmpfs node /mnt; mkdir /mnt/data /mnt/info /mnt/policy; mount --make-shared /mnt
        printf %s "$1" >/mnt/policy/policy.json
        cd /srv/agent; umask 077; echo mine >skills/own/SKILL.md; echo "$2" | tee manifests/$3.json >manifests/$4.json
        """,
        CONFIG["data"]["policy.json"],
        json.dumps({"skills": [{"rootDir": "/srv/agent/skills/own"}]}),
        ALPHA,
        BETA,
    )
    sidecar = start_sidecar(isoctl)
    first = start_agent(isoctl)
    assert first.text("/srv/agent/skills/own/SKILL.md") == first.text("/.isoview/skills/own/SKILL.md") == "mine\n"
    assert first.refusal(f"/srv/agent/manifests/{BETA}.json") == first.refusal("/srv/agent/skills/other") == "EACCES"

    # The sidecar's container is killed, and leaves its mounts on the node.
    server = Server(isoctl)
    sleeper = isoctl.host("cat", f"/proc/{sidecar.pid}/task/{sidecar.pid}/children").ok()
    isoctl.host("sh", "-c", f"kill -KILL {sidecar.pid} {sleeper} {server.keeper}").ok()
    wait_until(lambda: first.attempt("read", CONTAINER["livenessProbe"]["exec"]["command"][1]) == "ENOTCONN")
    sidecar = start_sidecar(isoctl)
    assert start_agent(isoctl).text("/.isoview/skills/own/SKILL.md") == "mine\n"

    sidecar.terminate()
    sidecar.wait()
    assert isoctl.host("findmnt", "-t", "fuse.isoview", "-R", "/mnt").out == ""
    assert isoctl.status()["state"] == "closed"
