"""The pages that a plan is to raise: named one by one, or in a table as people export it."""

import os
import re
from collections.abc import Iterable
from typing import NamedTuple

from linkgraph.analysis.graph import NOWHERE
from linkgraph.analysis.naming import PageNotFoundError
from linkgraph.analysis.site import Page, Site
from linkgraph.errors import UsageError
from linkgraph.typed import entries_in, phrases_in, read_text
from linkgraph.url_tables import (
    Column,
    Row,
    has_known_name,
    is_address,
    path_and_column,
    some_lines,
    url_column,
)
from linkgraph.web.urls import normalise, target_of, without_twin

_EXAMPLE = "Give a URL on each line, or columns such as url,words,weight."
_WORDS = re.compile(r"(?i)(?:key ?)?words?|phrases?|anchor(?: text)?")
# The first that fits a heading wins. Search consoles translate `Clicks`, but not by much.
_WEIGHTS = (
    re.compile(r"(?i)weights?|priority"),
    re.compile(r"(?i)(?:\w+ )?(?:[ck]li[ckq]|клик|クリック|点击|클릭)\w*"),
    re.compile(
        r"(?i)(?:\w+ )?(?:(?:page)?views|visits|visitors|sessions|users|traffic|impressions)"
    ),
)
_number = re.compile(r"(?P<digits>[\d.,]{0,30}\d)(?P<unit>[%km]|e[-+]?\d\d?)?").fullmatch
_is_grouped = re.compile(r"[1-9]\d{0,2}(?:([.,])\d{3})(?:\1\d{3})*").fullmatch
_NO_FIGURE = ("", "-", "–", "—", "n/a")
_EXPONENTS = {"%": "e-2", "k": "e3", "m": "e6"}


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
        for words in phrases_in(entry.words):
            targets.words.setdefault(node, []).append(words)
    if not targets.weights:
        raise UsageError(f"{path} names no page of this crawl. {_EXAMPLE}")
    if not any(targets.weights.values()):
        raise UsageError(f"Every weight in {path} is 0. Give some page a weight above that.")
    if lost:
        site.progress.note(f"{path}: skipping line {some_lines(lost)}, with no URL of this crawl.")
    return targets


def _read(site: Site, path: str, wanted: str | None) -> list[_Entry]:
    text = read_text(path)
    table = url_column(path, text, wanted, "--targets")
    if table is None or len(table.heading.cells) == 1:  # a first line may be part of a URL
        entries = [_Entry(line, name) for line, name in entries_in(text)]
        return entries[1:] if entries and _is_heading(entries[0].name) else entries
    named = [(line, cell) for line, cell in table.cells if is_address(cell)]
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
    name = "" if weights_at is None else table.heading.cell(weights_at)
    are_counts = any(pattern.fullmatch(name) for pattern in _WEIGHTS[1:])
    numbers = _numbers(path, lines, cells(weights_at), are_counts=are_counts)
    names = [cell for _, cell in named]
    others = [_Entry(line, "") for line, cell in table.cells if not is_address(cell)]  # totals, say
    return [*map(_Entry, lines, names, cells(words_at), numbers, strict=True), *others]


def _is_heading(line: str) -> bool:
    return has_known_name(Row(0, re.split(r"[,;\t]", line)))


def _words_and_weights(table: Column, lines: list[int]) -> tuple[int | None, int | None]:
    """The positions of those columns. `Words` may hold counts, and `Priority` may hold `High`."""
    rows = [table.rows[line] for line in lines if line in table.rows]
    words, weights = [], []
    for at in range(max((len(row.cells) for row in rows), default=0)):
        if at != table.position and (cells := [*filter(None, (row.cell(at) for row in rows))]):
            has_numbers = any(_number(_plain(cell).lstrip("-")) for cell in cells)
            weights += [at] * has_numbers
            words += [at] * (not all(_number(_plain(cell)) for cell in cells))
    if table.heading.cells:
        heading = table.heading.cell
        words = [at for at in words if _WORDS.fullmatch(heading(at))]
        weights = [at for each in _WEIGHTS for at in weights if each.fullmatch(heading(at))]
    else:
        weights = [at for at in weights if at not in words]
    return next(iter(words), None), next(iter(weights), None)


def _plain(cell: str) -> str:
    """Without the spaces and apostrophes that group digits. A cell with no figure weighs 1."""
    plain = re.sub(r"[\s'’]", "", cell).lower()
    return "1" if plain in _NO_FIGURE else plain


def _numbers(path: str, lines: list[int], cells: list[str], *, are_counts: bool) -> list[float]:
    """Whether a mark in `1,200` or `1.200` is a decimal one, the other cells may show.

    If they do not, counts are whole numbers, and in other weights a dot is a decimal one.
    """
    found = []
    for line, cell in zip(lines, cells, strict=True):
        if not (parts := _number(_plain(cell))):
            raise UsageError(
                f"{path}, line {line}: the weight {cell[:40]!r} is not a number of 0 or more."
            )
        found.append((parts["digits"], parts["unit"] or ""))
    points = {
        mark
        for digits, unit in found
        if unit or not _is_grouped(digits)
        for mark in re.findall("[.,]", digits)[-1:]
    }
    numbers = []
    for line, (digits, unit) in zip(lines, found, strict=True):
        if not (points or are_counts) and digits.count(",") == 1 and "." not in digits:
            raise UsageError(
                f"{path}, line {line}: is {digits} {digits.replace(',', '')} or "
                f"{digits.replace(',', '.')}? Write it in one of those ways."
            )
        is_point = digits.count(".") == 1 and not (points or are_counts)
        whole, mark, fraction = re.split(r"([.,]?)(\d+)$", digits)[:3]
        text = re.sub("[.,]", "", whole) + "." * (is_point or mark in points) + fraction
        numbers.append(float(text + _EXPONENTS.get(unit, unit)))
    return numbers


def _nodes(site: Site, path: str, entries: list[_Entry]) -> list[int]:
    """An export is long, and has pages that are gone, so its URLs are looked up all at once.

    If none is in the crawl, that is of a copy of the site, and their paths are enough.
    """
    names = (f"host{each.name}" if each.name[:1] == "/" else each.name for each in entries)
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
        if not entry.name:
            continue
        if not is_address(entry.name) or ("/" not in entry.name and nodes[at] == NOWHERE):
            try:
                nodes[at] = site.find(entry.name)
            except PageNotFoundError as error:
                raise PageNotFoundError(f"{path}, line {entry.line}: {error}") from error
        elif url and (is_a_copy or entry.name[0] == "/"):
            nodes[at] = by_path.get(target_of(url).rstrip("/"), NOWHERE)
    return nodes
