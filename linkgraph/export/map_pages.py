"""Choosing the pages that a map shows."""

import sqlite3
from dataclasses import dataclass
from urllib.parse import unquote

import numpy as np
from numpy.typing import NDArray

from linkgraph.analysis.graph import Graph
from linkgraph.analysis.naming import find_page
from linkgraph.analysis.rank import best_first
from linkgraph.errors import LinkgraphError
from linkgraph.store.arrays import Floats, Ints
from linkgraph.store.reading import count_states
from linkgraph.store.schema import State

# A browser stays usable up to about here.
MOST_NODES = 20_000
MOST_LINKS = 500_000


@dataclass(frozen=True)
class MapRequest:
    """The top `nodes` (None for all) of the pages that meet every condition given."""

    nodes: int | None
    around: str | None = None
    clicks: int = 1  # how far from `around`, along links in either direction
    match: str | None = None


@dataclass(frozen=True, eq=False)
class Choice:
    nodes: Ints  # best first
    qualified: int  # how many pages met the conditions
    centre: int | None


def choose_pages(
    db: sqlite3.Connection, graph: Graph, scores: Floats, request: MapRequest
) -> Choice:
    wanted = np.full(len(graph), True)
    if request.match is not None:
        wanted = _matching(db, graph, request.match)
    priority, centre = scores, None
    if request.around is not None:
        centre = find_page(db, graph, request.around)
        wanted &= _near(graph, centre, request.clicks)
        # The centre is on its own map, however low it ranks.
        wanted[centre] = True
        priority = scores.copy()
        priority[centre] = np.inf
    candidates = np.flatnonzero(wanted).astype(np.int32)
    check_limit(min(request.nodes or len(candidates), len(candidates)), MOST_NODES, "pages")
    kept = np.sort(candidates[best_first(priority[candidates], request.nodes)])
    return Choice(kept[best_first(scores[kept])], len(candidates), centre)


def refuse_early(db: sqlite3.Connection, request: MapRequest) -> None:
    """Counting the pages is much quicker than loading a graph that will prove too large."""
    is_large = request.nodes is None or request.nodes > MOST_NODES
    if request.around is None and request.match is None and is_large:
        pages = sum(count for state, count in count_states(db).items() if state != State.REDIRECT)
        check_limit(min(request.nodes or pages, pages), MOST_NODES, "pages")


def check_limit(count: int, most: int, things: str) -> None:
    if count > most:
        raise LinkgraphError(
            f"That map would have {count:,} {things}, and the limit is {most:,}. Ask for fewer "
            "--nodes, or write the whole graph for a tool such as Gephi: spexport.py graph.gexf"
        )


def _matching(db: sqlite3.Connection, graph: Graph, text: str) -> NDArray[np.bool_]:
    """The pages whose URL or title contains the text, in any letter case."""
    sought = unquote(text).casefold()
    rows = db.execute("SELECT id, url, coalesce(title, '') FROM Pages WHERE state != 'redirect'")
    ids = [
        page_id
        for page_id, url, title in rows
        if sought in unquote(url).casefold() or sought in title.casefold()
    ]
    if not ids:
        raise LinkgraphError(f"No page has {text!r} in its URL or title. Try a shorter --match.")
    return np.isin(graph.ids, ids)


def _near(graph: Graph, centre: int, clicks: int) -> NDArray[np.bool_]:
    near = np.full(len(graph), False)
    near[centre] = True
    for _ in range(clicks):
        crossing = near[graph.sources] != near[graph.targets]
        if not crossing.any():
            break
        near[graph.sources[crossing]] = near[graph.targets[crossing]] = True
    return near
