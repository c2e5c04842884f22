"""Many lines of marked text as one array of words, so that a whole site is read with numpy.

Two words are the same if they have one stem. Stems ignore case and accents, and the endings that
they drop are learned from the text itself, so nothing here knows a language.
"""

import re
import unicodedata
from array import array
from collections import Counter, defaultdict
from collections.abc import Callable, Iterator, Sequence
from enum import IntEnum
from functools import cache
from itertools import count
from typing import NamedTuple

import numpy as np
from numpy.typing import NDArray

from linkgraph.analysis.advice.counting import Hashes, mix, ragged
from linkgraph.store.arrays import Ints, Longs, Mask
from linkgraph.web.page.text import (
    CODE,
    END_CODE,
    END_LINK,
    LINK,
    NOT_PROSE,
    UNSPACED,
    unmarked,
    with_gaps,
)

# Python's `\w` lacks the marks with which Hebrew, Arabic and the scripts of India write vowels.
_LETTERS = f"\\w\u0300-\u036f\u05b0-\u05bd\u064b-\u065f\u0900-\u0963\u0966-\u0dff{UNSPACED}"
# A chunk is a word with all that stands between it and the word before.
_chunks_of = re.compile(f"[^{_LETTERS}]*+[{_LETTERS}]++(?:\\+\\+|#(?!\\w))?").findall
_split_chunk = re.compile(f"([^{_LETTERS}]*)(.*)", re.DOTALL).findall
_is_hyphen = re.compile(r"[-‐‑–/'’·\xad]").fullmatch
_is_dot = re.compile(r"[_.:@]{1,3}").fullmatch
_ends_sentence = re.compile("[.!?:。！？：।]").search
_ACCENTS = re.compile("[\u0300-\u036f]")
_END = f"\n{NOT_PROSE}0"  # a last word for each text, to carry the marks that follow its own

_ENDINGS_KEPT = 12
_WORDS_TO_LEARN_FROM = 10_000
_FILTER_BITS = 24


class Joint(IntEnum):
    """What stands between a word and the one before it."""

    SPACE = 0
    HYPHEN = 1  # or a slash or an apostrophe, as in `read-only`
    DOT = 2  # or another mark inside a name, as in `os.path`
    BREAK = 3  # other punctuation
    LINE = 4


class Spans(NamedTuple):
    """Stretches of words. The last word of each is the one before its `end`."""

    start: Longs
    end: Longs

    def take(self, which: Longs | Mask) -> Spans:
        return Spans(self.start[which], self.end[which])

    def steps(self) -> Iterator[tuple[Longs, Longs]]:
        """For their first words, their second words and so on: which spans have one, and where."""
        which = np.flatnonzero(self.end > self.start)
        at = self.start[which]
        while len(which):
            yield which, at
            goes_on = at + 1 < self.end[which]
            which, at = which[goes_on], at[goes_on] + 1

    def words(self) -> tuple[Longs, Longs]:
        """Every word of every span: which span it is in, and where it is."""
        which, offset = ragged(self.end - self.start)
        return which, self.start[which] + offset

    def sum_of(self, values: NDArray[np.generic]) -> NDArray[np.float64]:
        which, at = self.words()
        return np.bincount(which, values[at], len(self.start)).astype(np.float64)


class WordReader:
    """Collects texts. Each distinct chunk is taken apart only once, when all are in."""

    def __init__(self) -> None:
        self._numbers: dict[str, int] = defaultdict(count().__next__)
        self._chunks = array("i")

    def __len__(self) -> int:
        return len(self._chunks)

    def add(self, text: str) -> None:
        self._chunks.extend(map(self._numbers.__getitem__, chunks_of(text)))

    def words(self) -> Words:
        return Words(list(self._numbers), np.frombuffer(self._chunks, dtype=np.int32))


def chunks_of(text: str) -> list[str]:
    """The text's words in order. Joined, they give it back, after one line break."""
    return _chunks_of(f"\n{text}{_END}".replace("_", "\x1f"))


