"""What each finished visit means for the database."""

from linkgraph.crawl.backlog import Backlog
from linkgraph.crawl.commits import Commits
from linkgraph.crawl.links import Sorter
from linkgraph.crawl.prepare import Plan
from linkgraph.crawl.redirects import Redirects
from linkgraph.crawl.report import Report, StoredPage
from linkgraph.progress import Progress
from linkgraph.store.ledger import Known, Ledger, Rejection
from linkgraph.store.schema import State
from linkgraph.web.messages import Content, Outcome, Visit

_STATES = {Outcome.FILE: State.FILE, Outcome.BLOCKED: State.BLOCKED}
_GONE = (404, 410)


class Recorder:
    def __init__(
        self,
        ledger: Ledger,
        plan: Plan,
        sorter: Sorter,
        backlog: Backlog,
        commits: Commits,
        progress: Progress,
    ) -> None:
        self._ledger, self._starts, self._sorter = ledger, plan.starts, sorter
        self._backlog, self._commits, self._progress = backlog, commits, progress
        self._redirects = Redirects(ledger, plan, sorter, backlog)
        self.report = Report()

    def record(self, page: Known, visit: Visit, has_room: bool) -> None:
        if page.state != State.QUEUED:
            page = self._ledger.one(page.id)  # a twin or a loop may have changed it meanwhile
        is_start = page.id in self._starts.passing_through
        if visit.content and page.state != State.FETCHED and not has_room:
            self._ledger.store_other(page, State.QUEUED)  # a revisit found a new page
        elif visit.content:
            self._record_page(page, visit.status, visit.content, is_start)
        elif visit.location:
            self.report.changed += page.state == State.FETCHED
            self._redirects.store(page, visit.status, visit.location)
        elif visit.outcome is Outcome.UNCHANGED:
            self.report.unchanged += 1
            self._ledger.mark_current(page)
        elif _is_worth_keeping(page, visit):
            self.report.kept += page.state == State.FETCHED
            self._ledger.mark_current(page)
        else:
            state = _STATES.get(visit.outcome, State.ERROR)
            self.report.gone += page.state == State.FETCHED
            self._ledger.store_other(page, state, visit.status, visit.error)
            if state is State.ERROR:
                self._commits.pages.append(StoredPage(page.id, page.url, visit.error))
        if is_start:
            self._starts.visited(page.id)

    def _record_page(
        self, page: Known, status: int | None, content: Content, is_start: bool
    ) -> None:
        if is_start:
            self._starts.arrived(page.id)
            if content.reading.has_scripts and not content.reading.links:
                self._progress.note(
                    f"{page.url} has scripts but no links. It may need JavaScript, which "
                    "linkgraph does not run. Try --sitemap, or crawl a pre-rendered build."
                )
        if self._redirects.fold_twins(page, content.digest):
            return
        if content.zstd is None and page.has_html and page.digest == content.digest:
            self.report.unchanged += 1  # --no-html adds none, but takes none away
            self._ledger.mark_current(page)
            return
        self._store(page, status, content)
        if page.digest == content.digest:
            self.report.unchanged += 1
            return
        if page.state == State.FETCHED:
            self.report.changed += 1
        else:
            self.report.stored += 1
        self._commits.pages.append(StoredPage(page.id, page.url))

    def _store(self, page: Known, status: int | None, content: Content) -> None:
        rejections: list[Rejection] = []
        urls, flagged = content.reading.links, set()
        if content.reading.nofollow:
            flagged = self._sorter.sort(
                [u for u in urls if u in content.reading.nofollow], True, rejections
            )
            urls = [url for url in urls if url not in content.reading.nofollow]
        followed = self._sorter.sort(urls, False, rejections)
        plain, nofollow = sorted(followed - {page.id}), sorted(flagged - followed - {page.id})
        self._ledger.store_page(page, status, content, plain, nofollow)
        self._backlog.linked(page.id, plain + nofollow)
        self.report.links_seen += content.reading.links_seen
        self.report.links_distinct += len(plain) + len(nofollow)
        if rejections:
            self._ledger.reject(page.id, rejections)
            self.report.links_rejected.update([each.reason for each in rejections])


def _is_worth_keeping(page: Known, visit: Visit) -> bool:
    """A revisit that fails says nothing of what is stored, unless the server calls it gone."""
    was_good = page.state in (State.FETCHED, State.REDIRECT, State.FILE)
    return was_good and visit.outcome is not Outcome.FILE and visit.status not in _GONE
