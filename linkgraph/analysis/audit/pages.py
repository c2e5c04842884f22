"""Where pages sit in the graph, and what they tell search engines."""

import re
from collections import defaultdict
from collections.abc import Iterable, Iterator, Sequence

import numpy as np

from linkgraph.analysis.audit.findings import Kind
from linkgraph.analysis.audit.problems import Problem, union
from linkgraph.analysis.audit.survey import soft_not_found, survey
from linkgraph.analysis.graph import NOWHERE
from linkgraph.analysis.site import Site
from linkgraph.store.schema import OFF_SITE, State
from linkgraph.web.patterns import spellings_of
from linkgraph.web.urls import origin_of, target_of, without_twin

_is_locale = re.compile(r"[a-z]{2}(?:[-_][A-Za-z]{2,4})?").fullmatch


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
        for nodes in _by_language(site, _competing(site, ids, copies)):
            if len(nodes) > 1:
                detail = f'{len(nodes):,} pages have the title "{title}"'
                yield _about(site, nodes, Kind.DUPLICATE_TITLE, detail)


def _by_language(site: Site, nodes: list[int]) -> Iterable[list[int]]:
    """Translations may share a title. `lang`, `hreflang` or a step such as `/de/` tells them."""
    outlines, groups = dict(site.outlines(nodes if len(nodes) > 1 else ())), defaultdict(list)
    urls = {site.node_urls[node] for node in nodes}
    for node in nodes:
        url, page = site.node_urls[node], outlines.get(node)
        steps = filter(_is_locale, target_of(url).split("/")[:-1])
        is_translated = page is not None and bool(urls.intersection(page.translations) - {url})
        groups[page and page.language.lower(), *steps, is_translated and url].append(node)
    return groups.values()


def untitled(site: Site) -> Iterator[Problem]:
    query = "SELECT id FROM Pages WHERE state = 'fetched' AND title IS NULL"
    for node in site.graph.nodes_of([id_ for (id_,) in site.db.execute(query)]).tolist():
        yield _about(site, [node], Kind.NO_TITLE, "it has no title")


def set_aside(site: Site) -> Iterator[Problem]:
    """Pages that ask search engines to leave them out."""
    marks = survey(site)
    are_most = 2 * len(marks.noindex) > len(site.graph.nodes_in(State.FETCHED))
    for node in marks.noindex:
        repeat = "are marked noindex, as most are" if are_most else None
        yield _about(site, [node], Kind.NOINDEX, "it is marked noindex", repeat)
    for node in marks.canonical:
        if canonical := _canonical_elsewhere(site, node):
            same_path = _same_path(canonical, site.node_urls[node])
            named = f"their own path on {origin_of(canonical)}" if same_path else canonical
            detail, repeat = f"it names {canonical} as canonical", f"name {named} as canonical"
            yield _about(site, [node], Kind.CANONICAL_ELSEWHERE, detail, repeat)


def _canonical_elsewhere(site: Site, node: int) -> str | None:
    """The page's canonical URL, unless that is the page itself by some name."""
    url = survey(site).canonical.get(node)
    if url is None or site.node_at(url) == node:
        return None
    own = site.node_urls[node]
    twins = without_twin(origin_of(url)) == without_twin(origin_of(own))
    return None if twins and _same_path(url, own) else url


def _same_path(one: str, other: str) -> bool:
    return target_of(other) in map(target_of, spellings_of(one))


def _competing(site: Site, joined_ids: str, copies: set[int]) -> list[int]:
    """Of these pages, best first, those that do not step aside for another."""
    nodes: list[int] = site.graph.nodes_of(list(map(int, joined_ids.split(",")))).tolist()
    aside = (survey(site).noindex, soft_not_found(site).stand_ins, copies)
    kept = [n for n in nodes if not (any(n in each for each in aside) or _defers(site, n))]
    return list(site.by_weight(np.array(kept, dtype=np.int32)).tolist())


def _defers(site: Site, node: int) -> bool:
    """Whether the canonical URL is another page, and not this one on the live host."""
    url = _canonical_elsewhere(site, node)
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
