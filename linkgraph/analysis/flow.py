"""Sending a value from each node along its links: the inner step of PageRank."""

from collections.abc import Callable
from concurrent.futures import ThreadPoolExecutor
from itertools import pairwise

import numpy as np
from scipy.sparse import csc_array

from linkgraph.analysis.graph import Graph
from linkgraph.cores import useful_cores
from linkgraph.store.arrays import Floats

_LINKS_WORTH_A_THREAD = 1_000_000


def flow_along(graph: Graph, share: Floats) -> Callable[[Floats], Floats]:
    """The function that gives each node p the sum of share[q] × value[q] over its links q → p.

    That is a sparse matrix times a vector. A large graph is cut by source, a part for each core.
    """
    count = max(min(useful_cores(), len(graph.targets) // _LINKS_WORTH_A_THREAD), 1)
    middles = graph.sources[[len(graph.targets) * part // count for part in range(1, count)]]
    parts = [_part(graph, share, *ends) for ends in pairwise([0, *middles.tolist(), len(graph)])]
    threads = ThreadPoolExecutor(count)  # they start when first used, and end with `flow`

    def flow(values: Floats) -> Floats:
        others = [threads.submit(part, values) for part in parts[1:]]
        total = parts[0](values)
        for other in others:
            total += other.result()
        return total

    return flow


def _part(graph: Graph, share: Floats, first: int, end: int) -> Callable[[Floats], Floats]:
    offsets = graph.offsets[first : end + 1]
    weights = np.repeat(share[first:end], graph.outgoing[first:end])
    columns = (weights, graph.targets[offsets[0] : offsets[-1]], offsets - offsets[0])
    matrix = csc_array(columns, shape=(len(graph), end - first))
    return lambda values: np.asarray(matrix @ values[first:end])
