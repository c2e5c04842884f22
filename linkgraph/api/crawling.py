"""All that makes requests: a crawl, for Python and for spider.py, and the off-site checks."""

import os
import sqlite3
import time
from collections.abc import Callable, Iterator
from contextlib import ExitStack, closing, contextmanager
from dataclasses import replace
from functools import partial
from pathlib import Path
from typing import Any
lazy import ssl

lazy import numpy as np

from linkgraph.api import CLIENT_OPTIONS, Client, Location, Locations
from linkgraph.crawl.access import header_value, user_headers
from linkgraph.crawl.entries import Entry, UrlEntry, read_entry
from linkgraph.crawl.options import Budget, Options, Rules
from linkgraph.crawl.report import Ending, Report, StoredPage
from linkgraph.errors import UsageError
from linkgraph.progress import SILENT, Progress
from linkgraph.store.database import (
    DEFAULT_PATH,
    exclusive,
    explained,
    open_database,
    read_setting,
    write_setting,
    writing,
)
from linkgraph.store.schema import CHECKS_DUE
from linkgraph.web.addresses import Network, all_private, network_by_name
from linkgraph.web.messages import ClientSettings
from linkgraph.web.urls import hostname_of
from linkgraph.workers.local import LocalWorkers, Workers
lazy from linkgraph.analysis.graph import NOWHERE, load_graph
lazy from linkgraph.crawl import checks
lazy from linkgraph.crawl.backlog import UNREACHED, Measures
lazy from linkgraph.crawl.loop import Crawl
lazy from linkgraph.crawl.prepare import check_folders, prepare
lazy from linkgraph.crawl.scope import Scope
lazy from linkgraph.store.checks import Check, Role, keep_checks, read_checks
lazy from linkgraph.store.ledger import Ledger
lazy from linkgraph.store.reading import stored_starts
lazy from linkgraph.web.render.finding import find_browser
lazy from linkgraph.workers.cluster import ClusterWorkers


def crawl(
    urls: Locations = (),
    db: Location = DEFAULT_PATH,
    *,
    pages: int | None = None,
    progress: Progress = SILENT,
    **options: Any,
) -> Report:
    """Crawl from URLs or folders, or go on with the stored webs, until `db` holds `pages` pages.

    `options` are spider.py's, spelt as the fields of `Options`: `depth=2`, `exclude=["/old/"]`.
    """
    with crawling(entries_named(urls), db, Options(**options), progress) as session:
        report = session.run(None if pages is None else Budget(pages))
    if report.ending is Ending.INTERRUPTED:
        raise KeyboardInterrupt
    return report


def entries_named(urls: Locations) -> list[Entry]:
    return list(map(read_entry, [urls] if isinstance(urls, str | os.PathLike) else urls))


@contextmanager
def crawling(
    entries: list[Entry],
    db: Location,
    options: Options,
    progress: Progress = SILENT,
    on_stored: Callable[[list[StoredPage]], None] = lambda pages: None,
) -> Iterator[Crawl]:
    """A crawl that is ready to `run`, as often as wanted."""
    path = Path(db)
    if not entries and not path.exists():
        raise UsageError(f"There is no {path} to go on with. Name a URL or a folder to crawl.")
    if options.render:
        _check_browser(options)
    with ExitStack() as stack:
        # The workers load their libraries while this process loads its own.
        workers = stack.enter_context(closing(_start_workers(entries, options)))
        check_folders(entries, options.base_url, is_new=not path.exists())
        stack.enter_context(explained(path))
        stack.enter_context(exclusive(path, "spider"))
        connection = stack.enter_context(open_database(path, progress, create=True))
        ledger = Ledger(connection)
        stack.callback(ledger.close)
        entries, options = _for_rendering(connection, entries, options, progress)
        with progress.task("Preparing the crawl"):
            plan = prepare(ledger, entries, options, progress)
        _remember_for_audit(connection, options)
        measure = partial(_measure, connection)
        yield Crawl(ledger, workers, plan, options, measure, progress, on_stored)


def _remember_for_audit(db: sqlite3.Connection, options: Options) -> None:
    ca_file = options.ca_file and str(Path(options.ca_file).resolve())
    used, usual = replace(options, ca_file=ca_file), Options()
    unusual = [name for name in CLIENT_OPTIONS if getattr(used, name) != getattr(usual, name)]
    with writing(db):
        write_setting(db, CHECKS_DUE, options.assets or None)
        write_setting(db, "client", {name: getattr(used, name) for name in unusual} or None)


