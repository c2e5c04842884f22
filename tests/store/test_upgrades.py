"""Files that the release with format 1 wrote: upgraded, crawled on, and read without a change."""

import os
import sqlite3
import subprocess
import sys
import zipfile
from contextlib import closing

import pytest
from released_files import ACTION, ARCHIVE, ORIGIN, STARS, routes

from harness import ROOT, Scripts
from linkgraph.store.database import connect, open_database, path_of, read_setting
from linkgraph.store.schema import FORMAT_VERSION, format_of
from random_sites import assert_consistent

KINDS = ["finished", "partial", "mid-refresh", "cached", "course"]


def unpack(kind, folder):
    scripts = Scripts(folder)
    with zipfile.ZipFile(ARCHIVE) as archive:
        for name in archive.namelist():
            if name.startswith(f"{kind}/"):
                (folder / name.partition("/")[2]).write_bytes(archive.read(name))
    return scripts


def rows_of(db):
    """Every row, by table. The rowids of Html count too: they mark the course's pages."""
    tables = db.execute("SELECT name FROM sqlite_master WHERE type = 'table'").fetchall()
    rows = {name: db.execute(f"SELECT * FROM {name}").fetchall() for (name,) in tables}
    return rows | {"Html": db.execute("SELECT rowid, * FROM Html").fetchall()}


def released_rows(kind, tmp_path):
    with closing(sqlite3.connect(unpack(kind, tmp_path / "released").db)) as db:
        assert format_of(db) == 1
        return rows_of(db)


def schema_of(db):
    rows = db.execute("SELECT name, sql FROM sqlite_master WHERE name NOT LIKE 'Search%'")
    pragmas = ("user_version", "application_id", "journal_mode")
    return (
        {name: sql and sql.split() for name, sql in rows},
        [db.execute(f"PRAGMA {name}").fetchone() for name in pragmas],
    )


def files_in(folder):
    """The -shm file is only an index of the log, and any reader may build it again."""
    return {each.name: each.name.endswith("-shm") or each.read_bytes() for each in folder.iterdir()}


def python(code, folder):
    """Start a program that has `open_database`, `exclusive` and `path`."""
    start = "from linkgraph.store.database import *; path = Path('spider.sqlite')\n"
    return subprocess.Popen(
        [sys.executable, "-c", start + code],
        cwd=folder,
        env=os.environ | {"PYTHONPATH": str(ROOT)},
        stdin=subprocess.PIPE,
        stdout=subprocess.PIPE,
    )


@pytest.mark.parametrize("kind", KINDS)
def test_every_row_survives_and_the_schema_is_that_of_a_new_file(tmp_path, kind):
    expected = released_rows(kind, tmp_path)
    assert (expected.pop("ContentLinks", None) is not None) == (kind == "cached")
    assert bool(expected["Stale"]) == (kind == "mid-refresh")
    expected["Settings"].append(("rejudge", "true"))
    scripts = unpack(kind, tmp_path / "upgraded")
    with open_database(scripts.db) as db, open_database(tmp_path / "new", create=True) as new:
        assert rows_of(db) == expected | {
            name: [] for name in ("Facts", "Variants", "Barren", "Checks", "Fragments")
        }
        assert schema_of(db) == schema_of(new)
        assert format_of(db) == FORMAT_VERSION
    assert list(scripts.folder.iterdir()) == [scripts.db]
    assert_consistent(scripts)


@pytest.mark.parametrize("last_words", ["DROP TABLE", "REPLACE", "user_version =", "COMMIT"])
def test_a_kill_during_the_upgrade_leaves_format_1_whole(tmp_path, last_words):
    scripts = unpack("cached", tmp_path / "killed")
    code = f"""
def connect_and_pause(*arguments, connect=sqlite3.connect, **options):
    db = connect(*arguments, **options)
    db.set_trace_callback(lambda sql: {last_words!r} in sql and input("paused\\n"))
    return db
sqlite3.connect = connect_and_pause
open_database().__enter__()"""
    with python(code, scripts.folder) as upgrade:
        assert upgrade.stdout.readline().strip() == b"paused"
        upgrade.kill()
    with closing(sqlite3.connect(scripts.db)) as db:
        assert (format_of(db), rows_of(db)) == (1, released_rows("cached", tmp_path))
    with open_database(scripts.db) as db:
        assert format_of(db) == FORMAT_VERSION
    assert list(scripts.folder.iterdir()) == [scripts.db]


def test_programs_that_start_together_upgrade_it_once(tmp_path):
    unpack("cached", tmp_path)
    code = """
from contextlib import nullcontext
progress = Progress()
progress.note = print
input("ready\\n")
with {lock}, open_database(path, progress) as db:
    print(db.execute("SELECT count(*) FROM Facts").fetchone())"""
    locks = ["exclusive(path, 'spider')", *["nullcontext()"] * 3]
    programs = [python(code.format(lock=lock), tmp_path) for lock in locks]
    for program in programs:
        program.stdout.readline()
    for program in programs:
        program.stdin.write(b"\n")
        program.stdin.flush()
    outputs = [program.communicate(timeout=60)[0] for program in programs]
    assert [output.split()[-1] for output in outputs] == [b"(0,)"] * 4
    assert sum(b"Upgraded" in output for output in outputs) == 1


