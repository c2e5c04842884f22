"""What spjson.py writes, held against networkx."""

import json
import shutil
from itertools import pairwise

import networkx as nx
import numpy as np
import pytest
from hypothesis import given
from hypothesis import strategies as st

import linkgraph
from harness import ROOT, page, path_of, redirect
from in_process import read_spider_js
from linkgraph.analysis.audit.findings import Finding, Kind
from linkgraph.analysis.graph import Graph
from linkgraph.analysis.rank import Surfer
from linkgraph.analysis.site import Site
from linkgraph.errors import LinkgraphError
from linkgraph.export import map_advice, map_data
from linkgraph.export.map_data import MOST_GIVERS, rank_sources
from linkgraph.progress import SILENT


@pytest.fixture
def crawl(example, scripts):
    """A ranked crawl of the example site, for a test to change."""
    shutil.copy(example.db, scripts.db)
    return scripts


def export(scripts, *arguments, **options):
    result = scripts.run("spjson", *arguments, **options)
    return read_spider_js(scripts.folder), result.stderr


def paths(data):
    return [path_of(node["url"]) for node in data["nodes"]]


def reference_graph(scripts):
    moved = {"/telescopes.html": "/gear/choosing-a-telescope.html"}
    return nx.DiGraph((source, moved.get(target, target)) for source, target in scripts.links())


def test_writes_exactly_the_top_pages_and_the_links_among_them(crawl):
    data, _ = export(crawl, "--nodes", 15)
    best = crawl.sql(
        """SELECT id, url, new_rank FROM Pages WHERE state != 'redirect'
           ORDER BY new_rank DESC, id LIMIT 15"""
    )
    assert [(node["id"], node["url"], node["pagerank"]) for node in data["nodes"]] == best
    graph, names = reference_graph(crawl), paths(data)
    links = [(names[link["source"]], names[link["target"]]) for link in data["links"]]
    assert sorted(links) == sorted(graph.subgraph(names).edges)
    assert [node["weight"] for node in data["nodes"]] == [graph.in_degree(name) for name in names]
    assert (data["nodes"][0]["rank"], data["nodes"][-1]["rank"]) == (19, 0)
    assert data["pages"] == len(graph)


@pytest.mark.parametrize(
    ("answer", "count"),
    [
        ("", 47),
        ("\n", 47),
        ("\ufeff 5 \r\n", 5),
        ("ALL\n", 47),
        ("many\n0\n7\n", 7),
        ("1,000,000", 47),
    ],
)
def test_asks_how_many_nodes(crawl, answer, count):
    data, asked = export(crawl, input=answer)
    assert len(data["nodes"]) == count
    assert asked.count("How many nodes? ") == (3 if "many" in answer else 1)


def test_ranks_that_differ_only_by_rounding_share_a_place_as_in_spquery(crawl):
    crawl.sql("UPDATE Pages SET new_rank = 9 + id * 1e-12 WHERE id <= 3")
    assert [node["place"] for node in export(crawl, "--nodes", 4)[0]["nodes"]] == [1, 1, 1, 4]
    assert "position 1 of" in crawl.run("spquery", "page", 1).stdout


def test_one_node(crawl):
    data, _ = export(crawl, "--nodes", 1)
    assert ([node["rank"] for node in data["nodes"]], data["links"]) == ([19], [])


def test_goes_by_incoming_links_until_ranked(crawl):
    crawl.run("spreset")
    data, notes = export(crawl, "--nodes", 12)
    degrees = sorted(dict(reference_graph(crawl).in_degree).values(), reverse=True)
    assert [node["weight"] for node in data["nodes"]] == degrees[:12]
    assert "Nothing is ranked yet" in notes
    assert not any(node["givers"] for node in data["nodes"])


def test_click_paths_are_real_and_shortest_even_through_pages_off_the_map(crawl):
    data, _ = export(crawl, "--match", "collimation")
    known = {node["id"]: node for node in data["nodes"] + data["others"]}
    path = [data["nodes"][0]]
    while path[0]["via"]:
        path.insert(0, known[path[0]["via"]])
    graph, names = reference_graph(crawl), [path_of(node["url"]) for node in path]
    assert all(graph.has_edge(*link) for link in pairwise(names))
    assert (
        len(names) - 1 == path[-1]["depth"] == nx.shortest_path_length(graph, "/", names[-1]) == 3
    )


