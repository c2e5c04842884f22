#!/usr/bin/env python3
"""Ask questions about the crawl."""

import sys

from linkgraph.commands import spquery_main

if __name__ == "__main__":
    sys.exit(spquery_main())
