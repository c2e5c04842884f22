"""The list of checks. Each looks at a `Site`, and yields a `Problem` for each thing it finds."""

from collections.abc import Callable, Iterable, Iterator
from dataclasses import replace
from functools import partial

import numpy as np

from linkgraph.analysis.audit import anchors, links, moves, offsite, pages
from linkgraph.analysis.audit.findings import Choice, Kind
from linkgraph.analysis.audit.problems import Problem
from linkgraph.analysis.audit.survey import soft_not_found
from linkgraph.analysis.site import Site

# Cloudflare answers under this path itself, and its script makes the links there `mailto:`.
_OF_THE_PROXY = "/cdn-cgi/"


def find_problems(site: Site, choice: Choice) -> list[Problem]:
    """Every check, with the kinds that it finds. One runs only if any of those is chosen."""
    checks: list[tuple[Callable[[Site], Iterator[Problem]], set[Kind]]] = [
        (links.failed_links, links.KINDS),
        (links.failed_references, {*links.KINDS, Kind.BROKEN_ASSET}),
        (links.failed_revisits, links.KINDS),
        (links.failed_sitemaps, links.KINDS),
        (links.malformed, {Kind.BROKEN_LINK, Kind.BROKEN_ASSET}),
        (anchors.broken_anchors, {Kind.BROKEN_ANCHOR}),
        (moves.redirected_links, moves.KINDS),
        (offsite.links_to_localhost, {Kind.LINK_TO_LOCALHOST}),
        (pages.unreached_pages, {Kind.ORPHAN, Kind.CUT_OFF}),
        (partial(pages.deep_pages, max_depth=choice.max_depth), {Kind.DEEP_PAGE}),
        (pages.dead_ends, {Kind.DEAD_END}),
        (pages.duplicates, {Kind.DUPLICATE_PAGE, Kind.DUPLICATE_TITLE}),
        (pages.untitled, {Kind.NO_TITLE}),
        (pages.set_aside, {Kind.NOINDEX, Kind.CANONICAL_ELSEWHERE}),
    ]
    found = (problem for check, kinds in checks if kinds & choice.kinds for problem in check(site))
    return list(of_real_pages(site, (each for each in found if each.kind in choice.kinds)))


def of_real_pages(site: Site, problems: Iterable[Problem]) -> Iterator[Problem]:
    """What answers for a missing page has the site's links, at a URL with nothing to edit."""
    is_real = np.full(len(site.graph), True)
    is_real[list(soft := soft_not_found(site).stand_ins)] = False
    for problem in problems:
        if soft and not is_real[problem.to_edit].all():
            sources, to_edit = (each[is_real[each]] for each in (problem.sources, problem.to_edit))
            if len(to_edit) or problem.referrers or problem.is_start:
                yield replace(problem, sources=sources, to_edit=to_edit)
        elif _OF_THE_PROXY not in problem.url:
            yield problem
