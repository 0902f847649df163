"""A private mount namespace, in which a test may rearrange /dev, /etc or /usr without touching the real ones."""

import shlex
import subprocess
from subprocess import PIPE

from .isoctl import end


class Machine:
    def __init__(self, top):
        self.spare = top / "machine"
        self.spare.mkdir()
        self.holder = subprocess.Popen(["unshare", "--mount", "sh", "-c", "echo; exec cat"], stdin=PIPE, stdout=PIPE)
        assert self.holder.stdout.readline(), "cannot make a mount namespace"
        self.launcher = ["/usr/bin/nsenter", f"--mount=/proc/{self.holder.pid}/ns/mnt"]
        self.sh('mount -t tmpfs -o mode=755 spare "$1"', self.spare)

    def __enter__(self):
        return self

    def __exit__(self, *_):
        end(self.holder)

    def sh(self, script, *arguments):
        """Run a script there as root. $spare is an empty tmpfs on which device nodes work."""
        script = f"spare={shlex.quote(str(self.spare))}\n{script}"
        subprocess.run([*self.launcher, "sh", "-ec", script, "sh", *map(str, arguments)], check=True)

    def admit(self, uid, home):
        """Give uid a /dev/fuse it can open and the name that fusermount3 asks for. Returns its launcher."""
        self.sh(
            """
            mknod -m 666 "$spare/fuse" c 10 229
            mount --bind "$spare/fuse" /dev/fuse
            { cat /etc/passwd; echo "tester:x:$1:$1::$2:/bin/sh"; } >"$spare/passwd"
            mount --bind "$spare/passwd" /etc/passwd
            """,
            uid,
            home,
        )
        return [*self.launcher, *self.become(uid)]

    @staticmethod
    def become(uid):
        return ["/usr/bin/setpriv", f"--reuid={uid}", f"--regid={uid}", "--clear-groups"]

    def remove_program(self, name):
        """Hide /usr/bin/NAME behind an overlay's whiteout."""
        self.sh(
            """
            mkdir "$spare/without-$1"
            mknod "$spare/without-$1/$1" c 0 0
            mount -t overlay -o "lowerdir=$spare/without-$1:/usr/bin" overlay /usr/bin
            """,
            name,
        )

    def remove_fuse_device(self):
        self.sh(
            """
            mkdir "$spare/dev"
            cp -a /dev/null /dev/zero /dev/full /dev/random /dev/urandom /dev/tty "$spare/dev"
            mount --bind "$spare/dev" /dev
            """
        )
