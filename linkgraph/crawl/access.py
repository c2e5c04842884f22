"""Who gets what: the user's secrets, cookies, the address guard, and which URLs are files."""

import base64
import re
from collections.abc import Callable, Iterable, Iterator, Mapping
from contextlib import suppress
from functools import partial
from itertools import product
from urllib.parse import unquote

from linkgraph.crawl.actions import acts
from linkgraph.crawl.entries import UrlEntry
from linkgraph.crawl.options import DEFAULT_DELAY, Options, Rules
from linkgraph.errors import UsageError
from linkgraph.web.addresses import Network, all_private, network_by_name
from linkgraph.web.messages import Folder, Purpose, Rendering, Request, Visit
from linkgraph.web.redaction import REDACTED
from linkgraph.web.urls import (
    UrlPatterns,
    document_of,
    enclosing_folders,
    host_of,
    hostname_of,
    origin_of,
    without_twin,
)
lazy from linkgraph.web.cookies import Cookies
lazy from linkgraph.web.routes import probe_for

_is_header_name = re.compile(r"[A-Za-z0-9!#$%&'*+.^_`|~-]+").fullmatch
_has_control_character = re.compile(r"[\0-\x08\x0a-\x1f\x7f]").search
# Any header but these may be a login.
_NO_LOGIN = re.compile(r"Accept.*|Cache-Control|Dnt|From|Pragma|Referer|User-Agent")
# A shorter value could be an ordinary word, so it is hidden only behind its name.
_UNMISTAKABLE_LENGTH = 8
_is_word = re.compile(r"[A-Z]?[a-z]{1,12}").fullmatch
# An app's files may be named after what they are for, as `Logout.js` is.
_APP_FILES = (".js", ".mjs", ".css", ".md")


class Access:
    """Builds each request. Workers keep no state, so all of this holds on a cluster too."""

    def __init__(
        self, rules: Rules, networks: Mapping[str, str | None], folders: Iterable[Folder] = ()
    ) -> None:
        """`networks` has the host name of each start URL."""
        self._rules, self._networks = rules, networks
        self._folders = {without_twin(folder.base_url): folder for folder in folders}
        self._folder_hosts = {web.partition("/")[0] for web in self._folders}
        self._private_hosts = {
            hostname.removeprefix("www.")
            for hostname, network in networks.items()
            if all_private([network])
        }
        self._all_private = all_private(networks.values())
        self._headers: dict[str, dict[str, str]] = {}  # by origin
        self._parameters: dict[str, dict[str, str]] = {}  # by origin: secret values by name
        self._spellings: dict[str, str] = {}  # what to send for a URL
        self._asked_for: dict[str, str] = {}  # how the last redirect to a URL spelt it
        self._cookies: Cookies | None = None
        self.renders = rules.render

    def entrust(self, entry: UrlEntry, options: Options) -> None:
        """Send the user's secrets to a start URL's host, over nothing less safe than that URL."""
        headers = user_headers(options.headers, entry.auth or options.auth)
        for origin in _origins_for(entry):
            self._headers.setdefault(origin, {}).update(headers)
            for name, _, value in (secret.partition("=") for secret in entry.secrets):
                self._parameters.setdefault(origin, {})[name] = value
        if entry.secrets:
            url = document_of(entry.url)
            self._spellings[url] = url + ("&" if "?" in url else "?") + "&".join(entry.secrets)

    def request(self, url: str, purpose: Purpose, more_headers: dict[str, str]) -> Request:
        whole, url, origin = url, document_of(url), origin_of(url)
        headers = self._headers.get(origin, {}) | more_headers
        if cookies := self._cookies and self._cookies.header_for(url):
            headers["Cookie"] = "; ".join(filter(None, (headers.get("Cookie"), cookies)))
        spelling, secrets = self._spellings.get(url), []
        # A secret that the site repeats is hidden in the reply, and put back when it is sent.
        for name, value in self._parameters.get(origin, {}).items():
            spelling = (spelling or url).replace(f"{name}={REDACTED}", f"{name}={value}")
            secrets.append((f"{name}={value}", f"{name}={REDACTED}"))
            if len(value) >= _UNMISTAKABLE_LENGTH:
                secrets += [(form, REDACTED) for form in (value, unquote(value))]
        guarded, folder = self._is_guarded(origin), self.folder_of(url)
        url = whole if purpose is Purpose.PAGE else url
        return Request(url, purpose, headers, guarded, folder, spelling, tuple(secrets))

    def rendered(self, url: str, web: str, delay: float, allows: Callable[[str], bool]) -> Request:
        """The request for a page as a browser shows it. `allows` is the server's robots.txt."""
        request, origin = self.request(url, Purpose.PAGE, {}), origin_of(url)
        headers = self._headers.get(origin, {})
        has_login = bool(request.secrets) or not all(map(_NO_LOGIN.fullmatch, headers))
        allowed, excluded = UrlPatterns(self._rules.allow), UrlPatterns(self._rules.exclude)
        probe = probe_for(url, web)
        rendering = Rendering(
            home=web,
            probe=probe if request.folder or allows(probe) else None,
            delay=delay,
            headers=headers,
            cookies=self._jar().of_site(url),
            guards_others=not self._all_private,
            forbids=partial(_is_forbidden, has_login, allowed, excluded),
        )
        # A page's scripts could pass on whatever the site echoes to them.
        secrets = (*request.secrets, *_echoes_of(headers, web))
        return request._replace(rendering=rendering, secrets=secrets)

    def learn(self, url: str, visit: Visit) -> None:
        """Keep what a reply says about later requests."""
        if visit.location and (visit.spelling or visit.location in self._spellings):
            self._asked_for[visit.location] = visit.spelling or visit.location
        if visit.cookies:
            self._jar().keep(document_of(url), visit.cookies)

    def may_break_loop(self, urls: list[str]) -> bool:
        """Whether a redirect loop is worth another round.

        It may be a site's way to set a cookie, or to insist on a spelling, which is then used.
        """
        respelt = {url: self._asked_for.pop(url) for url in urls if url in self._asked_for}
        self._spellings |= respelt
        return bool(respelt or (self._cookies and any(map(self._cookies.header_for, urls))))

    def folder_of(self, url: str) -> Folder | None:
        if not self._folders:
            return None
        return next(filter(None, map(self._folders.get, enclosing_folders(url))), None)

    def delay_for(self, origin: str) -> float:
        hostname = hostname_of(origin)
        has_folder = without_twin(origin) in self._folder_hosts and hostname not in self._networks
        if has_folder and self._rules.scope == "folder":  # then it is only ever read from disk
            return 0
        if self._rules.delay is not None:
            return self._rules.delay
        network = network_by_name(hostname) or self._networks.get(hostname)
        return 0 if network == Network.MACHINE else DEFAULT_DELAY

    def _jar(self) -> Cookies:
        if self._cookies is None:
            self._cookies = Cookies()
        return self._cookies

    def _is_guarded(self, origin: str) -> bool:
        """Private addresses are for hosts that the user named, or for a wholly private crawl."""
        if self._all_private:
            return False
        hostname = hostname_of(origin).removeprefix("www.")
        while hostname and hostname not in self._private_hosts:
            hostname = hostname.partition(".")[2] if self._rules.scope == "domain" else ""
        return not hostname


