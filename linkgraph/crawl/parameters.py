"""The parameters that are dropped from URLs: those of --strip, and session ids.

Session ids make copies faster than they can be fetched, so they are learned. A page *hands out* a
value by putting it on most of its links. The parameter is *idle* if two URLs that differ only in
such a value give one page, and either each reply hands out a new value, or one URL has none.
"""

import re
from collections import defaultdict
from dataclasses import dataclass, field
from typing import NamedTuple

from linkgraph.crawl.copies import stored_reading
from linkgraph.crawl.options import Rules
from linkgraph.progress import Progress
from linkgraph.store.database import read_setting, write_setting
from linkgraph.store.ledger import Known, Ledger
from linkgraph.store.schema import IDLE_PARAMETERS
from linkgraph.web.messages import Reading
from linkgraph.web.patterns import handed_out, is_named, parameters_of, without_parameters
from linkgraph.web.urls import UrlPatterns, origin_of

_PROOFS = 3  # for a token, one will do
_is_token = re.compile(r"(?=.*\d)(?=.*[A-Za-z]).{8}|.{16}").match
_REMEMBERED = 50_000


class _Reply(NamedTuple):
    """What one URL gave."""

    parameter: str | None  # the `name=value` in which it differs from the other URLs
    title: str | None
    roughly: int | None  # a checksum of what it shows
    hands_out: list[str]

    @classmethod
    def of(cls, url: str, reading: Reading, parameter: str | None = None) -> "_Reply":
        roughly = reading.substance.roughly if reading.substance else None
        return cls(parameter, reading.title, roughly, handed_out(url, reading.links))


@dataclass
class _Evidence:
    """On one parameter of one origin."""

    handed_out: set[str] = field(default_factory=set)  # each as `name=value`
    proofs: int = 0
    matters: bool = False


class Parameters:
    """Only values that were handed out are dropped, so `lang=de` outlives an idle `lang=en`."""

    def __init__(self, ledger: Ledger, rules: Rules, progress: Progress) -> None:
        self._ledger, self._progress = ledger, progress
        self._names, self._allowed = rules.strip, UrlPatterns(rules.allow)
        self._idle: dict[str, list[str]] = read_setting(ledger.db, IDLE_PARAMETERS, {})
        self._evidence: defaultdict[tuple[str, str], _Evidence] = defaultdict(_Evidence)
        self._replies: dict[str, _Reply] = {}  # by the URL less the parameter

    @property
    def drops_any(self) -> bool:
        return bool(self._names or self._idle)

    def stripped(self, url: str) -> str:
        if not (self.drops_any and ("?" in url or ";" in url)):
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
        """Hold a page, stored but not stripped, against those that differ in a value handed out."""
        if not self._evidence:
            return
        if (variant := self._replies.get(page.url)) and (bare := self._stored_reply(page)):
            self._weigh(page.url, variant, bare)
        for parameter in parameters_of(page.url):
            if not self._was_handed_out(page.url, parameter):
                continue
            rest = without_parameters(page.url, parameter.__eq__)
            reply = _Reply.of(page.url, reading, parameter)
            others = [
                *map(self._stored_reply, self._ledger.fetched_at([rest])),
                self._replies.get(rest),
            ]
            for other in filter(None, others):
                self._weigh(rest, reply, other)
            if len(self._replies) > _REMEMBERED:
                self._replies.clear()
            self._replies[rest] = reply

    def _was_handed_out(self, url: str, parameter: str) -> bool:
        evidence = self._evidence.get((origin_of(url), parameter.partition("=")[0]))
        return evidence is not None and parameter in evidence.handed_out

    def _stored_reply(self, page: Known) -> _Reply | None:
        reading = stored_reading(self._ledger, page.id)
        return _Reply.of(page.url, reading) if reading else None

    def _weigh(self, url: str, one: _Reply, other: _Reply) -> None:
        origin, (name, _, value) = origin_of(url), (one.parameter or "").partition("=")
        if one.parameter == other.parameter or name in self._idle.get(origin, ()):
            return
        evidence = self._evidence[origin, name]
        mine, theirs = ({p for p in r.hands_out if p.startswith(f"{name}=")} for r in (one, other))
        is_fresh, is_token = bool(mine and theirs and mine != theirs), bool(_is_token(value))
        # A page may change from one reply to the next, but only a session has new tokens each time.
        is_same = one.roughly == other.roughly or (is_fresh and is_token)
        evidence.matters |= one.title != other.title or not is_same
        if is_fresh or (is_token and other.parameter is None):
            evidence.proofs += _PROOFS if is_token else 1
        if evidence.proofs >= _PROOFS and not evidence.matters:
            self._idle.setdefault(origin, []).append(name)
            write_setting(self._ledger.db, IDLE_PARAMETERS, self._idle)
            self._progress.note(
                f"The parameter {name} changes no page of {origin}, so it is dropped."
            )
