"""Finding and reading a web's sitemaps, each once."""

from collections.abc import Callable

from linkgraph.crawl.access import Access
from linkgraph.crawl.dispatch import Dispatcher
from linkgraph.crawl.errands import Errand
from linkgraph.crawl.permission import Permission
from linkgraph.progress import Progress
from linkgraph.web import limits
from linkgraph.web.messages import Purpose, Visit
from linkgraph.web.urls import Base, origin_of


class Sitemaps:
    def __init__(
        self,
        dispatcher: Dispatcher,
        permission: Permission,
        access: Access,
        retries: int,
        progress: Progress,
    ) -> None:
        self._dispatcher, self._permission, self._access = dispatcher, permission, access
        self._retries, self._progress = retries, progress
        self._seen: set[str] = set()
        self._seen_webs: set[str] = set()
        self.listed: list[str] = []  # page URLs, for the crawl to take

    def look_for(self, web: str) -> None:
        """Read those that robots.txt names, or else the one in the usual place."""
        if web in self._seen_webs:
            return
        self._seen_webs.add(web)
        if self._access.folder_of(web):
            self._fetch(f"{web}sitemap.xml", 1)
            return
        origin = self._dispatcher.origin(origin_of(web))

        def fetch_named() -> None:
            named = origin.robots.sitemaps if origin.robots else []
            urls = list(filter(None, map(Base(f"{origin.url}/").resolve, named)))
            for url in urls:
                self._fetch(url, 1)
            if not urls:
                self._fetch(
                    f"{origin.url}/sitemap.xml", 1, lambda: self._fetch(f"{web}sitemap.xml", 1)
                )

        self._permission.after_robots(origin, fetch_named)

    def _fetch(
        self, url: str, level: int, otherwise: Callable[[], None] = lambda: None, hops: int = 0
    ) -> None:
        if url in self._seen:
            return
        self._seen.add(url)
        origin = self._dispatcher.origin(origin_of(url))

        def on_end(visit: Visit) -> None:
            if visit.location and hops < limits.REDIRECT_HOPS:
                self._fetch(visit.location, level, otherwise, hops + 1)
                return
            self._read(url, level, visit)
            if visit.sitemap is None:
                otherwise()

        def send() -> None:
            if self._access.folder_of(url) or self._permission.allows(origin, url):
                self._dispatcher.add_errand(Errand(url, Purpose.SITEMAP, on_end, self._retries))
            else:
                self._progress.note(f"robots.txt forbids the sitemap {url}")

        if self._access.folder_of(url):
            send()
        else:
            self._permission.after_robots(origin, send)

    def _read(self, url: str, level: int, visit: Visit) -> None:
        if visit.sitemap is None:
            self._progress.note(f"No sitemap at {url}: {visit.error or 'too many redirects'}.")
            return
        pages, sitemaps = visit.sitemap
        self.listed += pages
        if not sitemaps:
            self._progress.note(f"The sitemap {url} lists {len(pages):,} URLs.")
        elif level >= limits.SITEMAP_NESTING:
            self._progress.note(f"The sitemap index {url} is past the limit of {level} levels.")
        else:
            for inner in sitemaps:
                if self._access.folder_of(inner) or not self._access.folder_of(url):
                    self._fetch(inner, level + 1)
