"""The cookies of one run, kept in memory only, by RFC 6265.

http.cookiejar follows the older Netscape rules, and knows no public suffixes.
"""

import math
import re
import time
from functools import cache, lru_cache
from typing import NamedTuple

from publicsuffixlist import PublicSuffixList

from linkgraph.web import limits
from linkgraph.web.headers import timestamp
from linkgraph.web.urls import hostname_of, normalise, origin_of, target_of

_has_control_character = re.compile(r"[\0-\x08\n-\x1f\x7f]").search
_is_address = re.compile(r"[0-9.]+|.*:.*").fullmatch


class _Cookie(NamedTuple):
    name: str
    domain: str
    path: str
    value: str
    host_only: bool
    secure: bool
    expires: float


class Cookies:
    """A jar for each site, so that a request looks at no other site's cookies."""

    def __init__(self, jars: dict[str, dict[tuple[str, str, str], _Cookie]] | None = None) -> None:
        self._jars = jars or {}

    def keep(self, url: str, lines: tuple[str, ...]) -> None:
        """Take in the Set-Cookie lines of a response (5.3)."""
        now, site = time.time(), _site_of(hostname_of(url))
        jar = self._jars.get(site, {})
        for line in lines[: limits.COOKIES_PER_SITE]:
            if cookie := _parse(line, url, now):
                jar[cookie.name, cookie.domain, cookie.path] = cookie
        alive = [(key, cookie) for key, cookie in jar.items() if cookie.expires > now]
        self._jars[site] = dict(alive[-limits.COOKIES_PER_SITE :])

    def of_site(self, url: str) -> Cookies:
        """A copy that has only the cookies of this URL's site."""
        site = _site_of(hostname_of(url))
        return Cookies({site: dict(self._jars.get(site, {}))})

    def header_for(self, url: str) -> str | None:
        """The Cookie header of a request (5.4): longer paths first, and then older cookies."""
        host, path, now = hostname_of(url), _path_of(url), time.time()
        cookies = [
            cookie
            for cookie in self._jars.get(_site_of(host), {}).values()
            if (host == cookie.domain if cookie.host_only else _is_within(host, cookie.domain))
            and f"{path}/".startswith(cookie.path.removesuffix("/") + "/")
            and len(path) >= len(cookie.path)
            and (url.startswith("https:") or not cookie.secure)
            and cookie.expires > now
        ]
        cookies.sort(key=lambda cookie: -len(cookie.path))
        return "; ".join(f"{cookie.name}={cookie.value}" for cookie in cookies) or None


def _parse(line: str, url: str, now: float) -> _Cookie | None:
    """A Set-Cookie line (5.2), unless it is malformed or for a domain that is not the host's."""
    if len(line) > limits.COOKIE_BYTES or _has_control_character(line):
        return None
    (name, equals, value), *attributes = (
        [text.strip(" \t") for text in part.partition("=")] for part in line.split(";")
    )
    domain, path, secure, expires, max_age = "", "", False, math.inf, None
    for attribute, _, text in attributes:
        match attribute.lower():
            case "domain" if text:
                domain = text.removeprefix(".").lower()
            case "path":
                path = text
            case "secure":
                secure = True
            case "max-age" if re.fullmatch("-?[0-9]+", text):
                max_age = float(text)
            case "expires" if (moment := timestamp(text)) is not None:
                expires = moment
    host = hostname_of(url)
    is_allowed = not domain or (_is_within(host, domain) and _site_of(domain) == _site_of(host))
    if not (name and equals and is_allowed):
        return None
    if path.startswith("/"):  # respelt, as the URLs are that it will be held against
        path = _path_of(normalise(origin_of(url) + path) or url)
    else:
        path = _path_of(url).rpartition("/")[0] or "/"
    expires = expires if max_age is None else now + max_age
    # With a public suffix as its domain, it stays in a jar that no other host looks in.
    return _Cookie(name, domain or host, path, value, not domain, secure, expires)


def _path_of(url: str) -> str:
    return target_of(url).partition("?")[0]


def _is_within(host: str, domain: str) -> bool:
    return host == domain or host.endswith(f".{domain}")


@lru_cache(maxsize=10_000)
def _site_of(host: str) -> str:
    """The domain that one owner has registered, such as `example.co.uk` or `me.github.io`."""
    return host if _is_address(host) else _public_suffixes().privatesuffix(host) or host


@cache
def _public_suffixes() -> PublicSuffixList:
    """The list that comes with the package. Nothing is downloaded."""
    return PublicSuffixList()
