"""What a reader sees of a page: its running text, and the words and placement of its links.

These facts cost several times the parse, so no visit takes them. `read_facts` takes them all from
the stored HTML in one pass, when a question first needs any.
"""

import re
from collections.abc import Callable
from functools import cache, lru_cache
from itertools import islice
from typing import NamedTuple

from turbohtml import Document, Element, Node, Text

from linkgraph.web import page
from linkgraph.web.page import LINK_ATTRIBUTES, pack, unpack
from linkgraph.web.urls import Base, RoutedBase

# Raise it when `read_facts` is to read or pack differently.
TEXT_VERSION = 2

# Running text is a line for each block, with these marks. The search index passes over them.
LINK, END_LINK = "\x11", "\x12"
CODE, END_CODE = "\x13", "\x14"
NOT_PROSE = "\x15"  # starts a heading, a listing or a label
GAP = "\x16"  # between two characters of a script that has no spaces
_MARKS = re.compile(f"[{LINK}-{GAP}]")
# Thai, Lao, Myanmar, Khmer, Japanese and Chinese.
UNSPACED = "\u0e00-\u0eff\u1000-\u109f\u1780-\u17ff\u3040-\u30ff\u3400-\u9fff\uf900-\ufaff"
_UNSPACED = re.compile(f"([{UNSPACED}])")

_UNSEEN = ("script", "style", "noscript", "iframe", "noembed", "noframes", "svg", "select", "rt")
_HEADINGS = ("h1", "h2", "h3", "h4", "h5", "h6")
_NOT_PROSE = (*_HEADINGS, "pre", "dt", "th", "caption", "summary", "button", "label", "textarea")
_TERMS = ("dt", "caption", "figcaption")
_CODE_TAGS = ("code", "tt", "kbd", "samp")
_BLOCKS = "p, li, dd, td, div, blockquote, section, article, main, body"
_INLINE = (
    "a,span,code,em,strong,b,i,abbr,acronym,bdi,bdo,big,cite,data,del,dfn,font,ins,kbd,mark,nobr,"
    "q,rb,ruby,s,samp,small,strike,sub,time,tt,u,var,wbr"
)
_ANCHOR_LENGTH = 300
_has_word = re.compile(r"\w").search

_MAIN = "main, [role=main]"
_NAVIGATION_ROLES = frozenset(
    ("navigation", "banner", "contentinfo", "search", "menu", "menubar", "complementary")
)
_BOXES = ("div", "ul", "ol", "table", "td", "p", "section")
_PLACE = "(?:site|page|main|top|bottom|left|right|side|sub|global|primary|mobile|doc|sphinx)"
_PART = "(?:bar|header|footer|links?|list|menu|wrap|wrapper|container|inner|top|bottom|left|right)"
_NAVIGATION = "(?:nav|navigation|menu|footer|sidebar|breadcrumbs?|masthead|pagination|pager|topbar)"
# Whole names only: `sidebar` and `site-footer` are navigation, `has-sidebar` is a layout.
_is_navigation_name = re.compile(
    rf"(?:{_PLACE}[-_]*)?{_NAVIGATION}(?:[-_]*{_PART})*|(?:site|global|top)[-_]*header|skip-?link"
).fullmatch

_Targets = dict[Element, str | None]


class PackedFacts(NamedTuple):
    """A page's costly facts, in three parts so that each reader unpacks only its own.

    The smallest comes first, since SQLite passes over the earlier columns to reach a later one.
    """

    # The URLs that the running text links to, less nofollow links. A second list has those with
    # only bare links: no words stand beside them, on a page that marks no main content.
    content_links: bytes
    anchors: bytes  # for `unpack_anchors`
    running_text: bytes  # for `unpack_text`


