#!/usr/bin/env python3
"""Put every rank back to its start.

One UPDATE sets each page's rank to 1.0. The pages and links stay, so sprank.py can start afresh.

Read first: `reset_ranks` in linkgraph/store/ranks.py.
"""

import sys

from linkgraph.commands import spreset_main

if __name__ == "__main__":
    sys.exit(spreset_main())
