"""Where pages sit in the graph, and what they tell search engines."""

from collections.abc import Iterator, Sequence
from functools import cache

import numpy as np

from linkgraph.analysis.audit.findings import Kind
from linkgraph.analysis.audit.problems import Problem, union
from linkgraph.analysis.graph import NOWHERE
from linkgraph.analysis.site import Site
from linkgraph.store.schema import OFF_SITE, State
from linkgraph.web.page import Outline
from linkgraph.web.urls import origin_of, target_of, without_index_file, without_twin

# Pages that tie at the average must not fall to either side by rounding.
_RANK_SLACK = 1e-6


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
