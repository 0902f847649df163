"""A network namespace that has only loopback, and a Machine whose only names are those of its /etc/hosts."""

HOSTS = "127.0.0.1 localhost\n::1 localhost\n"


class Network:
    def __init__(self, isoctl, machine):
        self.machine = machine
        machine.sh(
            """
            printf %s "$1" >"$spare/hosts"
            printf 'passwd: files\\ngroup: files\\nhosts: files\\n' >"$spare/nsswitch.conf"
            for name in hosts nsswitch.conf; do mount --bind "$spare/$name" "/etc/$name"; done
            touch "$spare/net"
            unshare --net="$spare/net" sh -ec 'ip link set lo up; echo 0 >/proc/sys/net/ipv4/ip_unprivileged_port_start'
            """,
            HOSTS,
        )
        rest = [word for word in isoctl.launcher if word not in machine.launcher]
        isoctl.launcher = [*machine.launcher, "/usr/bin/nsenter", f"--net={machine.spare}/net", *rest]

    def name(self, address, *names):
        self.machine.sh('echo "$*" >>"$spare/hosts"', address, *names)
