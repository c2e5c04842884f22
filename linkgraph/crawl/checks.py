"""Checking that URLs answer, as politely as a crawl and with the same scheduler."""

import time
from random import Random

from linkgraph.crawl.access import Access
from linkgraph.crawl.frontier import Aim, Frontier, Job
from linkgraph.crawl.options import Options, Rules
from linkgraph.crawl.record import state_of
from linkgraph.crawl.scheduler import Scheduler
from linkgraph.progress import SILENT, Progress
from linkgraph.store.schema import REDIRECT_LOOP, TOO_MANY_REDIRECTS, State
from linkgraph.web.addresses import Network
from linkgraph.web.messages import Outcome, Visit
from linkgraph.web.urls import hostname_of, origin_of
from linkgraph.workers.local import Workers

# A state, a status and a cause. The state is QUEUED if the URL's host was given up.
Failure = tuple[State, int | None, str | None]


def failures_among(
    urls: list[str], network: Network, workers: Workers, options: Options, progress: Progress
) -> dict[str, Failure]:
    """Request each URL, follow its redirects, and read no body. Hosts count as on `network`."""
    failures: dict[str, Failure] = dict.fromkeys(
        urls, (State.QUEUED, None, "the time limit was reached")
    )
    access = Access(Rules().changed_by(options), dict.fromkeys(map(hostname_of, urls), network))
    frontier = Frontier(options.order, options.per_host, Random())
    scheduler = Scheduler(workers, frontier, access, options, SILENT)
    for url in failures:
        scheduler.add(Job(Aim.CHECK, url))
    deadline, done = scheduler.set_deadline(time.monotonic()), 0
    with progress.task("Checking off-site links", len(failures)) as task:
        while scheduler.is_busy and (now := time.monotonic()) < deadline:
            scheduler.start(now)
            for job, visit in scheduler.receive(scheduler.wait(now), time.monotonic()):
                if visit.outcome is Outcome.FILE:
                    del failures[job.first_url]
                elif visit is scheduler.servers[origin_of(job.url)].closed:
                    failures[job.first_url] = State.QUEUED, None, visit.error
                else:
                    failures[job.first_url] = state_of(visit), visit.status, _cause(job, visit)
                task.update(done := done + 1)
    return failures


def _cause(job: Job, visit: Visit) -> str | None:
    if not visit.location:
        return visit.error
    hops = (*job.trail, job.url)
    cause = REDIRECT_LOOP if visit.location in hops else TOO_MANY_REDIRECTS
    return f"{cause}: {' -> '.join((*hops, visit.location))}"
