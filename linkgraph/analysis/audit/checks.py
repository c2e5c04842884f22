"""The checks. Each looks at a `Site`, and yields a `Problem` for each thing that it finds."""

from collections import defaultdict
from collections.abc import Callable, Iterable, Iterator, Sequence
from dataclasses import dataclass
from functools import cache, partial
from urllib.parse import unquote

import numpy as np

from linkgraph.analysis.audit.findings import Choice, Kind
from linkgraph.analysis.graph import NOWHERE
from linkgraph.analysis.site import Site
from linkgraph.store.arrays import Ints
from linkgraph.store.database import read_setting
from linkgraph.store.reading import PageRow
from linkgraph.store.schema import OFF_SITE, REDIRECT_LOOP, TOO_MANY_REDIRECTS, State
from linkgraph.web.messages import GONE
from linkgraph.web.page import Outline
from linkgraph.web.urls import origin_of, target_of, without_index_file, without_twin

# A login, a rate limit or a robot filter; 999 is LinkedIn's. A person may well get the page.
_REFUSALS = (401, 403, 407, 429, 451, 999)
_NAMED_REDIRECTS = 3
# All after this is a directive to the browser, such as `:~:text=some words`.
_DIRECTIVE = ":~:"
# Pages that tie at the average must not fall to either side by rounding.
_RANK_SLACK = 1e-6


@dataclass(frozen=True, slots=True, eq=False)
class Problem:
    """A finding in its compact form, before it is ordered and listed."""

    kind: Kind
    url: str
    detail: str
    sources: Ints  # the nodes that link there
    to_edit: Ints  # the nodes that must change to mend it. Their ranks add up to its importance
    also: tuple[str, ...] = ()  # the other URLs that it is about
    # What it has in common with its repeats on other pages, worded as the detail for them all.
    repeat: str | None = None

    @property
    def urls(self) -> tuple[str, ...]:
        return self.url, *self.also


def find_problems(site: Site, choice: Choice) -> list[Problem]:
    """Every check, with the kinds that it finds. One runs only if any of those is chosen."""
    checks: list[tuple[Callable[[Site], Iterator[Problem]], set[Kind]]] = [
        (failed_links, {Kind.BROKEN_LINK, Kind.REDIRECT_LOOP, Kind.REFUSED, Kind.UNREACHABLE}),
        (redirected_links, {Kind.LINK_TO_REDIRECT, Kind.REDIRECT_CHAIN}),
        (broken_anchors, {Kind.BROKEN_ANCHOR}),
        (unreached_pages, {Kind.ORPHAN, Kind.CUT_OFF}),
        (partial(deep_pages, max_depth=choice.max_depth), {Kind.DEEP_PAGE}),
        (dead_ends, {Kind.DEAD_END}),
        (duplicates, {Kind.DUPLICATE_PAGE, Kind.DUPLICATE_TITLE}),
        (wasted_rank, {Kind.NOINDEX, Kind.CANONICAL_ELSEWHERE}),
    ]
    found = (problem for check, kinds in checks if kinds & choice.kinds for problem in check(site))
    return [problem for problem in found if problem.kind in choice.kinds]


def union(groups: Iterable[Ints]) -> Ints:
    return np.unique(np.concatenate([np.empty(0, dtype=np.int32), *groups]))


# Links that fail, or that arrive only through redirects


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


# Links whose `#fragment` has no target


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


# Where pages sit in the graph, and what they tell search engines


def unreached_pages(site: Site) -> Iterator[Problem]:
    """Orphans, and the pages that only they lead to."""
    graph, so_far = site.graph, _so_far(site)
    for node in np.flatnonzero(graph.in_state(State.FETCHED) & (graph.depths == NOWHERE)).tolist():
        if graph.incoming[node]:
            yield _about(site, [node], Kind.CUT_OFF, f"no path from a start URL leads here{so_far}")
        else:
            yield _about(site, [node], Kind.ORPHAN, f"no page links here{so_far}")


def deep_pages(site: Site, max_depth: int) -> Iterator[Problem]:
    graph, so_far = site.graph, _so_far(site)
    for node in np.flatnonzero(graph.in_state(State.FETCHED) & (graph.depths > max_depth)).tolist():
        detail = f"{graph.depths[node]} clicks from a start URL{so_far}"
        yield _about(site, [node], Kind.DEEP_PAGE, detail)


def _so_far(site: Site) -> str:
    return " so far, but the crawl is unfinished" if site.queued or site.stale else ""


