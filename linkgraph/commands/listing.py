"""The one way out for every listing: a table for people, CSV or JSON for programs.

Rows are printed as they come, so a listing of any length needs little memory.
"""

import argparse
import csv
import io
import json
import math
import os
import re
import shutil
import sys
import textwrap
from collections.abc import Iterable, Iterator, Sequence
from dataclasses import dataclass
from itertools import chain, islice, zip_longest
from typing import TypeGuard

lazy from rich.cells import cell_len, chop_cells

from linkgraph.commands.options import count
from linkgraph.commands.terminal import printable
from linkgraph.export import inert

TABLE = "table"
Row = Sequence[object]

_MEASURED_ROWS = 500
_WIDEST_PADDING = 100
_NARROWEST_COLUMN = 12
LIST_ITEMS_ON_TERMINAL = 3
_ORIGIN = re.compile(r"https?://[^/\s]+(?=/)")
_GAP = "  "
_INDENT = "    "


class Highlighted(str):
    """Text with some words that a terminal shows in bold, when it is printed below its row."""

    words: Sequence[str]

    def __new__(cls, text: str, words: Sequence[str]) -> Highlighted:
        self = super().__new__(cls, text)
        self.words = words
        return self


class Percent(float):
    """A number that a table shows as `12.50%`."""


def percent(part: float, whole: float) -> Percent | None:
    return Percent(100 * part / whole) if whole > 1e-12 else None


def add_format_option(
    parser: argparse.ArgumentParser, default: str = TABLE, others: Iterable[str] = ()
) -> None:
    parser.add_argument(
        "--format",
        choices=(TABLE, "csv", "json", *others),
        default=default,
        type=str.lower,
        help="how to print the rows (default table)",
    )


def add_limit_option(parser: argparse.ArgumentParser, what: str) -> None:
    """Add `--limit N` and `--all`; `row_limit` reads them."""
    group = parser.add_mutually_exclusive_group()
    group.add_argument("--limit", type=count(1), metavar="N", help=f"list at most N {what}")
    group.add_argument("--all", action="store_true", help="list them all")


def row_limit(
    options: argparse.Namespace, default: int, *, only_tables: bool = False
) -> int | None:
    """How many rows to list; None is all. With `only_tables`, CSV and JSON are whole by default."""
    if options.all or (only_tables and options.format != TABLE and not options.limit):
        return None
    return options.limit or default


def print_listing(
    columns: Sequence[str], rows: Iterable[Row], form: str, *, below: Sequence[str] = ()
) -> int:
    """Print rows of cells in the `--format` given, and return how many there were.

    A cell is text, a number, a bool, bytes, None or a list of those. A table prints the columns
    named in `below`, which suit sentences and long lists, on lines of their own under each row.
    """
    printed = 0

    def counting() -> Iterator[Row]:
        nonlocal printed
        for row in rows:
            printed += 1
            yield row

    if form == "json":
        sys.stdout.writelines(_json_pieces(columns, counting()))
    elif form == "csv":
        _write_csv(columns, counting())
    else:
        sys.stdout.writelines(f"{line}\n" for line in _table_lines(columns, counting(), below))
    sys.stdout.flush()
    return printed


def _json_pieces(columns: Sequence[str], rows: Iterable[Row]) -> Iterator[str]:
    """One list, an object a line. It is pure ASCII, so no control character gets through."""
    separator = "[\n"
    for row in rows:
        yield separator + json.dumps(dict(zip(columns, map(_json_cell, row), strict=True)))
        separator = ",\n"
    yield "[]\n" if separator == "[\n" else "\n]\n"


def _json_cell(cell: object) -> object:
    if isinstance(cell, float) and not math.isfinite(cell):
        return None
    return cell.hex() if isinstance(cell, bytes) else cell


def _write_csv(columns: Sequence[str], rows: Iterable[Row]) -> None:
    if isinstance(sys.stdout, io.TextIOWrapper):
        sys.stdout.reconfigure(newline="")
    writer = csv.writer(sys.stdout, lineterminator="\n")
    writer.writerow(map(_csv_cell, columns))
    writer.writerows(map(_csv_cell, row) for row in rows)


def _csv_cell(cell: object) -> object:
    if isinstance(cell, str):
        return inert("\n".join(map(printable, cell.split("\n"))))
    if _is_list(cell):
        return _csv_cell(" | ".join(map(str, cell)))
    return cell.hex() if isinstance(cell, bytes) else cell


def _is_list(cell: object) -> TypeGuard[Sequence[object]]:
    return isinstance(cell, list | tuple)


def bold(text: str) -> str:
    """Text that stands out on a terminal, and is unchanged anywhere else."""
    plain = (
        not sys.stdout.isatty() or os.environ.get("NO_COLOR") or os.environ.get("TERM") == "dumb"
    )
    # The old Windows console prints escape codes as they are; Windows Terminal sets WT_SESSION.
    if plain or (sys.platform == "win32" and "WT_SESSION" not in os.environ):
        return text
    return f"\x1b[1m{text}\x1b[0m"


