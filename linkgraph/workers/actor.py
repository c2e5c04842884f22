"""A worker on a Dask cluster: the actor that lives on each of its workers during a crawl."""

import asyncio
import pickle
import time
import uuid
from contextlib import suppress

from linkgraph import __version__
from linkgraph.web.messages import Event, shifted
from linkgraph.workers.threads import VisitThreads

_POLL_SECONDS = 1


class VisitActor:
    """Messages are pickled here, since Dask would take them apart in search of its own types."""

    def __init__(self) -> None:
        # Dask makes a lost actor again. The new one must not pass for the old.
        self._life = uuid.uuid4().hex
        self._events: asyncio.Queue[Event] = asyncio.Queue()

    async def start(self, settings: bytes, version: str) -> str | None:
        """This actor's life, which each later call must name; None for another version."""
        if version != __version__:
            return None
        loop = asyncio.get_running_loop()

        def tell(event: Event) -> None:
            loop.call_soon_threadsafe(self._events.put_nowait, event)

        self._threads = VisitThreads(pickle.loads(settings), tell)
        return self._life

    async def begin(self, life: str, batches: bytes) -> None:
        self._check(life)
        for batch in shifted(pickle.loads(batches), time.monotonic()):
            self._threads.begin(batch)

    async def collect(self, life: str) -> bytes:
        """The events so far, after a short wait if there are none."""
        self._check(life)
        events = []
        with suppress(TimeoutError):
            async with asyncio.timeout(_POLL_SECONDS):
                events.append(await self._events.get())
        events += [self._events.get_nowait() for _ in range(self._events.qsize())]
        return pickle.dumps(shifted(events, -time.monotonic()), pickle.HIGHEST_PROTOCOL)

    def _check(self, life: str) -> None:
        if life != self._life:
            raise ConnectionError("the worker has restarted")
