"""Upgrading a spider.sqlite from the Python for Everybody course.

The new database is built beside the old one and takes its name only when it is complete.
"""

import os
import shutil
import sqlite3
import time
from collections.abc import Iterator
from contextlib import contextmanager, suppress
from itertools import count
from pathlib import Path

from linkgraph.errors import LinkgraphError
from linkgraph.progress import Progress
from linkgraph.web.addresses import network_by_name
from linkgraph.web.page import compressor, digest_of, parse_html, title_of
from linkgraph.web.urls import folder_of, hostname_of, normalise

_ROWS_AT_ONCE = 500
# The course stored -1 for a page that failed to download or parse, and for any that was not HTML.
_NO_CAUSE = "not retrieved, or not HTML (the course's crawler kept no cause)"


@contextmanager
def replacing(path: Path, progress: Progress) -> Iterator[Path]:
    """Where to write the upgraded file, which then takes the place of the course's.

    The original is kept under another name. The caller holds the lock for upgrades.
    """
    real_path = path.resolve()
    draft = Path(f"{real_path}-upgrading")
    copy, original = Path(f"{real_path}-original"), _name_for_original(real_path)
    try:
        draft.unlink(missing_ok=True)
        yield draft
        shutil.copyfile(real_path, copy)
        for each in (draft, copy):
            with each.open("rb+") as file:
                os.fsync(file.fileno())
            shutil.copymode(real_path, each)
        copy.replace(original)
        _replace(real_path, draft)
    except OSError as error:
        original.unlink(missing_ok=True)
        raise LinkgraphError(
            f"Cannot upgrade {path} from the course's format: {error.strerror}. It is "
            "unchanged. Close any program that has it open, or copy it to a folder with room "
            "that you can write to."
        ) from error
    finally:
        draft.unlink(missing_ok=True)
        copy.unlink(missing_ok=True)
    progress.note(
        f"Upgraded {path} from the Python for Everybody format. The original is {original.name}."
    )


def copy_crawl(db: sqlite3.Connection, progress: Progress) -> dict[str, object]:
    """Fill a new database from the one attached as `old`, and return the settings that it needs."""
    db.text_factory = lambda data: data.decode(errors="replace")
    with progress.task("Upgrading the course's file"):
        _copy_pages(db)
        odd_ids = _respell_urls(db)
        _copy_links(db)
        _copy_webs(db)
    return {
        "course_odd_ids": odd_ids or None,
        "course_pages": _copy_html(db, progress),
        "rejudge": True,  # the course queued every link, even `?action=delete`
    }


def _copy_pages(db: sqlite3.Connection) -> None:
    db.execute(
        """INSERT OR IGNORE INTO main.Pages (id, url, state, status, error, old_rank, new_rank)
           SELECT id, coalesce(url, 'missing:' || id),
                  CASE WHEN has_html THEN 'fetched' WHEN error IS NULL THEN 'queued'
                       ELSE 'error' END,
                  CASE WHEN error > 0 THEN error WHEN has_html THEN 200 END,
                  CASE WHEN has_html THEN NULL WHEN error > 0 THEN 'HTTP ' || error
                       WHEN error IS NOT NULL THEN ? END,
                  old_rank, coalesce(new_rank, 1.0)
           FROM (SELECT id, url, error, old_rank, new_rank, typeof(html) != 'null' AS has_html
                 FROM old.Pages ORDER BY id)""",
        (_NO_CAUSE,),
    )


def _respell_urls(db: sqlite3.Connection) -> list[int]:
    """Give each URL its normal form. Of two spellings of one, the unfetched becomes a redirect.

    The result is the pages that keep an odd spelling, which must never be requested.
    """
    rows = db.execute("SELECT id, url FROM main.Pages")
    misspelt = [
        (page_id, url, normal) for page_id, url in rows if (normal := normalise(url)) != url
    ]
    rename = "UPDATE main.Pages SET url = ? WHERE id = ?"
    change = "UPDATE main.Pages SET {} WHERE id = ? AND state != 'fetched'"
    fold = change.format("state = 'redirect', error = NULL, redirect_to = ?")
    odd_ids = []
    for page_id, url, normal in misspelt:
        twin = db.execute("SELECT id FROM main.Pages WHERE url = ?", (normal,)).fetchone()
        if normal is None:
            db.execute(change.format("state = 'error', error = 'not an http(s) URL'"), (page_id,))
        elif twin is None:
            db.execute(rename, (normal, page_id))
            continue
        elif (
            not db.execute(fold, (twin[0], page_id)).rowcount
            and db.execute(fold, (page_id, twin[0])).rowcount
        ):
            # The one with the HTML takes the normal spelling.
            db.executemany(rename, [("\0", twin[0]), (normal, page_id), (url, twin[0])])
            page_id = twin[0]
        odd_ids.append(page_id)
    return odd_ids


