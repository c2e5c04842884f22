"""Politeness and outages, on a clock that the test moves. Nothing sleeps, and nothing is sent."""

from itertools import pairwise
from random import Random
from types import SimpleNamespace

import pytest
from hypothesis import given
from hypothesis import strategies as st

from harness import path_of
from linkgraph.crawl.access import Access
from linkgraph.crawl.frontier import Aim, Frontier, Job
from linkgraph.crawl.options import Options, Rules
from linkgraph.crawl.scheduler import Scheduler
from linkgraph.progress import SILENT
from linkgraph.web.messages import Done, Lost, Outcome, Sent, Visit

ORIGIN = "http://site.test"
GOOD = Visit(Outcome.FILE, 200)
DOWN = Visit(Outcome.TEMPORARY, 503, "HTTP 503")


class Simulation:
    """Stands in for the workers and the site. `answer(path, now)` gives a Visit, or None to die."""

    def __init__(self, answer, paths, aim=Aim.PAGE, **options):
        self.answer, self.now, self.events, self.requests, self.results = answer, 0.0, [], [], {}
        chosen = Options(**options)
        frontier = Frontier("random", chosen.per_host, Random(0))
        access = Access(Rules().changed_by(chosen), {"site.test": "public"})
        backlog = SimpleNamespace(a_stored_url=lambda origin: f"{origin}/stored")
        self.scheduler = Scheduler(self, frontier, access, chosen, SILENT, backlog)
        self.scheduler.set_deadline(self.now)
        for path in paths:
            self.scheduler.add(Job(aim, ORIGIN + path, aim is Aim.PAGE and "a row of Pages"))
        while self.scheduler.is_busy or frontier.pages:
            self.scheduler.start(self.now)
            for job, visit in self.scheduler.receive(self.scheduler.wait(self.now), self.now):
                self.results[path_of(job.first_url)] = visit

    def has_free_slot(self):
        return True

    def submit(self, batch):
        path, leaves = path_of(batch.requests[0].url), batch.not_before or self.now
        self.requests.append((leaves, path))
        visit = self.answer(path, leaves)
        self.events += [(leaves, Sent(batch.key, leaves))] if batch.not_before is not None else []
        self.events.append(
            (leaves + 0.3, Done(batch.key, [visit], 0.3) if visit else Lost(batch.key))
        )

    def collect(self, timeout):
        self.now = max(min([self.now + timeout, *(when for when, _ in self.events)]), self.now)
        due = [event for when, event in self.events if when <= self.now]
        self.events = [(when, event) for when, event in self.events if when > self.now]
        return due

    def times(self, path=None):
        return [when for when, each in self.requests if path in (None, each)]

    @property
    def was_left(self):
        return self.scheduler.servers[ORIGIN].closed


def pages(count):
    return [f"/{n}" for n in range(count)]


def gaps(times):
    return [round(later - earlier, 6) for earlier, later in pairwise(times)]


@given(st.integers(), st.sampled_from([0.25, 2]), st.integers(1, 4))
def test_whatever_goes_wrong_the_delay_holds_and_every_job_ends(seed, delay, per_host):
    random = Random(seed)
    answers = [GOOD, GOOD, GOOD, DOWN, None]
    run = Simulation(lambda *_: random.choice(answers), pages(8), delay=delay, per_host=per_host)
    assert all(gap >= delay for gap in gaps(run.times()))
    assert run.was_left or run.results.keys() == set(pages(8))


def test_robots_txt_comes_first_sets_the_pace_and_is_read_again_after_a_day():
    rules = GOOD._replace(robots="User-agent: *\nCrawl-delay: 10000\nDisallow: /3")
    run = Simulation(lambda *_: rules, pages(12), time_limit=0)
    assert run.requests[0] == (0, "/robots.txt")
    assert set(gaps(run.times())) == {10000}
    assert run.times("/robots.txt") == [0, 90_000]
    assert run.results["/3"].outcome is Outcome.BLOCKED


@pytest.mark.parametrize("aim", [Aim.PAGE, Aim.SITEMAP, Aim.CHECK])
def test_every_kind_of_job_backs_off_alike(aim):
    fault = DOWN._replace(status=500)
    run = Simulation(lambda path, _: fault if path == "/0" else GOOD, ["/0"], aim, retries=3)
    assert gaps(run.times("/0")) == [0.3 + 0.5, 0.3 + 1, 0.3 + 2]
    assert run.results == {"/0": fault}


@pytest.mark.parametrize(("seconds", "is_left"), [(600, False), (4000, True)])
def test_retry_after_holds_the_whole_host_if_the_time_limit_allows(seconds, is_left):
    busy = DOWN._replace(retry_after=seconds)
    run = Simulation(lambda path, now: busy if 0 < now < 0.4 else GOOD, pages(3), per_host=1)
    assert bool(run.was_left) == is_left
    assert len(run.results) == (0 if is_left else 3)
    assert all(when > seconds for when in run.times()[2:])


@pytest.mark.parametrize(("lasts", "is_left"), [(8, False), (1000, True)])
def test_an_outage_is_waited_out_or_left_but_never_blamed_on_pages(lasts, is_left):
    run = Simulation(lambda _, now: DOWN if 2 < now < 2 + lasts else GOOD, pages(30))
    assert bool(run.was_left) == is_left
    assert set(run.results.values()) == {GOOD}
    assert (len(run.results) == 30) != is_left
    assert len([when for when in run.times() if 2 < when < 2 + lasts]) < 15


def test_a_broken_section_is_blamed_once_the_server_proves_to_be_up():
    run = Simulation(lambda path, _: DOWN if path[1].isdigit() else GOOD, pages(10))
    assert not run.was_left
    assert run.results == dict.fromkeys(pages(10), DOWN)
    assert run.times("/stored")
