"""Two crawls side by side: which page is which, and what became of each old one.

An old page is the new page at the same URL, or the one that its URL now redirects to.
"""

from collections import Counter
from dataclasses import dataclass
from functools import cached_property

import numpy as np

from linkgraph.analysis.audit.links import may_pass
from linkgraph.analysis.audit.moves import Homes
from linkgraph.analysis.audit.survey import soft_not_found
from linkgraph.analysis.graph import NOWHERE, nodes_where
from linkgraph.analysis.redirects import Arrival, Redirect, Tracer
from linkgraph.analysis.site import Site
from linkgraph.store.arrays import Ints, Mask
from linkgraph.store.reading import web_urls
from linkgraph.store.schema import State
from linkgraph.web.urls import origin_of


@dataclass(frozen=True, eq=False)
class Side:
    """One of the two crawls, with each page matched to its counterpart in the other."""

    site: Site
    other_id: Ints  # by page id: the id of the same URL in the other crawl, or 0
    # By node: the same page in the other crawl, or NOWHERE. Old pages may share a new one.
    twin: Ints

    @cached_property
    def present(self) -> Mask:
        """The nodes that answered, with HTML or as files."""
        return _present(self.site)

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
        self.origins = dict(zip(only_before, only_after, strict=True)) if is_even else {}
        for one, other in self.origins.items():
            new.progress.note(f"Matching pages by path: {one} then, {other} now.")

    def renamed(self, url: str) -> str:
        """An old URL, however malformed, on the new crawl's host."""
        if not self.origins:
            return url
        origin = "/".join(url.split("/", 3)[:3])
        return self.origins.get(origin, origin) + url[len(origin) :]

    # Which page is which

    @cached_property
    def old(self) -> Side:
        twin = self._same_url.copy()
        for node, fate in self.fates.items():
            if fate.end and not self.homes.takes_home(fate):
                twin[node] = self._new.node_at(fate.end)
        return Side(self._old, self._new_ids, twin)

    @cached_property
    def new(self) -> Side:
        old, graph = self.old, self._new.graph
        old_id = np.zeros(len(graph.node_of), dtype=np.int32)
        old_id[old.other_id[old.other_id > 0]] = np.flatnonzero(old.other_id)
        twin = np.full(len(graph), NOWHERE, dtype=np.int32)
        stayed = nodes_where(self._same_url != NOWHERE)
        twin[self._same_url[stayed]] = stayed
        # Of the old pages that lead to a new one, it is the one that stayed, or else the one with
        # its title, or else the best.
        is_taken = np.append(old.present, False)[twin]
        movers = nodes_where(old.present & (old.twin != self._same_url))
        if len(movers := self._old.by_weight(movers[~is_taken[old.twin[movers]]])):
            pages = zip(self._old.rows(movers), self._new.rows(old.twin[movers]), strict=True)
            movers = movers[np.argsort([a.title != b.title for a, b in pages], kind="stable")]
            ends, first = np.unique(old.twin[movers], return_index=True)
            twin[ends] = movers[first]
        return Side(self._new, old_id, twin)

    @cached_property
    def _new_ids(self) -> Ints:
        """What a host that was left answers for a URL counts before the same path on the new."""
        id_now = dict(zip(self._new.urls.values(), self._new.urls, strict=True))
        new_id, urls = np.zeros(len(self._old.graph.node_of), dtype=np.int32), self._old.urls
        new_id[list(urls)] = [
            id_now.get(url) or id_now.get(self.renamed(url), 0) for url in urls.values()
        ]
        return new_id

    @cached_property
    def _same_url(self) -> Ints:
        """By old node: the new node with its URL, or NOWHERE."""
        own_node = np.full(len(self._new.graph.node_of), NOWHERE, dtype=np.int32)
        own_node[self._new.graph.ids] = np.arange(len(self._new.graph))
        nodes: Ints = own_node[self._new_ids[self._old.graph.ids]]
        return nodes

    @cached_property
    def successor(self) -> Ints:
        """By old node: its twin or, if it has left its URL, the new URL that alone has its title.

        That is a guess at a move whose redirect is missing, wrong, or was not met by the crawl.
        """
        old, new = self.old, self.new
        successor = old.twin.copy()
        stayed = old.present & np.append(new.present, False)[self._same_url]
        gone = nodes_where(old.present & ~stayed & ~self.undecided)
        added = np.setdiff1d(nodes_where(new.present), self._same_url[stayed])
        if len(gone) and len(added):
            now = _by_own_title(self._new, added)
            for title, node in _by_own_title(self._old, gone).items():
                successor[node] = now.get(title, successor[node])
        return successor

    def hint(self, node: int) -> str:
        """The end of a sentence on an old page, if its title says where it has gone."""
        heir = self.successor[node]
        return "" if heir == self.old.twin[node] else f"; {self._new.node_urls[heir]} has its title"

    # What became of the old pages

    @cached_property
    def fates(self) -> dict[int, Redirect]:
        """By old node: where its URL leads now, if that is known and is not simply to a page."""
        tracer, new_ids = Tracer(self._new), self._new_ids[self._old.graph.ids]
        is_elsewhere = ~np.append(_present(self._new), False)[self._same_url]
        asked = nodes_where(is_elsewhere & (new_ids > 0) & _present(self._old))
        fates = dict(zip(asked.tolist(), tracer.stored(new_ids[asked].tolist()), strict=True))
        unasked = nodes_where((new_ids == 0) & _present(self._old))
        for node in unasked.tolist() if tracer.has_folders else ():
            if fate := tracer.on_disk(self.renamed(self._old.node_urls[node])):
                fates[node] = fate
        return fates

    @cached_property
    def homes(self) -> Homes:
        return Homes(self._new, self.fates.values())

    @cached_property
    def moved(self) -> Mask:
        """The old nodes that redirect to a page, or out of the webs. Sent home is not moved."""
        moved: Mask = self.old.of_twins(self.new.present) & (self.old.twin != self._same_url)
        moved[[node for node, fate in self.fates.items() if fate.arrival is Arrival.OFF_SITE]] = (
            True
        )
        return moved

    @cached_property
    def was_present(self) -> Mask:
        """The new nodes that answered in the old crawl."""
        return self.new.of_twins(self.old.present)

    @cached_property
    def unknown(self) -> Mask:
        """The old nodes whose URLs the new crawl has not met, and of which no folder tells."""
        unknown: Mask = self._new_ids[self._old.graph.ids] == 0
        unknown[list(self.fates)] = False
        return unknown

    @cached_property
    def undecided(self) -> Mask:
        """The old nodes of which the new crawl cannot say what became of them."""
        graph = self._old.graph
        unread = self.old.of_twins(self.new.unread)
        unseen: Mask = (self.old.other_id[graph.ids] == 0) & ~self.moved
        if self._new.queued or self._new.stale or not self.new.present.any():
            return unread | unseen
        # What lay behind a page that did not answer may still be there.
        onward = (unseen & self.unknown)[graph.targets]
        behind = graph.with_links(graph.sources[onward], graph.targets[onward])
        clicks, _ = behind.search_from(nodes_where(unread))
        return np.asarray(clicks != NOWHERE)

    @cached_property
    def same(self) -> Mask:
        """The new nodes whose HTML has not changed by a byte."""
        query = "SELECT page_id, digest FROM Html"
        before, graph = dict(self._old.db.execute(query)), self._new.graph
        by_id = np.zeros(len(graph.node_of), dtype=np.int32)
        by_id[graph.ids] = np.append(self._old.graph.ids, np.int32(0))[self.new.twin]
        old_id = by_id.tolist()
        ids = [id_ for id_, now in self._new.db.execute(query) if before.get(old_id[id_]) == now]
        same = np.full(len(graph), False)
        same[graph.nodes_of(ids)] = True
        return same


def _present(site: Site) -> Mask:
    present = site.graph.in_state(State.FETCHED) | site.graph.in_state(State.FILE)
    present[list(soft_not_found(site).nodes)] = False
    return present


def _origins(site: Site) -> dict[str, None]:
    """Those of the webs, in order. One that redirects and has no page left is left behind."""
    query = "SELECT DISTINCT state FROM Pages WHERE url >= ?1 || '/' AND url < ?1 || '0'"

    def is_left(origin: str) -> bool:
        states = set()
        for (state,) in site.db.execute(query, (origin,)):
            if state not in (State.REDIRECT, State.ERROR):
                return False
            states.add(state)
        return states != {State.ERROR}

    origins = dict.fromkeys(map(origin_of, web_urls(site.db)))
    return {origin: None for origin in origins if not is_left(origin)}


def _by_own_title(site: Site, nodes: Ints) -> dict[str, int]:
    """Those of these nodes whose title no other page has."""
    query = "SELECT title FROM Pages WHERE state = 'fetched' AND title != ''"
    times = Counter(title for (title,) in site.db.execute(query))
    pages = zip(nodes.tolist(), site.rows(nodes), strict=True)
    return {page.title: node for node, page in pages if page.title and times[page.title] == 1}
