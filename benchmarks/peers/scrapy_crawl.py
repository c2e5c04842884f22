"""Scrapy at full speed, keeping each page's links: scrapy_crawl.py URL OUTPUT."""

import sys
from collections.abc import Iterator
from typing import Any

from scrapy import Request, Spider
from scrapy.crawler import CrawlerProcess
from scrapy.http import HtmlResponse
from scrapy.linkextractors import LinkExtractor

START, OUTPUT = sys.argv[1:]
INSIDE = START.rpartition("/")[0] + "/"
LINKS = LinkExtractor(deny_extensions=[])


class Links(Spider):  # type: ignore[misc]
    name = "links"
    start_urls = (START,)

    def parse(self, response: Any) -> Iterator[Any]:
        if isinstance(response, HtmlResponse):
            urls = {link.url.partition("#")[0] for link in LINKS.extract_links(response)}
            yield {"url": response.url, "links": sorted(urls)}
            yield from (Request(url) for url in urls if url.startswith(INSIDE))


process = CrawlerProcess(
    {
        "CONCURRENT_REQUESTS": 32,
        "CONCURRENT_REQUESTS_PER_DOMAIN": 32,
        "DOWNLOAD_DELAY": 0,
        "FEEDS": {OUTPUT: {"format": "jsonlines", "overwrite": True}},
        "LOG_LEVEL": "ERROR",
        "REMOTE_CONTROL_ENABLED": False,
        "TELNETCONSOLE_ENABLED": False,
    }
)
process.crawl(Links)
process.start()
