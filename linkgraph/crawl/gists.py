"""Comparing answers for likeness.py: with each other, and with the pages that are stored.

`Gists` says what an answer amounts to. `OwnAnswers` notices when pages that differed give the same.
"""

from collections import Counter
from collections.abc import Collection
from enum import IntEnum, auto
from functools import lru_cache
from typing import NamedTuple
from urllib.parse import unquote

from linkgraph.crawl.scope import Scope
from linkgraph.store.ledger import Known, Ledger
from linkgraph.store.reading import StoredHtml, stored_html
from linkgraph.store.schema import OFF_SITE, State
from linkgraph.web.messages import GONE, PERMANENT, Outcome, Reading, Visit
from linkgraph.web.urls import origin_of, target_of, without_index_file
lazy from linkgraph.web.page.reading import read_page

_READINGS_KEPT, _VARIANTS_KEPT, _SHARED_KEPT = 256, 2000, 10_000
_WINDOW = 50  # an own answer waits for this many more
_ALIKE = 4  # fewer pages than this that are the same may be one page under several URLs
_TITLES_LOST = 3  # so many titles that become one are one answer, whatever the links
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
    detail: object = None  # for a page, its title and headings
    variant: object = None  # for a page, its links

    @property
    def family(self) -> object:
        """What it has in common with the pages that differ from it only in their links."""
        return self[:2]


_TO_ITSELF = Gist(Form.DIVERTED)


class Answer(NamedTuple):
    page: Known
    visit: Visit
    gist: Gist
    arrived: float

    @property
    def is_for_stored_page(self) -> bool:
        return self.page.state == State.FETCHED

    @property
    def is_new_page(self) -> bool:
        """Such a page is recorded at once, since taking it back loses nothing."""
        return self.visit.content is not None and self.page.state == State.QUEUED


class Gists:
    def __init__(self, ledger: Ledger, scope: Scope) -> None:
        self._ledger, self._scope = ledger, scope
        self._variants: dict[int, int] = {}
        self._reading_of = lru_cache(_READINGS_KEPT)(self._read_stored)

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

    def stored(self, page: Known) -> Gist:
        """A stored page's gist. Without its HTML, the title and the number of links have to do."""
        reading = self._reading_of(page)
        return (
            self._of_page(reading) if reading else Gist(Form.PAGE, page.title, page.outgoing_links)
        )

    def is_as_before(self, page: Known, visit: Visit) -> bool:
        if visit.content and page.is_copy:
            return visit.content.reading.title == self._ledger.chain_from(page.id)[-1].title
        if visit.content:
            return visit.content.digest == page.digest
        if visit.location and page.state == State.REDIRECT:
            before = self._ledger.redirect_target(page) or ""
            return visit.location.partition("?")[0] == before.partition("?")[0]
        same = {State.FILE: Outcome.FILE, State.ERROR: Outcome.FAILED}.get(State(page.state))
        return visit.outcome in (Outcome.UNCHANGED, same)

    def resembles(self, page: Known, visit: Visit) -> bool:
        """Whether an answer has the stored page's title and headings, and most of its links."""
        if visit.content is None:
            return False
        now, before = visit.content.reading, self._reading_of(page)
        if before is None:
            return now.title == page.title and len(now.links) >= _LINKS_KEPT * page.outgoing_links
        old, new = before.fingerprint, now.fingerprint
        return old.words == new.words and (old.links == new.links or _keeps_links(before, now))

    def keeps_its_links(self, page: Known, visit: Visit) -> bool | None:
        """Whether an answer has most of the stored page's links. None if none of those is known."""
        before = self._reading_of(page)
        if not (before and before.links and visit.content):
            return None
        return _keeps_links(before, visit.content.reading)

    def is_recognisable(self, page: Known, visit: Visit, *, is_alone: bool = True) -> bool:
        """Whether an answer has the stored page's links. If it is alone, the title will do."""
        if is_alone and visit.content and visit.content.reading.title == page.title:
            return True
        return bool(self.keeps_its_links(page, visit)) or self.resembles(page, visit)

    def _of_page(self, reading: Reading) -> Gist:
        """Recent pages are one variant if their links agree, with or without those to themselves.

        A holding page may link to whatever URL was asked for, or have a menu that happens to.
        """
        if len(self._variants) > _VARIANTS_KEPT:
            self._variants.clear()
        words, links, other_links = reading.fingerprint
        variant = self._variants.get(links) or self._variants.get(other_links) or links
        self._variants[links] = self._variants[other_links] = variant
        return Gist(Form.PAGE, words, variant)

    def _of_redirect(self, url: str, location: str, is_permanent: bool) -> Gist:
        address, _, query = location.partition("?")
        if location == url or (address == url.partition("?")[0] and not is_permanent):
            return _TO_ITSELF
        if not is_permanent:
            is_off_site = self._scope.judge(address) == OFF_SITE
            return Gist(Form.DIVERTED, origin_of(address) if is_off_site else address)
        # `/view?id=7` may be a page's own new URL, but `/login?next=/its/path` is not, nor a
        # query that another host makes up.
        is_quoted = unquote(target_of(url)) in unquote(query)
        is_parked = origin_of(address) != origin_of(url) and query != url.partition("?")[2]
        return Gist(Form.MOVED, address if is_quoted or is_parked else location)

    def _read_stored(self, page: Known) -> Reading | None:
        return next(map(reading_of, stored_html(self._ledger.db, [page.id])), None)


