"""The file names that spexport.py takes. This loads quickly, so a wrong one is refused at once."""

from pathlib import Path

from linkgraph.errors import UsageError

EXTENSIONS = (".graphml", ".gexf", ".dot", ".gv", ".csv", ".jsonl", ".ndjson")


def extension_of(path: Path) -> str:
    extension = path.suffix.lower()
    if extension not in EXTENSIONS:
        raise UsageError(
            f"Cannot tell a format from the name {str(path)!r}. "
            f"End it in one of {', '.join(EXTENSIONS)}."
        )
    return extension
