"""Where a page's subjects occur, and how far the site's own links bear them out."""

import re
import sqlite3
from collections.abc import Callable
from dataclasses import dataclass
from enum import Enum, auto

import numpy as np

from linkgraph.analysis.advice.mentions import Wording
from linkgraph.analysis.advice.subjects import INDEX_LINKS, Subject
from linkgraph.analysis.graph import NOWHERE, Graph
from linkgraph.analysis.site import Site
from linkgraph.store import search_index
from linkgraph.store.arrays import Ints
from linkgraph.store.schema import State
from linkgraph.web.urls import folder_of, origin_of

# With so few pages that use some words, there is no telling that they are everyday ones.
_FEW_PAGES = 12
_FEW_PAGES_FOR_TITLE = 40
# A word is an everyday one unless this part of the pages that use it link to the target.
_LINKING_SHARE = 0.3
# Link text names a page if at least this part of the pages that use the words make them a link.
_LINKED_SHARE = 0.2
_WORDS_TO_JUDGE = 100
_PAGES_SAMPLED = 20
# A section of this many pages or more leads to another if this part of them link there.
_SECTION_PAGES = 10
_SECTION_SHARE = 0.5


class Trust(Enum):
    """Where some words can be taken to mean the target."""

    NOWHERE = auto()
    NEARBY = auto()  # an ordinary phrase that authors seldom link
    ANYWHERE = auto()


@dataclass(frozen=True, eq=False)
class Lead:
    """A wording, and the nodes that the index finds it on."""

    wording: Wording
    linking: Ints  # those that link to the target
    nodes: Ints  # the others


def lead_for(
    db: sqlite3.Connection, graph: Graph, sources: Ints, target: int, subject: Subject
) -> Lead:
    """Look a subject up in the index. `sources` are the nodes that link to the target."""
    page_ids = search_index.matching_ids(db, f"body: ({subject.query})")
    using = graph.node_of.take(page_ids, mode="clip")
    using = using[(using != NOWHERE) & (using != target)]
    links = np.isin(using, sources)
    everyday = is_everyday(subject, int(np.count_nonzero(~links)), len(using))
    return Lead(Wording(subject, only_as_name=everyday), using[links], using[~links])


def is_everyday(subject: Subject, unlinked: int, pages: int) -> bool:
    """Whether a subject is one plain word that too many pages use without linking to the target."""
    if subject.origin == "user" or subject.needs_label or not subject.is_plain_word:
        return False
    if subject.origin == "title" and not subject.is_code:
        return unlinked > _FEW_PAGES_FOR_TITLE
    return unlinked > max(_FEW_PAGES, (1 - _LINKING_SHARE) * pages)


def sample_of(nodes: Ints, most: int) -> Ints:
    """Nodes from all over the crawl, the same on every run."""
    return nodes if len(nodes) <= most else nodes[np.arange(most) * len(nodes) // most]


def pages_that_link(db: sqlite3.Connection, graph: Graph, lead: Lead) -> float:
    """About how many pages make these very words a link, and link to the target."""
    wording = lead.wording
    test = wording.is_link_text_in if wording.is_name else wording.is_linked_in_a_sentence
    return pages_where(db, graph, test, lead.linking)


def pages_where(
    db: sqlite3.Connection, graph: Graph, test: Callable[[str], bool], nodes: Ints
) -> float:
    nodes = nodes[graph.outgoing[nodes] <= INDEX_LINKS]
    sample = graph.ids[sample_of(nodes, _PAGES_SAMPLED)].tolist()
    found = sum(test(search_index.body_of(db, page_id)) for page_id in sample)
    return found * len(nodes) / len(sample) if found else 0


def trust_in(site: Site, graph: Graph, lead: Lead, target: int) -> Trust:
    """Whether the words stand for the target, to judge by what the site's authors link."""
    db, wording = site.db, lead.wording
    here = pages_that_link(db, graph, lead)
    elsewhere = pages_where(db, graph, wording.is_link_text_in, lead.nodes)
    pages = len(lead.linking) + len(lead.nodes)
    seldom_linked = pages > _FEW_PAGES and here < _LINKED_SHARE * pages
    if elsewhere > max(1, here / 2) or (wording.subject.origin == "anchor" and seldom_linked):
        return Trust.NOWHERE
    if wording.is_name:
        return Trust.ANYWHERE
    if here < 2 and not _is_about(site, target, wording):
        return Trust.NOWHERE
    return Trust.NEARBY if here < 2 or seldom_linked else Trust.ANYWHERE


def _is_about(site: Site, node: int, wording: Wording) -> bool:
    """Whether words are a page's topic, not just a label such as `Platform Support`."""
    body = search_index.body_of(site.db, int(site.graph.ids[node]))
    if body.count(" ") < _WORDS_TO_JUDGE or wording.is_repeated_in(body):
        return True
    (url,) = site.urls_of([node])
    return set(wording.subject.words.lower().split()) <= set(re.split(r"[\W_]", url.lower()))


class Audience:
    """The sections of a site that lead their readers to the section of one page.

    The same words can mean one thing in a user's guide and another in a guide to the internals.
    If most pages of the one have no link into the other, not even in a menu, they are kept apart.
    """

    def __init__(self, site: Site, target: int) -> None:
        self._site, self._graph = site, site.graph
        self._section = self._section_of(target)
        self._verdicts: dict[str, bool] = {}

    def includes(self, node: int) -> bool:
        section = self._section_of(node)
        if section not in self._verdicts:
            nested = section.startswith(self._section) or self._section.startswith(section)
            self._verdicts[section] = nested or self._mostly_links_here(self._nodes_in(section))
        return self._verdicts[section]

    def _mostly_links_here(self, nodes: Ints) -> bool:
        nodes = nodes[self._graph.in_state(State.FETCHED)[nodes]]
        if len(nodes) < _SECTION_PAGES:
            return True
        here = np.zeros(len(self._graph), dtype=np.bool_)
        here[self._nodes_in(self._section)] = True
        linking = sum(bool(here[self._graph.links_from(node)].any()) for node in nodes.tolist())
        return linking >= _SECTION_SHARE * len(nodes)

    def _section_of(self, node: int) -> str:
        """`/blog/` for both `/blog/post.html` and `/blog/post/`."""
        (url,) = self._site.urls_of([node])
        return folder_of(url if url == f"{origin_of(url)}/" else url.removesuffix("/"))

    def _nodes_in(self, section: str) -> Ints:
        # `0` is the character after `/`, so this is a range of the index on url.
        query = "SELECT id FROM Pages WHERE url >= ? AND url < ?"
        rows = self._site.db.execute(query, (section, f"{section[:-1]}0"))
        nodes = self._graph.node_of.take([page_id for (page_id,) in rows], mode="clip")
        return np.extract(nodes != NOWHERE, nodes)
