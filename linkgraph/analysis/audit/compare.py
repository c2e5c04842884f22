"""Which problems are new since an earlier crawl, which are mended, and which URLs are lost.

`Earlier.news_in` is the one rule for what is new, in `spaudit.py --baseline` and `diff` alike.
"""

from collections import Counter, defaultdict
from collections.abc import Iterator
from dataclasses import replace
from functools import cache, cached_property
from typing import NamedTuple

import numpy as np

from linkgraph.analysis.audit.anchors import broken_anchors, landing_of, redirect_fragments
from linkgraph.analysis.audit.checks import find_problems
from linkgraph.analysis.audit.findings import Choice, Kind
from linkgraph.analysis.audit.links import references
from linkgraph.analysis.audit.moves import notes_on, shared_folder
from linkgraph.analysis.audit.pairing import Pair, Side
from linkgraph.analysis.audit.problems import NO_NODES, Problem
from linkgraph.analysis.graph import NOWHERE, nodes_where
from linkgraph.analysis.redirects import Arrival
from linkgraph.analysis.site import Site
from linkgraph.store.arrays import Ints, Mask
from linkgraph.store.reading import count_without_html
from linkgraph.store.schema import State
from linkgraph.web.urls import Base, enclosing_folders, folder_of, origin_of, page_of

# So many pages with the same problem are taken to have it from one template.
SITE_WIDE = 3
# A link is a template's only if one page in so many has it, in some folder.
_TEMPLATE_RARITY = 10
# Without a page's HTML, these cannot be told from mended.
_SEEN_IN_HTML = {Kind.BROKEN_ANCHOR, Kind.BROKEN_ASSET, Kind.NOINDEX, Kind.CANONICAL_ELSEWHERE}


class Comparison(NamedTuple):
    baseline: Site
    new: list[Problem]  # what an audit lists
    known: list[Problem]  # what it leaves out
    earlier: Earlier


def since(baseline: Site, site: Site, choice: Choice, problems: list[Problem]) -> Comparison:
    pair = Pair(baseline, site)
    earlier = Earlier(pair, find_problems(baseline, choice))
    news = {problem: earlier.news_in(problem) for problem in problems}
    new = [problem for problem in news.values() if problem]
    new += [problem for problem in _of_old_urls(pair) if problem.kind in choice.kinds]
    # With no page to edit, an old URL matters as much as the page that it was.
    ranks = {fate.url: float(baseline.weights[node]) for node, fate in pair.fates.items()}
    new = [
        replace(each, rank=ranks[each.url]) if each.url in ranks and not len(each.to_edit) else each
        for each in new
    ]
    unasked = int((pair.old.present & pair.unknown & ~pair.undecided).sum())
    if unasked and Kind.LOST_URL in choice.kinds:
        site.progress.note(
            f"Old pages that this crawl did not ask for, and that may be lost: {unasked:,}. "
            "Give the baseline to spider.py --urls to check them."
        )
    known = [problem for problem, part in news.items() if part is None]
    return Comparison(baseline, new, known, earlier)


def _of_old_urls(pair: Pair) -> Iterator[Problem]:
    """The old pages that are lost, and the notes on the redirects that only a folder told of."""
    new = pair.new.site
    for node, fate in pair.fates.items():
        end, has_failed = pair.old.twin[node], fate.arrival in (Arrival.FAILED, Arrival.LOOP)
        is_misled = end != NOWHERE and pair.successor[node] != end
        if (has_failed or is_misled) and not pair.undecided[node]:
            detail = f"it was a page; now: {fate.in_words}{pair.hint(node)}"
            sources = (
                NO_NODES if end == NOWHERE or fate.hops else new.graph.reversed.links_from(end)
            )
            yield Problem(Kind.LOST_URL, fate.url, detail, sources, NO_NODES)
        if not new.id_of[fate.url]:
            yield from notes_on(new, fate, pair.homes)


