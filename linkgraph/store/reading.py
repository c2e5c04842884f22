"""Reading rows of a crawl: its pages, their HTML, its webs and its start URLs."""

import json
import sqlite3
import time
from collections import Counter
from collections.abc import Callable, Iterable, Iterator, Sequence
from contextlib import contextmanager
from functools import partial
from itertools import islice
from typing import NamedTuple
lazy from compression import zstd

from linkgraph.cores import useful_cores
from linkgraph.errors import LinkgraphError
from linkgraph.progress import Progress
from linkgraph.store.database import read_setting
from linkgraph.store.schema import TRAP, TRAPS, State
from linkgraph.web.messages import Folder
lazy from linkgraph.web.patterns import pattern_of
lazy from linkgraph.workers.parallel import map_in_processes

_ROWS_AT_ONCE = 5000
_PAGES_PER_BATCH = 25
# Each process takes a fifth of a second to start, so less work than this is done without them.
_WORTH_PROCESSES_SECONDS = 1.0


class PageRow(NamedTuple):
    """One row of Pages."""

    id: int
    url: str
    state: str
    status: int | None
    error: str | None
    title: str | None
    outgoing_links: int
    redirect_to: int | None
    old_rank: float | None
    new_rank: float


def page_rows(db: sqlite3.Connection, page_ids: Iterable[int]) -> Iterator[PageRow]:
    """The rows of these pages, in the order given, a few thousand in memory at a time."""
    columns = ", ".join(f"Pages.{name}" for name in PageRow._fields)
    query = f"SELECT {columns} FROM json_each(?) CROSS JOIN Pages ON Pages.id = value"
    for chunk in chunks(map(int, page_ids), _ROWS_AT_ONCE):
        yield from list(map(PageRow._make, db.execute(query, (json.dumps(chunk),))))


def count_states(db: sqlite3.Connection) -> dict[str, int]:
    """How many pages are in each state that occurs."""
    # One pass over the table; GROUP BY would sort it first.
    counters = ", ".join(f"count(*) FILTER (WHERE state = '{state}')" for state in State)
    counts = db.execute(f"SELECT {counters} FROM Pages").fetchone()
    return {state.value: count for state, count in zip(State, counts, strict=True) if count}


def count_stale(db: sqlite3.Connection) -> int:
    """How many pages a --refresh has yet to revisit."""
    return int(db.execute("SELECT count(*) FROM Stale").fetchone()[0])


def rejected_for_traps(db: sqlite3.Connection) -> list[tuple[str, str]]:
    """Each URL that is rejected for a trap, with the reason. Empty until a pattern is cut off."""
    query = "SELECT DISTINCT url, reason FROM Rejected WHERE instr(reason, ?) = 1"
    return db.execute(query, (TRAP,)).fetchall() if read_setting(db, TRAPS) else []


def count_traps(db: sqlite3.Connection) -> dict[str, int]:
    """How many URLs are rejected for each pattern that was cut off, the most first."""
    rows = [(pattern_of(url), reason) for url, reason in rejected_for_traps(db)]
    return dict(Counter(each for each, reason in rows if reason == TRAP + each).most_common())


def web_urls(db: sqlite3.Connection) -> list[str]:
    """The webs, oldest first."""
    return [url for (url,) in db.execute("SELECT url FROM Webs ORDER BY rowid")]


class StoredHtml(NamedTuple):
    """A fetched page's bytes, and the headers needed to read them as the crawl did."""

    page_id: int
    url: str
    content_type: str
    robots_tag: str | None
    compressed: bytes

    @property
    def body(self) -> bytes:
        try:
            return zstd.decompress(self.compressed)
        except zstd.ZstdError as error:
            raise LinkgraphError(
                f"The stored HTML of {self.url} is damaged ({error}). Crawl into a new file."
            ) from error


