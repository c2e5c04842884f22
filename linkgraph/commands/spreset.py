"""spreset.py: put every rank back to its start."""

from linkgraph import open_crawl
from linkgraph.commands.bars import TerminalProgress
from linkgraph.commands.options import new_parser


def main(arguments: list[str]) -> int:
    options = new_parser("Put every rank back to 1.0, and keep the crawl.").parse_args(arguments)
    with open_crawl(options.db, progress=TerminalProgress()) as crawl:
        crawl.reset_ranks()
    print("All pages set to a rank of 1.0")
    return 0
