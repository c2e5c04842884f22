"""The content of spider.js: the pages to show, and where their rank comes from.

docs/map.md describes each field.
"""

import sqlite3
from bisect import bisect_left
from collections import Counter
from collections.abc import Iterator, Sequence
from itertools import islice
from typing import NamedTuple
from urllib.parse import unquote

import numpy as np

from linkgraph.analysis.advice.suggest import Suggestion
from linkgraph.analysis.audit.findings import Finding
from linkgraph.analysis.graph import NOWHERE, Graph, nodes_where
from linkgraph.analysis.rank import Surfer, averaging_one, best_first, positions
from linkgraph.analysis.site import Page, Site
from linkgraph.errors import LinkgraphError
from linkgraph.export.map_advice import Json, advice_for
from linkgraph.progress import Task
from linkgraph.store.arrays import Floats, Ints, Mask
from linkgraph.store.ranks import stored_rank_settings
from linkgraph.store.reading import page_rows, web_urls
from linkgraph.store.schema import State

# A browser stays usable up to about here.
MOST_NODES = 20_000
MOST_LINKS = 500_000
MOST_PATH_CLICKS = 30
MOST_GIVERS = 5
MOST_STEPS = 50
MOST_LISTED = 200  # of the broken pages off the map, and of the orphans
_TOO_SMALL_TO_SEE = 1e-4
_LEAST_FOLDER = 3  # pages on the map, for a folder to be a section
_SETTLED = 1e-7
_TOP_RANK = 19


class MapRequest(NamedTuple):
    """The top `nodes` (None for all) of the pages that meet every condition given."""

    nodes: int | None
    around: Page | int | str | None
    clicks: int  # how far from `around`, along links in either direction
    match: str | None


class Sources(NamedTuple):
    """Where a node's rank comes from, in shares of it."""

    givers: list[tuple[int, float]]  # the nodes whose links give most
    base: float  # what the surfer's jumps give


def map_data(
    site: Site,
    request: MapRequest,
    findings: Sequence[Finding] | None = None,
    suggestions: Sequence[Suggestion] | None = None,
) -> Json:
    """A caller that has the audit's findings or the suggested links already may pass them."""
    graph, ranks = site.graph, site.stored_ranks
    if not len(graph):
        raise LinkgraphError("There are no pages to draw. Run spider.py first.")
    ranked = stored_rank_settings(site.db) is not None or bool((ranks != 1).any())
    scores = ranks if ranked else graph.incoming.astype(np.float64)
    nodes, qualified, centre = _choose_pages(site, scores, request)
    links = _links_among(graph, nodes)
    surfer = site.surfer(site.settings)
    with site.progress.task("Replaying PageRank") as task:
        steps, changes = _replay(surfer, nodes, task)
        sources = rank_sources(surfer, ranks, nodes) if ranked else {}
        settled = ranked and next(surfer.steps(ranks)).change < _SETTLED
    advice = advice_for(site, nodes, findings, suggestions)
    kinds = {state.value: graph.in_state(state) for state in State if state is not State.REDIRECT}
    kinds["orphan"] = (graph.incoming == 0) & ~np.isin(np.arange(len(graph)), graph.starts)
    named = advice.named | {giver for each in sources.values() for giver, _ in each.givers}
    for members in (nodes_where(kinds["error"]), nodes_where(kinds["orphan"])):
        named.update(members[best_first(scores[members], MOST_LISTED)].tolist())
    pages, others = _described(site, nodes, named)
    standings = _standings(graph, ranks, scores, nodes)
    explanations = _explanations(graph, nodes, sources, steps)
    columns = zip(pages, standings, explanations, advice.of_nodes, strict=True)
    totals = {kind: int(members.sum()) for kind, members in kinds.items()}
    return {
        "webs": web_urls(site.db),
        "pages": len(graph),
        "qualified": qualified,
        "around": None if centre is None else int(graph.ids[centre]),
        "match": request.match,
        "totals": totals | {"faulty": advice.faulty, "advised": advice.advised},
        "folders": _folder_sizes(site, pages) if len(nodes) < len(graph) else {},
        "ranked": ranked,
        "settled": settled,
        "settings": site.settings._asdict(),
        "changes": list(map(_rounded, changes)),
        "nodes": [page | standing | why | faults for page, standing, why, faults in columns],
        "others": others,
        "links": links,
        **advice.fields,
    }


