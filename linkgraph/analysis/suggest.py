"""The best pages to add a link from: those that mention a page's subject and do not link to it."""

import sqlite3
from collections.abc import Iterator
from dataclasses import dataclass
from functools import cached_property, partial
from itertools import islice

import numpy as np

from linkgraph.analysis.anchors import PageLinks
from linkgraph.analysis.gains import exact_gains, greatest_gains
from linkgraph.analysis.leads import Lead, Trust, lead_for, pages_that_link, pages_where, trust_in
from linkgraph.analysis.mentions import Mention, is_index
from linkgraph.analysis.rank import best_first
from linkgraph.analysis.ranking import CurrentRanks
from linkgraph.analysis.sections import Audience
from linkgraph.analysis.subjects import Subject
from linkgraph.progress import SILENT, Progress
from linkgraph.store import search_index
from linkgraph.store.reading import stored_html

_SOURCES_AT_ONCE = 16
_RARE_WORDS_PAGES = 3
_SMALL_SITE_PAGES = 100
_PAGES_TO_AGREE = 2


@dataclass(frozen=True, slots=True)
class Suggestion:
    source: int
    target: int
    before: float
    after: float  # the target's rank with this one link added
    mention: Mention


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
        self._trust: dict[Lead, Trust] = {}
        self._audience = Audience(db, current.graph, target)

    def mention_on(self, node: int) -> Mention | None:
        """The sentence on a candidate that the link could go in, if there is one."""
        page_id = int(self._current.graph.ids[node])
        leads = [lead for lead, nodes in self._leads.items() if node in nodes]
        leads = [lead for lead in leads if self._trust.get(lead) is not Trust.NOWHERE]
        body = search_index.body_of(self._db, page_id) if leads else ""
        for lead in leads:
            typed = lead.wording.subject.origin == "user"
            if not typed and is_index(body):
                return None
            mention = next(lead.wording.mentions_in(body), None)
            if mention and (typed or self._means_target(lead, node, body)):
                return mention if self._links_count_on(page_id) else None
        return None

    def _means_target(self, lead: Lead, node: int, body: str) -> bool:
        # A page that links these words to another page, or defines them itself, means that.
        if lead.wording.is_link_text_in(body) or lead.wording.is_defined_in(body):
            return False
        if lead not in self._trust:
            self._trust[lead] = trust_in(self._db, self._current.surfer.graph, lead, self.target)
        trust = self._trust[lead]
        return trust is Trust.ANYWHERE or (trust is Trust.NEARBY and self._audience.includes(node))

    def _links_count_on(self, page_id: int) -> bool:
        """Content ranks ignore every link of a page that is marked nofollow."""
        pages = stored_html(self._db, [page_id] if self._current.settings.content else [])
        return not any(PageLinks(page).all_nofollow() for page in pages)


class SureCandidates(Candidates):
    """For a target that no one asked about, the same words are not enough: authors must agree."""

    def _means_target(self, lead: Lead, node: int, body: str) -> bool:
        return self._is_borne_out(lead, node, body) and super()._means_target(lead, node, body)

    def _is_borne_out(self, lead: Lead, node: int, body: str) -> bool:
        wording = lead.wording
        # A small site has too few links to bear anything out, and few meanings to a phrase.
        is_clear = wording.is_name or len(self._current.graph) <= _SMALL_SITE_PAGES
        if wording.subject.needs_label or (is_clear and len(lead.nodes) <= _RARE_WORDS_PAGES):
            return True
        if lead not in self._linked_by_authors:
            return False
        if wording.is_name:
            return wording.is_code_in(body) or lead not in self._capitals_set_as_code
        return self._audience.includes(node) and wording.is_repeated_in(body)

    @cached_property
    def _capitals_set_as_code(self) -> set[Lead]:
        """Where `HTML` as code is a class, plain HTML is something else."""
        where = partial(pages_where, self._db, self._current.surfer.graph)
        capitals = (lead for lead in self._leads if lead.wording.subject.words.isupper())
        return {lead for lead in capitals if where(lead.wording.is_code_in, lead.linking)}

    @cached_property
    def _linked_by_authors(self) -> set[Lead]:
        linking = partial(pages_that_link, self._db, self._current.surfer.graph)
        return {lead for lead in self._leads if linking(lead) >= _PAGES_TO_AGREE}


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
