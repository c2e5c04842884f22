"""spexport.py, read back by the programs that people use."""

import csv
import json
import os
import shutil
import subprocess
from itertools import product
from xml.etree import ElementTree

import networkx
import pytest
from hypothesis import given
from hypothesis import strategies as st

import linkgraph
from harness import Site, page, path_of, redirect
from in_process import QuickScripts
from linkgraph.export import graph_formats as formats

TITLE = '=SUM(A1) "quoted", <b> &amp; ]]> \\N é 日本 \x1b[0m \\'
SHOWN = TITLE.replace("\x1b", "\ufffd")
LINKS = {("/", "/a?x=1&y=a,b"), ("/", "/b"), ("/", "/gone"), ("/a?x=1&y=a,b", "/b"), ("/b", "/c")}
LINKS |= {("/c", "/queued")}
DEPTHS = {"/": 0, "/a?x=1&y=a,b": 1, "/b": 1, "/gone": 1, "/c": 2, "/queued": 3}


@pytest.fixture(scope="module")
def ranked(tmp_path_factory):
    site = Site(
        {
            "/": page("/a?x=1&amp;y=a,b", "/old", "/b", "/gone", title=TITLE.replace("&", "&amp;")),
            "/a?x=1&y=a,b": page("/old"),
            "/old": redirect("/b"),
            "/b": page("/c", "/old"),
            "/c": page("/queued"),
        }
    )
    scripts = QuickScripts(tmp_path_factory.mktemp("export"))
    scripts.crawl(site.url(), "--depth", 2)
    site.stop()
    scripts.run("sprank", "--damping", 0.85)
    return scripts


@pytest.fixture
def scripts(scripts, ranked):
    shutil.copy(ranked.db, scripts.db)
    return scripts


def graphviz(*arguments, **options):
    if not shutil.which("dot"):
        (pytest.fail if os.environ.get("CI") else pytest.skip)("Graphviz's dot is not installed")
    done = subprocess.run(["dot", *arguments], capture_output=True, check=True, **options)
    assert done.stderr == b""
    return done.stdout


def from_networkx(graph):
    assert graph.is_directed()
    return dict(graph.nodes(data=True)), list(graph.edges())


def read_dot(path):
    drawn = json.loads(graphviz("-Tdot_json", path))
    pages = dict(enumerate(drawn["objects"]))
    return pages, [(edge["tail"], edge["head"]) for edge in drawn["edges"]]


def read_csv(path):
    pages, links = (
        list(csv.DictReader(file.read_text(encoding="utf-8").splitlines()))
        for file in (path, path.with_name("graph-links.csv"))
    )
    pages = {row["id"]: row for row in pages}
    for link in links:
        assert link["source_url"] == pages[link["source"]]["url"]
        assert link["target_url"] == pages[link["target"]]["url"]
    return pages, [(link["source"], link["target"]) for link in links]


def read_json_lines(path):
    records = list(map(json.loads, path.read_text().splitlines()))
    pages = {record["id"]: record for record in records if record["type"] == "page"}
    return pages, [(each["source"], each["target"]) for each in records if each["type"] == "link"]


@pytest.mark.parametrize(
    ("extension", "read", "title"),
    [
        ("graphml", lambda path: from_networkx(networkx.read_graphml(path)), SHOWN),
        ("GEXF", lambda path: from_networkx(networkx.read_gexf(path)), SHOWN),
        ("dot", read_dot, SHOWN),
        ("csv", read_csv, f"'{SHOWN}"),
        ("jsonl", read_json_lines, TITLE),
    ],
)
def test_each_format_holds_the_one_graph(scripts, extension, read, title):
    done = scripts.run("spexport", f"graph.{extension}")
    assert done.stdout == ""
    assert done.stderr.startswith("Wrote 6 pages and 6 links")
    assert "sprank.py" not in done.stderr
    pages, links = read(scripts.folder / f"graph.{extension}")
    paths = {key: path_of(values["url"]) for key, values in pages.items()}
    by_path = {paths[key]: values for key, values in pages.items()}
    assert sorted((paths[source], paths[target]) for source, target in links) == sorted(LINKS)
    assert {path: int(values["depth"]) for path, values in by_path.items()} == DEPTHS
    ranks = scripts.pages("new_rank")
    assert all(float(values["rank"]) == ranks[path] for path, values in by_path.items())
    assert by_path["/"]["title"] == title
    assert (by_path["/gone"]["state"], int(by_path["/gone"]["status"])) == ("error", 404)
    assert (int(by_path["/b"]["incoming"]), int(by_path["/b"]["outgoing"])) == (2, 1)


