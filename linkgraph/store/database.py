"""Opening spider.sqlite, taking turns to write to it, and what it remembers between runs."""

import json
import os
import sqlite3
import time
from collections.abc import Iterator
from contextlib import ExitStack, closing, contextmanager, suppress
from pathlib import Path
from typing import Any
from urllib.parse import quote
lazy import shutil
lazy import tempfile

from linkgraph.errors import LinkgraphError
from linkgraph.progress import SILENT, Progress
from linkgraph.store import schema
lazy from linkgraph.store import course

DEFAULT_PATH = "spider.sqlite"

_OLDEST_SQLITE = (3, 33, 0)  # for UPDATE ... FROM
_WRITER_PATIENCE_SECONDS = 600
_UPGRADE_PATIENCE_SECONDS = 3600
_BUSY_TIMEOUT_MS = 30_000
_COURSE_COLUMNS = {"id", "url", "html", "error", "old_rank", "new_rank"}
_held_locks: set[Path] = set()


@contextmanager
def open_database(
    path: str | os.PathLike[str] = DEFAULT_PATH,
    progress: Progress = SILENT,
    *,
    create: bool = False,
    read_only: bool = False,
) -> Iterator[sqlite3.Connection]:
    """Connect to a crawl, in autocommit mode. SQLite's failures leave as LinkgraphError.

    A file in an earlier format is upgraded first. One that is `read_only`, or cannot be written,
    is left exactly as it is, and only temporary tables can be written.
    """
    path = Path(path)
    _check_sqlite()
    if path.is_dir():
        raise LinkgraphError(f"{path} is a folder, not a database. Name a file with --db.")
    if not create and not path.exists():
        raise LinkgraphError(f"There is no {path}. Run spider.py first, or name a crawl with --db.")
    read_only = read_only or not (create or _is_writable(path))
    with (
        explained(path),
        _untouched(path, progress) if read_only else _up_to_date(path, progress, create) as db,
    ):
        _check_format(db, path)
        if schema.format_of(db) < schema.FORMAT_VERSION:
            schema.stand_in_for_missing_tables(db)
        yield db


@contextmanager
def _up_to_date(path: Path, progress: Progress, create: bool) -> Iterator[sqlite3.Connection]:
    if path.exists() and _is_course_file(path):
        with exclusive(path, "upgrade", _UPGRADE_PATIENCE_SECONDS):
            if _is_course_file(path):  # unless another script upgraded it while this one waited
                with course.replacing(path, progress) as draft:
                    _convert(path.resolve(), draft, progress)
    with closing(connect(path, create=create)) as db:
        if create and _is_empty(db):
            db.execute("PRAGMA journal_mode = WAL")
            with writing(db):
                schema.create_tables(db)
        _check_format(db, path)
        if schema.format_of(db) < schema.FORMAT_VERSION:
            _upgrade(db, path, progress)
        yield db


def _upgrade(db: sqlite3.Connection, path: Path, progress: Progress) -> None:
    """Upgrade in one transaction, unless an earlier release's spider is still at work."""
    with exclusive(path, "upgrade", _UPGRADE_PATIENCE_SECONDS), ExitStack() as stack:
        if schema.format_of(db) >= schema.FORMAT_VERSION:
            return
        if _beside(path, "spider") not in _held_locks:
            try:
                stack.enter_context(exclusive(path, "spider", patience_seconds=0))
            except LinkgraphError:
                return
        with progress.task("Upgrading the database"), writing(db):
            schema.upgrade_tables(db)
    progress.note(
        f"Upgraded {path} to format {schema.FORMAT_VERSION}, which earlier releases cannot open."
    )


@contextmanager
def _untouched(path: Path, progress: Progress) -> Iterator[sqlite3.Connection]:
    """A connection that changes no byte of the file, and leaves nothing new beside it."""
    with ExitStack() as stack:
        stack.callback(_remove_empty_log, path)
        # SQLite cannot read either of these leftovers of a kill without writing beside them.
        needs_recovery = _beside(path, "journal").exists() or (
            _beside(path, "wal").exists() and not _beside(path, "shm").exists()
        )
        if needs_recovery or _is_course_file(path, read_only=True):
            path = stack.enter_context(_working_copy(path, progress))
        yield stack.enter_context(closing(connect(path, read_only=True)))


@contextmanager
def _working_copy(path: Path, progress: Progress) -> Iterator[Path]:
    """A temporary copy of the file, recovered, and converted if it is the course's."""
    with tempfile.TemporaryDirectory(prefix="linkgraph-", ignore_cleanup_errors=True) as folder:
        copy = Path(folder, "copy.sqlite")
        shutil.copyfile(path, copy)
        for log in ("journal", "wal"):
            with suppress(FileNotFoundError):
                shutil.copyfile(_beside(path, log), _beside(copy, log))
        if _is_course_file(copy):
            converted = Path(folder, "converted.sqlite")
            _convert(copy, converted, progress)
            copy = converted
        yield copy


