"""Seeing queued pages through to a final visit: politely, with retries, within the budget."""

import random
import time
from collections import Counter

from linkgraph.crawl.dispatch import WORKER_DIED, Dispatcher, Flight
from linkgraph.crawl.frontier import Host
from linkgraph.crawl.health import Health
from linkgraph.crawl.options import Options
from linkgraph.crawl.origins import Origin
from linkgraph.crawl.permission import Permission
from linkgraph.crawl.prepare import Plan
from linkgraph.store.ledger import Known, Ledger
from linkgraph.store.schema import State
from linkgraph.web.messages import Done, Outcome, Purpose, Request, Visit
from linkgraph.web.urls import origin_of

_LARGEST_BATCH = 32
_BATCH_SECONDS = 0.1
# One slow start URL holds the other webs back for no longer than this.
_HEAD_START_SECONDS = 2
_DEATHS_BEFORE_BLAME = 4
_SKIPPED_AT_ONCE = 1000
_NO_LOGIN = (
    "it may want the --auth or --header of an earlier run, which is never stored. "
    "Give that again, or go on without it with --forget login"
)
_BLOCKED = Visit(Outcome.BLOCKED, error="forbidden by robots.txt")


class Scheduler:
    def __init__(
        self,
        dispatcher: Dispatcher,
        ledger: Ledger,
        plan: Plan,
        options: Options,
    ) -> None:
        self._dispatcher, self._frontier = dispatcher, dispatcher.frontier
        self._ledger, self._access, self._options = ledger, plan.access, options
        self._plan, self._start_pages = plan, plan.starts.passing_through
        self._health = Health(dispatcher, ledger, options, plan.scope, self._retry, self._settle)
        self.permission = Permission(dispatcher, options, self._health.distrust)
        self.page_purpose = Purpose.PAGE
        self.pages_in_flight = 0
        self._settled: list[tuple[Known, Visit]] = []
        self._waiting_starts: dict[int, Origin] = {}
        self._head_start_ends = 0.0
        self._deaths: Counter[int] = Counter()

    @property
    def starts_are_settled(self) -> bool:
        while self._waiting_starts:
            if not next(reversed(self._waiting_starts.values())).closed:
                return False
            self._waiting_starts.popitem()
        return True

    @property
    def is_busy(self) -> bool:
        """Whether anything is under way that should be seen through, whatever the budget."""
        return bool(self._settled or self._dispatcher.in_flight or self._dispatcher.open_errands)

    @property
    def has_pages(self) -> bool:
        return bool(self._frontier.pages or self._dispatcher.has_timers)

    def admit(self, origin_url: str, page_ids: list[int]) -> None:
        origin = self._dispatcher.origin(origin_url)
        if origin.closed:
            return
        if starts := [page_id for page_id in page_ids if page_id in self._start_pages]:
            if self.starts_are_settled:
                self._head_start_ends = time.monotonic() + _HEAD_START_SECONDS
            self._waiting_starts.update(dict.fromkeys(starts, origin))
            self._frontier.add(origin.host, starts, first=True)
            page_ids = [page_id for page_id in page_ids if page_id not in self._start_pages]
        self._frontier.add(origin.host, page_ids)

    def start_visits(self, budget: float) -> None:
        """Fill the free slots, with never more pages under way than the budget has left."""
        self._dispatcher.send_errands()
        while self._dispatcher.workers.has_free_slot() and len(self._settled) < _SKIPPED_AT_ONCE:
            now, room = time.monotonic(), budget - self.pages_in_flight
            starts_first = not self.starts_are_settled and (
                now < self._head_start_ends or room <= len(self._waiting_starts)
            )
            host = self._frontier.next_host(now, only_first=starts_first) if room > 0 else None
            if host is None:
                break
            if not host.first and not self.starts_are_settled:
                room -= len(self._waiting_starts)
            self._start_batch(host, room)
            self._dispatcher.send_errands()

    def wait(self) -> list[tuple[Known, Visit]]:
        """Wait a moment, and return the pages whose visits have come to an end."""
        if not self._settled:
            for flight, done in self._dispatcher.wait():
                self._landed(flight, done)
        settled, self._settled = self._settled, []
        return settled

    def _start_batch(self, host: Host, room: float) -> None:
        pages, requests = [], []
        for page in self._ledger.known(
            self._frontier.take(host, int(min(self._batch_size(host), room)))
        ):
            origin = self._dispatcher.origin(origin_of(page.url))
            if origin.closed or self._is_ruled_out(page):
                self._waiting_starts.pop(page.id, None)
                continue
            request = self._request(origin, page)
            allowed = request.folder or self.permission.allows(origin, page.url)
            if origin.refusal:
                self._settle(page, origin.refusal)
            elif allowed is None:
                self._frontier.add(host, [page.id], first=True)
            elif allowed:
                pages.append(page)
                requests.append(request)
            else:
                self._settle(page, _BLOCKED)
        if pages:
            self.pages_in_flight += len(pages)
            self._dispatcher.send_pages(host, pages, requests)

    def _is_ruled_out(self, page: Known) -> bool:
        """A new rule takes pages out of the queue, but those that are stored stay."""
        is_revisit = page.state != State.QUEUED and page.id not in self._start_pages
        return is_revisit and self._plan.scope.judge(page.url) is not None

    def _batch_size(self, host: Host) -> int:
        """One, unless a host with no delay has proved quick and sound and has pages to spare."""
        if host.delay or host.first or self._options.per_host == 1:
            return 1
        spare = len(host.pool) // self._options.per_host
        by_speed = int(_BATCH_SECONDS / host.seconds_a_visit)
        return max(min(_LARGEST_BATCH, spare, by_speed, host.good_in_a_row // 8), 1)

    def _request(self, origin: Origin, page: Known) -> Request:
        request = self._access.request(page.url, self.page_purpose, origin.guarded)
        if page.has_html or not self._options.keep_html:
            if page.etag and page.etag.isprintable():
                request.headers["If-None-Match"] = page.etag
            if page.last_modified and page.last_modified.isprintable():
                request.headers["If-Modified-Since"] = page.last_modified
        return request

    def _landed(self, flight: Flight, done: Done | None) -> None:
        self.pages_in_flight -= len(flight.pages)
        if done is None:
            for page in flight.pages:
                self._lost(page)
            return
        if done.visits:
            flight.host.seconds_a_visit = max(done.seconds / len(done.visits), 1e-6)
        for page, visit in zip(flight.pages, done.visits, strict=False):
            self._judge(self._dispatcher.origin(origin_of(page.url)), page, visit)
        for page in flight.pages[len(done.visits) :]:
            self.admit(origin_of(page.url), [page.id])

    def _judge(self, origin: Origin, page: Known, visit: Visit) -> None:
        self._deaths.pop(page.id, None)
        self._dispatcher.heed(origin, page.url, visit, self._health.faults[page.id] + 1)
        if origin.url in self._plan.needs_login and (visit.location or visit.status in (401, 403)):
            self._dispatcher.close(origin, visit._replace(error=_NO_LOGIN))
        elif visit.outcome is Outcome.UNREACHABLE and self._access.folder_of(page.url):
            self._dispatcher.close(origin, visit)
        elif visit.outcome is Outcome.UNTRUSTED:
            self._health.distrust(origin, visit)
            self._retry(origin, page)
        elif not visit.outcome.may_pass:
            self._health.answered(origin, page, visit)
        elif not origin.closed:
            self._health.faulted(origin, page, visit, page.id in self._start_pages)

    def _lost(self, page: Known) -> None:
        """Most pages in a dead worker are innocent; one that keeps being there is not."""
        self._deaths[page.id] += 1
        if self._deaths[page.id] >= _DEATHS_BEFORE_BLAME:
            del self._deaths[page.id]
            self._settle(page, WORKER_DIED)
        else:
            # Alone in its batch, and at a moment of its own, it shares no blame.
            host = self._dispatcher.origin(origin_of(page.url)).host
            faults = self._deaths[page.id] * random.random()
            self._dispatcher.later(faults, lambda: self._frontier.add(host, [page.id], first=True))

    def _retry(self, origin: Origin, page: Known) -> None:
        self.admit(origin.url, [page.id])

    def _settle(self, page: Known, visit: Visit) -> None:
        self._waiting_starts.pop(page.id, None)
        self._settled.append((page, visit))
