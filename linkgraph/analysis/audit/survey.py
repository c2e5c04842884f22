"""What several checks need to know about a site beyond its graph. Each part is worked out once."""

import json
from array import array
from collections import defaultdict
from collections.abc import Callable
from dataclasses import dataclass, field
from functools import partial, wraps
from weakref import WeakKeyDictionary

import numpy as np

from linkgraph.analysis.graph import NOWHERE
from linkgraph.analysis.site import Site
from linkgraph.store.arrays import Ints
from linkgraph.store.checks import Check, Role, read_checks
from linkgraph.store.reading import StoredHtml, map_pages, stored_html
from linkgraph.store.schema import State
from linkgraph.web.page import parse_html
from linkgraph.web.page.not_found import NOT_FOUND, QUOTED_PROBE, Look, is_titled_not_found, look_of
from linkgraph.web.patterns import spellings_of
from linkgraph.web.routes import PROBE
from linkgraph.web.urls import document_of, folder_of, origin_of, shown_malformed, target_of

SOFT_404 = "it answers with the site's not-found page (a soft 404)"


def once_a_site[T](work_out: Callable[[Site], T]) -> Callable[[Site], T]:
    results: WeakKeyDictionary[Site, T] = WeakKeyDictionary()

    @wraps(work_out)
    def remembered(site: Site) -> T:
        if site not in results:
            results[site] = work_out(site)
        return results[site]

    return remembered


@dataclass
class Survey:
    """From the outline of every page. A dict of URLs gives the nodes that refer to each."""

    assets: dict[str, Ints] = field(default_factory=dict)
    head_links: dict[str, Ints] = field(default_factory=dict)  # canonical and `hreflang`
    malformed_links: dict[str, Ints] = field(default_factory=dict)
    malformed_assets: dict[str, Ints] = field(default_factory=dict)
    canonical: dict[int, str] = field(default_factory=dict)  # by node, unless it is its own URL
    noindex: set[int] = field(default_factory=set)
    shells: set[int] = field(default_factory=set)


@once_a_site
def survey(site: Site) -> Survey:
    found = Survey()
    assets, head_links, bad_links, bad_assets = (
        defaultdict[str, "array[int]"](partial(array, "i")) for _ in range(4)
    )
    for node, page in site.outlines(site.graph.nodes_in(State.FETCHED).tolist()):
        canonical = page.canonical
        for url in page.assets:
            assets[document_of(url)].append(node)
        for url in {canonical or page.url, *page.translations} - {page.url}:
            head_links[url].append(node)
        loaded = set(map(shown_malformed, page.asset_references)) if page.malformed else ()
        for written in page.malformed:
            (bad_assets if written in loaded else bad_links)[written].append(node)
        if canonical and canonical != page.url:
            found.canonical[node] = canonical
        if page.robots and page.noindex:
            found.noindex.add(node)
        if page.is_shell and not page.is_rendered:
            found.shells.add(node)
    found.assets, found.head_links, found.malformed_links, found.malformed_assets = (
        {url: np.unique(np.array(nodes, dtype=np.int32)) for url, nodes in each.items()}
        for each in (assets, head_links, bad_links, bad_assets)
    )
    return found


@once_a_site
def answers(site: Site) -> dict[Role, dict[str, Check]]:
    """Those that the crawl got, by URL."""
    return {role: read_checks(site.db, role) for role in (Role.ASSET, Role.LINK, Role.PROBE)}


@dataclass
class SoftNotFound:
    nodes: set[int] = field(default_factory=set)  # they answer 200 with a not-found page
    # Those, and the copies of a real page that a server sends for any path.
    stand_ins: set[int] = field(default_factory=set)
    # The origins that answer any path with a page or a redirect which a real page could give too.
    catch_alls: list[str] = field(default_factory=list)
    looks: dict[str, Look] = field(default_factory=dict)  # each origin's not-found page

    def shows(self, check: Check) -> bool:
        """Whether a URL that is no node has answered with a not-found page."""
        probe = self.looks.get(origin_of(check.url))
        return bool(probe and "look" in check.found and Look(*check.found["look"]).is_like(probe))


