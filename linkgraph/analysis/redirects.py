"""Where URLs lead: each with its status, its hops, its end and the status there."""

import math
from collections.abc import Iterable, Iterator
from enum import StrEnum
from functools import cached_property
from typing import NamedTuple

from linkgraph.analysis.audit.survey import SOFT_404, soft_not_found
from linkgraph.analysis.graph import NOWHERE
from linkgraph.analysis.site import Site
from linkgraph.store.database import read_setting
from linkgraph.store.reading import PageRow, page_rows, stored_folders, stored_starts
from linkgraph.store.schema import OFF_SITE, REDIRECT_LOOP, TOO_MANY_REDIRECTS, State
from linkgraph.web import limits
from linkgraph.web.messages import Folder, Purpose, Request
from linkgraph.web.transport import VisitError, Wanted
from linkgraph.web.transport.folder import FolderTransport
from linkgraph.web.urls import Base, enclosing_folders, without_twin

_ENDLESS = (REDIRECT_LOOP, TOO_MANY_REDIRECTS)
_UNASKED = {State.QUEUED: "not fetched yet", State.BLOCKED: "blocked by robots.txt"}


class Arrival(StrEnum):
    DIRECT = "direct"  # it answers, with no redirect
    REDIRECTED = "redirected"  # its redirects end on a page or a file
    FAILED = "failed"  # it is an error, or ends on one
    LOOP = "loop"
    OFF_SITE = "off-site"  # its redirects leave the webs, and were followed no further
    UNCHECKED = "unchecked"  # it, or its end, was not requested


class Redirect(NamedTuple):
    """What a browser meets when it asks for a URL, which need not redirect."""

    url: str
    status: int | None
    hops: int | None  # None for a loop
    end: str | None  # None for a loop
    final_status: int | None  # None if the end gave none, or was not requested
    arrival: Arrival
    via: tuple[str, ...]  # each hop's status, or `meta refresh`
    cause: str | None  # why it does not arrive
    is_start: bool = False

    @property
    def in_words(self) -> str:
        way = f"redirects ({', '.join(self.via)}) to {self.end}" if self.hops else None
        return ": ".join(filter(None, (way, self.cause)))


def list_redirects(site: Site, only_starts: bool) -> Iterator[Redirect]:
    """The start URLs in the order given, and then by URL every other one that redirects."""
    tracer = Tracer(site)
    yield from tracer.stored(sorted(tracer.start_ids))
    if not only_starts:
        failed = site.rows(site.graph.nodes_in(State.ERROR))
        ids = {page.id for page in failed if (page.error or "").startswith(_ENDLESS)}
        ids.update(page_id for page_id, route in site.routes.items() if route.hops)
        yield from tracer.stored(sorted(ids - tracer.start_ids, key=site.urls.__getitem__))


