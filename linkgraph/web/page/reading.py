"""A visit's reading of a page: the links to follow, and what tells it from other pages."""

import re
import zlib
from collections import Counter
from collections.abc import Iterable
from itertools import compress, repeat
from operator import ne, not_
from typing import NamedTuple

from turbohtml import Document, Element

from linkgraph.web.messages import Fingerprint, Reading
from linkgraph.web.page import (
    TITLE_LENGTH,
    base_of,
    canonical_of,
    nofollow_links,
    parse_html,
    references_of,
    robots_directives,
    robots_lines,
    title_of,
)
from linkgraph.web.page.outline import pack_outline
from linkgraph.web.page.substance import substance_of
from linkgraph.web.urls import (
    Base,
    fragment_of,
    target_of,
)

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
    words = " ".join([title or "", *headings])[:TITLE_LENGTH].split()
    varying = set(filter(_may_vary, words)).difference(_words_in(target_of(url)))
    of_words = zlib.crc32(" ".join([word for word in words if word not in varying]).encode())

    def checksum(links: Iterable[str]) -> int:
        text = "\0".join(links)
        return zlib.crc32((_QUERY.sub("", text) if "?" in text else text).encode(), of_words)

    of_links = of_others = checksum(links)
    if url in targets:
        of_others = checksum(compress(links, map(ne, targets, repeat(url))))
    return Fingerprint(of_words, of_links, of_others)