@pytest.mark.parametrize(
    "settings", [(), ("--damping", 0.5), ("--from", "/planets/mars.html"), ("--content",)]
)
def test_the_replay_is_what_sprank_computes_on_the_whole_graph(crawl, settings):
    crawl.run("spreset")
    crawl.run("sprank", "--iterations", 2, *settings)
    data, _ = export(crawl, "--nodes", 10)
    for node in data["nodes"]:
        assert node["steps"][0] == 1
        assert node["steps"][2] == pytest.approx(node["pagerank"], rel=1e-3)
    crawl.run("sprank", "--iterations", 200, *settings)
    settled = crawl.pages("new_rank")
    ends = [node["steps"][-1] for node in data["nodes"]]
    assert ends == pytest.approx([settled[name] for name in paths(data)], rel=5e-3)


def test_givers_are_the_largest_shares(crawl):
    data, _ = export(crawl, "--nodes", 12)
    graph, ranks, ids = reference_graph(crawl), crawl.pages("new_rank"), crawl.pages("id")
    for node, name in zip(data["nodes"], paths(data), strict=True):
        shares = {
            ids[source]: 0.85 * ranks[source] / graph.out_degree(source) / ranks[name]
            for source in graph.predecessors(name)
        }
        expected = sorted(shares.values(), reverse=True)[:MOST_GIVERS]
        assert [shares[giver] for giver, _ in node["givers"]] == pytest.approx(expected)
        assert [share for _, share in node["givers"]] == pytest.approx(expected, rel=1e-3)
        assert node["base"] == pytest.approx(1 - sum(shares.values()), rel=1e-3)


@given(
    st.lists(st.tuples(st.integers(0, 5), st.integers(0, 5)), min_size=1),
    st.lists(st.floats(0.01, 9), min_size=6, max_size=6),
    st.sampled_from([0, 0.85, 1]),
)
def test_shares_add_up_whatever_the_stored_ranks(links, ranks, damping):
    nodes = np.arange(6, dtype=np.int32)
    empty = Graph(nodes, np.zeros(6, np.int8), nodes, nodes[:1], nodes[:0], nodes[:0])
    graph = empty.with_links(*np.array(links, dtype=np.int32).T)
    found = rank_sources(Surfer(graph, damping, None), np.array(ranks), nodes)
    for node, sources in found.items():
        assert sources.base >= 0
        assert not np.signbit(sources.base)
        if graph.incoming[node] or damping < 1:
            assert sources.base + sum(share for _, share in sources.givers) == pytest.approx(1)


@pytest.mark.parametrize("clicks", [1, 2])
def test_around(crawl, clicks):
    centre = "/journal/eclipse-sketches.html"
    data, _ = export(crawl, "--around", centre, "--clicks", clicks)
    assert set(paths(data)) == set(
        nx.ego_graph(reference_graph(crawl), centre, clicks, undirected=True)
    )


def test_around_keeps_its_centre_however_low_it_ranks(crawl):
    data, notes = export(crawl, "--around", "collimation", "--nodes", 3)
    assert len(data["nodes"]) == 3
    assert paths(data)[-1] == "/gear/collimation.html"
    assert "top 3 of 11" in notes


def test_match_reads_urls_and_titles_in_any_case(serve, scripts):
    routes = {"/caf%C3%A9": page(), "/b": page(title="Le CAFÉ"), "/c": page(title="100%_")}
    site = serve(
        routes | {"/": page("/café", "/b", "/c", "/café-old"), "/caf%C3%A9-old": redirect("/c")}
    )
    scripts.crawl(site.url())
    assert sorted(paths(export(scripts, "--match", " 'Café' ")[0])) == ["/b", "/caf%C3%A9"]
    assert paths(export(scripts, "--match", "%_")[0]) == ["/c"]


@pytest.mark.parametrize(
    ("arguments", "status", "message"),
    [
        (["--match", "zebra"], 1, "No page has 'zebra'"),
        (["--around", "/planets/jupitr.html"], None, "jupiter"),
        (["--nodes", "0"], 2, "whole number"),
        (["--clicks", "2"], 2, "--around"),
        (["--html", "spider.sqlite"], 2, "does not end in .html"),
        (["--html", "nowhere/map.html"], 1, "Cannot write"),
        (["--db", "missing.sqlite"], 1, "Run spider.py first"),
    ],
)
def test_a_mistake_is_explained_and_writes_nothing(crawl, arguments, status, message):
    result = crawl.run("spjson", *arguments, status=status)
    assert result.returncode and message in result.stderr
    assert [file.name for file in crawl.folder.iterdir()] == ["spider.sqlite"]


