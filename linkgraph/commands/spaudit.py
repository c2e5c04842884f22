"""spaudit.py: list what is wrong with the site, most important first."""

from __future__ import annotations

import argparse
import sys
from collections.abc import Iterator
from typing import TYPE_CHECKING

from linkgraph import Kind, open_crawl
from linkgraph.api import DEFAULT_MAX_DEPTH
from linkgraph.commands import listing
from linkgraph.commands.bars import TerminalProgress
from linkgraph.commands.options import checked, count, new_parser
from linkgraph.commands.terminal import counted, discard_output, note, traps_in_words
from linkgraph.typed import read_list

if TYPE_CHECKING:
    from linkgraph import Audit, Finding

_TERMINAL_ROWS = 10
_LOGGED_ITEMS = 10
_UNFINISHED = "unfinished"
_COLUMNS = ("kind", "url", "rank", "detail", "anchor_text", "sources", "also")


def parser() -> argparse.ArgumentParser:
    parser = new_parser("List what is wrong with the crawled site, most important first.")
    parser.epilog = f"KINDS is a list with commas of: {', '.join(Kind)}; or faults, notes, all."
    add = parser.add_argument
    add(
        "--fail-on",
        action="append",
        type=checked(lambda text: Kind.listed_in(text, [_UNFINISHED])),
        metavar="KINDS",
        help=f"what makes the exit status 1; also `{_UNFINISHED}` or `none` (default faults)",
    )
    add(
        "--ignore",
        action="append",
        default=[],
        metavar="TEXT",
        help="leave out a kind, or URLs that contain TEXT, where * is a wildcard; repeatable",
    )
    add("--ignore-file", action="append", default=[], metavar="FILE", help="one TEXT a line")
    add("--only", action="append", default=[], metavar="KINDS", help="look for nothing else")
    add("--baseline", metavar="OLD.sqlite", help="leave out what an earlier crawl had too")
    add("--external", action="store_true", help="request the off-site links too, politely")
    add(
        "--max-depth",
        type=count(),
        default=DEFAULT_MAX_DEPTH,
        metavar="N",
        help="a page more than N clicks from a start URL is deep (default %(default)s)",
    )
    listing.add_limit_option(parser, f"of each kind (default {_TERMINAL_ROWS} on a terminal)")
    listing.add_format_option(parser)
    return parser


def main(arguments: list[str]) -> int:
    options = parser().parse_args(arguments)
    listed = [text for path in options.ignore_file for _, text in read_list(path)]
    limit = listing.row_limit(options, _TERMINAL_ROWS, only_tables=True)
    with open_crawl(options.db, progress=TerminalProgress()) as crawl:
        audit = crawl.audit(
            only=options.only,
            ignore=options.ignore + listed,
            max_depth=options.max_depth,
            baseline=options.baseline,
            external=options.external,
            limit=limit if sys.stdout.isatty() else options.limit,
        )
    brief = options.format == listing.TABLE and not (options.all or sys.stdout.isatty())
    rows = (_row(finding, brief) for finding in audit.findings)
    try:
        listing.print_listing(_COLUMNS, rows, options.format, below=_COLUMNS[3:])
    except BrokenPipeError:
        # A reader that stops early must not turn a failed audit into a passed one.
        discard_output()
    else:
        note("\n".join([*_found(audit), *_left_out(audit), *_unseen(audit, options.external)]))
    return int(_fails(audit, set().union(*options.fail_on or [Kind.listed_in("faults")])))


def _fails(audit: Audit, fail_on: set[str]) -> bool:
    """A crawl that fetched nothing has proved nothing, so it passes no test."""
    if fail_on and not audit.coverage.fetched:
        return True
    return bool(fail_on & audit.counts.keys()) or (
        _UNFINISHED in fail_on and audit.coverage.unfinished
    )


def _row(finding: Finding, brief: bool) -> list[object]:
    """A terminal shortens long lists by itself; `brief` does so for a log."""
    cells = (getattr(finding, column) for column in _COLUMNS)
    return [_shortened(cell) if brief and isinstance(cell, tuple) else cell for cell in cells]


def _shortened(items: tuple[str, ...]) -> tuple[str, ...]:
    more = len(items) - _LOGGED_ITEMS
    return (*items[:_LOGGED_ITEMS], f"and {more:,} more") if more > 0 else items


def _found(audit: Audit) -> Iterator[str]:
    new = "new " if audit.baseline_coverage else ""
    pages = counted(audit.coverage.fetched, "page")
    where = f" in the {pages} fetched so far" if audit.coverage.unfinished else f" in {pages}"
    faults = [kind for kind in Kind if kind.is_fault and kind in audit.counts]
    notes = [kind for kind in Kind if not kind.is_fault and kind in audit.counts]
    if not audit.coverage.fetched:
        yield "The crawl has fetched no page, so there is nothing to pass."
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


def _unseen(audit: Audit, external: bool) -> Iterator[str]:
    coverage, baseline = audit.coverage, audit.baseline_coverage
    if coverage.unfinished:
        yield (
            f"The crawl is unfinished ({coverage.what_is_left}), so faults may be missing "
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
    yield from traps_in_words(coverage.traps)
    if external:
        yield f"Checked {counted(audit.offsite_checked, 'off-site URL')}."
