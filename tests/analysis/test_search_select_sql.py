import _sqlite3
import csv
import ctypes
import io
from contextlib import contextmanager

import pytest
from asking import ask, column
from hypothesis import given
from hypothesis import strategies as st

import linkgraph
from harness import Reply, page


def found(scripts, *words):
    return column(ask(scripts, "search", *words), "url")


def test_search(coffee):
    rows = ask(coffee, "search", "espresso")
    assert column(rows, "url") == ["/guides/espresso.html", "/"]
    assert rows[0]["title"] == "Espresso | Bean There"
    assert rows[0]["score"] == 1 > rows[1]["score"] > 0
    assert "Try espresso or a shop." in rows[1]["snippet"]
    espresso = ["/guides/espresso.html"]
    for words in (["CAFE", "baristas"], ['"needs pressure"'], ["bari*"], ["咖啡"], ["-barista"]):
        assert found(coffee, *words) == espresso
    assert found(coffee, "C++") == ["/guides/cold-brew.html"]
    assert found(coffee, '"pressure needs"') == found(coffee, "Leith") == found(coffee, '"*') == []
    assert "No page has 'tea'" in coffee.run("spquery", "search", "espresso", "tea").stderr


def test_any_text_is_a_query(coffee):
    pieces = st.sampled_from([*'"*^:(){}+-,\0\udc80 ', "AND", "NOT", "NEAR", "body:", "beans"])
    with linkgraph.open_crawl(coffee.db) as crawl:

        @given(st.lists(pieces | st.text(max_size=3), max_size=8).map("".join))
        def check(text):
            total, hits, _ = crawl.search(text, limit=None)
            assert total == len(hits)

        check()


def test_rank_decides_between_equal_texts(scripts, serve):
    twins = {name: page(title=name, body="<p>otters swim") for name in ("/a", "/b")}
    scripts.crawl(serve(twins | {"/": page("/a", "/b", "/c"), "/c": page("/b")}).url())
    scripts.run("sprank")
    assert found(scripts, "otters") == ["/b", "/a"]
    scripts.run("sprank", "--from", "/a")
    assert found(scripts, "otters") == ["/a", "/b"]


def test_the_page_that_a_search_names_comes_first(scripts, serve):
    routes = {"/": page("/otter", body="<p>otter " * 50), "/otter": page("/", title="Otter")}
    scripts.crawl(serve(routes).url())
    scripts.run("sprank", "--from", "/")
    assert found(scripts, "otter") == ["/otter", "/"]


def test_the_index_keeps_up_with_the_crawl(scripts, serve):
    site = serve({"/": page("/a", body="otter "), "/a": page("/b", body="otter "), "/b": "otter"})
    scripts.crawl(site.url(), "--pages", 1)
    assert found(scripts, "otter") == ["/"]
    scripts.crawl("--pages", 3)
    assert len(found(scripts, "otter")) == 3
    site.routes |= {"/a": page("/b", body="badger "), "/b": Reply(status=410)}
    scripts.crawl("--refresh")
    assert (found(scripts, "otter"), found(scripts, "badger")) == (["/"], ["/a"])
    scripts.sql("DROP TABLE Search")
    assert found(scripts, "badger") == ["/a"]


def test_a_read_only_database_can_be_searched(coffee):
    before = coffee.db.read_bytes()
    with linkgraph.StoredCrawl(coffee.db, read_only=True) as crawl:
        assert crawl.search("barista").total == 1
    assert coffee.db.read_bytes() == before


@contextmanager
def sqlite_without_fts5():
    """SQLite runs this hook on each new connection, and it takes the module away."""
    library = ctypes.CDLL(getattr(_sqlite3, "__file__", None))
    if not hasattr(library, "sqlite3_auto_extension"):
        pytest.skip("this Python hides SQLite's C interface")

    @ctypes.CFUNCTYPE(ctypes.c_int, *[ctypes.c_void_p] * 3)
    def remove_fts5(db, *_):
        return library.sqlite3_create_module(ctypes.c_void_p(db), b"fts5", None, None)

    library.sqlite3_auto_extension(remove_fts5)
    try:
        yield
    finally:
        library.sqlite3_cancel_auto_extension(remove_fts5)


@pytest.mark.parametrize("indexed", [False, True])
def test_only_search_needs_fts5(coffee, indexed):
    if indexed:
        found(coffee, "barista")
    with sqlite_without_fts5():
        assert "lacks the FTS5" in coffee.run("spquery", "search", "barista", status=1).stderr
        assert ask(coffee, "suggest")
        assert ask(coffee, "page", "beans")[1]["anchor_text"]
        coffee.run("sprank", "--content")
        coffee.run("spquery", "explain", "beans")
        coffee.run("spjson")
        assert "our cold brew tips" in coffee.run("spaudit", status=1).stdout


