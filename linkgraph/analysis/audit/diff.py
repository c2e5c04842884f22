"""What changed between two crawls: faults, pages, links and ranks, the most important first."""

from collections import Counter
from collections.abc import Iterator
from dataclasses import dataclass
from enum import StrEnum
from itertools import chain

import numpy as np

from linkgraph.analysis.audit.compare import changed_faults
from linkgraph.analysis.audit.findings import Coverage
from linkgraph.analysis.audit.pairing import Pair, Side
from linkgraph.analysis.audit.problems import Problem
from linkgraph.analysis.audit.report import coverage_of, in_order
from linkgraph.analysis.graph import NOWHERE, link_keys, nodes_where
from linkgraph.analysis.rank import best_first
from linkgraph.analysis.site import Site
from linkgraph.errors import LinkgraphError
from linkgraph.store.arrays import Ints, Longs, Mask
from linkgraph.store.ranks import RankSettings
from linkgraph.store.reading import PageRow, page_rows
from linkgraph.store.schema import State

_SMALLEST_MOVE = 1e-6


class ChangeKind(StrEnum):
    FAULT_NEW = "fault-new"
    FAULT_MENDED = "fault-mended"
    PAGE_ADDED = "page-added"
    PAGE_GONE = "page-gone"
    PAGE_MOVED = "page-moved"
    PAGE_CHANGED = "page-changed"
    LINK_ADDED = "link-added"
    LINK_REMOVED = "link-removed"
    RANK_UP = "rank-up"
    RANK_DOWN = "rank-down"


@dataclass(frozen=True, slots=True)
class Change:
    kind: ChangeKind
    url: str  # of the page or fault, or of a link's source
    target: str | None = None  # of a link or a move
    before: float | None = None  # a page's rank
    after: float | None = None
    detail: str = ""


@dataclass(frozen=True)
class Diff:
    changes: list[Change]
    counts: Counter[ChangeKind]  # before any limit
    undecided: int  # old pages that the new crawl has not got to, so that they may still be there
    unasked: int  # of the pages that are gone: those whose URLs it never asked for
    old_coverage: Coverage
    coverage: Coverage


def diff(old: Site, new: Site, moves: int, limit: int | None) -> Diff:
    """`limit` caps the rows of each kind."""
    pair = Pair(old, new)
    _rank_alike(pair)
    before, after = coverage_of(old), coverage_of(new)
    mended, faults = changed_faults(pair, anchors=not (before.without_html or after.without_html))
    mended, faults = in_order(old, mended), in_order(new, faults)
    gone, added, changed = _changed_pages(pair)
    moved = _best(old, pair.moved)
    removed, linked = _changed_links(pair)
    counts = {
        ChangeKind.FAULT_NEW: len(faults),
        ChangeKind.FAULT_MENDED: len(mended),
        ChangeKind.PAGE_ADDED: len(added),
        ChangeKind.PAGE_GONE: len(gone),
        ChangeKind.PAGE_MOVED: len(moved),
        ChangeKind.PAGE_CHANGED: len(changed),
        ChangeKind.LINK_ADDED: len(linked),
        ChangeKind.LINK_REMOVED: len(removed),
    }
    changes = chain(
        (_fault(ChangeKind.FAULT_NEW, new, problem) for problem in faults[:limit]),
        (_fault(ChangeKind.FAULT_MENDED, old, problem) for problem in mended[:limit]),
        _added(pair, added[:limit]),
        _gone(pair, gone[:limit]),
        _moved(pair, moved[:limit]),
        _changed(pair, changed[:limit]),
        _links(ChangeKind.LINK_ADDED, new, linked, limit),
        _links(ChangeKind.LINK_REMOVED, old, removed, limit),
        _rank_changes(pair, moves),
    )
    undecided = pair.old.present & pair.undecided & ~pair.old.of_twins(_was_tried(new))
    unasked = int(pair.unknown[gone].sum())
    return Diff(list(changes), +Counter(counts), int(undecided.sum()), unasked, before, after)


