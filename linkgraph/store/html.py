"""Reading back the HTML that a crawl stored."""

import json
import sqlite3
from collections.abc import Iterable, Iterator
from dataclasses import dataclass

import zstandard

from linkgraph.errors import LinkgraphError
from linkgraph.progress import Progress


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
