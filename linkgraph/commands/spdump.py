"""spdump.py: print (incoming_links, old_rank, new_rank, page_id, url) tuples."""

import argparse
import sys

from linkgraph import open_crawl
from linkgraph.commands.bars import TerminalProgress
from linkgraph.commands.options import count, new_parser
from linkgraph.commands.terminal import note

_TERMINAL_ROWS = 50


def parser() -> argparse.ArgumentParser:
    parser = new_parser("Print (incoming_links, old_rank, new_rank, page_id, url) for each page.")
    add = parser.add_argument
    add("--limit", type=count(), metavar="N", help="print N rows (default 50 on a terminal)")
    add("--sort", choices=("links", "rank"), default="links", type=str.lower, help="what leads")
    add("--fetched", action="store_true", help="only pages whose HTML was fetched")
    add("--all", action="store_true", help="also pages that nothing links to")
    return parser


def main(arguments: list[str]) -> int:
    options = parser().parse_args(arguments)
    cut_to_fit = options.limit is None and sys.stdout.isatty()
    limit = _TERMINAL_ROWS if cut_to_fit else options.limit
    with open_crawl(options.db, progress=TerminalProgress()) as crawl:
        total, rows = crawl.dump(
            sort=options.sort, fetched=options.fetched, unlinked=options.all, limit=limit
        )
        sys.stdout.writelines(f"{tuple(row)!r}\n" for row in rows)
    sys.stdout.flush()
    shown = total if limit is None else min(total, limit)
    note(f"{shown} rows.")
    if cut_to_fit and shown < total:
        note(f"These are the first {shown} of {total:,}. Use --limit N, or a pipe, for more.")
    return 0