def _echoes_of(headers: Mapping[str, str], web: str) -> Iterator[tuple[str, str]]:
    """How a reply may quote the headers that can be a login, each with its stand-in."""
    for name, value in headers.items():
        if _NO_LOGIN.fullmatch(name) or not value:
            continue
        parts = [value, value.rpartition(" ")[2]]  # as after `Bearer`
        if name == "Cookie":
            parts = [pair.partition("=")[2].strip('" ') for pair in value.split(";")]
        elif value.startswith("Basic "):
            with suppress(ValueError):
                login = base64.b64decode(parts[1]).decode()
                parts += [login, login.partition(":")[2]]
        # Hiding `production`, or the site's own name, would break the page's links and scripts.
        hidden = [
            part
            for part in dict.fromkeys(parts)
            if len(part) >= _UNMISTAKABLE_LENGTH and not _is_word(part) and part not in web
        ]
        yield from ((part, REDACTED) for part in hidden)
        if value not in hidden:
            for label in map("".join, product((name, name.lower()), (": ", '":"', '": "'))):
                yield label + value, label + REDACTED


def _is_forbidden(has_login: bool, allowed: UrlPatterns, excluded: UrlPatterns, url: str) -> bool:
    """Whether a rendered page may not request a URL. This runs in the worker."""
    is_file = url.partition("?")[0].endswith(_APP_FILES)
    return url in excluded or (acts(url, has_login and not is_file) and url not in allowed)


def login_origins(entries: Iterable[UrlEntry], options: Options) -> set[str]:
    """The origins that get something which may be a login."""
    origins = set()
    for entry in entries:
        headers = user_headers(options.headers, entry.auth or options.auth)
        if entry.secrets or not all(map(_NO_LOGIN.fullmatch, headers)):
            origins |= _origins_for(entry)
    return origins


def user_headers(headers: Mapping[str, str], auth: str | None) -> dict[str, str]:
    """The user's headers, checked. No message shows a value."""
    checked = {}
    for name, value in headers.items():
        if not _is_header_name(name.strip()):
            raise UsageError("A header's name is malformed. Write --header 'Name: value'.")
        checked[name.strip().title()] = header_value(name, value)
    if auth is not None:
        if ":" not in auth:
            raise UsageError("--auth needs a name and a password: --auth USER:PASSWORD")
        checked["Authorization"] = "Basic " + base64.b64encode(auth.encode()).decode()
    return checked


def header_value(name: str, value: str) -> str:
    """A value as http.client wants it, which sends each character as one byte."""
    if _has_control_character(value.strip()):
        raise UsageError(f"The {name} header holds a line break or control character. Remove it.")
    return value.strip().encode(errors="surrogateescape").decode("latin-1")


def _origins_for(entry: UrlEntry) -> set[str]:
    return {origin_of(entry.url), f"https://{host_of(entry.url)}"}
