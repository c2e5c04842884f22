"""A site's best chances: the pages that are often mentioned and seldom linked."""

import heapq
import re
import sqlite3
from collections.abc import Iterator
from dataclasses import dataclass, replace
from itertools import islice

import numpy as np

from linkgraph.analysis.gains import exact_gains
from linkgraph.analysis.graph import NOWHERE, Graph
from linkgraph.analysis.leads import is_everyday, lead_for, sample_of
from linkgraph.analysis.mentions import Mention
from linkgraph.analysis.rank import best_first
from linkgraph.analysis.ranking import CurrentRanks
from linkgraph.analysis.subjects import Subject, title_subjects
from linkgraph.analysis.suggest import Candidates, Suggestion, SureCandidates
from linkgraph.progress import SILENT, Progress
from linkgraph.store import search_index

_TRIED_A_ROW = 10
_COUNTED_A_ROW = 2
_PAGES_READ = 25
_MOST_WORDS = 4
_SITE_TOPIC_PAGES = 100
_SITE_TOPIC_SHARE = 0.2

_Promising = tuple[float, int, list[Subject]]  # a node's promise, the node, and its subjects


@dataclass(frozen=True, slots=True)
class Chance:
    mentions: int  # the pages that mention the target and do not link to it; estimated if many
    links: int  # the pages that do link to it
    link: Suggestion  # from the one of those pages that has most rank to give


def best_chances(
    db: sqlite3.Connection, current: CurrentRanks, limit: int | None, progress: Progress = SILENT
) -> list[Chance]:
    """The index shortlists pages, and then their mentions are read."""
    graph, ranks = current.surfer.graph, current.ranks
    bounds = _bounds(db, graph, progress)
    shortlist = islice(_by_promise(db, graph, bounds), limit and limit * _TRIED_A_ROW)
    with progress.task("Reading mentions"):
        found = (SureCandidates(db, current, node, subjects) for node, subjects in shortlist)
        mentioned = ((count, each) for each in found if (count := _count_mentions(each)))
        counted = list(islice(mentioned, limit and limit * _COUNTED_A_ROW))
    counted.sort(key=lambda entry: -_promise(entry[0], int(graph.incoming[entry[1].target])))
    chosen = [(mentions, c.target, *_richest(current, c)) for mentions, c in counted[:limit]]
    with progress.task("Weighing links"):
        gains = exact_gains(current.surfer, ranks, [(s, target) for _, target, s, _ in chosen])
    return [
        Chance(
            mentions,
            int(graph.incoming[target]),
            Suggestion(source, target, float(ranks[target]), float(ranks[target]) + gain, mention),
        )
        for (mentions, target, source, mention), gain in zip(chosen, gains, strict=True)
    ]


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


def _by_promise(
    db: sqlite3.Connection, graph: Graph, bounds: list[_Promising]
) -> Iterator[tuple[int, list[Subject]]]:
    """Nodes by their promise as the index sees it, which cannot tell a sentence from a label."""
    by_target = graph.with_links(graph.targets, graph.sources)
    most = max(_SITE_TOPIC_PAGES, _SITE_TOPIC_SHARE * len(graph))
    waiting: list[_Promising] = []  # a heap, so its promises are negated
    for at_most, node, subjects in sorted(bounds, key=lambda bound: -bound[0]):
        while waiting and -waiting[0][0] >= at_most:
            yield heapq.heappop(waiting)[1:]
        leads = [lead_for(db, graph, by_target.links_from(node), node, s) for s in subjects]
        # Everyday words, and the name of the site's whole topic, are no call for a link.
        leads = [
            lead for lead in leads if 0 < len(lead.nodes) <= most and not lead.wording.only_as_name
        ]
        if leads:
            mentions = len(np.unique(np.concatenate([lead.nodes for lead in leads])))
            promise = _promise(mentions, int(graph.incoming[node]))
            heapq.heappush(waiting, (-promise, node, [lead.wording.subject for lead in leads]))
    yield from (entry[1:] for entry in sorted(waiting))


def _bounds(db: sqlite3.Connection, graph: Graph, progress: Progress) -> list[_Promising]:
    """Each node's promise if no page that has its subject linked to it yet."""
    with progress.task("Counting mentions"):
        named = [
            (node, subjects)
            for page_id, every in title_subjects(search_index.headings(db)).items()
            if (subjects := _short_and_clear(every))
            and (node := int(graph.node_of.take(page_id, mode="clip"))) != NOWHERE
        ]
        queries = [" OR ".join(subject.query for subject in subjects) for _, subjects in named]
        counts = search_index.count_matches(db, queries)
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
