"""Patterns of URLs that a site can make up without end: filters, calendars, a wiki's tools.

- A page is *barren* if it shows nothing that the crawl has not seen, or is marked `noindex`.
- It is *dull* if it is a copy, is marked `noindex`, or is a barren view (see `_is_view`).
- It is *idle* if it is barren, lists no item and is no article.
- A pattern that keeps giving dull pages **waits** until the rest is done.
- It is a **suspect** once idle pages have begun to lead to more of them.
- It is **cut off** when they keep doing so: to a long run of dull pages with nothing new, or down a
  long chain.

Even then, a URL is fetched if a good page links to it, so only what a trap feeds itself is lost.
Read `learn` first. This module does no I/O: `pruning.py` carries its verdicts out.
"""

import re
from collections.abc import Callable, Iterable, Mapping
from itertools import islice
from zlib import crc32

from linkgraph.crawl.evidence import Evidence, Record, Worth
from linkgraph.store.schema import TRAP
from linkgraph.web import limits
from linkgraph.web.messages import Reading
from linkgraph.web.patterns import pattern_of
from linkgraph.web.urls import UrlPatterns, target_of

_DULL_PAGES = 3  # a pattern waits once it has given this many more dull pages than others
_NEW_OUTWEIGHS = 3  # a dull page that does say something new makes up for this many that do not
_DEEP = 4  # barren pages in a row. An archive by year, month and day has three
_SHORT, _LONG = 10, 100  # the chains that make a suspect
_SEVERAL = 5
_REMEMBERED = 200_000
_names_a_month = re.compile(r"(?<!\d)(?:19|20|21)\d\d[-/](?:0?[1-9]|1[0-2])(?!\d)").search
_has_list = re.compile(r",|%2C|%7C").search
_may_be_tool = re.compile(r"[?:]").search
_DOCUMENTS = (".pdf", ".doc", ".docx", ".xls", ".xlsx", ".ppt", ".pptx", ".epub", ".zip", ".mp3")


