"""The best links to add, each with its sentence and its exact gain in rank."""

import re
from itertools import groupby
from typing import NamedTuple

import numpy as np

from linkgraph.analysis.advice.chances import LIKELY, Chances, Rows, find_chances
from linkgraph.analysis.advice.counting import is_among
from linkgraph.analysis.advice.explain import ranks_for_advice
from linkgraph.analysis.advice.gains import estimated_gains, exact_gains
from linkgraph.analysis.advice.whatif import NodePair
from linkgraph.analysis.advice.words import Joint, chunks_of, joint_of, split_chunk, text_of
from linkgraph.analysis.graph import link_keys
from linkgraph.analysis.rank import best_first
from linkgraph.analysis.site import CurrentRanks, Site
from linkgraph.errors import UsageError
from linkgraph.store.arrays import Longs, Mask
from linkgraph.web.urls import fragment_as_in_url

_SPARE_LINKS = 6  # weighed exactly, in case the estimate has misplaced them
_CONTEXT = 160  # characters on each side
# A full stop after one letter, as in `e.g.`, ends no sentence.
_SENTENCE_END = re.compile(r"(?<!\b[^\W\d])[.!?][)”»\"]* (?![a-zß-ÿа-я])|[。！？]")
_BRACKETS = dict(zip("([<“„«「（", ")]>”“»」）", strict=True))


class Suggestion(NamedTuple):
    source: str
    target: str
    before: float
    after: float  # the target's rank with this one link added
    words: str  # as the source has them; empty if the link needs a new sentence
    href: str  # the target, with the fragment that those words name
    sentence: str
    mentions: int  # pages that are likely to mean the target, and do not link to it in their text
    links: int  # pages that link to it
    confidence: float  # from 0 to 1
    note: str  # what a reader should know before adding it, or empty


def suggest(
    site: Site,
    target: int | None = None,
    words: list[str] | None = None,
    limit: int | None = None,
    sort: str | None = None,
    *,
    unsure: bool = False,
) -> list[Suggestion]:
    """Links to one page, by gain, or to any page, by confidence. `words` name the one page."""
    if sort not in (None, "confidence", "gain"):
        raise UsageError(f"sort must be 'confidence' or 'gain', not {sort!r}.")
    if words and target is None:
        raise UsageError(
            "--words gives the subject of one page. Name it: suggest PAGE --words TEXT"
        )
    current = ranks_for_advice(site)
    chances = find_chances(site, {target: words} if words and target is not None else {})
    rows = every = (
        chances.rows if target is None else chances.rows[chances.rows["target"] == target]
    )
    if not unsure:
        rows = rows[rows["confidence"] >= LIKELY]
    if not len(rows):
        site.progress.note(_why_none(target, words, has_unsure=len(every) > 0))
        return []
    if (sort or ("confidence" if target is None else "gain")) == "confidence":
        return suggestions(site, current, chances, rows[:limit])
    if limit:
        weights = None if target is None else np.eye(1, len(current.ranks), target)[0]
        estimates = estimated_gains(current, rows["source"], rows["target"], weights)
        # With no weights the estimate is rougher.
        shortlist = limit + _SPARE_LINKS if weights is not None else 3 * (limit + _SPARE_LINKS)
        rows = rows[np.sort(best_first(estimates * is_new(current, rows), shortlist))]
    found = suggestions(site, current, chances, rows)
    return sorted(found, key=lambda link: round(link.before - link.after, 9))[:limit]


def _why_none(target: int | None, words: list[str] | None, *, has_unsure: bool) -> str:
    if words:
        return "No sentence has those words on a page that lacks the link. Try other --words."
    advice = ["--sort confidence --limit 10 lists the best guesses."] * has_unsure
    advice += ["--words says what other pages call this one."] * (target is not None)
    return " ".join(["No link is likely to be accepted.", *advice])


def pairs_of(rows: Rows) -> list[NodePair]:
    return list(rows[["source", "target"]].tolist())


def is_new(current: CurrentRanks, rows: Rows) -> Mask:
    """Whether each link is one that the ranks do not count yet, from the navigation say."""
    graph = current.surfer.graph
    counted = link_keys(graph.sources, graph.targets)
    return ~is_among(link_keys(rows["source"], rows["target"]), counted)


