"""Links and assets that fail, on the site itself."""

from collections import defaultdict
from collections.abc import Iterator, Sequence
from dataclasses import dataclass, field, replace

from linkgraph.analysis.audit.findings import Kind
from linkgraph.analysis.audit.problems import NO_NODES, Problem, union
from linkgraph.analysis.audit.survey import SOFT_404, answers, once_a_site, soft_not_found, survey
from linkgraph.analysis.graph import NOWHERE
from linkgraph.analysis.site import Site
from linkgraph.store.arrays import Ints
from linkgraph.store.checks import Check, Role, read_checks
from linkgraph.store.own_site import OwnSite
from linkgraph.store.reading import PageRow, stored_starts
from linkgraph.store.schema import OFF_SITE, REDIRECT_LOOP, TOO_MANY_REDIRECTS, State
from linkgraph.web.messages import GONE
from linkgraph.web.urls import names_media

KINDS = {Kind.BROKEN_LINK, Kind.REDIRECT_LOOP, Kind.REFUSED, Kind.UNREACHABLE}
# A login, a rate limit or a robot filter; 999 is LinkedIn's. A person may well get the page.
REFUSALS = (401, 403, 407, 429, 451, 999)
_NAMED_REDIRECTS = 3
_NO_PREFIX = "it lacks the site's prefix"


def _kind_of_error(answer: PageRow | Check) -> Kind:
    """What a link to a URL in the state `error` amounts to."""
    if (answer.error or "").startswith((REDIRECT_LOOP, TOO_MANY_REDIRECTS)):
        return Kind.REDIRECT_LOOP
    if answer.status in REFUSALS:
        return Kind.REFUSED
    if answer.status and 200 <= answer.status < 300:  # it is there, but was too large or cut short
        return Kind.UNREACHABLE
    return Kind.BROKEN_LINK


def may_pass(answer: PageRow | Check) -> bool:
    """Whether an error says more about that moment, or about robots, than about the URL."""
    kind = _kind_of_error(answer)
    if kind is Kind.BROKEN_LINK:
        return answer.status is None or answer.status == 408 or answer.status >= 500
    return kind is not Kind.REDIRECT_LOOP


def _failure(answer: PageRow | Check) -> tuple[Kind, str]:
    kind, cause = _kind_of_error(answer), answer.error or f"HTTP {answer.status}"
    is_passing = kind is Kind.BROKEN_LINK and may_pass(answer)
    return kind, f"{cause}; this may pass" if is_passing else cause


# Links of the graph


def failed_links(site: Site) -> Iterator[Problem]:
    """The failed pages that a link, a start URL, a sitemap or a redirect stub still leads to."""
    soft = soft_not_found(site).nodes
    failed = sorted({*site.graph.nodes_in(State.ERROR).tolist(), *soft})
    if not failed:
        return
    ways_in = _ways_into(site, set(failed))
    for node, page in zip(failed, site.rows(failed), strict=True):
        kind, cause = (Kind.BROKEN_LINK, SOFT_404) if node in soft else _failure(page)
        ways = ways_in[node]
        for url in ways.redirected_starts:
            detail = f"a start URL that redirects to {page.url}: {cause}"
            yield Problem(kind, url, detail, NO_NODES, NO_NODES, is_start=True)
        sources = union([site.graph.reversed.links_from(node), *ways.head_links])
        referrers = (*sorted(ways.stubs), *sorted(ways.sitemaps))
        if len(sources) or referrers or ways.is_start:
            detail = "; ".join([cause, *ways.remarks()])
            problem = Problem(kind, page.url, detail, sources, sources, referrers=referrers)
            yield replace(problem, is_start=ways.is_start)


