#!/usr/bin/env python3
"""Iterate PageRank over the crawl.

In each iteration every page shares most of its rank evenly among its links, and the rest is spread
over all pages. That repeats until the ranks stop moving, and then they are stored in Pages.

Read first: `iterate` in linkgraph/analysis/rank.py.
"""

import sys

from linkgraph.commands import sprank_main

if __name__ == "__main__":
    sys.exit(sprank_main())
