"""Families of URLs: the spellings of a file, the variants of a path, and patterns with a `*`."""

import re
from collections import Counter
from collections.abc import Callable, Collection, Iterable
from functools import lru_cache
from urllib.parse import unquote

from linkgraph.web.urls import INDEX_FILES, origin_of

_INDEX_NAMES = ("", "index", *INDEX_FILES)
# A path up to its first word with a digit, or a wiki's `Special:`, or else its last slash.
_STEM = re.compile(r".*?(?=[A-Za-z%]*\d)|[^:]*:|.*/")
_has_digit = re.compile(r"\d").search
_IN_PATH = re.compile(r";([^;/=]+=[^;/]*)")


def spellings_of(url: str) -> list[str]:
    """The URLs under which a static host serves one file, the shortest first."""
    folder, _, name = url.rpartition("/")
    if "?" in url or "#" in url:
        return [url]
    if name in _INDEX_NAMES:
        return [f"{folder}/{index}" for index in _INDEX_NAMES]
    clean = url.removesuffix(".html")
    return [clean, f"{clean}.html"]


def are_one_path(url: str, other: str) -> bool:
    """Whether two URLs differ only in their queries, or in how they spell a file."""
    return other.partition("?")[0] in spellings_of(url.partition("?")[0])


def parameters_of(url: str) -> list[str]:
    """Each `name=value` of the query, and each `;name=value` of the path."""
    if "#" in url:  # a hash route has a query of its own
        return [each for part in url.split("#") for each in parameters_of(part)]
    address, _, query = url.partition("?")
    return _IN_PATH.findall(address) + (query.split("&") if query else [])


def without_parameters(url: str, is_unwanted: Callable[[str], object]) -> str:
    if "#" in url:
        return "#".join([without_parameters(part, is_unwanted) for part in url.split("#")])
    address, _, query = url.partition("?")
    if ";" in address:
        address = _IN_PATH.sub(lambda found: "" if is_unwanted(found[1]) else found[0], address)
    kept = query and "&".join([each for each in query.split("&") if not is_unwanted(each)])
    return f"{address}?{kept}" if kept else address


def is_named(names: Iterable[str], parameter: str) -> bool:
    """Whether a `name=value` has one of these names, in which `*` is a wildcard."""
    name = parameter.partition("=")[0]
    return any(
        re.fullmatch(re.escape(each).replace(r"\*", ".*"), unquote(name)) or each == name
        for each in names
    )


def handed_out(url: str, links: list[str]) -> list[str]:
    """The parameters that a page puts on most of its links to its site, as it would a session id.

    Those of its own URL do not count, nor one that only leads back to it, such as `page=2`.
    """
    site, joined = f"{origin_of(url)}/", "\0".join(["", *links])
    half = max(joined.count(f"\0{site}") / 2, 2)
    if joined.count("=") < half:
        return []
    with_query = [link for link in links if "=" in link and link.startswith(site)]
    times = Counter(each for link in with_query for each in set(parameters_of(link)))

    def leads_elsewhere(parameter: str) -> bool:
        name = parameter.partition("=")[0]
        carriers = [link for link in with_query if parameter in parameters_of(link)]
        return any(without_name(link, name) != without_name(url, name) for link in carriers)

    common = {each for each, count in times.items() if count >= half}
    return sorted(filter(leads_elsewhere, common.difference(parameters_of(url))))


def without_name(url: str, name: str) -> str:
    return without_parameters(url, lambda parameter: parameter.partition("=")[0] == name)


@lru_cache(maxsize=10_000)  # most of a page's links were on the page before it
def pattern_of(url: str) -> str:
    """What a URL shares with those that the same script probably makes.

    `/calendar/*` for `/calendar/2031/05`, `/wiki/Special:*` for `/wiki/Special:Log`, `/item?id=*`
    for `/item?id=7`, and `/shop?*&*` for any two or more parameters.
    """
    address, _, query = url.partition("?")
    origin, path = address[: (at := address.index("/", 8))], address[at:]
    if not query or _has_digit(path):
        stem = _STEM.match(path)
        path = f"{stem[0] if stem else ''}*"
    if not query:
        return origin + path
    name, equals, _ = query.partition("=")
    return f"{origin}{path}?{'*&*' if '&' in query else f'{name}=*' if equals else '*'}"


def shared_start(texts: Collection[str]) -> str:
    """All that they begin with. Whatever the first and the last in order share, the others do."""
    first, last = min(texts), max(texts)
    return first[: next((at for at, letter in enumerate(first) if letter != last[at]), None)]
