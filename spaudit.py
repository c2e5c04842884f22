#!/usr/bin/env python3
"""List what is wrong with the crawled site."""

import sys

from linkgraph.commands import spaudit_main

if __name__ == "__main__":
    sys.exit(spaudit_main())
