"""sprank.py: iterate PageRank."""

from __future__ import annotations

import argparse
from typing import TYPE_CHECKING

from linkgraph.commands.bars import TerminalProgress
from linkgraph.commands.listing import TABLE, add_format_option, print_listing
from linkgraph.commands.options import count, new_parser, number
from linkgraph.commands.terminal import ask, counted
from linkgraph.store.ranks import DEFAULT_DAMPING, RankSettings
from linkgraph.store.reading import page_rows
from linkgraph.store.schema import State
from linkgraph.typed import whole_number

if TYPE_CHECKING:
    from linkgraph.api.stored import StoredCrawl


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
    from linkgraph.api.stored import open_crawl

    progress = TerminalProgress()
    with open_crawl(options.db, progress=progress) as crawl:
        if not arguments:
            options.iterations = ask(
                "How many iterations:", lambda answer: whole_number(answer, 1) if answer else None
            )
        (_print_hits if options.hits else _rank)(crawl, options, progress)
    return 0


def _rank(crawl: StoredCrawl, options: argparse.Namespace, progress: TerminalProgress) -> None:
    from linkgraph.analysis.rank import best_first

    # Printing waits for the commit, so that `| head` cannot cost the ranks.
    lines: list[str] = []
    ranking = crawl.rank(
        options.iterations,
        damping=DEFAULT_DAMPING if options.damping is None else options.damping,
        content=options.content,
        from_pages=options.from_pages,
        on_iteration=lambda step: lines.append(f"{step.number} {step.change:.6g}"),
    )
    db, graph = crawl.db, ranking.graph
    if options.format == TABLE:
        print(*lines, "Top pages:", sep="\n")
    top = page_rows(db, graph.ids[best_first(ranking.ranks, options.top)])
    print_listing(("rank", "url"), ((page.new_rank, page.url) for page in top), options.format)
    if queued := int(graph.in_state(State.QUEUED).sum()):
        progress.note(
            f"{ranking.unfetched_share:.1%} of the rank sits on {counted(queued, 'page')} not yet "
            "fetched, whose links are unknown. Run spider.py again for ranks to rely on."
        )


def _print_hits(
    crawl: StoredCrawl, options: argparse.Namespace, progress: TerminalProgress
) -> None:
    from linkgraph.analysis.hits import hits
    from linkgraph.analysis.naming import urls_of
    from linkgraph.analysis.rank import best_first
    from linkgraph.analysis.ranking import surfer_for

    db, graph = crawl.db, crawl.graph
    surfer = surfer_for(db, graph, RankSettings(content=options.content), progress)
    scores = hits(surfer.graph, options.iterations, progress)
    rows: list[tuple[str, float, str]] = []
    for kind, score in (("hub", scores.hubs), ("authority", scores.authorities)):
        top = [node for node in best_first(score, options.top).tolist() if score[node] > 0]
        urls = urls_of(db, graph, top)
        rows += [(kind, float(score[node]), url) for node, url in zip(top, urls, strict=True)]
    print_listing(("kind", "score", "url"), rows, options.format)
