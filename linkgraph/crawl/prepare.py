"""Bringing the database in line with a run's start URLs and options, before any request."""

from dataclasses import dataclass, replace
from pathlib import Path

from linkgraph.crawl.access import Access
from linkgraph.crawl.enrol import enrol, networks_of
from linkgraph.crawl.entry import Entry, UrlEntry
from linkgraph.crawl.options import Options
from linkgraph.crawl.rules import Rules, save_rules, stored_rules
from linkgraph.crawl.scope import Scope
from linkgraph.crawl.starts import Start, Starts
from linkgraph.errors import UsageError
from linkgraph.progress import Progress
from linkgraph.store import rescope
from linkgraph.store.database import read_setting, write_setting
from linkgraph.store.ledger import Ledger
from linkgraph.store.schema import State
from linkgraph.store.starts import unplaced_urls
from linkgraph.web.addresses import Network
from linkgraph.web.urls import host_of, hostname_of


@dataclass(frozen=True)
class Plan:
    rules: Rules
    scope: Scope
    starts: Starts
    named: list[Start]  # those of this run, or all if it named none
    access: Access
    needs_login: set[str]  # origins that an earlier run had secrets for, and this one has not


def prepare(
    ledger: Ledger,
    entries: list[Entry],
    options: Options,
    progress: Progress,
    network: Network | None = None,
) -> Plan:
    """One transaction. `network`, if given, stands in for looking up the start URLs' hosts."""
    urls = [entry.url for entry in entries if isinstance(entry, UrlEntry)]
    urls += unplaced_urls(ledger.db)
    networks = dict.fromkeys(map(hostname_of, urls), network) if network else networks_of(urls)
    ledger.begin()
    before = stored_rules(ledger.db)
    rules = before.changed_by(options)
    save_rules(ledger.db, rules)
    if remembered := [each for each in rules.as_options() if each in before.as_options()]:
        progress.note(f"Remembered from before: {' '.join(remembered)} (--forget clears one).")
    scope = Scope(rules)
    starts = Starts(ledger, scope, progress)
    named = enrol(starts, entries, networks, options.base_url) or list(starts)
    if not named:
        raise UsageError("There are no webs to go on with. Name a URL or a folder to crawl.")
    access = Access(list(starts), rules)
    needs_login = _entrust(ledger, access, entries, named, options)

    requeued = _queue_again(ledger, named, options)
    if requeued or replace(rules, depth=before.depth, delay=before.delay) != before:
        spared = set(starts.passing_through)
        if rules.nofollow and not before.nofollow:
            rescope.reject_nofollow_links(ledger.db, spared)
        rescope.reject_queued(ledger.db, scope.judge, spared)
        write_setting(ledger.db, "rejudge", True)
    if options.refresh:
        if stale := rescope.count_stale(ledger.db):
            progress.note(f"Going on with the last refresh: {stale:,} URLs are left to revisit.")
        else:
            rescope.begin_refresh(ledger.db)
    ledger.commit()
    ledger.recount()
    return Plan(rules, scope, starts, named, access, needs_login)


def _queue_again(ledger: Ledger, named: list[Start], options: Options) -> bool:
    """Queue the start URLs that failed before, and the pages that the options ask for."""
    failed = (State.ERROR, State.BLOCKED, State.REDIRECT)
    rescope.queue_again(
        ledger.db, [each.landing.id for each in named if each.landing.state in failed]
    )
    page_ids = rescope.ids_in_state(ledger.db, State.ERROR) if options.retry_errors else []
    page_ids += rescope.ids_in_state(ledger.db, State.BLOCKED) if options.ignore_robots else []
    rescope.queue_again(ledger.db, page_ids)
    return bool(page_ids)


def _entrust(
    ledger: Ledger, access: Access, entries: list[Entry], named: list[Start], options: Options
) -> set[str]:
    if not entries and (options.headers or options.auth):
        entries = [UrlEntry(start.url) for start in named if not start.row.folder]
        if len({host_of(start.url) for start in named}) > 1:
            raise UsageError(
                "This crawl has several hosts. Name the start URLs that --auth or --header is for."
            )
    for entry in entries:
        if not isinstance(entry, Path):
            access.entrust(entry, options)
    earlier = set(() if "login" in options.forget else read_setting(ledger.db, "login_origins", ()))
    write_setting(ledger.db, "login_origins", sorted(earlier | access.entrusted_origins) or None)
    return earlier - access.entrusted_origins
