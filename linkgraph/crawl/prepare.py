"""Before any request: bring the database in line with a run's start URLs and options."""

import os
import queue
import re
import sqlite3
import threading
from collections.abc import Iterable
from dataclasses import asdict, dataclass, replace
from itertools import count
from pathlib import Path

from linkgraph.crawl.access import Access, login_origins
from linkgraph.crawl.copies import spare_copies
from linkgraph.crawl.entries import Entry, UrlEntry, read_url
from linkgraph.crawl.evidence import load_evidence
from linkgraph.crawl.gists import reading_of
from linkgraph.crawl.options import Options, Rules
from linkgraph.crawl.parameters import Parameters
from linkgraph.crawl.scope import Scope
from linkgraph.crawl.traps import Traps
from linkgraph.crawl.webs import Start, Webs
from linkgraph.errors import UsageError
from linkgraph.progress import Progress
from linkgraph.store import rescope, sweeps
from linkgraph.store.database import read_setting, write_setting
from linkgraph.store.ledger import Ledger
from linkgraph.store.reading import StoredHtml, count_without_html, map_pages, stored_starts
from linkgraph.store.schema import NOFOLLOW, NOINDEX_START, TRAPS, State
from linkgraph.web.addresses import Network, look_up_network, network_by_name
from linkgraph.web.messages import Folder
from linkgraph.web.transport.folder import html_urls, rules_of
from linkgraph.web.transport.redirects import FILE_NAME
from linkgraph.web.urls import INDEX_FILES, UrlPatterns, folder_of, host_of, hostname_of

_LOOK_UPS_AT_ONCE = 32


@dataclass(frozen=True)
class Plan:
    rules: Rules
    scope: Scope
    webs: Webs
    named: list[Start]  # the starts of this run, or all if it named none
    access: Access
    folders: list[Folder]  # those of `named`
    traps: Traps
    parameters: Parameters
    logins: dict[str, bool]  # the origins that have had a login, and whether this run gives it


def check_folders(entries: list[Entry], base_url: str | None, is_new: bool) -> None:
    """Refuse what cannot be crawled, before a database is made for it."""
    folders = [entry for entry in entries if isinstance(entry, Path)]
    if base_url is not None and len(folders) != 1:
        raise UsageError("--base-url goes with exactly one folder: spider.py ./site --base-url URL")
    for path in folders:
        if re.search("[\ud800-\udfff]", str(path)):
            raise UsageError(f"The path {os.fsencode(path)!r} is not UTF-8. Rename the folder.")
        if is_new:
            _first_page(Folder(_as_base(base_url or "localhost"), str(path)))


def prepare(ledger: Ledger, entries: list[Entry], options: Options, progress: Progress) -> Plan:
    """One transaction."""
    db = ledger.db
    url_entries = [entry for entry in entries if isinstance(entry, UrlEntry)]
    unplaced = [row.web for row in stored_starts(db) if not (row.network or row.folder)]
    networks = _networks_of([entry.url for entry in url_entries] + unplaced)
    ledger.begin()
    for web in rescope.mend_deletions(db):
        progress.note(f"The start page of {web} was deleted from Pages, so that URL stands in.")
    sweeps.take_back_guesses(ledger)
    ledger.recount()
    before = Rules(**read_setting(db, "rules", {}))
    rules = before.changed_by(options)
    write_setting(db, "rules", asdict(rules))
    if remembered := [each for each in rules.as_options() if each in before.as_options()]:
        progress.note(f"Remembered from before: {' '.join(remembered)} (--forget clears one).")

    trusted = url_entries if entries else _stored_entries(ledger, options)
    given = login_origins(trusted, options)
    earlier = set(() if "login" in options.forget else read_setting(db, "login_origins", ()))
    write_setting(db, "login_origins", sorted(earlier | given) or None)

    _reject_stored_actions(db, rules.allow, progress)
    scope = Scope(rules, bool(earlier | given), rescope.urls_only_acted_on(db))
    webs, parameters = Webs(ledger, scope, progress), Parameters(ledger, rules, progress)
    entries = [
        replace(each, url=parameters.stripped(each.url)) if isinstance(each, UrlEntry) else each
        for each in entries
    ]
    named = _enrol(webs, entries, networks, options.base_url) or list(webs.starts.values())
    if not named:
        raise UsageError("There are no webs to go on with. Name a URL or a folder to crawl.")
    starts = webs.starts.values()
    on_disk = _folders_of(starts, rules)
    bases = tuple(folder.base_url for folder in on_disk)  # a listed URL may lie in one
    served = [each for each in starts if not (each.row.folder or each.url.startswith(bases))]
    access = Access(rules, {hostname_of(each.url): each.row.network for each in served}, on_disk)
    for folder in (folders := _folders_of(named, rules)):
        if lines := rules_of(folder).unreadable:
            progress.note(
                f"{Path(folder.path, FILE_NAME)}: no rule can be read on line "
                f"{', '.join(map(str, lines[:10]))}. Write: /from /to 301"
            )
    for entry in trusted:
        access.entrust(entry, options)

    is_changed = replace(rules, depth=before.depth, delay=before.delay) != before
    is_changed |= _queue_again(ledger, named, options) or bool(given and not earlier)
    if is_changed or read_setting(db, "rejudge"):
        if rules.nofollow and not before.nofollow:
            rescope.reject_nofollow_links(db, NOFOLLOW, set(webs.starts_by_page))
        judge = scope.judge if is_changed else scope.judge_anywhere
        rescope.reject_queued(db, judge, set(webs.starts_by_page))
        write_setting(db, "rejudge", True)
    if options.refresh and (left := rescope.begin_refresh(db, options.force)):
        progress.note(f"Going on with the last refresh: {left:,} URLs are left to revisit.")
    for folder in _folders_of(starts, rules) if options.refresh and not rules.render else ():
        spare_copies(ledger, folder)
    ledger.commit()
    ledger.recount()
    traps = Traps(read_setting(db, TRAPS, ()), load_evidence(ledger), rules.allow)
    traps.heeds_noindex = not read_setting(db, NOINDEX_START)
    logins = {each: each in given for each in earlier | given}
    return Plan(rules, scope, webs, named, access, folders, traps, parameters, logins)


