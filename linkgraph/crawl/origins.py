"""What a run learns about one server."""

from collections.abc import Callable
from dataclasses import dataclass, field

from linkgraph.crawl.frontier import Host
from linkgraph.store.ledger import Known
from linkgraph.web.messages import Visit
from linkgraph.web.robots import Robots


@dataclass(slots=True, eq=False)
class Origin:
    url: str  # scheme://host
    host: Host
    guarded: bool
    closed: Visit | None = None  # why nothing more is asked of it
    refusal: Visit | None = None  # the error that each of its pages gets, with no request

    robots: Robots | None = None
    robots_expire: float = 0
    awaiting_robots: list[Callable[[], None]] = field(default_factory=list)

    last_good_url: str | None = None
    failing: set[str] = field(default_factory=set)  # the URLs that failed since the last good one
    suspects: list[tuple[Known, Visit]] = field(default_factory=list)  # awaiting a check on it
