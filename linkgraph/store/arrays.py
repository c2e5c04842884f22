"""Pages and Links as numpy arrays.

SQLite joins the numbers into text and numpy splits it again, which is several times as fast as
making a Python object for each row. Reading in ranges keeps each string well under SQLite's limit.
"""

import sqlite3
from collections import deque
from collections.abc import Callable
from contextlib import closing, suppress
from dataclasses import dataclass
from pathlib import Path
lazy from concurrent.futures import ThreadPoolExecutor

import numpy as np
from numpy.typing import NDArray

from linkgraph.cores import useful_cores
from linkgraph.store.database import connect, path_of, reading, revision
from linkgraph.store.schema import State

Ints = NDArray[np.int32]
Longs = NDArray[np.int64]
Floats = NDArray[np.float64]
Mask = NDArray[np.bool_]

STATES = tuple(State)
_IDS_AT_ONCE = 20_000


@dataclass(frozen=True)
class PageArrays:
    """Columns of Pages, indexed by page id."""

    states: NDArray[np.int8]  # a position in STATES; -1 where no page has that id
    redirect_to: dict[int, int]  # only the redirects, each with its next hop or 0


def read_pages(db: sqlite3.Connection) -> PageArrays:
    states = np.full(_id_limit(db), -1, dtype=np.int8)
    code = " ".join(f"WHEN '{state}' THEN {code}" for code, state in enumerate(STATES))
    query = f"""SELECT group_concat(id), group_concat(CASE state {code} ELSE 0 END)
                FROM Pages WHERE id >= ? AND id < ?"""
    for ids, codes in _in_ranges(db, query, lambda first, *columns: columns):
        states[ids] = codes
    redirect_to = dict.fromkeys(np.flatnonzero(states == STATES.index(State.REDIRECT)).tolist(), 0)
    hops = db.execute("SELECT id, redirect_to FROM Pages WHERE redirect_to > 0")
    redirect_to.update(hop for hop in hops if hop[0] in redirect_to)
    return PageArrays(states, redirect_to)


def read_links(db: sqlite3.Connection, node_of: Ints) -> tuple[Ints, Ints]:
    """Every row of Links, in order, as `node_of[from_id]` and `node_of[to_id]`."""
    # One short number for each link is quicker to write and read than two.
    size = _id_limit(db)
    bits = size.bit_length()
    query = f"""SELECT group_concat(from_id - ?1 << {bits} | to_id)
                FROM Links WHERE from_id >= ?1 AND from_id < ?2 AND to_id < {size}"""

    def unpack(first: int, packed: Longs) -> tuple[Ints, Ints]:
        return node_of[first:].take(packed >> bits), node_of.take(packed & 2**bits - 1)

    sources, targets = map(np.concatenate, zip(*_in_ranges(db, query, unpack), strict=True))
    return sources, targets


def read_ranks(db: sqlite3.Connection) -> Floats:
    """`new_rank` by page id. These go row by row, since SQLite rounds a real number in text."""
    ranks = np.ones(_id_limit(db))
    rows = db.execute("SELECT id, new_rank FROM Pages WHERE new_rank != 1.0")
    changed = np.fromiter(rows, dtype=[("id", np.int64), ("rank", np.float64)])
    ranks[changed["id"]] = changed["rank"]
    return ranks


def _id_limit(db: sqlite3.Connection) -> int:
    return int(db.execute("SELECT coalesce(max(id), 0) + 1 FROM Pages").fetchone()[0])


def _in_ranges[T](db: sqlite3.Connection, query: str, read_columns: Callable[..., T]) -> list[T]:
    """`read_columns(first id, *columns)` for each range of page ids. Call this inside `reading`.

    On a large crawl other threads help, each with its own connection, if that sees the same crawl.
    Two cores read ten million links in half the time of one.
    """
    firsts = range(0, _id_limit(db), _IDS_AT_ONCE)
    waiting, columns = deque(firsts), {}

    def read(connection: sqlite3.Connection) -> None:
        with suppress(IndexError):
            while True:
                first = waiting.popleft()
                row = connection.execute(
                    query, (first, min(first + _IDS_AT_ONCE, firsts.stop))
                ).fetchone()
                columns[first] = read_columns(first, *map(_numbers, row))

    def help_out(path: Path, moment: int) -> None:
        with closing(connect(path, read_only=True)) as own, reading(own):
            if revision(own) == moment:
                read(own)

    if (helpers := min(useful_cores(), len(firsts) // 2) - 1) > 0:
        with ThreadPoolExecutor(helpers) as threads:
            helping = [threads.submit(help_out, path_of(db), revision(db)) for _ in range(helpers)]
            try:
                read(db)
            finally:
                waiting.clear()
            for helper in helping:
                helper.result()
    read(db)
    return [columns[first] for first in firsts]


def _numbers(text: str | None) -> Longs:
    return np.fromstring(text or "", dtype=np.int64, sep=",")
