"""Problems as jobs to do. What a template repeats is one job, however many pages have it."""

import re
from collections import defaultdict
from collections.abc import Iterator
from dataclasses import replace
from typing import NamedTuple

from linkgraph.analysis.audit.compare import SITE_WIDE
from linkgraph.analysis.audit.findings import Kind
from linkgraph.analysis.audit.problems import Problem, union
from linkgraph.analysis.audit.survey import once_a_site
from linkgraph.analysis.site import Site
from linkgraph.store.arrays import Ints
from linkgraph.store.schema import State
from linkgraph.web.urls import fragment_as_in_url, page_of

# How many of a problem's best pages are read to see where its link stands.
_PAGES_READ = 3
# Authors repeat themselves too, so it takes this many pages where no menu gives a template away.
_MANY_PAGES = 10
# Pages get these from a template's head, or from its lack of a menu.
_OF_THE_FRAME = {Kind.CANONICAL_ELSEWHERE, Kind.DEAD_END}
_PAGE_NUMBER = re.compile(r"[/?&]paged?[/=]\d+")


class Job(NamedTuple):
    problem: Problem
    parts: list[Problem]  # the problems that it stands for
    is_template: bool
    share: float  # of the site's rank, on the pages to edit


def jobs_of(site: Site, problems: list[Problem]) -> list[Job]:
    """Faults first, and then by the rank at stake. The problems must be in order too."""
    groups = list(_alike(problems))
    from_template = _from_a_template(site, [_as_one(group) for group in groups])
    merged = [group for group, is_so in zip(groups, from_template, strict=True) if is_so]
    if listings := list(filter(_is_a_listings_title, problems)):
        merged.append(listings)
    taken = {problem for group in merged for problem in group}
    singles = [problem for problem in problems if problem not in taken]
    jobs = [_job(site, group, is_template=True) for group in merged]
    for problem, is_template in zip(singles, _from_a_template(site, singles), strict=True):
        jobs.append(_job(site, [problem], is_template=is_template))
    return sorted(jobs, key=lambda job: (not job.problem.kind.is_fault, -round(job.share, 12)))


def pages_of(jobs: list[Job]) -> Ints:
    return union(job.problem.to_edit for job in jobs)


def share_of(site: Site, problems: list[Problem]) -> float:
    """The part of the site's rank that is at stake. A page counts once, whatever it has."""
    nodes = problems[0].to_edit if len(problems) == 1 else union(p.to_edit for p in problems)
    rank = float(site.weights[nodes].sum()) + sum(problem.rank or 0 for problem in problems)
    return min(1.0, rank / whole_rank(site))


@once_a_site
def whole_rank(site: Site) -> float:
    """That of the pages, less what lies on files and errors, so that every page together is all."""
    return float(site.weights[site.graph.in_state(State.FETCHED)].sum()) or 1.0


def _job(site: Site, parts: list[Problem], *, is_template: bool) -> Job:
    return Job(_as_one(parts), parts, is_template, share_of(site, parts))


def _alike(problems: list[Problem]) -> Iterator[list[Problem]]:
    """Those that may have one cause. A relative link leads to another URL from each folder."""
    groups = defaultdict[tuple[object, ...], list[Problem]](list)
    for problem in problems:
        if problem.also or not len(problem.to_edit):
            continue
        if problem.kind in _OF_THE_FRAME:
            groups[problem.kind,].append(problem)
        elif not problem.kind.is_about_pages:
            ending = problem.url.rstrip("/").rpartition("/")[2]
            groups[problem.kind, ending, problem.kind.is_fault and problem.detail].append(problem)
    for group in groups.values():
        pages = [problem.to_edit for problem in group]
        # A page that links to two of them has no one link that explains both.
        if len(group) >= SITE_WIDE and len(union(pages)) == sum(map(len, pages)):
            yield group


def _is_a_listings_title(problem: Problem) -> bool:
    """Whether those that share a title are one long list's pages, as `/news/page/2/` is."""
    if problem.kind is not Kind.DUPLICATE_TITLE:
        return False
    lists = {_PAGE_NUMBER.sub("", url).rstrip("/") for url in problem.urls}
    return len(lists) == 1 and any(map(_PAGE_NUMBER.search, problem.urls))


def _as_one(parts: list[Problem]) -> Problem:
    first, *others = parts
    if not others:
        return first
    return replace(
        first,
        detail=f"one of them is {first.url} ({first.detail})"
        if first.kind.is_about_pages
        else first.detail,
        sources=union(part.sources for part in parts),
        to_edit=union(part.to_edit for part in parts),
        also=(*first.also, *(url for part in others for url in part.urls)),
        referrers=tuple(sorted({url for part in parts for url in part.referrers})),
    )


def _from_a_template(site: Site, problems: list[Problem]) -> list[bool]:
    """A link is a template's if it stands in menus and footers, or on most pages of the site."""
    half = len(site.graph.nodes_in(State.FETCHED)) / 2
    repeated = [
        problem
        for problem in problems
        if min(len(problem.sources), len(problem.to_edit)) >= SITE_WIDE
        and not problem.kind.is_about_pages
    ]
    in_menus = _are_in_menus(site, repeated)

    def is_template(problem: Problem) -> bool:
        is_in_a_style_sheet = len(problem.to_edit) - len(problem.sources) >= SITE_WIDE
        if (problem.repeat and problem.also) or (is_in_a_style_sheet and problem.referrers):
            return True
        if problem in in_menus and in_menus[problem] is None:
            return len(problem.sources) >= min(_MANY_PAGES, half)
        may_be = problem in in_menus or problem.kind in _OF_THE_FRAME
        return in_menus.get(problem) or (may_be and len(problem.to_edit) >= max(_MANY_PAGES, half))

    return list(map(is_template, problems))


def _are_in_menus(site: Site, problems: list[Problem]) -> dict[Problem, bool | None]:
    """Whether each page that is read has the link outside its running text.

    It is None if there is no link to see, as for an asset.
    """
    found: dict[Problem, bool | None] = dict.fromkeys(problems)
    asked = defaultdict(list)
    for problem in problems:
        if problem.kind is not Kind.BROKEN_ASSET:
            for node in site.by_weight(problem.sources)[:_PAGES_READ].tolist():
                asked[node].append(problem)
    wanted = {page_of(url) for problem in problems for url in problem.urls}

    def names_of(url: str) -> set[str]:
        route = site.routes.get(site.id_of[url]) if site.routes else None
        return wanted.intersection([url, route and route.end])

    for node, anchors in site.anchors(asked, names_of):
        in_content = defaultdict(list)
        for anchor in anchors:
            for url in names_of(anchor.url):
                for name in (url, f"{url}#{fragment_as_in_url(anchor.fragment)}"):
                    in_content[name].append(anchor.in_content)
        for problem in asked[node]:
            if seen := [each for url in problem.urls for each in in_content.get(url, ())]:
                found[problem] = found[problem] is not False and not all(seen)
    return found
