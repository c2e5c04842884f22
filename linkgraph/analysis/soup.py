"""Stored pages as Beautiful Soup objects."""

from bs4 import BeautifulSoup
from turbohtml import Document

from linkgraph.store.reading import StoredHtml
from linkgraph.web.page import parse_html


def soup_of(page: StoredHtml) -> BeautifulSoup:
    """A stored page, decoded and with its markup mended as a browser and the crawl do it."""
    return soup_of_document(parse_html(page.body, page.content_type))


def soup_of_document(document: Document) -> BeautifulSoup:
    # Every tag is closed by now, so Python's own parser builds the browser's tree.
    return BeautifulSoup(document.html, "html.parser")
