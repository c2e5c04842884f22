"""spexport.py: write the graph for other programs."""

import argparse
from pathlib import Path

from linkgraph import State, open_crawl
from linkgraph.commands.bars import TerminalProgress
from linkgraph.commands.options import checked, count, new_parser
from linkgraph.commands.terminal import ask, counted, note
from linkgraph.export import EXTENSIONS, extension_of
from linkgraph.typed import unquoted

_DEFAULT_FILE = "spider.graphml"


def parser() -> argparse.ArgumentParser:
    parser = new_parser("Write the graph, with ranks, titles and anchor text, for other programs.")
    add = parser.add_argument
    add(
        "file",
        nargs="?",
        type=checked(_read_file),
        default=_DEFAULT_FILE,
        metavar="FILE",
        help=f"its extension names the format: {' '.join(EXTENSIONS)} (default %(default)s)",
    )
    add("--nodes", type=count(1), metavar="N", help="only the top N pages by rank")
    add("--fetched", action="store_true", help="only pages whose HTML was fetched")
    add(
        "--graph-only",
        action="store_true",
        help="leave out canonical, noindex and the links' attributes, which is much quicker",
    )
    return parser


def main(arguments: list[str]) -> int:
    options = parser().parse_args(arguments)
    with open_crawl(options.db, progress=TerminalProgress()) as crawl:
        if not arguments:
            question = f"File to write, or enter for {_DEFAULT_FILE}: "
            options.file = ask(question, lambda answer: _read_file(answer or _DEFAULT_FILE))
        state = State.FETCHED if options.fetched else None
        written = crawl.export(
            options.file, top=options.nodes, state=state, graph_only=options.graph_only
        )
    files = " and ".join(map(str, written.files))
    note(f"Wrote {counted(written.pages, 'page')} and {counted(written.links, 'link')} to {files}.")
    if written.unranked:
        note(
            f"{counted(written.unranked, 'page')} in the crawl had no rank yet and stood at 1.0. "
            "Run sprank.py, then export again."
        )
    if written.without_html:
        note(
            f"{counted(written.without_html, 'page')} in the crawl had no HTML stored (--no-html), "
            "so their canonical, noindex, anchor_text and place are missing. "
            "Run spider.py --refresh to store it."
        )
    return 0


def _read_file(text: str) -> Path:
    path = Path(unquoted(text))
    extension_of(path)
    return path.expanduser() if path.parts[0] == "~" else path
