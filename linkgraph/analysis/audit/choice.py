"""Which findings a user wants. This loads quickly, so that the options can be checked at once."""

from collections.abc import Iterable, Sequence
from dataclasses import dataclass
from itertools import chain

from linkgraph.analysis.audit.kinds import FAULTS, Kind
from linkgraph.errors import UsageError
from linkgraph.typed import unquoted

GROUPS = {
    "faults": FAULTS,
    "notes": frozenset(Kind) - FAULTS,
    "all": frozenset(Kind),
    "none": frozenset[Kind](),
}
_NAMED = GROUPS | {kind.value: frozenset([kind]) for kind in Kind}


@dataclass(frozen=True)
class Choice:
    kinds: frozenset[Kind]
    ignored_urls: tuple[str, ...]
    max_depth: int
    limit: int | None  # of each kind


def choose(only: Sequence[str], ignore: Iterable[str], max_depth: int, limit: int | None) -> Choice:
    """An entry of `ignore` is kinds if it names nothing else, and otherwise part of a URL."""
    kinds = read_kinds(only) if only else GROUPS["all"]
    urls = []
    for entry in map(unquoted, ignore):
        names = names_in(entry)
        if all(name in _NAMED and name not in GROUPS for name in names):
            kinds -= read_kinds([entry])
        else:
            urls.append(entry)
    return Choice(kinds, tuple(urls), max_depth, limit)


def names_in(text: str) -> list[str]:
    """The names in a list such as `Broken_Link, orphan`."""
    names = unquoted(text).lower().replace("_", "-").replace(",", " ").split()
    if not names:
        raise UsageError(f"{text!r} names nothing. Give a kind of finding, such as broken-link.")
    return names


def read_kinds(texts: Iterable[str]) -> frozenset[Kind]:
    kinds = GROUPS["none"]
    for name in chain.from_iterable(map(names_in, texts)):
        if name not in _NAMED:
            raise UsageError(f"{name!r} is no kind of finding. Choose from: {', '.join(_NAMED)}.")
        kinds |= _NAMED[name]
    return kinds
