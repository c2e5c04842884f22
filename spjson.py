#!/usr/bin/env python3
"""Write spider.js, which force.html draws."""

import sys

from linkgraph.commands import spjson_main

if __name__ == "__main__":
    sys.exit(spjson_main())
