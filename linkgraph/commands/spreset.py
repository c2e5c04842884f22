"""spreset.py: put every rank back to its start."""

from linkgraph.commands.bars import TerminalProgress
from linkgraph.commands.options import new_parser
from linkgraph.store.database import open_database
from linkgraph.store.ranks import reset_ranks


def main(arguments: list[str]) -> int:
    options = new_parser("Put every rank back to 1.0, and keep the crawl.").parse_args(arguments)
    progress = TerminalProgress()
    with open_database(options.db, progress) as db, progress.task("Resetting ranks"):
        reset_ranks(db)
    print("All pages set to a rank of 1.0")
    return 0
