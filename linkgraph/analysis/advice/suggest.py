"""The best links to add: from pages that mention a page's subject and do not link to it."""

import heapq
import re
from collections.abc import Iterator
from dataclasses import replace
from functools import cached_property, partial
from itertools import islice
from typing import NamedTuple

import numpy as np

from linkgraph.analysis.advice.explain import ranks_for_advice
from linkgraph.analysis.advice.gains import exact_gains, greatest_gains
from linkgraph.analysis.advice.leads import (
    Audience,
    Lead,
    Trust,
    is_everyday,
    lead_for,
    pages_that_link,
    pages_where,
    sample_of,
    trust_in,
)
from linkgraph.analysis.advice.mentions import Mention, is_index
from linkgraph.analysis.advice.subjects import Subject, subjects_of, title_subjects
from linkgraph.analysis.graph import NOWHERE, Graph
from linkgraph.analysis.rank import best_first
from linkgraph.analysis.site import CurrentRanks, Site
from linkgraph.store import search_index

_SUBJECTS_SHOWN = 6
_SOURCES_AT_ONCE = 16
_RARE_WORDS_PAGES = 3
_SMALL_SITE_PAGES = 100
_PAGES_TO_AGREE = 2
# For each row of the list for the whole site: how many pages are tried at most, and how many that
# prove to be mentioned are enough to choose from.
_TRIED_PER_ROW = 10
_MENTIONED_PER_ROW = 2
_PAGES_READ = 25
_MOST_WORDS = 4
_SITE_TOPIC_PAGES = 100
_SITE_TOPIC_SHARE = 0.2

_Promising = tuple[float, int, list[Subject]]  # a node's promise, the node, and its subjects


class Suggestion(NamedTuple):
    source: str
    target: str
    before: float
    after: float  # the target's rank with this one link added
    words: str  # as the source has them
    href: str  # the target, with the fragment that other pages use with those words
    sentence: str
    # Only in the list for the whole site:
    mentions: int | None = None  # pages that mention the target with no link; estimated if many
    links: int | None = None  # pages that do link to it


def suggest_for_page(
    site: Site, target: int, words: list[str], limit: int | None
) -> list[Suggestion]:
    """The links that would raise one page most. `words`, if any, stand for its subject."""
    current, note = ranks_for_advice(site), site.progress.note
    subjects = [Subject(text, "user") for text in words] or subjects_of(site, target)
    found = _best_sources(site, current, Candidates(site, current, target, subjects), limit)
    if names := [subject.words for subject in subjects]:
        more = f" and {len(names) - _SUBJECTS_SHOWN} more" if names[_SUBJECTS_SHOWN:] else ""
        note(f"Looked for: {', '.join(names[:_SUBJECTS_SHOWN])}{more}")
    if not subjects:
        note("Its title and the links to it give no subject of its own. Give --words.")
    elif not found:
        note("No page mentions that without linking here already. Try other --words.")
    return found


def suggest_for_site(site: Site, limit: int | None) -> list[Suggestion]:
    """A link for each of the pages that are often mentioned and seldom linked.

    The index shortlists pages, and then their mentions are read.
    """
    surfer, ranks = current = ranks_for_advice(site)
    links = surfer.graph.incoming
    shortlist = islice(_by_promise(site, surfer.graph), limit and limit * _TRIED_PER_ROW)
    with site.progress.task("Reading mentions"):
        found = (SureCandidates(site, current, node, subjects) for node, subjects in shortlist)
        mentioned = ((count, each) for each in found if (count := _count_mentions(each)))
        counted = list(islice(mentioned, limit and limit * _MENTIONED_PER_ROW))
    if not counted:
        site.progress.note(
            "No page's title is mentioned on a page that does not link to it already."
        )
    counted.sort(key=lambda entry: -_promise(entry[0], int(links[entry[1].target])))
    chosen = [(mentions, c.target, *_richest(current, c)) for mentions, c in counted[:limit]]
    with site.progress.task("Weighing links"):
        gains = exact_gains(surfer, ranks, [(source, target) for _, target, source, _ in chosen])
    return [
        _suggestion(site, source, target, float(ranks[target]), gain, mention)._replace(
            mentions=mentions, links=int(links[target])
        )
        for (mentions, target, source, mention), gain in zip(chosen, gains, strict=True)
    ]


