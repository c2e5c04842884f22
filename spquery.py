#!/usr/bin/env python3
"""Ask questions about the crawl.

Each command calls one method of the Python API and prints the records that it returns. The answers
come from the stored graph, ranks and pages, so nothing is fetched.

Read first: the method of `StoredCrawl`, in linkgraph/api/stored.py, that has the command's name
(`neighbours` for `page`).
"""

import sys

from linkgraph.commands import spquery_main

if __name__ == "__main__":
    sys.exit(spquery_main())
