"""One crawl as the checks see it. Each part is read when it is first needed."""

import sqlite3
from collections import defaultdict
from collections.abc import Iterable
from contextlib import suppress
from dataclasses import dataclass
from functools import cached_property

import numpy as np
from numpy.typing import NDArray

from linkgraph.analysis.audit.facts import Facts, facts_of
from linkgraph.analysis.graph import NOWHERE, Graph
from linkgraph.analysis.parallel import map_pages
from linkgraph.analysis.rank import settled_ranks
from linkgraph.analysis.ranking import surfer_for
from linkgraph.analysis.walk import Backlinks
from linkgraph.errors import LinkgraphError
from linkgraph.progress import Progress
from linkgraph.store.arrays import Floats, Ints, read_ranks
from linkgraph.store.ranks import DEFAULT_DAMPING, RankSettings, stored_rank_settings
from linkgraph.store.reading import PageRow, page_rows
from linkgraph.store.schema import State
from linkgraph.web.transport.folder import INDEX_FILES
from linkgraph.web.urls import folder_of

# By a page's URL, digest and headers, so that two crawls of one site can share the work.
FactCache = dict[str, Facts]


@dataclass(frozen=True, slots=True)
class Route:
    """Where a link to a redirect takes a browser."""

    url: str
    hops: list[PageRow]  # the redirects on the way, less those that are only aliases
    end: str | None  # the URL arrived at, inside the webs or not


