"""The ranks of a stored crawl: iterating and storing them, and listing pages by them."""

from collections.abc import Callable, Iterator
from dataclasses import dataclass
from itertools import islice
from typing import NamedTuple

import numpy as np

from linkgraph.analysis.graph import Graph
from linkgraph.analysis.rank import (
    Iteration,
    averaging_one,
    best_first,
    hubs_and_authorities,
    until_settled,
)
from linkgraph.analysis.site import Site
from linkgraph.errors import LinkgraphError
from linkgraph.store.arrays import Floats
from linkgraph.store.ranks import RankSettings
from linkgraph.store.schema import State


class Score(NamedTuple):
    score: float
    url: str


@dataclass(frozen=True, eq=False)
class Ranking:
    graph: Graph
    ranks: Floats  # by node
    top: list[Score]
    queued: int  # how many pages are still in the queue
    unfetched_share: float  # the part of all rank that sits on those


class Hits(NamedTuple):
    """The best of each kind. Over all pages, each kind of score sums to 1."""

    hubs: list[Score]
    authorities: list[Score]


class DumpRow(NamedTuple):
    incoming_links: int
    old_rank: float | None
    new_rank: float
    page_id: int
    url: str


class Dump(NamedTuple):
    total: int  # before any limit
    rows: Iterator[DumpRow]


def rank(
    site: Site,
    settings: RankSettings,
    iterations: int | None,
    top: int,
    on_iteration: Callable[[Iteration], None],
) -> Ranking:
    """Iterate from the stored ranks, a number of times or until they settle."""
    graph = site.graph
    if not len(graph):
        raise LinkgraphError("There are no pages to rank. Run spider.py first.")
    ranks = averaging_one(site.stored_ranks)
    steps = site.surfer(settings).steps(ranks)
    steps = islice(steps, iterations) if iterations else until_settled(steps, settings.damping)
    with site.progress.task("Ranking", iterations) as task:
        for step in steps:
            ranks = step.ranks
            on_iteration(step)
            task.update(step.number)
    unfetched = float(ranks[graph.in_state(State.QUEUED)].sum() / len(graph))
    return Ranking(graph, ranks, _best(site, ranks, top), site.queued, unfetched)


def hits(site: Site, content: bool, iterations: int | None, top: int) -> Hits:
    graph = site.surfer(RankSettings(content=content)).graph
    with site.progress.task("Finding hubs and authorities", iterations) as task:
        both = hubs_and_authorities(graph, iterations, task)
    return Hits(*([each for each in _best(site, scores, top) if each.score] for scores in both))


def _best(site: Site, scores: Floats, count: int) -> list[Score]:
    nodes = best_first(scores, count)
    return list(map(Score, scores[nodes].tolist(), site.urls_of(nodes), strict=True))


def dump(site: Site, by_rank: bool, fetched: bool, unlinked: bool, limit: int | None) -> Dump:
    graph = site.graph
    wanted = np.full(len(graph), True) if unlinked else graph.incoming > 0
    if fetched:
        wanted &= graph.in_state(State.FETCHED)
    scores = site.stored_ranks if by_rank else graph.incoming.astype(np.float64)
    nodes = np.flatnonzero(wanted).astype(np.int32)[best_first(scores[wanted], limit)]
    incoming = graph.by_page_id(graph.incoming, 0)
    rows = (
        DumpRow(int(incoming[row.id]), row.old_rank, row.new_rank, row.id, row.url)
        for row in site.rows(nodes)
    )
    return Dump(int(wanted.sum()), rows)
