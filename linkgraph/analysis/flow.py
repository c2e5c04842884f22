"""Sending a value from each node along its links: the inner step of PageRank."""

from collections.abc import Callable
from concurrent.futures import ThreadPoolExecutor
from operator import matmul

import numpy as np
from scipy.sparse import coo_array

from linkgraph.analysis.graph import Graph
from linkgraph.cores import useful_cores
from linkgraph.store.arrays import Floats, Ints

_LINKS_WORTH_A_THREAD = 1_000_000
_BLOCK_BITS = 16  # the sums for this many nodes fit in a core's own cache


def flow_along(graph: Graph) -> Callable[[Floats], Floats]:
    """The function that gives each node p the sum of value[q] over its links q → p.

    That is a sparse matrix times a vector. A large graph's links are shared among the cores.
    """
    count = max(min(useful_cores(), len(graph.targets) // _LINKS_WORTH_A_THREAD), 1)
    threads = ThreadPoolExecutor(count)  # they end with `flow`

    ones = np.ones(len(graph.targets) // count + 1)

    def matrix_of(sources: Ints, targets: Ints) -> "coo_array[np.float64]":
        # Links in blocks by target halve the time of a step on a large graph.
        order = np.argsort((targets >> _BLOCK_BITS).astype(np.uint8), kind="stable")
        entries = ones[: len(order)], (targets.take(order), sources.take(order))
        return coo_array(entries, shape=(len(graph), len(graph)))

    shares = np.array_split(graph.sources, count), np.array_split(graph.targets, count)
    first, *others = threads.map(matrix_of, *shares)

    def flow(values: Floats) -> Floats:
        helpers = [threads.submit(matmul, matrix, values) for matrix in others]
        total = np.atleast_1d(np.asarray(first @ values, dtype=np.float64))
        for helper in helpers:
            total += np.asarray(helper.result())
        return total

    return flow
