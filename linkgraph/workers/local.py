"""Where visits run: on the threads of worker processes, started as they are needed.

A worker process is a fresh interpreter on every system, and speaks pickle over its standard input
and output. It ends when that input closes, so none outlives the coordinator.
"""

import os
import pickle
import queue
import subprocess
import sys
import threading
import time
from contextlib import suppress
from importlib.util import find_spec
from typing import Protocol, TypeVar

from linkgraph.cores import useful_cores
from linkgraph.errors import LinkgraphError
from linkgraph.web.messages import Batch, ClientSettings, Event, Lost, Sent

T = TypeVar("T")

THREADS_PER_PROCESS = 128
_BUSY_CPU_SHARE = 0.4
_LOAD_SECONDS = 0.5
_WORKER_PACKAGES = ("requests", "turbohtml", "zstandard", "webencodings", "protego", "bs4")
# Otherwise glibc gives each page's tree back to the system, and faults it in again for the next.
_KEEP_FREED_MEMORY = {
    "MALLOC_TRIM_THRESHOLD_": str(32 << 20),
    "MALLOC_MMAP_THRESHOLD_": str(16 << 20),
    "MALLOC_ARENA_MAX": "1",
}
_BOOT = (
    "import sys; sys.path[:] = sys.argv[1:]; from linkgraph.workers.worker import serve; serve()"
)


class Workers(Protocol):
    """A batch that waited in a worker's queue would leave late, so only free slots take one."""

    def has_free_slot(self) -> bool: ...
    def submit(self, batch: Batch) -> None: ...
    def collect(self, timeout: float) -> list[Event]: ...
    def close(self) -> None: ...


class LocalWorkers:
    """Starts with `processes`, and adds one whenever all of them are short of CPU or threads."""

    def __init__(self, settings: ClientSettings, processes: int, most: int | None) -> None:
        for package in _WORKER_PACKAGES:
            if find_spec(package) is None:
                raise ModuleNotFoundError(package, name=package)
        self._settings = settings
        self._most = most or useful_cores()
        self._inbox: queue.SimpleQueue[tuple[_Process, Event | float | None]] = queue.SimpleQueue()
        self._processes = [
            _Process(settings, self._inbox) for _ in range(min(processes, self._most))
        ]
        self._failed_starts = 0

    def has_free_slot(self) -> bool:
        return any(len(process.batches) < THREADS_PER_PROCESS for process in self._processes)

    def submit(self, batch: Batch) -> None:
        # A process that is still starting gets work only when the others are full.
        min(
            self._processes,
            key=lambda process: (
                len(process.batches) + (0 if process.started else THREADS_PER_PROCESS - 0.5)
                if len(process.batches) < THREADS_PER_PROCESS
                else float("inf")
            ),
        ).submit(batch)

    def collect(self, timeout: float) -> list[Event]:
        events: list[Event] = []
        for process, message in drain(self._inbox, timeout):
            events += self._read(process, message)
        if len(self._processes) < self._most and all(each.is_busy for each in self._processes):
            self._processes.append(_Process(self._settings, self._inbox))
        return events

    def close(self) -> None:
        for process in self._processes:
            process.stop()

    def _read(self, process: "_Process", message: Event | float | None) -> list[Event]:
        if message is None:
            return self._replace(process)
        if isinstance(message, float):
            process.note_cpu_time(message)
            self._failed_starts = 0
            return []
        if not isinstance(message, Sent):
            process.batches.remove(message.key)
        return [message]

    def _replace(self, process: "_Process") -> list[Event]:
        process.stop()
        self._failed_starts += not process.started
        if self._failed_starts > 2 * self._most:
            raise LinkgraphError("The worker processes cannot start. Install linkgraph again.")
        self._processes[self._processes.index(process)] = _Process(self._settings, self._inbox)
        return [Lost(key) for key in process.batches]


class _Process:
    def __init__(
        self,
        settings: ClientSettings,
        inbox: "queue.SimpleQueue[tuple[_Process, Event | float | None]]",
    ) -> None:
        self.batches: set[int] = set()
        self.started = False
        self._cpu_share = 0.0
        self._measured = (0.0, 0.0)
        self._process = subprocess.Popen(
            [sys.executable, "-c", _BOOT, *sys.path],
            stdin=subprocess.PIPE,
            stdout=subprocess.PIPE,
            env=_KEEP_FREED_MEMORY | os.environ,
            # Ctrl-C is for the coordinator alone.
            start_new_session=True,
            creationflags=getattr(subprocess, "CREATE_NEW_PROCESS_GROUP", 0),
        )
        self._send(settings)
        threading.Thread(target=self._listen, args=(inbox,), daemon=True).start()

    @property
    def is_busy(self) -> bool:
        crowded = len(self.batches) > THREADS_PER_PROCESS * _BUSY_CPU_SHARE
        return self.started and (crowded or self._cpu_share > _BUSY_CPU_SHARE)

    def submit(self, batch: Batch) -> None:
        self.batches.add(batch.key)
        self._send(batch)

    def note_cpu_time(self, cpu_seconds: float) -> None:
        now, (then, cpu_then) = time.monotonic(), self._measured
        if self.started:
            self._cpu_share = (cpu_seconds - cpu_then) / max(now - then, _LOAD_SECONDS)
        self.started, self._measured = True, (now, cpu_seconds)

    def stop(self) -> None:
        assert self._process.stdin
        self._process.kill()
        with suppress(OSError):
            self._process.stdin.close()
        self._process.wait()

    def _send(self, message: object) -> None:
        assert self._process.stdin
        with suppress(OSError):  # `_listen` reports a death
            self._process.stdin.write(pickle.dumps(message, pickle.HIGHEST_PROTOCOL))
            self._process.stdin.flush()

    def _listen(self, inbox: "queue.SimpleQueue[tuple[_Process, Event | float | None]]") -> None:
        assert self._process.stdout
        with self._process.stdout as pipe, suppress(EOFError, OSError, pickle.UnpicklingError):
            while True:
                inbox.put((self, pickle.load(pipe)))
        inbox.put((self, None))


def drain(inbox: "queue.SimpleQueue[T]", timeout: float) -> list[T]:
    """All that is in a queue, after waiting a while for the first."""
    try:
        first = inbox.get(timeout=timeout)
    except queue.Empty:
        return []
    return [first, *(inbox.get_nowait() for _ in range(inbox.qsize()))]
