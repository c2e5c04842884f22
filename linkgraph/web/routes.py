"""The routes of an app: the path of its hash route if a URL has one, or else the URL's own path."""

from linkgraph.web.urls import target_of

PROBE = "linkgraph-probe"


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


def section_of(probe: str, web: str) -> tuple[str, str, int]:
    """Equal for the probes that one can stand for: as deep, and under the same first step."""
    root = root_of(probe, web)
    steps = probe[len(root) :].split("/")
    return root, steps[0], len(steps)
