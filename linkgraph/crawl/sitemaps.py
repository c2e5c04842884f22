"""Finding a web's sitemaps, and reading each once. It returns the jobs to run."""

from typing import NamedTuple

from linkgraph.crawl.access import Access
from linkgraph.crawl.frontier import Aim, Job
from linkgraph.progress import Progress
from linkgraph.web import limits
from linkgraph.web.messages import Outcome, Visit
from linkgraph.web.urls import Base, origin_of


class _Search(NamedTuple):
    level: int  # 0 for robots.txt, 1 for the sitemaps that it names, and so on
    fallbacks: list[str]  # where to look next if nothing is here
    named_by: str | None = None


class Sitemaps:
    def __init__(self, access: Access, progress: Progress) -> None:
        self._access, self._progress = access, progress
        self._webs: set[str] = set()
        self._seen: set[str] = set()
        self._searches: dict[Job, _Search] = {}

    def look_for(self, web: str) -> list[Job]:
        """The sitemaps that robots.txt names, or else the one in a usual place."""
        if web in self._webs:
            return []
        self._webs.add(web)
        if self._access.folder_of(web):
            return self._jobs([f"{web}sitemap.xml"], _Search(1, []))
        job = Job(Aim.SITEMAP, f"{origin_of(web)}/robots.txt")
        self._searches[job] = _Search(0, [f"{origin_of(web)}/sitemap.xml", f"{web}sitemap.xml"])
        return [job]

    def named_by(self, job: Job) -> str | None:
        """The index or robots.txt that led to a sitemap which has yet to be read."""
        return self._searches[job].named_by

    def read(self, job: Job, visit: Visit) -> tuple[list[str], list[Job]]:
        """The pages that an answer lists, and the jobs that follow from it."""
        level, fallbacks, named_by = self._searches.pop(job)
        pages, inner = visit.sitemap or ([], [])
        if level == 0:
            named = list(filter(None, map(Base(job.url).resolve, inner)))
            if named:
                return [], self._jobs(named, _Search(1, [], job.url))
            return [], self._jobs(fallbacks[:1], _Search(1, fallbacks[1:]))
        if visit.outcome is Outcome.BLOCKED:
            self._progress.note(f"robots.txt forbids the sitemap {job.url}")
        elif visit.sitemap is None:
            say = self._progress.note if named_by else self._progress.aside
            say(f"No sitemap at {job.url}: {visit.error or 'too many redirects'}.")
            return [], self._jobs(fallbacks[:1], _Search(1, fallbacks[1:]))
        elif not inner:
            self._progress.aside(f"The sitemap {job.url} lists {len(pages):,} URLs.")
        elif level >= limits.SITEMAP_NESTING:
            self._progress.note(f"The sitemap index {job.url} is past the limit of {level} levels.")
            inner = []
        elif self._access.folder_of(job.url):  # a folder never turns to the live site
            inner = list(filter(self._access.folder_of, inner))
        return pages, self._jobs(inner, _Search(level + 1, [], job.url))

    def _jobs(self, urls: list[str], search: _Search) -> list[Job]:
        jobs = [Job(Aim.SITEMAP, url) for url in dict.fromkeys(urls) if url not in self._seen]
        self._seen.update(urls)
        self._searches |= dict.fromkeys(jobs, search)
        return jobs
