"""The phrases that name each page: its labels, the words of links to it, and its own phrases."""

from enum import IntFlag, auto
from typing import NamedTuple

import numpy as np

from linkgraph.analysis.advice.corpus import Corpus, Label
from linkgraph.analysis.advice.counting import (
    Hashes,
    groups_of,
    mix,
    places_within,
)
from linkgraph.analysis.advice.words import Joint, Spans
from linkgraph.analysis.graph import NOWHERE
from linkgraph.store.arrays import Floats, Ints, Longs, Mask

_LONGEST_NAME = 40  # in words, or in characters of a script that has no spaces
_LONGEST_PIECE = 4
_MOST_PARTS = 8
_FILLER_SHARE = 0.0005
_OWN_PHRASE_TIMES = 4
_MOST_RIVALS = 8  # pages that one phrase can name


class Origin(IntFlag):
    """Why a phrase names a page. A piece is any few words of a label, or a subtitle."""

    TITLE = auto()
    TITLE_PIECE = auto()
    SUBHEADING = auto()
    SUBHEADING_PIECE = auto()
    TERM = auto()
    OWN_PHRASE = auto()
    TYPED = auto()
    LINK = auto()


# By `Label`: the origin of a whole one, and of a piece.
_ORIGINS = [
    (Origin.TITLE, Origin.TITLE_PIECE),
    (Origin.SUBHEADING, Origin.SUBHEADING_PIECE),
    (Origin.TERM, Origin.TERM),
    (Origin.TYPED, Origin.TYPED),
]


class Names(NamedTuple):
    """One row for each phrase and page that it names, in order of phrase."""

    spans: Spans  # one place where it is written
    phrase: Hashes
    target: Ints
    origins: Longs
    share_of_label: Floats  # how much of a title or subheading it is, by the rarity of its words
    fragment: Ints
    links: Longs  # how many pages link to the target with it
    rivals: Longs  # how many pages it is a label of
    linked_from: Hashes  # in order: each row mixed with each page that links with it
    spelled: Hashes  # in order: each row mixed with each spelling that its own page has


class _Found(NamedTuple):
    start: Longs
    end: Longs
    target: Ints
    origin: Longs
    share_of_label: Floats
    fragment: Ints


def find_names(corpus: Corpus, *, only_typed: bool) -> Names:
    """Gather all that was found under each phrase and page, and keep a phrase's best pages."""
    is_filler = _fillers(corpus)
    found = _from_labels(corpus, is_filler)
    if only_typed:
        kept = found.origin == Origin.TYPED
    else:
        kinds = [found, _from_links(corpus, is_filler), _own_phrases(corpus, is_filler)]
        found = _Found._make(np.concatenate(column) for column in zip(*kinds, strict=True))
        kept = (found.end - found.start <= _LONGEST_NAME) & ~corpus.is_copy[found.target]
    found = _Found._make(column[kept] for column in found)
    spans = Spans(found.start, found.end)
    phrase, page = corpus.words.phrases(spans, corpus.seeds(spans)), corpus.page[spans.start]
    _, first, name = np.unique(mix(phrase, found.target), return_index=True, return_inverse=True)
    is_link = found.origin == Origin.LINK

    origins, share = np.zeros(len(first), np.int64), np.zeros(len(first))
    np.bitwise_or.at(origins, name, found.origin)
    np.maximum.at(share, name, found.share_of_label)
    links = np.bincount(np.unique((name << 32 | page)[is_link]) >> 32, minlength=len(first))
    # A title names the whole page. Otherwise the fragment is the one that links use most.
    _, use, uses = np.unique(name << 32 | found.fragment, return_inverse=True, return_counts=True)
    preference = np.where(is_link, -uses[use], found.origin).astype(float)
    preference[found.origin & (Origin.TITLE | Origin.TITLE_PIECE) > 0] = -np.inf
    best = places_within(name, preference) == 0
    fragment = np.zeros(len(first), np.int32)
    fragment[name[best]] = found.fragment[best]

    group = groups_of(phrase[first])
    is_title, is_typed = origins & Origin.TITLE > 0, origins & Origin.TYPED > 0
    # A title is in doubt only among other titles.
    titles, labels = np.bincount(group, is_title), np.bincount(group, origins != Origin.LINK)
    rivals = np.where(is_title, titles[group], labels[group]).astype(np.int64)
    is_clear = (links > 0) | (rivals <= _MOST_RIVALS)
    place = places_within(group, -(links + 2 * is_title + share))
    rows = np.flatnonzero(is_typed | is_clear & (place < _MOST_RIVALS))
    rows = rows[np.argsort(group[rows], kind="stable")]
    row = np.full(len(first), -1)
    row[rows] = np.arange(len(rows))
    own = ~is_link & (row[name] >= 0)
    return Names(
        spans=spans.take(first[rows]),
        phrase=phrase[first[rows]],
        target=found.target[first[rows]],
        origins=origins[rows],
        share_of_label=share[rows],
        fragment=fragment[rows],
        links=links[rows],
        rivals=rivals[rows],
        linked_from=np.sort(mix(row[name[is_link]], page[is_link])),
        spelled=np.sort(mix(corpus.words.spellings(spans.take(own)), row[name[own]])),
    )