def count_mentions(chances: Chances, nodes: int) -> Longs:
    """For each node, how many pages have a sentence that is likely to mean it."""
    rows = chances.rows[(chances.rows["confidence"] >= LIKELY) & (chances.rows["end"] > 0)]
    return np.bincount(rows["target"], minlength=nodes)


def suggestions(
    site: Site, current: CurrentRanks, chances: Chances, rows: Rows
) -> list[Suggestion]:
    """These rows in full, in the same order."""
    links = pairs_of(rows)
    new = [link for link, counts in zip(links, is_new(current, rows), strict=True) if counts]
    with site.progress.task("Weighing links"):
        gains = dict(zip(new, exact_gains(current, new), strict=True))
    nodes = list({node for link in links for node in link})
    urls = dict(zip(nodes, site.urls_of(nodes), strict=True))
    mentions, quotes = count_mentions(chances, len(current.ranks)), _quotes(site, rows)
    found = []
    for confidence, source, target, start, end, fragment in rows.tolist():
        before, name = float(current.ranks[target]), chances.fragments[fragment]
        words, sentence = quotes.get((source, start, end), ("", ""))
        notes = ["needs a new sentence"] * (not words)
        notes += ["gains no rank: the navigation links there already"] * (
            (source, target) not in gains
        )
        found.append(
            Suggestion(
                source=urls[source],
                target=urls[target],
                before=before,
                after=before + gains.get((source, target), 0.0),
                words=words,
                href=f"{urls[target]}#{fragment_as_in_url(name)}" if name else urls[target],
                sentence=sentence,
                mentions=int(mentions[target]),
                links=int(current.surfer.graph.incoming[target]),
                confidence=round(confidence, 3),
                note="; ".join(notes),
            )
        )
    return found


def _quotes(site: Site, rows: Rows) -> dict[tuple[int, int, int], tuple[str, str]]:
    """The words and the sentence, by source, start and end."""
    places = sorted(rows[rows["end"] > 0][["source", "start", "end"]].tolist())
    by_source = {node: list(some) for node, some in groupby(places, key=lambda place: place[0])}
    quotes: dict[tuple[int, int, int], tuple[str, str]] = {}
    for node, text in site.running_texts(by_source):
        chunks = chunks_of(text.body)
        quotes |= {place: _quote(chunks, *place[1:]) for place in by_source[node]}
    return quotes


def _quote(chunks: list[str], start: int, end: int) -> tuple[str, str]:
    """Whole names, with both of any pair of brackets, and the sentence around them."""
    while joint_of(split_chunk(chunks[start])[0]) == Joint.DOT:
        start -= 1
    while joint_of(split_chunk(chunks[end])[0]) == Joint.DOT:
        end += 1
    lead, first = split_chunk(chunks[start])
    before = text_of([*chunks[max(0, start - _CONTEXT) : start], lead]).rpartition("\n")[2]
    words = text_of([first, *chunks[start + 1 : end]])
    after = text_of(chunks[end : end + _CONTEXT]).partition("\n")[0]
    head = re.search(r"(?:_+|(?<!\S)(?:--?|\.|~?/\S*))?$", before)
    tail = re.match(r"_*(?:\(\))?", after)
    assert head and tail
    before, words, after = before[: head.start()], head[0] + words + tail[0], after[tail.end() :]
    for opening, closing in _BRACKETS.items():
        if words.count(opening) > words.count(closing) and after.startswith(closing):
            words, after = words + closing, after[1:]

    ends = _SENTENCE_END.finditer(before + words[:1])
    before = before[max((found.end() for found in ends), default=0) :]
    if found := _SENTENCE_END.search(words + after, len(words)):
        after = after[: found.end() - len(words)].rstrip()
    if len(before) > _CONTEXT:
        before = "…" + before[-_CONTEXT:].split(" ", 1)[-1]
    if len(after) > _CONTEXT:
        after = after[:_CONTEXT].rsplit(" ", 1)[0] + "…"
    return words, before + words + after