class Earlier:
    """The old crawl's problems, found by the URLs that they would have now."""

    def __init__(self, pair: Pair, problems: list[Problem]) -> None:
        self._pair, self._old, self._new = pair, pair.old.site, pair.new.site
        self._problems = problems
        self._at = defaultdict[tuple[Kind, str], list[Problem]](list)
        for problem in problems:
            for name in {name for url in problem.urls for name in self._names_now(url)}:
                self._at[problem.kind, name].append(problem)
        self._repeats = Counter((each.kind, each.repeat) for each in problems if each.repeat)
        self._pages_of = cache(lambda problem: frozenset(problem.to_edit.tolist()))
        self.remaining: set[Problem] = set()  # those that `news_in` has met again

    def _names_now(self, url: str) -> Iterator[str]:
        """As it was, on the new host, and where its page has gone."""
        address = page_of(url)
        fragment, node = url[len(address) :], self._old.node_at(address)
        for name in (address, self._pair.renamed(address)):
            yield name + fragment
            if (route := self._new.routes.get(self._new.id_of[name])) and route.end:
                yield route.end + fragment
        is_page = node != NOWHERE and self._old.node_urls[node] == address
        if is_page and (heir := self._pair.successor[node]) != NOWHERE:
            yield self._new.node_urls[heir] + fragment

    def news_in(self, problem: Problem) -> Problem | None:
        """The problem, or the part of it that is new, or None.

        A note is old if it was at the same URL. A fault is old only for the pages that had it,
        and for the added pages that have it from their template.
        """
        found = [self._at.get((problem.kind, url), []) for url in problem.urls]
        pair, before = self._pair, {each for group in found for each in group}
        self.remaining.update(before)
        if self._is_added_repeat(problem):
            return None
        if not problem.kind.is_fault:
            return None if all(found) else problem
        old_nodes = list({node for each in before for node in each.to_edit.tolist()})
        had_it = {*pair.successor[old_nodes].tolist(), *pair.old.twin[old_nodes].tolist()}
        gained = [node for node in problem.to_edit.tolist() if node not in had_it]
        gained = [node for node in gained if not self._brought_along(node, problem)]
        if gained and len(old_nodes) >= SITE_WIDE:
            gained = self._less_from_template(gained, old_nodes)
        if not all(found) and len(gained) == len(problem.to_edit):
            return problem
        referrers = self._gained_referrers(problem, before)
        if not (gained or referrers):
            return None
        to_edit = np.array(gained, dtype=np.int32)
        return replace(
            problem,
            detail=f"{problem.detail}; an old fault, with new sources",
            sources=np.intersect1d(problem.sources, to_edit),
            to_edit=to_edit,
            referrers=referrers,
            repeat=None,
        )

    def mended(self) -> list[Problem]:
        """The old problems that are gone, once `news_in` has seen all of today's."""
        unseen = _SEEN_IN_HTML if count_without_html(self._new.db) else set()
        gone = (each for each in self._problems if each not in self.remaining)
        return [each for each in gone if each.kind not in unseen and _is_mended(self._pair, each)]

    def _gained_referrers(self, problem: Problem, before: set[Problem]) -> tuple[str, ...]:
        """Builds put a hash in a style sheet's name, so one in place of another is no news."""
        urls = {url for each in before for url in each.referrers}
        if len(problem.referrers) <= len(urls):
            return ()
        known = {name for url in urls for name in self._names_now(url)}
        return tuple(url for url in problem.referrers if url not in known)

    def _brought_along(self, node: int, problem: Problem) -> bool:
        """Whether a page that has moved had the same relative link, as broken as it is now."""
        if (old_node := self._predecessor[node]) == NOWHERE:
            return False
        then, now = self._old.node_urls[old_node], self._new.node_urls[node]
        url = None if then == now else _seen_from(then, now, problem.url)
        found = self._at.get((problem.kind, url or ""), [])
        found = [each for each in found if old_node in self._pages_of(each)]
        self.remaining.update(found)
        return bool(found)

    def _is_added_repeat(self, problem: Problem) -> bool:
        """Whether it repeats a site-wide problem. An old page must not gain such a fault."""
        if not problem.repeat or self._repeats[problem.kind, problem.repeat] < SITE_WIDE:
            return False
        node = self._new.node_at(page_of(problem.url))
        pages = problem.to_edit if node == NOWHERE else [node]
        return not (problem.kind.is_fault and (self._predecessor[pages] != NOWHERE).any())

    def _less_from_template(self, nodes: list[int], had_it: list[int]) -> list[int]:
        """All but the added pages in a folder where the fault was common."""
        common = {
            folder
            for folder, count in self._count_folders(had_it).items()
            if count >= max(SITE_WIDE, self._folders[folder] / _TEMPLATE_RARITY)
        }
        return [
            node
            for node in nodes
            if self._predecessor[node] != NOWHERE
            or common.isdisjoint(enclosing_folders(self._new.node_urls[node]))
        ]

    @cached_property
    def _folders(self) -> Counter[str]:
        return self._count_folders(self._old.graph.nodes_in(State.FETCHED).tolist())

    def _count_folders(self, old_nodes: list[int]) -> Counter[str]:
        """How many of these pages each folder holds now."""
        urls = (
            self._pair.renamed(self._old.node_urls[node])
            if (heir := self._pair.successor[node]) == NOWHERE
            else self._new.node_urls[heir]
            for node in old_nodes
        )
        return Counter(folder for url in urls for folder in enclosing_folders(url))

    @cached_property
    def _predecessor(self) -> Ints:
        """By new node: the old page that it was, or NOWHERE if it is added."""
        pair = self._pair
        predecessor = np.where(pair.was_present, pair.new.twin, NOWHERE)
        guessed = nodes_where(pair.successor != pair.old.twin)
        predecessor[pair.successor[guessed]] = guessed
        return predecessor