def stored_html(db: sqlite3.Connection, page_ids: Iterable[int]) -> list[StoredHtml]:
    """Those of these pages that have HTML, in the order given."""
    query = """SELECT page_id, url, content_type, robots_tag, zstd
               FROM json_each(?) CROSS JOIN Html ON page_id = value
               CROSS JOIN Pages ON Pages.id = value WHERE zstd IS NOT NULL"""
    return list(map(StoredHtml._make, db.execute(query, (json.dumps(list(page_ids)),))))


def map_pages[T](
    db: sqlite3.Connection, page_ids: Sequence[int], read: Callable[[StoredHtml], T]
) -> Iterator[tuple[int, T]]:
    """Yield the id and `read(page)` of each page that has HTML, in order.

    The first pages are timed. If the rest would take long, they go to several processes, so `read`
    must be picklable. No query stays open, so the caller may write meanwhile.
    """
    at_once = min(max(len(page_ids) // (8 * useful_cores()), 1), _PAGES_PER_BATCH)
    batches = (stored_html(db, chunk) for chunk in chunks(page_ids, at_once))
    seconds = 0.0
    for number, batch in enumerate(batches, start=1):
        start = time.perf_counter()
        results = _read_batch(read, batch)
        seconds += time.perf_counter() - start
        yield from results
        seconds_left = seconds * (len(page_ids) / (number * at_once) - 1)
        if seconds > _WORTH_PROCESSES_SECONDS / 10 and seconds_left > _WORTH_PROCESSES_SECONDS:
            for results in map_in_processes(partial(_read_batch, read), batches):
                yield from results


def _read_batch[T](read: Callable[[StoredHtml], T], batch: list[StoredHtml]) -> list[tuple[int, T]]:
    return [(page.page_id, read(page)) for page in batch]


def count_without_html(db: sqlite3.Connection) -> int:
    """How many fetched pages were crawled with --no-html."""
    return int(db.execute("SELECT count(*) FROM Html WHERE typeof(zstd) = 'null'").fetchone()[0])


def require_html(db: sqlite3.Connection, progress: Progress) -> None:
    """Refuse a question about text if no page has HTML, and say so if only some have."""
    missing = count_without_html(db)
    if missing and not db.execute("SELECT 1 FROM Html WHERE typeof(zstd) != 'null'").fetchone():
        raise LinkgraphError(
            "This needs the pages' HTML, and the crawl stored none (--no-html). "
            "Run spider.py --refresh to store it."
        )
    if missing:
        progress.note(f"Pages crawled with --no-html are left out: {missing:,}.")


class StoredStart(NamedTuple):
    page_id: int
    web: str  # before any redirect moved it
    network: str | None
    folder: str | None


def stored_starts(db: sqlite3.Connection) -> list[StoredStart]:
    return list(
        map(StoredStart._make, db.execute("SELECT page_id, web, network, folder FROM Starts"))
    )


def stored_folders(db: sqlite3.Connection) -> list[Folder]:
    """Those that were crawled, each to be read as the crawl read it."""
    exact = bool(read_setting(db, "rules", {}).get("exact_files"))
    return [Folder(start.web, start.folder, exact) for start in stored_starts(db) if start.folder]


def has_table(db: sqlite3.Connection, name: str) -> bool:
    """Whether there is such a table, in the file or a temporary one."""
    query = "SELECT name FROM sqlite_master UNION ALL SELECT name FROM sqlite_temp_master"
    return (name,) in db.execute(query).fetchall()


@contextmanager
def writing_temporary(db: sqlite3.Connection) -> Iterator[None]:
    """A transaction for temporary tables. It takes no lock on the file, and may lie in another."""
    db.execute("SAVEPOINT temporary_rows")
    try:
        yield
    finally:
        if db.in_transaction:
            db.execute("RELEASE temporary_rows")


def chunks[T](items: Iterable[T], size: int) -> Iterator[list[T]]:
    remaining = iter(items)
    while chunk := list(islice(remaining, size)):
        yield chunk
