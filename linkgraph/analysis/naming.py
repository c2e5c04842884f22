"""Finding the page that a user means."""

import difflib
import heapq
import re
import sqlite3
from collections.abc import Iterator

from linkgraph.analysis.graph import NOWHERE, Graph
from linkgraph.errors import LinkgraphError, UsageError
from linkgraph.store.reading import web_urls
from linkgraph.typed import unquoted
from linkgraph.web.urls import (
    Base,
    document_of,
    normalise,
    normalise_with_route,
    origin_of,
    target_of,
    without_twin,
)

_CANDIDATES_SHOWN = 8
_SUGGESTIONS = 3
_COMPARED_CLOSELY = 200
_ROUTE = re.compile("#!?/.*")

Matches = dict[int, str]  # URLs by page id


class PageNotFoundError(LinkgraphError):
    """A name fits no page, or several."""


def find_page(db: sqlite3.Connection, graph: Graph, name: str) -> int:
    """The node for an id, a URL, a path or a unique part of a URL. Redirects are followed."""
    name = unquoted(name).encode(errors="replace").decode()
    if not name:
        raise UsageError("Name a page by its id, URL, path or a unique part of its URL.")
    for matches in _readings(db, name):
        # A running crawl may have added pages since the graph was read.
        matches = {id_: url for id_, url in matches.items() if id_ < len(graph.node_of) - 1}
        if matches:
            return _only_node(graph, name, matches)
    nearest = _nearest(db, name)
    advice = f"The nearest are:{_listed(nearest)}" if nearest else "spdump.py --all lists them."
    raise PageNotFoundError(f"No page matches {name!r}. {advice}")


def _readings(db: sqlite3.Connection, name: str) -> Iterator[Matches]:
    """The pages that a name could mean, for each way to read it, the most exact first."""

    def where(condition: str, *arguments: object) -> Matches:
        return dict(db.execute(f"SELECT id, url FROM Pages WHERE {condition}", arguments))

    if name.isascii() and name.isdigit() and len(name) < 16:
        yield where("id = ?", int(name))
        # A wrong id must not pass for part of a host, a port or a longer number.
        has_number = re.compile(rf"(?<!\d){name}(?!\d)").search
        found = where("instr(url, ?)", name)
        yield {id_: url for id_, url in found.items() if has_number(target_of(url))}
        return
    if route := _ROUTE.search(name):  # a page of its own, if the crawl was rendered
        tail = (normalise_with_route(f"http://host/{route[0]}") or "").removeprefix("http://host/")
        routes = where("substr(url, ?) = ?", -len(tail), tail)
        document = without_twin(name[: route.start()]) if "://" in name else name[: route.start()]
        yield {id_: url for id_, url in routes.items() if document_of(url).endswith(document)}
        if tail and where("instr(url, '#') LIMIT 1"):
            yield where("instr(url, ?)", tail)
            return
    spellings = _whole_urls(db, name)
    for ending in ("", "/"):
        yield {
            id_: url for whole in spellings for id_, url in where("url = ?", whole + ending).items()
        }
    if whole := normalise(name):
        wanted = without_twin(whole).rstrip("/")
        twins = where("instr(url, ?)", wanted)
        yield {id_: url for id_, url in twins.items() if without_twin(url).rstrip("/") == wanted}
        return
    part = name.partition("#")[0] or name
    spelled = target_of(normalise(f"http://host/-{part}-") or "http://host/--")[2:-1] or part
    found = where("instr(lower(url), lower(?)) OR instr(lower(url), lower(?))", part, spelled)
    tail = spelled if spelled.startswith("/") else f"/{spelled}"
    yield {id_: url for id_, url in found.items() if url.endswith(tail)}
    if not name.startswith("/"):
        yield {id_: url for id_, url in found.items() if _stem(url).endswith(tail)}
    yield {id_: url for id_, url in found.items() if spelled in url}
    yield found


def _whole_urls(db: sqlite3.Connection, name: str) -> set[str]:
    """A name as a full URL, as one without its scheme, and as a path within each web."""
    if whole := normalise(name):
        return {whole}
    bases = web_urls(db)
    if name.startswith("/"):
        bases = list({origin_of(web) for web in bases})
    is_anchor = name.startswith("#") and not _ROUTE.match(name)
    urls = {Base(base).resolve(name) for base in bases if not is_anchor}
    if not name.startswith("/"):
        urls |= {normalise(f"{scheme}://{name}") for scheme in ("http", "https")}
    return {url for url in urls if url}


def _stem(url: str) -> str:
    """A URL without a final slash or `.html`."""
    return url.rstrip("/").removesuffix(".html").removesuffix(".htm")


def _only_node(graph: Graph, name: str, matches: Matches) -> int:
    nodes = {int(graph.node_of[page_id]): url for page_id, url in reversed(matches.items())}
    lost = nodes.pop(NOWHERE, None)
    if not nodes:
        raise PageNotFoundError(f"{lost} redirects out of the crawl. Name another page.")
    if len(nodes) == 1:
        return next(iter(nodes))
    shown = heapq.nsmallest(_CANDIDATES_SHOWN, nodes.values(), key=lambda url: (len(url), url))
    more = f"\n  and {len(nodes) - len(shown):,} more" if len(nodes) > len(shown) else ""
    raise PageNotFoundError(
        f"{name!r} matches {len(nodes):,} pages. Name one in full:{_listed(shown)}{more}"
    )


def _nearest(db: sqlite3.Connection, name: str) -> list[str]:
    """The URLs whose ends are most like the name. SQLite shortlists them by shared trigrams."""
    wanted = _stem(target_of(whole) if (whole := normalise(name)) else name).lower()[-40:]
    trigrams = list({wanted[start : start + 3] for start in range(len(wanted) - 2)})[:24]
    shared = " + ".join(["(url LIKE ?)"] * len(trigrams)) or "length(url) * 0"
    shortlist = db.execute(
        f"SELECT url FROM Pages ORDER BY {shared} DESC, length(url) LIMIT {_COMPARED_CLOSELY}",
        [f"%{trigram}%" for trigram in trigrams],
    )

    def likeness(url: str) -> float:
        end = "/".join(_stem(url).lower().split("/")[-1 - wanted.count("/") :])
        return difflib.SequenceMatcher(None, wanted, end[-80:]).ratio()

    best = heapq.nlargest(_SUGGESTIONS, (url for (url,) in shortlist), key=likeness)
    return [url for url in best if likeness(url) >= 0.7 * likeness(best[0])]


def _listed(urls: list[str]) -> str:
    return "".join(f"\n  {url}" for url in urls)
