"""The graph as files for other programs. This part is what all share, and it loads quickly."""

import os
import re
import shutil
import tempfile
from collections.abc import Iterator
from contextlib import contextmanager
from pathlib import Path
from typing import TextIO

from linkgraph.errors import LinkgraphError, UsageError

EXTENSIONS = (".graphml", ".gexf", ".dot", ".gv", ".csv", ".jsonl", ".ndjson")
PAGE = "force.html"

_REPORT_MARK = b'<meta name="generator" content="linkgraph report"'
_START_BYTES = 1024
_is_formula = re.compile(r"\s*[-=+@]").match


def extension_of(path: Path) -> str:
    extension = path.suffix.lower()
    if extension not in EXTENSIONS:
        raise UsageError(
            f"Cannot tell a format from the name {str(path)!r}. "
            f"End it in one of {', '.join(EXTENSIONS)}."
        )
    return extension


def check_single_page_name(path: Path, example: str = "map.html") -> None:
    """A slip of the hand must not replace a database, or a force.html."""
    if path.suffix.lower() not in (".html", ".htm"):
        raise UsageError(f"{path} does not end in .html. Give --html a name such as {example}.")
    if path.name.lower() == PAGE and path.exists():
        raise UsageError(f"--html does not replace {path}. Give it a name such as {example}.")


def check_report_path(html: str | os.PathLike[str], *crawls: str | os.PathLike[str] | None) -> None:
    """Refuse a bad place for a report at once, before a crawl or an audit is spent on it."""
    path = Path(html)
    check_single_page_name(path, "report.html")
    target = path.resolve()
    if any(crawl and Path(crawl).resolve() == target for crawl in crawls):
        raise UsageError(f"The report would replace the crawl in {path}. Give it another name.")
    with _explained(path):
        if target.exists() and not _is_replaceable(target):
            raise UsageError(
                f"{path} exists and is no report, so it is left as it is. Give --html another name."
            )
        tempfile.TemporaryFile(dir=target.parent).close()


def _is_replaceable(path: Path) -> bool:
    """A report lies among the pages of a site too easily for any other file to be at risk."""
    with path.open("rb") as file:
        start = file.read(_START_BYTES)
    return not start or _REPORT_MARK in start


def inert(text: str) -> str:
    """A spreadsheet would run text that starts like a formula, so that gets a leading quote."""
    return f"'{text}" if _is_formula(text) else text


@contextmanager
def replacing(path: str | os.PathLike[str]) -> Iterator[TextIO]:
    """A UTF-8 text file that takes the place of `path` if the block ends well.

    Line ends are written as given. A symbolic link is followed, and permissions are kept.
    """
    target = Path(path)
    with _explained(target):
        if target.exists() and not target.is_file():
            # A pipe or a device cannot be replaced, only written to. A folder fails here.
            with target.open("w", encoding="utf-8", newline="") as file:
                yield file
        else:
            with _draft_of(target.resolve()) as file:
                yield file


@contextmanager
def _explained(path: Path) -> Iterator[None]:
    try:
        yield
    except BrokenPipeError:
        raise
    except OSError as error:
        # Windows will not replace a file that is open, as a CSV file is in a spreadsheet.
        is_in_use = isinstance(error, PermissionError) and path.exists()
        remedy = "Close any program that has it open" if is_in_use else "Mend that"
        raise LinkgraphError(
            f"Cannot write {path}: {error.strerror or error}. {remedy}, or name another place."
        ) from error


@contextmanager
def _draft_of(target: Path) -> Iterator[TextIO]:
    # In the same folder, since a rename is atomic only within one file system.
    draft = target.with_name(f".linkgraph-{os.urandom(6).hex()}.part")
    try:
        with draft.open("x", encoding="utf-8", newline="") as file:
            if target.exists():
                shutil.copymode(target, draft)
            yield file
            file.flush()
            os.fsync(file.fileno())
        draft.replace(target)
    finally:
        draft.unlink(missing_ok=True)
