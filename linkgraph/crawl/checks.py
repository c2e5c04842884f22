"""Asking whether URLs that are no pages answer, as politely as a crawl and on the same scheduler.

`SiteChecks` follows a crawl's pages: assets, canonical and `hreflang` links, and each host's probe.
`offsite_answers` is `spaudit.py --external`. Neither touches Pages or Links.
"""

import time
from collections.abc import Iterable, Iterator
from dataclasses import asdict
from itertools import islice
from random import Random

from linkgraph.crawl.access import Access
from linkgraph.crawl.frontier import Aim, Frontier, Job
from linkgraph.crawl.options import Options, Rules
from linkgraph.crawl.prepare import Plan
from linkgraph.crawl.record import is_worth_keeping, state_of
from linkgraph.crawl.report import Ending, Report
from linkgraph.crawl.scheduler import Scheduler
from linkgraph.progress import SILENT, Progress, Task
from linkgraph.store import checks
from linkgraph.store.checks import Check, Role
from linkgraph.store.database import read_setting, write_setting, writing
from linkgraph.store.ledger import Known, Ledger
from linkgraph.store.own_site import OwnSite
from linkgraph.store.schema import CHECKS_DUE, REDIRECT_LOOP, TOO_MANY_REDIRECTS, State
from linkgraph.web import limits
from linkgraph.web.addresses import Network, look_up_network
from linkgraph.web.messages import NO_SUCH_HOST, Outcome, Purpose, Visit
from linkgraph.web.routes import PROBE
from linkgraph.web.urls import document_of, hostname_of, names_media, origin_of
from linkgraph.workers.local import Workers
lazy from linkgraph.store import facts

_ROLES = (Role.PROBE, Role.ASSET, Role.LINK)
_ASSET_HEADERS = {"Accept": "*/*"}  # asked for HTML, many servers send an app's shell
_FIRST_BYTES = _ASSET_HEADERS | {"Range": "bytes=0-1023", "Accept-Encoding": "identity"}
_PROBE = f"{PROBE}-x"
_JOBS_AT_ONCE = 20_000
_SAVING_SECONDS = 1
_LISTED = "checks_listed"  # in Settings: the last page whose URLs have all been checked


