"""spaudit.py: list what is wrong with the site, most important first."""

import argparse
import sys
from contextlib import AbstractContextManager
from functools import cache

from linkgraph import Kind, StoredCrawl, open_crawl
from linkgraph.api import (
    CLIENT_OPTIONS,
    DEFAULT_MAX_AGE,
    DEFAULT_MAX_DEPTH,
    DEFAULT_PATH,
    check_choice,
)
from linkgraph.commands import listing
from linkgraph.commands.bars import TerminalProgress
from linkgraph.commands.options import checked, count, new_parser, number
from linkgraph.commands.spaudit_formats import FORMATS, Verdict
from linkgraph.commands.spaudit_summary import nothing_seen, summary_of
from linkgraph.commands.spider_options import add_crawl_options, entries_of, options_of
from linkgraph.commands.terminal import (
    discard_output,
    note,
    stop_on_signals,
)
from linkgraph.errors import UsageError
from linkgraph.export import check_report_path
from linkgraph.typed import read_list, unquoted
lazy from linkgraph import Coverage, Finding
lazy from linkgraph.api.auditing import freshly_crawled

_TERMINAL_ROWS = 10
_LOGGED_ITEMS = 10
_UNFINISHED = "unfinished"
_COLUMNS = (
    "kind",
    "url",
    "rank",
    "detail",
    "anchor_text",
    "sources",
    "also",
    "places",
    "suggestion",
)


def parser() -> argparse.ArgumentParser:
    parser = new_parser("List what is wrong with a site, most important first.")
    parser.usage = "%(prog)s [URL or FOLDER ...] [options]"
    parser.epilog = f"KINDS is a list with commas of: {', '.join(Kind)}; or faults, notes, all."
    parser.set_defaults(db=None)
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
    add("--baseline", type=unquoted, metavar="OLD", help="leave out what this crawl or folder had")
    add("--external", action="store_true", help="request the off-site links too, politely")
    add(
        "--max-age",
        type=number(0),
        default=DEFAULT_MAX_AGE,
        metavar="DAYS",
        help="ask again for a good off-site link after this long (default %(default)s)",
    )
    add(
        "--max-depth",
        type=count(),
        default=DEFAULT_MAX_DEPTH,
        metavar="N",
        help="a page more than N clicks from a start URL is deep (default %(default)s)",
    )
    add("--html", type=unquoted, metavar="FILE", help="also write a report to hand to someone")
    listing.add_limit_option(parser, f"of each kind (default {_TERMINAL_ROWS} on a terminal)")
    listing.add_format_option(parser, others=FORMATS)
    add_crawl_options(parser, "crawl and audit it, keeping nothing but --db; none audits --db")
    return parser


def main(arguments: list[str]) -> int:
    options = parser().parse_intermixed_args(arguments)
    listed = [text for path in options.ignore_file for _, text in read_list(path)]
    limit = listing.row_limit(options, _TERMINAL_ROWS, only_tables=True)
    is_whole = options.all or options.format in ("csv", "json")
    # A mistake in these must not wait for the crawl.
    check_choice(
        options.only,
        options.ignore + listed,
        options.baseline,
        options.db if _crawls(options) else None,
    )
    if options.html is not None:
        check_report_path(options.html, options.db, options.baseline)
    stop_on_signals()
    with _crawl(options) as crawl:
        audit = crawl.audit(
            only=options.only,
            ignore=options.ignore + listed,
            max_depth=options.max_depth,
            baseline=options.baseline,
            external=options.external,
            max_age=options.max_age,
            limit=limit if sys.stdout.isatty() else options.limit,
            places=None if is_whole else _LOGGED_ITEMS,
            html=options.html,
            **{name: getattr(options, name) for name in CLIENT_OPTIONS if _is_given(options, name)},
        )
    failing = set[str]().union(*options.fail_on or [_failing_by_default(options)])
    summary = summary_of(audit, external=options.external, has_crawled=_crawls(options))
    kinds = [kind for kind in Kind if kind in audit.kinds]
    verdict = Verdict(audit.findings, kinds, failing, _gap(audit.coverage, failing), summary)
    try:
        _print(verdict, options.format, is_whole)
    except BrokenPipeError:
        # A reader that stops early must not turn a failed audit into a passed one.
        discard_output()
    else:
        note("\n".join(summary))
    if options.html is not None:
        note(f"Wrote the report to {options.html}. Open it in a browser.")
    return int(bool(verdict.gap or failing & audit.counts.keys()))


