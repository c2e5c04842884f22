"""How to crawl. docs/crawling.md explains each choice."""

import math
from collections.abc import Mapping, Sequence
from dataclasses import dataclass, field
from typing import Literal, NamedTuple, get_args

from linkgraph import __version__
from linkgraph.errors import UsageError
from linkgraph.web import PRODUCT_TOKEN

Order = Literal["random", "breadth", "best"]
Reach = Literal["folder", "host", "domain", "any"]
Remembered = Literal["scope", "depth", "exclude", "delay", "nofollow", "login"]

DEFAULT_DELAY = 0.25
USER_AGENT = f"{PRODUCT_TOKEN}/{__version__} (link graph crawler)"


class Budget(NamedTuple):
    pages: int
    more: bool = False  # on top of those stored, rather than in total


@dataclass(frozen=True, kw_only=True)
class Options:
    # The database remembers these; None or nothing leaves them as they were.
    scope: Reach | None = None
    depth: int | None = None
    exclude: Sequence[str] = ()
    delay: float | None = None
    obey_nofollow: bool = False
    forget: Sequence[Remembered] = ()

    order: Order = "random"
    seed: int | None = None
    per_host: int = 2
    time_limit: float = 3600
    timeout: float = 30
    retries: int = 2
    ignore_robots: bool = False

    sitemap: bool = False
    base_url: str | None = None
    refresh: bool = False
    retry_errors: bool = False
    keep_html: bool = True

    headers: Mapping[str, str] = field(default_factory=dict, repr=False)
    auth: str | None = field(default=None, repr=False)
    user_agent: str = USER_AGENT
    ca_file: str | None = None
    insecure: bool = False

    processes: int | None = None
    cluster: str | None = None

    def __post_init__(self) -> None:
        for name in ("exclude", "forget"):
            if isinstance(text := getattr(self, name), str):
                object.__setattr__(self, name, (text,))
        _choose("order", self.order, Order)
        _choose("scope", self.scope or "folder", Reach)
        for name in self.forget:
            _choose("forget", name, Remembered)
        least = {"per_host": 1, "processes": 1, "timeout": 0.001}
        for name in ("depth", "delay", "time_limit", "retries", *least):
            value = getattr(self, name)
            if value is not None and not least.get(name, 0) <= value < math.inf:
                raise UsageError(f"{name} must be {least.get(name, 0)} or more, not {value}.")


def _choose(name: str, value: str, choices: object) -> None:
    if value not in get_args(choices):
        raise UsageError(f"{name} must be one of {', '.join(get_args(choices))}, not {value!r}.")
