"""Telling a page's running text from the navigation around it, by the page's own markup."""

import re
from dataclasses import dataclass
from functools import lru_cache
from itertools import islice

from turbohtml import Document, Element

_MAIN = "main, [role=main]"
_ARTICLE = f"article, {_MAIN}"
_NAVIGATION_ROLES = frozenset(
    ("navigation", "banner", "contentinfo", "search", "menu", "menubar", "complementary")
)
_BOXES = ("div", "ul", "ol", "table", "td", "p", "section")

_PLACE = "(?:site|page|main|top|bottom|left|right|side|sub|global|primary|mobile|doc|sphinx)"
_PART = "(?:bar|header|footer|links?|list|menu|wrap|wrapper|container|inner|top|bottom|left|right)"
_NAVIGATION = "(?:nav|navigation|menu|footer|sidebar|breadcrumbs?|masthead|pagination|pager|topbar)"
# Whole names only: `sidebar` and `site-footer` are navigation, `has-sidebar` is a layout.
_is_navigation_name = re.compile(
    rf"(?:{_PLACE}[-_]*)?{_NAVIGATION}(?:[-_]*{_PART})*|(?:site|global|top)[-_]*header|skip-?link"
).fullmatch


@dataclass(frozen=True, slots=True)
class Regions:
    """The running text is what lies in `roots` and not in `navigation`."""

    roots: list[Element]  # what the page marks as its main content, or else its body
    navigation: list[Element]  # the menus, headers, footers and sidebars in those
    marks_main: bool


def regions_of(document: Document) -> Regions:
    """Navigation is known by its tag, its ARIA role, or its class or id."""
    mains = [main for main in document.select(_MAIN) if not _has_main_above(main)]
    roots = mains or list(islice(document.iter_elements(("body", "frameset")), 1))
    boxes = [box for root in roots for box in _without_wrappers(_navigation_in(root), root)]
    return Regions(roots, boxes, bool(mains))


def _without_wrappers(boxes: list[Element], root: Element) -> list[Element]:
    """A box with the heading and most paragraphs is the page, even if named `sidebar-left`."""
    headed = {box for box in boxes if box.tag == "div" and box.select_one("h1") is not None}
    most = max(1, 0.8 * len(root.select("p"))) if headed else 0
    return [box for box in boxes if box not in headed or len(box.select("p")) <= most]


def _has_main_above(element: Element) -> bool:
    return isinstance(element.parent, Element) and element.parent.closest(_MAIN) is not None


def _navigation_in(root: Element) -> list[Element]:
    found = [
        element
        for element in root.iter_elements(("nav", "footer", "header", "aside"))
        # Inside an article, a header holds its title and an aside its notes.
        if element.tag in ("nav", "footer") or not element.closest(_ARTICLE)
    ]
    found += [
        element
        for element in root.select("[role]")
        if (element.attr("role") or "").strip().lower() in _NAVIGATION_ROLES
    ]
    return found + [
        box
        for box in root.iter_elements(_BOXES)
        if _names_navigation(box.attr("class"))
        or (_names_navigation(box.attr("id")) and not _is_named_after_heading(box))
    ]


def _is_named_after_heading(box: Element) -> bool:
    """Generators make a section's id from its heading, which may well be "Pagination"."""
    return box.tag == "section" or box.has_class("section")


@lru_cache(maxsize=4096)
def _names_navigation(names: str | None) -> bool:
    return names is not None and any(map(_is_navigation_name, names.lower().split()))
