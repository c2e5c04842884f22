"""spider.py: crawl, filling Pages and Links."""

from collections.abc import Callable
from contextlib import AbstractContextManager, ExitStack
from functools import partial
from pathlib import Path

from linkgraph.commands.bars import TerminalProgress
from linkgraph.commands.spider_options import entries_of, options_of, parser, read_budget
from linkgraph.commands.terminal import (
    ask,
    counted,
    note,
    printable,
    stop_on_signals,
    traps_in_words,
)
from linkgraph.crawl.entries import Entry, read_entry
from linkgraph.crawl.options import Budget, Options
from linkgraph.crawl.report import Ending, Report, StoredPage
from linkgraph.errors import UsageError
lazy from linkgraph.api.crawling import crawling
lazy from linkgraph.crawl.loop import Crawl

_INTERRUPTED = 130
_FAILED_STARTS_SHOWN = 10
_ENDINGS = {
    Ending.BUDGET: "Reached the number of pages asked for",
    Ending.TIME_LIMIT: "Reached the time limit",
    Ending.INTERRUPTED: "Interrupted",
}


def main(arguments: list[str]) -> int:
    given = parser().parse_intermixed_args(arguments)
    stop_on_signals()
    options = options_of(given)
    progress = TerminalProgress(quiet=given.quiet)
    entries = entries_of(given, options, progress)
    if not arguments:
        entries = ask("Enter web url or enter: ", _first_answer)

    def show(pages: list[StoredPage]) -> None:
        if given.quiet:
            return
        if lines := [f"{page.id} {printable(page.url)}" for page in pages if not page.error]:
            progress.result("\n".join(lines))
        if lines := [f"Failed: {page.url}: {page.error}" for page in pages if page.error]:
            progress.note("\n".join(map(printable, lines)))

    open_crawl = partial(crawling, entries, given.db, options, progress, show)
    if not arguments:
        return _ask_for_pages(open_crawl, options)
    with open_crawl() as crawl:
        return _status(_run(crawl, given.pages, options, quiet=given.quiet))


def _ask_for_pages(
    open_crawl: Callable[[], AbstractContextManager[Crawl]], options: Options
) -> int:
    status, had_trouble = 0, False
    with ExitStack() as stack:
        crawl = stack.enter_context(open_crawl())
        while status != _INTERRUPTED and (budget := ask("How many pages:", _pages_answer)):
            if had_trouble:  # try the failed starts and the hosts that were left afresh
                stack.close()
                crawl = stack.enter_context(open_crawl())
            report = _run(crawl, budget, options)
            status, had_trouble = (
                _status(report),
                bool(report.failed_starts or report.hosts_given_up),
            )
    return status


def _pages_answer(answer: str) -> Budget | None:
    return read_budget(answer) if answer else None


def _first_answer(answer: str) -> list[Entry]:
    if answer:
        return [read_entry(answer)]
    if not Path(parser().get_default("db")).exists():
        raise UsageError("There is no crawl here to go on with. Type a URL, such as example.com.")
    return []


def _run(crawl: Crawl, budget: Budget | None, options: Options, *, quiet: bool = False) -> Report:
    if budget and not budget.more and crawl.fetched >= budget.pages and not options.refresh:
        note(
            f"The database already holds {counted(crawl.fetched, 'page')}, and {budget.pages} is "
            f"the total to stop at. Ask for +{budget.pages or 'N'} to fetch that many more."
        )
    report = crawl.run(budget)
    note(_summary(report, options, quiet))
    return report


def _status(report: Report) -> int:
    if report.ending is Ending.INTERRUPTED:
        return _INTERRUPTED
    return 1 if _got_nowhere(report) or report.held_back else 0


def _got_nowhere(report: Report) -> bool:
    return bool(report.failed_starts) and not (report.any_start_fetched or report.stored)


def _summary(report: Report, options: Options, quiet: bool) -> str:
    lines = [_pages(report), _links(report)]
    if report.assets:
        lines.append(f"Assets: {report.assets:,} checked, {report.assets_failed:,} failed.")
    if options.refresh:
        lines.append(
            f"Refresh: {report.changed:,} changed, {report.unchanged:,} unchanged, "
            f"{report.stored:,} new, {report.gone:,} gone"
            + (f", {report.kept:,} kept as they were after a fault." if report.kept else ".")
        )
    return "\n".join(lines + _failed_starts(report, quiet) + _what_is_left(report))


def _failed_starts(report: Report, quiet: bool) -> list[str]:
    """A quiet run only counts them, unless they are why it has failed."""
    failed = list(report.failed_starts.items())
    shown = 0 if quiet and not _got_nowhere(report) else _FAILED_STARTS_SHOWN
    lines = [printable(f"Could not fetch {url}: {cause}.") for url, cause in failed[:shown]]
    if len(failed) > shown:
        starts = counted(len(failed), "start URL")
        lines.append(f"{starts} led to no HTML page. spquery.py redirects --starts says why.")
    return lines


def _pages(report: Report) -> str:
    blocked = f", {report.blocked:,} blocked by robots.txt" if report.blocked else ""
    return (
        f"Pages: {report.fetched:,} fetched ({report.stored:,} now, in {report.seconds:.1f} s), "
        f"{report.queued:,} queued, {report.failed:,} failed{blocked}."
    )


def _links(report: Report) -> str:
    rejected = report.links_rejected
    reasons = ", ".join(f"{count:,} {reason}" for reason, count in rejected.most_common())
    return (
        f"Links: {report.links_seen:,} seen, {report.links_distinct:,} distinct, "
        f"{rejected.total():,} rejected" + (f" ({reasons})." if reasons else ".")
    )


def _what_is_left(report: Report) -> list[str]:
    lines = []
    if report.ending is not Ending.FINISHED:
        left = f"{counted(report.queued, 'page')} still queued"
        left = left if report.queued or report.stale else "assets still to check"
        lines.append(f"{_ENDINGS[report.ending]}, with {left}. Run it again to go on.")
    if report.hosts_given_up:
        hosts = counted(len(report.hosts_given_up), "host")
        lines.append(f"The crawl is unfinished: {hosts} had to be left. Run the same again later.")
    if report.too_deep:
        lines.append(
            f"--depth holds back {counted(report.too_deep, 'page')}; --forget depth lifts it."
        )
    if actions := report.links_that_act:
        lines.append(
            f"Not followed: {counted(actions, 'link')} that would log out, delete or the like. "
            "--allow TEXT follows those that contain TEXT."
        )
    lines += traps_in_words(report.traps)
    if report.stale and not report.held_back:
        lines.append(
            f"A refresh has {counted(report.stale, 'URL')} left; --refresh goes on with it."
        )
    return lines
