"""The audit: run the checks, drop what is ignored or known, and list the rest by importance."""

from collections import Counter, defaultdict
from collections.abc import Callable, Iterable
from dataclasses import replace
from functools import cache

from linkgraph.analysis.audit import compare
from linkgraph.analysis.audit.checks import find_problems
from linkgraph.analysis.audit.findings import Audit, Choice, Coverage, Finding, Kind
from linkgraph.analysis.audit.links import failed_offsite_link, may_pass, offsite_links
from linkgraph.analysis.audit.problems import Problem, union
from linkgraph.analysis.graph import NOWHERE
from linkgraph.analysis.site import Site
from linkgraph.store.reading import count_traps, count_without_html, rejected_for_traps
from linkgraph.store.schema import OFF_SITE, State
from linkgraph.web.urls import UrlPatterns, fragment_as_in_url, page_of

# Requests off-site URLs, and returns the state, status and error of each one that fails.
Checker = Callable[[list[str]], dict[str, tuple[State, int | None, str | None]]]

# How many of a finding's best sources give its anchor text. A site-wide link has thousands.
_SOURCES_OF_A_FAULT = 25
_SOURCES_OF_A_NOTE = 1
_MOST_TEXTS = 10


def audit(site: Site, choice: Choice, baseline: Site | None, check: Checker | None) -> Audit:
    ignored = UrlPatterns(choice.ignored_urls)
    found = _without_traps(site, find_problems(site, choice))
    urls = []
    if check:
        offsite = offsite_links(site)
        # How a link fared in the baseline is not stored, so only a new link can be a new fault.
        seen_before = offsite_links(baseline) if baseline else {}
        urls = [url for url in offsite if url not in ignored and url not in seen_before]
        failed = (failed_offsite_link(url, offsite[url], *how) for url, how in check(urls).items())
        found += [problem for problem in failed if problem.kind in choice.kinds]
    new, known = _not_ignored(found, ignored), list[Problem]()
    passed_over = set(found).difference(new)
    if baseline:
        new, known = compare.since(baseline, site, choice, new)
        new = _not_ignored(new, ignored)
    listed = in_order(site, new)
    return Audit(
        findings=_findings(site, _first_of_each_kind(listed, choice.limit)),
        kinds=choice.kinds,
        counts=Counter(problem.kind for problem in listed),
        ignored=len(_fold_repeats(passed_over)),
        known=len(_fold_repeats(known)),
        offsite_checked=len(urls),
        coverage=coverage_of(site),
        baseline_coverage=coverage_of(baseline) if baseline else None,
    )


def _not_ignored(problems: list[Problem], ignored: UrlPatterns) -> list[Problem]:
    return [each for each in problems if not all(url in ignored for url in each.urls)]


def _without_traps(site: Site, problems: list[Problem]) -> list[Problem]:
    """A trap's stored pages, and those that only they led to, are no part of the site."""
    if not (page_ids := [site.id_of[url] for url, _ in rejected_for_traps(site.db)]):
        return problems
    behind, _ = site.graph.search_from(site.graph.nodes_of(page_ids))
    trapped = (behind != NOWHERE) & (site.graph.depths == NOWHERE)
    return [each for each in problems if not (len(each.to_edit) and trapped[each.to_edit].all())]


def coverage_of(site: Site) -> Coverage:
    query = """SELECT count(DISTINCT url) FILTER (WHERE reason != ?1),
                      count(DISTINCT url) FILTER (WHERE reason = ?1)
               FROM Rejected WHERE from_id NOTNULL"""
    left_out, offsite = site.db.execute(query, (OFF_SITE,)).fetchone()
    return Coverage(
        fetched=len(site.graph.nodes_in(State.FETCHED)),
        queued=site.queued,
        stale=site.stale,
        blocked=len(site.graph.nodes_in(State.BLOCKED)),
        passing=sum(map(may_pass, site.rows(site.graph.nodes_in(State.ERROR)))),
        without_html=count_without_html(site.db),
        left_out=left_out,
        offsite=offsite,
        traps=count_traps(site.db),
    )


