"""Telling whether two answers are the same, and whether a page is still the one that is stored."""

from enum import IntEnum, auto
from typing import NamedTuple
from urllib.parse import unquote

from linkgraph.crawl.scope import Scope
from linkgraph.store.ledger import Known, Ledger
from linkgraph.store.reading import stored_html
from linkgraph.store.schema import OFF_SITE, State
from linkgraph.web.messages import GONE, PERMANENT, Outcome, Reading, Visit
from linkgraph.web.urls import origin_of, target_of

_LINKS_KEPT = 0.8  # the share of its links that a page keeps through a change of template


class Form(IntEnum):
    PAGE = auto()
    MOVED = auto()  # for good
    DIVERTED = auto()  # for now
    GONE = auto()
    REFUSED = auto()
    FAILED = auto()
    FILE = auto()


class Gist(NamedTuple):
    """An answer, less what varies from one request to the next."""

    form: Form
    detail: object = None
    variant: object = None  # pages with the same words and other links

    @property
    def family(self) -> object:
        return self[:2]


class Gists:
    def __init__(self, ledger: Ledger, scope: Scope, has_login: bool) -> None:
        self._ledger, self._scope, self._has_login = ledger, scope, has_login

    def of(self, url: str, visit: Visit) -> Gist | None:
        """None for an answer that is not the site's own word on the URL."""
        if visit.content:
            return self._of_page(visit.content.reading)
        if visit.location:
            return self._of_redirect(url, visit.location, visit.status in PERMANENT)
        match visit.outcome:
            case Outcome.UNCHANGED:
                return Gist(Form.PAGE, url)
            case Outcome.FILE:
                return Gist(Form.FILE)
            case Outcome.FAILED if visit.status in GONE:
                return Gist(Form.GONE)
            case Outcome.FAILED if visit.status:
                return Gist(
                    Form.REFUSED if visit.status in (401, 403) else Form.FAILED, visit.error
                )
        return None

    def stored(self, page_id: int) -> Gist:
        """A stored page's gist. Without its HTML, the title and the number of links have to do."""
        if reading := self._read_stored(page_id):
            return self._of_page(reading)
        page = self._ledger.one(page_id)
        return Gist(Form.PAGE, (page.title, page.outgoing_links))

    def is_as_before(self, page: Known, visit: Visit) -> bool:
        if visit.content:
            return visit.content.digest == page.digest
        if visit.location and page.redirect_to:
            return visit.location == self._ledger.one(page.redirect_to).url
        same = {State.FILE: Outcome.FILE, State.ERROR: Outcome.FAILED}.get(State(page.state))
        return visit.outcome in (Outcome.UNCHANGED, same)

    def resembles(self, page_id: int, visit: Visit) -> bool:
        """Whether an answer has the stored page's title and headings, and most of its links."""
        if visit.content is None:
            return False
        now, before = visit.content.reading, self._read_stored(page_id)
        if before is None:
            page = self._ledger.one(page_id)
            return now.title == page.title and len(now.links) >= _LINKS_KEPT * page.outgoing_links
        kept = len(set(before.links).intersection(now.links)) >= _LINKS_KEPT * len(before.links)
        old, new = before.fingerprint, now.fingerprint
        return old.words == new.words and (kept or old.links == new.links)

    def _of_page(self, reading: Reading) -> Gist:
        """A login form often sits among links that differ from page to page."""
        words, links = reading.fingerprint
        return Gist(Form.PAGE, words, None if self._has_login else links)

    def _of_redirect(self, url: str, location: str, is_permanent: bool) -> Gist:
        address, _, query = location.partition("?")
        if location == url or (address == url.partition("?")[0] and not is_permanent):
            return Gist(Form.DIVERTED, "themselves")
        if not is_permanent:
            is_off_site = self._scope.judge(address) == OFF_SITE
            return Gist(Form.DIVERTED, origin_of(address) if is_off_site else address)
        # `/view?id=7` may be a page's own new URL, but `/login?next=/its/path` is not, nor a
        # query that another host makes up.
        is_quoted = unquote(target_of(url)) in unquote(query)
        is_parked = origin_of(address) != origin_of(url) and query != url.partition("?")[2]
        return Gist(Form.MOVED, address if is_quoted or is_parked else location)

    def _read_stored(self, page_id: int) -> Reading | None:
        from linkgraph.web.page import read_page  # the coordinator seldom needs the parser

        for html in stored_html(self._ledger.db, [page_id]):
            reading = read_page(html.url, html.body, html.content_type)
            return None if isinstance(reading, str) else reading
        return None


def in_words(visit: Visit, gist: Gist) -> str:
    if visit.content:
        title = visit.content.reading.title
        return f'the same page, titled "{title:.80}"' if title else "the same page"
    if visit.location:
        is_to_itself = gist.detail == "themselves"
        return f"a redirect to {'themselves' if is_to_itself else visit.location.partition('?')[0]}"
    return visit.error or "something that is not HTML"
