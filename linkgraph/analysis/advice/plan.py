"""A plan of changes to a site: read from a spreadsheet's CSV, and matched to the graph."""

import csv
import io
import os
import re
from collections.abc import Iterable
from dataclasses import dataclass, field
from functools import cache

from linkgraph.analysis.graph import Graph
from linkgraph.analysis.naming import PageNotFoundError
from linkgraph.analysis.site import Page, Site
from linkgraph.errors import UsageError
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
    """Each line number with its cells, but for empty rows, comments and Excel's `sep=;`."""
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


def edits_for(site: Site, counted: Graph, changes: list[PlanRow]) -> Edits:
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
