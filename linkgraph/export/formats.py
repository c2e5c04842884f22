"""The text of each graph format, made a line at a time. Text from sites stays text in all."""

import json
import re
from collections.abc import Iterable, Iterator
from operator import attrgetter

from linkgraph import __version__
from linkgraph.analysis.walk import Page

Links = Iterable[tuple[int, int]]

# What every format says of a page besides its id, with the type's name in GraphML and GEXF.
ATTRIBUTES = {
    "url": "string",
    "title": "string",
    "state": "string",
    "status": "long",
    "error": "string",
    "rank": "double",
    "depth": "long",
    "incoming": "long",
    "outgoing": "long",
}
values_of = attrgetter(*ATTRIBUTES)

_XML_DECLARATION = '<?xml version="1.0" encoding="UTF-8"?>\n'
# XML has no way to write these characters at all, and Graphviz would pass them on to its SVG.
_FORBIDDEN = "\0-\x1f\ufffe\uffff"
_CONTROL = re.compile(f"[{_FORBIDDEN}]")
_XML_SPECIAL = re.compile(f'[&<>"{_FORBIDDEN}]')
_XML_ESCAPES = {"&": "&amp;", "<": "&lt;", ">": "&gt;", '"': "&quot;"}
_DOT_SPECIAL = re.compile(rf'["\\{_FORBIDDEN}]')
_DOT_ESCAPES = {'"': r"\"", "\\": r"\\"}


def graphml(pages: Iterable[Page], links: Links) -> Iterator[str]:
    yield _XML_DECLARATION + '<graphml xmlns="http://graphml.graphdrawing.org/xmlns">\n'
    for name, kind in {"label": "string", **ATTRIBUTES}.items():
        yield f'<key id="{name}" for="node" attr.name="{name}" attr.type="{kind}"/>\n'
    yield '<graph edgedefault="directed">\n'
    for page in pages:
        data = "".join(
            [f'<data key="{name}">{_xml(value)}</data>' for name, value in known_values(page)]
        )
        yield f'<node id="{page.id}"><data key="label">{_xml(_label(page))}</data>{data}</node>\n'
    for source, target in links:
        yield f'<edge source="{source}" target="{target}"/>\n'
    yield "</graph>\n</graphml>\n"


def gexf(pages: Iterable[Page], links: Links) -> Iterator[str]:
    yield _XML_DECLARATION + '<gexf xmlns="http://www.gexf.net/1.2draft" version="1.2">\n'
    yield f"<meta><creator>linkgraph {__version__}</creator></meta>\n"
    yield '<graph defaultedgetype="directed" mode="static">\n<attributes class="node">\n'
    for name, kind in ATTRIBUTES.items():
        yield f'<attribute id="{name}" title="{name}" type="{kind}"/>\n'
    yield "</attributes>\n<nodes>\n"
    for page in pages:
        values = "".join(
            [
                f'<attvalue for="{name}" value="{_xml(value)}"/>'
                for name, value in known_values(page)
            ]
        )
        label = _xml(_label(page))
        yield f'<node id="{page.id}" label="{label}"><attvalues>{values}</attvalues></node>\n'
    yield "</nodes>\n<edges>\n"
    for number, (source, target) in enumerate(links):
        yield f'<edge id="{number}" source="{source}" target="{target}"/>\n'
    yield "</edges>\n</graph>\n</gexf>\n"


def dot(pages: Iterable[Page], links: Links) -> Iterator[str]:
    yield "digraph linkgraph {\n"
    for page in pages:
        label = _dot(_label(page)).replace("&", "&amp;")  # Graphviz reads entities in a label
        values = "".join([f', {name}="{_dot(value)}"' for name, value in known_values(page)])
        yield f'{page.id} [label="{label}"{values}];\n'
    for source, target in links:
        yield f"{source} -> {target};\n"
    yield "}\n"


def json_lines(pages: Iterable[Page], links: Links) -> Iterator[str]:
    for page in pages:
        values = dict(zip(ATTRIBUTES, values_of(page), strict=True))
        yield json.dumps({"type": "page", "id": page.id, **values}) + "\n"
    for source, target in links:
        yield f'{{"type": "link", "source": {source}, "target": {target}}}\n'


def without_controls(text: str) -> str:
    return _CONTROL.sub("\ufffd", text)


def _label(page: Page) -> str:
    return page.title or page.url


def known_values(page: Page) -> list[tuple[str, object]]:
    """A page's attributes, less those with no value: these formats have no null."""
    return [pair for pair in zip(ATTRIBUTES, values_of(page), strict=True) if pair[1] is not None]


def _xml(value: object) -> object:
    return _XML_SPECIAL.sub(_escape_xml, value) if isinstance(value, str) else value


def _escape_xml(match: re.Match[str]) -> str:
    return _XML_ESCAPES.get(match[0], "\ufffd")


def _dot(value: object) -> str:
    return _DOT_SPECIAL.sub(_escape_dot, value) if isinstance(value, str) else str(value)


def _escape_dot(match: re.Match[str]) -> str:
    return _DOT_ESCAPES.get(match[0], "\ufffd")
