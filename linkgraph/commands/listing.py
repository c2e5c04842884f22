"""The one way out for every listing: a table for people, CSV or JSON for programs.

Rows are printed as they come, so a listing of any length needs little memory.
"""

import argparse
import csv
import io
import json
import math
import re
import sys
from collections.abc import Iterable, Iterator, Sequence

from linkgraph.commands.tables import Row, is_list, table_lines
from linkgraph.commands.terminal import printable

TABLE = "table"

_is_formula = re.compile(r"\s*[-=+@]").match


def add_format_option(parser: argparse.ArgumentParser) -> None:
    parser.add_argument(
        "--format",
        choices=(TABLE, "csv", "json"),
        default=TABLE,
        type=str.lower,
        help="how to print the rows (default table)",
    )


def print_listing(
    columns: Sequence[str], rows: Iterable[Row], form: str, *, below: Sequence[str] = ()
) -> int:
    """Print rows of cells in the `--format` given, and return how many there were.

    A cell is text, a number, a bool, bytes, None or a list of those. A table prints the columns
    named in `below`, which suit sentences and long lists, on lines of their own under each row.
    """
    count = 0

    def counting() -> Iterator[Row]:
        nonlocal count
        for row in rows:
            count += 1
            yield row

    if form == "json":
        sys.stdout.writelines(_json_pieces(columns, counting()))
    elif form == "csv":
        _write_csv(columns, counting())
    else:
        sys.stdout.writelines(f"{line}\n" for line in table_lines(columns, counting(), below))
    sys.stdout.flush()
    return count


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
    """A spreadsheet would run text that starts like a formula, so that gets a leading quote."""
    if isinstance(cell, str):
        text = "\n".join(map(printable, cell.split("\n")))
        return f"'{text}" if _is_formula(text) else text
    if is_list(cell):
        return _csv_cell(" | ".join(map(str, cell)))
    return cell.hex() if isinstance(cell, bytes) else cell