def _crawl(options: argparse.Namespace) -> AbstractContextManager[StoredCrawl]:
    progress, for_crawl = TerminalProgress(quiet=options.quiet), options_of(options)
    if entries := entries_of(options, for_crawl, progress):
        return freshly_crawled(entries, options.db, for_crawl, options.pages, progress)
    crawl_options = argparse.ArgumentParser()
    add_crawl_options(crawl_options, "")
    for name in vars(crawl_options.parse_args([])).keys() - {"url", "quiet", *CLIENT_OPTIONS}:
        if _is_given(options, name):
            raise UsageError(
                "An option for crawling needs a site to crawl: spaudit.py URL, or a folder. "
                "To leave findings out of a stored crawl's audit, use --ignore."
            )
    return open_crawl(options.db or DEFAULT_PATH, progress=progress)


def _is_given(options: argparse.Namespace, name: str) -> bool:
    return bool(getattr(options, name) != _defaults()[name])


@cache
def _defaults() -> dict[str, object]:
    return vars(parser().parse_args([]))


def _failing_by_default(options: argparse.Namespace) -> set[str]:
    """A crawl that this run was to finish, and could not, has not seen the site."""
    is_meant_whole = _crawls(options) and options.pages is None and options.depth is None
    return Kind.listed_in("faults") | ({_UNFINISHED} if is_meant_whole else set())


def _crawls(options: argparse.Namespace) -> bool:
    return bool(options.url or options.urls)


def _gap(coverage: Coverage, failing: set[str]) -> str | None:
    """A crawl that saw nothing has proved nothing, so it passes no test."""
    if failing and coverage.saw_nothing:
        return nothing_seen(coverage)
    if _UNFINISHED in failing and coverage.unfinished:
        return f"The crawl is unfinished ({coverage.what_is_left})."
    return None


def _print(verdict: Verdict, form: str, is_whole: bool) -> None:
    if form in FORMATS:
        sys.stdout.writelines(f"{line}\n" for line in FORMATS[form](verdict))
        sys.stdout.flush()
    elif form == listing.TABLE:
        rows = (_table_row(finding, is_whole) for finding in verdict.findings)
        listing.print_listing(_COLUMNS[:-1], rows, form, below=_COLUMNS[3:-1])
    else:
        listing.print_listing(_COLUMNS, map(_row, verdict.findings), form)


def _row(finding: Finding) -> list[object]:
    cells = {column: getattr(finding, column) for column in _COLUMNS}
    return list((cells | {"places": tuple(map(str, finding.places))}).values())


def _table_row(finding: Finding, is_whole: bool) -> list[object]:
    """A terminal shortens long lists by itself. For a log it is done here."""
    *cells, places, _ = _row(finding)
    if is_whole:
        return [*cells, places]
    if not sys.stdout.isatty():
        cells = [_shortened(cell) if isinstance(cell, tuple) else cell for cell in cells]
    # Only the best sources were read, so it is not known how many more places there are.
    shown = [*map(str, finding.places[: _items_shown()])]
    is_cut = max(len(finding.places), len(finding.also) + 1) > len(shown) or (
        len(finding.sources) > _LOGGED_ITEMS and not finding.kind.is_about_pages
    )
    return [*cells, f"places: {', '.join(shown + ['…'] * is_cut)}" if shown else None]


def _items_shown() -> int:
    return listing.LIST_ITEMS_ON_TERMINAL if sys.stdout.isatty() else _LOGGED_ITEMS


def _shortened(items: tuple[str, ...]) -> tuple[str, ...]:
    more = len(items) - _LOGGED_ITEMS
    return (*items[:_LOGGED_ITEMS], f"and {more:,} more") if more > 0 else items
