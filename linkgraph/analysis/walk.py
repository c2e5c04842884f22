"""The graph's nodes and links as plain records, a few thousand in memory at a time."""

import sqlite3
from collections.abc import Iterator
from dataclasses import dataclass
from typing import NamedTuple

import numpy as np

from linkgraph.analysis.graph import NOWHERE, Graph
from linkgraph.store.arrays import Ints
from linkgraph.store.reading import page_rows
from linkgraph.store.schema import State

_AT_ONCE = 5000


@dataclass(frozen=True, slots=True)
class Page:
    """A node of the graph: any URL inside the webs that is not a redirect."""

    id: int
    url: str
    title: str | None
    state: State
    status: int | None
    error: str | None
    rank: float
    depth: int | None  # the fewest clicks from a start URL; None if no path leads here
    incoming: int  # how many other pages link here
    outgoing: int  # how many other pages this one links to


class Link(NamedTuple):
    """The URLs at the two ends of a link."""

    source: str
    target: str


class Backlinks:
    """The links sorted by target, for readers that ask about many nodes."""

    def __init__(self, graph: Graph) -> None:
        pairs = np.sort(graph.targets.astype(np.int64) << 32 | graph.sources)
        self._sources = pairs.astype(np.int32)
        self._offsets = np.append(0, np.cumsum(graph.incoming))

    def __getitem__(self, node: int) -> Ints:
        """The nodes that link to this one."""
        return self._sources[self._offsets[node] : self._offsets[node + 1]]


def walk_pages(db: sqlite3.Connection, graph: Graph, nodes: Ints) -> Iterator[Page]:
    """These nodes in the order given, less any that a running crawl has since deleted."""
    for first in range(0, len(nodes), _AT_ONCE):
        batch = nodes[first : first + _AT_ONCE]
        ids = graph.ids[batch].tolist()
        columns = (graph.depths, graph.incoming, graph.outgoing)
        counts = zip(*(column[batch].tolist() for column in columns), strict=True)
        counts_of = dict(zip(ids, counts, strict=True))
        for row in page_rows(db, ids):
            depth, incoming, outgoing = counts_of[row.id]
            yield Page(
                row.id,
                row.url,
                row.title,
                State(row.state),
                row.status,
                row.error,
                row.new_rank,
                None if depth == NOWHERE else depth,
                incoming,
                outgoing,
            )


def walk_links(graph: Graph) -> Iterator[tuple[int, int]]:
    """Every link, as the page ids of its two ends."""
    for first in range(0, len(graph.sources), _AT_ONCE):
        batch = slice(first, first + _AT_ONCE)
        sources, targets = graph.ids[graph.sources[batch]], graph.ids[graph.targets[batch]]
        yield from zip(sources.tolist(), targets.tolist(), strict=True)
