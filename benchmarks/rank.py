"""Ranking a million pages, file to file, beside igraph."""

import os
import shutil
import sqlite3
from contextlib import closing
from pathlib import Path
from statistics import median

import numpy as np

from benchmarks.generated import write_crawl
from benchmarks.measure import Command, Run, fresh, heading, row, run, script
from benchmarks.setup import PEER_PYTHON, PEERS, WORK
from linkgraph.store.arrays import Floats, read_ranks

_ROUNDS = 3


def million_pages() -> Path:
    """A new copy of the generated crawl, with no ranks."""
    if not (original := WORK / "million-original.sqlite").exists():
        write_crawl(draft := fresh("million"), 1_000_000)
        draft.replace(original)
    copy = Path(shutil.copy(original, fresh("million")))
    os.sync()  # or the first commit would pay for the copy
    return copy


def main() -> None:
    path = WORK / "million.sqlite"
    ours, our_ranks = _measure(script("sprank", path))
    theirs, their_ranks = _measure([PEER_PYTHON, PEERS / "igraph_rank.py", path])
    heading("Rank", "linkgraph", "igraph", "× igraph", "Average difference a page")
    times = (f"{each.seconds:.2f} s, {each.megabytes:.0f} MB" for each in (ours, theirs))
    difference = np.abs(our_ranks - their_ranks).mean()
    row(*times, f"{theirs.seconds / ours.seconds:.2f}", f"{difference:.1e}")


def _measure(command: Command) -> tuple[Run, Floats]:
    runs = []
    for _ in range(_ROUNDS):
        path = million_pages()
        runs.append(run(command))
    with closing(sqlite3.connect(path)) as db:
        ranks = read_ranks(db)
    return Run(median(each.seconds for each in runs), max(each.megabytes for each in runs)), ranks
