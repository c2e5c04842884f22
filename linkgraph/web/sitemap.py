"""Reading a sitemap in any form that sitemaps.org allows: XML, an index, RSS, Atom or a list."""

import re

from bs4 import BeautifulSoup, Tag, UnicodeDammit
from bs4.filter import SoupStrainer

from linkgraph.web.messages import Outcome, Sitemap
from linkgraph.web.transport import VisitError
from linkgraph.web.urls import Base, normalise

# By root element: the only elements that are worth building, and those of them that give a URL.
_FORMS = {
    "urlset": ("loc", "loc"),
    "sitemapindex": ("loc", "loc"),
    "rss": ("item", "link"),
    "feed": ("entry", "link"),
}
_COMMENT_OR_ROOT = re.compile(rf"(?s)<!--.*?(?:-->|\Z)|<((?:[\w.-]+:)?({'|'.join(_FORMS)}))[\s/>]")
_CONTROL = re.compile(r"[\0-\x08\x0b\x0c\x0e-\x1f]")
_CDATA_OR_BARE_AMPERSAND = re.compile(
    r"(?s)(<!\[CDATA\[.*?(?:\]\]>|\Z))|&(?!(?:amp|lt|gt|quot|apos|#[0-9]+|#x[0-9A-Fa-f]+);)"
)


def read_sitemap(body: bytes, url: str) -> Sitemap:
    text = (body and UnicodeDammit(body, user_encodings=["utf-8"]).unicode_markup) or ""
    root = next((found for found in _COMMENT_OR_ROOT.finditer(text) if found[1]), None)
    if root is None:
        lines = [] if text.lstrip().startswith("<") else text.splitlines()
        if urls := list(filter(None, map(normalise, lines))):
            return Sitemap(urls, [])
        raise VisitError(Outcome.FAILED, "what is there is not a sitemap")
    kept, link_name = _FORMS[root[2]]
    links = _links(_root_element(text, root), kept, link_name)
    written = (str(link.get("href") or link.get_text()).strip() for link in links)
    urls = list(filter(None, map(Base(url).resolve, filter(None, written))))
    if not urls and text.count("<", root.end()) > 1 and root[2] in ("urlset", "sitemapindex"):
        raise VisitError(Outcome.FAILED, "it has no <loc> with an http(s) URL")
    return Sitemap([], urls) if root[2] == "sitemapindex" else Sitemap(urls, [])


def _root_element(text: str, root: re.Match[str]) -> str:
    """The root alone, on the lines where it was, with the commonest slips of XML mended.

    Around it there may be a stray line, or a DOCTYPE that declares entities.
    """
    closing = f"</{root[1]}>"
    end = text.rfind(closing) + len(closing) if closing in text else None
    xml = "\n" * text.count("\n", 0, root.start()) + text[root.start() : end]
    return _CDATA_OR_BARE_AMPERSAND.sub(lambda found: found[1] or "&amp;", _CONTROL.sub("", xml))


def _links(xml: str, kept: str, name: str) -> list[Tag]:
    """The links to pages. An `<image:loc>` or an Atom enclosure is none."""
    soup = BeautifulSoup(xml, "xml", parse_only=SoupStrainer(kept))
    # The parser goes on after a fault, but then loses entries and every `&` without a word.
    for fault in soup.builder.parser.feed_error_log.filter_from_fatals():  # type: ignore[attr-defined]
        raise VisitError(Outcome.FAILED, f"bad XML on line {fault.line}: {fault.message:.200}")
    root = BeautifulSoup(xml[: xml.index(">") + 1], "xml").find_all()[0]
    links = [link for link in soup.find_all(name) if link.get("rel", "alternate") == "alternate"]
    own = [link for link in links if link.namespace == root.namespace]
    return own or [link for link in links if not link.namespace]
