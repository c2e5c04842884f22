"""The one reader of HTML: what a page holds, read as a browser reads it.

`read_page` is a visit's reading: the links to follow, and an `Outline` of the facts that are cheap
to take while the page is parsed anyway. The costly facts wait for `text.py`.
"""

import hashlib
import re
import threading
import zlib
from collections import Counter
from collections.abc import Iterable
from functools import lru_cache
from itertools import accumulate, chain, compress, pairwise, repeat
from operator import ne, not_
from typing import NamedTuple, cast

import turbohtml
import zstandard
from turbohtml import Document, Element, Namespace, Text, XPath

from linkgraph.web import PRODUCT_TOKEN, limits
from linkgraph.web.messages import Fingerprint, Reading
from linkgraph.web.page.assets import assets_of
from linkgraph.web.page.substance import substance_of
from linkgraph.web.urls import (
    Base,
    RoutedBase,
    fragment_as_in_url,
    fragment_of,
    is_malformed,
    shown_malformed,
    target_of,
)

_OUR_NAMES = ("robots", PRODUCT_TOKEN)
# A colon after one of these starts a value; after anything else it follows a crawler's name.
_DIRECTIVES_WITH_VALUES = ("max-", "unavailable_after")

# The elements that make a link, and the attribute that holds its URL.
LINK_ATTRIBUTES = {"a": "href", "area": "href", "frame": "src", "iframe": "src"}
# The attribute of `<html>` that marks a document as a browser showed it. Its hash routes are pages.
RENDERED = "data-linkgraph-rendered"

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
_may_be_made_up = re.compile(r"\?|(?<![A-Za-z\d%])\d").search  # `/2031/05`, but not `/x86`
_words_in = re.compile(r"\w+").findall
_QUERY = re.compile(r"\?[^\0]*")


class Refresh(NamedTuple):
    url: str
    fragment: str | None  # what takes the place of a link's own; None if that stays
    is_instant: bool


class Outline(NamedTuple):
    """A page's cheap facts. URLs are kept as written, and resolved only if they are asked for."""

    url: str
    encoding: str
    base_href: str
    is_rendered: bool
    language: str
    canonical_href: str | None
    robots: list[str]  # the lines that `robots_directives` reads
    has_scripts: bool
    is_shell: bool  # it has no text until its scripts have run
    ids: list[str]  # every `id`, and every `name` of an `a`: all that a fragment can point at
    references: list[str]  # of its links that have a fragment
    asset_references: list[str]
    translation_references: list[str]  # of its `hreflang` links
    malformed: list[str]  # the links and assets that are meant for the web, but are no URLs of it

    @classmethod
    def unpack(cls, data: bytes, url: str, robots_tag: str | None) -> "Outline":
        """The reverse of `pack_outline`."""
        (encoding, base, scripts, rendered, language), canonical, robots, *lists = unpack(data)
        robots += (robots_tag or "").splitlines()
        named = canonical[0] if canonical else None
        flags = bool(scripts), scripts == "shell"
        return cls(url, encoding, base, bool(rendered), language, named, robots, *flags, *lists)

    @property
    def base(self) -> Base:
        return _base(self.url, self.encoding, self.base_href, self.is_rendered)

    @property
    def canonical(self) -> str | None:
        return None if self.canonical_href is None else self.base.resolve(self.canonical_href)

    @property
    def noindex(self) -> bool:
        return "noindex" in robots_directives(self.robots)

    @property
    def nofollow(self) -> bool:
        return follows_nothing(self.robots, None)

    @property
    def assets(self) -> list[str]:
        """The URLs of its images, scripts, style sheets, icons, fonts and media."""
        return self._resolved(self.asset_references)

    @property
    def translations(self) -> list[str]:
        return self._resolved(self.translation_references)

    def _resolved(self, references: list[str]) -> list[str]:
        urls = self.base.resolve_all(references) if references else ()
        return list(dict.fromkeys(filter(None, urls)))

    def fragments(self) -> list[tuple[str, list[str]]]:
        """Each URL that it links to with fragments, and those as a browser spells them."""
        by_address: dict[str, list[str]] = {}
        if not self.references:
            return []
        base = self.base
        for address, fragment in map(base.split, dict.fromkeys(self.references)):
            if fragment:
                by_address.setdefault(f"{address}#", []).append(fragment_as_in_url(fragment))
        urls = base.resolve_all(by_address)
        return [(url, names) for url, names in zip(urls, by_address.values(), strict=True) if url]


