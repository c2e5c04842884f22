"""The graph of only those links that authors put in their running text."""

from array import array
from itertools import repeat

import numpy as np

from linkgraph.analysis.graph import Graph
from linkgraph.analysis.site import Site
from linkgraph.errors import LinkgraphError
from linkgraph.store.arrays import Ints, Longs, Mask
from linkgraph.store.reading import count_without_html
from linkgraph.store.schema import State
from linkgraph.web.urls import host_of

# Markup does not always say what is a menu. A bare link, one with no words beside it on a page
# that marks no main content, is navigation if this many of its host's pages repeat it.
_SITE_WIDE_SHARE = 0.8
_SITE_WIDE_PAGES = 10


def content_graph(site: Site) -> Graph:
    """The same nodes, without navigation, footer and nofollow links."""
    graph = site.graph
    if missing := count_without_html(site.db):
        raise LinkgraphError(
            f"Telling content from navigation needs every page's HTML, and {missing:,} had none "
            "stored (--no-html). Run spider.py --refresh to store it, or rank without --content."
        )
    with site.progress.task("Reading the links in running text"):
        numbers: dict[str, int] = {}
        hosts = np.array([numbers.setdefault(host_of(url), len(numbers)) for url in site.node_urls])
        (sources, targets), bare_links = _stored_links(site)
    bare = graph.with_links(*bare_links)
    local = ~_is_site_wide(bare, hosts.astype(np.intp))[bare.targets]
    found = graph.with_links(
        np.concatenate([sources, bare.sources[local]]),
        np.concatenate([targets, bare.targets[local]]),
    )
    # The HTML can hold links that the crawl did not take, such as those that it was to leave out.
    known = np.isin(_pairs(found), _pairs(graph), assume_unique=True)
    return graph.with_links(found.sources[known], found.targets[known])


def _stored_links(site: Site) -> list[tuple[Ints, Ints]]:
    """The sources and targets of the links in sentences, and then those of the bare links."""
    graph, ends = site.graph, [(array("i"), array("i")), (array("i"), array("i"))]
    fetched = graph.ids[graph.in_state(State.FETCHED)].tolist()
    for page_id, lists in site.facts.content_links(fetched):
        for (from_ids, to_ids), urls in zip(ends, lists, strict=True):
            from_ids.extend(repeat(page_id, len(urls)))
            to_ids.extend(map(site.id_of.__getitem__, urls))
    return [(graph.node_of.take(from_ids), graph.node_of.take(to_ids)) for from_ids, to_ids in ends]


def _is_site_wide(bare: Graph, hosts: Longs) -> Mask:
    """For each node, whether nearly all the pages of its host have a bare link to it."""
    pages = np.bincount(hosts, weights=bare.in_state(State.FETCHED))[hosts]
    return np.asarray(bare.incoming >= np.maximum(_SITE_WIDE_PAGES, _SITE_WIDE_SHARE * pages))


def _pairs(graph: Graph) -> Longs:
    return graph.sources.astype(np.int64) << 32 | graph.targets
