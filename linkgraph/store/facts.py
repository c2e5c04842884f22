"""The facts of each stored page, which are read from its HTML once and then kept.

Facts holds the outlines, which visits fill in. Texts holds the costly facts, and is made on first
use. Whatever either lacks is read when it is asked for, and waits in a temporary table until
`save`, since a reader must not write in the middle of its snapshot. On a file that cannot be
written it stays there, and serves for the rest of the run. Advice holds what link advice has found
in all the pages together, and is kept in the same way.
"""

import json
import sqlite3
from collections import defaultdict
from collections.abc import Callable, Iterable, Iterator
from compression import zstd
from functools import partial
from typing import NamedTuple

from linkgraph.errors import LinkgraphError
from linkgraph.progress import Progress
from linkgraph.store.database import code_of, revision
from linkgraph.store.reading import StoredHtml, chunks, has_table, map_pages, writing_temporary
from linkgraph.web import page
from linkgraph.web.messages import FACTS_VERSION
from linkgraph.web.page import text
from linkgraph.web.page.outline import Outline, pack_outline

_PAGES_AT_ONCE = 500
_SAVING_PATIENCE_MS = 200
_BYTES_IN_A_ROW = 1 << 24
_ADVICE = "(part INTEGER PRIMARY KEY, made_from TEXT NOT NULL, data BLOB NOT NULL)"


class _Cache(NamedTuple):
    """A table with a row for each page. `stamp` is the column that says whether one is current."""

    name: str
    columns: tuple[str, ...]
    read: Callable[[StoredHtml], tuple[bytes, ...]]
    source: str  # SQL for all that a row is made from
    stamp: str
    current: str  # SQL for what `stamp` must hold

    @property
    def unsaved(self) -> str:
        """The temporary table in which new rows wait."""
        return f"Unsaved{self.name}"


class _Fact(NamedTuple):
    page_id: int
    url: str
    robots_tag: str | None
    data: bytes  # empty if it has yet to be read


def _read_outline(html: StoredHtml) -> tuple[bytes]:
    document = page.parse_html(html.body, html.content_type)
    references = page.references_of(document)
    return (pack_outline(document, references, page.robots_lines(document), references),)


def _read_texts(html: StoredHtml) -> text.PackedFacts:
    return text.read_facts(html.url, html.body, html.content_type, html.robots_tag)


_BYTES = "hex(digest) || content_type"
_PAGE = f"printf('{text.TEXT_VERSION} %s %s %s %s', hex(digest), url, content_type, robots_tag)"
# The crawl deletes a page's outline with its HTML. It knows nothing of Texts.
_FACTS = _Cache("Facts", ("outline",), _read_outline, _BYTES, "version", str(FACTS_VERSION))
_TEXTS = _Cache("Texts", text.PackedFacts._fields, _read_texts, _PAGE, "made_from", _PAGE)


