"""Which host may be asked next, and for what. It does no I/O and is told the time.

Invariant: a host is offered only when it has something to ask for, a free slot, no request that
has yet to leave, and its delay has all but run out. A host that waits only for time is in the heap.
Only `Frontier` changes a `Host`.
"""

import heapq
from collections import deque
from collections.abc import Callable
from dataclasses import dataclass, field
from enum import Enum, auto
from itertools import count
from random import Random

from linkgraph.crawl.options import Order
from linkgraph.crawl.pools import (
    BestFirstPool,
    Column,
    OldestFirstPool,
    Pool,
    RandomPool,
    WeightTree,
)
from linkgraph.store.ledger import Known
from linkgraph.web.messages import Purpose

_LEAD_SECONDS = 0.05
_LARGEST_BATCH = 32
_FEWEST_BATCHES = 8  # that a pool is split into, so that every worker has a share
_BATCH_SECONDS = 0.1


class Aim(Enum):
    """Why a request is made."""

    PAGE = auto()  # to store it
    ROBOTS = auto()
    SITEMAP = auto()
    ASSET = auto()  # is it there? Also for a link of the site's own that is not followed
    CHECK = auto()  # does this off-site link, or this made-up path, lead anywhere?
    PING = auto()  # is the server up?
    WITNESS = auto()  # does a good page still look like itself?


@dataclass(slots=True, eq=False)
class Job:
    """A URL to request until there is a final answer. One that is not for a page is an errand."""

    aim: Aim
    url: str
    page: Known | None = None
    headers: dict[str, str] = field(default_factory=dict)
    purpose: Purpose | None = None  # of a check
    may_reach: Callable[[str], bool] | None = None  # by redirects, for a check of the site's own
    has_own_fragment: bool = False  # a redirect has replaced the link's
    trail: tuple[str, ...] = ()  # the URLs that have redirected so far
    faults: int = 0
    deaths: int = 0  # how often a worker died with it
    sent_at: float = 0

    @property
    def is_own(self) -> bool:
        """Whether it is for the site itself, so that an outage there must cost it nothing."""
        return bool(self.page) or self.aim is Aim.ASSET

    @property
    def first_url(self) -> str:
        return self.trail[0] if self.trail else self.url


