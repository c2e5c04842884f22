"""Requesting a crawl's off-site links, for the audit."""

import sqlite3
from collections.abc import Mapping

from linkgraph.analysis.audit.offsite import Answer
from linkgraph.progress import Progress
from linkgraph.store.reading import stored_starts
from linkgraph.web.addresses import all_private


def check_offsite(
    db: sqlite3.Connection, progress: Progress, urls: list[str]
) -> Mapping[str, Answer]:
    """As in the crawl, private addresses are requested only if every start URL was on one."""
    from linkgraph.crawl.checks import check_urls

    private = all_private([start.network for start in stored_starts(db) if not start.folder])
    return check_urls(urls, allow_private=private, progress=progress)
