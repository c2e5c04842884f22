"""Links whose `#fragment` has no target."""

from collections import defaultdict
from collections.abc import Iterable, Iterator
from functools import cache, partial
from urllib.parse import unquote

import numpy as np

from linkgraph.analysis.audit.findings import Kind
from linkgraph.analysis.audit.problems import Problem
from linkgraph.analysis.graph import NOWHERE
from linkgraph.analysis.site import Site
from linkgraph.store.schema import State
from linkgraph.web.page import Outline

# All after this is a directive to the browser, such as `:~:text=some words`.
_DIRECTIVE = ":~:"


def broken_anchors(site: Site, sources: Iterable[int] | None = None) -> Iterator[Problem]:
    """Those on some nodes, or on all. Only pages with stored HTML can be judged."""
    landing = cache(partial(landing_of, site))
    # For each node, the fragments asked of it and the nodes that ask.
    asked: dict[int, dict[str, list[int]]] = defaultdict(partial(defaultdict, list))
    fetched = site.graph.nodes_in(State.FETCHED).tolist()
    for source, outline in site.outlines(fetched if sources is None else sources):
        for url, fragments in outline.fragments():
            asking = asked[landing(url)]
            for fragment in fragments:
                asking[fragment].append(source)
    for target, outline in site.outlines(sorted(asked.keys() - {NOWHERE})):
        names = set(outline.ids)
        for fragment, nodes in asked[target].items():
            if fragment not in names and _is_missing(fragment, names, outline):
                yield _broken_anchor(site, target, fragment, nodes)


def landing_of(site: Site, url: str) -> int:
    """The node on which a link's fragment is looked up, or NOWHERE.

    A browser carries a fragment through HTTP redirects, but not through a meta refresh.
    """
    route = site.routes.get(site.id_of[url])
    if route and any(hop.status == 200 for hop in route.hops):
        return NOWHERE
    return site.node_at(url)


def _is_missing(fragment: str, names: set[str], target: Outline) -> bool:
    """HTML's steps to find "the indicated part", less the fragments that are meant for scripts."""
    fragment = fragment.partition(_DIRECTIVE)[0]
    decoded = unquote(fragment)
    if not fragment or fragment in names or decoded in names or decoded.lower() == "top":
        return False
    is_route = fragment.startswith(("!", "/"))
    is_state = target.has_scripts and "=" in fragment
    return not (is_route or is_state or target.is_shell)


def _broken_anchor(site: Site, target: int, fragment: str, nodes: list[int]) -> Problem:
    sources = np.unique(np.array(nodes, dtype=np.int32))
    name = unquote(fragment.partition(_DIRECTIVE)[0])
    detail = f'nothing on the page has the id "{name}"'
    # From the page itself, the same link may well be on every page.
    repeat = f'link to their own "#{name}", which they lack' if target in sources else None
    url = f"{site.node_urls[target]}#{fragment}"
    return Problem(Kind.BROKEN_ANCHOR, url, detail, sources, sources, repeat=repeat)
