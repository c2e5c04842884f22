"""The running text of a whole site: its words, its links, and what kind of page each is."""

import re
from array import array
from collections import Counter, defaultdict
from collections.abc import Iterable, Mapping
from enum import IntEnum
from functools import cache, cached_property
from itertools import count

import numpy as np
from scipy.sparse import csr_array

from linkgraph.analysis.advice.counting import Hashes, Tally, is_among, mix, places_within, ragged
from linkgraph.analysis.advice.words import Spans, WordReader
from linkgraph.analysis.graph import NOWHERE, link_keys
from linkgraph.analysis.site import Site
from linkgraph.errors import LinkgraphError
from linkgraph.store.arrays import Floats, Ints, Longs, Mask
from linkgraph.web.page.text import LINK, NOT_PROSE, RunningText, with_gaps

MOST_WORDS = 100_000_000
# What stands on this share of the pages, kept within these bounds, is part of a template.
_TEMPLATE_SHARE, _TEMPLATE_PAGES = 0.8, (5, 20)
_FEWEST_WORDS = 2
_COPIED_SHARE = 0.8
_LISTING_ROWS, _WORDS_IN_A_ROW = 10, 30  # the fewest rows, and the most words for each
_TERMS_KEPT = 48
_TERM_PAGES = 60  # a term of more pages than this does not single out related ones
_RELATED_KEPT = 12
_PAIRS_AT_ONCE = 100_000
_has_word = re.compile(r"[^\W_]").search
_language_folder = re.compile(r"(?i)(?<=[^/]/)[a-z]{2}(?:[-_][a-z]{2,4})?(?=/)").search


class TooMuchTextError(LinkgraphError):
    def __init__(self) -> None:
        super().__init__(
            f"Link advice reads at most {MOST_WORDS:,} words, and this takes more. Name a page "
            "and some rare --words, or crawl one part of the site."
        )


class Label(IntEnum):
    """The kinds of line that name a page, or a part of it."""

    TITLE = 0
    SUBHEADING = 1
    TERM = 2
    TYPED = 3  # given by the user


