"""One crawl at one moment, as every reader sees it: its graph, its ranks and its pages' facts."""

import sqlite3
from collections import defaultdict
from collections.abc import Callable, Iterable, Iterator
from dataclasses import dataclass
from functools import cached_property, partial
from itertools import chain
from typing import NamedTuple

import numpy as np

from linkgraph.analysis.graph import NOWHERE, Graph, follow
from linkgraph.analysis.rank import TOLERANCE, Surfer, jump_to
from linkgraph.errors import LinkgraphError
from linkgraph.progress import Progress
from linkgraph.store.arrays import Floats, Ints, Longs, read_ranks
from linkgraph.store.database import read_setting
from linkgraph.store.ranks import DEFAULT_DAMPING, RankSettings, stored_rank_settings
from linkgraph.store.reading import PageRow, count_stale, count_without_html, page_rows
from linkgraph.store.schema import IDLE_PARAMETERS, State
from linkgraph.web.patterns import are_one_path, is_named, without_parameters
lazy from linkgraph.analysis.content import content_graph
lazy from linkgraph.analysis.naming import find_page
lazy from linkgraph.store.facts import StoredFacts
lazy from linkgraph.web.page.outline import Outline
lazy from linkgraph.web.page.text import Anchor, RunningText

_PAGES_AT_ONCE = 5000


@dataclass(frozen=True, slots=True)
class Page:
    """A node of the graph: any URL inside the webs that is not a redirect."""

    id: int
    url: str
    title: str | None
    state: State
    status: int | None
    error: str | None
    rank: float
    depth: int | None  # the fewest clicks from a start URL; None if no path leads here
    incoming: int  # how many other pages link here
    outgoing: int  # how many other pages this one links to


class Route(NamedTuple):
    """Where a link to a redirect takes a browser."""

    url: str
    hops: list[PageRow]  # the redirects on the way, less those that are only aliases
    end: str | None  # the URL arrived at, inside the webs or not


class CurrentRanks(NamedTuple):
    """What sprank.py would reach now, however stale the stored ranks are."""

    surfer: Surfer
    ranks: Floats


class _PageIds(dict[str, int]):
    """Page ids by URL, looked up as they are asked for. An unknown URL has 0, which no page has."""

    def __init__(self, db: sqlite3.Connection) -> None:
        self._db = db
        # The course's crawler stored a link to `/docs/` as `/docs`.
        self._lacks_slashes = bool(read_setting(db, "course_pages"))
        # The stored HTML still has the parameters that the crawl dropped from its links.
        idle = read_setting(db, IDLE_PARAMETERS, {}).values()
        self._dropped = [*read_setting(db, "rules", {}).get("strip", ()), *chain(*idle)]

    def __missing__(self, url: str) -> int:
        row = self._db.execute("SELECT id FROM Pages WHERE url = ?", (url,)).fetchone()
        is_cut = self._lacks_slashes and url.endswith("/")
        other = url[:-1] if is_cut else without_parameters(url, partial(is_named, self._dropped))
        self[url] = page_id = row[0] if row else self[other] if other != url else 0
        return page_id


