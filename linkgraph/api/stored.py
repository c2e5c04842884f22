"""A stored crawl, with a method for all that the scripts do with one.

The imports are lazy, so that a script loads no more than it uses.
"""

import sqlite3
import weakref
from collections.abc import Callable, Generator, Iterable, Iterator
from contextlib import ExitStack, contextmanager
from functools import partial
from pathlib import Path
from typing import Any, Literal, NamedTuple, Self

lazy import networkx
lazy from bs4 import BeautifulSoup

from linkgraph.api import (
    DEFAULT_LINKS,
    DEFAULT_MAX_AGE,
    DEFAULT_MAX_DEPTH,
    DEFAULT_MOVES,
    DEFAULT_NODES,
    DEFAULT_PER_SOURCE,
    Client,
    Location,
)
from linkgraph.errors import LinkgraphError, UsageError
from linkgraph.export import check_report_path
from linkgraph.progress import SILENT, Progress
from linkgraph.store import ranks
from linkgraph.store.database import DEFAULT_PATH, explained, open_database, reading, revision
from linkgraph.store.schema import State
lazy import linkgraph
lazy from linkgraph.analysis.advice.explain import explain
lazy from linkgraph.analysis.advice.plan import plan
lazy from linkgraph.analysis.advice.suggest import suggest
lazy from linkgraph.analysis.advice.targets import targets_of
lazy from linkgraph.analysis.advice.whatif import plan_of, what_if
lazy from linkgraph.analysis.audit.diff import diff
lazy from linkgraph.analysis.audit.findings import choose
lazy from linkgraph.analysis.audit.report import examine, listing
lazy from linkgraph.analysis.graph import Graph, load_graph, nodes_where
lazy from linkgraph.analysis.neighbours import click_path, neighbourhood
lazy from linkgraph.analysis.rank import best_first
lazy from linkgraph.analysis.ranking import dump, hits, rank
lazy from linkgraph.analysis.redirects import list_redirects
lazy from linkgraph.analysis.search import search
lazy from linkgraph.analysis.selection import select, soup_of
lazy from linkgraph.analysis.site import Page, Site
lazy from linkgraph.analysis.stats import crawl_stats
lazy from linkgraph.api.auditing import baseline_from
lazy from linkgraph.api.crawling import check_offsite
lazy from linkgraph.export import map_data, map_files
lazy from linkgraph.export.graph_formats import export_graph, networkx_graph
lazy from linkgraph.export.report_file import write_report
lazy from linkgraph.store.arrays import Ints
lazy from linkgraph.store.checks import Check
lazy from linkgraph.store.facts import save
lazy from linkgraph.store.reading import stored_html
lazy from linkgraph.store.search_index import update_index
lazy from linkgraph.store.sql import read_only_query

type PageName = Page | int | str


class Link(NamedTuple):
    """The URLs at the two ends of a link."""

    source: str
    target: str


class SqlResult(NamedTuple):
    columns: tuple[str, ...]  # each distinct
    rows: Iterator[tuple[Any, ...]]


