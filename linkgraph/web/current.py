"""The request that this thread is making. requests cannot pass such things to a connection."""

import threading
import time
from collections.abc import Callable


class _CurrentRequest(threading.local):
    deadline: float
    guarded: bool
    on_sent: Callable[[], None]
    headers: dict[str, list[str]]  # of its reply, by lower-case name

    def seconds_left(self) -> float:
        seconds = self.deadline - time.monotonic()
        if seconds <= 0:
            raise TimeoutError
        return seconds


current = _CurrentRequest()