def _seen_from(then: str, now: str, url: str) -> str | None:
    """Where the relative link that leads from the page `now` to `url` led from the page `then`."""
    if not url.startswith(f"{origin_of(now)}/"):
        return None
    shared = len(shared_folder([folder_of(now), url]))
    return Base(then).join("./" + "../" * folder_of(now).count("/", shared) + url[shared:])


def changed_faults(pair: Pair, *, anchors: bool) -> tuple[list[Problem], list[Problem]]:
    """The faults that are mended, and those that are new."""
    kinds = frozenset(kind for kind in Kind if kind.is_fault)
    if not (anchors and _anchors_may_differ(pair)):
        kinds -= {Kind.BROKEN_ANCHOR}
    before, after = (find_problems(side.site, Choice(kinds)) for side in (pair.old, pair.new))
    earlier = Earlier(pair, before)
    new = [news for problem in after if (news := earlier.news_in(problem))]
    return earlier.mended(), new


def _is_mended(pair: Pair, problem: Problem) -> bool:
    """Not if the new crawl has only failed to look, or if the link now fails in another way."""
    new, url = pair.new.site, page_of(problem.url)
    target = new.node_at(url if new.id_of[url] else pair.renamed(url))
    if target != NOWHERE and new.graph.incoming[target] and not pair.new.present[target]:
        return False
    is_unchecked = pair.renamed(url) in references(new).unchecked
    return not (is_unchecked or pair.undecided[problem.to_edit].any())


def _anchors_may_differ(pair: Pair) -> bool:
    """Judge only the pages that a change can touch, since most changes leave all anchors be.

    That takes the diff of a refreshed crawl from two whole audits to a fraction of one.
    """
    if pair.origins or pair.moved.any():  # elsewhere, the same bytes can link to other pages
        return True
    if redirect_fragments(pair.old.site) or redirect_fragments(pair.new.site):
        return True
    old, new = pair.old, pair.new
    before = _anchor_checksums(old, old.present & ~old.of_twins(pair.same))
    after = _anchor_checksums(new, new.present & ~pair.same)
    in_old = [*_suspects(old, new, before, after)]
    in_new = [*_suspects(new, old, after, before)]
    in_old, in_new = in_old + new.twin[in_new].tolist(), in_new + old.twin[in_old].tolist()
    broken_before, broken_now = (
        {
            (problem.url, site.node_urls[source])
            for problem in broken_anchors(site, set(nodes) - {NOWHERE})
            for source in problem.sources.tolist()
        }
        for site, nodes in ((old.site, in_old), (new.site, in_new))
    )
    return broken_before != broken_now


def _anchor_checksums(side: Side, edited: Mask) -> dict[int, int]:
    """For each edited node, a hash of all that decides how a fragment fares there."""
    return {
        node: hash((frozenset(page.ids), page.has_scripts, page.is_shell))
        for node, page in side.site.outlines(nodes_where(edited).tolist())
    }


def _suspects(
    side: Side, other: Side, edited: dict[int, int], theirs: dict[int, int]
) -> Iterator[int]:
    """The nodes that are edited, link to ids that changed, or link to a redirect that changed."""
    site = side.site
    for node, checksum in edited.items():
        yield node
        if theirs.get(side.twin[node]) != checksum:
            yield from site.graph.reversed.links_from(node).tolist()
    for page_id, sources in site.sources_of_redirects.items():
        here = landing_of(site, site.urls[page_id])
        there = landing_of(other.site, other.site.urls.get(side.other_id[page_id], ""))
        if here != NOWHERE and (there == NOWHERE or side.twin[here] != there):
            yield from sources.tolist()
