"""PageRank by power iteration, with ranks that average 1.0; and hubs and authorities."""

from collections.abc import Iterator
from dataclasses import dataclass
from functools import cached_property
from itertools import count

import numpy as np

from linkgraph.analysis.graph import Graph
from linkgraph.errors import LinkgraphError
from linkgraph.progress import Task
from linkgraph.store.arrays import Floats, Ints

TOLERANCE = 1e-9
EXACT = 1e-13  # close enough that differences of ranks can be trusted
_HITS_TOLERANCE = 1e-12
_MOST_HITS_ITERATIONS = 20_000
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
    pages, share = len(graph), share_per_link(graph, damping)
    links_in = graph.matrix.T  # row p marks the pages that link to p
    for number in count(1):
        new = np.asarray(links_in @ (ranks * share))
        rest = max(pages - new.sum(), 0.0)
        new += rest / pages if jump is None else rest * jump
        change = new - ranks
        yield Iteration(number, new, float(np.abs(change, out=change).mean()))
        ranks = new


def share_per_link(graph: Graph, damping: float) -> Floats:
    """For each node, the part of its rank that each of its links passes on."""
    return damping / np.maximum(graph.outgoing, 1)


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


@dataclass(frozen=True, eq=False)
class Surfer:
    """All that PageRank depends on, for one choice of settings."""

    graph: Graph  # with only the links that count
    damping: float
    jump: Floats | None

    @property
    def landing(self) -> Floats:
        """For each node, the chance that a jump ends there."""
        return np.full(len(self.graph), 1 / len(self.graph)) if self.jump is None else self.jump

    @cached_property
    def share(self) -> Floats:
        return share_per_link(self.graph, self.damping)

    def steps(self, ranks: Floats) -> Iterator[Iteration]:
        return iterate(self.graph, ranks, self.damping, self.jump)

    def settle(self, start: Floats, tolerance: float = EXACT) -> Floats:
        """The limit of the iteration. A `start` near it saves steps."""
        ranks = averaging_one(start)
        for step in until_settled(self.steps(ranks), self.damping, tolerance):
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


def positions(ranks: Floats, of: Floats) -> list[int]:
    """The place of some ranks among all, from 1. Ranks within TOLERANCE share a place."""
    higher = len(ranks) - np.searchsorted(np.sort(ranks), of + TOLERANCE, side="right")
    return [int(count) + 1 for count in higher]


def hubs_and_authorities(graph: Graph, iterations: int | None, task: Task) -> tuple[Floats, Floats]:
    """Kleinberg's HITS: a good authority is linked from good hubs, and a good hub links to those.

    Repeat that from even scores, a number of times or until they stop moving. Each kind sums to 1.
    """
    if not len(graph.targets):
        raise LinkgraphError("No links count, so there are no hubs. Crawl more with spider.py.")
    hubs: Floats = np.full(len(graph), 1 / len(graph))
    for number in range(1, (iterations or _MOST_HITS_ITERATIONS) + 1):
        authorities = np.asarray(graph.matrix.T @ hubs)
        authorities /= authorities.sum()
        hubs, before = np.asarray(graph.matrix @ authorities), hubs
        hubs /= hubs.sum()
        task.update(number)
        if number == iterations or np.abs(hubs - before).sum() <= _HITS_TOLERANCE:
            return hubs, authorities
    raise LinkgraphError("The scores do not settle. Ask for a number of --iterations.")
