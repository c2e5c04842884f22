"""Databases from the Python for Everybody course."""

import ast
import json
import os
import sqlite3
import subprocess
import sys
from compression import zstd
from contextlib import closing

import pytest

from harness import page, redirect
from linkgraph.store.database import open_database, path_of
from random_sites import assert_consistent

HOME = page("/docs/", "/next", title="Café")
COURSE_TABLES = """
    CREATE TABLE Pages (id INTEGER PRIMARY KEY, url TEXT UNIQUE, html TEXT,
                        error INTEGER, old_rank REAL, new_rank REAL);
    CREATE TABLE Links (from_id INTEGER, to_id INTEGER);
    CREATE TABLE Webs (url TEXT UNIQUE);"""


@pytest.fixture
def site(scripts, serve):
    site = serve({"/": HOME, "/docs": page(), "/docs/": page("/"), "/next": page("/", "/docs/")})
    pages = [
        (1, site.origin, HOME.encode(), None, 1.0, 1.5),
        (3, site.url("/docs"), page("/", title="Текст"), None, 1.0, 0.5),
        (4, site.url("/next"), None, None, None, 1.0),
        (5, site.url("/image"), None, -1, None, 1.0),
        (7, site.url("/missing"), None, 404, None, 1.0),
        (8, site.url("/%6Eext"), None, None, None, None),
        (9, "http://[oops", None, None, None, 1.0),
    ]
    with closing(sqlite3.connect(scripts.db)) as db, db:
        db.executescript(COURSE_TABLES)
        db.executemany("INSERT INTO Pages VALUES (?, ?, ?, ?, ?, ?)", pages)
        links = [(1, 1), (1, 2), (1, 3), (1, 3), (1, 4), (1, 7), (2, 1), (3, 1), (3, 8)]
        db.executemany("INSERT INTO Links VALUES (?, ?)", links)
        db.execute("INSERT INTO Webs VALUES (?)", (site.origin,))
    return site


def test_ids_ranks_and_html_survive_and_the_original_is_kept(scripts, site):
    original = scripts.db.read_bytes()
    (scripts.folder / "spider.original.sqlite").write_text("someone else's")
    result = scripts.run("spdump")
    assert "Upgraded" in result.stderr
    assert "spider.original-2.sqlite" in result.stderr
    assert (scripts.folder / "spider.original-2.sqlite").read_bytes() == original
    assert len(list(scripts.folder.iterdir())) == 3
    assert list(map(ast.literal_eval, result.stdout.splitlines())) == [
        (2, None, 1.0, 4, site.url("/next")),
        (1, 1.0, 1.5, 1, site.url()),
        (1, 1.0, 0.5, 3, site.url("/docs")),
        (1, None, 1.0, 7, site.url("/missing")),
    ]
    assert scripts.sql("SELECT id, state, status, title FROM Pages ORDER BY id") == [
        (1, "fetched", 200, "Café"),
        (3, "fetched", 200, "Текст"),
        (4, "queued", None, None),
        (5, "error", None, None),
        (7, "error", 404, None),
        (8, "redirect", None, None),
        (9, "error", None, None),
    ]
    assert zstd.decompress(scripts.sql("SELECT zstd FROM Html")[0][0]) == HOME.encode()
    assert_consistent(scripts)
    assert "Upgraded" not in scripts.run("spdump").stderr


def test_the_crawl_goes_on_without_refetching_a_page_that_lost_its_slash(scripts, site):
    scripts.crawl(input="\n10\n")
    assert site.paths == ["/next"]
    assert scripts.sql("SELECT to_id FROM Links WHERE from_id = 4") == [(1,), (3,)]
    assert scripts.sql("SELECT url FROM Pages WHERE id = 3") == [(site.url("/docs/"),)]


@pytest.mark.parametrize("seed", range(4))
def test_a_refresh_counts_a_page_that_lost_its_slash_once(scripts, serve, seed):
    pages = {"/": page("/s1/", "/s2/", "/s3/")}
    pages |= {f"/s{n}/": page("/", "/s3/", title=f"Part {n}") for n in (1, 2, 3)}
    site = serve(pages | {f"/s{n}": redirect(f"/s{n}/", 301) for n in (1, 2, 3)})
    rows = [(site.url(path).rstrip("/"), html.encode()) for path, html in pages.items()]
    with closing(sqlite3.connect(scripts.db)) as db, db:
        db.executescript(COURSE_TABLES)
        db.executemany("INSERT INTO Pages (url, html, new_rank) VALUES (?, ?, 1.0)", rows)
        db.execute("INSERT INTO Webs VALUES (?)", (site.origin,))
    notes = scripts.crawl("--refresh", "--seed", seed, "--per-host", 1 + seed % 2).stderr
    assert "0 changed, 4 unchanged, 0 new, 0 gone" in notes
    assert scripts.pages() == dict.fromkeys(pages, "fetched")
    assert_consistent(scripts)


