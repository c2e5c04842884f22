"""Patterns of URLs that a site can make up without end: filters, calendars, a wiki's tools.

A page is *barren* if it offers no text, picture or way out that the crawl has not seen already.
It is *worthless* as well if it is marked `noindex`, or is one of several alike but for numbers.

- A pattern **waits** until the rest is done if it keeps giving copies, `noindex` pages, or barren
  views (see `is_view`).
- It is **cut off** after a long run of those with nothing new, or a long chain of barren pages.

Even then, a URL is fetched if a good page links to it, so only what a trap feeds itself is lost.
This module does no I/O; `store/sweeps.py` moves what is cut off to Rejected.
"""

from array import array
from collections.abc import Container, Iterable, Iterator
from dataclasses import dataclass, field
from itertools import islice, takewhile

from linkgraph.crawl.pools import Column
from linkgraph.store.schema import TRAP
from linkgraph.web import limits
from linkgraph.web.messages import Reading
from linkgraph.web.patterns import is_view, pattern_of
from linkgraph.web.urls import UrlPatterns

_DULL_PAGES = 3  # a pattern waits once it has given this many more dull pages than good ones
_NEW_OUTWEIGHS = 3  # a dull page that does say something new makes up for this many that do not
_BARREN, _WORTHLESS = 1, 2
_SEVERAL = 5
_REMEMBERED = 200_000


@dataclass(slots=True)
class _Record:
    """How the pages of one pattern have turned out."""

    pattern: str
    dull: int = 0  # rises and falls, between 0 and twice the number that makes it wait
    barren_run: int = 0
    barren_ids: "array[int]" = field(default_factory=lambda: array("i"))
    has_good_page: bool = False
    tangled_with: set[str] = field(default_factory=set)  # barren pages of each led to the other's


