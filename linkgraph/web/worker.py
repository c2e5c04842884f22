"""A worker process: reads batches from standard input, and visits each on a thread."""

import os
import pickle
import queue
import sys
import threading
import time
import traceback
from contextlib import suppress
from typing import BinaryIO

from linkgraph.web.records import Batch, Event, Sent
from linkgraph.web.visit import Visitor

_CPU_REPORT_SECONDS = 0.5
_OPEN_FILES = 10_000


def serve() -> None:
    """Work until standard input closes, which it does however the coordinator ends."""
    replies = os.fdopen(os.dup(1), "wb")
    sys.stdout = sys.stderr  # a stray print must not land among the replies
    _allow_many_sockets()
    with suppress(EOFError, OSError, pickle.UnpicklingError):
        worker = _Worker(Visitor(pickle.load(sys.stdin.buffer)), replies)
        while True:
            worker.begin(pickle.load(sys.stdin.buffer))
    os._exit(0)


class _Worker:
    def __init__(self, visitor: Visitor, replies: BinaryIO) -> None:
        self._visitor, self._replies = visitor, replies
        self._sending = threading.Lock()
        self._batches: queue.SimpleQueue[Batch] = queue.SimpleQueue()
        self._idle_threads = threading.Semaphore(0)
        threading.Thread(target=self._report_cpu_time, daemon=True).start()

    def begin(self, batch: Batch) -> None:
        self._batches.put(batch)
        if not self._idle_threads.acquire(blocking=False):
            threading.Thread(target=self._work, daemon=True).start()

    def _work(self) -> None:
        try:
            while True:
                self._visit(self._batches.get())
        except BaseException:
            # A fault of ours. Dying tells the coordinator, which tries the pages again.
            traceback.print_exc()
            os._exit(1)

    def _visit(self, batch: Batch) -> None:
        def on_sent() -> None:
            if batch.announce:
                self._send(Sent(batch.key, 0))

        done = self._visitor.visit_batch(batch, on_sent)
        self._idle_threads.release()
        self._send(done)

    def _report_cpu_time(self) -> None:
        while True:
            self._send(time.process_time())
            time.sleep(_CPU_REPORT_SECONDS)

    def _send(self, message: Event | float) -> None:
        data = pickle.dumps(message, pickle.HIGHEST_PROTOCOL)
        try:
            with self._sending:
                self._replies.write(data)
                self._replies.flush()
        except OSError:
            os._exit(0)


def _allow_many_sockets() -> None:
    """macOS lets a process open 256 files unless it asks for more."""
    if sys.platform != "win32":
        import resource

        soft, hard = resource.getrlimit(resource.RLIMIT_NOFILE)
        with suppress(ValueError):
            wanted = _OPEN_FILES if hard < 0 else min(_OPEN_FILES, hard)
            resource.setrlimit(resource.RLIMIT_NOFILE, (max(soft, wanted), hard))
