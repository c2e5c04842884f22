"""The kinds of finding."""

from enum import StrEnum


class Kind(StrEnum):
    """Faults come first; the rest are notes."""

    BROKEN_LINK = "broken-link"
    BROKEN_ANCHOR = "broken-anchor"
    REDIRECT_LOOP = "redirect-loop"
    REFUSED = "refused"
    UNREACHABLE = "unreachable"
    REDIRECT_CHAIN = "redirect-chain"
    LINK_TO_REDIRECT = "link-to-redirect"
    ORPHAN = "orphan"
    CUT_OFF = "cut-off"
    DEEP_PAGE = "deep-page"
    DEAD_END = "dead-end"
    DUPLICATE_PAGE = "duplicate-page"
    DUPLICATE_TITLE = "duplicate-title"
    NOINDEX = "noindex"
    CANONICAL_ELSEWHERE = "canonical-elsewhere"


FAULTS = frozenset({Kind.BROKEN_LINK, Kind.BROKEN_ANCHOR, Kind.REDIRECT_LOOP})
DEFAULT_MAX_DEPTH = 4