def _choose_pages(site: Site, scores: Floats, request: MapRequest) -> tuple[Ints, int, int | None]:
    """The nodes to show, best first; how many met the conditions; and the centre, if any."""
    graph = site.graph
    wanted = np.full(len(graph), True)
    if request.match is not None:
        wanted = _matching(site.db, graph, request.match)
    priority, centre = scores, None
    if request.around is not None:
        centre = site.find(request.around)
        wanted &= _near(graph, centre, request.clicks)
        # The centre is on its own map, however low it ranks.
        wanted[centre] = True
        priority = scores.copy()
        priority[centre] = np.inf
    candidates = nodes_where(wanted)
    _check_limit(min(request.nodes or len(candidates), len(candidates)), MOST_NODES, "pages")
    kept = np.sort(candidates[best_first(priority[candidates], request.nodes)])
    return kept[best_first(scores[kept])], len(candidates), centre


def _check_limit(count: int, most: int, things: str) -> None:
    if count > most:
        raise LinkgraphError(
            f"That map would have {count:,} {things}, and the limit is {most:,}. Ask for fewer "
            "--nodes, or write the whole graph for a tool such as Gephi: spexport.py graph.gexf"
        )


def _matching(db: sqlite3.Connection, graph: Graph, text: str) -> Mask:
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


def _near(graph: Graph, centre: int, clicks: int) -> Mask:
    near = np.full(len(graph), False)
    near[centre] = True
    for _ in range(clicks):
        crossing = near[graph.sources] != near[graph.targets]
        if not crossing.any():
            break
        near[graph.sources[crossing]] = near[graph.targets[crossing]] = True
    return near


def _links_among(graph: Graph, nodes: Ints) -> list[Json]:
    position = np.full(len(graph), NOWHERE, dtype=np.int32)
    position[nodes] = np.arange(len(nodes))
    shown = position != NOWHERE
    inside = np.flatnonzero(shown[graph.sources] & shown[graph.targets])
    _check_limit(len(inside), MOST_LINKS, "links")
    sources, targets = position[graph.sources[inside]], position[graph.targets[inside]]
    order = np.lexsort((targets, sources))
    return [
        {"source": source, "target": target, "value": 1}
        for source, target in zip(sources[order].tolist(), targets[order].tolist(), strict=True)
    ]


def _described(site: Site, nodes: Ints, named: set[int]) -> tuple[list[Json], list[Json]]:
    """The pages on the map, and those off it that are named or lie on a click path."""
    graph = site.graph
    depths, previous = graph.search_from(graph.starts)
    level = np.array([*nodes, *named], dtype=np.int32)
    for _ in range(MOST_PATH_CLICKS):
        level = np.setdiff1d(previous[level], [NOWHERE]).astype(np.int32)
        named = named.union(level.tolist())
    everything = nodes.tolist() + sorted(named - set(nodes.tolist()))
    pages = [
        {
            "id": row.id,
            "url": row.url,
            "title": row.title,
            "state": row.state,
            "status": row.status,
            "error": row.error,
            "weight": int(graph.incoming[node]),
            "depth": None if depths[node] == NOWHERE else int(depths[node]),
            "via": None if previous[node] == NOWHERE else int(graph.ids[previous[node]]),
        }
        for node, row in zip(everything, site.rows(everything), strict=True)
    ]
    return pages[: len(nodes)], pages[len(nodes) :]


