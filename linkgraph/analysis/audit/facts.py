"""What the audit needs from a page's HTML, kept small so that each page is parsed once."""

import re
import sys
from dataclasses import dataclass

import can_ada
from turbohtml import Document, Namespace, Text

from linkgraph.analysis.anchors import PageLinks
from linkgraph.store.reading import StoredHtml
from linkgraph.web.page import directives_of, link_elements

# A parser never leaves this character in an attribute.
_SEPARATOR = "\0"
_needs_escaping = re.compile(r"[^!#-;=?-_a-~]").search


@dataclass(frozen=True, slots=True)
class Facts:
    joined_names: str  # one string takes a fraction of a set's memory
    fragments: tuple[tuple[str, tuple[str, ...]], ...]  # each URL linked to, with which fragments
    has_scripts: bool
    is_shell: bool  # it has no text until its scripts have run
    noindex: bool
    canonical: str | None

    def names(self) -> set[str]:
        """Every `id`, and every `name` of an `a`: all that a fragment can point at."""
        return set(self.joined_names.split(_SEPARATOR))

    def has_same_targets(self, other: "Facts") -> bool:
        """Whether every fragment fares alike on both pages."""
        scripted = (self.has_scripts, self.is_shell) == (other.has_scripts, other.is_shell)
        return scripted and self.names() == other.names()


def facts_of(page: StoredHtml) -> Facts:
    links = PageLinks(page)
    document = links.document
    canonical = document.select_one("head link[rel~=canonical i][href]")
    return Facts(
        joined_names=_SEPARATOR.join(_names(document)),
        fragments=_fragments(links),
        has_scripts=document.select_one("script") is not None,
        is_shell=_is_shell(document),
        noindex="noindex" in directives_of(document, page.robots_tag),
        canonical=links.url_of(canonical.attr("href") or "") if canonical else None,
    )


def as_in_url(fragment: str) -> str:
    """A fragment as a browser spells it: escaped, less line breaks and trailing spaces."""
    if not _needs_escaping(fragment):
        return fragment
    return can_ada.parse(f"http://host/#{fragment}").hash[1:]


def _names(document: Document) -> list[str]:
    ids = [element.attr("id") or "" for element in document.select("[id]")]
    named = (link for link in document.select("a[name]") if link.namespace is Namespace.HTML)
    return ids + [link.attr("name") or "" for link in named]


def _fragments(links: PageLinks) -> tuple[tuple[str, tuple[str, ...]], ...]:
    by_address: dict[str, list[str]] = {}
    for reference in {reference for _, reference in link_elements(links.document)}:
        address, _, fragment = reference.partition("#")
        if fragment:
            by_address.setdefault(address, []).append(sys.intern(as_in_url(fragment)))
    return tuple(
        (sys.intern(url), tuple(sorted(fragments)))
        for address, fragments in by_address.items()
        if (url := links.url_of(address))
    )


def _is_shell(document: Document) -> bool:
    body = document.select_one("body")
    if body is None or document.select_one("script[src]") is None:
        return False
    return all(
        text.parent is not None and text.parent.closest("script, style, noscript") is not None
        for text in body.descendants
        if isinstance(text, Text) and text.data.strip()
    )