def test_faults_and_suggestions_are_those_of_the_audit_and_the_advice(crawl):
    data, notes = export(crawl, "--nodes", "all")
    urls = {node["id"]: node["url"] for node in data["nodes"]}
    with linkgraph.open_crawl(crawl.db) as opened:
        (fault,), suggestions = opened.audit(only="faults").findings, opened.suggest(limit=200)
    assert data["faults"] == [{"kind": fault.kind, "url": fault.url, "detail": fault.detail}]
    assert {node["url"] for node in data["nodes"] if node["faults"]} == {fault.url, *fault.sources}
    assert suggestions and notes == "" and data["gaps"] == {}
    for link, expected in zip(data["suggestions"], suggestions, strict=True):
        assert (urls[link["source"]], urls[link["target"]]) == (expected.source, expected.target)
        assert link["gain"] == pytest.approx(expected.after - expected.before, rel=1e-3)


def test_given_findings_and_suggestions_are_used_and_bounded(example, monkeypatch):
    monkeypatch.setattr(map_advice, "MOST_SUGGESTIONS", 2)
    home, gear = example.url, f"{example.url}gear/"
    findings = [
        Finding(kind, f"{home}{at}", "x" * 9999, 1.0, (), (home, f"{home}style.css"), ())
        for at in range(50)
        for kind in (Kind.BROKEN_LINK, Kind.REFUSED)
    ]
    row = dict.fromkeys(linkgraph.Suggestion._fields) | {"words": "", "sentence": ""}
    row |= {"source": gear, "target": home, "before": 1, "after": 1}
    with linkgraph.open_crawl(example.db) as opened:
        site = Site(opened.db, opened.graph, SILENT)
        request = map_data.MapRequest(1, home, 1, None)
        data = map_data.map_data(site, request, findings, [linkgraph.Suggestion(**row)] * 5)
    (node,) = data["nodes"]
    assert (node["to_mend"], node["faults"], data["totals"]["faulty"]) == (50, [*range(10)], 1)
    assert len(json.dumps(data["faults"])) < 6000
    known = {other["id"]: other["url"] for other in data["others"]}
    assert [(known[link["source"]], link["gain"]) for link in data["suggestions"]] == [
        (gear, 0)
    ] * 2


def test_a_read_only_crawl_with_no_html_is_still_mapped(serve, scripts):
    scripts.crawl(serve({"/": page("/gone")}).url(), "--no-html")
    with linkgraph.StoredCrawl(scripts.db, read_only=True) as opened:
        opened.write_map(folder=scripts.folder)
    data = read_spider_js(scripts.folder)
    assert [path_of(fault["url"]) for fault in data["faults"]] == ["/gone"]
    assert "no HTML" in data["gaps"]["faults"] and "HTML" in data["gaps"]["suggestions"]


def test_a_partial_map_has_the_size_of_each_folder_less_its_redirects(serve, scripts):
    routes = {path: page() for path in ("/a/1", "/a/2", "/a/b/3", "/a/4", "/a0", "/a-z/1")}
    routes["/a/old"] = redirect("/a/1")
    site = serve(routes | {"/": page(*routes)})
    scripts.crawl(site.url())
    assert export(scripts, "--match", "/a/", "--nodes", 3)[0]["folders"] == {site.url("/a/"): 4}


def test_refuses_too_many_nodes(crawl):
    crawl.sql(
        """WITH n(i) AS (SELECT 1 UNION SELECT i + 1 FROM n LIMIT 20000)
           INSERT INTO Pages (url) SELECT 'http://example.test/' || i FROM n"""
    )
    message = crawl.run("spjson", "--nodes", 20_001, status=1).stderr
    assert "limit is 20,000" in message and "spexport.py" in message
    assert not (crawl.folder / "spider.js").exists()


def test_refuses_too_many_links(crawl, monkeypatch):
    monkeypatch.setattr(map_data, "MOST_LINKS", 100)
    with (
        linkgraph.open_crawl(crawl.db) as opened,
        pytest.raises(LinkgraphError, match=r"links.*spexport"),
    ):
        opened.write_map(folder=crawl.folder, nodes=None)


def test_the_committed_sample_is_the_example_site(example):
    def facts(folder):
        nodes = read_spider_js(folder)["nodes"]
        return {
            path_of(n["url"]): (n["title"], n["weight"], round(n["pagerank"], 5), [*n])
            for n in nodes
        }

    assert facts(ROOT) == facts(example.folder)
