"""The routes of an app: the path of its hash route if a URL has one, or else the URL's own path."""

import re

from linkgraph.web.urls import target_of

PROBE = "linkgraph-probe"
_PROBED_PARAMETERS = 2  # as in `?view=item&id=7`
# To find nothing is a proper answer to these.
_is_search = re.compile(r"(?i)[qs]|query|search.*|terms?|keywords?|filters?|tags?").fullmatch


def path_of(url: str) -> str:
    """`/a/b` for `http://x/a/b?c` and for `http://x/app#!/a/b?c`, in normal form."""
    route = url.partition("#")[2].removeprefix("!")
    return (route or target_of(url)).partition("?")[0]


def without_query(url: str) -> str:
    """A URL up to the end of its route's path."""
    document, mark, route = url.partition("#")
    return document + mark + route.partition("?")[0] if mark else document.partition("?")[0]


def root_of(url: str, web: str) -> str:
    """The route that all others of its app lie under."""
    return url[: url.index("/", url.index("#")) + 1] if "#" in url else web


def parent_of(url: str, web: str) -> str:
    """The route above this one, with a final slash. The root is its own parent."""
    parent = without_query(url).removesuffix("/").rpartition("/")[0] + "/"
    return max(parent, root_of(url, web), key=len)


def probe_for(url: str, web: str) -> str:
    """A made-up route beside this one."""
    return parent_of(url, web) + PROBE


def query_probes(url: str) -> list[tuple[str, str, str]]:
    """For each parameter that may name a route: its value, a probe, and the URL up to it."""
    before = without_query(url)
    probes: list[tuple[str, str, str]] = []
    for parameter in url[len(before) + 1 :].split("&")[:_PROBED_PARAMETERS]:
        name, has_value, value = parameter.partition("=")
        if not parameter or _is_search(name):
            break
        start = before + ("&" if probes else "?")
        probes.append((value or name, start + (name + has_value) * bool(has_value) + PROBE, before))
        before = start + parameter
    return probes


def section_of(probe: str, web: str) -> tuple[str, str, int]:
    """Equal for the probes that one can stand for: as deep, and under the same first step."""
    root = root_of(probe, web)
    steps = probe[len(root) :].split("/")
    return root, steps[0], len(steps)
