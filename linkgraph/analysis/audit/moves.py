"""Redirects, and what became of the URLs of a site that has moved."""

from collections.abc import Iterator

from linkgraph.analysis.audit.findings import Kind
from linkgraph.analysis.audit.problems import Problem
from linkgraph.analysis.graph import NOWHERE
from linkgraph.analysis.site import Site
from linkgraph.store.database import read_setting
from linkgraph.store.schema import State

KINDS = {Kind.LINK_TO_REDIRECT, Kind.REDIRECT_CHAIN}


def redirected_links(site: Site) -> Iterator[Problem]:
    """Redirects that are linked to. One that ends in an error is listed as that error."""
    failed = site.graph.in_state(State.ERROR)
    is_rendered = read_setting(site.db, "rules", {}).get("render")
    in_page = "script or meta refresh" if is_rendered else "meta refresh"
    for page_id, sources in site.sources_of_redirects.items():
        route, node = site.routes[page_id], site.graph.node_of[page_id]
        if not route.hops or (node != NOWHERE and failed[node]):
            continue
        how = ", ".join(in_page if h.status == 200 else str(h.status) for h in route.hops)
        kind, detail = Kind.LINK_TO_REDIRECT, f"redirects ({how}) to {route.end}"
        if len(route.hops) > 1:
            kind, detail = Kind.REDIRECT_CHAIN, f"{len(route.hops)} {detail}"
        yield Problem(kind, route.url, detail, sources, sources)
