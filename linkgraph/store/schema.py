"""The format of spider.sqlite, and the upgrades from earlier ones.

To change it, edit `_TABLES`, add a step to `_UPGRADES`, and describe it in docs/database.md.
"""

import re
import sqlite3
from enum import StrEnum

APPLICATION_ID = int.from_bytes(b"lgph")


class State(StrEnum):
    """What is known of a page."""

    QUEUED = "queued"
    FETCHED = "fetched"
    REDIRECT = "redirect"
    FILE = "file"
    ERROR = "error"
    BLOCKED = "blocked"


# Why a URL is in Rejected.
OFF_SITE = "off-site"
ACTION = "action"
NOFOLLOW = "nofollow"
EXCLUDED = "excluded"
TOO_LONG = "URL too long"
TRAP = "trap: "  # and then the pattern that was cut off
REPEATING = "trap: repeating URL"
# How `Pages.error` starts for a redirect that never arrives. The second is a reason too.
REDIRECT_LOOP = "redirect loop"
TOO_MANY_REDIRECTS = "too many redirects"

# Names in Settings that several modules use.
TRAPS = "traps"  # the patterns that are cut off
NOINDEX_START = "noindex_start"  # whether the start page is marked noindex
CHECKS_DUE = "checks_due"  # a crawl was to check the assets, and has not got through them
UNVOUCHED = "unvouched"  # the ids of pages that only a run's last answers led to
IDLE_PARAMETERS = "idle_parameters"  # by origin: those that have proved to change no page

# Html and Facts are not keyed by page id, so that their large rows are only ever appended.
_TABLES = """
CREATE TABLE Pages (
    id INTEGER PRIMARY KEY,
    url TEXT NOT NULL UNIQUE,
    state TEXT NOT NULL DEFAULT 'queued',
    status INTEGER,
    error TEXT,
    title TEXT,
    outgoing_links INTEGER NOT NULL DEFAULT 0,
    redirect_to INTEGER REFERENCES Pages,
    old_rank REAL,
    new_rank REAL DEFAULT 1.0
);
CREATE INDEX PagesRedirectTo ON Pages (redirect_to) WHERE redirect_to IS NOT NULL;
CREATE TABLE Links (
    from_id INTEGER NOT NULL REFERENCES Pages,
    to_id INTEGER NOT NULL REFERENCES Pages,
    nofollow INTEGER NOT NULL DEFAULT 0,
    PRIMARY KEY (from_id, to_id)
) WITHOUT ROWID;
CREATE TABLE Rejected (
    from_id INTEGER REFERENCES Pages,
    url TEXT NOT NULL,
    reason TEXT NOT NULL,
    nofollow INTEGER NOT NULL DEFAULT 0
);
CREATE INDEX RejectedFrom ON Rejected (from_id);
CREATE TABLE Webs (
    url TEXT NOT NULL PRIMARY KEY
);
CREATE TABLE Starts (
    page_id INTEGER PRIMARY KEY REFERENCES Pages,
    web TEXT NOT NULL,
    network TEXT,
    folder TEXT
);
CREATE TABLE Html (
    page_id INTEGER NOT NULL UNIQUE REFERENCES Pages,
    digest BLOB NOT NULL,
    content_type TEXT NOT NULL,
    etag TEXT,
    last_modified TEXT,
    robots_tag TEXT,
    zstd BLOB
);
CREATE TABLE Facts (
    page_id INTEGER NOT NULL UNIQUE REFERENCES Pages,
    version INTEGER NOT NULL,
    outline BLOB NOT NULL
);
CREATE TABLE Variants (
    page_id INTEGER PRIMARY KEY REFERENCES Pages,
    shows INTEGER NOT NULL,
    canonical TEXT
);
CREATE INDEX VariantsShowing ON Variants (shows);
CREATE INDEX VariantsNaming ON Variants (canonical) WHERE canonical IS NOT NULL;
CREATE TABLE Barren (
    page_id INTEGER PRIMARY KEY REFERENCES Pages,
    is_worthless INTEGER NOT NULL
);
CREATE TABLE Checks (
    url TEXT NOT NULL,
    role TEXT NOT NULL,
    state TEXT NOT NULL,
    status INTEGER,
    error TEXT,
    landing TEXT,
    checked_at REAL NOT NULL,
    found TEXT,
    PRIMARY KEY (role, url)
);
CREATE TABLE Fragments (
    page_id INTEGER PRIMARY KEY REFERENCES Pages,
    fragment TEXT NOT NULL
);
CREATE TABLE Stale (
    page_id INTEGER PRIMARY KEY REFERENCES Pages
);
CREATE TABLE Settings (
    name TEXT NOT NULL PRIMARY KEY,
    value TEXT NOT NULL
)
"""

# The steps from format 1 to 2, from 2 to 3, and so on. A step that has been released never changes.
_UPGRADES = (
    """
    CREATE TABLE Facts (
        page_id INTEGER NOT NULL UNIQUE REFERENCES Pages,
        version INTEGER NOT NULL,
        outline BLOB NOT NULL
    );
    DROP TABLE IF EXISTS ContentLinks;
    REPLACE INTO Settings (name, value) VALUES ('rejudge', 'true')
    """,
    """
    CREATE TABLE Variants (
        page_id INTEGER PRIMARY KEY REFERENCES Pages,
        shows INTEGER NOT NULL,
        canonical TEXT
    );
    CREATE INDEX VariantsShowing ON Variants (shows);
    CREATE INDEX VariantsNaming ON Variants (canonical) WHERE canonical IS NOT NULL;
    CREATE TABLE Barren (
        page_id INTEGER PRIMARY KEY REFERENCES Pages,
        is_worthless INTEGER NOT NULL
    )
    """,
    """
    CREATE TABLE Checks (
        url TEXT NOT NULL,
        role TEXT NOT NULL,
        state TEXT NOT NULL,
        status INTEGER,
        error TEXT,
        landing TEXT,
        checked_at REAL NOT NULL,
        found TEXT,
        PRIMARY KEY (role, url)
    );
    CREATE TABLE Fragments (
        page_id INTEGER PRIMARY KEY REFERENCES Pages,
        fragment TEXT NOT NULL
    )
    """,
)
FORMAT_VERSION = 1 + len(_UPGRADES)


def format_of(db: sqlite3.Connection) -> int:
    return int(db.execute("PRAGMA user_version").fetchone()[0])


def create_tables(db: sqlite3.Connection) -> None:
    """Give an empty database the current format, inside the caller's transaction."""
    _run(db, _TABLES)
    db.execute(f"PRAGMA application_id = {APPLICATION_ID}")
    db.execute(f"PRAGMA user_version = {FORMAT_VERSION}")


def upgrade_tables(db: sqlite3.Connection) -> None:
    """Bring an earlier format up to date, inside the caller's transaction."""
    for step in _UPGRADES[format_of(db) - 1 :]:
        _run(db, step)
    db.execute(f"PRAGMA user_version = {FORMAT_VERSION}")


def stand_in_for_missing_tables(db: sqlite3.Connection) -> None:
    """Let an earlier format be read as it is: the tables that it lacks are empty and temporary."""
    present = {name for (name,) in db.execute("SELECT name FROM sqlite_master")}
    for name, columns in re.findall(r"CREATE TABLE (\w+)([^;]*)", _TABLES):
        if name not in present:
            db.execute(f"CREATE TEMP TABLE {name} {columns}")


def _run(db: sqlite3.Connection, script: str) -> None:
    # `executescript` would commit the caller's transaction.
    for statement in script.split(";"):
        db.execute(statement)
