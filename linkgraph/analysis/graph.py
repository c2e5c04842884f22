"""The one graph that every reader uses, and the only place that resolves redirects.

Its nodes are all pages but redirects, numbered from 0 in order of page id. A link to a redirect
counts for the page at the end of the chain, and so does a link from a copy; duplicates and
self-links are then dropped.
"""

import sqlite3
from collections.abc import Iterator, Sequence
from dataclasses import dataclass, field, replace
from functools import cached_property

import numpy as np
from numpy.typing import NDArray
lazy from scipy.sparse import csr_array

from linkgraph.store.arrays import STATES, Floats, Ints, Longs, Mask, read_links, read_pages
from linkgraph.store.database import reading
from linkgraph.store.schema import State

NOWHERE = -1
_LINKS_AT_ONCE = 5000


@dataclass(frozen=True, eq=False)
class Graph:
    """Nodes and links. Link `k` runs from `sources[k]` to `targets[k]`, sorted by both."""

    ids: Ints  # the page id of each node
    states: NDArray[np.int8]  # for each node, a position in STATES
    node_of: Ints  # by page id: the node that it is or redirects to, or NOWHERE
    starts: Ints  # the nodes of the start URLs
    sources: Ints
    targets: Ints
    redirect_to: dict[int, int] = field(default_factory=dict)  # by page id: the next hop, or 0

    def __len__(self) -> int:
        return len(self.ids)

    def in_state(self, state: State) -> Mask:
        return np.equal(self.states, STATES.index(state))

    def nodes_in(self, state: State) -> Ints:
        return nodes_where(self.in_state(state))

    def nodes_of(self, page_ids: Sequence[int]) -> Ints:
        """The distinct nodes that these pages are or redirect to, in order."""
        nodes = self.node_of.take(np.array(page_ids, dtype=np.intp), mode="clip")
        return np.unique(nodes[nodes != NOWHERE])

    @cached_property
    def incoming(self) -> NDArray[np.intp]:
        """How many other nodes link to each node."""
        return np.bincount(self.targets, minlength=len(self))

    @cached_property
    def offsets(self) -> Ints:
        """The links from node `n` are those from `offsets[n]` up to `offsets[n + 1]`."""
        nodes = np.arange(len(self) + 1, dtype=np.int32)
        return np.searchsorted(self.sources, nodes).astype(np.int32)

    @cached_property
    def outgoing(self) -> Ints:
        """How many other nodes each node links to."""
        return np.diff(self.offsets)

    @cached_property
    def matrix(self) -> csr_array[np.float64]:
        """`matrix[a, b]` is 1 where `a` links to `b`."""
        ones = np.ones(len(self.targets))
        return csr_array((ones, self.targets, self.offsets), shape=(len(self), len(self)))

    @cached_property
    def depths(self) -> Ints:
        """The fewest clicks from a start URL to each node, or NOWHERE."""
        return self.search_from(self.starts)[0]

    @cached_property
    def reversed(self) -> Graph:
        """With every link turned round. For many nodes, its `links_from` beats `links_to`."""
        return self._with_keys(np.sort(link_keys(self.targets, self.sources)))

    def links_from(self, node: int) -> Ints:
        return self.targets[self.offsets[node] : self.offsets[node + 1]]

    def links_to(self, node: int) -> Ints:
        return self.sources[np.flatnonzero(self.targets == node)]

    def links_by_id(self) -> Iterator[tuple[int, int]]:
        """Every link, as the page ids of its two ends."""
        for first in range(0, len(self.sources), _LINKS_AT_ONCE):
            batch = slice(first, first + _LINKS_AT_ONCE)
            sources, targets = self.ids[self.sources[batch]], self.ids[self.targets[batch]]
            yield from zip(sources.tolist(), targets.tolist(), strict=True)

    def search_from(self, roots: Ints) -> tuple[Ints, Ints]:
        """Breadth-first: each node's clicks from a root, and the node before it on that path."""
        clicks = np.full(len(self), NOWHERE, dtype=np.int32)
        previous = clicks.copy()
        level, distance = roots, 0
        while len(level):
            clicks[level] = distance
            counts = self.outgoing[level]
            skipped = self.offsets[level] - (np.cumsum(counts) - counts)
            links = np.repeat(skipped, counts) + np.arange(counts.sum())
            links = links[clicks[self.targets[links]] == NOWHERE]
            sources, targets = self.sources[links], self.targets[links]
            previous[targets] = sources
            # Of several links to a node one was written last, so this lists each node once.
            level, distance = targets[previous[targets] == sources], distance + 1
        return clicks, previous

    def with_links(self, sources: Ints, targets: Ints) -> Graph:
        """The same nodes with other links, in any order. Links to or from NOWHERE are dropped."""
        keep = (sources != targets) & (sources != NOWHERE) & (targets != NOWHERE)
        if not keep.all():
            sources, targets = sources[keep], targets[keep]
        earlier, later = sources[:-1], sources[1:]
        if ((later > earlier) | (later == earlier) & (targets[1:] > targets[:-1])).all():
            return replace(self, sources=sources, targets=targets)
        # A stable sort is quick on links that are nearly in order, as stored ones are.
        keys = np.sort(link_keys(sources, targets), kind="stable")
        return self._with_keys(keys[np.diff(keys, prepend=-1) != 0])

    def _with_keys(self, keys: Longs) -> Graph:
        return replace(self, sources=(keys >> 32).astype(np.int32), targets=keys.astype(np.int32))

    def by_page_id(self, values: Floats | Longs, default: float) -> Floats:
        """Values for each node, laid out by page id."""
        laid_out = np.full(len(self.node_of), default, dtype=np.float64)
        laid_out[self.ids] = values
        return laid_out


def load_graph(db: sqlite3.Connection) -> Graph:
    with reading(db):
        pages = read_pages(db)
        is_redirect = pages.states == STATES.index(State.REDIRECT)
        ids = np.flatnonzero((pages.states >= 0) & ~is_redirect).astype(np.int32)
        own_node = np.full(len(pages.states) + 1, NOWHERE, dtype=np.int32)
        own_node[ids] = np.arange(len(ids))
        node_of = own_node.copy()  # one spare id at its end is no page
        ends = [follow(pages.redirect_to, page_id)[-1] for page_id in pages.redirect_to]
        node_of[list(pages.redirect_to)] = own_node.take(np.array(ends, dtype=np.intp), mode="clip")
        sources, targets = read_links(db, node_of)
        start_ids = [page_id for (page_id,) in db.execute("SELECT page_id FROM Starts")]
    starts = np.array(sorted(set(node_of.take(start_ids, mode="clip")) - {NOWHERE}), dtype=np.int32)
    as_stored = Graph(ids, pages.states[ids], node_of, starts, sources, targets, pages.redirect_to)
    return as_stored.with_links(sources, targets)


def follow(redirect_to: dict[int, int], page_id: int) -> list[int]:
    """The page ids from a redirect on: each hop, and then where they end.

    That is 0 if they leave the webs. A loop ends on a redirect, which is no node.
    """
    hops: dict[int, None] = {}
    while page_id in redirect_to and page_id not in hops:
        hops[page_id] = None
        page_id = redirect_to[page_id]
    return [*hops, page_id]


def link_keys(sources: Ints, targets: Ints) -> Longs:
    """Each link as one number, so that links can be sorted and compared."""
    return sources.astype(np.int64) << 32 | targets


def nodes_where(chosen: Mask) -> Ints:
    return np.flatnonzero(chosen).astype(np.int32)
