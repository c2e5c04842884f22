"""A host's robots.txt, read as RFC 9309 says."""

import re
from collections import defaultdict
from typing import NamedTuple

from linkgraph.web import PRODUCT_TOKEN
from linkgraph.web.urls import contains_in_order, document_of, target_of

_TOKEN = re.compile(r"[a-z0-9_-]+|\*(?!\S)")
# Common misspellings are taken too, and so is a missing colon.
_RECORD = re.compile(
    r"(?:(?P<agent>user[-_ ]?agent)|(?P<allow>allow)|(?P<disallow>diss?all?ow|diasllow|disallaw)"
    r"|(?P<delay>crawl[-_ ]?delay)|(?P<sitemap>site[- ]?maps?))(?:\s*:|\s|$)",
    re.IGNORECASE,
)
_SECONDS = re.compile(r"[0-9]*\.?[0-9]+")
_ESCAPE = re.compile(r"%([0-9A-Fa-f]{2})?")
_DELIMITERS = "%/?&=;"


class _Rule(NamedTuple):
    length: int
    allows: bool
    start: str  # up to the first `*`
    pieces: list[str]  # between the others
    end: str | None  # after the last one, if the rule ends in `$`; None if it does not
    has_query: bool


class Robots:
    """The rules for this crawler, and for the name at the start of a custom User-Agent."""

    def __init__(self, text: str, user_agent: str) -> None:
        our_names = {PRODUCT_TOKEN, *_TOKEN.findall(user_agent.lower())[:1]}
        audiences = dict.fromkeys(our_names, PRODUCT_TOKEN) | {"*": "*"}
        rules: dict[str, list[_Rule]] = {}
        delays: defaultdict[str, float] = defaultdict(float)
        self.sitemaps: list[str] = []
        # Only a rule ends a group's list of agents (2.2.4). Crawl-delay is no part of the RFC, and
        # its writer means it for the agents named just above it.
        group: set[str] = set()
        just_named: set[str] = set()
        has_rules = has_delay = False
        for line in re.split(r"[\r\n]", text):
            line = line.partition("#")[0].strip().lstrip("\ufeff")
            if not (record := _RECORD.match(line)):
                continue
            value = line[record.end() :].strip()
            match record.lastgroup:
                case "agent":
                    group = set() if has_rules else group
                    just_named = set() if has_rules or has_delay else just_named
                    has_rules = has_delay = False
                    if (name := _TOKEN.match(value.lower())) and name[0] in audiences:
                        group.add(audience := audiences[name[0]])
                        just_named.add(audience)
                        rules.setdefault(audience, [])
                case "allow" | "disallow" as kind:
                    has_rules = True
                    for audience in group if value else ():
                        rules[audience].append(_rule(value, allows=kind == "allow"))
                case "delay":
                    has_delay = True
                    if seconds := _SECONDS.match(value[:15]):
                        for audience in just_named:
                            delays[audience] = max(delays[audience], float(seconds[0]))
                case "sitemap" if value:
                    self.sitemaps.append(value)
        audience = PRODUCT_TOKEN if PRODUCT_TOKEN in rules else "*"
        # The longest rule that matches decides, and Allow wins a tie.
        self._rules = sorted(rules.get(audience, ()), key=lambda rule: rule[:2], reverse=True)
        self.crawl_delay = delays[audience]

    def allows(self, url: str) -> bool:
        """Whether a URL in normal form may be requested."""
        if not self._rules or (target := _octets(target_of(document_of(url)))) == "/robots.txt":
            return True
        targets = (target, _with_plain_slashes_in_query(target))
        for rule in self._rules:
            target = targets[rule.has_query]
            if target.startswith(rule.start) and _matches(rule, target[len(rule.start) :]):
                return rule.allows
        return True


def _rule(pattern: str, *, allows: bool) -> _Rule:
    is_anchored, has_query = pattern.endswith("$"), "?" in pattern
    pattern = _with_plain_slashes_in_query(pattern.removesuffix("$"))
    start, *pieces = map(_octets, pattern.split("*"))
    length = len("*".join([start, *pieces])) + is_anchored
    end = None if not is_anchored else pieces[-1] if pieces else ""
    return _Rule(length, allows, start, pieces, end, has_query)


def _matches(rule: _Rule, rest: str) -> bool:
    """Whether what follows a rule's start fits. Nothing is tried twice, however many the `*`."""
    if rule.end is None:
        return contains_in_order(rest, rule.pieces)
    if not rule.pieces:
        return not rest
    return rest.endswith(rule.end) and contains_in_order(
        rest.removesuffix(rule.end), rule.pieces[:-1]
    )


def _octets(text: str) -> str:
    """A character for each octet, escaped or not. Only an escaped delimiter stays escaped."""

    def unescape(escape: re.Match[str]) -> str:
        character = chr(int(escape[1] or "25", 16))
        return f"%{ord(character):02X}" if character in _DELIMITERS else character

    return _ESCAPE.sub(unescape, text.encode(errors="replace").decode("latin-1"))


def _with_plain_slashes_in_query(target: str) -> str:
    """In a query a slash divides nothing, so `%2F` is the same (2.2.2)."""
    path, question_mark, query = target.partition("?")
    return path + question_mark + query.replace("%2F", "/").replace("%2f", "/")
