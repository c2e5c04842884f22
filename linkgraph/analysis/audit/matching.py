"""Which URL of an earlier crawl is which of a later one."""

from dataclasses import dataclass

from linkgraph.analysis.audit.site import Site
from linkgraph.store.reading import web_urls
from linkgraph.web.urls import origin_of, target_of


@dataclass(frozen=True)
class Renaming:
    """The origins that only the old crawl has, each with the one that took its place."""

    origins: dict[str, str]

    def forward(self, url: str) -> str:
        origin = self.origins.get(origin_of(url)) if self.origins else None
        return origin + target_of(url) if origin else url


def renaming_between(old: Site, new: Site) -> Renaming:
    """Pair the hosts that the crawls do not share, such as staging and live, in the order named."""
    before, after = _origins(old), _origins(new)
    only_before = [origin for origin in before if origin not in after]
    only_after = [origin for origin in after if origin not in before]
    if len(only_before) != len(only_after):
        return Renaming({})
    origins = dict(zip(only_before, only_after, strict=True))
    for one, other in origins.items():
        new.progress.note(f"Matching pages by path: {one} then, {other} now.")
    return Renaming(origins)


def _origins(site: Site) -> list[str]:
    """Those of the webs. One whose every URL redirects elsewhere has been left behind."""
    query = "SELECT 1 FROM Pages WHERE url >= ?1 || '/' AND url < ?1 || '0' AND state != 'redirect'"
    origins = dict.fromkeys(map(origin_of, web_urls(site.db)))
    return [origin for origin in origins if site.db.execute(query, (origin,)).fetchone()]
