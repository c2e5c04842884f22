"""The few links that together raise some pages most.

Links share their source's rank and feed each other, so the best set is not the best links taken
one by one. They are chosen one at a time by their exact gain beside those before, and then each
is exchanged for as long as another would do better in its place. Two links may be good only
together, so that is tried from several first links.
"""

from typing import NamedTuple

import numpy as np

from linkgraph.analysis.advice.chances import LIKELY, Chances, Rows, find_chances
from linkgraph.analysis.advice.counting import groups_of, places_within
from linkgraph.analysis.advice.explain import ranks_for_advice
from linkgraph.analysis.advice.gains import JointGains, estimated_gains, ranks_with
from linkgraph.analysis.advice.suggest import (
    Suggestion,
    count_mentions,
    is_new,
    pairs_of,
    suggestions,
)
from linkgraph.analysis.advice.targets import Targets
from linkgraph.analysis.advice.whatif import NodePair
from linkgraph.analysis.rank import TOLERANCE, best_first
from linkgraph.analysis.site import CurrentRanks, Site
from linkgraph.errors import UsageError
from linkgraph.store.arrays import Floats, Ints

MOST_LINKS = 500
_SPARE_LINKS = 30
_LINKS_TRIED = 100  # a short plan is made several times over, up to this many links in all
_ROUNDS_OF_EXCHANGE = 3
_LOSERS = 5


class Shift(NamedTuple):
    """A page's rank without the plan and with all of it."""

    url: str
    before: float
    after: float


class Plan(NamedTuple):
    links: list[Suggestion]  # the one that adds most comes first
    before: float  # the sum of the targets' ranks, with weights that average 1
    after: float
    targets: list[Shift]  # from the greatest gain down
    losers: list[Shift]  # the few pages that lose most


def plan(
    site: Site, targets: Targets, links: int, per_source: int, *, only_surer: bool = False
) -> Plan:
    """With no targets, it helps the pages that are most mentioned and least linked.

    Choosing by gain draws out the doubtful links. `only_surer` keeps to the surer half.
    """
    if links > MOST_LINKS:
        raise UsageError(f"A plan can have at most {MOST_LINKS} links. Ask for fewer.")
    current = ranks_for_advice(site)
    chances = find_chances(site, targets.words)
    likely = chances.rows[chances.rows["confidence"] >= LIKELY]
    if only_surer:
        likely = likely[: max(len(likely) // 2, links)]
    weights = np.zeros(len(current.ranks))
    if targets.weights:
        weights[list(targets.weights)] = list(targets.weights.values())
        likely = likely[weights[likely["target"]] > 0]
    rows = likely[is_new(current, likely)]
    in_navigation = len(likely) - len(rows)
    if not targets.weights:
        weights[_neediest(current, chances, rows, links)] = 1
    nodes = np.flatnonzero(weights).astype(np.int32)
    if len(nodes):
        weights /= weights[nodes].mean()
    with site.progress.task("Choosing links"):
        rows = _shortlist(current, rows[weights[rows["target"]] > 0], weights, links, per_source)
        rows = rows[_choose(current, pairs_of(rows), weights, links, per_source)]
        after = ranks_with(current, pairs_of(rows))
    if len(rows) < links:
        site.progress.note(_why_fewer(len(rows), in_navigation))
    if not targets.weights:  # those that got no link are no part of the result
        nodes = np.unique(rows["target"])
        weights = np.isin(np.arange(len(weights)), nodes).astype(float)
    change = after - current.ranks
    losers = best_first(-change, _LOSERS)

    def shifts(nodes: Ints) -> list[Shift]:
        columns = (site.urls_of(nodes), current.ranks[nodes].tolist(), after[nodes].tolist())
        return list(map(Shift, *columns, strict=True))

    return Plan(
        links=suggestions(site, current, chances, rows),
        before=float(weights @ current.ranks),
        after=float(weights @ after),
        targets=shifts(nodes[best_first(change[nodes])]),
        losers=shifts(losers[change[losers] < -TOLERANCE]),
    )


def _choose(
    current: CurrentRanks, candidates: list[NodePair], weights: Floats, links: int, per_source: int
) -> list[int]:
    """The positions of the links to add. A link that would add nothing is left out."""
    if not candidates:
        return []
    joint = JointGains(current, candidates, weights)
    sources = groups_of(np.array(candidates)[:, 0])

    def gains_beside(chosen: list[int]) -> Floats:
        gains = joint.beside(chosen)
        gains[np.bincount(sources[chosen], minlength=len(sources))[sources] >= per_source] = 0
        gains[chosen] = 0
        return gains

    def improved(chosen: list[int]) -> list[int]:
        for _ in range(_ROUNDS_OF_EXCHANGE):
            while len(chosen) < links and (gains := gains_beside(chosen)).max() > TOLERANCE:
                chosen.append(int(gains.argmax()))
            before, worth = set(chosen), {}
            # The first link goes last, so that the others can settle around it.
            for link in chosen[::-1]:
                chosen.remove(link)
                gains = gains_beside(chosen)
                best = link if gains[link] >= gains.max() - TOLERANCE else int(gains.argmax())
                if gains[best] > TOLERANCE:
                    chosen.append(best)
                    worth[best] = gains[best]
            if set(chosen) == before:
                break
        return sorted(chosen, key=lambda link: -round(worth[link], 9))

    firsts = best_first(gains_beside([]), max(1, _LINKS_TRIED // links)).tolist()
    return max((improved([first]) for first in firsts), key=lambda each: round(joint.of(each), 9))


def _neediest(current: CurrentRanks, chances: Chances, rows: Rows, most: int) -> Ints:
    """Many mentions count, and count for more the fewer links there are beside them."""
    nodes = np.unique(rows["target"])
    mentions = count_mentions(chances, len(current.ranks))[nodes]
    links = current.surfer.graph.incoming[nodes]
    # Pages that no sentence mentions come last, the least linked first.
    need = np.where(mentions, mentions**2 / np.maximum(mentions + links, 1), -links)
    return np.asarray(nodes[best_first(need, most)])


def _shortlist(
    current: CurrentRanks, rows: Rows, weights: Floats, links: int, per_source: int
) -> Rows:
    """The most promising links, with a few to spare on each source, and no words used twice."""
    estimates = estimated_gains(current, rows["source"], rows["target"], weights)
    is_among_best = places_within(rows["source"], -estimates) < per_source + 2
    rows = rows[is_among_best][best_first(estimates[is_among_best], 2 * links + _SPARE_LINKS)]
    source, start, end = (rows[name][:, np.newaxis] for name in ("source", "start", "end"))
    overlaps = (source == source.T) & (start < end.T) & (end > start.T)
    return np.asarray(rows[~np.tril(overlaps, -1).any(axis=1)])


def _why_fewer(found: int, in_navigation: int) -> str:
    text = f"Only {found:,} likely link{'s' * (found > 1)}" if found else "No likely link"
    text += " would add rank."
    if in_navigation:
        text += (
            f" The navigation already has {in_navigation:,} more: suggest lists those, and after "
            "sprank.py --content they count."
        )
    return text
