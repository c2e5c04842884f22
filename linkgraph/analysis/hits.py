"""Hubs and authorities (Kleinberg's HITS)."""

from dataclasses import dataclass

import numpy as np

from linkgraph.analysis.graph import Graph
from linkgraph.errors import LinkgraphError
from linkgraph.progress import SILENT, Progress
from linkgraph.store.arrays import Floats

_TOLERANCE = 1e-12
_MOST_ITERATIONS = 20_000


@dataclass(frozen=True, eq=False)
class Hits:
    """Each kind of score sums to 1."""

    hubs: Floats
    authorities: Floats


def hits(graph: Graph, iterations: int | None = None, progress: Progress = SILENT) -> Hits:
    """A good authority is linked from good hubs, and a good hub links to good authorities.

    Repeat that from even scores, a number of times or until the scores stop moving.
    """
    if not len(graph.targets):
        raise LinkgraphError("No links count, so there are no hubs. Crawl more with spider.py.")
    links = graph.matrix
    hubs = np.full(len(graph), 1 / len(graph))
    with progress.task("Finding hubs and authorities", iterations) as task:
        for number in range(1, (iterations or _MOST_ITERATIONS) + 1):
            authorities = _summing_to_one(np.asarray(links.T @ hubs))
            hubs, before = _summing_to_one(np.asarray(links @ authorities)), hubs
            task.update(number)
            if number == iterations or np.abs(hubs - before).sum() <= _TOLERANCE:
                return Hits(hubs, authorities)
    raise LinkgraphError("The scores do not settle. Ask for a number of --iterations.")


def _summing_to_one(scores: Floats) -> Floats:
    return scores / float(scores.sum())
