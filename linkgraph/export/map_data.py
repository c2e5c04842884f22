"""The content of spider.js. docs/map.md describes each field."""

import json
import sqlite3
from collections.abc import Iterator
from dataclasses import asdict
from typing import Any

import numpy as np

from linkgraph.analysis.graph import NOWHERE, Graph, load_graph
from linkgraph.analysis.ranking import surfer_for
from linkgraph.errors import LinkgraphError
from linkgraph.export.map_pages import (
    MOST_LINKS,
    MapRequest,
    check_limit,
    choose_pages,
    refuse_early,
)
from linkgraph.export.map_ranks import Replay, Sources, rank_sources, replay
from linkgraph.progress import SILENT, Progress
from linkgraph.store.arrays import Floats, Ints, read_ranks
from linkgraph.store.database import reading
from linkgraph.store.ranks import RankSettings, stored_rank_settings
from linkgraph.store.reading import page_rows, web_urls

Json = dict[str, Any]

MOST_PATH_CLICKS = 30
_TOP_RANK = 19


def map_data(db: sqlite3.Connection, request: MapRequest, progress: Progress = SILENT) -> Json:
    with progress.task("Reading the graph"), reading(db):
        refuse_early(db, request)
        graph = load_graph(db)
        if not len(graph):
            raise LinkgraphError("There are no pages to draw. Run spider.py first.")
        ranks = read_ranks(db)[graph.ids]
        stored = stored_rank_settings(db)
        ranked = stored is not None or bool((ranks != 1).any())
        scores = ranks if ranked else graph.incoming.astype(np.float64)
        choice = choose_pages(db, graph, scores, request)
        links = _links_among(graph, choice.nodes)
        settings = stored or RankSettings()
        surfer = surfer_for(db, graph, settings, progress)
        with progress.task("Replaying PageRank") as task:
            steps = replay(surfer, choice.nodes, task)
            sources = rank_sources(surfer, ranks, choice.nodes) if ranked else {}
        pages, others = _described(db, graph, choice.nodes, sources)
        columns = zip(
            pages,
            _standings(graph, ranks, scores, choice.nodes),
            _explanations(graph, choice.nodes, sources, steps),
            strict=True,
        )
        return {
            "webs": web_urls(db),
            "pages": len(graph),
            "qualified": choice.qualified,
            "around": None if choice.centre is None else int(graph.ids[choice.centre]),
            "match": request.match,
            "ranked": ranked,
            "settings": asdict(settings),
            "changes": [_rounded(change) for change in steps.changes],
            "nodes": [page | standing | explanation for page, standing, explanation in columns],
            "others": others,
            "links": links,
        }


def as_script(data: Json) -> str:
    """`spiderJson = {…};` with a line for each node and link. It is safe inside a page too."""
    text = json.dumps(data, separators=(",", ":"), allow_nan=False).replace("<", "\\u003c")
    # Inside a JSON string a quote is always escaped, so these match no title or URL.
    for opening in ('{"id":', '{"source":'):
        text = text.replace(opening, "\n" + opening)
    return f"spiderJson = {text};\n"


def _links_among(graph: Graph, nodes: Ints) -> list[Json]:
    position = np.full(len(graph), NOWHERE, dtype=np.int32)
    position[nodes] = np.arange(len(nodes))
    shown = position != NOWHERE
    inside = np.flatnonzero(shown[graph.sources] & shown[graph.targets])
    check_limit(len(inside), MOST_LINKS, "links")
    sources, targets = position[graph.sources[inside]], position[graph.targets[inside]]
    order = np.lexsort((targets, sources))
    return [
        {"source": source, "target": target, "value": 1}
        for source, target in zip(sources[order].tolist(), targets[order].tolist(), strict=True)
    ]


def _described(
    db: sqlite3.Connection, graph: Graph, nodes: Ints, sources: dict[int, Sources]
) -> tuple[list[Json], list[Json]]:
    """The pages on the map, and those off it that give them rank or lie on a click path."""
    depths, previous = graph.search_from(graph.starts)
    named = {giver for each in sources.values() for giver, _ in each.givers}
    level = nodes
    for _ in range(MOST_PATH_CLICKS):
        level = np.setdiff1d(previous[level], [NOWHERE]).astype(np.int32)
        named.update(level.tolist())
    everything = nodes.tolist() + sorted(named - set(nodes.tolist()))
    pages = [
        {
            "id": row.id,
            "url": row.url,
            "title": row.title,
            "state": row.state,
            "status": row.status,
            "error": row.error,
            "depth": None if depths[node] == NOWHERE else int(depths[node]),
            "via": None if previous[node] == NOWHERE else int(graph.ids[previous[node]]),
        }
        for node, row in zip(everything, page_rows(db, graph.ids[everything]), strict=True)
    ]
    return pages[: len(nodes)], pages[len(nodes) :]


def _explanations(
    graph: Graph, nodes: Ints, sources: dict[int, Sources], steps: Replay
) -> Iterator[Json]:
    for node, ranks in zip(nodes.tolist(), steps.ranks.tolist(), strict=True):
        found = sources.get(node, Sources([], 0.0))
        yield {
            "givers": [[int(graph.ids[giver]), _rounded(share)] for giver, share in found.givers],
            "base": _rounded(found.base),
            "steps": [_rounded(rank) for rank in ranks],
        }


def _standings(graph: Graph, ranks: Floats, scores: Floats, nodes: Ints) -> Iterator[Json]:
    """How each node compares with the rest. Pages that tie share a place."""
    least, spread = scores[nodes].min(), np.ptp(scores[nodes])
    better = len(graph) - np.searchsorted(np.sort(scores), scores[nodes], side="right")
    for node, ahead in zip(nodes.tolist(), better.tolist(), strict=True):
        yield {
            "weight": int(graph.incoming[node]),
            "outgoing": int(graph.outgoing[node]),
            "rank": _TOP_RANK * (float((scores[node] - least) / spread) if spread else 1.0),
            "pagerank": float(ranks[node]),
            "place": ahead + 1,
        }


def _rounded(number: float) -> float:
    """Four digits are all that the page shows, and keep the file small."""
    return float(f"{number:.4g}")
