"""The crawl's connection to the database: what each visit writes, in batched transactions."""

import os
import sqlite3
from collections import Counter
from collections.abc import Iterable, Iterator
from typing import NamedTuple

from linkgraph.errors import LinkgraphError
from linkgraph.store.database import begin_writing, path_of, read_setting, revision, write_setting
from linkgraph.store.reading import StoredStart, count_states
from linkgraph.store.schema import State
from linkgraph.web.messages import FACTS_VERSION, Content

# Page ids by URL are cached up to about 250 MB. Past that the cache starts again.
_CACHED_IDS = 1_500_000
_IDS_READ_AT_ONCE = 10_000
_PAGE_CACHE_KIB = 128 * 1024
_CHECKPOINT_PAGES = 25_000
# What a visit left behind, by table and the column with the page's id.
ROWS_OF_A_PAGE = (
    ("Links", "from_id"),
    ("Rejected", "from_id"),
    ("Html", "page_id"),
    ("Facts", "page_id"),
    ("Variants", "page_id"),
    ("Fragments", "page_id"),
    ("Stale", "page_id"),
)
_UNDER = "url >= ?1 AND url < ?1 || char(127)"


class Known(NamedTuple):
    """What the database holds on a page before it is visited."""

    id: int
    url: str
    state: str
    status: int | None
    title: str | None
    outgoing_links: int
    redirect_to: int | None
    etag: str | None
    last_modified: str | None
    digest: bytes | None
    has_html: bool

    @property
    def is_copy(self) -> bool:
        """Whether it answered with a page but stands for another, as a meta refresh does too."""
        return self.state == State.REDIRECT and self.status == 200


class Rejection(NamedTuple):
    url: str
    reason: str
    nofollow: bool = False


