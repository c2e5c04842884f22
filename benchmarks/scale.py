"""Crawling a generated site of 100,000 pages, and of a million."""

import os
import sys

from benchmarks.crawl import FLAT_OUT
from benchmarks.measure import fresh, heading, row, run, running, script

_PORT = 8600
_URL = f"http://127.0.0.1:{_PORT}/"
_LEFT_FOR_RESUMING = 0.01


def main() -> None:
    sizes = [100_000, 1_000_000, *map(int, os.environ.get("BENCH_PAGES", "").split())]
    resumes = ("One more page, resumed", "with --depth", "with --order best")
    heading("Scale", "Pages", "Time", "A page", "Memory", "File", *resumes)
    for pages in sizes:
        with running([sys.executable, "-m", "benchmarks.generated", str(_PORT), str(pages)], _PORT):
            db, budget = fresh("scale"), round(pages * (1 - _LEFT_FOR_RESUMING))
            crawl = run(script("spider", db, _URL, *FLAT_OUT, "--time-limit", 0, "--pages", budget))
            resumed = [
                f"{run(script('spider', db, '--pages', '+1', *options)).seconds:.2f} s"
                for options in ((), ("--depth", 99), ("--forget", "depth", "--order", "best"))
            ]
        row(
            f"{pages:,}",
            f"{crawl.seconds:.1f} s",
            f"{crawl.seconds / budget * 1e6:.0f} µs",
            f"{crawl.megabytes:.0f} MB",
            f"{db.stat().st_size / 1e6:,.0f} MB",
            *resumed,
        )
    fresh("scale")
