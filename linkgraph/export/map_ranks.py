"""What a map says about rank: where each page's comes from, and how it converged."""

from dataclasses import dataclass
from itertools import islice

import numpy as np

from linkgraph.analysis.rank import averaging_one, iterate
from linkgraph.analysis.ranking import Surfer
from linkgraph.progress import Task
from linkgraph.store.arrays import Floats, Ints

MOST_GIVERS = 5
MOST_STEPS = 50
_TOO_SMALL_TO_SEE = 1e-4


@dataclass(frozen=True, eq=False)
class Replay:
    ranks: Floats  # a row for each node asked for, and a column for each step from all-1.0
    changes: list[float]  # each iteration's average change, over the whole graph


@dataclass(frozen=True)
class Sources:
    """Where a node's rank comes from, in shares of it."""

    givers: list[tuple[int, float]]  # the nodes whose links give most
    base: float  # what the surfer's jumps give


def replay(surfer: Surfer, nodes: Ints, task: Task) -> Replay:
    """Iterate on the whole graph until no eye could see the ranks move."""
    steps = iterate(surfer.graph, np.ones(len(surfer.graph)), surfer.damping, surfer.jump)
    columns, changes = [np.ones(len(nodes))], []
    for step in islice(steps, MOST_STEPS):
        columns.append(step.ranks[nodes])
        changes.append(step.change)
        task.update(step.number)
        if step.change < _TOO_SMALL_TO_SEE:
            break
    return Replay(np.column_stack(columns), changes)


def rank_sources(surfer: Surfer, ranks: Floats, nodes: Ints) -> dict[int, Sources]:
    """Shares are of what one more iteration gives, so they are true of unsettled ranks as well."""
    graph = surfer.graph
    ranks = averaging_one(ranks)
    received = next(iterate(graph, ranks, surfer.damping, surfer.jump)).ranks
    links = np.flatnonzero(np.isin(graph.targets, nodes, kind="table"))
    sources, targets = graph.sources[links], graph.targets[links]
    gifts = surfer.damping * ranks[sources] / graph.outgoing[sources]
    shares = np.divide(gifts, received[targets], out=np.zeros(len(gifts)), where=gifts > 0)
    by_links = np.bincount(targets, shares, minlength=len(graph))
    # Rounding drops the dust that the subtraction leaves when links give everything.
    by_jumps = np.where(received > 0, 1 - by_links, 0)[nodes].round(9)
    found = {
        node: Sources([], base)
        for node, base in zip(nodes.tolist(), by_jumps.tolist(), strict=True)
    }
    order = np.lexsort((-shares, targets))
    place = np.arange(len(order)) - np.searchsorted(targets[order], targets[order])
    for link in order[(place < MOST_GIVERS) & (shares[order] > 0)].tolist():
        found[int(targets[link])].givers.append((int(sources[link]), float(shares[link])))
    return found