class Traps:
    def __init__(self, cut_off: Iterable[str], barren_ids: Iterable[int], allow: list[str]) -> None:
        self.cut_off = set(cut_off)
        self.heeds_noindex = True  # not on a site that is all so, as one in staging is
        self._allowed = UrlPatterns(allow)
        self._records: dict[str, _Record] = {}
        self._waiting: set[str] = set()
        self._seen: set[int] = set()
        self._alike: dict[int, tuple[int, ...]] = {}  # page ids, by the hash of all that they offer
        self._good_ids = array("i")
        self._pattern_of: dict[int, str] = {}  # for the dull pages
        self._is_barren, self._found_on = Column(), Column()
        self._chain = Column()  # how many barren pages in a row led here; 0 once one was of use
        for page_id in barren_ids:
            self._is_barren[page_id] = _BARREN

    def is_trap(self, url: str) -> bool:
        return bool(self.cut_off) and pattern_of(url) in self.cut_off and url not in self._allowed

    def reason_for(self, url: str) -> str | None:
        return TRAP + pattern_of(url) if self.is_trap(url) else None

    def must_wait(self, url: str) -> bool:
        return bool(self._waiting) and pattern_of(url) in self._waiting and url not in self._allowed

    def is_dead_end(self, page_id: int, url: str) -> bool:
        """Whether a queued page is in a trap and was found on a barren page."""
        return self.is_trap(url) and bool(self._is_barren[self._found_on[page_id]])

    def found(self, source_id: int, page_ids: Iterable[int]) -> None:
        for page_id in page_ids:
            self._found_on[page_id] = source_id

    def redirected(self, page_id: int, target_id: int) -> None:
        self._found_on[target_id] = self._found_on[page_id]

    def learn(self, page_id: int, url: str, reading: Reading, *, is_copy: bool) -> None:
        """Take note of a page that has been fetched for the first time."""
        substance, noindex = reading.substance, reading.noindex and self.heeds_noindex
        if not (substance or self._records):
            return
        pattern = pattern_of(url)
        self._is_barren[page_id] = self._chain[page_id] = 0  # the id may have been another page's
        is_new = substance is None or not self._seen.issuperset(substance.offers)
        if substance:
            self._remember(page_id, pattern, substance.offers, is_copy=is_copy)
        names_another = substance and "?" in url and substance.canonical not in (None, url)
        is_dull = is_copy or noindex or (not is_new and is_view(url))
        if noindex or not is_new:
            self._mark(page_id, pattern, _WORTHLESS if noindex else _BARREN)
        # An item may be thin, and still show that the `noindex` pager which lists it is no trap.
        lister = self._pattern_of.get(self._found_on[page_id])
        if not is_dull and (is_new or lister not in (None, pattern)):
            self._credit_the_way_to(page_id, lister)
        elif not is_new:
            self._chain[page_id] = self._chain[self._found_on[page_id]] + 1
        if is_dull:
            self._note_tangle(page_id, pattern)
            self._score(pattern, +1, -_NEW_OUTWEIGHS if is_new else +1)
        elif names_another or pattern in self._records:
            self._score(pattern, +1 if names_another else -1, -limits.BARREN_RUN if is_new else -1)
            self._records[pattern].has_good_page |= is_new
        if self._is_too_deep(page_id):
            self.cut_off.add(pattern)

    def learn_no_page(self, page_id: int, url: str) -> None:
        """An error or a file counts against its pattern if a barren page led there."""
        if self._is_barren[self._found_on[page_id]]:
            self._score(pattern_of(url), +1, +1)

    def _credit_the_way_to(self, page_id: int, lister: str | None) -> None:
        self._good_ids.append(page_id)
        for behind in takewhile(self._chain.__getitem__, self._way_back(page_id)):
            self._chain[behind] = 0
        if lister:
            self._records[lister].barren_run = 0

    def _note_tangle(self, page_id: int, pattern: str) -> None:
        if len(self._pattern_of) > _REMEMBERED:
            self._pattern_of.clear()
        self._pattern_of[page_id] = pattern
        if other := self._pattern_of.get(self._found_on[page_id]):
            self._record(pattern).tangled_with.add(other)
            self._record(other).tangled_with.add(pattern)

    def widen(self) -> None:
        """The crawl is finished. A trap takes in the dull patterns that lead to it or from it.

        A wiki's few tools would otherwise keep the rank that its many have been denied.
        """
        reached = [each for each in self.cut_off if each in self._records]
        for pattern in reached:
            tangled = map(
                self._records.__getitem__, self._records[pattern].tangled_with - {*reached}
            )
            reached += [each.pattern for each in tangled if not each.has_good_page]
        self.cut_off |= self._waiting.intersection(reached)

    def _score(self, pattern: str, dull: int, barren: int) -> None:
        record = self._record(pattern)
        record.dull = min(max(record.dull + dull, 0), 2 * _DULL_PAGES)
        record.barren_run = max(record.barren_run + barren, 0)
        (self._waiting.add if record.dull >= _DULL_PAGES else self._waiting.discard)(pattern)
        if record.barren_run >= limits.BARREN_RUN:
            self.cut_off.add(pattern)

    def barren_pages(self) -> dict[int, bool]:
        """Those of the patterns that are or may prove traps, by id: whether each is worthless."""
        return {
            page_id: self._is_barren[page_id] == _WORTHLESS
            for record in self._records.values()
            if record.dull or record.pattern in self.cut_off
            for page_id in record.barren_ids
            if self._is_barren[page_id]
        }

    def finds_on(self, barren_ids: Container[int]) -> list[int]:
        """The good pages that were found on these."""
        found = (each for each in self._good_ids if self._found_on[each] in barren_ids)
        return [each for each in found if not self._is_barren[each]]

    def ways_to(self, page_ids: Iterable[int]) -> set[int]:
        """The pages that led to these."""
        ways: set[int] = set()
        for page_id in page_ids:
            ways.update(takewhile(lambda each: each not in ways, self._way_back(page_id)))
        return ways

    def _record(self, pattern: str) -> _Record:
        return self._records.get(pattern) or self._records.setdefault(pattern, _Record(pattern))

    def _remember(
        self, page_id: int, pattern: str, offers: frozenset[int], *, is_copy: bool
    ) -> None:
        if len(self._seen) > _REMEMBERED or len(self._alike) > _REMEMBERED:
            self._seen, self._alike = set(), {}
        self._seen |= offers
        if not is_copy:
            key = hash((pattern, offers))
            alike = self._alike[key] = (*self._alike.get(key, ())[1 - _SEVERAL :], page_id)
            # A calendar's first January seems new until a few more have been seen.
            for each in alike if len(alike) == _SEVERAL else ():
                self._mark(each, pattern, _WORTHLESS)

    def _mark(self, page_id: int, pattern: str, how: int) -> None:
        if not self._is_barren[page_id]:
            self._record(pattern).barren_ids.append(page_id)
        self._is_barren[page_id] = max(how, self._is_barren[page_id])

    def _way_back(self, page_id: int) -> Iterator[int]:
        """The page that this one was found on, and so on. Each is older than the last."""
        while 0 < self._found_on[page_id] < page_id:
            yield (page_id := self._found_on[page_id])

    def _is_too_deep(self, page_id: int) -> bool:
        """`_chain` is only an upper bound, since a page further back may since have been of use."""
        if self._chain[page_id] >= limits.BARREN_CHAIN:
            behind = takewhile(self._chain.__getitem__, self._way_back(page_id))
            self._chain[page_id] = 1 + len(list(islice(behind, limits.BARREN_CHAIN)))
        return self._chain[page_id] >= limits.BARREN_CHAIN