class RunningText(NamedTuple):
    """A page without its navigation."""

    title: str
    heading: str  # the main one
    body: str  # with the marks above
    language: str  # as the page declares it, or empty
    link_urls: list[str]  # one for each LINK mark; empty if it is not an http(s) URL
    link_fragments: list[str]
    subheadings: list[str]
    subheading_ids: list[str]  # the fragment that leads to each, or empty
    terms: list[str]  # what it defines in a `dt`, and its captions
    term_ids: list[str]
    entry_urls: list[str]  # where those subheadings lead that are links, as a listing's are


class Anchor(NamedTuple):
    """One mention of an http(s) URL, which may be the page's own."""

    url: str  # in normal form, as in Pages and Rejected
    fragment: str  # as written, without its `#`; empty if there is none
    text: str
    nofollow: bool
    in_content: bool  # in the running text, rather than in navigation or a footer
    in_sentence: bool  # a link to another page among unlinked words, and no entry of a list
    is_code: bool


class _Regions(NamedTuple):
    """The running text is what lies in `roots` and not in `navigation`."""

    roots: list[Element]  # what the page marks as its main content, or else its body
    navigation: list[Element]  # the menus, headers, footers and sidebars in those
    marks_main: bool


def read_facts(url: str, body: bytes, content_type: str, robots_tag: str | None) -> PackedFacts:
    document = page.parse_html(body, content_type)
    regions = _regions_of(document)
    base = page.base_of(document, url)
    anchors, content_links, targets = _read_links(document, regions, url, base, robots_tag)
    running_text = _take_running_text(document, regions, url, base, targets)
    return PackedFacts(content_links, anchors, running_text)


def unpack_text(data: bytes) -> RunningText:
    (title, heading, body, language), *lists = unpack(data)
    return RunningText(title, heading, body, language, *lists)


def unpack_anchors(data: bytes, wanted: Callable[[str], object]) -> list[Anchor]:
    """The page's links to the URLs that are wanted, repeats included."""
    addresses, urls, references, texts, flags, *routed = unpack(data)
    base = (RoutedBase if routed else Base)("about:blank")  # only to take references apart
    url_of = {address: url for address, url in zip(addresses, urls, strict=True) if wanted(url)}
    columns = [bytes.fromhex(flag) for flag in flags]
    return [
        Anchor(
            url_of[address],
            base.split(references[at])[1],
            texts[at],
            *[bool(column[at]) for column in columns],
        )
        for at, address in enumerate(base.addresses_of(references))
        if address in url_of
    ]


def with_gaps(text: str) -> str:
    """Make each character of Chinese, say, a word to the index, so that any run can be found."""
    return text if text.isascii() else _UNSPACED.sub(rf"{GAP}\1{GAP}", text)


def unmarked(text: str) -> str:
    return _MARKS.sub("", text)


def _read_links(
    document: Document, regions: _Regions, url: str, base: Base, robots_tag: str | None
) -> tuple[bytes, bytes, _Targets]:
    """The packed anchors, the packed content links, and where each link leads.

    A page has hundreds, so this works on whole sets.
    """
    links, references = [], []
    for tag, name in LINK_ATTRIBUTES.items():
        links += (found := document.select(f"{tag}[{name}]"))
        references += [link.attr(name) or "" for link in found]
    addresses = base.addresses_of(references)
    distinct = dict.fromkeys(addresses)
    urls = base.resolve_all(distinct)
    resolved = {address: target for address, target in zip(distinct, urls, strict=True) if target}
    targets = dict(zip(links, map(resolved.get, addresses), strict=True))

    all_nofollow = page.follows_nothing(page.robots_lines(document), robots_tag)
    nofollow = set(links if all_nofollow else page.nofollow_links(document))
    content = {link for root in regions.roots for link in root.iter_elements(LINK_ATTRIBUTES)}
    content.difference_update(*(box.iter_elements(LINK_ATTRIBUTES) for box in regions.navigation))
    words = {a: a.text.split() for a in document.select("a")}
    in_sentence = _in_sentences([a for a in words if targets.get(a) not in (url, None)], words)
    flags = [
        bytes(map(flagged.__contains__, links)).hex()
        for flagged in (nofollow, content, in_sentence, _set_as_code(document))
    ]
    texts = [(" ".join(words.get(link, ())) or _label(link))[:_ANCHOR_LENGTH] for link in links]

    counted = {link: target for link in content - nofollow if (target := targets.get(link))}
    linked = set(counted.values())
    has_words = cache(_has_words_of_its_own)
    sure = linked if regions.marks_main else {counted[a] for a in counted if has_words(a.parent)}
    routed = [[page.RENDERED]] if isinstance(base, RoutedBase) else []
    return (
        pack(list(resolved), list(resolved.values()), references, texts, flags, *routed),
        pack(sorted(sure), sorted(linked - sure)),
        targets,
    )


