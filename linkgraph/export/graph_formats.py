"""The graph in the formats of other programs, a line at a time. Text from sites stays text."""

import csv
import json
import re
from collections.abc import Iterable, Iterator
from functools import lru_cache
from pathlib import Path
from typing import NamedTuple

import numpy as np
lazy import networkx

from linkgraph import __version__
from linkgraph.analysis.site import Page, Site
from linkgraph.errors import LinkgraphError, UsageError
from linkgraph.export import extension_of, inert, replacing
from linkgraph.export.contents import (
    PAGE_COLUMNS,
    Columns,
    Contents,
    Values,
    full_contents,
    graph_contents,
    values_of,
)
from linkgraph.progress import Task
from linkgraph.store.arrays import Ints
from linkgraph.store.database import path_of
from linkgraph.store.reading import count_without_html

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
# A menu's links say the same on every page, so their text is put together once.
_remembered = lru_cache(maxsize=4096)


class Export(NamedTuple):
    """What was written."""

    files: tuple[Path, ...]
    pages: int
    links: int
    unranked: int  # pages of the crawl that sprank.py has not seen
    without_html: int  # pages of the crawl whose markup was wanted, but not stored (--no-html)


def export_graph(site: Site, nodes: Ints, path: Path, *, graph_only: bool = False) -> Export:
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
    contents = (graph_contents if graph_only else full_contents)(site, nodes, part)
    with site.progress.task(f"Writing {path.name}") as task:
        contents = contents._replace(
            pages=_shown(contents.pages, len(nodes), "pages", task),
            links=_shown(contents.links, len(part.sources), "links", task),
        )
        if extension == ".csv":
            _write_csv(contents, *files)
        else:
            with replacing(path) as output:
                output.writelines(_TEXT_OF[extension](contents))
    query = "SELECT count(*) FROM Pages WHERE old_rank ISNULL AND state != 'redirect'"
    (unranked,) = db.execute(query).fetchone()
    without_html = 0 if graph_only else count_without_html(db)
    return Export(files, len(nodes), len(part.sources), unranked, without_html)


def _shown[T](items: Iterable[T], total: int, noun: str, task: Task) -> Iterator[T]:
    for done, item in enumerate(items):
        if not done % _BETWEEN_UPDATES:
            task.update(done, total, f"{done:,} of {total:,} {noun}")
        yield item


def graphml(contents: Contents) -> Iterator[str]:
    page_columns, pages, link_columns, links = contents

    def data(columns: Columns, values: Values) -> str:
        known = _known(columns, values)
        return "".join([f'<data key="{name}">{_xml(value)}</data>' for name, value in known])

    @_remembered
    def edge_end(values: Values) -> str:
        return f">{data(link_columns, values)}</edge>" if values else "/>"

    yield _XML_DECLARATION + '<graphml xmlns="http://graphml.graphdrawing.org/xmlns">\n'
    for owner, columns in ("node", {"label": "string", **page_columns}), ("edge", link_columns):
        for name, kind in columns.items():
            yield f'<key id="{name}" for="{owner}" attr.name="{name}" attr.type="{kind}"/>\n'
    yield '<graph edgedefault="directed">\n'
    for id_, values in pages:
        label = f'<data key="label">{_xml(_label(values))}</data>'
        yield f'<node id="{id_}">{label}{data(page_columns, values)}</node>\n'
    for source, target, values in links:
        yield f'<edge source="{source}" target="{target}"{edge_end(values)}\n'
    yield "</graph>\n</graphml>\n"


def gexf(contents: Contents) -> Iterator[str]:
    page_columns, pages, link_columns, links = contents

    def data(columns: Columns, values: Values) -> str:
        known = _known(columns, values)
        each = [f'<attvalue for="{name}" value="{_xml(value)}"/>' for name, value in known]
        return f"<attvalues>{''.join(each)}</attvalues>"

    @_remembered
    def edge_end(values: Values) -> str:
        return f">{data(link_columns, values)}</edge>" if values else "/>"

    yield _XML_DECLARATION + '<gexf xmlns="http://www.gexf.net/1.2draft" version="1.2">\n'
    yield f"<meta><creator>linkgraph {__version__}</creator></meta>\n"
    yield '<graph defaultedgetype="directed" mode="static">\n'
    for owner, columns in ("node", page_columns), ("edge", link_columns):
        if columns:
            yield f'<attributes class="{owner}">\n'
            for name, kind in columns.items():
                yield f'<attribute id="{name}" title="{name}" type="{kind}"/>\n'
            yield "</attributes>\n"
    yield "<nodes>\n"
    for id_, values in pages:
        label = _xml(_label(values))
        yield f'<node id="{id_}" label="{label}">{data(page_columns, values)}</node>\n'
    yield "</nodes>\n<edges>\n"
    for number, (source, target, values) in enumerate(links):
        yield f'<edge id="{number}" source="{source}" target="{target}"{edge_end(values)}\n'
    yield "</edges>\n</graph>\n</gexf>\n"