def _fillers(corpus: Corpus) -> Mask:
    """For each word, whether it is one such as `the`: frequent, everywhere, and in lower case."""
    words = corpus.words
    counts = np.bincount(words.stem[words.is_prose], minlength=len(corpus.rarity))
    marked = words.is_prose & (words.has_capital | words.is_code | words.is_number)
    is_plain = 2 * np.bincount(words.stem[marked], minlength=len(counts)) < counts
    is_everywhere = (corpus.rarity < 0.25) | (2 * corpus.pages_with > corpus.has_text.sum())
    is_frequent = is_everywhere & (counts > _FILLER_SHARE * counts.sum())
    return np.asarray(is_plain & is_frequent)[words.stem]


def _from_labels(corpus: Corpus, is_filler: Mask) -> _Found:
    """A label is cut into parts at its punctuation. Parts in a row name the page, as do pieces."""
    words, labels, kinds = corpus.words, corpus.labels, corpus.label_kind
    label, at = labels.words()
    is_first, is_last = words.joint[at] >= Joint.BREAK, words.joint[at + 1] >= Joint.BREAK
    parts, part_label = Spans(at[is_first], at[is_last] + 1), label[is_first]
    part = np.cumsum(is_first) - 1
    # In `Chapter 5. Indexes: an overview`, the first two parts lead: only numbered ones stand
    # before them. Later parts are subtitles or, in a term, its signature.
    has_words = ~words.is_number[parts.end - 1]
    earlier: Longs = np.cumsum(has_words) - has_words
    is_lead: Mask = earlier == earlier[np.searchsorted(part_label, part_label)]

    found = [(*labels, np.arange(len(kinds)), np.full(len(kinds), True))]
    for length in range(_MOST_PARTS):
        first = np.arange(len(part_label) - length)
        first = first[part_label[first] == part_label[first + length]]
        first = first[is_lead[first] | (kinds[part_label[first]] != Label.TERM)]
        is_whole = is_lead[first] | (kinds[part_label[first]] == Label.SUBHEADING)
        found.append((parts.start[first], parts.end[first + length], part_label[first], is_whole))
    can_end = ~is_filler & ~words.is_character
    for length in range(1, _LONGEST_PIECE + 1):
        # A term is known by the end of its name, as `os.path.join` is by `join`.
        is_tail = is_lead[part] & (at + length == parts.end[part])
        is_within = at + length <= parts.end[part]
        fits = np.flatnonzero(np.where(kinds[label] == Label.TERM, is_tail, is_within))
        fits = fits[can_end[at[fits]] & can_end[at[fits] + length - 1]]
        found.append((at[fits], at[fits] + length, label[fits], np.full(len(fits), False)))

    start, end, of, is_whole = (np.concatenate(column) for column in zip(*found, strict=True))
    origin = np.array(_ORIGINS)[kinds[of], np.where(is_whole, 0, 1)]
    kept = (origin != Origin.TYPED) | (end - start == (labels.end - labels.start)[of])
    rarity = corpus.rarity[words.stem]
    share = Spans(start, end).sum_of(rarity) / labels.sum_of(rarity)[of]
    columns = (start, end, corpus.page[start], origin, share, corpus.label_fragment[of])
    return _Found._make(column[kept] for column in columns)


def _from_links(corpus: Corpus, is_filler: Mask) -> _Found:
    """A link's words, less a first one such as `the` if two others are left."""
    words, (spans, links) = corpus.words, corpus.links
    target, page = corpus.link_target[links], corpus.page[spans.start]
    is_article = is_filler & ~(words.is_code | words.has_capital | words.is_character)
    is_cut = is_article[spans.start] & (words.joint[spans.start + 1] == Joint.SPACE)
    spans = Spans(spans.start + (is_cut & (spans.end - spans.start > 2)), spans.end)
    kept = (target != NOWHERE) & (target != page) & corpus.has_text_link(page, target)
    kept &= ~corpus.is_copy[page] & (words.line[spans.start] == words.line[spans.end - 1])
    origin, share = np.full(kept.sum(), Origin.LINK), np.zeros(kept.sum())
    return _Found(*spans.take(kept), target[kept], origin, share, corpus.link_fragment[links[kept]])


def _own_phrases(corpus: Corpus, is_filler: Mask) -> _Found:
    """The short phrases that a page keeps using, and uses more than any other page does."""
    words = corpus.words
    is_telling = words.is_prose & ~is_filler & ~words.is_character & corpus.is_original[corpus.page]
    is_telling &= corpus.is_frequent_on_page(_OWN_PHRASE_TIMES) & ~words.is_number
    at, found = np.flatnonzero(is_telling & corpus.stands_once[words.line]), []
    for length in (2, 3):
        at = at[words.joint[at + length - 1] < Joint.BREAK]
        at = at[is_telling[at + length - 1]]
        # One name, such as that of a host or a package, is more often an example than a subject.
        spans = Spans(at, at + length)
        spans = spans.take(Spans(at + 1, spans.end).sum_of(words.joint == Joint.SPACE) > 0)
        phrase = words.phrases(spans, corpus.seeds(spans))
        keys = mix(phrase, corpus.page[spans.start])
        _, first, times = np.unique(keys, return_index=True, return_counts=True)
        first, times = first[times >= _OWN_PHRASE_TIMES], times[times >= _OWN_PHRASE_TIMES]
        group = groups_of(phrase[first])
        found.append(spans.take(first[places_within(group, -times) == 0]))
    start, end = map(np.concatenate, zip(*found, strict=True))
    origin, zeros = np.full(len(start), Origin.OWN_PHRASE), np.zeros(len(start))
    return _Found(start, end, corpus.page[start], origin, zeros, zeros.astype(np.int32))