class StoredCrawl:
    """An open database. Use it in a `with` block, or close it."""

    def __init__(
        self, path: Location = DEFAULT_PATH, progress: Progress = SILENT, *, read_only: bool = False
    ) -> None:
        self._file, self._progress, self._read_only = Path(path), progress, read_only
        stack = ExitStack()
        self.db = stack.enter_context(open_database(path, progress, read_only=read_only))
        self._close = weakref.finalize(self, stack.close)  # a notebook seldom closes anything
        self._loaded: tuple[int, Graph] | None = None

    def __enter__(self) -> Self:
        return self

    def __exit__(self, kind: object, error: BaseException | None, traceback: object) -> None:
        self.close()
        if isinstance(error, sqlite3.Error):  # from a query on `db`
            with explained(self._file):
                raise error

    def close(self) -> None:
        self._close()

    @property
    def graph(self) -> Graph:
        """The graph as numpy arrays. It is read again when a crawl has changed it."""
        with self._snapshot():
            now = revision(self.db)
            if self._loaded is None or self._loaded[0] != now:
                with self._progress.task("Reading the graph"):
                    self._loaded = now, load_graph(self.db)
            return self._loaded[1]

    # Pages and links

    def page(self, name: PageName) -> Page:
        """The page with this id, URL, path or unique part of a URL. Redirects are followed."""
        with self._site() as site:
            return next(site.pages([site.find(name)]))

    def pages(self, *, state: State | str | None = None) -> Iterator[Page]:
        """Every page, or those in one state, by id."""
        with self._site() as site:
            return self._lazily(site.pages(_nodes(site, state)))

    def top(self, count: int = 10, *, state: State | str | None = None) -> list[Page]:
        """The pages with the highest stored ranks, best first."""
        with self._site() as site:
            return list(site.pages(_nodes(site, state, count)))

    def links(self) -> Iterator[Link]:
        """Every link, as a pair of URLs."""
        with self._site() as site:
            urls = site.urls
        return (Link(urls[source], urls[target]) for source, target in site.graph.links_by_id())

    def links_from(self, page: PageName) -> list[Page]:
        with self._site() as site:
            return list(site.pages(site.graph.links_from(site.find(page))))

    def links_to(self, page: PageName) -> list[Page]:
        with self._site() as site:
            return list(site.pages(site.graph.reversed.links_from(site.find(page))))

    def soup(self, page: PageName) -> BeautifulSoup:
        """The page's stored HTML, read as a browser reads it."""
        with self._snapshot():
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
        with self._snapshot():
            return networkx_graph(self.pages(), self.links())

    # Ranks

    def rank(
        self,
        iterations: int | None = None,
        *,
        damping: float = ranks.DEFAULT_DAMPING,
        content: bool = False,
        from_pages: PageName | Iterable[PageName] = (),
        top: int = 10,
        on_iteration: Callable[[linkgraph.Iteration], None] = lambda step: None,
    ) -> linkgraph.Ranking:
        """Iterate PageRank from the stored ranks, by default until they settle, and store them."""
        _check_counts(1, iterations=iterations, top=top)
        if not 0 <= damping <= 1:
            raise UsageError(f"damping must be from 0 to 1, not {damping}.")
        with self._site() as site:
            from_ids = {int(site.graph.ids[site.find(name)]) for name in _listed(from_pages)}
            settings = ranks.RankSettings(damping, content, tuple(sorted(from_ids)))
            ranking = rank(site, settings, iterations, top, on_iteration)
        with explained(self._file), self._progress.task("Storing ranks"):
            ranks.write_ranks(self.db, site.graph.by_page_id(ranking.ranks, 1.0).data, settings)
        return ranking

    @property
    def is_ranked(self) -> bool:
        with self._snapshot():
            return ranks.stored_rank_settings(self.db) is not None

    def reset_ranks(self) -> None:
        with explained(self._file), self._progress.task("Resetting ranks"):
            ranks.reset_ranks(self.db)

    def hits(
        self, iterations: int | None = None, *, content: bool = False, top: int = 10
    ) -> linkgraph.Hits:
        """The best hubs and authorities. Nothing is stored."""
        _check_counts(1, iterations=iterations, top=top)
        with self._site() as site:
            return hits(site, content, iterations, top)

    def dump(
        self,
        *,
        sort: Literal["links", "rank"] = "links",
        fetched: bool = False,
        unlinked: bool = False,
        limit: int | None = None,
    ) -> linkgraph.Dump:
        """The pages that others link to, or with `unlinked` all pages, with their stored ranks."""
        _check_counts(0, limit=limit)
        if sort not in ("links", "rank"):
            raise UsageError(f"sort must be links or rank, not {sort!r}.")
        with self._site() as site:
            found = dump(site, sort == "rank", fetched, unlinked, limit)
        return found._replace(rows=self._lazily(found.rows))

    # Questions

    def stats(self) -> list[linkgraph.Count]:
        """The size and shape of the crawl."""
        with self._snapshot(), self._progress.task("Counting"):
            return crawl_stats(self.db, self.graph)

    def neighbours(self, page: PageName, *, limit: int | None = None) -> linkgraph.Neighbourhood:
        """A page with its links in and out, and their anchor text."""
        _check_counts(0, limit=limit)
        with self._site() as site:
            return neighbourhood(site, site.find(page), limit)

    def path(self, start: PageName, goal: PageName) -> list[linkgraph.Step]:
        """A shortest click path, or an empty list if there is none."""
        with self._site() as site:
            return click_path(site, site.find(start), site.find(goal))

    def search(self, words: str, *, limit: int | None = 10) -> linkgraph.SearchResult:
        """The pages that hold every word, by relevance and stored rank."""
        _check_counts(0, limit=limit)
        with self._saving_facts():
            update_index(self.db, self._progress)
        with self._snapshot():
            return search(self.db, words, limit)

    def select(self, css: str, *, attr: str | None = None) -> Generator[linkgraph.Selected]:
        """The text, or an attribute, of each element that a CSS selector matches on any page."""
        with explained(self._file):
            return self._lazily(select(self.db, css, attr, self._progress))

    def redirects(self, *, starts: bool = False) -> list[linkgraph.Redirect]:
        """Where each start URL leads and, unless only `starts`, each other URL that redirects."""
        with self._site() as site:
            return list(list_redirects(site, starts))

    def sql(self, query: str) -> SqlResult:
        """Run one statement that only reads."""
        rows = self._lazily(read_only_query(self.db, query))
        return SqlResult(next(rows), rows)

    # Advice

    def explain(self, page: PageName, *, limit: int | None = None) -> linkgraph.Explanation:
        """A page's rank as a sum."""
        _check_counts(0, limit=limit)
        with self._site() as site:
            return explain(site, site.find(page), limit)

    def whatif(
        self,
        plan: Location | None = None,
        *,
        add: Iterable[Iterable[PageName]] = (),
        remove: Iterable[Iterable[PageName]] = (),
        drop: PageName | Iterable[PageName] = (),
        limit: int | None = None,
    ) -> linkgraph.Forecast:
        """Ranks and depths after the changes in a CSV file and those given. Links are pairs."""
        _check_counts(0, limit=limit)
        rows = plan_of(plan, add=add, remove=remove, drop=[[page] for page in _listed(drop)])
        with self._site() as site:
            return what_if(site, rows, limit)

    def suggest(
        self,
        page: PageName | None = None,
        *,
        words: str | Iterable[str] = (),
        limit: int | None = 10,
        sort: Literal["confidence", "gain"] | None = None,
        unsure: bool = False,
    ) -> list[linkgraph.Suggestion]:
        """The best links to add to a page or, with none, in the whole site."""
        _check_counts(1, limit=limit)
        with self._site() as site:
            target = None if page is None else site.find(page)
            return suggest(site, target, _listed(words), limit, sort, unsure=unsure)

    def plan(
        self,
        pages: PageName | Iterable[PageName] = (),
        *,
        links: int = DEFAULT_LINKS,
        per_source: int = DEFAULT_PER_SOURCE,
        targets: Location | None = None,
    ) -> linkgraph.Plan:
        """The links that together raise some pages most, and what they would do."""
        _check_counts(1, links=links, per_source=per_source)
        with self._site() as site:
            return plan(site, targets_of(site, _listed(pages), targets), links, per_source)

    # Audit and comparison

    def audit(
        self,
        *,
        only: str | Iterable[str] = (),
        ignore: str | Iterable[str] = (),
        max_depth: int = DEFAULT_MAX_DEPTH,
        baseline: Location | None = None,
        external: bool = False,
        max_age: float = DEFAULT_MAX_AGE,
        user_agent: str | None = None,
        timeout: float | None = None,
        ca_file: str | None = None,
        limit: int | None = None,
        places: int | None = None,
        html: Location | None = None,
    ) -> linkgraph.Audit:
        """List what is wrong, and with `html` write a report. Only `external` makes requests."""
        _check_counts(0, max_depth=max_depth, max_age=max_age, limit=limit, places=places)
        choice = choose(_listed(only), _listed(ignore), max_depth, limit, places)
        check = partial(self._check_offsite, Client(user_agent, timeout, ca_file, max_age))
        if html is not None:
            check_report_path(html, self._file, baseline)
        with self._site() as site, ExitStack() as stack:
            old = None if baseline is None else stack.enter_context(self._earlier(baseline, site))
            examined = examine(site, choice, old, check if external else None)
            if html is not None:
                write_report(site, examined, choice, Path(html))
            return listing(site, examined, choice)

    def write_report(self, html: Location, **options: Any) -> linkgraph.Audit:
        """Write one offline page to hand to someone. `options` are those of `audit`."""
        return self.audit(html=html, **options)

    def diff(
        self, old: Location, *, moves: int = DEFAULT_MOVES, limit: int | None = None
    ) -> linkgraph.Diff:
        """What changed since the crawl in the file `old`."""
        _check_counts(0, moves=moves, limit=limit)
        with self._site() as site, self._earlier(old, site) as earlier:
            return diff(earlier, site, moves, limit)

    # Files

    def export(
        self,
        path: Location,
        *,
        top: int | None = None,
        state: State | str | None = None,
        graph_only: bool = False,
    ) -> linkgraph.Export:
        """Write the graph, or a part of it, in the format that the file's extension names."""
        with self._site() as site:
            nodes = _nodes(site, state, top)
            nodes.sort()
            return export_graph(site, nodes, Path(path), graph_only=graph_only)

    def write_map(
        self,
        html: Location | None = None,
        *,
        folder: Location = ".",
        nodes: int | None = DEFAULT_NODES,
        around: PageName | None = None,
        clicks: int = 1,
        match: str | None = None,
    ) -> linkgraph.WrittenMap:
        """Write spider.js and force.html into a folder or, with `html`, one page that has all."""
        _check_counts(1, nodes=nodes, clicks=clicks)
        request = map_data.MapRequest(nodes, around, clicks, match)
        single_page = None if html is None else Path(html)
        if single_page:
            map_files.check_single_page_name(single_page)
        with self._site() as site:
            data = map_data.map_data(site, request)
        return map_files.write_map(data, Path(folder), single_page, self._progress)

    @contextmanager
    def _snapshot(self) -> Iterator[None]:
        """Every query inside sees the same moment of a crawl that may be running."""
        with self._saving_facts(), reading(self.db):
            yield

    @contextmanager
    def _saving_facts(self) -> Iterator[None]:
        """Keep the facts that are read inside, also when that is interrupted."""
        changes = self.db.total_changes
        with explained(self._file):
            try:
                yield
            finally:
                if self.db.total_changes > changes and not self.db.in_transaction:
                    save(self.db)

    @contextmanager
    def _site(self, beside: Site | None = None) -> Iterator[Site]:
        with self._snapshot():
            yield Site(self.db, self.graph, self._progress, beside)

    @contextmanager
    def _earlier(self, path: Location, site: Site) -> Iterator[Site]:
        """A crawl to compare this one with. Its file is never changed."""
        if Path(path).is_dir():
            with (
                baseline_from(Path(path), self.db, self._progress) as crawled,
                self._earlier(crawled, site) as earlier,
            ):
                yield earlier
            return
        if not Path(path).is_file():
            raise LinkgraphError(f"There is no file {path}. Name a copy of an earlier crawl.")
        if self._file.exists() and Path(path).samefile(self._file):
            self._progress.note(f"{path} is the current crawl itself, so nothing can differ.")
        with (
            StoredCrawl(path, self._progress, read_only=True) as old,
            old._site(beside=site) as earlier,
            explained(Path(f"{self._file} or {path}")),  # SQLite does not say which one failed
        ):
            yield earlier

    def _check_offsite(
        self, client: Client, urls: dict[str, Callable[[Check], bool] | None]
    ) -> dict[str, Check]:
        return check_offsite(self.db, self._progress, client, not self._read_only, urls)

    def _lazily[T](self, items: Iterator[T]) -> Generator[T]:
        """No transaction stays open, so the caller may rank or crawl between two items."""
        with explained(self._file):
            yield from items


def open_crawl(path: Location = DEFAULT_PATH, *, progress: Progress = SILENT) -> StoredCrawl:
    """Open a database that `spider` has filled."""
    return StoredCrawl(path, progress)


def _nodes(site: Site, state: State | str | None, top: int | None = None) -> Ints:
    """All nodes or those in one state, by id; or the `top` of those by stored rank."""
    _check_counts(0, top=top)
    states = [each for each in State if each is not State.REDIRECT]
    if state is not None and state not in states:
        raise UsageError(f"state must be one of {', '.join(states)}, not {state!r}.")
    nodes = site.graph.nodes_in(State(state)) if state else nodes_where(site.graph.states >= 0)
    return nodes if top is None else nodes[best_first(site.stored_ranks[nodes], top)]


def _listed(items: object) -> list[Any]:
    return list(items) if isinstance(items, Iterable) and not isinstance(items, str) else [items]


def _check_counts(least: int, **counts: float | None) -> None:
    for name, count in counts.items():
        if count is not None and count < least:
            raise UsageError(f"{name} must be {least} or more, not {count}.")
