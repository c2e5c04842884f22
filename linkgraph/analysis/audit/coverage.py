"""How much of the site an audit could see. No finding is worth more than this."""

from dataclasses import dataclass

from linkgraph.analysis.audit.links import may_pass
from linkgraph.analysis.audit.site import Site
from linkgraph.store.reading import count_without_html
from linkgraph.store.schema import State


@dataclass(frozen=True)
class Coverage:
    fetched: int
    queued: int
    stale: int  # left to revisit by an interrupted --refresh
    blocked: int  # by robots.txt
    passing: int  # errors that another try might not meet
    without_html: int  # fetched with --no-html
    left_out: int  # URLs rejected by an exclusion, nofollow or a limit
    offsite: int  # distinct off-site URLs

    @property
    def unfinished(self) -> bool:
        return bool(self.queued or self.stale or not self.fetched)


def coverage_of(site: Site) -> Coverage:
    query = """SELECT count(DISTINCT url) FILTER (WHERE reason != 'off-site'),
                      count(DISTINCT url) FILTER (WHERE reason = 'off-site')
               FROM Rejected WHERE from_id NOTNULL"""
    left_out, offsite = site.db.execute(query).fetchone()
    return Coverage(
        fetched=len(site.nodes_in(State.FETCHED)),
        queued=len(site.nodes_in(State.QUEUED)),
        stale=site.stale,
        blocked=len(site.nodes_in(State.BLOCKED)),
        passing=sum(may_pass(page) for _, page in site.rows(site.nodes_in(State.ERROR))),
        without_html=count_without_html(site.db),
        left_out=left_out,
        offsite=offsite,
    )
