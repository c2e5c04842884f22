"""Links inside the webs that fail, or that arrive only through redirects."""

from collections import defaultdict
from collections.abc import Iterator

from linkgraph.analysis.audit.kinds import Kind
from linkgraph.analysis.audit.problems import Problem
from linkgraph.analysis.audit.site import Site
from linkgraph.analysis.graph import NOWHERE
from linkgraph.store.reading import PageRow
from linkgraph.store.schema import REDIRECT_LOOP, TOO_MANY_REDIRECTS, State

# A login, a rate limit or a robot filter; 999 is LinkedIn's. A person may well get the page.
REFUSALS = (401, 403, 407, 429, 451, 999)
_NAMED_REDIRECTS = 3


def is_loop(error: str | None) -> bool:
    return (error or "").startswith((REDIRECT_LOOP, TOO_MANY_REDIRECTS))


def kind_of_error(page: PageRow) -> Kind:
    """What a link to a page in the state `error` amounts to."""
    if is_loop(page.error):
        return Kind.REDIRECT_LOOP
    if page.status in REFUSALS:
        return Kind.REFUSED
    if page.status and 200 <= page.status < 300:  # it is there, but was too large or cut short
        return Kind.UNREACHABLE
    return Kind.BROKEN_LINK


def may_pass(page: PageRow) -> bool:
    """Whether an error says more about that moment, or about robots, than about the page."""
    kind = kind_of_error(page)
    if kind is Kind.BROKEN_LINK:
        return page.status is None or page.status == 408 or page.status >= 500
    return kind is not Kind.REDIRECT_LOOP


def failed_links(site: Site) -> Iterator[Problem]:
    """The failed pages that are start URLs or that something still links to."""
    ways_in = defaultdict(list)
    for page_id in site.sources_of_redirects:
        ways_in[int(site.graph.node_of[page_id])].append(site.urls[page_id])
    starts = set(site.graph.starts.tolist())
    for node, page in site.rows(site.nodes_in(State.ERROR)):
        sources = site.sources_of(node)
        if not len(sources) and node not in starts:
            continue
        kind = kind_of_error(page)
        remarks = [page.error or f"HTTP {page.status}"]
        if kind is Kind.BROKEN_LINK and may_pass(page):
            remarks.append("this may pass")
        if node in starts:
            remarks.append("a start URL")
        if redirects := sorted(ways_in.get(node, ())):
            remarks.append(f"reached through {', '.join(redirects[:_NAMED_REDIRECTS])}")
        yield Problem(kind, page.url, "; ".join(remarks), sources, sources)


def redirected_links(site: Site) -> Iterator[Problem]:
    """Redirects that are linked to. One that ends in an error is listed as that error."""
    failed = site.graph.in_state(State.ERROR)
    for page_id, sources in site.sources_of_redirects.items():
        route, node = site.routes[page_id], site.graph.node_of[page_id]
        if not route.hops or (node != NOWHERE and failed[node]):
            continue
        how = ", ".join("meta refresh" if h.status == 200 else str(h.status) for h in route.hops)
        if len(route.hops) == 1:
            kind, detail = Kind.LINK_TO_REDIRECT, f"redirects ({how}) to {route.end}"
        else:
            kind, detail = (
                Kind.REDIRECT_CHAIN,
                f"{len(route.hops)} redirects ({how}) to {route.end}",
            )
        yield Problem(kind, route.url, detail, sources, sources)
