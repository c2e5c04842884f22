"""Seeing jobs through to a final answer: as robots.txt allows, at each host's pace, with retries.

`start` hands jobs from the frontier to the workers, and `receive` takes what comes back. For every
kind of job, `_answered` decides between another try and the end. The caller tells it the time.
"""

import math
import random
from dataclasses import dataclass
from itertools import count

from linkgraph.crawl.access import Access
from linkgraph.crawl.backlog import Backlog
from linkgraph.crawl.frontier import Aim, Frontier, Host, Job
from linkgraph.crawl.options import Options
from linkgraph.crawl.servers import Server, robots_trouble
from linkgraph.progress import Progress
from linkgraph.web import limits
from linkgraph.web.messages import (
    LOOP_ROUNDS,
    Batch,
    Done,
    Event,
    Outcome,
    Purpose,
    Request,
    Sent,
    Sitemap,
    Visit,
)
from linkgraph.web.urls import host_of, origin_of
from linkgraph.workers.local import Workers

_PURPOSES = {
    Aim.PAGE: Purpose.PAGE,
    Aim.WITNESS: Purpose.PAGE,
    Aim.ROBOTS: Purpose.ROBOTS,
    Aim.SITEMAP: Purpose.SITEMAP,
    Aim.ASSET: Purpose.ASSET,  # these two unless the job says otherwise
    Aim.CHECK: Purpose.STATUS,
    Aim.PING: Purpose.STATUS,
}
# The redirects that a job follows by itself. Each hop of a page is a new page in the queue.
_HOPS = {
    Aim.ROBOTS: limits.ROBOTS_REDIRECT_HOPS,
    Aim.SITEMAP: limits.REDIRECT_HOPS,
    Aim.ASSET: limits.REDIRECT_HOPS,
    Aim.CHECK: limits.REDIRECT_HOPS,
}
_EXTRA_PINGS = 3
_DEATHS_BEFORE_BLAME = 4
_FIRST_BACK_OFF, _LONGEST_BACK_OFF = 0.5, 60
_WAIT_WORTH_A_NOTE = 5
_HEAD_START_SECONDS = 2  # how long other pages wait for a slow start URL
_LONGEST_SLEEP = 0.1  # Ctrl-C and the progress bar are looked at this often
_FINISHED_AT_ONCE = 1000  # jobs that end with no request must not keep the loop waiting
_BLOCKED = Visit(Outcome.BLOCKED, error="forbidden by robots.txt")


@dataclass(slots=True)
class _Flight:
    """A batch that a worker has."""

    host: Host
    jobs: list[Job]
    is_leaving: bool  # the worker has yet to say that the request has left


