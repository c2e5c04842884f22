"""Ranks and depths as they would be after adding links, removing links and dropping pages.

`plan_of` reads what the user asks for, `_edits_for` matches that to the graph, and `what_if` ranks
the edited graph.
"""

import csv
import io
import os
import re
from collections.abc import Iterable
from dataclasses import dataclass, field, replace
from functools import cache
from typing import NamedTuple

import numpy as np

from linkgraph.analysis.advice.explain import ranks_for_advice
from linkgraph.analysis.graph import NOWHERE, Graph, link_keys
from linkgraph.analysis.naming import PageNotFoundError
from linkgraph.analysis.rank import TOLERANCE, Surfer, best_first, positions
from linkgraph.analysis.site import Page, Site
from linkgraph.errors import UsageError
from linkgraph.store.arrays import Floats, Ints, Mask
from linkgraph.typed import read_text, unquoted

_PAGES_NEEDED = {"add": 2, "remove": 2, "drop": 1}
_HEADINGS = {
    "action": "action",
    "change": "action",
    "from": "from",
    "source": "from",
    "to": "to",
    "target": "to",
    "page": "page",
    "url": "page",
}
_PLAIN_ORDER = {"action": 0, "from": 1, "to": 2}
_EXAMPLE = "Write rows such as add,/a,/b or remove,/a,/b or drop,/a."

NodePair = tuple[int, int]  # a link's source and target
_Lines = list[tuple[int, list[str]]]


@dataclass(frozen=True)
class PlanRow:
    action: str  # add, remove or drop
    pages: tuple[str, ...]  # as the user named them
    place: str = ""  # `plan.csv, line 3: `, to start a message with


@dataclass(frozen=True)
class Edits:
    """Changes to the graph, by node."""

    added: list[NodePair] = field(default_factory=list)
    removed: list[NodePair] = field(default_factory=list)
    dropped: list[int] = field(default_factory=list)

    @property
    def named(self) -> list[int]:
        ends = [node for link in self.added + self.removed for node in reversed(link)]
        return list(dict.fromkeys(ends + self.dropped))


class Effect(NamedTuple):
    """What the changes would do to one page. A depth is None where no path leads there."""

    url: str
    before: float
    after: float  # 0 for a page that is dropped
    change: float  # 0 if too small for the iteration to tell
    position_before: int
    position_after: int | None
    depth_before: int | None
    depth_after: int | None
    effect: str | None  # `unreachable`, `deeper`, `nearer`, `reachable` or `dropped`


class Forecast(NamedTuple):
    """The counts are of all pages, whatever the limit."""

    pages: list[Effect]  # those named, and then from the greatest gain to the greatest loss
    gain: int
    lose: int
    unreachable: int  # can be reached from a start URL now, and no longer could
    deeper: int


def what_if(site: Site, plan: list[PlanRow], limit: int | None) -> Forecast:
    """List the named pages, and up to `limit` each that gain, lose, are cut off and sink deeper."""
    surfer, before = ranks_for_advice(site)
    edits = _edits_for(site, surfer.graph, plan)
    kept = np.full(len(before), True)
    kept[edits.dropped] = False
    with site.progress.task("Ranking the changed site"):
        after, new_depths = _ranks_and_depths(site.graph, surfer, before, edits, kept)
    change = np.where(np.abs(after - before) > TOLERANCE, after - before, 0.0)
    depths = site.graph.depths
    unreachable = (depths > NOWHERE) & (new_depths == NOWHERE) & kept
    groups = (change > 0, change < 0, unreachable, (depths > NOWHERE) & (new_depths > depths))
    nodes = _worth_listing(edits.named, groups, change, limit)
    rows = zip(
        site.urls_of(nodes),
        *(column[nodes].tolist() for column in (before, after, change)),
        positions(before, before[nodes]),
        np.where(kept[nodes], positions(after, after[nodes]), 0).tolist(),
        *(column[nodes].tolist() for column in (depths, new_depths)),
        strict=True,
    )
    pages = []
    for url, old, new, gain, place, new_place, *clicks in rows:
        was, now = (None if depth == NOWHERE else depth for depth in clicks)
        effect = _effect(was, now) if new_place else "dropped"
        pages.append(Effect(url, old, new, gain, place, new_place or None, was, now, effect))
    return Forecast(pages, *(int(group.sum()) for group in groups))


