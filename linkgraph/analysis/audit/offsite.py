"""Links and assets on other sites: what --external asks, and what the answers mean."""

from collections import defaultdict
from collections.abc import Callable, Iterator
from functools import partial

from linkgraph.analysis.audit.anchors import Asked, broken_anchor, is_missing_offsite
from linkgraph.analysis.audit.findings import Kind
from linkgraph.analysis.audit.links import REFUSALS, Reference, references
from linkgraph.analysis.audit.problems import Problem, union
from linkgraph.analysis.audit.survey import answers
from linkgraph.analysis.site import Site
from linkgraph.store.checks import Check, Role
from linkgraph.store.reading import stored_starts
from linkgraph.store.schema import State
from linkgraph.web.addresses import Network, network_by_name
from linkgraph.web.messages import GONE, NO_SUCH_HOST
from linkgraph.web.urls import hostname_of, names_media

# Is given URLs, each with whether its ids are wanted, and returns the answers of those it may ask.
Checker = Callable[[dict[str, bool]], dict[str, Check]]


def offsite_problems(
    site: Site, wanted: list[Reference], check: Checker
) -> tuple[list[Problem], dict[str, Check]]:
    """What is wrong with these, and the answer that each URL gave."""
    asked = _fragments(site, {each.url for each in wanted})
    checks = check({each.url: each.url in asked for each in wanted})
    problems: list[Problem] = []
    for each in wanted:
        if answer := checks.get(each.url):
            problems += _problems(each, answer, asked.get(each.url, {}))
    return problems, checks


def _fragments(site: Site, urls: set[str]) -> dict[str, Asked]:
    asked: dict[str, Asked] = defaultdict(partial(defaultdict, list))
    for node, page in site.outlines(site.graph.nodes_in(State.FETCHED).tolist() if urls else ()):
        for url, fragments in page.fragments():
            for fragment in fragments if url in urls and not names_media(url) else ():
                asked[url][fragment].append(node)
    return asked


def _problems(reference: Reference, answer: Check, asked: Asked) -> Iterator[Problem]:
    """Only a server's or DNS's own word that it is gone is a fault: others' sites are fickle."""
    if answer.has_answered:
        scripts, ids = answer.found or ("shell", [])
        names = frozenset(ids)
        for fragment, nodes in asked.items() if reference.role is Role.LINK else ():
            if is_missing_offsite(fragment, names, scripts):
                yield broken_anchor(answer.url, fragment, nodes, names)
        return
    status, error = answer.status, answer.error or "no answer"
    is_refusal = status in REFUSALS or (400 <= (status or 0) < 500 and status != 408)
    if answer.state is State.ERROR and (status in GONE or NO_SUCH_HOST in error):
        kind, meaning = Kind.BROKEN_LINK, "gone"
    elif answer.state is State.BLOCKED or is_refusal:
        kind, meaning = Kind.REFUSED, "refused a robot"
    else:
        kind, meaning = Kind.UNREACHABLE, "could not be checked"
    yield reference.problem(kind, f"off-site, {meaning}: {error}")


def links_to_localhost(site: Site) -> Iterator[Problem]:
    """A link whose words are that address, as in a tutorial, is meant so."""
    if all(map(_is_served_here, (start[1:] for start in stored_starts(site.db)))):
        return
    local = [each for each in references(site).offsite if _is_this_machine(each.url)]
    urls = {each.url for each in local if each.role is Role.LINK}
    disguised = defaultdict(list)
    sources = union(each.sources for each in local if each.role is Role.LINK)
    for node, anchors in site.anchors(sources.tolist(), urls.__contains__):
        for url in {each.url for each in anchors if hostname_of(each.url) not in each.text.lower()}:
            disguised[url].append(node)
    detail = "it leads to the reader's own machine"
    for each in local:
        if each.role is Role.ASSET and each.url not in answers(site)[Role.ASSET]:
            yield each.problem(Kind.LINK_TO_LOCALHOST, detail)
        elif each.url in disguised:
            nodes = union([disguised[each.url]])
            yield Problem(Kind.LINK_TO_LOCALHOST, each.url, detail, nodes, nodes)


def _is_served_here(start: tuple[str, str | None, str | None]) -> bool:
    """A folder's made-up address under `.localhost` stands for a public one."""
    web, network, folder = start
    if folder:
        return _is_this_machine(web) and not hostname_of(web).endswith(".localhost")
    return network == Network.MACHINE


def _is_this_machine(url: str) -> bool:
    return network_by_name(hostname_of(url)) is Network.MACHINE
