import json
from itertools import pairwise

import networkx as nx
import pytest
from asking import coffee_graph, pagerank

from harness import Reply, page, path_of
from linkgraph.web.page.text import read_facts, unpack_anchors


def assert_ranks(scripts, expected):
    stored = scripts.pages("new_rank")
    assert {path: stored[path] for path in expected} == pytest.approx(expected, abs=1e-6)


def test_content_ranks_ignore_navigation_and_nofollow(coffee):
    for _ in ("reading the pages", "from what was kept"):
        coffee.run("sprank", "--content")
        assert_ranks(coffee, pagerank(coffee_graph(content=True)))
        coffee.run("sprank")
        assert_ranks(coffee, pagerank(coffee_graph()))


def test_personalised_ranks(coffee):
    coffee.run("sprank", "--from", "/old-grinders", "--from", "espresso", "--damping", 0.7)
    starts = ["/guides/grinders.html", "/guides/espresso.html"]
    assert_ranks(coffee, pagerank(coffee_graph(), 0.7, starts))
    assert "nearest" in coffee.run("sprank", "--from", "expresso", status=1).stderr


@pytest.mark.parametrize("content", [False, True])
def test_hits_stores_nothing(coffee, content):
    before = coffee.sql("SELECT * FROM Pages")
    output = coffee.run("sprank", "--hits", "--format", "json", *["--content"] * content).stdout
    scores = {(row["kind"], path_of(row["url"])): row["score"] for row in json.loads(output)}
    for kind, expected in zip(("hub", "authority"), nx.hits(coffee_graph(content)), strict=True):
        assert {p: scores.get((kind, p), 0) for p in expected} == pytest.approx(expected, abs=1e-8)
    assert coffee.sql("SELECT * FROM Pages") == before
    coffee.run("sprank", "--hits", "--from", "/", status=2)


def test_content_ranks_follow_a_refresh(scripts, serve):
    site = serve({"/": page("/a", body='<nav><a href="/b"></a></nav>'), "/a": page(), "/b": "b"})
    scripts.crawl(site.url())
    scripts.run("sprank", "--content")
    assert_ranks(scripts, pagerank(nx.DiGraph({"/": ["/a"], "/b": []})))
    site.routes["/"] = page("/b", body='<nav><a href="/a"></a></nav>')
    site.routes["/a"] = Reply(page("/"), headers={"X-Robots-Tag": "nofollow"})
    scripts.crawl("--refresh")
    scripts.run("sprank", "--content")
    assert_ranks(scripts, pagerank(nx.DiGraph({"/": ["/b"], "/a": []})))


def test_a_bare_link_on_every_page_is_navigation(scripts, serve):
    paths = ["/", *(f"/{number}" for number in range(12))]
    links = [*pairwise(paths), *((path, "/hub") for path in paths)]
    routes = dict.fromkeys(paths, '<div><a href="/terms">Terms</a></div>')
    for source, target in links:
        routes[source] += f'<p>See <a href="{target}">this</a>.'
    scripts.crawl(serve(routes).url())
    scripts.run("sprank", "--content")
    graph = nx.DiGraph(links)
    graph.add_node("/terms")
    assert_ranks(scripts, pagerank(graph))


@pytest.mark.parametrize(
    ("html", "in_content"),
    [
        ("<p>{}", True),
        ("<header>{}</header>", False),
        ("<aside>{}</aside>", False),
        ("<article><header>{}</header></article>", True),
        ("<main><aside class=footnote>{}</aside></main>", True),
        ("<main><nav>{}</nav></main>", False),
        ("<div role=main></div><p>{}", False),
        ("<div class=related role=navigation>{}</div>", False),
        ("<div class=navheader><table><td>{}</table></div>", False),
        ("<div class='menu mainmenu'>{}</div>", False),
        ("<div id=Site-Footer>{}</div>", False),
        ("<ul class=breadcrumbs><li>{}</ul>", False),
        ("<div class='has-sidebar navy'>{}</div>", True),
        ("<section id=navigation>{}</section>", True),
        ("<div class=sidebar-left><h1>Title</h1><p>One<p>{}</div>", True),
    ],
)
def test_what_counts_as_running_text(html, in_content):
    body = html.format('<a href="b#top" aria-label="Next"></a>').encode()
    (anchor,) = unpack_anchors(read_facts("http://a.test/", body, "text/html", None).anchors, bool)
    assert (anchor.url, anchor.fragment, anchor.text) == ("http://a.test/b", "top", "Next")
    assert anchor.in_content == in_content
