"""Every link that advice could propose, with its confidence. A crawl's are found once, and kept.

`corpus` reads the site, `names` says what its pages are called, `mentions` finds those names in
its sentences, and `model` weighs them. This module keeps one for each pair of pages.
"""

import io
import zipfile
import zlib
from collections.abc import Iterator, Mapping
from typing import NamedTuple

import numpy as np
from numpy.typing import NDArray

from linkgraph.analysis.advice.counting import places_within
from linkgraph.analysis.advice.words import Joint, beginnings, chunks_of, folded
from linkgraph.analysis.graph import link_keys, nodes_where
from linkgraph.analysis.site import Site
from linkgraph.errors import LinkgraphError
from linkgraph.store.arrays import Floats, Mask
from linkgraph.store.reading import require_html
from linkgraph.store.schema import State
from linkgraph.web.page.text import RunningText
lazy from linkgraph.analysis.advice.corpus import MOST_WORDS, Corpus, TooMuchTextError
lazy from linkgraph.analysis.advice.model import Candidates
lazy from linkgraph.analysis.advice.names import find_names

# Raise it when a change here, or in what this calls, would give other chances.
_VERSION = 1

LIKELY = 0.5
_PAGES_SAMPLED = 500
_MOST_PHRASES_SIFTED = 100  # looking for more, one by one, takes longer than reading every page
_KEPT_FOR_A_PAGE = 50  # besides all that are likely
_MOST_IF_RELATED = 0.65
_BESIDE_A_SENTENCE = 0.5  # what is left of a related page's confidence if a sentence fits
_CLOSELY_RELATED = 0.4  # the similarity at which a related page is likely to be accepted

# `start` and `end` count words in the source's running text. Both are 0 for a related page.
_CHANCE = np.dtype(
    [
        ("confidence", "<f4"),
        *((name, "<i4") for name in ("source", "target", "start", "end", "fragment")),
    ]
)
Rows = NDArray[np.void]


class Chances(NamedTuple):
    rows: Rows  # the most confident first, and one for each source and target
    fragments: list[str]


def find_chances(site: Site, typed: Mapping[int, list[str]]) -> Chances:
    """The pages in `typed` are known by those words alone."""
    require_html(site.db, site.progress)
    try:
        rows, fragments, is_original = _stored(site)
    except TooMuchTextError:
        if not typed:
            raise
        rows, fragments, is_original = np.zeros(0, _CHANCE), [""], None
    if typed:
        others = rows[~np.isin(rows["target"], list(typed))]
        rows = np.append(others, _of_words(site, typed, is_original))
        rows = rows[np.argsort(-rows["confidence"], kind="stable")]
    if site.settings.content:  # such ranks ignore every link of a page that is marked nofollow
        outlines = site.outlines(np.unique(rows["source"]).tolist())
        rows = rows[~np.isin(rows["source"], [node for node, each in outlines if each.nofollow])]
    return Chances(rows, fragments)


def _stored(site: Site) -> tuple[Rows, list[str], Mask | None]:
    """The rows, the fragments, and which pages are original."""
    # Rows hold nodes, whose numbers also change if someone deletes a page by SQL.
    version = f"{_VERSION} {zlib.crc32(site.graph.ids.tobytes())}"
    data = site.facts.advice(version, lambda: _pack(*_of_the_site(site)))
    try:
        rows, fragments, is_original = np.load(io.BytesIO(data)).values()
    except (zipfile.BadZipFile, ValueError, EOFError) as error:
        raise LinkgraphError(
            "The stored link advice is damaged. To have it found again, run `DELETE FROM Advice` "
            "in sqlite3."
        ) from error
    return rows, fragments.tobytes().decode().split("\0"), is_original


def _pack(rows: Rows, fragments: list[str], is_original: Mask) -> bytes:
    text = np.frombuffer("\0".join(fragments).encode(), np.uint8)
    np.savez(file := io.BytesIO(), rows, text, is_original)
    return file.getvalue()


