"""Two crawls side by side: which page is which, and which problems are new.

`Pair.new_problems` is the one rule for that, in `spaudit.py --baseline` and in `diff` alike.
"""

from collections import Counter, defaultdict
from collections.abc import Iterator
from dataclasses import dataclass
from functools import cached_property

import numpy as np

from linkgraph.analysis.audit.anchors import broken_anchors, landing_of
from linkgraph.analysis.audit.checks import find_problems
from linkgraph.analysis.audit.findings import Choice, Kind
from linkgraph.analysis.audit.links import may_pass
from linkgraph.analysis.audit.problems import Problem
from linkgraph.analysis.graph import NOWHERE, nodes_where
from linkgraph.analysis.site import Site
from linkgraph.store.arrays import Ints, Mask
from linkgraph.store.reading import web_urls
from linkgraph.store.schema import State
from linkgraph.web.urls import origin_of, page_of, target_of

# So many pages with the same problem are taken to have it from one template.
SITE_WIDE = 3


@dataclass(frozen=True, eq=False)
class Side:
    """One of the two crawls, with each page matched to its counterpart in the other."""

    site: Site
    other_id: Ints  # by page id: the id of the same URL in the other crawl, or 0
    twin: Ints  # by node: the node with the same URL in the other crawl, or NOWHERE

    @cached_property
    def present(self) -> Mask:
        """The nodes that answered, with HTML or as files."""
        return self.site.graph.in_state(State.FETCHED) | self.site.graph.in_state(State.FILE)

    @cached_property
    def unread(self) -> Mask:
        """The nodes that may well be there, but whose links this crawl does not know."""
        unread = self.site.graph.in_state(State.QUEUED) | self.site.graph.in_state(State.BLOCKED)
        failed = self.site.graph.nodes_in(State.ERROR)
        unread[failed] = list(map(may_pass, self.site.rows(failed)))
        return unread

    def of_twins(self, values: Mask) -> Mask:
        """The other crawl's values, laid out by this one's nodes. False where there is no twin."""
        laid_out: Mask = np.append(values, False)[self.twin]
        return laid_out