def _label(link: Element) -> str:
    """What a screen reader would say for a link that has no words."""
    label = (
        link.attr("aria-label")
        or " ".join(image.attr("alt") or "" for image in link.select("img")).strip()
        or link.attr("alt")
        or link.attr("title")
        or ""
    )
    return " ".join(label.split())


def _in_sentences(links: list[Element], words: dict[Element, list[str]]) -> set[Element]:
    """The links whose block has two words or more that are not linked, and a third of all."""

    @cache
    def is_sentence(block: Element) -> bool:
        linked = sum([len(words[a]) for a in block.select("a")])
        return len(block.text.split()) - linked >= max(2, linked // 2)

    return {link for link in links if is_sentence(link.closest(_BLOCKS) or link)}


def _set_as_code(document: Document) -> set[Element]:
    """The links that are inside code, or have code inside them."""
    return {
        link
        for tag in filter(document.select_one, _CODE_TAGS)
        for selector in (f"{tag} a", f"a:has({tag})")
        for link in document.select(selector)
    }


def _has_words_of_its_own(parent: Node | None) -> bool:
    children = parent.children if isinstance(parent, Element) else ()
    return any(isinstance(child, Text) and _has_word(child.data) for child in children)


def _take_running_text(
    document: Document, regions: _Regions, url: str, base: Base, targets: _Targets
) -> bytes:
    """This takes the document apart, so it comes last."""
    title = page.title_of(document) or ""
    for box in regions.navigation:
        box.extract()
    for bold in document.select("p > strong:last-child, p > b:last-child"):
        if isinstance(line := bold.parent, Element) and line.text.strip() == bold.text.strip():
            line.tag = "h6"  # a paragraph that is all bold serves as a heading
    labels = [each for root in regions.roots for each in root.iter_elements(_HEADINGS + _TERMS)]
    h1 = next((label for label in labels if label.tag == "h1"), None)
    first = h1 or next(iter(labels or regions.roots), None)
    language = _language_of(document, first, url, base)
    subheadings, terms, entries = _sort_labels(labels, h1, url, targets)
    heading = _label_text(h1) if h1 else ""

    links: list[Element] = []
    marked = "\n".join([_marked_text(root, links) for root in regions.roots])
    # Only the links that are left in the text are listed, so that marks and URLs stay in step.
    pieces = marked.replace(LINK, "").split("\0")
    links = [links[int(number)] for number in pieces[1::2]]
    body = LINK.join(pieces[::2])
    return pack(
        [*map(with_gaps, (title, heading, body)), language],
        [targets.get(link) or "" for link in links],
        [base.split(link.attr("href") or "")[1] for link in links],
        *subheadings,
        *terms,
        entries,
    )


def _language_of(document: Document, element: Element | None, url: str, base: Base) -> str:
    """The `lang` in force at an element, or else the `hreflang` that the page gives itself."""
    if element and (holder := element.closest("[lang]")) and (language := holder.attr("lang")):
        return language
    editions = document.select("link[href][hreflang]:not([hreflang=x-default i])")
    own = (link for link in editions if base.resolve(link.attr("href") or "") == url)
    return next((link.attr("hreflang") or "" for link in own), "")


def _sort_labels(
    labels: list[Element], h1: Element | None, url: str, targets: _Targets
) -> tuple[list[list[str]], list[list[str]], list[str]]:
    """The subheadings with their ids, the terms with theirs, and the URLs of a listing."""
    subheadings: list[list[str]] = [[], []]
    terms: list[list[str]] = [[], []]
    entries, taken = [], set()
    for label in labels:
        # An id on a box belongs to the first heading in it.
        holder = (not label.attr("id") and label.select_one("[id]")) or label.closest("[id]")
        fragment = "" if holder is None or holder in taken else holder.attr("id") or ""
        taken.add(holder)
        text = _label_text(label)
        link = label.closest("a[href]") or label.select_one("a[href]")
        target = targets.get(link) if link else None
        if link and target and target != url and 2 * len(link.text) > len(text):
            entries += [target] * (label.tag in _HEADINGS)
        elif text and label != h1:
            texts, ids = subheadings if label.tag in _HEADINGS else terms
            texts.append(with_gaps(text))
            ids.append(fragment)
    return subheadings, terms, entries


def _label_text(label: Element) -> str:
    return " ".join(label.text.split()).strip("¶#§ \u200b")[:_ANCHOR_LENGTH]


def _marked_text(root: Element, links: list[Element]) -> str:
    """Each link starts with its position in `links`, between two NULs, which no page can hold."""
    for element in list(root.iter_elements(_UNSEEN)):
        element.extract()
    for element in list(root.iter_elements("br")):
        element.tag, element.text = "span", " "
    # Setting an element's text flattens it, so the innermost marks come first.
    for element in root.select("a[href]"):
        _mark_code(element)
        element.text = f"\0{len(links)}\0{element.text}{END_LINK}"
        links.append(element)
    for element in list(root.iter_elements(_NOT_PROSE)):
        element.text = NOT_PROSE + element.text
    _mark_code(root)
    root.strip_tags(_INLINE).normalize()
    return "\n".join([" ".join(block.split()) for block in root.stripped_strings])


def _mark_code(parent: Element) -> None:
    for element in list(parent.iter_elements(_CODE_TAGS)):
        element.text = f"{CODE}{element.text}{END_CODE}"


def _regions_of(document: Document) -> _Regions:
    """Navigation is known by its tag, its ARIA role, or its class or id."""
    mains = [main for main in document.select(_MAIN) if not _has_main_above(main)]
    roots = mains or list(islice(document.iter_elements(("body", "frameset")), 1))
    boxes = [box for root in roots for box in _without_wrappers(_navigation_in(root), root)]
    return _Regions(roots, boxes, bool(mains))


def _without_wrappers(boxes: list[Element], root: Element) -> list[Element]:
    """A box with the heading and most paragraphs is the page, even if named `sidebar-left`."""
    headed = {box for box in boxes if box.tag == "div" and box.select_one("h1") is not None}
    most = max(1, 0.8 * len(root.select("p"))) if headed else 0
    return [box for box in boxes if box not in headed or len(box.select("p")) <= most]


def _has_main_above(element: Element) -> bool:
    return isinstance(element.parent, Element) and element.parent.closest(_MAIN) is not None


def _navigation_in(root: Element) -> list[Element]:
    found = [
        element
        for element in root.iter_elements(("nav", "footer", "header", "aside"))
        # Inside an article, a header holds its title and an aside its notes.
        if element.tag in ("nav", "footer") or not element.closest(f"article, {_MAIN}")
    ]
    found += [
        element
        for element in root.select("[role]")
        if (element.attr("role") or "").strip().lower() in _NAVIGATION_ROLES
    ]
    return found + [
        box
        for box in root.iter_elements(_BOXES)
        if _names_navigation(box.attr("class"))
        or (_names_navigation(box.attr("id")) and not _is_named_after_heading(box))
    ]


def _is_named_after_heading(box: Element) -> bool:
    """Generators make a section's id from its heading, which may well be "Pagination"."""
    return box.tag == "section" or box.has_class("section")


@lru_cache(maxsize=4096)
def _names_navigation(names: str | None) -> bool:
    return names is not None and any(map(_is_navigation_name, names.lower().split()))