@dataclass(slots=True, eq=False)
class Host:
    """One server's queue and pace. Its http and https sides share them."""

    name: str
    number: int
    delay: float
    pool: Pool
    first: deque[Job] = field(default_factory=deque)  # starts and retries, ahead of the pool
    errands: deque[Job] = field(default_factory=deque)  # all other jobs, ahead of all pages
    in_flight: int = 0
    leaving: bool = False  # a request is on its way out, and the delay counts from then
    pauses: int = 0  # how many answers its pages are waiting for, such as robots.txt
    last_start: float = float("-inf")
    held_until: float = 0
    wakes_at: float | None = None  # its entry in the heap
    good_in_a_row: int = 0
    seconds_a_visit: float = 1

    @property
    def is_idle(self) -> bool:
        return not (self.in_flight or self.errands or self.first or self.pool)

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
        self._later: list[tuple[float, int, Host, Job]] = []  # a heap of jobs that are backing off
        self._serials = count()
        self.pages = self.errands = 0  # how many are waiting

    def host(self, name: str, delay: float) -> Host:
        if name not in self._hosts:
            self._hosts[name] = Host(name, len(self._numbered), delay, self._new_pool())
            self._numbered.append(self._hosts[name])
        return self._hosts[name]

    def restart(self, incoming: Column) -> None:
        """Forget the pools, but keep each host's pace."""
        self._incoming, self._pooled_at = incoming, Column()
        for host in self._numbered:
            self.drop_pool(host)

    def drop_pool(self, host: Host) -> None:
        self.pages -= len(host.pool)
        while self._order == "best" and host.pool:
            self._pop_pool(host)
        host.pool = self._new_pool()
        self._touch(host)

    def add(self, host: Host, page_ids: list[int]) -> None:
        host.pool.extend(page_ids)
        for page_id in page_ids if self._order == "best" else ():
            self._pooled_at[page_id] = host.number + 1
        self.pages += len(page_ids)
        self._touch(host)

    def add_job(self, host: Host, job: Job, due: float = 0) -> None:
        """Put a job ahead of the pool, at once or when it is due."""
        self._count(job, +1)
        heapq.heappush(self._later, (due, next(self._serials), host, job))

    def drop_jobs(self, host: Host, prefix: str) -> list[Job]:
        """Take out the jobs whose URLs start with `prefix`, due or not."""
        waiting = [*host.errands, *host.first, *(job for *_, job in self._later)]
        dropped = dict.fromkeys(job for job in waiting if job.url.startswith(prefix))
        host.errands = deque(job for job in host.errands if job not in dropped)
        host.first = deque(job for job in host.first if job not in dropped)
        self._later = sorted(entry for entry in self._later if entry[-1] not in dropped)
        for job in dropped:
            self._count(job, -1)
        self._touch(host)
        return list(dropped)

    def count_links(self, page_ids: list[int], links: int = 1) -> None:
        """Credit incoming links to pages, for the best-first order."""
        for page_id in page_ids if links and self._order == "best" else ():
            self._incoming[page_id] += links
            if number := self._pooled_at[page_id]:
                host = self._numbered[number - 1]
                assert isinstance(host.pool, BestFirstPool)
                host.pool.promote(page_id)
                self._touch(host)

    def pass_links_on(self, redirect_id: int, target_id: int) -> None:
        self.count_links([target_id], self._incoming[redirect_id])

    def next_errand(self, now: float) -> tuple[Host, Job] | None:
        self._review(now)
        for host in self._with_errands:
            return host, self._take_job(host, host.errands)
        return None

    def next_host(self, now: float, *, only_first: bool) -> Host | None:
        """A host that is ready for pages: from `take_first` if it has any, or else from `take`."""
        self._review(now)
        for host in self._with_first:
            return host
        if only_first or not self._with_pool:
            return None
        return self._numbered[self._with_pool.pick()]

    def take_first(self, host: Host) -> Job:
        return self._take_job(host, host.first)

    def take(self, host: Host, most: float) -> list[int]:
        """One page of the pool, or a batch if a host with no delay has proved quick and sound."""
        size = 1
        if not host.delay and self._per_host > 1:
            spare = len(host.pool) // min(self._per_host, _FEWEST_BATCHES)
            by_speed = _BATCH_SECONDS / host.seconds_a_visit
            size = max(int(min(_LARGEST_BATCH, most, spare, by_speed, host.good_in_a_row // 4)), 1)
        self.pages -= size
        self._touch(host)
        return [self._pop_pool(host) for _ in range(size)]

    def begin(self, host: Host) -> None:
        host.in_flight += 1
        host.leaving = host.delay > 0
        self._touch(host)

    def sent(self, host: Host, when: float) -> None:
        host.leaving, host.last_start = False, max(host.last_start, when)
        self._touch(host)

    def end(self, host: Host, now: float, visits: int = 0, seconds: float = 0) -> None:
        """A batch has come back, with this many sound visits; with none if any met a fault."""
        host.in_flight -= 1
        host.good_in_a_row = host.good_in_a_row + visits if visits else 0
        if visits:
            host.seconds_a_visit = max(seconds / visits, 1e-6)
        if not host.delay:  # in case robots.txt now sets a delay
            host.last_start = now
        self._touch(host)

    def slow_down(self, host: Host, delay: float) -> None:
        host.delay = max(host.delay, delay)
        self._touch(host)

    def hold(self, host: Host, until: float) -> None:
        host.held_until = max(host.held_until, until)
        self._touch(host)

    def pause(self, host: Host, change: int) -> None:
        host.pauses += change
        self._touch(host)

    def wakes_at(self, now: float) -> float | None:
        """When the next cooling host or job is due."""
        self._review(now)
        return min((heap[0][0] for heap in (self._cooling, self._later) if heap), default=None)

    def _touch(self, host: Host) -> None:
        """Every change to a host ends with this, so that `_review` looks at it again."""
        self._changed[host] = None

    def _take_job(self, host: Host, jobs: deque[Job]) -> Job:
        self._count(jobs[0], -1)
        self._touch(host)
        return jobs.popleft()

    def _count(self, job: Job, change: int) -> None:
        if job.page:
            self.pages += change
        else:
            self.errands += change

    def _review(self, now: float) -> None:
        while self._later and self._later[0][0] <= now:
            *_, host, job = heapq.heappop(self._later)
            (host.first if job.page else host.errands).append(job)
            self._touch(host)
        while self._cooling and self._cooling[0][0] <= now:
            host = self._numbered[heapq.heappop(self._cooling)[1]]
            host.wakes_at = None
            self._touch(host)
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