def _folders_of(starts: Iterable[Start], rules: Rules) -> list[Folder]:
    rows = [start.row for start in starts]
    return [Folder(row.web, row.folder, rules.exact_files) for row in rows if row.folder]


def _reject_stored_actions(db: sqlite3.Connection, allow: list[str], progress: Progress) -> None:
    """Find the stored links whose markup says that they act, such as `data-confirm`.

    An earlier release took them, and so does --allow. The setting has the --allow of the last run.
    """
    allowed_then = read_setting(db, "actions_allowed")
    write_setting(db, "actions_allowed", allow)
    if allowed_then is not None and set(allowed_then) <= set(allow):
        return
    if page_ids := rescope.ids_in_state(db, State.FETCHED):
        with progress.task("Looking for links that act"):
            allowed, marked = UrlPatterns(allow), map_pages(db, page_ids, _acting_links)
            links = [(id_, url) for id_, urls in marked for url in urls if url not in allowed]
        if missing := count_without_html(db):
            progress.note(
                f"{missing:,} pages were stored with --no-html, so their links cannot be checked "
                "for markup such as data-confirm. If the site has any, crawl it into a new file."
            )
        rescope.reject_acting_links(db, links)
        write_setting(db, "rejudge", True)


def _acting_links(html: StoredHtml) -> frozenset[str]:
    reading = reading_of(html)
    return reading.acting if reading else frozenset()


def _stored_entries(ledger: Ledger, options: Options) -> list[UrlEntry]:
    """Whom the secrets are for, in a run that names no start URL."""
    if not (options.headers or options.auth):
        return []
    rows = stored_starts(ledger.db)
    if len({host_of(row.web) for row in rows}) > 1:
        raise UsageError(
            "This crawl has several hosts. Name the start URLs that --auth or --header is for."
        )
    return [UrlEntry(row.web) for row in rows if not row.folder]


def _enrol(
    webs: Webs, entries: list[Entry], networks: dict[str, Network | None], base_url: str | None
) -> list[Start]:
    """Add each entry as a start, or find it among the stored ones."""
    for start in list(webs.starts.values()):
        if not (start.row.network or start.row.folder):
            webs.add_start(start.url, start.row.web, networks[hostname_of(start.row.web)], None)
    return [
        webs.add_start(entry.url, folder_of(entry.url), networks[hostname_of(entry.url)], None)
        if isinstance(entry, UrlEntry)
        else _enrol_folder(webs, entry, base_url)
        for entry in entries
    ]


def _enrol_folder(webs: Webs, path: Path, base_url: str | None) -> Start:
    """With no --base-url it gets an address under `.localhost`, which no real site can have."""
    web = _as_base(base_url) if base_url else None
    for start in webs.starts.values():
        if start.row.folder == str(path) and web in (None, start.row.web):
            if not any(html_urls(Folder(start.row.web, str(path)))):  # it is being built again
                return start
            web = start.row.web
    if web is None:
        name = re.sub(r"[^a-z0-9]+", "-", path.name.lower())[:50].strip("-") or "site"
        taken = {start.row.web for start in webs.starts.values()}
        choices = (f"http://{name}{f'-{n}' if n > 1 else ''}.localhost/" for n in count(1))
        web = next(each for each in choices if each not in taken)
    return webs.add_start(_first_page(Folder(web, str(path))), web, None, str(path))


def _first_page(folder: Folder) -> str:
    indexes = (folder.base_url + name for name in INDEX_FILES if Path(folder.path, name).is_file())
    if url := next(indexes, None) or next(html_urls(folder), None):
        return url
    raise UsageError(f"There are no HTML files in {folder.path}. Build the site first.")


def _as_base(base_url: str) -> str:
    return read_url(base_url).url.partition("?")[0].removesuffix("/") + "/"


def _queue_again(ledger: Ledger, named: list[Start], options: Options) -> bool:
    """Queue the start URLs that failed before, and the pages that the options ask for."""
    failed = (State.ERROR, State.BLOCKED, State.REDIRECT)
    start_ids = [each.landing.id for each in named if each.landing.state in failed]
    page_ids = rescope.ids_in_state(ledger.db, State.ERROR) if options.retry_errors else []
    page_ids += rescope.ids_in_state(ledger.db, State.BLOCKED) if options.ignore_robots else []
    rescope.queue_again(ledger.db, start_ids + page_ids)
    return bool(page_ids)


def _networks_of(urls: list[str]) -> dict[str, Network | None]:
    """The network of each URL's host. The threads are daemons, so that Ctrl-C need not wait."""
    networks = {hostname: network_by_name(hostname) for hostname in map(hostname_of, urls)}
    names = [hostname for hostname, network in networks.items() if network is None]
    found: queue.SimpleQueue[tuple[str, Network | None]] = queue.SimpleQueue()

    def look_up(share: list[str]) -> None:
        for hostname in share:
            found.put((hostname, look_up_network(hostname)))

    for first in range(min(len(names), _LOOK_UPS_AT_ONCE)):
        share = names[first::_LOOK_UPS_AT_ONCE]
        threading.Thread(target=look_up, args=(share,), daemon=True).start()
    return networks | dict(found.get() for _ in names)