class Scheduler:
    def __init__(
        self,
        workers: Workers,
        frontier: Frontier,
        access: Access,
        options: Options,
        progress: Progress,
        backlog: Backlog | None = None,  # only a crawl has pages
    ) -> None:
        self._workers, self._frontier, self._access = workers, frontier, access
        self._options, self._progress, self._backlog = options, progress, backlog
        self.servers: dict[str, Server] = {}
        self._hosts: dict[str, Host] = {}  # by origin
        self._deadline = math.inf
        self._flights: dict[int, _Flight] = {}
        self._keys = count()
        self._pages_in_flight = 0
        self._finished: list[tuple[Job, Visit]] = []
        self._waiting_starts: set[Job] = set()
        self._head_start_ends: float | None = None

    @property
    def is_busy(self) -> bool:
        """Whether anything is under way that should be seen through, whatever the budget."""
        return bool(self._finished or self._flights or self._frontier.errands)

    @property
    def starts_are_settled(self) -> bool:
        return not self._waiting_starts

    def is_idle(self, origin: str) -> bool:
        return self._host(origin).is_idle

    def set_deadline(self, now: float) -> float:
        """Begin the time limit, and return when it ends."""
        self._deadline = now + (self._options.time_limit or math.inf)
        return self._deadline

    def add_pages(self, origin: str, page_ids: list[int]) -> None:
        assert self._backlog
        if not self._server(origin).closed:
            starts, others = self._backlog.split_starts(page_ids)
            self._frontier.add(self._host(origin), others)
            for job in starts:
                if not self._waiting_starts:
                    self._head_start_ends = None  # to be set afresh
                self._waiting_starts.add(job)
                self.add(job)

    def add(self, job: Job, due: float = 0) -> None:
        if closed := self._server(origin_of(job.url)).closed:
            self._abandon(job, closed)
        else:
            self._frontier.add_job(self._host(origin_of(job.url)), job, due)

    def close(self, origin: str, why: Visit) -> bool:
        """Ask nothing more of a server in this run. False if it has been left already."""
        server, host = self._server(origin), self._host(origin)
        if server.closed:
            return False
        server.close(why)
        self._progress.note(f"Leaving {origin} for now: {why.error}. Its pages stay as they are.")
        sides = (self.servers.get(f"{scheme}://{host.name}") for scheme in ("http", "https"))
        if all(side is None or side.closed for side in sides):
            self._frontier.drop_pool(host)
        for job in self._frontier.drop_jobs(host, f"{origin}/"):
            self._abandon(job, why)
        return True

    # Sending

    def start(self, now: float, budget: float = math.inf) -> None:
        """Fill the free slots, with never more pages under way than the budget has left."""
        while self._workers.has_free_slot() and len(self._finished) < _FINISHED_AT_ONCE:
            if errand := self._frontier.next_errand(now):
                host, jobs = errand[0], [errand[1]]
            elif pages := self._next_pages(now, budget - self._pages_in_flight):
                host, jobs = pages
            else:
                break
            if jobs := [job for job in jobs if self._may_go(job, now)]:
                self._send(host, jobs, now)

    def _next_pages(self, now: float, room: float) -> tuple[Host, list[Job]] | None:
        """Start URLs go first, and room is kept for those that are still waiting."""
        if room <= 0 or self._backlog is None:
            return None
        self._head_start_ends = self._head_start_ends or now + _HEAD_START_SECONDS
        waiting = len(self._waiting_starts)
        only_first = waiting > 0 and (now < self._head_start_ends or room <= waiting)
        host = self._frontier.next_host(now, only_first=only_first)
        if host is None:
            return None
        if host.first:
            return host, [self._frontier.take_first(host)]
        return host, self._backlog.take(self._frontier.take(host, room - waiting))

    def _may_go(self, job: Job, now: float) -> bool:
        """Whether to request it now. If not, it has been ended, or kept until robots.txt is in."""
        server = self._server(origin_of(job.url))
        wants_sitemaps = job.aim is Aim.SITEMAP and job.url == server.robots_url
        if server.closed:
            self._abandon(job, server.closed)
        elif job.aim in (Aim.ROBOTS, Aim.PING) or self._access.folder_of(job.url):
            return True
        elif server.refusal:
            self._finish(job, server.refusal, now)
        elif not server.knows_robots(now) and (wants_sitemaps or not self._options.ignore_robots):
            self._pause_for(server.await_robots(job))
        elif wants_sitemaps:  # robots.txt serves as an index of them
            self._finish(job, Visit(Outcome.FILE, sitemap=Sitemap([], server.robots.sitemaps)), now)
        elif server.allows(job.url):
            return True
        else:
            self._finish(job, _BLOCKED, now)
        return False

    def _send(self, host: Host, jobs: list[Job], now: float) -> None:
        key = next(self._keys)
        self._frontier.begin(host)
        self._flights[key] = _Flight(host, jobs, host.leaving)
        for job in jobs:
            job.sent_at = now
            self._pages_in_flight += job.aim is Aim.PAGE
        requests = [self._request(job, host) for job in jobs]
        not_before = max(host.next_start, now) if host.leaving else None
        self._workers.submit(Batch(key, requests, not_before))

    def _request(self, job: Job, host: Host) -> Request:
        purpose = job.purpose or _PURPOSES[job.aim]
        if self._access.renders and purpose is Purpose.PAGE and self._backlog:
            allows = self._server(origin_of(job.url)).allows
            return self._access.rendered(job.url, self._backlog.web_of(job.url), host.delay, allows)
        return self._access.request(job.url, purpose, job.headers)

    # Receiving

    def wait(self, now: float) -> list[Event]:
        """Sleep until the workers have news, or something else is due."""
        due = min(self._frontier.wakes_at(now) or math.inf, self._deadline, now + _LONGEST_SLEEP)
        return self._workers.collect(0 if self._finished else max(due - now, 0))

    def receive(self, events: list[Event], now: float) -> list[tuple[Job, Visit]]:
        """Act on the workers' news, and return the jobs that have their final answer."""
        for event in events:
            flight = self._flights[event.key]
            if flight.is_leaving:
                flight.is_leaving = False
                self._frontier.sent(flight.host, event.at if isinstance(event, Sent) else now)
            if not isinstance(event, Sent):
                del self._flights[event.key]
                self._landed(flight, event if isinstance(event, Done) else None, now)
        finished, self._finished = self._finished, []
        return finished

    def _landed(self, flight: _Flight, done: Done | None, now: float) -> None:
        visits = done.visits if done else []
        if done and not any(visit.outcome.is_temporary for visit in visits):
            self._frontier.end(flight.host, now, len(visits), done.seconds)
        else:
            self._frontier.end(flight.host, now)
        self._pages_in_flight -= sum(job.aim is Aim.PAGE for job in flight.jobs)
        for job, visit in zip(flight.jobs, visits, strict=False):
            self._answered(job, visit, now)
        for job in flight.jobs[len(visits) :]:
            if done and job.page:  # the worker handed the rest of its batch back
                self.add_pages(origin_of(job.url), [job.page.id])
            elif job.deaths + 1 < _DEATHS_BEFORE_BLAME:
                # At random times, so that the others do not die again with the one that kills.
                job.deaths += 1
                self.add(job, now + _back_off(job.deaths * random.random()))
            else:
                self._finish(
                    job, Visit(Outcome.TEMPORARY, error="a worker died during the visit"), now
                )

    def _answered(self, job: Job, visit: Visit, now: float) -> None:
        server = self._server(origin_of(job.url))
        self._access.learn(job.url, visit)
        if visit.outcome is Outcome.UNTRUSTED and job.aim not in (Aim.ROBOTS, Aim.PING):
            self._distrust(server, visit)
            self.add(job)
        elif visit.outcome.is_temporary:
            self._faulted(server, job, visit, now)
        elif visit.location and self._follows(job, visit.location):
            job.trail, job.url = (*job.trail, job.url), visit.location
            job.has_own_fragment |= visit.fragment is not None
            self.add(job)
        else:
            if job.is_own:
                server.answered(job.url)
            self._finish(job, visit, now)

    def _follows(self, job: Job, location: str) -> bool:
        if job.may_reach and not job.may_reach(location):
            return False
        rounds = (*job.trail, job.url).count(location)
        if rounds > LOOP_ROUNDS or (rounds and not self._access.may_break_loop([location])):
            return False
        return location == job.url or len(job.trail) < _HOPS.get(job.aim, 0)

    def _faulted(self, server: Server, job: Job, visit: Visit, now: float) -> None:
        job.faults += 1
        if visit.retry_after or visit.status == 429:
            seconds = visit.retry_after or _back_off(job.faults)
            if self._can_wait(server, seconds, "Retry-After", now):
                self._frontier.hold(self._host(server.origin), now + seconds)
        if job.page and self._access.folder_of(job.url):  # the folder itself is missing
            self.close(server.origin, visit)
        if server.closed:
            self._abandon(job, server.closed)
        elif job.is_own and server.is_suspect(job, job in self._waiting_starts):
            self._pause_for(server.await_ping(job, visit))
        else:
            self._retry(job, visit, now)

    def _retry(self, job: Job, fault: Visit, now: float) -> None:
        """Try again after a back-off, if the job has tries left."""
        if job.faults <= self._options.retries + (_EXTRA_PINGS if job.aim is Aim.PING else 0):
            self.add(job, now + _back_off(job.faults))
        else:
            self._finish(job, fault, now)

    # Ending

    def _finish(self, job: Job, visit: Visit, now: float) -> None:
        if job.aim is Aim.ROBOTS:
            self._obey_robots(self._resume(job), visit, now)
        elif job.aim is Aim.PING:
            self._judge_suspects(self._resume(job), visit, job.faults > 0, now)
        else:
            self._waiting_starts.discard(job)
            self._finished.append((job, visit))

    def _abandon(self, job: Job, why: Visit) -> None:
        """A page on a server that was left stays as it is. Whoever sent an errand is told."""
        self._waiting_starts.discard(job)
        if not job.page:
            self._finish(job, why, job.sent_at)

    def _obey_robots(self, server: Server, visit: Visit, now: float) -> None:
        waiting = server.read_robots(visit, now)
        if self._options.ignore_robots:
            pass
        elif visit.outcome is Outcome.UNTRUSTED:
            self._distrust(server, visit)
        elif trouble := robots_trouble(visit):
            self.close(server.origin, trouble)
        elif self._can_wait(server, server.robots.crawl_delay, "Crawl-delay in robots.txt", now):
            self._frontier.slow_down(self._host(server.origin), server.robots.crawl_delay)
        for job in waiting:
            self.add(job)

    def _judge_suspects(self, server: Server, ping: Visit, was_down: bool, now: float) -> None:
        if ping.outcome.is_trouble:
            self.close(server.origin, ping._replace(error=f"it is down ({ping.error})"))
        for job, fault in server.pinged():
            if was_down or server.closed:
                job.faults = 0
                self.add(job)
            else:
                self._retry(job, fault, now)

    def _distrust(self, server: Server, visit: Visit) -> None:
        """A bad certificate or address fails a new server's pages. On another it may be mended."""
        if server.has_worked:
            self.close(server.origin, visit)
        else:
            server.refuse_all(visit)

    def _can_wait(self, server: Server, seconds: float, source: str, now: float) -> bool:
        """Whether a wait that a server asks for fits the time limit; if not, it is left."""
        asked = f"asks for a wait of {seconds:,.0f} s ({source})"
        if seconds > _WAIT_WORTH_A_NOTE:
            if now + seconds > self._deadline:
                cause = f"it {asked}, which is past the --time-limit"
                self.close(server.origin, Visit(Outcome.TEMPORARY, error=cause))
                return False
            if self._host(server.origin).held_until < now:
                self._progress.note(f"{server.origin} {asked}.")
        return True

    def _pause_for(self, errand: Job | None) -> None:
        """Hold a host's pages back until `_resume` is told that this errand has ended."""
        if errand:
            self._frontier.pause(self._host(origin_of(errand.url)), +1)
            self.add(errand)

    def _resume(self, errand: Job) -> Server:
        origin = origin_of(errand.first_url)
        self._frontier.pause(self._host(origin), -1)
        return self._server(origin)

    def _server(self, origin: str) -> Server:
        if origin not in self.servers:
            stored_url = self._backlog.a_stored_url(origin) if self._backlog else None
            self.servers[origin] = Server(origin, self._options, stored_url)
            self._hosts[origin] = self._frontier.host(
                host_of(origin), self._access.delay_for(origin)
            )
        return self.servers[origin]

    def _host(self, origin: str) -> Host:
        return self._hosts[self._server(origin).origin]


def _back_off(faults: float) -> float:
    return min(_FIRST_BACK_OFF * math.exp2(min(faults - 1, 10)), _LONGEST_BACK_OFF)
