"""The audit: run the checks, drop what is ignored or known, and list the rest by importance."""

from collections import Counter, defaultdict
from collections.abc import Callable, Iterable, Iterator, Mapping
from dataclasses import dataclass

from linkgraph.analysis.audit.choice import Choice
from linkgraph.analysis.audit.coverage import Coverage, coverage_of
from linkgraph.analysis.audit.fragments import broken_anchors
from linkgraph.analysis.audit.kinds import FAULTS, Kind
from linkgraph.analysis.audit.links import failed_links, redirected_links
from linkgraph.analysis.audit.matching import Renaming, renaming_between
from linkgraph.analysis.audit.offsite import Answer, failed_offsite_links, offsite_links
from linkgraph.analysis.audit.pages import badly_placed, duplicates, wasted_rank
from linkgraph.analysis.audit.problems import SITE_WIDE, Problem, fold_repeats
from linkgraph.analysis.audit.site import Site
from linkgraph.analysis.audit.texts import anchor_texts
from linkgraph.store.schema import State
from linkgraph.web.urls import UrlPatterns

Checker = Callable[[list[str]], Mapping[str, Answer]]


@dataclass(frozen=True, slots=True)
class Finding:
    """One thing to mend."""

    kind: Kind
    url: str
    detail: str
    rank: float  # of the pages to edit, added up
    anchor_text: tuple[str, ...]
    sources: tuple[str, ...]  # every page that links there, best first
    also: tuple[str, ...]  # the other URLs of a duplicate or of a site-wide repeat

    @property
    def is_fault(self) -> bool:
        return self.kind in FAULTS


@dataclass(frozen=True)
class Audit:
    findings: list[Finding]  # faults and then notes, each by rank
    kinds: frozenset[Kind]  # those looked for
    counts: Counter[Kind]  # before any limit
    ignored: int
    known: int  # left out because the baseline has them too
    offsite_checked: int
    coverage: Coverage
    baseline_coverage: Coverage | None


def audit(site: Site, choice: Choice, baseline: Site | None, check: Checker | None) -> Audit:
    """`check`, if given, requests off-site URLs."""
    ignored = UrlPatterns(choice.ignored_urls)
    found = list(_problems(site, choice))
    offsite = offsite_links(site) if check else {}
    # How a link fared in the baseline is not stored, so only a link that is new can be a new fault.
    seen_before = offsite_links(baseline) if check and baseline else {}
    urls = [url for url in offsite if url not in ignored and url not in seen_before]
    if check:
        failed = failed_offsite_links(offsite, check(urls))
        found += [problem for problem in failed if problem.kind in choice.kinds]

    wanted = [problem for problem in found if not all(url in ignored for url in problem.urls)]
    new = wanted
    if baseline:
        new = _not_among(_problems(baseline, choice), wanted, renaming_between(baseline, site))
    listed = in_order(site, new)
    return Audit(
        findings=_findings(site, _first_of_each_kind(listed, choice.limit)),
        kinds=choice.kinds,
        counts=Counter(problem.kind for problem in listed),
        ignored=_count_without(found, wanted),
        known=_count_without(wanted, new),
        offsite_checked=len(urls),
        coverage=coverage_of(site),
        baseline_coverage=coverage_of(baseline) if baseline else None,
    )


def in_order(site: Site, problems: list[Problem]) -> list[Problem]:
    """Most important first, with each site-wide repeat as one under its best page's URL."""
    repeats = _by_importance(site, [problem for problem in problems if problem.repeat])
    singles = [problem for problem in problems if not problem.repeat]
    return _by_importance(site, singles + fold_repeats(repeats))


def _problems(site: Site, choice: Choice) -> Iterator[Problem]:
    """Checks that read HTML run only if their kinds are wanted."""
    checks = [failed_links(site), redirected_links(site), badly_placed(site, choice.max_depth)]
    if Kind.BROKEN_ANCHOR in choice.kinds:
        checks.append(broken_anchors(site, site.nodes_in(State.FETCHED).tolist()))
    if choice.kinds & {Kind.NOINDEX, Kind.CANONICAL_ELSEWHERE}:
        checks.append(wasted_rank(site))
    if choice.kinds & {Kind.DUPLICATE_PAGE, Kind.DUPLICATE_TITLE}:
        checks.append(duplicates(site))
    return (problem for check in checks for problem in check if problem.kind in choice.kinds)


def _not_among(old: Iterable[Problem], new: list[Problem], renaming: Renaming) -> list[Problem]:
    """A new page that shares an old site-wide problem has no problem of its own."""
    urls = defaultdict[Kind, set[str]](set)
    repeats = Counter[tuple[Kind, str | None]]()
    for problem in old:
        urls[problem.kind].update(map(renaming.forward, problem.urls))
        repeats[problem.kind, problem.repeat] += problem.repeat is not None
    return [
        problem
        for problem in new
        if not urls[problem.kind].issuperset(problem.urls)
        and repeats[problem.kind, problem.repeat] < SITE_WIDE
    ]


def _count_without(before: list[Problem], after: list[Problem]) -> int:
    """How many findings were dropped between the two lists."""
    return len(fold_repeats(set(before).difference(after))) if len(after) < len(before) else 0


def _importance(site: Site, problem: Problem) -> float:
    return round(float(site.ranks[problem.weighed].sum()), 6)


def _by_importance(site: Site, problems: list[Problem]) -> list[Problem]:
    return sorted(
        problems, key=lambda each: (each.kind not in FAULTS, -_importance(site, each), each.url)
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
            tuple(site.node_urls[node] for node in site.best_first(problem.sources).tolist()),
            problem.also,
        )
        for problem, texts in zip(problems, anchor_texts(site, problems), strict=True)
    ]
