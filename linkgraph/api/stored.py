"""A stored crawl, for Python programs and for the scripts.

Each method imports what only it needs, so that a script loads no more than it uses.
"""

from __future__ import annotations

import sqlite3
import weakref
from collections.abc import Callable, Iterable, Iterator
from contextlib import ExitStack, contextmanager
from functools import lru_cache, partial
from pathlib import Path
from typing import TYPE_CHECKING, Self

import numpy as np

from linkgraph.analysis.audit.kinds import DEFAULT_MAX_DEPTH
from linkgraph.analysis.diff.changes import DEFAULT_MOVES
from linkgraph.analysis.graph import Graph, load_graph
from linkgraph.analysis.rank import Iteration, best_first
from linkgraph.analysis.walk import Backlinks, Link, Page, walk_links, walk_pages
from linkgraph.api import Location
from linkgraph.errors import LinkgraphError, UsageError
from linkgraph.progress import SILENT, Progress
from linkgraph.store.arrays import Ints, read_ranks
from linkgraph.store.database import (
    DEFAULT_PATH,
    explained,
    open_database,
    path_of,
    reading,
    revision,
)
from linkgraph.store.ranks import DEFAULT_DAMPING, RankSettings, reset_ranks
from linkgraph.store.schema import State

if TYPE_CHECKING:
    import networkx
    from bs4 import BeautifulSoup

    from linkgraph.analysis.audit.report import Audit
    from linkgraph.analysis.audit.site import FactCache, Site
    from linkgraph.analysis.diff.report import Diff
    from linkgraph.analysis.ranking import Ranking
    from linkgraph.export.graph_file import Export

PageName = Page | int | str


