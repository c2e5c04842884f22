"""What a crawl has learned about traps. It is kept in Settings while pages are queued.

So many short runs reach the same verdicts as one long one. `traps.py` has the rules.
"""

import base64
import zlib
from collections.abc import Iterator
from dataclasses import dataclass, field
from enum import IntEnum
from itertools import takewhile
from typing import Any

from linkgraph.crawl.pools import Column
from linkgraph.store.database import read_setting, write_setting
from linkgraph.store.ledger import Ledger
from linkgraph.store.schema import State
from linkgraph.store.sweeps import barren_ids

_SETTING = "trap_evidence"
_COLUMNS = "worth record_number is_of_use is_idle found_on chain digests echoes"


class Worth(IntEnum):
    UNKNOWN = 0
    GOOD = 1
    BARREN = 2
    WORTHLESS = 3  # marked `noindex`, or one of several that differ only in their numbers


@dataclass
class Record:
    """How the pages of one pattern have turned out."""

    pattern: str
    number: int  # from 1, in the order of `Evidence.records`
    dull: int = 0  # rises and falls, between 0 and twice the number that makes it wait
    barren_run: int = 0
    barren_ids: list[int] = field(default_factory=list)
    has_good_page: bool = False
    tangled_with: list[str] = field(default_factory=list)  # barren pages of one led to the other's
    first_query: list[str] = field(default_factory=list)
    varying: list[str] = field(default_factory=list)  # the names of the parameters that do


class _Column(Column):
    def __iter__(self) -> Iterator[int]:
        return iter(self._values)

    def packed(self) -> str:
        return base64.b64encode(zlib.compress(self._values, 1)).decode()

    @classmethod
    def unpacked(cls, text: str, last_id: int) -> _Column:
        """Ids past the last were deleted, and will be given to other pages."""
        return cls(0, zlib.decompress(base64.b64decode(text))[: 4 * (last_id + 1)])


@dataclass
class Evidence:
    records: dict[str, Record] = field(default_factory=dict)
    seen: set[int] = field(default_factory=set)  # checksums of passages, pictures and listed items
    alike: dict[int, list[int]] = field(default_factory=dict)  # ids, by all that the pages offer
    # The answers to a slow question about the graph, each with a checksum of what was asked
    answers: dict[str, tuple[int, list[int]]] = field(default_factory=dict)

    # By page id
    worth: _Column = field(default_factory=_Column)
    record_number: _Column = field(default_factory=_Column)  # for a barren page
    is_of_use: _Column = field(default_factory=_Column)  # it is new, or an item of some list
    is_idle: _Column = field(default_factory=_Column)  # it is barren, and no list or article
    found_on: _Column = field(default_factory=_Column)
    chain: _Column = field(default_factory=_Column)  # the barren pages in a row that led here
    digests: _Column = field(default_factory=_Column)
    echoes: _Column = field(default_factory=_Column)  # the pages in a row with that digest

    def is_barren(self, page_id: int) -> bool:
        return self.worth[page_id] >= Worth.BARREN

    def clear(self, page_id: int) -> None:
        """A page is no longer what it was judged by."""
        for column in (self.worth, self.record_number, self.is_idle, self.chain):
            column[page_id] = 0

    def way_back(self, page_id: int) -> Iterator[int]:
        """The page that this one was found on, and so on. Each is older than the last."""
        while 0 < self.found_on[page_id] < page_id:
            yield (page_id := self.found_on[page_id])

    def chain_behind(self, page_id: int) -> Iterator[int]:
        """The way back, for as long as its pages are barren and have led to nothing of use."""
        return takewhile(self.chain.__getitem__, self.way_back(page_id))


def load_evidence(ledger: Ledger) -> Evidence:
    evidence = Evidence()
    if saved := read_setting(ledger.db, _SETTING):
        evidence = Evidence(
            {each["pattern"]: Record(**each) for each in saved["records"]},
            set(saved["seen"]),
            {int(key): page_ids for key, page_ids in saved["alike"].items()},
            saved["answers"],
            *(_Column.unpacked(saved[name], ledger.last_id) for name in _COLUMNS.split()),
        )
    for page_id in barren_ids(ledger.db):
        evidence.worth[page_id] = max(evidence.worth[page_id], Worth.BARREN)
    return evidence


def save_evidence(ledger: Ledger, evidence: Evidence) -> None:
    saved: dict[str, Any] | None = None
    if ledger.counts[State.QUEUED]:
        saved = {
            "records": list(map(vars, evidence.records.values())),
            "seen": list(evidence.seen),
            "alike": evidence.alike,
            "answers": evidence.answers,
        } | {name: getattr(evidence, name).packed() for name in _COLUMNS.split()}
    write_setting(ledger.db, _SETTING, saved)
