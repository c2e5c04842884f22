"""Crawl a site, rank its pages and see how it links together. docs/api.md describes the API.

The scripts load this file before they can check that anything is installed, so each name is
imported only when it is first used.
"""

from importlib import import_module
from typing import TYPE_CHECKING

__version__ = "0.1.0"

if TYPE_CHECKING:
    from linkgraph.analysis.audit.kinds import Kind as Kind
    from linkgraph.analysis.audit.report import Audit as Audit
    from linkgraph.analysis.audit.report import Finding as Finding
    from linkgraph.analysis.diff.changes import Change as Change
    from linkgraph.analysis.diff.changes import ChangeKind as ChangeKind
    from linkgraph.analysis.diff.report import Diff as Diff
    from linkgraph.analysis.walk import Link as Link
    from linkgraph.analysis.walk import Page as Page
    from linkgraph.api.crawling import crawl as _crawl
    from linkgraph.api.stored import StoredCrawl as StoredCrawl
    from linkgraph.api.stored import open_crawl as open_crawl
    from linkgraph.crawl.report import Report as Report
    from linkgraph.errors import LinkgraphError as LinkgraphError
    from linkgraph.errors import UsageError as UsageError
    from linkgraph.progress import Progress as Progress
    from linkgraph.store.schema import State as State

    spider = _crawl  # `linkgraph.crawl` is a package

_MODULES = {
    "Audit": "analysis.audit.report",
    "Change": "analysis.diff.changes",
    "ChangeKind": "analysis.diff.changes",
    "Diff": "analysis.diff.report",
    "Finding": "analysis.audit.report",
    "Kind": "analysis.audit.kinds",
    "Link": "analysis.walk",
    "LinkgraphError": "errors",
    "Page": "analysis.walk",
    "Progress": "progress",
    "Report": "crawl.report",
    "State": "store.schema",
    "StoredCrawl": "api.stored",
    "UsageError": "errors",
    "open_crawl": "api.stored",
    "spider": "api.crawling",
}

if not TYPE_CHECKING:  # a type checker that saw this would accept any misspelt name
    __all__ = list(_MODULES)

    def __getattr__(name):
        if name not in _MODULES:
            raise AttributeError(f"module 'linkgraph' has no attribute {name!r}")
        module = import_module(f"linkgraph.{_MODULES[name]}")
        return getattr(module, "crawl" if name == "spider" else name)

    def __dir__():
        return [*globals(), *_MODULES]
