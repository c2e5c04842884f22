"""Timing whole processes, and printing what was found."""

import os
import socket
import subprocess
import sys
import threading
import time
from collections.abc import Iterable, Iterator
from contextlib import contextmanager, suppress
from dataclasses import dataclass
from pathlib import Path

import psutil

from benchmarks.setup import ROOT, WORK

Command = list[str | Path]


@dataclass(frozen=True)
class Run:
    seconds: float
    megabytes: float  # the most that the process and its children held together


def script(name: str, db: Path | None, *arguments: object) -> Command:
    command: Command = [sys.executable, ROOT / f"{name}.py", *map(str, arguments)]
    return [*command, "--db", db] if db else command


def fresh(name: str) -> Path:
    """A place for a database, with none there."""
    for path in WORK.glob(f"{name}.sqlite*"):
        path.unlink()
    return WORK / f"{name}.sqlite"


def run(command: Command, statuses: Iterable[int] = (0,), output: Path | None = None) -> Run:
    peak, ended = 0, threading.Event()

    def watch_memory() -> None:
        nonlocal peak
        pause = 0.02  # a brief process must be seen too, and a long one not be slowed
        while not ended.wait(pause):
            pause = min(pause * 1.25, 0.25)
            with suppress(psutil.Error):
                family = [process, *process.children(recursive=True)]
                peak = max(peak, sum(each.memory_info().rss for each in family))

    started = time.perf_counter()
    with (output or Path(os.devnull)).open("wb") as stdout:
        process = psutil.Popen(
            command, cwd=WORK, stdin=subprocess.DEVNULL, stdout=stdout, stderr=subprocess.PIPE
        )
    threading.Thread(target=watch_memory, daemon=True).start()
    notes = process.communicate()[1]
    seconds = time.perf_counter() - started
    ended.set()
    if process.returncode not in statuses:
        sys.exit(f"{command} failed: {notes.decode()}")
    return Run(seconds, peak / 1e6)


@contextmanager
def running(command: Command, port: int | None = None) -> Iterator[psutil.Popen]:
    """A server, once it listens on `port`."""
    quiet = subprocess.DEVNULL
    with psutil.Popen(command, cwd=ROOT, stdout=quiet, stderr=quiet) as process:
        try:
            while port and not _listens(port):
                if process.poll() is not None:
                    sys.exit(f"{command} did not start")
                time.sleep(0.05)
            yield process
        finally:
            process.terminate()


def heading(title: str, *columns: str) -> None:
    print(f"\n## {title}\n")
    row(*columns)
    row(*["---"] * len(columns))


def row(*cells: object) -> None:
    print("|", " | ".join(map(str, cells)), "|", flush=True)


def _listens(port: int) -> bool:
    with socket.socket() as probe:
        return probe.connect_ex(("127.0.0.1", port)) == 0
