"""The graph of only those links that authors put in their running text."""

from array import array
from collections.abc import Iterable, Mapping

import numpy as np

from linkgraph.analysis.graph import Graph, link_keys
from linkgraph.store.arrays import Longs, Mask
from linkgraph.store.schema import State
from linkgraph.web.urls import host_of

# Markup does not always say what is a menu. A bare link, one with no words beside it on a page
# that marks no main content, is navigation if this many of its host's pages repeat it.
_SITE_WIDE_SHARE = 0.8
_SITE_WIDE_PAGES = 10


def content_graph(
    graph: Graph,
    node_urls: list[str],
    id_of: Mapping[str, int],
    pages: Iterable[tuple[int, list[list[str]]]],
) -> Graph:
    """The same nodes, without navigation, footer and nofollow links.

    `pages` gives each page's id with the URLs of its links in sentences, and of its bare links.
    """
    ends = [(array("i"), array("i")), (array("i"), array("i"))]
    for page_id, lists in pages:
        for (from_ids, to_ids), urls in zip(ends, lists, strict=True):
            from_ids.fromlist([page_id] * len(urls))
            to_ids.fromlist([id_of[url] for url in urls])
    (sources, targets), bare_links = (map(graph.node_of.take, pair) for pair in ends)
    bare = graph.with_links(*bare_links)
    numbers: dict[str, int] = {}
    hosts = np.array([numbers.setdefault(host_of(url), len(numbers)) for url in node_urls], int)
    local = ~_is_site_wide(bare, hosts)[bare.targets]
    found = graph.with_links(
        np.concatenate([sources, bare.sources[local]]),
        np.concatenate([targets, bare.targets[local]]),
    )
    # The HTML can hold links that the crawl did not take, such as those that it was to leave out.
    keys = link_keys(found.sources, found.targets), link_keys(graph.sources, graph.targets)
    known = np.isin(*keys, assume_unique=True)
    return graph.with_links(found.sources[known], found.targets[known])


def _is_site_wide(bare: Graph, hosts: Longs) -> Mask:
    """For each node, whether nearly all the pages of its host have a bare link to it."""
    pages = np.bincount(hosts, weights=bare.in_state(State.FETCHED))[hosts]
    return np.asarray(bare.incoming >= np.maximum(_SITE_WIDE_PAGES, _SITE_WIDE_SHARE * pages))
