#!/usr/bin/env python3
"""Print each page's incoming links and ranks.

It loads the graph, counts the distinct pages that link to each page, and prints a tuple a page
with the ranks that sprank.py stored.

Read first: `dump` in linkgraph/analysis/ranking.py.
"""

import sys

from linkgraph.commands import spdump_main

if __name__ == "__main__":
    sys.exit(spdump_main())
