"""Crawling for an audit: the site itself in one call, and a baseline that is a folder."""

import sqlite3
import tempfile
from collections import Counter
from collections.abc import Iterable, Iterator
from contextlib import contextmanager, nullcontext
from dataclasses import replace
from pathlib import Path
from typing import Any

from linkgraph.api import Location, Locations, check_choice
from linkgraph.api.crawling import crawling, entries_named
from linkgraph.api.stored import StoredCrawl
from linkgraph.crawl.entries import Entry
from linkgraph.crawl.options import Budget, Options, Rules
from linkgraph.crawl.report import Ending
from linkgraph.errors import LinkgraphError
from linkgraph.export import check_report_path
from linkgraph.progress import SILENT, Progress
from linkgraph.store.database import read_setting
from linkgraph.store.schema import OFF_SITE
from linkgraph.web.messages import Folder
from linkgraph.web.transport.folder import file_of
from linkgraph.web.urls import Base
lazy from linkgraph import Audit
lazy from linkgraph.web.page import parse_html, references_of
lazy from linkgraph.web.page.assets import assets_of

_MADE_UP = "http://site.localhost/"


def audit(
    urls: Locations,
    db: Location | None = None,
    *,
    pages: int | None = None,
    progress: Progress = SILENT,
    **options: Any,
) -> Audit:
    """Crawl URLs or folders, with their sitemaps, and list what is wrong. Only `db` is kept.

    `options` are those of `spider` and of `StoredCrawl.audit`.
    """
    for_crawl = {name: options.pop(name) for name in vars(Options()) if name in options}
    check_choice((), (), options.get("baseline"), db)
    if options.get("html") is not None:
        check_report_path(options["html"], db, options.get("baseline"))
    budget = None if pages is None else Budget(pages)
    with freshly_crawled(entries_named(urls), db, Options(**for_crawl), budget, progress) as crawl:
        return crawl.audit(**options)


@contextmanager
def freshly_crawled(
    entries: list[Entry],
    db: Location | None,
    options: Options,
    budget: Budget | None,
    progress: Progress,
) -> Iterator[StoredCrawl]:
    """The site as it is now: a `db` that holds an earlier crawl is refreshed."""
    with nullcontext(Path(db)) if db else _temporary_database() as path:
        options = replace(options, sitemap=True, refresh=path.exists())
        with_address = options.base_url is None and len(entries) == 1
        if with_address and isinstance(folder := entries[0], Path):
            options = replace(options, base_url=_address_with_prefix(folder, progress))
        _crawl(entries, path, options, budget, progress)
        with StoredCrawl(path, progress) as crawl:
            if with_address and isinstance(entries[0], Path):
                _note_public_address(crawl.db, progress)
            yield crawl


@contextmanager
def baseline_from(folder: Path, db: sqlite3.Connection, progress: Progress) -> Iterator[Path]:
    """A temporary crawl of a folder, with the address and the rules of the crawl in `db`."""
    rules = Rules(**read_setting(db, "rules", {}))
    webs = [web for (web,) in db.execute("SELECT DISTINCT web FROM Starts")]
    options = Options(
        depth=rules.depth,
        exclude=rules.exclude,
        allow=rules.allow,
        strip=rules.strip,
        obey_nofollow=rules.nofollow,
        render=rules.render,
        exact_files=rules.exact_files,
        base_url=webs[0] if len(webs) == 1 else None,
        sitemap=True,
    )
    with _temporary_database() as path:
        with progress.task("Reading the baseline"):
            _crawl([folder.resolve()], path, options, None, SILENT)
        yield path


@contextmanager
def _temporary_database() -> Iterator[Path]:
    with tempfile.TemporaryDirectory(prefix="linkgraph-", ignore_cleanup_errors=True) as folder:
        yield Path(folder, "audit.sqlite")


def _crawl(
    entries: list[Entry], path: Path, options: Options, budget: Budget | None, progress: Progress
) -> None:
    with crawling(entries, path, options, progress) as session:
        report = session.run(budget)
    if report.ending is Ending.INTERRUPTED:
        raise KeyboardInterrupt
    # What is stored would be audited as if it were the site of today.
    unseen = report.held_back | (report.hosts_given_up if options.refresh else {})
    for where, cause in unseen.items():
        raise LinkgraphError(f"There is no audit, since {where} could not be crawled: {cause}.")


def _address_with_prefix(folder: Path, progress: Progress) -> str | None:
    """A site that is built for `/book/` asks for `/book/style.css`, and has `style.css`."""
    if not (home := folder / "index.html").is_file():
        return None
    document = parse_html(home.read_bytes(), "text/html")

    def prefixes_of(references: Iterable[str]) -> Counter[str | None]:
        urls = set(Base(_MADE_UP).resolve_all(references)) - {_MADE_UP}
        return Counter(prefix_of(url) for url in urls if url and url.startswith(_MADE_UP))

    def prefix_of(url: str) -> str | None:
        """The first steps of a URL, if the rest of it is in the folder."""
        steps = url.removeprefix(_MADE_UP).split("/")
        for prefix in ("".join(f"{step}/" for step in steps[:at]) for at in range(len(steps))):
            if file_of(Folder(_MADE_UP + prefix, str(folder)), url):
                return prefix
        return None

    of_assets = prefixes_of(each for _, each in assets_of(document))
    of_all = of_assets + prefixes_of(references_of(document))
    # A stray link must not move the site, so it takes an asset, and most of all references.
    for prefix, count in of_all.most_common(1):
        if prefix and of_assets[prefix] and 2 * count > of_all.total():
            progress.note(f"The site is built for the path /{prefix}, so it is audited there.")
            return _MADE_UP + prefix
    return None


def _note_public_address(db: sqlite3.Connection, progress: Progress) -> None:
    query = "SELECT url FROM Rejected WHERE from_id IS NULL AND reason = ? ORDER BY length(url)"
    if row := db.execute(query, (OFF_SITE,)).fetchone():
        progress.note(
            f"The sitemap lists URLs such as {row[0]}. To have those checked, and the site's "
            "links to itself by that address, give it as --base-url."
        )
