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


def givers(surfer: Surfer, ranks: Floats, nodes: Ints) -> dict[int, list[tuple[int, float]]]:
    """For each node, the nodes whose links give it most, each with its share of the node's rank.

    Shares are of what one more iteration gives, so they are true of unsettled ranks as well.
    """
    graph = surfer.graph
    ranks = averaging_one(ranks)
    received = next(iterate(graph, ranks, surfer.damping, surfer.jump)).ranks
    links = np.flatnonzero(np.isin(graph.targets, nodes, kind="table"))
    sources, targets = graph.sources[links], graph.targets[links]
    gifts = surfer.damping * ranks[sources] / graph.outgoing[sources]
    order = np.lexsort((-gifts, targets))
    place = np.arange(len(order)) - np.searchsorted(targets[order], targets[order])
    found: dict[int, list[tuple[int, float]]] = {node: [] for node in nodes.tolist()}
    for link in order[(place < MOST_GIVERS) & (gifts[order] > 0)].tolist():
        target = int(targets[link])
        found[target].append((int(sources[link]), float(gifts[link] / received[target])))
    return found
