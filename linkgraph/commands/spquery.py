"""spquery.py: ask questions about the crawl."""

import argparse
import shlex
import sqlite3
from importlib import import_module

from linkgraph.commands.bars import TerminalProgress
from linkgraph.commands.listing import add_format_option
from linkgraph.commands.options import new_parser
from linkgraph.commands.queries import Command
from linkgraph.commands.terminal import ask
from linkgraph.errors import LinkgraphError, UsageError
from linkgraph.store.database import open_database
from linkgraph.typed import unquoted

# The modules of linkgraph.commands.queries, in the order of --help.
_MODULES = [
    "stats",
    "page",
    "path",
    "search",
    "select",
    "sql",
    "explain",
    "whatif",
    "suggest",
    "diff",
]
COMMANDS: dict[str, Command] = {
    name: import_module(f"linkgraph.commands.queries.{name}").COMMAND for name in _MODULES
}


def parser() -> argparse.ArgumentParser:
    parser = new_parser("Ask questions about the stored crawl. COMMAND --help says more.")
    add_format_option(parser)
    subparsers = parser.add_subparsers(dest="command", metavar="COMMAND", required=True)
    for name, command in COMMANDS.items():
        description = f"{command.summary[0].upper()}{command.summary[1:]}."
        subparser = subparsers.add_parser(
            name, help=command.summary, description=description, allow_abbrev=False
        )
        command.add_options(subparser)
        # These may come before the command or after it, so here they have no default.
        subparser.add_argument(
            "--db", default=argparse.SUPPRESS, metavar="FILE", help="the database"
        )
        add_format_option(subparser, default=argparse.SUPPRESS)
    return parser


def main(arguments: list[str]) -> int:
    progress = TerminalProgress()
    if not arguments:
        with open_database(progress=progress) as db:
            return _converse(db, progress)
    options = _parse(arguments)
    with open_database(options.db, progress) as db:
        COMMANDS[options.command].run(db, options, progress)
    return 0


def _parse(arguments: list[str]) -> argparse.Namespace:
    options, unknown = parser().parse_known_args(arguments)
    if options.command == "search":
        options.words += unknown  # people search for things like -v and --force
        return options
    return parser().parse_args(arguments) if unknown else options


def _converse(db: sqlite3.Connection, progress: TerminalProgress) -> int:
    """Answer one command after another, until an empty line. Fail if the last one failed."""
    progress.note(f"The commands are {', '.join(COMMANDS)}. An empty line ends.")
    status = 0
    while arguments := ask("Command: ", _read_command, _unless_comment):
        try:
            options = _parse(arguments)
            if "--db" in arguments:
                raise UsageError("To use another database, run spquery.py --db FILE COMMAND.")
            COMMANDS[options.command].run(db, options, progress)
            status = 0
        except LinkgraphError as error:
            progress.note(str(error))
            status = 2 if isinstance(error, UsageError) else 1
        except SystemExit as stop:  # argparse has printed its help, or what is wrong
            status = 2 if stop.code else 0
    return status


def _read_command(line: str) -> list[str] | None:
    """A whole command line, or a command's name and then the answers to its questions."""
    name, _, rest = line.replace("\t", " ").partition(" ")
    name, rest = unquoted(name).lower(), rest.strip()
    if name in ("", "quit", "exit"):
        return None
    if name == "help":
        return ["--help"]
    if name not in COMMANDS:
        raise UsageError(f"{name!r} is not a command. Type one of {', '.join(COMMANDS)}.")
    command = COMMANDS[name]
    if not rest:
        answers = [ask(question, str, _as_typed) for question in command.questions]
        given = [answer for answer in answers if answer]
        return [name, command.answers_option or "--", *given] if given else [name]
    # Quotes belong to a search, a selector or SQL, so those are taken as typed.
    if len(command.questions) == 1 and " --" not in f" {rest}":
        return [name, "--", rest]
    words = shlex.shlex(rest, posix=True)
    words.whitespace_split, words.commenters, words.escape = True, "", ""
    try:
        return [name, *words]
    except ValueError as error:
        raise UsageError("A quotation mark is not closed. Type the command again.") from error


def _as_typed(line: str) -> str:
    """An answer with its quotes and `#`, which mean something in a search, a selector or SQL."""
    return line.lstrip("\ufeff").strip()


def _unless_comment(line: str) -> str | None:
    return None if _as_typed(line).startswith("#") else _as_typed(line)
