"""Crawl a site, rank its pages and see how it links together. docs/api.md describes the API.

The scripts load this file before they can check that anything is installed, so each name is
imported only when it is first used.
"""

from importlib import import_module
from typing import TYPE_CHECKING

__version__ = "0.1.0"

if TYPE_CHECKING:
    # isort: off
    from linkgraph.analysis.advice.explain import Explanation as Explanation, Share as Share
    from linkgraph.analysis.advice.plan import Plan as Plan, Shift as Shift
    from linkgraph.analysis.advice.suggest import Suggestion as Suggestion
    from linkgraph.analysis.advice.whatif import Effect as Effect, Forecast as Forecast
    from linkgraph.analysis.audit.diff import (
        Change as Change,
        ChangeKind as ChangeKind,
        Diff as Diff,
    )
    from linkgraph.analysis.audit.findings import Audit as Audit, Coverage as Coverage
    from linkgraph.analysis.audit.findings import Finding as Finding, Kind as Kind
    from linkgraph.analysis.audit.findings import Place as Place
    from linkgraph.analysis.neighbours import Neighbour as Neighbour, Neighbourhood as Neighbourhood
    from linkgraph.analysis.neighbours import RejectedLink as RejectedLink, Step as Step
    from linkgraph.analysis.rank import Iteration as Iteration
    from linkgraph.analysis.ranking import Dump as Dump, DumpRow as DumpRow
    from linkgraph.analysis.ranking import Hits as Hits, Ranking as Ranking, Score as Score
    from linkgraph.analysis.redirects import Arrival as Arrival, Redirect as Redirect
    from linkgraph.analysis.search import SearchHit as SearchHit, SearchResult as SearchResult
    from linkgraph.analysis.selection import Selected as Selected
    from linkgraph.analysis.site import Page as Page
    from linkgraph.analysis.stats import Count as Count
    from linkgraph.api.auditing import audit as audit
    from linkgraph.api.crawling import crawl as _crawl
    from linkgraph.api.stored import Link as Link, SqlResult as SqlResult
    from linkgraph.api.stored import StoredCrawl as StoredCrawl, open_crawl as open_crawl
    from linkgraph.crawl.report import Report as Report
    from linkgraph.errors import LinkgraphError as LinkgraphError, UsageError as UsageError
    from linkgraph.export.graph_formats import Export as Export
    from linkgraph.export.map_files import WrittenMap as WrittenMap
    from linkgraph.progress import Progress as Progress
    from linkgraph.store.schema import State as State

    spider = _crawl  # `linkgraph.crawl` is a package

_NAMES = {
    "analysis.advice.explain": "Explanation Share",
    "analysis.advice.plan": "Plan Shift",
    "analysis.advice.suggest": "Suggestion",
    "analysis.advice.whatif": "Effect Forecast",
    "analysis.audit.diff": "Change ChangeKind Diff",
    "analysis.audit.findings": "Audit Coverage Finding Kind Place",
    "analysis.neighbours": "Neighbour Neighbourhood RejectedLink Step",
    "analysis.rank": "Iteration",
    "analysis.ranking": "Dump DumpRow Hits Ranking Score",
    "analysis.redirects": "Arrival Redirect",
    "analysis.search": "SearchHit SearchResult",
    "analysis.selection": "Selected",
    "analysis.site": "Page",
    "analysis.stats": "Count",
    "api.auditing": "audit",
    "api.crawling": "spider",
    "api.stored": "Link SqlResult StoredCrawl open_crawl",
    "crawl.report": "Report",
    "errors": "LinkgraphError UsageError",
    "export.graph_formats": "Export",
    "export.map_files": "WrittenMap",
    "progress": "Progress",
    "store.schema": "State",
}
_MODULES = {name: module for module, names in _NAMES.items() for name in names.split()}

if not TYPE_CHECKING:  # a type checker that saw this would accept any misspelt name
    __all__ = list(_MODULES)

    def __getattr__(name):
        if name not in _MODULES:
            raise AttributeError(f"module 'linkgraph' has no attribute {name!r}")
        module = import_module(f"linkgraph.{_MODULES[name]}")
        return getattr(module, "crawl" if name == "spider" else name)

    def __dir__():
        return [*globals(), *_MODULES]
