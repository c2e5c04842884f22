"""Pulling text or attributes out of every stored page with a CSS selector."""

import re
import sqlite3
from collections.abc import Generator
from contextlib import suppress
from functools import partial

import soupsieve
from bs4 import Tag

from linkgraph.analysis.parallel import map_pages
from linkgraph.analysis.soup import soup_of_document
from linkgraph.errors import UsageError
from linkgraph.progress import SILENT, Progress
from linkgraph.store.reading import StoredHtml, require_html
from linkgraph.web.page import parse_html

_ATTRIBUTE_TEST = r"""\[[\w-]+(?:[~|^$*]?=(?:[\w-]+|"[^"\s\\]*"|'[^'\s\\]*'))?\]"""
# Whether such a selector matches an element depends only on the element and its ancestors.
_looks_only_upward = re.compile(rf"(?:[\w\s.#>,*-]|{_ATTRIBUTE_TEST})+").fullmatch


def select(
    db: sqlite3.Connection, css: str, attribute: str | None = None, progress: Progress = SILENT
) -> Generator[tuple[str, str]]:
    """The page's URL and the text, or an attribute, of each element that a selector matches."""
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
) -> Generator[tuple[str, str]]:
    page_ids = [page_id for (page_id,) in db.execute("SELECT page_id FROM Html ORDER BY page_id")]
    pages = map_pages(db, page_ids, partial(_select_in, css, attribute))
    with progress.task("Reading pages", len(page_ids)) as task:
        for done, (_, rows) in enumerate(pages, start=1):
            task.update(done)
            yield from rows


def _select_in(css: str, attribute: str | None, page: StoredHtml) -> list[tuple[str, str]]:
    document = parse_html(page.body, page.content_type)
    # Beautiful Soup is far slower than the crawl's parser, so it gets only the parts that matter.
    if _looks_only_upward(css):
        with suppress(ValueError):
            if document.select_one(css) is None:
                return []
            document.prune(css)
    values = (_value(tag, attribute) for tag in soup_of_document(document).select(css))
    return [(page.url, value) for value in values if value is not None]


def _value(tag: Tag, attribute: str | None) -> str | None:
    if attribute is None:
        for line_break in tag.find_all("br"):
            line_break.string = " "
        return " ".join(tag.get_text().split())
    value = tag.get(attribute.lower())
    return " ".join(value) if isinstance(value, list) else value