class StoredFacts:
    """Each method yields page ids with their facts, in any order. Pages with no HTML have none.

    A `lender` is another crawl, whose facts serve for the pages that are the same in both.
    """

    def __init__(
        self, db: sqlite3.Connection, progress: Progress, lender: StoredFacts | None = None
    ) -> None:
        self._db, self._progress, self._lender = db, progress, lender
        self._lenders_ids: dict[_Cache, dict[str, int]] = {}  # by what a page is made from

    def outlines(self, page_ids: Iterable[int]) -> Iterator[tuple[int, Outline]]:
        return self._unpacked(
            _FACTS, "outline", page_ids, lambda f: Outline.unpack(f.data, f.url, f.robots_tag)
        )

    def anchors(
        self, page_ids: Iterable[int], wanted: Callable[[str], object]
    ) -> Iterator[tuple[int, list[text.Anchor]]]:
        return self._unpacked(
            _TEXTS, "anchors", page_ids, lambda fact: text.unpack_anchors(fact.data, wanted)
        )

    def content_links(self, page_ids: Iterable[int]) -> Iterator[tuple[int, list[list[str]]]]:
        return self._unpacked(_TEXTS, "content_links", page_ids, lambda f: page.unpack(f.data))

    def running_text(self, page_ids: Iterable[int]) -> Iterator[tuple[int, text.RunningText]]:
        return self._unpacked(_TEXTS, "running_text", page_ids, lambda f: text.unpack_text(f.data))

    def advice(self, version: str, make: Callable[[], bytes]) -> bytes:
        """What `make` gave for this revision of the crawl. It is called if that is not stored."""
        made_from = f"{version} {text.TEXT_VERSION} {revision(self._db)}"
        for table in filter(partial(has_table, self._db), ("UnsavedAdvice", "Advice")):
            query = f"SELECT data FROM {table} WHERE made_from = ? ORDER BY part"
            if parts := self._db.execute(query, (made_from,)).fetchall():
                return b"".join([part for (part,) in parts])
        data = make()
        starts = range(0, len(data), _BYTES_IN_A_ROW)
        with writing_temporary(self._db):
            self._db.execute(f"CREATE TEMP TABLE IF NOT EXISTS UnsavedAdvice {_ADVICE}")
            self._db.execute("DELETE FROM UnsavedAdvice")
            rows = ((start, made_from, data[start : start + _BYTES_IN_A_ROW]) for start in starts)
            self._db.executemany(
                "INSERT INTO UnsavedAdvice (part, made_from, data) VALUES (?, ?, ?)", rows
            )
        return data

    def _unpacked[T](
        self, cache: _Cache, column: str, page_ids: Iterable[int], unpack: Callable[[_Fact], T]
    ) -> Iterator[tuple[int, T]]:
        for fact in self._facts(cache, column, page_ids):
            try:
                yield fact.page_id, unpack(fact)
            except (zstd.ZstdError, ValueError) as error:
                raise LinkgraphError(
                    f"The stored facts of {fact.url} are damaged. To have them read again, run "
                    f"`DELETE FROM {cache.name}` in sqlite3."
                ) from error

    def _facts(self, cache: _Cache, column: str, page_ids: Iterable[int]) -> Iterator[_Fact]:
        """What is stored, then what can be borrowed, and then what must be read."""
        missing: dict[int, _Fact] = {}
        for fact in self._stored(cache, column, page_ids):
            if fact.data:
                yield fact
            else:
                missing[fact.page_id] = fact
        if missing and self._lender:
            yield from self._borrow(self._lender, cache, column, missing)
        if missing:
            yield from self._read(cache, column, missing)

    def _stored(self, cache: _Cache, column: str, page_ids: Iterable[int]) -> Iterator[_Fact]:
        self._db.execute(_definition(cache, "TEMP TABLE", cache.unsaved))
        tests = {cache.unsaved: f"made_from = {cache.source}"}
        if has_table(self._db, cache.name):
            tests[cache.name] = f"{cache.stamp} = {cache.current}"
        lookups = "".join(
            f"(SELECT {column} FROM {table} WHERE {table}.page_id = value AND {test}), "
            for table, test in tests.items()
        )
        query = f"""SELECT value, url, robots_tag, coalesce({lookups} x'')
                    FROM json_each(?) CROSS JOIN Html ON Html.page_id = value
                    CROSS JOIN Pages ON Pages.id = value WHERE typeof(zstd) = 'blob'"""
        for chunk in chunks(map(int, page_ids), _PAGES_AT_ONCE):
            yield from map(_Fact._make, self._db.execute(query, (json.dumps(chunk),)).fetchall())

    def _sources(self, cache: _Cache, page_ids: Iterable[int] | None = None) -> dict[int, str]:
        """What the facts of some pages, or of all, are made from now."""
        query = f"""SELECT page_id, {cache.source} FROM Html CROSS JOIN Pages ON id = page_id
                    WHERE typeof(zstd) = 'blob'"""
        if page_ids is None:
            return dict(self._db.execute(query))
        query += " AND page_id IN (SELECT value FROM json_each(?))"
        return dict(self._db.execute(query, (json.dumps([*page_ids]),)))

    def _borrow(
        self, lender: StoredFacts, cache: _Cache, column: str, missing: dict[int, _Fact]
    ) -> Iterator[_Fact]:
        """Take out of `missing` the pages that the lender has too, and yield their facts."""
        if cache not in self._lenders_ids:
            self._lenders_ids[cache] = {each: id_ for id_, each in lender._sources(cache).items()}
        borrowers = defaultdict(list)
        for page_id, source in self._sources(cache, missing).items():
            if their_id := self._lenders_ids[cache].get(source):
                borrowers[their_id].append(missing.pop(page_id))
        for theirs in lender._facts(cache, column, borrowers):
            yield from (fact._replace(data=theirs.data) for fact in borrowers[theirs.page_id])

    def _read(self, cache: _Cache, column: str, missing: dict[int, _Fact]) -> Iterator[_Fact]:
        keep = f"""REPLACE INTO {cache.unsaved} (page_id, made_from, {", ".join(cache.columns)})
                   VALUES (?, ?{", ?" * len(cache.columns)})"""
        sources = self._sources(cache, missing)
        position, done = cache.columns.index(column), 0
        with self._progress.task("Reading pages", len(missing)) as task:
            for batch in chunks(map_pages(self._db, sorted(sources), cache.read), 100):
                with writing_temporary(self._db):
                    rows = [(id_, sources[id_], *parts) for id_, parts in batch]
                    self._db.executemany(keep, rows)
                task.update(done := done + len(batch))
                yield from (missing[id_]._replace(data=parts[position]) for id_, parts in batch)


