"""The program behind a Client: runs the Python it is sent on stdin, and answers on stdout. Given ROOT, chroots first.

It is passed to python3 as an argument, so it needs no grant.
"""

import os
import pickle
import sys


def read(path):
    with open(path, "rb", buffering=0) as file:
        return file.read()


def serve(scope):
    answer = (None, "ready")
    while True:
        pickle.dump(answer, sys.stdout.buffer)
        sys.stdout.buffer.flush()
        try:
            mode, source, variables = pickle.load(sys.stdin.buffer)
        except EOFError:
            return
        scope.update(variables)
        try:
            answer = (None, eval(compile(source, "<test>", mode), scope))
        except Exception as error:
            answer = (error, None)


if __name__ == "__main__":
    if len(sys.argv) > 1:
        os.chroot(sys.argv[1])
        os.chdir("/")
    serve({"os": os, "read": read})
