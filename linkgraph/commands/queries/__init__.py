"""The subcommands of spquery.py. Each module has a `COMMAND`, and spquery.py lists them."""

from __future__ import annotations

import argparse
import sqlite3
from collections.abc import Callable
from dataclasses import dataclass
from typing import TYPE_CHECKING

from linkgraph.commands.bars import TerminalProgress
from linkgraph.commands.terminal import counted
from linkgraph.errors import LinkgraphError
from linkgraph.store.ranks import DEFAULT_DAMPING, stored_rank_settings
from linkgraph.store.schema import State

if TYPE_CHECKING:
    from linkgraph.analysis.graph import Graph
    from linkgraph.analysis.ranking import CurrentRanks

PAGE_HELP = "an id, a URL, a path or a unique part of a URL"


@dataclass(frozen=True)
class Command:
    name: str
    summary: str
    # `--db` and `--format` are added for every command.
    add_options: Callable[[argparse.ArgumentParser], None]
    run: Callable[[sqlite3.Connection, argparse.Namespace, TerminalProgress], None]
    # What to ask when spquery.py has no arguments: a question for each positional argument.
    questions: tuple[str, ...] = ()
    # The option that takes those answers, if they are not positional.
    answers_option: str | None = None


def read_graph(db: sqlite3.Connection, progress: TerminalProgress) -> Graph:
    from linkgraph.analysis.graph import load_graph

    with progress.task("Reading the graph"):
        return load_graph(db)


def note_if_unranked(db: sqlite3.Connection, progress: TerminalProgress) -> None:
    if stored_rank_settings(db) is None:
        progress.note("Every rank is still 1.0. Run sprank.py to tell the pages apart.")


def ranks_for_advice(
    db: sqlite3.Connection, graph: Graph, progress: TerminalProgress
) -> CurrentRanks:
    """Settled ranks, with a note on whatever sets them apart from plain, stored ones."""
    from linkgraph.analysis.naming import urls_of
    from linkgraph.analysis.ranking import current_ranks

    if not len(graph):
        raise LinkgraphError("There are no pages yet. Run spider.py first.")
    current = current_ranks(db, graph, progress)
    settings, jump = current.settings, current.surfer.jump
    used = [f"--damping {settings.damping:g}"] * (settings.damping != DEFAULT_DAMPING)
    used += ["--content"] * settings.content
    if jump is not None:
        used += [f"--from {url}" for url in urls_of(db, graph, jump.nonzero()[0].tolist())]
    if used:
        progress.note(f"Ranking as sprank.py last did: {' '.join(used)}")
    if current.stored_are_stale:
        progress.note(
            "The stored ranks are not settled for this crawl, so these were computed anew."
        )
    if queued := int(graph.in_state(State.QUEUED).sum()):
        progress.note(f"The links of {counted(queued, 'queued page')} are not known yet.")
    return current
