"""Who gets what: the user's secrets, cookies, the address guard, and which URLs are files."""

from typing import TYPE_CHECKING

from linkgraph.crawl.entry import UrlEntry
from linkgraph.crawl.options import DEFAULT_DELAY, Options
from linkgraph.crawl.rules import Rules
from linkgraph.crawl.scope import enclosing_folders
from linkgraph.crawl.secrets import secret_headers
from linkgraph.crawl.starts import Start
from linkgraph.web.addresses import Network, all_private, network_by_name
from linkgraph.web.messages import Folder, Purpose, Request
from linkgraph.web.urls import host_of, hostname_of, origin_of, without_twin

if TYPE_CHECKING:
    from linkgraph.web.cookies import Cookies


class Access:
    """Builds each request. Workers keep no state, so all of this holds on a cluster too."""

    def __init__(self, starts: list[Start], rules: Rules) -> None:
        self._rules = rules
        self._secrets: dict[str, dict[str, str]] = {}  # by origin
        self._cookies: Cookies | None = None
        self.folders = {
            without_twin(start.row.web): Folder(start.row.web, start.row.folder)
            for start in starts
            if start.row.folder
        }
        self._folder_hosts = {web.partition("/")[0] for web in self.folders}
        self._networks = {
            hostname_of(start.url): start.row.network for start in starts if not start.row.folder
        }
        self._private_hosts = {
            hostname.removeprefix("www.")
            for hostname, network in self._networks.items()
            if all_private([network])
        }
        self._all_private = all_private(self._networks.values())

    def entrust(self, entry: UrlEntry, options: Options) -> None:
        """Send the user's headers and password to a start URL's host, over nothing less safe."""
        headers = secret_headers(options.headers, entry.auth or options.auth)
        if headers:
            for origin in (origin_of(entry.url), f"https://{host_of(entry.url)}"):
                self._secrets.setdefault(origin, {}).update(headers)

    @property
    def entrusted_origins(self) -> set[str]:
        return set(self._secrets)

    def request(self, url: str, purpose: Purpose, guarded: bool) -> Request:
        headers = dict(self._secrets.get(origin_of(url), ())) if self._secrets else {}
        if self._cookies and (cookies := self._cookies.header_for(url)):
            headers["Cookie"] = (
                f"{headers['Cookie']}; {cookies}" if "Cookie" in headers else cookies
            )
        return Request(url, purpose, headers, guarded, self.folder_of(url))

    def keep_cookies(self, url: str, lines: tuple[str, ...]) -> None:
        if self._cookies is None:
            from linkgraph.web.cookies import Cookies  # slow to import, and often not needed

            self._cookies = Cookies()
        self._cookies.keep(url, lines)

    def has_cookies(self, url: str) -> bool:
        return bool(self._cookies and self._cookies.header_for(url))

    def folder_of(self, url: str) -> Folder | None:
        if not self.folders:
            return None
        return next(filter(None, map(self.folders.get, enclosing_folders(url))), None)

    def is_guarded(self, origin: str) -> bool:
        """Private addresses are for hosts that the user named, or for a wholly private crawl."""
        if self._all_private:
            return False
        hostname = hostname_of(origin).removeprefix("www.")
        while hostname and hostname not in self._private_hosts:
            hostname = hostname.partition(".")[2] if self._rules.scope == "domain" else ""
        return not hostname

    def delay_for(self, origin: str) -> float:
        hostname = hostname_of(origin)
        has_folder = without_twin(origin) in self._folder_hosts and hostname not in self._networks
        if has_folder and self._rules.scope == "folder":  # then it is only ever read from disk
            return 0
        if self._rules.delay is not None:
            return self._rules.delay
        network = network_by_name(hostname) or self._networks.get(hostname)
        return 0 if network == Network.MACHINE else DEFAULT_DELAY