def _ranks_and_depths(
    graph: Graph, surfer: Surfer, ranks: Floats, edits: Edits, kept: Mask
) -> tuple[Floats, Ints]:
    """After the edits. Depth follows every link, and rank those that the surfer counts."""
    if not kept.any():
        raise UsageError("That drops every page. Keep at least one.")
    jump = surfer.jump
    if jump is not None:
        if not jump[kept].any():
            raise UsageError(
                "That drops every page that the ranks start from. Keep one, or run sprank.py "
                "without --from."
            )
        jump = jump[kept] / jump[kept].sum()
    edited = edited_graph(graph, edits)
    counted = edited if surfer.graph is graph else edited_graph(surfer.graph, edits)
    after = np.zeros(len(graph))
    after[kept] = Surfer(counted, surfer.damping, jump).settle(ranks[kept])
    depths = np.full(len(graph), NOWHERE, dtype=np.int32)
    depths[kept] = edited.depths
    return after, depths


def _worth_listing(
    named: list[int], groups: tuple[Mask, ...], change: Floats, limit: int | None
) -> Ints:
    listed = np.full(len(change), False)
    for group in groups:
        nodes = np.setdiff1d(np.flatnonzero(group), named, assume_unique=True)
        listed[nodes[best_first(np.abs(change[nodes]), limit)]] = True
    others = np.flatnonzero(listed)
    return np.concatenate([named, others[best_first(change[others])]]).astype(np.int32)


def _effect(before: int | None, after: int | None) -> str | None:
    if before == after:
        return None
    if before is None or after is None:
        return "reachable" if before is None else "unreachable"
    return "deeper" if after > before else "nearer"


# The edited graph


def _edits_for(site: Site, counted: Graph, changes: list[PlanRow]) -> Edits:
    """Find the pages that the changes name. `counted` has the links that the ranks count."""
    find, note = cache(site.find), site.progress.note
    edits = Edits()
    actions: dict[NodePair, str] = {}
    for change in changes:
        try:
            nodes = [find(name) for name in change.pages]
        except PageNotFoundError as error:
            raise PageNotFoundError(f"{change.place}{error}") from error
        if change.action == "drop":
            edits.dropped.append(nodes[0])
            continue
        (source, target), (from_name, to_name) = nodes, change.pages
        if source == target:
            raise UsageError(
                f"{change.place}{from_name} and {to_name} are one page, and a link from a page to "
                "itself counts for nothing. Name two pages."
            )
        if actions.setdefault((source, target), change.action) != change.action:
            raise UsageError(
                f"{change.place}The link from {from_name} to {to_name} is both added and removed. "
                "Keep one of the two."
            )
        if change.action == "add" and target in counted.links_from(source):
            note(f"{change.place}{from_name} already links to {to_name}: nothing to add.")
        if change.action == "remove" and target not in site.graph.links_from(source):
            note(f"{change.place}{from_name} does not link to {to_name}: nothing to remove.")
        (edits.added if change.action == "add" else edits.removed).append((source, target))
    return edits


def edited_graph(graph: Graph, edits: Edits) -> Graph:
    """The graph after the edits. The nodes after a dropped one move up."""
    sources, targets = _edited_links(graph, edits)
    if not edits.dropped:
        return graph.with_links(sources, targets)
    kept = np.delete(np.arange(len(graph)), edits.dropped)
    # The spare place at the end is where NOWHERE, which is -1, looks itself up.
    moved = np.full(len(graph) + 1, NOWHERE, dtype=np.int32)
    moved[kept] = np.arange(len(kept))
    starts = moved[graph.starts]
    nodes = replace(
        graph,
        ids=graph.ids[kept],
        states=graph.states[kept],
        node_of=moved[graph.node_of],
        starts=starts[starts != NOWHERE],
    )
    return nodes.with_links(moved[sources], moved[targets])


