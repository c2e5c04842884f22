"""spquery.py stats: the size and shape of the crawl."""

from __future__ import annotations

import argparse
import math
import sqlite3
import sys

from linkgraph.commands.bars import TerminalProgress
from linkgraph.commands.listing import TABLE, print_listing
from linkgraph.commands.queries import Command, read_graph
from linkgraph.store.database import reading

_BAR_WIDTH = 40


def _run(db: sqlite3.Connection, options: argparse.Namespace, progress: TerminalProgress) -> None:
    from linkgraph.analysis.stats import DEPTH, INCOMING, crawl_stats

    with reading(db), progress.task("Counting"):
        sections = dict(crawl_stats(db, read_graph(db, progress)))
    if options.format != TABLE:
        rows = ((section, *item) for section, counts in sections.items() for item in counts.items())
        print_listing(("section", "name", "count"), rows, options.format)
        return
    block = "█" if sys.stdout.encoding.lower().startswith("utf") else "#"
    for section, counts in sections.items():
        scale = _BAR_WIDTH / max(1, *counts.values()) if section in (DEPTH, INCOMING) else 0
        bars = [(name, count, block * math.ceil(count * scale)) for name, count in counts.items()]
        print_listing((section.capitalize(), "", ""), bars, TABLE)
        print()


COMMAND = Command("stats", "count the pages, links, webs and connected parts", lambda _: None, _run)
