"""The facts of a page that are cheap to take while it is parsed anyway, packed for one row."""

from collections.abc import Iterable
from itertools import chain
from typing import NamedTuple

from turbohtml import Document, Namespace

from linkgraph.web.page import (
    RENDERED,
    base_at,
    base_href_of,
    canonical_hrefs,
    follows_nothing,
    is_rendered,
    is_shell,
    pack,
    robots_directives,
    unpack,
)
from linkgraph.web.page.assets import assets_of
from linkgraph.web.urls import (
    Base,
    fragment_as_in_url,
    is_malformed,
    shown_malformed,
)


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
    def unpack(cls, data: bytes, url: str, robots_tag: str | None) -> Outline:
        """The reverse of `pack_outline`."""
        (encoding, base, scripts, rendered, language), canonical, robots, *lists = unpack(data)
        robots += (robots_tag or "").splitlines()
        named = canonical[0] if canonical else None
        flags = bool(scripts), scripts == "shell"
        return cls(url, encoding, base, bool(rendered), language, named, robots, *flags, *lists)

    @property
    def base(self) -> Base:
        return base_at(self.url, self.encoding, self.base_href, self.is_rendered)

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


def pack_outline(
    document: Document, references: list[str], robots: list[str], suspects: Iterable[str]
) -> bytes:
    """The page's `Outline`. Every visit pays for this, so it does little but copy strings.

    No link is malformed unless one of `suspects` is.
    """
    assets = list(dict.fromkeys([reference for _, reference in assets_of(document)]))
    canonical = canonical_hrefs(document)
    translations = [link.attr("href") or "" for link in document.select("link[href][hreflang]")]
    links = references if any(map(is_malformed, suspects)) else ()
    malformed = filter(is_malformed, chain(links, assets, canonical, translations))
    rendered = RENDERED if is_rendered(document) else ""
    language = (document.root and document.root.attr("lang")) or ""
    return pack(
        [
            document.encoding or "UTF-8",
            base_href_of(document),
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
