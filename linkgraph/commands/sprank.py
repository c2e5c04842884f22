"""sprank.py: iterate PageRank."""

import argparse

from linkgraph import StoredCrawl, open_crawl
from linkgraph.api import DEFAULT_DAMPING
from linkgraph.commands.bars import TerminalProgress
from linkgraph.commands.listing import TABLE, add_format_option, print_listing
from linkgraph.commands.options import count, new_parser, number
from linkgraph.commands.terminal import ask, counted, note
from linkgraph.typed import whole_number


def parser() -> argparse.ArgumentParser:
    parser = new_parser("Iterate PageRank from the stored ranks, and store the result.")
    add = parser.add_argument
    add("--iterations", type=count(1), metavar="N", help="stop after N (default: when settled)")
    add(
        "--damping",
        type=number(0, 1),
        metavar="D",
        help=f"the chance that the surfer follows a link (default {DEFAULT_DAMPING})",
    )
    add("--content", action="store_true", help="ignore navigation, footer and nofollow links")
    add(
        "--from",
        action="append",
        default=[],
        dest="from_pages",
        metavar="PAGE",
        help="personalised PageRank: every jump lands on this page; repeatable",
    )
    add("--hits", action="store_true", help="print hubs and authorities, and store nothing")
    add("--top", type=count(1), default=10, metavar="N", help="print N top pages (default 10)")
    add_format_option(parser)
    return parser


def main(arguments: list[str]) -> int:
    options = parser().parse_args(arguments)
    if options.hits and (options.from_pages or options.damping is not None):
        parser().error("--hits has no surfer, so it takes neither --from nor --damping.")
    with open_crawl(options.db, progress=TerminalProgress()) as crawl:
        if not arguments:
            options.iterations = ask(
                "How many iterations:", lambda answer: whole_number(answer, 1) if answer else None
            )
        (_print_hits if options.hits else _rank)(crawl, options)
    return 0


def _rank(crawl: StoredCrawl, options: argparse.Namespace) -> None:
    # Printing waits for the commit, so that `| head` cannot cost the ranks.
    lines: list[str] = []
    ranking = crawl.rank(
        options.iterations,
        damping=DEFAULT_DAMPING if options.damping is None else options.damping,
        content=options.content,
        from_pages=options.from_pages,
        top=options.top,
        on_iteration=lambda step: lines.append(f"{step.number} {step.change:.6g}"),
    )
    if options.format == TABLE:
        print(*lines, "Top pages:", sep="\n")
    print_listing(("rank", "url"), ranking.top, options.format)
    if queued := ranking.queued:
        note(
            f"{ranking.unfetched_share:.1%} of the rank sits on {counted(queued, 'page')} not yet "
            "fetched, whose links are unknown. Run spider.py again for ranks to rely on."
        )


def _print_hits(crawl: StoredCrawl, options: argparse.Namespace) -> None:
    hubs, authorities = crawl.hits(options.iterations, content=options.content, top=options.top)
    rows = [("hub", *each) for each in hubs] + [("authority", *each) for each in authorities]
    print_listing(("kind", "score", "url"), rows, options.format)