class OwnAnswers:
    """The latest answers that each seem to be their URL's own, until another URL gives the same."""

    def __init__(self, gists: Gists, has_login: bool) -> None:
        self._gists, self._has_login = gists, has_login
        self._answers: dict[int, Answer] = {}  # by page id, oldest first
        self._by_family: dict[object, list[Answer]] = {}
        self._shared: set[object] = set()  # gists, and whole families

    @property
    def answers(self) -> Collection[Answer]:
        return self._answers.values()

    def changes(self) -> list[Answer]:
        """Those that are not recorded yet."""
        return [answer for answer in self.answers if not answer.is_new_page]

    def has(self, gist: Gist) -> bool:
        kin = self._by_family.get(gist.family)
        return kin is not None and any(each.gist == gist for each in kin)

    def is_shared(self, gist: Gist) -> bool:
        return gist in self._shared or gist.family in self._shared

    def add(self, answer: Answer) -> list[Answer]:
        """Return the oldest, if it has waited long enough."""
        if answer.page.id in self._answers:
            self.remove([self._answers[answer.page.id]])
        self._answers[answer.page.id] = answer
        self._by_family.setdefault(answer.gist.family, []).append(answer)
        return [next(iter(self.answers))] if len(self._answers) > _WINDOW else []

    def remove(self, answers: list[Answer]) -> None:
        for answer in answers:
            del self._answers[answer.page.id]
            if len(kin := self._by_family.pop(family := answer.gist.family)) > 1:
                self._by_family[family] = [each for each in kin if each is not answer]

    def shared_with(self, answer: Answer) -> list[Answer]:
        """If pages that used to differ now give this answer: take those out, and add it to them."""
        kin = self._by_family.get(answer.gist.family, [])
        if kin and (shared := self._what_is_shared(answer, kin)):
            if len(self._shared) > _SHARED_KEPT:
                self._shared.clear()
            self._shared.add(shared)
        if not (self._shared and self.is_shared(answer.gist)):
            return []
        earlier = [each for each in kin if self.is_shared(each.gist) or each.is_new_page]
        self.remove(earlier)
        return [*earlier, answer]

    def _what_is_shared(self, answer: Answer, kin: list[Answer]) -> object:
        gist, stored, url = answer.gist, self._gists.stored, without_index_file(answer.page.url)
        kin = [each for each in kin if without_index_file(each.page.url) != url]
        same = [each for each in kin if each.gist == gist]
        if not answer.is_for_stored_page or gist.form is Form.DIVERTED:
            # A login form often sits among links that differ from page to page.
            return gist.family if kin and self._has_login else gist if same else None
        old = [stored(each.page).family for each in (answer, *kin) if each.is_for_stored_page]
        if len(set(old)) >= _TITLES_LOST:
            return gist.family
        before = stored(answer.page)
        if any(each.is_for_stored_page and stored(each.page) != before for each in same):
            return gist
        # Pages that always were alike differ in their text, and a new template keeps their links.
        is_bare = self._gists.keeps_its_links(answer.page, answer.visit) is False
        return gist if is_bare and len(same) >= _ALIKE else None

    def recognisable(self) -> list[Answer]:
        """The changes that are still the pages that were stored."""
        times = Counter(each.gist for each in self.changes())
        return [
            each
            for each in self.changes()
            if self._gists.is_recognisable(each.page, each.visit, is_alone=times[each.gist] == 1)
        ]


def reading_of(html: StoredHtml, *, with_substance: bool = False) -> Reading | None:
    """What a visit would read in a stored page, unless that is a redirect."""
    reading = read_page(html.url, html.body, html.content_type, with_substance=with_substance)
    return reading if isinstance(reading, Reading) else None


def _keeps_links(before: Reading, now: Reading) -> bool:
    return len(set(before.links).intersection(now.links)) >= _LINKS_KEPT * len(before.links)


def in_words(answer: Answer) -> str:
    visit = answer.visit
    if visit.content:
        title = visit.content.reading.title
        return f'the same page, titled "{title:.80}"' if title else "the same page"
    if visit.location:
        target = "themselves" if answer.gist == _TO_ITSELF else visit.location.partition("?")[0]
        return f"a redirect to {target}"
    return visit.error or "something that is not HTML"
