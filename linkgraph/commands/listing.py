"""The one way out for every listing: a table for people, CSV or JSON for programs.

Rows are printed as they come, so a listing of any length needs little memory.
"""

import argparse
import csv
import io
import json
import math
import sys
from collections.abc import Iterable, Iterator, Sequence

from linkgraph.commands.options import count
from linkgraph.commands.tables import Row, is_list, table_lines
from linkgraph.commands.terminal import printable
from linkgraph.export.spreadsheet import inert

TABLE = "table"


def add_format_option(parser: argparse.ArgumentParser, default: str = TABLE) -> None:
    parser.add_argument(
        "--format",
        choices=(TABLE, "csv", "json"),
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
        sys.stdout.writelines(f"{line}\n" for line in table_lines(columns, counting(), below))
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
    if is_list(cell):
        return _csv_cell(" | ".join(map(str, cell)))
    return cell.hex() if isinstance(cell, bytes) else cell
