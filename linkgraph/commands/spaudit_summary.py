"""What an audit found, and what it could not see, in words."""

from __future__ import annotations

from collections.abc import Iterator
from typing import TYPE_CHECKING

from linkgraph.analysis.audit.kinds import FAULTS, Kind
from linkgraph.commands.terminal import counted

if TYPE_CHECKING:
    from linkgraph.analysis.audit.coverage import Coverage
    from linkgraph.analysis.audit.report import Audit


def summary(audit: Audit, external: bool) -> str:
    return "\n".join([*_found(audit), *_left_out(audit), *_unseen(audit, external)])


def what_is_unfinished(coverage: Coverage) -> str:
    parts = [
        f"{counted(coverage.queued, 'URL')} still queued" if coverage.queued else "",
        f"{counted(coverage.stale, 'URL')} left to refresh" if coverage.stale else "",
        "" if coverage.fetched else "no page fetched",
    ]
    return ", ".join(filter(None, parts))


def _found(audit: Audit) -> Iterator[str]:
    new = "new " if audit.baseline_coverage else ""
    pages = counted(audit.coverage.fetched, "page")
    where = f" in the {pages} fetched so far" if audit.coverage.unfinished else f" in {pages}"
    faults = [kind for kind in Kind if kind in FAULTS and kind in audit.counts]
    notes = [kind for kind in Kind if kind not in FAULTS and kind in audit.counts]
    if not audit.coverage.fetched:
        yield "The crawl has fetched no page, so there is nothing to pass."
    elif not faults:
        skipped = ", ".join(kind for kind in Kind if kind in FAULTS - audit.kinds)
        yield f"No {new}faults found{where}{f' (not looked for: {skipped})' if skipped else ''}."
    for kinds, noun, place in ((faults, "fault", where), (notes, "note", "")):
        if total := sum(audit.counts[kind] for kind in kinds):
            each = ", ".join(f"{audit.counts[kind]:,} {kind}" for kind in kinds)
            yield f"{counted(total, new + noun)}{place}: {each}."


def _left_out(audit: Audit) -> Iterator[str]:
    if hidden := audit.counts.total() - len(audit.findings):
        yield f"{counted(hidden, 'finding')} not shown. Use --all, --limit N or --only KIND."
    if audit.known:
        yield f"Left out {counted(audit.known, 'finding')} that the baseline has too."
    if audit.ignored:
        yield f"Ignored {counted(audit.ignored, 'finding')} by URL."


def _unseen(audit: Audit, external: bool) -> Iterator[str]:
    coverage, baseline = audit.coverage, audit.baseline_coverage
    if coverage.unfinished:
        yield (
            f"The crawl is unfinished ({what_is_unfinished(coverage)}), so faults may be missing "
            "and orphans may yet be linked to. Run spider.py to go on."
        )
    if coverage.without_html:
        yield (
            f"No HTML is stored for {counted(coverage.without_html, 'page')} (--no-html), so "
            "anchors, anchor text, noindex and canonical were not checked there. "
            "Run spider.py --refresh to store it."
        )
    if baseline and (baseline.unfinished or baseline.without_html):
        lack = "is unfinished" if baseline.unfinished else "has no HTML (--no-html)"
        yield f"The baseline {lack}, so a finding that it could not see counts as new."
    if coverage.passing:
        yield (
            f"{counted(coverage.passing, 'URL')} failed in a way that may pass. "
            "spider.py --retry-errors tries again."
        )
    offsite = coverage.offsite - audit.offsite_checked
    reasons = [
        (coverage.blocked, "URL", "blocked by robots.txt"),
        (coverage.left_out, "URL", "left out by an exclusion or limit"),
        (offsite, "off-site URL", "(ignored or old)" if external else "(see --external)"),
    ]
    if unchecked := [f"{counted(number, noun)} {why}" for number, noun, why in reasons if number]:
        yield f"Not checked: {', '.join(unchecked)}."
    if external:
        yield f"Checked {counted(audit.offsite_checked, 'off-site URL')}."