@dataclass
class _WaysIn:
    """What leads to a failed page, besides plain links."""

    is_start: bool = False
    redirected_starts: list[str] = field(default_factory=list)
    linked_redirects: set[str] = field(default_factory=set)
    stubs: set[str] = field(default_factory=set)  # pages that only refresh to another
    sitemaps: set[str] = field(default_factory=set)
    head_links: list[Ints] = field(default_factory=list)

    def remarks(self) -> Iterator[str]:
        if self.is_start:
            yield "a start URL"
        if self.head_links:
            yield "named as canonical or by hreflang"
        redirects = self.linked_redirects | self.stubs
        for words, urls in (("reached through", redirects), ("listed in", self.sitemaps)):
            if urls:
                yield f"{words} {', '.join(sorted(urls)[:_NAMED_REDIRECTS])}"


def _ways_into(site: Site, failed: set[int]) -> dict[int, _WaysIn]:
    ways = {node: _WaysIn() for node in failed}
    start_ids = {start.page_id for start in stored_starts(site.db)}
    node_of = {site.node_urls[node]: node for node in failed}  # by every URL that ends there
    for page_id, route in site.routes.items():
        if (node := int(site.graph.node_of[page_id])) not in failed:
            continue
        node_of[route.url] = node
        if page_id in site.sources_of_redirects:
            ways[node].linked_redirects.add(route.url)
        if page_id in start_ids and route.hops:
            start_ids.remove(page_id)
            ways[node].redirected_starts.append(route.url)
        elif route.hops and route.hops[0].id == page_id and route.hops[0].status == 200:
            ways[node].stubs.add(route.url)
    for node in failed.intersection(site.graph.nodes_of(list(start_ids)).tolist()):
        ways[node].is_start = True
    for url in survey(site).head_links.keys() & node_of:
        ways[node_of[url]].head_links.append(survey(site).head_links[url])
    for sitemap in read_checks(site.db, Role.SITEMAP).values():
        for url in node_of.keys() & sitemap.found.get("urls", ()):
            ways[node_of[url]].sitemaps.add(sitemap.url)
            ways[node_of[url]].linked_redirects |= {url} - {site.node_urls[node_of[url]]}
    return ways


def failed_revisits(site: Site) -> Iterator[Problem]:
    """A refresh keeps what it has stored of a page that fails, but a reader gets the error."""
    starts = {start.page_id for start in stored_starts(site.db)}
    for url, check in read_checks(site.db, Role.REVISIT).items():
        page_id, node = site.id_of[url], site.node_at(url)
        is_node = node != NOWHERE and site.node_urls[node] == url
        linking = site.sources_of_redirects.get(page_id, NO_NODES)
        sources = site.graph.reversed.links_from(node) if is_node else linking
        if len(sources) or page_id in starts:
            kind, cause = _failure(check)
            detail = f"{cause}; at the last refresh, which kept the older page"
            yield Problem(kind, url, detail, sources, sources, is_start=page_id in starts)


def failed_sitemaps(site: Site) -> Iterator[Problem]:
    """One may lie on another host, so only the word that it is gone is a fault."""
    for url, check in read_checks(site.db, Role.SITEMAP).items():
        if named_by := check.found.get("named_by"):
            kind = Kind.BROKEN_LINK if check.status in GONE else Kind.UNREACHABLE
            detail = f"{check.error}; a sitemap, so its pages were not seen"
            yield Problem(kind, url, detail, NO_NODES, NO_NODES, referrers=(named_by,))


def malformed(site: Site) -> Iterator[Problem]:
    found = survey(site)
    kinds = (Kind.BROKEN_LINK, found.malformed_links), (Kind.BROKEN_ASSET, found.malformed_assets)
    for kind, references in kinds:
        for written, nodes in references.items():
            yield Problem(kind, written, "it is no http or https URL that works", nodes, nodes)


# What the graph has no node for


@dataclass(frozen=True)
class Reference:
    """An asset, a canonical or `hreflang` link, or a link out of the webs."""

    url: str
    role: Role
    sources: Ints
    sheets: Sequence[Reference] = ()  # the style sheets that load it
    landing: str | None = None  # where it redirects to, if that is off-site

    @property
    def offsite_url(self) -> str:
        return self.landing or self.url

    def problem(self, kind: Kind, detail: str, suggestion: str | None = None) -> Problem:
        if kind is Kind.BROKEN_LINK and self.role is Role.ASSET:
            kind = Kind.BROKEN_ASSET
        users, seen = [self], {self.url}
        for user in users:  # sheets may import one another in a ring
            users += [sheet for sheet in user.sheets if sheet.url not in seen]
            seen.update(sheet.url for sheet in user.sheets)
        return Problem(
            kind,
            self.url,
            detail,
            self.sources,
            union(user.sources for user in users),
            referrers=tuple(sorted(sheet.url for sheet in self.sheets)),
            suggestion=suggestion,
        )