def read_page(
    url: str,
    body: bytes,
    content_type: str,
    robots_tag: str | None = None,
    refresh_header: str | None = None,
    canonical_header: str | None = None,
    *,
    with_outline: bool = False,
    with_substance: bool = False,
) -> Reading | Refresh:
    """What the crawl needs of a page or, if it refreshes to another URL at once, where to."""
    document = parse_html(body, content_type)
    base = base_of(document, url)
    refresh = refresh_of(document, base, url, refresh_header)
    if refresh and refresh.is_instant:
        return refresh
    later = refresh.url if refresh else None

    references = references_of(document)
    mentions = Counter(base.addresses_of(references))
    # A page repeats itself, so each address is resolved once.
    targets = base.resolve_all(mentions)
    distinct = dict.fromkeys(filter(None, [*targets, later]))
    distinct.pop(url, None)
    unresolved = compress(mentions, map(not_, targets))

    def only_in(links: list[Element]) -> frozenset[str]:
        """The URLs that the page links to with these elements and no others."""
        if not links:
            return frozenset()
        marked = Counter(base.addresses_of([link.attr("href") or "" for link in links]))
        always = [address for address, times in marked.items() if times >= mentions[address]]
        spellings, all_spellings = Counter(base.resolve_all(always)), Counter([*targets, later])
        return frozenset(
            to for to, count in spellings.items() if to and to != url and count == all_spellings[to]
        )

    robots = robots_lines(document)
    directives = robots_directives(robots + (robots_tag or "").splitlines())
    all_nofollow = "nofollow" in directives
    title = title_of(document)
    reading = Reading(
        title=title,
        links=list(distinct),
        nofollow=frozenset(distinct) if all_nofollow else only_in(nofollow_links(document)),
        acting=only_in(list(filter(_acts, document.select(_FIND_MARKED)))),
        links_seen=sum(compress(mentions.values(), targets)),
        has_scripts=bool(document.select("script")),
        noindex="noindex" in directives,
        fingerprint=_fingerprint(document, url, title, mentions, targets),
        outline=pack_outline(document, references, robots, unresolved) if with_outline else None,
        substance=None,
    )
    if not (with_substance or reading.noindex or _may_be_made_up(target_of(url))):
        return reading
    canonical = canonical_of(document, base, url, canonical_header)
    substance = substance_of(document, url, reading, canonical, is_needed=with_substance)
    return reading._replace(substance=substance)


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
    return _base(url, document.encoding or "UTF-8", _base_href(document), _is_rendered(document))


def _is_rendered(document: Document) -> bool:
    root = document.root
    return root is not None and root.attr(RENDERED) is not None


def _base_href(document: Document) -> str:
    for element in document.select("base[href]"):
        if element.namespace is Namespace.HTML:
            return element.attr("href") or ""
    return ""


def _base(url: str, encoding: str, href: str, is_rendered: bool) -> Base:
    kind = RoutedBase if is_rendered else Base
    base = kind(url, encoding)
    declared = base.join(href) if href else None
    if declared is None or declared.startswith(("data:", "javascript:")):
        return base
    return kind(declared[: limits.URL_LENGTH + 1], encoding)


def title_of(document: Document) -> str | None:
    """The page's title on one line. An SVG picture's `<title>` is not the page's."""
    for element in document.select("title"):
        if element.namespace is Namespace.HTML:
            return " ".join(element.text.split())[:_TITLE_LENGTH] or None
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


def refresh_of(document: Document, base: Base, url: str, header: str | None) -> Refresh | None:
    """What a Refresh header or meta tag does, if it leads to another URL."""
    if header and (parts := _REFRESH.match(header)):
        written = parts[2]
        if written.startswith(("'", '"')):
            written = written[1:].partition(written[0])[0]
        is_instant, target = not parts[1].strip("0"), Base(url).resolve(written)
    elif document.select("meta[http-equiv*=refresh i]"):
        seconds, written = document.meta_refresh() or (1, "")
        is_instant, target = seconds < 1, base.resolve(written) if written else None
    else:
        return None
    if target is None or target == url:
        return None
    # A browser starts afresh, with no fragment. A stub's script is there to carry that along.
    fragment = fragment_of(written) or (None if document.select("script") else "")
    return Refresh(target, None if "#" in target else fragment, is_instant)


