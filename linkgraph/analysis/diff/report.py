"""The comparison: faults, pages, links and ranks, each kind with its most important rows first."""

from collections import Counter
from collections.abc import Iterator
from contextlib import suppress
from dataclasses import dataclass, replace
from itertools import chain

import numpy as np

from linkgraph.analysis.audit.coverage import Coverage, coverage_of
from linkgraph.analysis.audit.problems import Problem
from linkgraph.analysis.audit.report import in_order
from linkgraph.analysis.audit.site import Site
from linkgraph.analysis.diff.changes import Change, ChangeKind
from linkgraph.analysis.diff.faults import changed_faults
from linkgraph.analysis.diff.links import Positions, changed_links
from linkgraph.analysis.diff.pairing import Mask, Pair, pair_up
from linkgraph.analysis.rank import best_first
from linkgraph.errors import LinkgraphError
from linkgraph.store.arrays import Ints
from linkgraph.store.ranks import RankSettings, stored_rank_settings
from linkgraph.store.reading import PageRow, page_rows
from linkgraph.store.schema import State

_SMALLEST_MOVE = 1e-6


@dataclass(frozen=True)
class Diff:
    changes: list[Change]
    counts: Counter[ChangeKind]  # before any limit
    undecided: int  # old pages that the new crawl has not got to, so that they may still be there
    old_coverage: Coverage
    coverage: Coverage


def diff(old: Site, new: Site, moves: int, limit: int | None) -> Diff:
    """`limit` caps the rows of each kind."""
    pair = pair_up(old, new)
    _rank_alike(pair)
    before, after = coverage_of(old), coverage_of(new)
    mended, faults = changed_faults(pair, anchors=not (before.without_html or after.without_html))
    mended, faults = in_order(old, mended), in_order(new, faults)
    gone, added, changed = _changed_pages(pair)
    removed, linked = changed_links(pair)
    counts = {
        ChangeKind.FAULT_NEW: len(faults),
        ChangeKind.FAULT_MENDED: len(mended),
        ChangeKind.PAGE_ADDED: len(added),
        ChangeKind.PAGE_GONE: len(gone),
        ChangeKind.PAGE_CHANGED: len(changed),
        ChangeKind.LINK_ADDED: len(linked),
        ChangeKind.LINK_REMOVED: len(removed),
    }
    changes = chain(
        (_fault(ChangeKind.FAULT_NEW, new, problem) for problem in faults[:limit]),
        (_fault(ChangeKind.FAULT_MENDED, old, problem) for problem in mended[:limit]),
        _added(pair, added[:limit]),
        _gone(pair, gone[:limit]),
        _changed(pair, changed[:limit]),
        _links(ChangeKind.LINK_ADDED, new, linked, limit),
        _links(ChangeKind.LINK_REMOVED, old, removed, limit),
        _moves(pair, moves),
    )
    undecided = pair.old.present & pair.undecided & ~pair.old.of_twins(_was_tried(new))
    return Diff(list(changes), +Counter(counts), int(undecided.sum()), before, after)


def _rank_alike(pair: Pair) -> None:
    """Rank both by the new crawl's settings or, if those do not fit both, by plain PageRank."""
    old, new = pair.old.site, pair.new.site
    settings = stored_rank_settings(new.db) or RankSettings()
    old_ids = pair.new.other_id.take(np.array(settings.from_ids, dtype=np.intp), mode="clip")
    with suppress(LinkgraphError):
        old.ranks = old.ranks_by(replace(settings, from_ids=tuple(old_ids.tolist())))
        new.ranks = new.ranks_by(settings)
        return
    new.progress.note(
        "The stored rank settings do not fit both crawls, so ranks are plain PageRank."
    )
    old.ranks, new.ranks = old.ranks_by(RankSettings()), new.ranks_by(RankSettings())


def _was_tried(site: Site) -> Mask:
    return ~site.graph.in_state(State.QUEUED)


