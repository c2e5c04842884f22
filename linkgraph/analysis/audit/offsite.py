"""Links and assets on other sites: what --external asks, and what the answers mean."""

from collections import defaultdict
from collections.abc import Callable, Iterator
from functools import partial

from linkgraph.analysis.audit.anchors import Asked, broken_anchor, is_missing_offsite
from linkgraph.analysis.audit.findings import Kind
from linkgraph.analysis.audit.links import REFUSALS, Reference, references
from linkgraph.analysis.audit.problems import Problem, union
from linkgraph.analysis.site import Site
from linkgraph.store.checks import Check, Role
from linkgraph.store.reading import StoredStart, stored_starts, web_urls
from linkgraph.store.schema import State
from linkgraph.web.addresses import Network, network_by_name
from linkgraph.web.messages import GONE, NO_SUCH_HOST
from linkgraph.web.urls import UrlPatterns, hostname_of, names_media, origin_of

# URLs, each with the test that a stored answer must pass if its page's ids are wanted.
Wanted = dict[str, Callable[[Check], bool] | None]
Checker = Callable[[Wanted], dict[str, Check]]


def with_offsite(
    site: Site, found: list[Problem], ignored: UrlPatterns, baseline: Site | None, check: Checker
) -> tuple[list[Problem], int]:
    """The problems once other sites have been asked, and how many off-site URLs have an answer."""
    known = references(site)
    wanted = [each for each in known.offsite + known.unconfirmed if each.url not in ignored]
    asked = _fragments(site, {each.url for each in wanted})
    if baseline:
        # A page elsewhere may have gone at any time, so only a new link can be a new fault.
        old = {each.url for each in references(baseline).offsite}
        for url, fragments in _fragments(baseline, old).items():
            asked[url] = {
                name: nodes for name, nodes in asked[url].items() if name not in fragments
            }
        wanted = [each for each in wanted if each.url not in old or asked.get(each.url)]
    tests: Wanted = {
        each.offsite_url: partial(_has_all, asked[each.url]) if asked.get(each.url) else None
        for each in wanted
    }
    checks, doubts = check(tests), {each.url for each in known.unconfirmed}
    cleared = {url for url in doubts & checks.keys() if checks[url].has_answered}
    found = [problem for problem in found if problem.url not in cleared]
    answered = [each for each in wanted if each.offsite_url in checks and each.url not in doubts]
    for each in answered:
        found += _problems(each, checks[each.offsite_url], asked.get(each.url, {}))
    return found, len({each.url for each in answered})


def _has_all(asked: Asked, answer: Check) -> bool:
    return "ids" in answer.found and not any(_broken_anchors(answer.url, answer, asked))


def _broken_anchors(url: str, answer: Check, asked: Asked) -> Iterator[Problem]:
    names, scripts = frozenset(answer.found.get("ids", ())), answer.found.get("scripts", "shell")
    for fragment, nodes in asked.items():
        if is_missing_offsite(fragment, names, scripts):
            yield broken_anchor(url, fragment, nodes, names)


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
        yield from _broken_anchors(reference.url, answer, asked)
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
    if all(map(_is_served_here, stored_starts(site.db))):
        return
    made_up = set(map(origin_of, web_urls(site.db)))
    others = (each for each in references(site).offsite if origin_of(each.url) not in made_up)
    local = [each for each in others if _is_this_machine(each.url)]
    urls = {each.url for each in local if each.role is Role.LINK}
    disguised = defaultdict(list)
    sources = union(each.sources for each in local if each.role is Role.LINK)
    for node, anchors in site.anchors(sources.tolist(), urls.__contains__):
        for url in {each.url for each in anchors if hostname_of(each.url) not in each.text.lower()}:
            disguised[url].append(node)
    detail = "it leads to the reader's own machine"
    for each in local:
        if each.role is Role.ASSET:
            yield each.problem(Kind.LINK_TO_LOCALHOST, detail)
        elif each.url in disguised:
            nodes = union([disguised[each.url]])
            yield Problem(Kind.LINK_TO_LOCALHOST, each.url, detail, nodes, nodes)


def _is_served_here(start: StoredStart) -> bool:
    """A folder's made-up address under `.localhost` stands for a public one."""
    if start.folder:
        return _is_this_machine(start.web) and not hostname_of(start.web).endswith(".localhost")
    return start.network == Network.MACHINE


def _is_this_machine(url: str) -> bool:
    return network_by_name(hostname_of(url)) is Network.MACHINE
