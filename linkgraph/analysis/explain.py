"""A page's rank, taken apart into the sum that makes it."""

from dataclasses import dataclass

from linkgraph.analysis.rank import best_first
from linkgraph.analysis.ranking import Surfer
from linkgraph.store.arrays import Floats, Ints


@dataclass(frozen=True, eq=False)
class Explanation:
    """rank = sum(shares) + base + from_dead_ends"""

    sources: Ints  # the nodes that link here, largest share first
    shares: Floats  # damping × the source's rank / its number of links
    base: float  # this page's part of the rank that jumps instead of following a link
    from_dead_ends: float  # its part of what pages with no links cannot pass on
    dead_ends: int

    @property
    def rank(self) -> float:
        return float(self.shares.sum()) + self.base + self.from_dead_ends


def explain(surfer: Surfer, ranks: Floats, node: int) -> Explanation:
    """One step of the iteration for one page. Settled ranks give that page's rank back."""
    graph, damping = surfer.graph, surfer.damping
    sources = graph.links_to(node)
    shares = damping * ranks[sources] / graph.outgoing[sources]
    order = best_first(shares)
    landing = float(surfer.landing[node])
    stranded = ranks[graph.outgoing == 0]
    return Explanation(
        sources[order],
        shares[order],
        (1 - damping) * len(graph) * landing,
        damping * float(stranded.sum()) * landing,
        len(stranded),
    )
