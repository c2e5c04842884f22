"""Finding, in a page's indexed text, a sentence whose words could become a link."""

import re
from collections.abc import Iterator
from dataclasses import dataclass
from functools import cached_property
from itertools import islice

from linkgraph.analysis.subjects import Subject
from linkgraph.analysis.text import CODE, END_CODE, END_LINK, GAP, LINK, NOT_PROSE, unmarked

_MATCHES_READ = 200
_FEWEST_WORDS = 4
_CONTEXT = 160  # characters of a sentence kept on either side of the words

_SPACE = f"[{CODE}{END_CODE}]* [{CODE}{END_CODE}]*"
# `os` is not mentioned by `chaos`, `os.path` or `/etc/os-release`.
_joins_before = re.compile(r"(?:[\w/\\$@%.-]|\w::?)$").search
_joins_after = re.compile(r"[\w/\\+=]|[.:-]+\w").match
_is_plain_word = re.compile(r"[^\W\d_]+").fullmatch
_SENTENCE_END = re.compile(
    rf"(?<!\b[ei]\.[ge])(?<!\b[cv][fs])[.!?][)”\"{END_LINK}]* (?![a-z])|[。！？]"
)
_says_it_is_a_name = re.compile(r" (?:module|package|library|command|class|extension)\b").match


@dataclass(frozen=True, slots=True)
class Mention:
    words: str  # as the page has them
    sentence: str
    fragment: str


@dataclass(frozen=True)
class Wording:
    """A subject, and how it must be written to count as a mention."""

    subject: Subject
    only_as_name: bool = False  # it is an everyday word here, unless set as code or capitalised

    @cached_property
    def _pattern(self) -> re.Pattern[str]:
        words = self.subject.words
        pattern = _SPACE.join(
            f"{GAP}*".join(map(re.escape, word)) if not word.isascii() else re.escape(word)
            for word in words.split()
        )
        # `VACUUM` and `ArrayList` are names, whose case matters; `Getting Started` is not.
        is_name = self.subject.is_code or words.isupper() or self._is_identifier
        exact = self.subject.origin != "user" and (is_name or self.only_as_name)
        return re.compile(pattern if exact else f"(?i:{pattern})")

    @cached_property
    def _is_identifier(self) -> bool:
        words = self.subject.words
        return " " not in words and not (_is_plain_word(words) and words[1:] == words[1:].lower())

    def is_link_text_in(self, body: str) -> bool:
        """Whether a page has already made a link of exactly these words."""
        return any(_is_whole_link(body, match) for match in self._matches(body))

    def mention_in(self, body: str) -> Mention | None:
        """The first place in a page's running text where these words could be linked."""
        for match in self._matches(body):
            start = body.rfind("\n", 0, match.start()) + 1
            end = body.find("\n", match.end())
            before, after = (
                body[start : match.start()],
                body[match.end() : None if end < 0 else end],
            )
            if NOT_PROSE in before or before.rfind(LINK) > before.rfind(END_LINK):
                continue
            if self._stands_alone(before, match[0], after):
                sentence = _sentence(before, match[0], after)
                if self.subject.origin == "user" or _reads_as_prose(sentence):
                    return Mention(unmarked(match[0]), unmarked(sentence), self.subject.fragment)
        return None

    def _matches(self, body: str) -> Iterator[re.Match[str]]:
        return islice(self._pattern.finditer(body), _MATCHES_READ)

    def _stands_alone(self, before: str, words: str, after: str) -> bool:
        if _joins_before(before[-4:].replace(CODE, "")) or _joins_after(
            after[:8].replace(END_CODE, "")
        ):
            return False
        if self.subject.origin == "user":
            return True
        as_code = before.endswith(CODE) and after.removeprefix("()").startswith(END_CODE)
        if before.rfind(CODE) > before.rfind(END_CODE) and END_CODE not in words and not as_code:
            return False
        if self._is_identifier or not (self.only_as_name or self.subject.is_code):
            return True
        if _says_it_is_a_name(after.removeprefix(END_CODE)):
            return True
        if words.islower():
            return as_code and not self.only_as_name
        return as_code or _is_proper_name(before, after)


def _is_whole_link(body: str, match: re.Match[str]) -> bool:
    after = body[match.end() : match.end() + 3].removeprefix("()")
    return body.endswith(LINK, 0, match.start()) and after.startswith(END_LINK)


def _is_proper_name(before: str, after: str) -> bool:
    """Whether a capital letter is there by choice, and not part of some longer name."""
    previous = before.split()[-1:] or ["."]
    return previous[0].isalpha() and previous[0].islower() and not after[1:2].isupper()


def _sentence(before: str, words: str, after: str) -> str:
    """The sentence around some words, cut short if it is very long."""
    start = max((end.end() for end in _SENTENCE_END.finditer(before + words[:1])), default=0)
    before = before[start:]
    if end := _SENTENCE_END.search(after):
        after = after[: end.end()].rstrip()
    if len(before) > _CONTEXT:
        before = "…" + before[-_CONTEXT:].split(" ", 1)[-1]
    if len(after) > _CONTEXT:
        after = after[:_CONTEXT].rsplit(" ", 1)[0] + "…"
    return before + words + after


def _reads_as_prose(sentence: str) -> bool:
    """A label or a table cell of a word or two is no place for advice about links."""
    return len(sentence.replace(GAP, " ").split()) >= _FEWEST_WORDS
