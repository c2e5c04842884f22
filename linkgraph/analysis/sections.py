"""Whether one part of a site is in the habit of linking to another."""

import sqlite3

import numpy as np

from linkgraph.analysis.graph import NOWHERE, Graph
from linkgraph.analysis.naming import urls_of
from linkgraph.store.arrays import Ints
from linkgraph.store.schema import State
from linkgraph.web.urls import folder_of, origin_of

_PAGES_TO_JUDGE = 10
_LINKING_SHARE = 0.5


class Audience:
    """The sections of a site that lead their readers to the section of one page.

    The same words can mean one thing in a user's guide and another in a guide to the internals.
    If most pages of the one have no link into the other, not even in a menu, they are kept apart.
    """

    def __init__(self, db: sqlite3.Connection, graph: Graph, target: int) -> None:
        self._db, self._graph = db, graph
        self._section = self._section_of(target)
        self._verdicts: dict[str, bool] = {}

    def includes(self, node: int) -> bool:
        section = self._section_of(node)
        if section not in self._verdicts:
            nested = section.startswith(self._section) or self._section.startswith(section)
            self._verdicts[section] = nested or self._mostly_links_here(self._nodes_in(section))
        return self._verdicts[section]

    def _mostly_links_here(self, nodes: Ints) -> bool:
        nodes = nodes[self._graph.in_state(State.FETCHED)[nodes]]
        if len(nodes) < _PAGES_TO_JUDGE:
            return True
        here = np.zeros(len(self._graph), dtype=np.bool_)
        here[self._nodes_in(self._section)] = True
        linking = sum(bool(here[self._graph.links_from(node)].any()) for node in nodes.tolist())
        return linking >= _LINKING_SHARE * len(nodes)

    def _section_of(self, node: int) -> str:
        """`/blog/` for both `/blog/post.html` and `/blog/post/`."""
        (url,) = urls_of(self._db, self._graph, [node])
        return folder_of(url if url == f"{origin_of(url)}/" else url.removesuffix("/"))

    def _nodes_in(self, section: str) -> Ints:
        # `0` is the character after `/`, so this is a range of the index on url.
        query = "SELECT id FROM Pages WHERE url >= ? AND url < ?"
        ids = [page_id for (page_id,) in self._db.execute(query, (section, f"{section[:-1]}0"))]
        nodes = self._graph.node_of.take(np.array(ids, dtype=np.intp), mode="clip")
        return np.extract(nodes != NOWHERE, nodes)