def text_of(chunks: list[str]) -> str:
    return unmarked("".join(chunks)).replace("\x1f", "_")


def split_chunk(chunk: str) -> tuple[str, str]:
    """What stands before its word, and the word."""
    before, word = _split_chunk(chunk)[0]
    return before, word


class Words:
    """Each array has one value for each word."""

    def __init__(self, distinct: list[str], chunks: Ints) -> None:
        befores: dict[str, int] = defaultdict(count().__next__)
        spellings: dict[str, int] = defaultdict(count().__next__)
        pairs = [(befores[before], spellings[word]) for before, word in map(split_chunk, distinct)]
        before, spelling = (side[chunks] for side in np.array(pairs, np.int32).reshape(-1, 2).T)

        def each(values: Sequence[int], kind: type = np.int8) -> NDArray[np.int8]:
            return np.asarray(np.array(values, kind)[before])

        self.spelling: Ints = spelling
        self.joint = each([joint_of(text) for text in befores])
        self.line = np.cumsum(self.joint == Joint.LINE, dtype=np.int32) - 1
        self.line_starts = np.flatnonzero(self.joint == Joint.LINE)
        in_link = _switched_on(each([_switch(text, LINK, END_LINK) for text in befores]))
        opened = np.cumsum(each([text.count(LINK) for text in befores], np.int32), dtype=np.int32)
        self.link: Ints = np.where(in_link, opened - 1, -1)  # which LINK mark it is under, or -1
        self.is_code = _switched_on(each([_switch(text, CODE, END_CODE) for text in befores]))
        self.code_edge = each([CODE in text or END_CODE in text for text in befores]) > 0
        has_stop = each([bool(_ends_sentence(text.partition("\n")[0])) for text in befores]) > 0
        self.line_has_stop: Mask = np.append(has_stop[self.line_starts[1:]], False)
        is_label = each([NOT_PROSE in text.rpartition("\n")[2] for text in befores]) > 0
        self.is_prose: Mask = ~is_label[self.line_starts][self.line]

        self.stem: Ints = _stems(list(spellings), np.bincount(spelling))[spelling]

        def is_spelled(test: Callable[[str], bool]) -> Mask:
            return np.asarray(np.array(list(map(test, spellings)), bool)[spelling])

        self.has_capital = is_spelled(lambda word: word != word.lower())
        self.has_inner_capital = is_spelled(lambda word: word[1:] != word[1:].lower())
        self.is_number = is_spelled(str.isdigit)
        self.is_character = is_spelled(lambda word: word != with_gaps(word))  # of Chinese, say

    def __len__(self) -> int:
        return len(self.stem)

    def lines(self) -> Spans:
        return Spans(self.line_starts, np.append(self.line_starts[1:], len(self)))

    def phrases(self, spans: Spans, seeds: Hashes) -> Hashes:
        """A number for each span, the same for those with equal stems, breaks and seeds."""
        hashes = seeds.copy()
        for step, (which, at) in enumerate(spans.steps()):
            hashes[which] = self._extended(hashes[which], at, step)
        return hashes

    def spellings(self, spans: Spans) -> Hashes:
        """A number for each span, the same for those that are spelled alike."""
        which, at = spans.words()
        place = at - spans.start[which]
        joints = np.where(place > 0, self.joint[at], 0)
        sums = np.cumsum(np.append(np.uint64(0), mix(self.spelling[at], place, joints)))
        return np.asarray(np.diff(sums[np.append(0, np.cumsum(spans.end - spans.start))]))

    def find(
        self, names: Spans, seeds: Hashes, where: Spans, where_seeds: Hashes
    ) -> tuple[Spans, Hashes]:
        """Every span in `where` that has the phrase of a name, and a few others, with its phrase.

        All spans grow a word at a time, for as long as some name starts that way.
        """
        starts_one, is_one = np.zeros((2, 1 << _FILTER_BITS), bool)
        hashes = seeds.copy()
        for step, (which, at) in enumerate(names.steps()):
            hashes[which] = self._extended(hashes[which], at, step)
            starts_one[_slot(hashes[which])] = True
        is_one[_slot(hashes)] = True

        which, at = where.words()
        hashes, starts, ends, phrases = where_seeds[which], [], [], []
        for step in count():
            hashes = self._extended(hashes, at, step)
            is_found = is_one[_slot(hashes)]
            starts.append(at[is_found] - step)
            ends.append(at[is_found] + 1)
            phrases.append(hashes[is_found])
            goes_on = starts_one[_slot(hashes)] & (self.joint[at + 1] != Joint.LINE)
            hashes, at = hashes[goes_on], at[goes_on] + 1
            if not len(at):
                break
        return Spans(np.concatenate(starts), np.concatenate(ends)), np.concatenate(phrases)

    def _extended(self, hashes: Hashes, at: Longs, step: int) -> Hashes:
        return mix(hashes, 2 * self.stem[at] + (step > 0) * (self.joint[at] == Joint.BREAK))


