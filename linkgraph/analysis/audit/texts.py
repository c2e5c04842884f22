"""The words of the links that each problem is about."""

from collections import defaultdict
from collections.abc import Iterable, Sequence

from linkgraph.analysis.anchors import PageLinks, anchor_text
from linkgraph.analysis.audit.facts import as_in_url
from linkgraph.analysis.audit.kinds import FAULTS
from linkgraph.analysis.audit.problems import Problem
from linkgraph.analysis.audit.site import Site
from linkgraph.analysis.parallel import map_pages
from linkgraph.store.reading import StoredHtml
from linkgraph.web.page import link_elements

# Reading every source of a site-wide link would mean parsing the whole site again.
_SOURCES_OF_A_FAULT = 25
_SOURCES_OF_A_NOTE = 1
_MOST_TEXTS = 10

Mention = tuple[str, str, str]  # a link's URL, fragment and text


def anchor_texts(site: Site, problems: Sequence[Problem]) -> list[tuple[str, ...]]:
    """For each problem, the distinct texts on its best-ranked sources."""
    asked = defaultdict(list)  # by page id: the problems, and the page's place among their sources
    for position, problem in enumerate(problems):
        count = _SOURCES_OF_A_FAULT if problem.kind in FAULTS else _SOURCES_OF_A_NOTE
        page_ids = site.graph.ids[site.best_first(problem.sources)[:count]].tolist()
        for place, page_id in enumerate(page_ids):
            asked[page_id].append((position, place))
    found = defaultdict(list)
    with site.progress.task("Reading anchor text", len(asked)) as task:
        for done, (page_id, mentions) in enumerate(map_pages(site.db, sorted(asked), _mentions)):
            texts = _by_url(site, mentions)
            for position, place in asked[page_id]:
                words = (text for url in problems[position].urls for text in texts.get(url, ()))
                found[position].append((place, _distinct(words)))
            task.update(done)
    return [
        _distinct(text for _, words in sorted(found.pop(position, ())) for text in words)
        for position in range(len(problems))
    ]


def _distinct(texts: Iterable[str]) -> tuple[str, ...]:
    return tuple(dict.fromkeys(texts))[:_MOST_TEXTS]


def _mentions(page: StoredHtml) -> list[Mention]:
    links = PageLinks(page)
    return [
        (url, as_in_url(reference.partition("#")[2]), text)
        for element, reference in link_elements(links.document)
        if (url := links.url_of(reference)) and (text := anchor_text(element))
    ]


def _by_url(site: Site, mentions: Iterable[Mention]) -> dict[str, list[str]]:
    """File each text under the link's URL and where that leads, with and without the fragment."""
    texts = defaultdict(list)
    for url, fragment, text in mentions:
        route = site.routes.get(site.id_of.get(url, 0))
        for address in (url, route.end) if route and route.end else (url,):
            texts[address].append(text)
            if fragment:
                texts[f"{address}#{fragment}"].append(text)
    return texts
