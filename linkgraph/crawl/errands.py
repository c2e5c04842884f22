"""Requests that are not for pages."""

from collections.abc import Callable
from dataclasses import dataclass

from linkgraph.web.messages import Purpose, Visit


@dataclass(slots=True)
class Errand:
    """robots.txt, a sitemap, or a check on a host. It waits its turn like any page."""

    url: str
    purpose: Purpose
    on_end: Callable[[Visit], None]
    retries: int
    hops_left: int = 0
    faults: int = 0