class Ledger:
    """Writes join one open transaction until `commit`, so a page and its links land together."""

    def __init__(self, db: sqlite3.Connection) -> None:
        self.db = db
        # With WAL this still survives a killed process, and a power cut cannot damage the file.
        db.execute("PRAGMA synchronous = NORMAL")
        db.execute(f"PRAGMA cache_size = -{_PAGE_CACHE_KIB}")
        db.execute(f"PRAGMA wal_autocheckpoint = {_CHECKPOINT_PAGES}")
        self.cached_ids: dict[str, int] = {}
        self._has_every_id = False  # then a URL that is not cached needs no query
        self.counts: Counter[str] = Counter()
        self.last_id = 0
        self.has_variants = bool(db.execute("SELECT 1 FROM Variants").fetchone())
        self._course_pages: int = read_setting(db, "course_pages", 0)
        self._path = path_of(db)
        self._file = self._path.stat()

    def begin(self) -> None:
        if not self.db.in_transaction:
            begin_writing(self.db)

    def commit(self) -> None:
        if self.db.in_transaction:
            write_setting(self.db, "revision", revision(self.db) + 1)
            self.db.commit()
        # SQLite would go on writing to a file that no longer has a name.
        if not (self._path.exists() and os.path.samestat(self._path.stat(), self._file)):
            raise LinkgraphError(
                f"{self._path} was deleted, moved or replaced during the crawl, so the pages of "
                "this run are not in it. Run the crawl again."
            )

    def close(self) -> None:
        """Drop a half-made write, and leave everything in the one file even if readers remain."""
        self.db.rollback()
        self.db.execute("PRAGMA busy_timeout = 200")
        self.db.execute("PRAGMA wal_checkpoint(TRUNCATE)")

    def recount(self) -> None:
        """Catch up with changes made to many pages at once."""
        self.counts.clear()
        self.counts.update(count_states(self.db))
        self.cached_ids.clear()
        self._has_every_id = self.counts.total() <= _IDS_READ_AT_ONCE and not self._course_pages
        if self._has_every_id:
            self.cached_ids.update(self.db.execute("SELECT url, id FROM Pages"))
        query = "SELECT max(coalesce(max(id), 0), ?) FROM Pages"
        self.last_id = self.db.execute(query, (self.last_id,)).fetchone()[0]

    # Reading

    def known(self, page_ids: list[int]) -> list[Known]:
        rows = self.db.execute(
            """SELECT Pages.id, url, state, status, title, outgoing_links, redirect_to, etag,
                      last_modified, digest, typeof(zstd) = 'blob'
               FROM json_each(?) CROSS JOIN Pages ON Pages.id = value
               LEFT JOIN Html ON page_id = Pages.id""",
            (str(page_ids),),
        )
        return list(map(Known._make, rows))

    def one(self, page_id: int) -> Known:
        return self.known([page_id])[0]

    def known_at(self, urls: list[str]) -> list[Known]:
        page_ids = list(filter(None, map(self.find_or_rename, urls)))
        return self.known(page_ids) if page_ids else []

    def fetched_at(self, urls: list[str]) -> list[Known]:
        return [page for page in self.known_at(urls) if page.state == State.FETCHED]

    def variants_of(self, path: str) -> list[Known]:
        """The fetched pages whose URLs are this one with a query."""
        return self.known([page_id for page_id, _ in self.fetched_under(f"{path}?")])

    def variants_showing(self, checksum: int) -> list[Known]:
        """The first few. There are more only where their links tell them apart."""
        rows = self.db.execute("SELECT page_id FROM Variants WHERE shows = ? LIMIT 4", (checksum,))
        return self.known([page_id for (page_id,) in rows])

    def variants_naming(self, canonical: str) -> list[Known]:
        rows = self.db.execute("SELECT page_id FROM Variants WHERE canonical = ?", (canonical,))
        return self.known([page_id for (page_id,) in rows])

    def links_from(self, page_id: int) -> list[int]:
        rows = self.db.execute("SELECT to_id FROM Links WHERE from_id = ?", (page_id,))
        return [to_id for (to_id,) in rows]

    def linked_urls(self, page_id: int) -> set[str]:
        """All that a page links to, in Links or in Rejected."""
        query = """SELECT url FROM Links CROSS JOIN Pages ON id = to_id WHERE from_id = ?1
                   UNION ALL SELECT url FROM Rejected WHERE from_id = ?1"""
        return {url for (url,) in self.db.execute(query, (page_id,))}

    def redirects_to(self, page_ids: list[int]) -> list[int]:
        query = "SELECT id FROM Pages WHERE redirect_to IN (SELECT value FROM json_each(?))"
        return [page_id for (page_id,) in self.db.execute(query, (str(page_ids),))]

    def chain_from(self, page_id: int) -> list[Known]:
        """A page, then each page that its redirects lead through."""
        chain = {page_id: (page := self.one(page_id))}
        while page.redirect_to and page.redirect_to not in chain:
            page = self.one(page.redirect_to)
            chain[page.id] = page
        return list(chain.values())

    def is_stale(self, page_id: int) -> bool:
        return bool(self.db.execute("SELECT 1 FROM Stale WHERE page_id = ?", (page_id,)).fetchone())

    def stale_copies(self, prefix: str) -> list[tuple[int, str, str]]:
        """The id, the URL and the original's URL of each that a refresh has yet to revisit."""
        query = f"""SELECT id, url, (SELECT url FROM Pages WHERE id = copy.redirect_to)
                    FROM Pages copy JOIN Stale ON page_id = id
                    WHERE {_UNDER} AND status = 200 AND redirect_to IS NOT NULL"""
        return self.db.execute(query, (prefix,)).fetchall()

    def redirect_target(self, page: Known) -> str | None:
        """The URL that a page redirects to, in Pages or in Rejected."""
        query = """SELECT url FROM Pages WHERE id = ?
                   UNION ALL SELECT url FROM Rejected WHERE from_id = ?"""
        row = self.db.execute(query, (page.redirect_to, page.id)).fetchone()
        return row[0] if row and page.state == State.REDIRECT else None

    def why_unfetched(self, page: Known) -> str | None:
        """Why a page that has been visited is not stored."""
        query = """SELECT coalesce(error, (SELECT 'it redirects to ' || url || ' (' || reason || ')'
                                           FROM Rejected WHERE from_id = Pages.id))
                   FROM Pages WHERE id = ?"""
        cause: str | None = self.db.execute(query, (page.id,)).fetchone()[0]
        return "it is not an HTML page" if page.state == State.FILE else cause

    def fetched_under(self, prefix: str, sample: int = 0) -> Iterator[tuple[int, str]]:
        """The id and URL of the fetched pages whose URLs start with `prefix`, or of a sample."""
        # Any spread will do, and a fixed one lets --seed repeat a crawl.
        scattered = f"ORDER BY id * 7919 % 10007 LIMIT {sample}" if sample else ""
        query = f"SELECT id, url FROM Pages WHERE {_UNDER} AND state = 'fetched' {scattered}"
        return self.db.execute(query, (prefix,))

    def nodes_under(self, prefix: str) -> Iterator[tuple[int, str, str]]:
        """The id, URL and state of the fetched and queued pages whose URLs start with `prefix`."""
        query = (
            f"SELECT id, url, state FROM Pages WHERE {_UNDER} AND state IN ('fetched', 'queued')"
        )
        return self.db.execute(query, (prefix,))

    def count_fetched(self, prefix: str) -> tuple[int, int]:
        """How many fetched pages there are under `prefix`, and how many of them are stale."""
        query = f"""SELECT count(*), count(page_id) FROM Pages LEFT JOIN Stale ON page_id = id
                    WHERE {_UNDER} AND state = 'fetched'"""
        fetched, stale = self.db.execute(query, (prefix,)).fetchone()
        return fetched, stale

    def links_to_redirects(self) -> list[tuple[int, int]]:
        query = """SELECT from_id, to_id FROM Links
                   WHERE to_id IN (SELECT id FROM Pages WHERE state = 'redirect')"""
        return self.db.execute(query).fetchall() if self.counts[State.REDIRECT] else []

    def waiting(self, *, revisits: bool) -> Iterator[tuple[str, list[int]]]:
        """Page ids by origin: the pages to revisit, or else those that are queued."""
        # The `+` has SQLite walk the range of ids, and not all of Stale for each range.
        wanted = "+id IN (SELECT page_id FROM Stale)" if revisits else "state = 'queued'"
        query = f"""SELECT substr(url, 1, instr(substr(url, 9), '/') + 7), group_concat(id)
                    FROM Pages WHERE id >= ?1 AND id < ?1 + 100000 AND {wanted} GROUP BY 1"""
        last = self.db.execute("SELECT coalesce(max(id), 0) FROM Pages").fetchone()[0]
        for first in range(1, last + 1, 100_000):
            for origin, ids in self.db.execute(query, (first,)).fetchall():
                yield origin, sorted(map(int, ids.split(",")))

    # Writing

    def add(self, url: str) -> int:
        """Queue a URL that is not in Pages."""
        # SQLite would give a deleted page's id again, while the crawl may still remember that page.
        page_id = self.last_id = self.last_id + 1
        self.db.execute("INSERT INTO Pages (id, url) VALUES (?, ?)", (page_id, url))
        self.counts[State.QUEUED] += 1
        return self._remember(url, page_id)

    def store_page(
        self,
        page: Known,
        status: int | None,
        content: Content,
        followed: list[int],
        nofollow: list[int],
    ) -> None:
        self._change_state(page, State.FETCHED)
        self.db.execute(
            """UPDATE Pages SET state = 'fetched', status = ?, error = NULL, title = ?,
                                outgoing_links = ?, redirect_to = NULL WHERE id = ?""",
            (status, content.reading.title, len(followed) + len(nofollow), page.id),
        )
        self.db.execute(
            """INSERT INTO Html (page_id, digest, content_type, etag, last_modified, robots_tag,
                                 zstd) VALUES (?, ?, ?, ?, ?, ?, ?)""",
            (
                page.id,
                content.digest,
                content.content_type,
                content.etag,
                content.last_modified,
                content.robots_tag,
                content.zstd,
            ),
        )
        if content.reading.outline is not None:
            self.db.execute(
                "INSERT INTO Facts (page_id, version, outline) VALUES (?, ?, ?)",
                (page.id, FACTS_VERSION, content.reading.outline),
            )
        for flag, to_ids in enumerate((followed, nofollow)):
            if to_ids:
                self.db.execute(
                    """INSERT INTO Links (from_id, to_id, nofollow)
                       SELECT ?, value, ? FROM json_each(?)""",
                    (page.id, flag, str(to_ids)),
                )

    def store_other(
        self,
        page: Known,
        state: State,
        status: int | None = None,
        error: str | None = None,
        redirect_to: int | None = None,
    ) -> None:
        """Record anything but HTML. Whatever the page held before is dropped."""
        self._change_state(page, state)
        self.db.execute(
            """UPDATE Pages SET state = ?, status = ?, error = ?, title = NULL,
                                outgoing_links = 0, redirect_to = ? WHERE id = ?""",
            (state.value, status, error, redirect_to, page.id),
        )
        if state is State.REDIRECT:  # no node, so no rank
            self.db.execute(
                "UPDATE Pages SET old_rank = NULL, new_rank = 1.0 WHERE id = ?", (page.id,)
            )

    def store_fragment(self, page_id: int, fragment: str | None) -> None:
        """Keep what a redirect puts in place of a link's fragment."""
        self.db.execute("DELETE FROM Fragments WHERE page_id = ?", (page_id,))
        if fragment is not None:
            insert = "INSERT INTO Fragments (page_id, fragment) VALUES (?, ?)"
            self.db.execute(insert, (page_id, fragment))

    def store_variant(self, page_id: int, shows: int, canonical: str | None) -> None:
        """Keep what a page with a query is later compared by."""
        insert = "INSERT INTO Variants (page_id, shows, canonical) VALUES (?, ?, ?)"
        self.db.execute(insert, (page_id, shows, canonical))
        self.has_variants = True

    def fold(self, copy: Known, original_id: int) -> None:
        """Make a fetched page a redirect to another. It keeps only the links that are its own."""
        self.counts.update({State.FETCHED: -1, State.REDIRECT: +1})
        for table in ("Html", "Facts", "Variants"):
            self.db.execute(f"DELETE FROM {table} WHERE page_id = ?", (copy.id,))
        for statement in (
            """DELETE FROM Links WHERE from_id = ?1
               AND (to_id = ?2 OR to_id IN (SELECT to_id FROM Links WHERE from_id = ?2))""",
            """DELETE FROM Rejected WHERE from_id = ?1
               AND url IN (SELECT url FROM Rejected WHERE from_id = ?2)""",
            """UPDATE Pages SET state = 'redirect', status = 200, title = NULL, redirect_to = ?2,
               outgoing_links = (SELECT count(*) FROM Links WHERE from_id = ?1),
               old_rank = NULL, new_rank = 1.0 WHERE id = ?1""",
        ):
            self.db.execute(statement, (copy.id, original_id))

    def hand_over(self, page: Known, heir: Known) -> None:
        """Let a redirect to a fetched page be that page, and the page its copy."""
        self._change_state(heir, State.REDIRECT)
        self.db.execute("DELETE FROM Links WHERE from_id = ? AND to_id = ?", (page.id, heir.id))
        for table, column in ROWS_OF_A_PAGE:
            move = f"UPDATE {table} SET {column} = ?2 WHERE {column} = ?1"
            self.db.execute(move, (page.id, heir.id))
        for statement in (
            """UPDATE Pages SET (state, status, title, old_rank, new_rank) =
                   (SELECT state, status, title, old_rank, new_rank FROM Pages WHERE id = ?1),
               outgoing_links = (SELECT count(*) FROM Links WHERE from_id = ?2),
               redirect_to = NULL WHERE id = ?2""",
            """UPDATE Pages SET state = 'redirect', status = 200, title = NULL, redirect_to = ?2,
               outgoing_links = 0, old_rank = NULL, new_rank = 1.0 WHERE id = ?1""",
        ):
            self.db.execute(statement, (page.id, heir.id))

    def find_or_rename(self, url: str) -> int | None:
        """The id of the page with this URL, if there is one.

        The course's crawler stored `/docs/` as `/docs`. Such a page gets its real URL here.
        """
        if (page_id := self.cached_ids.get(url)) or self._has_every_id:
            return page_id
        if row := self.db.execute("SELECT id FROM Pages WHERE url = ?", (url,)).fetchone():
            return self._remember(url, row[0])
        if not (self._course_pages and url.endswith("/")):
            return None
        query = "SELECT id FROM Pages JOIN Html ON page_id = id WHERE url = ? AND Html.rowid <= ?"
        for (page_id,) in self.db.execute(query, (url[:-1], self._course_pages)).fetchall():
            self.db.execute("UPDATE Pages SET url = ? WHERE id = ?", (url, page_id))
            self.cached_ids.pop(url[:-1], None)
            return self._remember(url, page_id)
        return None

    def reject(self, from_id: int | None, rejections: Iterable[Rejection]) -> None:
        self.db.executemany(
            "INSERT INTO Rejected (from_id, url, reason, nofollow) VALUES (?, ?, ?, ?)",
            [(from_id, *each) for each in rejections],
        )

    def save_start(self, start: StoredStart) -> None:
        insert = "REPLACE INTO Starts (page_id, web, network, folder) VALUES (?, ?, ?, ?)"
        self.db.execute(insert, start)

    def add_web(self, url: str) -> None:
        self.db.execute("INSERT OR IGNORE INTO Webs (url) VALUES (?)", (url,))

    def remove_web(self, url: str) -> None:
        self.db.execute("DELETE FROM Webs WHERE url = ?", (url,))

    def rejected_without_link(self) -> set[str]:
        """The URLs from sitemaps and folders that were turned away."""
        return {url for (url,) in self.db.execute("SELECT url FROM Rejected WHERE from_id IS NULL")}

    def mark_current(self, page: Known) -> None:
        """Take a page off the list that --refresh works through."""
        self.db.execute("DELETE FROM Stale WHERE page_id = ?", (page.id,))

    def _change_state(self, page: Known, state: State) -> None:
        self.counts[page.state] -= 1
        self.counts[state] += 1
        if page.state != State.QUEUED or page.outgoing_links:
            for table, column in ROWS_OF_A_PAGE:
                self.db.execute(f"DELETE FROM {table} WHERE {column} = ?", (page.id,))

    def _remember(self, url: str, page_id: int) -> int:
        if len(self.cached_ids) >= _CACHED_IDS:
            self.cached_ids.clear()
            self._has_every_id = False
        self.cached_ids[url] = page_id
        return page_id