def test_graphviz_draws_a_title_as_it_is(scripts):
    scripts.run("spexport", "graph.gv")
    picture = ElementTree.fromstring(graphviz("-Tsvg", scripts.folder / "graph.gv"))
    assert SHOWN in [text.text for text in picture.iter("{http://www.w3.org/2000/svg}text")]


def test_graphviz_reads_any_text_back():
    pieces = ["\\", '"', "a", "\\N", "<", "&"]
    texts = ["".join(each) for length in (1, 2, 3, 4) for each in product(pieces, repeat=length)]
    texts += ["e" * 20_000, "𝄞" * 9000, 'x\\"' * 9000, "\\" * 20_001, "a" * 1999 + '\\\\\\"']
    error = linkgraph.State.ERROR
    pages = [
        linkgraph.Page(number, "http://a.test/", text[:1000], error, None, text, 1, 0, 0, 0)
        for number, text in enumerate(texts)
    ]
    file = "".join(formats.dot(pages, [])).encode()
    nodes = json.loads(graphviz("-Tjson0", "-Kosage", input=file))["objects"]
    assert [(node["title"], node["error"]) for node in nodes] == [(t[:1000], t) for t in texts]


@given(st.text(min_size=1))
def test_any_title_gives_well_formed_xml(title):
    only = linkgraph.Page(
        1, "http://a.test/", title, linkgraph.State.FETCHED, 200, None, 1, 0, 0, 0
    )
    graph = networkx.parse_graphml("".join(formats.graphml([only], [])))
    assert graph.nodes["1"]["title"] == formats.without_controls(title)
    node = ElementTree.fromstring("".join(formats.gexf([only], []))).find(".//{*}node")
    assert node.get("label") == formats.without_controls(title)


def test_a_part_of_the_graph(scripts):
    scripts.run("spexport", "part.jsonl", "--fetched", "--nodes", 2)
    pages, links = read_json_lines(scripts.folder / "part.jsonl")
    paths = {key: path_of(values["url"]) for key, values in pages.items()}
    assert sorted(paths.values()) == ["/b", "/c"]
    assert [(paths[source], paths[target]) for source, target in links] == [("/b", "/c")]


def test_unranked_pages_get_a_note(scripts):
    scripts.run("spreset")
    assert "Run sprank.py" in scripts.run("spexport", "graph.gexf").stderr


def test_the_question(scripts):
    done = scripts.run("spexport", input='graph.png\n "my graph.dot" \r\n')
    assert "End it in one of" in done.stderr
    assert (scripts.folder / "my graph.dot").exists()
    scripts.run("spexport")
    assert (scripts.folder / "spider.graphml").exists()


def test_bad_names_are_refused(scripts):
    assert ".graphml" in scripts.run("spexport", "graph.png", status=2).stderr
    assert "Cannot write" in scripts.run("spexport", "missing/graph.csv", status=1).stderr
    scripts.db.rename(scripts.folder / "crawl.csv")
    done = scripts.run("spexport", "crawl.csv", "--db", "crawl.csv", status=2)
    assert "database itself" in done.stderr
    assert [path.name for path in scripts.folder.iterdir()] == ["crawl.csv"]


@pytest.mark.parametrize("name", ["graph.graphml", "graph.csv"])
def test_an_interrupted_export_leaves_the_old_file(scripts, monkeypatch, name):
    def interrupted(graph):
        yield 1, 1
        raise KeyboardInterrupt

    monkeypatch.setattr("linkgraph.analysis.graph.Graph.links_by_id", interrupted)
    (scripts.folder / name).write_text("old")
    with linkgraph.open_crawl(scripts.db) as crawl, pytest.raises(KeyboardInterrupt):
        crawl.export(scripts.folder / name)
    assert (scripts.folder / name).read_text() == "old"
    assert {path.name for path in scripts.folder.iterdir()} == {name, "spider.sqlite"}
