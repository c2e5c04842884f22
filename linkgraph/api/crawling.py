"""Crawling from Python. spider.py goes through here too."""

from __future__ import annotations

import os
import sqlite3
from collections.abc import Callable, Iterable, Iterator
from contextlib import ExitStack, closing, contextmanager
from functools import partial
from pathlib import Path
from typing import TYPE_CHECKING, Any

from linkgraph.api import Location
from linkgraph.crawl.backlog import UNREACHED, Measures
from linkgraph.crawl.entries import Entry, read_entry
from linkgraph.crawl.options import Budget, Options
from linkgraph.crawl.prepare import check_folders, prepare, start_workers
from linkgraph.crawl.report import Ending, Report, StoredPage
from linkgraph.errors import UsageError
from linkgraph.progress import SILENT, Progress
from linkgraph.store.database import DEFAULT_PATH, exclusive, explained, open_database
from linkgraph.store.ledger import Ledger

if TYPE_CHECKING:
    from linkgraph.crawl.loop import Crawl


def crawl(
    urls: Location | Iterable[Location] = (),
    db: Location = DEFAULT_PATH,
    *,
    pages: int | None = None,
    progress: Progress = SILENT,
    **options: Any,
) -> Report:
    """Crawl from URLs or folders, or go on with the stored webs, until `db` holds `pages` pages.

    `options` are spider.py's, spelt as the fields of `Options`: `depth=2`, `exclude=["/old/"]`.
    """
    named = [urls] if isinstance(urls, str | os.PathLike) else urls
    with crawling(list(map(read_entry, named)), db, Options(**options), progress) as session:
        report = session.run(None if pages is None else Budget(pages))
    if report.ending is Ending.INTERRUPTED:
        raise KeyboardInterrupt
    return report


@contextmanager
def crawling(
    entries: list[Entry],
    db: Location,
    options: Options,
    progress: Progress = SILENT,
    on_stored: Callable[[list[StoredPage]], None] = lambda pages: None,
) -> Iterator[Crawl]:
    """A crawl that is ready to `run`, as often as wanted."""
    path = Path(db)
    if not entries and not path.exists():
        raise UsageError(f"There is no {path} to go on with. Name a URL or a folder to crawl.")
    with ExitStack() as stack:
        # The workers load their libraries while this process loads its own.
        workers = stack.enter_context(closing(start_workers(entries, options)))
        from linkgraph.crawl.loop import Crawl

        check_folders(entries, options.base_url, is_new=not path.exists())
        stack.enter_context(explained(path))
        stack.enter_context(exclusive(path, "spider"))
        connection = stack.enter_context(open_database(path, progress, create=True))
        ledger = Ledger(connection)
        stack.callback(ledger.close)
        with progress.task("Preparing the crawl"):
            plan = prepare(ledger, entries, options, progress)
        measure = partial(_measure, connection)
        yield Crawl(ledger, workers, plan, options, measure, progress, on_stored)


def _measure(db: sqlite3.Connection) -> Measures:
    """A resumed crawl gets its depths and incoming links from the same graph as every reader."""
    import numpy as np

    from linkgraph.analysis.graph import NOWHERE, load_graph

    graph = load_graph(db)
    depths = np.where(graph.depths == NOWHERE, UNREACHED, graph.depths)
    return Measures(
        graph.by_page_id(depths.astype(np.float64), UNREACHED).astype(np.int32).tobytes(),
        graph.by_page_id(graph.incoming.astype(np.float64), 0).astype(np.int32).tobytes(),
    )
