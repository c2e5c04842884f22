"""Two crawls side by side, with each page matched to its counterpart."""

from __future__ import annotations

from dataclasses import dataclass
from functools import cached_property

import numpy as np
from numpy.typing import NDArray

from linkgraph.analysis.audit.links import may_pass
from linkgraph.analysis.audit.matching import Renaming, renaming_between
from linkgraph.analysis.audit.site import Site
from linkgraph.analysis.graph import NOWHERE
from linkgraph.store.arrays import Ints
from linkgraph.store.schema import State

Mask = NDArray[np.bool_]


@dataclass(frozen=True, eq=False)
class Side:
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
        for node, page in self.site.rows(self.site.nodes_in(State.ERROR)):
            unread[node] = may_pass(page)
        return unread

    def of_twins(self, values: Mask) -> Mask:
        """The other crawl's values, laid out by this one's nodes. False where there is no twin."""
        laid_out: Mask = np.append(values, False)[self.twin]
        return laid_out


@dataclass(frozen=True, eq=False)
class Pair:
    old: Side
    new: Side
    renaming: Renaming

    @cached_property
    def undecided(self) -> Mask:
        """The old nodes of which the new crawl cannot say what became of them."""
        graph = self.old.site.graph
        unread = self.old.of_twins(self.new.unread)
        unseen: Mask = self.old.other_id[graph.ids] == 0
        if self.new.site.unfinished or not self.new.present.any():
            return unread | unseen
        # What lay behind a page that did not answer may still be there.
        onward = unseen[graph.targets]
        behind = graph.with_links(graph.sources[onward], graph.targets[onward])
        clicks, _ = behind.search_from(np.flatnonzero(unread).astype(np.int32))
        return np.asarray(clicks != NOWHERE)

    @cached_property
    def same(self) -> Mask:
        """The new nodes whose HTML has not changed by a byte."""
        query = "SELECT page_id, digest FROM Html"
        before = dict(self.old.site.db.execute(query))
        old_id = self.new.other_id.tolist()
        ids = [
            id_ for id_, now in self.new.site.db.execute(query) if before.get(old_id[id_]) == now
        ]
        same = np.full(len(self.new.site.graph), False)
        same[self.new.site.nodes_of(ids)] = True
        return same


def pair_up(old: Site, new: Site) -> Pair:
    renaming = renaming_between(old, new)
    new_id = np.zeros(len(old.graph.node_of), dtype=np.int32)
    new_id[list(old.urls)] = [new.id_of.get(renaming.forward(url), 0) for url in old.urls.values()]
    old_id = np.zeros(len(new.graph.node_of), dtype=np.int32)
    old_id[new_id[new_id > 0]] = np.flatnonzero(new_id)
    return Pair(_side(old, new, new_id), _side(new, old, old_id), renaming)


def _side(site: Site, other: Site, other_id: Ints) -> Side:
    own_node = np.full(len(other.graph.node_of), NOWHERE, dtype=np.int32)
    own_node[other.graph.ids] = np.arange(len(other.graph))
    return Side(site, other_id, own_node[other_id[site.graph.ids]])
