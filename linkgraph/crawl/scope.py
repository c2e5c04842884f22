"""Which URLs belong to the crawl, and why the others do not."""

from collections.abc import Container, Iterator

from linkgraph.crawl.actions import acts
from linkgraph.crawl.options import Rules
from linkgraph.store.schema import ACTION, EXCLUDED, NOFOLLOW, OFF_SITE, REPEATING, TOO_LONG
from linkgraph.web import limits
from linkgraph.web.urls import UrlPatterns, enclosing_folders, origin_of, without_twin


class Scope:
    """The webs, and the rules that say how far they reach."""

    def __init__(self, rules: Rules, has_login: bool = False, marked: Container[str] = ()) -> None:
        """`marked` has the URLs in Pages that only links with acting markup lead to."""
        self._reach, self._has_login, self._marked = rules.scope, has_login, marked
        self._obeys_nofollow = rules.nofollow
        self.version = 0  # grows with each web
        self._exclusions = UrlPatterns(rules.exclude)
        self._allowed = UrlPatterns(rules.allow)
        self._webs: dict[str, set[str]] = {}  # by what a URL must have to be inside

    def add_web(self, web: str) -> None:
        self.version += 1
        self._webs.setdefault(self._key(web), set()).add(web)

    def remove_web(self, web: str) -> None:
        twins = self._webs[self._key(web)]
        twins.discard(web)
        if not twins:
            del self._webs[self._key(web)]

    def judge(self, url: str) -> str | None:
        """Why a URL is rejected, or None if it belongs."""
        if self._reach != "any" and self._webs.keys().isdisjoint(self._keys(url)):
            # The audit may request what is off-site, so an action must not pass for that.
            return ACTION if self._acts(url) else OFF_SITE
        return self.judge_anywhere(url)

    def judge_anywhere(self, url: str) -> str | None:
        """Why a URL is rejected even if the webs were to take it in."""
        if self._acts(url):
            return ACTION
        if url in self._exclusions:
            return EXCLUDED
        if len(url) > limits.URL_LENGTH:
            return TOO_LONG
        path, _, query = url.partition("?")
        if _repeats(path.split("/")) or _repeats(query.split("&")):
            return REPEATING
        return None

    def judge_markup(self, url: str, nofollow: bool, acting: bool) -> str | None:
        """Why one link is rejected for how it is marked, even if others lead to the same page."""
        if acting and url not in self._allowed:
            return ACTION
        return (self.judge(url) or NOFOLLOW) if nofollow and self._obeys_nofollow else None

    def web_of(self, url: str) -> str:
        """What the URLs of its outermost web start with. Beyond folders, each origin is one."""
        for folder in enclosing_folders(url) if self._reach == "folder" else ():
            if folder in self._webs:
                return origin_of(url) + folder[folder.index("/") :]
        return f"{origin_of(url)}/"

    def _acts(self, url: str) -> bool:
        return (url in self._marked or acts(url, self._has_login)) and url not in self._allowed

    def _key(self, web: str) -> str:
        address = without_twin(web)
        return address if self._reach == "folder" else address.partition("/")[0]

    def _keys(self, url: str) -> Iterator[str]:
        """The key of every web that would hold this URL."""
        if self._reach == "folder":
            yield from enclosing_folders(url)
            return
        host = without_twin(url).partition("/")[0]
        yield host
        while self._reach == "domain" and (host := host.partition(".")[2]):
            yield host


def _repeats(parts: list[str]) -> bool:
    """A relative link on a page that answers at any path makes URLs that stutter."""
    return len(parts) - len(set(parts)) > limits.REPEATED_PARTS
