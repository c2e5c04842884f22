"""sprank.py, spdump.py and spreset.py on real crawls."""

import ast

import networkx as nx
import pytest

import linkgraph
from harness import page, path_of
from linkgraph.store import arrays
from random_sites import random_site, routes_of

TEXTBOOK = {"/": page("/b", "/c"), "/b": page("/c"), "/c": page("/")}


def reference_graph(scripts):
    """The contract's graph, built the slow and obvious way."""
    pages = {row[0]: row for row in scripts.sql("SELECT id, url, state, redirect_to FROM Pages")}
    graph = nx.DiGraph()
    graph.add_nodes_from(path_of(url) for _, url, state, _ in pages.values() if state != "redirect")
    for from_id, to_id in scripts.sql("SELECT from_id, to_id FROM Links"):
        while to_id and pages[to_id][2] == "redirect":
            to_id = pages[to_id][3]
        if to_id and to_id != from_id:
            graph.add_edge(path_of(pages[from_id][1]), path_of(pages[to_id][1]))
    return graph


def dump(scripts, *options):
    result = scripts.run("spdump", *options)
    rows = list(map(ast.literal_eval, result.stdout.splitlines()))
    assert result.stderr == f"{len(rows)} rows.\n"
    return rows


@pytest.mark.parametrize(("seed", "damping"), [(1, 0.85), (2, 0.85), (3, 0.5), (4, 0.99), (5, 0)])
def test_ranks_and_incoming_links_equal_networkx(scripts, serve, seed, damping):
    scripts.crawl(serve(routes_of(random_site(seed, 150))).url(), "--pages", 60)
    scripts.run("sprank", "--damping", damping)
    graph = reference_graph(scripts)
    expected = nx.pagerank(graph, damping, tol=1e-15, max_iter=100_000)
    rows = {path_of(row[4]): row for row in dump(scripts, "--all")}
    assert {path: row[0] for path, row in rows.items()} == dict(graph.in_degree)
    error = sum(abs(row[2] - expected[path] * len(graph)) for path, row in rows.items())
    assert error / len(graph) < 1e-9


def test_the_textbook_form_step_by_step(scripts, serve):
    scripts.crawl(serve(TEXTBOOK).url())
    result = scripts.run("sprank", "--iterations", 1, "--damping", 1)
    assert result.stdout.splitlines()[0] == "1 0.333333"
    assert scripts.pages("new_rank") == {"/": 1, "/b": 0.5, "/c": 1.5}
    scripts.run("sprank", "--damping", 1)
    assert scripts.pages("new_rank") == pytest.approx({"/": 1.2, "/b": 0.6, "/c": 1.2}, abs=1e-9)
    assert scripts.pages("old_rank") == {"/": 1, "/b": 0.5, "/c": 1.5}


def test_ranks_that_swing_for_ever_are_refused(scripts, serve):
    scripts.crawl(serve({"/": page("/a", "/b"), "*": page("/")}).url())
    assert "do not settle" in scripts.run("sprank", "--damping", 1, status=1).stderr
    assert set(scripts.pages("old_rank").values()) == {None}


def test_two_iterations_and_three_equal_five_and_reset_starts_over(scripts, serve):
    scripts.crawl(serve(routes_of(random_site(1, 50))).url())
    links = scripts.links()
    asked = scripts.run("sprank", input="many\n 2 \n")
    assert asked.stderr.count("How many iterations:") == 2
    assert [line.split()[0] for line in asked.stdout.splitlines()[:3]] == ["1", "2", "Top"]
    scripts.run("sprank", "--iterations", 3)
    in_two_runs = scripts.pages("new_rank")

    assert scripts.run("spreset").stdout == "All pages set to a rank of 1.0\n"
    assert scripts.sql("SELECT DISTINCT old_rank, new_rank FROM Pages") == [(None, 1.0)]
    assert scripts.links() == links
    scripts.run("sprank", "--iterations", 5)
    assert scripts.pages("new_rank") == in_two_runs


def test_the_share_of_rank_on_unfetched_pages_is_told(scripts, serve):
    scripts.crawl(serve(TEXTBOOK).url(), "--pages", 1)
    notes = scripts.run("sprank").stderr
    assert f"{1 - scripts.pages('new_rank')['/'] / 3:.1%} of the rank sits on 2 pages" in notes
    scripts.crawl("--quiet")
    assert "not yet fetched" not in scripts.run("sprank").stderr


def test_what_the_dump_lists_and_in_what_order(scripts, serve):
    site = serve({"/": page("/a", "/b", "/c"), "/a": page("/c"), "/b": page("/d")})
    scripts.crawl(site.url(), "--order", "breadth", "--per-host", 1, "--pages", 3)
    assert scripts.run("spdump").stdout.splitlines()[0] == f"(2, None, 1.0, 4, '{site.url('/c')}')"

    def ids(*options):
        return [row[3] for row in dump(scripts, *options)]

    assert ids() == [4, 2, 3, 5]
    assert ids("--all") == [4, 2, 3, 5, 1]
    assert ids("--fetched") == [2, 3]
    assert ids("--limit", 2) == [4, 2]
    assert ids("--limit", 0) == []
    scripts.run("sprank")
    assert ids("--sort", "rank") == [4, 5, 2, 3]


@pytest.mark.parametrize("script", ["spdump", "sprank", "spreset"])
def test_a_closed_pipe_ends_a_script_quietly(scripts, serve, script):
    scripts.crawl(serve(TEXTBOOK).url())
    with scripts.start(script, "--db", "spider.sqlite") as process:
        process.stdout.close()
        assert process.stderr.read() == ""


def test_a_graph_that_is_shared_among_cores_ranks_the_same(scripts, serve, monkeypatch):
    scripts.crawl(serve(routes_of(random_site(3, 150))).url())
    monkeypatch.setattr(arrays, "useful_cores", lambda: 3)
    monkeypatch.setattr(arrays, "_IDS_AT_ONCE", 7)
    with linkgraph.open_crawl(scripts.db) as crawl:
        crawl.rank()
        ranks = {path_of(each.url): each.rank / len(crawl.graph) for each in crawl.pages()}
    expected = nx.pagerank(reference_graph(scripts), tol=1e-15, max_iter=1000)
    assert len(expected) > 50
    assert ranks == pytest.approx(expected, abs=1e-9)
