"""The unvisited pages of one host, in each order. They hold ids only, to stay small."""

import heapq
from array import array
from collections import deque
from random import Random
from typing import Protocol


class Column:
    """A number for each page id, four bytes apiece."""

    def __init__(self, default: int = 0, values: bytes = b"") -> None:
        self._default = default
        self._values = array("i", values)

    def __getitem__(self, page_id: int) -> int:
        return self._values[page_id] if page_id < len(self._values) else self._default

    def __setitem__(self, page_id: int, value: int) -> None:
        if page_id >= len(self._values):
            self._values.extend(array("i", [self._default]) * (page_id + 4096 - len(self._values)))
        self._values[page_id] = value


class Pool(Protocol):
    def __len__(self) -> int: ...
    def extend(self, page_ids: list[int]) -> None: ...
    def pop(self) -> int: ...

    @property
    def weight(self) -> int:
        """This host's claim to be picked; 0 only when it is empty."""


class RandomPool:
    """Every page is equally likely to be next."""

    def __init__(self, random: Random) -> None:
        self._random = random
        self._ids = array("i")

    def __len__(self) -> int:
        return len(self._ids)

    weight = property(__len__)

    def extend(self, page_ids: list[int]) -> None:
        self._ids.extend(page_ids)

    def pop(self) -> int:
        position = int(self._random.random() * len(self._ids))
        self._ids[position], self._ids[-1] = self._ids[-1], self._ids[position]
        return self._ids.pop()


class OldestFirstPool:
    def __init__(self) -> None:
        self._ids: deque[int] = deque()

    def __len__(self) -> int:
        return len(self._ids)

    weight = property(__len__)

    def extend(self, page_ids: list[int]) -> None:
        self._ids.extend(page_ids)

    def pop(self) -> int:
        return self._ids.popleft()


class BestFirstPool:
    """Most incoming links first, ties by id.

    A page whose count rises is pushed again; entries with an older count are skipped later.
    """

    def __init__(self, incoming: Column) -> None:
        self._incoming = incoming
        self._heap: list[int] = []
        self._size = 0

    def __len__(self) -> int:
        return self._size

    @property
    def weight(self) -> int:
        return 1 + self._incoming[self._top()] if self._size else 0

    def extend(self, page_ids: list[int]) -> None:
        self._size += len(page_ids)
        for page_id in page_ids:
            self.promote(page_id)

    def promote(self, page_id: int) -> None:
        """Note that a page in the pool has gained a link."""
        heapq.heappush(self._heap, self._entry(page_id))
        if len(self._heap) > 2 * self._size + 1000:
            self._heap = list(filter(self._is_current, self._heap))
            heapq.heapify(self._heap)

    def pop(self) -> int:
        page_id = self._top()
        heapq.heappop(self._heap)
        self._size -= 1
        return page_id

    def _top(self) -> int:
        while not self._is_current(self._heap[0]):
            heapq.heappop(self._heap)
        return self._heap[0] & 0xFFFFFFFF

    def _entry(self, page_id: int) -> int:
        return -self._incoming[page_id] << 32 | page_id

    def _is_current(self, entry: int) -> bool:
        return entry == self._entry(entry & 0xFFFFFFFF)


class WeightTree:
    """Picks one of many hosts in logarithmic time: the heaviest, or at random by weight."""

    def __init__(self, random: Random | None) -> None:
        self._random = random
        self._leaves = 1
        self._nodes = [0, 0]  # node n has children 2n and 2n + 1, and node 1 is the root

    def __bool__(self) -> bool:
        return self._nodes[1] > 0

    def set(self, position: int, weight: int) -> None:
        while position >= self._leaves:
            self._grow()
        nodes, node = self._nodes, self._leaves + position
        while node and nodes[node] != weight:
            nodes[node], sibling = weight, nodes[node ^ 1]
            weight = weight + sibling if self._random else max(weight, sibling)
            node //= 2

    def pick(self) -> int:
        nodes, node = self._nodes, 1
        while node < self._leaves:
            left, right = nodes[2 * node], nodes[2 * node + 1]
            if self._random and left and right:
                node = 2 * node + (self._random.random() * (left + right) >= left)
            else:
                node = 2 * node + (right > left)
        return node - self._leaves

    def _grow(self) -> None:
        weights = self._nodes[self._leaves :]
        self._leaves *= 2
        self._nodes = [0] * (2 * self._leaves)
        for position, weight in enumerate(weights):
            self.set(position, weight)