def _slot(hashes: Hashes) -> Longs:
    return (hashes >> np.uint64(64 - _FILTER_BITS)).view(np.int64)


def joint_of(before: str) -> Joint:
    text = text_of([before])
    if "\n" in text:
        return Joint.LINE
    if not text.strip():
        return Joint.SPACE
    return Joint.HYPHEN if _is_hyphen(text) else Joint.DOT if _is_dot(text) else Joint.BREAK


def _switch(before: str, on: str, off: str) -> int:
    """1 if the last of these marks is `on`, -1 if it is `off`, and 0 if there is none."""
    return int(np.sign(before.rfind(on) - max(before.rfind(off), before.rfind("\n"))))


def _switched_on(switches: NDArray[np.int8]) -> Mask:
    at = np.flatnonzero(switches)
    return np.repeat(switches[at] > 0, np.diff(at, append=len(switches)))


def _stems(spellings: list[str], counts: Longs) -> Ints:
    """A number for each spelling, shared by those that differ in case, accents or an ending."""
    plain = list(map(folded, spellings))
    by_use = dict.fromkeys(plain[at] for at in np.argsort(-counts, kind="stable").tolist())
    words = [word for word in by_use if word.isalpha() and len(word) > 2]
    endings = _endings(words[:_WORDS_TO_LEARN_FROM])

    @cache
    def stem_of(word: str) -> str:
        for long, short in endings:
            fits = word.endswith(long) and len(word) - len(long) >= 3 + len(short)
            if fits and (shorter := word.removesuffix(long) + short) in by_use:
                return stem_of(shorter)
        return word

    numbers: dict[str, int] = defaultdict(count().__next__)
    return np.array([numbers[stem_of(word[:100])] for word in plain], np.int32)


def folded(text: str) -> str:
    """Without case and accents."""
    text = text.casefold()
    return text if text.isascii() else _ACCENTS.sub("", unicodedata.normalize("NFD", text))


def beginnings(phrase: str) -> list[str]:
    """What a folded text must hold if it has this phrase, whatever the endings of its words."""
    words = (folded(split_chunk(chunk)[1]) for chunk in chunks_of(with_gaps(phrase))[:-1])
    return [word[: max(4, len(word) - 3) if len(word) > 5 else 3] for word in words]


def _endings(words: list[str]) -> list[tuple[str, str]]:
    """The commonest ways in which two words differ at their ends, such as `ies` and `y`."""
    shorts = defaultdict(list)
    for word in words:
        shorts[word].append("")
        if len(word) > 4:
            shorts[word[:-1]].append(word[-1])
    pairs = Counter(
        (word[-size:], short)
        for word in words
        for size in (1, 2, 3)
        for short in shorts.get(word[:-size], ())
        if (len(short), short) < (size, word[-size:]) and short != word[-size]
    )
    return [pair for pair, _ in pairs.most_common(_ENDINGS_KEPT)]
