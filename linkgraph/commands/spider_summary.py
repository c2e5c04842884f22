"""spider.py's closing summary."""

from linkgraph.commands.terminal import counted, printable
from linkgraph.crawl.options import Options
from linkgraph.crawl.report import Ending, Report

_FAILED_STARTS_SHOWN = 10
_ENDINGS = {
    Ending.BUDGET: "Reached the number of pages asked for",
    Ending.TIME_LIMIT: "Reached the time limit",
    Ending.INTERRUPTED: "Interrupted",
}


def summary(report: Report, options: Options) -> str:
    lines = [_pages(report), _links(report)]
    if options.refresh:
        lines.append(
            f"Refresh: {report.changed:,} changed, {report.unchanged:,} unchanged, "
            f"{report.stored:,} new, {report.gone:,} gone"
            + (f", {report.kept:,} kept as they were after a fault." if report.kept else ".")
        )
    lines += [
        printable(f"Could not fetch {url}: {cause}.")
        for url, cause in list(report.failed_starts.items())[:_FAILED_STARTS_SHOWN]
    ]
    return "\n".join(lines + _what_is_left(report))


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
        queued = counted(report.queued, "page")
        lines.append(
            f"{_ENDINGS[report.ending]}, with {queued} still queued. Run it again to go on."
        )
    elif report.hosts_left:
        hosts = counted(len(report.hosts_left), "host")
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
    if report.stale and not report.held_back:
        lines.append(
            f"A refresh has {counted(report.stale, 'URL')} left; --refresh goes on with it."
        )
    return lines