def _convert(old_path: Path, new_path: Path, progress: Progress) -> None:
    """Write the course's crawl to a new file, in the current format."""
    with closing(connect(new_path, create=True)) as db:
        # A draft that fails is thrown away, so it needs no journal.
        db.executescript(
            "PRAGMA journal_mode = OFF; PRAGMA synchronous = OFF; PRAGMA cache_size = -65536"
        )
        db.execute("ATTACH ? AS old", (uri_of(old_path),))
        db.execute("BEGIN")
        schema.create_tables(db)
        for name, value in course.copy_crawl(db, progress).items():
            write_setting(db, name, value)
        db.commit()
        db.execute("DETACH old")
        db.execute("PRAGMA journal_mode = WAL")


def _remove_empty_log(path: Path) -> None:
    """A read-only connection makes side files, but only one that may write removes them."""
    with suppress(OSError, sqlite3.Error):
        if _beside(path, "wal").stat().st_size == 0:
            with closing(connect(path)) as db:
                schema.format_of(db)


def _beside(path: Path, suffix: str) -> Path:
    return Path(f"{path.resolve()}-{suffix}")


def _is_writable(path: Path) -> bool:
    return os.access(path.resolve().parent, os.W_OK) and os.access(path, os.W_OK)


def connect(path: Path, *, create: bool = False, read_only: bool = False) -> sqlite3.Connection:
    """A plain connection, with no check of the file's format."""
    mode = "rwc" if create else "ro" if read_only else "rw"
    # A WAL database needs side files even to be read, unless SQLite knows that it cannot change.
    if not (create or _is_writable(path) or _beside(path, "wal").exists()):
        mode = "ro&immutable=1"
    db = sqlite3.connect(
        f"{uri_of(path.resolve())}?mode={mode}",
        uri=True,
        isolation_level=None,
        timeout=_BUSY_TIMEOUT_MS / 1000,
    )
    # Python handles Ctrl-C only while it runs Python, so long statements call back now and then.
    db.set_progress_handler(lambda: None, 2_000_000)
    return db


def uri_of(path: Path) -> str:
    """Unlike `as_uri`, this writes a Windows network share in a way that SQLite accepts."""
    return "file://" + quote(os.fsencode("/" + path.as_posix().removeprefix("/")), safe="/:")


def path_of(db: sqlite3.Connection) -> Path:
    return Path(db.execute("PRAGMA database_list").fetchone()[2])


@contextmanager
def reading(db: sqlite3.Connection) -> Iterator[None]:
    """Make every query inside see the same moment of a crawl that may be running."""
    if db.in_transaction:
        yield
        return
    db.execute("BEGIN")
    try:
        yield
    finally:
        db.commit()  # a reader may have filled temporary tables


@contextmanager
def writing(db: sqlite3.Connection) -> Iterator[None]:
    """One transaction: all of it is stored, or none. Not for use inside `reading`."""
    begin_writing(db)
    with db:
        yield


def begin_writing(db: sqlite3.Connection) -> None:
    """Take the write lock. SQLite's own wait polls too slowly to get in between a crawl's turns."""
    deadline = time.monotonic() + _WRITER_PATIENCE_SECONDS
    db.execute("PRAGMA busy_timeout = 0")
    try:
        while True:
            try:
                db.execute("BEGIN IMMEDIATE")
                return
            except sqlite3.OperationalError as error:
                if code_of(error) != sqlite3.SQLITE_BUSY or time.monotonic() > deadline:
                    raise
            time.sleep(0.0005)
    finally:
        db.execute(f"PRAGMA busy_timeout = {_BUSY_TIMEOUT_MS}")


@contextmanager
def explained(path: Path) -> Iterator[None]:
    """Put SQLite's failures with a file into words."""
    try:
        yield
    except sqlite3.Error as error:
        match code_of(error):
            case sqlite3.SQLITE_INTERRUPT:
                raise KeyboardInterrupt from None
            case sqlite3.SQLITE_NOTADB:
                message = f"{path} is not a SQLite database. Name another file with --db."
            case sqlite3.SQLITE_CORRUPT:
                message = f"{path} is damaged. Restore a copy, or crawl into a new file with --db."
            case sqlite3.SQLITE_FULL | sqlite3.SQLITE_IOERR:
                message = (
                    f"Cannot write {path}: the disk is full or failing ({error}). "
                    "What was stored before is safe. Make room, then run this again."
                )
            case sqlite3.SQLITE_READONLY | sqlite3.SQLITE_CANTOPEN | sqlite3.SQLITE_PERM:
                problem = "read-only, closed to you, or held by another program"
                problem = problem if path.parent.is_dir() else "missing"
                message = (
                    f"Cannot use {path}: the file or its folder is {problem}. "
                    "Mend that, or name another place with --db."
                )
            case sqlite3.SQLITE_BUSY:
                message = f"{path} is locked by another program. Close that, then try again."
            case _ if str(error) == "no such module: fts5":
                message = _sqlite_lacks("the FTS5 extension, which this command needs")
            case _ if str(error).startswith(("no such table", "no such column")):
                message = f"{path} is damaged ({error}). Restore a copy, or crawl into a new file."
            case _:
                raise
        raise LinkgraphError(message) from error


