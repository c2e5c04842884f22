"""What lands beside spider.js, and what is never replaced."""

import re
import shutil

import pytest

from harness import ROOT
from linkgraph.errors import LinkgraphError
from linkgraph.export import map_files, replacing


def test_every_file_that_the_page_loads_is_beside_it(example):
    page = (example.folder / "force.html").read_text("utf-8")
    loaded = set(re.findall(r'(?:src|href)="([\w/-]+\.\w+)"', page))
    assert all((example.folder / name).is_file() for name in loaded)
    own = {f"linkgraph-viewer/{file.name}" for file in (ROOT / "linkgraph/viewer").glob("*.*")}
    assert loaded == own | {"spider.js", "linkgraph-viewer/d3.js"}


@pytest.mark.parametrize("line_end", ["\n", "\r\n"])
def test_an_unedited_page_from_an_older_version_is_updated(tmp_path, monkeypatch, line_end):
    page = tmp_path / "force.html"
    with monkeypatch.context() as older:
        older.setattr(map_files, "_template", lambda: "<!-- old -->\n<p>An older page</p>\n")
        map_files.write_beside(tmp_path, "")
    page.write_text(page.read_text("utf-8"), "utf-8", newline=line_end)
    assert map_files.write_beside(tmp_path, "")
    assert page.read_text("utf-8").startswith((ROOT / "force.html").read_text("utf-8"))


@pytest.mark.parametrize(
    "edit",
    [
        lambda page: page.replace(b"Site map", b"My map"),
        lambda page: page + b"<p>Mine</p>",
        lambda page: b"<p>Caf\xe9</p>",
        lambda page: b"",
    ],
)
def test_an_edited_or_foreign_page_is_left_alone(example, scripts, edit):
    page = scripts.folder / "force.html"
    content = edit((example.folder / "force.html").read_bytes())
    page.write_bytes(content)
    assert "left as it is" in scripts.run("spjson", "--db", example.db).stderr
    assert (scripts.folder / "spider.js").exists()
    scripts.run("spjson", "--db", example.db, "--html", "force.html", status=2)
    assert page.read_bytes() == content


def test_the_page_of_a_clone_is_not_touched(example, scripts):
    shutil.copy(ROOT / "force.html", scripts.folder)
    assert scripts.run("spjson", "--db", example.db).stderr == ""
    assert (scripts.folder / "force.html").read_bytes() == (ROOT / "force.html").read_bytes()


def test_an_interrupted_write_leaves_the_old_file_and_no_other(tmp_path):
    target = tmp_path / "spider.js"
    target.write_text("old")
    with pytest.raises(KeyboardInterrupt), replacing(target) as file:
        file.write("half")
        raise KeyboardInterrupt
    assert [(each.name, each.read_text()) for each in tmp_path.iterdir()] == [("spider.js", "old")]


def test_a_replaced_file_keeps_its_permissions(tmp_path):
    target = tmp_path / "spider.js"
    target.touch(0o600)
    mode = target.stat().st_mode
    with replacing(target) as file:
        file.write("new")
    assert (target.read_text(), target.stat().st_mode) == ("new", mode)


def test_a_folder_in_the_way_is_explained(tmp_path):
    with pytest.raises(LinkgraphError, match="Cannot write"), replacing(tmp_path):
        pass