class Site:
    """Each part is read when it is first needed. Use it inside one transaction, so that they agree.

    `beside` is a crawl of the same site, whose facts serve for the pages that have not changed.
    """

    def __init__(
        self, db: sqlite3.Connection, graph: Graph, progress: Progress, beside: Site | None = None
    ) -> None:
        self.db, self.graph, self.progress, self._beside = db, graph, progress, beside
        self.id_of = _PageIds(db)
        self._weights: Floats | None = None
        self._places: Longs | None = None

    # Pages

    def find(self, name: Page | int | str) -> int:
        """The node of the page that a user means."""
        return find_page(self.db, self.graph, name.url if isinstance(name, Page) else str(name))

    def node_at(self, url: str) -> int:
        """The node that a URL is or redirects to, or NOWHERE."""
        return int(self.graph.node_of[self.id_of[url]])

    def rows(self, nodes: Ints | list[int]) -> Iterator[PageRow]:
        return page_rows(self.db, self.graph.ids[nodes].tolist())

    def urls_of(self, nodes: Ints | list[int]) -> list[str]:
        return [row.url for row in self.rows(nodes)]

    def pages(self, nodes: Ints | list[int]) -> Iterator[Page]:
        """These nodes in the order given, less any that a running crawl has since deleted."""
        graph = self.graph
        for first in range(0, len(nodes), _PAGES_AT_ONCE):
            batch = nodes[first : first + _PAGES_AT_ONCE]
            columns = (graph.ids, graph.depths, graph.incoming, graph.outgoing)
            ids, *counts = (column[batch].tolist() for column in columns)
            counts_of = dict(zip(ids, zip(*counts, strict=True), strict=True))
            for id_, url, state, status, error, title, *_, rank in page_rows(self.db, ids):
                depth, incoming, outgoing = counts_of[id_]
                depth = None if depth == NOWHERE else depth
                yield Page(
                    id_, url, title, State(state), status, error, rank, depth, incoming, outgoing
                )

    @cached_property
    def urls(self) -> dict[int, str]:
        """Every URL by page id, for readers of the whole site. It fills `id_of` in one go."""
        urls = dict(self.db.execute("SELECT id, url FROM Pages"))
        self.id_of.update(zip(urls.values(), urls, strict=True))
        return urls

    @cached_property
    def node_urls(self) -> list[str]:
        return [self.urls[page_id] for page_id in self.graph.ids.tolist()]

    @cached_property
    def stale(self) -> int:
        return count_stale(self.db)

    @cached_property
    def queued(self) -> int:
        return int(self.graph.in_state(State.QUEUED).sum())

    # Redirects

    @cached_property
    def routes(self) -> dict[int, Route]:
        """The route from each redirect, by its page id."""
        query = """SELECT from_id, Rejected.url FROM Pages CROSS JOIN Rejected ON from_id = id
                   WHERE state = 'redirect' AND redirect_to IS NULL"""
        exits = dict(self.db.execute(query)) if self.graph.redirect_to else {}
        rows = {row.id: row for row in page_rows(self.db, self.graph.redirect_to)}
        routes = {}
        for page_id, first in rows.items():
            *chain, end = follow(self.graph.redirect_to, page_id)
            hops = [rows[hop] for hop in chain if not self._is_alias(rows[hop])]
            routes[page_id] = Route(first.url, hops, self.urls.get(end) or exits.get(chain[-1]))
        return routes

    def _is_alias(self, hop: PageRow) -> bool:
        """Whether this is a copy, as `/docs/index.html` is of `/docs/`, and no real redirect."""
        target = self.urls.get(hop.redirect_to or 0)
        return hop.status in (200, None) and target is not None and are_one_path(hop.url, target)

    @cached_property
    def sources_of_redirects(self) -> dict[int, Ints]:
        """The nodes that link straight to each redirect, by its page id."""
        sources = defaultdict(list)
        if self.routes:
            # The `+` keeps SQLite to one scan of Links, which has no index by `to_id`.
            query = """SELECT to_id, from_id FROM Links
                       WHERE +to_id IN (SELECT id FROM Pages WHERE state = 'redirect')"""
            for to_id, from_id in self.db.execute(query):
                sources[to_id].append(from_id)
        return {page_id: self.graph.nodes_of(from_ids) for page_id, from_ids in sources.items()}

    # Facts. Pages with no stored HTML have none.

    @cached_property
    def facts(self) -> StoredFacts:
        return StoredFacts(self.db, self.progress, self._beside.facts if self._beside else None)

    def outlines(self, nodes: Iterable[int]) -> Iterator[tuple[int, Outline]]:
        node_at = {int(self.graph.ids[node]): node for node in nodes}
        return ((node_at[id_], outline) for id_, outline in self.facts.outlines(node_at))

    def anchors(
        self, nodes: Iterable[int], wanted: Callable[[str], object]
    ) -> Iterator[tuple[int, list[Anchor]]]:
        """Each node with its links to the URLs that are wanted."""
        node_at = {int(self.graph.ids[node]): node for node in nodes}
        return ((node_at[id_], anchors) for id_, anchors in self.facts.anchors(node_at, wanted))

    def running_texts(self, nodes: Iterable[int]) -> Iterator[tuple[int, RunningText]]:
        node_at = {int(self.graph.ids[node]): node for node in nodes}
        return ((node_at[id_], text) for id_, text in self.facts.running_text(node_at))

    # Ranks

    @cached_property
    def stored_ranks(self) -> Floats:
        return read_ranks(self.db)[self.graph.ids]

    @cached_property
    def settings(self) -> RankSettings:
        """Those of the last run of sprank.py."""
        return stored_rank_settings(self.db) or RankSettings()

    def surfer(self, settings: RankSettings) -> Surfer:
        """Apply rank settings to the graph. Whatever makes or explains ranks starts here."""
        graph, nodes = self.graph, self.graph.nodes_of(settings.from_ids)
        if settings.from_ids and not len(nodes):
            raise LinkgraphError(
                "The pages named with --from have left the crawl. Run sprank.py again."
            )
        counted = self._content_graph if settings.content else graph
        return Surfer(counted, settings.damping, jump_to(graph, nodes))

    @cached_property
    def _content_graph(self) -> Graph:
        if missing := count_without_html(self.db):
            raise LinkgraphError(
                f"Telling content from navigation needs every page's HTML, and {missing:,} had "
                "none stored (--no-html). Run spider.py --refresh to store it, or rank without "
                "--content."
            )
        fetched = self.graph.ids[self.graph.in_state(State.FETCHED)].tolist()
        with self.progress.task("Reading the links in running text"):
            pages = self.facts.content_links(fetched)
            return content_graph(self.graph, self.node_urls, self.id_of, pages)

    def current_ranks(self, settings: RankSettings, tolerance: float) -> CurrentRanks:
        """Settled ranks. The stored ones may be missing or stale, so they are only the start."""
        surfer = self.surfer(settings)
        if not len(self.graph):
            return CurrentRanks(surfer, np.ones(0))
        with self.progress.task("Ranking"):
            return CurrentRanks(surfer, surfer.settle(self.stored_ranks, tolerance))

    # Weights: the current ranks by which findings and changes are ordered

    def weigh_by(self, settings: RankSettings) -> None:
        """Have `weights` and `places` follow these settings from now on."""
        # With no damping, ranks may never settle, and pages outside a cycle all tie at 0.
        if settings.damping == 1:
            settings = settings._replace(damping=DEFAULT_DAMPING)
        self._weights, self._places = self.current_ranks(settings, TOLERANCE).ranks, None

    @property
    def weights(self) -> Floats:
        """At first by the stored settings, or plain PageRank if those no longer apply."""
        if self._weights is None:
            try:
                self.weigh_by(self.settings)
            except LinkgraphError:
                self.weigh_by(RankSettings())
        assert self._weights is not None
        return self._weights

    @property
    def places(self) -> Longs:
        """Each node's place by weight. Ties go by URL, since ids differ from crawl to crawl."""
        if self._places is None:
            by_url = np.array(sorted(range(len(self.graph)), key=self.node_urls.__getitem__), int)
            order = by_url[np.argsort(-self.weights[by_url].round(6), kind="stable")]
            self._places = np.argsort(order)
        return self._places

    def by_weight(self, nodes: Ints) -> Ints:
        """These nodes, the weightiest first."""
        return nodes if len(nodes) < 2 else nodes[np.argsort(self.places[nodes])]