class SiteChecks:
    """Each URL is asked for once, until a refresh."""

    def __init__(
        self, ledger: Ledger, scheduler: Scheduler, plan: Plan, options: Options, progress: Progress
    ) -> None:
        self._ledger, self._db, self._scheduler = ledger, ledger.db, scheduler
        self._plan, self._options, self._progress = plan, options, progress
        self._began = time.time()
        self._kept = set(checks.read_checks(self._db, Role.REVISIT))
        self._stored: dict[Role, dict[str, Check]] = {}
        self._soft_origins: set[str] = set()  # those that answer the probe with a page

    # What the audit should know of the crawl's own requests. Call these inside a transaction.

    def note_sitemap(self, job: Job, visit: Visit, named_by: str | None) -> None:
        """One that was only looked for in a usual place may well be missing."""
        answer = _check(Role.SITEMAP, job, visit)
        if visit.sitemap and visit.sitemap.pages:
            checks.write_checks(self._db, [answer._replace(found={"urls": visit.sitemap.pages})])
        elif named_by and answer.state is State.ERROR:
            checks.write_checks(self._db, [answer._replace(found={"named_by": named_by})])

    def note_revisit(self, page: Known, visit: Visit) -> None:
        if visit.error and is_worth_keeping(page, visit) and state_of(visit) is State.ERROR:
            self._kept.add(page.url)
            checks.write_checks(self._db, [_check(Role.REVISIT, Job(Aim.PAGE, page.url), visit)])
        elif page.url in self._kept:
            checks.forget_revisit(self._db, page.url)

    # Once the pages are done

    def run(self, deadline: float, ending: Ending, report: Report) -> Ending:
        """Is told how the pages have ended, and returns how the run has."""
        try:
            is_complete = self._check_all(deadline, report, is_finished=ending is Ending.FINISHED)
        except KeyboardInterrupt:
            return Ending.INTERRUPTED
        return ending if is_complete or time.monotonic() < deadline else Ending.TIME_LIMIT

    def _check_all(self, deadline: float, report: Report, *, is_finished: bool) -> bool:
        """Return whether every URL has its answer."""
        self._forget()
        self._site = OwnSite(self._db)
        stored = self._stored = {role: checks.read_checks(self._db, role) for role in _ROLES}
        seen: set[tuple[Role, str]] = set(self._probes() if is_finished else ())
        self._ask(sorted(seen), deadline, report)
        pages = (probe for probe in stored[Role.PROBE].values() if probe.state is State.FETCHED)
        self._soft_origins = {origin_of(probe.url) for probe in pages}
        mark = self._mark() if self._options.assets else None
        wanted = self._referred_to() if mark else []
        for _ in range(limits.STYLE_NESTING):
            if not (wanted := [each for each in dict.fromkeys(wanted) if each not in seen]):
                break
            seen.update(wanted)
            self._ask(wanted, deadline, report)
            answers = filter(None, (stored[role].get(url) for role, url in wanted))
            wanted = self._own(Role.ASSET, (u for a in answers for u in a.found.get("urls", ())))
        if is_complete := all(url in stored[role] for role, url in seen):
            with writing(self._db):
                write_setting(self._db, CHECKS_DUE, None)
                write_setting(self._db, _LISTED, mark or read_setting(self._db, _LISTED))
        return is_complete

    def _forget(self) -> None:
        options, servers = self._options, self._scheduler.servers.values()
        with writing(self._db):
            forgotten = options.refresh
            if options.refresh:
                left = [server.origin for server in servers if server.closed]
                checks.forget_checks(self._db, self._began, left)
            if options.retry_errors:
                forgotten |= checks.forget_failed_checks(self._db, State.ERROR) > 0
            if options.ignore_robots:
                forgotten |= checks.forget_failed_checks(self._db, State.BLOCKED) > 0
            if forgotten:
                write_setting(self._db, _LISTED, None)

    # What to ask for

    def _is_own(self, url: str) -> bool:
        return self._site.is_on_its_hosts(url) and not self._plan.scope.judge_anywhere(url)

    def _own(self, role: Role, urls: Iterable[str]) -> list[tuple[Role, str]]:
        return [(role, url) for url in map(document_of, urls) if self._is_own(url)]

    def _probes(self) -> list[tuple[Role, str]]:
        """A browser makes probes of its own, and without HTML there is nothing to compare."""
        if self._plan.access.renders or not self._options.keep_html:
            return []
        webs = map(self._site.outermost_web, self._site.origins)
        return self._own(Role.PROBE, [web + _PROBE for web in webs])

    def _mark(self, rowid: int | None = None) -> list[object] | None:
        """Names a row of Html, or the last. Rows are added at the end, so it bounds the others."""
        query = """SELECT rowid, page_id, hex(digest) FROM Html
                   WHERE rowid = coalesce(?, (SELECT max(rowid) FROM Html))"""
        row = self._db.execute(query, (rowid,)).fetchone()
        return [*row, asdict(self._plan.rules), len(self._site.origins)] if row else None

    def _referred_to(self) -> list[tuple[Role, str]]:
        """By the pages that were stored since the last run's checks."""
        last = read_setting(self._db, _LISTED)
        after = last[0] if last and last == self._mark(last[0]) else 0
        rows = self._db.execute("SELECT page_id FROM Html WHERE rowid > ?", (after,)).fetchall()
        assets: dict[str, None] = {}
        links: dict[str | None, None] = {}
        for _, page in facts.StoredFacts(self._db, self._progress).outlines(i for (i,) in rows):
            assets |= dict.fromkeys(page.assets)
            links |= dict.fromkeys([page.canonical, *page.translations])
        facts.save(self._db)
        inside = [url for url in links if url and not self._plan.scope.judge(url)]
        site, is_known = self._site, self._ledger.find_or_rename
        for url, meant in site.links_without_prefix().items():
            if site.is_on_disk(meant):  # only what was meant can be looked up
                inside.append(meant)
            elif is_known(meant):
                inside.append(url)
        on_disk = filter(site.is_on_disk, filter(None, map(site.with_prefix, assets)))
        unknown = [url for url in inside if not is_known(url)]
        return self._own(Role.ASSET, [*assets, *on_disk]) + self._own(Role.LINK, unknown)

    def _ask(self, wanted: list[tuple[Role, str]], deadline: float, report: Report) -> None:
        """Get and store the answers that are missing, but for those of a server that is left."""
        due = [(role, url) for role, url in wanted if url not in self._stored[role]]
        known = self._ledger.known_at([url for _, url in due if names_media(url)])
        files = {page.url: page.status for page in known if page.state == State.FILE}
        # Pages link to these too, so they have been requested.
        linked = [(Job(Aim.ASSET, url), Visit(Outcome.FILE, files[url])) for url in files]
        self._keep([_check(Role.ASSET, *each) for each in linked], report)
        jobs = {self._job(role, url): role for role, url in due if url not in files}
        with self._progress.task("Checking assets", len(jobs)) as task:
            for answers in _seen_through(self._scheduler, jobs, deadline, task):
                self._keep([each for each in answers if each.state is not State.QUEUED], report)

    def _keep(self, answers: list[Check], report: Report) -> None:
        if answers:
            with writing(self._db):
                checks.write_checks(self._db, answers)
        for answer in answers:
            self._stored[answer.role][answer.url] = answer
            if answer.role is Role.ASSET:
                report.assets += 1
                report.assets_failed += answer.state is State.ERROR

    def _job(self, role: Role, url: str) -> Job:
        if role is Role.ASSET:
            headers = _FIRST_BYTES if names_media(url) else _ASSET_HEADERS
            return Job(Aim.ASSET, url, headers=headers, may_reach=self._is_own)
        if role is Role.LINK:
            purpose = Purpose.LOOK if origin_of(url) in self._soft_origins else Purpose.STATUS
            return Job(Aim.ASSET, url, purpose=purpose, may_reach=self._is_own)
        # A probe gets no second try, and follows only what respells it, as by adding a slash.
        return Job(
            Aim.CHECK,
            url,
            purpose=Purpose.LOOK,
            may_reach=lambda to: PROBE in to.partition("?")[0] and self._is_own(to),
            faults=self._options.retries,
        )


