"""The best pages to add a link from: those that mention a page's subject and do not link to it."""

import sqlite3
from collections.abc import Iterator
from dataclasses import dataclass
from itertools import islice

import numpy as np

from linkgraph.analysis.anchors import PageLinks
from linkgraph.analysis.gains import exact_gains, greatest_gains
from linkgraph.analysis.graph import NOWHERE, Graph
from linkgraph.analysis.mentions import Mention, Wording, is_index
from linkgraph.analysis.naming import urls_of
from linkgraph.analysis.rank import best_first
from linkgraph.analysis.ranking import CurrentRanks
from linkgraph.analysis.subjects import Subject
from linkgraph.analysis.text import with_gaps
from linkgraph.progress import SILENT, Progress
from linkgraph.store import search_index
from linkgraph.store.arrays import Ints
from linkgraph.store.html import stored_html

# With so few pages that use some words, there is no telling that they are everyday ones.
_FEW_PAGES = 12
_FEW_PAGES_FOR_TITLE = 40
# A word is an everyday one unless this part of the pages that use it link to the target.
_LINKING_SHARE = 0.3
# Link text names a page if at least this part of the pages that use the words make them a link.
_LINKED_SHARE = 0.2
_WORDS_TO_JUDGE = 100
_PAGES_SAMPLED = 20
_SOURCES_AT_ONCE = 16


@dataclass(frozen=True, eq=False)
class Lead:
    """A wording, and the nodes that the index finds it on."""

    wording: Wording
    linking: Ints  # those that link to the target
    nodes: Ints  # the others


@dataclass(frozen=True, slots=True)
class Suggestion:
    source: int
    target: int
    before: float
    after: float  # the target's rank with this one link added
    mention: Mention


def lead_for(
    db: sqlite3.Connection, graph: Graph, sources: Ints, target: int, subject: Subject
) -> Lead:
    """Look a subject up in the index. `sources` are the nodes that link to the target."""
    query = "body: " + search_index.phrase(with_gaps(subject.words))
    using = graph.node_of.take(search_index.matching_ids(db, query), mode="clip")
    using = using[(using != NOWHERE) & (using != target)]
    links = np.isin(using, sources)
    everyday = is_everyday(subject, int(np.count_nonzero(~links)), len(using))
    return Lead(Wording(subject, only_as_name=everyday), using[links], using[~links])


def is_everyday(subject: Subject, unlinked: int, pages: int) -> bool:
    """Whether a subject is one plain word that too many pages use without linking to the target."""
    if subject.origin == "user" or not subject.is_plain_word:
        return False
    if subject.origin == "title" and not subject.is_code:
        return unlinked > _FEW_PAGES_FOR_TITLE
    return unlinked > max(_FEW_PAGES, (1 - _LINKING_SHARE) * pages)


