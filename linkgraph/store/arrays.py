"""Pages and Links as numpy arrays.

SQLite joins the numbers into text and numpy splits it again, which is several times as fast as
making a Python object for each row. Reading in ranges keeps each string well under SQLite's limit.
"""

import sqlite3
from dataclasses import dataclass

import numpy as np
from numpy.typing import NDArray

from linkgraph.store.schema import State

Ints = NDArray[np.int32]
Floats = NDArray[np.float64]

STATES = tuple(State)
_IDS_AT_ONCE = 20_000


@dataclass(frozen=True)
class PageArrays:
    """Columns of Pages, indexed by page id."""

    states: NDArray[np.int8]  # a position in STATES; -1 where no page has that id
    redirect_to: Ints  # 0 for none


def read_pages(db: sqlite3.Connection) -> PageArrays:
    size = _id_limit(db)
    states = np.full(size, -1, dtype=np.int8)
    redirect_to = np.zeros(size, dtype=np.int32)
    code = " ".join(f"WHEN '{state}' THEN {code}" for code, state in enumerate(STATES))
    query = f"""SELECT group_concat(id), group_concat(CASE state {code} ELSE 0 END),
                       group_concat(coalesce(redirect_to, 0))
                FROM Pages WHERE id >= ? AND id < ?"""
    for first in range(0, size, _IDS_AT_ONCE):
        ids, codes, targets = map(_numbers, db.execute(query, _range_from(first)).fetchone())
        states[ids] = codes
        redirect_to[ids] = targets
    return PageArrays(states, redirect_to)


def read_links(db: sqlite3.Connection) -> tuple[Ints, Ints]:
    """Every row of Links, as from_ids and to_ids."""
    query = """SELECT group_concat(from_id), group_concat(to_id)
               FROM Links WHERE from_id >= ? AND from_id < ?"""
    chunks = [
        tuple(map(_numbers, db.execute(query, _range_from(first)).fetchone()))
        for first in range(0, _id_limit(db), _IDS_AT_ONCE)
    ]
    from_ids, to_ids = map(np.concatenate, zip(*chunks, strict=True))
    return from_ids, to_ids


def read_ranks(db: sqlite3.Connection) -> Floats:
    """`new_rank` by page id. These go row by row, since SQLite rounds a real number in text."""
    ranks = np.ones(_id_limit(db))
    rows = db.execute("SELECT id, new_rank FROM Pages WHERE new_rank != 1.0")
    changed = np.fromiter(rows, dtype=[("id", np.int64), ("rank", np.float64)])
    ranks[changed["id"]] = changed["rank"]
    return ranks


def _id_limit(db: sqlite3.Connection) -> int:
    return int(db.execute("SELECT coalesce(max(id), 0) + 1 FROM Pages").fetchone()[0])


def _range_from(first: int) -> tuple[int, int]:
    return first, first + _IDS_AT_ONCE


def _numbers(text: str | None) -> Ints:
    return np.fromstring(text or "", dtype=np.int32, sep=",")
