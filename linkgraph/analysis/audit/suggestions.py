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
_has_letter = re.compile(r"[^\W\d_]").search
_numbers_in = re.compile(r"\d+").findall


Score = Callable[[str], int | None]  # None for a name that is not close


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
        scored = [(points, each) for each in near if (points := score(each)) is not None]
        scored.sort(reverse=True)
        is_tie = len(scored) > 1 and scored[0][0] == scored[1][0]
        return self._names[scored[0][1]] if scored and not is_tie else []


class Targets:
    """The URLs that exist."""

    def __init__(self, urls: Iterable[str]) -> None:
        self._urls = _Names(urls, _key)

    def closest(self, url: str) -> str | None:
        key = _key(url)
        folder, _, name = key.rpartition("/")

        def score(other: str) -> int | None:
            """A name may lie in another folder or be misspelt, but not both."""
            other_folder, _, other_name = other.rpartition("/")
            if name == other_name and (folder == other_folder or _has_letter(name)):
                return 1 + (folder == other_folder)
            return 0 if folder == other_folder and _is_slip(name, other_name) else None

        urls = self._urls.best_near(key, score)
        urls = [each for each in urls if origin_of(each) == origin_of(url) and each != url]
        return urls[0] if len(urls) == 1 else None


def closest_id(name: str, ids: frozenset[str]) -> str | None:
    wanted = _slug(name)

    def score(other: str) -> int | None:
        return int(other == wanted) if other == wanted or _is_slip(wanted, other) else None

    found = _sorted_ids(ids).best_near(wanted, score) if wanted else []
    return found[0] if len(found) == 1 else None


@lru_cache(maxsize=1)  # a page's broken anchors come one after another
def _sorted_ids(ids: frozenset[str]) -> _Names:
    return _Names(ids, _slug)


def _is_slip(one: str, other: str) -> bool:
    """`chapter-12` is no slip for `chapter-13`."""
    if max(len(one), len(other)) < _SHORTEST_WITH_A_SLIP or abs(len(one) - len(other)) > 1:
        return False
    if len(one.partition(".")[0]) < 3:  # `a.png` is no slip for `b.png`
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
