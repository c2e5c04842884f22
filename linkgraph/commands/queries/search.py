"""spquery.py search: full-text search."""

from __future__ import annotations

import argparse
import sqlite3

from linkgraph.commands.bars import TerminalProgress
from linkgraph.commands.listing import add_limit_option, print_listing, row_limit
from linkgraph.commands.queries import Command, note_if_unranked
from linkgraph.commands.tables import Highlighted
from linkgraph.commands.terminal import counted
from linkgraph.store.database import reading

_ROWS = 10


def _add_options(parser: argparse.ArgumentParser) -> None:
    parser.add_argument("words", nargs="*", metavar="WORDS", help='words, "a phrase" or a prefix*')
    add_limit_option(parser, f"pages (default {_ROWS})")


def _run(db: sqlite3.Connection, options: argparse.Namespace, progress: TerminalProgress) -> None:
    from linkgraph.analysis.search import missing_words, search, update_index

    text = " ".join(options.words)
    update_index(db, progress)
    with reading(db):
        total, hits = search(db, text, row_limit(options, _ROWS))
        rows = (
            (hit.score, hit.url, hit.title, Highlighted(hit.snippet, hit.words)) for hit in hits
        )
        columns = ("score", "url", "title", "snippet")
        shown = print_listing(columns, rows, options.format, below=["snippet"])
    if total:
        more = f"; these are the best {shown:,}, and --limit N lists more" if shown < total else ""
        progress.note(f"Found {counted(total, 'page')}{more}.")
        note_if_unranked(db, progress)
    elif missing := missing_words(db, text):
        progress.note(f"No page has {' or '.join(map(repr, missing))}. Try other words.")
    elif any(map(str.isalnum, text)):
        progress.note("No one page has all of those words. Try fewer.")
    else:
        progress.note("There is no word to search for. Give one or more.")


COMMAND = Command("search", "search the pages' text", _add_options, _run, ("Search for: ",))
