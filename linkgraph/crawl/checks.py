"""Checking that URLs answer, as politely as a crawl and with the same code."""

import tempfile
from collections.abc import Iterable, Iterator
from contextlib import closing, contextmanager
from dataclasses import dataclass
from pathlib import Path
from typing import Any

from linkgraph.crawl.entry import Entry, UrlEntry
from linkgraph.crawl.launch import start_workers
from linkgraph.crawl.loop import Crawl
from linkgraph.crawl.options import Options
from linkgraph.crawl.prepare import prepare
from linkgraph.crawl.report import Ending, StoredPage
from linkgraph.progress import SILENT, Progress, Task
from linkgraph.store.database import open_database
from linkgraph.store.ledger import Ledger
from linkgraph.store.reading import page_rows
from linkgraph.store.schema import State
from linkgraph.web.addresses import Network
from linkgraph.web.messages import Purpose
from linkgraph.web.urls import origin_of


@dataclass(frozen=True)
class UrlCheck:
    """How a URL ended, after its redirects."""

    url: str  # where it ended
    state: State  # FILE if it answered, ERROR, BLOCKED by robots.txt, or QUEUED if its host is down
    status: int | None
    error: str | None


def check_urls(
    urls: Iterable[str], *, allow_private: bool, progress: Progress = SILENT, **options: Any
) -> dict[str, UrlCheck]:
    """Request each URL, which must be in normal form, and read no body."""
    entries: list[Entry] = [UrlEntry(url) for url in dict.fromkeys(urls)]
    if not entries:
        return {}
    chosen = Options(**options)
    with (
        closing(start_workers(entries, chosen)) as workers,
        tempfile.TemporaryDirectory() as folder,
        open_database(Path(folder, "links.sqlite"), create=True) as db,
    ):
        ledger = Ledger(db)
        network = Network.PRIVATE if allow_private else Network.PUBLIC
        plan = prepare(ledger, entries, chosen, SILENT, network)
        with progress.task("Checking off-site links", len(entries)) as task:
            counter = _Counter(task, ledger, len(entries))
            crawl = Crawl(ledger, workers, plan, chosen, _no_graph, counter, _ignore)
            crawl.scheduler.page_purpose = Purpose.STATUS
            report = crawl.run()
        if report.ending is Ending.INTERRUPTED:
            raise KeyboardInterrupt
        checks = {}
        for start in plan.named:
            (page,) = page_rows(db, [ledger.chain_from(start.row.page_id)[-1].id])
            cause = page.error or report.hosts_left.get(origin_of(page.url))
            if page.state == State.QUEUED:
                cause = cause or "the time limit was reached"
            checks[start.url] = UrlCheck(page.url, State(page.state), page.status, cause)
        return checks


class _Counter(Progress, Task):
    """Shows the crawl's progress as URLs checked, and drops its notes."""

    def __init__(self, task: Task, ledger: Ledger, total: int) -> None:
        self._task, self._ledger, self._total = task, ledger, total

    @contextmanager
    def task(self, description: str, total: int | None = None) -> Iterator[Task]:
        yield self

    def update(self, done: int, total: int | None = None, detail: str = "") -> None:
        self._task.update(self._total - self._ledger.counts[State.QUEUED])


def _no_graph(unreached: int) -> tuple[bytes, bytes]:
    return b"", b""


def _ignore(pages: list[StoredPage]) -> None:
    pass
