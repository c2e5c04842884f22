"""The links into and out of a page, and the paths between pages, with their anchor text."""

from collections import defaultdict
from itertools import pairwise
from typing import NamedTuple

import numpy as np

from linkgraph.analysis.graph import NOWHERE
from linkgraph.analysis.rank import best_first, positions
from linkgraph.analysis.site import Page, Site
from linkgraph.store.reading import count_without_html
from linkgraph.web.page.text import Anchor


class Neighbour(NamedTuple):
    """The page at the other end of a link. With no stored HTML, text and place are unknown."""

    page: Page
    anchor_text: list[str]  # each different text, those in running text first
    place: str | None  # `content`, `navigation` or `nofollow`: the best that any mention is


class RejectedLink(NamedTuple):
    """A link that the crawl did not take."""

    url: str
    reason: str
    anchor_text: list[str]
    place: str | None


class Neighbourhood(NamedTuple):
    page: Page
    position: int  # by stored rank, from 1
    pages: int  # in the whole graph
    links_in: list[Neighbour]  # highest rank first
    links_out: list[Neighbour]
    rejected: list[RejectedLink]  # all, whatever the limit
    without_html: int  # how many of the crawl's pages were stored with --no-html


class Step(NamedTuple):
    """A page on a click path."""

    clicks: int
    url: str
    title: str | None
    anchor_text: str | None  # of the link to click on the page before


def neighbourhood(site: Site, node: int, limit: int | None) -> Neighbourhood:
    graph, ranks = site.graph, site.stored_ranks
    sources, targets = (
        nodes[best_first(ranks[nodes], limit)].tolist()
        for nodes in (graph.links_to(node), graph.links_from(node))
    )
    from_source = dict(site.anchors(sources, lambda url: site.node_at(url) == node))
    to_target, to_url = defaultdict(list), defaultdict(list)
    for _, anchors in site.anchors([node], bool):
        for anchor in anchors:
            to_target[site.node_at(anchor.url)].append(anchor)
            to_url[anchor.url].append(anchor)

    def neighbours(nodes: list[int], anchors: dict[int, list[Anchor]]) -> list[Neighbour]:
        pairs = zip(site.pages(nodes), nodes, strict=True)
        return [Neighbour(page, *texts_and_place(anchors.get(other, []))) for page, other in pairs]

    (page,) = site.pages([node])
    rejected = site.db.execute("SELECT url, reason FROM Rejected WHERE from_id = ?", (page.id,))
    return Neighbourhood(
        page,
        positions(ranks, ranks[[node]])[0],
        len(graph),
        neighbours(sources, from_source),
        neighbours(targets, to_target),
        [RejectedLink(url, reason, *texts_and_place(to_url[url])) for url, reason in rejected],
        count_without_html(site.db),
    )


def click_path(site: Site, start: int, goal: int) -> list[Step]:
    """A shortest path, or an empty list if there is none."""
    clicks, previous = site.graph.search_from(np.array([start], dtype=np.int32))
    if clicks[goal] == NOWHERE:
        return []
    path = [goal]
    while path[-1] != start:
        path.append(int(previous[path[-1]]))
    path.reverse()
    following, text_to = dict(pairwise(path)), {}
    for node, anchors in site.anchors(following, lambda url: site.node_at(url) != NOWHERE):
        texts, _ = texts_and_place([a for a in anchors if site.node_at(a.url) == following[node]])
        text_to[following[node]] = next(iter(texts), None)
    rows = enumerate(site.rows(path))
    return [Step(clicks, row.url, row.title, text_to.get(path[clicks])) for clicks, row in rows]


def texts_and_place(anchors: list[Anchor]) -> tuple[list[str], str | None]:
    """The texts and the place of the mentions that make one link."""
    ordered = sorted(anchors, key=lambda anchor: not anchor.in_content)
    texts = list(dict.fromkeys(anchor.text for anchor in ordered if anchor.text))
    followed = [anchor for anchor in anchors if not anchor.nofollow]
    if not followed:
        return texts, "nofollow" if anchors else None
    return texts, "content" if any(anchor.in_content for anchor in followed) else "navigation"