def _of_the_site(site: Site) -> tuple[Rows, list[str], Mask]:
    fetched = site.graph.nodes_in(State.FETCHED).tolist()
    if (step := len(fetched) // _PAGES_SAMPLED) > 1:  # refuse a huge crawl without reading it all
        sample = site.running_texts(fetched[::step])
        if step * sum(len(chunks_of(text.body)) for _, text in sample) > 1.2 * MOST_WORDS:
            raise TooMuchTextError
    with site.progress.task("Learning from the site's links"):
        corpus = Corpus(site, site.running_texts(fetched), {})
        if not corpus.is_original.any():
            return np.zeros(0, _CHANCE), [""], corpus.is_original
        rows = _in_sentences(corpus, is_typed=False)
        rows = rows[(corpus.has_text | site.graph.in_state(State.FILE))[rows["target"]]]
        rows = _best_of_each_pair(np.append(rows, _related(corpus, rows)))
    is_kept = places_within(rows["target"], -rows["confidence"]) < _KEPT_FOR_A_PAGE
    rows = rows[is_kept | (rows["confidence"] >= LIKELY / 2)]
    used = np.union1d([0], rows["fragment"])
    rows["fragment"] = np.searchsorted(used, rows["fragment"])
    return rows, [corpus.fragments[each] for each in used], corpus.is_original


def _of_words(site: Site, typed: Mapping[int, list[str]], is_original: Mask | None) -> Rows:
    """Only the pages that may hold the words are taken apart, which is many times quicker."""
    needs = {tuple(beginnings(phrase)) for phrases in typed.values() for phrase in phrases}
    can_link = site.graph.in_state(State.FETCHED) if is_original is None else is_original

    def may_hold(body: str) -> bool:
        return any(all(map(body.__contains__, need)) for need in needs)

    def texts() -> Iterator[tuple[int, RunningText]]:
        for node, text in site.running_texts(sorted({*nodes_where(can_link).tolist(), *typed})):
            if node in typed or len(needs) > _MOST_PHRASES_SIFTED or may_hold(folded(text.body)):
                yield node, text

    with site.progress.task("Looking for the words"):
        corpus = Corpus(site, texts(), typed, is_original)
        return _best_of_each_pair(_in_sentences(corpus, is_typed=True))


def _in_sentences(corpus: Corpus, *, is_typed: bool) -> Rows:
    names = find_names(corpus, only_typed=is_typed)
    found = Candidates(corpus, names)
    confidence = found.confidence(learn=not is_typed)
    is_open = found.is_unlinked & ~found.pages_are_linked
    if is_typed:
        # The user vouches for the words, but not for a longer name that has them in it.
        joints = corpus.words.joint
        is_open &= (joints[found.spans.start] != Joint.DOT) & (joints[found.spans.end] != Joint.DOT)
        confidence = LIKELY + (1 - LIKELY) * confidence
    else:
        confidence = _yielding(found, confidence * found.is_unlinked)
    rows = np.zeros(len(confidence), _CHANCE)
    rows["confidence"], rows["fragment"] = confidence, names.fragment[found.name]
    rows["source"], rows["target"] = found.source, found.target
    rows["start"], rows["end"] = (edge - corpus.first_word[found.source] for edge in found.spans)
    return rows[is_open]


def _yielding(found: Candidates, confidence: Floats) -> Floats:
    """Words can link to one page only. Where a surer candidate has them for another page, this
    one keeps only the share of its confidence by which that one may be wrong.
    """
    which, at = found.spans.words()
    order = np.argsort(-confidence, kind="stable")
    place = np.argsort(order)
    best_at = np.full(at.max(initial=0) + 1, len(order))
    np.minimum.at(best_at, at, place[which])
    best = place.copy()
    np.minimum.at(best, which, best_at[at])
    rival = order[best]
    return np.asarray(
        confidence * np.where(found.target[rival] == found.target, 1, 1 - confidence[rival])
    )


def _related(corpus: Corpus, in_sentences: Rows) -> Rows:
    """Pages on the same subject. They are likely only for a target that no sentence fits."""
    sources, targets = corpus.related()
    kept = (sources != targets) & (corpus.language[sources] == corpus.language[targets])
    kept &= corpus.is_original[targets] & ~corpus.has_text_link(sources, targets)
    rows = np.zeros(np.count_nonzero(kept), _CHANCE)
    rows["source"], rows["target"] = sources[kept], targets[kept]
    closeness = (corpus.similarity(rows["source"], rows["target"]) / _CLOSELY_RELATED) ** 3
    confidence = _MOST_IF_RELATED * closeness / (closeness + _MOST_IF_RELATED / LIKELY - 1)
    has_sentence = np.isin(
        rows["target"], in_sentences["target"][in_sentences["confidence"] >= LIKELY]
    )
    rows["confidence"] = np.where(has_sentence, confidence * _BESIDE_A_SENTENCE, confidence)
    return rows


def _best_of_each_pair(rows: Rows) -> Rows:
    rows = rows[np.lexsort((rows["start"], rows["source"], rows["target"], -rows["confidence"]))]
    return rows[np.sort(np.unique(link_keys(rows["source"], rows["target"]), return_index=True)[1])]
