"""What a route shows, and whether that means that it is broken. No I/O happens here.

An app answers 200 at any route, in any language. So a route is held against a *probe*: a made-up
route beside it, which shows what this app does when it has nothing to show.
"""

import re
from collections import defaultdict
from functools import lru_cache
from typing import Any, NamedTuple
from urllib.parse import quote, unquote, unquote_plus

from linkgraph.web.messages import GONE, Outcome, Visit
from linkgraph.web.page.not_found import NOT_FOUND, is_only_not_found
from linkgraph.web.patterns import shared_start
from linkgraph.web.render.relay import Relay, Reply
from linkgraph.web.routes import PROBE, path_of, without_query
from linkgraph.web.urls import normalise_with_route, origin_of, target_of

MESSAGE_LENGTH = 200
_SENTENCE_LENGTH = 12  # "Profile of" is a title, and "No page called" a sentence
_TIME = re.compile(r"\d?\d:\d\d(?::\d\d)?")
_SENTENCES = re.compile(r"(?s).*[.:!?]\s|")
_is_flag = re.compile(r"(?i)1|true|yes|on").fullmatch
# page.js notes a field for a password or an email address as the part `sign-in`.
_is_about_signing_in = re.compile(
    r"(?i)\b(?:(?:sign|log)(?:ged|ed)?.?(?:in|on)|oauth2?|sso)\b"
    "|anmeld|connexion|connectez|inicia.? sesi|войти|войдите|登录|ログイン"
).search
# A kind and its text. The kinds are `heading`, `line`, `label` (a link's words) and `part` (where a
# link leads, a picture or a form's field).
Item = tuple[str, str]


class View(NamedTuple):
    url: str  # where the browser ended up, as it spells that
    html: str = ""
    items: frozenset[Item] = frozenset()  # all that can be seen
    replies: tuple[Reply, ...] = ()
    refused: tuple[tuple[str, str], ...] = ()
    has_left: bool = False  # for another document, at `url`
    placed: frozenset[tuple[int, Item]] = frozenset()  # the items, each with the tags around it
    value: str = ""  # of the parameter that names the route, if its path does not

    @classmethod
    def of(cls, shown: dict[str, Any], relay: Relay) -> View:
        if "html" not in shown:
            return cls(shown["url"], has_left=True)
        placed = frozenset((place, (kind, text)) for kind, text, place in shown["seen"])
        items, replies = frozenset(item for _, item in placed), tuple(relay.replies)
        return cls(shown["url"], shown["html"], items, replies, tuple(relay.refused), placed=placed)

    @property
    def layout(self) -> set[tuple[int, str]]:
        return {(place, kind) for place, (kind, _) in self.placed}

    @property
    def texts(self) -> list[str]:
        return [text for kind, text in self.items if kind in ("heading", "line")]

    @property
    def says_not_found(self) -> bool:
        """Whether some text is that and no more. This only settles what the probe leaves open."""
        texts = [self.echo(False).sub("", text) for text in self.texts if NOT_FOUND.search(text)]
        return any(map(is_only_not_found, texts))

    @property
    def met_passing_fault(self) -> bool:
        failures = [each.failure for each in _own_replies(self, View("")) if not each.is_late]
        return any(failure and failure.outcome.is_temporary for failure in failures)

    def echo(self, by_name: bool) -> re.Pattern[str]:
        return _echo(self.url, self.value, by_name)

    def unquoted(self, item: Item, by_name: bool = True) -> Item:
        """A not-found view may quote the URL or tell the time, so those are left out.

        So is the route's bare name: from parts always, and from text only if `by_name`.
        """
        kind, text = item
        return kind, _TIME.sub("", self.echo(by_name or kind == "part").sub("", text))

    def beyond(self, other: View, *, by_name: bool = True) -> set[Item]:
        """What only this view shows."""
        known = {other.unquoted(item, by_name) for item in other.items}
        own = self.items - other.items
        return {item for item in own if self.unquoted(item, by_name) not in known}

    def looks_like(self, other: View, *, by_name: bool = False) -> bool:
        return not (self.beyond(other, by_name=by_name) or other.beyond(self, by_name=by_name))