def _changed_pages(pair: Pair) -> tuple[Ints, Ints, Ints]:
    """The old nodes that are gone, and the new ones that are added or changed, best first."""
    old, new = pair.old, pair.new
    gone = old.present & ~old.of_twins(new.present) & ~pair.undecided
    was_present = new.of_twins(old.present)
    # A file's bytes are never read, so it changes only by becoming something else.
    still_a_file = new.of_twins(old.site.graph.in_state(State.FILE))
    still_a_file &= new.site.graph.in_state(State.FILE)
    answers = new.present | (new.unread & _was_tried(new.site))
    changed = was_present & answers & ~pair.same & ~still_a_file
    return (
        _best(old.site, gone),
        _best(new.site, new.present & ~was_present),
        _best(new.site, changed),
    )


def _best(site: Site, chosen: Mask) -> Ints:
    return site.best_first(np.flatnonzero(chosen).astype(np.int32))


def _fault(kind: ChangeKind, site: Site, problem: Problem) -> Change:
    detail = f"{problem.kind}: {problem.detail}"
    if sources := site.best_first(problem.sources).tolist():
        others = f" and {len(sources) - 1:,} more" if len(sources) > 1 else ""
        detail += f"; linked from {site.node_urls[sources[0]]}{others}"
    return Change(kind, problem.url, detail=detail)


def _added(pair: Pair, nodes: Ints) -> Iterator[Change]:
    old, new = pair.old.site, pair.new.site
    earlier = _rows_by_id(old, pair.new.other_id[new.graph.ids[nodes]])
    for node, page in new.rows(nodes):
        before = earlier.get(pair.new.other_id[page.id])
        detail = f"before: {_condition(old, before)}" if before else page.title or ""
        yield Change(ChangeKind.PAGE_ADDED, page.url, after=_rank(new, node), detail=detail)


def _gone(pair: Pair, nodes: Ints) -> Iterator[Change]:
    old, new = pair.old.site, pair.new.site
    later = _rows_by_id(new, pair.old.other_id[old.graph.ids[nodes]])
    for node, page in old.rows(nodes):
        after = later.get(pair.old.other_id[page.id])
        detail = f"now: {_condition(new, after)}" if after else "the crawl no longer finds it"
        yield Change(ChangeKind.PAGE_GONE, page.url, before=_rank(old, node), detail=detail)


def _changed(pair: Pair, nodes: Ints) -> Iterator[Change]:
    old, new = pair.old.site, pair.new.site
    twins = old.rows(pair.new.twin[nodes])
    for (node, page), (twin, before) in zip(new.rows(nodes), twins, strict=True):
        detail = ""
        if page.state != before.state:
            detail = f"now: {_condition(new, page)}"
        elif page.title != before.title:
            detail = f'title was "{before.title or ""}", now "{page.title or ""}"'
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


def _links(kind: ChangeKind, site: Site, links: Positions, limit: int | None) -> Iterator[Change]:
    sources, targets = site.graph.sources[links], site.graph.targets[links]
    order = np.lexsort((site.positions[targets], site.positions[sources]))[:limit]
    for source, target in zip(sources[order].tolist(), targets[order].tolist(), strict=True):
        yield Change(kind, site.node_urls[source], site.node_urls[target])


def _moves(pair: Pair, count: int) -> Iterator[Change]:
    """The biggest, up or down, among the pages that both crawls have."""
    old, new = pair.old.site, pair.new.site
    nodes = _best(new, pair.new.present & pair.new.of_twins(pair.old.present))
    moves = new.ranks[nodes] - old.ranks[pair.new.twin[nodes]]
    biggest = best_first(np.abs(moves).round(7), count)
    for node, move in zip(nodes[biggest].tolist(), moves[biggest].tolist(), strict=True):
        if abs(move) >= _SMALLEST_MOVE:
            kind = ChangeKind.RANK_UP if move > 0 else ChangeKind.RANK_DOWN
            ranks = _rank(old, pair.new.twin[node]), _rank(new, node)
            yield Change(kind, new.node_urls[node], None, *ranks, f"{move:+.6f}")


def _rank(site: Site, node: int) -> float:
    return float(site.ranks[node])
