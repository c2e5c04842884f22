"""Visits on this machine: worker processes, started as they are needed."""

import threading
import time
from functools import partial
from queue import SimpleQueue
from typing import Protocol

from linkgraph.cores import useful_cores
from linkgraph.errors import LinkgraphError
from linkgraph.web.messages import Batch, ClientSettings, Done, Event, Lost, Sent
from linkgraph.workers.process import Inbox, Process, Send, Setup, drain
from linkgraph.workers.threads import BUSY_SHARE, THREADS_PER_WORKER, VisitThreads

_LOAD_REPORT_SECONDS = 0.5


class Workers(Protocol):
    """A batch that waited in a worker's queue would leave late, so only free slots take one."""

    def has_free_slot(self) -> bool: ...
    def submit(self, batch: Batch) -> None: ...
    def collect(self, timeout: float) -> list[Event]: ...
    def close(self) -> None: ...


class LocalWorkers:
    """Starts with `processes`, and adds one whenever all of them are short of CPU or threads."""

    def __init__(self, settings: ClientSettings, processes: int, most: int | None) -> None:
        self._inbox: Inbox = SimpleQueue()
        self._start = partial(_Worker, partial(_set_up, settings), self._inbox)
        self._most = most or useful_cores()
        self._workers = [self._start() for _ in range(min(processes, self._most))]
        self._failed_starts = 0

    def has_free_slot(self) -> bool:
        return any(len(worker.batches) < THREADS_PER_WORKER for worker in self._workers)

    def submit(self, batch: Batch) -> None:
        if batch.requests[0].rendering:  # one browser uses every core, and shares what it fetches
            self._workers[0].submit(batch)
            return
        free = [worker for worker in self._workers if len(worker.batches) < THREADS_PER_WORKER]
        min(free, key=lambda worker: (not worker.started, len(worker.batches))).submit(batch)

    def collect(self, timeout: float) -> list[Event]:
        """What has happened. An exception that stops a worker, such as ImportError, is raised."""
        events: list[Event] = []
        for worker, reply in drain(self._inbox, timeout):
            assert isinstance(worker, _Worker)
            match reply:
                case Done():
                    del worker.batches[reply.key]
                    events.append(reply)
                case Sent():
                    events.append(reply)
                case float():
                    worker.started, worker.cpu_share, self._failed_starts = True, reply, 0
                case None:
                    events += self._replace(worker)
                case _:
                    raise reply
        if len(self._workers) < self._most and all(worker.is_busy for worker in self._workers):
            self._workers.append(self._start())
        return events

    def close(self) -> None:
        for end in (Process.kill, Process.stop):  # so that they all end at once
            for worker in self._workers:
                end(worker)

    def _replace(self, dead: _Worker) -> list[Lost]:
        status = dead.stop()
        self._failed_starts += not dead.started
        if self._failed_starts > 2 * self._most:
            raise LinkgraphError(
                f"The worker processes end as they start, with exit status {status}. "
                "Install linkgraph again, in a new virtual environment."
            )
        self._workers[self._workers.index(dead)] = successor = self._start()
        if dead.started:
            return [Lost(key) for key in dead.batches]
        for batch in dead.batches.values():  # none was begun, so no page is to blame
            successor.submit(batch)
        return []


class _Worker(Process):
    """A process with the batches that it has yet to finish."""

    def __init__(self, setup: Setup, inbox: Inbox) -> None:
        super().__init__(setup, inbox)
        self.batches: dict[int, Batch] = {}
        self.started = False
        self.cpu_share = 0.0

    @property
    def is_busy(self) -> bool:
        load = max(self.cpu_share, len(self.batches) / THREADS_PER_WORKER)
        return self.started and load > BUSY_SHARE

    def submit(self, batch: Batch) -> None:
        self.batches[batch.key] = batch
        self.send(batch)


def _set_up(settings: ClientSettings, reply: Send) -> Send:
    """In the worker. Besides events it reports its share of a core, first to say it has started."""
    threads = VisitThreads(settings, reply)

    def report_load() -> None:
        while True:
            time.sleep(_LOAD_REPORT_SECONDS)
            reply(threads.cpu_share)

    reply(0.0)
    threading.Thread(target=report_load, daemon=True).start()
    return threads.begin
