"""spquery.py suggest: which link to add."""

from __future__ import annotations

import argparse
import sqlite3
from typing import TYPE_CHECKING

from linkgraph.commands.bars import TerminalProgress
from linkgraph.commands.listing import TABLE, add_limit_option, print_listing, row_limit
from linkgraph.commands.queries import PAGE_HELP, Command, ranks_for_advice, read_graph
from linkgraph.commands.tables import Highlighted, percent
from linkgraph.errors import UsageError
from linkgraph.store.database import reading
from linkgraph.typed import unquoted

if TYPE_CHECKING:
    from linkgraph.analysis.graph import Graph
    from linkgraph.analysis.suggest import Suggestion

_ROWS = 10
_SUBJECTS_SHOWN = 6
_COLUMNS = ("source", "target", "before", "after", "percent", "words", "href", "sentence")
_TABLE_COLUMNS = ("before", "after", "percent", "source", "words", "sentence")
_CHANCE_TABLE_COLUMNS = ("target", "mentions", "links", "percent", "source", "sentence")

Record = dict[str, object]


def _add_options(parser: argparse.ArgumentParser) -> None:
    add = parser.add_argument
    add("page", nargs="?", metavar="PAGE", help=f"{PAGE_HELP}; without one, the whole site")
    add(
        "--words",
        nargs="+",
        action="append",
        metavar="TEXT",
        help="the page's subject, instead of its title; repeatable, or separate several by commas",
    )
    add_limit_option(parser, f"links (default {_ROWS})")


def _run(db: sqlite3.Connection, options: argparse.Namespace, progress: TerminalProgress) -> None:
    if options.words and options.page is None:
        raise UsageError(
            "--words gives the subject of one page. Name it: suggest PAGE --words TEXT"
        )
    graph = read_graph(db, progress)
    columns: tuple[str, ...]
    if options.page is None:
        records = _for_site(db, graph, row_limit(options, _ROWS), progress)
        columns, narrow = (*_COLUMNS, "mentions", "links"), _CHANCE_TABLE_COLUMNS
    else:
        records = _for_page(db, graph, options, progress)
        columns, narrow = _COLUMNS, _TABLE_COLUMNS
    shown = narrow if options.format == TABLE else columns
    rows = ([record[name] for name in shown] for record in records)
    print_listing(shown, rows, options.format, below=["sentence"])


def _for_page(
    db: sqlite3.Connection, graph: Graph, options: argparse.Namespace, progress: TerminalProgress
) -> list[Record]:
    from linkgraph.analysis.naming import find_page
    from linkgraph.analysis.search import update_index
    from linkgraph.analysis.subjects import Subject, subjects_of
    from linkgraph.analysis.suggest import Candidates, best_sources

    node = find_page(db, graph, options.page)
    typed = ",".join(map(" ".join, options.words or [])).split(",")
    subjects = [Subject(words, "user") for words in map(unquoted, typed) if words]
    if options.words and not subjects:
        raise UsageError("--words is empty. Give the words that other pages use for this one.")
    update_index(db, progress)
    current = ranks_for_advice(db, graph, progress)
    with reading(db):
        subjects = subjects or subjects_of(db, graph, node)
        candidates = Candidates(db, current, node, subjects)
        found = best_sources(current, candidates, row_limit(options, _ROWS), progress)
    if names := [subject.words for subject in subjects]:
        more = f" and {len(names) - _SUBJECTS_SHOWN} more" if names[_SUBJECTS_SHOWN:] else ""
        progress.note(f"Looked for: {', '.join(names[:_SUBJECTS_SHOWN])}{more}")
    if not subjects:
        progress.note("Its title and the links to it give no subject of its own. Give --words.")
    elif not found:
        progress.note("No page mentions that without linking here already. Try other --words.")
    return [_record(db, graph, suggestion) for suggestion in found]


def _for_site(
    db: sqlite3.Connection, graph: Graph, limit: int | None, progress: TerminalProgress
) -> list[Record]:
    from linkgraph.analysis.chances import best_chances
    from linkgraph.analysis.search import update_index

    update_index(db, progress)
    current = ranks_for_advice(db, graph, progress)
    with reading(db):
        chances = best_chances(db, current, limit, progress)
    if not chances:
        progress.note("No page's title is mentioned on a page that does not link to it already.")
    return [
        _record(db, graph, chance.link) | {"mentions": chance.mentions, "links": chance.links}
        for chance in chances
    ]


def _record(db: sqlite3.Connection, graph: Graph, found: Suggestion) -> Record:
    from linkgraph.analysis.naming import urls_of

    source, target = urls_of(db, graph, [found.source, found.target])
    mention = found.mention
    return {
        "source": source,
        "target": target,
        "before": found.before,
        "after": found.after,
        "percent": percent(found.after - found.before, found.before),
        "words": mention.words,
        "href": f"{target}#{mention.fragment}" if mention.fragment else target,
        "sentence": Highlighted(mention.sentence, [mention.words]),
    }


COMMAND = Command(
    "suggest",
    "find the best pages to add a link from",
    _add_options,
    _run,
    ("Page, or enter for the whole site: ",),
)