def test_many_pages_are_read_on_several_cores(scripts, monkeypatch):
    monkeypatch.setattr("linkgraph.store.reading._WORTH_PROCESSES_SECONDS", 0)
    (site := scripts.folder / "site").mkdir()
    (site / "index.html").write_text(page())
    for number in range(300):
        (site / f"{number}.html").write_text(f"<p>page <b>word{number}</b>")
    scripts.crawl(site)
    assert sorted(column(ask(scripts, "select", "b"), "value")) == sorted(
        f"word{number}" for number in range(300)
    )
    assert len(found(scripts, "word*", "--all")) == 300
    assert len(ask(scripts, "select", "b", "--limit", 3)) == 3


def test_text_is_read_as_it_is_shown(scripts, serve):
    body = """<p><b>Un</b>broken<br>line<table><td>left<td>right</table><script>hidden()</script>
        <svg><style>.hidden{}</style></svg><style>.hidden{}</style><p>last"""
    scripts.crawl(serve({"/": page(body=body)}).url())
    assert ask(scripts, "search", "unbroken")[0]["snippet"] == "Unbroken line left right last"


def test_select(scripts, serve):
    html = '<ul><li class="a b">caf\xe9<br>noir<li>two <a href="/x">x</a><li><a>y</a></ul>'
    reply = Reply(html.encode("cp1252"), headers={"Content-Type": "text/html; charset=latin1"})
    scripts.crawl(serve({"/": reply}).url())
    for arguments, values in {
        ("ul > li",): ["café noir", "two x", "y"],
        ("li.a + li",): ["two x"],
        ("li:nth-child(3)",): ["y"],
        ('li:-soup-contains("two")',): ["two x"],
        ("a", "--attr", "HREF"): ["/x"],
        ("li", "--attr", "class"): ["a b"],
        ("table",): [],
    }.items():
        assert ask(scripts, "select", *arguments) == [{"url": "/", "value": v} for v in values]
    for css in ("a[", "a::text", "", "@media"):
        assert "not a CSS selector" in scripts.run("spquery", "select", css, status=2).stderr


def test_sql(coffee):
    query = "SELECT a.id, b.id, x'00ff' AS b, 1e999 AS big FROM Pages a, Pages b LIMIT 1;"
    assert [*ask(coffee, "sql", query)[0].items()][1:] == [
        ("id_2", ask(coffee, "sql", query)[0]["id"]),
        ("b", "00ff"),
        ("big", None),
    ]
    assert "url" in column(ask(coffee, "sql", "PRAGMA table_info(Pages)"), "name")
    found(coffee, "barista")
    assert len(ask(coffee, "sql", "SELECT title FROM Search('barista'), json_each('[1]')")) == 1
    assert "Pages(id, url" in coffee.run("spquery", "sql", "SELECT x FROM y", status=1).stderr
    coffee.run("spquery", "sql", " ", status=2)


@pytest.mark.parametrize(
    "query",
    [
        "DELETE FROM Pages",
        "WITH x AS (SELECT 1) UPDATE Pages SET title = '' RETURNING id",
        "SELECT 1; DROP TABLE Links",
        "CREATE TEMP TABLE t (a)",
        "UPDATE sqlite_master SET sql = ''",
        "ATTACH 'new.sqlite' AS new",
        "VACUUM INTO 'new.sqlite'",
        "VACUUM",
        "PRAGMA user_version = 7",
        "PRAGMA journal_mode(DELETE)",
        "PRAGMA query_only = OFF",
        "SELECT * FROM pragma_optimize",
        "BEGIN EXCLUSIVE",
        "ANALYZE",
    ],
)
def test_sql_changes_nothing(coffee, query):
    before = coffee.db.read_bytes()
    coffee.run("spquery", "sql", query, status=1)
    assert coffee.db.read_bytes() == before
    assert list(coffee.folder.iterdir()) == [coffee.db]


def test_a_sites_text_stays_text(scripts, serve):
    text = "=1+2,\x1b[31m\x9b\u202e"
    scripts.crawl(serve({"/": page(body=f"<p>{text}")}).url())
    assert ask(scripts, "select", "p")[0]["value"] == text
    for form in ("table", "json", "csv"):
        output = scripts.run("spquery", "select", "p", "--format", form).stdout
        assert output.replace("\n", "").isprintable()
    assert next(csv.DictReader(io.StringIO(output)))["value"].startswith("'=1+2,")
    assert scripts.run("spquery", "sql", "SELECT -1 n", "--format", "csv").stdout == "n\n-1\n"
