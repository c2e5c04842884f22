"""What a page is about, in the words that other pages would use for it."""

import math
import re
from collections import Counter, defaultdict
from collections.abc import Iterable, Iterator
from dataclasses import dataclass, replace
from functools import lru_cache

import numpy as np

from linkgraph.analysis.site import Site
from linkgraph.store import search_index
from linkgraph.web.page.text import CODE, END_CODE, Anchor, unmarked, with_gaps

# A page that links to more pages than this says little about how authors write.
INDEX_LINKS = 500
LABELS = ("module", "package")
_SOURCES_READ = 60
_LINKS_PER_PAGE = 20
_LINK_TEXTS = 30
_PAGES_TO_AGREE = 3  # that one short word, as link text, names a page
_RIVALS_READ = 300
_MOST_WORDS = 7

_TITLE_SEPARATOR = re.compile(r"\s[-–—|·•»›/]+\s|:+\s|\s\(|\)(?<!\(\))(?:\s|$)")
_NUMBERING = re.compile(
    r"^(?:(?:Chapter|Appendix|Part|Section)\s\w+\.|[A-Z]?[\d.]*\d\.|[A-Z]\.)\s+"
)
_is_short_word = re.compile(r"-*[^\W\d_][a-z]*(?:\(\))?|[A-Z]{1,3}").fullmatch
# `Unicode` is the subject of `Unicode HOWTO` and of `Introduction to Unicode`.
_GENRE = re.compile(
    r"^(?:(?:\w+ )?guide to|introduction to|overview of|about|using|understanding|what (?:is|are)) "
    r"|(?: (?:howto|guide|tutorial|overview|explained|operations|interface))+$",
    re.IGNORECASE,
)
_ARTICLE = re.compile(r"^(?:the|an?)\s+", re.IGNORECASE)
_is_sentence_part = re.compile(r"(?:in|on|of|for|with|and|or|to) ").match
# Link texts and titles that are made only of these say nothing about a page.
_EMPTY_WORDS = frozenset(
    """a about above also an and appendix are article at back below by chapter click contents
    continue detail details doc docs documentation example examples for full further go guide here
    home how in index info information introduction is it its learn link main more next note notes
    of on one or other our overview page post prev previous read reading reference related section
    see site summary that the these this to top up us view visit we website welcome what with
    you your contact copyright download downloads help license login search
    """.split()  # noqa: SIM905
)


@dataclass(frozen=True)
class Subject:
    """Words that name a page."""

    words: str
    origin: str  # `title`, `anchor` or `user`
    is_code: bool = False  # the page's heading, or the links to it, set it as code
    fragment: str = ""  # where on the page the links with this text lead
    needs_label: bool = False  # only `json module` and the like count, not `json`

    @property
    def is_plain_word(self) -> bool:
        """True of `time` and `Glossary`; not of `ArrayList`, `VACUUM`, `os.path` or a phrase."""
        return self.words.isalpha() and self.words[1:].islower()

    @property
    def query(self) -> str:
        """What the search index must find on a page that mentions it."""
        texts = [f"{self.words} {label}" for label in LABELS] if self.needs_label else [self.words]
        return " OR ".join(search_index.phrase(with_gaps(text)) for text in texts)


def title_subjects(pages: Iterable[tuple[int, str, str]]) -> dict[int, list[Subject]]:
    """The parts of each page's title and heading that are its own, given ids, titles and headings.

    A part that several pages have, such as the site's name, belongs to the one whose title has
    the fewest parts, and to none if that is a tie.
    """
    claims: dict[str, tuple[int, int | None, str]] = {}
    for page_id, title, heading in pages:
        of_title = _parts(title)
        names = {unmarked(part).lower(): part for part in _names(of_title, heading)}
        for key, part in names.items():
            fewest = claims[key][0] if key in claims else math.inf
            if len(of_title) <= fewest:
                claims[key] = (len(of_title), page_id if len(of_title) < fewest else None, part)
    subjects = defaultdict(list)
    for _, owner, part in claims.values():
        if owner is not None and _says_something(words := unmarked(part)):
            subjects[owner].append(Subject(words, "title", part == f"{CODE}{words}{END_CODE}"))
    return subjects


