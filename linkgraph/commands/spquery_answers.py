"""spquery.py: a function for each command, which asks the API and prints the answer."""

import math
import sys
import textwrap
from argparse import Namespace
from collections import Counter
from collections.abc import Iterable, Iterator, Sequence
from contextlib import closing
from itertools import groupby, islice
from operator import attrgetter

from linkgraph.commands.listing import (
    TABLE,
    Highlighted,
    Row,
    bold,
    percent,
    print_listing,
    row_limit,
)
from linkgraph.commands.terminal import counted, note, printable
from linkgraph.errors import LinkgraphError, UsageError
from linkgraph.typed import phrases_in, unquoted
lazy from linkgraph import (
    Diff,
    Effect,
    Explanation,
    Neighbourhood,
    Page,
    Shift,
    StoredCrawl,
    Suggestion,
)

Record = dict[str, object]

ROWS = 10
PAGE_ROWS = 25
EXPLAIN_ROWS = 20
_BAR_WIDTH = 40
_CHARTED = ("pages by depth", "pages by incoming links")
_PAGE_FIELDS = ("id", "url", "title", "state", "rank", "depth", "incoming", "outgoing")


def stats(crawl: StoredCrawl, options: Namespace) -> None:
    if options.format != TABLE:
        print_listing(("section", "name", "count"), crawl.stats(), options.format)
        return
    block = "█" if sys.stdout.encoding.lower().startswith("utf") else "#"
    for section, group in groupby(crawl.stats(), key=lambda count: count.section):
        counts = {name: number for _, name, number in group}
        scale = _BAR_WIDTH / max(1, *counts.values()) if section in _CHARTED else 0
        bars = [(name, count, block * math.ceil(count * scale)) for name, count in counts.items()]
        print_listing((section.capitalize(), "", ""), bars, TABLE)
        print()


def page(crawl: StoredCrawl, options: Namespace) -> None:
    limit = row_limit(options, PAGE_ROWS, only_tables=True)
    found = crawl.neighbours(options.page, limit=limit)
    incoming, outgoing = (
        [_page_record(relation, link.page) | link._asdict() for link in links]
        for relation, links in (("in", found.links_in), ("out", found.links_out))
    )
    rejected = [
        link._asdict() | {"relation": "rejected", "state": link.reason}
        for link in found.rejected[:limit]
    ]
    if options.format == TABLE:
        _print_page(found)
        _print_links("Links in", "rank", incoming, found.page.incoming)
        _print_links("Links out", "rank", outgoing, found.page.outgoing)
        if rejected:
            _print_links("Links not followed", "state", rejected, len(found.rejected))
    else:
        records = [_page_record("page", found.page), *incoming, *outgoing, *rejected]
        _print_records(("relation", *_PAGE_FIELDS, "anchor_text", "place"), records, options.format)
    _note_if_unranked(crawl)
    if found.without_html:
        note("Pages crawled with --no-html have no anchor text to show.")


def _page_record(relation: str, page: Page) -> Record:
    return {name: getattr(page, name) for name in _PAGE_FIELDS} | {"relation": relation}


def _print_page(found: Neighbourhood) -> None:
    page = found.page
    print(bold(printable(page.url)))
    facts = {
        "id": page.id,
        "title": page.title,
        "state": ", ".join(str(part) for part in (page.state, page.status, page.error) if part),
        "rank": f"{page.rank:.6f} (position {found.position:,} of {found.pages:,})",
        "depth": "no path from a start URL" if page.depth is None else page.depth,
    }
    for name, value in facts.items():
        if value is not None:
            print(f"{name:<6} {printable(str(value))}")


def _print_links(heading: str, first_column: str, records: list[Record], total: int) -> None:
    more = f" (the first {len(records):,}; --all lists the rest)" if len(records) < total else ""
    print(f"\n{heading}: {total:,}{more}")
    _print_records((first_column, "url", "place", "anchor_text"), records, TABLE)


def path(crawl: StoredCrawl, options: Namespace) -> None:
    steps = crawl.path(options.start, options.goal)
    print_listing(("clicks", "url", "title", "anchor_text"), steps, options.format)
    if not steps:
        start, goal = crawl.page(options.start).url, crawl.page(options.goal).url
        advice = "Run spquery.py suggest to find a page to link from."
        if queued := sum(1 for _ in crawl.pages(state="queued")):
            advice = (
                f"The crawl has {counted(queued, 'page')} still queued; spider.py may find one."
            )
        raise LinkgraphError(f"No path of links leads from {start} to {goal}. {advice}")


def search(crawl: StoredCrawl, options: Namespace) -> None:
    text = " ".join(options.words)
    total, hits, missing = crawl.search(text, limit=row_limit(options, ROWS))
    rows = ((hit.score, hit.url, hit.title, Highlighted(hit.snippet, hit.words)) for hit in hits)
    shown = print_listing(
        ("score", "url", "title", "snippet"), rows, options.format, below=["snippet"]
    )
    if total:
        more = f"; these are the best {shown:,}, and --limit N lists more" if shown < total else ""
        note(f"Found {counted(total, 'page')}{more}.")
        _note_if_unranked(crawl)
    elif missing:
        note(f"No page has {' or '.join(map(repr, missing))}. Try other words.")
    elif any(map(str.isalnum, text)):
        note("No one page has all of those words. Try fewer.")
    else:
        note("There is no word to search for. Give one or more.")


