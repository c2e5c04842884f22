"""What shows whether a page is a copy of another, and whether it says anything new."""

import hashlib
import re
from urllib.parse import unquote_plus
from zlib import crc32

from turbohtml import Document

from linkgraph.web.messages import Substance
from linkgraph.web.urls import target_of

_NUMBER = re.compile(r"\d[\da-f.,:-]*")  # or the rest of a time or of a hexadecimal id
_FIGURE = re.compile(r"\d[\d.,]+\d")
_FIGURES_OF_A_TABLE = 20  # a page with more than these is about its numbers
_WORD = re.compile(r"[^\W\d_]+")
_MEDIA = "img[src], video[src], audio[src], source[src], embed[src]"


def substance_of(
    document: Document, url: str, links: list[str], canonical: str | None
) -> Substance:
    """Call this last: it takes the scripts and styles out of the document."""
    shown = [element.attr("src") or "" for element in document.select(_MEDIA)]
    text = "\0".join(document.remove("script, style").stripped_strings)
    path = url.partition("?")[0]
    leads_to = sorted({link.partition("?")[0] for link in links} - {path})
    sameness = hashlib.sha256("\0".join([path, text, *shown, *leads_to]).encode()).digest()
    return Substance(int.from_bytes(sameness[:7]), _passages(text.lower(), url), canonical)


def _passages(text: str, url: str) -> list[int]:
    """Checksums of the text, less what a site can vary without end: numbers, and the URL's words.

    A query can pick and order a site's passages in countless ways, so there each counts by itself.
    """
    passages = [_NUMBER.sub("", text)]
    if "?" in url:
        echoes = set(_WORD.findall(unquote_plus(target_of(url)).lower()))
        passages = [
            " ".join([word for word in _WORD.findall(passage) if word not in echoes])
            for passage in set(passages[0].split("\0"))
        ]
    if len(figures := set(_FIGURE.findall(text))) > _FIGURES_OF_A_TABLE:
        passages += figures
    return [crc32(passage.encode()) for passage in set(passages)]