def test_scripts_that_start_together_upgrade_it_once(scripts, site):
    running = [scripts.start(script) for script in ("spdump", "spreset", "spdump")]
    notes = [process.communicate(timeout=60)[1] for process in running]
    assert [process.returncode for process in running] == [0, 0, 0]
    assert sum("Upgraded" in note for note in notes) == 1


@pytest.mark.skipif(os.name != "posix", reason="needs a file size limit")
def test_an_upgrade_that_fails_changes_nothing(scripts, site):
    def limit_file_size():
        import resource

        resource.setrlimit(resource.RLIMIT_FSIZE, (20_000, 20_000))

    original = scripts.db.read_bytes()
    assert "disk is full" in scripts.run("spdump", preexec_fn=limit_file_size, status=1).stderr
    assert [path.read_bytes() for path in scripts.folder.iterdir()] == [original]


@pytest.mark.skipif(os.name != "nt", reason="only Windows refuses to replace an open file")
def test_a_file_that_is_open_elsewhere_is_left_alone(scripts, site):
    with scripts.db.open("rb"):
        assert "has it open" in scripts.run("spdump", status=1).stderr
    assert list(scripts.folder.iterdir()) == [scripts.db]


def test_odd_rows_never_trip_a_later_crawl(scripts, site):
    odd = [
        (10, site.origin + "?utm_source=x", HOME, None),
        (11, "http://[worse", None, -1),
        (12, site.url("/é"), page(title="Kept"), None),
        (13, site.url("/%C3%A9"), None, None),
    ]
    for row in odd:
        scripts.sql("INSERT INTO Pages VALUES (?, ?, ?, ?, NULL, 1)", *row)
    scripts.sql("INSERT INTO Links VALUES (4, 1)")  # its HTML was cleared, to have it fetched again
    site.routes["/%C3%A9"] = page(title="Kept")
    scripts.crawl("--refresh", "--retry-errors")
    assert scripts.sql("SELECT id, title FROM Pages WHERE url = ?", site.url("/%C3%A9")) == [
        (12, "Kept")
    ]
    assert "queued" not in dict(scripts.sql("SELECT id, state FROM Pages")).values()
    assert_consistent(scripts)


def test_a_link_whose_slash_the_course_cut_keeps_its_text_and_its_rank(scripts, site):
    rows = json.loads(scripts.run("spquery", "page", "3", "--format", "json").stdout)
    assert [row["place"] for row in rows if row["relation"] == "in"] == ["content"]
    scripts.run("sprank", "--content")
    rows = json.loads(scripts.run("spquery", "explain", "3", "--format", "json").stdout)
    assert [row["source"] for row in rows if row["kind"] == "link"] == [site.url()]


@pytest.mark.parametrize("killed", [False, True])
def test_a_file_for_comparison_is_converted_elsewhere(scripts, site, killed):
    if killed:  # in a write too large for the cache, which leaves a journal to roll back
        code = """import os, sqlite3
db = sqlite3.connect("spider.sqlite")
db.executescript("PRAGMA cache_size = 1; BEGIN; UPDATE Pages SET html = zeroblob(100000)")
os._exit(0)"""
        subprocess.run([sys.executable, "-c", code], cwd=scripts.folder, check=True)
    before = {path: path.read_bytes() for path in scripts.folder.iterdir()}
    assert len(before) == 1 + killed
    with open_database(scripts.db, read_only=True) as db:
        copy = path_of(db)
        titles = db.execute("SELECT title FROM Pages WHERE state = 'fetched' ORDER BY id")
        assert titles.fetchall() == [("Café",), ("Текст",)]
        with pytest.raises(sqlite3.OperationalError, match="readonly"):
            db.execute("DELETE FROM Links")
    assert {path: path.read_bytes() for path in scripts.folder.iterdir()} == before
    assert not copy.parent.exists()
