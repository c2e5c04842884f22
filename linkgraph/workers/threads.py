"""Visiting batches on threads. Every kind of worker, local or remote, runs this."""

import sys
import threading
import time
import traceback
from collections.abc import Callable, Iterator
from contextlib import contextmanager, nullcontext, suppress
from pathlib import Path
lazy from concurrent.futures import ThreadPoolExecutor

from linkgraph.errors import LinkgraphError
from linkgraph.web.messages import Batch, ClientSettings, Done, Outcome, Request, Sent, Visit
from linkgraph.web.transport import Response
from linkgraph.workers.process import Send, portable
lazy from linkgraph.web.visit import Visitor

THREADS_PER_WORKER = 128
BUSY_SHARE = 0.4  # of a core, or of the threads
# A batch of several requests stops fetching after this long, or with this much to read.
_BATCH_SECONDS, _BATCH_BYTES = 0.25, 8 << 20
_SAMPLE_SECONDS = 0.1
_OPEN_FILES = 10_000


class VisitThreads:
    """Each batch gets an idle thread or a new one.

    `tell` is given the events, or else the exception that makes every visit impossible.
    """

    def __init__(self, settings: ClientSettings, tell: Send) -> None:
        # The coordinator imports this module too, and need not load these.
        _allow_many_sockets()
        self._visitor, self._tell = Visitor(settings), tell
        self._pool = ThreadPoolExecutor(THREADS_PER_WORKER)
        self._turns = threading.Lock()
        self._faults = 0
        self._sample = time.monotonic(), time.process_time(), 0.0

    def begin(self, batch: Batch) -> None:
        self._pool.submit(self._work, batch, self._faults)

    def _work(self, batch: Batch, faults_before: int) -> None:
        try:
            self._tell(self._visit_batch(batch, faults_before))
        except BaseException as error:
            self._tell(portable(error))

    def _visit_batch(self, batch: Batch, faults_before: int) -> Done:
        """Fetch all, then read all: the CPU's caches make that 15% faster than taking turns."""
        while batch.not_before and (early := batch.not_before - time.monotonic()) > 0:
            time.sleep(early)
        takes_turns = len(batch.requests) > 1 and not batch.requests[0].rendering
        with self._turn() if takes_turns else nullcontext():
            started = time.monotonic()
            answers = list(self._fetch_all(batch, faults_before))
            visits = [
                each if isinstance(each, Visit) else _contained(self._visitor.read, request, each)
                for request, each in zip(batch.requests, answers, strict=False)
            ]
            return Done(batch.key, visits, time.monotonic() - started)

    def _fetch_all(self, batch: Batch, faults_before: int) -> Iterator[Response | Visit]:
        """Hand the rest of a batch back at any sign that the host is slow or wants a rest."""

        def on_sent() -> None:
            if batch.not_before is not None:
                self._tell(Sent(batch.key, time.monotonic()))

        deadline, size = time.monotonic() + _BATCH_SECONDS, 0
        for request in batch.requests:
            must_stop = self._faults > faults_before or time.monotonic() > deadline
            if len(batch.requests) > 1 and (must_stop or size > _BATCH_BYTES):
                return
            yield (answer := _contained(self._visitor.fetch, request, on_sent))
            if isinstance(answer, Visit):
                self._faults += answer.outcome.is_trouble
            else:
                size += len(answer.body or b"")

    @contextmanager
    def _turn(self) -> Iterator[None]:
        """While the CPU is the limit, more threads would only fight over the interpreter."""
        has_turn = self._turns.acquire(blocking=False)
        while not has_turn and self.cpu_share > BUSY_SHARE:
            has_turn = self._turns.acquire(timeout=_SAMPLE_SECONDS)
        try:
            yield
        finally:
            if has_turn:
                self._turns.release()

    @property
    def cpu_share(self) -> float:
        """How much of one core this process has used of late."""
        then, cpu_then, share = self._sample
        if (now := time.monotonic()) > then + _SAMPLE_SECONDS:
            cpu = time.process_time()
            self._sample = now, cpu, (share := (cpu - cpu_then) / (now - then))
        return share


def _contained[A, R](step: Callable[[Request, A], R], request: Request, argument: A) -> R | Visit:
    """A bug that one page brings out fails that page, and the crawl goes on."""
    try:
        return step(request, argument)
    except ImportError, LinkgraphError:
        raise
    except Exception as error:
        place = traceback.extract_tb(error.__traceback__)[-1]
        cause = f"{type(error).__name__}: {error}"
        for secret, replacement in request.secrets:
            cause = cause.replace(secret, replacement)
        where = f"{Path(place.filename).name}, line {place.lineno}"
        return Visit(Outcome.FAILED, error=f"internal error: {ascii(cause)[1:-1]:.300} ({where})")


def _allow_many_sockets() -> None:
    """macOS lets a process open 256 files unless it asks for more."""
    if sys.platform != "win32":
        import resource

        soft, hard = resource.getrlimit(resource.RLIMIT_NOFILE)
        wanted = _OPEN_FILES if hard < 0 else min(_OPEN_FILES, hard)
        if 0 <= soft < wanted:
            with suppress(ValueError):
                resource.setrlimit(resource.RLIMIT_NOFILE, (wanted, hard))