class Corpus:
    """Each page is its body and then its labels, one on a line. Pages are known by their nodes.

    A corpus of a few pages cannot tell which are original, so it must be told.
    """

    def __init__(
        self,
        site: Site,
        texts: Iterable[tuple[int, RunningText]],
        typed: Mapping[int, list[str]],
        is_original: Mask | None = None,
    ) -> None:
        self.graph, self.size = site.graph, len(site.graph)
        self._reader = WordReader()
        self._fragments: dict[str, int] = defaultdict(count(1).__next__, {"": 0})
        self._labels, self._links, self._pages = array("i"), array("i"), array("i")
        self._node_at = cache(site.node_at)
        urls = site.node_urls  # read first, so that no link needs a query of its own

        declared, entries, subheadings = {}, array("i"), np.zeros(self.size, int)
        unread = dict(typed)
        for node, text in texts:
            self._read(node, text, unread.pop(node, []))
            declared[node] = re.split("[-_]", text.language.strip().lower())[0]
            subheadings[node] = len(text.subheadings)
            for target in set(map(self._node_at, text.entry_urls)) - {node, NOWHERE}:
                entries.extend((node, target))
        for node, phrases in unread.items():
            self._read(node, RunningText("", "", "", "", [], [], [], [], [], [], []), phrases)

        self.words = words = self._reader.words()
        del self._reader
        read, starts, body_ends = _columns(self._pages, 3)
        self.page: Ints = np.repeat(read, np.diff(starts, append=len(words)))  # of each word
        self.first_word = np.zeros(self.size, np.int64)
        self.first_word[read] = starts
        self.bodies = Spans(starts.astype(np.int64), body_ends.astype(np.int64))
        self.has_text = np.isin(np.arange(self.size), list(declared))
        self.fragments = list(self._fragments)
        self.language = _languages(declared, urls)
        folders: dict[str, int] = defaultdict(count().__next__)
        self.folder = np.array([folders[url.rstrip("/").rpartition("/")[0]] for url in urls])

        # The spare place at the end is where a word outside any link, which has -1, looks.
        self.link_target, self.link_fragment = _columns(self._links + array("i", [NOWHERE, 0]), 2)
        self.label_kind, self.label_fragment, page, place = _columns(self._labels, 4)
        self.labels = words.lines().take(words.line[body_ends[page] - 1] + 1 + place)

        self._template_pages = np.clip(_TEMPLATE_SHARE * len(declared), *_TEMPLATE_PAGES)
        self._line_hashes = words.spellings(words.lines())
        self.is_listing, self.is_copy = np.zeros((2, self.size), bool)
        if is_original is None:
            self.is_listing = self._listings(_columns(entries, 2), subheadings)
            for node, outline in site.outlines(declared):
                self.is_copy[node] = self._node_at(outline.canonical or "") not in (node, NOWHERE)
            self.is_copy |= self._mostly_copied()
            has_prose = np.bincount(self.page, words.is_prose, self.size) > _FEWEST_WORDS
            is_original = has_prose & ~self.is_listing & ~self.is_copy
        self.is_original: Mask = is_original  # an author wrote its text, and could link from it

    def _read(self, node: int, text: RunningText, typed: list[str]) -> None:
        labels = [
            (Label.TITLE, [text.title, text.heading], ["", ""]),
            (Label.SUBHEADING, text.subheadings, text.subheading_ids),
            (Label.TERM, text.terms, text.term_ids),
            (Label.TYPED, [with_gaps(" ".join(each.split())) for each in typed], [""] * len(typed)),
        ]
        lines: list[str] = []
        for kind, texts, ids in labels:
            for label, fragment in zip(texts, ids, strict=True):
                if _has_word(label):
                    self._labels.extend(
                        (kind, self._fragments[fragment], len(self._pages) // 3, len(lines))
                    )
                    lines.append(NOT_PROSE + label)
        for url, fragment in zip(text.link_urls, text.link_fragments, strict=True):
            self._links.extend((self._node_at(url), self._fragments[fragment]))
        start = len(self._reader)
        self._reader.add(text.body)
        self._pages.extend((node, start, len(self._reader)))
        self._reader.add("\n".join(lines).replace(LINK, ""))
        if len(self._reader) > MOST_WORDS:
            raise TooMuchTextError

    def seeds(self, spans: Spans) -> Hashes:
        """What to start a phrase's hash from, so that no phrase is shared by two languages."""
        return mix(self.language[self.page[spans.start]])

    def _listings(self, entries: Ints, subheadings: Longs) -> Mask:
        """Pages that are mostly links, rows that start with one, or entries under linked headings.

        An article may end with a few entries, and the site's name may be one on every page.
        """
        words, (spans, links) = self.words, self.links
        page, target = self.page[spans.start], self.link_target[links]
        is_bare = self.unlinked_words[words.line[spans.start]] == 0
        is_prose, size = words.is_prose[spans.start], np.zeros(self.size)
        size[self.page[self.bodies.start]] = self.bodies.end - self.bodies.start

        def total(values: Mask | Longs) -> Floats:
            return np.bincount(page, values, self.size).astype(float)

        pages_with_entry = np.bincount(entries[1], minlength=self.size)
        entries = entries[:, pages_with_entry[entries[1]] < self._template_pages]
        is_entry = is_among(link_keys(page, target), np.sort(link_keys(*entries)))
        is_early = spans.start - self.first_word[page] < size[page] / 2
        has_entries = total(is_entry & is_early & (is_bare | ~is_prose)) > 0
        has_entries &= np.bincount(entries[0], minlength=self.size) >= subheadings
        has_summary = self.unlinked_words[words.line[spans.start] + 1] > 1
        rows = total(
            is_bare & has_summary & (target != page) & (target != NOWHERE) & ~self._in_menus
        )
        linked = total((spans.end - spans.start) * (is_prose & (target != page) & ~self._in_menus))
        prose = np.bincount(self.page, words.is_prose, self.size)
        has_rows = rows >= np.maximum(_LISTING_ROWS, size / _WORDS_IN_A_ROW)
        return np.asarray(has_entries | has_rows | (3 * linked > 2 * prose))

    def _mostly_copied(self) -> Mask:
        """A line belongs to its shortest page, or among those about as short to the most linked."""
        lines = self.words.lines()
        page, length = self.page[lines.start], lines.end - lines.start
        kept = self.words.is_prose[lines.start] & ~self.is_listing[page] & ~self.is_copy[page]
        hashes = mix(self._line_hashes, self.language[page])
        kept &= Tally(hashes, page).other_pages(kept) + 1 < self._template_pages
        page, length, hashes = page[kept], length[kept], hashes[kept]
        size = np.bincount(page, length, self.size)
        order = np.lexsort((page, -self.graph.incoming[page], np.log2(size[page]).astype(int)))
        _, first, line = np.unique(hashes[order], return_index=True, return_inverse=True)
        page = page[order]
        owner = page[first][line]
        copied = np.bincount(page, length[order] * (owner != page), self.size)
        return np.asarray(copied > _COPIED_SHARE * size)

    # Links

    @cached_property
    def links(self) -> tuple[Spans, Longs]:
        """The words of each link, and its position in `link_target`."""
        link = self.words.link
        edges = np.flatnonzero(np.diff(link, prepend=-1, append=-1))
        spans = Spans(edges[:-1], edges[1:]).take(link[edges[:-1]] >= 0)
        return spans, link[spans.start].astype(np.int64)

    @cached_property
    def _in_menus(self) -> Mask:
        """For each link, whether it is in a menu that is known only by standing on many pages."""
        spans, links = self.links
        page, line = self.page[spans.start], self.words.line[spans.start]
        is_bare = self.unlinked_words[line] == 0
        repeats = Tally(mix(self._line_hashes[line], self.link_target[links]), page).other_pages()
        return np.asarray(is_bare & (repeats + 1 >= self._template_pages))

    @cached_property
    def text_links(self) -> Longs:
        """The keys of the links in running text."""
        spans, links = self.links
        kept = ~self._in_menus & (self.link_target[links] != NOWHERE)
        return np.unique(link_keys(self.page[spans.start[kept]], self.link_target[links[kept]]))

    def has_text_link(self, sources: Ints, targets: Ints) -> Mask:
        return is_among(link_keys(sources, targets), self.text_links)

    @cached_property
    def unlinked_words(self) -> Longs:
        """How many words of each line are outside any link."""
        words = self.words
        return np.bincount(words.line[words.link < 0], minlength=len(words.line_starts))

    # Likeness

    @cached_property
    def _counts(self) -> csr_array:
        """How often each page has each stem."""
        stem = self.words.stem
        shape = (self.size, int(stem.max(initial=0)) + 1)
        return csr_array((np.ones(len(stem), np.float32), (self.page, stem)), shape=shape)

    def is_frequent_on_page(self, times: int) -> Mask:
        """For each word, whether its page has its stem this often."""
        return np.asarray(self._counts[self.page, self.words.stem] >= times)

    @cached_property
    def pages_with(self) -> Longs:
        """How many pages have each stem."""
        return np.bincount(self._counts.indices, minlength=self._counts.shape[1])

    @cached_property
    def rarity(self) -> Floats:
        """Of each stem: near 0 if every page has it, and 1 if only one has."""
        most = self.has_text.sum() + 2
        return np.asarray(np.log(most / np.maximum(self.pages_with, 1)) / np.log(most))

    @cached_property
    def _terms(self) -> csr_array:
        """Each page's most telling stems, weighted by TF-IDF and scaled to a length of 1."""
        counts = self._counts
        page, _ = ragged(np.diff(counts.indptr))
        weights = (1 + np.log(counts.data)) * self.rarity[counts.indices]
        kept = places_within(page, -weights) < _TERMS_KEPT
        page, stem, weights = page[kept], counts.indices[kept], weights[kept]
        weights /= np.sqrt(np.bincount(page, weights**2))[page]
        return csr_array((weights.astype(np.float32), (page, stem)), shape=counts.shape)

    def similarity(self, ones: Ints, others: Ints) -> Floats:
        """The cosine of each pair of pages, from 0 to 1."""
        pairs, pair = np.unique(link_keys(ones, others), return_inverse=True)
        cosines = np.zeros(len(pairs))
        for first in range(0, len(pairs), _PAIRS_AT_ONCE):
            some = pairs[first : first + _PAIRS_AT_ONCE]
            products = self._terms[some >> 32].multiply(self._terms[some.astype(np.int32)])
            cosines[first : first + len(some)] = products.sum(axis=1)
        return cosines[pair]

    def related(self) -> tuple[Ints, Ints]:
        """Sources and targets: for each page, the original pages that share its rarest terms."""
        terms = self._terms.copy()
        terms.data[np.bincount(terms.indices)[terms.indices] > _TERM_PAGES] = 0
        terms.eliminate_zeros()
        by_term = csr_array(terms.multiply(self.is_original[:, np.newaxis]).T)
        found, step = [], _PAIRS_AT_ONCE // _TERM_PAGES
        for first in range(0, self.size, step):
            shared = (terms[first : first + step] @ by_term).tocoo()
            kept = places_within(shared.row, -shared.data) <= _RELATED_KEPT
            found.append((shared.col[kept], shared.row[kept] + first))
        sources, targets = map(np.concatenate, zip(*found, strict=True))
        return sources.astype(np.int32), targets.astype(np.int32)


def _columns(rows: array[int], width: int) -> Ints:
    return np.array(rows, np.int32).reshape(-1, width).T


def _languages(declared: dict[int, str], urls: list[str]) -> Longs:
    """A number for each page's language: the one it declares, or that of a folder such as `/de/`.

    Such a folder counts only if the same path is also found under another, and if its pages do not
    all declare something else, as those of `/js/` and `/go/` would.
    """
    folders, editions = {}, defaultdict(set)
    for node, url in enumerate(urls):
        if found := _language_folder(url):
            folders[node] = found[0][:2].lower()
            editions[url[: found.start()], url[found.end() :]].add(folders[node])
    translated = {folder for several in editions.values() if len(several) > 1 for folder in several}
    translated &= {folder for node, folder in folders.items() if declared.get(node) in (folder, "")}
    named = {node: folder for node, folder in folders.items() if folder in translated}
    # The folder comes first: a page that is not translated yet still belongs to its edition.
    usual = Counter(filter(None, declared.values())).most_common(1) or [("", 0)]
    numbers: dict[str, int] = defaultdict(count().__next__)
    languages = np.full(len(urls), numbers[usual[0][0]])
    for node, language in declared.items():
        languages[node] = numbers[named.get(node) or language or usual[0][0]]
    return languages
