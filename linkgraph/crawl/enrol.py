"""Turning what the user named into start URLs."""

import queue
import re
import threading
from collections.abc import Mapping
from itertools import count
from pathlib import Path

from linkgraph.crawl.entry import Entry, UrlEntry, read_url
from linkgraph.crawl.starts import Start, Starts
from linkgraph.errors import UsageError
from linkgraph.web.addresses import Network, look_up_network, network_by_name
from linkgraph.web.messages import Folder
from linkgraph.web.transport.folder import INDEX_FILES, html_urls
from linkgraph.web.urls import folder_of, hostname_of

_LOOK_UPS_AT_ONCE = 32


def check_entries(entries: list[Entry], base_url: str | None) -> None:
    """Refuse what cannot be crawled, before a database is made for it."""
    folders = [entry for entry in entries if isinstance(entry, Path)]
    if base_url is not None and len(folders) != 1:
        raise UsageError("--base-url goes with exactly one folder: spider.py ./site --base-url URL")
    for path in folders:
        if not any(html_urls(Folder(_as_base(base_url or "localhost"), str(path)))):
            raise UsageError(f"There are no HTML files in {path}. Build the site first.")


def enrol(
    starts: Starts,
    entries: list[Entry],
    networks: Mapping[str, Network | None],
    base_url: str | None,
) -> list[Start]:
    """Add each entry as a start, or find it among the stored ones."""
    for start in list(starts):
        if not (start.row.network or start.row.folder):
            starts.add(start.url, start.row.web, networks[hostname_of(start.url)], None)
    enrolled = []
    for entry in entries:
        if isinstance(entry, UrlEntry):
            network = networks[hostname_of(entry.url)]
            enrolled.append(starts.add(entry.url, folder_of(entry.url), network, None))
        else:
            web = _as_base(base_url) if base_url else _made_up_base(starts, entry)
            indexes = (web + name for name in INDEX_FILES if (entry / name).is_file())
            url = next(indexes, None) or next(html_urls(Folder(web, str(entry))))
            enrolled.append(starts.add(url, web, None, str(entry)))
    return enrolled


def networks_of(urls: list[str]) -> dict[str, Network | None]:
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


def _as_base(base_url: str) -> str:
    return read_url(base_url).url.partition("?")[0].removesuffix("/") + "/"


def _made_up_base(starts: Starts, path: Path) -> str:
    """The folder's earlier address, or one under `.localhost`, which no real site can have."""
    for start in starts:
        if start.row.folder == str(path):
            return start.row.web
    name = re.sub(r"[^a-z0-9]+", "-", path.name.lower())[:50].strip("-") or "site"
    taken = {start.row.web for start in starts}
    choices = (f"http://{name}{f'-{n}' if n > 1 else ''}.localhost/" for n in count(1))
    return next(web for web in choices if web not in taken)
