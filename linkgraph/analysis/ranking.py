"""Ranking a stored crawl: from the database, through the iteration, and back."""

import sqlite3
from collections.abc import Callable
from concurrent.futures import ThreadPoolExecutor
from dataclasses import dataclass
from importlib import import_module
from itertools import islice

import numpy as np

from linkgraph.analysis.graph import NOWHERE, Graph, load_graph
from linkgraph.analysis.rank import (
    Iteration,
    averaging_one,
    iterate,
    jump_to,
    settled_ranks,
    until_settled,
)
from linkgraph.errors import LinkgraphError
from linkgraph.progress import SILENT, Progress
from linkgraph.store.arrays import Floats, read_ranks
from linkgraph.store.database import reading
from linkgraph.store.ranks import RankSettings, stored_rank_settings, write_ranks
from linkgraph.store.schema import State

_EXACT = 1e-13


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

    def exact_ranks(self, start: Floats) -> Floats:
        """The limit of the iteration, close enough that differences of ranks can be trusted."""
        return settled_ranks(self.graph, self.damping, self.jump, start, _EXACT)


@dataclass(frozen=True, eq=False)
class CurrentRanks:
    graph: Graph  # with every link
    settings: RankSettings
    surfer: Surfer
    ranks: Floats
    stored: Floats

    @property
    def stored_are_stale(self) -> bool:
        return not np.allclose(self.stored, self.ranks, rtol=1e-5, atol=1e-5)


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
    """Apply rank settings to the graph. Whatever explains or predicts ranks starts here.

    Call it outside `reading`: only then can what `content` finds be kept for the next time.
    """
    nodes = graph.node_of.take(np.array(settings.from_ids, dtype=np.intp), mode="clip")
    nodes = nodes[nodes != NOWHERE]
    if settings.from_ids and not len(nodes):
        raise LinkgraphError(
            "The pages named with --from have left the crawl. Run sprank.py again."
        )
    if settings.content:
        from linkgraph.analysis.content import content_graph  # brings in the HTML parser

        graph = content_graph(db, graph, progress)
    return Surfer(graph, settings.damping, jump_to(graph, nodes))


def current_ranks(
    db: sqlite3.Connection, graph: Graph, progress: Progress = SILENT
) -> CurrentRanks:
    """What sprank.py would reach now with its last settings, however stale the stored ranks are."""
    with reading(db):
        settings = stored_rank_settings(db) or RankSettings()
        stored = read_ranks(db).take(graph.ids, mode="clip")
    surfer = surfer_for(db, graph, settings, progress)
    with progress.task("Ranking"):
        return CurrentRanks(graph, settings, surfer, surfer.exact_ranks(stored), stored)


def rank_crawl(
    db: sqlite3.Connection,
    settings: RankSettings,
    iterations: int | None = None,
    on_iteration: Callable[[Iteration], None] = lambda step: None,
    progress: Progress = SILENT,
    graph: Graph | None = None,
) -> Ranking:
    """Iterate from the stored ranks, a number of times or until they settle, and store them."""
    with progress.task("Reading the graph"), reading(db), ThreadPoolExecutor(1) as beside:
        beside.submit(import_module, "scipy.sparse")  # slow, and SQLite leaves Python free
        graph = load_graph(db) if graph is None else graph
        stored = read_ranks(db).take(graph.ids, mode="clip")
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
        write_ranks(db, graph.by_page_id(ranks, 1.0).data, settings)
    return Ranking(graph, ranks)
