"""The pages that a plan is to raise: named one by one, or in a table as people export it."""

import os
import re
from collections.abc import Iterable
from typing import NamedTuple

from linkgraph.analysis.graph import NOWHERE
from linkgraph.analysis.naming import PageNotFoundError
from linkgraph.analysis.site import Page, Site
from linkgraph.errors import UsageError
from linkgraph.typed import entries_in, read_text, unquoted
from linkgraph.url_tables import Column, has_known_name, is_address, path_and_column, url_column
from linkgraph.web.urls import normalise, target_of, without_twin

_EXAMPLE = "Give a URL on each line, or columns such as url,words,weight."
_WORDS = re.compile(r"(?i)(?:top )?(?:(?:key ?)?words?|quer(?:y|ies)|phrases?|anchor(?: text)?)")
# The first that fits a heading wins. Search consoles translate `Clicks`, but not by much.
_WEIGHTS = (
    re.compile(r"(?i)weights?|priority"),
    re.compile(r"(?i)(?:\w+ )?[ck]li[ckq]\w*"),
    re.compile(
        r"(?i)(?:\w+ )?(?:(?:page)?views|visits|visitors|sessions|users|traffic|impressions)"
    ),
)
_is_numeric = re.compile(r"[-+−]?[\d.,][\d.,'’\s]*[%kKmM]?").fullmatch
_is_grouped = re.compile(r"\d+|[1-9]\d{0,2}(?:[.,]\d{3})+").fullmatch
_MULTIPLES = {"%": 0.01, "k": 1e3, "m": 1e6}
_LINES_SHOWN = 5


class Targets(NamedTuple):
    weights: dict[int, float]  # by node
    words: dict[int, list[str]]  # for those nodes whose subject was given


class _Entry(NamedTuple):
    line: int
    name: str
    words: str = ""
    weight: float = 1.0


def targets_of(
    site: Site, pages: Iterable[Page | int | str], file: str | os.PathLike[str] | None
) -> Targets:
    """A page that is on several rows has the sum of their weights, and all of their words."""
    targets = Targets(dict.fromkeys(map(site.find, pages), 1.0), {})
    if file is None:
        return targets
    if targets.weights:
        raise UsageError("Name the pages or give --targets, but not both.")
    path, wanted = path_and_column(os.fspath(file))
    entries, lost = _read(site, path, wanted), []
    for entry, node in zip(entries, _nodes(site, path, entries), strict=True):
        if node == NOWHERE:
            lost.append(entry.line)
            continue
        targets.weights[node] = targets.weights.get(node, 0.0) + entry.weight
        for words in filter(None, map(unquoted, re.split("[,;|]", entry.words))):
            targets.words.setdefault(node, []).append(words)
    if not targets.weights:
        raise UsageError(f"{path} names no page of this crawl. {_EXAMPLE}")
    if not any(targets.weights.values()):
        raise UsageError(f"Every weight in {path} is 0. Give some page a weight above that.")
    if lost:
        more = f" and {len(lost) - _LINES_SHOWN:,} more" if lost[_LINES_SHOWN:] else ""
        lines = ", ".join(map(str, lost[:_LINES_SHOWN]))
        site.progress.note(f"{path}: the crawl has no page for line {lines}{more}.")
    return targets


def _read(site: Site, path: str, wanted: str | None) -> list[_Entry]:
    text = read_text(path)
    table = url_column(path, text, wanted, "--targets")
    if table is None or len(table.heading.cells) == 1:  # a first line may be part of a URL
        top = table.heading.line if table and has_known_name(table.heading) else 0
        return [_Entry(line, name) for line, name in entries_in(text) if line > top]
    named = [(line, cell) for line, cell in table.cells if is_address(cell)]  # and no totals
    lines = [line for line, _ in named]
    words_at, weights_at = _words_and_weights(table, lines)

    def cells(at: int | None) -> list[str]:
        return ["" if at is None else table.rows[line].cell(at) for line in lines]

    if table.heading.cells:
        heading = table.heading.cell
        use = "all weigh the same, as no column is headed weight or clicks"
        if weights_at is not None:
            use = f"weighing by {heading(weights_at)!r}"
        if words_at is not None:
            use += f", and looking for the words in {heading(words_at)!r}"
        site.progress.note(f"{path}: {use}.")
    numbers = _numbers(path, lines, cells(weights_at))
    return list(
        map(_Entry, lines, [cell for _, cell in named], cells(words_at), numbers, strict=True)
    )


