"""spquery.py whatif: who gains and who loses from a change."""

from __future__ import annotations

import argparse
import sqlite3
from collections.abc import Iterator
from functools import partial
from typing import TYPE_CHECKING

from linkgraph.commands.bars import TerminalProgress
from linkgraph.commands.listing import TABLE, add_limit_option, print_listing, row_limit
from linkgraph.commands.queries import Command, ranks_for_advice, read_graph
from linkgraph.commands.tables import Row, percent
from linkgraph.errors import UsageError

if TYPE_CHECKING:
    from linkgraph.analysis.graph import Graph
    from linkgraph.analysis.whatif import Outcome
    from linkgraph.store.arrays import Ints

_TABLE_ROWS = 10
_COLUMNS = (
    "url",
    "before",
    "after",
    "percent",
    "position_before",
    "position_after",
    "depth_before",
    "depth_after",
    "effect",
)
_TABLE_COLUMNS = ("before", "after", "percent", "position", "url", "effect")


def _add_options(parser: argparse.ArgumentParser) -> None:
    add = partial(parser.add_argument, action="append", default=[])
    add("--add", nargs=2, metavar=("FROM", "TO"), help="add a link; repeatable")
    add("--remove", nargs=2, metavar=("FROM", "TO"), help="remove a link; repeatable")
    add("--drop", nargs=1, metavar="PAGE", help="delete a page and its links; repeatable")
    parser.add_argument("plan", nargs="?", metavar="PLAN.csv", help="rows of action,from,to")
    add_limit_option(parser, f"pages of each kind (a table's default is {_TABLE_ROWS})")


def _run(db: sqlite3.Connection, options: argparse.Namespace, progress: TerminalProgress) -> None:
    from linkgraph.analysis.plan import Change, edits_for, read_plan
    from linkgraph.analysis.whatif import what_if

    changes = read_plan(options.plan) if options.plan else []
    for action in ("add", "remove", "drop"):
        changes += [Change(action, tuple(pages)) for pages in getattr(options, action)]
    if not changes:
        raise UsageError(
            "Name a change: --add FROM TO, --remove FROM TO, --drop PAGE or a CSV plan."
        )
    graph = read_graph(db, progress)
    current = ranks_for_advice(db, graph, progress)
    edits = edits_for(db, graph, current.surfer.graph, changes, progress)
    with progress.task("Ranking the changed site"):
        outcome = what_if(graph, current.surfer, current.ranks, edits)
    nodes = outcome.worth_listing(edits.named, row_limit(options, _TABLE_ROWS, only_tables=True))
    rows = _rows(db, graph, outcome, nodes)
    if options.format == TABLE:
        print_listing(_TABLE_COLUMNS, map(_narrowed, rows), TABLE)
    else:
        print_listing(_COLUMNS, rows, options.format)
    progress.note(
        f"Pages that gain: {(outcome.change > 0).sum():,}; lose: {(outcome.change < 0).sum():,}; "
        f"become unreachable: {outcome.unreachable.sum():,}; lie deeper: {outcome.deeper.sum():,}."
    )


def _rows(db: sqlite3.Connection, graph: Graph, outcome: Outcome, nodes: Ints) -> Iterator[Row]:
    from linkgraph.analysis.naming import urls_of
    from linkgraph.analysis.whatif import positions

    before, after = outcome.before[nodes], outcome.after[nodes]
    for url, old, new, change, old_place, new_place, old_depth, new_depth, kept in zip(
        urls_of(db, graph, nodes.tolist()),
        before.tolist(),
        after.tolist(),
        outcome.change[nodes].tolist(),
        positions(outcome.before, before),
        positions(outcome.after, after),
        map(_depth, outcome.depth_before[nodes].tolist()),
        map(_depth, outcome.depth_after[nodes].tolist()),
        outcome.kept[nodes].tolist(),
        strict=True,
    ):
        places = (old_place, new_place if kept else None)
        effect = _effect(old_depth, new_depth) if kept else "dropped"
        yield (url, old, new, percent(change, old), *places, old_depth, new_depth, effect)


def _depth(clicks: int) -> int | None:
    return clicks if clicks >= 0 else None


def _effect(before: int | None, after: int | None) -> str | None:
    if before == after:
        return None
    if before is None or after is None:
        return "reachable" if before is None else "unreachable"
    return "deeper" if after > before else "nearer"


def _narrowed(row: Row) -> Row:
    """A row with each pair of columns as one, to fit a screen."""
    url, before, after, change, old_place, new_place, old_depth, new_depth, effect = row
    place = f"{old_place} -> {new_place}" if new_place not in (None, old_place) else str(old_place)
    if effect in ("deeper", "nearer"):
        effect = f"{effect}: {old_depth} -> {new_depth}"
    return before, after, change, place, url, effect


COMMAND = Command(
    "whatif",
    "predict ranks and depths after a change",
    _add_options,
    _run,
    ("Add a link from page: ", "To page: "),
    answers_option="--add",
)
