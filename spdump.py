#!/usr/bin/env python3
"""Print each page's incoming links and ranks."""

import sys

from linkgraph.commands import spdump_main

if __name__ == "__main__":
    sys.exit(spdump_main())