def dead_ends(site: Site) -> Iterator[Problem]:
    # A link that the crawl was told to leave out is still a way on for a reader.
    query = "SELECT DISTINCT from_id FROM Rejected WHERE reason != ? AND from_id NOTNULL"
    stuck = site.graph.in_state(State.FETCHED) & (site.graph.outgoing == 0)
    stuck[site.graph.nodes_of([id_ for (id_,) in site.db.execute(query, (OFF_SITE,))])] = False
    for node in np.flatnonzero(stuck).tolist():
        yield _about(site, [node], Kind.DEAD_END, "links to no other page in the webs")


def duplicates(site: Site) -> Iterator[Problem]:
    """Pages with the same bytes or title, less those set aside by `noindex` or `canonical`."""
    copies: set[int] = set()
    query = "SELECT group_concat(page_id) FROM Html GROUP BY digest HAVING count(*) > 1"
    for (ids,) in site.db.execute(query).fetchall():
        if len(nodes := _competing(site, ids, copies)) > 1:
            copies.update(nodes[1:])
            yield _about(site, nodes, Kind.DUPLICATE_PAGE, f"{len(nodes):,} pages are identical")
    query = """SELECT group_concat(id), title FROM Pages WHERE state = 'fetched' AND title NOTNULL
               GROUP BY title HAVING count(*) > 1"""
    for ids, title in site.db.execute(query).fetchall():
        if len(nodes := _competing(site, ids, copies)) > 1:
            detail = f'{len(nodes):,} pages have the title "{title}"'
            yield _about(site, nodes, Kind.DUPLICATE_TITLE, detail)


def wasted_rank(site: Site) -> Iterator[Problem]:
    """Pages of average rank or better that ask search engines to leave them out."""
    fetched = site.graph.nodes_in(State.FETCHED)
    if not len(fetched):
        return
    ranks = site.weights[fetched]

    @cache
    def mostly_noindex() -> bool:
        marks = [page.noindex for _, page in site.outlines(fetched.tolist())]
        return 2 * sum(marks) > len(marks)

    for node, page in site.outlines(fetched[ranks >= ranks.mean() - _RANK_SLACK].tolist()):
        if page.noindex:
            repeat = "are well ranked but marked noindex, as most are" if mostly_noindex() else None
            yield _about(site, [node], Kind.NOINDEX, "well ranked but marked noindex", repeat)
        if canonical := _canonical_elsewhere(site, node, page):
            same_path = _same_path(canonical, site.node_urls[node])
            named = f"their own path on {origin_of(canonical)}" if same_path else canonical
            detail = f"well ranked but names {canonical} as canonical"
            repeat = f"are well ranked but name {named} as canonical"
            yield _about(site, [node], Kind.CANONICAL_ELSEWHERE, detail, repeat)


def _canonical_elsewhere(site: Site, node: int, page: Outline) -> str | None:
    """The page's canonical URL, unless that is the page itself by some name."""
    url = page.canonical
    if url is None or site.node_at(url) == node:
        return None
    own = site.node_urls[node]
    twins = without_twin(origin_of(url)) == without_twin(origin_of(own))
    return None if twins and _same_path(url, own) else url


def _same_path(one: str, other: str) -> bool:
    return without_index_file(target_of(one)) == without_index_file(target_of(other))


def _competing(site: Site, joined_ids: str, copies: set[int]) -> list[int]:
    """Of these pages, best first, those that do not step aside for another."""
    nodes: list[int] = site.graph.nodes_of(list(map(int, joined_ids.split(",")))).tolist()
    outlines = site.outlines(nodes)
    aside = {node for node, page in outlines if page.noindex or _defers(site, node, page)}
    kept = [node for node in nodes if node not in aside and node not in copies]
    return list(site.by_weight(np.array(kept, dtype=np.int32)).tolist())


def _defers(site: Site, node: int, page: Outline) -> bool:
    """Whether the canonical URL is another page, and not this one on the live host."""
    url = _canonical_elsewhere(site, node, page)
    return url is not None and not _same_path(url, site.node_urls[node])


def _about(
    site: Site, nodes: Sequence[int], kind: Kind, detail: str, repeat: str | None = None
) -> Problem:
    first, *others = nodes
    sources_of = site.graph.reversed.links_from
    sources = union(map(sources_of, nodes)) if others else sources_of(first)
    also = tuple(site.node_urls[node] for node in others)
    to_edit = np.array(nodes, dtype=np.int32)
    return Problem(kind, site.node_urls[first], detail, sources, to_edit, also, repeat)
