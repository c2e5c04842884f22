"""The numbers behind a report's charts: depth, status, and where the rank goes."""

import re
from collections import defaultdict
from typing import Any

import numpy as np

from linkgraph.analysis.audit.jobs import whole_rank
from linkgraph.analysis.audit.survey import soft_not_found
from linkgraph.analysis.graph import NOWHERE
from linkgraph.analysis.site import Site
from linkgraph.store.schema import State
from linkgraph.web.urls import without_twin

_DEEPEST = 10
_MOST_SECTIONS = 12
_LEAST_SECTION = 3
# A section with more of the site's pages than this gives way to its parts.
_MOST_OF_THE_SITE = 0.7
# A site with no folders still tends to name its pages `sql-select`, `sql-update` and so on.
# Each kind of step comes with the share of the pages that it must bring into sections.
_STEPS = (re.compile(r"[^/?#]*/"), 0.0), (re.compile(r"[^/?#_-]+[_-]"), 0.5)


def charts_of(site: Site) -> dict[str, Any]:
    return {"depth": _depths(site), "status": _statuses(site), "sections": _sections(site)}


def _depths(site: Site) -> dict[str, Any]:
    depths = site.graph.depths[site.graph.in_state(State.FETCHED)]
    reached = depths[depths != NOWHERE]
    return {
        "pages": np.bincount(reached.clip(max=_DEEPEST)).tolist(),
        "goesDeeper": bool((reached > _DEEPEST).any()),
        "unreached": len(depths) - len(reached),
    }


def _statuses(site: Site) -> dict[str, int]:
    counts = {str(state): len(site.graph.nodes_in(state)) for state in State}
    soft = int(site.graph.in_state(State.FETCHED)[list(soft_not_found(site).nodes)].sum())
    counts[State.FETCHED] -= soft
    counts[State.ERROR] += soft
    counts[State.REDIRECT] = sum(bool(route.hops) for route in site.routes.values())
    return counts


def _sections(site: Site) -> list[dict[str, Any]]:
    """The largest by rank, and last the rest, which has no `prefix`."""
    nodes = site.graph.nodes_in(State.FETCHED).tolist()
    addresses = {node: without_twin(site.node_urls[node]) for node in nodes}
    parts = _divided(addresses, "", _MOST_OF_THE_SITE * len(nodes))
    total = whole_rank(site)
    shares = {prefix: float(site.weights[each].sum()) / total for prefix, each in parts.items()}
    largest = sorted(parts, key=lambda prefix: (-shares[prefix], prefix))[:_MOST_SECTIONS]
    sections: list[dict[str, Any]] = [
        {
            "prefix": prefix,
            "best": site.node_urls[site.by_weight(np.array(parts[prefix], np.int32))[0]],
            "pages": len(parts[prefix]),
            "share": shares[prefix],
        }
        for prefix in largest
    ]
    if rest := len(nodes) - sum(each["pages"] for each in sections):
        sections.append({"pages": rest, "share": max(0, 1 - sum(map(shares.__getitem__, largest)))})
    return sections


def _divided(addresses: dict[int, str], parent: str, most: float) -> dict[str, list[int]]:
    """Nodes by the step that follows `parent` in their addresses. One with none stands alone."""
    for step, share in _STEPS:
        groups = defaultdict(list)
        for node, address in addresses.items():
            found = step.match(address, len(parent))
            groups[address[: found.end()] if found else address].append(node)
        sizes = (len(each) for each in groups.values() if len(each) >= _LEAST_SECTION)
        if sum(sizes) > share * len(addresses):
            break
    else:
        return {address: [node] for node, address in addresses.items()}
    parts: dict[str, list[int]] = {}
    for prefix, nodes in groups.items():
        if len(nodes) > max(most, 1) and prefix != parent:
            parts |= _divided({node: addresses[node] for node in nodes}, prefix, most)
        else:
            parts[prefix] = nodes
    return parts
