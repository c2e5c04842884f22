"""Redirects that work, but not as well as they could: those of links, and of a site that moved."""

import re
from collections import defaultdict
from collections.abc import Iterable, Iterator

from linkgraph.analysis.audit.findings import Kind
from linkgraph.analysis.audit.problems import NO_NODES, Problem
from linkgraph.analysis.graph import NOWHERE
from linkgraph.analysis.redirects import Arrival, Redirect, Tracer
from linkgraph.analysis.site import Site
from linkgraph.store.arrays import Ints
from linkgraph.store.schema import State
from linkgraph.web.patterns import shared_start
from linkgraph.web.urls import folder_of, origin_of

KINDS = {
    Kind.LINK_TO_REDIRECT,
    Kind.REDIRECT_CHAIN,
    Kind.TEMPORARY_REDIRECT,
    Kind.REDIRECT_TO_HOME,
}
_TEMPORARY = frozenset({"302", "303", "307"})
# Other names for a folder's own page. Blog engines redirect a list's first page there.
_FRONT_PAGE = re.compile(r"(?i)(?:/page/1)?(?:/(?:index|default|home)(?:\.\w+)?)?/?$")


class Homes:
    """Tells a page that is sent to a home page from a home page that has moved."""

    def __init__(self, site: Site, redirects: Iterable[Redirect]) -> None:
        self._site = site
        by_origin = defaultdict(list)
        for node in site.graph.nodes_in(State.FETCHED).tolist():
            by_origin[origin_of(site.node_urls[node])].append(site.node_urls[node])
        # A site under `/docs/` has its home there.
        shared = [shared_folder(urls) for urls in by_origin.values() if len(urls) > 1]
        self._folders = {*shared, *(f"{origin}/" for origin in by_origin)}
        self._nodes = set(map(site.node_at, self._folders)) - {NOWHERE}
        self._former = {former for each in redirects for former in self._former_homes(each)}

    def _former_homes(self, redirect: Redirect) -> Iterator[str]:
        """`/blog/`, when `/blog/a` has become `/a`."""
        end = redirect.end or ""
        for folder in filter(self._folders.__contains__, _folders_above(end)):
            if redirect.url.endswith(rest := end[len(folder) - 1 :]):
                yield redirect.url.removesuffix(rest) + "/"

    def is_home(self, url: str) -> bool:
        """Whether it is one, or was before the move."""
        folder = _FRONT_PAGE.sub("/", url, count=1)
        return folder in self._folders or folder in self._former or folder == f"{origin_of(url)}/"

    def takes_home(self, redirect: Redirect) -> bool:
        """Whether this sends a deep page to a home page."""
        if redirect.arrival is not Arrival.REDIRECTED or not redirect.end:
            return False
        return self._site.node_at(redirect.end) in self._nodes and not self.is_home(redirect.url)


def shared_folder(urls: list[str]) -> str:
    """The innermost that holds them all. They must have one origin."""
    return folder_of(shared_start(urls))


def _folders_above(url: str) -> Iterator[str]:
    return (url[: slash.end()] for slash in re.finditer("/(?=.)", url))


def redirected_links(site: Site) -> Iterator[Problem]:
    """Every redirect that can be met first: by a link, as a start URL, or as one that is left."""
    tracer, linked = Tracer(site), site.sources_of_redirects
    onward = set(site.graph.redirect_to.values())
    page_ids = [
        page_id
        for page_id, route in site.routes.items()
        if route.hops
        and (page_id in linked or page_id in tracer.start_ids or page_id not in onward)
    ]
    if redirects := list(tracer.stored(page_ids)):
        homes = Homes(site, redirects)
        for redirect in redirects:
            yield from notes_on(site, redirect, homes, linked.get(site.id_of[redirect.url]))


def notes_on(
    site: Site, redirect: Redirect, homes: Homes, sources: Ints | None = None
) -> Iterator[Problem]:
    """One that ends in an error has none, since it is listed as that error."""
    if not (redirect.hops and redirect.end) or redirect.arrival is Arrival.FAILED:
        return
    way = redirect._replace(cause=None).in_words
    details = {}
    if redirect.hops > 1:
        details[Kind.REDIRECT_CHAIN] = f"{redirect.hops} {way}"
    elif sources is not None:
        details[Kind.LINK_TO_REDIRECT] = way
    # A home page may well choose a language or a version afresh for each visitor.
    chooses = homes.is_home(redirect.url) and redirect.end.startswith(folder_of(redirect.url))
    if _TEMPORARY.intersection(redirect.via) and not chooses:
        details[Kind.TEMPORARY_REDIRECT] = f"{way}; a lasting move needs 301 or 308"
    if homes.takes_home(redirect):
        details[Kind.REDIRECT_TO_HOME] = f"{way}, the home page"
    rank = None
    if details and sources is None and (end := site.node_at(redirect.end)) != NOWHERE:
        rank = float(site.weights[end])
    sources = NO_NODES if sources is None else sources
    for kind, detail in details.items():
        remark = "; a start URL" * redirect.is_start
        yield Problem(kind, redirect.url, detail + remark, sources, sources, rank=rank)
