"""The one reader of HTML: what a page holds, read as a browser reads it.

This part parses a page and takes single facts from it. `reading.py` is what a visit reads, and
`outline.py` and `text.py` are the cheap and the costly facts that are stored.
"""

import hashlib
import re
import threading
from compression import zstd
from functools import lru_cache, partial
from itertools import accumulate, chain, pairwise
from typing import cast

import turbohtml
from turbohtml import Document, Element, Namespace, Text, XPath
lazy import webencodings

from linkgraph.web import PRODUCT_TOKEN, limits
from linkgraph.web.urls import Base, RoutedBase

_OUR_NAMES = ("robots", PRODUCT_TOKEN)
# A colon after one of these starts a value; after anything else it follows a crawler's name.
_DIRECTIVES_WITH_VALUES = ("max-", "unavailable_after")

# The elements that make a link, and the attribute that holds its URL.
LINK_ATTRIBUTES = {"a": "href", "area": "href", "frame": "src", "iframe": "src"}
# The attribute of `<html>` that marks a document as a browser showed it. Its hash routes are pages.
RENDERED = "data-linkgraph-rendered"

_FIND_REFERENCES = {tag: XPath(f"//{tag}/@{name}") for tag, name in LINK_ATTRIBUTES.items()}
TITLE_LENGTH = 1000
_CHARSET = re.compile(r""";\s*charset\s*=\s*["']?([^\s;,"']+)""", re.IGNORECASE)
# In XHTML `<script/>` is complete; to an HTML parser it swallows the rest of the page.
_EMPTY_XHTML_ELEMENT = re.compile(rb"<(a|iframe|script|style|template|textarea|title)(\s[^<>]*)?/>")


def parse_html(body: bytes, content_type: str, *, with_lines: bool = False) -> Document:
    """Decode and parse a page, leaving out its templates, which a browser never shows."""
    if "xhtml" in content_type.lower():
        body = _EMPTY_XHTML_ELEMENT.sub(rb"<\1\2></\1>", body)
    document = turbohtml.parse(
        body, encoding=_charset(content_type), detect_encoding=True, positions=with_lines
    )
    return document.remove("template") if document.select("template") else document


def digest_of(body: bytes) -> bytes:
    """Equal for pages with the same bytes."""
    return hashlib.sha256(body).digest()[:16]


def base_of(document: Document, url: str) -> Base:
    """What the page's links are relative to: its first `<base href>`, or its own URL."""
    return base_at(url, document.encoding or "UTF-8", base_href_of(document), is_rendered(document))


def is_rendered(document: Document) -> bool:
    root = document.root
    return root is not None and root.attr(RENDERED) is not None


def base_href_of(document: Document) -> str:
    for element in document.select("base[href]"):
        if element.namespace is Namespace.HTML:
            return element.attr("href") or ""
    return ""


def base_at(url: str, encoding: str, href: str, has_routes: bool) -> Base:
    kind = RoutedBase if has_routes else Base
    base = kind(url, encoding)
    declared = base.join(href) if href else None
    if declared is None or declared.startswith(("data:", "javascript:")):
        return base
    return kind(declared[: limits.URL_LENGTH + 1], encoding)


def title_of(document: Document) -> str | None:
    """The page's title on one line. An SVG picture's `<title>` is not the page's."""
    for element in document.select("title"):
        if element.namespace is Namespace.HTML:
            return " ".join(element.text.split())[:TITLE_LENGTH] or None
    return None


def references_of(document: Document) -> list[str]:
    """The URL of each link as written, tag by tag."""
    references: list[str] = []
    for tag, find_all in _FIND_REFERENCES.items():
        if document.select_one(tag):
            references += cast("list[str]", find_all(document))
    return references


def nofollow_links(document: Document) -> list[Element]:
    """The links whose own `rel` says nofollow."""
    return [
        link
        for selector in ("a[href][rel*=nofollow i]", "area[href][rel*=nofollow i]")
        for link in document.select(selector)
        if "nofollow" in (link.attr("rel") or "").lower().replace(",", " ").split()
    ]


def robots_lines(document: Document) -> list[str]:
    """The meta tags that speak to us, in the form of X-Robots-Tag lines."""
    return [
        f"{name}: {meta.attr('content') or ''}"
        for meta in document.select("meta[name]")
        if (name := meta.attr("name") or "").strip().lower() in _OUR_NAMES
    ]


def follows_nothing(robots: list[str], robots_tag: str | None) -> bool:
    """Whether the meta tags or the X-Robots-Tag lines mark every link of a page nofollow."""
    return "nofollow" in robots_directives(robots + (robots_tag or "").splitlines())


def robots_directives(lines: list[str]) -> set[str]:
    """The directives meant for us in lines such as `noindex, nofollow` or `otherbot: none`."""
    directives: set[str] = set()
    for line in lines:
        line = line.lower()
        name, colon, rest = line.partition(":")
        name = name.strip()
        if colon and "," not in name and not name.startswith(_DIRECTIVES_WITH_VALUES):
            if name not in _OUR_NAMES:
                continue
            line = rest
        for directive in line.split(","):
            if ":" not in directive:
                directives.update(directive.split())
    return directives | {"noindex", "nofollow"} if "none" in directives else directives


def canonical_of(document: Document, base: Base, url: str, header: str | None) -> str | None:
    """What a `Link` header names, or else the first tag."""
    named = map(base.resolve, canonical_hrefs(document))
    return Base(url).resolve(header) if header else next(named, None)


def canonical_hrefs(document: Document) -> list[str]:
    links = document.select("link[href][rel~=canonical i]")
    return [link.attr("href") or "" for link in links if link.closest("head")]


def is_shell(document: Document) -> bool:
    """Whether it has no text until its scripts have run."""
    body = document.select_one("script") and document.select_one("body")
    if body is None:
        return False
    for node in body.descendants:
        if isinstance(node, Text) and node.data.strip():
            parent = node.parent
            if parent is None or parent.closest("script, style, noscript") is None:
                return False
    return True


class _Compressor(threading.local):
    """Making one takes longer than using it, and threads would have to wait for a shared one."""

    def __init__(self) -> None:
        self.compress = partial(
            zstd.ZstdCompressor(1).compress, mode=zstd.ZstdCompressor.FLUSH_FRAME
        )


compressor = _Compressor()


def pack(*lists: list[str]) -> bytes:
    """Lists of a page's strings as bytes. The parser leaves no NUL in those, so NUL parts them."""
    lengths = " ".join([str(len(strings)) for strings in lists])
    return compressor.compress("\0".join(chain([lengths], *lists)).encode())


def unpack(data: bytes) -> list[list[str]]:
    strings = zstd.decompress(data).decode().split("\0")
    ends = accumulate(map(int, strings[0].split()), initial=1)
    return [strings[start:end] for start, end in pairwise(ends)]


@lru_cache(maxsize=256)
def _charset(content_type: str) -> str | None:
    """The charset of a Content-Type header. A label that browsers do not know counts as none."""
    label = _CHARSET.search(content_type)
    return label[1] if label and webencodings.lookup(label[1]) else None
