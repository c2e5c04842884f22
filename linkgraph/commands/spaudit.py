"""spaudit.py: list what is wrong with the site, most important first."""

from __future__ import annotations

import argparse
import sys
from typing import TYPE_CHECKING

from linkgraph.analysis.audit.choice import names_in, read_kinds
from linkgraph.analysis.audit.kinds import DEFAULT_MAX_DEPTH, Kind
from linkgraph.commands.bars import TerminalProgress
from linkgraph.commands.listing import (
    TABLE,
    add_format_option,
    add_limit_option,
    print_listing,
    row_limit,
)
from linkgraph.commands.options import checked, count, new_parser
from linkgraph.commands.spaudit_summary import summary
from linkgraph.commands.terminal import discard_output, note
from linkgraph.typed import read_list

if TYPE_CHECKING:
    from linkgraph.analysis.audit.report import Audit, Finding

_TERMINAL_ROWS = 10
_LOGGED_ITEMS = 10
_UNFINISHED = "unfinished"
_COLUMNS = ("kind", "url", "rank", "detail", "anchor_text", "sources", "also")


def parser() -> argparse.ArgumentParser:
    parser = new_parser("List what is wrong with the crawled site, most important first.")
    parser.epilog = f"KINDS is a list with commas of: {', '.join(Kind)}; or faults, notes, all."
    add = parser.add_argument
    add(
        "--fail-on",
        action="append",
        type=checked(_read_fail_on),
        metavar="KINDS",
        help=f"what makes the exit status 1; also `{_UNFINISHED}` or `none` (default faults)",
    )
    add(
        "--ignore",
        action="append",
        default=[],
        metavar="TEXT",
        help="leave out a kind, or URLs that contain TEXT, where * is a wildcard; repeatable",
    )
    add("--ignore-file", action="append", default=[], metavar="FILE", help="one TEXT a line")
    add("--only", action="append", default=[], metavar="KINDS", help="look for nothing else")
    add("--baseline", metavar="OLD.sqlite", help="leave out what an earlier crawl had too")
    add("--external", action="store_true", help="request the off-site links too, politely")
    add(
        "--max-depth",
        type=count(),
        default=DEFAULT_MAX_DEPTH,
        metavar="N",
        help="a page more than N clicks from a start URL is deep (default %(default)s)",
    )
    add_limit_option(parser, f"of each kind (default {_TERMINAL_ROWS} on a terminal)")
    add_format_option(parser)
    return parser


def main(arguments: list[str]) -> int:
    options = parser().parse_args(arguments)
    from linkgraph.api.stored import open_crawl

    listed = [text for path in options.ignore_file for _, text in read_list(path)]
    limit = row_limit(options, _TERMINAL_ROWS, only_tables=True)
    with open_crawl(options.db, progress=TerminalProgress()) as crawl:
        audit = crawl.audit(
            only=options.only,
            ignore=options.ignore + listed,
            max_depth=options.max_depth,
            baseline=options.baseline,
            external=options.external,
            limit=limit if sys.stdout.isatty() else options.limit,
        )
    brief = options.format == TABLE and not (options.all or sys.stdout.isatty())
    rows = (_row(finding, brief) for finding in audit.findings)
    try:
        print_listing(_COLUMNS, rows, options.format, below=_COLUMNS[3:])
    except BrokenPipeError:
        # A reader that stops early must not turn a failed audit into a passed one.
        discard_output()
    else:
        note(summary(audit, options.external))
    return int(_fails(audit, set().union(*options.fail_on or [_read_fail_on("faults")])))


def _fails(audit: Audit, fail_on: set[str]) -> bool:
    """A crawl that fetched nothing has proved nothing, so it passes no test."""
    if fail_on and not audit.coverage.fetched:
        return True
    return bool(fail_on & audit.counts.keys()) or (
        _UNFINISHED in fail_on and audit.coverage.unfinished
    )


def _read_fail_on(text: str) -> set[str]:
    names = set(names_in(text))
    return {*read_kinds(names - {_UNFINISHED}), *names & {_UNFINISHED}}


def _row(finding: Finding, brief: bool) -> list[object]:
    """A terminal shortens long lists by itself; `brief` does so for a log."""
    cells = (getattr(finding, column) for column in _COLUMNS)
    return [_shortened(cell) if brief and isinstance(cell, tuple) else cell for cell in cells]


def _shortened(items: tuple[str, ...]) -> tuple[str, ...]:
    more = len(items) - _LOGGED_ITEMS
    return (*items[:_LOGGED_ITEMS], f"and {more:,} more") if more > 0 else items
