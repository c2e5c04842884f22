"""Holding back pages that are too many clicks from a start URL.

A page's depth only ever falls: when a shorter path appears it is passed on through the stored
links. So the pages fetched within a limit are the same in any order, and across runs.
"""

from collections import defaultdict, deque
from collections.abc import Callable

from linkgraph.crawl.pools import Column
from linkgraph.store.ledger import Ledger

UNREACHED = 2**31 - 2  # no link leads here, as for a page from a sitemap


class Depths:
    """Lets pages through to `release` when they are within the open level."""

    def __init__(
        self,
        ledger: Ledger,
        depths: Column,
        limit: int | None,
        level_by_level: bool,
        release: Callable[[str, list[int]], None],
    ) -> None:
        self._ledger, self._depths, self._release = ledger, depths, release
        self._limit = UNREACHED if limit is None else min(limit, UNREACHED - 1)
        self._open_level = 0 if level_by_level else self._limit
        self._held: dict[int, str] = {}  # each page's origin
        self._held_at: defaultdict[int, list[int]] = defaultdict(list)

    @property
    def held(self) -> int:
        return len(self._held)

    def admit(self, origin: str, page_ids: list[int]) -> None:
        within = []
        for page_id in page_ids:
            depth = self._depths[page_id]
            if depth <= self._open_level:
                within.append(page_id)
            else:
                self._held[page_id] = origin
                self._held_at[depth].append(page_id)
        if within:
            self._release(origin, within)

    def linked(self, from_id: int, to_ids: list[int], clicks: int) -> None:
        """Note links, which take one click, or a redirect, which takes none."""
        depth = self._depths[from_id] + clicks
        nearer = deque((to_id, depth) for to_id in to_ids if depth < self._depths[to_id])
        while nearer:
            page_id, depth = nearer.popleft()
            if depth >= self._depths[page_id]:
                continue
            self._depths[page_id] = depth
            if page_id in self._held:
                self.admit(self._held.pop(page_id), [page_id])
            if depth <= self._limit:
                if target := self._ledger.one(page_id).redirect_to:
                    nearer.appendleft((target, depth))
                nearer.extend((to_id, depth + 1) for to_id in self._ledger.links_from(page_id))

    def open_next_level(self) -> bool:
        """Once all that was let through is done, let the nearest held pages go, if any may."""
        while self._held_at:
            level = self._open_level + 1
            if (level := level if level in self._held_at else min(self._held_at)) > self._limit:
                break
            self._open_level = max(self._open_level, level)
            if page_ids := [each for each in self._held_at.pop(level) if each in self._held]:
                for page_id in page_ids:
                    self._release(self._held.pop(page_id), [page_id])
                return True
        return False
