"""spjson.py: write spider.js, which force.html draws."""

import argparse
from pathlib import Path

from linkgraph.commands.bars import TerminalProgress
from linkgraph.commands.options import checked, count, new_parser
from linkgraph.commands.terminal import ask, counted, note, printable
from linkgraph.errors import UsageError
from linkgraph.store.database import open_database
from linkgraph.typed import unquoted, whole_number

_DEFAULT_NODES = 100


def parser() -> argparse.ArgumentParser:
    parser = new_parser("Write the top pages to spider.js, with force.html beside it to draw them.")
    add = parser.add_argument
    add(
        "--nodes",
        type=checked(_read_nodes),
        default=_DEFAULT_NODES,
        metavar="N",
        help="how many pages, or `all` (default %(default)s)",
    )
    add("--around", metavar="URL", help="only this page and those linked with it")
    add("--clicks", type=count(1), metavar="N", help="how far --around reaches (default 1)")
    add("--match", type=unquoted, metavar="TEXT", help="only pages with TEXT in the URL or title")
    add("--html", type=Path, metavar="FILE", help="write one self-contained page instead")
    return parser


def main(arguments: list[str]) -> int:
    options = parser().parse_args(arguments)
    if options.clicks and options.around is None:
        raise UsageError("--clicks needs a page to count from. Name one with --around.")
    from linkgraph.export.map_data import as_script, map_data
    from linkgraph.export.map_files import check_single_page_name
    from linkgraph.export.map_pages import MapRequest

    if options.html:
        check_single_page_name(options.html)
    progress = TerminalProgress()
    with open_database(options.db, progress) as db:
        nodes = options.nodes if arguments else ask("How many nodes? ", _read_nodes)
        request = MapRequest(nodes, options.around, options.clicks or 1, options.match)
        data = map_data(db, request, progress)
    if not data["ranked"]:
        note("Nothing is ranked yet, so pages are chosen by incoming links. Run sprank.py to rank.")
    shown = len(data["nodes"])
    if shown < data["qualified"] < data["pages"]:
        note(f"These are the top {shown:,} of {data['qualified']:,} such pages. See --nodes.")
    summary = (
        f"{shown:,} of {counted(data['pages'], 'page')} and {counted(len(data['links']), 'link')}"
    )
    _write(as_script(data), options.html, summary)
    return 0


def _write(script: str, single_page: Path | None, summary: str) -> None:
    from linkgraph.export.map_files import DATA, PAGE, write_beside, write_single_page

    if single_page:
        write_single_page(single_page, script)
    elif not write_beside(Path(), script):
        note(
            f"The {PAGE} here was edited or is not linkgraph's, so it is left as it is. "
            "For linkgraph's own page, move it away and run this again, or use --html map.html."
        )
    print(printable(f"Wrote {summary} to {single_page or DATA}."))
    print(printable(f"Open {single_page or PAGE} in a browser to see the map."))


def _read_nodes(answer: str) -> int | None:
    if unquoted(answer).lower() == "all":
        return None
    return whole_number(answer, 1) if answer else _DEFAULT_NODES
