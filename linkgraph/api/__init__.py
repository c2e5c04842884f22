"""The Python API. The package's top level exports it, and docs/api.md describes it."""

import os

Location = str | os.PathLike[str]
