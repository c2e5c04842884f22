"""What a report shows, as JSON for linkgraph/viewer/report.

Totals are of the whole audit. Lists are cut so that the page opens quickly, and each comes with
its true length.
"""

from bisect import bisect_right
from collections import defaultdict
from collections.abc import Callable, Iterable
from dataclasses import asdict
from datetime import date
from functools import cache
from typing import NamedTuple

import numpy as np

from linkgraph.analysis.advice.plan import Plan
from linkgraph.analysis.advice.suggest import Suggestion
from linkgraph.analysis.audit.findings import FAULTS, Choice, Finding, Kind, Place
from linkgraph.analysis.audit.jobs import Job, jobs_of, pages_of, share_of, whole_rank
from linkgraph.analysis.audit.places import Files
from linkgraph.analysis.audit.report import Examination, findings_of, in_order, mended
from linkgraph.analysis.audit.survey import answers
from linkgraph.analysis.audit.whereabouts import Whereabouts
from linkgraph.analysis.graph import NOWHERE
from linkgraph.analysis.site import Site
from linkgraph.export.map_advice import Json
from linkgraph.export.report_charts import charts_of
from linkgraph.store.checks import Role, read_checks
from linkgraph.store.reading import stored_folders, web_urls
from linkgraph.store.schema import State
from linkgraph.web.urls import hostname_of, page_of

MOST_JOBS = 10_000  # of all kinds together
MOST_PAGES = 200  # of a job
MOST_PLACES = 25_000  # the pages of all jobs together, beyond the examples of each
EXAMPLES = 5  # the pages that any job keeps, and all that a template's has
# With these the reader's page can tell what every title repeats.
_TITLES_TO_COMPARE = 50


class LinkAdvice(NamedTuple):
    suggestions: list[Suggestion]
    left_out: str | None = None  # why there can be none, in words that follow "since"
    planned: Plan | None = None  # those of them that gain rank, and what they do together


class Pages:
    """The table of pages, to which all else refers by position."""

    def __init__(self, site: Site) -> None:
        self._site, self._files = site, Files(site)
        self._positions: dict[str, int] = {}
        fetched = site.by_weight(site.graph.nodes_in(State.FETCHED))
        for node in fetched[:_TITLES_TO_COMPARE].tolist():
            self.add(site.node_urls[node])

    def add(self, url: str) -> int:
        return self._positions.setdefault(url, len(self._positions))

    def rows(self, on_map: set[str]) -> list[Json]:
        site = self._site
        node_of = {url: node for node, url in enumerate(site.node_urls)}
        nodes = [node_of[url] for url in self._positions if url in node_of]
        known = {
            page.url: {
                "title": page.title,
                "depth": page.depth,
                "share": _rounded(site.weights[node_of[page.url]] / whole_rank(site)),
            }
            for page in site.pages(nodes)
        }
        return [
            {"url": url, "file": self._files.name_of(url), "onMap": url in on_map}
            | known.get(url, {})
            for url in self._positions
        ]


def report_data(
    site: Site, examined: Examination, choice: Choice, advice: LinkAdvice, on_map: set[str]
) -> Json:
    pages, totals = Pages(site), examined.totals
    # Some problems, such as a lost URL, are only found by comparing.
    present = {(problem.kind, problem.url) for problem in examined.present}
    compared = [each for each in examined.listed if (each.kind, each.url) not in present]
    jobs = jobs_of(site, in_order(site, examined.present + compared))
    new = {(each.kind, url) for each in examined.listed if examined.since for url in each.urls}
    charts = charts_of(site)
    for section in charts["sections"]:
        section["best"] = pages.add(section["best"]) if "best" in section else None
    data = {
        "date": date.today().isoformat(),
        "crawled": _day_of_crawl(site),
        "webs": web_urls(site.db),
        "madeUp": [
            folder.base_url
            for folder in stored_folders(site.db)
            if hostname_of(folder.base_url).endswith(".localhost")
        ],
        "isContentRank": site.settings.content,
        "isPersonalRank": bool(site.settings.from_ids),
        "maxDepth": choice.max_depth,
        "work": _work(site, jobs, pages, new),
        "steps": _steps(site, jobs),
        "faulty": _faulty_pages(jobs),
        "changes": _changes(site, examined, choice, pages),
        "plan": _link_plan(site, advice, pages),
        "charts": charts,
        "coverage": asdict(totals.coverage)
        | {
            "unfinished": totals.coverage.unfinished,
            "saw_nothing": totals.coverage.saw_nothing,
            "offsite_checked": totals.offsite_checked,
            "ignored": totals.ignored,
            "skipped": [kind for kind in Kind if kind not in choice.kinds],
            "skipped_faults": not choice.kinds >= FAULTS,
            "sought_orphans": bool(stored_folders(site.db)) or _has_read_sitemaps(site),
        },
    }
    return data | {"pages": pages.rows(on_map)}


