"""The pages that are still to visit, on their way from the database to the frontier.

Pages too many clicks from a start URL are held back. A page's depth only ever falls: when a shorter
path appears it is passed on through the stored links. So the pages fetched within a limit are the
same in any order, and across runs.

Pages of a pattern that may be a trap wait until the rest is done, and then go in rounds.
"""

from collections import defaultdict, deque
from dataclasses import dataclass, field
from random import Random
from typing import NamedTuple

from linkgraph.crawl.frontier import Aim, Frontier, Job
from linkgraph.crawl.options import Options
from linkgraph.crawl.pools import Column, RandomPool
from linkgraph.crawl.prepare import Plan
from linkgraph.store.ledger import Known, Ledger
from linkgraph.store.schema import State
from linkgraph.web.urls import origin_of

UNREACHED = 2**31 - 2  # no link leads here, as for a page from a sitemap
_ROUND = 100  # pages of one origin

PagesByOrigin = defaultdict[str, list[int]]


class Measures(NamedTuple):
    """By page id, as 32-bit integers: each page's depth or UNREACHED, and its incoming links."""

    depths: bytes = b""
    incoming: bytes = b""


@dataclass
class Found:
    """What recording some answers has brought to light."""

    new: list[tuple[int, str]] = field(default_factory=list)  # the id and URL of each page queued
    again: list[tuple[int, str]] = field(default_factory=list)  # to visit once more, at any depth
    links: list[tuple[int, list[int]]] = field(default_factory=list)
    redirects: list[tuple[int, int]] = field(default_factory=list)


