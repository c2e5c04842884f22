"""The pages that are still to visit: loading them, and keeping their order as links are found."""

from collections.abc import Callable

from linkgraph.crawl.depth import UNREACHED, Depths
from linkgraph.crawl.frontier import Frontier
from linkgraph.crawl.options import Order
from linkgraph.crawl.pools import Column
from linkgraph.store.ledger import Ledger
from linkgraph.store.schema import State
from linkgraph.web.urls import origin_of

# By page id, as 32-bit integers: each page's depth, with the given value where no path leads,
# and its incoming links.
Measure = Callable[[int], tuple[bytes, bytes]]


class Backlog:
    def __init__(
        self,
        ledger: Ledger,
        frontier: Frontier,
        order: Order,
        depth_limit: int | None,
        admit: Callable[[str, list[int]], None],
        measure: Measure,
    ) -> None:
        self._ledger, self._frontier, self._admit, self._measure = ledger, frontier, admit, measure
        self._order, self._depth_limit = order, depth_limit
        self._depths: Depths | None = None
        self._takes_new_pages = False

    @property
    def too_deep(self) -> int:
        return self._depths.held if self._depths else 0

    def load(self, start_ids: list[int], *, revisits: bool) -> None:
        """Take from the database the pages to revisit, or else those that are queued."""
        needs_depths = self._order == "breadth" or self._depth_limit is not None
        depths = incoming = b""
        if (needs_depths or self._order == "best") and self._ledger.counts[State.FETCHED]:
            depths, incoming = self._measure(UNREACHED)
        self._frontier.restart(Column(0, incoming))
        if needs_depths:
            column = Column(UNREACHED, depths)
            for page_id in start_ids:
                column[page_id] = 0
            by_level = self._order == "breadth"
            self._depths = Depths(self._ledger, column, self._depth_limit, by_level, self._admit)
            # The graph has no nodes for redirects, so they get their depths here.
            for from_id, to_id in self._ledger.links_to_redirects() if depths else ():
                self._depths.linked(from_id, [to_id], clicks=1)
        self._takes_new_pages = not revisits
        for origin, page_ids in self._ledger.waiting(revisits=revisits):
            self._enter(origin, page_ids)

    def add(self, page_id: int, url: str) -> None:
        """A page has just been queued."""
        if self._takes_new_pages:
            self._enter(origin_of(url), [page_id])

    def revisit(self, page_id: int, url: str) -> None:
        self._admit(origin_of(url), [page_id])

    def linked(self, from_id: int, to_ids: list[int]) -> None:
        self._frontier.count_links(to_ids)
        if self._depths:
            self._depths.linked(from_id, to_ids, clicks=1)

    def redirected(self, from_id: int, to_id: int) -> None:
        self._frontier.pass_links_on(from_id, to_id)
        if self._depths:
            self._depths.linked(from_id, [to_id], clicks=0)

    def open_next_level(self) -> bool:
        return self._depths is not None and self._depths.open_next_level()

    def _enter(self, origin: str, page_ids: list[int]) -> None:
        (self._depths.admit if self._depths else self._admit)(origin, page_ids)
