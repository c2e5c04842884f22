#!/usr/bin/env python3
"""Write the graph in a format that other programs read.

The file's extension picks a function that turns pages and links into lines of text. They go to a
temporary file, which takes the target's place once it is complete.

Read first: `export_graph` in linkgraph/export/graph_formats.py.
"""

import sys

from linkgraph.commands import spexport_main

if __name__ == "__main__":
    sys.exit(spexport_main())