def _for_rendering(
    db: sqlite3.Connection, entries: list[Entry], options: Options, progress: Progress
) -> tuple[list[Entry], Options]:
    """With --render, start URLs keep their hash routes, and pages stored without it are stale."""
    before = Rules(**read_setting(db, "rules", {}))
    if not before.changed_by(options).render:
        return entries, options
    if not options.render:
        _check_browser(options)
    if not before.render and db.execute("SELECT 1 FROM Pages WHERE state = 'fetched'").fetchone():
        progress.note("The stored pages were not rendered, so they are visited again.")
        options = replace(options, refresh=True)
    return [
        replace(each, url=each.url + each.route) if isinstance(each, UrlEntry) else each
        for each in entries
    ], options


def _check_browser(options: Options) -> None:
    if not options.cluster:  # there it is the workers that need one
        find_browser()


def check_offsite(
    db: sqlite3.Connection,
    progress: Progress,
    client: Client,
    may_write: bool,
    urls: dict[str, Callable[[Check], bool] | None],
) -> dict[str, Check]:
    """The answers of these URLs, of which only the failed and the old are requested.

    A URL that comes with a test has its page's ids read, unless the stored answer passes it.
    As in the crawl, private addresses are requested only if every start URL was on one.
    """
    stored = read_checks(db, Role.OFF_SITE)
    good = [each for each in stored.values() if each.has_answered]
    oldest = time.time() - client.max_age * 86400
    fresh = (each for each in good if each.url in urls and each.checked_at > oldest)
    answers = {each.url: each for each in fresh if not (test := urls[each.url]) or test(each)}
    scope = Scope(Rules(**read_setting(db, "rules", {})))
    due = {
        url: bool(urls[url]) for url in urls if url not in answers and not scope.judge_anywhere(url)
    }
    if not due:
        return answers
    given = {name: getattr(client, name) for name in CLIENT_OPTIONS}
    given = {name: value for name, value in given.items() if value is not None}
    options = Options(**read_setting(db, "client", {}) | given)
    private = all_private([each.network for each in stored_starts(db) if not each.folder])
    network = Network.PRIVATE if private else Network.PUBLIC
    good_host = hostname_of(max(good, key=lambda each: each.checked_at).url) if good else None
    with closing(_start_workers(list(map(UrlEntry, due)), options)) as workers:
        for some in checks.offsite_answers(due, network, workers, options, progress, good_host):
            if may_write:
                keep_checks(db, some)
            answers |= {each.url: each for each in some}
    return answers


def _start_workers(entries: list[Entry], options: Options) -> Workers:
    user_headers(options.headers, options.auth)  # so that a bad one is refused first
    settings = ClientSettings(
        header_value("User-Agent", options.user_agent),
        options.timeout,
        options.per_host,
        _certificates(options.ca_file) if options.ca_file else None,
        options.insecure,
        options.keep_html,
        only_folders=bool(entries) and all(isinstance(entry, Path) for entry in entries),
    )
    if options.cluster:
        return ClusterWorkers(options.cluster, settings)
    # With no delay the CPU is the limit from the start.
    unhurried = options.delay or (options.delay is None and not any(map(_is_local, entries)))
    return LocalWorkers(settings, 1 if unhurried else options.per_host, options.processes)


def _is_local(entry: Entry) -> bool:
    return isinstance(entry, Path) or network_by_name(hostname_of(entry.url)) is Network.MACHINE


def _certificates(path: str) -> str:
    try:
        text = Path(path).read_text("ascii", "ignore")
        ssl.SSLContext(ssl.PROTOCOL_TLS_CLIENT).load_verify_locations(cadata=text)
    except (ssl.SSLError, ValueError) as error:
        raise UsageError(f"{path} holds no certificate. --ca-file needs a PEM file.") from error
    except OSError as error:
        raise UsageError(f"Cannot read {path}: {error.strerror}. Check --ca-file.") from error
    return text


def _measure(db: sqlite3.Connection) -> Measures:
    """A resumed crawl gets its depths and incoming links from the same graph as every reader."""
    graph = load_graph(db)
    depths = np.where(graph.depths == NOWHERE, UNREACHED, graph.depths)
    return Measures(
        graph.by_page_id(depths.astype(np.float64), UNREACHED).astype(np.int32).tobytes(),
        graph.by_page_id(graph.incoming.astype(np.float64), 0).astype(np.int32).tobytes(),
    )
