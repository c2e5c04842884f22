"""Writing the report: one page that holds its scripts, its data and the map."""

import base64
import gzip
from copy import copy
from pathlib import Path
from typing import NamedTuple

import numpy as np

from linkgraph.analysis.advice.plan import plan
from linkgraph.analysis.advice.suggest import suggest
from linkgraph.analysis.advice.targets import Targets
from linkgraph.analysis.audit.findings import Choice, Finding
from linkgraph.analysis.audit.report import Examination, in_order
from linkgraph.analysis.rank import best_first
from linkgraph.analysis.site import Site
from linkgraph.errors import LinkgraphError
from linkgraph.export import map_data, replacing
from linkgraph.export.map_files import VIEWER, as_json, as_single_page, inlined
from linkgraph.export.report_data import LinkAdvice, report_data
from linkgraph.progress import SILENT
from linkgraph.store.reading import count_without_html
from linkgraph.store.schema import State

PLANNED_LINKS = 25
_LINKS_FOR_READERS = 10
_LINKS_FROM_A_PAGE = 2
MOST_ADVISED = 20_000  # fetched pages


class _Map(NamedTuple):
    packed: str  # its page, in gzip and Base64
    urls: set[str]
    left_out: str | None = None  # why there is none, in words that follow "since"


def write_report(site: Site, examined: Examination, choice: Choice, path: Path) -> None:
    # The stored ranks may be missing or stale, and the map and the plan must agree with the lists.
    site.stored_ranks = site.weights
    with site.progress.task("Writing the report"):
        advice = _link_advice(site)
        drawn = _map_of(site, _faults(site, examined), advice)
        data = report_data(site, examined, choice, advice, drawn.urls)
        data["map"] = {
            "shown": len(drawn.urls),
            "total": len(site.graph),
            "leftOut": drawn.left_out,
        }
        page = inlined(_read("report.html"), _read)
        for block, text in (("report-data", as_json(data)), ("packed-map", drawn.packed)):
            page = page.replace(f' id="{block}"></script>', f' id="{block}">{text}</script>')
        with replacing(path) as file:
            file.write(page)


def _read(name: str) -> str:
    return (VIEWER / "report" / name).read_text("utf-8")


def _link_advice(site: Site) -> LinkAdvice:
    fetched = len(site.graph.nodes_in(State.FETCHED))
    if not fetched:
        return LinkAdvice([], "no page was read")
    if count_without_html(site.db) >= fetched:
        return LinkAdvice([], "the text of the pages was not stored")
    if fetched > MOST_ADVISED:
        return LinkAdvice([], f"one is made only for sites of up to {MOST_ADVISED:,} pages")
    quiet = copy(site)
    quiet.progress = SILENT  # the notes of the advice are about the options of spquery.py
    try:
        planned = plan(quiet, Targets({}, {}), PLANNED_LINKS, _LINKS_FROM_A_PAGE, only_surer=True)
        # Where the menu links to every page nothing gains rank, yet a link still helps readers.
        room = PLANNED_LINKS - len(planned.links)
        likely = suggest(quiet, limit=_LINKS_FOR_READERS) if room else []
        for_readers = [link for link in likely if link.after == link.before]
        return LinkAdvice(planned.links + for_readers[:room], planned=planned)
    except LinkgraphError as error:
        site.progress.note(f"The report has no link plan. {error}")
        return LinkAdvice([], "the ranks that it needs could not be worked out")


def _faults(site: Site, examined: Examination) -> list[Finding]:
    """For the map, which needs no anchor texts or places."""
    faults = in_order(site, [each for each in examined.present if each.kind.is_fault])
    return [
        Finding(each.kind, each.url, each.detail, 0, (), sources, each.also)
        for each in faults
        for sources in [tuple(site.node_urls[node] for node in each.sources.tolist())]
    ]


def _map_of(site: Site, faults: list[Finding], advice: LinkAdvice) -> _Map:
    try:
        request = map_data.MapRequest(_most_that_fit(site), None, 1, None)
        data = map_data.map_data(site, request, faults, advice.suggestions)
        page = as_single_page(data | {"ranked": True, "settled": True})
    except ModuleNotFoundError:
        reason = "D3, the library that draws it, was not installed when the report was written"
        site.progress.note("The report has no map, since XStatic-D3 is not installed.")
        return _Map("", set(), reason)
    except LinkgraphError as error:
        site.progress.note(f"The report has no map. {error}")
        return _Map("", set(), "the pages and their ranks could not be drawn")
    # Its links are most of the file, and pack to a tenth.
    packed = base64.b64encode(gzip.compress(page.encode(), 6, mtime=0)).decode()
    return _Map(packed, {node["url"] for node in data["nodes"]})


def _most_that_fit(site: Site) -> int:
    """How many of the top pages a map can hold, with all the links among them."""
    graph = site.graph
    if len(graph.sources) <= map_data.MOST_LINKS:
        return map_data.MOST_NODES
    places = np.argsort(best_first(site.stored_ranks))
    drawn_from = np.maximum(places[graph.sources], places[graph.targets])
    first_too_many = np.partition(drawn_from, map_data.MOST_LINKS)[map_data.MOST_LINKS]
    return min(map_data.MOST_NODES, int(first_too_many))
