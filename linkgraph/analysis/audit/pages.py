"""Notes on fetched pages: where they sit in the graph, and what they tell search engines."""

from collections.abc import Iterator, Sequence

import numpy as np

from linkgraph.analysis.audit.facts import Facts
from linkgraph.analysis.audit.kinds import Kind
from linkgraph.analysis.audit.problems import Problem, union
from linkgraph.analysis.audit.site import Site
from linkgraph.analysis.graph import NOWHERE
from linkgraph.store.schema import State
from linkgraph.web.urls import origin_of, target_of, without_twin

# Pages that tie at the average must not fall to either side by rounding.
_RANK_SLACK = 1e-6


def badly_placed(site: Site, max_depth: int) -> Iterator[Problem]:
    """Orphans, pages that only they lead to, deep pages and dead ends."""
    graph = site.graph
    fetched = graph.in_state(State.FETCHED)
    so_far = " so far, but the crawl is unfinished" if site.unfinished else ""
    for node in np.flatnonzero(fetched & (graph.depths == NOWHERE)).tolist():
        if graph.incoming[node]:
            yield _about(site, [node], Kind.CUT_OFF, f"no path from a start URL leads here{so_far}")
        else:
            yield _about(site, [node], Kind.ORPHAN, f"no page links here{so_far}")
    for node in np.flatnonzero(fetched & (graph.depths > max_depth)).tolist():
        detail = f"{graph.depths[node]} clicks from a start URL{so_far}"
        yield _about(site, [node], Kind.DEEP_PAGE, detail)
    # A link that the crawl was told to leave out is still a way on for a reader.
    query = "SELECT DISTINCT from_id FROM Rejected WHERE reason != 'off-site' AND from_id NOTNULL"
    stuck = fetched & (graph.outgoing == 0)
    stuck[site.nodes_of([page_id for (page_id,) in site.db.execute(query)])] = False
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
    fetched = site.nodes_in(State.FETCHED)
    facts = site.facts(fetched.tolist())
    if not facts:
        return
    ranks = site.ranks[fetched]
    mostly_noindex = 2 * sum(page.noindex for page in facts.values()) > len(facts)
    well_ranked = fetched[ranks >= ranks.mean() - _RANK_SLACK].tolist()
    for node, page in site.facts(well_ranked).items():
        if page.noindex:
            repeat = "are well ranked but marked noindex, as most are" if mostly_noindex else None
            yield _about(site, [node], Kind.NOINDEX, "well ranked but marked noindex", repeat)
        if canonical := _canonical_elsewhere(site, node, page):
            same_path = _same_path(canonical, site.node_urls[node])
            named = f"their own path on {origin_of(canonical)}" if same_path else canonical
            detail = f"well ranked but names {canonical} as canonical"
            repeat = f"are well ranked but name {named} as canonical"
            yield _about(site, [node], Kind.CANONICAL_ELSEWHERE, detail, repeat)


def _canonical_elsewhere(site: Site, node: int, page: Facts) -> str | None:
    """The page's canonical URL, unless that is the page itself by some name."""
    url = page.canonical
    if url is None or site.node_at(url) == node:
        return None
    own = site.node_urls[node]
    twins = without_twin(origin_of(url)) == without_twin(origin_of(own))
    return None if twins and _same_path(url, own) else url


def _same_path(one: str, other: str) -> bool:
    return len({target_of(url).removesuffix("index.html") for url in (one, other)}) == 1


def _competing(site: Site, joined_ids: str, copies: set[int]) -> list[int]:
    """Of these pages, best first, those that do not step aside for another."""
    nodes: list[int] = site.nodes_of(list(map(int, joined_ids.split(",")))).tolist()
    facts = site.facts(nodes)
    aside = {node for node, page in facts.items() if page.noindex or _defers(site, node, page)}
    kept = [node for node in nodes if node not in aside and node not in copies]
    return list(site.best_first(np.array(kept, dtype=np.int32)).tolist())


def _defers(site: Site, node: int, page: Facts) -> bool:
    """Whether the canonical URL is another page, and not this one on the live host."""
    url = _canonical_elsewhere(site, node, page)
    return url is not None and not _same_path(url, site.node_urls[node])


def _about(
    site: Site, nodes: Sequence[int], kind: Kind, detail: str, repeat: str | None = None
) -> Problem:
    first, *others = nodes
    sources = union(map(site.sources_of, nodes)) if others else site.sources_of(first)
    also = tuple(site.node_urls[node] for node in others)
    weighed = np.array(nodes, dtype=np.int32)
    return Problem(kind, site.node_urls[first], detail, sources, weighed, also, repeat)
