"""PageRank, by power iteration. Ranks average 1.0."""

from collections.abc import Iterator
from dataclasses import dataclass
from itertools import count

import numpy as np

from linkgraph.analysis.graph import Graph
from linkgraph.errors import LinkgraphError
from linkgraph.store.arrays import Floats, Ints

TOLERANCE = 1e-9
_STALLED_ITERATIONS = 1000
# Rounding alone moves ranks by about this much, so a smaller change cannot be waited for.
_ROUNDING = 1e-15


@dataclass(frozen=True, eq=False)
class Iteration:
    number: int
    ranks: Floats
    change: float  # the average absolute change of a page's rank


def iterate(
    graph: Graph, ranks: Floats, damping: float, jump: Floats | None = None
) -> Iterator[Iteration]:
    """Yield each step from `ranks`, without end.

        new[p] = damping × Σ rank[q] / outgoing[q]  +  jump[p] × (all the rest)

    The sum is over the pages q that link to p. The rest is what no link carries: 1 − damping of
    every rank, and the whole rank of a page with no links. `jump` sums to 1, and is even if None.
    """
    from linkgraph.analysis.flow import flow_along  # scipy is slow to import

    pages = len(graph)
    share = damping / np.maximum(graph.outgoing, 1)
    follow_links = flow_along(graph)
    for number in count(1):
        new = follow_links(ranks * share)
        rest = max(pages - new.sum(), 0.0)
        new += rest / pages if jump is None else rest * jump
        change = new - ranks
        yield Iteration(number, new, float(np.abs(change, out=change).mean()))
        ranks = new


def until_settled(
    steps: Iterator[Iteration], damping: float, tolerance: float = TOLERANCE
) -> Iterator[Iteration]:
    """Pass on steps until the ranks are within `tolerance` a page, on average, of their limit.

    Each step shrinks the distance to the limit by at least `damping`, so what is left is at most
    change × damping / (1 − damping). With no damping there is no such bound: the ranks must stop
    moving altogether, and on some graphs they swing for ever.
    """
    milestone = None  # the last step that made real headway
    for step in steps:
        yield step
        if step.change * damping <= tolerance * (1 - damping) or step.change <= _ROUNDING:
            return
        if milestone is None or step.change < 0.99 * milestone.change:
            milestone = step
        elif step.number > milestone.number + _STALLED_ITERATIONS:
            if step.change < 1000 * _ROUNDING:
                return
            raise LinkgraphError(
                f"The ranks do not settle with damping {damping:g}. "
                "Use a lower --damping, or ask for a number of --iterations."
            )


def settled_ranks(
    graph: Graph,
    damping: float,
    jump: Floats | None = None,
    start: Floats | None = None,
    tolerance: float = TOLERANCE,
) -> Floats:
    """The limit of the iteration. A `start` near it saves steps."""
    ranks = np.ones(len(graph)) if start is None else averaging_one(start)
    for step in until_settled(iterate(graph, ranks, damping, jump), damping, tolerance):
        ranks = step.ranks
    return ranks


def averaging_one(ranks: Floats) -> Floats:
    """Stored ranks as a place to start: a crawl since may have added or removed rank."""
    mean = float(ranks.mean())
    if not (np.isfinite(mean) and mean > 0 and ranks.min() >= 0):
        return np.ones(len(ranks))
    return ranks if abs(mean - 1) < 1e-12 else ranks / mean


def jump_to(graph: Graph, nodes: Ints) -> Floats | None:
    """The `jump` of a surfer who always starts again from one of these nodes, if any."""
    if not len(nodes):
        return None
    jump = np.zeros(len(graph))
    jump[nodes] = 1
    return jump / np.count_nonzero(jump)


def best_first(scores: Floats, most: int | None = None) -> Ints:
    """The nodes with the highest scores, best first, ties by id."""
    nodes = np.arange(len(scores), dtype=np.int32)
    if most is not None and 0 < most < len(scores):
        nodes = nodes[scores >= np.partition(scores, -most)[-most]]
    return nodes[np.argsort(-scores[nodes], kind="stable")][:most]
