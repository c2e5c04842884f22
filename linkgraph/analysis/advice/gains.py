"""Exactly what one new link does to its target's rank, without ranking again.

Let visits[a, b] be how often a surfer who starts on b is on a before the first random jump. That
matrix is (I − damping × S)⁻¹, where column b of S spreads page b over its links. A new link from
s to t changes only column s, so the Sherman–Morrison formula gives the gain of t:

    rank[s] × (damping × visits[t, t] − visits[t, s])
    ─────────────────────────────────────────────────────
    outgoing[s] + visits[s, s] − damping × visits[s, t]

One solve on the reversed graph gives visits[t, ·], and so the top line for every source at once.
The bottom line is at least outgoing[s] + 1 − damping², which bounds every gain from above. Only
the few sources that might be among the best then need their own column of visits.
"""

from collections.abc import Callable
from dataclasses import replace

import numpy as np

from linkgraph.analysis.advice.whatif import Edits, NodePair, edited_graph
from linkgraph.analysis.rank import Surfer
from linkgraph.store.arrays import Floats

_TOLERANCE = 1e-11
# Visits grow without bound as damping nears 1. Past this the graph is ranked for each link.
_MOST_DAMPING = 0.99
_NUMBERS_AT_ONCE = 12_000_000
_MOST_COLUMNS = 64
_MOST_STEPS = 5000  # only a guard: even _MOST_DAMPING settles in about 3,000


def greatest_gains(surfer: Surfer, ranks: Floats, target: int) -> Floats:
    """For each node, a gain that a new link from there to the target cannot exceed."""
    damping = surfer.damping
    if damping > _MOST_DAMPING:
        return np.full(len(ranks), np.inf)
    visits = _visits_to(surfer, ranks, target)
    top_line = ranks * (damping * visits[target] - visits + _TOLERANCE / (1 - damping))
    return np.asarray(top_line / (surfer.graph.outgoing + 1 - damping**2))


def exact_gains(surfer: Surfer, ranks: Floats, links: list[NodePair]) -> list[float]:
    """What each new link, on its own, adds to the rank of its target."""
    damping, outgoing = surfer.damping, surfer.graph.outgoing
    if damping > _MOST_DAMPING:
        return [_reranked(surfer, ranks, link) for link in links]
    gains = []
    step = max(1, min(_MOST_COLUMNS, _NUMBERS_AT_ONCE // len(ranks)) // 2)
    for group in (links[first : first + step] for first in range(0, len(links), step)):
        nodes = sorted({node for link in group for node in link})
        visits = _visits_from(surfer, ranks, nodes)[nodes]
        for source, target in group:
            s, t = nodes.index(source), nodes.index(target)
            top_line = ranks[source] * max(damping * visits[t, t] - visits[t, s], 0)
            bottom_line = outgoing[source] + visits[s, s] - damping * visits[s, t]
            gains.append(float(top_line / bottom_line))
    return gains


def _reranked(surfer: Surfer, ranks: Floats, link: NodePair) -> float:
    graph = edited_graph(surfer.graph, Edits(added=[link]))
    return float((replace(surfer, graph=graph).settle(ranks) - ranks)[link[1]])


def _visits_from(surfer: Surfer, ranks: Floats, starts: list[int]) -> Floats:
    """visits[·, s], a column for each start."""
    graph, damping = surfer.graph, surfer.damping
    share = surfer.share[:, np.newaxis]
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
    share, dead_ends = surfer.share, graph.outgoing == 0
    # A surfer who starts with a jump visits the target in proportion to its rank.
    after_a_jump = ranks[target] / len(ranks) / (1 - damping)

    def step(visits: Floats) -> Floats:
        new: Floats = np.asarray(graph.matrix @ visits) * share
        new[dead_ends] = damping * after_a_jump
        new[target] += 1
        return new

    return _fixed_point(step, np.full(len(ranks), after_a_jump))


def _fixed_point(step: Callable[[Floats], Floats], values: Floats) -> Floats:
    """Repeat a step until the values stop moving."""
    for _ in range(_MOST_STEPS):
        values, before = step(values), values
        if np.abs(values - before).max() <= _TOLERANCE:
            break
    return values
