"""The Checks table: what URLs that are no pages have answered, and when."""

import json
import sqlite3
from collections.abc import Iterable, Iterator
from contextlib import closing, suppress
from enum import StrEnum
from typing import Any, NamedTuple

from linkgraph.store.database import connect, path_of
from linkgraph.store.reading import web_urls
from linkgraph.store.schema import OFF_SITE, State


class Role(StrEnum):
    """Why a URL was requested."""

    ASSET = "asset"
    LINK = "link"  # one that the crawl does not follow, such as a canonical link
    PROBE = "probe"
    SITEMAP = "sitemap"
    OFF_SITE = "off-site"


class Check(NamedTuple):
    url: str
    role: Role
    state: State  # `fetched` if it answered with HTML, and `queued` if its host could not be asked
    status: int | None
    error: str | None
    landing: str | None  # where its redirects led
    checked_at: float  # by time.time()
    found: Any = None  # as in `Visit.found`

    @property
    def has_answered(self) -> bool:
        return self.state in (State.FETCHED, State.FILE)


def read_checks(db: sqlite3.Connection, role: Role) -> dict[str, Check]:
    query = f"SELECT {', '.join(Check._fields)} FROM Checks WHERE role = ?"
    return {
        url: Check(url, role, State(state), status, error, to, at, found and json.loads(found))
        for url, _, state, status, error, to, at, found in db.execute(query, (role,))
    }


def write_checks(db: sqlite3.Connection, checks: Iterable[Check]) -> None:
    db.executemany(
        f"REPLACE INTO Checks ({', '.join(Check._fields)}) VALUES (?, ?, ?, ?, ?, ?, ?, ?)",
        [(*each[:-1], None if each.found is None else json.dumps(each.found)) for each in checks],
    )


def keep_checks(reader: sqlite3.Connection, answers: list[Check]) -> None:
    """Store answers in the middle of a reader's snapshot. A file that refuses them goes without."""
    with suppress(sqlite3.OperationalError), closing(connect(path_of(reader))) as db, db:
        db.execute("PRAGMA busy_timeout = 2000")
        db.execute("BEGIN IMMEDIATE")
        write_checks(db, answers)


def forget_checks(db: sqlite3.Connection, before: float, spared_origins: list[str]) -> None:
    """Forget the site's own answers up to a time."""
    db.execute(
        """DELETE FROM Checks WHERE role != ? AND checked_at < ?
           AND NOT EXISTS (SELECT 1 FROM json_each(?) WHERE instr(Checks.url, value || '/') = 1)""",
        (Role.OFF_SITE, before, json.dumps(spared_origins)),
    )


def forget_failed_checks(db: sqlite3.Connection, state: State) -> int:
    query = "DELETE FROM Checks WHERE role != ? AND state = ?"
    return db.execute(query, (Role.OFF_SITE, state)).rowcount


def fetched_origins(db: sqlite3.Connection) -> Iterator[str]:
    """One look-up in the index for each, however many pages it has."""
    query = """SELECT substr(url, 1, instr(substr(url, 9), '/') + 7) FROM Pages
               WHERE url > ? AND state = 'fetched' ORDER BY url LIMIT 1"""
    past = ""
    while (row := db.execute(query, (past,)).fetchone()) and f"{row[0]}0" > past:
        yield row[0]
        past = f"{row[0]}0"  # `0` follows `/`


class Prefixes:
    """A site under `/book/` may link to its own `/a.html`, and forget the prefix."""

    def __init__(self, db: sqlite3.Connection) -> None:
        self._db = db
        webs: dict[str, list[str]] = {}
        for web in web_urls(db):
            webs.setdefault(_root_of(web), []).append(web)
        self._web_at = {root: its[0] for root, its in webs.items() if len(its) == 1}
        self._web_at = {root: web for root, web in self._web_at.items() if web != root}

    def meant_by(self, url: str) -> str | None:
        """The URL with its prefix. A link to the host's front page means just that."""
        web = self._web_at.get(root := _root_of(url))
        rest = url[len(root) :]
        is_front_page = rest.partition("?")[0] in ("", "index.html", "index.htm")
        return None if not web or url.startswith(web) or is_front_page else web + rest

    def of_links(self) -> dict[str, str]:
        """For each off-site link on a web's own host, what it may have meant."""
        query = "SELECT DISTINCT url FROM Rejected WHERE reason = ? AND from_id NOTNULL"
        rows = self._db.execute(query, (OFF_SITE,)) if self._web_at else ()
        return {url: meant for (url,) in rows if (meant := self.meant_by(url))}


def _root_of(url: str) -> str:
    return url[: url.find("/", 8) + 1]
