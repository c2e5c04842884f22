"""The full-text index: an FTS5 table of each page's title, heading and running text.

A row's rowid is its page's id, and `made_from` says which HTML it was made from. Row 0 says for
which revision of the crawl the table is complete. The table is safe to drop.
"""

import sqlite3
from collections.abc import Iterable, Iterator
from contextlib import closing

from linkgraph.progress import Progress
from linkgraph.store.database import code_of, reading, revision, writing
from linkgraph.store.facts import StoredFacts
from linkgraph.store.reading import chunks, has_table, require_html, writing_temporary
from linkgraph.web.page.text import TEXT_VERSION

_TOKENIZE = "tokenize = 'porter unicode61 remove_diacritics 2'"
_DEFINITION = f"Search USING fts5(made_from UNINDEXED, title, heading, body, {_TOKENIZE})"
_PAGES_PER_TRANSACTION = 1000
MATCH, END_MATCH = "\x17", "\x18"


def update_index(db: sqlite3.Connection, progress: Progress) -> None:
    """Index the pages that are new or changed. Interrupted work is kept for the next time."""
    require_html(db, progress)
    mark = f"{TEXT_VERSION} {revision(db)}"
    query = "SELECT 1 FROM Search WHERE rowid = 0 AND made_from = ?"
    if has_table(db, "Search") and db.execute(query, (mark,)).fetchone():
        return
    transaction = writing if _create_in_file(db, progress) else writing_temporary
    with progress.task("Building the search index") as task:
        with reading(db):
            outdated, gone = _differences(db)
        store = "REPLACE INTO Search (rowid, made_from, title, heading, body) VALUES (?,?,?,?,?)"
        texts = StoredFacts(db, progress).running_text(sorted(outdated))
        for number, batch in enumerate(chunks(texts, _PAGES_PER_TRANSACTION)):
            task.update(number * _PAGES_PER_TRANSACTION, len(outdated))
            with transaction(db):
                rows = [(id_, outdated[id_], t.title, t.heading, t.body) for id_, t in batch]
                db.executemany(store, rows)
        with transaction(db):
            db.executemany("DELETE FROM Search WHERE rowid = ?", gone)
            db.execute("REPLACE INTO Search (rowid, made_from) VALUES (0, ?)", (mark,))


def _create_in_file(db: sqlite3.Connection, progress: Progress) -> bool:
    """Make the table in the file if that can be written now, and else as a temporary one."""
    if not (db.in_transaction or _is_temporary(db)):
        try:
            with writing(db):
                db.execute(f"CREATE VIRTUAL TABLE IF NOT EXISTS main.{_DEFINITION}")
                db.execute("DELETE FROM Search WHERE rowid = 0")
            return True
        except sqlite3.OperationalError as error:
            if code_of(error) != sqlite3.SQLITE_READONLY:
                raise
            progress.note("The database is read-only, so its pages are indexed again on each run.")
    db.execute(f"CREATE VIRTUAL TABLE IF NOT EXISTS temp.{_DEFINITION}")
    return False


def _is_temporary(db: sqlite3.Connection) -> bool:
    return bool(db.execute("SELECT 1 FROM sqlite_temp_master WHERE name = 'Search'").fetchone())


def _differences(db: sqlite3.Connection) -> tuple[dict[int, str], list[tuple[int]]]:
    """What each outdated row must now be made from, and the rows whose HTML is gone."""
    stored = dict(db.execute("SELECT rowid, made_from FROM Search WHERE rowid > 0"))
    current = db.execute(
        """SELECT page_id, printf('%d %s %s %s', ?, hex(digest), content_type, robots_tag)
           FROM Html WHERE typeof(zstd) != 'null'""",
        (TEXT_VERSION,),
    )
    outdated = {id_: source for id_, source in current if stored.pop(id_, None) != source}
    return outdated, [(id_,) for id_ in stored]


def phrase(text: str) -> str:
    """Any text as an FTS5 phrase, in which nothing is an operator."""
    return '"{}"'.format(
        text.encode(errors="replace").decode().replace('"', " ").replace("\0", " ")
    )


def matching_ids(db: sqlite3.Connection, query: str, limit: int = -1) -> list[int]:
    rows = db.execute("SELECT rowid FROM Search(?) LIMIT ?", (query, limit))
    return [page_id for (page_id,) in rows]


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
