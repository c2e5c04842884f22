"""The audit: run the checks, drop what is ignored or known, and list the rest by importance."""

from collections import Counter, defaultdict
from collections.abc import Iterable
from dataclasses import replace
from typing import NamedTuple

from linkgraph.analysis.audit import compare
from linkgraph.analysis.audit.checks import find_problems, of_real_pages
from linkgraph.analysis.audit.findings import Audit, Choice, Coverage, Finding, Kind
from linkgraph.analysis.audit.links import may_pass, references
from linkgraph.analysis.audit.offsite import Checker, with_offsite
from linkgraph.analysis.audit.problems import Problem, union
from linkgraph.analysis.audit.survey import soft_not_found, survey
from linkgraph.analysis.audit.whereabouts import Whereabouts
from linkgraph.analysis.graph import NOWHERE
from linkgraph.analysis.site import Site
from linkgraph.store.database import read_setting
from linkgraph.store.reading import count_traps, count_without_html, rejected_for_traps, stored_html
from linkgraph.store.schema import CHECKS_DUE, OFF_SITE, State
from linkgraph.web.page import parse_html
from linkgraph.web.page.not_found import is_blank
from linkgraph.web.urls import UrlPatterns


class Examination(NamedTuple):
    """All that an audit has found, before any limit."""

    present: list[Problem]  # old or new, as the checks gave them
    listed: list[Problem]  # in order, and with a baseline only what is new
    since: compare.Comparison | None
    totals: Audit  # it has no findings yet


def audit(site: Site, choice: Choice, baseline: Site | None, check: Checker | None) -> Audit:
    return listing(site, examine(site, choice, baseline, check), choice)


def examine(
    site: Site, choice: Choice, baseline: Site | None, check: Checker | None
) -> Examination:
    ignored = UrlPatterns(choice.ignored_urls)
    found, checked = find_problems(site, choice), 0
    if check:
        found, checked = with_offsite(site, found, ignored, baseline, check)
        found = [each for each in of_real_pages(site, found) if each.kind in choice.kinds]
    found = _without_traps(site, found)
    present = new = _not_ignored(found, ignored)
    passed_over = set(found).difference(present)
    since = compare.since(baseline, site, choice, present) if baseline else None
    if since:
        new = _not_ignored(since.new, ignored)
    listed = in_order(site, new)
    totals = Audit(
        findings=[],
        kinds=choice.kinds,
        counts=Counter(problem.kind for problem in listed),
        ignored=len(_fold_repeats(passed_over)),
        known=len(_fold_repeats(since.known)) if since else 0,
        offsite_checked=checked,
        coverage=coverage_of(site),
        baseline_coverage=coverage_of(baseline) if baseline else None,
    )
    return Examination(present, listed, since, totals)


def listing(site: Site, examined: Examination, choice: Choice) -> Audit:
    chosen = _first_of_each_kind(examined.listed, choice.limit)
    findings = findings_of(site, Whereabouts(site, chosen), choice.placed_sources)
    return replace(examined.totals, findings=findings)


def mended(since: compare.Comparison, choice: Choice) -> list[Problem]:
    """What an audit of the baseline would list, and the site no longer has."""
    gone = _without_traps(since.baseline, since.earlier.mended())
    return in_order(since.baseline, _not_ignored(gone, UrlPatterns(choice.ignored_urls)))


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
    query = "SELECT count(DISTINCT url) FROM Rejected WHERE from_id NOTNULL AND reason != ?"
    (left_out,) = site.db.execute(query, (OFF_SITE,)).fetchone()
    others = references(site)
    return Coverage(
        fetched=len(site.graph.nodes_in(State.FETCHED)),
        queued=site.queued,
        stale=site.stale,
        blocked=len(site.graph.nodes_in(State.BLOCKED)),
        passing=sum(map(may_pass, site.rows(site.graph.nodes_in(State.ERROR)))) + others.passing,
        without_html=count_without_html(site.db),
        left_out=left_out,
        offsite=len({each.url for each in others.offsite}),
        traps=count_traps(site.db),
        unchecked=len(others.unchecked),
        checks_due=bool(others.unchecked and read_setting(site.db, CHECKS_DUE)),
        shells=len(survey(site).shells),
        catch_alls=tuple(soft_not_found(site).catch_alls),
        is_blind=_is_blind(site),
    )


def _is_blind(site: Site) -> bool:
    """Whether each start page leads nowhere, and shows next to nothing."""
    graph = site.graph
    starts = graph.starts[graph.in_state(State.FETCHED)[graph.starts]]
    if not len(starts) or graph.outgoing[starts].any():
        return False
    pages = stored_html(site.db, graph.ids[starts].tolist())
    documents = (parse_html(html.body, html.content_type) for html in pages)
    return bool(pages) and all(map(is_blank, documents))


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


def findings_of(site: Site, where: Whereabouts, placed_sources: int | None) -> list[Finding]:
    columns = where.problems, where.sources, where.anchor_texts(), where.places(placed_sources)
    return [
        Finding(
            problem.kind,
            problem.url,
            f"{problem.detail}; did you mean {meant}?" if meant else problem.detail,
            _importance(site, problem),
            texts,
            sources,
            problem.also,
            places,
            meant,
        )
        for problem, sources, texts, places in zip(*columns, strict=True)
        for meant in [problem.suggestion or where.meant_by(problem)]
    ]
