"""Visiting batches on threads. Every kind of worker, local or remote, runs this."""

import queue
import sys
import threading
import traceback
from collections.abc import Callable
from contextlib import suppress

from linkgraph.web.records import Batch, ClientSettings, Event, Lost, Sent
from linkgraph.web.visit import Visitor

_IDLE_SECONDS = 30
_OPEN_FILES = 10_000


class VisitThreads:
    """Each batch starts at once, on an idle thread or a new one, and is reported to `tell`."""

    def __init__(self, settings: ClientSettings, tell: Callable[[Event], None]) -> None:
        _allow_many_sockets()
        self._visitor, self._tell = Visitor(settings), tell
        self._batches: queue.SimpleQueue[Batch] = queue.SimpleQueue()
        self._idle = threading.Semaphore(0)

    def begin(self, batch: Batch) -> None:
        self._batches.put(batch)
        if not self._idle.acquire(blocking=False):
            threading.Thread(target=self._work, daemon=True).start()

    def _work(self) -> None:
        while True:
            try:
                batch = self._batches.get(timeout=_IDLE_SECONDS)
            except queue.Empty:
                if self._idle.acquire(blocking=False):
                    return
            else:
                result = self._visit(batch)
                self._idle.release()
                self._tell(result)

    def _visit(self, batch: Batch) -> Event:
        def on_sent() -> None:
            if batch.announce:
                self._tell(Sent(batch.key))

        try:
            return self._visitor.visit_batch(batch, on_sent)
        except Exception:  # a fault of ours must be seen, but must not hang the crawl
            traceback.print_exc()
            return Lost(batch.key)


def _allow_many_sockets() -> None:
    """macOS lets a process open 256 files unless it asks for more."""
    if sys.platform != "win32":
        import resource

        soft, hard = resource.getrlimit(resource.RLIMIT_NOFILE)
        wanted = _OPEN_FILES if hard < 0 else min(_OPEN_FILES, hard)
        if 0 <= soft < wanted:
            with suppress(ValueError):
                resource.setrlimit(resource.RLIMIT_NOFILE, (wanted, hard))
