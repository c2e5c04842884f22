"""The cookies of one run, kept in memory only."""

from collections import defaultdict
from email.message import Message
from http.cookiejar import CookieJar
from types import SimpleNamespace
from typing import Any
from urllib.request import Request

from linkgraph.web import limits
from linkgraph.web.urls import hostname_of


class Cookies:
    """A jar for each site, because a jar looks at all of its cookies for every request."""

    def __init__(self) -> None:
        self._jars: defaultdict[str, CookieJar] = defaultdict(CookieJar)

    def keep(self, url: str, lines: tuple[str, ...]) -> None:
        headers = Message()
        for line in lines[: limits.COOKIES_PER_SITE]:
            if len(line) <= limits.COOKIE_BYTES and line.isprintable():
                headers["Set-Cookie"] = line
        reply: Any = SimpleNamespace(info=lambda: headers)
        jar = self._jars[_site_of(url)]
        jar.extract_cookies(reply, Request(url))
        for oldest in list(jar)[: -limits.COOKIES_PER_SITE]:
            jar.clear(oldest.domain, oldest.path, oldest.name)

    def header_for(self, url: str) -> str | None:
        jar = self._jars.get(_site_of(url))
        if jar is None:
            return None
        request = Request(url)
        jar.add_cookie_header(request)
        return request.get_header("Cookie")


def _site_of(url: str) -> str:
    """`example.com` or `example.co.uk`. The jar decides which of its hosts get a cookie."""
    labels = hostname_of(url).split(".")
    under_country = len(labels) > 2 and len(labels[-1]) == 2 and len(labels[-2]) <= 3
    return ".".join(labels[-3 if under_country else -2 :])
