"""The links into and out of a page, and the paths between pages, with their anchor text."""

import json
import sqlite3
from collections import defaultdict
from collections.abc import Iterator
from dataclasses import dataclass
from functools import partial
from itertools import pairwise

import numpy as np

from linkgraph.analysis.anchors import Anchor, PageLinks, anchors_of
from linkgraph.analysis.graph import NOWHERE, Graph
from linkgraph.analysis.parallel import map_pages
from linkgraph.analysis.rank import best_first
from linkgraph.analysis.walk import Page, walk_pages
from linkgraph.progress import SILENT, Progress
from linkgraph.store.arrays import Floats, Ints
from linkgraph.store.reading import StoredHtml, page_rows, stored_html


@dataclass(frozen=True, slots=True)
class Neighbour:
    """The page at the other end of a link, and each mention that makes that link."""

    page: Page
    anchors: list[Anchor]  # empty where no HTML is stored


def spellings(db: sqlite3.Connection, graph: Graph, nodes: Ints | list[int]) -> dict[str, int]:
    """Every URL that leads to one of these nodes, redirects included, with its node."""
    page_ids = np.flatnonzero(np.isin(graph.node_of, nodes))
    node_at = {page.url: int(graph.node_of[page.id]) for page in page_rows(db, page_ids)}
    # A course file has `/docs` for a link to `/docs/`.
    query = "SELECT value FROM json_each(?) WHERE value || '/' NOT IN (SELECT url FROM Pages)"
    cut = db.execute(query, (json.dumps([url for url in node_at if not url.endswith("/")]),))
    return node_at | {f"{url}/": node_at[url] for (url,) in cut}


def anchors_to(
    db: sqlite3.Connection, graph: Graph, node: int, sources: Ints, progress: Progress = SILENT
) -> dict[int, list[Anchor]]:
    """How some pages link to a node, by their page id."""
    read = partial(_anchors_to, frozenset(spellings(db, graph, [node])))
    found = {}
    with progress.task("Reading anchor text", len(sources)) as task:
        for page_id, anchors in map_pages(db, sorted(graph.ids[sources].tolist()), read):
            found[page_id] = anchors
            task.update(len(found))
    return found


def _anchors_to(urls: frozenset[str], page: StoredHtml) -> list[Anchor]:
    return PageLinks(page).anchors(urls)


def links_in(
    db: sqlite3.Connection,
    graph: Graph,
    ranks: Floats,
    node: int,
    limit: int | None,
    progress: Progress = SILENT,
) -> Iterator[Neighbour]:
    """The pages that link to a node, highest rank first."""
    sources = graph.links_to(node)
    sources = sources[best_first(ranks[sources], limit)]
    anchors = anchors_to(db, graph, node, sources, progress)
    return (Neighbour(page, anchors.get(page.id, [])) for page in walk_pages(db, graph, sources))


def links_out(db: sqlite3.Connection, graph: Graph, node: int, targets: Ints) -> list[Neighbour]:
    """Some of the pages that a node links to."""
    node_at = spellings(db, graph, targets)
    anchors = defaultdict(list)
    for html in stored_html(db, [graph.ids[node]]):
        for anchor in PageLinks(html).anchors(node_at):
            anchors[graph.ids[node_at[anchor.url]]].append(anchor)
    return [Neighbour(page, anchors[page.id]) for page in walk_pages(db, graph, targets)]


def rejected_links(
    db: sqlite3.Connection, graph: Graph, node: int
) -> list[tuple[str, str, list[Anchor]]]:
    """The URL, reason and mentions of each of a node's links that the crawl did not take."""
    page_id = int(graph.ids[node])
    rows = db.execute("SELECT url, reason FROM Rejected WHERE from_id = ?", (page_id,)).fetchall()
    anchors = defaultdict(list)
    for html in stored_html(db, [page_id] if rows else []):
        for anchor in anchors_of(html):
            anchors[anchor.url].append(anchor)
    return [(url, reason, anchors[url]) for url, reason in rows]


def click_path(db: sqlite3.Connection, graph: Graph, start: int, goal: int) -> list[Neighbour]:
    """A shortest path, each page with the links that lead to it; empty if there is none."""
    clicks, previous = graph.search_from(np.array([start], dtype=np.int32))
    if clicks[goal] == NOWHERE:
        return []
    nodes = [goal]
    while nodes[-1] != start:
        nodes.append(int(previous[nodes[-1]]))
    path = np.array(nodes[::-1], dtype=np.int32)
    node_at = spellings(db, graph, path)
    following = dict(pairwise(path.tolist()))
    anchors = {}
    for html in stored_html(db, graph.ids[path[:-1]]):
        target = following[graph.node_of[html.page_id]]
        found = PageLinks(html).anchors(node_at)
        anchors[int(graph.ids[target])] = [
            anchor for anchor in found if node_at[anchor.url] == target
        ]
    return [Neighbour(page, anchors.get(page.id, [])) for page in walk_pages(db, graph, path)]


def anchor_texts(anchors: list[Anchor]) -> list[str]:
    """The different texts of some links, those in running text first."""
    ordered = sorted(anchors, key=lambda anchor: not anchor.in_content)
    return list(dict.fromkeys(anchor.text for anchor in ordered if anchor.text))


def place_of(anchors: list[Anchor]) -> str | None:
    """`content`, `navigation` or `nofollow`: the best that any mention of a link is."""
    followed = [anchor for anchor in anchors if not anchor.nofollow]
    if not followed:
        return "nofollow" if anchors else None
    return "content" if any(anchor.in_content for anchor in followed) else "navigation"
