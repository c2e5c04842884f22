"""The table of the links in each page's running text."""

import sqlite3
from collections.abc import Iterable, Iterator

import zstandard

from linkgraph.store.derived import DerivedTable

CONTENT_LINKS = DerivedTable(
    "ContentLinks",
    ("urls", "bare_urls"),
    """CREATE TABLE IF NOT EXISTS {schema}.ContentLinks (
           page_id INTEGER PRIMARY KEY, made_from TEXT, urls BLOB, bare_urls BLOB)""",
    version=1,
    activity="Finding the links in running text",
)


def packed(urls: Iterable[str]) -> bytes:
    """URLs are kept rather than ids, since a rejected link can become a page later."""
    text = "\n".join(urls)
    return zstandard.compress(text.encode(), 1) if text else b""


def content_links(db: sqlite3.Connection) -> Iterator[tuple[int, list[str], list[str]]]:
    """Each page's id with its two lists of URLs."""
    decompress = zstandard.ZstdDecompressor().decompress

    def unpacked(data: bytes) -> list[str]:
        return decompress(data).decode().split("\n") if data else []

    rows = db.execute("SELECT page_id, urls, bare_urls FROM ContentLinks WHERE page_id > 0")
    return ((page_id, unpacked(urls), unpacked(bare)) for page_id, urls, bare in rows)
