"""Which host may be asked next, and for which page. It does no I/O and is told the time.

Invariant: a host is offered only when it has something to ask for, a free slot, no request that
has yet to leave, and its delay has all but run out. A host that waits only for time is in the heap.
"""

import heapq
from collections import deque
from dataclasses import dataclass, field
from random import Random

from linkgraph.crawl.errands import Errand
from linkgraph.crawl.options import Order
from linkgraph.crawl.pools import (
    BestFirstPool,
    Column,
    OldestFirstPool,
    Pool,
    RandomPool,
    WeightTree,
)

_LEAD_SECONDS = 0.05


@dataclass(slots=True, eq=False)
class Host:
    """One server's queue and pace. Its http and https sides share them."""

    name: str
    number: int
    delay: float
    pool: Pool
    first: deque[int] = field(default_factory=deque)  # pages that go ahead of the pool
    errands: deque[Errand] = field(default_factory=deque)  # these go ahead of all pages
    in_flight: int = 0
    leaving: bool = False  # a request is on its way out, and the delay counts from then
    pauses: int = 0  # how many answers its pages are waiting for, such as robots.txt
    last_start: float = float("-inf")
    held_until: float = 0
    wakes_at: float | None = None  # its entry in the heap
    good_in_a_row: int = 0
    seconds_a_visit: float = 1

    @property
    def next_start(self) -> float:
        return max(self.last_start + self.delay, self.held_until)

    @property
    def next_offer(self) -> float:
        """A little before its next start, which the worker waits for, so that no time is lost."""
        return self.next_start - min(self.delay / 5, _LEAD_SECONDS)


class Frontier:
    def __init__(self, order: Order, per_host: int, random: Random) -> None:
        self._order, self._per_host, self._random = order, per_host, random
        self._hosts: dict[str, Host] = {}
        self._numbered: list[Host] = []
        self._changed: dict[Host, None] = {}  # dicts are sets that keep their order
        self._with_errands: dict[Host, None] = {}
        self._with_first: dict[Host, None] = {}
        self._with_pool = WeightTree(None if order == "best" else random)
        self._cooling: list[tuple[float, int]] = []
        self._incoming = Column()
        self._pooled_at = Column()  # for the best-first order: 1 + the number of a page's host
        self.pages = 0

    def host(self, name: str, delay: float) -> Host:
        if name not in self._hosts:
            self._hosts[name] = Host(name, len(self._numbered), delay, self._new_pool())
            self._numbered.append(self._hosts[name])
        return self._hosts[name]

    def restart(self, incoming: Column) -> None:
        """Forget all pages, but keep each host's pace."""
        self._incoming, self._pooled_at = incoming, Column()
        for host in self._numbered:
            self.drop_pages(host)

    def drop_pages(self, host: Host) -> None:
        self.pages -= len(host.pool) + len(host.first)
        while self._order == "best" and host.pool:
            self._pop_pool(host)
        host.pool = self._new_pool()
        host.first.clear()
        self.touch(host)

    def add(self, host: Host, page_ids: list[int], *, first: bool = False) -> None:
        (host.first if first else host.pool).extend(page_ids)
        if self._order == "best" and not first:
            for page_id in page_ids:
                self._pooled_at[page_id] = host.number + 1
        self.pages += len(page_ids)
        self.touch(host)

    def add_errand(self, host: Host, errand: Errand) -> None:
        host.errands.append(errand)
        self.touch(host)

    def drop_errands(self, host: Host, prefix: str) -> list[Errand]:
        dropped = [errand for errand in host.errands if errand.url.startswith(prefix)]
        host.errands = deque(each for each in host.errands if not each.url.startswith(prefix))
        self.touch(host)
        return dropped

    def count_links(self, page_ids: list[int], links: int = 1) -> None:
        """Credit incoming links to pages, for the best-first order."""
        for page_id in page_ids if links and self._order == "best" else ():
            self._incoming[page_id] += links
            if number := self._pooled_at[page_id]:
                host = self._numbered[number - 1]
                assert isinstance(host.pool, BestFirstPool)
                host.pool.promote(page_id)
                self.touch(host)

    def pass_links_on(self, redirect_id: int, target_id: int) -> None:
        self.count_links([target_id], self._incoming[redirect_id])

    def touch(self, host: Host) -> None:
        """Call this after changing a host."""
        self._changed[host] = None

    def next_errand(self, now: float) -> tuple[Host, Errand] | None:
        self._review(now)
        for host in self._with_errands:
            self.touch(host)
            return host, host.errands.popleft()
        return None

    def next_host(self, now: float, *, only_first: bool) -> Host | None:
        self._review(now)
        for host in self._with_first:
            return host
        if only_first or not self._with_pool:
            return None
        return self._numbered[self._with_pool.pick()]

    def take(self, host: Host, most: int) -> list[int]:
        """Up to `most` pages, from the host that `next_host` gave."""
        if host.first:
            page_ids = [host.first.popleft() for _ in range(min(most, len(host.first)))]
        else:
            page_ids = [self._pop_pool(host) for _ in range(min(most, len(host.pool)))]
        self.pages -= len(page_ids)
        self.touch(host)
        return page_ids

    def begin(self, host: Host) -> None:
        host.in_flight += 1
        host.leaving = host.delay > 0
        self.touch(host)

    def sent(self, host: Host, when: float) -> None:
        host.leaving, host.last_start = False, max(host.last_start, when)
        self.touch(host)

    def end(self, host: Host) -> None:
        host.in_flight -= 1
        self.touch(host)

    def hold(self, host: Host, until: float) -> None:
        host.held_until = max(host.held_until, until)
        self.touch(host)

    def pause(self, host: Host, change: int) -> None:
        host.pauses += change
        self.touch(host)

    def wakes_at(self, now: float) -> float | None:
        """When the next cooling host is due."""
        self._review(now)
        return self._cooling[0][0] if self._cooling else None

    def _review(self, now: float) -> None:
        while self._cooling and self._cooling[0][0] <= now:
            host = self._numbered[heapq.heappop(self._cooling)[1]]
            host.wakes_at = None
            self.touch(host)
        for host in self._changed:
            self._place(host, now)
        self._changed.clear()

    def _place(self, host: Host, now: float) -> None:
        has_pages = not host.pauses and bool(host.first or host.pool)
        ready = host.in_flight < self._per_host and not host.leaving
        if ready and host.next_offer > now:
            ready = False
            if (has_pages or host.errands) and host.wakes_at is None:
                host.wakes_at = host.next_offer
                heapq.heappush(self._cooling, (host.wakes_at, host.number))
        for hosts, belongs in (
            (self._with_errands, ready and host.errands),
            (self._with_first, ready and has_pages and host.first),
        ):
            if belongs:
                hosts[host] = None
            else:
                hosts.pop(host, None)
        self._with_pool.set(host.number, host.pool.weight if ready and has_pages else 0)

    def _pop_pool(self, host: Host) -> int:
        page_id = host.pool.pop()
        if self._order == "best":
            self._pooled_at[page_id] = 0
        return page_id

    def _new_pool(self) -> Pool:
        if self._order == "best":
            return BestFirstPool(self._incoming)
        return RandomPool(self._random) if self._order == "random" else OldestFirstPool()