@lru_cache(maxsize=256)
def _echo(url: str, value: str, by_name: bool) -> re.Pattern[str]:
    """A pattern for a route's whole path and query or, `by_name`, for its last steps and value."""
    pattern, slash = "", "(?:/|%2F)"
    path = path_of(normalise_with_route(url) or "http://host/").strip("/")
    for step in path.split("/") if path else ():
        spellings = dict.fromkeys((step, unquote(step), step.replace("-", " ")))
        before = f"(?:{pattern}{slash})?" if by_name else pattern + slash
        pattern = f"{before}(?:{'|'.join(map(re.escape, spellings))})"
    start = r"(?<![^\W_])" if by_name else ""
    patterns = [rf"{start}{pattern}{slash}?(?![\w/-])"] if path else []
    for text in filter(None, (url[len(without_query(url)) :], value * by_name)):
        forms = {
            text,
            text.lstrip("?"),
            unquote_plus(text),
            quote(text, ""),
            text.replace("-", " "),
        }
        either = "|".join(map(re.escape, sorted(forms, key=len, reverse=True)))
        patterns.append(rf"(?:(?=[?%])|(?<![^\W_]))(?:{either})(?![\w-])")
    return re.compile(f"(?i){'|'.join(patterns) or '(?!)'}")


def steadied(view: View, samples: list[View]) -> View:
    """Less what differs among several showings of a probe, such as a tip or some suggestions."""
    showings, items = list(map(_by_place, samples)), set()
    for (place, kind), texts in _by_place(view).items():
        shown = [set(each[place, kind].values()) for each in showings]
        varying = set.union(*shown) - set.intersection(*shown) if shown else set()
        if varying and len(texts) <= max(map(len, shown)):
            # In "No such page. Tip: …", the first words stay.
            lead = _SENTENCES.findall(shared_start(varying))[0]
            kept = {text for text, plain in texts.items() if all(plain in each for each in shown)}
            rest = {lead if texts[text].startswith(lead) else text for text in texts.keys() - kept}
            items |= {(kind, text) for text in kept | rest if text}
        else:
            items |= {(kind, text) for text in texts}
    return view._replace(items=frozenset(items)) if samples else view


def _by_place(view: View) -> defaultdict[tuple[int, str], dict[str, str]]:
    """By place and kind: each text, and the same unquoted."""
    places: defaultdict[tuple[int, str], dict[str, str]] = defaultdict(dict)
    for place, item in view.placed:
        places[place, item[0]][item[1]] = view.unquoted(item)[1]
    return places


def asks_to_sign_in(probe: View, root: View) -> bool:
    """Such a view stands before real routes too. A login box on every page does not count."""

    def challenges(view: View) -> set[str]:
        return {each.url for each in view.replies if each.failure and each.failure.status == 401}

    own = [probe.unquoted(item)[1] for _, item in probe.placed - root.placed]
    return any(map(_is_about_signing_in, own)) or bool(challenges(probe) - challenges(root))


def replaces_with_a_message(probe: View, usual: View) -> bool:
    length = sum(len(text) for kind, text in probe.beyond(usual) if kind in ("heading", "line"))
    return 0 < length <= MESSAGE_LENGTH and bool(usual.beyond(probe))


def is_another_page(view: View, usual: View) -> bool:
    """A list that is filtered down to nothing keeps its heading, and a flag needs no real value."""
    ours, theirs = ({item for item in each.items if item[0] == "heading"} for each in (view, usual))
    return bool(ours - theirs or (theirs and not ours)) and not _is_flag(view.value)


def _holds_name(view: View, text: str) -> bool:
    """Whether a request's target or body has the route's value or last step, as a word."""
    name = unquote(path_of(normalise_with_route(view.url) or "http://host/")).rstrip("/")
    word = re.escape(unquote(view.value) or name.rpartition("/")[2])
    return bool(word and re.search(rf"(?i)(?<![^\W_]){word}(?![^\W_])", unquote(text)))


