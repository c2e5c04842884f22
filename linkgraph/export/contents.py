"""What an export says of each page and link, whatever its format, read a batch at a time."""

from collections import defaultdict
from collections.abc import Iterable, Iterator
from operator import attrgetter
from typing import NamedTuple

from linkgraph.analysis.graph import Graph, nodes_where
from linkgraph.analysis.neighbours import texts_and_place
from linkgraph.analysis.site import Site
from linkgraph.store.arrays import Ints
from linkgraph.store.reading import chunks
from linkgraph.web.page.text import Anchor

Columns = dict[str, str]  # each name, with its type's name in GraphML and GEXF
Values = tuple[object, ...]  # one for each column, and None where it is unknown
PageRow = tuple[int, Values]  # with the page's id
LinkRow = tuple[int, int, Values]  # with the ids of its source and target

PAGE_COLUMNS = {
    "url": "string",
    "title": "string",
    "state": "string",
    "status": "long",
    "error": "string",
    "rank": "double",
    "depth": "long",
    "incoming": "long",
    "outgoing": "long",
}
values_of = attrgetter(*PAGE_COLUMNS)
_MARKUP_COLUMNS = {"canonical": "string", "noindex": "boolean"}
_LINK_COLUMNS = {"anchor_text": "string", "place": "string", "nofollow": "boolean"}

_MOST_TEXTS = 10  # an index can link to one page under thousands of names
_PAGES_AT_ONCE = 20_000  # enough to be worth several processes, if their HTML has yet to be read


class Contents(NamedTuple):
    page_columns: Columns
    pages: Iterable[PageRow]
    link_columns: Columns
    links: Iterable[LinkRow]


def graph_contents(site: Site, nodes: Ints, part: Graph) -> Contents:
    """These nodes and the links of `part`, with nothing that takes reading a page."""
    pages = ((page.id, values_of(page)) for page in site.pages(nodes))
    links = ((source, target, ()) for source, target in part.links_by_id())
    return Contents(PAGE_COLUMNS, pages, {}, links)


def full_contents(site: Site, nodes: Ints, part: Graph) -> Contents:
    """The same, with what the pages' markup says."""
    page_columns = PAGE_COLUMNS | _MARKUP_COLUMNS
    return Contents(page_columns, _pages(site, nodes), _LINK_COLUMNS, _links(site, part))


def _pages(site: Site, nodes: Ints) -> Iterator[PageRow]:
    for batch in chunks(map(int, nodes), _PAGES_AT_ONCE):
        markup = {
            int(site.graph.ids[node]): (outline.canonical, outline.noindex)
            for node, outline in site.outlines(batch)
        }
        for page in site.pages(batch):
            yield page.id, values_of(page) + markup.get(page.id, (None, None))


def _links(site: Site, part: Graph) -> Iterator[LinkRow]:
    """A link stands for all of a page's mentions of its target, by any URL that leads there."""
    ids_of = defaultdict(list)  # a copy's links count for its original
    for page_id in part.redirect_to:
        ids_of[int(part.node_of[page_id])].append(page_id)
    for node, anchors in _with_anchors(site, nodes_where(part.outgoing > 0)):
        mentions = defaultdict(list)
        for anchor in anchors:
            mentions[site.node_at(anchor.url)].append(anchor)
        source, targets = int(part.ids[node]), part.links_from(node)
        nofollow = _nofollow_targets(site, [source, *ids_of.get(node, ())])
        for target, target_id in zip(targets.tolist(), part.ids[targets].tolist(), strict=True):
            texts, place = texts_and_place(mentions[target])
            known_texts = tuple(texts[:_MOST_TEXTS]) if place else None
            yield source, target_id, (known_texts, place, target in nofollow)


def _with_anchors(site: Site, nodes: Ints) -> Iterator[tuple[int, list[Anchor]]]:
    """Every one of these nodes, including those that have no stored HTML."""
    for batch in chunks(map(int, nodes), _PAGES_AT_ONCE):
        unread = set(batch)
        for node, anchors in site.anchors(batch, bool):
            unread.remove(node)
            yield node, anchors
        yield from ((node, []) for node in sorted(unread))


def _nofollow_targets(site: Site, page_ids: list[int]) -> set[int]:
    """The nodes that these pages link to only with nofollow. Links knows that without the HTML."""
    query = "SELECT to_id FROM Links WHERE from_id = ? AND nofollow = ?"

    def targets(nofollow: bool) -> set[int]:
        ids = [
            id_ for page_id in page_ids for (id_,) in site.db.execute(query, (page_id, nofollow))
        ]
        return set(site.graph.nodes_of(ids).tolist()) if ids else set()

    marked = targets(nofollow=True)
    return marked and marked - targets(nofollow=False)
