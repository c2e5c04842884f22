"""The crawl loop: start jobs, weigh what comes back, record it, commit, and go round again."""

import math
import time
from collections import defaultdict
from collections.abc import Callable, Iterator
from contextlib import contextmanager
from dataclasses import replace
from itertools import chain
from random import Random

from linkgraph.crawl.backlog import Backlog, Measures, PagesByOrigin
from linkgraph.crawl.checks import SiteChecks
from linkgraph.crawl.frontier import Aim, Frontier, Job
from linkgraph.crawl.likeness import Likeness, Ruling
from linkgraph.crawl.links import Links
from linkgraph.crawl.options import Budget, Options
from linkgraph.crawl.prepare import Plan
from linkgraph.crawl.record import Recorder
from linkgraph.crawl.report import Ending, Meter, Report, StoredPage
from linkgraph.crawl.scheduler import Scheduler
from linkgraph.crawl.sitemaps import Sitemaps
from linkgraph.progress import Progress
from linkgraph.store import rescope, sweeps
from linkgraph.store.database import read_setting
from linkgraph.store.ledger import Known, Ledger
from linkgraph.store.reading import count_stale, count_traps
from linkgraph.store.schema import State
from linkgraph.web.messages import Outcome, Visit
from linkgraph.web.urls import origin_of
from linkgraph.workers.local import Workers

_SHORTEST_TRANSACTION, _LONGEST_TRANSACTION = 0.1, 1.0