def _suggestion(
    site: Site, source: int, target: int, before: float, gain: float, mention: Mention
) -> Suggestion:
    from_url, url = site.urls_of([source, target])
    href = f"{url}#{mention.fragment}" if mention.fragment else url
    return Suggestion(from_url, url, before, before + gain, mention.words, href, mention.sentence)


class Candidates:
    """The pages that could link to one target. Their text is read only when asked for."""

    def __init__(
        self, site: Site, current: CurrentRanks, target: int, subjects: list[Subject]
    ) -> None:
        self._site, self._db, self.target = site, site.db, target
        self._graph = graph = current.surfer.graph
        sources = graph.links_to(target)
        leads = (lead_for(site.db, graph, sources, target, subject) for subject in subjects)
        self._leads = {lead: set(lead.nodes.tolist()) for lead in leads}
        self.nodes = np.array(sorted(set().union(*self._leads.values())), dtype=np.int32)
        self._trust: dict[Lead, Trust] = {}
        self._audience = Audience(site, target)

    def mention_on(self, node: int) -> Mention | None:
        """The sentence on a candidate that the link could go in, if there is one."""
        page_id = int(self._graph.ids[node])
        leads = [lead for lead, nodes in self._leads.items() if node in nodes]
        leads = [lead for lead in leads if self._trust.get(lead) is not Trust.NOWHERE]
        body = search_index.body_of(self._db, page_id) if leads else ""
        for lead in leads:
            typed = lead.wording.subject.origin == "user"
            if not typed and is_index(body):
                return None
            mention = next(lead.wording.mentions_in(body), None)
            if mention and (typed or self._means_target(lead, node, body)):
                return mention if self._links_count_on(node) else None
        return None

    def _means_target(self, lead: Lead, node: int, body: str) -> bool:
        # A page that links these words to another page, or defines them itself, means that.
        if lead.wording.is_link_text_in(body) or lead.wording.is_defined_in(body):
            return False
        if lead not in self._trust:
            self._trust[lead] = trust_in(self._site, self._graph, lead, self.target)
        trust = self._trust[lead]
        return trust is Trust.ANYWHERE or (trust is Trust.NEARBY and self._audience.includes(node))

    def _links_count_on(self, node: int) -> bool:
        """Content ranks ignore every link of a page that is marked nofollow."""
        outlines = self._site.outlines([node] if self._site.settings.content else [])
        return not any(outline.nofollow for _, outline in outlines)


class SureCandidates(Candidates):
    """For a target that no one asked about, the same words are not enough: authors must agree."""

    def _means_target(self, lead: Lead, node: int, body: str) -> bool:
        return self._is_borne_out(lead, node, body) and super()._means_target(lead, node, body)

    def _is_borne_out(self, lead: Lead, node: int, body: str) -> bool:
        wording = lead.wording
        # A small site has too few links to bear anything out, and few meanings to a phrase.
        is_clear = wording.is_name or len(self._graph) <= _SMALL_SITE_PAGES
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
        where = partial(pages_where, self._db, self._graph)
        capitals = (lead for lead in self._leads if lead.wording.subject.words.isupper())
        return {lead for lead in capitals if where(lead.wording.is_code_in, lead.linking)}

    @cached_property
    def _linked_by_authors(self) -> set[Lead]:
        linking = partial(pages_that_link, self._db, self._graph)
        return {lead for lead in self._leads if linking(lead) >= _PAGES_TO_AGREE}


