"""The ranks that all advice starts from, and one page's rank as the sum that makes it."""

from typing import NamedTuple

import numpy as np

from linkgraph.analysis.rank import EXACT, best_first, positions
from linkgraph.analysis.site import CurrentRanks, Site
from linkgraph.errors import LinkgraphError
from linkgraph.store.ranks import DEFAULT_DAMPING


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
    shares = ranks[sources] * surfer.share[sources]
    order = best_first(shares)
    shown, shares = sources[order[:limit]], shares[order]
    stranded = ranks[graph.outgoing == 0]
    base = (1 - damping) * len(graph) * landing
    from_dead_ends = damping * float(stranded.sum()) * landing
    numbers = (column.tolist() for column in (shares[:limit], ranks[shown], graph.outgoing[shown]))
    return Explanation(
        url=site.urls_of([node])[0],
        rank=float(shares.sum()) + base + from_dead_ends,
        position=positions(ranks, ranks[[node]])[0],
        pages=len(graph),
        shares=list(map(Share, *numbers, site.urls_of(shown), strict=True)),
        more_links=len(sources) - len(shown),
        from_more_links=float(shares[len(shown) :].sum()),
        base=base,
        dead_ends=len(stranded),
        from_dead_ends=from_dead_ends,
        damping=damping,
        personalised=surfer.jump is not None,
    )


def ranks_for_advice(site: Site) -> CurrentRanks:
    """Current ranks, with a note on whatever sets them apart from plain, stored ones."""
    if not len(site.graph):
        raise LinkgraphError("There are no pages yet. Run spider.py first.")
    settings, note = site.settings, site.progress.note
    current = site.current_ranks(settings, EXACT)
    used = [f"--damping {settings.damping:g}"] * (settings.damping != DEFAULT_DAMPING)
    used += ["--content"] * settings.content
    used += [f"--from {url}" for url in site.urls_of(site.graph.nodes_of(settings.from_ids))]
    if used:
        note(f"Ranking as sprank.py last did: {' '.join(used)}")
    if not np.allclose(site.stored_ranks, current.ranks, rtol=1e-5, atol=1e-5):
        note("The stored ranks are not settled for this crawl, so these were computed anew.")
    if queued := site.queued:
        note(f"The links of {queued:,} queued page{'s' * (queued > 1)} are not known yet.")
    return current