def _rank_alike(pair: Pair) -> None:
    """Rank both by the new crawl's settings or, if those do not fit both, by plain PageRank."""
    old, new = pair.old.site, pair.new.site
    settings = new.settings
    new_ids = np.array(settings.from_ids, dtype=np.intp)
    twins = np.append(pair.new.twin, np.int32(NOWHERE))[
        new.graph.node_of.take(new_ids, mode="clip")
    ]
    old_ids = np.append(old.graph.ids, np.int32(0))[twins]
    try:
        old.weigh_by(settings._replace(from_ids=tuple(old_ids.tolist())))
        new.weigh_by(settings)
    except LinkgraphError:
        new.progress.note(
            "The stored rank settings do not fit both crawls, so ranks are plain PageRank."
        )
        old.weigh_by(RankSettings())
        new.weigh_by(RankSettings())


def _was_tried(site: Site) -> Mask:
    return ~site.graph.in_state(State.QUEUED)


def _changed_pages(pair: Pair) -> tuple[Ints, Ints, Ints]:
    """The old nodes that are gone, and the new ones that are added or changed, best first."""
    old, new = pair.old, pair.new
    gone = old.present & ~old.of_twins(new.present) & ~pair.moved & ~pair.undecided
    # A file's bytes are never read, so it changes only by becoming something else.
    still_a_file = new.of_twins(old.site.graph.in_state(State.FILE))
    still_a_file &= new.site.graph.in_state(State.FILE)
    answers = new.present | (new.unread & _was_tried(new.site))
    changed = pair.was_present & answers & ~pair.same & ~still_a_file
    return (
        _best(old.site, gone),
        _best(new.site, new.present & ~pair.was_present),
        _best(new.site, changed),
    )


def _best(site: Site, chosen: Mask) -> Ints:
    return site.by_weight(nodes_where(chosen))


def _fault(kind: ChangeKind, site: Site, problem: Problem) -> Change:
    detail = f"{problem.kind}: {problem.detail}"
    best = [site.node_urls[node] for node in site.by_weight(problem.sources)[:1]]
    if total := len(problem.sources) + len(problem.referrers):
        others = f" and {total - 1:,} more" if total > 1 else ""
        detail += f"; linked from {(best or problem.referrers)[0]}{others}"
    return Change(kind, problem.url, detail=detail)


def _added(pair: Pair, nodes: Ints) -> Iterator[Change]:
    old, new = pair.old.site, pair.new.site
    earlier = _rows_by_id(old, pair.new.other_id[new.graph.ids[nodes]])
    for node, page in zip(nodes, new.rows(nodes), strict=True):
        before = earlier.get(pair.new.other_id[page.id])
        detail = f"before: {_condition(old, before)}" if before else page.title or ""
        yield Change(ChangeKind.PAGE_ADDED, page.url, after=_rank(new, node), detail=detail)


def _gone(pair: Pair, nodes: Ints) -> Iterator[Change]:
    old = pair.old.site
    for node in nodes.tolist():
        fate = pair.fates.get(node)
        detail = (
            f"now: {fate.in_words}" if fate and fate.in_words else "the crawl no longer finds it"
        )
        if fate and pair.homes.takes_home(fate):
            detail += ", the home page"
        detail += pair.hint(node)
        yield Change(
            ChangeKind.PAGE_GONE, old.node_urls[node], None, _rank(old, node), None, detail
        )


def _moved(pair: Pair, nodes: Ints) -> Iterator[Change]:
    old, new = pair.old.site, pair.new.site
    twins = pair.old.twin[nodes]
    later = new.rows(twins[twins != NOWHERE])
    for node, twin, page in zip(nodes.tolist(), twins.tolist(), old.rows(nodes), strict=True):
        fate = pair.fates[node]
        remarks = [", ".join(fate.via) or "another spelling", fate.cause]
        if twin != NOWHERE:
            remarks.append(_retitled(page, next(later)))
            if (other := pair.new.twin[twin]) != node:
                remarks.insert(1, f"merged with {old.node_urls[other]}")
        ranks = _rank(old, node), None if twin == NOWHERE else _rank(new, twin)
        detail = "; ".join(filter(None, remarks)) + pair.hint(node)
        yield Change(ChangeKind.PAGE_MOVED, page.url, fate.end, *ranks, detail)


def _retitled(before: PageRow, page: PageRow) -> str:
    is_same = page.title == before.title
    return "" if is_same else f'title was "{before.title or ""}", now "{page.title or ""}"'