def _best_sources(
    site: Site, current: CurrentRanks, candidates: Candidates, limit: int | None
) -> list[Suggestion]:
    """The candidates whose link would raise the target most, best first."""
    if not len(candidates.nodes):
        return []
    target, before = candidates.target, float(current.ranks[candidates.target])
    best: list[Suggestion] = []
    with site.progress.task("Weighing links", len(candidates.nodes)) as task:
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
                best.append(_suggestion(site, source, target, before, gain, mention))
            best = sorted(best, key=lambda found: -found.after)[:limit]
    return best


def _count_mentions(candidates: Candidates) -> int:
    sample = sample_of(candidates.nodes, _PAGES_READ).tolist()
    found = sum(candidates.mention_on(source) is not None for source in sample)
    return round(found * len(candidates.nodes) / len(sample))


def _promise(mentions: int, links: int) -> float:
    """Many mentions count, and count for more the fewer links there are beside them."""
    return mentions * mentions / (mentions + links) if mentions else 0


def _richest(current: CurrentRanks, candidates: Candidates) -> tuple[int, Mention]:
    """The page with a mention whose new link would carry most rank."""
    nodes = candidates.nodes
    carried = current.ranks[nodes] / (current.surfer.graph.outgoing[nodes] + 1)
    sources = nodes[best_first(carried)].tolist()
    return next((node, mention) for node in sources if (mention := candidates.mention_on(node)))


def _by_promise(site: Site, graph: Graph) -> Iterator[tuple[int, list[Subject]]]:
    """Nodes by their promise as the index sees it, which cannot tell a sentence from a label."""
    most = max(_SITE_TOPIC_PAGES, _SITE_TOPIC_SHARE * len(graph))
    waiting: list[_Promising] = []  # a heap, so its promises are negated
    for at_most, node, subjects in sorted(_bounds(site, graph), key=lambda bound: -bound[0]):
        while waiting and -waiting[0][0] >= at_most:
            yield heapq.heappop(waiting)[1:]
        sources = graph.reversed.links_from(node)
        leads = [lead_for(site.db, graph, sources, node, subject) for subject in subjects]
        # Everyday words, and the name of the site's whole topic, are no call for a link.
        leads = [
            lead for lead in leads if 0 < len(lead.nodes) <= most and not lead.wording.only_as_name
        ]
        if leads:
            mentions = len(np.unique(np.concatenate([lead.nodes for lead in leads])))
            promise = _promise(mentions, int(graph.incoming[node]))
            heapq.heappush(waiting, (-promise, node, [lead.wording.subject for lead in leads]))
    yield from (entry[1:] for entry in sorted(waiting))


def _bounds(site: Site, graph: Graph) -> list[_Promising]:
    """Each node's promise if no page that has its subject linked to it yet."""
    with site.progress.task("Counting mentions"):
        named = [
            (node, subjects)
            for page_id, every in title_subjects(search_index.headings(site.db)).items()
            if (subjects := _short_and_clear(every))
            and (node := int(graph.node_of.take(page_id, mode="clip"))) != NOWHERE
        ]
        queries = [" OR ".join(subject.query for subject in subjects) for _, subjects in named]
        counts = search_index.count_matches(site.db, queries)
    bounds = []
    for (node, subjects), matches in zip(named, counts, strict=True):
        others, links = matches - 1, int(graph.incoming[node])
        if len(subjects) > 1 or not is_everyday(subjects[0], others - links, others):
            bounds.append((_promise(others, links), node, subjects))
    return [bound for bound in bounds if bound[0] > 0]


def _short_and_clear(subjects: list[Subject]) -> list[Subject]:
    """A bare `cmd` or `errno` is more often a variable than the module of that name."""
    return [
        replace(s, needs_label=s.is_code and s.words.islower() and s.words.isalnum())
        for s in subjects
        if len(re.findall(r"\w+", s.words)) <= _MOST_WORDS
    ]
