#!/usr/bin/env python3
"""Put every rank back to its start."""

import sys

from linkgraph.commands import spreset_main

if __name__ == "__main__":
    sys.exit(spreset_main())