def _copy_links(db: sqlite3.Connection) -> None:
    # A `+` hides a column from SQLite's indexes, so it scans once and does not try each pair.
    db.execute(
        """INSERT OR IGNORE INTO main.Links (from_id, to_id) SELECT from_id, to_id FROM old.Links
           WHERE from_id != to_id AND +to_id IN (SELECT id FROM main.Pages)
             AND +from_id IN (SELECT id FROM main.Pages WHERE state != 'redirect')
           ORDER BY from_id, to_id"""
    )
    db.execute(
        """UPDATE main.Pages
           SET outgoing_links = (SELECT count(*) FROM main.Links WHERE from_id = Pages.id)"""
    )


def _copy_webs(db: sqlite3.Connection) -> None:
    """A web of the course is a URL prefix. Its start is the first page that was stored under it."""
    for (written,) in db.execute("SELECT url FROM old.Webs WHERE url IS NOT NULL").fetchall():
        prefix = normalise(written)
        if prefix is None:
            continue
        query = """SELECT min(id) FROM main.Pages
                   WHERE url >= ?1 AND url < ?1 || char(127) AND state != 'redirect'"""
        (page_id,) = db.execute(query, (prefix,)).fetchone()
        if page_id is None:
            page_id = db.execute("INSERT INTO main.Pages (url) VALUES (?)", (prefix,)).lastrowid
        is_page = "?" in prefix or prefix.endswith((".html", ".htm", ".php", ".asp", ".aspx"))
        web = folder_of(prefix if is_page else prefix.removesuffix("/") + "/")
        assert page_id is not None
        db.execute("INSERT OR IGNORE INTO main.Webs (url) VALUES (?)", (web,))
        db.execute(
            "REPLACE INTO Starts (page_id, web, network) VALUES (?, ?, ?)",
            (page_id, web, network_by_name(hostname_of(web))),
        )


def _copy_html(db: sqlite3.Connection, progress: Progress) -> int:
    """Compress each page and read its title. Return how many there were."""
    (total,) = db.execute("SELECT count(*) FROM main.Pages WHERE state = 'fetched'").fetchone()
    rows = db.execute(
        """SELECT id, CAST(html AS BLOB), typeof(html) = 'blob' FROM old.Pages
           WHERE html IS NOT NULL AND id IN (SELECT id FROM main.Pages)"""
    )
    done = 0
    with progress.task("Upgrading the course's HTML", total) as task:
        while chunk := rows.fetchmany(_ROWS_AT_ONCE):
            for page_id, body, is_bytes in chunk:
                content_type = "text/html" if is_bytes else "text/html; charset=utf-8"
                db.execute(
                    "INSERT INTO Html (page_id, digest, content_type, zstd) VALUES (?, ?, ?, ?)",
                    (page_id, digest_of(body), content_type, compressor.compress(body)),
                )
                title = title_of(parse_html(body, content_type))
                db.execute("UPDATE main.Pages SET title = ? WHERE id = ?", (title, page_id))
            done += len(chunk)
            task.update(done)
    return done


def _replace(path: Path, draft: Path) -> None:
    """Windows replaces no file that is open, and another script may be looking at its format."""
    for _ in range(20):
        with suppress(PermissionError):
            draft.replace(path)
            return
        time.sleep(0.05)
    draft.replace(path)


def _name_for_original(path: Path) -> Path:
    names = (f"{path.stem}.original{f'-{n}' if n > 1 else ''}{path.suffix}" for n in count(1))
    return next(each for each in map(path.with_name, names) if not each.exists())
