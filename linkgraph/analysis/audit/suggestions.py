"""The target that a broken link probably meant: one with the same name, or a slip away from it."""

import re
from bisect import bisect_left
from collections import defaultdict
from collections.abc import Callable, Collection, Iterable
from difflib import SequenceMatcher
from urllib.parse import unquote

from linkgraph.web.urls import origin_of, target_of

_NEIGHBOURS = 8
_SLIP = 2  # characters that only one of two names has: one is wrong, or two are swapped
_SHORTEST_WITH_A_SLIP = 5
_PAGE_ENDING = re.compile(r"(?:/index)?(?:\.(?:x?html?|mdx?|php|rst))?/?$")
_numbers_in = re.compile(r"\d+").findall


class Targets:
    """The URLs that exist. A slip leaves a path's start or its end, so they are sorted by both."""

    def __init__(self, urls: Iterable[str]) -> None:
        self._urls = defaultdict(list)
        for url in urls:
            self._urls[_key(url)].append(url)
        self._forwards = sorted(self._urls)
        self._backwards = sorted(key[::-1] for key in self._urls)

    def closest(self, url: str) -> str | None:
        key = _key(url)
        by_end = [each[::-1] for each in _around(self._backwards, key[::-1])]
        near = {*_around(self._forwards, key), *by_end}
        name = key.rpartition("/")[2]

        def score(other: str) -> tuple[float, float] | None:
            """A name may be misspelt or lie in another folder, but not both."""
            folder, _, other_name = other.rpartition("/")
            is_slip = folder == key.rpartition("/")[0] and _is_slip(name, other_name)
            if not (name and (name == other_name or is_slip)):
                return None
            return name == other_name, SequenceMatcher(None, key, other).ratio()

        urls = self._urls[best] if (best := _only_best(near, score)) else []
        urls = [each for each in urls if origin_of(each) == origin_of(url) and each != url]
        return urls[0] if len(urls) == 1 else None


def closest_id(name: str, ids: Collection[str]) -> str | None:
    wanted = _slug(name)

    def score(other: str) -> tuple[float, float] | None:
        # A page may have thousands of ids, and a slip spares the first or the last character.
        if abs(len(other) - len(name)) > 2 * _SLIP or (slug := _slug(other)) == "":
            return None
        is_near = slug[0] == wanted[0] or slug[-1] == wanted[-1]
        is_close = slug == wanted or (is_near and _is_slip(wanted, slug))
        return (slug == wanted, 0) if is_close else None

    return _only_best(ids, score) if wanted else None


def _only_best(
    candidates: Iterable[str], score: Callable[[str], tuple[float, float] | None]
) -> str | None:
    scored = [(points, each) for each in candidates if (points := score(each))]
    scored.sort(reverse=True)
    is_tie = len(scored) > 1 and scored[0][0] == scored[1][0]
    return scored[0][1] if scored and not is_tie else None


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
