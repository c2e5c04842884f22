"""Reading HTML as a browser does. The crawl and every later question share this reading."""

import hashlib
import re
from collections import Counter
from dataclasses import dataclass
from functools import lru_cache
from typing import cast

import turbohtml
from turbohtml import Document, Element, Namespace, XPath

from linkgraph.web import limits
from linkgraph.web.robots_tags import robots_directives
from linkgraph.web.urls import Base

# The elements that make a link, and the attribute that holds its URL.
LINK_ATTRIBUTES = {"a": "href", "area": "href", "frame": "src", "iframe": "src"}

_FIND_REFERENCES = {tag: XPath(f"//{tag}/@{name}") for tag, name in LINK_ATTRIBUTES.items()}
_TITLE_LENGTH = 1000
_CHARSET = re.compile(r""";\s*charset\s*=\s*["']?([^\s;,"']+)""", re.IGNORECASE)
# In XHTML `<script/>` is complete; to an HTML parser it swallows the rest of the page.
_EMPTY_XHTML_ELEMENT = re.compile(rb"<(a|iframe|script|style|template|textarea|title)(\s[^<>]*)?/>")


@dataclass(frozen=True, slots=True)
class Links:
    """A page's links to http(s) URLs."""

    urls: list[str]  # distinct, in the order of the page, without the page itself
    nofollow: frozenset[str]  # those that every mention marks nofollow
    seen: int  # with repeats, and links within the page


def parse_html(body: bytes, content_type: str) -> Document:
    """Decode and parse a page, leaving out its templates, which a browser never shows."""
    if "xhtml" in content_type.lower():
        body = _EMPTY_XHTML_ELEMENT.sub(rb"<\1\2></\1>", body)
    document = turbohtml.parse(
        body, encoding=_charset(content_type), detect_encoding=True, positions=False
    )
    return document.remove("template") if document.select("template") else document


def digest_of(body: bytes) -> bytes:
    """Equal for pages with the same bytes."""
    return hashlib.sha256(body).digest()[:16]


def base_of(document: Document, url: str) -> Base:
    """What the page's links are relative to: its first `<base href>`, or its own URL."""
    base = Base(url, document.encoding or "UTF-8")
    for element in document.select("base"):
        href = element.attr("href")
        if href is not None and element.namespace is Namespace.HTML:
            declared = base.join(href)
            if declared is None or declared.startswith(("data:", "javascript:")):
                break
            return Base(declared[: limits.URL_LENGTH + 1], document.encoding or "UTF-8")
    return base


def title_of(document: Document) -> str | None:
    """The page's title on one line. An SVG picture's `<title>` is not the page's."""
    for element in document.select("title"):
        if element.namespace is Namespace.HTML:
            return " ".join(element.text.split())[:_TITLE_LENGTH] or None
    return None


def is_nofollow(element: Element) -> bool:
    """Whether a link's own `rel` says nofollow."""
    return "nofollow" in (element.attr("rel") or "").lower().replace(",", " ").split()


def directives_of(document: Document, robots_tag: str | None) -> set[str]:
    """The robots directives, such as `noindex`, of the meta tags and the X-Robots-Tag lines."""
    lines = robots_tag.splitlines() if robots_tag else []
    for meta in document.select("meta"):
        if name := meta.attr("name"):
            lines.append(f"{name}: {meta.attr('content') or ''}")
    return robots_directives(lines)


def instant_refresh(document: Document, base: Base, url: str) -> str | None:
    """Where a meta refresh of 0 seconds leads, if that is another URL."""
    if not any(meta.attr("http-equiv") for meta in document.select("meta")):
        return None
    seconds, reference = document.meta_refresh() or (1, "")
    target = base.resolve(reference) if seconds == 0 and reference else None
    return target if target != url else None


def links_of(document: Document, base: Base, url: str, robots_tag: str | None) -> Links:
    """Every link of a page, resolved and deduplicated."""
    mentions = Counter(_addresses(_references(document)))
    # A page repeats itself, so each address is resolved once.
    resolved = dict(zip(mentions, base.resolve_all(mentions), strict=True))
    urls = [target for target in dict.fromkeys(resolved.values()) if target and target != url]
    seen = sum(times for address, times in mentions.items() if resolved[address])

    nofollow: frozenset[str] = frozenset()
    if "nofollow" in directives_of(document, robots_tag):
        nofollow = frozenset(urls)
    elif marked := [
        element.attr("href") or ""
        for tag in ("a", "area")
        for element in document.select(f"{tag}[href][rel*=nofollow i]")
        if is_nofollow(element)
    ]:
        followed = mentions - Counter(_addresses(marked))
        nofollow = frozenset(urls) - {resolved[address] for address in followed}
    return Links(urls, nofollow, seen)


def link_elements(document: Document) -> list[tuple[Element, str]]:
    """Each element that makes a link, with its URL as written."""
    return [
        (element, reference)
        for tag, attribute in LINK_ATTRIBUTES.items()
        for element in document.select(tag)
        if (reference := element.attr(attribute)) is not None
    ]


def address_of(reference: str) -> str:
    """A reference without its fragment. The `#` stays, since a space before it counts."""
    return reference[: reference.find("#") + 1] or reference


def _references(document: Document) -> list[str]:
    """What `link_elements` gives, less the elements: XPath is quicker, where there are many."""
    references: list[str] = []
    for tag, find_all in _FIND_REFERENCES.items():
        if document.select_one(tag):
            references += cast("list[str]", find_all(document))
    return references


def _addresses(references: list[str]) -> list[str]:
    """`address_of` for many. Only where there is a space does the `#` matter."""
    addresses = [reference.partition("#")[0] for reference in references]
    if " " in "".join(addresses):
        return list(map(address_of, references))
    return addresses


@lru_cache(maxsize=256)
def _charset(content_type: str) -> str | None:
    """The charset of a Content-Type header. A label that browsers do not know counts as none."""
    import webencodings

    label = _CHARSET.search(content_type)
    return label[1] if label and webencodings.lookup(label[1]) else None