def dot(contents: Contents) -> Iterator[str]:
    page_columns, pages, link_columns, links = contents

    def data(columns: Columns, values: Values) -> str:
        return ", ".join([f"{name}={_dot(value)}" for name, value in _known(columns, values)])

    @_remembered
    def edge_end(values: Values) -> str:
        return f" [{data(link_columns, values)}]" if values else ""

    yield "digraph linkgraph {\n"
    for id_, values in pages:
        # Graphviz reads entities and escapes in a label, and in no other attribute.
        label = _dot(_label(values).replace("&", "&amp;").replace("\\", "\\\\"))
        yield f"{id_} [label={label}, {data(page_columns, values)}];\n"
    for source, target, values in links:
        yield f"{source} -> {target}{edge_end(values)};\n"
    yield "}\n"


def json_lines(contents: Contents) -> Iterator[str]:
    page_columns, pages, link_columns, links = contents

    @_remembered
    def link_end(values: Values) -> str:
        members = json.dumps(dict(zip(link_columns, values, strict=True)))[1:-1]
        return members and f", {members}"

    for id_, values in pages:
        members = dict(zip(page_columns, values, strict=True))
        yield json.dumps({"type": "page", "id": id_, **members}) + "\n"
    for source, target, values in links:
        yield f'{{"type": "link", "source": {source}, "target": {target}{link_end(values)}}}\n'


_TEXT_OF = {".graphml": graphml, ".gexf": gexf, ".dot": dot, ".gv": dot}
_TEXT_OF |= {".jsonl": json_lines, ".ndjson": json_lines}


def _write_csv(contents: Contents, *paths: Path) -> None:
    """Neither file is replaced before both are written."""
    page_columns, pages, link_columns, links = contents

    @_remembered
    def link_end(values: Values) -> str:
        return "".join(["," if value is None else f",{_quoted_cell(value)}" for value in values])

    with replacing(paths[0]) as pages_file, replacing(paths[1]) as links_file:
        url_of = {}
        writer = csv.writer(pages_file, lineterminator="\n")
        writer.writerow(["id", *page_columns])
        for id_, values in pages:
            writer.writerow([id_, *map(_cell, values)])
            # Each URL recurs on many lines, so it is quoted once here and not by the writer.
            url_of[id_] = _quoted_cell(values[0])
        pages_file.flush()
        links_file.write(",".join(["source,target,source_url,target_url", *link_columns]) + "\n")
        links_file.writelines(
            f"{source},{target},{url_of[source]},{url_of[target]}{link_end(values)}\n"
            for source, target, values in links
        )


def _cell(value: object) -> object:
    value = _flat(value)
    return inert(without_controls(value)) if isinstance(value, str) else value


def _quoted_cell(value: object) -> str:
    return '"{}"'.format(str(_cell(value)).replace('"', '""'))


def networkx_graph(
    pages: Iterable[Page], links: Iterable[tuple[str, str]]
) -> networkx.DiGraph[str]:
    try:
        import networkx  # no dependency of linkgraph
    except ModuleNotFoundError as error:
        raise LinkgraphError("This needs networkx. Run: pip install networkx") from error
    graph: networkx.DiGraph[str] = networkx.DiGraph()
    for page in pages:
        # networkx's own writers take neither None nor an enum.
        attributes = dict(_known(PAGE_COLUMNS, values_of(page)), id=page.id, state=page.state.value)
        graph.add_node(page.url, **attributes)
    graph.add_edges_from(links)
    return graph


def without_controls(text: str) -> str:
    return _CONTROL.sub("\ufffd", text)


def _label(values: Values) -> str:
    url, title = values[:2]
    return str(title or url)


def _known(columns: Columns, values: Values) -> list[tuple[str, object]]:
    """The attributes that have a value, for the formats that have no null."""
    pairs = zip(columns, values, strict=True)
    return [(name, _flat(value)) for name, value in pairs if value is not None]


def _flat(value: object) -> object:
    """A truth or a list as text, for the formats that have neither."""
    if isinstance(value, bool):
        return "true" if value else "false"
    return " | ".join(value) if isinstance(value, tuple) else value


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
