"""The links that only one of two graphs has."""

import numpy as np
from numpy.typing import NDArray

from linkgraph.analysis.diff.pairing import Pair, Side
from linkgraph.analysis.graph import NOWHERE, Graph
from linkgraph.store.arrays import Ints
from linkgraph.store.schema import State

Positions = NDArray[np.intp]


def changed_links(pair: Pair) -> tuple[Positions, Positions]:
    """The removed links as positions in the old graph's, and the added in the new graph's."""
    old, new = pair.old, pair.new
    # Both graphs are renumbered alike: as the new nodes, and then the old ones that have no twin.
    new_number = np.arange(len(new.twin), dtype=np.int32)
    spare = np.arange(len(old.twin), dtype=np.int32) + len(new.twin)
    old_number = np.where(old.twin == NOWHERE, spare, old.twin)
    before = _keys(old.site.graph, old_number, _as_targets(old, old_number, new, new_number))
    after = _keys(new.site.graph, new_number, _as_targets(new, new_number, old, old_number))
    removed = _lacking(before, after) & ~pair.undecided[old.site.graph.sources]
    return np.flatnonzero(removed), np.flatnonzero(_lacking(after, before))


def _as_targets(side: Side, numbers: Ints, other: Side, other_numbers: Ints) -> Ints:
    """A URL still queued in one crawl is taken to lead where the other found that it does."""
    queued = side.site.nodes_in(State.QUEUED)
    ends = other.site.graph.node_of[side.other_id[side.site.graph.ids[queued]]]
    targets = numbers.copy()
    targets[queued[ends != NOWHERE]] = other_numbers[ends[ends != NOWHERE]]
    return targets


def _keys(graph: Graph, as_source: Ints, as_target: Ints) -> NDArray[np.int64]:
    return as_source[graph.sources].astype(np.int64) << 32 | as_target[graph.targets]


def _lacking(keys: NDArray[np.int64], others: NDArray[np.int64]) -> NDArray[np.bool_]:
    """Which links the others lack. One that has turned out to be a self-link is no link."""
    known = np.append(np.sort(others), -1)
    lacking: NDArray[np.bool_] = known[np.searchsorted(known[:-1], keys)] != keys
    lacking[keys >> 32 == keys & 0xFFFFFFFF] = False
    return lacking