class Tracer:
    """Follows URLs through one crawl."""

    def __init__(self, site: Site) -> None:
        self._site = site
        self.start_ids = {start.page_id for start in stored_starts(site.db)}
        is_rendered = read_setting(site.db, "rules", {}).get("render")
        self._in_page = "script or meta refresh" if is_rendered else "meta refresh"

    def stored(self, page_ids: Iterable[int]) -> Iterator[Redirect]:
        graph, page_ids = self._site.graph, list(page_ids)
        nodes = graph.node_of.take(page_ids, mode="clip").tolist()
        end_ids = {
            page_id: int(graph.ids[node])
            for page_id, node in zip(page_ids, nodes, strict=True)
            if node != NOWHERE
        }
        rows = {row.id: row for row in page_rows(self._site.db, {*page_ids, *end_ids.values()})}
        for page_id in filter(rows.__contains__, page_ids):
            yield self._traced(rows[page_id], rows.get(end_ids.get(page_id, 0)))

    def _traced(self, page: PageRow, last: PageRow | None) -> Redirect:
        """`last` is the row where it ends, if that has one."""
        route = self._site.routes.get(page.id)
        hops = route.hops if route else []
        via = tuple(self._in_page if hop.status == 200 else str(hop.status) for hop in hops)
        end, status, cause = route.end if route else page.url, last and last.status, None
        if last is None:
            reason = self._exits.get(end or "", "not followed")
            arrival, cause = Arrival.OFF_SITE if reason == OFF_SITE else Arrival.UNCHECKED, reason
        elif last.state in _UNASKED:
            arrival, status, cause = Arrival.UNCHECKED, None, _UNASKED[State(last.state)]
        elif last.state == State.ERROR:
            arrival, cause = Arrival.FAILED, last.error or f"HTTP {status}"
        elif self._site.graph.node_of[last.id] in soft_not_found(self._site).nodes:
            arrival, cause = Arrival.FAILED, SOFT_404
        else:
            arrival = Arrival.REDIRECTED if via else Arrival.DIRECT
        is_start = page.id in self.start_ids
        if cause and cause.startswith(_ENDLESS):
            return _loop(page.url, page.status, cause)._replace(is_start=is_start)
        return Redirect(page.url, page.status, len(via), end, status, arrival, via, cause, is_start)

    @cached_property
    def _exits(self) -> dict[str, str]:
        """Why each URL that a redirect names has no row."""
        query = """SELECT Rejected.url, reason FROM Pages CROSS JOIN Rejected ON from_id = id
                   WHERE state = 'redirect' AND redirect_to IS NULL"""
        return dict(self._site.db.execute(query))

    # A URL that the crawl never asked for

    def on_disk(self, url: str) -> Redirect | None:
        """What a crawled folder answers now, by its files and `_redirects`. None if it has none."""
        statuses: list[int] = []
        end = url
        while not self._site.id_of[end] and (answer := self._ask_folder(end)):
            status, location = answer
            if location is None:
                cause = None if status < 400 else f"HTTP {status} from the folder"
                arrival = Arrival.FAILED if cause else Arrival.DIRECT
                return _after(
                    url, statuses, Redirect(end, status, 0, end, status, arrival, (), cause)
                )
            statuses.append(status)
            if len(statuses) > limits.REDIRECT_HOPS:
                return _loop(url, statuses[0], f"{REDIRECT_LOOP} in _redirects")
            end = location
        if not statuses:
            return None
        beyond = Redirect(end, None, 0, end, None, Arrival.OFF_SITE, (), OFF_SITE)
        return _after(url, statuses, next(self.stored([self._site.id_of[end]]), beyond))

    def _ask_folder(self, url: str) -> tuple[int, str | None] | None:
        """The status, and where it redirects to."""
        for folder in filter(None, map(self._folders.get, enclosing_folders(url))):
            request = Request(url, Purpose.STATUS, {}, False, folder)
            try:
                reply = FolderTransport(folder).fetch(
                    request, Wanted((), 0), math.inf, lambda: None
                )
            except VisitError:  # it has been removed since the crawl
                return None
            location = reply.headers.get("location")
            return reply.status, Base(url).resolve(location) if location else None
        return None

    @property
    def has_folders(self) -> bool:
        return bool(self._folders)

    @cached_property
    def _folders(self) -> dict[str, Folder]:
        return {without_twin(each.base_url): each for each in stored_folders(self._site.db)}


def _loop(url: str, status: int | None, cause: str) -> Redirect:
    return Redirect(url, status, None, None, None, Arrival.LOOP, (), cause)


def _after(url: str, statuses: list[int], rest: Redirect) -> Redirect:
    """A URL whose first hops lead to `rest`."""
    if not statuses:
        return rest
    rest = rest._replace(url=url, status=statuses[0], is_start=False)
    if rest.arrival is Arrival.LOOP:
        return rest
    via = (*map(str, statuses), *rest.via)
    arrival = Arrival.REDIRECTED if rest.arrival is Arrival.DIRECT else rest.arrival
    return rest._replace(hops=len(via), via=via, arrival=arrival)
