"""Fetching each server's robots.txt before anything else, and acting on it."""

import time
from collections.abc import Callable

from linkgraph.crawl.dispatch import Dispatcher
from linkgraph.crawl.errands import Errand
from linkgraph.crawl.options import Options
from linkgraph.crawl.origins import Origin
from linkgraph.web import limits
from linkgraph.web.messages import Outcome, Purpose, Visit
from linkgraph.web.robots import Robots

_CACHE_SECONDS = 24 * 3600


class Permission:
    def __init__(
        self, dispatcher: Dispatcher, options: Options, distrust: Callable[[Origin, Visit], None]
    ) -> None:
        self._dispatcher, self._options, self._distrust = dispatcher, options, distrust

    def allows(self, origin: Origin, url: str) -> bool | None:
        """Whether a URL may be requested; None if robots.txt is now being fetched to find out."""
        if self._options.ignore_robots:
            return True
        if origin.robots and time.monotonic() < origin.robots_expire:
            return origin.robots.allows(url)
        self.after_robots(origin, lambda: None)
        return None

    def after_robots(self, origin: Origin, action: Callable[[], None]) -> None:
        """Do something once robots.txt has been read, or given up on."""
        if time.monotonic() < origin.robots_expire:
            action()
            return
        origin.awaiting_robots.append(action)
        if len(origin.awaiting_robots) == 1:
            self._dispatcher.frontier.pause(origin.host, +1)
            self._dispatcher.add_errand(
                Errand(
                    f"{origin.url}/robots.txt",
                    Purpose.ROBOTS,
                    lambda visit: self._read(origin, visit),
                    self._options.retries,
                    limits.ROBOTS_REDIRECT_HOPS,
                )
            )

    def _read(self, origin: Origin, visit: Visit) -> None:
        # A 4xx, or a redirect that never arrives, means that there are no rules.
        origin.robots = Robots(visit.robots or "", self._options.user_agent)
        origin.robots_expire = time.monotonic() + _CACHE_SECONDS
        if not self._options.ignore_robots:
            self._obey(origin, origin.robots, visit)
        self._dispatcher.frontier.pause(origin.host, -1)
        actions, origin.awaiting_robots = origin.awaiting_robots, []
        for action in actions:
            action()

    def _obey(self, origin: Origin, robots: Robots, visit: Visit) -> None:
        status = visit.status or 0
        unreadable = visit.outcome is Outcome.FAILED and (status >= 500 or 200 <= status < 300)
        if visit.outcome is Outcome.UNTRUSTED:
            self._distrust(origin, visit)
        elif visit.outcome.may_pass or unreadable:
            cause = f"its robots.txt cannot be read ({visit.error}), so nothing may be fetched"
            if status:
                cause += "; if the site is your own, use --ignore-robots"
            self._dispatcher.close(origin, visit._replace(error=cause))
        elif self._dispatcher.can_wait(origin, robots.crawl_delay, "Crawl-delay in robots.txt"):
            origin.host.delay = max(origin.host.delay, robots.crawl_delay)
