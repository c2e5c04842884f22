"""The parameters that are dropped from URLs: those of --strip, and session ids.

Session ids make copies faster than they can be fetched, so they are learned. A page *hands out* a
value by putting it on most of its links. The parameter is *idle* if two URLs that differ only in
such a value give one page, and either each reply hands out a new value, or one URL has none.

A redirect hands out a value too, if its URL gives another one when it is asked again. A site that
insists on a dropped parameter is followed within one job, a *detour*, which leaves no row.
"""

import re
from collections import defaultdict
from dataclasses import dataclass, field
from typing import NamedTuple

from linkgraph.crawl.copies import stored_reading
from linkgraph.crawl.frontier import Job
from linkgraph.crawl.options import Rules
from linkgraph.progress import Progress
from linkgraph.store.database import read_setting, write_setting
from linkgraph.store.ledger import Known, Ledger
from linkgraph.store.schema import IDLE_PARAMETERS
from linkgraph.web.messages import Reading
from linkgraph.web.patterns import (
    handed_out,
    is_named,
    parameters_of,
    without_name,
    without_parameters,
)
from linkgraph.web.urls import UrlPatterns, origin_of

_PROOFS = 3  # for a token, one will do
_is_token = re.compile(r"(?=.*\d)(?=.*[A-Za-z]).{8}|.{16}").match
_may_be_id = re.compile(r"(?=.*\d)[\w.-]+|[\w.-]{16,}").fullmatch
_REMEMBERED = 50_000
_DETOUR_HOPS = 4


class _Reply(NamedTuple):
    """What one URL gave."""

    parameter: str | None  # the `name=value` in which it differs from the other URLs
    title: str | None
    roughly: int | None  # a checksum of what it shows
    hands_out: list[str]

    @classmethod
    def of(cls, url: str, reading: Reading, parameter: str | None = None) -> _Reply:
        roughly = reading.substance.roughly if reading.substance else None
        return cls(parameter, reading.title, roughly, handed_out(url, reading.links))


@dataclass
class _Evidence:
    """On one parameter of one origin."""

    handed_out: set[str] = field(default_factory=set)  # each as `name=value`
    redirected_to: set[str] = field(default_factory=set)  # those that redirects have added
    renewed: set[str] = field(default_factory=set)  # of those: where one URL gave two
    asks_left: int = _PROOFS  # for a redirect to be seen a second time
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
        self._first_targets: dict[str, str] = {}  # by the URL that is being asked again
        self._rivals: dict[str, str] = {}  # for a redirect's target: the one that it had before

    @property
    def drops_any(self) -> bool:
        return bool(self._names or self._idle)

    def stripped(self, url: str) -> str:
        if not (self.drops_any and ("?" in url or ";" in url)):
            return url
        idle = () if url in self._allowed else self._idle.get(origin_of(url), ())

        def is_unwanted(parameter: str) -> bool:
            name = parameter.partition("=")[0]
            evidence = self._evidence[origin_of(url), name] if name in idle else None
            if evidence and (
                parameter in evidence.handed_out or parameter in evidence.redirected_to
            ):
                return True
            return is_named(self._names, parameter)

        return without_parameters(url, is_unwanted)

    def strip_links(self, url: str, reading: Reading) -> Reading:
        """Call this for every page, so that what it hands out is known."""
        for parameter in handed_out(url, reading.links):
            _remember(self._evidence_on(url, parameter).handed_out, parameter)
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
                self._reply_of_rival(page.url),
            ]
            for other in {each.parameter: each for each in others if each}.values():
                self._weigh(rest, reply, other)
            if len(self._replies) > _REMEMBERED:
                self._replies.clear()
            self._replies[rest] = reply

    # Redirects

    def next_request(self, job: Job, location: str) -> str | None:
        """What a job should ask for next, or None if this redirect is its final answer."""
        first_target = self._first_targets.pop(job.url, None)
        before = first_target or (job.page and self._ledger.redirect_target(job.page))
        added = self._learn_from_redirect(job.url, location, before)
        if self.drops_any and self.stripped(location) == self.stripped(job.first_url):
            is_detour = location != job.url or bool(job.trail)
            return location if is_detour and len(job.trail) < _DETOUR_HOPS else None
        if (
            job.page
            and not (before or job.trail)
            and self._is_worth_asking(job.url, location, added)
        ):
            self._first_targets[job.url] = location
            return job.url
        return None

    def rival_of(self, location: str) -> str | None:
        """Where the same redirect led before. Only fetching both shows if they are one page."""
        return self._rivals.get(location)

    def _learn_from_redirect(self, url: str, location: str, before: str | None) -> list[str]:
        """Return the parameters that it adds."""
        added = [each for each in parameters_of(location) if each not in parameters_of(url)]
        for parameter in added:
            name, evidence = parameter.partition("=")[0], self._evidence_on(location, parameter)
            _remember(evidence.redirected_to, parameter)
            rest = without_name(location, name)
            if rest == without_name(url, name):  # an id that has run out is replaced
                evidence.redirected_to.update(parameters_of(url))
            if before == location:
                evidence.asks_left = 0
            elif before and before != rest == without_name(before, name) and not evidence.matters:
                if self._ledger.find_or_rename(location):  # no new id: it leads to a random page
                    continue
                for each in set(parameters_of(before)) ^ set(parameters_of(location)):
                    _remember(evidence.handed_out, each)
                    _remember(evidence.renewed, each)
                if self.stripped(location) == location and len(self._rivals) < _REMEMBERED:
                    self._rivals[location] = before
        return added

    def _is_worth_asking(self, url: str, location: str, added: list[str]) -> bool:
        """Whether a redirect may have added a session id. Only a few are asked for again."""
        for parameter in added if origin_of(url) == origin_of(location) else ():
            name, _, value = parameter.partition("=")
            evidence = self._evidence_on(url, parameter)
            is_open = parameter in self.stripped(location) and not evidence.matters
            is_likely = _is_token(value) or without_name(location, name) == url
            if evidence.asks_left and is_open and is_likely and _may_be_id(value):
                evidence.asks_left -= 1
                return True
        return False

    def _reply_of_rival(self, url: str) -> _Reply | None:
        for rival in self._ledger.fetched_at([self._rivals[url]] if url in self._rivals else []):
            own = set(parameters_of(rival.url)).difference(parameters_of(url))
            if own and (reply := self._stored_reply(rival)):
                return reply._replace(parameter=min(own))
        return None

    # Evidence

    def _evidence_on(self, url: str, parameter: str) -> _Evidence:
        return self._evidence[origin_of(url), parameter.partition("=")[0]]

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
        is_renewed = evidence.renewed.issuperset((one.parameter, other.parameter))
        # A page may change from one reply to the next, but only a session has new tokens each time.
        is_same = one.roughly == other.roughly or ((is_fresh or is_renewed) and is_token)
        evidence.matters |= one.title != other.title or not is_same
        if is_fresh or (is_token and other.parameter is None):
            evidence.proofs += _PROOFS if is_token else 1
        elif is_renewed:  # or it leads to a random page, and those may all have one title
            evidence.proofs += _PROOFS if is_token and one.roughly == other.roughly else 1
        if evidence.proofs >= _PROOFS and not evidence.matters:
            self._idle.setdefault(origin, []).append(name)
            write_setting(self._ledger.db, IDLE_PARAMETERS, self._idle)
            self._progress.note(
                f"The parameter {name} changes no page of {origin}, so it is dropped."
            )


def _remember(known: set[str], parameter: str) -> None:
    if len(known) > _REMEMBERED:
        known.clear()
    known.add(parameter)