@once_a_site
def soft_not_found(site: Site) -> SoftNotFound:
    found = SoftNotFound()
    for probe in answers(site)[Role.PROBE].values():
        nodes: list[int] | None = []
        if probe.state is State.FETCHED:
            look = Look(*probe.found["look"])
            nodes = _like_the_probe(site, look)
            originals = {_home_of(site, probe.url), site.node_at(look.original or "")}
            is_real = not (is_titled_not_found(look.title) or originals.isdisjoint(nodes))
            if is_real:
                found.stand_ins.update(set(nodes) - originals)
            if is_real or look.may_be_real:
                nodes = None
            else:
                found.looks[origin_of(probe.url)] = look
        elif probe.state is State.REDIRECT and probe.landing and PROBE not in _path(probe.landing):
            nodes = _where_it_lands(site, probe.landing)
        found.nodes.update(nodes or ())
        found.catch_alls += [origin_of(probe.url)] * (nodes is None)
    found.stand_ins |= found.nodes
    return found


def _like_the_probe(site: Site, probe: Look) -> list[int]:
    """Only pages with its title are read, and only one of those that have the same bytes."""
    # In a title that quotes the path, the words before or after that stay.
    lasting = probe.title
    if len(parts := QUOTED_PROBE.split(probe.title)) > 1:
        lasting = max(parts[0].rpartition(" ")[0], parts[-1][2:].partition(" ")[2], key=len)
    query = """SELECT min(id), json_group_array(id) FROM Pages JOIN Html ON page_id = id
               WHERE url >= ?1 || '/' AND url < ?1 || '0' AND instr(coalesce(title, ''), ?2)
               GROUP BY digest"""
    same = dict(site.db.execute(query, (origin_of(probe.url), lasting)))
    compared = map_pages(site.db, list(same), partial(_is_like, probe))
    page_ids = [each for id_, is_like in compared if is_like for each in json.loads(same[id_])]
    return list(site.graph.nodes_of(page_ids).tolist())


def _where_it_lands(site: Site, url: str) -> list[int] | None:
    """A catch-all redirect leads to a not-found page only if that page says so."""
    query = "SELECT id FROM Pages WHERE url = ?1 OR url > ?1 || '?' AND url < ?1 || '@'"
    nodes = site.graph.nodes_of([page_id for (page_id,) in site.db.execute(query, (_path(url),))])
    if not len(nodes):
        return []  # no link ends there
    if site.graph.in_state(State.ERROR)[nodes].all():
        return []
    looks = list(map(_look, stored_html(site.db, site.graph.ids[nodes[:1]].tolist())))
    is_named_so = NOT_FOUND.search(target_of(_path(url)))
    says_so = looks and (looks[0].says_not_found or is_named_so) and not looks[0].may_be_real
    return nodes.tolist() if says_so else None


def _home_of(site: Site, probe_url: str) -> int:
    """The page of the folder that was probed, or else the first start page on its host."""
    query = """SELECT url FROM Starts JOIN Pages ON id = page_id
               WHERE instr(url, ? || '/') = 1 ORDER BY id LIMIT 1"""
    starts = [url for (url,) in site.db.execute(query, (origin_of(probe_url),))]
    nodes = map(site.node_at, [*spellings_of(folder_of(probe_url)), *starts])
    return next((node for node in nodes if node != NOWHERE), NOWHERE)


def _path(url: str) -> str:
    return url.partition("?")[0]


def _look(html: StoredHtml) -> Look:
    return look_of(parse_html(html.body, html.content_type), html.url)


def _is_like(probe: Look, html: StoredHtml) -> bool:
    return _look(html).is_like(probe)
