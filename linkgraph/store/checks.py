"""The Checks table: what URLs that are no pages have answered, and when."""

import json
import sqlite3
from collections.abc import Iterable
from contextlib import closing, suppress
from enum import StrEnum
from typing import NamedTuple

from linkgraph.store.database import connect, path_of
from linkgraph.store.schema import State
from linkgraph.web.messages import Gleaned


class Role(StrEnum):
    """Why a URL was requested."""

    ASSET = "asset"
    LINK = "link"  # one that the crawl does not follow, such as a canonical link
    PROBE = "probe"
    SITEMAP = "sitemap"
    REVISIT = "revisit"  # one that failed, so that the page was kept as it was
    OFF_SITE = "off-site"


class Check(NamedTuple):
    url: str
    role: Role
    state: State  # `fetched` if it answered with HTML, and `queued` if its host could not be asked
    status: int | None
    error: str | None
    landing: str | None  # where its redirects led
    checked_at: float  # by time.time()
    found: Gleaned

    @property
    def has_answered(self) -> bool:
        return self.state in (State.FETCHED, State.FILE)


def read_checks(db: sqlite3.Connection, role: Role) -> dict[str, Check]:
    query = f"SELECT {', '.join(Check._fields)} FROM Checks WHERE role = ?"
    return {
        url: Check(url, role, State(state), status, error, to, at, json.loads(found or "{}"))
        for url, _, state, status, error, to, at, found in db.execute(query, (role,))
    }


def write_checks(db: sqlite3.Connection, checks: Iterable[Check]) -> None:
    db.executemany(
        f"REPLACE INTO Checks ({', '.join(Check._fields)}) VALUES (?, ?, ?, ?, ?, ?, ?, ?)",
        [(*each[:-1], json.dumps(each.found) if each.found else None) for each in checks],
    )


def keep_checks(reader: sqlite3.Connection, answers: list[Check]) -> None:
    """Store answers in the middle of a reader's snapshot. A file that refuses them goes without."""
    with suppress(sqlite3.OperationalError), closing(connect(path_of(reader))) as db, db:
        db.execute("PRAGMA busy_timeout = 2000")
        db.execute("BEGIN IMMEDIATE")
        write_checks(db, answers)


def forget_checks(db: sqlite3.Connection, before: float, spared_origins: list[str]) -> None:
    """Forget the answers that a refresh is to get again."""
    db.execute(
        """DELETE FROM Checks WHERE role NOT IN (?, ?) AND checked_at < ?
           AND NOT EXISTS (SELECT 1 FROM json_each(?) WHERE instr(Checks.url, value || '/') = 1)""",
        (Role.OFF_SITE, Role.REVISIT, before, json.dumps(spared_origins)),
    )


def forget_failed_checks(db: sqlite3.Connection, state: State) -> int:
    query = "DELETE FROM Checks WHERE role IN (?, ?) AND state = ?"
    return db.execute(query, (Role.ASSET, Role.LINK, state)).rowcount


def forget_revisit(db: sqlite3.Connection, url: str) -> None:
    db.execute("DELETE FROM Checks WHERE role = ? AND url = ?", (Role.REVISIT, url))