class Crawl:
    """One crawl of one database. `run` may be called again to go further.

    Its parts never call it: each is told what happened, and returns what should follow.
    """

    def __init__(
        self,
        ledger: Ledger,
        workers: Workers,
        plan: Plan,
        options: Options,
        measure: Callable[[], Measures],
        progress: Progress,
        on_stored: Callable[[list[StoredPage]], None],
    ) -> None:
        self._ledger, self._plan, self._options = ledger, plan, options
        self._measure, self._progress, self._on_stored = measure, progress, on_stored
        self._frontier = Frontier(options.order, options.per_host, Random(options.seed))
        self._backlog = Backlog(ledger, self._frontier, plan, options)
        self._scheduler = Scheduler(
            workers, self._frontier, plan.access, options, progress, self._backlog
        )
        self._likenesses: dict[str, Likeness] = {}  # by web
        self._witness_webs: dict[Job, str] = {}
        self._links = Links(ledger, plan)
        self._recorder = Recorder(ledger, self._links, plan, options.force, progress)
        self._sitemaps = Sitemaps(plan.access, progress)
        self._checks = SiteChecks(ledger, self._scheduler, plan, options, progress)
        self._budget: Budget | None = None
        self._deadline = self._commit_due = math.inf
        self._transaction_seconds = _SHORTEST_TRANSACTION
        self._web_changes = -1  # how many have been acted on
        self._folders = list(plan.folders)  # whose unlinked files are still to be queued
        self._is_refresh_due = options.refresh
        self._is_revisiting = self._is_half_written = False

    @property
    def fetched(self) -> int:
        return self._ledger.counts[State.FETCHED]

    def run(self, budget: Budget | None = None) -> Report:
        """Crawl until the budget is spent, the time is up, or there is nothing left to do."""
        started, self._budget = time.monotonic(), budget
        self._deadline = self._scheduler.set_deadline(started)
        self._recorder.begin_report()
        try:
            with self._progress.task("Crawling") as task:
                ending = self._run(Meter(task, self._ledger.counts))
        except KeyboardInterrupt:
            ending = Ending.INTERRUPTED
        self._commit()
        self._tidy_up(ending)
        if ending in (Ending.FINISHED, Ending.BUDGET):
            ending = self._checks.run(self._deadline, ending, self._recorder.report)
        return self._report(ending, time.monotonic() - started)

    def _run(self, meter: Meter) -> Ending:
        if self._is_refresh_due:
            if (ending := self._refresh(meter)) is not Ending.FINISHED:
                return ending
            self._is_refresh_due = False
        self._load(revisits=False)
        return self._visit_all(meter)

    def _visit_all(self, meter: Meter) -> Ending:
        """The crawl loop."""
        scheduler = self._scheduler
        while (now := time.monotonic()) < self._deadline:
            if self._web_changes != self._plan.webs.changes and scheduler.starts_are_settled:
                self._follow_webs()
            room = math.inf if self._is_revisiting else self._room()
            scheduler.start(now, room)
            if scheduler.is_busy or (room > 0 and self._frontier.pages):
                answers = scheduler.receive(scheduler.wait(now), time.monotonic())
                self._carry_out(self._weigh(answers))
            elif ending := self._go_further(room):
                return ending
            if time.monotonic() >= self._commit_due:
                self._commit()
            meter.show(self._recorder.report, self._room())
        for web, likeness in self._holding():
            self._apply(web, likeness.cut_short())
        return Ending.TIME_LIMIT

    def _weigh(self, answers: list[tuple[Job, Visit]]) -> dict[str, Ruling]:
        """Decide, for each web, which of its answers are to be believed."""
        rulings: dict[str, Ruling] = defaultdict(Ruling)
        to_weigh = defaultdict(list)
        for job, visit in answers:
            if visit.location and self._goes_on(job, visit.location):
                continue
            web = self._witness_webs.pop(job, None) or self._plan.scope.web_of(job.url)
            if job.aim is Aim.SITEMAP:
                self._read_sitemap(job, visit)
            elif job.page and self._skips_likeness(job.page, visit):
                rulings[web].record.append((job.page, visit))
            else:
                to_weigh[web].append((job, visit))
        for web, its_answers in to_weigh.items():
            ruling = self._likeness(web).weigh(its_answers, time.monotonic())
            ruling.record[:0] = rulings[web].record
            rulings[web] = ruling
        return rulings

    def _goes_on(self, job: Job, location: str) -> bool:
        """A redirect that hands out a session id is no final answer."""
        if job.aim is Aim.SITEMAP or self._plan.scope.judge_anywhere(location):
            return False
        if url := self._plan.parameters.next_request(job, location):
            job.trail, job.url = (*job.trail, job.url), url
            self._scheduler.add(job)
        return url is not None

    def _carry_out(self, rulings: dict[str, Ruling]) -> None:
        """Record the answers that are believed, and queue what they lead to."""
        for web, ruling in rulings.items():
            self._apply(web, ruling)
            if web in self._likenesses and self._scheduler.is_idle(origin_of(web)):
                self._apply(web, self._likenesses[web].settle(time.monotonic(), is_final=False))

    def _apply(self, web: str, ruling: Ruling) -> None:
        if ruling.record:
            with self._writing():
                for page, visit in ruling.record:
                    self._recorder.record(page, visit, has_room=self._room() > 0)
                    self._checks.note_revisit(page, visit)
        if ruling.trouble:
            self._give_up_on(origin_of(web), ruling.trouble, ruling.take_back)
        self._witness_webs |= dict.fromkeys(ruling.witnesses, web)
        again = self._backlog.jobs_for(ruling.ask_again) if ruling.ask_again else []
        for job in again + ruling.witnesses:
            self._scheduler.add(job)

    def _go_further(self, room: float) -> Ending | None:
        """Nothing is under way. Find more to do, or else say why the crawl ends."""
        backlog = self._backlog
        if backlog.wants_a_sweep and not self._holding():
            self._load(revisits=self._is_revisiting)
        elif room > 0 and (ready := backlog.open_next_level() or backlog.open_next_round()):
            self._queue(ready)
        elif holding := self._holding():
            for web, likeness in holding:
                self._apply(web, likeness.settle(time.monotonic(), is_final=True))
        elif room <= 0 and self._ledger.counts[State.QUEUED]:
            return Ending.BUDGET
        elif self._web_changes != self._plan.webs.changes:
            self._follow_webs()
        elif self._folders and not self._is_revisiting:
            with self._writing():  # only now is it known how the site spells its links
                self._links.queue_files(self._folders.pop())
        else:
            return Ending.FINISHED
        return None

    def _room(self) -> float:
        """How many more pages may be stored."""
        if self._budget is None:
            return math.inf
        spent = self._recorder.report.stored if self._budget.more else self.fetched
        return self._budget.pages - spent

    # Filling the queue

    def _refresh(self, meter: Meter) -> Ending:
        """Revisits spend no budget."""
        self._load(revisits=True)
        ending = self._visit_all(meter)
        if ending is Ending.FINISHED:
            left = [server for server in self._scheduler.servers.values() if server.closed]
            unlike = [
                each.origin for each in left if each.origin in self._recorder.report.held_back
            ]
            # After an outage the refresh goes on where it was, unless it had got nowhere.
            if unlike or not any(server.has_answered for server in left):
                with self._writing():
                    rescope.end_refresh(self._ledger.db, unlike)
        return ending

    def _load(self, *, revisits: bool) -> None:
        self._is_revisiting = revisits
        with self._writing():
            sweeps.take_back_guesses(self._ledger)
            if read_setting(self._ledger.db, "rejudge"):
                self._links.judge_again()
            self._recorder.sweep()
            self._links.take_found()  # the whole queue is read anew
        measures = self._measure() if self._backlog.needs_measures else Measures()
        self._queue(self._backlog.load(measures, revisits=revisits))

    def _tidy_up(self, ending: Ending) -> None:
        """Leave a graph that is right as far as it goes."""
        db, spared = self._ledger.db, self._plan.webs.starts_by_page.keys()
        with self._writing():
            if self._options.refresh and ending is Ending.FINISHED and not count_stale(db):
                sweeps.forget_unvouched(self._ledger, spared)
            last = (each.last_answers.items() for each in self._likenesses.values())
            self._recorder.note_unvouched(dict(chain.from_iterable(last)))
            self._recorder.end_run()
        self._commit(is_last=True)

    def _queue(self, ready: PagesByOrigin) -> None:
        for origin, page_ids in ready.items():
            self._scheduler.add_pages(origin, page_ids)

    def _follow_webs(self) -> None:
        self._web_changes = self._plan.webs.changes
        self._judge_again()
        for start in self._plan.named if self._options.sitemap else ():
            for job in self._sitemaps.look_for(start.web) if start.web else ():
                self._scheduler.add(job)

    def _judge_again(self) -> None:
        if read_setting(self._ledger.db, "rejudge"):
            with self._writing():
                self._links.judge_again()

    def _read_sitemap(self, job: Job, visit: Visit) -> None:
        named_by = self._sitemaps.named_by(job)
        urls, more = self._sitemaps.read(job, visit)
        with self._writing():
            self._links.queue_unlinked(urls)
            self._checks.note_sitemap(job, visit, named_by)
        for each in more:
            self._scheduler.add(each)

    # A site that is not itself

    def _skips_likeness(self, page: Known, visit: Visit) -> bool:
        may_want_login = visit.location is not None or visit.status in (401, 403)
        return (
            self._options.force
            or (may_want_login and "login" in self._options.forget)
            or self._plan.webs.is_new_start(page)  # there is nothing to compare it with
        )

    def _likeness(self, web: str) -> Likeness:
        if web not in self._likenesses:
            origin = origin_of(web)
            self._likenesses[web] = Likeness(
                web,
                self._ledger,
                self._plan.scope,
                is_established=self._scheduler.servers[origin].is_established,
                has_login=origin in self._plan.logins,
                refreshing=self._options.refresh,
            )
        return self._likenesses[web]

    def _holding(self) -> list[tuple[str, Likeness]]:
        return [(web, each) for web, each in self._likenesses.items() if each.is_holding]

    def _give_up_on(self, origin: str, seen: str, mistakes: list[int]) -> None:
        if not self._scheduler.close(origin, Visit(Outcome.FAILED, error=seen)):
            return  # it went down, which is why no witness could answer
        with self._writing():
            self._recorder.take_back(origin, seen, mistakes)
        self._progress.note(_advice(self._plan.logins.get(origin), self._options.refresh))

    # Transactions

    @contextmanager
    def _writing(self) -> Iterator[None]:
        """Join the open transaction. Afterwards, queue what has been found."""
        if not self._ledger.db.in_transaction:
            self._ledger.begin()
            self._commit_due = time.monotonic() + self._transaction_seconds
        self._is_half_written = True
        yield
        self._is_half_written = False
        self._queue(self._backlog.admit(self._links.take_found()))

    def _commit(self, *, is_last: bool = False) -> None:
        """Commit, and only then tell the caller which pages are stored."""
        started = time.monotonic()
        if self._is_half_written:  # Ctrl-C came between a page and its links
            self._recorder.roll_back()
        stored, self._commit_due = self._recorder.commit(is_last=is_last), math.inf
        tenfold = 10 * (time.monotonic() - started)  # slow commits are made less often
        self._transaction_seconds = min(max(tenfold, _SHORTEST_TRANSACTION), _LONGEST_TRANSACTION)
        if stored:
            self._on_stored(stored)

    def _report(self, ending: Ending, seconds: float) -> Report:
        """Add the totals, and what became of the start URLs."""
        report = replace(self._recorder.report, ending=ending, seconds=seconds)
        counts, servers = self._ledger.counts, self._scheduler.servers
        report.fetched, report.queued = counts[State.FETCHED], counts[State.QUEUED]
        report.failed, report.blocked = counts[State.ERROR], counts[State.BLOCKED]
        report.too_deep = (
            min(self._backlog.too_deep, report.queued) if ending is Ending.FINISHED else 0
        )
        report.traps = count_traps(self._ledger.db)
        report.stale = count_stale(self._ledger.db)
        left = {origin: str(each.closed.error) for origin, each in servers.items() if each.closed}
        report.hosts_given_up = left
        for start in self._plan.named:
            page = self._ledger.chain_from(start.row.page_id)[-1]
            origin = origin_of(page.url)
            if origin in left and not servers[origin].has_answered:
                report.failed_starts[start.url] = left[origin]
            elif page.state == State.FETCHED:
                report.any_start_fetched = True
            elif cause := self._ledger.why_unfetched(page) or left.get(origin):
                report.failed_starts[start.url] = cause
        return report


def _advice(gave_login: bool | None, refreshing: bool) -> str:
    """What to do about a site that is not itself. `gave_login` is None if it never had one."""
    if gave_login is None:
        remedy = "Run the same again when the site is back."
    elif gave_login:
        remedy = "The login may have run out. Run the same again with a fresh --auth or --header."
    else:
        remedy = (
            "It may want the login (--auth or --header) of an earlier run, which is never stored. "
            "Give that again, or go on without it with --forget login."
        )
    force = "--refresh --force" if refreshing else "--force"
    return f"{remedy} If the site really is like this now, {force} accepts it."
