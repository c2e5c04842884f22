"""The places where a sentence has the name of a page, with or without a link."""

from typing import NamedTuple

import numpy as np

from linkgraph.analysis.advice.corpus import Corpus
from linkgraph.analysis.advice.counting import (
    Tally,
    is_among,
    mix,
    places_within,
    ragged,
)
from linkgraph.analysis.advice.names import Names, Origin
from linkgraph.analysis.advice.words import Spans
from linkgraph.store.arrays import Ints, Longs, Mask

_MOST_USERS = 60  # pages with a phrase that is no title, and as many again for each link with it
_MENTIONS_ON_A_PAGE = 6
_CONTEXT = 6  # words on each side, by which a repeated block is known
_REPEATED_PAGES = 3


class Mentions(NamedTuple):
    """One row for each place where a sentence has the phrase of a name, outside repeated blocks."""

    spans: Spans
    page: Ints
    phrase: Longs  # numbered from 0
    link: Ints  # the link that it lies in or overlaps, or -1
    is_first: Mask  # of its phrase on its page
    times: Longs  # how often its page has the phrase
    most_times: Longs  # by phrase: how often the page that has it most does
    all_times: Longs  # by phrase: how often the site has it


def find_mentions(corpus: Corpus, names: Names) -> tuple[Mentions, Longs, Longs]:
    """The mentions, and for each page that one may mean, its row and the row of that name."""
    words, lines = corpus.words, corpus.words.lines()
    unlinked, plain = corpus.unlinked_words, (words.link < 0) & ~words.is_code
    is_sentence = unlinked >= np.maximum(2, (lines.end - lines.start - unlinked) // 2)
    is_sentence &= words.is_prose[lines.start] & corpus.is_original[corpus.page[lines.start]]
    where = lines.take(is_sentence)
    spans, hashes = words.find(names.spans, corpus.seeds(names.spans), where, corpus.seeds(where))
    known, first_name, name_counts = np.unique(names.phrase, return_index=True, return_counts=True)
    is_known = is_among(hashes, known)
    spans, phrase = spans.take(is_known), np.searchsorted(known, hashes[is_known])
    keys = phrase << 32 | corpus.page[spans.start]
    pairs, pair, times = np.unique(keys, return_inverse=True, return_counts=True)
    most_times, all_times = np.zeros(len(known), np.int64), np.bincount(phrase)
    np.maximum.at(most_times, pairs >> 32, times)

    # Most matches are of common words that some heading or link happens to have.
    phrase_of_name = np.searchsorted(known, names.phrase)
    users = np.bincount(pairs >> 32, minlength=len(known))[phrase_of_name]
    is_hopeful = users <= _MOST_USERS * (1 + names.links)
    is_hopeful |= names.origins & (Origin.TITLE | Origin.TYPED) > 0
    rows = np.flatnonzero(np.isin(phrase, phrase_of_name[is_hopeful]))
    earlier = places_within(pair[rows], spans.start[rows])
    rows, earlier = rows[earlier < _MENTIONS_ON_A_PAGE], earlier[earlier < _MENTIONS_ON_A_PAGE]
    spans, phrase, times = spans.take(rows), phrase[rows], times[pair[rows]]

    which, at = spans.words()
    link = np.full(len(phrase), -1, np.int32)
    np.maximum.at(link, which, words.link[at])
    page, line = corpus.page[spans.start], words.line[spans.start]
    around = Spans(
        np.maximum(spans.start - _CONTEXT, lines.start[line]),
        np.minimum(spans.end + _CONTEXT, lines.end[line]),
    )
    # A template is the same everywhere, so words that most of their pages link are not from one.
    repeats = Tally(words.phrases(around, mix(phrase)), page)
    with_link, without = repeats.other_pages(link >= 0), repeats.other_pages(link < 0)
    kept = (without + 1 < _REPEATED_PAGES) | (with_link > without)
    # With these words linked, the line must still be a sentence, and more than code.
    kept &= unlinked[line] - spans.sum_of(words.link < 0) >= 2
    kept &= np.bincount(words.line, plain)[line] > spans.sum_of(plain)
    columns = (column[kept] for column in (page, phrase, link, earlier == 0, times))
    mentions = Mentions._make((spans.take(kept), *columns, most_times, all_times))
    mention, place = ragged(name_counts[mentions.phrase])
    name = first_name[mentions.phrase[mention]] + place
    return mentions, mention[is_hopeful[name]], name[is_hopeful[name]]
