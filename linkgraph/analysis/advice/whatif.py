"""Ranks and depths as they would be after adding links, removing links and dropping pages."""

from dataclasses import replace
from typing import NamedTuple

import numpy as np

from linkgraph.analysis.advice import ranks_for_advice
from linkgraph.analysis.advice.plan import Edits, PlanRow, edits_for
from linkgraph.analysis.graph import NOWHERE, Graph
from linkgraph.analysis.rank import TOLERANCE, Surfer, best_first, positions
from linkgraph.analysis.site import Site
from linkgraph.errors import UsageError
from linkgraph.store.arrays import Floats, Ints, Mask


class Effect(NamedTuple):
    """What the changes would do to one page. A depth is None where no path leads there."""

    url: str
    before: float
    after: float  # 0 for a page that is dropped
    change: float  # 0 if too small for the iteration to tell
    position_before: int
    position_after: int | None
    depth_before: int | None
    depth_after: int | None
    effect: str | None  # `unreachable`, `deeper`, `nearer`, `reachable` or `dropped`


class Forecast(NamedTuple):
    """The counts are of all pages, whatever the limit."""

    pages: list[Effect]  # those named, and then from the greatest gain to the greatest loss
    gain: int
    lose: int
    unreachable: int  # can be reached from a start URL now, and no longer could
    deeper: int


def what_if(site: Site, plan: list[PlanRow], limit: int | None) -> Forecast:
    """List the named pages, and up to `limit` each that gain, lose, are cut off and sink deeper."""
    surfer, before = ranks_for_advice(site)
    edits = edits_for(site, surfer.graph, plan)
    kept = np.full(len(before), True)
    kept[edits.dropped] = False
    with site.progress.task("Ranking the changed site"):
        after, new_depths = _ranks_and_depths(site.graph, surfer, before, edits, kept)
    change = np.where(np.abs(after - before) > TOLERANCE, after - before, 0.0)
    depths = site.graph.depths
    unreachable = (depths > NOWHERE) & (new_depths == NOWHERE) & kept
    groups = (change > 0, change < 0, unreachable, (depths > NOWHERE) & (new_depths > depths))
    nodes = _worth_listing(edits.named, groups, change, limit)
    rows = zip(
        site.urls_of(nodes),
        *(column[nodes].tolist() for column in (before, after, change)),
        positions(before, before[nodes]),
        np.where(kept[nodes], positions(after, after[nodes]), 0).tolist(),
        *(column[nodes].tolist() for column in (depths, new_depths)),
        strict=True,
    )
    pages = []
    for url, old, new, gain, place, new_place, *clicks in rows:
        was, now = (None if depth == NOWHERE else depth for depth in clicks)
        effect = _effect(was, now) if new_place else "dropped"
        pages.append(Effect(url, old, new, gain, place, new_place or None, was, now, effect))
    return Forecast(pages, *(int(group.sum()) for group in groups))


def _ranks_and_depths(
    graph: Graph, surfer: Surfer, ranks: Floats, edits: Edits, kept: Mask
) -> tuple[Floats, Ints]:
    """After the edits. Depth follows every link, and rank those that the surfer counts."""
    if not kept.any():
        raise UsageError("That drops every page. Keep at least one.")
    jump = surfer.jump
    if jump is not None:
        if not jump[kept].any():
            raise UsageError(
                "That drops every page that the ranks start from. Keep one, or run sprank.py "
                "without --from."
            )
        jump = jump[kept] / jump[kept].sum()
    edited = edited_graph(graph, edits)
    counted = edited if surfer.graph is graph else edited_graph(surfer.graph, edits)
    after = np.zeros(len(graph))
    after[kept] = Surfer(counted, surfer.damping, jump).settle(ranks[kept])
    depths = np.full(len(graph), NOWHERE, dtype=np.int32)
    depths[kept] = edited.depths
    return after, depths


def _worth_listing(
    named: list[int], groups: tuple[Mask, ...], change: Floats, limit: int | None
) -> Ints:
    listed = np.full(len(change), False)
    for group in groups:
        nodes = np.setdiff1d(np.flatnonzero(group), named, assume_unique=True)
        listed[nodes[best_first(np.abs(change[nodes]), limit)]] = True
    others = np.flatnonzero(listed)
    return np.concatenate([named, others[best_first(change[others])]]).astype(np.int32)


def _effect(before: int | None, after: int | None) -> str | None:
    if before == after:
        return None
    if before is None or after is None:
        return "reachable" if before is None else "unreachable"
    return "deeper" if after > before else "nearer"


def edited_graph(graph: Graph, edits: Edits) -> Graph:
    """The graph after the edits. The nodes after a dropped one move up."""
    sources, targets = _edited_links(graph, edits)
    if not edits.dropped:
        return graph.with_links(sources, targets)
    kept = np.delete(np.arange(len(graph)), edits.dropped)
    # The spare place at the end is where NOWHERE, which is -1, looks itself up.
    moved = np.full(len(graph) + 1, NOWHERE, dtype=np.int32)
    moved[kept] = np.arange(len(kept))
    starts = moved[graph.starts]
    nodes = replace(
        graph,
        ids=graph.ids[kept],
        states=graph.states[kept],
        node_of=moved[graph.node_of],
        starts=starts[starts != NOWHERE],
    )
    return nodes.with_links(moved[sources], moved[targets])


def _edited_links(graph: Graph, edits: Edits) -> tuple[Ints, Ints]:
    """New links go in at their sorted places, which saves sorting millions of links again."""

    def place(source: int, target: int) -> int:
        return int(graph.offsets[source] + np.searchsorted(graph.links_from(source), target))

    stays = np.full(len(graph.targets), True)
    stays[[place(s, t) for s, t in edits.removed if t in graph.links_from(s)]] = False
    added = sorted(edits.added)
    places = [place(*link) for link in added]
    stays = np.insert(stays, places, True)
    return (
        np.insert(graph.sources, places, [source for source, _ in added])[stays],
        np.insert(graph.targets, places, [target for _, target in added])[stays],
    )
