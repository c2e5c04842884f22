"""The list of checks. Each looks at a `Site`, and yields a `Problem` for each thing it finds."""

from collections.abc import Callable, Iterator
from functools import partial

from linkgraph.analysis.audit import anchors, links, moves, pages
from linkgraph.analysis.audit.findings import Choice, Kind
from linkgraph.analysis.audit.problems import Problem
from linkgraph.analysis.site import Site


def find_problems(site: Site, choice: Choice) -> list[Problem]:
    """Every check, with the kinds that it finds. One runs only if any of those is chosen."""
    checks: list[tuple[Callable[[Site], Iterator[Problem]], set[Kind]]] = [
        (links.failed_links, links.KINDS),
        (moves.redirected_links, moves.KINDS),
        (anchors.broken_anchors, {Kind.BROKEN_ANCHOR}),
        (pages.unreached_pages, {Kind.ORPHAN, Kind.CUT_OFF}),
        (partial(pages.deep_pages, max_depth=choice.max_depth), {Kind.DEEP_PAGE}),
        (pages.dead_ends, {Kind.DEAD_END}),
        (pages.duplicates, {Kind.DUPLICATE_PAGE, Kind.DUPLICATE_TITLE}),
        (pages.wasted_rank, {Kind.NOINDEX, Kind.CANONICAL_ELSEWHERE}),
    ]
    found = (problem for check, kinds in checks if kinds & choice.kinds for problem in check(site))
    return [problem for problem in found if problem.kind in choice.kinds]
