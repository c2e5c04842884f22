"""The graph as a networkx object. networkx is not a dependency, so it is imported only here."""

from __future__ import annotations

from collections.abc import Iterable
from typing import TYPE_CHECKING

from linkgraph.analysis.walk import Link, Page
from linkgraph.errors import LinkgraphError
from linkgraph.export.formats import known_values

if TYPE_CHECKING:
    import networkx


def networkx_graph(pages: Iterable[Page], links: Iterable[Link]) -> networkx.DiGraph[str]:
    try:
        import networkx
    except ModuleNotFoundError as error:
        raise LinkgraphError("This needs networkx. Run: pip install networkx") from error
    graph: networkx.DiGraph[str] = networkx.DiGraph()
    for page in pages:
        # networkx's own writers take neither None nor an enum.
        attributes = dict(known_values(page), id=page.id, state=page.state.value)
        graph.add_node(page.url, **attributes)
    graph.add_edges_from(links)
    return graph
