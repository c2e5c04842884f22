"""Where each URL that the crawl meets goes: a link's, a sitemap's, or a folder's file.

A URL that is in Pages is linked to. Any other is queued if the scope takes it, and else goes to
Rejected.
"""

from collections.abc import Iterable
from typing import NamedTuple

from linkgraph.crawl.backlog import Found
from linkgraph.crawl.copies import rows_of_file, without_idle_query
from linkgraph.crawl.prepare import Plan
from linkgraph.store import rescope
from linkgraph.store.database import write_setting
from linkgraph.store.ledger import Known, Ledger, Rejection
from linkgraph.store.schema import ACTION, REPEATING, TOO_MANY_REDIRECTS, State
from linkgraph.web.messages import Folder, Reading
from linkgraph.web.patterns import spellings_of
from linkgraph.web.transport.folder import html_urls

_CACHED_REJECTIONS = 50_000


class SortedLinks(NamedTuple):
    followed: list[int]
    nofollow: list[int]
    rejected: list[Rejection]


class Links:
    """Call its methods inside a transaction, and then `take_found`."""

    def __init__(self, ledger: Ledger, plan: Plan) -> None:
        self._ledger, self._scope, self._access = ledger, plan.scope, plan.access
        self._traps, self._parameters = plan.traps, plan.parameters
        self.found = Found()
        self.respelt: set[int] = set()  # the pages that links have found a shorter spelling for
        self._rejected: dict[str, str] = {}  # recent verdicts of the scope
        self._scope_version = plan.scope.version
        self._unlinked: set[str] = set()  # the rejected URLs that no page links to

    def take_found(self) -> Found:
        found, self.found = self.found, Found()
        return found

    def sort(self, page: Known, reading: Reading, digest: bytes) -> SortedLinks:
        found_before = len(self.found.new)
        marked, rejected = reading.nofollow | reading.acting, self._recent_rejections()
        # Nearly every link is to a known page, and has no mark. Only the others need a verdict.
        ids = dict(zip(reading.links, map(self._ledger.cached_ids.get, reading.links), strict=True))
        rejections = []
        is_echo = "?" not in page.url and self._traps.is_echo(page.id, page.url, digest)
        for url in [url for url, page_id in ids.items() if not page_id or url in marked]:
            is_nofollow = url in reading.nofollow
            place = (
                self._scope.judge_markup(url, is_nofollow, url in reading.acting)
                or ids[url]
                or rejected.get(url)
                or self.place(url, REPEATING if is_echo else None)
            )
            if isinstance(place, str):
                rejections.append(Rejection(url, place, is_nofollow))
            ids[url] = None if isinstance(place, str) else place
        itself = {page.id}
        if folder := self.plain_folder_of(page.url):  # whichever spelling it was read under
            itself.update(each.id for each in rows_of_file(self._ledger, folder, page.url))
        flagged = set(filter(None, map(ids.pop, reading.nofollow))) - itself
        followed = set(filter(None, ids.values())) - itself
        plain, nofollow = sorted(followed), sorted(flagged - followed)
        self.found.links.append((page.id, plain + nofollow))
        self._traps.found(page.id, [page_id for page_id, _ in self.found.new[found_before:]])
        return SortedLinks(plain, nofollow, rejections)

    def queue_unlinked(self, urls: Iterable[str]) -> None:
        """Queue URLs that no link has led to: a sitemap's, or a folder's files."""
        places = {url: self.place(url) for url in map(self._parameters.stripped, urls)}
        if reasons := {url: place for url, place in places.items() if isinstance(place, str)}:
            self._unlinked = self._unlinked or self._ledger.rejected_without_link()
            new = [Rejection(url, why) for url, why in reasons.items() if url not in self._unlinked]
            self._ledger.reject(None, new)
            self._unlinked.update(reasons)

    def queue_files(self, folder: Folder) -> None:
        """Queue a folder's files that no link has led to, under any spelling."""
        ledger, unlinked = self._ledger, []
        for url in html_urls(folder):
            if ledger.find_or_rename(url) or url.endswith(("/404.html", "/404/index.html")):
                continue
            if not (twins := rows_of_file(ledger, folder, url)):
                spellings = [each for each in spellings_of(url) if ledger.variants_of(each)]
                unlinked.append(spellings[0] if spellings else url)
            for twin in [twin for twin in twins if twin.state == State.FETCHED][:1]:
                self._add_copy(url, twin)
        self.queue_unlinked(unlinked)

    def judge_again(self) -> None:
        """Turn the rejected links that are now in scope into links, with no refetch."""
        db = self._ledger.db
        for rowid, from_id, (url, reason, nofollow) in rescope.rejections(db):
            if reason == TOO_MANY_REDIRECTS or (
                reason == REPEATING and url not in self._traps.allowed
            ):
                continue
            place = self._scope.judge_markup(url, nofollow, reason == ACTION) or self.place(
                self._parameters.stripped(url)
            )
            if isinstance(place, str):
                if place != reason:
                    rescope.change_reason(db, rowid, place)
                continue
            rescope.drop_rejection(db, rowid)
            source = self._ledger.one(from_id) if from_id else None
            if from_id and source and source.state == State.REDIRECT and not source.redirect_to:
                rescope.point_redirect(db, from_id, place)
                self.found.redirects.append((from_id, place))
            elif from_id:
                rescope.add_link(db, from_id, place, nofollow)
                self._traps.found(from_id, [place])
                self.found.links.append((from_id, [place]))
        write_setting(db, "rejudge", None)

    def place(self, url: str, refusal: str | None = None) -> int | str:
        """The URL's page id, or the reason why it has none. With a `refusal`, it is not queued."""
        if page_id := self._ledger.find_or_rename(url):
            return page_id
        if reason := self._scope.judge(url):
            self._recent_rejections()[url] = reason
            return reason
        if refusal:
            return refusal
        original = self._original_of(url)
        return self._add_copy(url, original) if original else self.queue(url)

    def queue(self, url: str) -> int:
        page_id = self._ledger.add(url)
        self.found.new.append((page_id, url))
        return page_id

    def plain_folder_of(self, url: str) -> Folder | None:
        """Not if it is rendered, since scripts may show each spelling of a file differently."""
        return None if self._access.renders else self._access.folder_of(url)

    def place_without_query(self, url: str) -> int | None:
        """The page id for a folder's file, if this URL only adds a query to it."""
        folder = self.plain_folder_of(url)
        path = without_idle_query(folder, url) if folder and "?" in url else url
        return place if path != url and isinstance(place := self.place(path), int) else None

    def _original_of(self, url: str) -> Known | None:
        """The page under which a new URL's file has been read, or will be."""
        if not (folder := self.plain_folder_of(url)):
            return None
        rows = rows_of_file(self._ledger, folder, without_idle_query(folder, url))
        if page_id := self.place_without_query(url):
            rows.append(self._ledger.one(page_id))
        return next((each for each in rows if each.state in (State.QUEUED, State.FETCHED)), None)

    def _add_copy(self, url: str, original: Known) -> int:
        copy = self._ledger.one(self._ledger.add(url))
        self._ledger.store_other(copy, State.REDIRECT, 200, redirect_to=original.id)
        self.found.redirects.append((copy.id, original.id))
        if len(url) < len(original.url):
            self.respelt.add(original.id)
        return copy.id

    def _recent_rejections(self) -> dict[str, str]:
        if self._scope_version != self._scope.version or len(self._rejected) > _CACHED_REJECTIONS:
            self._scope_version, self._rejected = self._scope.version, {}
        return self._rejected
