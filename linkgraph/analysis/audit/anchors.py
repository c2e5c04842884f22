"""Links whose `#fragment` has no target."""

import re
from collections import defaultdict
from collections.abc import Iterable, Iterator
from dataclasses import replace
from functools import cache, partial
from urllib.parse import unquote

import numpy as np

from linkgraph.analysis.audit.findings import Kind
from linkgraph.analysis.audit.problems import Problem, union
from linkgraph.analysis.audit.suggestions import closest_id
from linkgraph.analysis.audit.survey import once_a_site, soft_not_found
from linkgraph.analysis.graph import NOWHERE
from linkgraph.analysis.site import Site
from linkgraph.store.schema import State
from linkgraph.web.urls import fragment_as_in_url

Asked = dict[str, list[int]]  # the fragments asked of a page, each with the nodes that ask

# All after this is a directive to the browser, such as `:~:text=some words`.
_DIRECTIVE = ":~:"
_LINE_RANGE = re.compile(r"([A-Za-z]*)(\d+)-\1?(\d+)")
_names_lines = re.compile(r"L\d+(?:C\d+)?(?:-L?\d+(?:C\d+)?)?").fullmatch


def broken_anchors(site: Site, sources: Iterable[int] | None = None) -> Iterator[Problem]:
    """Those on some nodes, or on all. Only pages with stored HTML can be judged."""
    landing = cache(partial(landing_of, site))
    asked: dict[int, Asked] = defaultdict(partial(defaultdict, list))
    dropped: dict[str, Asked] = defaultdict(partial(defaultdict, list))
    stubs = _dropping_stubs(site)
    nodes = site.graph.nodes_in(State.FETCHED).tolist() if sources is None else list(sources)
    for source, outline in site.outlines(nodes):
        for url, fragments in outline.fragments():
            asking = dropped[url] if url in stubs else asked[landing(url)]
            for fragment in fragments:
                asking[fragment].append(source)
    yield from _dropped_anchors(site, dropped)
    chosen = set(nodes)
    for page_id, fragment in redirect_fragments(site).items():
        if linking := chosen.intersection(site.sources_of_redirects.get(page_id, ())):
            asked[int(site.graph.node_of[page_id])][fragment] += linking
    targets = asked.keys() - {NOWHERE} - soft_not_found(site).stand_ins
    for target, outline in site.outlines(sorted(targets)):
        names = frozenset(outline.ids)
        for fragment, nodes in asked[target].items() if not outline.is_shell else ():
            if fragment not in names and _is_missing(fragment, names, outline.has_scripts):
                url = site.node_urls[target]
                yield broken_anchor(url, fragment, nodes, names, is_own=target in nodes)


@once_a_site
def redirect_fragments(site: Site) -> dict[int, str]:
    """By page id, the redirects that put a fragment of their own, or none, in place of a link's."""
    stored = dict(site.db.execute("SELECT page_id, fragment FROM Fragments"))
    routes = site.routes.items() if stored else ()
    return {id_: stored[hop.id] for id_, route in routes for hop in route.hops if hop.id in stored}


def landing_of(site: Site, url: str) -> int:
    """The node on which a link's own fragment is looked up, or NOWHERE."""
    return NOWHERE if site.id_of[url] in redirect_fragments(site) else site.node_at(url)


def _dropping_stubs(site: Site) -> set[str]:
    """The URLs that lead to a page through a meta refresh which loses a link's fragment."""
    is_page = np.append(site.graph.in_state(State.FETCHED), False)
    return {
        site.urls[page_id]
        for page_id, fragment in redirect_fragments(site).items()
        if not fragment
        and is_page[site.graph.node_of[page_id]]
        and any(hop.status == 200 for hop in site.routes[page_id].hops)
    }


def _dropped_anchors(site: Site, dropped: dict[str, Asked]) -> Iterator[Problem]:
    for url, asked in dropped.items():
        end = site.node_urls[site.node_at(url)]
        pages = site.outlines([site.node_at(url)])
        names = frozenset(name for _, page in pages for name in page.ids)
        for fragment, nodes in asked.items():
            if _is_missing(fragment, frozenset(), has_scripts=True):
                problem = broken_anchor(end, fragment, nodes, names)
                meant = problem.suggestion if _is_missing(fragment, names, False) else problem.url
                detail = f"the meta refresh to {end} drops the fragment"
                yield replace(problem, url=f"{url}#{fragment}", detail=detail, suggestion=meant)


def _is_missing(fragment: str, names: frozenset[str], has_scripts: bool) -> bool:
    """HTML's steps to find "the indicated part", less the fragments that are meant for scripts."""
    fragment = fragment.partition(_DIRECTIVE)[0]
    decoded = unquote(fragment)
    if not fragment or fragment in names or decoded in names or decoded.lower() == "top":
        return False
    if fragment.startswith(("!", "/")):  # a route
        return False
    lines = _LINE_RANGE.fullmatch(fragment)
    is_range = lines is not None and lines[1] + lines[2] in names
    return not (has_scripts and ("=" in fragment or is_range))


def is_missing_offsite(fragment: str, names: frozenset[str], scripts: str) -> bool:
    """Code hosts have scripts number a file's lines, and put a prefix before a text's own ids."""
    if scripts == "shell" or not _is_missing(fragment, names, bool(scripts)):
        return False
    prefixed = f"-{unquote(fragment).lower()}"
    has_prefix = any(name.lower().endswith(prefixed) for name in names)
    return not (scripts and (has_prefix or _names_lines(fragment)))


def broken_anchor(
    url: str, fragment: str, nodes: list[int], names: frozenset[str], *, is_own: bool = False
) -> Problem:
    sources, name = union([nodes]), unquote(fragment.partition(_DIRECTIVE)[0])
    meant = closest_id(name, names)
    return Problem(
        Kind.BROKEN_ANCHOR,
        f"{url}#{fragment}",
        f'nothing on the page has the id "{name}"',
        sources,
        sources,
        # From the page itself, the same link may well be on every page.
        repeat=f'link to their own "#{name}", which they lack' if is_own else None,
        suggestion=meant and f"{url}#{fragment_as_in_url(meant)}",
    )
