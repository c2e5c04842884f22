"""Checking that URLs answer, as politely as a crawl and with the same scheduler."""

import time
from collections.abc import Iterable
from contextlib import closing
from dataclasses import dataclass
from random import Random
from typing import Any

from linkgraph.crawl.access import Access
from linkgraph.crawl.entries import UrlEntry
from linkgraph.crawl.frontier import Aim, Frontier, Job
from linkgraph.crawl.options import Options, Rules
from linkgraph.crawl.prepare import start_workers
from linkgraph.crawl.scheduler import Scheduler
from linkgraph.progress import SILENT, Progress
from linkgraph.store.schema import REDIRECT_LOOP, TOO_MANY_REDIRECTS, State
from linkgraph.web.addresses import Network
from linkgraph.web.messages import Outcome, Visit
from linkgraph.web.urls import hostname_of, origin_of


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
    checks = {url: UrlCheck(url, State.QUEUED, None, "the time limit was reached") for url in urls}
    if not checks:
        return {}
    chosen = Options(**options)
    network = Network.PRIVATE if allow_private else Network.PUBLIC
    access = Access(Rules().changed_by(chosen), dict.fromkeys(map(hostname_of, checks), network))
    frontier = Frontier(chosen.order, chosen.per_host, Random())
    with (
        closing(start_workers(list(map(UrlEntry, checks)), chosen)) as workers,
        progress.task("Checking off-site links", len(checks)) as task,
    ):
        scheduler = Scheduler(workers, frontier, access, chosen, SILENT)
        for url in checks:
            scheduler.add(Job(Aim.CHECK, url))
        deadline, done = scheduler.set_deadline(time.monotonic()), 0
        while scheduler.is_busy and (now := time.monotonic()) < deadline:
            scheduler.start(now)
            for job, visit in scheduler.take_in(scheduler.wait(now), time.monotonic()):
                was_left = visit is scheduler.servers[origin_of(job.url)].closed
                checks[job.first_url] = _check_of(job, visit, was_left)
                task.update(done := done + 1)
    return checks


def _check_of(job: Job, visit: Visit, was_left: bool) -> UrlCheck:
    if was_left:
        return UrlCheck(job.url, State.QUEUED, None, visit.error)
    if visit.location:
        hops = (*job.trail, job.url)
        cause = REDIRECT_LOOP if visit.location in hops else TOO_MANY_REDIRECTS
        error = f"{cause}: {' -> '.join((*hops, visit.location))}"
        return UrlCheck(job.url, State.ERROR, visit.status, error)
    state = {Outcome.FILE: State.FILE, Outcome.BLOCKED: State.BLOCKED}.get(visit.outcome)
    return UrlCheck(job.url, state or State.ERROR, visit.status, visit.error)
