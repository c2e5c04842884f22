"""Reading many stored pages on several cores."""

import multiprocessing
import os
import signal
import sqlite3
import sys
import threading
from collections import deque
from collections.abc import Callable, Iterator, Sequence
from concurrent.futures import BrokenExecutor, Future, ProcessPoolExecutor
from typing import TypeVar

from linkgraph.cores import useful_cores
from linkgraph.errors import LinkgraphError
from linkgraph.store.html import StoredHtml, compressed_size, stored_html

T = TypeVar("T")

_PAGES_AT_ONCE = 25
_WORTH_PROCESSES = 200
_WORTH_BYTES = 1_000_000


def map_pages(
    db: sqlite3.Connection, page_ids: Sequence[int], read: Callable[[StoredHtml], T]
) -> Iterator[tuple[int, T]]:
    """Yield the id and `read(page)` of each page that has HTML. `read` must be picklable.

    Ids in rising order keep their order. No query stays open, so the caller may write meanwhile.
    """
    processes = useful_cores()
    at_once = min(max(len(page_ids) // (8 * processes), 1), _PAGES_AT_ONCE)
    batches = (
        list(stored_html(db, page_ids[first : first + at_once]))
        for first in range(0, len(page_ids), at_once)
    )
    is_little = len(page_ids) < _WORTH_PROCESSES and compressed_size(db, page_ids) < _WORTH_BYTES
    # Without fork, a new process would run the script of whoever called the Python API again.
    if sys.platform != "linux" or processes < 2 or is_little:
        for batch in batches:
            yield from _read_batch(read, batch)
        return
    pool = ProcessPoolExecutor(processes, multiprocessing.get_context("fork"), _follow_parent)
    pending: deque[Future[list[tuple[int, T]]]] = deque()
    try:
        for batch in batches:
            pending.append(pool.submit(_read_batch, read, batch))
            if len(pending) > 16 * processes:
                yield from pending.popleft().result()
        while pending:
            yield from pending.popleft().result()
    except BrokenExecutor as error:
        raise LinkgraphError(
            "A worker process died, perhaps for want of memory. Try again."
        ) from error
    finally:
        pool.shutdown(cancel_futures=True)


def _read_batch(read: Callable[[StoredHtml], T], batch: list[StoredHtml]) -> list[tuple[int, T]]:
    return [(page.page_id, read(page)) for page in batch]


def _follow_parent() -> None:
    """Leave Ctrl-C to the parent, and end when it does, however that happens."""
    signal.signal(signal.SIGINT, signal.SIG_IGN)

    def wait() -> None:
        if parent := multiprocessing.parent_process():
            parent.join()
            os._exit(1)

    threading.Thread(target=wait, daemon=True).start()
