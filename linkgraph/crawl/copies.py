"""Finding the URLs that are one page, from the site's own answers.

A *copy* is stored as a redirect to its original, so the two are one node. It is another spelling of
a file with the same bytes, or a variant of a path that shows the same or names it as canonical.

Session ids make copies faster than they can be fetched. So a parameter that pages hand out on most
of their links, and that proves to change nothing, is dropped before it is requested.
"""

from collections import defaultdict
from dataclasses import dataclass, field
from itertools import chain

from linkgraph.crawl.gists import reading_of
from linkgraph.crawl.options import Rules
from linkgraph.progress import Progress
from linkgraph.store.database import read_setting, write_setting
from linkgraph.store.ledger import Known, Ledger
from linkgraph.store.reading import stored_html
from linkgraph.store.schema import IDLE_PARAMETERS
from linkgraph.web.messages import Reading, Substance
from linkgraph.web.patterns import (
    handed_out,
    is_named,
    parameters_of,
    spellings_of,
    without_parameters,
)
from linkgraph.web.urls import UrlPatterns, origin_of

_OWN_LINKS = 2  # with more, a variant is a list of its own, whatever it names as canonical
_PROOFS = 3  # each with another value
_TOKEN_LENGTH = 8  # for so long a value with a digit in it, one proof will do
_REMEMBERED = 50_000


def twins_of(ledger: Ledger, url: str, digest: bytes) -> list[Known]:
    """The stored pages with these bytes under another spelling of the same file."""
    others = [each for each in spellings_of(url) if each != url]
    return [page for page in ledger.fetched_at(others) if page.digest == digest]


def canonical_variant(url: str, reading: Reading) -> str | None:
    """The URL that a page with a query names as canonical, if it differs only in the query."""
    canonical = reading.substance.canonical if reading.substance and "?" in url else None
    is_variant = canonical and canonical.partition("?")[0] == url.partition("?")[0]
    return canonical if is_variant and canonical != url else None


def same_variants(ledger: Ledger, page: Known, reading: Reading) -> list[Known]:
    """A page that has just been stored and the variants that are the same, the original first."""
    canonical = canonical_variant(page.url, reading)
    claims = [(variant, page) for variant in ledger.variants_naming(page.url)]
    claims += [(page, named) for named in ledger.fetched_at([canonical] if canonical else [])]
    claims = [
        (variant, named)
        for variant, named in claims
        if variant.title == named.title and _own_links(ledger, variant, named) <= _OWN_LINKS
    ]
    same = {page, *chain.from_iterable(claims)}
    for other in set(_showing_the_same(ledger, page, reading)) - same:
        if not (_own_links(ledger, page, other) or _own_links(ledger, other, page)):
            same.add(other)
    deferring = {variant for variant, _ in claims}
    return sorted(same, key=lambda each: (each in deferring, len(each.url), each.url))


def _own_links(ledger: Ledger, page: Known, other: Known) -> int:
    """How many links only one variant has, apart from the parameters in which the two differ."""
    differing = set(parameters_of(page.url)) ^ set(parameters_of(other.url))
    names, site = {each.partition("=")[0] for each in differing}, f"{origin_of(page.url)}/"

    def links_of(variant: Known) -> set[str]:
        urls = [
            url for url in (variant.url, *ledger.linked_urls(variant.id)) if url.startswith(site)
        ]
        return {without_parameters(url, lambda p: p.partition("=")[0] in names) for url in urls}

    return len(links_of(page) - links_of(other))


def _showing_the_same(ledger: Ledger, page: Known, reading: Reading) -> list[Known]:
    path = page.url.partition("?")[0]
    if page.url == path:
        variants = [each for each in ledger.variants_of(path) if each.title == page.title]
        own = variants and (reading.substance or _stored_substance(ledger, page.id))
        same = [each for each in variants if each.digest == page.digest]
        return same + (ledger.variants_showing(own.exactly) if own else [])
    assert reading.substance
    same = ledger.variants_showing(reading.substance.exactly)
    for bare in ledger.fetched_at([path]):
        stored = _stored_substance(ledger, bare.id) if bare.title == page.title else None
        if bare.digest == page.digest or (stored and stored.exactly == reading.substance.exactly):
            same.append(bare)
    return same


def _stored_substance(ledger: Ledger, page_id: int) -> Substance | None:
    """Visits do not read it for a plain URL, since few of those turn out to have variants."""
    readings = [reading_of(html, with_substance=True) for html in stored_html(ledger.db, [page_id])]
    return readings[0].substance if readings and readings[0] else None


