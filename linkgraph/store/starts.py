"""The Starts and Webs tables."""

import sqlite3

from linkgraph.store.reading import StoredStart


def unplaced_urls(db: sqlite3.Connection) -> list[str]:
    """The start URLs whose hosts have yet to be found on any network."""
    query = (
        "SELECT url FROM Starts JOIN Pages ON id = page_id WHERE network IS NULL AND folder IS NULL"
    )
    return [url for (url,) in db.execute(query)]


def save_start(db: sqlite3.Connection, start: StoredStart) -> None:
    db.execute("REPLACE INTO Starts VALUES (?, ?, ?, ?)", start)


def add_web(db: sqlite3.Connection, url: str) -> None:
    db.execute("INSERT OR IGNORE INTO Webs VALUES (?)", (url,))


def remove_web(db: sqlite3.Connection, url: str) -> None:
    db.execute("DELETE FROM Webs WHERE url = ?", (url,))
