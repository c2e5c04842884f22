"""A page's facts are read once, kept, and never out of date."""

import shutil
import sqlite3
from collections import Counter
from contextlib import closing

import pytest
from asking import COFFEE, ask

import linkgraph
from harness import page, path_of
from linkgraph.web import page as reader
from linkgraph.web.page.outline import Outline
from linkgraph.web.page.reading import read_page

QUESTIONS = [
    lambda crawl: crawl.neighbours("beans"),
    lambda crawl: crawl.path("/", "cold-brew"),
    lambda crawl: crawl.audit().findings,
    lambda crawl: crawl.hits(content=True),
    lambda crawl: crawl.search("espresso"),
    lambda crawl: crawl.suggest("cold-brew"),
    lambda crawl: crawl.suggest(),
]
PAGES = sum(isinstance(route, str) for route in COFFEE.values())


@pytest.fixture
def parsed(monkeypatch):
    """How often this process has parsed each page's bytes."""
    counts, parse = Counter(), reader.turbohtml.parse

    def counting(body, **options):
        counts[body] += 1
        return parse(body, **options)

    monkeypatch.setattr(reader.turbohtml, "parse", counting)
    return counts


def answers(path, **options):
    with linkgraph.StoredCrawl(path, **options) as crawl:
        return [question(crawl) for question in QUESTIONS]


def test_no_page_is_parsed_twice_in_one_run_or_across_runs(coffee, parsed):
    shutil.copy(coffee.db, coffee.folder / "old.sqlite")
    coffee.run("sprank", "--content")
    for _ in range(2):
        coffee.run("spaudit", "--baseline", "old.sqlite")
        coffee.run("spquery", "diff", "old.sqlite")
        coffee.run("spjson")
        answers(coffee.db)
        coffee.sql("REPLACE INTO Settings (name, value) VALUES ('revision', 99)")  # as a crawl does
    assert list(parsed.values()) == [1] * PAGES


def test_a_question_about_a_few_pages_reads_only_those(coffee, parsed):
    coffee.run("spaudit", "--only", "broken-anchor,noindex,duplicate-title")
    assert not parsed
    ask(coffee, "path", "/", "beans")
    assert parsed.total() == 1
    ask(coffee, "page", "cold-brew")
    assert parsed.total() == 3 == len(coffee.sql("SELECT page_id FROM Texts"))


@pytest.mark.parametrize(
    "loss", ["DELETE FROM Facts", "UPDATE Facts SET version = 0, outline = ''"]
)
def test_pages_without_a_current_outline_get_the_one_that_a_visit_makes(coffee, parsed, loss):
    expected, outlines = answers(coffee.db), coffee.sql("SELECT * FROM Facts")
    coffee.sql(loss)
    parsed.clear()
    assert answers(coffee.db) == answers(coffee.db) == expected
    assert list(parsed.values()) == [1] * PAGES
    assert coffee.sql("SELECT * FROM Facts") == outlines


def test_a_read_only_file_keeps_its_facts_for_the_run_and_is_not_changed(coffee, parsed):
    before = coffee.db.read_bytes()
    found = answers(coffee.db, read_only=True)
    assert list(parsed.values()) == [1] * PAGES
    assert coffee.db.read_bytes() == before
    assert found == answers(coffee.db)


def test_a_file_for_comparison_borrows_facts_and_is_not_changed(coffee, parsed):
    coffee.run("sprank", "--content")
    old = shutil.copy(coffee.db, coffee.folder / "old.sqlite")
    with closing(sqlite3.connect(old)) as db:
        db.executescript("DROP TABLE Facts; DROP TABLE Texts; PRAGMA user_version = 1")
    before = old.read_bytes()
    parsed.clear()
    assert "No new faults" in coffee.run("spaudit", "--baseline", old).stderr
    assert ask(coffee, "diff", old) == []
    assert not parsed
    assert old.read_bytes() == before


def test_an_answer_does_not_wait_for_another_writer(coffee):
    with closing(sqlite3.connect(coffee.db)) as other:
        other.execute("BEGIN IMMEDIATE")
        assert ask(coffee, "path", "/", "beans")[1]["anchor_text"] == "choosing beans"


def test_ctrl_c_while_facts_are_saved_is_not_lost(coffee):
    with linkgraph.open_crawl(coffee.db) as crawl:
        crawl.db.set_trace_callback(
            lambda sql: "REPLACE INTO Texts" in sql and crawl.db.interrupt()
        )
        with pytest.raises(KeyboardInterrupt):
            crawl.neighbours("beans")
        crawl.db.set_trace_callback(None)
        assert crawl.neighbours("beans").links_in


def test_facts_follow_a_page_that_changes_while_it_is_being_read(scripts, serve):
    site = serve({"/": '<a href="/a">Before</a><a href="/a#x"></a>', "/a": page()})
    scripts.crawl(site.url())
    scripts.sql("DELETE FROM Facts")
    site.routes = {"/": '<a href="/a">After</a><a href="/a#x"></a>', "/a": '<p id="x">'}

    class RefreshMeanwhile(linkgraph.Progress):
        def task(self, description, total=None):
            if description == "Reading pages" and len(site.paths) == 2:
                scripts.crawl("--refresh")
            return super().task(description, total)

    with linkgraph.open_crawl(scripts.db, progress=RefreshMeanwhile()) as crawl:
        assert [path_of(each.url) for each in crawl.audit(only="faults").findings] == ["/a#x"]
        assert crawl.audit(only="faults").findings == []
        assert crawl.path("/", "/a")[1].anchor_text == "After"


def test_damaged_facts_are_named(coffee):
    coffee.sql("UPDATE Facts SET outline = x'0102'")
    assert "DELETE FROM Facts" in coffee.run("spaudit", status=1).stderr


def test_an_outline():
    html = """<base href="/docs/"><link rel="Canonical" href="a"><link rel=stylesheet href=s.css>
        <link rel=next href=n><meta name=robots content=noindex><script src=/j.js></script>
        <h1 id=top>Title</h1><a name=old href="b#é">b</a><a href="b#two"></a><a href="c">c</a>
        <img src="data:,x" srcset="1,5.png 1x,2.png, 3.png 3x"><video src=v.mp4></video>"""
    url = "http://a.test/page"
    reading = read_page(url, html.encode(), "text/html; charset=utf-8", with_outline=True)
    outline = Outline.unpack(reading.outline, url, "nofollow")
    assert outline.ids == ["top", "old"]
    assert outline.fragments() == [("http://a.test/docs/b", ["%C3%A9", "two"])]
    assert outline.canonical == "http://a.test/docs/a"
    assert outline.noindex and outline.nofollow and outline.has_scripts and not outline.is_shell
    assert sorted(map(path_of, outline.assets)) == [
        *(f"/docs/{name}" for name in ("1,5.png", "2.png", "3.png", "s.css", "v.mp4")),
        "/j.js",
    ]
