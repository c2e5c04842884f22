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
from linkgraph.crawl.record import state_of
from linkgraph.crawl.report import Ending, Report
from linkgraph.crawl.scheduler import Scheduler
from linkgraph.progress import SILENT, Progress
from linkgraph.store import checks
from linkgraph.store.checks import Check, Prefixes, Role
from linkgraph.store.database import read_setting, write_setting, writing
from linkgraph.store.ledger import Ledger
from linkgraph.store.reading import web_urls
from linkgraph.store.schema import REDIRECT_LOOP, TOO_MANY_REDIRECTS, State
from linkgraph.web import limits
from linkgraph.web.addresses import Network, look_up_network
from linkgraph.web.messages import NO_SUCH_HOST, Outcome, Purpose, Visit
from linkgraph.web.routes import PROBE
from linkgraph.web.urls import document_of, hostname_of, names_media, origin_of, site_of
from linkgraph.workers.local import Workers

_PURPOSES = {Role.ASSET: Purpose.ASSET, Role.LINK: Purpose.STATUS, Role.PROBE: Purpose.PROBE}
_ROLES = {purpose: role for role, purpose in _PURPOSES.items()}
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
        self._own_sites: set[str] = set()

    def note_sitemap(self, url: str, listed: list[str]) -> None:
        """Call it inside a transaction."""
        answer = Check(url, Role.SITEMAP, State.FILE, 200, None, None, time.time(), listed)
        checks.write_checks(self._db, [answer] if listed else [])

    def run(self, deadline: float, ending: Ending, report: Report) -> Ending:
        """Is told how the pages have ended, and returns how the run has."""
        try:
            is_complete = self._check_all(deadline, report, is_finished=ending is Ending.FINISHED)
        except KeyboardInterrupt:
            return Ending.INTERRUPTED
        return ending if is_complete or time.monotonic() < deadline else Ending.TIME_LIMIT

    def _check_all(self, deadline: float, report: Report, *, is_finished: bool) -> bool:
        self._forget()
        origins = list(checks.fetched_origins(self._db))
        served = [web for web in web_urls(self._db) if not self._plan.access.folder_of(web)]
        self._own_sites = set(map(site_of, served)) | self._sites_beyond_folders(origins)
        stored = {role: checks.read_checks(self._db, role) for role in _PURPOSES}
        wanted = self._probes(origins) if is_finished else []
        mark = self._mark() if self._options.assets else None
        if mark:
            wanted += self._referred_to()
        seen: set[tuple[Role, str]] = set()
        for _ in range(limits.STYLE_NESTING):
            wanted = [each for each in dict.fromkeys(wanted) if each not in seen]
            seen.update(wanted)
            due = [(role, url) for role, url in wanted if url not in stored[role]]
            for answers in self._answers(due, deadline):
                with writing(self._db):
                    checks.write_checks(self._db, answers)
                for answer in answers:
                    stored[answer.role][answer.url] = answer
                states = [each.state for each in answers if each.role is Role.ASSET]
                report.assets += len(states)
                report.assets_failed += states.count(State.ERROR)
            sheets = (stored[role].get(url) for role, url in wanted if role is Role.ASSET)
            loaded = [url for sheet in sheets if sheet for url in sheet.found or ()]
            if not (wanted := self._own(Role.ASSET, loaded)):
                break
        is_complete = all(url in stored[role] for role, url in seen)
        if mark and is_complete:
            write_setting(self._db, _LISTED, mark)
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

    def _sites_beyond_folders(self, origins: list[str]) -> set[str]:
        """A folder never turns to its live site, unless the crawl has done so."""
        starts = self._plan.webs.starts.values()
        on_disk = {site_of(start.row.web) for start in starts if start.row.folder}
        return {site_of(f"{origin}/") for origin in origins} - on_disk

    def _is_own(self, url: str) -> bool:
        is_here = site_of(url) in self._own_sites or self._plan.access.folder_of(url) is not None
        return is_here and not self._plan.scope.judge_anywhere(url)

    def _own(self, role: Role, urls: Iterable[str]) -> list[tuple[Role, str]]:
        return [(role, url) for url in map(document_of, urls) if self._is_own(url)]

    def _probes(self, origins: list[str]) -> list[tuple[Role, str]]:
        """A browser makes probes of its own, and without HTML there is nothing to compare."""
        if self._plan.access.renders or not self._options.keep_html:
            return []
        longest_first = sorted(web_urls(self._db), key=len, reverse=True)
        webs = {origin_of(web): web for web in longest_first}
        return self._own(Role.PROBE, [webs.get(each, f"{each}/") + _PROBE for each in origins])

    def _mark(self, rowid: int | None = None) -> list[object] | None:
        """Names a row of Html, or the last. Rows are added at the end, so it bounds the others."""
        query = """SELECT rowid, page_id, hex(digest) FROM Html
                   WHERE rowid = coalesce(?, (SELECT max(rowid) FROM Html))"""
        row = self._db.execute(query, (rowid,)).fetchone()
        return [*row, asdict(self._plan.rules), len(self._own_sites)] if row else None

    def _referred_to(self) -> list[tuple[Role, str]]:
        """By the pages that were stored since the last run's checks."""
        from linkgraph.store import facts  # brings in the HTML parser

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
        prefixes, is_known = Prefixes(self._db), self._ledger.find_or_rename
        for url, meant in prefixes.of_links().items():
            if self._plan.access.folder_of(meant):  # only what was meant can be looked up
                inside.append(meant)
            elif is_known(meant):
                inside.append(url)
        meant_assets = filter(None, map(prefixes.meant_by, assets))
        on_disk = filter(self._plan.access.folder_of, meant_assets)
        unknown = [url for url in inside if not is_known(url)]
        return self._own(Role.ASSET, [*assets, *on_disk]) + self._own(Role.LINK, unknown)

    # Asking

    def _answers(self, due: list[tuple[Role, str]], deadline: float) -> Iterator[list[Check]]:
        """What a server that had to be left was not asked is missing."""
        known = self._ledger.known_at([url for _, url in due if names_media(url)])
        files = {page.url: page.status for page in known if page.state == State.FILE}
        if files:  # pages link to them too, so they have been requested
            now = time.time()
            yield [Check(url, Role.ASSET, State.FILE, files[url], None, None, now) for url in files]
        jobs = [self._job(role, url) for role, url in due if url not in files]
        with self._progress.task("Checking assets", len(jobs)) as task:
            for done, ended in _seen_through(self._scheduler, jobs, deadline):
                task.update(done)
                answers = [_check(self._scheduler, *each, _ROLES) for each in ended]
                yield [answer for answer in answers if answer.state is not State.QUEUED]

    def _job(self, role: Role, url: str) -> Job:
        job = Job(Aim.CHECK, url, purpose=_PURPOSES[role], may_reach=self._is_own)
        if role is Role.ASSET:
            job.headers = _FIRST_BYTES if names_media(url) else _ASSET_HEADERS
        elif role is Role.PROBE:
            job.may_reach, job.faults = lambda location: False, self._options.retries  # one request
        return job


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
    roles = dict.fromkeys(Purpose, Role.OFF_SITE)
    jobs = [
        Job(Aim.CHECK, url, purpose=Purpose.IDS if wants_ids else Purpose.STATUS)
        for url, wants_ids in wanted.items()
    ]
    nameless: list[Check] = []
    is_online = False
    with progress.task("Checking off-site links", len(jobs)) as task:
        for done, ended in _seen_through(scheduler, jobs, scheduler.set_deadline(time.monotonic())):
            task.update(done)
            answers = [_check(scheduler, job, visit, roles) for job, visit in ended]
            is_online |= any(answer.status for answer in answers)
            nameless += [answer for answer in answers if NO_SUCH_HOST in (answer.error or "")]
            yield [each for each in answers if NO_SUCH_HOST not in (each.error or "")]
    # Some systems say the same of every host when they are offline.
    if nameless and not is_online and good_host:
        is_online = look_up_network(good_host) is not None
    yield [each._replace(state=State.ERROR if is_online else State.QUEUED) for each in nameless]