def _acts(link: Element) -> bool:
    """Whether a link's markup says that following it changes something."""
    return link.attr("href") is not None and bool(
        any((link.attr(name) or "get").strip().lower() != "get" for name in _METHODS)
        or any(link.attr(name) is not None for name in (*_UNSAFE, *_CONFIRMS))
        or _asks_first(link.attr("onclick") or "")
    )


def _fingerprint(
    document: Document, url: str, title: str | None, links: Iterable[str], targets: list[str | None]
) -> Fingerprint:
    """Leave out what a holding page varies: queries, and words that are times, ids or paths.

    A number that is in the page's own URL, as in "Issue 12", names the page, and stays.
    """
    headings = [heading.text for heading in map(document.select_one, ("h1", "h2")) if heading]
    words = " ".join([title or "", *headings])[:_TITLE_LENGTH].split()
    varying = set(filter(_may_vary, words)).difference(_words_in(target_of(url)))
    of_words = zlib.crc32(" ".join([word for word in words if word not in varying]).encode())

    def checksum(links: Iterable[str]) -> int:
        text = "\0".join(links)
        return zlib.crc32((_QUERY.sub("", text) if "?" in text else text).encode(), of_words)

    of_links = of_others = checksum(links)
    if url in targets:
        of_others = checksum(compress(links, map(ne, targets, repeat(url))))
    return Fingerprint(of_words, of_links, of_others)


def pack_outline(
    document: Document, references: list[str], robots: list[str], suspects: Iterable[str]
) -> bytes:
    """The page's `Outline`. Every visit pays for this, so it does little but copy strings.

    No link is malformed unless one of `suspects` is.
    """
    assets = list(dict.fromkeys([reference for _, reference in assets_of(document)]))
    canonical = _canonical_hrefs(document)
    translations = [link.attr("href") or "" for link in document.select("link[href][hreflang]")]
    links = references if any(map(is_malformed, suspects)) else ()
    malformed = filter(is_malformed, chain(links, assets, canonical, translations))
    rendered = RENDERED if _is_rendered(document) else ""
    language = (document.root and document.root.attr("lang")) or ""
    return pack(
        [
            document.encoding or "UTF-8",
            _base_href(document),
            scripts_of(document),
            rendered,
            language,
        ],
        canonical,
        robots,
        ids_of(document),
        [reference for reference in references if "#" in reference],
        assets,
        translations,
        list(dict.fromkeys(map(shown_malformed, malformed))),
    )


def ids_of(document: Document) -> list[str]:
    """All that a fragment can point at."""
    ids = [element.attr("id") or "" for element in document.select("[id]")]
    named = document.select("a[name]")
    return ids + [a.attr("name") or "" for a in named if a.namespace is Namespace.HTML]


def scripts_of(document: Document) -> str:
    """`shell` for a page that is empty without its scripts, `some`, or nothing if it has none."""
    return "shell" if is_shell(document) else "some" if document.select("script") else ""


def canonical_of(document: Document, base: Base, url: str, header: str | None) -> str | None:
    """What a `Link` header names, or else the first tag."""
    named = map(base.resolve, _canonical_hrefs(document))
    return Base(url).resolve(header) if header else next(named, None)


def _canonical_hrefs(document: Document) -> list[str]:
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


class _Codec(threading.local):
    """Making these takes longer than using them, and threads cannot share them."""

    def __init__(self) -> None:
        self.compress = zstandard.ZstdCompressor(level=1).compress
        self.decompress = zstandard.ZstdDecompressor().decompress


codec = _Codec()


def pack(*lists: list[str]) -> bytes:
    """Lists of a page's strings as bytes. The parser leaves no NUL in those, so NUL parts them."""
    lengths = " ".join([str(len(strings)) for strings in lists])
    return codec.compress("\0".join(chain([lengths], *lists)).encode())


def unpack(data: bytes) -> list[list[str]]:
    strings = codec.decompress(data).decode().split("\0")
    ends = accumulate(map(int, strings[0].split()), initial=1)
    return [strings[start:end] for start, end in pairwise(ends)]


@lru_cache(maxsize=256)
def _charset(content_type: str) -> str | None:
    """The charset of a Content-Type header. A label that browsers do not know counts as none."""
    import webencodings

    label = _CHARSET.search(content_type)
    return label[1] if label and webencodings.lookup(label[1]) else None
