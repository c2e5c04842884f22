"""Reading many stored pages on several cores."""

import sqlite3
from collections.abc import Callable, Iterator, Sequence
from functools import partial
from typing import TypeVar

from linkgraph.cores import useful_cores
from linkgraph.store.reading import StoredHtml, compressed_size, stored_html
from linkgraph.workers.parallel import map_in_processes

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
    apply = map if is_little else map_in_processes
    for results in apply(partial(_read_batch, read), batches):
        yield from results


def _read_batch(read: Callable[[StoredHtml], T], batch: list[StoredHtml]) -> list[tuple[int, T]]:
    return [(page.page_id, read(page)) for page in batch]
