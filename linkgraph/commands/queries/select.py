"""spquery.py select: pull text or attributes out of every stored page."""

from __future__ import annotations

import argparse
import sqlite3
import sys
from collections.abc import Iterable
from contextlib import closing
from itertools import islice

from linkgraph.commands.bars import TerminalProgress
from linkgraph.commands.listing import print_listing
from linkgraph.commands.options import count
from linkgraph.commands.queries import Command
from linkgraph.commands.terminal import counted
from linkgraph.typed import unquoted


def _add_options(parser: argparse.ArgumentParser) -> None:
    add = parser.add_argument
    add("css", metavar="CSS", help="a CSS selector, such as h1 or 'main a[href]'")
    add("--attr", type=unquoted, metavar="NAME", help="print this attribute instead of the text")
    add("--limit", type=count(1), metavar="N", help="stop after N elements")


def _run(db: sqlite3.Connection, options: argparse.Namespace, progress: TerminalProgress) -> None:
    from linkgraph.analysis.selection import select

    with closing(select(db, unquoted(options.css), options.attr, progress)) as found:
        rows: Iterable[tuple[str, str]] = islice(found, options.limit)
        if sys.stdout.isatty():
            rows = list(rows)  # or they would be printed through the progress bar
            found.close()
        total = print_listing(("url", "value"), rows, options.format)
    progress.note(f"Found {counted(total, 'element')}.")


COMMAND = Command(
    "select", "pull text or attributes out of every page", _add_options, _run, ("CSS selector: ",)
)