def _day_of_crawl(site: Site) -> str | None:
    """Pages have no times, but what a crawl asks for once they are done has."""
    times = [check.checked_at for checks in answers(site).values() for check in checks.values()]
    return date.fromtimestamp(max(times)).isoformat() if times else None


def _has_read_sitemaps(site: Site) -> bool:
    return any(check.found.get("urls") for check in read_checks(site.db, Role.SITEMAP).values())


def _grouped[K](jobs: Iterable[Job], key: Callable[[Job], K]) -> dict[K, list[Job]]:
    groups = defaultdict(list)
    for job in jobs:
        groups[key(job)].append(job)
    return groups


def _totals(site: Site, jobs: list[Job]) -> Json:
    kind = jobs[0].problem.kind
    return {
        "kind": kind,
        "isFault": kind.is_fault,
        "isAboutPages": kind.is_about_pages,
        "jobs": len(jobs),
        "findings": sum(len(job.parts) for job in jobs),
        "pages": len(pages_of(jobs)),
        "share": _rounded(share_of(site, [part for job in jobs for part in job.parts])),
    }


def _by_importance(groups: Iterable[Json]) -> list[Json]:
    return sorted(groups, key=lambda group: (not group["isFault"], -group["share"]))


def _steps(site: Site, jobs: list[Job]) -> list[Json]:
    """Each kind is a step, and its part in the templates is another, since that is quick."""
    groups = _grouped(jobs, lambda job: (job.problem.kind, job.is_template))
    return _by_importance(
        _totals(site, group) | {"isTemplate": is_template}
        for (_, is_template), group in groups.items()
    )


def _faulty_pages(jobs: list[Job]) -> Json:
    faults = [job for job in jobs if job.problem.kind.is_fault]
    own = [job for job in faults if not job.is_template]
    grave = [job for job in own if job.problem.kind is not Kind.BROKEN_ANCHOR]
    return {"all": len(pages_of(faults)), "own": len(pages_of(own)), "grave": len(pages_of(grave))}


def _work(site: Site, jobs: list[Job], pages: Pages, new: set[tuple[Kind, str]]) -> list[Json]:
    """Each kind with its totals, and a row for each of its first jobs."""
    groups = _grouped(jobs, lambda job: job.problem.kind)
    of_a_kind = _fair_limit(list(map(len, groups.values())), MOST_JOBS)
    listed = [job for group in groups.values() for job in group[:of_a_kind]]
    rows, files = defaultdict(list), cache(Files(site).place_of)
    for most, are_templates in ((EXAMPLES, True), (_pages_for_each(listed), False)):
        some = [job for job in listed if job.is_template == are_templates]
        where = Whereabouts(site, [job.problem for job in some])
        findings = findings_of(site, where, most)
        for job, finding, texts in zip(some, findings, where.texts_by_source, strict=True):
            is_new = any((finding.kind, url) in new for url in job.problem.urls)
            rows[finding.kind].append(
                _row(site, job, finding, texts, most, pages, files) | {"isNew": is_new}
            )
    return _by_importance(
        _totals(site, group) | {"rows": sorted(rows[kind], key=lambda row: -row["share"])}
        for kind, group in groups.items()
    )