_Look = tuple[str | None, int]  # a page's title, and roughly what it shows


@dataclass
class _Evidence:
    """On one parameter of one origin. Each entry is a `name=value`."""

    handed_out: set[str] = field(default_factory=set)
    proved: set[str] = field(default_factory=set)
    matters: bool = False


class Parameters:
    """The parameters to drop: those of --strip, and the values handed out for one that is idle.

    Other values stay, so a site that hands out `lang=en` does not lose its `lang=de`.
    """

    def __init__(self, ledger: Ledger, rules: Rules, progress: Progress) -> None:
        self._ledger, self._progress = ledger, progress
        self._names, self._allowed = rules.strip, UrlPatterns(rules.allow)
        self._idle: dict[str, list[str]] = read_setting(ledger.db, IDLE_PARAMETERS, {})
        self._evidence: defaultdict[tuple[str, str], _Evidence] = defaultdict(_Evidence)
        self._variants: dict[str, tuple[str, _Look]] = {}  # by the URL less the parameter

    @property
    def drops_any(self) -> bool:
        return bool(self._names or self._idle)

    def stripped(self, url: str) -> str:
        if not (self.drops_any and "?" in url):
            return url
        idle = () if url in self._allowed else self._idle.get(origin_of(url), ())

        def is_unwanted(parameter: str) -> bool:
            is_idle = parameter.partition("=")[0] in idle and self._was_handed_out(url, parameter)
            return is_idle or is_named(self._names, parameter)

        return without_parameters(url, is_unwanted)

    def strip_links(self, url: str, reading: Reading) -> Reading:
        """Call this for every page, so that what it hands out is known."""
        for parameter in handed_out(url, reading.links):
            known = self._evidence[origin_of(url), parameter.partition("=")[0]].handed_out
            if len(known) > _REMEMBERED:
                known.clear()
            known.add(parameter)
        if not self.drops_any:
            return reading
        links = {link: self.stripped(link) for link in reading.links}

        def always(marked: frozenset[str]) -> frozenset[str]:
            unmarked = {new for old, new in links.items() if old not in marked}
            return frozenset({links[link] for link in marked} - unmarked - {url})

        return reading._replace(
            links=[link for link in dict.fromkeys(links.values()) if link != url],
            nofollow=always(reading.nofollow),
            acting=always(reading.acting),
        )

    def learn(self, page: Known, reading: Reading) -> None:
        """Hold a page, just stored, against those that differ only in a value handed out."""
        if variant := self._variants.get(page.url):
            self._weigh(page.url, *variant, self._look_of(page))
        for parameter in parameters_of(page.url):
            if reading.substance and self._was_handed_out(page.url, parameter):
                rest = without_parameters(page.url, parameter.__eq__)
                look = reading.title, reading.substance.roughly
                for bare in self._ledger.fetched_at([rest]):
                    self._weigh(rest, parameter, look, self._look_of(bare))
                if (variant := self._variants.get(rest)) and variant[0] != parameter:
                    self._weigh(rest, parameter, look, variant[1])
                if len(self._variants) > _REMEMBERED:
                    self._variants.clear()
                self._variants[rest] = parameter, look

    def _was_handed_out(self, url: str, parameter: str) -> bool:
        evidence = self._evidence.get((origin_of(url), parameter.partition("=")[0]))
        return evidence is not None and parameter in evidence.handed_out

    def _look_of(self, page: Known) -> _Look:
        substance = _stored_substance(self._ledger, page.id)
        return page.title, substance.roughly if substance else 0

    def _weigh(self, url: str, parameter: str, one: _Look, other: _Look) -> None:
        origin, (name, _, value) = origin_of(url), parameter.partition("=")
        evidence = self._evidence[origin, name]
        evidence.matters |= one[0] != other[0]
        if one != other or evidence.matters or name in self._idle.get(origin, ()):
            return
        evidence.proved.add(parameter)
        is_token = len(value) >= _TOKEN_LENGTH and any(map(str.isdigit, value))
        if is_token or len(evidence.proved) >= _PROOFS:
            self._idle.setdefault(origin, []).append(name)
            write_setting(self._ledger.db, IDLE_PARAMETERS, self._idle)
            self._progress.note(
                f"The parameter {name} changes no page of {origin}, so it is dropped."
            )
