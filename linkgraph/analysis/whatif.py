"""Ranks and depths as they would be after adding links, removing links and dropping pages."""

from dataclasses import dataclass, field, replace
from functools import cached_property

import numpy as np
from numpy.typing import NDArray

from linkgraph.analysis.graph import NOWHERE, Graph
from linkgraph.analysis.rank import best_first
from linkgraph.analysis.ranking import Surfer
from linkgraph.errors import UsageError
from linkgraph.store.arrays import Floats, Ints

Link = tuple[int, int]

# Ranks closer than this are equal: the iteration cannot tell them apart.
_NOISE = 1e-9


@dataclass(frozen=True)
class Edits:
    """Changes to the graph, by node."""

    added: list[Link] = field(default_factory=list)
    removed: list[Link] = field(default_factory=list)
    dropped: list[int] = field(default_factory=list)

    @property
    def named(self) -> list[int]:
        ends = [node for link in self.added + self.removed for node in reversed(link)]
        return list(dict.fromkeys(ends + self.dropped))


@dataclass(frozen=True, eq=False)
class Outcome:
    """Each array is by node of the graph as it is now. A dropped page has rank 0 afterwards."""

    before: Floats
    after: Floats
    depth_before: Ints
    depth_after: Ints
    kept: NDArray[np.bool_]

    @cached_property
    def change(self) -> Floats:
        change = self.after - self.before
        return np.where(np.abs(change) > _NOISE, change, 0.0)

    @cached_property
    def unreachable(self) -> NDArray[np.bool_]:
        """The pages that can be reached from a start URL now, and no longer could."""
        return (self.depth_before > NOWHERE) & (self.depth_after < 0) & self.kept

    @cached_property
    def deeper(self) -> NDArray[np.bool_]:
        return (self.depth_before > NOWHERE) & (self.depth_after > self.depth_before)

    def worth_listing(self, named: list[int], limit: int | None) -> Ints:
        """The named pages, then up to `limit` each that gain, lose, are cut off and sink deeper."""
        listed = np.zeros(len(self.before), dtype=np.bool_)
        size = np.abs(self.change)
        for group in (self.change > 0, self.change < 0, self.unreachable, self.deeper):
            nodes = np.setdiff1d(np.flatnonzero(group), named, assume_unique=True)
            listed[nodes[best_first(size[nodes], limit)]] = True
        others = np.flatnonzero(listed)
        return np.concatenate([named, others[best_first(self.change[others])]]).astype(np.int32)


def what_if(graph: Graph, surfer: Surfer, ranks: Floats, edits: Edits) -> Outcome:
    """Rank the edited graph. Depth follows every link, and rank those that the surfer counts."""
    kept = np.full(len(graph), True)
    kept[edits.dropped] = False
    if not kept.any():
        raise UsageError("That drops every page. Keep at least one.")
    jump = surfer.jump
    if jump is not None:
        if not jump[kept].any():
            raise UsageError(
                "That drops every page that the ranks start from. Keep one, or run sprank.py "
                "without --from."
            )
        jump = jump[kept] / jump[kept].sum()
    edited = edited_graph(graph, edits)
    counted = edited if surfer.graph is graph else edited_graph(surfer.graph, edits)
    after = np.zeros(len(graph))
    after[kept] = Surfer(counted, surfer.damping, jump).exact_ranks(ranks[kept])
    depths = np.full(len(graph), NOWHERE, dtype=np.int32)
    depths[kept] = edited.depths
    return Outcome(ranks, after, graph.depths, depths, kept)


def edited_graph(graph: Graph, edits: Edits) -> Graph:
    """The graph after the edits. The nodes after a dropped one move up."""
    sources, targets = _edited_links(graph, edits)
    if not edits.dropped:
        return graph.with_links(sources, targets)
    kept = np.delete(np.arange(len(graph)), edits.dropped)
    # The spare place at the end is where NOWHERE, which is -1, looks itself up.
    moved = np.full(len(graph) + 1, NOWHERE, dtype=np.int32)
    moved[kept] = np.arange(len(kept))
    starts = moved[graph.starts]
    nodes = replace(
        graph,
        ids=graph.ids[kept],
        states=graph.states[kept],
        node_of=moved[graph.node_of],
        starts=starts[starts != NOWHERE],
    )
    return nodes.with_links(moved[sources], moved[targets])


def _edited_links(graph: Graph, edits: Edits) -> tuple[Ints, Ints]:
    """New links go in at their sorted places, which saves sorting millions of links again."""

    def place(source: int, target: int) -> int:
        return int(graph.offsets[source] + np.searchsorted(graph.links_from(source), target))

    stays = np.full(len(graph.targets), True)
    stays[[place(s, t) for s, t in edits.removed if t in graph.links_from(s)]] = False
    added = sorted(edits.added)
    places = [place(*link) for link in added]
    stays = np.insert(stays, places, True)
    return (
        np.insert(graph.sources, places, [source for source, _ in added])[stays],
        np.insert(graph.targets, places, [target for _, target in added])[stays],
    )


def positions(ranks: Floats, of: Floats) -> list[int]:
    """The place of some ranks among all, from 1. Equal ranks share a place."""
    higher = len(ranks) - np.searchsorted(np.sort(ranks), of + _NOISE, side="right")
    return [int(count) + 1 for count in higher]