def select(crawl: StoredCrawl, options: Namespace) -> None:
    with closing(crawl.select(unquoted(options.css), attr=options.attr)) as found:
        rows: Iterable[Row] = islice(found, options.limit)
        if sys.stdout.isatty():
            rows = list(rows)  # or they would be printed through the progress bar
            found.close()
        total = print_listing(("url", "value"), rows, options.format)
    note(f"Found {counted(total, 'element')}.")


def redirects(crawl: StoredCrawl, options: Namespace) -> None:
    found = crawl.redirects(starts=options.starts)
    columns = ["url", "status", "hops", "end", "final_status", "arrival"]
    columns += ["cause"] if options.format == TABLE else ["via", "cause", "is_start"]
    print_listing(columns, map(attrgetter(*columns), found), options.format, below=["cause"])
    arrivals = Counter(each.arrival for each in found).most_common()
    each = ", ".join(f"{number:,} {arrival}" for arrival, number in arrivals)
    note(f"{counted(len(found), 'URL')}{': ' * bool(each)}{each}.")


def sql(crawl: StoredCrawl, options: Namespace) -> None:
    columns, rows = crawl.sql(options.query)
    note(f"{counted(print_listing(columns, rows, options.format), 'row')}.")


def explain(crawl: StoredCrawl, options: Namespace) -> None:
    parts = crawl.explain(options.page, limit=row_limit(options, EXPLAIN_ROWS, only_tables=True))
    terms: list[tuple[float, str, Row]] = [(link[0], "link", link[1:]) for link in parts.shares]
    no_source = (None, None, None)
    if parts.more_links:
        terms.append((parts.from_more_links, counted(parts.more_links, "more link"), no_source))
    terms.append((parts.base, "base", no_source))
    if parts.dead_ends:
        terms.append((parts.from_dead_ends, "dead ends", no_source))
    rows = [(share, percent(share, parts.rank), kind, *source) for share, kind, source in terms]
    if options.format == TABLE:
        place = f"position {parts.position:,} of {parts.pages:,}"
        print(bold(f"{printable(parts.url)} has rank {parts.rank:.6f}, {place}."))
        print(textwrap.fill(_lesson(parts), 80), end="\n\n")
        rows.append((parts.rank, percent(1, 1), "total", *no_source))
    columns = ("share", "percent", "kind", "source_rank", "source_links", "source")
    print_listing(columns, rows, options.format)


def _lesson(parts: Explanation) -> str:
    """The sum in words, worked through with this page's own numbers."""
    damping = parts.damping
    landing = "a page named with --from" if parts.personalised else "any page"
    text = (
        f"Picture a surfer who follows a random link {100 * damping:g}% of the time, and otherwise "
        f"jumps to {landing}. A page's rank is how often the surfer is on it; the average is 1. "
        f"So each page passes on {damping:g} of its rank, split evenly among its links"
    )
    if parts.shares:
        share, rank, links, _ = parts.shares[0]
        text += f": the first row is {damping:g} x {rank:.6f} / {links} = {share:.6f}."
    else:
        text += ", but no link that counts leads here."
    text += " The base is what the jumps bring"
    text += " to this page." if parts.personalised else ", the same for every page."
    if parts.dead_ends:
        text += (
            " From a dead end, a page with no known links, the surfer always jumps; "
            f"this crawl has {parts.dead_ends:,}."
        )
    return text


def whatif(crawl: StoredCrawl, options: Namespace) -> None:
    limit = row_limit(options, ROWS, only_tables=True)
    pages, gain, lose, unreachable, deeper = crawl.whatif(
        options.plan, add=options.add, remove=options.remove, drop=options.drop, limit=limit
    )
    if options.format == TABLE:
        narrow = ("before", "after", "percent", "position", "url", "effect")
        print_listing(narrow, map(_narrowed, pages), TABLE)
    else:
        columns = ("url", "before", "after", "percent", "position_before", "position_after")
        records = (
            page._asdict() | {"percent": percent(page.change, page.before)} for page in pages
        )
        _print_records((*columns, "depth_before", "depth_after", "effect"), records, options.format)
    note(
        f"Pages that gain: {gain:,}; lose: {lose:,}; "
        f"become unreachable: {unreachable:,}; lie deeper: {deeper:,}."
    )


def _narrowed(page: Effect) -> Row:
    """A row with each pair of columns as one, to fit a screen."""
    url, before, after, change, old_place, new_place, old_depth, new_depth, effect = page
    place = f"{old_place} -> {new_place}" if new_place not in (None, old_place) else str(old_place)
    if effect in ("deeper", "nearer"):
        effect = f"{effect}: {old_depth} -> {new_depth}"
    return before, after, percent(change, before), place, url, effect


