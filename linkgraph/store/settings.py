"""What the database remembers between runs, as JSON values by name."""

import json
import sqlite3
from typing import Any


def read_setting(db: sqlite3.Connection, name: str, default: Any = None) -> Any:
    row = db.execute("SELECT value FROM Settings WHERE name = ?", (name,)).fetchone()
    return json.loads(row[0]) if row else default


def write_setting(db: sqlite3.Connection, name: str, value: Any) -> None:
    """Store a setting, or forget it if the value is None."""
    if value is None:
        db.execute("DELETE FROM Settings WHERE name = ?", (name,))
    else:
        db.execute("REPLACE INTO Settings VALUES (?, ?)", (name, json.dumps(value)))


def revision(db: sqlite3.Connection) -> int:
    """A number that grows whenever a crawl changes pages, links or HTML."""
    return int(read_setting(db, "revision", 0))
