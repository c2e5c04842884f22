"""`make bench` runs every part and prints Markdown tables; `make bench ONLY="crawl rank"` some."""

import sys
from importlib import import_module

from benchmarks.setup import prepare

PARTS = (
    "crawl",
    "ways",
    "polite",
    "render",
    "rank",
    "scale",
    "cluster",
    "commands",
    "audit",
    "advice",
    "viewer",
)

if unknown := set(sys.argv[1:]) - set(PARTS):
    sys.exit(f"There is no benchmark {min(unknown)}. Choose from: {', '.join(PARTS)}")
prepare()
for part in sys.argv[1:] or PARTS:
    import_module(f"benchmarks.{part}").main()
