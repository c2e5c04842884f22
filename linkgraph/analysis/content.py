"""The graph of only those links that authors put in their running text."""

import re
import sqlite3
from array import array
from functools import cache
from itertools import repeat

import numpy as np
from turbohtml import Element, Node, Text

from linkgraph.analysis.anchors import PageLinks, content_link_elements
from linkgraph.analysis.graph import Graph
from linkgraph.analysis.parallel import map_pages
from linkgraph.analysis.regions import regions_of
from linkgraph.errors import LinkgraphError
from linkgraph.progress import Progress
from linkgraph.store.arrays import Ints
from linkgraph.store.content_links import CONTENT_LINKS, content_links, packed
from linkgraph.store.database import reading
from linkgraph.store.derived import bring_up_to_date
from linkgraph.store.reading import StoredHtml, count_without_html
from linkgraph.store.schema import State
from linkgraph.web.page import LINK_ATTRIBUTES, is_nofollow
from linkgraph.web.urls import host_of

# Markup does not always say what is a menu. A bare link, one with no words beside it on a page
# that marks no main content, is navigation if this many of its host's pages repeat it.
_SITE_WIDE_SHARE = 0.8
_SITE_WIDE_PAGES = 10

_has_word = re.compile(r"\w").search


class _PageIds(dict[str, int]):
    """By URL. An unknown one gets 0, which no page has."""

    def __missing__(self, url: str) -> int:
        # A course file has `/docs` for a link to `/docs/`.
        return self.get(url.removesuffix("/"), 0)


def content_graph(db: sqlite3.Connection, graph: Graph, progress: Progress) -> Graph:
    """The same nodes, without navigation, footer and nofollow links."""
    if missing := count_without_html(db):
        raise LinkgraphError(
            f"Telling content from navigation needs every page's HTML, and {missing:,} had none "
            "stored (--no-html). Run spider.py --refresh to store it, or rank without --content."
        )
    bring_up_to_date(db, CONTENT_LINKS, lambda ids: map_pages(db, ids, _read_page), progress)
    with progress.task("Reading the links in running text"), reading(db):
        id_of = _PageIds(db.execute("SELECT url, id FROM Pages"))
        (sources, targets), (bare_sources, bare_targets) = _stored_links(db, graph, id_of)
    bare = graph.with_links(bare_sources, bare_targets)
    local = ~_is_site_wide(bare, id_of)[bare.targets]
    found = graph.with_links(
        np.concatenate([sources, bare.sources[local]]),
        np.concatenate([targets, bare.targets[local]]),
    )
    # The HTML can hold links that the graph does not, if a crawl has gone on since it was read.
    known = np.isin(_pairs(found), _pairs(graph), assume_unique=True)
    return graph.with_links(found.sources[known], found.targets[known])


def _read_page(page: StoredHtml) -> tuple[bytes, bytes]:
    """The URLs that a page's running text links to, and those that it has only bare links to."""
    links = PageLinks(page)
    if links.all_nofollow():
        return b"", b""
    regions = regions_of(links.document)
    has_words = cache(_has_words_of_its_own)
    urls: set[str] = set()
    bare: set[str] = set()
    for element in content_link_elements(regions):
        reference = element.attr(LINK_ATTRIBUTES[element.tag])
        if reference is not None and (url := links.url_of(reference)) and not is_nofollow(element):
            (urls if regions.marks_main or has_words(element.parent) else bare).add(url)
    return packed(sorted(urls)), packed(sorted(bare - urls))


def _has_words_of_its_own(parent: Node | None) -> bool:
    children = parent.children if isinstance(parent, Element) else ()
    return any(isinstance(child, Text) and _has_word(child.data) for child in children)


def _stored_links(db: sqlite3.Connection, graph: Graph, id_of: _PageIds) -> list[tuple[Ints, Ints]]:
    """The sources and targets of the links in sentences, and then those of the bare links."""
    ends = [(array("i"), array("i")), (array("i"), array("i"))]
    for page_id, *lists in content_links(db):
        for (from_ids, to_ids), urls in zip(ends, lists, strict=True):
            from_ids.extend(repeat(page_id, len(urls)))
            to_ids.extend(map(id_of.__getitem__, urls))
    return [
        (graph.node_of.take(from_ids, mode="clip"), graph.node_of.take(to_ids, mode="clip"))
        for from_ids, to_ids in ends
    ]


def _is_site_wide(bare: Graph, id_of: dict[str, int]) -> np.ndarray:
    """For each node, whether nearly all the pages of its host have a bare link to it."""
    numbers: dict[str, int] = {}
    host_by_id = np.full(max(len(bare.node_of), max(id_of.values()) + 1), 0)
    host_by_id[list(id_of.values())] = [
        numbers.setdefault(host_of(url), len(numbers)) for url in id_of
    ]
    hosts = host_by_id[bare.ids]
    pages = np.bincount(hosts, weights=bare.in_state(State.FETCHED))[hosts]
    return np.asarray(bare.incoming >= np.maximum(_SITE_WIDE_PAGES, _SITE_WIDE_SHARE * pages))


def _pairs(graph: Graph) -> np.ndarray:
    return graph.sources.astype(np.int64) << 32 | graph.targets