def is_only_its_name(view: View) -> bool:
    """Such a page is like its probe, but says nothing of being missing."""
    return bool(view.texts) and not any(view.echo(True).sub("", t) for t in view.texts)


def names_in_a_sentence(probe: View) -> bool:
    echo = probe.echo(True)
    return any(echo.search(t) and len(echo.sub("", t)) >= _SENTENCE_LENGTH for t in probe.texts)


def was_denied(view: View, probe: View) -> bool:
    """Whether we refused a request that may have been for this route's content."""
    usual = {url.partition("?")[0] for url, _ in probe.refused}
    return any(
        url.partition("?")[0] not in usual or _holds_name(view, f"{target_of(url)} {body}")
        for url, body in view.refused
        if origin_of(url) == origin_of(view.url)
    )


def own_failure(view: View, probe: View) -> Visit | None:
    """The first request that failed for this route in particular."""
    return _first_failure(_own_replies(view, probe))


def named_failure(view: View) -> Visit | None:
    """The first request that names the route and was told that there is no such thing."""
    gone = [each for each in view.replies if each.failure and each.failure.status in GONE]
    return _first_failure([each for each in gone if _holds_name(view, target_of(each.url))])


def failed_content(view: View, probe: View) -> Visit | None:
    """Why a route is broken, if it got none of its own data and has at most a message to show."""
    replies = _own_replies(view, probe)
    if not _first_failure(replies) or any(not (r.failure or r.is_script) for r in replies):
        return None
    added = view.beyond(probe, by_name=False)
    if any(kind == "part" and PROBE in text for kind, text in probe.items):
        # The app makes a link from any route's name, such as "Edit this page".
        added -= {item for item in added if item[0] == "part" and _holds_name(view, item[1])}
    kinds = [kind for kind, _ in added]
    if "part" in kinds or sum(len(text) for _, text in added) > MESSAGE_LENGTH:
        return None

    def fate(of: View, reply: Reply) -> tuple[str, int | None]:
        return of.echo(True).sub("", reply.url), reply.failure and reply.failure.status

    # The probe shows what these failures lead to. A page that shows something else did without.
    harmless = {fate(probe, reply) for reply in probe.replies}

    def was_needed(reply: Reply) -> bool:
        if reply.is_late or fate(view, reply) in harmless:
            return False
        is_server_error = (fate(view, reply)[1] or 0) >= 500
        is_named = _holds_name(view, target_of(reply.url))
        return reply.is_script or is_named or (is_server_error and kinds == ["line"])

    return _first_failure(list(filter(was_needed, replies)) if added else replies)


def failed_start(view: View) -> Visit | None:
    """Why a page shows nothing at all, if one of its requests failed."""
    return None if view.items else _first_failure(list(view.replies))


def _own_replies(view: View, probe: View) -> list[Reply]:
    """Less what goes the same way on every route, such as asking who is logged in.

    Another host counts only if the app asks it for the probe's content too.
    """

    def gist(reply: Reply) -> tuple[str, str | None]:
        return reply.url.partition("?")[0], reply.failure and reply.failure.error

    usual = set(map(gist, probe.replies))
    hosts = {origin_of(url) for url in (view.url, *(url for url, _ in usual if PROBE in url))}
    return [r for r in view.replies if gist(r) not in usual and origin_of(r.url) in hosts]


def _first_failure(replies: list[Reply]) -> Visit | None:
    for url, _, failure, _ in replies:
        if failure:
            cause = f"its content failed to load from {url.partition('?')[0]:.200}: {failure.error}"
            # The page's own server has answered, so it is neither down nor to be distrusted.
            outcome = Outcome.TEMPORARY if failure.outcome.is_temporary else Outcome.FAILED
            return failure._replace(outcome=outcome, error=cause)
    return None
