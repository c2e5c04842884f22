"""A polite crawl of many slow hosts, measured at the server.

Arrival times are the kernel's, so that a late turn in this server cannot shorten a gap.
"""

import heapq
import selectors
import socket
import struct
import subprocess
import time
from collections import defaultdict
from contextlib import suppress
from itertools import pairwise

from benchmarks.generated import reply_to
from benchmarks.measure import fresh, heading, row, script

HOSTS, LATENCY, DELAY, SECONDS = 200, 0.1, 0.25, 30
_WARM_UP = 3
_PORT = 8500
_SO_TIMESTAMPNS = 35


def main() -> None:
    hosts = [f"127.0.1.{number + 1}" for number in range(HOSTS)]
    urls = [f"http://{host}:{_PORT}/" for host in hosts]
    command = script("spider", fresh("polite"), *urls, "--delay", DELAY, "--time-limit", SECONDS)
    with selectors.DefaultSelector() as selector:
        for host in hosts:
            listener = socket.create_server((host, _PORT))
            listener.setsockopt(socket.SOL_SOCKET, _SO_TIMESTAMPNS, 1)
            selector.register(listener, selectors.EVENT_READ, None)
        quiet = subprocess.DEVNULL
        with subprocess.Popen(command, stdout=quiet, stderr=quiet) as spider:
            arrivals = _serve(selector, spider)
    begin = min(times[0] for times in arrivals.values()) + _WARM_UP
    window = SECONDS - _WARM_UP - 2
    rate = sum(begin <= at < begin + window for times in arrivals.values() for at in times) / window
    gaps = [later - earlier for times in arrivals.values() for earlier, later in pairwise(times)]
    heading(
        "Polite crawl", "Pages a second", "Of the most allowed", "Shortest gap", "Delays broken"
    )
    broken = f"{sum(gap < DELAY for gap in gaps)} of {len(gaps):,}"
    row(f"{rate:.0f}", f"{rate * DELAY / HOSTS:.1%}", f"{min(gaps) * 1000:.2f} ms", broken)


def _serve(
    selector: selectors.BaseSelector, spider: subprocess.Popen[bytes]
) -> dict[str, list[float]]:
    arrivals = defaultdict(list)
    due: list[tuple[float, int, socket.socket, bytes]] = []
    while spider.poll() is None:
        for key, _ in selector.select(max(due[0][0] - time.time(), 0) if due else 0.1):
            sock = key.fileobj
            assert isinstance(sock, socket.socket)
            if key.data is None:
                selector.register(sock.accept()[0], selectors.EVENT_READ, sock.getsockname()[0])
                continue
            try:
                request, stamps, *_ = sock.recvmsg(65536, 64)
            except ConnectionError:
                request = b""
            if not request:
                selector.unregister(sock)
                continue
            seconds, nanoseconds = struct.unpack("qq", stamps[0][2])
            arrivals[key.data].append(arrived := seconds + nanoseconds / 1e9)
            heapq.heappush(due, (arrived + LATENCY, key.fd, sock, reply_to(request, 100_000)))
        while due and due[0][0] <= time.time():
            *_, sock, reply = heapq.heappop(due)
            with suppress(OSError):
                sock.sendall(reply)
    return arrivals
