"""spquery.py: ask questions about the crawl."""

import argparse
from importlib import import_module

from linkgraph.commands.bars import TerminalProgress
from linkgraph.commands.listing import add_format_option
from linkgraph.commands.options import new_parser
from linkgraph.commands.queries import Command
from linkgraph.store.database import open_database

# The modules of linkgraph.commands.queries, in the order of --help.
_MODULES = [
    "sql",
]
COMMANDS: dict[str, Command] = {
    name: import_module(f"linkgraph.commands.queries.{name}").COMMAND for name in _MODULES
}


def parser() -> argparse.ArgumentParser:
    parser = new_parser("Ask questions about the stored crawl.")
    add_format_option(parser)
    subparsers = parser.add_subparsers(dest="command", metavar="COMMAND", required=True)
    for command in COMMANDS.values():
        subparser = subparsers.add_parser(command.name, help=command.summary, allow_abbrev=False)
        command.add_options(subparser)
        subparser.add_argument("--db", default=argparse.SUPPRESS)
        add_format_option(subparser)
    return parser


def main(arguments: list[str]) -> int:
    options = parser().parse_args(arguments)
    progress = TerminalProgress()
    with open_database(options.db, progress) as db:
        COMMANDS[options.command].run(db, options, progress)
    return 0
