"""What a user names to start from: a URL as people type it, or a folder."""

import os
import re
from dataclasses import dataclass, field
from pathlib import Path
from urllib.parse import quote

from linkgraph.errors import UsageError
from linkgraph.typed import unquoted
from linkgraph.web import limits
from linkgraph.web.addresses import network_by_name
from linkgraph.web.urls import credentials_of, hostname_of, normalise, normalise_with_route

_HAS_SCHEME = re.compile(r"[a-z][a-z0-9+.-]*:(?!\d+(?:[/?#]|$))", re.IGNORECASE)
_LOOKS_LIKE_PATH = re.compile(r"[.~\\]|/(?!/)|[a-z]:[\\/]", re.IGNORECASE)
_NUMBER = re.compile(r"[+-]?[\d,_ ]+(\.\d*)?")
# `//user:password@`, where what follows the colon is no port. The password may hold anything.
_LOGIN = re.compile(
    r"(https?://[^/?#:@\[]*:)(?!\d*(?:[/?#]|$))(.*[^/])(@[^@/?#]+(?:[/?#].*)?)", re.I
)
# `//me:12/34@host/` is also a well-formed URL on the host `me`.
_MAY_BE_LOGIN = re.compile(r"https?://(?!localhost:)[^/?#:@.\[]*:\d*[/?#].*[^/]@", re.IGNORECASE)
_is_secret = re.compile(
    r"(?i)(?!.*(?:page|next)[-_]?token=)[^=]*(?:token|secret|passw(?:or)?d|api[-_]?key|signature)=."
    r"|(?:auth|key|sig|jwt|[^=]*bypass)=.{16}"
).match
_EXAMPLE = "Type one such as https://example.com/docs/."


@dataclass(frozen=True)
class UrlEntry:
    url: str
    auth: str | None = field(default=None, repr=False)  # `user:password`, if the URL held them
    secrets: tuple[str, ...] = field(default=(), repr=False)  # parameters taken out of `url`
    route: str = ""  # such as `#/guide`, which counts only with --render


Entry = UrlEntry | Path


def read_entry(typed: str | os.PathLike[str]) -> Entry:
    text = unquoted(os.fspath(typed))
    path = Path(os.path.expanduser(text))  # noqa: PTH111 (Path's raises on an unknown user)
    if text and not _NUMBER.fullmatch(text) and os.path.isdir(path):  # noqa: PTH112
        return path.resolve()
    if os.path.isfile(path):  # noqa: PTH113
        raise UsageError(
            f"{text} is a file. Name the site's folder, or a list of URLs with --urls."
        )
    if _LOOKS_LIKE_PATH.match(text):
        raise UsageError(f"There is no folder {text}. Name a built site's folder, or a URL.")
    return read_url(text)


def read_url(typed: str) -> UrlEntry:
    text = unquoted(typed)
    shown = re.sub(r"(?s)(?<=\?).+", "…", re.sub(r"(?s)^(\w+://)?.*@", r"\1…@", text))  # no secrets
    if _NUMBER.fullmatch(text):
        raise UsageError(f"{shown} is a number, not a URL. {_EXAMPLE}")
    written = text if _HAS_SCHEME.match(text) else _with_scheme(text.removeprefix("//"))
    if login := _LOGIN.fullmatch(written or ""):
        written = (
            login[1] + re.sub(r"[/?#\\]", lambda mark: quote(mark[0], ""), login[2]) + login[3]
        )
    elif _MAY_BE_LOGIN.match(written or ""):
        raise UsageError(f"Is there a password in {shown}? Give it with --auth, or write @ as %40.")
    url = written and normalise(written)
    if not (written and url):
        raise UsageError(f"{shown!r} is not an http or https URL. {_EXAMPLE}")
    if len(url) > limits.URL_LENGTH:
        raise UsageError(f"{shown:.60}… is longer than {limits.URL_LENGTH:,} characters.")
    if re.search(r"\shttps?://", text):
        raise UsageError(f"{shown!r} holds more than one URL. Give each by itself.")
    address, _, query = url.partition("?")
    if secrets := tuple(filter(_is_secret, query.split("&"))):
        others = "&".join(each for each in query.split("&") if each not in secrets)
        url = f"{address}?{others}" if others else address
    _, mark, route = (normalise_with_route(written) or "").partition("#")
    route = route.partition("?")[0] if any(map(_is_secret, re.split("[?&]", route))) else route
    return UrlEntry(url, credentials_of(written), secrets, mark + route)


def _with_scheme(text: str) -> str | None:
    """https, or http for hosts that seldom have a certificate. One bare word is no URL."""
    url = normalise(f"http://{text}")
    if url is None:
        return None
    hostname, port = hostname_of(url), re.match(r"[^/?#]*:(\d+)(?:[/?#]|$)", text)
    if port:
        return f"https://{text}" if port[1].endswith("443") else f"http://{text}"
    if network_by_name(hostname):
        return f"http://{text}"
    return f"https://{text}" if "." in hostname else None
