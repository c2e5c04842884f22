"""Exactly what one new link does to its target's rank, without ranking again.

Let visits[a, b] be how often a surfer who starts on b is on a before the first random jump. That
matrix is (I − damping × S)⁻¹, where column b of S spreads page b over its links. A new link from
s to t changes only column s, so the Sherman–Morrison formula gives the gain of t:

    rank[s] × (damping × visits[t, t] − visits[t, s])
    ─────────────────────────────────────────────────────
    outgoing[s] + visits[s, s] − damping × visits[s, t]

One solve on the reversed graph gives visits[t, ·], and one on the graph visits[·, t]. Only
visits[s, s] takes a solve for each source; but it is at least 1, which bounds every gain from
above at once, so only the few sources that might be among the best need theirs.
"""

from collections.abc import Callable
from dataclasses import dataclass, replace

import numpy as np

from linkgraph.analysis.ranking import Surfer
from linkgraph.analysis.whatif import Edits, edited_graph
from linkgraph.store.arrays import Floats

_TOLERANCE = 1e-11
# Visits grow without bound as damping nears 1. Past this the graph is ranked for each link.
_MOST_DAMPING = 0.99
_NUMBERS_AT_ONCE = 10_000_000


@dataclass(frozen=True, eq=False)
class LinkGains:
    """What new links to one target are worth, each on its own."""

    at_most: Floats  # for each source, a gain that its link cannot exceed
    exact: Callable[[list[int]], Floats]  # the gain from each of some sources


def link_gains(surfer: Surfer, ranks: Floats, target: int) -> LinkGains:
    """The gains hold for every source but the target and those that already link to it."""
    damping, outgoing = surfer.damping, surfer.graph.outgoing
    if damping > _MOST_DAMPING:
        return LinkGains(
            np.full(len(ranks), np.inf),
            lambda sources: np.array([_reranked(surfer, ranks, s, target) for s in sources]),
        )
    to_target = _visits_to(surfer, ranks, target)
    from_target = _visits_from(surfer, ranks, [target])[:, 0]
    numerator = np.maximum(ranks * (damping * to_target[target] - to_target), 0)

    def exact(sources: list[int]) -> Floats:
        returns = _returns(surfer, ranks, sources)
        denominator: Floats = outgoing[sources] + returns - damping * from_target[sources]
        return np.asarray(numerator[sources] / denominator)

    # No one is on s more often than a surfer who starts there.
    least_returns = np.maximum(1, from_target)
    return LinkGains(numerator / (outgoing + least_returns - damping * from_target), exact)


def _reranked(surfer: Surfer, ranks: Floats, source: int, target: int) -> float:
    graph = edited_graph(surfer.graph, Edits(added=[(source, target)]))
    return float(replace(surfer, graph=graph).exact_ranks(ranks)[target] - ranks[target])


def _returns(surfer: Surfer, ranks: Floats, nodes: list[int]) -> Floats:
    """visits[n, n] for some nodes, solving for as many together as memory allows."""
    step = max(1, _NUMBERS_AT_ONCE // len(ranks))
    groups = (nodes[first : first + step] for first in range(0, len(nodes), step))
    return np.concatenate(
        [_visits_from(surfer, ranks, group)[group].diagonal() for group in groups]
    )


def _visits_from(surfer: Surfer, ranks: Floats, starts: list[int]) -> Floats:
    """visits[·, s], a column for each start."""
    graph, damping = surfer.graph, surfer.damping
    share = _share_of_each_link(surfer)[:, np.newaxis]
    incoming, landing, dead_ends = graph.matrix.T, surfer.landing, graph.outgoing == 0
    columns = np.arange(len(starts))

    def step(visits: Floats) -> Floats:
        new: Floats = np.asarray(incoming @ (visits * share))
        new += np.outer(landing, damping * visits[dead_ends].sum(axis=0))
        new[starts, columns] += 1
        return new

    # Each column sums to 1 / (1 − damping). Starting with that sum saves many steps.
    guess = ranks / len(ranks) / (1 - damping)
    return _fixed_point(step, np.outer(guess, np.ones(len(starts))))


def _visits_to(surfer: Surfer, ranks: Floats, target: int) -> Floats:
    """visits[target, ·]: the same walk, along the links backwards."""
    graph, damping = surfer.graph, surfer.damping
    share, dead_ends = _share_of_each_link(surfer), graph.outgoing == 0
    # A surfer who starts with a jump visits the target in proportion to its rank.
    after_a_jump = ranks[target] / len(ranks) / (1 - damping)

    def step(visits: Floats) -> Floats:
        new: Floats = np.asarray(graph.matrix @ visits) * share
        new[dead_ends] = damping * after_a_jump
        new[target] += 1
        return new

    return _fixed_point(step, np.full(len(ranks), after_a_jump))


def _share_of_each_link(surfer: Surfer) -> Floats:
    return surfer.damping / np.maximum(surfer.graph.outgoing, 1)


def _fixed_point(step: Callable[[Floats], Floats], values: Floats) -> Floats:
    """Each step shrinks the error by the damping at least, so this ends."""
    while True:
        values, before = step(values), values
        if np.abs(values - before).max() <= _TOLERANCE:
            return values
