"""Links that leave the webs, and what the answers to them mean."""

from collections import defaultdict
from collections.abc import Iterator, Mapping
from typing import Protocol

from linkgraph.analysis.audit.kinds import Kind
from linkgraph.analysis.audit.links import REFUSALS
from linkgraph.analysis.audit.problems import Problem, union
from linkgraph.analysis.audit.site import Site
from linkgraph.store.arrays import Ints
from linkgraph.store.schema import State

_GONE = (404, 410)


class Answer(Protocol):
    """How the request for a URL ended, after any redirects."""

    @property
    def state(self) -> State: ...
    @property
    def status(self) -> int | None: ...
    @property
    def error(self) -> str | None: ...


def offsite_links(site: Site) -> dict[str, Ints]:
    """Each off-site URL, and the nodes that link to it, straight or through a redirect."""
    from_ids = defaultdict(list)
    query = """SELECT Rejected.url, from_id FROM Rejected JOIN Pages ON id = from_id
               WHERE reason = 'off-site' AND state = 'fetched'"""
    for url, from_id in site.db.execute(query):
        from_ids[url].append(from_id)
    sources = defaultdict(list, {url: [site.nodes_of(ids)] for url, ids in from_ids.items()})
    query = "SELECT DISTINCT url FROM Rejected WHERE reason = 'off-site'"
    offsite = {url for (url,) in site.db.execute(query)}
    for page_id, nodes in site.sources_of_redirects.items():
        if (end := site.routes[page_id].end) in offsite:
            sources[end].append(nodes)
    return {url: union(groups) for url, groups in sources.items()}


def failed_offsite_links(
    links: Mapping[str, Ints], answers: Mapping[str, Answer]
) -> Iterator[Problem]:
    for url, answer in answers.items():
        if verdict := _verdict(answer):
            kind, meaning = verdict
            cause = answer.error or "no answer"
            yield Problem(kind, url, f"off-site, {meaning}: {cause}", links[url], links[url])


def _verdict(answer: Answer) -> tuple[Kind, str] | None:
    """Only a server's own word that a page is gone is a fault: others' sites are fickle."""
    status = answer.status or 0
    if answer.state in (State.FETCHED, State.FILE):
        return None
    if status in _GONE and answer.state is State.ERROR:
        return Kind.BROKEN_LINK, "gone"
    if (
        answer.state is State.BLOCKED
        or status in REFUSALS
        or (400 <= status < 500 and status != 408)
    ):
        return Kind.REFUSED, "refused a robot"
    return Kind.UNREACHABLE, "could not be checked"
