#!/usr/bin/env python3
"""Iterate PageRank over the crawl."""

import sys

from linkgraph.commands import sprank_main

if __name__ == "__main__":
    sys.exit(sprank_main())
