"""What a page is about, in the words that other pages would use for it."""

import re
import sqlite3
from collections import Counter, defaultdict
from collections.abc import Iterable
from dataclasses import dataclass

import numpy as np

from linkgraph.analysis.graph import Graph
from linkgraph.analysis.neighbours import anchors_to
from linkgraph.analysis.text import CODE, END_CODE, unmarked, with_gaps
from linkgraph.store import search_index

_SOURCES_READ = 60
_ANCHOR_TEXTS = 12
_RIVALS_READ = 300
_MOST_WORDS = 7

_TITLE_SEPARATOR = re.compile(r"\s[-–—|·•»›/]+\s|:+\s|\s\(|\)(?<!\(\))(?:\s|$)")
_NUMBERING = re.compile(
    r"^(?:(?:Chapter|Appendix|Part|Section)\s\w+\.|[A-Z]?[\d.]*\d\.|[A-Z]\.)\s+"
)
_ARTICLE = re.compile(r"^(?:the|an?)\s+", re.IGNORECASE)
# Link texts and titles that are made only of these say nothing about a page.
_EMPTY_WORDS = frozenset(
    """a about above also an and are article at back below by chapter click contents continue
    detail details doc docs documentation example examples for full further go guide here home how
    in index info information introduction is it its learn link main more next note notes of on one
    or other our overview page post prev previous read reading reference related section see site
    summary that the these this to top up us view visit we website welcome what with you your
    """.split()  # noqa: SIM905
)


@dataclass(frozen=True)
class Subject:
    """Words that name a page."""

    words: str
    origin: str  # `title`, `anchor` or `user`
    is_code: bool = False  # the page's own heading sets it as code
    fragment: str = ""  # where on the page the links with this text lead


def title_subjects(pages: Iterable[tuple[int, str, str]]) -> dict[int, list[Subject]]:
    """The parts of each page's title and heading that are its own, given ids, titles and headings.

    A part that several pages have, such as the site's name, belongs to the one whose title has
    the fewest parts, and to none if that is a tie.
    """
    claims: dict[str, list[tuple[int, int, Subject]]] = defaultdict(list)
    for page_id, title, heading in pages:
        of_title = _parts(title)
        parts = {unmarked(part).lower(): part for part in of_title + _parts(heading)}
        for key, part in parts.items():
            is_code = part.startswith(CODE) and part.endswith(END_CODE)
            claims[key].append((len(of_title), page_id, Subject(unmarked(part), "title", is_code)))
    subjects = defaultdict(list)
    for rivals in claims.values():
        fewest = min(claim[0] for claim in rivals)
        (_, page_id, subject), *tied = (claim for claim in rivals if claim[0] == fewest)
        if not tied and _says_something(subject.words):
            subjects[page_id].append(subject)
    return subjects


def subjects_of(db: sqlite3.Connection, graph: Graph, node: int) -> list[Subject]:
    """From the page's title and heading, and from the text of the links to it."""
    page_id = int(graph.ids[node])
    rivals = {page_id}
    for _, title, heading in list(search_index.headings(db, [page_id])):
        for part in {*_parts(title), *_parts(heading)}:
            query = "{title heading}: " + search_index.phrase(with_gaps(unmarked(part)))
            rivals.update(search_index.matching_ids(db, query, _RIVALS_READ))
    own = title_subjects(search_index.headings(db, rivals)).get(page_id, [])
    taken = {subject.words.lower() for subject in own}
    return own + [s for s in _anchor_subjects(db, graph, node) if s.words.lower() not in taken]


def _anchor_subjects(db: sqlite3.Connection, graph: Graph, node: int) -> list[Subject]:
    """The link texts that most pages use. Pages with few links are the authors, not the indexes."""
    sources = graph.links_to(node)
    sources = sources[np.argsort(graph.outgoing[sources], kind="stable")[:_SOURCES_READ]]
    pages: Counter[str] = Counter()
    fragments: dict[str, Counter[str]] = defaultdict(Counter)
    for anchors in anchors_to(db, graph, node, sources).values():
        texts = {_trimmed(anchor.text): anchor.fragment for anchor in anchors if anchor.in_content}
        for text, fragment in texts.items():
            if _says_something(text):
                pages[text] += 1
                fragments[text][fragment] += 1
    return [
        Subject(text, "anchor", fragment=fragments[text].most_common(1)[0][0])
        for text, _ in pages.most_common(_ANCHOR_TEXTS)
    ]


def _parts(title: str) -> list[str]:
    """`json`, `JSON encoder` and `Python docs` from `19.2. json — JSON encoder | Python docs`."""
    return [trimmed for part in _TITLE_SEPARATOR.split(title) if (trimmed := _trimmed(part))]


def _trimmed(text: str) -> str:
    return _ARTICLE.sub("", _NUMBERING.sub("", text.strip())).strip(" .,:;!?\"'“”‘’")


def _says_something(text: str) -> bool:
    words = re.findall(r"[^\W\d_]+", text.lower())
    long_enough = len(text) > (2 if text.isascii() and not text.islower() else 1)
    return long_enough and len(text.split()) <= _MOST_WORDS and not _EMPTY_WORDS.issuperset(words)
