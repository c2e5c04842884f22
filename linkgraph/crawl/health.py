"""Telling a page's fault from its server's, so that an outage never burns the queue into errors.

A page that meets a passing fault is tried again after a back-off. When it has no tries left, or
several pages fail in a row, the server itself is asked for something that worked before. If that
works, the faults are the pages' own. If not, they cost the pages nothing, and the server is left.
"""

from collections import Counter
from collections.abc import Callable

from linkgraph.crawl.dispatch import Dispatcher
from linkgraph.crawl.errands import Errand
from linkgraph.crawl.options import Options
from linkgraph.crawl.origins import Origin
from linkgraph.crawl.scope import Scope
from linkgraph.store.ledger import Known, Ledger
from linkgraph.web.messages import Outcome, Purpose, Visit

_FAILURES_THAT_SUGGEST_AN_OUTAGE = 5
_EXTRA_CHECKS = 3
_OUTAGE_STATUSES = (502, 503, 504)


class Health:
    def __init__(
        self,
        dispatcher: Dispatcher,
        ledger: Ledger,
        options: Options,
        scope: Scope,
        retry: Callable[[Origin, Known], None],
        settle: Callable[[Known, Visit], None],
    ) -> None:
        self._dispatcher, self._ledger, self._options = dispatcher, ledger, options
        self._scope, self._retry, self._settle = scope, retry, settle
        self.faults: Counter[int] = Counter()

    def answered(self, origin: Origin, page: Known, visit: Visit) -> None:
        """A page got an answer that another try would not change."""
        origin.last_good_url = page.url
        origin.host.good_in_a_row += 1
        origin.failing.clear()
        self.faults.pop(page.id, None)
        self._settle(page, visit)

    def faulted(self, origin: Origin, page: Known, visit: Visit, is_start: bool) -> None:
        origin.host.good_in_a_row = 0
        self.faults[page.id] += 1
        others_worked_meanwhile = self.faults[page.id] > 1 and page.url not in origin.failing
        origin.failing.add(page.url)
        in_doubt = self._is_spent(page) and not others_worked_meanwhile
        if is_start and not self._good_url(origin):  # nothing to ask for, and no queue to burn
            self._blame(origin, page, visit)
        elif in_doubt or origin.suspects or len(origin.failing) >= _FAILURES_THAT_SUGGEST_AN_OUTAGE:
            origin.suspects.append((page, visit))
            if len(origin.suspects) == 1:
                self._check(origin, visit)
        else:
            self._blame(origin, page, visit)

    def distrust(self, origin: Origin, visit: Visit) -> None:
        """A bad certificate or address fails a new server's pages, but not a known one's queue."""
        if self._good_url(origin):
            self._dispatcher.close(origin, visit)
        else:
            origin.refusal = visit._replace(outcome=Outcome.FAILED)

    def _blame(self, origin: Origin, page: Known, visit: Visit) -> None:
        if self._is_spent(page):
            del self.faults[page.id]
            self._settle(page, visit)
        else:
            self._dispatcher.later(self.faults[page.id], lambda: self._retry(origin, page))

    def _is_spent(self, page: Known) -> bool:
        return self.faults[page.id] > self._options.retries

    def _good_url(self, origin: Origin) -> str | None:
        return origin.last_good_url or self._ledger.a_fetched_url(f"{origin.url}/")

    def _url_to_check(self, origin: Origin, fault: Visit) -> str:
        """robots.txt is the lightest thing to ask for, but it can outlive the site behind it."""
        many = len(origin.failing) >= _FAILURES_THAT_SUGGEST_AN_OUTAGE
        if many or fault.status in _OUTAGE_STATUSES or self._options.ignore_robots:
            url = self._good_url(origin)
            robots = None if self._options.ignore_robots else origin.robots
            is_usable = url and url not in origin.failing and not self._scope.judge_anywhere(url)
            if url and is_usable and (robots is None or robots.allows(url)):
                return url
        return f"{origin.url}/robots.txt"

    def _check(self, origin: Origin, fault: Visit) -> None:
        errand = Errand(
            self._url_to_check(origin, fault),
            Purpose.STATUS,
            lambda visit: self._checked(origin, visit, had_outage=errand.faults > 0),
            self._options.retries + _EXTRA_CHECKS,
        )
        self._dispatcher.frontier.pause(origin.host, +1)
        self._dispatcher.add_errand(errand)

    def _checked(self, origin: Origin, check: Visit, had_outage: bool) -> None:
        self._dispatcher.frontier.pause(origin.host, -1)
        if check.outcome >= Outcome.PASSING:
            self._dispatcher.close(origin, check._replace(error=f"it is down ({check.error})"))
        if len(origin.failing) >= _FAILURES_THAT_SUGGEST_AN_OUTAGE:
            origin.failing.clear()
        suspects, origin.suspects = origin.suspects, []
        for page, visit in suspects:
            if had_outage or origin.closed:
                del self.faults[page.id]
                self._retry(origin, page)
            else:
                self._blame(origin, page, visit)
