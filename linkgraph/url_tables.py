"""Finding the column of URLs in a table that another program has exported.

The cells decide which column that is, so headings may be in any language. They only break ties.
"""

import csv
import io
import os
import re
from collections import Counter
from collections.abc import Iterator
from itertools import islice
from typing import NamedTuple

from linkgraph.errors import UsageError
from linkgraph.typed import clean_answer, unquoted

_DELIMITERS = "\t;|,"  # where several fit, the first: a comma may be a decimal one
_SAMPLED_ROWS = 1000
_LINES_NAMED = 5
_TITLES_WITH_URLS = 2
_END = "\uffff"  # a last row, which an open quote swallows
# It starts with a scheme, a slash, or a host that is no number such as `1.5` or `12:30`.
is_address = re.compile(
    r"""(?ix) \w+:// | / | (?:[^\s/:,;]+:\S*@)?
        (?: (?:[\w-]+\.)+[^\W\d_][\w-]+ | \d+(?:\.\d+){3} | \[[\da-f:]+\] | localhost
          | [a-z][\w-]*(?=:\d) )
        (?::\d+)? (?:[/?\#] | \s+\# | $)"""
).match
# Of several columns, the one to take: the old side of a list of moves, or the row's own page.
_HEADINGS = (
    re.compile(r"(?i)(?:.*[ _-])?(?:old|from|original)(?:[ _-]?(?:url|address|page|path)s?)?"),
    re.compile(r"(?i)(?:top |landing |full )?(?:url|address|page|page (?:url|path|location).*)s?"),
)


class Row(NamedTuple):
    line: int
    cells: list[str]

    def cell(self, position: int) -> str:
        return unquoted(self.cells[position]) if position < len(self.cells) else ""

    @property
    def addresses(self) -> list[int]:
        return [at for at in range(len(self.cells)) if is_address(self.cell(at))]


_NO_ROW = Row(0, [])


class Column(NamedTuple):
    name: str
    cells: list[tuple[int, str]]  # those that are not empty, each with its line number
    has_rivals: bool  # whether other columns hold URLs too
    position: int
    heading: Row
    rows: dict[int, Row]  # by line number


class _Table(NamedTuple):
    """The first rows of a file, as one delimiter splits them."""

    delimiter: str
    heading: Row | None
    rows: list[Row]  # those below it that hold an address

    @property
    def fit(self) -> tuple[bool, int]:
        """Whether it has columns, and how many rows are as wide as the first."""
        width = len((self.heading or self.rows[0]).cells)
        return width > 1, sum(len(row.cells) == width for row in self.rows)

    def name_of(self, position: int) -> str:
        return (self.heading or _NO_ROW).cell(position) or str(position + 1)


def some_lines(numbers: list[int]) -> str:
    """Line numbers for a note: `3, 4, 9, 12, 20 and 31 more`."""
    rest = len(numbers) - _LINES_NAMED
    named = ", ".join(map(str, sorted(numbers)[:_LINES_NAMED]))
    return f"{named} and {rest:,} more" if rest > 0 else named


def path_and_column(name: str) -> tuple[str, str | None]:
    """`FILE#COLUMN` names a column, unless a file has that whole name."""
    if "#" not in name or os.path.exists(name):  # noqa: PTH110 (Path's raises on a long name)
        return name, None
    path, _, column = name.rpartition("#")
    return path, column


def url_column(path: str, text: str, wanted: str | None, option: str) -> Column | None:
    """The column that is `wanted`, or else the one with URLs. None if the text is a plain list."""
    tables = [table for each in _DELIMITERS if (table := _sample(path, text, each))]
    table = max(tables, key=lambda table: table.fit, default=None)
    if table is None or not (wanted or table.heading or _has_columns(path, table)):
        return None
    position, has_rivals = _choose(path, table, wanted, option)
    name, top = table.name_of(position), (table.heading or _NO_ROW).line
    rows: list[Row] = []
    if table.heading and len(table.heading.cells) == 1:  # then a comma is part of a URL
        lines = enumerate(io.StringIO(text, newline=None), start=1)
        cells = [(number, clean_answer(line) or "") for number, line in lines]
    else:
        rows = list(_rows(path, f"{text}\n{_END}", table.delimiter))
        cells = [(row.line, row.cell(position if row.cells != [_END] else 0)) for row in rows]
        if (last := cells.pop())[1] != _END:
            raise UsageError(f"{path}, line {last[0]}: a quotation mark is not closed.")
    below = [(line, cell) for line, cell in cells if line > top and cell and cell != name]
    heading = table.heading or _NO_ROW
    return Column(name, below, has_rivals, position, heading, {row.line: row for row in rows})


