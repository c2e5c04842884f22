#!/usr/bin/env python3
"""Write spider.js, which force.html draws.

It takes the best pages by rank and the links among them, and runs PageRank again from the start so
that the map can replay each step. The page and its scripts are copied beside the data.

Read first: `map_data` in linkgraph/export/map_data.py.
"""

import sys

from linkgraph.commands import spjson_main

if __name__ == "__main__":
    sys.exit(spjson_main())