def _table_lines(
    columns: Sequence[str], rows: Iterable[Row], below: Sequence[str] = ()
) -> Iterator[str]:
    """A heading and the rows, or nothing if there are none. The first rows set the widths.

    On a terminal they are also wrapped to fit.
    """
    rows = iter(rows)
    first = list(islice(rows, _MEASURED_ROWS))
    if not first:
        return
    screen = shutil.get_terminal_size().columns if sys.stdout.isatty() else None
    beside = [index for index, name in enumerate(columns) if name not in below]
    under = [columns.index(name) for name in below]
    layout = [_measure(index, columns[index], first, screen) for index in beside]
    rows = chain(first, rows)
    if screen:
        room = screen - len(_GAP) * (len(layout) - 1)
        if sum(column.width for column in layout) > room and (origin := _only_origin(first)):
            yield f"Paths are on {printable(origin)}"
            rows = (_with_paths(row, origin) for row in rows)
            first = [_with_paths(row, origin) for row in first]
            layout = [_measure(index, columns[index], first, screen) for index in beside]
        _shrink(layout, room)
    yield from map(bold, _row_lines(columns, layout, screen))
    for row in rows:
        yield from _row_lines(row, layout, screen)
        for index in under:
            yield from _lines_below(columns[index], row[index], screen)


def _only_origin(rows: list[Row]) -> str | None:
    """`https://example.test`, if every cell that is a URL starts with that."""
    urls = (_ORIGIN.match(cell) for row in rows for cell in row if isinstance(cell, str))
    origins = {url[0] for url in urls if url}
    return origins.pop() if len(origins) == 1 else None


def _with_paths(row: Row, origin: str) -> Row:
    return [
        cell[len(origin) :] if isinstance(cell, str) and cell.startswith(f"{origin}/") else cell
        for cell in row
    ]


@dataclass
class _Column:
    index: int
    width: int
    numeric: bool

    def padded(self, text: str) -> str:
        padding = " " * (self.width - _width(text))
        return padding + text if self.numeric else text + padding


def _measure(index: int, name: str, rows: list[Row], screen: int | None) -> _Column:
    cells = [row[index] for row in rows if row[index] is not None]
    width = max(_width(_text(cell, screen)) for cell in [name, *cells])
    numeric = all(isinstance(cell, int | float) and not isinstance(cell, bool) for cell in cells)
    return _Column(index, max(1, min(width, screen or _WIDEST_PADDING)), numeric)


def _shrink(layout: list[_Column], room: int) -> None:
    """Narrow the widest columns of text until the table fits."""
    texts = [column for column in layout if not column.numeric]
    while texts and sum(column.width for column in layout) > room:
        widest = max(texts, key=lambda column: column.width)
        if widest.width <= _NARROWEST_COLUMN:
            return
        widest.width -= 1


def _row_lines(row: Row, layout: list[_Column], screen: int | None) -> Iterator[str]:
    texts = [_text(row[column.index], screen) for column in layout]
    lines: Iterable[Sequence[str]] = [texts]
    if screen:
        wrapped = (
            [text] if column.numeric else _wrap(text, column.width)
            for column, text in zip(layout, texts, strict=True)
        )
        lines = zip_longest(*wrapped, fillvalue="")
    for line in lines:
        yield _GAP.join(map(_Column.padded, layout, line, strict=True)).rstrip()


def _lines_below(name: str, cell: object, screen: int | None) -> Iterator[str]:
    text = _text(cell, screen)
    if not text:
        return
    if _is_list(cell):
        text = f"{name}: {text}"
    words = sorted(cell.words, key=len, reverse=True) if isinstance(cell, Highlighted) else []
    for line in _wrap(text, max(screen - len(_INDENT), _NARROWEST_COLUMN)) if screen else [text]:
        if words:
            pattern = rf"(?<![A-Za-z])(?:{'|'.join(map(re.escape, words))})(?![A-Za-z])"
            line = re.sub(pattern, lambda match: bold(match[0]), line)
        yield _INDENT + line


def _text(cell: object, screen: int | None) -> str:
    if isinstance(cell, str):
        return printable(cell)
    if isinstance(cell, bool):
        return "yes" if cell else "no"
    if isinstance(cell, float):
        return f"{cell:.2f}%" if isinstance(cell, Percent) else f"{cell:.6f}"
    if isinstance(cell, bytes):
        return f"({len(cell):,} bytes)" if len(cell) > 32 else cell.hex()
    if _is_list(cell):
        shown = cell[:LIST_ITEMS_ON_TERMINAL] if screen else cell
        more = f" and {len(cell) - len(shown):,} more" if len(cell) > len(shown) else ""
        return ", ".join(_text(item, screen) for item in shown) + more
    return "" if cell is None else str(cell)


def _wrap(text: str, width: int) -> list[str]:
    if _width(text) <= width:
        return [text]
    lines = textwrap.wrap(text, width, break_on_hyphens=False)
    if text.isascii():
        return lines
    return [piece for line in lines for piece in chop_cells(line, width)]


def _width(text: str) -> int:
    """The columns that text takes up: two for a Chinese character, none for an accent."""
    if text.isascii():
        return len(text)
    return cell_len(text)
