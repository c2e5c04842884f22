"""spquery.py: its commands and their options, and the conversation when it has no arguments."""

import argparse
import shlex
from collections.abc import Callable
from functools import partial
from typing import NamedTuple

from linkgraph import StoredCrawl, open_crawl
from linkgraph.api import DEFAULT_LINKS, DEFAULT_MOVES, DEFAULT_PER_SOURCE
from linkgraph.commands import spquery_answers as answer
from linkgraph.commands.bars import TerminalProgress
from linkgraph.commands.listing import add_format_option, add_limit_option
from linkgraph.commands.options import count, new_parser
from linkgraph.commands.terminal import ask, note
from linkgraph.errors import LinkgraphError, UsageError
from linkgraph.typed import unquoted

_PAGE = "an id, a URL, a path or a unique part of a URL"


class Command(NamedTuple):
    run: Callable[[StoredCrawl, argparse.Namespace], None]
    summary: str
    # What to ask when spquery.py has no arguments: a question for each positional argument.
    questions: tuple[str, ...] = ()
    answers_option: str = "--"  # the option that takes the answers, if they are not positional


COMMANDS = {
    "stats": Command(answer.stats, "count the pages, links, webs and connected parts"),
    "page": Command(answer.page, "show a page's rank, depth and links", ("Page: ",)),
    "path": Command(answer.path, "find the shortest click path", ("From page: ", "To page: ")),
    "search": Command(answer.search, "search the pages' text", ("Search for: ",)),
    "select": Command(
        answer.select, "pull text or attributes out of every page", ("CSS selector: ",)
    ),
    "redirects": Command(answer.redirects, "show where the start URLs and all redirects lead"),
    "sql": Command(answer.sql, "run a read-only SQL query", ("Query: ",)),
    "explain": Command(answer.explain, "show a page's rank as a sum", ("Page: ",)),
    "whatif": Command(
        answer.whatif,
        "predict ranks and depths after a change",
        ("Add a link from page: ", "To page: "),
        "--add",
    ),
    "suggest": Command(
        answer.suggest,
        "find the best pages to add a link from",
        ("Page, or enter for the whole site: ",),
    ),
    "plan": Command(
        answer.plan,
        "choose the links that together raise some pages most",
        ("Page, or enter for those in most need: ",),
    ),
    "diff": Command(answer.diff, "what changed since an earlier crawl", ("Old crawl: ",)),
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
        _add_options(name, subparser)
        # These may come before the command or after it, so here they have no default.
        subparser.add_argument(
            "--db", default=argparse.SUPPRESS, metavar="FILE", help="the database"
        )
        add_format_option(subparser, default=argparse.SUPPRESS)
    return parser


def _add_options(command: str, parser: argparse.ArgumentParser) -> None:
    add = parser.add_argument
    match command:
        case "page":
            add("page", metavar="PAGE", help=_PAGE)
            add_limit_option(parser, f"links each way (a table's default is {answer.PAGE_ROWS})")
        case "path":
            add("start", metavar="FROM", help=_PAGE)
            add("goal", metavar="TO", help="the page to reach")
        case "search":
            add("words", nargs="*", metavar="WORDS", help='words, "a phrase" or a prefix*')
            add_limit_option(parser, f"pages (default {answer.ROWS})")
        case "select":
            add("css", metavar="CSS", help="a CSS selector, such as h1 or 'main a[href]'")
            what = "print this attribute instead of the text"
            add("--attr", type=unquoted, metavar="NAME", help=what)
            add("--limit", type=count(1), metavar="N", help="stop after N elements")
        case "redirects":
            add("--starts", action="store_true", help="list only the start URLs")
        case "sql":
            add("query", metavar="QUERY", help="one SELECT statement")
        case "explain":
            add("page", metavar="PAGE", help=_PAGE)
            what = f"links, and sum the rest (a table's default is {answer.EXPLAIN_ROWS})"
            add_limit_option(parser, what)
        case "whatif":
            many = partial(add, action="append", default=[])
            many("--add", nargs=2, metavar=("FROM", "TO"), help="add a link; repeatable")
            many("--remove", nargs=2, metavar=("FROM", "TO"), help="remove a link; repeatable")
            many("--drop", metavar="PAGE", help="delete a page and its links; repeatable")
            add("plan", nargs="?", metavar="PLAN.csv", help="rows of action,from,to")
            add_limit_option(parser, f"pages of each kind (a table's default is {answer.ROWS})")
        case "suggest":
            add("page", nargs="?", metavar="PAGE", help=f"{_PAGE}; without one, the whole site")
            what = "the page's subject, instead of its title; repeat it, or use commas, for several"
            add("--words", nargs="+", action="append", metavar="TEXT", help=what)
            what = "the order (default: gain for a page, confidence for the site); "
            what += "confidence with --limit also lists unsure links"
            add("--sort", type=str.lower, choices=("confidence", "gain"), help=what)
            add_limit_option(parser, f"links (default {answer.ROWS})")
        case "plan":
            what = f"{_PAGE}; without any, those most mentioned and least linked"
            add("pages", nargs="*", metavar="PAGE", help=what)
            number = partial(add, type=count(1), metavar="N")
            number("--links", default=DEFAULT_LINKS, help="how many to add (default %(default)s)")
            what = "the most to add to one page (default %(default)s)"
            number("--per-source", default=DEFAULT_PER_SOURCE, help=what)
            what = "a CSV file of the pages, with optional words and weights such as clicks"
            add("--targets", type=unquoted, metavar="FILE", help=what)
        case "diff":
            add("old", type=unquoted, metavar="OLD.sqlite", help="the earlier crawl")
            what = "list the N biggest changes in rank (default %(default)s)"
            add("--moves", type=count(), default=DEFAULT_MOVES, metavar="N", help=what)
            add_limit_option(parser, f"of each kind (default {answer.ROWS} on a terminal)")


def main(arguments: list[str]) -> int:
    if not arguments:
        with open_crawl(progress=TerminalProgress()) as crawl:
            return _converse(crawl)
    options = _parse(arguments)
    with open_crawl(options.db, progress=TerminalProgress()) as crawl:
        COMMANDS[options.command].run(crawl, options)
    return 0


def _parse(arguments: list[str]) -> argparse.Namespace:
    options, unknown = parser().parse_known_args(arguments)
    if options.command == "search":
        options.words += unknown  # people search for things like -v and --force
        return options
    return parser().parse_args(arguments) if unknown else options


def _converse(crawl: StoredCrawl) -> int:
    """Answer one command after another, until an empty line. Fail if the last one failed."""
    note(f"The commands are {', '.join(COMMANDS)}. An empty line ends.")
    status = 0
    while arguments := ask("Command: ", _read_command, _unless_comment):
        try:
            options = _parse(arguments)
            if "--db" in arguments:
                raise UsageError("To use another database, run spquery.py --db FILE COMMAND.")
            COMMANDS[options.command].run(crawl, options)
            status = 0
        except LinkgraphError as error:
            note(str(error))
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
        given = list(filter(None, answers))
        return [name, command.answers_option, *given] if given else [name]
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
