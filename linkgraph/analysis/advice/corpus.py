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

from linkgraph.analysis.advice.counting import (
    Hashes,
    Tally,
    groups_of,
    is_among,
    mix,
    places_within,
    ragged,
)
from linkgraph.analysis.advice.words import Joint, Spans, WordReader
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
_GATHERED = 2.5  # times the size of another page with the same line
_LINKED_SHARE = 2 / 3
_WORDS_IN_AN_ENTRY = 80
_AROUND = 8  # words on each side of a mention
_TERMS_KEPT = 48
_TERM_PAGES = 60  # a term of more pages than this does not single out related ones
_RELATED_KEPT = 12
_PAIRS_AT_ONCE = 100_000
_has_word = re.compile(r"[^\W_]").search
_CODE = r"[a-z]{2}(?:[-_][a-z]{2,4})?"
_language_in_path = re.compile(rf"(?i)/{_CODE}(?=/)|\.{_CODE}(?=\.)").search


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
            self.is_copy |= self._mostly_copied(urls)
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

    def _listings(self, linked_headings: Ints, subheadings: Longs) -> Mask:
        """Pages that are mostly links, or mostly entries for other pages.

        `linked_headings` has the page and the target of each heading that is a link.
        """
        words, (spans, links) = self.words, self.links
        page, target = self.page[spans.start], self.link_target[links]
        keys, line = link_keys(page, target), words.line[spans.start]
        leads_away = (target != page) & ~self._in_menus
        size = np.zeros(self.size)
        size[self.page[self.bodies.start]] = self.bodies.end - self.bodies.start

        def total(values: Mask | Longs) -> Floats:
            return np.bincount(page, values, self.size).astype(float)

        linked = total((spans.end - spans.start) * (leads_away & words.is_prose[spans.start]))
        is_mostly_links = linked > _LINKED_SHARE * np.bincount(self.page, words.is_prose, self.size)

        # An entry is a heading that is a link, but not the site's name at the top of every page;
        pages_with = np.bincount(linked_headings[1], minlength=self.size)[linked_headings[1]]
        linked_headings = linked_headings[:, pages_with < self._template_pages]
        is_heading = is_among(keys, np.sort(link_keys(*linked_headings)))
        is_heading &= ~words.is_prose[spans.start] | (self.unlinked_words[line] == 0)
        # or a link that stands apart at the start of a line, and then a summary;
        is_row = (words.joint[spans.start] == Joint.LINE) & (words.joint[spans.end] >= Joint.BREAK)
        is_row &= self.unlinked_words[words.line[spans.end]] > _FEWEST_WORDS
        # or a page's title as a heading, with a link to it such as "Read more".
        is_entry = is_heading | is_row | is_among(keys, self._quoted_titles())
        is_entry &= leads_away & (target != NOWHERE)
        entries = np.bincount(np.unique(keys[is_entry]) >> 32, minlength=self.size)
        are_short = size <= _WORDS_IN_AN_ENTRY * entries
        are_whole_posts = np.bincount(linked_headings[0], minlength=self.size) >= subheadings.clip(
            1
        )
        # An article may end with a few entries.
        is_early = spans.start - self.first_word[page] < (size[page] / 2).clip(
            _WORDS_IN_AN_ENTRY / 2
        )
        starts_early = total(is_entry & is_early) > 0
        return np.asarray(is_mostly_links | (starts_early & (are_short | are_whole_posts)))

    def _quoted_titles(self) -> Longs:
        """The keys, in order, from each page to those whose title is one of its subheadings."""
        hashes, page = self.words.spellings(self.labels), self.page[self.labels.start]
        is_title = self.label_kind == Label.TITLE
        titles, first = np.unique(hashes[is_title], return_index=True)
        quotes = (self.label_kind == Label.SUBHEADING) & is_among(hashes, titles)
        owners = page[is_title][first[np.searchsorted(titles, hashes[quotes])]]
        return np.unique(link_keys(page[quotes], owners))

    def _mostly_copied(self, urls: list[str]) -> Mask:
        """Pages with few lines of their own.

        A line that stands on several pages belongs to the most linked, and then to the one with
        the shortest URL. A page that gathers many others, for printing say, owns none of theirs.
        """
        lines = self.words.lines()
        page, length = self.page[lines.start], lines.end - lines.start
        kept = self.words.is_prose[lines.start] & ~self.is_listing[page] & ~self.is_copy[page]
        hashes = mix(self._line_hashes, self.language[page])
        kept &= Tally(hashes, page).other_pages(kept) + 1 < self._template_pages
        page, length, line = page[kept], length[kept], groups_of(hashes[kept])
        size, smallest = np.bincount(page, length, self.size), np.full(len(line), np.inf)
        np.minimum.at(smallest, line, size[page])
        gathers = size[page] > _GATHERED * smallest[line]
        url_length = np.array(list(map(len, urls)))[page]
        order = np.lexsort((page, url_length, -self.graph.incoming[page], gathers))
        owner = page[order][np.unique(line[order], return_index=True)[1]][line]
        copied = np.bincount(page, length * (owner != page), self.size)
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

    @cached_property
    def stands_once(self) -> Mask:
        """For each line, whether the site has it nowhere else."""
        line = groups_of(self._line_hashes)
        return np.asarray(np.bincount(line)[line] == 1)

    def is_frequent_on_page(self, times: int) -> Mask:
        """For each word, whether its page has its stem this often."""
        return self._count_of(self.page, self.words.stem) >= times

    def _count_of(self, pages: Ints, stems: Ints) -> Floats:
        return np.asarray(self._counts[pages, stems]) if len(pages) else np.zeros(0)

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

    def familiarity(self, spans: Spans, pages: Ints) -> Floats:
        """How much of the sentence around each span is in words that another page has too.

        Rare words count most, so this tells a phrase in the page's sense from one in another.
        """
        words, weights = self.words, self.rarity**2
        known, total = np.zeros((2, len(pages)))
        for step in range(_AROUND):
            for at in (spans.start - 1 - step, spans.end + step):
                at = at.clip(0, len(words) - 1)
                rows = np.flatnonzero(words.line[at] == words.line[spans.start])
                stem = words.stem[at[rows]]
                total[rows] += weights[stem]
                known[rows] += weights[stem] * (self._count_of(pages[rows], stem) > 0)
        return np.asarray(known / (total + 0.1))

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
    """A number for each page's language: the one it declares, or one in its path, such as `/de/`.

    One in a path counts only if that path is also found with another or with none, and if its
    pages do not all declare something else, as those of `/js/` and `/go/` would.
    """
    codes, editions = {}, defaultdict(set)
    for node, url in enumerate(urls):
        if found := _language_in_path(url, url.find("/", len("https://"))):
            codes[node] = found[0][1:3].lower()
            url = url[: found.start()] + url[found.end() :]
        editions[url].add(codes.get(node, ""))
    real = {code for several in editions.values() if len(several) > 1 for code in several}
    real &= {code for node, code in codes.items() if declared.get(node) in (code, "")}
    usual = Counter(filter(None, declared.values())).most_common(1) or [("", 0)]
    numbers: dict[str, int] = defaultdict(count().__next__)
    languages = np.full(len(urls), numbers[usual[0][0]])
    for node, language in declared.items():
        # The path comes first: a page that is not translated yet still belongs to its edition.
        code = codes[node] if codes.get(node) in real else language
        languages[node] = numbers[code or usual[0][0]]
    return languages
