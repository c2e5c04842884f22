"""The coordinator: start visits, record what comes back, commit, and go round again."""

import math
import time
from collections.abc import Callable
from random import Random

from linkgraph.crawl.backlog import Backlog, Measure
from linkgraph.crawl.dispatch import Dispatcher
from linkgraph.crawl.frontier import Frontier
from linkgraph.crawl.interrupts import Interrupts
from linkgraph.crawl.links import Sorter
from linkgraph.crawl.options import Options
from linkgraph.crawl.prepare import Plan
from linkgraph.crawl.recorder import Recorder
from linkgraph.crawl.redirects import Redirects
from linkgraph.crawl.report import Ending, Report, StoredPage
from linkgraph.crawl.scheduler import Scheduler
from linkgraph.crawl.sitemaps import Sitemaps
from linkgraph.crawl.summary import Meter, complete_report
from linkgraph.crawl.workers import Workers
from linkgraph.progress import Progress, Task
from linkgraph.store import rescope
from linkgraph.store.ledger import Known, Ledger
from linkgraph.store.schema import State
from linkgraph.store.settings import read_setting
from linkgraph.web.folder import html_urls
from linkgraph.web.records import Folder, Visit

_COMMIT_SECONDS = 0.1
_LONGEST_COMMIT_SECONDS = 1.0


