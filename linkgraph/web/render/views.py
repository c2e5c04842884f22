"""What a route shows, and whether that means that it is broken. No I/O happens here.

An app answers 200 at any route, in any language. So a route is held against a *probe*: a made-up
route beside it, which shows what this app does when it has nothing to show.
"""

import re
from typing import Any, NamedTuple
from urllib.parse import unquote

from linkgraph.web.messages import Outcome, Visit
from linkgraph.web.render.relay import Reply
from linkgraph.web.routes import PROBE, path_of
from linkgraph.web.urls import normalise_with_route, origin_of

MESSAGE_LENGTH = 200


class View(NamedTuple):
    url: str  # where the browser ended up, as it spells that
    html: str = ""
    landmarks: frozenset[str] = frozenset()  # its headings, pictures and the words of its links
    lines: frozenset[str] = frozenset()  # the rest of its visible text
    replies: tuple[Reply, ...] = ()
    has_left: bool = False  # for another document, at `url`

    @classmethod
    def of(cls, shown: dict[str, Any], replies: list[Reply]) -> "View":
        """A not-found view may quote the path, so that is left out of the text."""
        if "html" not in shown:
            return cls(shown["url"], has_left=True)
        path = path_of(normalise_with_route(shown["url"]) or "http://host/")
        echo = re.compile(rf"(?:{re.escape(path)}|{re.escape(unquote(path))})(?![\w/-])")
        landmarks, lines = (
            frozenset(echo.sub("", text) for text in shown[part]) for part in ("landmarks", "lines")
        )
        return cls(shown["url"], shown["html"], landmarks, lines, tuple(replies))

    def looks_like(self, other: "View") -> bool:
        return (self.landmarks, self.lines) == (other.landmarks, other.lines)


def own_failure(view: View, probe: View) -> Visit | None:
    """The first request that failed for this route in particular."""
    return _first_failure(_own_replies(view, probe))


def failed_content(view: View, probe: View) -> Visit | None:
    """Why a route is broken, if it got none of its own data and has at most a message to show."""
    has_data = any(not (each.failure or each.is_script) for each in _own_replies(view, probe))
    lines = view.lines - probe.lines
    has_content = len(lines) > 1 or sum(map(len, lines)) > MESSAGE_LENGTH
    if has_data or has_content or view.landmarks - probe.landmarks:
        return None
    return own_failure(view, probe)


def failed_start(view: View) -> Visit | None:
    """Why a page shows nothing at all, if one of its requests failed."""
    return None if view.landmarks or view.lines else _first_failure(list(view.replies))


def _own_replies(view: View, probe: View) -> list[Reply]:
    """Less what goes the same way on every route, such as asking who is logged in.

    Another host counts only if the app asks it for the probe's content too.
    """

    def gist(reply: Reply) -> tuple[str, str | None]:
        return reply.url.partition("?")[0], reply.failure and reply.failure.error

    usual = set(map(gist, probe.replies))
    hosts = {origin_of(url) for url in (view.url, *(url for url, _ in usual if PROBE in url))}
    return [r for r in view.replies if gist(r) not in usual and origin_of(r.url) in hosts]


def _first_failure(replies: list[Reply]) -> Visit | None:
    for url, _, failure in replies:
        if failure:
            cause = f"its content failed to load from {url.partition('?')[0]:.200}: {failure.error}"
            # The page's own server has answered, so it is neither down nor to be distrusted.
            outcome = Outcome.TEMPORARY if failure.outcome.is_temporary else Outcome.FAILED
            return failure._replace(outcome=outcome, error=cause)
    return None
