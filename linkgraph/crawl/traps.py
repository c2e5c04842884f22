"""Patterns of URLs that a site can make up without end: filters, calendars, a wiki's tools.

- A page is *barren* if it shows nothing that the crawl has not seen, or is marked `noindex`.
- It is *dull* if it is a copy, is marked `noindex`, or is a barren view (see `_is_view`).
- A pattern that keeps giving dull pages **waits** until the rest is done.
- It is **cut off** when barren pages keep leading to more: to a long run of dull pages with nothing
  new, or down a long chain.

Even then, a URL is fetched if a good page links to it, so only what a trap feeds itself is lost.
This module does no I/O; `store/sweeps.py` moves what is cut off to Rejected.
"""

import re
from array import array
from collections.abc import Container, Iterable, Iterator
from dataclasses import dataclass, field
from itertools import islice, takewhile

from linkgraph.crawl.pools import Column
from linkgraph.store.schema import TRAP
from linkgraph.web import limits
from linkgraph.web.messages import Reading
from linkgraph.web.patterns import pattern_of
from linkgraph.web.urls import UrlPatterns, target_of

_DULL_PAGES = 3  # a pattern waits once it has given this many more dull pages than others
_NEW_OUTWEIGHS = 3  # a dull page that does say something new makes up for this many that do not
_DEEP = 4  # barren pages in a row. An archive by year, month and day has three
_SEVERAL = 5
_REMEMBERED = 200_000
# A worthless page is marked `noindex`, or is one of several that differ only in their numbers.
_BARREN, _WORTHLESS = 1, 2
_names_a_month = re.compile(r"(?<!\d)(?:19|20|21)\d\d[-/](?:0?[1-9]|1[0-2])(?!\d)").search
_has_list = re.compile(r",|%2C|%7C").search


@dataclass(slots=True)
class _Record:
    """How the pages of one pattern have turned out."""

    pattern: str
    dull: int = 0  # rises and falls, between 0 and twice the number that makes it wait
    barren_run: int = 0
    barren_ids: "array[int]" = field(default_factory=lambda: array("i"))
    has_good_page: bool = False
    tangled_with: set[str] = field(default_factory=set)  # dull pages of each led to the other's
    first_query: frozenset[str] | None = None
    varying: set[str] = field(default_factory=set)  # the names of the parameters that do