def in_order(site: Site, problems: list[Problem]) -> list[Problem]:
    """Most important first, with each site-wide repeat as one under its best page's URL."""
    repeats = _by_importance(site, [problem for problem in problems if problem.repeat])
    singles = [problem for problem in problems if not problem.repeat]
    return _by_importance(site, singles + _fold_repeats(repeats))


def _fold_repeats(problems: Iterable[Problem]) -> list[Problem]:
    """Make one problem of each site-wide repeat. It keeps the URL that came first."""
    folded = []
    repeats = defaultdict(list)
    for problem in problems:
        if problem.repeat:
            repeats[problem.kind, problem.repeat].append(problem)
        else:
            folded.append(problem)
    for group in repeats.values():
        folded += [_as_one(group)] if len(group) >= compare.SITE_WIDE else group
    return folded


def _as_one(group: list[Problem]) -> Problem:
    first, *others = group
    return replace(
        first,
        detail=f"{len(group):,} pages {first.repeat}",
        sources=union(problem.sources for problem in group),
        to_edit=union(problem.to_edit for problem in group),
        also=tuple(problem.url for problem in others),
    )


def _importance(site: Site, problem: Problem) -> float:
    of_nodes = float(site.weights[problem.to_edit].sum())
    return round(of_nodes if problem.rank is None else problem.rank, 6)


def _by_importance(site: Site, problems: list[Problem]) -> list[Problem]:
    return sorted(
        problems, key=lambda each: (not each.kind.is_fault, -_importance(site, each), each.url)
    )


def _first_of_each_kind(problems: list[Problem], limit: int | None) -> list[Problem]:
    seen = Counter[Kind]()
    kept = []
    for problem in problems:
        seen[problem.kind] += 1
        if limit is None or seen[problem.kind] <= limit:
            kept.append(problem)
    return kept


def _findings(site: Site, problems: list[Problem]) -> list[Finding]:
    return [
        Finding(
            problem.kind,
            problem.url,
            problem.detail,
            _importance(site, problem),
            texts,
            tuple(site.node_urls[node] for node in site.by_weight(problem.sources).tolist()),
            problem.also,
        )
        for problem, texts in zip(problems, _anchor_texts(site, problems), strict=True)
    ]


def _anchor_texts(site: Site, problems: list[Problem]) -> list[tuple[str, ...]]:
    """For each problem, the distinct texts of its links on its best-ranked sources."""
    asked = defaultdict(list)  # by node: the problems, and the node's place among their sources
    for position, problem in enumerate(problems):
        count = _SOURCES_OF_A_FAULT if problem.kind.is_fault else _SOURCES_OF_A_NOTE
        for place, node in enumerate(site.by_weight(problem.sources)[:count].tolist()):
            asked[node].append((position, place))
    named = {page_of(url) for problem in problems for url in problem.urls}

    @cache
    def names_of(url: str) -> list[str]:
        """A link's URL and where that leads, if any problem is about them."""
        route = site.routes.get(site.id_of[url])
        return [name for name in (url, route.end if route else None) if name and name in named]

    found = defaultdict(list)
    for node, anchors in site.anchors(asked, names_of):
        texts = defaultdict(list)
        for anchor in anchors:
            for url in names_of(anchor.url):
                texts[url].append(anchor.text)
                texts[f"{url}#{fragment_as_in_url(anchor.fragment)}"].append(anchor.text)
        for position, place in asked[node]:
            words = (text for url in problems[position].urls for text in texts.get(url, ()))
            found[position].append((place, _distinct(words)))
    return [
        _distinct(text for _, words in sorted(found[position]) for text in words)
        for position in range(len(problems))
    ]


def _distinct(texts: Iterable[str]) -> tuple[str, ...]:
    return tuple(dict.fromkeys(filter(None, texts)))[:_MOST_TEXTS]
