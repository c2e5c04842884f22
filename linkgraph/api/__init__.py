"""The Python API. The package's top level exports it, and docs/api.md describes it."""

import os
from collections.abc import Iterable, Sequence
from pathlib import Path
from typing import NamedTuple

from linkgraph.analysis.audit.findings import DEFAULT_MAX_DEPTH as DEFAULT_MAX_DEPTH
from linkgraph.analysis.audit.findings import choose
from linkgraph.errors import LinkgraphError, UsageError
from linkgraph.store.database import DEFAULT_PATH as DEFAULT_PATH
from linkgraph.store.ranks import DEFAULT_DAMPING as DEFAULT_DAMPING

Location = str | os.PathLike[str]
Locations = Location | Iterable[Location]

DEFAULT_LINKS = 10
DEFAULT_PER_SOURCE = 2
DEFAULT_MOVES = 10
DEFAULT_NODES = 100
DEFAULT_MAX_AGE = 7
# The options of a crawl that its off-site checks take too.
CLIENT_OPTIONS = ("user_agent", "timeout", "ca_file")


def check_choice(
    only: Sequence[str], ignore: Iterable[str], baseline: Location | None, db: Location | None
) -> None:
    """Refuse an audit's bad arguments at once, before a crawl into `db` is spent on them."""
    choose(only, ignore, DEFAULT_MAX_DEPTH, None)
    if baseline is not None and not Path(baseline).exists():
        raise LinkgraphError(
            f"There is no file {baseline}. Name a copy of an earlier crawl, or a built folder."
        )
    if baseline and db and Path(db).exists() and Path(db).samefile(baseline):
        raise UsageError(f"The crawl would change the baseline, {baseline}. Name another --db.")


class Client(NamedTuple):
    """How off-site links are requested. None means as in the last crawl."""

    user_agent: str | None = None
    timeout: float | None = None
    ca_file: str | None = None
    max_age: float = DEFAULT_MAX_AGE  # in days, of a stored answer that still counts
