"""spquery.py explain: a page's rank as a sum."""

from __future__ import annotations

import argparse
import sqlite3
import textwrap
from typing import TYPE_CHECKING

from linkgraph.commands.bars import TerminalProgress
from linkgraph.commands.listing import TABLE, add_limit_option, print_listing, row_limit
from linkgraph.commands.queries import PAGE_HELP, Command, ranks_for_advice, read_graph
from linkgraph.commands.tables import Row, bold, percent
from linkgraph.commands.terminal import counted, printable

if TYPE_CHECKING:
    from linkgraph.analysis.explain import Explanation
    from linkgraph.analysis.ranking import CurrentRanks

_TABLE_ROWS = 20
_COLUMNS = ("share", "percent", "kind", "source_rank", "source_links", "source")


def _add_options(parser: argparse.ArgumentParser) -> None:
    parser.add_argument("page", metavar="PAGE", help=PAGE_HELP)
    add_limit_option(parser, f"links, and sum the rest (a table's default is {_TABLE_ROWS})")


def _run(db: sqlite3.Connection, options: argparse.Namespace, progress: TerminalProgress) -> None:
    from linkgraph.analysis.explain import explain
    from linkgraph.analysis.naming import find_page, urls_of
    from linkgraph.analysis.whatif import positions

    graph = read_graph(db, progress)
    node = find_page(db, graph, options.page)
    current = ranks_for_advice(db, graph, progress)
    parts = explain(current.surfer, current.ranks, node)
    rows = _rows(db, current, parts, row_limit(options, _TABLE_ROWS, only_tables=True))
    if options.format != TABLE:
        print_listing(_COLUMNS, rows, options.format)
        return
    (url,), (position,) = (
        urls_of(db, graph, [node]),
        positions(current.ranks, current.ranks[[node]]),
    )
    print(
        bold(
            f"{printable(url)} has rank {parts.rank:.6f}, position {position:,} of {len(graph):,}."
        )
    )
    print(textwrap.fill(_lesson(current, parts), 80), end="\n\n")
    print_listing(_COLUMNS, [*rows, (parts.rank, percent(1, 1), "total", None, None, None)], TABLE)


def _rows(
    db: sqlite3.Connection, current: CurrentRanks, parts: Explanation, limit: int | None
) -> list[Row]:
    from linkgraph.analysis.naming import urls_of

    graph, shown = current.surfer.graph, parts.sources[:limit].tolist()
    terms: list[tuple[float, str, float | None, int | None, str | None]] = [
        (float(share), "link", float(current.ranks[source]), int(graph.outgoing[source]), url)
        for source, share, url in zip(shown, parts.shares, urls_of(db, graph, shown), strict=False)
    ]
    if len(rest := parts.shares[len(shown) :]):
        terms.append((float(rest.sum()), counted(len(rest), "more link"), None, None, None))
    terms.append((parts.base, "base", None, None, None))
    if parts.dead_ends:
        terms.append((parts.from_dead_ends, "dead ends", None, None, None))
    return [(share, percent(share, parts.rank), *rest) for share, *rest in terms]


def _lesson(current: CurrentRanks, parts: Explanation) -> str:
    """The sum in words, worked through with this page's own numbers."""
    surfer, damping = current.surfer, current.surfer.damping
    landing = "any page" if surfer.jump is None else "a page named with --from"
    text = (
        f"Picture a surfer who follows a random link {100 * damping:g}% of the time, and otherwise "
        f"jumps to {landing}. A page's rank is how often the surfer is on it; the average is 1. "
        f"So each page passes on {damping:g} of its rank, split evenly among its links"
    )
    if len(parts.sources):
        first = parts.sources[0]
        text += (
            f": the first row is {damping:g} x {current.ranks[first]:.6f} / "
            f"{surfer.graph.outgoing[first]} = {parts.shares[0]:.6f}."
        )
    else:
        text += ", but no link that counts leads here."
    text += " The base is what the jumps bring"
    text += ", the same for every page." if surfer.jump is None else " to this page."
    if parts.dead_ends:
        text += (
            " From a dead end, a page with no known links, the surfer always jumps; "
            f"this crawl has {parts.dead_ends:,}."
        )
    return text


COMMAND = Command("explain", "show a page's rank as a sum", _add_options, _run, ("Page: ",))