def save(db: sqlite3.Connection) -> None:
    """Move what has been read into the file. No answer waits or fails for the sake of a cache."""
    movers = {cache.unsaved: partial(_move_into_file, db, cache) for cache in (_FACTS, _TEXTS)}
    for unsaved, move in (*movers.items(), ("UnsavedAdvice", partial(_move_advice, db))):
        if not (has_table(db, unsaved) and db.execute(f"SELECT 1 FROM {unsaved}").fetchone()):
            continue
        (patience,) = db.execute("PRAGMA busy_timeout").fetchone()
        db.execute(f"PRAGMA busy_timeout = {_SAVING_PATIENCE_MS}")
        try:
            move()
        except sqlite3.OperationalError as error:
            if code_of(error) == sqlite3.SQLITE_INTERRUPT:  # Ctrl-C
                raise
        finally:
            db.execute(f"PRAGMA busy_timeout = {patience}")


def _move_into_file(db: sqlite3.Connection, cache: _Cache) -> None:
    columns = ", ".join(cache.columns)
    with db:
        db.execute("BEGIN IMMEDIATE")
        if cache is _TEXTS:
            db.execute(_definition(cache, "TABLE", cache.name))
            db.execute("DELETE FROM Texts WHERE page_id NOT IN (SELECT page_id FROM Html)")
        # A crawl may have changed a page since it was read.
        db.execute(
            f"""REPLACE INTO {cache.name} (page_id, {cache.stamp}, {columns})
                SELECT page_id, {cache.current}, {columns} FROM {cache.unsaved}
                CROSS JOIN Html USING (page_id) CROSS JOIN Pages ON id = page_id
                WHERE made_from = {cache.source}"""
        )
        db.execute(f"DELETE FROM {cache.unsaved}")


def _move_advice(db: sqlite3.Connection) -> None:
    columns = "part, made_from, data"
    with db:
        db.execute("BEGIN IMMEDIATE")
        db.execute(f"CREATE TABLE IF NOT EXISTS Advice {_ADVICE}")
        db.execute("DELETE FROM Advice")
        db.execute(f"INSERT INTO Advice ({columns}) SELECT {columns} FROM UnsavedAdvice")
        db.execute("DELETE FROM UnsavedAdvice")


def _definition(cache: _Cache, kind: str, name: str) -> str:
    columns = ", ".join(f"{column} BLOB NOT NULL" for column in cache.columns)
    return f"""CREATE {kind} IF NOT EXISTS {name} (
               page_id INTEGER PRIMARY KEY, made_from TEXT NOT NULL, {columns})"""
