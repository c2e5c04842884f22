"""The Python API. The package's top level exports it, and docs/api.md describes it."""

import os

from linkgraph.analysis.audit.findings import DEFAULT_MAX_DEPTH as DEFAULT_MAX_DEPTH
from linkgraph.store.database import DEFAULT_PATH as DEFAULT_PATH
from linkgraph.store.ranks import DEFAULT_DAMPING as DEFAULT_DAMPING

Location = str | os.PathLike[str]

DEFAULT_MOVES = 10
DEFAULT_NODES = 100
