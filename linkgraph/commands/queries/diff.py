"""spquery.py diff: what changed since an earlier crawl."""

from __future__ import annotations

import argparse
import sqlite3
import sys
from collections.abc import Iterator
from typing import TYPE_CHECKING

from linkgraph.analysis.diff.changes import DEFAULT_MOVES, Change
from linkgraph.commands.bars import TerminalProgress
from linkgraph.commands.listing import TABLE, add_limit_option, print_listing, row_limit
from linkgraph.commands.options import count
from linkgraph.commands.queries import Command
from linkgraph.commands.spaudit_summary import what_is_unfinished
from linkgraph.commands.terminal import counted
from linkgraph.typed import unquoted

if TYPE_CHECKING:
    from linkgraph.analysis.diff.report import Diff

_TERMINAL_ROWS = 10
_COLUMNS = ("change", "url", "target", "before", "after", "detail")


def _add_options(parser: argparse.ArgumentParser) -> None:
    add = parser.add_argument
    add("old", type=unquoted, metavar="OLD.sqlite", help="the earlier crawl")
    add(
        "--moves",
        type=count(),
        default=DEFAULT_MOVES,
        metavar="N",
        help="list the N biggest moves in rank (default %(default)s)",
    )
    add_limit_option(parser, f"of each kind (default {_TERMINAL_ROWS} on a terminal)")


def _run(db: sqlite3.Connection, options: argparse.Namespace, progress: TerminalProgress) -> None:
    from linkgraph.api.stored import open_crawl

    limit = row_limit(options, _TERMINAL_ROWS, only_tables=True)
    limit = limit if sys.stdout.isatty() else options.limit
    with open_crawl(options.db, progress=progress) as crawl:
        diff = crawl.diff(options.old, moves=options.moves, limit=limit)
    rows = (_row(change, options.format == TABLE) for change in diff.changes)
    print_listing(_COLUMNS, rows, options.format, below=("target", "detail"))
    progress.note("\n".join(_summary(diff, limit)))


def _row(change: Change, as_table: bool) -> tuple[object, ...]:
    target = f"to {change.target}" if as_table and change.target else change.target
    return change.kind, change.url, target, change.before, change.after, change.detail


def _summary(diff: Diff, limit: int | None) -> Iterator[str]:
    each = ", ".join(f"{number:,} {kind}" for kind, number in diff.counts.items())
    yield f"{each}." if each else "No changes in pages, links or faults."
    if limit is not None and max(diff.counts.values(), default=0) > limit:
        yield f"Only the first {limit:,} of each are shown. Use --all or --limit N for more."
    if diff.old_coverage.unfinished:
        yield (
            f"The old crawl is unfinished ({what_is_unfinished(diff.old_coverage)}), "
            "so what is listed as added or new may have been there before."
        )
    if diff.coverage.unfinished:
        unreached = f": it has not reached {counted(diff.undecided, 'old page')}"
        yield (
            f"The current crawl is unfinished ({what_is_unfinished(diff.coverage)}), so changes "
            f"may be missing{unreached if diff.undecided else ''}."
        )
    elif diff.undecided:
        yield (
            f"The current crawl has not reached {counted(diff.undecided, 'old page')}, behind "
            "pages that failed or are blocked."
        )
    if diff.old_coverage.without_html or diff.coverage.without_html:
        yield "Broken anchors were not compared, since a crawl has pages without HTML (--no-html)."


COMMAND = Command(
    "diff", "what changed since an earlier crawl", _add_options, _run, ("Old crawl: ",)
)