class StoredCrawl:
    """An open database. Use it in a `with` block, or close it."""

    def __init__(self, path: Location = DEFAULT_PATH, progress: Progress = SILENT) -> None:
        self.path = Path(path)
        self._progress = progress
        stack = ExitStack()
        self.db: sqlite3.Connection = stack.enter_context(open_database(path, progress))
        self._close = weakref.finalize(self, stack.close)  # a notebook seldom closes anything
        self._loaded: tuple[int, Graph] | None = None
        self._backlinks_of = lru_cache(1)(Backlinks)

    def __enter__(self) -> Self:
        return self

    def __exit__(self, kind: object, error: BaseException | None, traceback: object) -> None:
        self.close()
        if isinstance(error, sqlite3.Error):  # from a query on `db`
            with explained(self.path):
                raise error

    def close(self) -> None:
        self._close()

    @property
    def graph(self) -> Graph:
        """The graph as numpy arrays. It is read again when a crawl has changed it."""
        with self._reading():
            now = revision(self.db)
            if self._loaded is None or self._loaded[0] != now:
                with self._progress.task("Reading the graph"):
                    self._loaded = now, load_graph(self.db)
            return self._loaded[1]

    # Pages and links

    def page(self, name: PageName) -> Page:
        """The page with this id, URL, path or unique part of a URL. Redirects are followed."""
        with self._reading():
            return next(self._walk(np.array([self._node(name)], dtype=np.int32)))

    def pages(self, *, state: State | str | None = None) -> Iterator[Page]:
        """Every page, or those in one state, by id."""
        with self._reading():
            return self._walk(self._nodes(state))

    def top(self, count: int = 10, *, state: State | str | None = None) -> list[Page]:
        """The pages with the highest stored ranks, best first."""
        with self._reading():
            return list(self._walk(self._best(self._nodes(state), count)))

    def links(self) -> Iterator[Link]:
        """Every link, as a pair of URLs."""
        with self._reading():
            graph = self.graph
            urls = dict(self.db.execute("SELECT id, url FROM Pages"))
        return (Link(urls[source], urls[target]) for source, target in walk_links(graph))

    def links_from(self, page: PageName) -> list[Page]:
        with self._reading():
            return list(self._walk(self.graph.links_from(self._node(page))))

    def links_to(self, page: PageName) -> list[Page]:
        with self._reading():
            return list(self._walk(self._backlinks_of(self.graph)[self._node(page)]))

    def soup(self, page: PageName) -> BeautifulSoup:
        """The page's stored HTML, read as a browser reads it."""
        from linkgraph.analysis.soup import soup_of
        from linkgraph.store.reading import stored_html

        with self._reading():
            found = self.page(page)
            for html in stored_html(self.db, [found.id]):
                return soup_of(html)
        if found.state is State.FETCHED:
            raise LinkgraphError(
                f"{found.url} was crawled with --no-html. spider.py --refresh stores its HTML."
            )
        raise LinkgraphError(f"{found.url} has no HTML: its state is {found.state}, not fetched.")

    def to_networkx(self) -> networkx.DiGraph[str]:
        """The graph with URLs for nodes, and the other fields of `Page` as their attributes."""
        from linkgraph.export.networkx_graph import networkx_graph

        with self._reading():
            return networkx_graph(self.pages(), self.links())

    # Ranks

    def rank(
        self,
        iterations: int | None = None,
        *,
        damping: float = DEFAULT_DAMPING,
        content: bool = False,
        from_pages: PageName | Iterable[PageName] = (),
        on_iteration: Callable[[Iteration], None] = lambda step: None,
    ) -> Ranking:
        """Iterate PageRank from the stored ranks, by default until they settle, and store them."""
        from linkgraph.analysis.ranking import rank_crawl

        _check_counts(1, iterations=iterations)
        if not 0 <= damping <= 1:
            raise UsageError(f"damping must be from 0 to 1, not {damping}.")
        with self._reading():
            graph = self.graph
            names = [from_pages] if isinstance(from_pages, PageName) else from_pages
            from_ids = sorted({int(graph.ids[self._node(name)]) for name in names})
        settings = RankSettings(damping, content, tuple(from_ids))
        with explained(self.path):
            return rank_crawl(self.db, settings, iterations, on_iteration, self._progress, graph)

    def reset_ranks(self) -> None:
        with explained(self.path), self._progress.task("Resetting ranks"):
            reset_ranks(self.db)

    # What spexport.py, spaudit.py and spquery.py diff do

    def export(
        self, path: Location, *, top: int | None = None, state: State | str | None = None
    ) -> Export:
        """Write the graph, or a part of it, in the format that the file's extension names."""
        from linkgraph.export.graph_file import export_graph

        with self._reading():
            nodes = self._nodes(state)
            nodes = nodes if top is None else np.sort(self._best(nodes, top))
            return export_graph(self.db, self.graph, nodes, Path(path), self._progress)

    def audit(
        self,
        *,
        only: str | Iterable[str] = (),
        ignore: str | Iterable[str] = (),
        max_depth: int = DEFAULT_MAX_DEPTH,
        baseline: Location | None = None,
        external: bool = False,
        limit: int | None = None,
    ) -> Audit:
        """List what is wrong. Only `external` makes requests."""
        from linkgraph.analysis.audit.choice import choose
        from linkgraph.analysis.audit.report import audit
        from linkgraph.api.offsite import check_offsite

        _check_counts(0, max_depth=max_depth, limit=limit)
        choice = choose(_listed(only), _listed(ignore), max_depth, limit)
        check = partial(check_offsite, self.db, self._progress) if external else None
        with ExitStack() as stack:
            site = stack.enter_context(self._site({}))
            old = None if baseline is None else stack.enter_context(self._beside(baseline, site))
            return audit(site, choice, old, check)

    def diff(self, old: Location, *, moves: int = DEFAULT_MOVES, limit: int | None = None) -> Diff:
        """What changed since the crawl in the file `old`."""
        from linkgraph.analysis.diff.report import diff

        _check_counts(0, moves=moves, limit=limit)
        with self._site({}) as site, self._beside(old, site) as earlier:
            return diff(earlier, site, moves, limit)

    @contextmanager
    def _reading(self) -> Iterator[None]:
        with explained(self.path), reading(self.db):
            yield

    @contextmanager
    def _site(self, cache: FactCache) -> Iterator[Site]:
        from linkgraph.analysis.audit.site import Site

        with self._reading():
            yield Site(self.db, self.graph, self._progress, cache)

    @contextmanager
    def _beside(self, path: Location, site: Site) -> Iterator[Site]:
        """An earlier crawl to compare this one with."""
        if not Path(path).is_file():
            raise LinkgraphError(f"There is no file {path}. Name a copy of an earlier crawl.")
        if Path(path).samefile(path_of(self.db)):
            self._progress.note(f"{path} is the current crawl itself, so nothing can differ.")
        with (
            StoredCrawl(path, self._progress) as old,
            old._site(site.cache) as earlier,
            explained(Path(f"{self.path} or {path}")),  # SQLite does not say which one failed
        ):
            yield earlier

    def _node(self, name: PageName) -> int:
        from linkgraph.analysis.naming import find_page

        return find_page(self.db, self.graph, name.url if isinstance(name, Page) else str(name))

    def _nodes(self, state: State | str | None) -> Ints:
        if state is None:
            return np.arange(len(self.graph), dtype=np.int32)
        if state not in (states := [each for each in State if each is not State.REDIRECT]):
            raise UsageError(f"state must be one of {', '.join(states)}, not {state!r}.")
        return np.flatnonzero(self.graph.in_state(State(state))).astype(np.int32)

    def _best(self, nodes: Ints, count: int) -> Ints:
        _check_counts(0, top=count)
        return nodes[best_first(read_ranks(self.db)[self.graph.ids[nodes]], count)]

    def _walk(self, nodes: Ints) -> Iterator[Page]:
        """No transaction stays open, so the caller may rank or crawl between two pages."""
        graph = self.graph

        def pages() -> Iterator[Page]:
            with explained(self.path):
                yield from walk_pages(self.db, graph, nodes)

        return pages()


def open_crawl(path: Location = DEFAULT_PATH, *, progress: Progress = SILENT) -> StoredCrawl:
    """Open a database that `spider` has filled."""
    return StoredCrawl(path, progress)


def _listed(texts: str | Iterable[str]) -> list[str]:
    return [texts] if isinstance(texts, str) else list(texts)


def _check_counts(least: int, **counts: int | None) -> None:
    for name, count in counts.items():
        if count is not None and count < least:
            raise UsageError(f"{name} must be {least} or more, not {count}.")
