"""An audit in a few sentences: what it found, what it left out, and what it could not see."""

from collections.abc import Iterator

from linkgraph import Audit, Coverage, Kind
from linkgraph.commands.terminal import counted, traps_in_words


def summary_of(audit: Audit, *, external: bool, has_crawled: bool) -> list[str]:
    """`has_crawled` means that there may be no database for spider.py to go on with."""
    return [*_found(audit), *_left_out(audit), *_unseen(audit, external, has_crawled)]


def nothing_seen(coverage: Coverage) -> str:
    if not coverage.is_blind:
        return "The crawl has fetched no page, so there is nothing to pass."
    return (
        "The start page is empty and has no links, so there is nothing to pass. "
        "If scripts fill it, crawl with --render."
    )


def _found(audit: Audit) -> Iterator[str]:
    new = "new " if audit.baseline_coverage else ""
    pages = counted(audit.coverage.fetched, "page")
    where = f" in the {pages} fetched so far" if audit.coverage.unfinished else f" in {pages}"
    faults = [kind for kind in Kind if kind.is_fault and kind in audit.counts]
    notes = [kind for kind in Kind if not kind.is_fault and kind in audit.counts]
    if audit.coverage.saw_nothing:
        yield nothing_seen(audit.coverage)
    elif not faults:
        skipped = ", ".join(kind for kind in Kind if kind.is_fault and kind not in audit.kinds)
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


def _unseen(audit: Audit, external: bool, has_crawled: bool) -> Iterator[str]:
    coverage, baseline = audit.coverage, audit.baseline_coverage
    if coverage.unfinished:
        advice = "" if has_crawled else " Run spider.py to go on."
        yield (
            f"The crawl is unfinished ({coverage.what_is_left}), so faults may be missing "
            f"and orphans may yet be linked to.{advice}"
        )
    if coverage.without_html:
        yield (
            f"No HTML is stored for {counted(coverage.without_html, 'page')} (--no-html), so "
            "assets, anchors, anchor text, noindex and canonical were not checked there. "
            "Run spider.py --refresh to store it."
        )
    if coverage.shells and not coverage.is_blind:
        yield (
            f"Until scripts run there is nothing on {counted(coverage.shells, 'page')}, so no link "
            "was seen there. --render runs them."
        )
    for origin in coverage.catch_alls:
        yield (
            f"{origin} answers a made-up path as it would a real one, so a link to a missing page "
            "there cannot be told from a good one."
        )
    if baseline:
        lacks = {
            "is unfinished": baseline.unfinished,
            "has no HTML (--no-html)": baseline.without_html,
            "has unchecked assets": baseline.unchecked > coverage.unchecked,
        }
        if lack := next(filter(lacks.get, lacks), None):
            yield f"The baseline {lack}, so a finding that it could not see counts as new."
    if coverage.passing:
        advice = "" if has_crawled else " spider.py --retry-errors tries again."
        yield f"{counted(coverage.passing, 'URL')} failed in a way that may pass.{advice}"
    offsite = coverage.offsite - audit.offsite_checked
    reasons = [
        (coverage.blocked, "URL", "blocked by robots.txt"),
        (coverage.left_out, "URL", "left out by an exclusion or limit"),
        (coverage.unchecked, "asset", "(excluded, blocked, or left for a run of spider.py)"),
        (offsite, "off-site URL", "(ignored, excluded or old)" if external else "(see --external)"),
    ]
    if unchecked := [f"{counted(number, noun)} {why}" for number, noun, why in reasons if number]:
        yield f"Not checked: {', '.join(unchecked)}."
    yield from traps_in_words(coverage.traps)
    if external:
        yield f"Checked {counted(audit.offsite_checked, 'off-site URL')}."
