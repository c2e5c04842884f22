"""The lock that keeps a second spider out of a database."""

import os
import sqlite3
from collections.abc import Iterator
from contextlib import contextmanager, suppress
from pathlib import Path

from linkgraph.errors import LinkgraphError


@contextmanager
def exclusive(database: Path, job: str, patience_seconds: float = 0) -> Iterator[None]:
    """Hold the lock for a job, in a file beside the database.

    It is an open SQLite transaction: an operating-system lock that works the same everywhere,
    and that ends with the process however the process ends.
    """
    path = Path(f"{database.resolve()}-{job}")
    try:
        while (lock := _try_lock(path, patience_seconds)) is None:
            pass
    except sqlite3.OperationalError as error:
        if error.sqlite_errorcode != sqlite3.SQLITE_BUSY:
            raise
        raise LinkgraphError(
            f"Another {job} is already running on {database}. "
            "Wait for it to end, or name another file with --db."
        ) from error
    try:
        yield
    finally:
        # Windows removes no file that is open; elsewhere it must go while it is still locked.
        if os.name == "nt":
            lock.close()
        with suppress(OSError):
            path.unlink()
        lock.close()


def _try_lock(path: Path, patience_seconds: float) -> sqlite3.Connection | None:
    """The lock, or None if its last holder removed the file while we waited for it."""
    lock = sqlite3.connect(path, patience_seconds, isolation_level=None)
    opened = _identity(path)
    try:
        lock.execute("PRAGMA journal_mode = OFF")
        lock.execute("BEGIN EXCLUSIVE")
    except sqlite3.OperationalError:
        lock.close()
        if _identity(path) == opened:
            raise
        return None
    if opened is not None and _identity(path) == opened:
        return lock
    lock.close()
    return None


def _identity(path: Path) -> int | None:
    try:
        return path.stat().st_ino
    except FileNotFoundError:
        return None
