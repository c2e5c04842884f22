"""The rows that spdump.py prints."""

import sqlite3
from collections.abc import Iterator

import numpy as np

from linkgraph.analysis.graph import load_graph
from linkgraph.analysis.rank import best_first
from linkgraph.store.arrays import read_ranks
from linkgraph.store.reading import page_rows
from linkgraph.store.schema import State

DumpRow = tuple[int, float | None, float, int, str]


def dump_rows(
    db: sqlite3.Connection,
    *,
    by_rank: bool,
    only_fetched: bool,
    with_unlinked: bool,
    limit: int | None,
) -> tuple[int, Iterator[DumpRow]]:
    """How many pages qualify, and the first `limit` of them."""
    graph = load_graph(db)
    wanted = np.full(len(graph), True) if with_unlinked else graph.incoming > 0
    if only_fetched:
        wanted &= graph.in_state(State.FETCHED)
    scores = read_ranks(db)[graph.ids] if by_rank else graph.incoming.astype(np.float64)
    nodes = np.flatnonzero(wanted)[best_first(scores[wanted], limit)]
    pages = page_rows(db, graph.ids[nodes].tolist())
    return int(wanted.sum()), (
        (incoming, page.old_rank, page.new_rank, page.id, page.url)
        for incoming, page in zip(graph.incoming[nodes].tolist(), pages, strict=True)
    )
