#!/usr/bin/env python3
"""Crawl a site into spider.sqlite."""

import sys

from linkgraph.commands import spider_main

if __name__ == "__main__":
    sys.exit(spider_main())
