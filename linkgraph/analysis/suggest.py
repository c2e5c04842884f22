"""The best pages to add a link from: those that mention a page's subject and do not link to it."""

import sqlite3
from collections.abc import Iterator
from dataclasses import dataclass
from itertools import islice

import numpy as np

from linkgraph.analysis.anchors import PageLinks
from linkgraph.analysis.gains import link_gains
from linkgraph.analysis.graph import NOWHERE, Graph
from linkgraph.analysis.mentions import Mention, Wording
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
# Words name a page if at least this part of the pages that use them link to it.
_LINKING_SHARE = 0.3
_PAGES_SAMPLED = 20
_SOURCES_AT_ONCE = 16


@dataclass(frozen=True, eq=False)
class Lead:
    """A wording, and the pages that may have it and do not link to the target."""

    wording: Wording
    nodes: Ints


@dataclass(frozen=True, slots=True)
class Suggestion:
    source: int
    target: int
    before: float
    after: float  # the target's rank with this one link added
    mention: Mention


def lead_for(
    db: sqlite3.Connection, graph: Graph, linking: Ints, target: int, subject: Subject
) -> Lead | None:
    """Look a subject up in the index. Words that seldom mean the target give no lead."""
    query = "body: " + search_index.phrase(with_gaps(subject.words))
    using = graph.node_of.take(search_index.matching_ids(db, query), mode="clip")
    using = using[(using != NOWHERE) & (using != target)]
    others = np.setdiff1d(using, linking, assume_unique=True)
    if subject.origin == "user":
        return Lead(Wording(subject), others)
    everyday = len(others) > max(_FEW_PAGES, (1 - _LINKING_SHARE) * len(using))
    if everyday and subject.origin == "anchor":
        return None
    return Lead(Wording(subject, only_as_name=everyday and " " not in subject.words), others)


def leads_elsewhere(db: sqlite3.Connection, graph: Graph, lead: Lead, linking: int) -> bool:
    """Whether authors who make a link of these words mostly mean some other page."""
    sample = lead.nodes[:: -(-len(lead.nodes) // _PAGES_SAMPLED) or 1]
    bodies = (search_index.body_of(db, int(page_id)) for page_id in graph.ids[sample])
    elsewhere = sum(map(lead.wording.is_link_text_in, bodies))
    return elsewhere > 1 and elsewhere * len(lead.nodes) / len(sample) > linking / 2


class Candidates:
    """The pages that could link to one target. Their text is read only when asked for."""

    def __init__(
        self, db: sqlite3.Connection, current: CurrentRanks, target: int, subjects: list[Subject]
    ) -> None:
        self._db, self._current, self.target = db, current, target
        graph = current.surfer.graph
        linking = graph.links_to(target)
        leads = (lead_for(db, graph, linking, target, subject) for subject in subjects)
        self._leads = [
            (lead.wording, set(lead.nodes.tolist()))
            for lead in leads
            if lead
            and (
                lead.wording.subject.origin == "user"
                or not leads_elsewhere(db, graph, lead, len(linking))
            )
        ]
        self.subjects = [wording.subject for wording, _ in self._leads]
        self.nodes = np.array(
            sorted(set().union(*(nodes for _, nodes in self._leads))), dtype=np.int32
        )

    def mention_on(self, node: int) -> Mention | None:
        page_id = int(self._current.surfer.graph.ids[node])
        body = search_index.body_of(self._db, page_id)
        for wording, nodes in self._leads:
            if node in nodes and (mention := wording.mention_in(body)):
                # A page that has made these words a link to another page means that one.
                if wording.subject.origin == "user" or not wording.is_link_text_in(body):
                    return mention if self._links_count_on(page_id) else None
        return None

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
        gains = link_gains(current.surfer, current.ranks, target)

        def promising() -> Iterator[tuple[int, Mention]]:
            """Sources by the most that they could give, until none can beat those found."""
            order = candidates.nodes[best_first(gains.at_most[candidates.nodes])]
            for done, node in enumerate(order.tolist()):
                task.update(done)
                if len(best) == limit and before + gains.at_most[node] <= best[-1].after:
                    return
                if mention := candidates.mention_on(node):
                    yield node, mention

        remaining = promising()
        while batch := dict(islice(remaining, min(limit or _SOURCES_AT_ONCE, _SOURCES_AT_ONCE))):
            for (source, mention), gain in zip(batch.items(), gains.exact([*batch]), strict=True):
                best.append(Suggestion(source, target, before, before + float(gain), mention))
            best = sorted(best, key=lambda found: -found.after)[:limit]
    return best
