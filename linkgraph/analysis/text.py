"""A page's running text, a line for each block, with marks around its links and code."""

import re

from turbohtml import Element

from linkgraph.analysis.regions import regions_of
from linkgraph.store.reading import StoredHtml
from linkgraph.web.page import parse_html, title_of

# The marks are control characters, which the search index passes over.
LINK, END_LINK = "\x11", "\x12"
CODE, END_CODE = "\x13", "\x14"
NOT_PROSE = "\x15"  # starts a heading, a listing or a label
GAP = "\x16"  # between two characters of a script that has no spaces

_UNSEEN = ("script", "style", "noscript", "iframe", "noembed", "noframes", "svg", "select", "rt")
_HEADINGS = ("h1", "h2", "h3", "h4", "h5", "h6")
_NOT_PROSE = (*_HEADINGS, "pre", "dt", "th", "caption", "summary", "button", "label", "textarea")
CODE_TAGS = ("code", "tt", "kbd", "samp")
_INLINE = (
    "a,span,code,em,strong,b,i,abbr,acronym,bdi,bdo,big,cite,data,del,dfn,font,ins,kbd,mark,nobr,"
    "q,rb,ruby,s,samp,small,strike,sub,time,tt,u,var,wbr"
)
_MARKS = re.compile(f"[{LINK}-{GAP}]")
# Thai, Lao, Myanmar, Khmer, Japanese and Chinese.
_UNSPACED = re.compile(
    "([\u0e00-\u0eff\u1000-\u109f\u1780-\u17ff\u3040-\u30ff\u3400-\u9fff\uf900-\ufaff])"
)


def read_text_of(page: StoredHtml) -> tuple[str, str, str]:
    """A page's title, its main heading, and its text without the navigation."""
    document = parse_html(page.body, page.content_type)
    title = title_of(document) or ""
    regions = regions_of(document)
    for box in regions.navigation:
        box.extract()
    headings = (h1 for root in regions.roots for h1 in root.iter_elements("h1"))
    heading = next(map(_heading_text, headings), "")
    body = "\n".join(map(_marked_text, regions.roots))
    return with_gaps(title), with_gaps(heading), with_gaps(body)


def with_gaps(text: str) -> str:
    """Make each character of Chinese, say, a word to the index, so that any run can be found."""
    return text if text.isascii() else _UNSPACED.sub(rf"{GAP}\1{GAP}", text)


def unmarked(text: str) -> str:
    return _MARKS.sub("", text)


def _heading_text(heading: Element) -> str:
    for code in list(heading.iter_elements(CODE_TAGS)):
        code.text = f"{CODE}{code.text}{END_CODE}"
    return " ".join(heading.text.split()).strip("¶#§ \u200b")


def _marked_text(root: Element) -> str:
    for element in list(root.iter_elements(_UNSEEN)):
        element.extract()
    for element in list(root.iter_elements("br")):
        element.tag, element.text = "span", " "
    # Setting an element's text flattens it, so code inside a link or a heading gets no mark.
    for element in root.select("a[href]"):
        element.text = f"{LINK}{element.text}{END_LINK}"
    for element in list(root.iter_elements(_NOT_PROSE)):
        element.text = NOT_PROSE + element.text
    for element in list(root.iter_elements(CODE_TAGS)):
        element.text = f"{CODE}{element.text}{END_CODE}"
    root.strip_tags(_INLINE).normalize()
    return "\n".join([" ".join(block.split()) for block in root.stripped_strings])
