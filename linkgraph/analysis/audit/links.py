"""Links that fail."""

from collections import defaultdict
from collections.abc import Iterator

from linkgraph.analysis.audit.findings import Kind
from linkgraph.analysis.audit.problems import Problem, union
from linkgraph.analysis.site import Site
from linkgraph.store.arrays import Ints
from linkgraph.store.reading import PageRow
from linkgraph.store.schema import OFF_SITE, REDIRECT_LOOP, TOO_MANY_REDIRECTS, State
from linkgraph.web.messages import GONE

KINDS = {Kind.BROKEN_LINK, Kind.REDIRECT_LOOP, Kind.REFUSED, Kind.UNREACHABLE}
# A login, a rate limit or a robot filter; 999 is LinkedIn's. A person may well get the page.
_REFUSALS = (401, 403, 407, 429, 451, 999)
_NAMED_REDIRECTS = 3


def _kind_of_error(page: PageRow) -> Kind:
    """What a link to a page in the state `error` amounts to."""
    if (page.error or "").startswith((REDIRECT_LOOP, TOO_MANY_REDIRECTS)):
        return Kind.REDIRECT_LOOP
    if page.status in _REFUSALS:
        return Kind.REFUSED
    if page.status and 200 <= page.status < 300:  # it is there, but was too large or cut short
        return Kind.UNREACHABLE
    return Kind.BROKEN_LINK


def may_pass(page: PageRow) -> bool:
    """Whether an error says more about that moment, or about robots, than about the page."""
    kind = _kind_of_error(page)
    if kind is Kind.BROKEN_LINK:
        return page.status is None or page.status == 408 or page.status >= 500
    return kind is not Kind.REDIRECT_LOOP


def failed_links(site: Site) -> Iterator[Problem]:
    """The failed pages that are start URLs or that something still links to."""
    ways_in = defaultdict(list)
    for page_id in site.sources_of_redirects:
        ways_in[int(site.graph.node_of[page_id])].append(site.urls[page_id])
    starts = set(site.graph.starts.tolist())
    failed = site.graph.nodes_in(State.ERROR).tolist()
    for node, page in zip(failed, site.rows(failed), strict=True):
        sources = site.graph.reversed.links_from(node)
        if not len(sources) and node not in starts:
            continue
        kind = _kind_of_error(page)
        remarks = [page.error or f"HTTP {page.status}"]
        if kind is Kind.BROKEN_LINK and may_pass(page):
            remarks.append("this may pass")
        if node in starts:
            remarks.append("a start URL")
        if redirects := sorted(ways_in.get(node, ())):
            remarks.append(f"reached through {', '.join(redirects[:_NAMED_REDIRECTS])}")
        yield Problem(kind, page.url, "; ".join(remarks), sources, sources)


def offsite_links(site: Site) -> dict[str, Ints]:
    """Each off-site URL, and the nodes that link to it, straight or through a redirect."""
    from_ids = defaultdict(list)
    query = """SELECT Rejected.url, from_id FROM Rejected JOIN Pages ON id = from_id
               WHERE reason = ? AND state = 'fetched'"""
    for url, from_id in site.db.execute(query, (OFF_SITE,)):
        from_ids[url].append(from_id)
    sources = defaultdict(list, {url: [site.graph.nodes_of(ids)] for url, ids in from_ids.items()})
    query = "SELECT DISTINCT url FROM Rejected WHERE reason = ?"
    offsite = {url for (url,) in site.db.execute(query, (OFF_SITE,))}
    for page_id, nodes in site.sources_of_redirects.items():
        if (end := site.routes[page_id].end) in offsite:
            sources[end].append(nodes)
    return {url: union(groups) for url, groups in sources.items()}


def failed_offsite_link(
    url: str, sources: Ints, state: State, status: int | None, error: str | None
) -> Problem:
    """Only a server's own word that a page is gone is a fault: others' sites are fickle."""
    is_refusal = status in _REFUSALS or (400 <= (status or 0) < 500 and status != 408)
    if status in GONE and state is State.ERROR:
        kind, meaning = Kind.BROKEN_LINK, "gone"
    elif state is State.BLOCKED or is_refusal:
        kind, meaning = Kind.REFUSED, "refused a robot"
    else:
        kind, meaning = Kind.UNREACHABLE, "could not be checked"
    return Problem(kind, url, f"off-site, {meaning}: {error or 'no answer'}", sources, sources)