def _pages_for_each(jobs: list[Job]) -> int:
    beyond = [max(len(job.problem.to_edit) - EXAMPLES, 0) for job in jobs if not job.is_template]
    return min(EXAMPLES + _fair_limit(beyond, MOST_PLACES), MOST_PAGES)


def _fair_limit(lengths: list[int], room: int) -> int:
    """The greatest length at which lists can be cut, so that only the longest lose anything."""
    sizes = np.array(lengths)
    return bisect_right(range(room + 1), room, key=lambda most: int(sizes.clip(max=most).sum())) - 1


def _row(
    site: Site,
    job: Job,
    finding: Finding,
    texts: dict[int, tuple[str, ...]],
    most: int,
    pages: Pages,
    files: Callable[[str], list[Place]],
) -> Json:
    to_edit = job.problem.urls if finding.kind.is_about_pages else finding.sources
    if not len(job.problem.to_edit):  # as for a lost URL, which a redirect mends
        to_edit = job.problem.referrers
    lines = defaultdict[str, list[int]](list)
    for file, line in finding.places:
        lines[file] += [line] if line else []
    is_a_link = len(job.problem.to_edit) > 0 and not finding.kind.is_about_pages
    words = {finding.sources[place]: each for place, each in texts.items() if is_a_link}
    node = site.node_at(page_of(finding.url))
    if node == NOWHERE and len(job.problem.to_edit):  # as for an image, which the map does not have
        node = int(site.by_weight(job.problem.to_edit)[0])
    return {
        "url": finding.url,
        "page": None if node == NOWHERE else pages.add(site.node_urls[node]),
        "detail": job.problem.detail,
        "words": finding.anchor_text if is_a_link else (),
        "suggestion": finding.suggestion,
        "addresses": len(job.problem.urls),
        "isTemplate": job.is_template,
        "share": _rounded(job.share),
        "reach": len(job.problem.to_edit),  # with a style sheet, that is all the pages that load it
        "edits": len(to_edit),
        # Each page to edit is followed by its lines, and by the words of its link if it was read.
        "where": [
            [
                pages.add(url),
                [line for file, _ in files(url) for line in lines[file]],
                words.get(url, ()),
            ]
            for url in to_edit[:most]
        ],
    }


def _changes(site: Site, examined: Examination, choice: Choice, pages: Pages) -> Json | None:
    since, then = examined.since, examined.totals.baseline_coverage
    if not (since and then):
        return None
    gone = jobs_of(since.baseline, mended(since, choice))
    old_pages = Pages(since.baseline)
    return {
        "new": _work(site, jobs_of(site, examined.listed), pages, set()),
        "mended": _work(since.baseline, gone, old_pages, set()),
        "oldPages": old_pages.rows(set()),
        "known": examined.totals.known,
        "isPartial": then.unfinished
        or bool(then.without_html)
        or then.unchecked > examined.totals.coverage.unchecked,
    }


def _link_plan(site: Site, advice: LinkAdvice, pages: Pages) -> Json:
    links = [
        {
            "source": pages.add(each.source),
            "target": pages.add(each.target),
            "href": each.href,
            "words": each.words,
            "sentence": each.sentence,
            "before": each.before,
            "after": each.after,
            "confidence": each.confidence,
        }
        for each in advice.suggestions
    ]
    together = None
    if (planned := advice.planned) and planned.links:
        is_page = site.graph.in_state(State.FETCHED)  # what a broken link loses is no loss
        losers = [each for each in planned.losers if is_page[site.node_at(each.url)]]
        together = {
            "links": len(planned.links),
            "pages": len(planned.targets),
            "before": planned.before,
            "after": planned.after,
            "losers": [[pages.add(url), before, after] for url, before, after in losers],
        }
    return {"links": links, "together": together, "leftOut": advice.left_out}


def _rounded(number: float) -> float:
    return float(f"{number:.4g}")
