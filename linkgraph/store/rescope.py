"""Rewriting what is stored with no visit: for new rules, a refresh, or rows that a user deleted."""

import sqlite3
from collections.abc import Callable, Iterator

from linkgraph.store.database import read_setting, write_setting
from linkgraph.store.ledger import ROWS_OF_A_PAGE, Rejection
from linkgraph.store.reading import count_stale
from linkgraph.store.schema import ACTION

Judge = Callable[[str], str | None]
_INTO_REJECTED = "INSERT INTO Rejected (from_id, url, reason, nofollow)"
# A file from the course can hold URLs that are malformed, or second spellings of others.
_CAN_BE_REQUESTED = """Pages.id NOT IN (
    SELECT odd.value FROM Settings, json_each(Settings.value) odd WHERE name = 'course_odd_ids')"""


def reject_queued(db: sqlite3.Connection, judge: Judge, spared: set[int]) -> None:
    """Move the queued pages that the rules now turn away, and the links to them, to Rejected."""
    db.execute("CREATE TEMP TABLE Leaving (id INTEGER PRIMARY KEY, url TEXT, reason TEXT)")
    queued = db.execute("SELECT id, url FROM Pages WHERE state = 'queued'")
    db.executemany(
        "INSERT INTO Leaving (id, url, reason) VALUES (?, ?, ?)",
        (
            (page_id, url, reason)
            for page_id, url in queued
            if page_id not in spared and (reason := judge(url))
        ),
    )
    if db.execute("SELECT 1 FROM Leaving").fetchone():
        move_links(
            db, "to_id IN (SELECT id FROM Leaving)", "(SELECT reason FROM Leaving WHERE id = to_id)"
        )
        db.execute(
            f"""{_INTO_REJECTED} SELECT Pages.id, Leaving.url, reason, 0
               FROM Leaving JOIN Pages ON redirect_to = Leaving.id"""
        )
        db.execute(
            f"""{_INTO_REJECTED} SELECT NULL, url, reason, 0 FROM Leaving
               WHERE url NOT IN (SELECT url FROM Rejected)"""
        )
        db.execute(
            "UPDATE Pages SET redirect_to = NULL WHERE redirect_to IN (SELECT id FROM Leaving)"
        )
    _delete_leaving(db)


def reject_nofollow_links(db: sqlite3.Connection, reason: str, spared: set[int]) -> None:
    """Move nofollow links to Rejected, and forget the queued pages that only they led to."""
    db.execute(
        """CREATE TEMP TABLE Leaving AS SELECT id FROM Pages WHERE state = 'queued'
           AND id IN (SELECT to_id FROM Links GROUP BY to_id HAVING min(nofollow))
           AND id NOT IN (SELECT redirect_to FROM Pages WHERE redirect_to IS NOT NULL)
           AND id NOT IN (SELECT value FROM json_each(?))""",
        (str(sorted(spared)),),
    )
    move_links(db, "nofollow", f"'{reason}'")
    _delete_leaving(db)


def reject_acting_links(db: sqlite3.Connection, links: list[tuple[int, str]]) -> None:
    """Move these links, each a page's id and a URL, to Rejected."""
    db.execute(
        "CREATE TEMP TABLE Acting (source INTEGER, target TEXT, PRIMARY KEY (source, target))"
    )
    db.executemany("INSERT INTO Acting (source, target) VALUES (?, ?)", links)
    pairs = "SELECT source, id FROM Acting JOIN Pages ON url = target"
    move_links(db, f"(from_id, to_id) IN ({pairs})", f"'{ACTION}'")
    db.execute(
        f"UPDATE Rejected SET reason = '{ACTION}' WHERE (from_id, url) IN (SELECT * FROM Acting)"
    )
    db.execute("DROP TABLE Acting")


def urls_only_acted_on(db: sqlite3.Connection) -> set[str]:
    """The pages that links lead to only as actions. They were taken in before that was known."""
    query = "SELECT id, url FROM Rejected JOIN Pages USING (url) WHERE reason = ?"
    urls = dict(db.execute(query, (ACTION,)))
    query = "SELECT to_id FROM Links WHERE to_id IN (SELECT value FROM json_each(?))"
    linked = {to_id for (to_id,) in db.execute(query, (str(list(urls)),))} if urls else set()
    return {url for page_id, url in urls.items() if page_id not in linked}


def forget_unlinked(db: sqlite3.Connection, page_ids: list[int], prefix: str) -> None:
    """Forget those of these pages that are queued under `prefix`, if nothing leads to them."""
    db.execute(
        """CREATE TEMP TABLE Leaving AS SELECT id FROM Pages
           WHERE id IN (SELECT value FROM json_each(?1)) AND state = 'queued' AND instr(url, ?2) = 1
           EXCEPT SELECT to_id FROM Links WHERE to_id IN (SELECT value FROM json_each(?1))
           EXCEPT SELECT redirect_to FROM Pages WHERE redirect_to IS NOT NULL""",
        (str(page_ids), prefix),
    )
    _delete_leaving(db)


