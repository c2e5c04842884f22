"""What a user names to start from: a URL as people type it, or a folder."""

import os
import re
from dataclasses import dataclass, field
from pathlib import Path
from urllib.parse import unquote

import can_ada

from linkgraph.errors import UsageError
from linkgraph.typed import unquoted
from linkgraph.web import limits
from linkgraph.web.addresses import network_by_name
from linkgraph.web.urls import hostname_of, normalise

_HAS_SCHEME = re.compile(r"[a-z][a-z0-9+.-]*:(?!\d+(?:[/?#]|$))", re.IGNORECASE)
_LOOKS_LIKE_PATH = re.compile(r"[.~\\]|/(?!/)|[a-z]:[\\/]", re.IGNORECASE)
_NUMBER = re.compile(r"[+-]?[\d,_ ]+(\.\d*)?")
_EXAMPLE = "Type one such as https://example.com/docs/."


@dataclass(frozen=True)
class UrlEntry:
    url: str
    auth: str | None = field(default=None, repr=False)  # `user:password`, if the URL held them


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
    shown = re.sub(r"[^/]*@", "…@", text)  # a password is never printed
    if _NUMBER.fullmatch(text):
        raise UsageError(f"{shown} is a number, not a URL. {_EXAMPLE}")
    written = text if _HAS_SCHEME.match(text) else _with_scheme(text.removeprefix("//"))
    url = written and normalise(written)
    if not (written and url):
        raise UsageError(f"{shown!r} is not an http or https URL. {_EXAMPLE}")
    if len(url) > limits.URL_LENGTH:
        raise UsageError(f"{shown:.60}… is longer than {limits.URL_LENGTH:,} characters.")
    if re.search(r"\shttps?://", text):
        raise UsageError(f"{shown!r} holds more than one URL. Give each by itself.")
    parts = can_ada.parse(written)
    has_auth = parts.has_credentials()
    return UrlEntry(url, unquote(f"{parts.username}:{parts.password}") if has_auth else None)


def _with_scheme(text: str) -> str | None:
    """https, but for the hosts that seldom have a certificate. One bare word is no URL."""
    url = normalise(f"http://{text}")
    if url is None:
        return None
    hostname, port = hostname_of(url), re.match(r"[^/?#]*:(\d+)(?:[/?#]|$)", text)
    if port:
        return f"https://{text}" if port[1].endswith("443") else f"http://{text}"
    if network_by_name(hostname):
        return f"http://{text}"
    return f"https://{text}" if "." in hostname else None
