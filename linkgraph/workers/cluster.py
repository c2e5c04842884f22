"""Workers on a Dask distributed cluster.

Visits are calls on an actor, one to each Dask worker, and not tasks. Dask caches equal tasks and
runs a lost worker's again when it likes; it does neither to an actor's calls. So only the
coordinator decides when a request is made.
"""

import asyncio
import logging
import pickle
import queue
import threading
import time
import uuid
from contextlib import suppress
from dataclasses import dataclass, field
from functools import partial
from typing import Any

from linkgraph import __version__
from linkgraph.errors import LinkgraphError
from linkgraph.web.messages import Batch, ClientSettings, Event, Lost, Sent, shifted
from linkgraph.workers.process import drain
from linkgraph.workers.threads import THREADS_PER_WORKER, VisitThreads

try:
    import distributed
except ModuleNotFoundError as error:
    raise LinkgraphError(
        '--cluster needs the cluster extra. In a clone of linkgraph: pip install ".[cluster]"'
    ) from error

_CONNECT_SECONDS = 5
_SURVEY_SECONDS = 0.5
_POLL_SECONDS = 1
_SILENT_SECONDS = 20  # a scheduler or worker that says nothing for this long is gone


@dataclass(eq=False)
class _Remote:
    """A Dask worker, as the coordinator knows it."""

    batches: set[int] = field(default_factory=set)
    outbox: asyncio.Queue[Batch] = field(default_factory=asyncio.Queue)


# A worker's events: an empty list when it joins, and None when it is gone.
_Message = tuple[_Remote, list[Event] | None] | LinkgraphError


class ClusterWorkers:
    """The coordinator's side. Dask is spoken to on a thread of its own."""

    def __init__(self, address: str, settings: ClientSettings) -> None:
        self._remotes: set[_Remote] = set()
        self._inbox: queue.SimpleQueue[_Message] = queue.SimpleQueue()
        self._loop = asyncio.new_event_loop()
        self._link = self._loop.create_task(_Connection(address, settings, self._inbox).run())
        self._thread = threading.Thread(target=self._speak_to_dask, daemon=True)
        self._thread.start()
        while not self._remotes:
            self.collect(0.1)

    def has_free_slot(self) -> bool:
        return any(len(remote.batches) < THREADS_PER_WORKER for remote in self._remotes)

    def submit(self, batch: Batch) -> None:
        remote = min(self._remotes, key=lambda each: len(each.batches))
        remote.batches.add(batch.key)
        self._loop.call_soon_threadsafe(remote.outbox.put_nowait, batch)

    def collect(self, timeout: float) -> list[Event]:
        events: list[Event] = []
        for message in drain(self._inbox, timeout):
            if isinstance(message, LinkgraphError):
                raise message
            remote, news = message
            if news is None:
                self._remotes.discard(remote)
                events += map(Lost, remote.batches)
            else:
                self._remotes.add(remote)
                remote.batches -= {event.key for event in news if not isinstance(event, Sent)}
                events += news
        return events

    def close(self) -> None:
        self._loop.call_soon_threadsafe(self._link.cancel)
        self._thread.join(0.5)

    def _speak_to_dask(self) -> None:
        # Dask logs a lost connection with a traceback; here it is an event like any other.
        logging.getLogger("distributed").setLevel(logging.CRITICAL + 1)
        self._loop.set_exception_handler(lambda loop, context: None)
        with suppress(asyncio.CancelledError):
            self._loop.run_until_complete(self._link)


