"""The one graph that every reader uses, and the only place that resolves redirects.

Its nodes are all pages but redirects, numbered from 0 in order of page id. A link to a redirect
counts for the page at the end of the chain; duplicates and self-links are then dropped.
"""

from __future__ import annotations

import sqlite3
from dataclasses import dataclass, replace
from functools import cached_property
from typing import TYPE_CHECKING

import numpy as np
from numpy.typing import NDArray

from linkgraph.store.arrays import STATES, Floats, Ints, PageArrays, read_links, read_pages
from linkgraph.store.database import reading
from linkgraph.store.schema import State

if TYPE_CHECKING:
    from scipy.sparse import csr_array

NOWHERE = -1


@dataclass(frozen=True, eq=False)
class Graph:
    """Nodes and links. Link `k` runs from `sources[k]` to `targets[k]`, sorted by both."""

    ids: Ints  # the page id of each node
    states: NDArray[np.int8]  # for each node, a position in STATES
    node_of: Ints  # by page id: the node that it is or redirects to, or NOWHERE
    starts: Ints  # the nodes of the start URLs
    sources: Ints
    targets: Ints

    def __len__(self) -> int:
        return len(self.ids)

    def in_state(self, state: State) -> NDArray[np.bool_]:
        return np.equal(self.states, STATES.index(state))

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
        from scipy.sparse import csr_array  # slow to import, and many readers do without

        ones = np.ones(len(self.targets))
        return csr_array((ones, self.targets, self.offsets), shape=(len(self), len(self)))

    @cached_property
    def depths(self) -> Ints:
        """The fewest clicks from a start URL to each node, or NOWHERE."""
        return self.search_from(self.starts)[0]

    def links_from(self, node: int) -> Ints:
        return self.targets[self.offsets[node] : self.offsets[node + 1]]

    def links_to(self, node: int) -> Ints:
        return self.sources[np.flatnonzero(self.targets == node)]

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
        if not ((later > earlier) | (later == earlier) & (targets[1:] > targets[:-1])).all():
            # A stable sort is quick on links that are nearly in order, as stored ones are.
            pairs = np.sort(sources.astype(np.int64) << 32 | targets, kind="stable")
            pairs = pairs[np.diff(pairs, prepend=-1) != 0]
            sources, targets = (pairs >> 32).astype(np.int32), pairs.astype(np.int32)
        return replace(self, sources=sources, targets=targets)

    def by_page_id(self, values: Floats, default: float) -> Floats:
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
        node_of = own_node[_chain_ends(pages, is_redirect)]
        sources, targets = read_links(db, own_node, node_of)
        start_ids = [page_id for (page_id,) in db.execute("SELECT page_id FROM Starts")]
    starts = np.array(sorted(set(node_of.take(start_ids, mode="clip")) - {NOWHERE}), dtype=np.int32)
    as_stored = Graph(ids, pages.states[ids], node_of, starts, sources, targets)
    return as_stored.with_links(sources, targets)


def _chain_ends(pages: PageArrays, is_redirect: NDArray[np.bool_]) -> Ints:
    """For each page id, the id where its redirects end. One spare id at the end is no page."""
    spare = len(pages.states)
    ends = np.arange(spare + 1, dtype=np.int32)
    redirects = np.flatnonzero(is_redirect)
    ends[redirects] = np.minimum(pages.redirect_to[redirects], spare)
    # Each round doubles the hops taken. A loop ends on a redirect, which is no node.
    for _ in range(len(redirects).bit_length()):
        ends[redirects] = ends[ends[redirects]]
    return ends