def _check_sqlite() -> None:
    if sqlite3.sqlite_version_info < _OLDEST_SQLITE:
        oldest = ".".join(map(str, _OLDEST_SQLITE))
        raise LinkgraphError(_sqlite_lacks(f"SQL that came with {oldest}, which linkgraph needs"))
    with closing(sqlite3.connect(":memory:")) as db:
        try:
            db.execute("SELECT json(1)")
        except sqlite3.OperationalError as error:
            raise LinkgraphError(_sqlite_lacks("JSON functions, which linkgraph needs")) from error


def _sqlite_lacks(feature: str) -> str:
    return (
        f"This Python's SQLite, {sqlite3.sqlite_version}, lacks {feature}. "
        "Use a Python from python.org or conda-forge, which brings its own."
    )


def _is_course_file(path: Path, *, read_only: bool = False) -> bool:
    """Whether the crawler of the Python for Everybody course wrote this file."""
    with closing(connect(path, read_only=read_only)) as db:
        if schema.format_of(db) != 0:
            return False
        pages, links, webs = (
            {
                row[0].lower()
                for row in db.execute("SELECT name FROM pragma_table_info(?)", (table,))
            }
            for table in ("Pages", "Links", "Webs")
        )
    return pages >= _COURSE_COLUMNS and links >= {"from_id", "to_id"} and "url" in webs


def _check_format(db: sqlite3.Connection, path: Path) -> None:
    if _is_empty(db):
        raise LinkgraphError(f"{path} holds no crawl yet. Run spider.py first.")
    version = schema.format_of(db)
    if db.execute("PRAGMA application_id").fetchone()[0] != schema.APPLICATION_ID or version < 1:
        raise LinkgraphError(f"{path} is not a linkgraph database. Name another file with --db.")
    if version > schema.FORMAT_VERSION:
        raise LinkgraphError(
            f"{path} was written by a newer linkgraph (format version {version}; "
            f"this one reads up to {schema.FORMAT_VERSION}). Upgrade linkgraph to open it."
        )


def _is_empty(db: sqlite3.Connection) -> bool:
    return db.execute("SELECT 1 FROM sqlite_master").fetchone() is None


def code_of(error: sqlite3.Error) -> int:
    """The primary result code, which is the low byte of the extended one."""
    return getattr(error, "sqlite_errorcode", 0) & 0xFF


def read_setting(db: sqlite3.Connection, name: str, default: Any = None) -> Any:
    row = db.execute("SELECT value FROM Settings WHERE name = ?", (name,)).fetchone()
    return json.loads(row[0]) if row else default


def write_setting(db: sqlite3.Connection, name: str, value: Any) -> None:
    """Store a setting, or forget it if the value is None."""
    if value is None:
        db.execute("DELETE FROM Settings WHERE name = ?", (name,))
    else:
        db.execute("REPLACE INTO Settings (name, value) VALUES (?, ?)", (name, json.dumps(value)))


def revision(db: sqlite3.Connection) -> int:
    """A number that grows whenever a crawl changes pages, links or HTML."""
    return int(read_setting(db, "revision", 0))


@contextmanager
def exclusive(database: Path, job: str, patience_seconds: float = 1) -> Iterator[None]:
    """Hold the lock for a job, in a file beside the database.

    It is an open SQLite transaction: an operating-system lock that works the same everywhere,
    and that ends with the process however the process ends. The default patience outlasts an
    upgrade, which holds the spider's lock for a moment.
    """
    path = _beside(database, job)
    try:
        while (lock := _try_lock(path, patience_seconds)) is None:
            pass
    except sqlite3.OperationalError as error:
        if code_of(error) != sqlite3.SQLITE_BUSY:
            raise
        raise LinkgraphError(
            f"Another {job} is already running on {database}. "
            "Wait for it to end, or name another file with --db."
        ) from error
    _held_locks.add(path)
    try:
        yield
    finally:
        _held_locks.discard(path)
        # Windows removes no file that is open; elsewhere it must go while it is still locked.
        if os.name == "nt":
            lock.close()
        with suppress(OSError):
            path.unlink()
        lock.close()


def _try_lock(path: Path, patience_seconds: float) -> sqlite3.Connection | None:
    """The lock, or None if its last holder removed the file while we waited for it."""
    lock = sqlite3.connect(path, timeout=patience_seconds, isolation_level=None)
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
