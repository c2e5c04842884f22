"""Tidying up between visits: stripped parameters, traps, twins, and an outage's leftovers."""

import sqlite3
from collections import defaultdict
from collections.abc import Callable, Collection, Iterable
from typing import NamedTuple

from linkgraph.store.database import read_setting, write_setting
from linkgraph.store.ledger import ROWS_OF_A_PAGE, Ledger
from linkgraph.store.rescope import move_links
from linkgraph.store.schema import TRAP, TRAPS, UNVOUCHED, State
from linkgraph.web.urls import INDEX_FILES

_IN_LIST = "IN (SELECT value FROM json_each(?))"
_SUSPECTED = "suspected "  # and then the pattern: in the list of traps, and in a reason after TRAP


class Suspect(NamedTuple):
    page_id: int
    pattern: str
    is_worthless: bool


def merge(ledger: Ledger, stripped: Callable[[str], str], spared: Collection[int]) -> list[int]:
    """Give each page its stripped URL. Of the pages that then have the same, the best stays.

    Return the ids of the fetched pages that went.
    """
    db, groups = ledger.db, defaultdict(list)
    for row in db.execute("SELECT id, state, url FROM Pages WHERE url GLOB '*[?;]*'"):
        if row[0] not in spared and (url := stripped(row[2])) != row[2]:
            groups[url].append(row[:2])
    moves, fetched = [], []
    for url, pages in groups.items():
        if there := db.execute("SELECT id, state FROM Pages WHERE url = ?", (url,)).fetchone():
            pages.insert(0, there)
        best, state = min(pages, key=lambda page: (page[0] not in spared, page[1] != State.FETCHED))
        moves += [(page_id, best) for page_id, _ in pages if page_id != best]
        stored = [id_ for id_, each in pages if id_ != best and each == State.FETCHED]
        if stored and state == State.REDIRECT:  # a start URL that led to its page with an id
            ledger.hand_over(ledger.one(stored.pop()), ledger.one(best))
        fetched += stored
        if there and there[0] != best:
            db.execute("UPDATE Pages SET url = id WHERE id = ?", there[:1])  # to free the URL
        db.execute("UPDATE Pages SET url = ? WHERE id = ?", (url, best))
    if moves:
        _redirect_links(db, moves)
        _delete(db, [page_id for page_id, _ in moves])
    return fetched


def _redirect_links(db: sqlite3.Connection, moves: list[tuple[int, int]]) -> None:
    db.execute("CREATE TEMP TABLE Moves (old INTEGER PRIMARY KEY, new INTEGER)")
    db.executemany("INSERT INTO Moves (old, new) VALUES (?, ?)", moves)
    db.execute(
        """CREATE TEMP TABLE Moved AS
           SELECT coalesce(source.new, from_id) AS from_id, coalesce(target.new, to_id) AS new,
                  nofollow
           FROM Links LEFT JOIN Moves source ON source.old = from_id
           LEFT JOIN Moves target ON target.old = to_id WHERE source.new OR target.new"""
    )
    db.execute("DELETE FROM Links WHERE to_id IN (SELECT old FROM Moves)")
    db.execute(
        """INSERT INTO Links (from_id, to_id, nofollow) SELECT * FROM Moved WHERE from_id != new
           ON CONFLICT (from_id, to_id) DO UPDATE SET nofollow = min(nofollow, excluded.nofollow)"""
    )
    db.execute(
        """UPDATE Pages SET outgoing_links = (SELECT count(*) FROM Links WHERE from_id = id)
           WHERE id IN (SELECT from_id FROM Moved)"""
    )
    db.execute("UPDATE Pages SET redirect_to = new FROM Moves WHERE redirect_to = old")
    db.execute(
        """UPDATE Pages SET state = 'queued', status = NULL, redirect_to = NULL
           WHERE redirect_to = id"""
    )
    db.execute("DROP TABLE Moves")
    db.execute("DROP TABLE Moved")


def barren_ids(db: sqlite3.Connection) -> list[int]:
    return [page_id for (page_id,) in db.execute("SELECT page_id FROM Barren")]


def forget_barren(db: sqlite3.Connection, page_id: int) -> None:
    """The links to it come back when the rejected ones are judged again."""
    if db.execute("DELETE FROM Barren WHERE page_id = ?", (page_id,)).rowcount:
        write_setting(db, "rejudge", True)


