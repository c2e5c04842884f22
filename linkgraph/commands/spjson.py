"""spjson.py: write spider.js, which force.html draws."""

import argparse
from pathlib import Path

from linkgraph import open_crawl
from linkgraph.api import DEFAULT_NODES
from linkgraph.commands.bars import TerminalProgress
from linkgraph.commands.options import checked, count, new_parser
from linkgraph.commands.terminal import ask, counted, printable
from linkgraph.errors import UsageError
from linkgraph.typed import unquoted, whole_number


def parser() -> argparse.ArgumentParser:
    parser = new_parser("Write the top pages to spider.js, with force.html beside it to draw them.")
    add = parser.add_argument
    add(
        "--nodes",
        type=checked(_read_nodes),
        default=DEFAULT_NODES,
        metavar="N",
        help="how many pages, or `all` (default %(default)s)",
    )
    add("--around", metavar="URL", help="only this page and those linked with it")
    add("--clicks", type=count(1), metavar="N", help="how far --around reaches (default 1)")
    add("--match", type=unquoted, metavar="TEXT", help="only pages with TEXT in the URL or title")
    add("--html", type=Path, metavar="FILE", help="write one self-contained page instead")
    return parser


def main(arguments: list[str]) -> int:
    options = parser().parse_args(arguments)
    if options.clicks and options.around is None:
        raise UsageError("--clicks needs a page to count from. Name one with --around.")
    with open_crawl(options.db, progress=TerminalProgress()) as crawl:
        written = crawl.write_map(
            options.html,
            nodes=options.nodes if arguments else ask("How many nodes? ", _read_nodes),
            around=options.around,
            clicks=options.clicks or 1,
            match=options.match,
        )
    pages, links = counted(written.pages, "page"), counted(written.links, "link")
    print(printable(f"Wrote {written.nodes:,} of {pages} and {links} to {written.data}."))
    print(printable(f"Open {written.page} in a browser to see the map."))
    return 0


def _read_nodes(answer: str) -> int | None:
    if unquoted(answer).lower() == "all":
        return None
    return whole_number(answer, 1) if answer else DEFAULT_NODES
