"""Applying a function to many batches, on several cores."""

import threading
from collections.abc import Callable, Iterable, Iterator
from contextlib import ExitStack
from functools import partial
from itertools import chain, count, islice
from queue import SimpleQueue
from typing import Any

from linkgraph.cores import useful_cores
from linkgraph.errors import LinkgraphError
from linkgraph.workers.process import Inbox, Process, Send, drain, portable

_BATCHES_AHEAD = 8  # of the caller, for each process. This bounds the memory
_WAIT_SECONDS = 0.1  # on Windows, Ctrl-C cannot break into a wait


def map_in_processes[T, R](function: Callable[[T], R], batches: Iterable[T]) -> Iterator[R]:
    """`function(batch)` for each batch, in order, with any exception raised in its turn.

    The function, the batches and the results must be picklable, and not defined in `__main__`.
    """
    batches = iter(batches)
    first = list(islice(batches, useful_cores()))
    if len(first) < 2:
        yield from map(function, chain(first, batches))
        return
    unsent = enumerate(chain(first, batches))
    inbox: Inbox = SimpleQueue()
    with ExitStack() as stack:
        loads: dict[Process, int] = {}  # how many batches each has yet to finish
        for _ in first:
            loads[process := Process(partial(_set_up, function), inbox)] = 0
            stack.callback(process.stop)
        finished: dict[int, tuple[R, BaseException | None]] = {}
        for turn in count():
            room = _BATCHES_AHEAD * len(loads) - sum(loads.values()) - len(finished)
            for numbered_batch in islice(unsent, room):
                process = min(loads, key=loads.__getitem__)
                process.send(numbered_batch)
                loads[process] += 1
            if not (finished or any(loads.values())):
                return
            while not inbox.empty() or turn not in finished:
                for process, reply in drain(inbox, _WAIT_SECONDS):
                    if not isinstance(reply, tuple):
                        raise reply or LinkgraphError(
                            "A worker process died, perhaps for want of memory. Try again."
                        )
                    finished[reply[0]] = reply[1:]
                    loads[process] -= 1
            result, error = finished.pop(turn)
            if error:
                raise error
            yield result


def _set_up(function: Callable[[Any], Any], reply: Send) -> Send:
    """In the worker. The work has its own thread, so the parent's end is noticed at once."""
    waiting: SimpleQueue[tuple[int, Any]] = SimpleQueue()

    def work() -> None:
        for number, batch in iter(waiting.get, None):
            try:
                reply((number, function(batch), None))
            except BaseException as error:
                reply((number, None, portable(error)))

    threading.Thread(target=work, daemon=True).start()
    return waiting.put
