"""Reporting on a crawl, while it runs and when it ends."""

import math
import time
from collections import deque
from collections.abc import Callable

from linkgraph.crawl.origins import Origin
from linkgraph.crawl.prepare import Plan
from linkgraph.crawl.report import Report
from linkgraph.progress import Task
from linkgraph.store.ledger import Ledger
from linkgraph.store.rescope import count_stale
from linkgraph.store.schema import State
from linkgraph.web.urls import origin_of

_SHOW_SECONDS = 0.1
_RATE_SAMPLES = 50


class Meter:
    """Feeds the progress bar with the recent rate and the size of the queue."""

    def __init__(
        self, task: Task, report: Report, ledger: Ledger, room: Callable[[], float]
    ) -> None:
        self._task, self._report, self._ledger, self._room = task, report, ledger, room
        self._samples = deque([(time.monotonic(), self._visited())], _RATE_SAMPLES)

    def show(self) -> None:
        now = time.monotonic()
        if now < self._samples[-1][0] + _SHOW_SECONDS:
            return
        self._samples.append((now, self._visited()))
        then, visited_then = self._samples[0]
        rate = (self._visited() - visited_then) / (now - then)
        fetched, queued = self._ledger.counts[State.FETCHED], self._ledger.counts[State.QUEUED]
        done = self._visited() if self._report.unchanged or self._report.changed else fetched
        total = fetched + (room if (room := self._room()) < math.inf else queued)
        detail = f"{done:,} pages, {rate:,.{int(rate < 100)}f}/s, {queued:,} queued"
        self._task.update(done, int(total), detail)

    def _visited(self) -> int:
        return self._report.stored + self._report.changed + self._report.unchanged


def complete_report(report: Report, ledger: Ledger, plan: Plan, origins: dict[str, Origin]) -> None:
    """Add the totals, and what became of the start URLs."""
    report.fetched, report.queued = ledger.counts[State.FETCHED], ledger.counts[State.QUEUED]
    report.failed, report.blocked = ledger.counts[State.ERROR], ledger.counts[State.BLOCKED]
    report.stale = count_stale(ledger.db)
    report.hosts_left = {
        url: str(origin.closed.error) for url, origin in origins.items() if origin.closed
    }
    for start in plan.named:
        page = ledger.chain_from(start.row.page_id)[-1]
        origin = origins.get(origin_of(page.url))
        if origin and origin.closed and not origin.last_good_url:
            report.failed_starts[start.url] = str(origin.closed.error)
        elif page.state == State.FETCHED:
            report.any_start_fetched = True
        elif cause := ledger.why_unfetched(page) or report.hosts_left.get(origin_of(page.url)):
            report.failed_starts[start.url] = cause
