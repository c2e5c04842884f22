"""What helps to mend the problems that are listed: their links' words and lines, and a target."""

from collections import defaultdict
from collections.abc import Iterable
from functools import cache, cached_property, lru_cache

from linkgraph.analysis.audit.anchors import redirect_fragments
from linkgraph.analysis.audit.findings import Kind, Place
from linkgraph.analysis.audit.places import Files
from linkgraph.analysis.audit.problems import Problem
from linkgraph.analysis.audit.suggestions import Targets
from linkgraph.analysis.audit.survey import answers, soft_not_found
from linkgraph.analysis.site import Site
from linkgraph.store.checks import Role
from linkgraph.store.schema import State
from linkgraph.web.urls import folder_of, fragment_as_in_url, normalise_with_route, page_of

# How many of a finding's best sources give its anchor text. A site-wide link has thousands.
_SOURCES_OF_A_FAULT = 25
_SOURCES_OF_A_NOTE = 1
_MOST_TEXTS = 10
_RECENT_URLS = 50_000


class Whereabouts:
    """Each method returns a list in the order of the problems."""

    def __init__(self, site: Site, problems: list[Problem]) -> None:
        self._site, self.problems, self._files = site, problems, Files(site)
        self._named = {url for problem in problems for url in problem.urls}
        self._named_pages = set(map(page_of, self._named))
        self._pages_named_by = lru_cache(_RECENT_URLS)(self._find_pages)
        self._files_in = cache(lambda folder: Targets(self._files.urls_in(folder)))
        self.sources: list[tuple[str, ...]] = []
        # By node: the problems whose anchor text it gives, each with its place among their sources.
        self._asked = defaultdict[int, list[tuple[int, int]]](list)
        for position, problem in enumerate(problems):
            nodes = site.by_weight(problem.sources).tolist()
            self.sources.append((*map(site.node_urls.__getitem__, nodes), *problem.referrers))
            for place, node in enumerate(nodes[: _sources_for_text(problem.kind)]):
                self._asked[node].append((position, place))

    def anchor_texts(self) -> list[tuple[str, ...]]:
        """The distinct texts of each problem's links on its best-ranked sources."""
        return [
            _distinct(text for _, words in sorted(found.items()) for text in words)
            for found in self.texts_by_source
        ]

    @cached_property
    def texts_by_source(self) -> list[dict[int, tuple[str, ...]]]:
        """The same for each source that is read, by its place among the problem's sources."""
        found: list[dict[int, tuple[str, ...]]] = [{} for _ in self.problems]
        for node, anchors in self._site.anchors(self._asked, self._pages_named_by):
            texts = defaultdict(list)
            for anchor in anchors:
                for name in self._names_of(anchor.url, fragment_as_in_url(anchor.fragment)):
                    texts[name].append(anchor.text)
            for position, place in self._asked[node]:
                urls = self.problems[position].urls
                words = (text for url in urls for text in texts.get(url, ()))
                found[position][place] = _distinct(words)
        return found

    def places(self, most_sources: int | None) -> list[tuple[Place, ...]]:
        """The lines of each problem's links or, if it is about pages, their files."""
        if not self._files:
            return [()] * len(self.problems)
        links_in = cache(
            lambda url: self._files.links_in(url, self._pages_named_by, self._names_of)
        )

        def places_of(problem: Problem, sources: tuple[str, ...]) -> Iterable[Place]:
            if problem.kind.is_about_pages:
                for url in problem.urls[:most_sources]:
                    yield from self._files.place_of(url)
                return
            urls = set(problem.urls)
            for links in map(links_in, sources[:most_sources]):
                yield from sorted(place for url in urls & links.keys() for place in links[url])

        found = map(places_of, self.problems, self.sources, strict=True)
        return [tuple(dict.fromkeys(places)) for places in found]

    def meant_by(self, problem: Problem) -> str | None:
        """What exists and is close to a broken link or asset."""
        url = problem.url
        if problem.kind is Kind.BROKEN_LINK and self._site.id_of[url]:
            return self._pages.closest(url)
        if problem.kind is Kind.BROKEN_ASSET and url == normalise_with_route(url):
            return self._files_in(folder_of(url)).closest(url) or self._assets.closest(url)
        return None

    @cached_property
    def _pages(self) -> Targets:
        graph, soft = self._site.graph, soft_not_found(self._site).stand_ins
        present = {*graph.nodes_in(State.FETCHED).tolist(), *graph.nodes_in(State.FILE).tolist()}
        return Targets(self._site.node_urls[node] for node in present - soft)

    @cached_property
    def _assets(self) -> Targets:
        checks = answers(self._site)[Role.ASSET].values()
        return Targets(check.url for check in checks if check.state is State.FILE)

    def _find_pages(self, url: str) -> list[tuple[str, str | None]]:
        """A link's URL and where that leads, if any problem is about them.

        Each comes with the fragment that a redirect puts in place of the link's.
        """
        pages: list[tuple[str, str | None]] = [(url, None)] if url in self._named_pages else []
        routes = self._site.routes
        route = routes.get(page_id := self._site.id_of[url]) if routes else None
        if route and route.end and route.end in self._named_pages:
            pages.append((route.end, redirect_fragments(self._site).get(page_id)))
        return pages

    def _names_of(self, url: str, fragment: str | None) -> list[str]:
        """The URLs of the problems that a link has."""
        pages = self._pages_named_by(url)
        if not pages:  # a malformed one may have a `#` of its own
            return [url] if url in self._named else []
        return [
            name
            for page, replaced in pages
            for name in (page, f"{page}#{fragment if replaced is None else replaced}")
            if name in self._named
        ]


def _sources_for_text(kind: Kind) -> int:
    if kind is Kind.BROKEN_ASSET:
        return 0
    return _SOURCES_OF_A_FAULT if kind.is_fault else _SOURCES_OF_A_NOTE


def _distinct(texts: Iterable[str]) -> tuple[str, ...]:
    return tuple(dict.fromkeys(filter(None, texts)))[:_MOST_TEXTS]
