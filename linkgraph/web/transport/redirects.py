"""A built site's `_redirects` file, as Netlify, Cloudflare Pages and GitLab Pages read it.

A line is `from [name=:value …] to [status[!]] [Condition=…]`. Where the hosts differ, this follows
Netlify: the status is 301, a trailing slash is ignored, and a file wins unless the rule has a `!`.
"""

import re
from collections import defaultdict
from pathlib import Path
from typing import NamedTuple
from urllib.parse import parse_qsl, quote, unquote

from linkgraph.errors import UsageError
from linkgraph.typed import read_list
from linkgraph.web import limits
from linkgraph.web.urls import fragment_as_in_url, host_of, target_of

FILE_NAME = "_redirects"

_RULE = re.compile(
    r"(?:https?://(?P<host>[^/\s]+)|(?=/))(?P<path>[^\s*]*\*?[^\s*]*)"
    r"(?P<query>(?:\s+[^\s/=:]+=\S+)*)\s+(?P<to>\S+)"
    r"(?:\s+(?P<status>[2-5]\d\d)(?P<force>!)?)?(?P<conditions>(?:\s+\w+=\S+)*)",
    re.IGNORECASE,
)
_PLACEHOLDER = re.compile(r":([A-Za-z]\w*)")


class Rule(NamedTuple):
    line: int
    host: str | None
    path: str  # decoded, with no trailing slash
    query: dict[str, str]  # the parameters that a URL must have: a value, or a placeholder
    to: str
    status: int
    is_forced: bool


class Rules:
    def __init__(self, folder: str | None) -> None:
        """With no folder, there are no rules."""
        self.unreadable: list[int] = []  # the numbers of the lines that are no rules
        # A site may have thousands of rules, so each is filed under what its paths must start with.
        self._by_start: defaultdict[str, list[Rule]] = defaultdict(list)
        if folder is None or not (path := Path(folder, FILE_NAME)).is_file():
            return
        if path.stat().st_size > limits.REDIRECT_RULES_BYTES:
            raise UsageError(f"{path} is over the limit of {limits.REDIRECT_RULES_BYTES >> 20} MB.")
        for number, line in read_list(path):
            if not (parts := _RULE.fullmatch(line)):
                self.unreadable.append(number)
            elif not parts["conditions"]:  # those are for some countries, languages or logins
                rule = Rule(
                    number,
                    parts["host"] and parts["host"].lower(),
                    unquote(parts["path"]).removesuffix("/"),
                    dict(each.split("=", 1) for each in parts["query"].split()),
                    parts["to"],
                    int(parts["status"] or 301),
                    bool(parts["force"]),
                )
                self._by_start[re.split(r"/[^/*]*\*|/:", rule.path)[0]].append(rule)

    def answer(self, url: str, *, has_file: bool) -> tuple[int, str] | None:
        """The status and the destination of the first rule that applies to a URL."""
        if not self._by_start:
            return None
        path, _, query = target_of(url).partition("?")
        steps = (path := unquote(path)).split("/")
        starts = ("/".join(steps[: count + 1]) for count in range(len(steps)))
        for rule in sorted(rule for start in starts for rule in self._by_start.get(start, ())):
            values = _match(rule, path, query) if rule.host in (None, host_of(url)) else None
            if values is not None and (rule.is_forced or not has_file):
                return rule.status, _destination(rule, values, query)
        return None


def _match(rule: Rule, path: str, query: str) -> dict[str, str] | None:
    """The value of each placeholder, or None if the rule is not for this URL."""
    names, pattern = [], ""
    for part in re.split(r"(/\*$|\*|(?<=/):[A-Za-z]\w*)", rule.path):
        if wildcard := {"/*": "(?:/(.*))?", "*": "(.*)"}.get(part):
            names.append("splat")
        elif wildcard := _PLACEHOLDER.fullmatch(part) and "([^/]+)":
            names.append(part[1:])
        pattern += wildcard or re.escape(part)
    if not (found := re.fullmatch(f"{pattern}/?", path, re.DOTALL)):
        return None
    values, given = dict(zip(names, found.groups(""), strict=True)), dict(parse_qsl(query, True))
    for name, wanted in rule.query.items():
        if name not in given or not (wanted.startswith(":") or wanted == given[name]):
            return None
        values[wanted.removeprefix(":")] = given[name]
    return values


def _destination(rule: Rule, values: dict[str, str], query: str) -> str:
    def fill(name: re.Match[str]) -> str:
        return quote(values[name[1]], safe="/!$'()*+,:@") if name[1] in values else name[0]

    to, mark, fragment = _PLACEHOLDER.sub(fill, rule.to).partition("#")
    to = quote(to, safe="/!$&'()*+,;=:@?%[]")
    to = f"{to}?{query}" if query and not (rule.query or "?" in to) else to
    return to + mark + fragment_as_in_url(fragment)
