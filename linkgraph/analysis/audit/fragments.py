"""Links whose `#fragment` has no target, judged as a browser does."""

from collections import defaultdict
from collections.abc import Container, Iterable, Iterator
from functools import cache, partial
from urllib.parse import unquote

import numpy as np

from linkgraph.analysis.audit.facts import Facts
from linkgraph.analysis.audit.kinds import Kind
from linkgraph.analysis.audit.problems import Problem
from linkgraph.analysis.audit.site import Site
from linkgraph.analysis.graph import NOWHERE

# All after this is a directive to the browser, such as `:~:text=some words`.
_DIRECTIVE = ":~:"


def broken_anchors(
    site: Site, sources: Iterable[int], targets: Container[int] | None = None
) -> Iterator[Problem]:
    """Those on `sources` that lead to `targets`, or anywhere. Only stored HTML can be judged."""
    wanted = _wanted_fragments(site, sources, targets)
    for target, facts in site.facts(wanted).items():
        names = facts.names()
        for fragment, nodes in wanted[target].items():
            if fragment not in names and _is_missing(fragment, names, facts):
                yield _problem(site, target, fragment, nodes)


def landing_of(site: Site, url: str) -> int:
    """The node on which a link's fragment is looked up, or NOWHERE.

    A browser carries a fragment through HTTP redirects, but not through a meta refresh.
    """
    route = site.routes.get(site.id_of.get(url, 0))
    if route and any(hop.status == 200 for hop in route.hops):
        return NOWHERE
    return site.node_at(url)


def _wanted_fragments(
    site: Site, sources: Iterable[int], targets: Container[int] | None
) -> dict[int, dict[str, list[int]]]:
    """For each node, the fragments asked of it and the nodes that ask."""
    landing = cache(partial(landing_of, site))
    by_node: dict[int, dict[str, list[int]]] = defaultdict(partial(defaultdict, list))
    for source, facts in site.facts(sources).items():
        for url, fragments in facts.fragments:
            node = landing(url)
            if node != NOWHERE and (targets is None or node in targets):
                asking = by_node[node]
                for fragment in fragments:
                    asking[fragment].append(source)
    return by_node


def _is_missing(fragment: str, names: set[str], target: Facts) -> bool:
    """HTML's steps to find "the indicated part", less the fragments that are meant for scripts."""
    fragment = fragment.partition(_DIRECTIVE)[0]
    decoded = unquote(fragment)
    if not fragment or fragment in names or decoded in names or decoded.lower() == "top":
        return False
    is_route = fragment.startswith(("!", "/"))
    is_state = target.has_scripts and "=" in fragment
    return not (is_route or is_state or target.is_shell)


def _problem(site: Site, target: int, fragment: str, nodes: list[int]) -> Problem:
    sources = np.unique(np.array(nodes, dtype=np.int32))
    name = unquote(fragment.partition(_DIRECTIVE)[0])
    detail = f'nothing on the page has the id "{name}"'
    # From the page itself, the same link may well be on every page.
    repeat = f'link to their own "#{name}", which they lack' if target in sources else None
    url = f"{site.node_urls[target]}#{fragment}"
    return Problem(Kind.BROKEN_ANCHOR, url, detail, sources, sources, repeat=repeat)