def mend_deletions(db: sqlite3.Connection) -> list[str]:
    """Clear up after rows that a user deleted from Pages. Return the webs that lost their start."""
    missing = "NOT IN (SELECT id FROM Pages)"
    # Only these would trip a crawl, and they are quick to look for. A new page may get an old id.
    signs = f"""SELECT 1 FROM Starts WHERE page_id {missing}
                UNION ALL SELECT 1 FROM Pages WHERE redirect_to > 0 AND redirect_to {missing}
                UNION ALL SELECT 1 FROM Html
                          WHERE page_id > (SELECT coalesce(max(id), 0) FROM Pages)"""
    if not db.execute(signs).fetchone():
        return []
    sources = f"IN (SELECT from_id FROM Links WHERE to_id {missing})"
    # With no validators, the next refresh reads their links again.
    db.execute(f"UPDATE Html SET etag = NULL, last_modified = NULL WHERE page_id {sources}")
    _drop_links(db, f"to_id {missing}")
    for table, column in (*ROWS_OF_A_PAGE, ("Barren", "page_id")):
        db.execute(f"DELETE FROM {table} WHERE {column} IS NOT NULL AND {column} {missing}")
    db.execute(
        f"""UPDATE Pages SET state = 'queued', status = NULL, redirect_to = NULL
            WHERE redirect_to IS NOT NULL AND redirect_to {missing}"""
    )
    lost = db.execute(f"SELECT web, network, folder FROM Starts WHERE page_id {missing}").fetchall()
    db.execute(f"DELETE FROM Starts WHERE page_id {missing}")
    db.executemany("INSERT OR IGNORE INTO Pages (url) VALUES (?)", [row[:1] for row in lost])
    db.executemany(
        """INSERT OR IGNORE INTO Starts (page_id, web, network, folder)
           SELECT id, ?1, ?2, ?3 FROM Pages WHERE url = ?1""",
        lost,
    )
    return [web for web, *_ in lost]


def _delete_leaving(db: sqlite3.Connection) -> None:
    db.execute("DELETE FROM Links WHERE from_id IN (SELECT id FROM Leaving)")
    db.execute("DELETE FROM Pages WHERE id IN (SELECT id FROM Leaving)")
    db.execute("DROP TABLE Leaving")


def move_links(db: sqlite3.Connection, condition: str, reason: str) -> None:
    db.execute(
        f"""{_INTO_REJECTED} SELECT from_id, url, {reason}, nofollow
            FROM Links JOIN Pages ON Pages.id = to_id WHERE {condition}"""
    )
    _drop_links(db, condition)


def _drop_links(db: sqlite3.Connection, condition: str) -> None:
    db.execute(
        f"""UPDATE Pages SET outgoing_links = outgoing_links - leaving
            FROM (SELECT from_id, count(*) AS leaving FROM Links WHERE {condition} GROUP BY from_id)
            WHERE id = from_id"""
    )
    db.execute(f"DELETE FROM Links WHERE {condition}")


def rejections(db: sqlite3.Connection) -> Iterator[tuple[int, int | None, Rejection]]:
    """Each row of Rejected with its rowid and from_id. Rows may be changed along the way."""
    query = """SELECT rowid, from_id, url, reason, nofollow FROM Rejected
               WHERE rowid > ? ORDER BY rowid LIMIT 10000"""
    last = 0
    while rows := db.execute(query, (last,)).fetchall():
        for last, from_id, url, reason, nofollow in rows:
            yield last, from_id, Rejection(url, reason, bool(nofollow))


def change_reason(db: sqlite3.Connection, rowid: int, reason: str) -> None:
    db.execute("UPDATE Rejected SET reason = ? WHERE rowid = ?", (reason, rowid))


def drop_rejection(db: sqlite3.Connection, rowid: int) -> None:
    db.execute("DELETE FROM Rejected WHERE rowid = ?", (rowid,))


def add_link(db: sqlite3.Connection, from_id: int, to_id: int, nofollow: bool) -> None:
    insert = "INSERT OR IGNORE INTO Links (from_id, to_id, nofollow) VALUES (?, ?, ?)"
    if from_id != to_id and db.execute(insert, (from_id, to_id, nofollow)).rowcount:
        db.execute("UPDATE Pages SET outgoing_links = outgoing_links + 1 WHERE id = ?", (from_id,))


def point_redirect(db: sqlite3.Connection, from_id: int, to_id: int) -> None:
    db.execute("UPDATE Pages SET redirect_to = ? WHERE id = ?", (to_id, from_id))


def queue_again(db: sqlite3.Connection, page_ids: list[int]) -> None:
    """Queue pages that hold nothing: errors, blocked pages and redirects that lead nowhere."""
    chosen, ids = "IN (SELECT value FROM json_each(?))", (str(page_ids),)
    db.execute(f"DELETE FROM Stale WHERE page_id {chosen}", ids)
    db.execute(f"DELETE FROM Rejected WHERE from_id {chosen}", ids)
    db.execute(
        f"UPDATE Pages SET state = 'queued', status = NULL, error = NULL WHERE id {chosen}", ids
    )


def ids_in_state(db: sqlite3.Connection, state: str) -> list[int]:
    query = f"SELECT id FROM Pages WHERE state = ? AND {_CAN_BE_REQUESTED}"
    return [page_id for (page_id,) in db.execute(query, (state,))]


def begin_refresh(db: sqlite3.Connection, force: bool) -> int:
    """List the pages to revisit, or go on with the last refresh and return how many it has left.

    The setting says if that one was `forced`, or is `over` although pages are still stale.
    """
    last = read_setting(db, "refresh")
    if (left := count_stale(db)) and (last == "forced" or (last is None and not force)):
        return left
    _mark_stale(db, "")
    write_setting(db, "refresh", "forced" if force else None)
    return 0


def end_refresh(db: sqlite3.Connection, unlike_origins: list[str]) -> None:
    """Sites that were not themselves stay stale, and the next refresh begins anew."""
    db.execute("DELETE FROM Stale")
    for origin in unlike_origins:
        _mark_stale(db, f"{origin}/")
    write_setting(db, "refresh", "over" if unlike_origins else None)


def _mark_stale(db: sqlite3.Connection, prefix: str) -> None:
    db.execute(
        f"""INSERT OR IGNORE INTO Stale (page_id) SELECT id FROM Pages
            WHERE state != 'queued' AND instr(url, ?) = 1 AND {_CAN_BE_REQUESTED}""",
        (prefix,),
    )
