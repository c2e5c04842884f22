"""The graph in the formats of other programs, a line at a time. Text from sites stays text."""

import csv
import json
import re
from collections.abc import Iterable, Iterator
from operator import attrgetter
from pathlib import Path
from typing import TYPE_CHECKING, NamedTuple, TypeVar

import numpy as np

from linkgraph import __version__
from linkgraph.analysis.site import Page, Site
from linkgraph.errors import LinkgraphError, UsageError
from linkgraph.export import extension_of, inert, replacing
from linkgraph.progress import Task
from linkgraph.store.arrays import Ints
from linkgraph.store.database import path_of

if TYPE_CHECKING:
    import networkx

T = TypeVar("T")
IdPairs = Iterable[tuple[int, int]]  # links, by page id

# What every format says of a page besides its id, with the type's name in GraphML and GEXF.
_ATTRIBUTES = {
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
_values_of = attrgetter(*_ATTRIBUTES)

_XML_DECLARATION = '<?xml version="1.0" encoding="UTF-8"?>\n'
# XML has no way to write these characters at all, and Graphviz would pass them on to its SVG.
_FORBIDDEN = "\0-\x1f\ufffe\uffff"
_CONTROL = re.compile(f"[{_FORBIDDEN}]")
_XML_SPECIAL = re.compile(f'[&<>"{_FORBIDDEN}]')
_XML_ESCAPES = {"&": "&amp;", "<": "&lt;", ">": "&gt;", '"': "&quot;"}
# Graphviz refuses a string of over 16,384 bytes, so a long one goes in pieces. It keeps every
# backslash that is not before a quote. One that would stand there goes in a piece of its own.
_DOT_PIECE = re.compile(r'(?:\\[^"]|[^\\]){1,2000}|\\')
_BETWEEN_UPDATES = 10_000


class Export(NamedTuple):
    """What was written."""

    files: tuple[Path, ...]
    pages: int
    links: int
    unranked: int  # pages of the crawl that sprank.py has not seen


def export_graph(site: Site, nodes: Ints, path: Path) -> Export:
    """Write these nodes and the links between them, in the format that the extension names."""
    db, part = site.db, site.graph
    extension = extension_of(path)
    files = (path, path.with_stem(f"{path.stem}-links")) if extension == ".csv" else (path,)
    for file in files:
        if file.exists() and file.samefile(path_of(db)):
            raise UsageError(f"{file} is the database itself. Name another file to write.")
    if len(nodes) < len(part):
        kept = np.isin(part.sources, nodes) & np.isin(part.targets, nodes)
        part = part.with_links(part.sources[kept], part.targets[kept])
    with site.progress.task(f"Writing {path.name}") as task:
        pages = _shown(site.pages(nodes), len(nodes), "pages", task)
        links = _shown(part.links_by_id(), len(part.sources), "links", task)
        if extension == ".csv":
            _write_csv(pages, links, *files)
        else:
            with replacing(path) as output:
                output.writelines(_TEXT_OF[extension](pages, links))
    query = "SELECT count(*) FROM Pages WHERE old_rank ISNULL AND state != 'redirect'"
    return Export(files, len(nodes), len(part.sources), db.execute(query).fetchone()[0])


def _shown(items: Iterable[T], total: int, noun: str, task: Task) -> Iterator[T]:
    for done, item in enumerate(items):
        if not done % _BETWEEN_UPDATES:
            task.update(done, total, f"{done:,} of {total:,} {noun}")
        yield item


def graphml(pages: Iterable[Page], links: IdPairs) -> Iterator[str]:
    yield _XML_DECLARATION + '<graphml xmlns="http://graphml.graphdrawing.org/xmlns">\n'
    for name, kind in {"label": "string", **_ATTRIBUTES}.items():
        yield f'<key id="{name}" for="node" attr.name="{name}" attr.type="{kind}"/>\n'
    yield '<graph edgedefault="directed">\n'
    for page in pages:
        data = "".join(
            [f'<data key="{name}">{_xml(value)}</data>' for name, value in _known_values(page)]
        )
        yield f'<node id="{page.id}"><data key="label">{_xml(_label(page))}</data>{data}</node>\n'
    for source, target in links:
        yield f'<edge source="{source}" target="{target}"/>\n'
    yield "</graph>\n</graphml>\n"


def gexf(pages: Iterable[Page], links: IdPairs) -> Iterator[str]:
    yield _XML_DECLARATION + '<gexf xmlns="http://www.gexf.net/1.2draft" version="1.2">\n'
    yield f"<meta><creator>linkgraph {__version__}</creator></meta>\n"
    yield '<graph defaultedgetype="directed" mode="static">\n<attributes class="node">\n'
    for name, kind in _ATTRIBUTES.items():
        yield f'<attribute id="{name}" title="{name}" type="{kind}"/>\n'
    yield "</attributes>\n<nodes>\n"
    for page in pages:
        values = "".join(
            [
                f'<attvalue for="{name}" value="{_xml(value)}"/>'
                for name, value in _known_values(page)
            ]
        )
        label = _xml(_label(page))
        yield f'<node id="{page.id}" label="{label}"><attvalues>{values}</attvalues></node>\n'
    yield "</nodes>\n<edges>\n"
    for number, (source, target) in enumerate(links):
        yield f'<edge id="{number}" source="{source}" target="{target}"/>\n'
    yield "</edges>\n</graph>\n</gexf>\n"


def dot(pages: Iterable[Page], links: IdPairs) -> Iterator[str]:
    yield "digraph linkgraph {\n"
    for page in pages:
        # Graphviz reads entities and escapes in a label, and in no other attribute.
        label = _dot(_label(page).replace("&", "&amp;").replace("\\", "\\\\"))
        values = "".join([f", {name}={_dot(value)}" for name, value in _known_values(page)])
        yield f"{page.id} [label={label}{values}];\n"
    for source, target in links:
        yield f"{source} -> {target};\n"
    yield "}\n"


def json_lines(pages: Iterable[Page], links: IdPairs) -> Iterator[str]:
    for page in pages:
        values = dict(zip(_ATTRIBUTES, _values_of(page), strict=True))
        yield json.dumps({"type": "page", "id": page.id, **values}) + "\n"
    for source, target in links:
        yield f'{{"type": "link", "source": {source}, "target": {target}}}\n'


_TEXT_OF = {".graphml": graphml, ".gexf": gexf, ".dot": dot, ".gv": dot}
_TEXT_OF |= {".jsonl": json_lines, ".ndjson": json_lines}


def _write_csv(pages: Iterable[Page], links: IdPairs, *paths: Path) -> None:
    """Neither file is replaced before both are written."""
    with replacing(paths[0]) as pages_file, replacing(paths[1]) as links_file:
        cell_of = {}
        writer = csv.writer(pages_file, lineterminator="\n")
        writer.writerow(["id", *_ATTRIBUTES])
        for page in pages:
            writer.writerow([page.id, *map(_cell, _values_of(page))])
            # Each URL recurs on many lines, so it is quoted once here and not by the writer.
            cell_of[page.id] = '"{}"'.format(str(_cell(page.url)).replace('"', '""'))
        pages_file.flush()
        links_file.write("source,target,source_url,target_url\n")
        links_file.writelines(
            f"{source},{target},{cell_of[source]},{cell_of[target]}\n" for source, target in links
        )


def _cell(value: object) -> object:
    return inert(without_controls(value)) if isinstance(value, str) else value


def networkx_graph(
    pages: Iterable[Page], links: Iterable[tuple[str, str]]
) -> "networkx.DiGraph[str]":
    try:
        import networkx  # no dependency of linkgraph
    except ModuleNotFoundError as error:
        raise LinkgraphError("This needs networkx. Run: pip install networkx") from error
    graph: networkx.DiGraph[str] = networkx.DiGraph()
    for page in pages:
        # networkx's own writers take neither None nor an enum.
        attributes = dict(_known_values(page), id=page.id, state=page.state.value)
        graph.add_node(page.url, **attributes)
    graph.add_edges_from(links)
    return graph


def without_controls(text: str) -> str:
    return _CONTROL.sub("\ufffd", text)


def _label(page: Page) -> str:
    return page.title or page.url


def _known_values(page: Page) -> list[tuple[str, object]]:
    """A page's attributes, less those with no value: these formats have no null."""
    return [pair for pair in zip(_ATTRIBUTES, _values_of(page), strict=True) if pair[1] is not None]


def _xml(value: object) -> object:
    return _XML_SPECIAL.sub(_escape_xml, value) if isinstance(value, str) else value


def _escape_xml(match: re.Match[str]) -> str:
    return _XML_ESCAPES.get(match[0], "\ufffd")


def _dot(value: object) -> str:
    if not isinstance(value, str):
        return f'"{value}"'
    text = without_controls(value)
    pieces = _DOT_PIECE.findall(text) if "\\" in text or len(text) > 2000 else [text]
    quoted = ["<\\>" if each == "\\" else '"' + each.replace('"', '\\"') + '"' for each in pieces]
    return " + ".join(['""'] * (pieces[0] == "\\") + quoted)
