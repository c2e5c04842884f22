"""Counting by key in whole arrays, as a `Counter` would one row at a time."""

import numpy as np
from numpy.typing import NDArray

from linkgraph.store.arrays import Floats, Ints, Longs, Mask

Hashes = NDArray[np.uint64]
Keys = NDArray[np.integer]

_MULTIPLIER = np.uint64(0x9E3779B97F4A7C15)


def mix(first: Keys | Mask, *more: Keys | Mask) -> Hashes:
    """One hash for each row of several columns."""
    mixed = np.ones(len(first), np.uint64)
    for column in (first, *more):
        mixed += column.astype(np.uint64, copy=False)
        mixed *= _MULTIPLIER
        mixed ^= mixed >> np.uint64(29)
    return mixed


def groups_of(keys: Keys) -> Longs:
    """The keys numbered from 0, in their order."""
    return np.unique(keys, return_inverse=True)[1]


class Tally:
    """Rows that each have a key and a page. It says what the other pages have under a row's key."""

    def __init__(self, keys: Keys, pages: Ints) -> None:
        self._key = groups_of(keys)
        pairs, self._pair = np.unique(self._key << 32 | pages, return_inverse=True)
        self._key_of_pair = pairs >> 32

    def on_this_page(self, values: Mask | None = None) -> Floats:
        """The sum of the values, or the number of rows."""
        return np.bincount(self._pair, values)[self._pair].astype(float)

    def on_other_pages(self, values: Mask) -> Floats:
        return np.asarray(np.bincount(self._key, values)[self._key] - self.on_this_page(values))

    def other_pages(self, chosen: Mask | None = None) -> Floats:
        """How many have a row at all, or one of those chosen."""
        has = np.bincount(self._pair, chosen) > 0
        return np.asarray(np.bincount(self._key_of_pair, has)[self._key] - has[self._pair])


def places_within(groups: Keys, by: Floats | Keys) -> Longs:
    """Each row's place in its group, from 0, in order of `by`."""
    order = np.lexsort((by, groups))
    places = np.empty(len(order), np.int64)
    places[order] = np.arange(len(order)) - np.searchsorted(groups[order], groups[order])
    return places


def is_among(keys: Keys, known: Keys) -> Mask:
    """`known` must be in order."""
    if not len(known):
        return np.zeros(len(keys), bool)
    return np.asarray(known.take(np.searchsorted(known, keys), mode="clip") == keys)


def ragged(counts: Keys) -> tuple[Longs, Longs]:
    """For counts of 2 and 3, the rows 0 0 1 1 1 and the places 0 1 0 1 2."""
    rows = np.repeat(np.arange(len(counts)), counts)
    return rows, np.arange(len(rows)) - (np.cumsum(counts) - counts)[rows]
