"""The rows of a comparison."""

from dataclasses import dataclass
from enum import StrEnum


class ChangeKind(StrEnum):
    FAULT_NEW = "fault-new"
    FAULT_MENDED = "fault-mended"
    PAGE_ADDED = "page-added"
    PAGE_GONE = "page-gone"
    PAGE_CHANGED = "page-changed"
    LINK_ADDED = "link-added"
    LINK_REMOVED = "link-removed"
    RANK_UP = "rank-up"
    RANK_DOWN = "rank-down"


DEFAULT_MOVES = 10


@dataclass(frozen=True, slots=True)
class Change:
    kind: ChangeKind
    url: str  # of the page or fault, or of a link's source
    target: str | None = None  # of a link
    before: float | None = None  # a page's rank
    after: float | None = None
    detail: str = ""
