"""How much can be done at once on this machine."""

import os

# One coordinator cannot feed more than this many, nor one disk.
_MOST = 8


def useful_cores() -> int:
    allowed = len(os.sched_getaffinity(0)) if hasattr(os, "sched_getaffinity") else os.cpu_count()
    return min(allowed or 1, _MOST)
