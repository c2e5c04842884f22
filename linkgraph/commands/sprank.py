"""sprank.py: iterate PageRank."""

import argparse

from linkgraph.commands.bars import TerminalProgress
from linkgraph.commands.options import count, new_parser, number
from linkgraph.commands.terminal import ask, counted, note, printable
from linkgraph.store.database import open_database
from linkgraph.store.pages import page_rows
from linkgraph.store.ranks import DEFAULT_DAMPING, RankSettings
from linkgraph.store.schema import State
from linkgraph.typed import whole_number

_TOP_PAGES = 10


def parser() -> argparse.ArgumentParser:
    parser = new_parser("Iterate PageRank from the stored ranks, and store the result.")
    add = parser.add_argument
    add("--iterations", type=count(1), metavar="N", help="stop after N (default: when settled)")
    add(
        "--damping",
        type=number(0, 1),
        default=DEFAULT_DAMPING,
        metavar="D",
        help="the chance that the surfer follows a link (default %(default)s)",
    )
    return parser


def main(arguments: list[str]) -> int:
    options = parser().parse_args(arguments)
    from linkgraph.analysis.rank import best_first
    from linkgraph.analysis.ranking import rank_crawl

    progress = TerminalProgress()
    with open_database(options.db, progress) as db:
        iterations = options.iterations
        if not arguments:
            iterations = ask(
                "How many iterations:", lambda answer: whole_number(answer, 1) if answer else None
            )
        # Printing waits for the commit, so that `| head` cannot cost the ranks.
        lines: list[str] = []
        ranking = rank_crawl(
            db,
            RankSettings(options.damping),
            iterations,
            lambda step: lines.append(f"{step.number} {step.change:.6g}"),
            progress,
        )
        top = ranking.graph.ids[best_first(ranking.ranks, _TOP_PAGES)]
        lines.append("Top pages:")
        lines += [f"{page.new_rank:12.6f}  {printable(page.url)}" for page in page_rows(db, top)]
    print("\n".join(lines), flush=True)
    if queued := int(ranking.graph.in_state(State.QUEUED).sum()):
        note(
            f"{ranking.unfetched_share:.1%} of the rank sits on {counted(queued, 'page')} not yet "
            "fetched, whose links are unknown. Run spider.py again for ranks to rely on."
        )
    return 0
