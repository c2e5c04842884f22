"""Ranking a million pages, file to file, beside igraph."""

import os
import shutil
import sqlite3
from contextlib import closing
from pathlib import Path

import numpy as np

from benchmarks.generated import write_crawl
from benchmarks.measure import Command, Run, fresh, heading, row, run, script
from benchmarks.setup import PEER_PYTHON, PEERS, WORK
from linkgraph.store.arrays import Floats, read_ranks

_ROUNDS = 5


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
    commands: list[Command] = [
        script("sprank", path),
        [PEER_PYTHON, PEERS / "igraph_rank.py", path],
    ]
    rounds = [
        list(map(_measure, commands)) for _ in range(_ROUNDS)
    ]  # in turns, so both meet the same noise
    ours, theirs = (
        sorted((each for each, _ in runs), key=lambda each: each.seconds)[_ROUNDS // 2]
        for runs in zip(*rounds, strict=True)
    )
    (_, our_ranks), (_, their_ranks) = rounds[0]
    heading("Rank", "linkgraph", "igraph", "× igraph", "Average difference a page")
    times = (f"{each.seconds:.2f} s, {each.megabytes:.0f} MB" for each in (ours, theirs))
    difference = np.abs(our_ranks - their_ranks).mean()
    row(*times, f"{theirs.seconds / ours.seconds:.2f}", f"{difference:.1e}")


def _measure(command: Command) -> tuple[Run, Floats]:
    path = million_pages()
    result = run(command)
    with closing(sqlite3.connect(path)) as db:
        return result, read_ranks(db)
