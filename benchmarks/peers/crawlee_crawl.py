"""Crawlee's PlaywrightCrawler, keeping each page's links: crawlee_crawl.py URL BROWSER AT_ONCE."""

import asyncio
import sys
from typing import Any

from crawlee import ConcurrencySettings
from crawlee.crawlers import PlaywrightCrawler
from crawlee.storage_clients import MemoryStorageClient

START, BROWSER, AT_ONCE = sys.argv[1:]


async def keep_links(context: Any) -> None:
    # The quickest wait that is right for this app. Waiting for an idle network takes longer.
    await context.page.wait_for_selector("article", state="attached")
    links = await context.extract_links()
    await context.push_data({"url": context.request.url, "links": [each.url for each in links]})
    await context.add_requests(links)


async def main() -> None:
    crawler = PlaywrightCrawler(
        request_handler=keep_links,
        browser_launch_options={"executable_path": BROWSER, "chromium_sandbox": False},
        concurrency_settings=ConcurrencySettings(
            min_concurrency=int(AT_ONCE), desired_concurrency=int(AT_ONCE)
        ),
        storage_client=MemoryStorageClient(),
        configure_logging=False,
    )
    await crawler.run([START])


asyncio.run(main())
