"""The full-text index: an FTS5 table of each page's title, heading and running text."""

import json
import sqlite3
from collections.abc import Iterable, Iterator
from concurrent.futures import ThreadPoolExecutor
from contextlib import closing
from pathlib import Path

from linkgraph.store.database import connect, path_of
from linkgraph.store.derived import DerivedTable

_TOKENIZE = "tokenize = 'porter unicode61 remove_diacritics 2'"
SEARCH_INDEX = DerivedTable(
    "Search",
    ("title", "heading", "body"),
    "CREATE VIRTUAL TABLE IF NOT EXISTS {schema}.Search "
    f"USING fts5(made_from UNINDEXED, title, heading, body, {_TOKENIZE})",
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


def count_matches(db: sqlite3.Connection, queries: list[str]) -> list[int]:
    """How many pages match each query. A second thread takes half, if it can see the index."""

    def count(connection: sqlite3.Connection, share: list[str]) -> list[int]:
        query = "SELECT (SELECT count(*) FROM Search(value)) FROM json_each(?)"
        return [matches for (matches,) in connection.execute(query, (json.dumps(share),))]

    def count_apart(path: Path, share: list[str]) -> list[int]:
        with closing(connect(path)) as own:
            return count(own, share)

    if db.execute("SELECT 1 FROM sqlite_temp_master WHERE name = 'Search'").fetchone():
        return count(db, queries)
    half = len(queries) // 2
    with ThreadPoolExecutor(1) as beside:
        second = beside.submit(count_apart, path_of(db), queries[half:])
        return count(db, queries[:half]) + second.result()


def scored_matches(db: sqlite3.Connection, query: str) -> Iterator[tuple[int, float, float]]:
    """Each matching page's id, BM25 relevance and stored rank."""
    return db.execute(
        """SELECT id, -bm25(Search, 0, 10, 5, 1), coalesce(new_rank, 1.0)
           FROM Search(?) CROSS JOIN Pages ON id = Search.rowid""",
        (query,),
    )


def first_passage(passages: Iterable[str], terms: list[str]) -> tuple[int, str] | None:
    """The position of the first text with every term, or else with any, and that text marked.

    MATCH and END_MATCH go around what matched. SQLite takes quadratic time to mark a long page,
    so its passages get a small index of their own.
    """
    with closing(sqlite3.connect(":memory:")) as scratch:
        scratch.execute(f"CREATE VIRTUAL TABLE Passages USING fts5(text, {_TOKENIZE})")
        scratch.executemany("INSERT INTO Passages (rowid, text) VALUES (?, ?)", enumerate(passages))
        query = "SELECT rowid, highlight(Passages, 0, ?, ?) FROM Passages(?) LIMIT 1"
        for operator in (" AND ", " OR "):
            for row in scratch.execute(query, (MATCH, END_MATCH, operator.join(terms))):
                return row[0], row[1]
    return None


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