class Pair:
    def __init__(self, old: Site, new: Site) -> None:
        self._old, self._new = old, new
        # The hosts that the crawls do not share, such as staging and live, pair up in order.
        before, after = _origins(old), _origins(new)
        only_before = [origin for origin in before if origin not in after]
        only_after = [origin for origin in after if origin not in before]
        is_even = len(only_before) == len(only_after)
        self._origins = dict(zip(only_before, only_after, strict=True)) if is_even else {}
        for one, other in self._origins.items():
            new.progress.note(f"Matching pages by path: {one} then, {other} now.")

    def renamed(self, url: str) -> str:
        """An old URL as the new crawl would have it."""
        origin = self._origins.get(origin_of(url)) if self._origins else None
        return origin + target_of(url) if origin else url

    def new_problems(self, before: list[Problem], after: list[Problem]) -> list[Problem]:
        """Those that the old crawl did not have at the same URL, whichever pages link there.

        A site-wide repeat that the old crawl had is no news either, when a page that is added
        brings it along. A fault that an old page has gained is new.
        """
        urls = defaultdict[Kind, set[str]](set)
        for problem in before:
            urls[problem.kind].update(map(self.renamed, problem.urls))
        repeats = Counter((problem.kind, problem.repeat) for problem in before if problem.repeat)

        def is_from_template(problem: Problem) -> bool:
            if not problem.repeat or repeats[problem.kind, problem.repeat] < SITE_WIDE:
                return False
            return not (problem.kind.is_fault and self.was_present[self._node_of(problem)])

        return [
            problem
            for problem in after
            if not (urls[problem.kind].issuperset(problem.urls) or is_from_template(problem))
        ]

    def changed_faults(self, *, anchors: bool) -> tuple[list[Problem], list[Problem]]:
        """The faults that are mended, and those that are new."""
        kinds = frozenset(kind for kind in Kind if kind.is_fault)
        if not (anchors and self._anchors_may_differ()):
            kinds -= {Kind.BROKEN_ANCHOR}
        before, after = (find_problems(site, Choice(kinds)) for site in (self._old, self._new))
        remaining = {(problem.kind, url) for problem in after for url in problem.urls}
        gone = [
            problem
            for problem in before
            if not any((problem.kind, self.renamed(url)) in remaining for url in problem.urls)
        ]
        return list(filter(self._is_mended, gone)), self.new_problems(before, after)

    def _is_mended(self, problem: Problem) -> bool:
        """Not if the new crawl has only failed to look, or if the link now fails in another way."""
        target = self._node_of(problem)
        if target != NOWHERE and self._new.graph.incoming[target] and not self.new.present[target]:
            return False
        return not self.undecided[problem.to_edit].any()

    def _node_of(self, problem: Problem) -> int:
        return self._new.node_at(self.renamed(page_of(problem.url)))

    def _anchors_may_differ(self) -> bool:
        """Judge only the pages that a change can touch, since most changes leave all anchors be.

        That takes the diff of a refreshed crawl from two whole audits to a fraction of one.
        """
        if self._origins:  # on another host, the same bytes can link to other pages
            return True
        old, new = self.old, self.new
        before = _anchor_checksums(old, old.present & ~old.of_twins(self.same))
        after = _anchor_checksums(new, new.present & ~self.same)
        in_old = [*_suspects(old, new, before, after)]
        in_new = [*_suspects(new, old, after, before)]
        in_old, in_new = in_old + new.twin[in_new].tolist(), in_new + old.twin[in_old].tolist()
        broken_before, broken_now = (
            {problem.url for problem in broken_anchors(side.site, set(nodes) - {NOWHERE})}
            for side, nodes in ((old, in_old), (new, in_new))
        )
        return broken_before != broken_now

    @cached_property
    def old(self) -> Side:
        id_now = dict(zip(self._new.urls.values(), self._new.urls, strict=True))
        new_id = np.zeros(len(self._old.graph.node_of), dtype=np.int32)
        urls = self._old.urls
        new_id[list(urls)] = [id_now.get(self.renamed(url), 0) for url in urls.values()]
        return _side(self._old, self._new, new_id)

    @cached_property
    def new(self) -> Side:
        new_id, old_id = self.old.other_id, np.zeros(len(self._new.graph.node_of), dtype=np.int32)
        old_id[new_id[new_id > 0]] = np.flatnonzero(new_id)
        return _side(self._new, self._old, old_id)

    @cached_property
    def was_present(self) -> Mask:
        """The new nodes that answered in the old crawl."""
        return self.new.of_twins(self.old.present)

    @cached_property
    def undecided(self) -> Mask:
        """The old nodes of which the new crawl cannot say what became of them."""
        graph = self._old.graph
        unread = self.old.of_twins(self.new.unread)
        unseen: Mask = self.old.other_id[graph.ids] == 0
        if self._new.queued or self._new.stale or not self.new.present.any():
            return unread | unseen
        # What lay behind a page that did not answer may still be there.
        onward = unseen[graph.targets]
        behind = graph.with_links(graph.sources[onward], graph.targets[onward])
        clicks, _ = behind.search_from(nodes_where(unread))
        return np.asarray(clicks != NOWHERE)

    @cached_property
    def same(self) -> Mask:
        """The new nodes whose HTML has not changed by a byte."""
        query = "SELECT page_id, digest FROM Html"
        before = dict(self._old.db.execute(query))
        old_id = self.new.other_id.tolist()
        ids = [id_ for id_, now in self._new.db.execute(query) if before.get(old_id[id_]) == now]
        same = np.full(len(self._new.graph), False)
        same[self._new.graph.nodes_of(ids)] = True
        return same


def since(
    baseline: Site, site: Site, choice: Choice, problems: list[Problem]
) -> tuple[list[Problem], list[Problem]]:
    """What an audit lists against a baseline, and the problems that it leaves out as known."""
    new = Pair(baseline, site).new_problems(find_problems(baseline, choice), problems)
    return new, list(set(problems).difference(new))


def _side(site: Site, other: Site, other_id: Ints) -> Side:
    own_node = np.full(len(other.graph.node_of), NOWHERE, dtype=np.int32)
    own_node[other.graph.ids] = np.arange(len(other.graph))
    return Side(site, other_id, own_node[other_id[site.graph.ids]])


def _origins(site: Site) -> list[str]:
    """Those of the webs. One whose every URL redirects elsewhere has been left behind."""
    query = "SELECT 1 FROM Pages WHERE url >= ?1 || '/' AND url < ?1 || '0' AND state != 'redirect'"
    origins = dict.fromkeys(map(origin_of, web_urls(site.db)))
    return [origin for origin in origins if site.db.execute(query, (origin,)).fetchone()]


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
