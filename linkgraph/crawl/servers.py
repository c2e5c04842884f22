"""What a run learns about one server: its robots.txt, and whether it is up. No I/O, and no clock.

An outage must never burn the queue into errors. So when a page has no tries left, or several fail
in a row, they become suspects, and the server is pinged for something that worked before. If that
works, the faults are the pages' own. If not, they cost the pages nothing.
"""

from linkgraph.crawl.frontier import Aim, Job
from linkgraph.crawl.options import Options
from linkgraph.web.messages import Outcome, Visit
from linkgraph.web.robots import Robots

_ROBOTS_LIFE_SECONDS = 24 * 3600
_FAILURES_THAT_SUGGEST_AN_OUTAGE = 5
_OUTAGE_STATUSES = (502, 503, 504)


class Server:
    """Only its own methods change it."""

    def __init__(self, origin: str, options: Options, stored_url: str | None = None) -> None:
        """`stored_url` is a page that an earlier run fetched from it."""
        self.origin, self.robots_url = origin, f"{origin}/robots.txt"
        self._options = options
        self.closed: Visit | None = None  # why nothing more is asked of it in this run
        self.refusal: Visit | None = None  # the error that each of its pages gets, with no request
        self.is_established = stored_url is not None
        self.has_answered = False  # with a page, in this run
        self.robots = Robots("", options.user_agent)
        self._robots_expire = float("-inf")
        self._awaiting_robots: list[Job] = []
        self._good_url = stored_url
        self._failing: set[str] = set()  # the URLs that failed since the last good one
        self._suspects: list[tuple[Job, Visit]] = []

    def close(self, why: Visit) -> None:
        self.closed = why

    @property
    def has_worked(self) -> bool:
        return self._good_url is not None

    def refuse_all(self, why: Visit) -> None:
        self.refusal = why._replace(outcome=Outcome.FAILED)

    # robots.txt

    def knows_robots(self, now: float) -> bool:
        return now < self._robots_expire

    def await_robots(self, job: Job) -> Job | None:
        """Keep a job until `read_robots`. The first one to wait brings the job that fetches it."""
        self._awaiting_robots.append(job)
        return Job(Aim.ROBOTS, self.robots_url) if len(self._awaiting_robots) == 1 else None

    def read_robots(self, visit: Visit, now: float) -> list[Job]:
        """Return the jobs that waited. After a 4xx or endless redirects there are no rules."""
        self.robots = Robots(visit.robots or "", self._options.user_agent)
        self._robots_expire = now + _ROBOTS_LIFE_SECONDS
        jobs, self._awaiting_robots = self._awaiting_robots, []
        return jobs

    def allows(self, url: str) -> bool:
        return self._options.ignore_robots or self.robots.allows(url)

    # Outages

    def answered(self, url: str) -> None:
        """A page got an answer that another try would not change."""
        self._good_url, self.has_answered = url, True
        self._failing.clear()

    def is_suspect(self, job: Job, is_start: bool) -> bool:
        """A page has met a passing fault. True if that may be the server's, rather than its own."""
        others_worked_meanwhile = job.faults > 1 and job.url not in self._failing
        self._failing.add(job.url)
        if is_start and not self.has_worked:  # there is nothing to ping, and no queue to burn
            return False
        is_spent = job.faults > self._options.retries
        return (is_spent and not others_worked_meanwhile) or self._many_fail or bool(self._suspects)

    def await_ping(self, job: Job, visit: Visit) -> Job | None:
        """Keep a suspect until `pinged`. The first one to wait brings the ping."""
        self._suspects.append((job, visit))
        if len(self._suspects) > 1:
            return None
        # robots.txt is the lightest thing to ask for, but it can outlive the site behind it.
        url = self._good_url
        is_needed = (
            self._many_fail or visit.status in _OUTAGE_STATUSES or self._options.ignore_robots
        )
        if is_needed and url and url not in self._failing and self.allows(url):
            return Job(Aim.PING, url)
        return Job(Aim.PING, self.robots_url)

    def pinged(self) -> list[tuple[Job, Visit]]:
        """Return the suspects, each with its last fault."""
        if self._many_fail:
            self._failing.clear()
        suspects, self._suspects = self._suspects, []
        return suspects

    @property
    def _many_fail(self) -> bool:
        return len(self._failing) >= _FAILURES_THAT_SUGGEST_AN_OUTAGE


def robots_trouble(visit: Visit) -> Visit | None:
    """Why this answer for robots.txt means that nothing may be fetched, if it does."""
    status = visit.status or 0
    unreadable = visit.outcome is Outcome.FAILED and (status >= 500 or 200 <= status < 300)
    if not (visit.outcome.is_temporary or unreadable):
        return None
    cause = f"its robots.txt cannot be read ({visit.error}), so nothing may be fetched"
    advice = "; if the site is your own, use --ignore-robots" if status else ""
    return visit._replace(error=cause + advice)
