import os

import networkx as nx
import pytest
from asking import ask, coffee_graph, column, pagerank

from harness import page, redirect


def stats_of(scripts):
    return {(row["section"], row["name"]): row["count"] for row in ask(scripts, "stats")}


def test_stats(coffee):
    stats, graph = stats_of(coffee), coffee_graph()
    states = {name: count for (section, name), count in stats.items() if section == "pages"}
    assert states == {"total": 9, "fetched": 6, "redirect": 1, "file": 1, "error": 1} | {
        "queued": 0,
        "blocked": 0,
    }
    assert stats["links", "in the graph"] == graph.number_of_edges()
    assert stats["links", "nofollow"] == stats["links", "rejected: off-site"] == 1
    assert stats["parts", "connected parts"] == 1
    assert stats["parts", "strongly connected parts"] == nx.number_strongly_connected_components(
        graph
    )
    assert [stats["pages by depth", name] for name in ("0", "1", "2", "unreachable")] == [
        1,
        4,
        3,
        0,
    ]
    assert [stats["pages by incoming links", n] for n in ("1", "2 to 3", "4 to 7")] == [4, 2, 2]
    assert "█" in coffee.run("spquery", "stats").stdout


def test_stats_counts_links_between_webs(scripts, serve):
    other = serve({"/b/": page("x"), "/b/x": page()})
    site = serve({"/a/": page(other.url("/b/"), other.url("/b/x")), "/c/": page()})
    scripts.crawl(site.url("/a/"), other.url("/b/"), site.url("/c/"))
    rows = scripts.run("spquery", "stats", "--format", "csv").stdout.splitlines()
    assert f"links between webs,{site.url('/a/')} -> {other.url('/b/')},2" in rows
    assert f"pages by web,{other.url('/b/')},2" in rows
    assert "parts,connected parts,2" in rows


def test_page_lists_links_both_ways_with_their_text(coffee):
    itself, *links = ask(coffee, "page", "beans")
    assert (itself["relation"], itself["depth"], itself["incoming"]) == ("page", 1, 2)
    assert itself["rank"] == pytest.approx(pagerank(coffee_graph())["/guides/beans.html"])
    assert {(r["relation"], r["url"]): (r["anchor_text"], r["place"]) for r in links} == {
        ("in", "/"): (["choosing beans"], "content"),
        ("in", "/guides/grinders.html"): (["beans"], "content"),
        ("out", "/"): (["Home"], "navigation"),
        ("out", "/privacy"): (["Privacy", "Privacy policy"], "navigation"),
        ("out", "/guides/espresso.html"): (["a short shot"], "content"),
        ("out", "/menu.pdf"): (["Our menu"], "content"),
    }


def test_page_follows_redirects_and_shows_rejected_links(coffee):
    assert ask(coffee, "page", "/old-grinders")[1]["anchor_text"] == ["burr grinder"]
    rows = {row["url"]: row for row in ask(coffee, "page", "/")}
    assert rows["https://elsewhere.test/shop"]["state"] == "off-site"
    assert "nofollow" in coffee.run("spquery", "page", "/").stdout
    assert "Links in: 5 (the first 1;" in coffee.run("spquery", "page", "1", "--limit", 1).stdout


def test_path(coffee):
    rows = ask(coffee, "path", "grinders.html", "cold-brew")
    assert len(rows) == 4
    assert nx.is_path(coffee_graph(), column(rows, "url"))
    assert rows[-1]["anchor_text"] == "cold brew"
    assert column(ask(coffee, "path", "/", "1"), "url") == ["/"]
    result = coffee.run("spquery", "path", "menu.pdf", "/", "--format", "json", status=1)
    assert result.stdout == "[]\n"
    assert "No path" in result.stderr


def test_ways_to_name_a_page(scripts, serve):
    paths = ["/docs/os.html", "/docs/os.path.html", "/docs/caf%C3%A9", "/docs/a/", "/docs/p?n=2"]
    routes = dict.fromkeys(paths, page()) | {"/docs/out": redirect("/elsewhere")}
    site = serve(routes | {"/docs/": page(*paths, "out", "a/os.html.bak")})
    scripts.crawl(site.url("/docs/"))
    host = site.origin.removeprefix("http://")
    names = {
        str(scripts.pages("id")["/docs/a/"]): "/docs/a/",
        f' "{site.url("/docs/os.html#top")}" ': "/docs/os.html",
        f"https://{host}/docs/a": "/docs/a/",
        f"{host}/docs/os.html": "/docs/os.html",
        "/docs": "/docs/",
        "os.html": "/docs/os.html",
        "os": "/docs/os.html",
        "OS.PATH": "/docs/os.path.html",
        "café": "/docs/caf%C3%A9",
        "n=2": "/docs/p?n=2",
    }
    assert {name: ask(scripts, "path", name, name)[0]["url"] for name in names} == names
    for name, message in {
        "os.pth.html": f"nearest are:\n  {site.url('/docs/os.path.html')}",
        "os.": "matches 3 pages",
        "127": "No page matches",
        "out": "redirects out of the crawl",
        "%_'\x1b": "No page matches",
    }.items():
        assert message in scripts.run("spquery", "page", name, status=1).stderr


def test_questions_from_a_pipe(coffee):
    typed = (
        "\ufeffnonsense\r\n# a comment\nPATH\n/\n cold-brew \nselect\n#dose\npage nowhere-at-all\n"
        "sql SELECT 'a #b' AS said\nwhatif\n/\ncold-brew\nsearch --format csv barista\nsuggest\n\n"
    )
    result = coffee.run("spquery", input=typed)
    assert "'nonsense' is not a command" in result.stderr
    assert "No page matches" in result.stderr
    for expected in ("clicks", "Espresso is not cold brew", "a #b", "score,url", "mentions"):
        assert expected in result.stdout
    assert "Pages that gain" in result.stderr
    assert coffee.run("spquery").stdout == ""


def test_options_go_before_or_after_the_command(coffee):
    coffee.db.rename(coffee.folder / "other.sqlite")
    options = ("--db", "other.sqlite", "--format", "CSV")
    before = coffee.run("spquery", *options, "stats").stdout
    assert before.startswith("section,name,count\n")
    assert coffee.run("spquery", "stats", *options).stdout == before
    assert "Run spider.py first" in coffee.run("spquery", "stats", status=1).stderr


@pytest.mark.skipif(not hasattr(os, "openpty"), reason="needs a pseudo-terminal")
def test_a_terminal_gets_a_table_that_fits(scripts, serve):
    scripts.crawl(serve({"/": page(body=f"<p>{'long words ' * 40}<p>{'宽' * 120}")}).url())
    lines = scripts.in_terminal("spquery", "select", "p").splitlines()
    assert lines[0].startswith("Paths are on http://127.0.0.1")
    assert lines[1].startswith("\x1b[1murl")
    assert max(len(line) + line.count("宽") for line in lines[2:]) <= 100
    assert "".join(lines).count("宽") == 120


def test_without_html_the_graph_still_answers(scripts, serve):
    scripts.crawl(serve({"/": page("/a"), "/a": page()}).url(), "--no-html")
    assert column(ask(scripts, "path", "/", "/a"), "url") == ["/", "/a"]
    assert "--no-html" in scripts.run("spquery", "page", "/a").stderr
    assert len(ask(scripts, "explain", "/a")) == 3
    for arguments in (("search", "page"), ("select", "a"), ("suggest", "/a"), ("suggest",)):
        assert "--no-html" in scripts.run("spquery", *arguments, status=1).stderr
    assert "--no-html" in scripts.run("sprank", "--content", status=1).stderr