def subjects_of(site: Site, node: int) -> list[Subject]:
    """From the page's title and heading, and from the text of the links to it."""
    db, page_id = site.db, int(site.graph.ids[node])
    rivals = {page_id}
    for _, title, heading in list(search_index.headings(db, [page_id])):
        for part in set(_names(_parts(title), heading)):
            query = "{title heading}: " + search_index.phrase(with_gaps(unmarked(part)))
            rivals.update(search_index.matching_ids(db, query, _RIVALS_READ))
    own = title_subjects(search_index.headings(db, rivals)).get(page_id, [])
    uses = _link_uses(site, node)
    as_code = {use.subject.words for use in uses if use.subject.is_code}
    subjects = {s.words.lower(): replace(s, is_code=s.is_code or s.words in as_code) for s in own}
    pages = Counter(use.subject.words for use in uses if use.in_sentence)
    commonest = Counter(use.subject for use in uses if use.in_sentence).most_common(_LINK_TEXTS)
    for subject, _ in commonest:
        if pages[subject.words] >= _PAGES_TO_AGREE or not _is_short_word(subject.words):
            subjects.setdefault(subject.words.lower(), subject)
    return list(subjects.values())


@dataclass(frozen=True)
class _LinkUse:
    subject: Subject
    in_sentence: bool  # menus, indexes and tables of contents only label


def _link_uses(site: Site, node: int) -> list[_LinkUse]:
    """What the pages that link to a node call it, each text once for each page."""
    graph = site.graph
    # The pages with the fewest links are written by authors; those with most are indexes.
    sources = graph.links_to(node)
    sources = sources[graph.outgoing[sources] <= INDEX_LINKS]
    sources = sources[np.argsort(graph.outgoing[sources], kind="stable")[:_SOURCES_READ]]
    pages = sorted(site.anchors(sources.tolist(), lambda url: site.node_at(url) == node))
    return [use for _, anchors in pages for use in dict.fromkeys(_uses_of(anchors))]


def _uses_of(anchors: list[Anchor]) -> Iterator[_LinkUse]:
    for anchor in anchors[:_LINKS_PER_PAGE]:
        text, fragment = _trimmed(anchor.text), anchor.fragment.strip()
        # `close()` for `#socket.close` is short for something, and clear only where it stands.
        abbreviated = _is_short_word(text) and fragment.endswith(f".{text.removesuffix('()')}")
        if _says_something(text) and not abbreviated:
            yield _LinkUse(Subject(text, "anchor", anchor.is_code, fragment), anchor.in_sentence)


def _parts(title: str) -> list[str]:
    """`json`, `JSON encoder` and `Python docs` from `19.2. json — JSON encoder | Python docs`."""
    return [trimmed for part in _TITLE_SEPARATOR.split(title) if (trimmed := _trimmed(part))]


def _names(of_title: list[str], heading: str) -> list[str]:
    """The parts of a title, those of the heading, and the topic within each."""
    # `Class List` only labels the title `List`.
    parts = of_title + [part for part in _parts(heading) if part.partition(" ")[2] not in of_title]
    phrases = {part: _GENRE.sub("", part) for part in parts if " " in part}
    return parts + [_trimmed(topic) for part, topic in phrases.items() if topic != part]


@lru_cache(maxsize=1024)
def _trimmed(text: str) -> str:
    return _ARTICLE.sub("", _NUMBERING.sub("", text.strip())).strip(" .,:;!?\"'“”‘’")


def _says_something(text: str) -> bool:
    if _is_sentence_part(text):
        return False
    words = re.findall(r"[^\W\d_]+", text.lower())
    long_enough = len(text) > (2 if text.isascii() and not text.islower() else 1)
    return long_enough and len(text.split()) <= _MOST_WORDS and not _EMPTY_WORDS.issuperset(words)