class Traps:
    def __init__(self, cut_off: Iterable[str], evidence: Evidence, allow: list[str]) -> None:
        self.cut_off, self.evidence, self.allowed = set(cut_off), evidence, UrlPatterns(allow)
        self.heeds_noindex = True  # not on a site that is all so, as one in staging is
        self._numbered = list(evidence.records.values())
        self._waiting = {each.pattern for each in self._numbered if each.dull >= _DULL_PAGES}

    # Verdicts

    def is_trap(self, url: str) -> bool:
        return bool(self.cut_off) and pattern_of(url) in self.cut_off and url not in self.allowed

    def reason_for(self, url: str) -> str | None:
        return TRAP + pattern_of(url) if self.is_trap(url) else None

    def must_wait(self, url: str) -> bool:
        return bool(self._waiting) and pattern_of(url) in self._waiting and url not in self.allowed

    def is_dead_end(self, page_id: int, url: str) -> bool:
        """Whether a queued page is in a trap and was found on a barren page."""
        return self.is_trap(url) and self.evidence.is_barren(self.evidence.found_on[page_id])

    def suspects(self, queued_in: Callable[[str], list[int]]) -> list[str]:
        """The patterns that are on their way to being cut off, and have more to give."""
        records = self.evidence.records
        open_ones = [each for each in records if each not in self.cut_off]
        return [each for each in open_ones if self._is_suspect(records[each], queued_in)]

    def _is_suspect(self, record: Record, queued_in: Callable[[str], list[int]]) -> bool:
        evidence = self.evidence
        if record.pattern in self._waiting:  # one idle page on the way may be a mere index
            ways = (islice(evidence.way_back(each), 2) for each in queued_in(record.pattern))
            if any(sum(evidence.is_idle[each] for each in way) == 2 for way in ways):
                return True
        last = max(record.barren_ids, key=evidence.chain.__getitem__, default=0)
        if self._has_chain(last, _LONG):
            return bool(queued_in(record.pattern))
        # A tree of thin pages has short chains too, but many more pages beside them.
        is_narrow = self._has_chain(last, max(_SHORT, len(record.barren_ids) // 4))
        return is_narrow and 0 < len(queued_in(record.pattern)) < _SEVERAL

    def widened(self, patterns: Iterable[str]) -> set[str]:
        """With the dull patterns that lead to these or from them.

        A wiki's few tools would otherwise keep the rank that its many have been denied.
        """
        records = self.evidence.records
        reached = [each for each in patterns if each in records]
        for pattern in reached:
            tangled = set(records[pattern].tangled_with).difference(reached)
            reached += [each for each in tangled if not records[each].has_good_page]
        return self._waiting.intersection(reached).union(patterns)

    def barren_pages(self) -> dict[int, bool]:
        """Those of the patterns that are or may prove traps, by id: whether each is worthless."""
        evidence = self.evidence
        return {
            page_id: evidence.worth[page_id] == Worth.WORTHLESS
            for record in evidence.records.values()
            if record.dull or record.pattern in self.cut_off
            for page_id in filter(evidence.is_barren, record.barren_ids)
        }

    # Learning

    def found(self, source_id: int, page_ids: Iterable[int]) -> None:
        for page_id in page_ids:
            self.evidence.found_on[page_id] = source_id

    def redirected(self, page_id: int, target_id: int) -> None:
        self.found(self.evidence.found_on[page_id], [target_id])

    def learn(
        self, page_id: int, url: str, reading: Reading, ids: Mapping[str, int], *, is_copy: bool
    ) -> None:
        """Take note of a page that has been fetched for the first time. `ids` is by URL."""
        substance, noindex = reading.substance, reading.noindex and self.heeds_noindex
        if not (substance or self.evidence.records):
            return
        pattern, source = pattern_of(url), self._source_of(page_id)

        # 1. Is the page barren, and is it dull?
        if self.evidence.is_barren(page_id):  # that was a holding page, which has been taken back
            self.evidence.clear(page_id)
        is_new = not substance or self._is_new(
            page_id, pattern, substance.offers | _documents(url, reading.links), is_copy=is_copy
        )
        if noindex or not is_new:
            self._mark(page_id, pattern, Worth.WORTHLESS if noindex else Worth.BARREN)
            is_article = is_new and not _may_be_tool(target_of(url))
            links = {ids[each]: each for each in reading.links if each in ids}
            is_list = self._lists_item(pattern, links) and not self._is_filter(page_id, links)
            self.evidence.is_idle[page_id] = not (is_list or is_article)
        is_view = not is_new and _is_view(url, self._record(pattern))
        is_dull = is_copy or noindex or is_view

        # 2. What does it say of the pages that led here? An item may be thin, and still show that
        # the pager which lists it is no trap.
        if is_new and not is_dull and not (source and "&" in source.pattern):
            self.evidence.is_idle[self.evidence.found_on[page_id]] = False
        is_item = source is not None and source.pattern != pattern
        if not is_dull and (is_new or is_item):
            self._credit_the_way_to(page_id, source)
        elif not is_new and self.evidence.is_idle[page_id]:
            self._lengthen_chain(page_id, pattern)

        # 3. What does it say of its pattern?
        cleared = -limits.BARREN_RUN if is_new else 0
        if is_dull:
            is_fed = bool(source) and (is_copy or noindex or self.evidence.chain[page_id] >= _DEEP)
            self._score(pattern, dull=+1, run=-_NEW_OUTWEIGHS if is_new else int(is_fed))
            if source:
                _tangle(source, self._record(pattern))
        elif substance and "?" in url and substance.canonical not in (None, url):
            self._score(pattern, dull=+1, run=cleared)
        elif record := self.evidence.records.get(pattern):
            self._score(pattern, dull=-1, run=cleared)
            record.has_good_page |= is_new

    def learn_no_page(self, page_id: int, url: str) -> None:
        """An error or a file is dull if it was found on a page whose pattern waits."""
        if (source := self._source_of(page_id)) and source.pattern in self._waiting:
            self._score(pattern_of(url), dull=+1, run=+1)

    def is_echo(self, page_id: int, url: str, digest: bytes) -> bool:
        """Whether the same bytes have led to this page several times over.

        A server that answers every path with one page does that, if the page has relative links.
        """
        digests, echoes = self.evidence.digests, self.evidence.echoes
        source = self.evidence.found_on[page_id]
        digests[page_id] = int.from_bytes(digest[:4], signed=True)
        if digests[page_id] != digests[source]:
            return False
        echoes[page_id] = echoes[source] + 1
        return echoes[page_id] >= limits.ECHOES and url not in self.allowed

    def _is_new(self, page_id: int, pattern: str, offers: frozenset[int], *, is_copy: bool) -> bool:
        """Whether a page offers something that has not been seen. From now on, it has."""
        evidence = self.evidence
        if max(len(evidence.seen), len(evidence.alike)) > _REMEMBERED:
            evidence.seen, evidence.alike = set(), {}
        # A page whose storing was undone, as by Ctrl-C, must not be held against itself.
        is_new = evidence.worth[page_id] == Worth.GOOD or not evidence.seen.issuperset(offers)
        evidence.worth[page_id] = Worth.GOOD
        evidence.seen |= offers
        if not is_copy:
            alike = evidence.alike.setdefault(hash((crc32(pattern.encode()), offers)), [])
            if len(alike) < _SEVERAL and page_id not in alike:
                alike.append(page_id)
            if len(alike) == _SEVERAL:  # a calendar's first Januaries had seemed new
                for each in alike if page_id == alike[-1] else [page_id]:
                    self._mark(each, pattern, Worth.WORTHLESS)
        return is_new

    def _lists_item(self, pattern: str, links: dict[int, str]) -> bool:
        """Whether a page is its pattern's first to link to a good page, or to one that may be.

        A pager says nothing new if an archive has named its items before.
        """
        evidence, number = self.evidence, self._record(pattern).number

        def is_item(page_id: int, url: str) -> bool:
            if evidence.is_barren(page_id):
                return False
            is_apart = pattern_of(url) != pattern and not self.must_wait(url)
            is_vouched_for = is_apart and not evidence.is_barren(evidence.found_on[page_id])
            return is_vouched_for or bool(evidence.is_of_use[page_id])

        items = {hash((number, each)) for each, url in links.items() if is_item(each, url)}
        is_first = not evidence.seen.issuperset(items)
        evidence.seen |= items
        return is_first

    def _is_filter(self, page_id: int, links: dict[int, str]) -> bool:
        """Such a page lists items too, but each one leads to many more choices."""
        found = [url for each, url in links.items() if self.evidence.found_on[each] == page_id]
        return sum("&" in url for url in found) >= _SEVERAL

    def _mark(self, page_id: int, pattern: str, worth: Worth) -> None:
        if not self.evidence.is_barren(page_id):
            record = self._record(pattern)
            record.barren_ids.append(page_id)
            self.evidence.record_number[page_id] = record.number
        self.evidence.worth[page_id] = max(worth, self.evidence.worth[page_id])

    def _credit_the_way_to(self, page_id: int, source: Record | None) -> None:
        self.evidence.is_of_use[page_id] = True
        for behind in self.evidence.chain_behind(page_id):
            self.evidence.chain[behind] = 0
        if source:
            source.barren_run = 0

    def _lengthen_chain(self, page_id: int, pattern: str) -> None:
        evidence = self.evidence
        evidence.chain[page_id] = evidence.chain[evidence.found_on[page_id]] + 1
        if self._has_chain(page_id, limits.BARREN_CHAIN):
            self.cut_off.add(pattern)

    def _has_chain(self, page_id: int, length: int) -> bool:
        """Whether so many barren pages in a row end with this one."""
        chain = self.evidence.chain
        if chain[page_id] >= length:  # count again: a page further back may have been of use
            behind = islice(self.evidence.chain_behind(page_id), limits.BARREN_CHAIN)
            chain[page_id] = 1 + len(list(behind))
        return chain[page_id] >= length

    def _score(self, pattern: str, *, dull: int, run: int) -> None:
        record = self._record(pattern)
        record.dull = min(max(record.dull + dull, 0), 2 * _DULL_PAGES)
        record.barren_run = max(record.barren_run + run, 0)
        (self._waiting.add if record.dull >= _DULL_PAGES else self._waiting.discard)(pattern)
        if record.barren_run >= limits.BARREN_RUN:
            self.cut_off.add(pattern)

    def _record(self, pattern: str) -> Record:
        if pattern not in (records := self.evidence.records):
            records[pattern] = Record(pattern, number=len(records) + 1)
            self._numbered.append(records[pattern])
        return records[pattern]

    def _source_of(self, page_id: int) -> Record | None:
        """The record of the page that this one was found on, if that is barren."""
        number = self.evidence.record_number[self.evidence.found_on[page_id]]
        return self._numbered[number - 1] if number else None


def _tangle(one: Record, other: Record) -> None:
    if one.pattern not in other.tangled_with:
        other.tangled_with.append(one.pattern)
        if one is not other:
            one.tangled_with.append(other.pattern)


def _documents(url: str, links: list[str]) -> set[int]:
    """Checksums of the files that a page lists. A calendar may offer each month as one."""
    files = [] if _names_a_month(target_of(url)) else links
    return {crc32(each.encode()) for each in files if each.lower().endswith(_DOCUMENTS)}


def _is_view(url: str, record: Record) -> bool:
    """Whether a URL combines choices, or names a month. A site can offer those without end."""
    target = target_of(url)
    if query := target.partition("?")[2]:
        parameters = set(re.split("[&;]", query))
        record.first_query = record.first_query or sorted(parameters)
        if len(record.varying) < 2:
            names = {each.partition("=")[0] for each in parameters ^ set(record.first_query)}
            record.varying = sorted(names.union(record.varying))
        if (len(parameters) > 1 and len(record.varying) > 1) or _has_list(query):
            return True
    return bool(_names_a_month(target))
