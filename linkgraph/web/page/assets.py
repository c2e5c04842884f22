"""What a page or a style sheet loads: images, scripts, style sheets, icons, fonts and media."""

import re
from collections.abc import Iterator

import turbohtml
from turbohtml import Document, Element

# The attributes that hold an asset, by tag.
_ATTRIBUTES = {
    "img": ("src", "srcset"),
    "source": ("src", "srcset"),
    "video": ("src", "poster"),
    "object": ("data",),
    "link": ("href", "imagesrcset"),
    **dict.fromkeys(("script", "audio", "track", "embed", "input"), ("src",)),
    **dict.fromkeys(("image", "use"), ("href", "xlink:href")),
}
_is_loaded = re.compile(r"(?i)(?:stylesheet|icon|icon-precomposed|preload|manifest)(?!\S)").search
COMMENT_OR_STRING = r"""/\*.*?(?:\*/|\Z)|"[^"\n]*"|'[^'\n]*'"""
# The URLs of these rules are names and tests, which no browser requests.
_NOT_LOADED = re.compile(
    rf"(?is)({COMMENT_OR_STRING})|@(?:namespace|supports|(?:-moz-)?document)\b[^;{{@]*"
)
_IMAGE_SET = re.compile(r"(?i)(?<=image-set)\((?:[^()]|\([^()]*\))*")
_BARE_IMAGE = re.compile(r"""(^\(|,)\s*("[^"]*"|'[^']*')""")
_may_load = re.compile(r"(?i)url\(|@import|image-set\(").search


def assets_of(document: Document) -> Iterator[tuple[Element, str]]:
    """Each reference as written, with the element that has it."""
    for tag, names in _ATTRIBUTES.items():
        for element in document.select(tag):
            if tag == "link" and not _is_loaded(element.attr("rel") or ""):
                continue
            for name in names:
                if not (value := element.attr(name)):
                    continue
                for url in _candidates(element, name) if name.endswith("srcset") else (value,):
                    if _is_requested(url):
                        yield element, url
    for element in document.select("style"):
        yield from ((element, url) for url in assets_of_style(element.text))
    for element in document.select('[style*="("]'):
        yield from ((element, url) for url in assets_of_style(element.attr("style") or ""))


def assets_of_style(css: str) -> list[str]:
    """What `url()`, `@import` and `image-set()` refer to, as written."""
    if not _may_load(css):
        return []
    css = _IMAGE_SET.sub(lambda images: _BARE_IMAGE.sub(r"\1url(\2)", images[0]), css)
    sheet = turbohtml.parse("<style>").select("style")[0]
    sheet.text = _NOT_LOADED.sub(r"\1", css)
    return [link.url for link in sheet.links() if _is_requested(link.url)]


def _candidates(element: Element, attribute: str) -> list[str]:
    return [link.url for link in element.links() if link.attribute == attribute]


def _is_requested(reference: str) -> bool:
    """An empty reference loads nothing, and a fragment names a part of the page itself."""
    start = reference.lstrip()[:5].lower()
    return start != "data:" and start[:1] not in ("", "#")
