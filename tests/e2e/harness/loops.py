"""Steps that repeat on threads of their own. A Client runs this text, so it imports nothing of the harness."""

import itertools
import threading
import time
import traceback

rounds, stalls, failures, threads = {}, {}, [], []
stopping = threading.Event()


def repeat(name, step):
    """Call step(0), step(1) and so on until stop(), or until it raises."""

    def loop():
        try:
            for number in itertools.takewhile(lambda _: not stopping.is_set(), itertools.count()):
                start = time.monotonic()
                step(number)
                stalls[name] = max(stalls[name], time.monotonic() - start)
                rounds[name] += 1
                # A step that the kernel answers alone would otherwise starve those that reach the server.
                time.sleep(0.0001)
        except Exception:
            failures.append(f"{name}: {traceback.format_exc()}")

    rounds[name] = stalls[name] = 0
    threads.append(threading.Thread(target=loop, daemon=True))
    threads[-1].start()


def stop():
    stopping.set()
    for thread in threads:
        thread.join()
    return failures