def _folder_sizes(site: Site, pages: list[Json]) -> dict[str, int]:
    """How many pages the whole graph has in each folder that is well represented on the map."""
    paths = (page["url"].partition("?")[0].split("/") for page in pages)
    on_map = Counter("/".join(steps[:end]) for steps in paths for end in range(4, len(steps)))
    # Counting in the index of URLs alone is quick, and the redirects are few to take off.
    redirects = sorted(row.url for row in page_rows(site.db, site.graph.redirect_to))
    query = "SELECT count(*) FROM Pages WHERE url >= ? AND url < ?"
    sizes = {}
    for folder in (each for each, count in on_map.items() if count >= _LEAST_FOLDER):
        first, beyond = f"{folder}/", f"{folder}0"
        (count,) = site.db.execute(query, (first, beyond)).fetchone()
        sizes[first] = count - (bisect_left(redirects, beyond) - bisect_left(redirects, first))
    return sizes


def _explanations(
    graph: Graph, nodes: Ints, sources: dict[int, Sources], steps: Floats
) -> Iterator[Json]:
    for node, ranks in zip(nodes.tolist(), steps.tolist(), strict=True):
        found = sources.get(node, Sources([], 0.0))
        yield {
            "givers": [[int(graph.ids[giver]), _rounded(share)] for giver, share in found.givers],
            "base": _rounded(found.base),
            "steps": [_rounded(rank) for rank in ranks],
        }


def _standings(graph: Graph, ranks: Floats, scores: Floats, nodes: Ints) -> Iterator[Json]:
    """How each node compares with the rest. Pages that tie share a place."""
    least, spread = scores[nodes].min(), np.ptp(scores[nodes])
    for node, place in zip(nodes.tolist(), positions(scores, scores[nodes]), strict=True):
        yield {
            "outgoing": int(graph.outgoing[node]),
            "rank": _TOP_RANK * (float((scores[node] - least) / spread) if spread else 1.0),
            "pagerank": float(ranks[node]),
            "place": place,
        }


def _replay(surfer: Surfer, nodes: Ints, task: Task) -> tuple[Floats, list[float]]:
    """Iterate on the whole graph, from all 1.0, until no eye could see the ranks move.

    The result has a row of ranks for each node asked for, and each iteration's average change.
    """
    steps = surfer.steps(np.ones(len(surfer.graph)))
    columns, changes = [np.ones(len(nodes))], []
    for step in islice(steps, MOST_STEPS):
        columns.append(step.ranks[nodes])
        changes.append(step.change)
        task.update(step.number)
        if step.change < _TOO_SMALL_TO_SEE:
            break
    return np.column_stack(columns), changes


def rank_sources(surfer: Surfer, ranks: Floats, nodes: Ints) -> dict[int, Sources]:
    """Shares are of what one more iteration gives, so they are true of unsettled ranks as well."""
    graph = surfer.graph
    ranks = averaging_one(ranks)
    received = next(surfer.steps(ranks)).ranks
    links = np.flatnonzero(np.isin(graph.targets, nodes, kind="table"))
    sources, targets = graph.sources[links], graph.targets[links]
    gifts = ranks[sources] * surfer.share[sources]
    shares = np.divide(gifts, received[targets], out=np.zeros(len(gifts)), where=gifts > 0)
    by_links = np.bincount(targets, shares, minlength=len(graph))
    # Rounding drops the dust that the subtraction leaves when links give everything.
    by_jumps = np.where(received > 0, 1 - by_links, 0)[nodes].clip(0).round(9)
    found = {
        node: Sources([], base)
        for node, base in zip(nodes.tolist(), by_jumps.tolist(), strict=True)
    }
    order = np.lexsort((-shares, targets))
    place = np.arange(len(order)) - np.searchsorted(targets[order], targets[order])
    for link in order[(place < MOST_GIVERS) & (shares[order] > 0)].tolist():
        found[int(targets[link])].givers.append((int(sources[link]), float(shares[link])))
    return found


def _rounded(number: float) -> float:
    """Four digits, or two decimals, are all that the page shows, and keep the file small."""
    return float(f"{number:.4g}") if number < 100 else round(number, 2)
