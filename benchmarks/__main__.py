"""`make bench` runs every part and prints Markdown tables; `make bench ONLY="crawl rank"` some."""

import sys
from importlib import import_module

from benchmarks.setup import PARTS, prepare

if unknown := set(sys.argv[1:]) - set(PARTS):
    sys.exit(f"There is no benchmark {min(unknown)}. Choose from: {', '.join(PARTS)}")
parts = sys.argv[1:] or list(PARTS)
prepare(parts)
for part in parts:
    import_module(f"benchmarks.{part}").main()
