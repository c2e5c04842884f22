"""The full-text index: an FTS5 table of each page's title, heading and running text."""

import json
import sqlite3
from collections.abc import Iterable, Iterator

from linkgraph.store.derived import DerivedTable

SEARCH_INDEX = DerivedTable(
    "Search",
    ("title", "heading", "body"),
    """CREATE VIRTUAL TABLE IF NOT EXISTS {schema}.Search USING fts5(
           made_from UNINDEXED, title, heading, body,
           tokenize = 'porter unicode61 remove_diacritics 2')""",
    version=1,
    activity="Building the search index",
)
MATCH, END_MATCH = "\x17", "\x18"


def phrase(text: str) -> str:
    """Any text as an FTS5 phrase, in which nothing is an operator."""
    return '"{}"'.format(
        text.encode(errors="replace").decode().replace('"', " ").replace("\0", " ")
    )


def matching_ids(db: sqlite3.Connection, query: str, limit: int = -1) -> list[int]:
    rows = db.execute("SELECT rowid FROM Search(?) LIMIT ?", (query, limit))
    return [page_id for (page_id,) in rows]


def count_matches(db: sqlite3.Connection, query: str) -> int:
    return int(db.execute("SELECT count(*) FROM Search(?)", (query,)).fetchone()[0])


def scored_matches(db: sqlite3.Connection, query: str) -> Iterator[tuple[int, float, float]]:
    """Each matching page's id, BM25 relevance and stored rank."""
    return db.execute(
        """SELECT id, -bm25(Search, 0, 10, 5, 1), coalesce(new_rank, 1.0)
           FROM Search(?) CROSS JOIN Pages ON id = Search.rowid""",
        (query,),
    )


def highlighted_body(db: sqlite3.Connection, query: str, page_id: int) -> str:
    """A matching page's text, with MATCH and END_MATCH around what matched."""
    row = db.execute(
        "SELECT highlight(Search, 3, ?, ?) FROM Search(?) WHERE rowid = ?",
        (MATCH, END_MATCH, query, page_id),
    ).fetchone()
    return row[0] if row else ""


def body_of(db: sqlite3.Connection, page_id: int) -> str:
    row = db.execute("SELECT body FROM Search WHERE rowid = ?", (page_id,)).fetchone()
    return row[0] if row else ""


def headings(
    db: sqlite3.Connection, page_ids: Iterable[int] | None = None
) -> Iterator[tuple[int, str, str]]:
    """The id, title and heading of every indexed page, or of those named."""
    query = "SELECT rowid, title, heading FROM Search WHERE rowid"
    if page_ids is None:
        return db.execute(f"{query} > 0")
    return db.execute(f"{query} IN (SELECT value FROM json_each(?))", (json.dumps([*page_ids]),))