class Site:
    """Use it inside `reading(db)`, so that its parts agree."""

    def __init__(
        self,
        db: sqlite3.Connection,
        graph: Graph,
        progress: Progress,
        cache: FactCache | None = None,
    ) -> None:
        self.db = db
        self.graph = graph
        self.progress = progress
        self.cache: FactCache = {} if cache is None else cache
        self._facts: dict[int, Facts] = {}

    @cached_property
    def urls(self) -> dict[int, str]:
        """Every URL, by page id."""
        return dict(self.db.execute("SELECT id, url FROM Pages"))

    @cached_property
    def id_of(self) -> dict[str, int]:
        return {url: page_id for page_id, url in self.urls.items()}

    @cached_property
    def node_urls(self) -> list[str]:
        return [self.urls[page_id] for page_id in self.graph.ids.tolist()]

    def node_at(self, url: str) -> int:
        """The node that a URL is or redirects to, or NOWHERE."""
        return int(self.graph.node_of[self.id_of.get(url, -1)])

    def nodes_in(self, state: State) -> Ints:
        return np.flatnonzero(self.graph.in_state(state)).astype(np.int32)

    def rows(self, nodes: Ints) -> Iterable[tuple[int, PageRow]]:
        return zip(nodes.tolist(), page_rows(self.db, self.graph.ids[nodes].tolist()), strict=True)

    def sources_of(self, node: int) -> Ints:
        """The nodes that link to this one."""
        return self._backlinks[node]

    @cached_property
    def _backlinks(self) -> Backlinks:
        return Backlinks(self.graph)

    @cached_property
    def unfinished(self) -> bool:
        """Whether more crawling could bring more pages or links to light."""
        return bool(self.graph.in_state(State.QUEUED).any() or self.stale)

    @cached_property
    def stale(self) -> int:
        """How many pages an interrupted --refresh has yet to revisit."""
        return int(self.db.execute("SELECT count(*) FROM Stale").fetchone()[0])

    @cached_property
    def ranks(self) -> Floats:
        """By the settings of the stored ranks, or plain PageRank if those no longer apply."""
        with suppress(LinkgraphError):
            return self.ranks_by(stored_rank_settings(self.db) or RankSettings())
        return self.ranks_by(RankSettings())

    def best_first(self, nodes: Ints) -> Ints:
        return nodes if len(nodes) < 2 else nodes[np.argsort(self.positions[nodes])]

    @cached_property
    def positions(self) -> NDArray[np.intp]:
        """Each node's place by rank. Ties go by URL, since ids differ from crawl to crawl."""
        by_url = np.array(sorted(range(len(self.graph)), key=self.node_urls.__getitem__), int)
        return np.argsort(by_url[np.argsort(-self.ranks[by_url].round(6), kind="stable")])

    def ranks_by(self, settings: RankSettings) -> Floats:
        """Settled ranks. The stored ones may be missing or stale, so they are only the start."""
        if not len(self.graph):
            return np.ones(0)
        # With no damping, ranks may never settle, and pages outside a cycle all tie at 0.
        damping = DEFAULT_DAMPING if settings.damping == 1 else settings.damping
        surfer = surfer_for(self.db, self.graph, settings, self.progress)
        stored = read_ranks(self.db)[self.graph.ids]
        with self.progress.task("Ranking"):
            return settled_ranks(surfer.graph, damping, surfer.jump, stored)

    @cached_property
    def routes(self) -> dict[int, Route]:
        """The route from each redirect, by its page id."""
        query = """SELECT id, (SELECT url FROM Rejected WHERE from_id = id)
                   FROM Pages WHERE state = 'redirect'"""
        exits = dict(self.db.execute(query))
        redirects = {row.id: row for row in page_rows(self.db, exits)}
        routes = {}
        for first in redirects.values():
            chain = {first.id: (last := first)}
            while last.redirect_to in redirects and last.redirect_to not in chain:
                last = redirects[last.redirect_to]
                chain[last.id] = last
            end = self.urls.get(last.redirect_to or 0) or exits[last.id]
            hops = [hop for hop in chain.values() if not self._is_alias(hop)]
            routes[first.id] = Route(first.url, hops, end)
        return routes

    @cached_property
    def sources_of_redirects(self) -> dict[int, Ints]:
        """The nodes that link straight to each redirect, by its page id."""
        sources = defaultdict(list)
        if self.routes:
            query = """SELECT to_id, from_id FROM Links
                       WHERE +to_id IN (SELECT id FROM Pages WHERE state = 'redirect')"""
            for to_id, from_id in self.db.execute(query):
                sources[to_id].append(from_id)
        return {page_id: self.nodes_of(from_ids) for page_id, from_ids in sources.items()}

    def nodes_of(self, page_ids: list[int]) -> Ints:
        nodes = self.graph.node_of.take(page_ids, mode="clip")
        return np.unique(nodes[nodes != NOWHERE])

    def facts(self, nodes: Iterable[int]) -> dict[int, Facts]:
        """What the HTML of these nodes says. Those with no stored HTML are left out."""
        nodes = list(nodes)
        wanted = self.graph.ids[[node for node in nodes if node not in self._facts]].tolist()
        query = """SELECT page_id, printf('%s %s %s %s', url, hex(digest), content_type, robots_tag)
                   FROM json_each(?) CROSS JOIN Html ON page_id = value
                   CROSS JOIN Pages ON Pages.id = value WHERE typeof(zstd) = 'blob'"""
        keys = dict(self.db.execute(query, (str(wanted),)))
        unread = sorted(page_id for page_id, key in keys.items() if key not in self.cache)
        if unread:
            with self.progress.task("Reading pages", len(unread)) as task:
                for done, (page_id, facts) in enumerate(map_pages(self.db, unread, facts_of)):
                    self.cache[keys[page_id]] = facts
                    task.update(done)
        for node, key in zip(self.graph.node_of[list(keys)].tolist(), keys.values(), strict=True):
            self._facts[node] = self.cache[key]
        return {node: self._facts[node] for node in nodes if node in self._facts}

    def _is_alias(self, hop: PageRow) -> bool:
        """Whether this is `/docs/index.html` with the bytes of `/docs/`, and no real redirect."""
        folder = folder_of(hop.url)
        return (
            hop.status in (200, None)
            and self.urls.get(hop.redirect_to or 0) == folder
            and hop.url.removeprefix(folder) in INDEX_FILES
        )
