"""The kinds of finding, a user's choice among them, and what an audit returns.

This loads quickly, so that a script can check its options at once.
"""

from collections import Counter
from collections.abc import Iterable, Sequence
from dataclasses import dataclass
from enum import StrEnum
from typing import NamedTuple

from linkgraph.errors import UsageError
from linkgraph.typed import unquoted

DEFAULT_MAX_DEPTH = 4


class Kind(StrEnum):
    """Faults come first; the rest are notes. From `orphan` on they are about pages."""

    BROKEN_LINK = "broken-link"
    BROKEN_ANCHOR = "broken-anchor"
    BROKEN_ASSET = "broken-asset"
    REDIRECT_LOOP = "redirect-loop"
    REFUSED = "refused"
    UNREACHABLE = "unreachable"
    REDIRECT_CHAIN = "redirect-chain"
    LINK_TO_REDIRECT = "link-to-redirect"
    TEMPORARY_REDIRECT = "temporary-redirect"
    REDIRECT_TO_HOME = "redirect-to-home"
    LOST_URL = "lost-url"
    LINK_TO_LOCALHOST = "link-to-localhost"
    ORPHAN = "orphan"
    CUT_OFF = "cut-off"
    DEEP_PAGE = "deep-page"
    DEAD_END = "dead-end"
    DUPLICATE_PAGE = "duplicate-page"
    DUPLICATE_TITLE = "duplicate-title"
    NO_TITLE = "no-title"
    NOINDEX = "noindex"
    CANONICAL_ELSEWHERE = "canonical-elsewhere"

    @property
    def is_fault(self) -> bool:
        return self in FAULTS

    @property
    def is_about_pages(self) -> bool:
        """Rather than about the links to a URL."""
        return self in _ABOUT_PAGES

    @staticmethod
    def listed_in(text: str, extra: Sequence[str] = ()) -> set[str]:
        """The kinds in a list such as `Broken_Link, notes`, which may hold `extra` names too."""
        kinds: set[str] = set()
        for name in _names_in(text):
            if name not in _NAMED and name not in extra:
                choices = ", ".join(_NAMED)
                raise UsageError(f"{name!r} is no kind of finding. Choose from: {choices}.")
            kinds.update(_NAMED.get(name, [name]))
        return kinds


FAULTS = frozenset({Kind.BROKEN_LINK, Kind.BROKEN_ANCHOR, Kind.BROKEN_ASSET, Kind.REDIRECT_LOOP})
_ABOUT_PAGES = frozenset(list(Kind)[list(Kind).index(Kind.ORPHAN) :])
_GROUPS = {"faults": FAULTS, "notes": set(Kind) - FAULTS, "all": set(Kind), "none": set()}
_NAMED = _GROUPS | {kind.value: {kind} for kind in Kind}


@dataclass(frozen=True)
class Choice:
    """Which findings to look for and list."""

    kinds: frozenset[Kind]
    ignored_urls: tuple[str, ...] = ()
    max_depth: int = DEFAULT_MAX_DEPTH
    limit: int | None = None  # of each kind
    placed_sources: int | None = None  # how many of a finding's sources to give `places` for


def choose(
    only: Sequence[str],
    ignore: Iterable[str],
    max_depth: int,
    limit: int | None,
    places: int | None = None,
) -> Choice:
    """An entry of `ignore` is kinds if it names nothing else, and otherwise part of a URL."""
    kinds = {kind for text in only or ["all"] for kind in Kind.listed_in(text)}
    urls = []
    for entry in map(unquoted, ignore):
        if set(_names_in(entry)) <= set(Kind):
            kinds -= Kind.listed_in(entry)
        else:
            urls.append(entry)
    return Choice(frozenset(map(Kind, kinds)), tuple(urls), max_depth, limit, places)


def _names_in(text: str) -> list[str]:
    names = unquoted(text).lower().replace("_", "-").replace(",", " ").split()
    if not names:
        raise UsageError(f"{text!r} names nothing. Give a kind of finding, such as broken-link.")
    return names


class Place(NamedTuple):
    """Where to edit, in a folder that was crawled."""

    file: str  # with slashes; relative to the current folder if it lies in that
    line: int | None  # None if the finding is about the whole file

    def __str__(self) -> str:
        return self.file if self.line is None else f"{self.file}:{self.line}"


@dataclass(frozen=True, slots=True)
class Finding:
    """One thing to mend."""

    kind: Kind
    url: str
    detail: str
    rank: float  # of the pages to edit, added up
    anchor_text: tuple[str, ...]
    sources: tuple[str, ...]  # every page that links there, best first
    also: tuple[str, ...]  # the other URLs of a duplicate or of a site-wide repeat
    places: tuple[Place, ...] = ()  # of each link, in the order of `sources`
    suggestion: str | None = None  # the URL that was probably meant

    @property
    def is_fault(self) -> bool:
        return self.kind.is_fault


@dataclass(frozen=True)
class Coverage:
    """How much of the site an audit could see. No finding is worth more than this."""

    fetched: int
    queued: int
    stale: int  # left to revisit by an interrupted --refresh
    blocked: int  # by robots.txt
    passing: int  # errors that another try might not meet
    without_html: int  # fetched with --no-html
    left_out: int  # URLs rejected by an exclusion, nofollow or a limit
    offsite: int  # distinct off-site URLs
    traps: dict[str, int]  # of those left out: how many for each pattern that was cut off
    unchecked: int = 0  # the site's own assets, and canonical and hreflang links
    checks_due: bool = False  # the crawl was stopped before it had been through those
    shells: int = 0  # pages that are empty until their scripts have run
    catch_alls: tuple[str, ...] = ()  # origins where a missing page looks like a real one
    is_blind: bool = False  # every start page is an empty shell

    @property
    def saw_nothing(self) -> bool:
        return self.is_blind or not self.fetched

    @property
    def unfinished(self) -> bool:
        return bool(self.what_is_left)

    @property
    def what_is_left(self) -> str:
        """In words, why the crawl is unfinished."""
        waiting = {"still queued": self.queued, "left to refresh": self.stale}
        parts = [f"{n:,} URL{'s' * (n > 1)} {why}" for why, n in waiting.items() if n]
        if self.checks_due and not parts:
            parts.append("assets still to check")
        return ", ".join(parts + ["no page fetched"] * (not self.fetched))


@dataclass(frozen=True)
class Audit:
    findings: list[Finding]  # faults and then notes, each by rank
    kinds: frozenset[Kind]  # those looked for
    counts: Counter[Kind]  # before any limit
    ignored: int
    known: int  # left out because the baseline has them too
    offsite_checked: int
    coverage: Coverage
    baseline_coverage: Coverage | None
