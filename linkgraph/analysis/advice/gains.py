"""Exactly what new links do to ranks, without ranking again.

Let visits[a, b] be how often a surfer who starts on b is on a before the first random jump. That
matrix is (I − damping × S)⁻¹, where column b of S spreads page b over its links. A new link from
s to t changes only column s, so the Sherman–Morrison formula gives the gain of t:

    rank[s] × (damping × visits[t, t] − visits[t, s])
    ─────────────────────────────────────────────────────
    outgoing[s] + visits[s, s] − damping × visits[s, t]

One solve on the reversed graph gives the top line for every source at once. The bottom line is
close to outgoing[s] + 1, which gives an estimate to shortlist by. Only the links on the shortlist
then need their own columns of visits.
"""

from collections import defaultdict
from collections.abc import Callable, Iterator
from dataclasses import replace
from itertools import chain

import numpy as np

from linkgraph.analysis.advice.whatif import Edits, NodePair, edited_graph
from linkgraph.analysis.rank import Surfer
from linkgraph.analysis.site import CurrentRanks
from linkgraph.store.arrays import Floats, Ints, Longs
from linkgraph.store.reading import chunks

_TOLERANCE = 1e-11
# Visits grow without bound as damping nears 1. Past this, links are compared at this damping, and
# the graph is ranked again for each exact figure.
_MOST_DAMPING = 0.99
_NUMBERS_AT_ONCE = 12_000_000
_MOST_COLUMNS = 32
_MOST_STEPS = 5000  # only a guard: even _MOST_DAMPING settles in about 3,000


def estimated_gains(
    current: CurrentRanks, sources: Ints, targets: Ints, weights: Floats | None = None
) -> Floats:
    """About what each link adds to a weighted sum of ranks or, with no weights, what it carries."""
    surfer, ranks = _damped(current)
    passed = np.full(len(sources), surfer.damping)
    if weights is not None:
        visits = _visits_to(surfer, ranks, weights)
        passed = surfer.damping * visits[targets] - visits[sources] + weights[sources]
    return np.asarray(ranks[sources] * passed / (surfer.graph.outgoing[sources] + 1))


def exact_gains(current: CurrentRanks, links: list[NodePair]) -> list[float]:
    """What each new link, on its own, adds to the rank of its target."""
    surfer, ranks = current
    damping, outgoing = surfer.damping, surfer.graph.outgoing
    if damping > _MOST_DAMPING:
        return [float((ranks_with(current, [link]) - ranks)[link[1]]) for link in links]
    # Of each column, only the few entries that some link needs are kept.
    asked: dict[int, set[int]] = defaultdict(set)
    for link in links:
        for node in link:
            asked[node].update(link)
    visits = {
        (node, start): column[node]
        for start, column in _visits_from(surfer, ranks, list(asked))
        for node in asked[start]
    }
    gains = []
    for s, t in links:
        top_line = ranks[s] * max(damping * visits[t, t] - visits[t, s], 0)
        gains.append(float(top_line / (outgoing[s] + visits[s, s] - damping * visits[s, t])))
    return gains


def ranks_with(current: CurrentRanks, links: list[NodePair]) -> Floats:
    graph = edited_graph(current.surfer.graph, Edits(added=links))
    return replace(current.surfer, graph=graph).settle(current.ranks)


