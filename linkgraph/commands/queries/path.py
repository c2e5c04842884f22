"""spquery.py path: the shortest click path between two pages."""

from __future__ import annotations

import argparse
import sqlite3

from linkgraph.commands.bars import TerminalProgress
from linkgraph.commands.listing import print_listing
from linkgraph.commands.queries import PAGE_HELP, Command, read_graph
from linkgraph.commands.terminal import counted
from linkgraph.errors import LinkgraphError
from linkgraph.store.database import reading
from linkgraph.store.schema import State


def _add_options(parser: argparse.ArgumentParser) -> None:
    parser.add_argument("start", metavar="FROM", help=PAGE_HELP)
    parser.add_argument("goal", metavar="TO", help="the page to reach")


def _run(db: sqlite3.Connection, options: argparse.Namespace, progress: TerminalProgress) -> None:
    from linkgraph.analysis.naming import find_page, urls_of
    from linkgraph.analysis.neighbours import anchor_texts, click_path

    with reading(db):
        graph = read_graph(db, progress)
        ends = [find_page(db, graph, name) for name in (options.start, options.goal)]
        path = click_path(db, graph, *ends)
        start, goal = urls_of(db, graph, ends)
    rows = (
        (clicks, step.page.url, step.page.title, next(iter(anchor_texts(step.anchors)), None))
        for clicks, step in enumerate(path)
    )
    print_listing(("clicks", "url", "title", "anchor_text"), rows, options.format)
    if not path:
        advice = "Run spquery.py suggest to find a page to link from."
        if queued := int(graph.in_state(State.QUEUED).sum()):
            advice = (
                f"The crawl has {counted(queued, 'page')} still queued; spider.py may find one."
            )
        raise LinkgraphError(f"No path of links leads from {start} to {goal}. {advice}")


COMMAND = Command(
    "path", "find the shortest click path", _add_options, _run, ("From page: ", "To page: ")
)
