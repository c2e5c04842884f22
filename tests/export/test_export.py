"""spexport.py, read back by the programs that people use."""

import csv
import html
import json
import shutil
import subprocess
from itertools import product
from xml.etree import ElementTree

import networkx
import pytest
from hypothesis import given
from hypothesis import strategies as st

import linkgraph
from harness import Reply, Site, page, path_of, program, redirect
from in_process import QuickScripts
from linkgraph.export import graph_formats as formats
from linkgraph.export.contents import Contents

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
    done = subprocess.run([program("dot"), *arguments], capture_output=True, check=True, **options)
    assert done.stderr == b""
    return done.stdout


def by_ends(links):
    found = {(link["source"], link["target"]): link for link in links}
    assert len(found) == len(links)
    return found


def from_networkx(graph):
    assert graph.is_directed() and not graph.is_multigraph()
    return dict(graph.nodes(data=True)), {(a, b): values for a, b, values in graph.edges(data=True)}


def read_dot(path):
    drawn = json.loads(graphviz("-Tdot_json", path))
    pages = dict(enumerate(drawn["objects"]))
    return pages, {(edge["tail"], edge["head"]): edge for edge in drawn["edges"]}


def read_csv(path):
    pages, links = (
        list(csv.DictReader(file.read_text(encoding="utf-8").splitlines()))
        for file in (path, path.with_name("graph-links.csv"))
    )
    pages = {row["id"]: row for row in pages}
    for link in links:
        assert link["source_url"] == pages[link["source"]]["url"]
        assert link["target_url"] == pages[link["target"]]["url"]
    return pages, by_ends(links)


def read_json_lines(path):
    records = list(map(json.loads, path.read_text().splitlines()))
    pages = {record["id"]: record for record in records if record["type"] == "page"}
    return pages, by_ends([each for each in records if each["type"] == "link"])


def exported(scripts, extension, *options):
    """The pages by path, and the links by the paths of their ends."""
    scripts.run("spexport", f"graph.{extension}", *options)
    pages, links = READERS[extension](scripts.folder / f"graph.{extension}")
    paths = {key: path_of(values["url"]) for key, values in pages.items()}
    by_path = {paths[key]: values for key, values in pages.items()}
    return by_path, {(paths[a], paths[b]): values for (a, b), values in links.items()}


READERS = {
    "graphml": lambda path: from_networkx(networkx.read_graphml(path)),
    "GEXF": lambda path: from_networkx(networkx.read_gexf(path)),
    "dot": read_dot,
    "csv": read_csv,
    "jsonl": read_json_lines,
}
AS_READ = dict.fromkeys(READERS, SHOWN) | {"csv": f"'{SHOWN}", "jsonl": TITLE}


@pytest.mark.parametrize("extension", READERS)
def test_each_format_holds_the_one_graph(scripts, extension):
    done = scripts.run("spexport", f"graph.{extension}")
    assert done.stdout == ""
    assert done.stderr.startswith("Wrote 6 pages and 6 links")
    assert "sprank.py" not in done.stderr
    pages, links = READERS[extension](scripts.folder / f"graph.{extension}")
    paths = {key: path_of(values["url"]) for key, values in pages.items()}
    by_path = {paths[key]: values for key, values in pages.items()}
    assert sorted((paths[source], paths[target]) for source, target in links) == sorted(LINKS)
    assert {path: int(values["depth"]) for path, values in by_path.items()} == DEPTHS
    ranks = scripts.pages("new_rank")
    assert all(float(values["rank"]) == ranks[path] for path, values in by_path.items())
    assert by_path["/"]["title"] == AS_READ[extension]
    assert (by_path["/gone"]["state"], int(by_path["/gone"]["status"])) == ("error", 404)
    assert (int(by_path["/b"]["incoming"]), int(by_path["/b"]["outgoing"])) == (2, 1)


@pytest.fixture(scope="module")
def marked_up(tmp_path_factory):
    """One site, crawled with its HTML and without."""
    home = f"""<title>Home</title><link rel=canonical href="/?a=1&amp;b=2">
        <nav><a href=/menu>Menu</a> <a href=/both>In the menu</a> <a href=/half>Half</a></nav>
        <main><a href=/old#part>In the text</a> <a href=/both>In the text</a>
        <a href=/paid rel=nofollow>Paid</a> <a href=/old-half rel=nofollow>Paid half</a>
        <a href=/hostile>{html.escape(TITLE)}</a> <a href=/icon><img src=/icon.png></a>
        <a href=/docs/index.html>Copy</a> <a href=/docs/>Original</a>
        {"".join(f"<a href=/index#{n}>{n}</a>" for n in range(30))}</main>"""
    site = Site(
        {
            "/": home,
            "/old": redirect("/both"),
            "/old-half": redirect("/half"),
            "/menu": page("/", body='<meta name=robots content="noindex, nofollow">'),
            "/both": Reply(page("/", title="Both"), headers={"X-Robots-Tag": "noindex"}),
            "/half": page("/item", "/item?from=half"),
            "/item": page("/"),
            "/item?from=half": page(
                "/", body="<link rel=canonical href=/item><a href=/paid rel=nofollow>Paid</a>"
            ),
            "/docs/": page("/", title="Docs"),
            "/docs/index.html": page("/", title="Docs"),
        }
    )
    crawls = [QuickScripts(tmp_path_factory.mktemp("markup")) for _ in range(2)]
    crawls[0].crawl(site.url())
    crawls[1].crawl(site.url(), "--no-html")
    site.stop()
    return crawls


