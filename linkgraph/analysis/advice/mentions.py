"""Finding, in a page's indexed text, a sentence whose words could become a link."""

import re
from collections.abc import Iterator
from dataclasses import dataclass
from functools import cached_property
from itertools import islice

from linkgraph.analysis.advice.subjects import LABELS, Subject
from linkgraph.web.page import text
from linkgraph.web.page.text import CODE, END_CODE, END_LINK, GAP, LINK, NOT_PROSE, unmarked

_MATCHES_READ = 200
_FEWEST_WORDS = 3
_INDEX_LINKS = 100
_INDEX_WORDS_PER_LINK = 10
_CONTEXT = 160  # characters of a sentence kept on either side of the words

_SPACE = f"[{CODE}{END_CODE}]* [{CODE}{END_CODE}]*"
# `os` is not mentioned by `chaos`, `os.path` or `/etc/os-release`.
_joins_before = re.compile(r"(?:[\w/\\$@%.-]|\w::?)$").search
_joins_after = re.compile(r"[\w/\\+=]|[.:-]+\w").match
_SENTENCE_END = re.compile(
    rf"(?<!\b[ei]\.[ge])(?<!\b[cv][fs])[.!?][)”\"{END_LINK}]* (?![a-z])|[。！？]"
)
_ANY_LINK = re.compile(f"{LINK}[^{END_LINK}]*")
# `readline()` and "the `json` attribute" are not the modules of those names.
_says_it_is_a_member = re.compile(
    rf"\(\)|{END_CODE} (?:method|attribute|key|argument|parameter)"
).match
_says_it_is_a_name = re.compile(r" (?:module|package|library|class)\b").match
_is_label = re.compile(rf"{END_CODE}? (?:{'|'.join(LABELS)})\b").match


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

    @property
    def is_name(self) -> bool:
        """`VACUUM` and `ArrayList` are names, whose case matters; `Getting Started` is not."""
        subject = self.subject
        return (
            subject.is_code or self.only_as_name or self._is_identifier or subject.words.isupper()
        )

    @cached_property
    def _pattern(self) -> re.Pattern[str]:
        words = self.subject.words
        is_name = self.is_name and self.subject.origin != "user"
        if " " in words and not is_name:
            words = words.removesuffix("s")
        pattern = _SPACE.join(re.escape(text.with_gaps(word).strip(GAP)) for word in words.split())
        return re.compile(pattern if is_name else f"(?i:{pattern}(?:e?s)?)")

    @cached_property
    def _as_link(self) -> re.Pattern[str]:
        return re.compile(rf"{LINK} ?{self._pattern.pattern}(?:\(\))? ?{END_LINK}")

    @cached_property
    def _is_identifier(self) -> bool:
        words = self.subject.words
        return (
            " " not in words and not self.subject.is_plain_word and words.lower() != words.upper()
        )

    def is_link_text_in(self, body: str) -> bool:
        """Whether a page has already made a link of exactly these words."""
        return self._as_link.search(body) is not None

    def is_linked_in_a_sentence(self, body: str) -> bool:
        """The same, except that a link on its own, as in a table of contents, does not count."""
        links = islice(self._as_link.finditer(body), _MATCHES_READ)
        lines = (" ".join(_line_around(body, link)) for link in links)
        return any(_reads_as_prose(_ANY_LINK.sub("", line)) for line in lines)

    def is_defined_in(self, body: str) -> bool:
        """Whether words that name a part of the target head a part of this page as well."""
        if not (self.subject.origin == "anchor" and self.subject.fragment):
            return False
        name = re.escape(self.subject.words.removesuffix("()"))
        heading = rf"{NOT_PROSE} ?(?:\w+ )?(?:[\w.]+\.)?{name}(?: ?[(¶{LINK}\n]|$)"
        return re.search(heading, body) is not None

    def is_code_in(self, body: str) -> bool:
        return f"{CODE}{self.subject.words}{END_CODE}" in body

    def is_repeated_in(self, body: str) -> bool:
        """Whether a page comes back to these words, rather than use them once in passing."""
        return len([*islice(self.mentions_in(body), 2)]) == 2

    def mentions_in(self, body: str) -> Iterator[Mention]:
        """The places in a page's running text where these words could be linked."""
        for match in self._matches(body):
            before, after = _line_around(body, match)
            if NOT_PROSE in before or before.rfind(LINK) > before.rfind(END_LINK):
                continue
            if self._stands_alone(before, match[0], after):
                sentence = _sentence(before, match[0], after)
                if self.subject.origin == "user" or _reads_as_prose(sentence):
                    yield Mention(unmarked(match[0]), unmarked(sentence), self.subject.fragment)

    def _matches(self, body: str) -> Iterator[re.Match[str]]:
        matches = self._pattern.finditer(body)
        whole = (
            match for match in matches if not body[match.start() - 1 : match.start()].isalnum()
        )
        return islice(whole, _MATCHES_READ)

    def _stands_alone(self, before: str, words: str, after: str) -> bool:
        left, right = before[-4:].replace(CODE, ""), after[:8].replace(END_CODE, "")
        if _joins_before(left) or _joins_after(right):
            return False
        if self.subject.origin == "user":
            return True
        as_code = before.endswith(CODE) and after.removeprefix("()").startswith(END_CODE)
        if before.rfind(CODE) > before.rfind(END_CODE) and END_CODE not in words and not as_code:
            return False
        if self.subject.needs_label:
            return bool(_is_label(after)) and (as_code or before.lower().endswith("the "))
        if self._is_identifier or not (self.only_as_name or self.subject.is_code):
            return True
        if _says_it_is_a_name(after.removeprefix(END_CODE)):
            return True
        if words.islower():
            is_member = self.subject.origin == "title" and _says_it_is_a_member(after)
            return as_code and not (self.only_as_name or is_member)
        return as_code or _is_proper_name(before, after)


def _line_around(body: str, match: re.Match[str]) -> tuple[str, str]:
    """What comes before a match in its block of text, and the start of what follows."""
    before = body[body.rfind("\n", 0, match.start()) + 1 : match.start()]
    return before, body[match.end() : match.end() + 4 * _CONTEXT].partition("\n")[0]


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


def is_index(body: str) -> bool:
    """Whether a page is a long list of links, whose few words are labels or copied summaries."""
    links = body.count(LINK)
    return links > _INDEX_LINKS and body.count(" ") < _INDEX_WORDS_PER_LINK * links
