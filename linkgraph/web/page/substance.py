"""What shows whether a page is a copy of another, and whether it offers anything new."""

import hashlib
import re
from urllib.parse import unquote_plus
from zlib import crc32

from turbohtml import Document

from linkgraph.web.messages import Reading, Substance
from linkgraph.web.urls import target_of

_NUMBER = re.compile(r"\d[\da-f.,:-]*")  # or the rest of a time or of a hexadecimal id
_FIGURE = re.compile(r"\d[\d.,]+\d")
_FIGURES_OF_A_TABLE = 20  # a page with more than these is about its numbers
_WORD = re.compile(r"[^\W\d_]+")
# The parameters by which a script chooses a picture. Others may differ in every reply.
_CHOICE = re.compile(r"(?i)[?&](?:id=\d+|[^?&]*\.(?:jpe?g|png|gif|webp|avif))(?=&|$)")
_MEDIA = ("img", "video", "audio", "source", "embed")


def substance_of(
    document: Document, url: str, reading: Reading, canonical: str | None, *, is_needed: bool
) -> Substance | None:
    """Call this last: it takes the scripts and styles out of the document."""
    is_plain = "?" not in url and not reading.noindex
    if is_plain and not is_needed and _is_long(document, reading):
        return None
    media = [element.attr("src") or "" for tag in _MEDIA for element in document.select(tag)]
    text = _text_of(document)
    words = _NUMBER.sub("", text)
    path = url.partition("?")[0]
    leads_to = sorted({link.partition("?")[0] for link in reading.links} - {path})
    figures = set(_FIGURE.findall(text))
    rest = [*media, *(sorted(figures) if len(figures) > _FIGURES_OF_A_TABLE else ())]
    rest = [each.partition("?")[0] + "".join(_CHOICE.findall(each)) for each in rest]
    offers = {*_passages(words, url, one_by_one=not is_plain), *rest}
    return Substance(
        exactly=_checksum(path, text, *media, *leads_to),
        roughly=_checksum(words, *rest),
        offers=frozenset([crc32(each.encode()) for each in offers]),
        canonical=canonical,
    )


def _is_long(document: Document, reading: Reading) -> bool:
    """Longer than any calendar. A manual has many such pages, and they would be slow to read."""
    return reading.links_seen > 1000 or len(document.remove("script, style").text) > 30_000


def _passages(words: str, url: str, *, one_by_one: bool) -> list[str]:
    """A query or a site's tools can pick and order its passages in countless ways.

    So there each counts alone, less the words of the URL, which such a page often quotes.
    """
    if not one_by_one:
        return [" ".join(words.replace("\0", " ").split())]
    echoes = set(_WORD.findall(unquote_plus(target_of(url)).lower()))
    return [
        " ".join([word for word in _WORD.findall(passage) if word not in echoes])
        for passage in set(words.lower().split("\0"))
    ]


def words_of(document: Document) -> set[str]:
    """All the words and numbers that a page shows."""
    return set(re.findall(r"\w+", _text_of(document).lower()))


def _text_of(document: Document) -> str:
    return "\0".join(document.remove("script, style").stripped_strings)


def _checksum(*parts: str) -> int:
    return int.from_bytes(hashlib.sha256("\0".join(parts).encode()).digest()[:7])
