"""What a run of the crawler did."""

from collections import Counter
from dataclasses import dataclass, field
from enum import Enum, auto
from typing import NamedTuple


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

    # In this run
    stored: int = 0  # pages fetched for the first time
    changed: int = 0
    unchanged: int = 0
    gone: int = 0
    kept: int = 0  # stored pages whose revisit failed
    links_seen: int = 0
    links_distinct: int = 0
    links_rejected: Counter[str] = field(default_factory=Counter)
    hosts_left: dict[str, str] = field(default_factory=dict)  # the cause, by origin
    failed_starts: dict[str, str] = field(default_factory=dict)  # the cause, by URL
    any_start_fetched: bool = False
