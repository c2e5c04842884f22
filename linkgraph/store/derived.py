"""Tables that hold what was read from each page's HTML, so that it is read only once.

A row's rowid is its page's id, and its first column says which HTML it was made from. Row 0 says
for which revision of the crawl the table is complete. Such a table is safe to drop.
"""

import sqlite3
from collections.abc import Callable, Iterable, Iterator
from contextlib import contextmanager
from dataclasses import dataclass

from linkgraph.progress import Progress
from linkgraph.store.database import reading, revision, writing

Values = tuple[str | bytes, ...]
Reader = Callable[[list[int]], Iterable[tuple[int, Values]]]

_BYTES_A_TRANSACTION = 3_000_000
_BYTES_A_ROW = 500  # counted on top, so that a transaction of tiny rows is short too


@dataclass(frozen=True)
class DerivedTable:
    name: str
    columns: tuple[str, ...]  # after `made_from`
    create: str  # with `{schema}` before its name
    version: int  # raise it when pages are to be read differently
    activity: str


def bring_up_to_date(
    db: sqlite3.Connection, table: DerivedTable, read: Reader, progress: Progress
) -> None:
    """Read the pages that are new or changed. Interrupted work is kept for the next time.

    Where the file cannot be written, a temporary table of the same name stands in.
    """
    mark = f"{table.version} {revision(db)}"
    if _mark_of(db, table) == mark:
        return
    transaction = writing if _create_in_file(db, table, progress) else _writing_temporary
    with progress.task(table.activity) as task:
        with reading(db):
            outdated, gone = _differences(db, table)
        names = ", ".join(table.columns)
        store = f"REPLACE INTO {table.name} (rowid, made_from, {names}) VALUES (?, ?"
        store += ", ?" * len(table.columns) + ")"
        done = 0
        for batch in _batches(read(sorted(outdated))):
            with transaction(db):
                db.executemany(store, [(id_, outdated[id_], *values) for id_, values in batch])
            done += len(batch)
            task.update(done, len(outdated))
        with transaction(db):
            db.executemany(f"DELETE FROM {table.name} WHERE rowid = ?", gone)
            db.execute(f"REPLACE INTO {table.name} (rowid, made_from) VALUES (0, ?)", (mark,))


def _exists(db: sqlite3.Connection, table: DerivedTable, schema: str) -> bool:
    query = f"SELECT 1 FROM {schema}.sqlite_master WHERE name = ?"
    return db.execute(query, (table.name,)).fetchone() is not None


def _mark_of(db: sqlite3.Connection, table: DerivedTable) -> str | None:
    if not (_exists(db, table, "temp") or _exists(db, table, "main")):
        return None
    row = db.execute(f"SELECT made_from FROM {table.name} WHERE rowid = 0").fetchone()
    return row[0] if row else None


def _create_in_file(db: sqlite3.Connection, table: DerivedTable, progress: Progress) -> bool:
    """Make the table in the file if that can be written now, and else as a temporary one."""
    if not (db.in_transaction or _exists(db, table, "temp")):
        try:
            with writing(db):
                db.execute(table.create.format(schema="main"))
                db.execute(f"DELETE FROM {table.name} WHERE rowid = 0")
            return True
        except sqlite3.OperationalError as error:
            if not error.sqlite_errorname.startswith("SQLITE_READONLY"):
                raise
            progress.note("The database is read-only, so its pages are read again on each run.")
    db.execute(table.create.format(schema="temp"))
    return False


@contextmanager
def _writing_temporary(db: sqlite3.Connection) -> Iterator[None]:
    """A transaction that takes no lock on the file, and may lie inside `reading`."""
    db.execute("SAVEPOINT derived")
    try:
        yield
    finally:
        if db.in_transaction:
            db.execute("RELEASE derived")


def _differences(
    db: sqlite3.Connection, table: DerivedTable
) -> tuple[dict[int, str], list[tuple[int]]]:
    """What each outdated row must now be made from, and the rows whose HTML is gone."""
    stored = dict(db.execute(f"SELECT rowid, made_from FROM {table.name} WHERE rowid > 0"))
    current = db.execute(
        """SELECT page_id, printf('%d %s %s %s', ?, hex(digest), content_type, robots_tag)
           FROM Html WHERE typeof(zstd) != 'null'""",
        (table.version,),
    )
    outdated = {id_: source for id_, source in current if stored.pop(id_, None) != source}
    return outdated, [(id_,) for id_ in stored]


def _batches(rows: Iterable[tuple[int, Values]]) -> Iterator[list[tuple[int, Values]]]:
    batch, size = [], 0
    for row in rows:
        batch.append(row)
        size += _BYTES_A_ROW + sum(map(len, row[1]))
        if size >= _BYTES_A_TRANSACTION:
            yield batch
            batch, size = [], 0
    if batch:
        yield batch
