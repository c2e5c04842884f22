"""The same crawls in each order, with a depth limit, and over HTTPS and gzip."""

from benchmarks.crawl import FLAT_OUT
from benchmarks.measure import fresh, heading, row, run, script
from benchmarks.nginx import AUTHORITY, serving_manuals, start_url

_MANUALS = ("PostgreSQL", "JDK")
OTHER_ORDERS = ["--depth 99", "--order breadth", "--order best"]


def main() -> None:
    heading("Ways to crawl", "Way", *_MANUALS)
    ways = [("plain", options) for options in ["", *OTHER_ORDERS, "--no-html", "--per-host 2"]]
    with serving_manuals():
        for way, options in [*ways, ("https", ""), ("gzip", "")]:
            row(options or way, *(_time(manual, way, options) for manual in _MANUALS))


def _time(manual: str, way: str, options: str) -> str:
    arguments = [start_url(manual, way), *FLAT_OUT, "--ca-file", AUTHORITY, *options.split()]
    seconds = sorted(run(script("spider", fresh("ways"), *arguments)).seconds for _ in range(3))
    return f"{seconds[1]:.2f} s"