def _rows(path: str, text: str, delimiter: str) -> Iterator[Row]:
    """All but empty rows and comments."""
    reader = csv.reader(io.StringIO(text, newline=None), delimiter=delimiter, skipinitialspace=True)
    line = 1
    try:
        for cells in reader:
            first = unquoted(cells[0]) if cells else ""  # a lone `#` may head a column of numbers
            if "".join(cells).strip("# \t\xa0") and (first == "#" or not first.startswith("#")):
                yield Row(line, cells)
            line = reader.line_num + 1
    except csv.Error as error:
        raise UsageError(f"{path}, line {line}: {error}. Is a quotation mark left open?") from error


def _sample(path: str, text: str, delimiter: str) -> _Table | None:
    rows = list(islice(_rows(path, text, delimiter), _SAMPLED_ROWS))
    if not (filled := [row for row in rows if row.addresses]):
        return None
    # Titles may stand above the heading, even one that names the site. Totals may stand below it.
    first, sure = filled[0], filled[: _TITLES_WITH_URLS + 1][-1]
    headings = [
        row
        for row in rows[: rows.index(sure)]
        if not (row.addresses or re.search("[:/]/", "".join(row.cells)))  # nor a mistyped URL
        and (row.line < first.line or (len(first.cells) > 1 and has_known_name(row)))
    ]

    def likelihood(row: Row) -> tuple[int, ...]:
        is_as_wide = len(row.cells) == len(sure.cells)
        return (
            is_as_wide,
            sum(map(bool, row.cells)) > 1,
            has_known_name(row),
            -abs(row.line - first.line),
        )

    heading = max(headings, key=likelihood, default=None)
    below = [row for row in filled if row.line > (heading or _NO_ROW).line]
    return _Table(delimiter, heading, below)


def has_known_name(row: Row) -> bool:
    return any(_tier(cell) < len(_HEADINGS) for cell in row.cells)


def _tier(heading: str) -> int:
    fits = (at for at, pattern in enumerate(_HEADINGS) if pattern.fullmatch(unquoted(heading)))
    return next(fits, len(_HEADINGS))


def _has_columns(path: str, table: _Table) -> bool:
    """With no heading, that can be unclear: a URL may hold a comma, a semicolon or a bar."""
    rows = table.rows
    if any(len(row.cells) < 2 or re.search(r"\s#", " ".join(row.cells[:2])) for row in rows):
        return False
    if table.delimiter == "\t" or all(row.addresses[0] or "://" in row.cell(1) for row in rows):
        return True
    if len(rows) > 1:
        raise UsageError(
            f"{path}, line {rows[0].line}: is the {table.delimiter!r} part of the URL? If so, add "
            f"a first line that says url. If it ends the URL, add url{table.delimiter}other."
        )
    return False


def _choose(path: str, table: _Table, wanted: str | None, option: str) -> tuple[int, bool]:
    """The position of the column, and whether it was one of several."""
    found = [(at, row.cell(at)) for row in table.rows for at in row.addresses]
    # A column of host names counts only if there is nothing better.
    counts = Counter(at for at, cell in found if "/" in cell) or Counter(at for at, _ in found)
    if wanted:
        for at in sorted({at for at, _ in found}):
            if unquoted(wanted).casefold() in (table.name_of(at).casefold(), str(at + 1)):
                return at, False
    columns = sorted(at for at, count in counts.items() if 2 * count >= max(counts.values()))
    best = min(_tier(table.name_of(at)) for at in columns)
    chosen = [at for at in columns if _tier(table.name_of(at)) == best]
    if wanted or len(chosen) > 1:
        names = [f"{table.name_of(at):.60}" for at in columns]
        trouble = f"no URLs in a column {wanted!r}" if wanted else "several columns of URLs"
        raise UsageError(
            f"{path} has {trouble}. Name one of {', '.join(map(repr, names))}, "
            f'as in {option} "{path}#{names[0]}".'
        )
    return chosen[0], len(columns) > 1
