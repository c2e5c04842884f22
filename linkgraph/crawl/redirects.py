"""Storing redirects, and finding those that never arrive.

Each hop is a page of its own in the queue, so a loop shows only in the stored chain.
"""

from collections import Counter

from linkgraph.crawl.backlog import Backlog
from linkgraph.crawl.links import Sorter
from linkgraph.crawl.prepare import Plan
from linkgraph.store.ledger import Known, Ledger, Rejection
from linkgraph.store.schema import REDIRECT_LOOP, TOO_MANY_REDIRECTS, State
from linkgraph.web import limits
from linkgraph.web.transport.folder import INDEX_FILES

_COOKIE_ROUNDS = 2
_ENDLESS = f"{TOO_MANY_REDIRECTS}: more than {limits.REDIRECT_HOPS} in a row"


class Redirects:
    def __init__(self, ledger: Ledger, plan: Plan, sorter: Sorter, backlog: Backlog) -> None:
        self._ledger, self._plan, self._sorter, self._backlog = ledger, plan, sorter, backlog
        self._rounds: Counter[int] = Counter()

    def store(self, page: Known, status: int | None, location: str) -> None:
        """A start URL is followed wherever it leads; any other hop only within the scope."""
        is_new = not self._ledger.find(location)
        if is_new and (heads := self._heads_past_limit(page)):
            self._store_dead_end(page, status, Rejection(location, TOO_MANY_REDIRECTS))
            for head in heads:
                self._ledger.turn_into_error(head, _ENDLESS)
            return
        if is_new and self._leads_the_web(page) and not self._plan.scope.judge_anywhere(location):
            landing = self._ledger.add(location)
            self._store_hop(page, status, landing)
            self._plan.starts.visited(page.id)  # first, so that it is queued as a start
            self._backlog.add(landing, location)
            return
        target = self._sorter.place(location)
        if isinstance(target, str):
            self._store_dead_end(page, status, Rejection(location, target))
        elif target == page.id and location != page.url:  # it has just got its slash back
            self._backlog.revisit(page.id, location)
        else:
            self._store_hop(page, status, target)

    def fold_twins(self, page: Known, digest: bytes) -> bool:
        """Make `/a/index.html` an alias of an `/a/` with the same bytes; True if `page` is it."""
        folder, _, name = page.url.rpartition("/")
        if (name and name not in INDEX_FILES) or "?" in folder:
            return False
        for url in [f"{folder}/"] if name else [page.url + index for index in INDEX_FILES]:
            twin_id = self._ledger.find(url)
            if (
                twin_id
                and twin_id != page.id
                and (twin := self._ledger.one(twin_id)).digest == digest
            ):
                alias, kept = (page, twin) if name else (twin, page)
                self._ledger.store_other(alias, State.REDIRECT, 200, redirect_to=kept.id)
                self._backlog.redirected(alias.id, kept.id)
                if name:
                    return True
        return False

    def _leads_the_web(self, page: Known) -> bool:
        """A folder's web stays where it is, whatever its index page says."""
        is_start = page.id in self._plan.starts.passing_through
        return is_start and not self._plan.access.folder_of(page.url)

    def _store_hop(self, page: Known, status: int | None, target: int) -> None:
        ahead = self._ledger.chain_from(target)
        ids = [each.id for each in ahead]
        if page.id in ids:
            self._store_loop(page, status, ahead[: ids.index(page.id)])
        elif sum(each.state == State.REDIRECT for each in ahead) >= limits.REDIRECT_HOPS:
            self._ledger.store_other(page, State.ERROR, status, _ENDLESS)
        else:
            self._ledger.store_other(page, State.REDIRECT, status, redirect_to=target)
            self._backlog.redirected(page.id, target)

    def _store_loop(self, page: Known, status: int | None, others: list[Known]) -> None:
        """A loop may be a site's way to set a cookie, or be left from before a refresh."""
        loop = [page, *others]
        self._rounds[page.id] += 1
        outdated = any(self._ledger.is_stale(each.id) for each in others)
        if outdated or (
            self._rounds[page.id] <= _COOKIE_ROUNDS
            and any(self._plan.access.has_cookies(each.url) for each in loop)
        ):
            for each in others:
                self._ledger.store_other(each, State.QUEUED)
                self._backlog.add(each.id, each.url)
            self._backlog.revisit(page.id, page.url)
            return
        for position, each in enumerate(loop):
            hops = [hop.url for hop in (*loop[position:], *loop[: position + 1])]
            error = f"{REDIRECT_LOOP}: {' -> '.join(hops)}"
            if each is page:
                self._ledger.store_other(page, State.ERROR, status, error)
            else:
                self._ledger.turn_into_error(each, error)

    def _store_dead_end(self, page: Known, status: int | None, rejection: Rejection) -> None:
        self._ledger.store_other(page, State.REDIRECT, status)
        self._ledger.reject(page.id, [rejection])

    def _heads_past_limit(self, page: Known) -> list[Known]:
        """The pages for which one more hop from this one would be one too many."""
        behind = [page.id]
        for _ in range(limits.REDIRECT_HOPS):
            if not (behind := self._ledger.redirects_to(behind)):
                return []
        return self._ledger.known(behind)