def _changed(pair: Pair, nodes: Ints) -> Iterator[Change]:
    old, new = pair.old.site, pair.new.site
    twins = pair.new.twin[nodes]
    for node, twin, page, before in zip(
        nodes, twins, new.rows(nodes), old.rows(twins), strict=True
    ):
        is_alike = page.state == before.state
        detail = _retitled(before, page) if is_alike else f"now: {_condition(new, page)}"
        ranks = _rank(old, twin), _rank(new, node)
        yield Change(ChangeKind.PAGE_CHANGED, page.url, None, *ranks, detail)


def _rows_by_id(site: Site, page_ids: Ints) -> dict[int, PageRow]:
    return {row.id: row for row in page_rows(site.db, page_ids.tolist())}


def _condition(site: Site, page: PageRow) -> str:
    if page.state == State.REDIRECT:
        return f"a redirect to {site.routes[page.id].end}"
    words = {
        State.QUEUED: "not fetched yet",
        State.FETCHED: "an HTML page",
        State.FILE: "a file that is not HTML",
        State.BLOCKED: "blocked by robots.txt",
    }
    return words.get(State(page.state)) or page.error or "an error"


def _links(kind: ChangeKind, site: Site, links: Longs, limit: int | None) -> Iterator[Change]:
    sources, targets = site.graph.sources[links], site.graph.targets[links]
    order = np.lexsort((site.places[targets], site.places[sources]))[:limit]
    for source, target in zip(sources[order].tolist(), targets[order].tolist(), strict=True):
        yield Change(kind, site.node_urls[source], site.node_urls[target])


def _rank_changes(pair: Pair, count: int) -> Iterator[Change]:
    """The biggest, up or down, among the pages that both crawls have."""
    old, new = pair.old.site, pair.new.site
    nodes = _best(new, pair.new.present & pair.was_present)
    moves = new.weights[nodes] - old.weights[pair.new.twin[nodes]]
    biggest = best_first(np.abs(moves).round(7), count)
    for node, move in zip(nodes[biggest].tolist(), moves[biggest].tolist(), strict=True):
        if abs(move) >= _SMALLEST_MOVE:
            kind = ChangeKind.RANK_UP if move > 0 else ChangeKind.RANK_DOWN
            ranks = _rank(old, pair.new.twin[node]), _rank(new, node)
            yield Change(kind, new.node_urls[node], None, *ranks, f"{move:+.6f}")


def _rank(site: Site, node: int) -> float:
    return float(site.weights[node])


def _changed_links(pair: Pair) -> tuple[Longs, Longs]:
    """The removed links as positions in the old graph's, and the added in the new graph's."""
    old, new = pair.old, pair.new
    # Both graphs are renumbered alike: as the new nodes, and then the old ones that have no twin.
    new_number = np.arange(len(new.twin), dtype=np.int32)
    spare = np.arange(len(old.twin), dtype=np.int32) + len(new.twin)
    old_number = np.where(old.twin == NOWHERE, spare, old.twin)
    before = _renumbered(old, old_number, new, new_number)
    after = _renumbered(new, new_number, old, old_number)
    removed = _lacking(before, after) & ~pair.undecided[old.site.graph.sources]
    return np.flatnonzero(removed), np.flatnonzero(_lacking(after, before))


def _renumbered(side: Side, numbers: Ints, other: Side, other_numbers: Ints) -> tuple[Ints, Ints]:
    """One crawl's sources and targets, in the numbering that both share.

    A URL still queued in this crawl is taken to lead where the other found that it does.
    """
    graph = side.site.graph
    queued = graph.nodes_in(State.QUEUED)
    ends = other.site.graph.node_of[side.other_id[graph.ids[queued]]]
    as_target = numbers.copy()
    as_target[queued[ends != NOWHERE]] = other_numbers[ends[ends != NOWHERE]]
    return numbers[graph.sources], as_target[graph.targets]


def _lacking(links: tuple[Ints, Ints], others: tuple[Ints, Ints]) -> Mask:
    """Which links the others lack. One that has turned out to be a self-link is no link."""
    keys, known = link_keys(*links), np.append(np.sort(link_keys(*others)), -1)
    lacking: Mask = (known[np.searchsorted(known[:-1], keys)] != keys) & np.not_equal(*links)
    return lacking
