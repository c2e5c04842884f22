"""The start URLs, and the webs that follow from where they lead."""

import re
from collections import Counter
from collections.abc import Iterator
from dataclasses import dataclass

from linkgraph.crawl.scope import Scope
from linkgraph.progress import Progress
from linkgraph.store.database import write_setting
from linkgraph.store.ledger import Known, Ledger
from linkgraph.store.reading import StoredStart, stored_starts, web_urls
from linkgraph.store.schema import State
from linkgraph.web.messages import PERMANENT
from linkgraph.web.urls import enclosing_folders, folder_of, origin_of, target_of, without_twin

# `/docs` may yet turn out to be a folder; these cannot.
_names_its_folder = re.compile(r"(/|\.(?:x?html?|php|aspx?|jsp))(\?|$)", re.IGNORECASE).search


@dataclass
class Start:
    row: StoredStart
    url: str
    landing: Known  # the end of its redirects so far
    is_new: bool  # in this run
    web: str | None = None  # None until it is clear which folder is meant


class Webs:
    """Keeps the Webs table and the scope in step with the stored redirects of the start URLs.

    A new web follows any redirect. One that has pages moves only on a permanent one.
    """

    def __init__(self, ledger: Ledger, scope: Scope, progress: Progress) -> None:
        self._ledger, self._scope, self._progress = ledger, scope, progress
        self.starts: dict[int, Start] = {}  # by page id
        self.starts_by_page: dict[int, set[int]] = {}  # the starts that lead through a page
        self.changes = 0
        self._users: Counter[str] = Counter()
        self._webs = set(web_urls(ledger.db))
        for web in self._webs:
            scope.add_web(web)
        for row in stored_starts(ledger.db):
            self._track(row, is_new=False)

    def add_start(self, url: str, web: str, network: str | None, folder: str | None) -> Start:
        page_id = self._ledger.find_or_rename(url) or self._ledger.add(url)
        if before := self.starts.get(page_id):
            web, network = web if folder else before.row.web, network or before.row.network
        else:
            self._note_change()
        row = StoredStart(page_id, web, network, folder)
        self._ledger.save_start(row)
        return self._track(row, is_new=True)

    def arrived(self, page_id: int) -> None:
        """A page on a start's way turned out to be HTML; call this before judging its links."""
        for start in self._through(page_id):
            self._follow(start, stop_at=page_id)
            if start.web not in (start.row.web, start.url + "/"):
                self._progress.aside(
                    f"{start.url} redirects to {start.landing.url}, so the web is {start.web}"
                )

    def visited(self, page_id: int) -> None:
        """What is stored for a page on a start's way has changed."""
        for start in self._through(page_id):
            self._follow(start)

    def is_new_start(self, page: Known) -> bool:
        return page.state == State.QUEUED and any(each.is_new for each in self._through(page.id))

    def moves_a_web(self, page: Known) -> bool:
        """Whether a web goes where this page redirects. A folder's stays where it is."""
        return any(not start.row.folder for start in self._through(page.id))

    def refuses_move(self, page: Known, status: int | None, location: str) -> bool:
        """Whether this redirect leads a start out of a web that will not follow it."""
        return any(
            start.web and self._stays(start, start.web, page.url, status, location)
            for start in self._through(page.id)
        )

    def _through(self, page_id: int) -> Iterator[Start]:
        return map(self.starts.__getitem__, list(self.starts_by_page.get(page_id, ())))

    def _track(self, row: StoredStart, *, is_new: bool) -> Start:
        page = self._ledger.one(row.page_id)
        start = self.starts.setdefault(row.page_id, Start(row, page.url, page, is_new))
        start.row = row
        self._follow(start)
        return start

    def _follow(self, start: Start, stop_at: int | None = None) -> None:
        first, *hops = self._ledger.chain_from(start.row.page_id)
        web, start.landing, stays = start.row.web, first, bool(start.row.folder)
        self.starts_by_page.setdefault(first.id, set()).add(first.id)
        for page in hops:
            last = start.landing
            if last.id == stop_at:
                break
            stays = stays or self._stays(start, web, last.url, last.status, page.url)
            web = web if stays else web_after_redirect(web, last.url, page.url)
            start.landing = page
            self.starts_by_page.setdefault(page.id, set()).add(first.id)
        has_arrived = start.landing.id == stop_at or start.landing.state == State.FETCHED
        is_clear = has_arrived or stays or _names_its_folder(start.landing.url)
        self._move(start, web if is_clear else None)

    def _stays(self, start: Start, web: str, source: str, status: int | None, target: str) -> bool:
        if status in PERMANENT or start.is_new or start.row.folder:
            return False
        moved = web_after_redirect(web, source, target)
        is_elsewhere = moved not in self._webs and without_twin(moved) != without_twin(web)
        return is_elsewhere and web in self._webs and any(self._ledger.fetched_under(web))

    def _move(self, start: Start, web: str | None) -> None:
        old, start.web = start.web, web
        if web is not None:
            self._users[web] += 1
            if web not in self._webs:
                self._webs.add(web)
                self._scope.add_web(web)
                self._ledger.add_web(web)
                self._note_change()
        if old is not None:
            self._users[old] -= 1
            if not self._users[old] and not any(self._ledger.fetched_under(old)):
                self._webs.remove(old)
                self._scope.remove_web(old)
                self._ledger.remove_web(old)

    def _note_change(self) -> None:
        """Rejected links may be in scope now. The database says so too, in case of a crash."""
        self.changes += 1
        write_setting(self._ledger.db, "rejudge", True)


def web_after_redirect(web: str, source: str, target: str) -> str:
    """Where a web lies once its start URL has taken one hop."""
    as_folder = without_twin(source).partition("#")[0].partition("?")[0] + "/"
    if without_twin(target).startswith(as_folder):  # /docs → /docs/
        return origin_of(target) + as_folder[as_folder.index("/") :]
    if without_twin(web) in enclosing_folders(target):  # to a twin, or within the web
        return origin_of(target) + target_of(web)
    return folder_of(target)
