"""The coordinator: start visits, record what comes back, commit, and go round again."""

import math
import time
from collections.abc import Callable
from random import Random

from linkgraph.crawl.backlog import Backlog, Measure
from linkgraph.crawl.commits import Commits
from linkgraph.crawl.dispatch import Dispatcher
from linkgraph.crawl.frontier import Frontier
from linkgraph.crawl.links import Sorter
from linkgraph.crawl.options import Budget, Options
from linkgraph.crawl.prepare import Plan
from linkgraph.crawl.recorder import Recorder
from linkgraph.crawl.report import Ending, Report, StoredPage
from linkgraph.crawl.scheduler import Scheduler
from linkgraph.crawl.sitemaps import Sitemaps
from linkgraph.crawl.summary import Meter, complete_report
from linkgraph.progress import Progress
from linkgraph.store import rescope
from linkgraph.store.database import read_setting
from linkgraph.store.ledger import Known, Ledger
from linkgraph.store.schema import State
from linkgraph.web.messages import Folder, Visit
from linkgraph.web.transport.folder import html_urls
from linkgraph.workers.local import Workers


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
        self._progress = progress
        self._frontier = Frontier(options.order, options.per_host, Random(options.seed))
        self._dispatcher = Dispatcher(self._frontier, workers, plan.access, progress)
        self.scheduler = Scheduler(self._dispatcher, ledger, plan, options)
        self._backlog = Backlog(
            ledger, self._frontier, options.order, plan.rules.depth, self.scheduler.admit, measure
        )
        self._sorter = Sorter(ledger, plan.scope, self._backlog, plan.rules.nofollow)
        self._commits = Commits(ledger, on_stored)
        self._recorder = Recorder(
            ledger, plan, self._sorter, self._backlog, self._commits, progress
        )
        self._sitemaps = Sitemaps(
            self._dispatcher, self.scheduler.permission, plan.access, options.retries, progress
        )
        self._budget: Budget | None = None
        self._loaded = False

    @property
    def fetched(self) -> int:
        return self._ledger.counts[State.FETCHED]

    def run(self, budget: Budget | None = None) -> Report:
        """Crawl until the budget is spent, the time is up, or there is nothing left to do."""
        started, self._budget = time.monotonic(), budget
        self._dispatcher.deadline = started + (self._options.time_limit or math.inf)
        report = self._recorder.report = Report()
        with self._commits.handling_signals():
            try:
                with self._progress.task("Crawling") as task:
                    report.ending = self._run(Meter(task, report, self._ledger, self._room))
            except KeyboardInterrupt:
                report.ending = Ending.INTERRUPTED
            self._commits.commit()
        report.seconds = time.monotonic() - started
        report.too_deep = self._backlog.too_deep if report.ending is Ending.FINISHED else 0
        complete_report(report, self._ledger, self._plan, self._dispatcher.origins)
        return report

    def _run(self, meter: Meter) -> Ending:
        if not self._loaded:
            self._take_in_folders()
            self._judge_again()
            if self._options.refresh and (ending := self._refresh(meter)) is not Ending.FINISHED:
                return ending
            self._backlog.load(list(self._plan.starts.passing_through), revisits=False)
            self._loaded = True
        self._plan.starts.webs_changed = True  # so that sitemaps are looked for
        return self._visit_all(self._room, meter)

    def _visit_all(self, room: Callable[[], float], meter: Meter) -> Ending:
        """The crawl loop."""
        while time.monotonic() < self._dispatcher.deadline:
            if self._plan.starts.webs_changed and self.scheduler.starts_are_settled:
                self._follow_webs()
            self.scheduler.start_visits(room())
            if self.scheduler.is_busy or (room() > 0 and self.scheduler.has_pages):
                self._record(self.scheduler.wait())
            elif room() <= 0 and self._ledger.counts[State.QUEUED]:
                return Ending.BUDGET
            elif self._plan.starts.webs_changed:
                self._follow_webs()
            elif not self._backlog.open_next_level():
                return Ending.FINISHED
            self._take_in_sitemaps()
            self._commits.commit_if_due()
            meter.show()
        return Ending.TIME_LIMIT

    def _refresh(self, meter: Meter) -> Ending:
        """Revisits spend no budget. The list of them is kept only if it is worth resuming."""
        self._backlog.load(list(self._plan.starts.passing_through), revisits=True)
        ending = self._visit_all(lambda: math.inf, meter)
        origins = self._dispatcher.origins.values()
        went_down = any(origin.closed and origin.last_good_url for origin in origins)
        with self._commits.long_write():
            if ending is Ending.FINISHED and not went_down:
                rescope.end_refresh(self._ledger.db)
        return ending

    def _room(self) -> float:
        """How many more pages may be stored."""
        if self._budget is None:
            return math.inf
        spent = self._recorder.report.stored if self._budget.more else self.fetched
        return self._budget.pages - spent

    def _record(self, settled: list[tuple[Known, Visit]]) -> None:
        if settled:
            with self._commits.shielded_write():
                for page, visit in settled:
                    self._recorder.record(page, visit, has_room=self._room() > 0)

    def _follow_webs(self) -> None:
        self._plan.starts.webs_changed = False
        self._judge_again()
        for start in self._plan.named if self._options.sitemap else ():
            if start.web:
                self._sitemaps.look_for(start.web)

    def _judge_again(self) -> None:
        if read_setting(self._ledger.db, "rejudge"):
            with self._commits.long_write():
                self._sorter.judge_again()

    def _take_in_folders(self) -> None:
        for start in self._plan.named:
            if start.row.folder:
                with self._commits.long_write():
                    self._sorter.take_in(html_urls(Folder(start.row.web, start.row.folder)))

    def _take_in_sitemaps(self) -> None:
        if urls := self._sitemaps.listed:
            self._sitemaps.listed = []
            with self._commits.long_write():
                self._sorter.take_in(urls)