def sample_of(nodes: Ints, most: int) -> Ints:
    """Nodes from all over the crawl, the same on every run."""
    return nodes if len(nodes) <= most else nodes[np.arange(most) * len(nodes) // most]


def _names_target(db: sqlite3.Connection, graph: Graph, lead: Lead, target: int) -> bool:
    """Whether the words stand for the target, to judge by what the site's authors link."""

    def pages_that_link_the_words(nodes: Ints) -> float:
        sample = graph.ids[sample_of(nodes, _PAGES_SAMPLED)].tolist()
        found = sum(lead.wording.is_link_text_in(search_index.body_of(db, id_)) for id_ in sample)
        return found * len(nodes) / len(sample) if found else 0

    here, elsewhere = map(pages_that_link_the_words, (lead.linking, lead.nodes))
    if elsewhere > max(1, here / 2):
        return False
    if here < 2 and not (lead.wording.is_name or _is_about(db, graph, target, lead.wording)):
        return False
    pages = len(lead.linking) + len(lead.nodes)
    return (
        lead.wording.subject.origin == "title"
        or pages <= _FEW_PAGES
        or here >= _LINKED_SHARE * pages
    )


def _is_about(db: sqlite3.Connection, graph: Graph, node: int, wording: Wording) -> bool:
    """Whether words are a page's topic, not just a label such as `Platform Support`."""
    body = search_index.body_of(db, int(graph.ids[node]))
    if body.count(" ") < _WORDS_TO_JUDGE or len([*islice(wording.mentions_in(body), 2)]) == 2:
        return True
    (url,) = urls_of(db, graph, [node])
    return all(word in url.lower() for word in wording.subject.words.lower().split())


class Candidates:
    """The pages that could link to one target. Their text is read only when asked for."""

    def __init__(
        self, db: sqlite3.Connection, current: CurrentRanks, target: int, subjects: list[Subject]
    ) -> None:
        self._db, self._current, self.target = db, current, target
        graph = current.surfer.graph
        sources = graph.links_to(target)
        leads = (lead_for(db, graph, sources, target, subject) for subject in subjects)
        self._leads = {lead: set(lead.nodes.tolist()) for lead in leads}
        self.nodes = np.array(sorted(set().union(*self._leads.values())), dtype=np.int32)
        self._verdicts: dict[Lead, bool] = {}

    def mention_on(self, node: int) -> Mention | None:
        """The sentence on a candidate that the link could go in, if there is one."""
        page_id = int(self._current.surfer.graph.ids[node])
        leads = [
            lead
            for lead, nodes in self._leads.items()
            if node in nodes and self._verdicts.get(lead, True)
        ]
        body = search_index.body_of(self._db, page_id) if leads else ""
        for lead in leads:
            if lead.wording.subject.origin != "user" and is_index(body):
                return None
            if (mention := next(lead.wording.mentions_in(body), None)) and self._is_meant(
                lead, body
            ):
                return mention if self._links_count_on(page_id) else None
        return None

    def _is_meant(self, lead: Lead, body: str) -> bool:
        wording = lead.wording
        if wording.subject.origin == "user":
            return True
        if lead not in self._verdicts:
            self._verdicts[lead] = _names_target(
                self._db, self._current.surfer.graph, lead, self.target
            )
        # A page that links these words to another page, or defines them itself, means that.
        return self._verdicts[lead] and not (
            wording.is_link_text_in(body) or wording.is_defined_in(body)
        )

    def _links_count_on(self, page_id: int) -> bool:
        pages = stored_html(self._db, [page_id] if self._current.settings.content else [])
        return not any(PageLinks(page).all_nofollow() for page in pages)


def best_sources(
    current: CurrentRanks, candidates: Candidates, limit: int | None, progress: Progress = SILENT
) -> list[Suggestion]:
    """The candidates whose link would raise the target most, best first."""
    if not len(candidates.nodes):
        return []
    target, before = candidates.target, float(current.ranks[candidates.target])
    best: list[Suggestion] = []
    with progress.task("Weighing links", len(candidates.nodes)) as task:
        at_most = greatest_gains(current.surfer, current.ranks, target)

        def promising() -> Iterator[tuple[int, Mention]]:
            """Sources by the most that they could give, until none can beat those found."""
            order = candidates.nodes[best_first(at_most[candidates.nodes])]
            for done, node in enumerate(order.tolist()):
                task.update(done)
                if len(best) == limit and before + at_most[node] <= best[-1].after:
                    return
                if mention := candidates.mention_on(node):
                    yield node, mention

        remaining = promising()
        while batch := dict(islice(remaining, min((limit or len(at_most)) + 2, _SOURCES_AT_ONCE))):
            gains = exact_gains(current.surfer, current.ranks, [(node, target) for node in batch])
            for (source, mention), gain in zip(batch.items(), gains, strict=True):
                best.append(Suggestion(source, target, before, before + gain, mention))
            best = sorted(best, key=lambda found: -found.after)[:limit]
    return best
