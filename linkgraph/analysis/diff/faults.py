"""Faults that are new or mended. Only the pages that a change can touch are read again."""

from collections.abc import Iterable, Iterator
from typing import NamedTuple

import numpy as np

from linkgraph.analysis.audit.facts import Facts
from linkgraph.analysis.audit.fragments import broken_anchors, landing_of
from linkgraph.analysis.audit.kinds import FAULTS
from linkgraph.analysis.audit.links import failed_links
from linkgraph.analysis.audit.problems import Problem
from linkgraph.analysis.audit.site import Site
from linkgraph.analysis.diff.pairing import Pair, Side
from linkgraph.analysis.graph import NOWHERE

Both = tuple[list[Problem], list[Problem]]  # of the old crawl and of the new


class Suspects(NamedTuple):
    """Links from some nodes to one, whose fragments may fare differently in the two crawls."""

    sources: list[int]
    target: int


def changed_faults(pair: Pair, *, anchors: bool) -> Both:
    """The faults that are mended, and those that are new."""
    old, new = (
        [problem for problem in failed_links(side.site) if problem.kind in FAULTS]
        for side in (pair.old, pair.new)
    )
    gone, added = _unshared(pair, old, new)
    if anchors:
        gone_anchors, added_anchors = _changed_anchors(pair)
        gone, added = gone + gone_anchors, added + added_anchors
    return [problem for problem in gone if _is_mended(pair, problem)], added


def _unshared(pair: Pair, old: Iterable[Problem], new: Iterable[Problem]) -> Both:
    before = {(problem.kind, pair.renaming.forward(problem.url)): problem for problem in old}
    after = {(problem.kind, problem.url): problem for problem in new}
    return (
        [problem for key, problem in before.items() if key not in after],
        [problem for key, problem in after.items() if key not in before],
    )


def _is_mended(pair: Pair, problem: Problem) -> bool:
    """Not if the new crawl has only failed to look, or if the link now fails in another way."""
    new = pair.new.site
    target = new.node_at(pair.renaming.forward(problem.url.partition("#")[0]))
    if target != NOWHERE and new.graph.incoming[target] and not pair.new.present[target]:
        return False
    return not pair.undecided[problem.sources].any()


def _changed_anchors(pair: Pair) -> Both:
    """An anchor can break or mend only if its own page changed, or what its link arrives at."""
    old, new = pair.old, pair.new
    before = old.site.facts(np.flatnonzero(old.present & ~old.of_twins(pair.same)).tolist())
    after = new.site.facts(np.flatnonzero(new.present & ~pair.same).tolist())
    gone, added = _compare(
        pair,
        [*_edited(pair, old, before, after), *_rerouted(old, new)],
        [*_edited(pair, new, after, before), *_rerouted(new, old)],
    )
    # Pages not yet read may have the same broken link, and then it is neither new nor mended.
    return _compare(
        pair,
        [_all_links_to(old.site, node) for node in _targets_of(old.site, gone)],
        [_all_links_to(new.site, node) for node in _targets_of(new.site, added)],
    )


def _compare(pair: Pair, in_old: list[Suspects], in_new: list[Suspects]) -> Both:
    """Judge the same links in both crawls, whichever of them cast the suspicion."""

    def judge(
        side: Side, own: list[Suspects], other: Side, theirs: list[Suspects]
    ) -> list[Problem]:
        sources = {node for each in own for node in each.sources}
        sources.update(other.twin[[node for each in theirs for node in each.sources]].tolist())
        targets = {each.target for each in own}
        targets.update(other.twin[[each.target for each in theirs]].tolist())
        return list(broken_anchors(side.site, sources - {NOWHERE}, targets))

    before = judge(pair.old, in_old, pair.new, in_new)
    return _unshared(pair, before, judge(pair.new, in_new, pair.old, in_old))


def _edited(
    pair: Pair, side: Side, own: dict[int, Facts], other: dict[int, Facts]
) -> Iterator[Suspects]:
    """The links to changed pages whose ids differ, and the links that only this version has."""
    rename = pair.renaming.forward
    for node, facts in own.items():
        twin = other.get(side.twin[node])
        if twin is None or not facts.has_same_targets(twin):
            yield _all_links_to(side.site, node)
        shared = {(rename(url), names) for url, names in twin.fragments} if twin else set()
        for url, names in facts.fragments:
            if (rename(url), names) in shared:
                continue
            if (target := landing_of(side.site, url)) != NOWHERE:
                yield Suspects([node], target)


def _rerouted(side: Side, other: Side) -> Iterator[Suspects]:
    """The links to redirects that lead elsewhere in the other crawl."""
    for page_id, sources in side.site.sources_of_redirects.items():
        here = landing_of(side.site, side.site.urls[page_id])
        there = landing_of(other.site, other.site.urls.get(side.other_id[page_id], ""))
        if here != NOWHERE and (there == NOWHERE or side.twin[here] != there):
            yield Suspects(sources.tolist(), here)


def _all_links_to(site: Site, node: int) -> Suspects:
    return Suspects([node, *site.sources_of(node).tolist()], node)


def _targets_of(site: Site, problems: list[Problem]) -> set[int]:
    return {site.node_at(problem.url.partition("#")[0]) for problem in problems}
