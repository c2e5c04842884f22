"""Applying a function to many batches, on several cores."""

import multiprocessing
import os
import signal
import sys
import threading
from collections import deque
from collections.abc import Callable, Iterable, Iterator
from concurrent.futures import BrokenExecutor, Future, ProcessPoolExecutor
from typing import TypeVar

from linkgraph.cores import useful_cores
from linkgraph.errors import LinkgraphError

T = TypeVar("T")
R = TypeVar("R")


def map_in_processes(function: Callable[[T], R], batches: Iterable[T]) -> Iterator[R]:
    """`function(batch)` for each batch, in order. All three must be picklable."""
    processes = useful_cores()
    if sys.platform != "linux" or processes < 2:
        yield from map(function, batches)
        return
    pool = ProcessPoolExecutor(processes, multiprocessing.get_context("fork"), _follow_parent)
    pending: deque[Future[R]] = deque()
    try:
        for batch in batches:
            pending.append(pool.submit(function, batch))
            if len(pending) > 16 * processes:
                yield pending.popleft().result()
        while pending:
            yield pending.popleft().result()
    except BrokenExecutor as error:
        raise LinkgraphError(
            "A worker process died, perhaps for want of memory. Try again."
        ) from error
    finally:
        pool.shutdown(cancel_futures=True)


def _follow_parent() -> None:
    """Leave Ctrl-C to the parent, and end when it does, however that happens."""
    signal.signal(signal.SIGINT, signal.SIG_IGN)

    def wait() -> None:
        if parent := multiprocessing.parent_process():
            parent.join()
            os._exit(1)

    threading.Thread(target=wait, daemon=True).start()
