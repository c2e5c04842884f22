"""spquery.py sql: run a read-only query."""

import argparse
import sqlite3

from linkgraph.commands.bars import TerminalProgress
from linkgraph.commands.listing import print_listing
from linkgraph.commands.queries import Command
from linkgraph.commands.terminal import counted
from linkgraph.store.sql import read_only_query


def _add_options(parser: argparse.ArgumentParser) -> None:
    parser.add_argument("query", metavar="QUERY", help="one SELECT statement")


def _run(db: sqlite3.Connection, options: argparse.Namespace, progress: TerminalProgress) -> None:
    with read_only_query(db, options.query) as (columns, rows):
        count = print_listing(columns, rows, options.format)
    progress.note(f"{counted(count, 'row')}.")


COMMAND = Command("sql", "run a read-only SQL query", _add_options, _run, ("Query: ",))
