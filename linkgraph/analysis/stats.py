"""The size and shape of a crawl."""

import sqlite3
from collections import Counter
from collections.abc import Iterator
from functools import lru_cache
from itertools import pairwise
from typing import NamedTuple

import numpy as np
from scipy.sparse.csgraph import connected_components

from linkgraph.analysis.graph import NOWHERE, Graph
from linkgraph.store.arrays import Ints
from linkgraph.store.reading import count_states, web_urls
from linkgraph.store.schema import State
from linkgraph.web.urls import host_of, without_twin

_Counts = dict[str, int]

_OTHER_HOSTS = "other hosts"
_SINGLE_DEPTHS = 16


class Count(NamedTuple):
    section: str
    name: str
    number: int


def crawl_stats(db: sqlite3.Connection, graph: Graph) -> list[Count]:
    sections = _sections(db, graph)
    return [Count(section, *item) for section, counts in sections for item in counts.items()]


def _sections(db: sqlite3.Connection, graph: Graph) -> Iterator[tuple[str, _Counts]]:
    states = count_states(db)
    yield "pages", {"total": sum(states.values())} | {s.value: states.get(s, 0) for s in State}
    yield "links", _link_counts(db, graph)
    if len(graph):
        yield from _web_counts(db, graph)
        yield "parts", _part_counts(graph)
        reached = graph.depths[graph.depths != NOWHERE]
        unreachable = {"unreachable": len(graph) - len(reached)}
        yield "pages by depth", _histogram(reached, _SINGLE_DEPTHS) | unreachable
        yield "pages by incoming links", _histogram(graph.incoming, 2)


def _link_counts(db: sqlite3.Connection, graph: Graph) -> _Counts:
    stored, nofollow = db.execute("SELECT count(*), total(nofollow) FROM Links").fetchone()
    rejected = db.execute("SELECT 'rejected: ' || reason, count(*) FROM Rejected GROUP BY reason")
    counts = {"stored": stored, "in the graph": len(graph.targets), "nofollow": int(nofollow)}
    return counts | dict(rejected)


def _web_counts(db: sqlite3.Connection, graph: Graph) -> Iterator[tuple[str, _Counts]]:
    names = [*web_urls(db), _OTHER_HOSTS]
    webs = _web_of_each(db, graph, names[:-1])
    sizes = np.bincount(webs, minlength=len(names)).tolist()
    by_web = zip(names, sizes, strict=True)
    yield "pages by web", {name: size for name, size in by_web if size or name != _OTHER_HOSTS}
    sources, targets = webs[graph.sources], webs[graph.targets]
    crossing = sources != targets
    pairs = Counter(zip(sources[crossing].tolist(), targets[crossing].tolist(), strict=True))
    if pairs or len(names) > 2:
        between = {f"{names[a]} -> {names[b]}": count for (a, b), count in pairs.most_common()}
        yield "links between webs", {"total": pairs.total()} | between


def _web_of_each(db: sqlite3.Connection, graph: Graph, webs: list[str]) -> Ints:
    """The web whose folder is nearest above each node, else the first web of its host or domain."""
    by_folder = {without_twin(web): number for number, web in reversed(list(enumerate(webs)))}
    by_host = {folder.partition("/")[0]: number for folder, number in by_folder.items()}

    @lru_cache(maxsize=100_000)
    def web_of(folder: str) -> int:
        place = without_twin(folder) + "/"
        while place and place not in by_folder:
            place = place[: place.rfind("/", 0, -1) + 1]
        host = host_of(folder).removeprefix("www.")
        while host and host not in by_host:
            host = host.partition(".")[2]
        return by_folder[place] if place else by_host.get(host, len(webs))

    rows = db.execute("SELECT url FROM Pages WHERE state != 'redirect' ORDER BY id")
    folders = (url.partition("?")[0].rpartition("/")[0] for (url,) in rows)
    return np.fromiter(map(web_of, folders), dtype=np.int32, count=len(graph))


def _part_counts(graph: Graph) -> _Counts:
    counts = {}
    for name, directed in (("connected", False), ("strongly connected", True)):
        parts, labels = connected_components(graph.matrix, directed, "strong")
        counts[f"{name} parts"] = int(parts)
        counts[f"pages in the largest {name} part"] = int(np.bincount(labels).max())
    return counts


def _histogram(values: np.ndarray, singles: int) -> _Counts:
    """A bin for each number below `singles`, and then bins that double in width."""
    most = int(values.max(initial=0))
    edges = [0]
    while edges[-1] <= most:
        edges.append(edges[-1] + 1 if edges[-1] < singles else edges[-1] * 2)
    counts = np.histogram(values, edges)[0].tolist()
    return {
        str(low) if high == low + 1 else f"{low} to {high - 1}": count
        for (low, high), count in zip(pairwise(edges), counts, strict=True)
    }