def test_the_upgrade_waits_for_the_end_of_a_released_spiders_crawl(tmp_path):
    scripts = unpack("partial", tmp_path)
    with python("with exclusive(path, 'spider'): input('crawling\\n')", tmp_path) as spider:
        spider.stdout.readline()
        scripts.run("sprank", "--content")
        assert scripts.pages("new_rank")["/"] != 1
        assert scripts.sql("PRAGMA user_version") == [(1,)]
        assert not scripts.sql("SELECT 1 FROM sqlite_master WHERE name = 'Facts'")
        spider.communicate(b"\n")
    assert "Upgraded" in scripts.run("spreset").stderr


@pytest.mark.parametrize("kind", ["partial", "course"])
def test_a_crawl_goes_on_where_the_release_left_it(tmp_path, serve, kind):
    scripts, proxy = unpack(kind, tmp_path), serve(routes())
    had = {path for path, state in scripts.pages().items() if state == "fetched"}
    scripts.crawl(input="\n100\n", env={"HTTP_PROXY": proxy.origin})
    asked = [url.removeprefix(ORIGIN) for url in proxy.paths]
    assert len(asked) == len(set(asked) - had)
    assert ACTION not in asked
    assert {scripts.pages()[path] for path in ("/", "/about", *STARS)} == {"fetched"}
    assert_consistent(scripts)


@pytest.mark.parametrize("kind", ["mid-refresh", "cached"])
def test_a_refresh_goes_on_and_the_caches_follow_it(tmp_path, serve, kind):
    scripts, proxy = unpack(kind, tmp_path), serve(routes(edition=2))
    scripts.crawl("--refresh", env={"HTTP_PROXY": proxy.origin})
    asked = [url.removeprefix(ORIGIN) for url in proxy.paths]
    visited, stale = set(asked) & set(STARS), {STARS[7]} if kind == "mid-refresh" else set(STARS)
    assert stale <= visited
    assert len(visited - stale) <= 3  # witnesses
    assert {source for source, target in scripts.links() if target == "/about"} == {*STARS[1::2]}
    assert scripts.run("spquery", "search", "nova", "--format", "csv").stdout.count("/star/") == 6
    assert scripts.sql("SELECT * FROM Stale") == []
    assert_consistent(scripts)


def assert_read_only(db):
    assert db.execute("SELECT * FROM Facts").fetchall() == []
    db.execute("CREATE TEMP TABLE Mine AS SELECT id FROM Pages")
    with pytest.raises(sqlite3.OperationalError) as refusal:
        db.execute("DELETE FROM Links")
    assert refusal.value.sqlite_errorname == "SQLITE_READONLY"


@pytest.mark.parametrize(
    ("kind", "removed"), [*((kind, "") for kind in KINDS), ("mid-refresh", "spider.sqlite-shm")]
)
def test_a_file_for_comparison_is_read_whole_and_never_changed(tmp_path, kind, removed):
    scripts = unpack(kind, tmp_path / "compared")
    if removed:
        (scripts.folder / removed).unlink()
    before = files_in(scripts.folder)
    with open_database(scripts.db, read_only=True) as db:
        assert rows_of(db) == released_rows(kind, tmp_path)
        assert read_setting(db, "rejudge") is None
        assert_read_only(db)
        with closing(connect(path_of(db))) as second:  # as readers open, for another thread
            assert rows_of(second) == rows_of(db)
        db.execute("INSERT INTO Facts (page_id, version, outline) VALUES (1, 1, '')")
    assert files_in(scripts.folder) == before


def test_a_file_for_comparison_may_be_in_use(tmp_path):
    scripts = unpack("finished", tmp_path)
    with open_database(scripts.db, read_only=True) as db:
        assert db.execute("SELECT count(*) FROM Webs").fetchone() == (1,)
        with open_database(scripts.db) as writer:
            writer.execute("DELETE FROM Webs")
        assert db.execute("SELECT count(*) FROM Webs").fetchone() == (0,)


def obey_file_permissions():
    """Root may write anywhere, unless it gives that up."""
    if os.geteuid() == 0:
        import ctypes

        drop_from_bounding_set, override_permissions = 24, 1
        assert ctypes.CDLL(None).prctl(drop_from_bounding_set, override_permissions, 0, 0, 0) == 0


@pytest.mark.skipif(sys.platform != "linux", reason="drops a Linux capability")
@pytest.mark.parametrize(("kind", "locked"), [("cached", "spider.sqlite"), ("mid-refresh", "")])
def test_a_file_that_cannot_be_written_answers_queries(tmp_path, kind, locked):
    scripts = unpack(kind, tmp_path)
    before = files_in(tmp_path)
    as_user = {"preexec_fn": obey_file_permissions}
    (tmp_path / locked).chmod(0o555)
    try:
        found = scripts.run("spquery", "search", "steady", "--format", "csv", **as_user).stdout
        audit = scripts.run("spaudit", status=1, **as_user).stdout
        assert "read-only" in scripts.run("spreset", status=1, **as_user).stderr
    finally:
        (tmp_path / locked).chmod(0o755)
    assert "Étoile 0 星" in found
    assert f"{ORIGIN}/missing" in audit
    assert files_in(tmp_path) == before
