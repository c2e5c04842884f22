"""The values of HTTP headers, read as browsers read them."""

import re
from datetime import UTC
from functools import lru_cache
from typing import NamedTuple
lazy from email.utils import parsedate_to_datetime

# By lower-case name. Repeated lines are joined by line breaks, which no value can hold.
Headers = dict[str, str]

_TOKEN = r"[\w!#$%&'*+.^`|~-]+"
_QUOTED = r'"(?:[^"\\]|\\.)*"?'
_LIST_ITEM = re.compile(rf'(?:[^",]|{_QUOTED})+')
_MEDIA_TYPE = re.compile(rf"({_TOKEN}/{_TOKEN})[ \t]*(;.*)?", re.ASCII)
_PARAMETER = re.compile(rf";[ \t]*([^;=]*)(?:=({_QUOTED}|[^;]*))?")
_LINK = re.compile(rf'<([^<>]*)>((?:[^",\n<]|{_QUOTED})*)')
# Servers send these too as a Content-Encoding, and mean that there is none.
_NO_CODING = ("identity", "none", "binary", "8bit", "utf-8", "utf8")


class MediaType(NamedTuple):
    essence: str  # such as `text/html`; empty if the header names no valid type
    text: str  # a Content-Type that says the same, with one type and no parameter but its charset


def last(headers: Headers, name: str) -> str | None:
    """A header that should come once. If it is repeated, the last line counts."""
    value = headers.get(name)
    return value and value.rpartition("\n")[2]


def items(headers: Headers, name: str) -> list[str]:
    """A header that is a list of words, in lower case."""
    return headers.get(name, "").lower().replace(",", " ").split()


def codings(headers: Headers, name: str) -> list[str]:
    """A Content-Encoding or Transfer-Encoding, in the order in which it was applied."""
    return [coding for coding in items(headers, name) if coding not in _NO_CODING]


@lru_cache(maxsize=64)
def media_type(content_type: str) -> MediaType:
    """The Fetch standard's "extract a MIME type": the last valid one, and its charset."""
    found, first_charset = MediaType("", ""), None
    for item in _LIST_ITEM.findall(content_type.replace("\n", ",")):
        parts = _MEDIA_TYPE.fullmatch(item.strip(" \t"))
        if parts is None or (essence := parts[1].lower()) == "*/*":
            continue
        parameters = _PARAMETER.findall(parts[2] or "")
        charsets = [value for name, value in parameters if name.lower() == "charset" and value]
        if essence != found.essence:
            first_charset = charsets[0] if charsets else None
        charset = charsets[0] if charsets else first_charset
        if len(parameters) == len(charsets) == (1 if charset else 0):  # nothing to take out or add
            found = MediaType(essence, parts[0])
        else:
            found = MediaType(essence, f"{essence}; charset={charset}" if charset else essence)
    return found


def canonical_link(headers: Headers) -> str | None:
    """The reference that a Link header calls canonical (RFC 8288)."""
    for reference, parameters in _LINK.findall(headers.get("link", "")):
        for name, value in _PARAMETER.findall(parameters):
            if name.strip().lower() == "rel" and "canonical" in value.strip(' "').lower().split():
                return str(reference)
    return None


def timestamp(http_date: str) -> float | None:
    try:
        moment = parsedate_to_datetime(http_date)
        return moment.replace(tzinfo=moment.tzinfo or UTC).timestamp()
    except ValueError, OverflowError:
        return None
