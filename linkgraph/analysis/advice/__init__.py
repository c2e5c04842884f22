"""Why a page ranks as it does, what a change would do, and which link to add."""

import numpy as np

from linkgraph.analysis.rank import EXACT
from linkgraph.analysis.site import CurrentRanks, Site
from linkgraph.errors import LinkgraphError
from linkgraph.store.ranks import DEFAULT_DAMPING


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
