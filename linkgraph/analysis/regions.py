"""Telling a page's running text from the navigation around it, by the page's own markup."""

import re
from functools import lru_cache

from turbohtml import Document, Element

_MAIN = "main, [role=main]"
_LANDMARKS = (
    "nav, footer, [role=navigation], [role=banner], [role=contentinfo], [role=search],"
    " [role=menu], [role=menubar], [role=complementary]"
)
# Inside an article these hold its own heading, notes and footnotes.
_LANDMARKS_OUTSIDE_ARTICLES = "header, aside"
_ARTICLE = f"article, {_MAIN}"
_BOXES = ("div", "ul", "ol", "table", "td", "p", "span", "section")

_PLACE = "(?:site|page|main|top|bottom|left|right|side|sub|global|primary|mobile|doc|sphinx)"
_PART = "(?:bar|header|footer|links?|list|menu|wrap|wrapper|container|inner|top|bottom|left|right)"
_NAVIGATION = "(?:nav|navigation|menu|footer|sidebar|breadcrumbs?|masthead|pagination|pager|topbar)"
# Whole names only: `sidebar` and `site-footer` are navigation, `has-sidebar` is a layout.
_is_navigation_name = re.compile(
    rf"(?:{_PLACE}[-_]*)?{_NAVIGATION}(?:[-_]*{_PART})*|(?:site|global|top)[-_]*header|skip-?link"
).fullmatch


def main_of(document: Document) -> list[Element]:
    """The elements that the page marks as its main content."""
    return document.select(_MAIN)


def navigation_of(document: Document) -> list[Element]:
    """The menus, headers, footers and sidebars of a page. Some may lie inside others."""
    found = document.select(_LANDMARKS)
    found += [
        element
        for element in document.select(_LANDMARKS_OUTSIDE_ARTICLES)
        if not element.closest(_ARTICLE)
    ]
    found += [
        element
        for element in document.iter_elements(_BOXES)
        if _names_navigation(element.attr("class"))
        # A section's id is made from its heading, which may well be "Navigation".
        or (element.tag != "section" and _names_navigation(element.attr("id")))
    ]
    # A wrapper around the whole page can carry a name such as `sidebar-left`.
    wrappers = {box for main in main_of(document) for box in (main, *main.ancestors)}
    return [element for element in found if element not in wrappers]


@lru_cache(maxsize=4096)
def _names_navigation(names: str | None) -> bool:
    return names is not None and any(map(_is_navigation_name, names.lower().split()))
