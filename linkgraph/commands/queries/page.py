"""spquery.py page: one page, with its links in and out."""

from __future__ import annotations

import argparse
import sqlite3
from typing import TYPE_CHECKING

from linkgraph.commands.bars import TerminalProgress
from linkgraph.commands.listing import TABLE, add_limit_option, print_listing, row_limit
from linkgraph.commands.queries import PAGE_HELP, Command, note_if_unranked, read_graph
from linkgraph.commands.tables import bold
from linkgraph.commands.terminal import printable
from linkgraph.store.database import reading
from linkgraph.store.reading import count_without_html

if TYPE_CHECKING:
    from linkgraph.analysis.anchors import Anchor
    from linkgraph.analysis.neighbours import Neighbour
    from linkgraph.analysis.walk import Page

_TABLE_ROWS = 25
_FACTS = ("id", "url", "title", "state", "rank", "depth", "incoming", "outgoing")
_COLUMNS = ("relation", *_FACTS, "anchor_text", "place")
_TABLE_COLUMNS = ("rank", "url", "place", "anchor_text")

Record = dict[str, object]


def _add_options(parser: argparse.ArgumentParser) -> None:
    parser.add_argument("page", metavar="PAGE", help=PAGE_HELP)
    add_limit_option(parser, f"links each way (a table's default is {_TABLE_ROWS})")


def _run(db: sqlite3.Connection, options: argparse.Namespace, progress: TerminalProgress) -> None:
    from linkgraph.analysis.naming import find_page
    from linkgraph.analysis.neighbours import links_in, links_out, rejected_links
    from linkgraph.analysis.rank import best_first
    from linkgraph.analysis.walk import walk_pages
    from linkgraph.analysis.whatif import positions
    from linkgraph.store.arrays import read_ranks

    limit = row_limit(options, _TABLE_ROWS, only_tables=True)
    with reading(db):
        graph = read_graph(db, progress)
        node = find_page(db, graph, options.page)
        ranks = read_ranks(db)[graph.ids]
        (page,) = walk_pages(db, graph, graph.node_of[graph.ids[[node]]])
        targets = graph.links_from(node)
        targets = targets[best_first(ranks[targets], limit)]
        incoming = [_link("in", link) for link in links_in(db, graph, ranks, node, limit, progress)]
        outgoing = [_link("out", link) for link in links_out(db, graph, node, targets)]
        rejected = [
            {"relation": "rejected", "url": url, "state": reason} | _mentions(anchors)
            for url, reason, anchors in rejected_links(db, graph, node)
        ]
    if options.format == TABLE:
        _print_facts(page, f"{positions(ranks, ranks[[node]])[0]:,} of {len(graph):,}")
        _print_links("Links in", incoming, page.incoming, _TABLE_COLUMNS)
        _print_links("Links out", outgoing, page.outgoing, _TABLE_COLUMNS)
        if rejected:
            columns = ("state", *_TABLE_COLUMNS[1:])
            _print_links("Links not followed", rejected[:limit], len(rejected), columns)
    else:
        records = [_facts("page", page), *incoming, *outgoing, *rejected[:limit]]
        print_listing(
            _COLUMNS, ([*map(record.get, _COLUMNS)] for record in records), options.format
        )
    note_if_unranked(db, progress)
    if count_without_html(db):
        progress.note("Pages crawled with --no-html have no anchor text to show.")


def _facts(relation: str, page: Page) -> Record:
    return {name: getattr(page, name) for name in _FACTS} | {"relation": relation}


def _link(relation: str, link: Neighbour) -> Record:
    return _facts(relation, link.page) | _mentions(link.anchors)


def _mentions(anchors: list[Anchor]) -> Record:
    from linkgraph.analysis.neighbours import anchor_texts, place_of

    return {"anchor_text": anchor_texts(anchors), "place": place_of(anchors)}


def _print_facts(page: Page, position: str) -> None:
    print(bold(printable(page.url)))
    facts = {
        "id": page.id,
        "title": page.title,
        "state": ", ".join(str(part) for part in (page.state, page.status, page.error) if part),
        "rank": f"{page.rank:.6f} (position {position})",
        "depth": "no path from a start URL" if page.depth is None else page.depth,
    }
    for name, value in facts.items():
        if value is not None:
            print(f"{name:<6} {printable(str(value))}")


def _print_links(heading: str, records: list[Record], total: int, columns: tuple[str, ...]) -> None:
    more = f" (the first {len(records):,}; --all lists the rest)" if len(records) < total else ""
    print(f"\n{heading}: {total:,}{more}")
    print_listing(columns, ([*map(record.get, columns)] for record in records), TABLE)


COMMAND = Command("page", "show a page's rank, depth and links", _add_options, _run, ("Page: ",))
