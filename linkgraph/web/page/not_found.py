"""Telling a page that answers 200 but is the site's not-found page, in any language.

The page is held against a *probe*: what the site answered for a made-up path.
"""

import re
from typing import NamedTuple
from urllib.parse import unquote_plus

from turbohtml import Document

from linkgraph.web.page import base_of, canonical_of, is_shell, references_of, title_of
from linkgraph.web.page.assets import assets_of
from linkgraph.web.routes import PROBE
from linkgraph.web.urls import target_of

NOT_FOUND = re.compile(r"(?i)(?<!\d)404(?!\d)|not.?found")
_is_filler = re.compile(r"(?i)(?:error|page|file|oops|sorry|\W)*").fullmatch
_TITLE_PARTS = re.compile(r"\s[-|–—·•:]\s")
# An app may hold all its views in one document, the not-found view among them.
_UNSEEN = 'script, style, noscript, [hidden], [style*="display:none"], [style*="display: none"]'
_WORD = re.compile(r"[^\W_]+")
_has_digit = re.compile(r"\d").search
_PLACEHOLDER = 60  # characters, as in "Loading the dashboard, please wait…"


class Look(NamedTuple):
    """What a page shows. It is stored as JSON."""

    url: str
    title: str
    headline: list[str]  # the words of its title and main headings
    words: list[str]  # of its text, its links and its pictures
    says_not_found: bool  # a heading or a part of the title is that and no more
    may_be_shell: bool  # scripts could make any page of it
    original: str | None  # another URL that it names as canonical, unless that is an error page's

    def is_like(self, probe: "Look") -> bool:
        """Whether the two differ only in quoting their own URLs, and in times and request ids."""
        quotes = set(_words_in(PROBE)).issubset(probe.words)
        own, probes = (set(_words_in(target_of(each.url))) for each in (self, probe))
        # A page that is plain about it may vary in all else, as with a tip of the day.
        part = "headline" if probe.says_not_found else "words"
        ours, theirs = (set(getattr(each, part)) for each in (self, probe))
        extra = {word for word in ours - theirs if word in own or not _has_digit(word)}
        missing = {word for word in theirs - ours if not _has_digit(word)}
        if probe.says_not_found and not self.says_not_found:
            return False
        return extra <= own and missing <= probes if quotes else not (extra or missing)


def look_of(document: Document, url: str, canonical_header: str | None = None) -> Look:
    """This takes the scripts and styles out of the document."""
    title, has_scripts = title_of(document) or "", bool(document.select("script"))
    is_empty = is_shell(document, inline_too=True)
    pictures = [each for element, each in assets_of(document) if element.tag in ("img", "source")]
    text = " ".join(document.remove(_UNSEEN).stripped_strings)
    headings = [" ".join(each.stripped_strings) for each in document.select("h1")]
    says = is_titled_not_found(title) or any(map(is_only_not_found, headings))
    words = _words_in(" ".join([text, *references_of(document), *pictures]))
    is_explicit = bool(NOT_FOUND.search(text)) or PROBE in text
    is_waiting = is_empty or (has_scripts and not is_explicit and _awaits_content(document))
    may_be_shell = is_waiting and not says
    original = canonical_of(document, base_of(document, url), url, canonical_header)
    if is_explicit or says or PROBE in (original or PROBE) or NOT_FOUND.search(original or ""):
        original = None
    headline = _words_in(" ".join([title, *headings]))
    return Look(url, title, headline, words, says, may_be_shell, original)


def is_placeholder(document: Document) -> bool:
    """Whether it has scripts, and hardly a word without them. This takes them out."""
    has_scripts = bool(document.select("script"))
    body = document.remove("script, style, noscript").select_one("body")
    return has_scripts and len(" ".join(body.stripped_strings if body else ())) <= _PLACEHOLDER


def is_titled_not_found(title: str) -> bool:
    return any(map(is_only_not_found, _TITLE_PARTS.split(title)))


def is_only_not_found(text: str) -> bool:
    return bool(NOT_FOUND.search(text) and _is_filler(NOT_FOUND.sub("", text)))


def _awaits_content(document: Document) -> bool:
    """Whether it has no heading, or a box for a script to fill."""
    boxes = [box for box in document.select("div[id], main") if not box.select_one("a, h1, h2")]
    boxes += [each for each in document.select("body *") if "-" in each.tag]  # custom elements
    is_waiting = any(len(box.text.strip()) <= _PLACEHOLDER for box in boxes)
    return is_waiting or not document.select_one("h1, h2")


def _words_in(text: str) -> list[str]:
    return sorted(set(_WORD.findall(unquote_plus(text).lower())))