def suggest(crawl: StoredCrawl, options: Namespace) -> None:
    words = phrases_in(",".join(map(" ".join, options.words or [])))
    if options.words and not words:
        raise UsageError("--words is empty. Give the words that other pages use for this one.")
    links = crawl.suggest(
        options.page,
        words=words,
        limit=row_limit(options, ROWS),
        sort=options.sort,
        unsure=options.sort == "confidence" and bool(options.limit),
    )
    _print_suggestions(links, options.format, has_one_target=options.page is not None)


def plan(crawl: StoredCrawl, options: Namespace) -> None:
    found = crawl.plan(
        options.pages, links=options.links, per_source=options.per_source, targets=options.targets
    )
    _print_suggestions(found.links, options.format, has_one_target=False)
    if not found.links:
        return
    rise = percent(found.after - found.before, found.before)
    links = "this link" if len(found.links) == 1 else f"these {len(found.links):,} links"
    rank = f"{'weighted ' * bool(options.targets)}rank of {counted(len(found.targets), 'page')}"
    lines = [
        f"With {links}, the {rank} goes from {found.before:.6f} to {found.after:.6f}"
        + (f" ({rise:+.2f}%)." if rise else "."),
        *map(_shift, found.targets[:ROWS]),
        *([f"  and {len(found.targets) - ROWS:,} more"] if found.targets[ROWS:] else []),
        *(["These lose most:", *map(_shift, found.losers)] if found.losers else []),
    ]
    note("\n".join(lines))


def _shift(page: Shift) -> str:
    change = percent(page.after - page.before, page.before)
    shown = "" if change is None else f"{change:+.2f}%"
    return f"{page.before:12.6f} -> {page.after:10.6f}  {shown:>9}  {page.url}"


def _print_suggestions(links: list[Suggestion], form: str, *, has_one_target: bool) -> None:
    records = [
        link._asdict()
        | {"percent": percent(link.after - link.before, link.before)}
        | {"sentence": Highlighted(link.sentence, [link.words] * bool(link.words))}
        for link in links
    ]
    columns = ["source", "target", "before", "after", "percent", "words", "href", "sentence"]
    columns += [*["mentions", "links"] * (not has_one_target), "confidence", "note"]
    below = ["sentence", "note"]
    if form == TABLE:
        columns = (
            ["before", "after", "percent"] if has_one_target else ["percent", "mentions", "links"]
        )
        columns += ["confidence", "source", "words", "href", *below]
        below.insert(0, "href")
        for record, link in zip(records, links, strict=True):
            is_news = not has_one_target or link.href != link.target
            record["href"] = f"to {link.href}" if is_news else ""
            record["confidence"] = f"{link.confidence:10.2f}"
            record["note"] = link.note and f"({link.note})"
    _print_records(columns, records, form, *below)


def diff(crawl: StoredCrawl, options: Namespace) -> None:
    limit = row_limit(options, ROWS, only_tables=True) if sys.stdout.isatty() else options.limit
    found = crawl.diff(options.old, moves=options.moves, limit=limit)
    to = "to " if options.format == TABLE else ""
    rows = (
        (row.kind, row.url, row.target and to + row.target, row.before, row.after, row.detail)
        for row in found.changes
    )
    columns = ("change", "url", "target", "before", "after", "detail")
    print_listing(columns, rows, options.format, below=("target", "detail"))
    note("\n".join(_diff_summary(found, limit)))


def _diff_summary(diff: Diff, limit: int | None) -> Iterator[str]:
    each = ", ".join(f"{number:,} {kind}" for kind, number in diff.counts.items())
    yield f"{each}." if each else "No changes in pages, links or faults."
    if limit is not None and max(diff.counts.values(), default=0) > limit:
        yield f"Only the first {limit:,} of each are shown. Use --all or --limit N for more."
    if diff.old_coverage.unfinished:
        yield (
            f"The old crawl is unfinished ({diff.old_coverage.what_is_left}), "
            "so what is listed as added or new may have been there before."
        )
    if diff.coverage.unfinished:
        unreached = f": it has not reached {counted(diff.undecided, 'old page')}"
        yield (
            f"The current crawl is unfinished ({diff.coverage.what_is_left}), so changes "
            f"may be missing{unreached if diff.undecided else ''}."
        )
    elif diff.undecided:
        yield (
            f"The current crawl has not reached {counted(diff.undecided, 'old page')}, behind "
            "pages that failed or are blocked."
        )
    if diff.unasked:
        yield (
            f"The current crawl did not ask for {counted(diff.unasked, 'old page')} listed as "
            "gone, which may have moved. Give the old crawl to spider.py --urls to find out."
        )
    if diff.old_coverage.without_html or diff.coverage.without_html:
        yield "Broken anchors were not compared, since a crawl has pages without HTML (--no-html)."


def _print_records(
    columns: Sequence[str], records: Iterable[Record], form: str, *below: str
) -> None:
    print_listing(columns, ([*map(record.get, columns)] for record in records), form, below=below)


def _note_if_unranked(crawl: StoredCrawl) -> None:
    if not crawl.is_ranked:
        note("Every rank is still 1.0. Run sprank.py to tell the pages apart.")
