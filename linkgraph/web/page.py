"""The one reader of HTML: what a page holds, read as a browser reads it."""

import hashlib
import re
import zlib
from collections import Counter
from collections.abc import Iterable
from functools import lru_cache
from typing import cast

import turbohtml
from turbohtml import Document, Element, Namespace, XPath

from linkgraph.web import PRODUCT_TOKEN, limits
from linkgraph.web.messages import Reading
from linkgraph.web.urls import Base, target_of

_OUR_NAMES = ("robots", PRODUCT_TOKEN)
# A colon after one of these starts a value; after anything else it follows a crawler's name.
_DIRECTIVES_WITH_VALUES = ("max-", "unavailable_after")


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


# The elements that make a link, and the attribute that holds its URL.
LINK_ATTRIBUTES = {"a": "href", "area": "href", "frame": "src", "iframe": "src"}

_FIND_REFERENCES = {tag: XPath(f"//{tag}/@{name}") for tag, name in LINK_ATTRIBUTES.items()}
_TITLE_LENGTH = 1000
_CHARSET = re.compile(r""";\s*charset\s*=\s*["']?([^\s;,"']+)""", re.IGNORECASE)
# In XHTML `<script/>` is complete; to an HTML parser it swallows the rest of the page.
_EMPTY_XHTML_ELEMENT = re.compile(rb"<(a|iframe|script|style|template|textarea|title)(\s[^<>]*)?/>")


# HTML's "shared declarative refresh steps": the whole seconds, and what follows any `url=`.
_REFRESH = re.compile(r"(?is)\s*(?=[\d.])(\d*)[\d.]*(?=[\s;,]|$)\s*[;,]?\s*(?:url\s*=\s*)?(.*)")
# Rails, Turbo, Phoenix, Yii and htmx have scripts send such links as a POST, or ask first.
_METHODS = ("data-method", "data-turbo-method")
_UNSAFE = ("hx-post", "hx-put", "hx-patch", "hx-delete")
_CONFIRMS = ("data-confirm", "data-turbo-confirm", "hx-confirm")
_FIND_MARKED = ", ".join(f"a[{name}]" for name in (*_METHODS, *_UNSAFE, *_CONFIRMS, "onclick"))
_asks_first = re.compile(r"\bconfirm\s*\(").search
_may_vary = re.compile(r"[\d/]").search


def read_page(
    url: str,
    body: bytes,
    content_type: str,
    robots_tag: str | None = None,
    refresh_header: str | None = None,
    *,
    with_facts: bool = False,
) -> Reading | str:
    """What the crawl needs of a page or, if it refreshes to another URL at once, that URL."""
    document = parse_html(body, content_type)
    base = base_of(document, url)
    is_instant, later = _refresh(document, base, url, refresh_header)
    if is_instant and later:
        return later

    mentions = Counter(_addresses(_references(document)))
    # A page repeats itself, so each address is resolved once.
    resolved = dict(zip(mentions, base.resolve_all(mentions), strict=True))
    urls = [each for each in dict.fromkeys([*resolved.values(), later]) if each and each != url]

    def only_in(links: list[Element]) -> frozenset[str]:
        """The URLs that the page links to with these elements and no others."""
        if not links:
            return frozenset()
        others = mentions - Counter(_addresses([link.attr("href") or "" for link in links]))
        return frozenset(urls) - {later, *(resolved[address] for address in others)}

    if "nofollow" in directives_of(document, robots_tag):
        nofollow = frozenset(urls)
    else:
        marked = (document.select(f"{tag}[href][rel*=nofollow i]") for tag in ("a", "area"))
        nofollow = only_in([link for links in marked for link in links if is_nofollow(link)])
    title = title_of(document)
    return Reading(
        title=title,
        links=urls,
        nofollow=nofollow,
        acting=only_in(list(filter(_acts, document.select(_FIND_MARKED)))),
        links_seen=sum(times for address, times in mentions.items() if resolved[address]),
        has_scripts=bool(document.select("script")),
        look=_look(url, title, mentions),
        facts=None,
    )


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


def _refresh(
    document: Document, base: Base, url: str, header: str | None
) -> tuple[bool, str | None]:
    """Whether a Refresh header or meta tag acts at once, and which other URL it leads to."""
    if header and (parts := _REFRESH.match(header)):
        written = parts[2]
        if written.startswith(("'", '"')):
            written = written[1:].partition(written[0])[0]
        is_instant, target = not parts[1].strip("0"), Base(url).resolve(written)
    elif any(meta.attr("http-equiv") for meta in document.select("meta")):
        seconds, reference = document.meta_refresh() or (1, "")
        is_instant, target = seconds == 0, base.resolve(reference) if reference else None
    else:
        return False, None
    return is_instant, target if target != url else None


def _acts(link: Element) -> bool:
    """Whether a link's markup says that following it changes something."""
    return link.attr("href") is not None and bool(
        any((link.attr(name) or "get").strip().lower() != "get" for name in _METHODS)
        or any(link.attr(name) is not None for name in (*_UNSAFE, *_CONFIRMS))
        or _asks_first(link.attr("onclick") or "")
    )


def _look(url: str, title: str | None, addresses: Iterable[str]) -> int:
    """A checksum of the title and the links, less what a holding page varies from URL to URL.

    That is the links' queries, and the title's times, ids and paths. A number that is in the
    page's own URL, as in "Issue 12", names the page, and stays.
    """
    own_words = re.findall(r"\w+", target_of(url))
    words = [word for word in (title or "").split() if word in own_words or not _may_vary(word)]
    paths = [address.partition("?")[0] for address in addresses]
    return zlib.crc32(" ".join(words + paths).encode(errors="replace"))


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
