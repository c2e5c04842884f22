#!/usr/bin/env python3
"""List what is wrong with a site: the stored crawl, or a URL or folder that is crawled first.

Each check looks at the stored graph, or at the facts that the crawl took from each page, and yields
problems. Those are weighed by the rank of the pages to edit, and the heaviest come first.

Read first: `find_problems` in linkgraph/analysis/audit/checks.py.
"""

import sys

from linkgraph.commands import spaudit_main

if __name__ == "__main__":
    sys.exit(spaudit_main())
