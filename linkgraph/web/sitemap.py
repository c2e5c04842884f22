"""Reading a sitemap or a sitemap index."""

import re
import warnings

from bs4 import BeautifulSoup, XMLParsedAsHTMLWarning
from bs4.filter import SoupStrainer

from linkgraph.web import limits
from linkgraph.web.messages import Outcome, Sitemap
from linkgraph.web.redaction import Secrets, redact
from linkgraph.web.transport import GZIP_MAGIC, VisitError, inflated, whole
from linkgraph.web.urls import Base, normalise

# Python's own HTML parser reads sitemaps well, expands no entities, and needs no install.
warnings.filterwarnings("ignore", category=XMLParsedAsHTMLWarning, module=__name__)


def read_sitemap(body: bytes, url: str, secrets: Secrets) -> Sitemap:
    if body.startswith(GZIP_MAGIC):
        body = whole(inflated([body]), limits.SITEMAP_BYTES)
    text = redact(body, secrets).decode("utf-8-sig", "replace").strip()
    if not text.startswith("<"):  # the protocol's plain form: a URL a line
        return Sitemap(list(filter(None, map(normalise, text.splitlines()))), [])
    if not re.search(r"<(urlset|sitemapindex)\b", text):
        raise VisitError(Outcome.FAILED, "what is there is not a sitemap")
    # An image's or a video's address is <image:loc>, so it is not picked up here.
    soup = BeautifulSoup(text, "html.parser", parse_only=SoupStrainer(["sitemapindex", "loc"]))
    base = Base(url)
    written = (loc.get_text().strip() for loc in soup.find_all("loc"))
    urls = list(filter(None, (base.resolve(reference) for reference in written if reference)))
    return Sitemap([], urls) if soup.find("sitemapindex") else Sitemap(urls, [])
