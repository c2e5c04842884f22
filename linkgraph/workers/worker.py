"""A worker process: batches come in on standard input, and events go out on standard output."""

import gc
import os
import pickle
import sys
import threading
import time
from contextlib import suppress

from linkgraph.web.messages import Event
from linkgraph.workers.threads import VisitThreads

_CPU_REPORT_SECONDS = 0.5


def serve() -> None:
    """Work until standard input closes, which it does however the coordinator ends."""
    output, sending = sys.stdout.buffer, threading.Lock()
    sys.stdout = sys.stderr  # a stray print must not land among the events

    def tell(message: Event | float) -> None:
        data = pickle.dumps(message, pickle.HIGHEST_PROTOCOL)
        with sending, suppress(OSError):
            output.write(data)
            output.flush()

    def report_cpu_time() -> None:
        while True:
            tell(time.process_time())
            time.sleep(_CPU_REPORT_SECONDS)

    with suppress(EOFError, OSError, pickle.UnpicklingError):
        threads = VisitThreads(pickle.load(sys.stdin.buffer), tell)
        gc.freeze()  # the libraries just loaded need never be scanned again
        threading.Thread(target=report_cpu_time, daemon=True).start()
        while True:
            threads.begin(pickle.load(sys.stdin.buffer))
    os._exit(0)
