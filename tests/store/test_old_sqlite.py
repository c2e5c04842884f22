"""A SQLite that lacks what linkgraph needs is named, with what to do."""

import sqlite3
from contextlib import closing

import pytest

from linkgraph.errors import LinkgraphError
from linkgraph.store.database import open_database


def test_an_old_version_is_refused_before_any_file_is_made(scripts, serve, tmp_path):
    (tmp_path / "sitecustomize.py").write_text(
        "import sqlite3; sqlite3.sqlite_version_info, sqlite3.sqlite_version = (3, 31, 1), '3.31.1'"
    )
    result = scripts.crawl(serve().url(), env={"PYTHONPATH": str(tmp_path)}, status=1)
    assert "SQLite, 3.31.1, lacks SQL that came with 3.33.0" in result.stderr
    assert not list(tmp_path.glob("spider.sqlite*"))


def test_a_build_without_json_is_named(tmp_path, monkeypatch):
    with closing(sqlite3.connect(":memory:")) as db:
        db.create_function("json", 1, lambda text: 1 / 0)
        monkeypatch.setattr(sqlite3, "connect", lambda name: db)
        with pytest.raises(LinkgraphError, match="lacks JSON"), open_database(tmp_path / "new"):
            pass


def test_a_build_without_fts5_is_named(tmp_path):
    with (
        pytest.raises(LinkgraphError, match="lacks the FTS5"),
        open_database(tmp_path / "new", create=True) as db,
    ):
        try:
            db.execute("CREATE VIRTUAL TABLE Search USING absent(text)")
        except sqlite3.OperationalError as error:
            error.args = (str(error).replace("absent", "fts5"),)
            raise
