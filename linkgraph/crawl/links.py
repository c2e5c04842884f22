"""Sorting URLs into Pages and Rejected, when they are found and when the scope changes."""

from collections.abc import Iterable

from linkgraph.crawl.backlog import Backlog
from linkgraph.crawl.scope import Scope
from linkgraph.store import rescope
from linkgraph.store.database import write_setting
from linkgraph.store.ledger import Ledger, Rejection
from linkgraph.store.schema import TOO_MANY_REDIRECTS, State

_CACHED_REJECTIONS = 50_000


class Sorter:
    """A URL that is in Pages is linked to. Any other is queued if the scope takes it."""

    def __init__(self, ledger: Ledger, scope: Scope, backlog: Backlog, obey_nofollow: bool) -> None:
        self._ledger, self._scope, self._backlog = ledger, scope, backlog
        self._obey_nofollow = obey_nofollow
        self._rejected: dict[str, str] = {}
        self._scope_version = scope.version
        self._unlinked: set[str] = set()  # the rejected URLs that no page links to

    def place(self, url: str, nofollow: bool = False) -> int | str:
        """The URL's page id, or the reason why it has none."""
        if nofollow and self._obey_nofollow:
            return self._scope.judge(url) or rescope.NOFOLLOW
        if page_id := self._ledger.find(url):
            return page_id
        if reason := self._scope.judge(url):
            self._recent_rejections()[url] = reason
            return reason
        page_id = self._ledger.add(url)
        self._backlog.add(page_id, url)
        return page_id

    def sort(self, urls: list[str], nofollow: bool, rejections: list[Rejection]) -> set[int]:
        """The page ids for a page's links. Those that have none are added to `rejections`."""
        if nofollow and self._obey_nofollow:
            placed = [self.place(url, nofollow) for url in urls]
        else:
            # Nearly every link has been seen before, so this is the coordinator's hot path.
            known, rejected = self._ledger.cached_ids.get, self._recent_rejections().get
            placed = [known(url) or rejected(url) or self.place(url) for url in urls]
        for url, place in zip(urls, placed, strict=True):
            if isinstance(place, str):
                rejections.append(Rejection(url, place, nofollow))
        return {place for place in placed if isinstance(place, int)}

    def _recent_rejections(self) -> dict[str, str]:
        if self._scope_version != self._scope.version or len(self._rejected) > _CACHED_REJECTIONS:
            self._scope_version, self._rejected = self._scope.version, {}
        return self._rejected

    def take_in(self, urls: Iterable[str]) -> None:
        """Queue URLs that no link has led to: a sitemap's, or a folder's files."""
        rejections: list[Rejection] = []
        self.sort(list(dict.fromkeys(urls)), False, rejections)
        if rejections:
            recorded = self._unlinked = self._unlinked or self._ledger.rejected_without_link()
            self._ledger.reject(None, [each for each in rejections if each.url not in recorded])
            recorded.update(each.url for each in rejections)

    def judge_again(self) -> None:
        """Turn the rejected links that are now in scope into links, with no refetch."""
        db = self._ledger.db
        for rowid, from_id, rejection in rescope.rejections(db):
            if rejection.reason == TOO_MANY_REDIRECTS:
                continue
            placed = self.place(rejection.url, rejection.nofollow)
            if isinstance(placed, str):
                if placed != rejection.reason:
                    rescope.change_reason(db, rowid, placed)
                continue
            rescope.drop_rejection(db, rowid)
            if from_id is None:
                continue
            if self._ledger.one(from_id).state == State.REDIRECT:
                rescope.point_redirect(db, from_id, placed)
                self._backlog.redirected(from_id, placed)
            else:
                rescope.add_link(db, from_id, placed, rejection.nofollow)
                self._backlog.linked(from_id, [placed])
        write_setting(db, "rejudge", None)
