"""Stored pages as Beautiful Soup objects, and CSS selectors applied to all of them."""

import re
import sqlite3
from collections.abc import Generator
from contextlib import suppress
from functools import partial
from typing import NamedTuple

import soupsieve
from bs4 import BeautifulSoup, Tag
from turbohtml import Document

from linkgraph.errors import UsageError
from linkgraph.progress import Progress
from linkgraph.store.reading import StoredHtml, map_pages, require_html
from linkgraph.web.page import parse_html

_ATTRIBUTE_TEST = r"""\[[\w-]+(?:[~|^$*]?=(?:[\w-]+|"[^"\s\\]*"|'[^'\s\\]*'))?\]"""
# Whether such a selector matches an element depends only on the element and its ancestors.
_looks_only_upward = re.compile(rf"(?:[\w\s.#>,*-]|{_ATTRIBUTE_TEST})+").fullmatch


class Selected(NamedTuple):
    """An element that a selector matches."""

    url: str  # of its page
    value: str  # its text, or an attribute


def soup_of(page: StoredHtml) -> BeautifulSoup:
    """A stored page, decoded and with its markup mended as a browser and the crawl do it."""
    return _soup(parse_html(page.body, page.content_type))


def _soup(document: Document) -> BeautifulSoup:
    # Every tag is closed by now, so Python's own parser builds the browser's tree.
    return BeautifulSoup(document.html, "html.parser")


def select(
    db: sqlite3.Connection, css: str, attribute: str | None, progress: Progress
) -> Generator[Selected]:
    try:
        soupsieve.compile(css)
    except (soupsieve.SelectorSyntaxError, NotImplementedError, ValueError) as error:
        reason = str(error).partition("\n")[0]
        raise UsageError(
            f"{css!r} is not a CSS selector ({reason}). Give one such as h1 or 'main a[href]'; "
            "for an attribute, add --attr NAME."
        ) from error
    require_html(db, progress)
    return _select_all(db, css, attribute, progress)


def _select_all(
    db: sqlite3.Connection, css: str, attribute: str | None, progress: Progress
) -> Generator[Selected]:
    page_ids = [page_id for (page_id,) in db.execute("SELECT page_id FROM Html ORDER BY page_id")]
    pages = map_pages(db, page_ids, partial(_select_in, css, attribute))
    with progress.task("Reading pages", len(page_ids)) as task:
        for done, (_, rows) in enumerate(pages, start=1):
            task.update(done)
            yield from map(Selected._make, rows)


def _select_in(css: str, attribute: str | None, page: StoredHtml) -> list[tuple[str, str]]:
    document = parse_html(page.body, page.content_type)
    # Beautiful Soup is far slower than the crawl's parser, so it gets only the parts that matter.
    if _looks_only_upward(css):
        with suppress(ValueError):
            if document.select_one(css) is None:
                return []
            document.prune(css)
    values = (_value(tag, attribute) for tag in _soup(document).select(css))
    return [(page.url, value) for value in values if value is not None]


def _value(tag: Tag, attribute: str | None) -> str | None:
    if attribute is None:
        for line_break in tag.find_all("br"):
            line_break.string = " "
        return " ".join(tag.get_text().split())
    value = tag.get(attribute.lower())
    return " ".join(value) if isinstance(value, list) else value
