#!/usr/bin/env python3
"""Write the graph in a format that other programs read."""

import sys

from linkgraph.commands import spexport_main

if __name__ == "__main__":
    sys.exit(spexport_main())
