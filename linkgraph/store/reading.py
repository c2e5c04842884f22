"""Reading rows of a crawl: its pages, their HTML, its webs and its start URLs."""

import json
import sqlite3
from collections.abc import Iterable, Iterator
from dataclasses import dataclass
from itertools import islice
from typing import NamedTuple

import zstandard

from linkgraph.errors import LinkgraphError
from linkgraph.progress import Progress
from linkgraph.store.schema import State

_ROWS_AT_ONCE = 5000


@dataclass(frozen=True, slots=True)
class PageRow:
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
    columns = ", ".join(f"Pages.{name}" for name in PageRow.__match_args__)
    query = f"SELECT {columns} FROM json_each(?) CROSS JOIN Pages ON Pages.id = value"
    remaining = map(int, page_ids)
    while chunk := list(islice(remaining, _ROWS_AT_ONCE)):
        yield from [PageRow(*row) for row in db.execute(query, (json.dumps(chunk),))]


def count_states(db: sqlite3.Connection) -> dict[str, int]:
    """How many pages are in each state that occurs."""
    # One pass over the table; GROUP BY would sort it first.
    counters = ", ".join(f"count(*) FILTER (WHERE state = '{state}')" for state in State)
    counts = db.execute(f"SELECT {counters} FROM Pages").fetchone()
    return {state.value: count for state, count in zip(State, counts, strict=True) if count}


def web_urls(db: sqlite3.Connection) -> list[str]:
    """The webs, oldest first."""
    return [url for (url,) in db.execute("SELECT url FROM Webs ORDER BY rowid")]


@dataclass(frozen=True, slots=True)
class StoredHtml:
    """A fetched page's bytes, and the headers needed to read them as the crawl did."""

    page_id: int
    url: str
    digest: bytes
    content_type: str
    robots_tag: str | None
    compressed: bytes

    @property
    def body(self) -> bytes:
        try:
            return zstandard.decompress(self.compressed)
        except zstandard.ZstdError as error:
            raise LinkgraphError(
                f"The stored HTML of {self.url} is damaged ({error}). Crawl into a new file."
            ) from error


def stored_html(
    db: sqlite3.Connection, page_ids: Iterable[int] | None = None
) -> Iterator[StoredHtml]:
    """The pages that have HTML, all or only those named, by id."""
    query = """SELECT page_id, url, digest, content_type, robots_tag, zstd
               FROM Html JOIN Pages ON id = page_id WHERE zstd IS NOT NULL"""
    arguments = []
    if page_ids is not None:
        query += " AND page_id IN (SELECT value FROM json_each(?))"
        arguments.append(json.dumps([int(page_id) for page_id in page_ids]))
    return (StoredHtml(*row) for row in db.execute(query + " ORDER BY page_id", arguments))


def compressed_size(db: sqlite3.Connection, page_ids: Iterable[int]) -> int:
    """How many bytes the HTML of these pages takes."""
    query = "SELECT total(length(zstd)) FROM Html WHERE page_id IN (SELECT value FROM json_each(?))"
    return int(db.execute(query, (json.dumps(list(map(int, page_ids))),)).fetchone()[0])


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
