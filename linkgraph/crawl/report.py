"""Reporting on a run of the crawler, while it goes and when it ends."""

import math
import time
from collections import Counter, deque
from dataclasses import dataclass, field
from enum import Enum, auto
from typing import NamedTuple

from linkgraph.progress import Task
from linkgraph.store.schema import ACTION, State

_SHOW_SECONDS = 0.1
_RATE_SAMPLES = 50


class Ending(Enum):
    FINISHED = auto()
    BUDGET = auto()
    TIME_LIMIT = auto()
    INTERRUPTED = auto()


class StoredPage(NamedTuple):
    """A page that has been committed."""

    id: int
    url: str
    error: str | None = None


@dataclass
class Report:
    ending: Ending = Ending.FINISHED
    seconds: float = 0

    # In the whole database
    fetched: int = 0
    queued: int = 0
    failed: int = 0
    blocked: int = 0
    too_deep: int = 0  # of those queued
    stale: int = 0  # left to revisit by a refresh
    traps: dict[str, int] = field(default_factory=dict)  # the URLs cut off, by pattern

    # In this run
    stored: int = 0  # pages fetched for the first time
    changed: int = 0
    unchanged: int = 0
    gone: int = 0
    kept: int = 0  # stored pages whose revisit failed
    assets: int = 0  # checked
    assets_failed: int = 0
    links_seen: int = 0
    links_distinct: int = 0
    links_rejected: Counter[str] = field(default_factory=Counter)
    hosts_given_up: dict[str, str] = field(default_factory=dict)  # the cause, by origin
    # What was not believed: the cause, by origin or, for a start URL's redirect, by URL
    held_back: dict[str, str] = field(default_factory=dict)
    failed_starts: dict[str, str] = field(default_factory=dict)  # the cause, by URL
    any_start_fetched: bool = False

    @property
    def links_that_act(self) -> int:
        return self.links_rejected[ACTION]


class Meter:
    """Feeds the progress bar with the recent rate and the size of the queue."""

    def __init__(self, task: Task, counts: Counter[str]) -> None:
        self._task, self._counts = task, counts
        self._samples = deque([(time.monotonic(), 0)], _RATE_SAMPLES)

    def show(self, report: Report, room: float) -> None:
        now = time.monotonic()
        if now < self._samples[-1][0] + _SHOW_SECONDS:
            return
        visited = report.stored + report.changed + report.unchanged
        self._samples.append((now, visited))
        then, visited_then = self._samples[0]
        rate = (visited - visited_then) / (now - then)
        fetched, queued = self._counts[State.FETCHED], self._counts[State.QUEUED]
        done = visited if report.unchanged or report.changed else fetched
        total = fetched + (room if room < math.inf else queued)
        detail = f"{done:,} pages, {rate:,.{int(rate < 100)}f}/s, {queued:,} queued"
        self._task.update(done, int(total), detail)
