"""The target that a broken link probably meant: one with the same name, or a slip away from it."""

import re
from bisect import bisect_left
from collections import defaultdict
from collections.abc import Callable, Iterable
from difflib import SequenceMatcher
from functools import lru_cache
from urllib.parse import unquote

from linkgraph.web.urls import origin_of, target_of

_NEIGHBOURS = 8
_SLIP = 2  # characters that only one of two names has: one is wrong, or two are swapped
_SHORTEST_WITH_A_SLIP = 5
_PAGE_ENDING = re.compile(r"(?:/index)?(?:\.(?:x?html?|mdx?|php|rst))?/?$")
_numbers_in = re.compile(r"\d+").findall


Score = Callable[[str], tuple[float, float] | None]  # None for a name that is not close


class _Names:
    """A slip leaves a name's start or its end, so they are sorted by both."""

    def __init__(self, names: Iterable[str], key_of: Callable[[str], str]) -> None:
        self._names = defaultdict(list)
        for name in names:
            self._names[key_of(name)].append(name)
        self._forwards = sorted(self._names)
        self._backwards = sorted(key[::-1] for key in self._names)

    def best_near(self, key: str, score: Score) -> list[str]:
        """Those with the best key, unless two keys are as good."""
        by_end = [each[::-1] for each in _around(self._backwards, key[::-1])]
        near = {*_around(self._forwards, key), *by_end}
        scored = sorted([(points, each) for each in near if (points := score(each))], reverse=True)
        is_tie = len(scored) > 1 and scored[0][0] == scored[1][0]
        return self._names[scored[0][1]] if scored and not is_tie else []


class Targets:
    """The URLs that exist."""

    def __init__(self, urls: Iterable[str]) -> None:
        self._urls = _Names(urls, _key)

    def closest(self, url: str) -> str | None:
        key = _key(url)
        folder, _, name = key.rpartition("/")

        def score(other: str) -> tuple[float, float] | None:
            """A name may be misspelt or lie in another folder, but not both."""
            other_folder, _, other_name = other.rpartition("/")
            if name and name == other_name:
                return 1, SequenceMatcher(None, folder, other_folder).ratio()
            return (0, 0) if folder == other_folder and _is_slip(name, other_name) else None

        urls = self._urls.best_near(key, score)
        urls = [each for each in urls if origin_of(each) == origin_of(url) and each != url]
        return urls[0] if len(urls) == 1 else None


def closest_id(name: str, ids: frozenset[str]) -> str | None:
    wanted = _slug(name)

    def score(other: str) -> tuple[float, float] | None:
        return (other == wanted, 0) if other == wanted or _is_slip(wanted, other) else None

    found = _sorted_ids(ids).best_near(wanted, score) if wanted else []
    return found[0] if len(found) == 1 else None


@lru_cache(maxsize=1)  # a page's broken anchors come one after another
def _sorted_ids(ids: frozenset[str]) -> _Names:
    return _Names(ids, _slug)


def _is_slip(one: str, other: str) -> bool:
    """`chapter-12` is no slip for `chapter-13`."""
    if max(len(one), len(other)) < _SHORTEST_WITH_A_SLIP or abs(len(one) - len(other)) > _SLIP:
        return False
    if len(set(one) ^ set(other)) > _SLIP or _numbers_in(one) != _numbers_in(other):
        return False
    shared = sum(block.size for block in SequenceMatcher(None, one, other).get_matching_blocks())
    return len(one) + len(other) - 2 * shared <= _SLIP


def _key(url: str) -> str:
    """A path less what people most often get wrong: letter case, spaces and its ending."""
    path = unquote(target_of(url).partition("?")[0]).strip().lower()
    return re.sub(r"[ _]", "-", _PAGE_ENDING.sub("", path))


def _slug(name: str) -> str:
    return re.sub(r"[\W_]+", "-", name.lower()).strip("-")


def _around(keys: list[str], key: str) -> list[str]:
    at = bisect_left(keys, key)
    return keys[max(at - _NEIGHBOURS, 0) : at + _NEIGHBOURS]