class Traps:
    def __init__(self, cut_off: Iterable[str], barren_ids: Iterable[int], allow: list[str]) -> None:
        self.cut_off = set(cut_off)
        self.heeds_noindex = True  # not on a site that is all so, as one in staging is
        self.allowed = UrlPatterns(allow)
        self._records: dict[str, _Record] = {}
        self._waiting: set[str] = set()
        self._seen: set[int] = set()
        self._alike: dict[int, tuple[int, ...]] = {}  # page ids, by the hash of all that they offer
        self._record_of: dict[int, _Record] = {}  # for recent barren pages
        self._good_ids = array("i")
        self._is_barren, self._found_on = Column(), Column()
        self._chain = Column()  # how many barren pages in a row led here; 0 once one was of use
        self._digests, self._echoes = Column(), Column()
        for page_id in barren_ids:
            self._is_barren[page_id] = _BARREN

    def is_trap(self, url: str) -> bool:
        return bool(self.cut_off) and pattern_of(url) in self.cut_off and url not in self.allowed

    def reason_for(self, url: str) -> str | None:
        return TRAP + pattern_of(url) if self.is_trap(url) else None

    def must_wait(self, url: str) -> bool:
        return bool(self._waiting) and pattern_of(url) in self._waiting and url not in self.allowed

    def is_dead_end(self, page_id: int, url: str) -> bool:
        """Whether a queued page is in a trap and was found on a barren page."""
        return self.is_trap(url) and bool(self._is_barren[self._found_on[page_id]])

    # Learning

    def found(self, source_id: int, page_ids: Iterable[int]) -> None:
        for page_id in page_ids:
            self._found_on[page_id] = source_id

    def redirected(self, page_id: int, target_id: int) -> None:
        self._found_on[target_id] = self._found_on[page_id]

    def is_echo(self, page_id: int, url: str, digest: bytes) -> bool:
        """Whether the same bytes have led to this page several times over.

        A server that answers every path with one page does that, if the page has relative links.
        """
        source, checksum = self._found_on[page_id], int.from_bytes(digest[:4], signed=True)
        self._digests[page_id] = checksum
        if checksum != self._digests[source]:
            return False
        self._echoes[page_id] = self._echoes[source] + 1
        return self._echoes[page_id] >= limits.ECHOES and url not in self.allowed

    def learn(self, page_id: int, url: str, reading: Reading, *, is_copy: bool) -> None:
        """Take note of a page that has been fetched for the first time."""
        substance, noindex = reading.substance, reading.noindex and self.heeds_noindex
        if not (substance or self._records):
            return
        pattern, source = pattern_of(url), self._record_of.get(self._found_on[page_id])
        is_new = substance is None or not self._seen.issuperset(substance.offers)
        if substance:
            self._remember(page_id, pattern, substance.offers, is_copy=is_copy)
        if noindex or not (is_new or self._is_barren[page_id]):
            self._mark(page_id, pattern, _WORTHLESS if noindex else _BARREN)
        is_view = not is_new and _is_view(url, self._record(pattern))
        is_dull = is_copy or noindex or is_view
        # An item may be thin, and still show that the pager which lists it is no trap.
        if not is_dull and (is_new or (source and source.pattern != pattern)):
            self._credit_the_way_to(page_id, source)
        elif not is_new:
            self._lengthen_chain(page_id, pattern)

        if is_dull:
            counts = source is not None and (is_copy or noindex or self._chain[page_id] >= _DEEP)
            self._score(pattern, +1, -_NEW_OUTWEIGHS if is_new else counts, source)
        elif substance and "?" in url and substance.canonical not in (None, url):
            self._score(pattern, +1, -limits.BARREN_RUN * is_new)
        elif pattern in self._records:
            self._score(pattern, -1, -limits.BARREN_RUN * is_new)
            self._records[pattern].has_good_page |= is_new

    def learn_no_page(self, page_id: int, url: str) -> None:
        """An error or a file is dull if it was found on a page whose pattern waits."""
        source = self._record_of.get(self._found_on[page_id])
        if source and source.pattern in self._waiting:
            self._score(pattern_of(url), +1, +1)

    def _remember(
        self, page_id: int, pattern: str, offers: frozenset[int], *, is_copy: bool
    ) -> None:
        if max(len(self._seen), len(self._alike), len(self._record_of)) > _REMEMBERED:
            self._seen, self._alike, self._record_of = set(), {}, {}
        self._seen |= offers
        if not is_copy:
            key = hash((pattern, offers))
            if len(earlier := self._alike.get(key, ())) < _SEVERAL:
                self._alike[key] = (*earlier, page_id)
            if len(earlier) == _SEVERAL - 1:  # a calendar's first Januaries had seemed new
                for each in earlier:
                    self._mark(each, pattern, _WORTHLESS)
            if len(earlier) >= _SEVERAL - 1:
                self._mark(page_id, pattern, _WORTHLESS)

    def _mark(self, page_id: int, pattern: str, how: int) -> None:
        if not (before := self._is_barren[page_id]):
            self._record_of[page_id] = self._record(pattern)
            self._record_of[page_id].barren_ids.append(page_id)
        self._is_barren[page_id] = max(how, before)

    def _credit_the_way_to(self, page_id: int, source: _Record | None) -> None:
        self._good_ids.append(page_id)
        for behind in takewhile(self._chain.__getitem__, self._way_back(page_id)):
            self._chain[behind] = 0
        if source:
            source.barren_run = 0

    def _lengthen_chain(self, page_id: int, pattern: str) -> None:
        length = self._chain[self._found_on[page_id]] + 1
        if length >= limits.BARREN_CHAIN:  # count again: a page further back may have been of use
            behind = takewhile(self._chain.__getitem__, self._way_back(page_id))
            length = 1 + len(list(islice(behind, limits.BARREN_CHAIN)))
        if length >= limits.BARREN_CHAIN:
            self.cut_off.add(pattern)
        self._chain[page_id] = length

    def _score(self, pattern: str, dull: int, barren: int, source: _Record | None = None) -> None:
        record = self._record(pattern)
        record.dull = min(max(record.dull + dull, 0), 2 * _DULL_PAGES)
        record.barren_run = max(record.barren_run + barren, 0)
        (self._waiting.add if record.dull >= _DULL_PAGES else self._waiting.discard)(pattern)
        if record.barren_run >= limits.BARREN_RUN:
            self.cut_off.add(pattern)
        if source:
            record.tangled_with.add(source.pattern)
            source.tangled_with.add(pattern)

    def _record(self, pattern: str) -> _Record:
        return self._records.get(pattern) or self._records.setdefault(pattern, _Record(pattern))

    def _way_back(self, page_id: int) -> Iterator[int]:
        """The page that this one was found on, and so on. Each is older than the last."""
        while 0 < self._found_on[page_id] < page_id:
            yield (page_id := self._found_on[page_id])

    # For the sweep

    def widen(self) -> None:
        """The crawl is finished. A trap takes in the dull patterns that lead to it or from it.

        A wiki's few tools would otherwise keep the rank that its many have been denied.
        """
        reached = [each for each in self.cut_off if each in self._records]
        for pattern in reached:
            tangled = self._records[pattern].tangled_with.difference(reached)
            reached += [each for each in tangled if not self._records[each].has_good_page]
        self.cut_off |= self._waiting.intersection(reached)

    def barren_pages(self) -> dict[int, bool]:
        """Those of the patterns that are or may prove traps, by id: whether each is worthless."""
        return {
            page_id: self._is_barren[page_id] == _WORTHLESS
            for record in self._records.values()
            if record.dull or record.pattern in self.cut_off
            for page_id in record.barren_ids
        }

    def finds_on(self, barren_ids: Container[int]) -> list[int]:
        """The good pages that were found on these."""
        found = (each for each in self._good_ids if self._found_on[each] in barren_ids)
        return [each for each in found if each not in barren_ids]

    def ways_to(self, page_ids: Iterable[int]) -> set[int]:
        """The pages that led to these."""
        ways: set[int] = set()
        for page_id in page_ids:
            ways.update(takewhile(lambda each: each not in ways, self._way_back(page_id)))
        return ways


def _is_view(url: str, record: _Record) -> bool:
    """Whether a URL combines choices, or names a month. A site can offer those without end."""
    target = target_of(url)
    if query := target.partition("?")[2]:
        parameters = frozenset(re.split("[&;]", query))
        record.first_query = record.first_query or parameters
        if len(record.varying) < 2:
            record.varying |= {each.partition("=")[0] for each in parameters ^ record.first_query}
        if (len(parameters) > 1 and len(record.varying) > 1) or _has_list(query):
            return True
    return bool(_names_a_month(target))
