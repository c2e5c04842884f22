"""Writing the graph to a file, in the format that its extension names."""

import csv
import sqlite3
from collections.abc import Iterable, Iterator
from dataclasses import dataclass
from pathlib import Path
from typing import TypeVar

import numpy as np

from linkgraph.analysis.graph import Graph
from linkgraph.analysis.walk import Page, walk_links, walk_pages
from linkgraph.errors import UsageError
from linkgraph.export import formats
from linkgraph.export.atomic import replacing
from linkgraph.export.extensions import extension_of
from linkgraph.export.spreadsheet import inert
from linkgraph.progress import Progress, Task
from linkgraph.store.arrays import Ints
from linkgraph.store.database import path_of

T = TypeVar("T")

_TEXT_OF = {
    ".graphml": formats.graphml,
    ".gexf": formats.gexf,
    ".dot": formats.dot,
    ".gv": formats.dot,
    ".jsonl": formats.json_lines,
    ".ndjson": formats.json_lines,
}
_BETWEEN_UPDATES = 10_000


@dataclass(frozen=True)
class Export:
    """What was written."""

    files: tuple[Path, ...]
    pages: int
    links: int
    unranked: int  # pages of the crawl that sprank.py has not seen


def export_graph(
    db: sqlite3.Connection, graph: Graph, nodes: Ints, path: Path, progress: Progress
) -> Export:
    """Write these nodes and the links between them. Call it inside `reading(db)`."""
    extension = extension_of(path)
    files = (path, path.with_stem(f"{path.stem}-links")) if extension == ".csv" else (path,)
    for file in files:
        if file.exists() and file.samefile(path_of(db)):
            raise UsageError(f"{file} is the database itself. Name another file to write.")
    part = _links_between(graph, nodes)
    with progress.task(f"Writing {path.name}") as task:
        pages = _shown(walk_pages(db, graph, nodes), len(nodes), "pages", task)
        links = _shown(walk_links(part), len(part.sources), "links", task)
        if extension == ".csv":
            _write_csv(pages, links, *files)
        else:
            with replacing(path) as output:
                output.writelines(_TEXT_OF[extension](pages, links))
    query = "SELECT count(*) FROM Pages WHERE old_rank ISNULL AND state != 'redirect'"
    return Export(files, len(nodes), len(part.sources), db.execute(query).fetchone()[0])


def _links_between(graph: Graph, nodes: Ints) -> Graph:
    if len(nodes) == len(graph):
        return graph
    kept = np.isin(graph.sources, nodes) & np.isin(graph.targets, nodes)
    return graph.with_links(graph.sources[kept], graph.targets[kept])


def _shown(items: Iterable[T], total: int, noun: str, task: Task) -> Iterator[T]:
    for done, item in enumerate(items):
        if not done % _BETWEEN_UPDATES:
            task.update(done, total, f"{done:,} of {total:,} {noun}")
        yield item


def _write_csv(pages: Iterable[Page], links: formats.Links, *paths: Path) -> None:
    """Neither file is replaced before both are written."""
    with replacing(paths[0]) as pages_file, replacing(paths[1]) as links_file:
        cell_of = {}
        writer = csv.writer(pages_file, lineterminator="\n")
        writer.writerow(["id", *formats.ATTRIBUTES])
        for page in pages:
            writer.writerow([page.id, *map(_cell, formats.values_of(page))])
            # Each URL recurs on many lines, so it is quoted once here and not by the writer.
            cell_of[page.id] = '"{}"'.format(str(_cell(page.url)).replace('"', '""'))
        pages_file.flush()
        links_file.write("source,target,source_url,target_url\n")
        links_file.writelines(
            f"{source},{target},{cell_of[source]},{cell_of[target]}\n" for source, target in links
        )


def _cell(value: object) -> object:
    return inert(formats.without_controls(value)) if isinstance(value, str) else value
