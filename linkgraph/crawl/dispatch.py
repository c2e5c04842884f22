"""Handing requests to workers at each host's pace, and matching up what comes back."""

import heapq
import math
import time
from collections.abc import Callable, Iterator
from dataclasses import dataclass, field
from itertools import count

from linkgraph.crawl.access import Access
from linkgraph.crawl.errands import Errand
from linkgraph.crawl.frontier import Frontier, Host
from linkgraph.crawl.origins import Origin
from linkgraph.progress import Progress
from linkgraph.store.ledger import Known
from linkgraph.web.messages import Batch, Done, Outcome, Request, Sent, Visit
from linkgraph.web.urls import host_of, origin_of
from linkgraph.workers.local import Workers

_FIRST_BACK_OFF = 0.5
_LONGEST_BACK_OFF = 60
_WAIT_WORTH_A_NOTE = 5
# Ctrl-C and the progress bar are looked at this often.
_LONGEST_SLEEP = 0.1
WORKER_DIED = Visit(Outcome.PASSING, error="a worker died during the visit")


@dataclass(slots=True)
class Flight:
    """A batch that a worker has."""

    host: Host
    pages: list[Known] = field(default_factory=list)
    errand: Errand | None = None
    announces: bool = False


class Dispatcher:
    """Owns the workers and the clock. It sees errands through; pages it only carries."""

    def __init__(
        self, frontier: Frontier, workers: Workers, access: Access, progress: Progress
    ) -> None:
        self.frontier, self.workers = frontier, workers
        self._access, self._progress = access, progress
        self.origins: dict[str, Origin] = {}
        self.deadline = float("inf")
        self._flights: dict[int, Flight] = {}
        self._timers: list[tuple[float, int, Callable[[], None]]] = []
        self._keys = count()
        self.open_errands = 0

    @property
    def in_flight(self) -> int:
        return len(self._flights)

    @property
    def has_timers(self) -> bool:
        return bool(self._timers)

    def origin(self, url: str) -> Origin:
        """What is known of the server at `scheme://host`."""
        if url not in self.origins:
            host = self.frontier.host(host_of(url), self._access.delay_for(url))
            self.origins[url] = Origin(url, host, self._access.is_guarded(url))
        return self.origins[url]

    def add_errand(self, errand: Errand) -> None:
        self.open_errands += 1
        self._queue(errand)

    def send_errands(self) -> None:
        while self.workers.has_free_slot() and (due := self.frontier.next_errand(time.monotonic())):
            host, errand = due
            guarded = self.origin(origin_of(errand.url)).guarded
            request = self._access.request(errand.url, errand.purpose, guarded)
            self._send(Flight(host, errand=errand), [request])

    def send_pages(self, host: Host, pages: list[Known], requests: list[Request]) -> None:
        self._send(Flight(host, pages), requests)

    def later(self, faults: float, action: Callable[[], None]) -> None:
        """Do something after a back-off that doubles with each fault."""
        due = time.monotonic() + _back_off(faults)
        heapq.heappush(self._timers, (due, next(self._keys), action))

    def wakes_at(self) -> float | None:
        """When something is next due, answers aside."""
        times = [self.frontier.wakes_at(time.monotonic()), *(due for due, *_ in self._timers[:1])]
        return min((due for due in times if due is not None), default=None)

    def wait(self) -> Iterator[tuple[Flight, Done | None]]:
        """Sleep until something happens. Yield the batches of pages that ended; None is lost."""
        due = min(self.wakes_at() or self.deadline, self.deadline)
        events = self.workers.collect(min(max(due - time.monotonic(), 0), _LONGEST_SLEEP))
        now = time.monotonic()
        for event in events:
            flight = self._flights[event.key]
            if isinstance(event, Sent):
                flight.announces = False
                self.frontier.sent(flight.host, event.at)
                continue
            del self._flights[event.key]
            self.frontier.end(flight.host)
            if flight.announces:  # it never said that it left
                self.frontier.sent(flight.host, now)
            elif not flight.host.delay:  # robots.txt may be about to give it one
                flight.host.last_start = now
            done = event if isinstance(event, Done) else None
            if flight.errand:
                self._errand_ended(flight.errand, done.visits[0] if done else WORKER_DIED)
            else:
                yield flight, done
        while self._timers and self._timers[0][0] <= now:
            heapq.heappop(self._timers)[2]()

    def heed(self, origin: Origin, url: str, visit: Visit, faults: int) -> None:
        """Take from any reply what it says about its host: cookies, and pleas to wait."""
        if visit.cookies:
            self._access.keep_cookies(url, visit.cookies)
        if visit.outcome is Outcome.PASSING and (visit.retry_after or visit.status == 429):
            seconds = visit.retry_after or _back_off(faults)
            if self.can_wait(origin, seconds, "Retry-After"):
                self.frontier.hold(origin.host, time.monotonic() + seconds)

    def can_wait(self, origin: Origin, seconds: float, source: str) -> bool:
        """Whether a wait that a host asks for fits the time limit; if not, leave the host."""
        asked = f"asks for a wait of {seconds:,.0f} s ({source})"
        if seconds > _WAIT_WORTH_A_NOTE:
            if time.monotonic() + seconds > self.deadline:
                cause = f"it {asked}, which is past the --time-limit"
                self.close(origin, Visit(Outcome.PASSING, error=cause))
                return False
            if origin.host.held_until < time.monotonic():
                self._progress.note(f"{origin.url} {asked}.")
        return True

    def close(self, origin: Origin, why: Visit) -> None:
        """Ask nothing more of a server in this run. Its pages stay queued."""
        if origin.closed:
            return
        origin.closed = why
        self._progress.note(
            f"Leaving {origin.url} for now: {why.error}. Its pages stay as they are."
        )
        sides = (self.origins.get(f"{scheme}://{origin.host.name}") for scheme in ("http", "https"))
        if all(side is None or side.closed for side in sides):
            self.frontier.drop_pages(origin.host)
        for errand in self.frontier.drop_errands(origin.host, f"{origin.url}/"):
            self._end(errand, why)

    def _send(self, flight: Flight, requests: list[Request]) -> None:
        key = next(self._keys)
        self._flights[key] = flight
        self.frontier.begin(flight.host)
        flight.announces = flight.host.leaving
        not_before = max(flight.host.next_start, time.monotonic()) if flight.announces else None
        self.workers.submit(Batch(key, requests, not_before))

    def _errand_ended(self, errand: Errand, visit: Visit) -> None:
        self.heed(self.origin(origin_of(errand.url)), errand.url, visit, errand.faults + 1)
        if visit.location and errand.hops_left:
            errand.url, errand.hops_left = visit.location, errand.hops_left - 1
            self._queue(errand)
        elif visit.outcome.may_pass and errand.faults < errand.retries:
            errand.faults += 1
            self.later(errand.faults, lambda: self._queue(errand))
        else:
            self._end(errand, visit)

    def _queue(self, errand: Errand) -> None:
        origin = self.origin(origin_of(errand.url))
        if origin.closed:
            self._end(errand, origin.closed)
        else:
            self.frontier.add_errand(origin.host, errand)

    def _end(self, errand: Errand, visit: Visit) -> None:
        self.open_errands -= 1
        errand.on_end(visit)


def _back_off(faults: float) -> float:
    return min(_FIRST_BACK_OFF * math.exp2(min(faults - 1, 10)), _LONGEST_BACK_OFF)
