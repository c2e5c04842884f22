"""A page's rank, taken apart into the sum that makes it."""

from typing import NamedTuple

from linkgraph.analysis.advice import ranks_for_advice
from linkgraph.analysis.rank import best_first, positions
from linkgraph.analysis.site import Site


class Share(NamedTuple):
    """What one link gives: damping × source_rank / source_links."""

    share: float
    source_rank: float
    source_links: int
    source: str


class Explanation(NamedTuple):
    """rank = the shares + from_more_links + base + from_dead_ends"""

    url: str
    rank: float
    position: int  # by rank, from 1
    pages: int  # in the whole graph
    shares: list[Share]  # largest first
    more_links: int  # those past the limit
    from_more_links: float
    base: float  # this page's part of the rank that jumps instead of following a link
    dead_ends: int
    from_dead_ends: float  # its part of what pages with no links cannot pass on
    damping: float
    personalised: bool  # the surfer jumps only to pages named with --from


def explain(site: Site, node: int, limit: int | None) -> Explanation:
    """One step of the iteration for one page. Settled ranks give that page's rank back."""
    surfer, ranks = ranks_for_advice(site)
    graph, damping, landing = surfer.graph, surfer.damping, float(surfer.landing[node])
    sources = graph.links_to(node)
    shares = damping * ranks[sources] / graph.outgoing[sources]
    order = best_first(shares)
    shown, shares = sources[order[:limit]], shares[order]
    stranded = ranks[graph.outgoing == 0]
    base = (1 - damping) * len(graph) * landing
    from_dead_ends = damping * float(stranded.sum()) * landing
    numbers = (column.tolist() for column in (shares, ranks[shown], graph.outgoing[shown]))
    return Explanation(
        url=site.urls_of([node])[0],
        rank=float(shares.sum()) + base + from_dead_ends,
        position=positions(ranks, ranks[[node]])[0],
        pages=len(graph),
        shares=list(map(Share, *numbers, site.urls_of(shown))),
        more_links=len(sources) - len(shown),
        from_more_links=float(shares[len(shown) :].sum()),
        base=base,
        dead_ends=len(stranded),
        from_dead_ends=from_dead_ends,
        damping=damping,
        personalised=surfer.jump is not None,
    )