def unreached(db: sqlite3.Connection, page_ids: list[int], without: Iterable[int]) -> list[int]:
    """Those of these pages to which every path from a start leads through one of `without`."""
    query = """WITH RECURSIVE Reached (id) AS (
                   SELECT page_id FROM Starts
                   UNION SELECT redirect_to FROM Reached JOIN Pages USING (id)
                   UNION SELECT to_id FROM Reached JOIN Links ON from_id = id
                         WHERE id NOT IN (SELECT value FROM json_each(?2)))
               SELECT value FROM json_each(?1) EXCEPT SELECT id FROM Reached"""
    rows = db.execute(query, (str(page_ids), str(list(without)))) if page_ids else ()
    return [page_id for (page_id,) in rows]


def keep_barren(db: sqlite3.Connection, pages: Iterable[tuple[int, bool]]) -> None:
    insert = "REPLACE INTO Barren (page_id, is_worthless) SELECT id, ?2 FROM Pages WHERE id = ?1"
    db.executemany(insert, pages)


def cut_off(
    db: sqlite3.Connection, reason_for: Callable[[str], str | None], spared: Collection[int]
) -> None:
    """Take out of the graph a trap's worthless pages, and those that only barren pages link to.

    Queued ones are forgotten. Stored ones stay, but their links in and out go to Rejected, so that
    they neither hold rank nor give any.
    """
    db.execute("CREATE TEMP TABLE Cut (id INTEGER PRIMARY KEY, reason TEXT, is_queued INTEGER)")
    candidates = """SELECT id, url, state = 'queued' FROM Pages WHERE state = 'queued'
                    OR state = 'fetched' AND id IN (SELECT page_id FROM Barren)"""
    db.executemany(
        "INSERT INTO Cut (id, reason, is_queued) VALUES (?, ?, ?)",
        (
            (page_id, reason, is_queued)
            for page_id, url, is_queued in db.execute(candidates)
            if page_id not in spared and (reason := reason_for(url))
        ),
    )
    db.execute(
        """DELETE FROM Cut WHERE id NOT IN (
               SELECT to_id FROM Links WHERE to_id IN (SELECT id FROM Cut)
               GROUP BY to_id HAVING min(from_id IN (SELECT page_id FROM Barren))
               UNION SELECT page_id FROM Barren WHERE page_id NOT IN (
                   SELECT to_id FROM Links WHERE to_id IN (SELECT id FROM Cut))
               EXCEPT SELECT redirect_to FROM Pages WHERE redirect_to IS NOT NULL
               UNION SELECT page_id FROM Barren WHERE is_worthless)"""
    )
    _reject_links_to_cut(db)
    _delete(db, [page_id for (page_id,) in db.execute("SELECT id FROM Cut WHERE is_queued")])
    move_links(
        db,
        """from_id IN (SELECT id FROM Cut)
           AND to_id NOT IN (SELECT id FROM Pages WHERE state = 'queued')""",
        "(SELECT reason FROM Cut WHERE id = from_id)",
    )
    db.execute("DROP TABLE Cut")


def _reject_links_to_cut(db: sqlite3.Connection) -> None:
    """Also those that arrive by redirects, whose hops are added to Cut."""
    db.execute(
        """INSERT INTO Cut (id, reason, is_queued) WITH RECURSIVE Hops (id, reason) AS (
               SELECT id, reason FROM Cut WHERE NOT is_queued
               UNION SELECT Pages.id, reason FROM Hops JOIN Pages ON redirect_to = Hops.id)
           SELECT id, reason, 0 FROM Hops WHERE id NOT IN (SELECT id FROM Cut)"""
    )
    move_links(db, "to_id IN (SELECT id FROM Cut)", "(SELECT reason FROM Cut WHERE id = to_id)")


# Guesses, which stand only between runs


def set_aside(db: sqlite3.Connection, suspects: Iterable[Suspect]) -> list[str]:
    """Move the links in and out of these pages to Rejected, and return the patterns affected.

    As in a trap, one that is not worthless stays if some other page links to it.
    """
    db.execute(
        """CREATE TEMP TABLE Cut (
               id INTEGER PRIMARY KEY, reason TEXT, is_queued DEFAULT 0, is_worthless DEFAULT 1)"""
    )
    db.executemany(
        f"INSERT INTO Cut (id, reason, is_worthless) VALUES (?, '{TRAP}{_SUSPECTED}' || ?, ?)",
        suspects,
    )
    if db.execute("SELECT 1 FROM Cut WHERE NOT is_worthless").fetchone():
        db.execute(
            """DELETE FROM Cut WHERE id IN (
                   SELECT to_id FROM Links
                   WHERE to_id IN (SELECT id FROM Cut WHERE NOT is_worthless)
                   AND from_id NOT IN (SELECT id FROM Cut))"""
        )
    if names := [
        each.removeprefix(TRAP) for (each,) in db.execute("SELECT DISTINCT reason FROM Cut")
    ]:
        _reject_links_to_cut(db)
        move_links(
            db, "from_id IN (SELECT id FROM Cut)", "(SELECT reason FROM Cut WHERE id = from_id)"
        )
        write_setting(db, TRAPS, read_setting(db, TRAPS, []) + sorted(names))
    db.execute("DROP TABLE Cut")
    return sorted(each.removeprefix(_SUSPECTED) for each in names)


