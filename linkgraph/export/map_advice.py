"""The faults and suggested links in spider.js. Their cost and their number are both bounded."""

from collections import Counter
from collections.abc import Callable, Iterator, Sequence
from contextlib import contextmanager
from typing import Any, NamedTuple

from linkgraph.analysis.advice.suggest import Suggestion, suggest
from linkgraph.analysis.audit.findings import FAULTS, Choice, Finding
from linkgraph.analysis.audit.report import audit
from linkgraph.analysis.graph import NOWHERE
from linkgraph.analysis.site import Site
from linkgraph.errors import LinkgraphError
from linkgraph.progress import Progress, Task
from linkgraph.store.arrays import Ints
from linkgraph.store.reading import count_without_html
from linkgraph.store.schema import State

Json = dict[str, Any]

# In fetched pages. Beyond these the map would keep its reader waiting.
MOST_AUDITED = 20_000
MOST_ADVISED = 2_000
MOST_FAULTS = 5_000
MOST_FAULTS_A_PAGE = 10
MOST_SUGGESTIONS = 1_000
_SUGGESTIONS_SOUGHT = 200
_MOST_LETTERS = 400


class Advice(NamedTuple):
    fields: Json  # of the whole map
    of_nodes: list[Json]  # the fields of each node
    faulty: int  # pages with faults, in the whole crawl
    advised: int  # pages that a link is suggested to
    named: set[int]  # the nodes at the ends of the suggested links


def advice_for(
    site: Site,
    nodes: Ints,
    findings: Sequence[Finding] | None,
    suggestions: Sequence[Suggestion] | None,
) -> Advice:
    """What to mend and to add on these nodes. Whatever is not given is worked out, if it can be."""
    site = Site(site.db, site.graph, _TasksOnly(site.progress))
    gaps: dict[str, str] = {}
    if missing := count_without_html(site.db):
        gaps["faults"] = f"Anchors and assets are unchecked where no HTML was stored ({missing:,})."
    if findings is None:
        findings = _within_limit(site, "faults", MOST_AUDITED, _find_faults, gaps)
    if suggestions is None:
        suggestions = _within_limit(site, "suggestions", MOST_ADVISED, _suggest_links, gaps)
    faults, of_nodes, faulty = _faults_on(site, nodes, findings)
    links, named = _suggestions_on(site, set(nodes.tolist()), suggestions)
    fields = {"faults": faults, "suggestions": links, "gaps": gaps}
    return Advice(fields, of_nodes, faulty, len({each.target for each in suggestions}), named)


class _TasksOnly(Progress):
    """The notes of the audit and the advice are about their own scripts' output."""

    def __init__(self, shown: Progress) -> None:
        self._shown = shown

    @contextmanager
    def task(self, description: str, total: int | None = None) -> Iterator[Task]:
        with self._shown.task(description, total) as task:
            yield task


def _within_limit[T](
    site: Site, field: str, most: int, work_out: Callable[[Site], list[T]], gaps: dict[str, str]
) -> list[T]:
    """The map is drawn whatever becomes of this. `gaps` gets the reason for an empty result."""
    if site.graph.in_state(State.FETCHED).sum() > most:
        command = {"faults": "spaudit.py", "suggestions": "spquery.py suggest"}[field]
        gaps[field] = f"Left out, since over {most:,} pages were fetched. Run {command}."
        return []
    try:
        return work_out(site)
    except LinkgraphError as error:
        gaps[field] = str(error)
        return []


def _find_faults(site: Site) -> list[Finding]:
    return audit(site, Choice(FAULTS, placed_sources=0), None, None).findings


def _suggest_links(site: Site) -> list[Suggestion]:
    return suggest(site, limit=_SUGGESTIONS_SOUGHT)


def _faults_on(
    site: Site, nodes: Ints, findings: Sequence[Finding]
) -> tuple[list[Json], list[Json], int]:
    """The faults, each node's positions among them, and how many pages have one to mend.

    A fault is listed on the pages that have the link, and on the page that it is about.
    """
    urls = site.urls_of(nodes)
    listed: dict[str, list[int]] = {url: [] for url in urls}
    counts = Counter[str]()
    faults: list[Json] = []
    for finding in (each for each in findings if each.is_fault):
        counts.update(finding.sources)
        lists = [listed[url] for url in {finding.url, *finding.sources} if url in listed]
        lists = [each for each in lists if len(each) < MOST_FAULTS_A_PAGE]
        if lists and len(faults) < MOST_FAULTS:
            for each in lists:
                each.append(len(faults))
            faults.append(
                {
                    "kind": finding.kind.value,
                    "url": _clipped(finding.url),
                    "detail": _clipped(finding.detail),
                }
            )
    of_nodes = [{"faults": listed[url], "to_mend": counts[url]} for url in urls]
    # A style sheet or a sitemap can be a source too, and is no page.
    return faults, of_nodes, sum(site.node_at(url) != NOWHERE for url in counts)


def _suggestions_on(
    site: Site, shown: set[int], suggestions: Sequence[Suggestion]
) -> tuple[list[Json], set[int]]:
    """Those with an end on the map, and the nodes at their ends."""
    links: list[Json] = []
    named: set[int] = set()
    for each in suggestions:
        source, target = ends = site.node_at(each.source), site.node_at(each.target)
        if NOWHERE not in ends and shown.intersection(ends) and len(links) < MOST_SUGGESTIONS:
            named.update(ends)
            links.append(
                {
                    "source": int(site.graph.ids[source]),
                    "target": int(site.graph.ids[target]),
                    "gain": float(f"{each.after - each.before:.4g}"),
                    "words": _clipped(each.words),
                    "sentence": _clipped(each.sentence),
                }
            )
    return links, named


def _clipped(text: str) -> str:
    return text if len(text) <= _MOST_LETTERS else f"{text[:_MOST_LETTERS]}…"
