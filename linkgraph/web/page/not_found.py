"""Telling a page that answers 200 but is the site's not-found page, in any language.

The page is held against a *probe*: what the site answered for a made-up path.
"""

import re
from typing import NamedTuple
from urllib.parse import unquote_plus

from turbohtml import Document

from linkgraph.web.page import base_of, canonical_of, references_of, title_of
from linkgraph.web.page.assets import assets_of
from linkgraph.web.routes import PROBE
from linkgraph.web.urls import target_of

NOT_FOUND = re.compile(r"(?i)(?<!\d)404(?!\d)|not.?found")
QUOTED_PROBE = re.compile(PROBE.replace("-", "."), re.IGNORECASE)
# Only a page with scripts needs this, to tell it from an app's shell.
_is_about_absence = re.compile(
    rf"{NOT_FOUND.pattern}|be found|(?:not|n.t) (?:find|exist)|gefunden|introuvable|trouv[ée]"
    r"|encontrad[ao]|trovat[ao]|gevonden|не найден|見つかりません|未找到|找不到"
).search
_PASSWORD = "input[type=password i]"
_FIELDS = "form input:not([type=search], [type=hidden], [type=submit], [name=q], [name=s])"
_is_filler = re.compile(r"(?i)(?:error|page|file|oops|sorry|\W)*").fullmatch
_TITLE_PARTS = re.compile(r"\s[-|–—·•:]\s")
# An app may hold all its views in one document, the not-found view among them.
_UNSEEN = 'script, style, noscript, [hidden], [style*="display:none"], [style*="display: none"]'
_WORD = re.compile(r"[^\W_]+")
_has_digit = re.compile(r"\d").search
_PLACEHOLDER = 60  # characters, as in "Loading the dashboard, please wait…"
_TIP = 300  # characters


class Look(NamedTuple):
    """What a page shows. It is stored as JSON."""

    url: str
    title: str
    headline: list[str]  # the words of its title and main headings
    words: list[str]  # of its text, its links and its pictures
    length: int  # of its text
    says_not_found: bool  # a heading or a part of the title is that and no more
    may_be_real: bool  # it is an app's shell or a login form, which real pages answer with too
    original: str | None  # another URL that it names as canonical, unless that is an error page's

    def is_like(self, probe: Look) -> bool:
        """Whether the two differ only in quoting their own URLs, and in times and request ids."""
        if not probe.says_not_found:
            return self._agrees(probe, self.words, probe.words)
        # A page that is plain about it may vary a little in all else, as with a tip of the day.
        is_short = self.length <= probe.length + _TIP
        return (
            is_short and self.says_not_found and self._agrees(probe, self.headline, probe.headline)
        )

    def _agrees(self, probe: Look, ours: list[str], theirs: list[str]) -> bool:
        own, probes = (set(_words_in(target_of(each.url))) for each in (self, probe))
        extra = {word for word in {*ours} - {*theirs} if word in own or not _has_digit(word)}
        missing = {word for word in {*theirs} - {*ours} if not _has_digit(word)}
        if set(_words_in(PROBE)).issubset(probe.words):  # it quotes the path
            return extra <= own and missing <= probes
        return not (extra or missing)


def look_of(document: Document, url: str, canonical_header: str | None = None) -> Look:
    """This takes the document apart."""
    title, has_scripts = title_of(document) or "", bool(document.select("script"))
    original = canonical_of(document, base_of(document, url), url, canonical_header)
    pictures = [each for element, each in assets_of(document) if element.tag in ("img", "source")]
    text = " ".join(document.remove(_UNSEEN).stripped_strings)
    headings = [" ".join(each.stripped_strings) for each in document.select("h1")]
    headline = " ".join([title, *headings])
    says = is_titled_not_found(title) or any(map(is_only_not_found, headings))
    is_explicit = says or bool(_is_about_absence(headline) or QUOTED_PROBE.search(text))
    if is_explicit or (original and (PROBE in original or NOT_FOUND.search(target_of(original)))):
        original = None
    is_login = bool(document.select(_PASSWORD if is_explicit else _FIELDS)) and not says
    is_shell = has_scripts and not is_explicit and _may_be_filled_in(document)
    words = _words_in(" ".join([text, *references_of(document), *pictures]))
    may_be_real = is_shell or is_login
    return Look(url, title, _words_in(headline), words, len(text), says, may_be_real, original)


def is_blank(document: Document) -> bool:
    """Whether it has nothing at all, or scripts and hardly a word. This takes it apart."""
    if not document.select("script"):
        return not (document.text.strip() or document.select("body *"))
    content = document.remove(f"{_UNSEEN}, head, a, nav, header, footer")
    return len(" ".join(content.stripped_strings)) <= _PLACEHOLDER


def is_titled_not_found(title: str) -> bool:
    return any(map(is_only_not_found, _TITLE_PARTS.split(title)))


def is_only_not_found(text: str) -> bool:
    return bool(NOT_FOUND.search(text) and _is_filler(NOT_FOUND.sub("", text)))


def _may_be_filled_in(document: Document) -> bool:
    """Whether it has no heading, or any box that is all but empty."""
    elements = document.select("body *")
    boxes = [box for box in elements if box.tag in ("div", "main", "section") or "-" in box.tag]
    unfilled = (box for box in boxes if not box.select_one("a, img, h1, h2"))
    has_room = any(len(box.text.strip()) <= _PLACEHOLDER for box in unfilled)
    return has_room or not document.select_one("h1, h2")


def _words_in(text: str) -> list[str]:
    return sorted(set(_WORD.findall(unquote_plus(text).lower())))
