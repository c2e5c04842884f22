"""Full-text search, ordered by relevance and PageRank together."""

import re
import sqlite3
from typing import NamedTuple

from linkgraph.errors import UsageError
from linkgraph.store import search_index
from linkgraph.store.reading import page_rows
from linkgraph.store.search_index import END_MATCH, MATCH, phrase
from linkgraph.web.page.text import unmarked, with_gaps

# Ranks span several powers of ten, and relevance about one. At this power a page needs ten times
# the rank to make up for a sixth less relevance.
_RANK_POWER = 0.08
# Personalised ranks can be 0, which must not wipe out relevance.
_RANK_FLOOR = 0.05
# BM25 levels off as a word repeats, so by itself it barely prefers the page that a search names.
_TITLE_FACTOR = 2
_MOST_TERMS = 100
_SNIPPET_LENGTH = 200
_SNIPPET_LEAD = 60

_TERM = re.compile(r'["“”„]([^"“”„]*)["“”]|(\S+)')
_PASSAGE = re.compile(r".{1,1500}(?:\n|$)|.{1,1500} |.{1,1500}", re.DOTALL)
_MATCHED = re.compile(f"{MATCH}([^{END_MATCH}]*){END_MATCH}")


class SearchHit(NamedTuple):
    url: str
    title: str | None
    score: float
    snippet: str
    words: list[str]  # what matched in the snippet


class SearchResult(NamedTuple):
    total: int  # before any limit
    hits: list[SearchHit]  # best first
    missing: list[str]  # if nothing was found: the words and phrases that no page has


def search(db: sqlite3.Connection, text: str, limit: int | None) -> SearchResult:
    """The indexed pages that hold every word and "quoted phrase"."""
    terms = _terms(text)
    queries = list(terms.values())
    scores = _scores(db, " ".join(queries)) if terms else {}
    if not scores:
        missing = [term for term in terms if not search_index.matching_ids(db, terms[term], 1)]
        return SearchResult(0, [], missing)
    best = sorted(scores, key=scores.__getitem__, reverse=True)[:limit]
    hits = []
    for page in page_rows(db, best):
        score = scores[page.id] / scores[best[0]]  # BM25 has no natural scale
        snippet = _snippet(search_index.body_of(db, page.id), queries)
        hits.append(SearchHit(page.url, page.title, score, *snippet))
    return SearchResult(len(scores), hits, [])


def _scores(db: sqlite3.Connection, query: str) -> dict[int, float]:
    titled = set(search_index.matching_ids(db, f"{{title heading}}: ({query})"))
    return {
        page_id: relevance
        * (_TITLE_FACTOR if page_id in titled else 1)
        * (max(rank, 0) + _RANK_FLOOR) ** _RANK_POWER
        for page_id, relevance, rank in search_index.scored_matches(db, query)
    }


def _terms(text: str) -> dict[str, str]:
    """Each word or phrase, with its FTS5 query. Only a final `*` means anything special."""
    terms = [quoted or word for quoted, word in _TERM.findall(text)]
    terms = [term for term in dict.fromkeys(terms) if any(map(str.isalnum, term))]
    if len(terms) > _MOST_TERMS:
        raise UsageError(f"A search can have at most {_MOST_TERMS} different words. Use fewer.")
    return {term: phrase(with_gaps(term)) + "*" * term.endswith("*") for term in terms}


def _snippet(body: str, terms: list[str]) -> tuple[str, list[str]]:
    """An early stretch of text with many different matches in it, and those matches."""
    passages = _PASSAGE.findall(body)
    starts = []
    if found := search_index.first_passage(passages, terms):
        position, marked = found
        before = "".join(passages[:position])
        body = before + marked + "".join(passages[position + 1 :])
        starts = [len(before) + match.start() for match in _MATCHED.finditer(marked)]

    def variety(start: int) -> int:
        stretch = body[start : start + _SNIPPET_LENGTH - _SNIPPET_LEAD].lower()
        return len(set(_MATCHED.findall(stretch)))

    first = max(starts, key=variety, default=0)
    start = max(first - _SNIPPET_LEAD, body.rfind("\n", 0, first) + 1)
    if start and body[start - 1] != "\n":
        start = max(start, body.find(" ", start, first) + 1)
    end = start + _SNIPPET_LENGTH
    if end < len(body) and (space := body.rfind(" ", first + 1, end)) > 0:
        end = space
    stretch = unmarked(body[start:end]).replace("\n", " ").replace("¶", "")
    text = stretch.replace(MATCH, "").replace(END_MATCH, "")
    cut_before = start > 0 and body[start - 1] != "\n"
    return "…" * cut_before + text + "…" * (end < len(body)), _MATCHED.findall(stretch)
