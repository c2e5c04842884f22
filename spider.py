#!/usr/bin/env python3
"""Crawl a site into spider.sqlite.

Pages holds the queue. Each turn of the loop hands queued URLs to workers, as robots.txt and each
host's delay allow. A worker makes one request and returns the page's links. The loop stores the
page with its links, and queues those that are new.

Read first: `Crawl._visit_all` in linkgraph/crawl/loop.py. docs/design.md follows one URL.
"""

import sys

from linkgraph.commands import spider_main

if __name__ == "__main__":
    sys.exit(spider_main())