def _words_and_weights(table: Column, lines: list[int]) -> tuple[int | None, int | None]:
    """The positions of those columns: by their headings or, with none, by what they hold."""
    rows = [table.rows[line] for line in lines if line in table.rows]
    width = max((len(row.cells) for row in rows), default=0)
    others = [at for at in range(width) if at != table.position]
    if table.heading.cells:
        heading = table.heading.cell
        words = [at for at in others if _WORDS.fullmatch(heading(at))]
        weights = [at for each in _WEIGHTS for at in others if each.fullmatch(heading(at))]
    else:
        held = {
            at: cells for at in others if (cells := [*filter(None, (r.cell(at) for r in rows))])
        }
        weights = [at for at, cells in held.items() if all(map(_is_numeric, cells))]
        words = [at for at in held if at not in weights]
    return next(iter(words), None), next(iter(weights), None)


def _numbers(path: str, lines: list[int], cells: list[str]) -> list[float]:
    """A column's marks group thousands if they all can. An empty cell weighs 1."""
    cells = [re.sub(r"[\s'’]", "", cell).lower() or "1" for cell in cells]
    are_grouped = all(_is_grouped(cell) for cell in cells if cell[-1] not in _MULTIPLES)
    numbers = []
    for line, cell in zip(lines, cells, strict=True):
        parts = re.fullmatch(r"([\d.,]{0,20}?)(?:[.,](\d{1,20}))?([%km]?)", cell)
        if not parts or not re.search(r"\d", cell):
            raise UsageError(
                f"{path}, line {line}: the weight {cell[:40]!r} is not a number of 0 or more."
            )
        point = "" if are_grouped and not parts[3] else "."
        number = float(f"0{re.sub('[.,]', '', parts[1])}{point}{parts[2] or ''}")
        numbers.append(number * _MULTIPLES.get(parts[3], 1))
    return numbers


def _nodes(site: Site, path: str, entries: list[_Entry]) -> list[int]:
    """An export is long, and has pages that are gone, so its URLs are looked up all at once.

    If none is in the crawl, that is of a copy of the site, and their paths are enough.
    """
    names = (f"host{each.name}" if each.name[0] == "/" else each.name for each in entries)
    urls = [normalise(name if "://" in name else f"http://{name}") or "" for name in names]
    by_url: dict[str, int] = {}
    by_path: dict[str, int] = {}
    for page_id, url in site.urls.items():
        node = int(site.graph.node_of[page_id])
        by_url[without_twin(url).rstrip("/")] = node
        by_path.setdefault(target_of(url).rstrip("/"), node)
    nodes = [by_url.get(without_twin(url).rstrip("/"), NOWHERE) if url else NOWHERE for url in urls]
    is_a_copy = max(nodes, default=NOWHERE) == NOWHERE
    for at, (entry, url) in enumerate(zip(entries, urls, strict=True)):
        if not is_address(entry.name) or ("/" not in entry.name and nodes[at] == NOWHERE):
            try:
                nodes[at] = site.find(entry.name)
            except PageNotFoundError as error:
                raise PageNotFoundError(f"{path}, line {entry.line}: {error}") from error
        elif url and (is_a_copy or entry.name[0] == "/"):
            nodes[at] = by_path.get(target_of(url).rstrip("/"), NOWHERE)
    return nodes