def _edited_links(graph: Graph, edits: Edits) -> tuple[Ints, Ints]:
    added, removed = (
        np.array(links, dtype=np.int32).reshape(-1, 2).T for links in (edits.added, edits.removed)
    )
    stays = ~np.isin(link_keys(graph.sources, graph.targets), link_keys(*removed))
    return np.append(graph.sources[stays], added[0]), np.append(graph.targets[stays], added[1])


# Reading a plan, as spreadsheets save it


def plan_of(
    path: str | os.PathLike[str] | None, **changes: Iterable[Iterable[Page | int | str]]
) -> list[PlanRow]:
    """The rows of a CSV file, if one is named, and then the changes given for each action."""
    rows = _read_plan(os.fspath(path)) if path else []
    for action, several in changes.items():
        for pages in several:
            given = pages if isinstance(pages, Iterable) and not isinstance(pages, str) else [pages]
            names = tuple(page.url if isinstance(page, Page) else str(page) for page in given)
            if len(names) != _PAGES_NEEDED[action]:
                raise UsageError(f"{action} takes a list of pairs, such as [('/a', '/b')].")
            rows.append(PlanRow(action, names))
    if not rows:
        raise UsageError(
            "Name a change: --add FROM TO, --remove FROM TO, --drop PAGE or a CSV plan."
        )
    return rows


def _read_plan(path: str) -> list[PlanRow]:
    """The changes in a CSV file with commas, semicolons or tabs, with or without a heading."""
    text = read_text(path)
    try:
        readings = [_rows(text, delimiter) for delimiter in ",;\t|"]
    except csv.Error as error:
        raise UsageError(f"{path} is not a CSV file ({error}). {_EXAMPLE}") from error
    for rows in readings:
        for position, (_, cells) in enumerate(rows):
            if columns := _columns(cells):
                # Titles may stand above the heading, and it may be repeated further down.
                above = [row for row in rows[:position] if row[1][0].lower() in _PAGES_NEEDED]
                return _changes(
                    path, above + [row for row in rows[position:] if row[1] != cells], columns
                )
    rows = max(
        readings, key=lambda rows: sum(cells[0].lower() in _PAGES_NEEDED for _, cells in rows)
    )
    return _changes(path, rows, _PLAIN_ORDER)


def _rows(text: str, delimiter: str) -> _Lines:
    """Each line number with its cells, except empty rows, comments and Excel's `sep=;`."""
    reader = csv.reader(io.StringIO(text, newline=None), delimiter=delimiter, skipinitialspace=True)
    rows = ((reader.line_num, [unquoted(cell) for cell in row]) for row in reader)
    return [row for row in rows if any(row[1]) and not row[1][0].startswith(("#", "sep="))]


def _columns(cells: list[str]) -> dict[str, int] | None:
    """Where each column is, if this row is a heading."""
    columns: dict[str, int] = {}
    for position, cell in enumerate(cells):
        name = re.sub(r"[\s_-]+(url|page|id)$", "", cell.lower())
        if name in _HEADINGS:
            columns.setdefault(_HEADINGS[name], position)
    return columns if len(columns) > 1 and cells[0].lower() not in _PAGES_NEEDED else None


def _changes(path: str, rows: _Lines, columns: dict[str, int]) -> list[PlanRow]:
    changes = [_change(f"{path}, line {line}: ", cells, columns) for line, cells in rows]
    if not changes:
        raise UsageError(f"{path} holds no changes. {_EXAMPLE}")
    return changes


def _change(place: str, cells: list[str], columns: dict[str, int]) -> PlanRow:
    row = {name: cells[position] for name, position in columns.items() if position < len(cells)}
    # The CSV of `suggest` has no action column, and every row of it is a link to add.
    action = row.get("action", "").lower() if "action" in columns else "add"
    if action not in _PAGES_NEEDED:
        raise UsageError(f"{place}{action[:80]!r} is not add, remove or drop. {_EXAMPLE}")
    order = ("from", "page", "to") if "from" in columns else ("page", "to")
    pages = tuple(row[name] for name in order if row.get(name))
    if len(pages) != _PAGES_NEEDED[action]:
        needed = "one page" if action == "drop" else "two pages, from and to"
        raise UsageError(f"{place}{action} takes {needed}. {_EXAMPLE}")
    return PlanRow(action, pages, place)
