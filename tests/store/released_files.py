"""The site behind format1.zip, and the script that made that archive.

The archive holds databases that the release with format 1 really wrote, a folder for each kind.
To make it again, unpack commit e549229 somewhere, install its dependencies, and run:

    PYTHONPATH=tests python tests/store/released_files.py THAT_FOLDER

A stored URL must stay valid on any port, so the site is reached through a proxy, which is itself.
"""

import sqlite3
import sys
import tempfile
import threading
import zipfile
from contextlib import closing
from pathlib import Path

import harness
from harness import Reply, Scripts, Site, page, redirect, wait_until

ARCHIVE = Path(__file__).with_name("format1.zip")
ORIGIN = "http://stars.localhost"
STARS = [f"/star/{n}" for n in range(12)]
ACTION = "/star/0?action=delete"


def routes(edition=1):
    """In the second edition the odd stars have new text, ids and links."""

    def star(n):
        changed = edition == 2 and n % 2
        word, target = ("nova", "/about") if changed else ("steady", STARS[(n + 1) % len(STARS)])
        text = f'<p id="{word}">A {word} star, much like <a href="{target}">this one</a>.</p>'
        html = page("/", "/moved", title=f"Étoile {n} 星", body=f"<main>{text}</main>")
        return lambda handler: (
            Reply(status=304)
            if handler.headers["If-None-Match"] == f'"{word}"'
            else Reply(html, headers={"ETag": f'"{word}"'})
        )

    others = ["/missing", "/chart.png", "/private", "http://elsewhere.localhost/", ACTION]
    by_path = {
        "/robots.txt": "User-agent: *\nDisallow: /private",
        "/": page(*STARS, "/star/1#steady", *others, title="Stars"),
        "/moved": redirect("/about", 301),
        "/about": page("/", title="About"),
        "/chart.png": Reply(b"\x89PNG", headers={"Content-Type": "image/png"}),
        "/missing": Reply("Not found", 404),
        ACTION: page(title="Deleted"),
    } | {path: star(n) for n, path in enumerate(STARS)}
    return {ORIGIN + path: route for path, route in by_path.items()}


def _make_all(top, site):
    env = {"HTTP_PROXY": site.origin}
    finished, partial, cached, course, killed = (
        Scripts(top / kind) for kind in ("finished", "partial", "cached", "course", "mid-refresh")
    )
    partial.crawl(ORIGIN, "--pages", 5, "--order", "breadth", env=env)
    for scripts in (finished, cached, killed):
        scripts.crawl(ORIGIN, env=env)
    finished.run("sprank")
    cached.run("sprank", "--content")
    cached.run("spquery", "search", "steady")

    with closing(sqlite3.connect(course.db)) as db, db:
        db.executescript(
            """CREATE TABLE Pages (id INTEGER PRIMARY KEY, url TEXT UNIQUE, html TEXT,
                                   error INTEGER, old_rank REAL, new_rank REAL);
               CREATE TABLE Links (from_id INTEGER, to_id INTEGER);
               CREATE TABLE Webs (url TEXT UNIQUE);
               INSERT INTO Links VALUES (1, 2), (1, 3)"""
        )
        home = page(*STARS[:2])
        pages = [(ORIGIN, home), *((ORIGIN + path, None) for path in STARS[:2])]
        db.executemany("INSERT INTO Pages (url, html, new_rank) VALUES (?, ?, 1.0)", pages)
        db.execute("INSERT INTO Webs VALUES (?)", (ORIGIN,))
    course.run("spdump")
    (course.folder / "spider.original.sqlite").unlink()

    # Kill a refresh whose server hangs half-way, so that its log is left beside it.
    second = routes(2)
    site.routes = second | {ORIGIN + STARS[7]: lambda handler: threading.Event().wait()}
    with killed.start("spider", "--refresh", env=env) as spider:
        wait_until(lambda: any("nova" in each for each in _etags(killed)))
        spider.kill()


def _etags(scripts):
    return [etag for (etag,) in scripts.sql("SELECT etag FROM Html WHERE etag IS NOT NULL")]


if __name__ == "__main__":
    harness.ROOT = Path(sys.argv[1]).resolve()
    with tempfile.TemporaryDirectory() as top, zipfile.ZipFile(ARCHIVE, "w") as archive:
        _make_all(Path(top), Site(routes()))
        for file in sorted(Path(top).glob("*/*")):
            archive.write(file, file.relative_to(top), zipfile.ZIP_DEFLATED, 9)