class JointGains:
    """What any set of some candidate links adds to a weighted sum of ranks.

    Only the visits between the pages at their ends matter. These form a small table, with the
    ranks as one more column and the weighted sums as one more row. Woodbury's identity, which is
    the formula above for several sources at once, gives the table after some links are added.
    """

    def __init__(self, current: CurrentRanks, links: list[NodePair], weights: Floats) -> None:
        surfer, ranks = _damped(current)
        nodes, ends = np.unique(links, return_inverse=True)
        self._sources, self._targets = ends.reshape(-1, 2).T
        self._damping, self._weights = surfer.damping, weights[nodes]
        self._outgoing = surfer.graph.outgoing[nodes]
        columns = (column for _, column in _visits_from(surfer, ranks, nodes.tolist()))
        self._table = np.column_stack(
            [np.append(each[nodes], weights @ each) for each in chain(columns, [ranks])]
        )

    def of(self, chosen: list[int]) -> float:
        """What the links at these positions add together."""
        moves, rows, _ = self._change(chosen)
        return float(moves[-1] @ rows[:, -1])

    def beside(self, chosen: list[int]) -> Floats:
        """What each link would add once the links at these positions are in."""
        damping, s, t = self._damping, self._sources, self._targets
        moves, rows, outgoing = self._change(chosen)

        def now(row: Longs, column: Longs) -> Floats:
            return np.asarray(self._table[row, column] + (moves[row] * rows.T[column]).sum(axis=1))

        last = np.full(len(s), -1)
        top_line = now(s, last) * (damping * now(last, t) - now(last, s) + self._weights[s])
        return np.asarray(top_line / (outgoing[s] + now(s, s) - damping * now(s, t)))

    def _change(self, chosen: list[int]) -> tuple[Floats, Floats, Longs]:
        """Two matrices whose product is the change in the table, and the new counts of links."""
        damping, s, t = self._damping, self._sources, self._targets
        added = np.bincount(s[chosen], minlength=len(self._outgoing))
        changed, outgoing, table = np.flatnonzero(added), self._outgoing + added, self._table
        # `moves` has a column for each changed source: how the table moves with each unit of its
        # rank. Each new link takes a share from the old links, which led to the source's column
        # less the visit to itself, and gives it to the target's column.
        moves = -table[:, changed]
        moves[changed, np.arange(len(changed))] += 1
        moves[-1] += self._weights[changed]
        moves *= added[changed]
        np.add.at(moves.T, np.searchsorted(changed, s[chosen]), damping * table[:, t[chosen]].T)
        moves /= outgoing[changed]
        rows = np.linalg.solve(np.eye(len(changed)) - moves[changed], table[changed])
        return moves, rows, outgoing


def _damped(current: CurrentRanks) -> CurrentRanks:
    if current.surfer.damping <= _MOST_DAMPING:
        return current
    surfer = replace(current.surfer, damping=_MOST_DAMPING)
    return CurrentRanks(surfer, surfer.settle(current.ranks))


def _visits_from(surfer: Surfer, ranks: Floats, starts: list[int]) -> Iterator[tuple[int, Floats]]:
    """Each start with visits[·, start]."""
    for some in chunks(starts, max(1, min(_MOST_COLUMNS, _NUMBERS_AT_ONCE // len(ranks)))):
        yield from zip(some, _columns_of_visits(surfer, ranks, some).T, strict=True)


def _columns_of_visits(surfer: Surfer, ranks: Floats, starts: list[int]) -> Floats:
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


def _visits_to(surfer: Surfer, ranks: Floats, weights: Floats) -> Floats:
    """The weighted sum of the rows of visits: the same walk, along the links backwards."""
    graph, damping = surfer.graph, surfer.damping
    share, dead_ends = surfer.share, graph.outgoing == 0
    # A surfer who starts with a jump visits each page in proportion to its rank.
    after_a_jump = weights @ ranks / len(ranks) / (1 - damping)

    def step(visits: Floats) -> Floats:
        new: Floats = np.asarray(graph.matrix @ visits) * share
        new[dead_ends] = damping * after_a_jump
        new += weights
        return new

    return _fixed_point(step, np.full(len(ranks), after_a_jump))


def _fixed_point(step: Callable[[Floats], Floats], values: Floats) -> Floats:
    """Repeat a step until the values stop moving."""
    for _ in range(_MOST_STEPS):
        values, before = step(values), values
        if np.abs(values - before).max() <= _TOLERANCE:
            break
    return values
