"""The Python API. The package's top level exports it, and docs/api.md describes it."""
