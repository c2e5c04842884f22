"""The coordinator's own ceiling: the pages that it handles in a second of CPU time."""

import sys
import time
from contextlib import ExitStack

import psutil

from benchmarks.measure import Command, fresh, heading, row, running
from benchmarks.nginx import serving_manuals, start_url
from linkgraph.api.crawling import crawl

_ADDRESS = "tcp://127.0.0.1:8786"


def main() -> None:
    heading(
        "Coordinator", "Workers", "Pages a second here", "Its ceiling", "The scheduler's ceiling"
    )
    dask: Command = [sys.executable, "-m", "dask"]
    on_loopback: Command = ["--host", "127.0.0.1", "--no-dashboard"]
    with serving_manuals(), ExitStack() as cluster:
        row("local processes", *_measure(None, None))
        scheduler = cluster.enter_context(running([*dask, "scheduler", *on_loopback], 8786))
        for _ in range(2):
            cluster.enter_context(running([*dask, "worker", _ADDRESS, "--no-nanny", *on_loopback]))
        time.sleep(5)
        _measure(_ADDRESS, None)  # so that all libraries are loaded
        row("two on Dask", *_measure(_ADDRESS, scheduler))


def _measure(cluster: str | None, scheduler: psutil.Process | None) -> list[str]:
    def cpu_seconds() -> tuple[float, float]:
        return time.process_time(), sum(scheduler.cpu_times()[:2]) if scheduler else 0

    before = cpu_seconds()
    report = crawl(start_url("JDK"), fresh("cluster"), delay=0, per_host=32, cluster=cluster)
    spent = [report.seconds, *(now - then for now, then in zip(cpu_seconds(), before, strict=True))]
    return [f"{report.fetched / seconds:,.0f}" if seconds else "" for seconds in spent]