class Crawl:
    """One crawl of one database. `run` may be called again to go further."""

    def __init__(
        self,
        ledger: Ledger,
        workers: Workers,
        plan: Plan,
        options: Options,
        measure: Measure,
        progress: Progress,
        on_stored: Callable[[list[StoredPage]], None],
    ) -> None:
        self._ledger, self._plan, self._options = ledger, plan, options
        self._progress, self._on_stored = progress, on_stored
        self._frontier = Frontier(options.order, options.per_host, Random(options.seed))
        self._dispatcher = Dispatcher(self._frontier, workers, plan.access, progress)
        self.scheduler = Scheduler(self._dispatcher, ledger, plan, options)
        self._backlog = Backlog(
            ledger, self._frontier, options.order, plan.rules.depth, self.scheduler.admit, measure
        )
        self._sorter = Sorter(ledger, plan.scope, self._backlog, plan.rules.nofollow)
        redirects = Redirects(ledger, self._sorter, self._backlog, plan.access)
        self._recorder = Recorder(
            ledger, plan.starts, self._sorter, redirects, self._backlog, progress
        )
        self._sitemaps = Sitemaps(
            self._dispatcher, self.scheduler.permission, plan.access, options.retries, progress
        )
        self._interrupts = Interrupts()
        self._loaded = False
        self._commit_at = math.inf
        self._commit_seconds = _COMMIT_SECONDS

    @property
    def fetched(self) -> int:
        return self._ledger.counts[State.FETCHED]

    def run(self, pages: int | None = None) -> Report:
        """Crawl until the database holds `pages` fetched pages, or there is nothing left to do."""
        started = time.monotonic()
        self._dispatcher.deadline = started + (self._options.time_limit or math.inf)
        report = self._recorder.report = Report()
        with self._interrupts.caught():
            try:
                with self._progress.task("Crawling") as task:
                    report.ending = self._run(math.inf if pages is None else pages, task)
            except KeyboardInterrupt:
                report.ending = Ending.INTERRUPTED
            self._commit()
        report.seconds = time.monotonic() - started
        report.too_deep = self._backlog.too_deep if report.ending is Ending.FINISHED else 0
        complete_report(report, self._ledger, self._plan, self._dispatcher.origins)
        return report

    def _run(self, pages: float, task: Task) -> Ending:
        start_ids = list(self._plan.starts.passing_through)
        if not self._loaded:
            self._take_in_folders()
            self._judge_again()
            if self._options.refresh:  # revisits spend none of the budget
                self._backlog.load(start_ids, revisits=True, refresh=True)
                if (ending := self._visit_all(math.inf, task)) is not Ending.FINISHED:
                    return ending
                self._commit()
            self._backlog.load(start_ids, revisits=False, refresh=self._options.refresh)
            self._loaded = True
        ending = self._visit_all(pages, task)
        outage = any(
            each.closed and each.last_good_url for each in self._dispatcher.origins.values()
        )
        if self._options.refresh and ending is not Ending.TIME_LIMIT and not outage:
            self._begin()
            rescope.end_refresh(self._ledger.db)
        return ending

    def _visit_all(self, pages: float, task: Task) -> Ending:
        """The crawl loop."""
        meter = Meter(task, self._recorder.report, self._ledger, pages)
        self._plan.starts.webs_changed = True  # so that sitemaps are looked for
        while time.monotonic() < self._dispatcher.deadline:
            if self._plan.starts.webs_changed and self.scheduler.starts_are_settled:
                self._follow_webs()
            self.scheduler.start_visits(budget=pages - self.fetched)
            if ending := self._ending(pages):
                return ending
            if settled := self.scheduler.wait():
                self._record(settled)
            if self._sitemaps.listed:
                self._take_in_sitemaps()
            if time.monotonic() >= self._commit_at:
                self._commit()
            meter.show()
        return Ending.TIME_LIMIT

    def _ending(self, pages: float) -> Ending | None:
        """Why the loop should stop now, if it should."""
        dispatcher = self._dispatcher
        if dispatcher.in_flight or self.scheduler.has_results or self._sitemaps.listed:
            return None
        if self.fetched >= pages and not dispatcher.open_errands:
            return Ending.BUDGET if self._ledger.counts[State.QUEUED] else Ending.FINISHED
        if self._frontier.pages or dispatcher.open_errands or dispatcher.has_timers:
            too_late = (dispatcher.wakes_at() or 0) > dispatcher.deadline
            return Ending.TIME_LIMIT if too_late else None
        if self._plan.starts.webs_changed:
            self._follow_webs()
        elif not self._backlog.open_next_level():
            return Ending.FINISHED
        self.scheduler.start_visits(budget=pages - self.fetched)
        return self._ending(pages)

    def _record(self, settled: list[tuple[Known, Visit]]) -> None:
        self._begin()
        with self._interrupts.held():
            for page, visit in settled:
                self._recorder.record(page, visit)

    def _follow_webs(self) -> None:
        self._plan.starts.webs_changed = False
        self._judge_again()
        if self._options.sitemap:
            for start in self._plan.named:
                if start.web:
                    self._sitemaps.look_for(start.web)

    def _judge_again(self) -> None:
        if read_setting(self._ledger.db, "rejudge"):
            self._in_one_piece(self._sorter.judge_again)

    def _take_in_folders(self) -> None:
        for start in self._plan.named:
            if start.row.folder:
                urls = list(html_urls(Folder(start.row.web, start.row.folder)))
                self._in_one_piece(lambda: self._sorter.take_in(urls))  # noqa: B023

    def _take_in_sitemaps(self) -> None:
        urls, self._sitemaps.listed = self._sitemaps.listed, []
        self._in_one_piece(lambda: self._sorter.take_in(urls))

    def _in_one_piece(self, work: Callable[[], None]) -> None:
        """Long work is not shielded from Ctrl-C; it is undone, and the next run does it again."""
        self._commit()
        self._begin()
        try:
            work()
        except BaseException:
            self._ledger.db.rollback()
            self._ledger.recount()
            raise
        self._commit()

    def _begin(self) -> None:
        if not self._ledger.db.in_transaction:
            self._ledger.begin()
            self._commit_at = time.monotonic() + self._commit_seconds

    def _commit(self) -> None:
        """Commit, and only then name the pages. Slow commits are made less often."""
        with self._interrupts.held():
            started = time.monotonic()
            self._ledger.commit()
            tenfold = 10 * (time.monotonic() - started)
            self._commit_seconds = min(max(tenfold, _COMMIT_SECONDS), _LONGEST_COMMIT_SECONDS)
            self._commit_at = math.inf
            stored, self._recorder.uncommitted = self._recorder.uncommitted, []
        if stored:
            self._on_stored(stored)
