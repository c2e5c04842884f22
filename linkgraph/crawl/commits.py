"""When a crawl commits. Ctrl-C stops it at once, but never between a page and its links."""

import math
import signal
import threading
import time
from collections.abc import Callable, Iterator
from contextlib import contextmanager

from linkgraph.crawl.report import StoredPage
from linkgraph.store.ledger import Ledger

_SHORTEST_SECONDS = 0.1
_LONGEST_SECONDS = 1.0


class Commits:
    """Gathers many visits into a transaction, and names their pages only once it is committed."""

    def __init__(self, ledger: Ledger, on_stored: Callable[[list[StoredPage]], None]) -> None:
        self._ledger, self._on_stored = ledger, on_stored
        self.pages: list[StoredPage] = []
        self._due = math.inf
        self._seconds = _SHORTEST_SECONDS
        self._shielded = self._interrupted = False

    @contextmanager
    def shielded_write(self) -> Iterator[None]:
        """A short write that joins the open transaction. Ctrl-C waits for it."""
        if not self._ledger.db.in_transaction:
            self._ledger.begin()
            self._due = time.monotonic() + self._seconds
        with self._shield():
            yield

    @contextmanager
    def long_write(self) -> Iterator[None]:
        """A transaction of its own. Ctrl-C undoes it, and the next run does it again."""
        self.commit()
        self._ledger.begin()
        try:
            yield
        except BaseException:
            self._ledger.db.rollback()
            self._ledger.recount()
            raise
        self.commit()

    def commit_if_due(self) -> None:
        if time.monotonic() >= self._due:
            self.commit()

    def commit(self) -> None:
        with self._shield():
            started = time.monotonic()
            self._ledger.commit()
            # Slow commits are made less often.
            tenfold = 10 * (time.monotonic() - started)
            self._seconds = min(max(tenfold, _SHORTEST_SECONDS), _LONGEST_SECONDS)
            self._due = math.inf
        if self.pages:
            pages, self.pages = self.pages, []
            self._on_stored(pages)

    @contextmanager
    def handling_signals(self) -> Iterator[None]:
        """Turn Ctrl-C and a polite kill into a KeyboardInterrupt that a write can put off."""
        is_main = threading.current_thread() is threading.main_thread()
        numbers = [signal.SIGINT, signal.SIGTERM] if is_main else []
        handlers = [signal.signal(number, self._interrupt) for number in numbers]
        try:
            yield
        finally:
            for number, handler in zip(numbers, handlers, strict=True):
                signal.signal(number, handler)

    @contextmanager
    def _shield(self) -> Iterator[None]:
        self._shielded = True
        try:
            yield
        finally:
            self._shielded = False
        if self._interrupted:
            self._interrupted = False
            raise KeyboardInterrupt

    def _interrupt(self, *_: object) -> None:
        if not self._shielded:
            raise KeyboardInterrupt
        self._interrupted = True