def offsite_answers(
    wanted: dict[str, bool],
    network: Network,
    workers: Workers,
    options: Options,
    progress: Progress,
    good_host: str | None,
) -> Iterator[list[Check]]:
    """Request each URL, and read the ids of those whose value is True. Hosts count as on `network`.

    `good_host` has answered before, so DNS works if it can be looked up.
    """
    access = Access(Rules().changed_by(options), dict.fromkeys(map(hostname_of, wanted), network))
    frontier = Frontier(options.order, options.per_host, Random())
    scheduler = Scheduler(workers, frontier, access, options, SILENT)
    jobs = {
        Job(Aim.CHECK, url, purpose=Purpose.IDS if wants_ids else Purpose.STATUS): Role.OFF_SITE
        for url, wants_ids in wanted.items()
    }
    nameless: list[Check] = []
    is_online, unanswered = False, set(wanted)
    with progress.task("Checking off-site links", len(jobs)) as task:
        deadline = scheduler.set_deadline(time.monotonic())
        for answers in _seen_through(scheduler, jobs, deadline, task):
            unanswered.difference_update(answer.url for answer in answers)
            is_online |= any(answer.status for answer in answers)
            nameless += [answer for answer in answers if NO_SUCH_HOST in (answer.error or "")]
            yield [each for each in answers if NO_SUCH_HOST not in (each.error or "")]
    late = Visit(Outcome.TEMPORARY, error="the time limit was reached")
    left = (_check(Role.OFF_SITE, Job(Aim.CHECK, url), late) for url in unanswered)
    yield [each._replace(state=State.QUEUED) for each in left]
    # Some systems say the same of every host when they are offline.
    if nameless and not is_online and good_host:
        is_online = look_up_network(good_host) is not None
    yield [each._replace(state=State.ERROR if is_online else State.QUEUED) for each in nameless]


def _seen_through(
    scheduler: Scheduler, jobs: dict[Job, Role], deadline: float, task: Task
) -> Iterator[list[Check]]:
    """Yield the answers now and then. They are `queued` if their server had to be left."""
    waiting, added, done = iter(jobs), 0, 0
    answers: list[Check] = []
    due = time.monotonic() + _SAVING_SECONDS
    while done < len(jobs) and (now := time.monotonic()) < deadline:
        for job in islice(waiting, _JOBS_AT_ONCE - (added - done)):
            scheduler.add(job)
            added += 1
        scheduler.start(now, 0)
        for job, visit in scheduler.receive(scheduler.wait(now), time.monotonic()):
            answer = _check(jobs[job], job, visit)
            was_left = visit is scheduler.servers[origin_of(job.url)].closed
            answers.append(answer._replace(state=State.QUEUED) if was_left else answer)
            task.update(done := done + 1)
        if now >= due:
            yield answers
            answers, due = [], now + _SAVING_SECONDS
    yield answers


def _check(role: Role, job: Job, visit: Visit) -> Check:
    state, error, found = state_of(visit), visit.error, visit.found or {}
    landing = job.url if job.trail else None
    if visit.outcome is Outcome.PAGE:
        state = State.FETCHED
    elif visit.location and job.may_reach and not job.may_reach(visit.location):
        state, landing = State.REDIRECT, visit.location
    elif visit.location:
        hops = (*job.trail, job.url)
        cause = REDIRECT_LOOP if visit.location in hops else TOO_MANY_REDIRECTS
        error = f"{cause}: {' -> '.join((*hops, visit.location))}"
    if job.purpose is Purpose.IDS and (job.has_own_fragment or not found):
        found = {"ids": [], "scripts": "shell"}  # no fragment can be judged there
    return Check(job.first_url, role, state, visit.status, error, landing, time.time(), found)