class _Connection:
    """Keeps an actor on each of the cluster's workers, as they come and go."""

    def __init__(
        self, address: str, settings: ClientSettings, inbox: queue.SimpleQueue[_Message]
    ) -> None:
        self._address, self._settings, self._inbox = address, settings, inbox
        self._served: dict[str, asyncio.Task[None]] = {}

    async def run(self) -> None:
        trouble = (
            f"Cannot reach a Dask scheduler at {self._address}. Start one with `dask scheduler`, "
            "and give the address that it prints, such as tcp://127.0.0.1:8786."
        )
        try:
            async with distributed.Client(  # type: ignore[no-untyped-call]
                self._address, timeout=_CONNECT_SECONDS, asynchronous=True, set_as_default=False
            ) as client:
                trouble = (
                    f"Lost the Dask scheduler at {self._address}. Start it, then run this again."
                )
                with client.as_current():
                    await self._survey(client)
        except Exception:
            self._inbox.put(LinkgraphError(trouble))

    async def _survey(self, client: Any) -> None:
        last_had_workers = time.monotonic()
        while time.monotonic() < last_had_workers + _SILENT_SECONDS:
            async with asyncio.timeout(_SILENT_SECONDS):
                present = await client.nthreads()
            for address, task in list(self._served.items()):
                if task.done() or address not in present:
                    self._served.pop(address).cancel()
            for address in present.keys() - self._served.keys():
                self._served[address] = asyncio.create_task(self._serve(client, address))
            last_had_workers = time.monotonic() if present else last_had_workers
            await asyncio.sleep(_SURVEY_SECONDS)
        advice = f"Start some with `dask worker {self._address}`, then run this again."
        self._inbox.put(LinkgraphError(f"The Dask cluster has no workers. {advice}"))

    async def _serve(self, client: Any, address: str) -> None:
        remote = _Remote()
        try:
            with suppress(Exception):  # whatever went wrong, the worker is written off
                future = client.submit(VisitActor, actor=True, pure=False, workers=[address])
                actor, instance_id = await self._start(future, address)
                self._inbox.put((remote, []))
                async with asyncio.TaskGroup() as both:
                    both.create_task(self._send(remote, actor, instance_id))
                    both.create_task(self._receive(remote, actor, instance_id, address))
        finally:
            self._inbox.put((remote, None))

    async def _start(self, future: Any, address: str) -> tuple[Any, str]:
        try:
            actor = await future
            return actor, await actor.start(pickle.dumps(self._settings), __version__)
        except Exception as error:
            if not isinstance(error, OSError) and future.status in ("error", "finished"):
                self._report_unfit(address, error)
            raise

    def _report_unfit(self, address: str, cause: BaseException) -> None:
        message = (
            f"The Dask worker {address} cannot run linkgraph {__version__}: {cause}. "
            "Install that version for the scheduler and every worker, and restart them."
        )
        self._inbox.put(LinkgraphError(message))

    async def _send(self, remote: _Remote, actor: Any, instance_id: str) -> None:
        while True:
            batches = [await remote.outbox.get()]
            batches += [remote.outbox.get_nowait() for _ in range(remote.outbox.qsize())]
            async with asyncio.timeout(_SILENT_SECONDS):
                await actor.begin(instance_id, pickle.dumps(shifted(batches, -time.monotonic())))

    async def _receive(self, remote: _Remote, actor: Any, instance_id: str, address: str) -> None:
        while True:
            async with asyncio.timeout(_SILENT_SECONDS):
                events = pickle.loads(await actor.collect(instance_id))
            for error in (each for each in events if isinstance(each, BaseException)):
                return self._report_unfit(address, error)
            self._inbox.put((remote, shifted(events, time.monotonic())))


class VisitActor:
    """Lives on each Dask worker during a crawl.

    Messages are pickled here, since Dask would take them apart in search of its own types.
    """

    def __init__(self) -> None:
        # Dask makes a lost actor again. The new one must not pass for the old.
        self._instance_id = uuid.uuid4().hex
        self._events: asyncio.Queue[Any] = asyncio.Queue()

    async def start(self, settings: bytes, version: str) -> str:
        """Returns this actor's instance_id, which each later call must name."""
        if version != __version__:
            raise LinkgraphError(f"it has version {__version__}")
        call_soon: Any = asyncio.get_running_loop().call_soon_threadsafe
        tell = partial(call_soon, self._events.put_nowait)
        self._threads = VisitThreads(pickle.loads(settings), tell)
        return self._instance_id

    async def begin(self, instance_id: str, batches: bytes) -> None:
        self._check(instance_id)
        for batch in shifted(pickle.loads(batches), time.monotonic()):
            self._threads.begin(batch)

    async def collect(self, instance_id: str) -> bytes:
        """The events so far, after a short wait if there are none."""
        self._check(instance_id)
        events = []
        with suppress(TimeoutError):
            async with asyncio.timeout(_POLL_SECONDS):
                events.append(await self._events.get())
        events += [self._events.get_nowait() for _ in range(self._events.qsize())]
        return pickle.dumps(shifted(events, -time.monotonic()), pickle.HIGHEST_PROTOCOL)

    def _check(self, instance_id: str) -> None:
        if instance_id != self._instance_id:
            raise ConnectionError("the worker has restarted")
