"""Faults that are new or mended. Only the pages that a change can touch are read again."""

from collections.abc import Iterable

import numpy as np

from linkgraph.analysis.audit.facts import Facts
from linkgraph.analysis.audit.fragments import broken_anchors, landing_of
from linkgraph.analysis.audit.kinds import FAULTS
from linkgraph.analysis.audit.links import failed_links
from linkgraph.analysis.audit.problems import Problem, union
from linkgraph.analysis.audit.site import Site
from linkgraph.analysis.diff.pairing import Pair, Side
from linkgraph.analysis.graph import NOWHERE
from linkgraph.store.arrays import Ints

Both = tuple[list[Problem], list[Problem]]  # of the old crawl and of the new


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
    changed_old = np.flatnonzero(old.present & ~old.of_twins(pair.same)).astype(np.int32)
    changed_new = np.flatnonzero(new.present & ~pair.same).astype(np.int32)
    before, after = old.site.facts(changed_old.tolist()), new.site.facts(changed_new.tolist())
    from_old = union([changed_old, *_affected(old, before, after), *_rerouted(old, new)])
    from_new = union([changed_new, *_affected(new, after, before), *_rerouted(new, old)])
    gone, added = _anchors_on(pair, from_old, from_new)
    # Pages not yet read may have the same broken link, and then it is neither new nor mended.
    if not (gone or added):
        return gone, added
    return _anchors_on(
        pair,
        union([from_old, *_linking_to(old.site, gone)]),
        union([from_new, *_linking_to(new.site, added)]),
    )


def _anchors_on(pair: Pair, from_old: Ints, from_new: Ints) -> Both:
    """Compare the broken anchors on these pages and their twins."""
    old, new = pair.old, pair.new
    sources_old = set(union([from_old, new.twin[from_new]]).tolist()) - {NOWHERE}
    sources_new = set(union([from_new, old.twin[from_old]]).tolist()) - {NOWHERE}
    before, after = broken_anchors(old.site, sources_old), broken_anchors(new.site, sources_new)
    return _unshared(pair, before, after)


def _affected(side: Side, own: dict[int, Facts], other: dict[int, Facts]) -> list[Ints]:
    """The sources of those changed pages that now treat some fragment differently."""
    return [
        side.site.sources_of(node)
        for node, facts in own.items()
        if (twin := other.get(side.twin[node])) is None or not facts.has_same_targets(twin)
    ]


def _rerouted(side: Side, other: Side) -> list[Ints]:
    """The sources of those redirects that lead elsewhere in the other crawl."""
    twin = np.append(side.twin, NOWHERE)
    rerouted = []
    for page_id, sources in side.site.sources_of_redirects.items():
        here = landing_of(side.site, side.site.urls[page_id])
        there = landing_of(other.site, other.site.urls.get(side.other_id[page_id], ""))
        if twin[here] != there or (here == NOWHERE) != (there == NOWHERE):
            rerouted.append(sources)
    return rerouted


def _linking_to(site: Site, problems: list[Problem]) -> list[Ints]:
    """The pages that these anchors are missing from, and all that link to them."""
    targets = {site.node_at(problem.url.partition("#")[0]) for problem in problems}
    return [np.array(list(targets), dtype=np.int32), *map(site.sources_of, targets)]
