"""What shows whether a page is a copy of another, and whether it offers anything new."""

import hashlib
import re
from urllib.parse import unquote, unquote_plus
from zlib import crc32

from turbohtml import Document

from linkgraph.web.messages import Reading, Substance
from linkgraph.web.patterns import handed_out, is_view, pattern_of, without_parameters
from linkgraph.web.urls import origin_of, target_of

_NUMBER = re.compile(r"\d[\da-f.,:-]*")  # or the rest of a time or of a hexadecimal id
_FIGURE = re.compile(r"\d[\d.,]+\d")
_FIGURES_OF_A_TABLE = 20  # a page with more than these is about its numbers
_WORD = re.compile(r"[^\W\d_]+")
_MEDIA = "img[src], video[src], audio[src], source[src], embed[src]"


def substance_of(
    document: Document, url: str, reading: Reading, canonical: str | None
) -> Substance:
    """Call this last: it takes the scripts and styles out of the document."""
    media = [element.attr("src") or "" for element in document.select(_MEDIA)]
    text = "\0".join(document.remove("script, style").stripped_strings)
    words = _NUMBER.sub("", text)
    path = url.partition("?")[0]
    leads_to = sorted({link.partition("?")[0] for link in reading.links} - {path})
    offers = {
        *_passages(words, url, one_by_one="?" in url or reading.noindex),
        *(figures if len(figures := set(_FIGURE.findall(text))) > _FIGURES_OF_A_TABLE else ()),
        *(source.partition("?")[0] for source in media),
        *(() if reading.noindex else _ways_out(url, reading.links)),
    }
    return Substance(
        exactly=_checksum(path, text, *media, *leads_to),
        roughly=_checksum(path, words, *leads_to),
        offers=frozenset([crc32(each.encode()) for each in offers]),
        canonical=canonical,
    )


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


def _ways_out(url: str, links: list[str]) -> list[str]:
    """The links to other kinds of page on the site. `/login?next=/this/page` is none."""
    own, site, quoted = pattern_of(url), f"{origin_of(url)}/", unquote(target_of(url))
    if sessions := handed_out(url, links):
        links = [without_parameters(link, sessions.__contains__) for link in links]
    return [
        link
        for link in links
        if link.startswith(site)
        and pattern_of(link) != own
        and not (is_view(link) or ("?" in link and quoted in unquote(link)))
    ]


def _checksum(*parts: str) -> int:
    return int.from_bytes(hashlib.sha256("\0".join(parts).encode()).digest()[:7])
