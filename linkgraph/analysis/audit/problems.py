"""What a check yields."""

from collections.abc import Iterable
from dataclasses import dataclass

import numpy as np

from linkgraph.analysis.audit.findings import Kind
from linkgraph.store.arrays import Ints

NO_NODES: Ints = np.empty(0, dtype=np.int32)


@dataclass(frozen=True, slots=True, eq=False)
class Problem:
    """A finding in its compact form, before it is ordered and listed."""

    kind: Kind
    url: str
    detail: str
    sources: Ints  # the nodes that link there
    to_edit: Ints  # the nodes that must change to mend it. Their ranks add up to its importance
    also: tuple[str, ...] = ()  # the other URLs that it is about
    # What it has in common with its repeats on other pages, worded as the detail for them all.
    repeat: str | None = None
    referrers: tuple[str, ...] = ()  # what leads there and is no node, such as a sitemap
    rank: float | None = None  # its importance, if no node of this crawl gives that
    suggestion: str | None = None
    is_start: bool = False

    @property
    def urls(self) -> tuple[str, ...]:
        return self.url, *self.also


def union(groups: Iterable[Ints | list[int]]) -> Ints:
    return np.unique(np.concatenate([NO_NODES, *groups], dtype=np.int32, casting="unsafe"))
