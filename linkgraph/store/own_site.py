"""Which URLs are the crawled site's own, for the crawl's checks and the audit alike."""

import sqlite3
from collections import defaultdict
from collections.abc import Iterator

from linkgraph.store.reading import stored_folders, web_urls
from linkgraph.store.schema import OFF_SITE
from linkgraph.web.urls import INDEX_FILES, enclosing_folders, origin_of, site_of, without_twin


class OwnSite:
    def __init__(self, db: sqlite3.Connection) -> None:
        self._db, webs = db, web_urls(db)
        folders = [folder.base_url for folder in stored_folders(db)]
        self._folders, self._webs = set(map(without_twin, folders)), set(map(without_twin, webs))
        self.origins = list(_fetched_origins(db))
        # A folder never turns to its live site, unless the crawl has a web there too.
        self._served = set(map(site_of, self.origins)).difference(map(site_of, folders))
        self._served.update(site_of(web) for web in webs if not self.is_on_disk(web))
        self._webs_at = defaultdict[str, list[str]](list)
        for web in sorted(webs, key=len):
            self._webs_at[origin_of(web)].append(web)

    def is_on_disk(self, url: str) -> bool:
        return bool(self._folders) and not self._folders.isdisjoint(enclosing_folders(url))

    def is_in_a_web(self, url: str) -> bool:
        return not self._webs.isdisjoint(enclosing_folders(url))

    def is_on_its_hosts(self, url: str) -> bool:
        return site_of(url) in self._served or self.is_on_disk(url)

    def outermost_web(self, origin: str) -> str:
        return self._webs_at.get(origin, [f"{origin}/"])[0]

    def with_prefix(self, url: str) -> str | None:
        """`/book/a.html` for `/a.html`, on a host whose one web is `/book/`. Never for `/`."""
        webs = self._webs_at.get(origin := origin_of(url), [])
        rest = url[len(origin) + 1 :]
        if (
            len(webs) != 1
            or url.startswith(webs[0])
            or rest.partition("?")[0] in ("", *INDEX_FILES)
        ):
            return None
        return webs[0] + rest

    def links_without_prefix(self) -> dict[str, str]:
        """For each off-site link on a web's own host, what it may have meant."""
        if all(webs[0] == f"{origin}/" for origin, webs in self._webs_at.items()):
            return {}
        query = "SELECT DISTINCT url FROM Rejected WHERE reason = ? AND from_id NOTNULL"
        urls = (url for (url,) in self._db.execute(query, (OFF_SITE,)))
        return {url: meant for url in urls if (meant := self.with_prefix(url))}


def _fetched_origins(db: sqlite3.Connection) -> Iterator[str]:
    """One look-up in the index for each, however many pages it has."""
    query = """SELECT substr(url, 1, instr(substr(url, 9), '/') + 7) FROM Pages
               WHERE url > ? AND state = 'fetched' ORDER BY url LIMIT 1"""
    past = ""
    while (row := db.execute(query, (past,)).fetchone()) and f"{row[0]}0" > past:
        yield row[0]
        past = f"{row[0]}0"  # `0` follows `/`
