"""The start URLs, and the webs that follow from where they lead."""

import re
from collections import Counter
from collections.abc import Iterator
from dataclasses import dataclass

from linkgraph.crawl.scope import Scope, enclosing_folders
from linkgraph.progress import Progress
from linkgraph.store import starts as stored
from linkgraph.store.database import write_setting
from linkgraph.store.ledger import Known, Ledger
from linkgraph.store.reading import StoredStart, stored_starts, web_urls
from linkgraph.store.schema import State
from linkgraph.web.urls import folder_of, origin_of, target_of, without_twin

# `/docs` may yet turn out to be a folder; these cannot.
_names_its_folder = re.compile(r"(/|\.(?:x?html?|php|aspx?|jsp))(\?|$)", re.IGNORECASE).search


@dataclass
class Start:
    row: StoredStart
    url: str
    landing: Known  # the end of its redirects so far
    web: str | None = None  # None until it is clear which folder is meant


class Starts:
    """Keeps Webs and the scope in step with the stored redirects of the start URLs."""

    def __init__(self, ledger: Ledger, scope: Scope, progress: Progress) -> None:
        self._ledger, self._scope, self._progress = ledger, scope, progress
        self._starts: dict[int, Start] = {}
        self._web_users: Counter[str] = Counter()
        self._webs = set(web_urls(ledger.db))
        self.passing_through: dict[int, set[int]] = {}  # the starts that lead through a page
        self.webs_changed = False
        for web in self._webs:
            scope.add_web(web)
        for row in stored_starts(ledger.db):
            self._track(row)

    def __iter__(self) -> Iterator[Start]:
        return iter(self._starts.values())

    def add(self, url: str, web: str, network: str | None, folder: str | None) -> Start:
        page_id = self._ledger.find(url) or self._ledger.add(url)
        if before := self._starts.get(page_id):
            web, network = web if folder else before.row.web, network or before.row.network
        else:
            self._note_change()
        row = StoredStart(page_id, web, network, folder)
        stored.save_start(self._ledger.db, row)
        return self._track(row)

    def arrived(self, page_id: int) -> None:
        """A page on a start's way turned out to be HTML; call this before judging its links."""
        for start_id in list(self.passing_through[page_id]):
            start = self._starts[start_id]
            self._follow(start, stop_at=page_id)
            if start.web not in (start.row.web, start.url + "/"):
                self._progress.note(
                    f"{start.url} redirects to {start.landing.url}, so the web is {start.web}"
                )

    def visited(self, page_id: int) -> None:
        """What is stored for a page on a start's way has changed."""
        for start_id in list(self.passing_through[page_id]):
            self._follow(self._starts[start_id])

    def _track(self, row: StoredStart) -> Start:
        page = self._ledger.one(row.page_id)
        start = self._starts.setdefault(row.page_id, Start(row, page.url, page))
        start.row = row
        self._follow(start)
        return start

    def _follow(self, start: Start, stop_at: int | None = None) -> None:
        chain = self._ledger.chain_from(start.row.page_id)
        web, start.landing = start.row.web, chain[0]
        for page in chain:
            self.passing_through.setdefault(page.id, set()).add(start.row.page_id)
            if page is not chain[0] and not start.row.folder:
                web = web_after_redirect(web, start.landing.url, page.url)
            start.landing = page
            if page.id == stop_at:
                break
        arrived = start.landing.id == stop_at or start.landing.state == State.FETCHED
        is_clear = arrived or start.row.folder or _names_its_folder(start.landing.url)
        self._move(start, web if is_clear else None)

    def _move(self, start: Start, web: str | None) -> None:
        old, start.web = start.web, web
        if web is not None:
            self._web_users[web] += 1
            if web not in self._webs:
                self._webs.add(web)
                self._scope.add_web(web)
                stored.add_web(self._ledger.db, web)
                self._note_change()
        if old is not None:
            self._web_users[old] -= 1
            if not self._web_users[old] and not self._ledger.a_fetched_url(old):
                self._webs.remove(old)
                self._scope.remove_web(old)
                stored.remove_web(self._ledger.db, old)

    def _note_change(self) -> None:
        """Rejected links may be in scope now. The database says so too, in case of a crash."""
        self.webs_changed = True
        write_setting(self._ledger.db, "rejudge", True)


def web_after_redirect(web: str, source: str, target: str) -> str:
    """Where a web lies once its start URL has taken one hop."""
    as_folder = without_twin(source).partition("?")[0] + "/"
    if without_twin(target).startswith(as_folder):  # /docs → /docs/
        return origin_of(target) + as_folder[as_folder.index("/") :]
    if without_twin(web) in enclosing_folders(target):  # to a twin, or within the web
        return origin_of(target) + target_of(web)
    return folder_of(target)