@dataclass
class References:
    """Each one, by what the crawl knows of it."""

    problems: list[Problem] = field(default_factory=list)
    offsite: list[Reference] = field(default_factory=list)
    # Among the problems, but beyond a folder, so that only the live site can confirm them.
    unconfirmed: list[Reference] = field(default_factory=list)
    unchecked: set[str] = field(default_factory=set)
    passing: int = 0  # errors that another try might not meet


def failed_references(site: Site) -> Iterator[Problem]:
    return iter(references(site).problems)


@once_a_site
def references(site: Site) -> References:
    found, own, links = References(), OwnSite(site.db), _links_out(site)
    for url, nodes in survey(site).head_links.items():
        if not site.id_of[url]:
            links[url].append(nodes)
    linked = (Reference(url, Role.LINK, union(groups)) for url, groups in links.items())
    for each in (*_assets(site), *linked):
        check = answers(site)[each.role].get(each.url)
        if check and check.state not in (State.BLOCKED, State.REDIRECT):
            found.problems += _judged(site, own, each, check)
            found.passing += check.state is State.ERROR and may_pass(check)
        elif not check and (meant := _meant_by(site, own, each)) and own.is_on_disk(meant):
            found.problems.append(each.problem(Kind.BROKEN_LINK, _NO_PREFIX, meant))
            found.unconfirmed.append(each)
        else:
            each = replace(each, landing=check.landing) if check else each
            is_own = own.is_on_its_hosts if each.role is Role.ASSET else own.is_in_a_web
            if is_own(each.offsite_url):
                found.unchecked.add(each.url)
            else:
                found.offsite.append(each)
    return found


def _judged(site: Site, own: OwnSite, reference: Reference, check: Check) -> Iterator[Problem]:
    if check.state is State.ERROR:
        kind, cause = _failure(check)
    elif check.state is State.FETCHED and _names_no_page(reference.url):
        kind, cause = Kind.BROKEN_LINK, "it answers with an HTML page"
    elif soft_not_found(site).shows(check):
        kind, cause = Kind.BROKEN_LINK, SOFT_404
    else:
        return
    meant = _meant_by(site, own, reference)
    yield reference.problem(kind, f"{cause}; {_NO_PREFIX}" if meant else cause, meant)


def _meant_by(site: Site, own: OwnSite, reference: Reference) -> str | None:
    """The same URL with the site's prefix, if there is something there."""
    if not (meant := own.with_prefix(reference.url)):
        return None
    if (node := site.node_at(meant)) != NOWHERE:
        return meant if next(site.rows([node])).state != State.ERROR else None
    check = answers(site)[reference.role].get(meant)
    return meant if check and check.has_answered else None


def _names_no_page(url: str) -> bool:
    return names_media(url) or url.partition("?")[0].lower().endswith(".css")


def _assets(site: Site) -> list[Reference]:
    """Those of the pages, and then those of their style sheets, at any depth."""
    checks, of_pages = answers(site)[Role.ASSET], survey(site).assets
    sheets: dict[str, list[Reference]] = {url: [] for url in of_pages}
    assets = [Reference(url, Role.ASSET, nodes, sheets[url]) for url, nodes in of_pages.items()]
    for asset in assets:
        for url in checks[asset.url].found.get("urls", ()) if asset.url in checks else ():
            if url not in sheets:
                assets.append(Reference(url, Role.ASSET, NO_NODES, sheets.setdefault(url, [])))
            sheets[url].append(asset)
    return assets


def _links_out(site: Site) -> defaultdict[str, list[Ints]]:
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
    return sources
