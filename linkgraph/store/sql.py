"""Running a user's own SQL, which may read anything and change nothing."""

import sqlite3
from collections.abc import Iterator
from contextlib import closing
from typing import Any

from linkgraph.errors import LinkgraphError, UsageError
from linkgraph.store.database import code_of, connect, path_of

_READING = {
    sqlite3.SQLITE_SELECT,
    sqlite3.SQLITE_READ,
    sqlite3.SQLITE_FUNCTION,
    sqlite3.SQLITE_RECURSIVE,
}
# These pragmas only describe something, whatever their argument.
_DESCRIBING = {
    "collation_list", "compile_options", "database_list", "foreign_key_check", "foreign_key_list",
    "function_list", "index_info", "index_list", "index_xinfo", "integrity_check", "module_list",
    "quick_check", "table_info", "table_list", "table_xinfo",
}  # fmt: skip
# These would set a value if they had an argument.
_SETTINGS = {
    "application_id", "data_version", "encoding", "freelist_count", "journal_mode", "page_count",
    "page_size", "schema_version", "user_version",
}  # fmt: skip
_NOT_THE_QUERYS_FAULT = {
    sqlite3.SQLITE_BUSY,
    sqlite3.SQLITE_CORRUPT,
    sqlite3.SQLITE_FULL,
    sqlite3.SQLITE_INTERRUPT,
    sqlite3.SQLITE_IOERR,
}
_ONLY_READS = "sql only reads. Give one SELECT, or use the sqlite3 program to change the file."


def read_only_query(db: sqlite3.Connection, query: str) -> Iterator[tuple[Any, ...]]:
    """The column names of one statement, each distinct, and then its rows."""
    with closing(connect(path_of(db))) as reader:
        reader.text_factory = lambda data: data.decode(errors="replace")
        reader.execute("PRAGMA query_only = ON")
        reader.set_authorizer(_authorise)
        try:
            cursor = reader.execute(query)
            if cursor.description is None:
                raise UsageError("There is no query. Give one such as: SELECT url FROM Pages")
            yield tuple(_distinct([column[0] for column in cursor.description]))
            yield from cursor
        except UnicodeEncodeError as error:
            raise UsageError("The query is not valid text. Type it again.") from error
        except sqlite3.Error as error:
            if code_of(error) in _NOT_THE_QUERYS_FAULT:
                raise
            raise LinkgraphError(_mistake(db, error)) from error


def _authorise(action: int, subject: str | None, detail: str | None, *_: str | None) -> int:
    if action == sqlite3.SQLITE_PRAGMA:
        name = (subject or "").lower()
        allowed = name in _DESCRIBING or (name in _SETTINGS and detail is None)
    else:
        # SQLite asks this of itself when it opens json_each or the search index.
        is_own_update = action == sqlite3.SQLITE_UPDATE and subject == "sqlite_master"
        allowed = action in _READING or is_own_update
    return sqlite3.SQLITE_OK if allowed else sqlite3.SQLITE_DENY


def _mistake(db: sqlite3.Connection, error: sqlite3.Error) -> str:
    if str(error).startswith(("not authorized", "authorization denied")):
        return _ONLY_READS
    message = f"SQLite cannot run that query: {str(error).rstrip('.')}."
    if not str(error).startswith("no such"):
        return f"{message} Mend it and try again."
    for table in ("Pages", "Links", "Webs", "Rejected"):
        columns = db.execute("SELECT name FROM pragma_table_info(?)", (table,))
        message += f"\n  {table}({', '.join(name for (name,) in columns)})"
    return message.replace("\n", " The main tables are:\n", 1)


def _distinct(names: list[str]) -> list[str]:
    """`url, url_2` for `url, url`: as keys of a JSON object, equal names would lose a column."""
    distinct: list[str] = []
    for name in names:
        candidate, number = name, 1
        while candidate in distinct or (number > 1 and candidate in names):
            number += 1
            candidate = f"{name}_{number}"
        distinct.append(candidate)
    return distinct