def said(values, *names):
    """These attributes as one reader would give them, whichever did."""
    spelled = {"true": True, "false": False, "": None}
    found = (values.get(name) for name in names)
    flat = (" | ".join(each) if isinstance(each, list) else each for each in found)
    return tuple(spelled.get(each, each) for each in flat)


@pytest.mark.parametrize("extension", READERS)
def test_each_format_has_what_the_markup_says(marked_up, extension):
    pages, links = exported(marked_up[0], extension)
    links = {ends: said(each, "anchor_text", "place", "nofollow") for ends, each in links.items()}
    assert {target: each for (source, target), each in links.items() if source == "/"} == {
        "/menu": ("Menu", "navigation", False),
        "/both": ("In the text | In the menu", "content", False),
        "/paid": ("Paid", "nofollow", True),
        "/half": ("Paid half | Half", "navigation", False),
        "/hostile": (AS_READ[extension], "content", False),
        "/icon": (None, "content", False),
        "/docs/": ("Copy | Original", "content", False),
        "/index": (" | ".join("0123456789"), "content", False),
    }
    assert links["/menu", "/"] == ("link", "nofollow", True)
    assert links["/item", "/paid"] == (None, None, True)  # only its copy has this link
    assert said(pages["/"], "canonical", "noindex") == (pages["/"]["url"] + "?a=1&b=2", False)
    assert said(pages["/menu"], "canonical", "noindex") == (None, True)
    assert said(pages["/both"], "noindex") == (True,)
    assert said(pages["/paid"], "canonical", "noindex") == (None, None)


def test_links_are_as_spquery_page_has_them(marked_up):
    pages, links = exported(marked_up[0], "jsonl")
    with linkgraph.open_crawl(marked_up[0].db) as crawl:
        expected = {
            (path, path_of(link.page.url)): (link.anchor_text[:10], link.place)
            for path, values in pages.items()
            for link in crawl.neighbours(values["url"], limit=None).links_out
        }
    found = {ends: (each["anchor_text"] or [], each["place"]) for ends, each in links.items()}
    assert found == expected


def test_a_part_says_the_same_of_its_links(marked_up):
    _, links = exported(marked_up[0], "jsonl")
    pages, part = exported(marked_up[0], "jsonl", "--fetched", "--nodes", 4)
    assert part
    assert part == {ends: each for ends, each in links.items() if set(ends) <= set(pages)}


@pytest.mark.parametrize("extension", READERS)
def test_without_html_only_nofollow_is_known(marked_up, extension):
    assert "--no-html" in marked_up[1].run("spexport", f"graph.{extension}").stderr
    pages, links = exported(marked_up[1], extension)
    assert {said(each, "canonical", "noindex") for each in pages.values()} == {(None, None)}
    assert {said(each, "anchor_text", "place") for each in links.values()} == {(None, None)}
    nofollow = {ends for ends, each in links.items() if said(each, "nofollow") == (True,)}
    assert nofollow == {("/", "/paid"), ("/menu", "/"), ("/item?from=half", "/paid")}


@pytest.mark.parametrize("extension", READERS)
def test_the_graph_alone(marked_up, extension):
    pages, links = exported(marked_up[0], extension, "--graph-only")
    assert links.keys() == exported(marked_up[0], extension)[1].keys()
    names = {name for each in (*pages.values(), *links.values()) for name in each}
    assert not names & {"canonical", "noindex", "anchor_text", "place", "nofollow"}


def test_graphviz_draws_a_title_as_it_is(scripts):
    scripts.run("spexport", "graph.gv")
    picture = ElementTree.fromstring(graphviz("-Tsvg", scripts.folder / "graph.gv"))
    assert SHOWN in [text.text for text in picture.iter("{http://www.w3.org/2000/svg}text")]


def test_graphviz_reads_any_text_back():
    pieces = ["\\", '"', "a", "\\N", "<", "&"]
    texts = ["".join(each) for length in (1, 2, 3, 4) for each in product(pieces, repeat=length)]
    texts += ["e" * 20_000, "𝄞" * 9000, 'x\\"' * 9000, "\\" * 20_001, "a" * 1999 + '\\\\\\"']
    file = "".join(formats.dot(saying(texts))).encode()
    drawn = json.loads(graphviz("-Tjson0", "-Kosage", input=file))
    assert [node["url"] for node in drawn["objects"]] == texts
    assert [edge["anchor_text"] for edge in drawn["edges"]] == texts


def saying(texts):
    """A page and a link for each text."""
    pages = [(number, (text, text[:1000])) for number, text in enumerate(texts)]
    links = [(number, number, ((text,),)) for number, text in enumerate(texts)]
    return Contents({"url": "string", "title": "string"}, pages, {"anchor_text": "string"}, links)


@given(st.text(min_size=1))
def test_any_text_gives_well_formed_xml(text):
    shown = formats.without_controls(text)
    graph = networkx.parse_graphml("".join(formats.graphml(saying([text]))))
    assert graph.nodes["0"]["title"] == graph.edges["0", "0"]["anchor_text"] == shown
    root = ElementTree.fromstring("".join(formats.gexf(saying([text]))))
    assert root.find(".//{*}node").get("label") == shown
    assert root.find(".//{*}edge//{*}attvalue").get("value") == shown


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
    def interrupted(site, nodes, wanted):
        yield next(iter(nodes)), []
        raise KeyboardInterrupt

    monkeypatch.setattr("linkgraph.analysis.site.Site.anchors", interrupted)
    (scripts.folder / name).write_text("old")
    with linkgraph.open_crawl(scripts.db) as crawl, pytest.raises(KeyboardInterrupt):
        crawl.export(scripts.folder / name)
    assert (scripts.folder / name).read_text() == "old"
    assert {path.name for path in scripts.folder.iterdir()} == {name, "spider.sqlite"}