def _seen_through(
    scheduler: Scheduler, jobs: list[Job], deadline: float
) -> Iterator[tuple[int, list[tuple[Job, Visit]]]]:
    """Now and then yield how many jobs have ended, and those that are new among them."""
    waiting, added, done = iter(jobs), 0, 0
    ended: list[tuple[Job, Visit]] = []
    due = time.monotonic() + _SAVING_SECONDS
    while done < len(jobs) and (now := time.monotonic()) < deadline:
        for job in islice(waiting, _JOBS_AT_ONCE - (added - done)):
            scheduler.add(job)
            added += 1
        scheduler.start(now, 0)
        ended += (new := scheduler.receive(scheduler.wait(now), time.monotonic()))
        done += len(new)
        if now >= due:
            yield done, ended
            ended, due = [], now + _SAVING_SECONDS
    yield done, ended


def _check(scheduler: Scheduler, job: Job, visit: Visit, roles: dict[Purpose, Role]) -> Check:
    assert job.purpose
    state, error, found = state_of(visit), visit.error, visit.found
    landing = job.url if job.trail else None
    if visit is scheduler.servers[origin_of(job.url)].closed:
        state = State.QUEUED
    elif visit.outcome is Outcome.PAGE:
        state = State.FETCHED
    elif visit.location and job.may_reach and not job.may_reach(visit.location):
        state, landing = State.REDIRECT, visit.location
    elif visit.location:
        hops = (*job.trail, job.url)
        cause = REDIRECT_LOOP if visit.location in hops else TOO_MANY_REDIRECTS
        error = f"{cause}: {' -> '.join((*hops, visit.location))}"
    if job.purpose is Purpose.IDS and (found is None or job.has_own_fragment):
        found = []  # it was read, and there is nothing to judge
    role = roles[job.purpose]
    return Check(job.first_url, role, state, visit.status, error, landing, time.time(), found)
