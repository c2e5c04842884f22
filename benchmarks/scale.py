"""Crawling a generated site of 100,000 pages and of a million, or of the sizes in BENCH_PAGES."""

import os
import sys

from benchmarks.crawl import FLAT_OUT
from benchmarks.measure import fresh, heading, row, run, running, script
from benchmarks.ways import OTHER_ORDERS

_PORT = 8600
_LEFT_FOR_RESUMING = 10


def main() -> None:
    heading("Scale", "Pages", "Way", "Time", "A page", "Memory", "File", "Resume, and fetch a page")
    for options in os.environ.get("BENCH_WAYS", ",".join(["", *OTHER_ORDERS])).split(","):
        for pages in os.environ.get("BENCH_PAGES", "100000 1000000").split():
            with running([sys.executable, "-m", "benchmarks.generated", str(_PORT), pages], _PORT):
                _crawl(int(pages), options)
    fresh("scale")


def _crawl(pages: int, options: str) -> None:
    db = fresh("scale")
    spider = script("spider", db, f"http://127.0.0.1:{_PORT}/", *FLAT_OUT, *options.split())
    crawl = run([*spider, "--time-limit", "0", "--pages", str(pages - _LEFT_FOR_RESUMING)])
    resumed = run([*spider, "--pages", "+1"])
    row(
        f"{pages:,}",
        options or "random",
        f"{crawl.seconds:.1f} s",
        f"{crawl.seconds / pages * 1e6:.0f} µs",
        f"{crawl.megabytes:.0f} MB",
        f"{db.stat().st_size / 1e6:,.0f} MB",
        f"{resumed.seconds:.2f} s",
    )