class Backlog:
    def __init__(self, ledger: Ledger, frontier: Frontier, plan: Plan, options: Options) -> None:
        self._ledger, self._frontier, self._options = ledger, frontier, options
        self._scope, self._start_pages = plan.scope, plan.webs.starts_by_page
        limit = plan.rules.depth
        self._limit = UNREACHED if limit is None else min(limit, UNREACHED - 1)
        self._minds_depth = options.order == "breadth" or limit is not None
        self._depths = Column(UNREACHED)
        self._open_level = self._limit
        self._held: dict[int, str] = {}  # each page's origin
        self._held_at: defaultdict[int, list[int]] = defaultdict(list)
        self._takes_new_pages = False
        self._traps, self._parameters = plan.traps, plan.parameters
        self._waiting: dict[str, RandomPool] = {}  # by origin
        self._random = Random(options.seed)
        self._this_round: set[int] = set()
        self._to_sweep: set[int] = set()
        self._left_by_sweep: set[int] = set()
        self._traps_swept = 0

    @property
    def wants_a_sweep(self) -> bool:
        """Whether a sweep would take pages out of the queue."""
        has_new_trap = len(self._traps.cut_off) > self._traps_swept
        return has_new_trap or (bool(self._to_sweep) and not any(self._waiting.values()))

    @property
    def too_deep(self) -> int:
        return len(self._held)

    @property
    def needs_measures(self) -> bool:
        wanted = self._minds_depth or self._options.order == "best"
        return wanted and self._ledger.counts[State.FETCHED] > 0

    def load(self, measures: Measures, *, revisits: bool) -> PagesByOrigin:
        """Begin on the pages to revisit, or else on the queued ones. Return those that may go."""
        self._frontier.restart(Column(0, measures.incoming))
        self._depths, self._held = Column(UNREACHED, measures.depths), {}
        self._held_at.clear()
        self._waiting, self._left_by_sweep, self._to_sweep = {}, self._to_sweep, set()
        self._traps_swept = len(self._traps.cut_off)
        self._open_level = 0 if self._options.order == "breadth" else self._limit
        self._takes_new_pages = not revisits
        ready: PagesByOrigin = defaultdict(list)
        if self._minds_depth:
            for page_id in self._start_pages:
                self._depths[page_id] = 0
            # The graph has no nodes for redirects, so they get their depths here.
            for from_id, to_id in self._ledger.links_to_redirects():
                self._lower([to_id], self._depths[from_id] + 1, ready)
        for origin, page_ids in self._ledger.waiting(revisits=revisits):
            self._enter(origin, page_ids, ready)
        return ready

    def admit(self, found: Found) -> PagesByOrigin:
        """Return the pages that may now go."""
        ready: PagesByOrigin = defaultdict(list)
        for from_id, to_ids in found.links:
            self._frontier.count_links(to_ids)
            self._lower(to_ids, self._depths[from_id] + 1, ready)
        for from_id, to_id in found.redirects:  # a redirect is no click
            self._frontier.pass_links_on(from_id, to_id)
            self._lower([to_id], self._depths[from_id], ready)
        for page_id, url in found.new if self._takes_new_pages else ():
            self._enter(origin_of(url), [page_id], ready)
        for page_id, url in found.again:
            ready[origin_of(url)].append(page_id)
        return ready

    def open_next_level(self) -> PagesByOrigin:
        """Once all that was let through is done, return the nearest held pages, if any may go."""
        ready: PagesByOrigin = defaultdict(list)
        while self._held_at and not ready:
            level = self._open_level + 1
            if (level := level if level in self._held_at else min(self._held_at)) > self._limit:
                break
            self._open_level = max(self._open_level, level)
            for page_id in self._held_at.pop(level):
                if page_id in self._held:
                    ready[self._held.pop(page_id)].append(page_id)
        return ready

    def open_next_round(self) -> PagesByOrigin:
        """Return some of the pages that wait, so that what they lead to is not left to last."""
        ready: PagesByOrigin = defaultdict(list)
        for origin, pool in self._waiting.items():
            for _ in range(min(_ROUND, len(pool))):
                ready[origin].append(pool.pop())
        self._this_round = {page_id for page_ids in ready.values() for page_id in page_ids}
        return ready

    def take(self, page_ids: list[int]) -> list[Job]:
        """Jobs for pages that the frontier has picked, less those that what was learned holds."""
        return [job for job in self.jobs_for(page_ids) if not (job.page and self._holds(job.page))]

    def _holds(self, page: Known) -> bool:
        if page.state != State.QUEUED:
            return False
        is_dead_end = self._traps.is_dead_end(page.id, page.url)
        is_unwanted = is_dead_end or self._parameters.stripped(page.url) != page.url
        if is_unwanted and page.id not in self._left_by_sweep:
            self._to_sweep.add(page.id)
        elif self._traps.must_wait(page.url) and page.id not in self._this_round:
            pool = self._waiting.setdefault(origin_of(page.url), RandomPool(self._random))
            pool.extend([page.id])
        else:
            return False
        return True

    def split_starts(self, page_ids: list[int]) -> tuple[list[Job], list[int]]:
        """Jobs for the pages on a start URL's way, and the ids of the others."""
        if self._start_pages.keys().isdisjoint(page_ids):
            return [], page_ids
        starts = self.jobs_for([each for each in page_ids if each in self._start_pages])
        return starts, [each for each in page_ids if each not in self._start_pages]

    def jobs_for(self, page_ids: list[int]) -> list[Job]:
        """A stored page that a newer rule turns away stays, but gets no job."""
        return [
            Job(Aim.PAGE, page.url, page, self._validators(page))
            for page in self._ledger.known(page_ids)
            if page.state == State.QUEUED
            or page.id in self._start_pages
            or not self._scope.judge(page.url)
        ]

    def web_of(self, url: str) -> str:
        return self._scope.web_of(url)

    def a_stored_url(self, origin: str) -> str | None:
        """A fetched page of this server that may be requested again."""
        pages = self._ledger.fetched_under(f"{origin}/")
        return next((url for _, url in pages if not self._scope.judge_anywhere(url)), None)

    def _validators(self, page: Known) -> dict[str, str]:
        if self._options.force or (self._options.keep_html and not page.has_html):
            return {}
        headers = {"If-None-Match": page.etag, "If-Modified-Since": page.last_modified}
        return {name: value for name, value in headers.items() if value and value.isprintable()}

    def _enter(self, origin: str, page_ids: list[int], ready: PagesByOrigin) -> None:
        if not self._minds_depth:
            ready[origin] += page_ids
            return
        for page_id in page_ids:
            if (depth := self._depths[page_id]) <= self._open_level:
                ready[origin].append(page_id)
            else:
                self._held[page_id] = origin
                self._held_at[depth].append(page_id)

    def _lower(self, page_ids: list[int], depth: int, ready: PagesByOrigin) -> None:
        """These pages are no deeper than `depth`, which may bring those behind them nearer too."""
        if not self._minds_depth:
            return
        nearer = deque((page_id, depth) for page_id in page_ids if depth < self._depths[page_id])
        while nearer:
            page_id, depth = nearer.popleft()
            if depth >= self._depths[page_id]:
                continue
            self._depths[page_id] = depth
            if page_id in self._held:
                self._enter(self._held.pop(page_id), [page_id], ready)
            if depth <= self._limit:
                if target := self._ledger.one(page_id).redirect_to:
                    nearer.appendleft((target, depth))
                nearer.extend((to_id, depth + 1) for to_id in self._ledger.links_from(page_id))
