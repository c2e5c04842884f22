"""Crawling real manuals, beside Scrapy and spider-rs."""

import sys
from math import nan
from statistics import geometric_mean, median

from benchmarks.measure import Command, fresh, heading, row, run, script
from benchmarks.nginx import pages_served, serving_manuals, start_url
from benchmarks.setup import MANUALS, PEER_PYTHON, PEERS

FLAT_OUT = ("--delay", "0", "--per-host", "32", "--no-assets")  # the peers fetch no assets
_IN_THE_MEAN = ("Python", "JDK", "Linux")
_ROUNDS = 5


def main() -> None:
    heading(
        "Crawl", "Manual", "Pages", "linkgraph", "Scrapy", "spider-rs", "× Scrapy", "× spider-rs"
    )
    with serving_manuals():
        ratios = {manual: _compare(manual) for manual in MANUALS}
    means = map(geometric_mean, zip(*(ratios[manual] for manual in _IN_THE_MEAN), strict=True))
    row(
        f"Geometric mean of {', '.join(_IN_THE_MEAN)}",
        "",
        "",
        "",
        "",
        *(f"{each:.2f}" for each in means),
    )


def _compare(manual: str) -> tuple[float, float]:
    url = start_url(manual)
    ours: Command = script("spider", fresh("crawl"), url, *FLAT_OUT)
    pages_served()
    run(ours)  # so that every crawler finds the files in the page cache
    pages = pages_served()

    def seconds(command: Command) -> float:
        fresh("crawl")
        result = run(command)
        if different := pages ^ pages_served():
            sys.exit(f"{command} differs on {len(different)} pages, such as {min(different)}")
        return result.seconds

    rust: Command = ["node", PEERS / "spider_rs.cjs", url]
    # spider-rs finds no links in the PostgreSQL manual, whose pages start with <?xml.
    has_rust = manual != "PostgreSQL"
    rounds = [(seconds(ours), seconds(rust) if has_rust else nan) for _ in range(_ROUNDS)]
    linkgraph, spider_rs = map(median, zip(*rounds, strict=True))
    scrapy = seconds([PEER_PYTHON, PEERS / "scrapy_crawl.py", url, "scrapy.jsonl"])
    ratios = scrapy / linkgraph, spider_rs / linkgraph
    times = (f"{each:.2f} s" for each in (linkgraph, scrapy, spider_rs))
    cells = [*times, *(f"{ratio:.2f}" for ratio in ratios)]
    row(manual, f"{len(pages):,}", *("" if "nan" in cell else cell for cell in cells))
    return ratios