def take_back_guesses(ledger: Ledger) -> None:
    """The crawl goes on, and will find out."""
    _restore_suspects(ledger.db)
    _queue_assumed_twins(ledger)


def _restore_suspects(db: sqlite3.Connection) -> None:
    traps = read_setting(db, TRAPS, [])
    if (proven := [each for each in traps if not each.startswith(_SUSPECTED)]) == traps:
        return
    is_aside = f"reason GLOB '{TRAP}{_SUSPECTED}*'"
    db.execute(
        f"""INSERT OR IGNORE INTO Links (from_id, to_id, nofollow)
            SELECT from_id, id, nofollow FROM Rejected CROSS JOIN Pages USING (url)
            WHERE {is_aside}"""
    )
    db.execute(
        f"""UPDATE Pages SET outgoing_links = (SELECT count(*) FROM Links WHERE from_id = id)
            WHERE id IN (SELECT from_id FROM Rejected WHERE {is_aside})"""
    )
    db.execute(f"DELETE FROM Rejected WHERE {is_aside}")
    write_setting(db, TRAPS, proven or None)


def assume_twins(ledger: Ledger, spared: Collection[int]) -> None:
    """Until the crawl goes on, take `/a/` and `/a/index.html` for one if only one is fetched."""
    if not ledger.counts[State.QUEUED]:
        return
    db = ledger.db
    query = """SELECT file.id, file.state, folder.id FROM Pages file CROSS JOIN Pages folder
               ON folder.url = substr(file.url, 1, length(file.url) - length(?1))
               WHERE file.url GLOB '*/' || ?1 AND file.state != folder.state
               AND file.state IN ('queued', 'fetched') AND folder.state IN ('queued', 'fetched')"""
    pairs = [
        (folder, file) if state == State.FETCHED else (file, folder)
        for name in INDEX_FILES
        for file, state, folder in db.execute(query, (name,)).fetchall()
    ]
    twins = {queued: fetched for queued, fetched in pairs if queued not in spared}
    db.executemany(
        "UPDATE Pages SET state = 'redirect', redirect_to = ?2 WHERE id = ?1", twins.items()
    )
    ledger.counts.update({State.QUEUED: -len(twins), State.REDIRECT: len(twins)})
    write_setting(db, "assumed_twins", [*twins] or None)


def _queue_assumed_twins(ledger: Ledger) -> None:
    db = ledger.db
    if page_ids := read_setting(db, "assumed_twins"):
        db.execute(
            f"""UPDATE Pages SET state = 'queued', redirect_to = NULL
                WHERE id {_IN_LIST} AND state = 'redirect' AND status IS NULL""",
            (str(page_ids),),
        )
        write_setting(db, "assumed_twins", None)
        ledger.recount()


def forget_unvouched(ledger: Ledger, spared: Collection[int]) -> None:
    """A run's last answers may have been an outage's first, and a refresh has now replaced them.

    Forget the URLs that they led to, if those fail and nothing else leads there.
    """
    db = ledger.db
    if suspects := [each for each in read_setting(db, UNVOUCHED, ()) if each not in spared]:
        query = """SELECT id FROM Pages
                   WHERE id IN (SELECT value FROM json_each(?1)) AND state = 'error'
                   EXCEPT SELECT to_id FROM Links WHERE to_id IN (SELECT value FROM json_each(?1))
                   EXCEPT SELECT redirect_to FROM Pages WHERE redirect_to IS NOT NULL"""
        _delete(db, [page_id for (page_id,) in db.execute(query, (str(suspects),))])
        write_setting(db, UNVOUCHED, None)
        ledger.recount()


def _delete(db: sqlite3.Connection, page_ids: list[int]) -> None:
    for table, column in (*ROWS_OF_A_PAGE, ("Barren", "page_id"), ("Pages", "id")):
        db.execute(f"DELETE FROM {table} WHERE {column} {_IN_LIST}", (str(page_ids),))
