"""A stored page's links as a reader meets them, resolved exactly as the crawl resolved them."""

from collections.abc import Container
from dataclasses import dataclass
from functools import cache

from turbohtml import Element

from linkgraph.analysis.regions import Regions, regions_of
from linkgraph.store.reading import StoredHtml
from linkgraph.web.page import (
    LINK_ATTRIBUTES,
    address_of,
    base_of,
    directives_of,
    is_nofollow,
    link_elements,
    parse_html,
)

_TEXT_LENGTH = 300


@dataclass(frozen=True, slots=True)
class Anchor:
    """One mention of an http(s) URL, which may be the page's own."""

    url: str  # in normal form, as in Pages and Rejected
    fragment: str  # as written, without its `#`; empty if there is none
    text: str
    nofollow: bool
    in_content: bool  # in the running text, rather than in navigation or a footer


def anchors_of(page: StoredHtml) -> list[Anchor]:
    """Every link of a stored page, repeats included."""
    return PageLinks(page).anchors()


class PageLinks:
    """A parsed page, for readers that need only some facts about some of its links."""

    def __init__(self, page: StoredHtml) -> None:
        self.page = page
        self.document = parse_html(page.body, page.content_type)
        base = base_of(self.document, page.url)
        self._resolve = cache(base.resolve)

    def url_of(self, reference: str) -> str | None:
        """Where a link leads, or None unless that is an http(s) URL."""
        return self._resolve(address_of(reference))

    def all_nofollow(self) -> bool:
        """Whether a robots meta tag or header marks every link of the page nofollow."""
        return "nofollow" in directives_of(self.document, self.page.robots_tag)

    def anchors(self, only: Container[str] | None = None) -> list[Anchor]:
        """The page's links: all, or those that lead to some URLs."""
        all_nofollow = self.all_nofollow()
        content = content_link_elements(regions_of(self.document))
        return [
            Anchor(
                url,
                reference.partition("#")[2].rstrip(),
                anchor_text(element),
                all_nofollow or is_nofollow(element),
                element in content,
            )
            for element, reference in link_elements(self.document)
            if (url := self.url_of(reference)) and (only is None or url in only)
        ]


def content_link_elements(regions: Regions) -> set[Element]:
    links = {link for root in regions.roots for link in root.iter_elements(LINK_ATTRIBUTES)}
    return links.difference(*(box.iter_elements(LINK_ATTRIBUTES) for box in regions.navigation))


def anchor_text(link: Element) -> str:
    """A link's words or, where it has none, what a screen reader would say."""
    text = (link.text.strip() if link.tag == "a" else "") or (
        link.attr("aria-label")
        or " ".join(image.attr("alt") or "" for image in link.select("img")).strip()
        or link.attr("alt")
        or link.attr("title")
        or ""
    )
    return " ".join(text.split())[:_TEXT_LENGTH]
