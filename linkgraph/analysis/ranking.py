"""Ranking a stored crawl: from the database, through the iteration, and back."""

import sqlite3
from collections.abc import Callable
from dataclasses import dataclass
from itertools import islice

import numpy as np

from linkgraph.analysis.graph import NOWHERE, Graph, load_graph
from linkgraph.analysis.rank import Iteration, averaging_one, iterate, jump_to, until_settled
from linkgraph.errors import LinkgraphError
from linkgraph.progress import SILENT, Progress
from linkgraph.store.arrays import Floats, read_ranks
from linkgraph.store.database import reading
from linkgraph.store.ranks import RankSettings, write_ranks
from linkgraph.store.schema import State


@dataclass(frozen=True, eq=False)
class Surfer:
    """All that PageRank depends on, for one choice of settings."""

    graph: Graph  # with only the links that count
    damping: float
    jump: Floats | None


@dataclass(frozen=True, eq=False)
class Ranking:
    graph: Graph
    ranks: Floats

    @property
    def unfetched_share(self) -> float:
        """The part of all rank that sits on pages still in the queue."""
        return float(self.ranks[self.graph.in_state(State.QUEUED)].sum() / len(self.graph))


def surfer_for(
    db: sqlite3.Connection, graph: Graph, settings: RankSettings, progress: Progress = SILENT
) -> Surfer:
    """Apply rank settings to the graph. Whatever explains or predicts ranks starts here."""
    nodes = graph.node_of.take(np.array(settings.from_ids, dtype=np.intp), mode="clip")
    return Surfer(graph, settings.damping, jump_to(graph, nodes[nodes != NOWHERE]))


def rank_crawl(
    db: sqlite3.Connection,
    settings: RankSettings,
    iterations: int | None = None,
    on_iteration: Callable[[Iteration], None] = lambda step: None,
    progress: Progress = SILENT,
) -> Ranking:
    """Iterate from the stored ranks, a number of times or until they settle, and store them."""
    with progress.task("Reading the graph"), reading(db):
        graph = load_graph(db)
        stored = read_ranks(db)[graph.ids]
    if not len(graph):
        raise LinkgraphError("There are no pages to rank. Run spider.py first.")
    surfer = surfer_for(db, graph, settings, progress)
    ranks = averaging_one(stored)
    steps = iterate(surfer.graph, ranks, surfer.damping, surfer.jump)
    with progress.task("Ranking", iterations) as task:
        for step in (
            until_settled(steps, surfer.damping)
            if iterations is None
            else islice(steps, iterations)
        ):
            ranks = step.ranks
            on_iteration(step)
            task.update(step.number)
    with progress.task("Storing ranks"):
        write_ranks(db, graph.by_page_id(ranks, 1.0).tolist(), settings)
    return Ranking(graph, ranks)
