"""force.html with other sites, other files, and none."""

import json
import shutil
from itertools import combinations
from math import dist

import pytest
from hypothesis import given, settings
from hypothesis import strategies as st

from benchmarks.generated import write_crawl
from harness import ROOT, page


@pytest.fixture
def show_data(show, example, tmp_path):
    """Open force.html beside a spider.js with this text or data, or beside none."""

    def open_with(data):
        shutil.copytree(example.folder / "linkgraph-viewer", tmp_path / "linkgraph-viewer")
        shutil.copy(ROOT / "force.html", tmp_path)
        if data is not None:
            text = data if isinstance(data, str) else f"spiderJson = {json.dumps(data)};"
            (tmp_path / "spider.js").write_text(text, "utf-8")
        return show(tmp_path / "force.html")

    return open_with


def basic(urls, links=(), titles=()):
    """Only the fields that every spider.js has, and titles if given."""
    nodes = [
        {"id": at + 1, "url": url, "weight": 1, "rank": 19 / (at + 1), "pagerank": 2 / (at + 1)}
        for at, url in enumerate(urls)
    ]
    for node, title in zip(nodes, titles, strict=False):
        node["title"] = title
    return {"nodes": nodes, "links": [{"source": a, "target": b, "value": 1} for a, b in links]}


def test_a_fresh_clone_lists_the_pages_and_names_the_command(show, tmp_path):
    for name in ("force.html", "spider.js"):
        shutil.copy(ROOT / name, tmp_path)
    plain = show(tmp_path / "force.html")
    ranks = [float(text.split()[1]) for text in plain.texts("#plain li small")]
    assert len(ranks) == 47 and ranks == sorted(ranks, reverse=True)
    assert "make demo" in plain.tab.inner_text("#plain")


@pytest.mark.parametrize("data", [None, "", "spiderJson = null;", {}, basic([]), {"nodes": [None]}])
def test_without_pages_it_says_what_to_run(show_data, data):
    plain = show_data(data)
    assert plain.tab.is_visible("#plain") and plain.tab.is_hidden("#app")
    assert "spjson.py" in plain.tab.inner_text("#plain")


def test_one_node(show_data):
    shown = show_data(basic(["http://example.test/"]))
    assert list(shown.discs()) == ["example.test"]
    assert "only one page" in shown.tab.inner_text("#hint")


def test_basic_fields_are_enough(show_data):
    urls = [f"http://example.test/{name}" for name in ("", "a", "b", "caf%C3%A9", "100%")]
    shown = show_data(basic(urls, [(0, 1), (1, 2), (2, 0), (2, 2), (1, 99)]))
    assert set(shown.labels()) == {"example.test", "a", "b", "café", "100%"}
    shown.tab.mouse.click(*shown.point("a"))
    shown.tab.click("#show-table")
    assert shown.texts("#panel .outgoing .name") == ["b"]
    assert shown.tab.is_hidden("#replay")
    assert not any(word in shown.tab.inner_text("#app") for word in ("undefined", "NaN", "null"))


@pytest.mark.parametrize(
    ("titles", "labels", "heading"),
    [
        (["A - b | Shop", "C | Shop", "Shop"], ["A - b", "C", "Shop"], "Shop"),
        (["Docs: A", "Docs: B", "C"], ["A", "B", "C"], "Docs"),
        (["List (Java 17)", "Map (Java 17)", "Set (Java 17)"], ["List", "Map", "Set"], "Java 17"),
        (
            ["Chapter 2. Types", "2.1. Text", "3.11 notes"],
            ["Types", "Text", "3.11 notes"],
            "example.test",
        ),
        (["Shop", "Shop", "Shop"], ["0", "1", "2"], "example.test"),
    ],
)
def test_labels_drop_what_titles_share(show_data, titles, labels, heading):
    shown = show_data(basic([f"http://example.test/{at}" for at in range(3)], titles=titles))
    assert sorted(shown.labels()) == sorted(labels)
    assert shown.tab.inner_text("#site-name") == heading


def test_a_site_without_folders_is_divided_by_its_links(show_data):
    links = [(a, b) for a in range(18) for b in range(18) if a % 3 == b % 3] + [(0, 1), (1, 2)]
    shown = show_data(basic([f"http://example.test/{at}" for at in range(18)], links))
    sections = shown.read("site.sections.map(({ pages }) => pages.map((page) => page.id - 1))")
    assert sorted(sections) == [list(range(first, 18, 3)) for first in range(3)]


def test_site_wide_links_do_not_pull(show_data, tmp_path):
    urls = [f"http://example.test/{at % 2}/{at}" for at in range(20)]
    chain = [(at, at + 1) for at in range(1, 19)]
    shown = show_data(basic(urls, chain))
    before = shown.discs()
    with_menu = basic(urls, chain + [(at, 0) for at in range(1, 20)])
    (tmp_path / "spider.js").write_text(f"spiderJson = {json.dumps(with_menu)};")
    shown.tab.reload()
    assert shown.read("site.links.length") == 37
    assert shown.discs() == before


@st.composite
def any_site(draw):
    url = st.from_regex(r"http://[ab]\.test/([xy]?/){0,2}", fullmatch=True)
    urls = [f"{each}{at}" for at, each in enumerate(draw(st.lists(url, min_size=1, max_size=40)))]
    position = st.integers(0, len(urls) - 1)
    data = basic(urls, draw(st.lists(st.tuples(position, position), max_size=120)))
    for node in data["nodes"]:
        node["pagerank"] = draw(st.sampled_from([0, 0.15, 1, 300]))
    return data


def test_any_site_is_drawn_whole_and_nothing_overlaps(show_data, tmp_path):
    shown = show_data(None)

    @given(any_site())
    @settings(max_examples=15)
    def check(data):
        (tmp_path / "spider.js").write_text(f"spiderJson = {json.dumps(data)};")
        shown.tab.reload()
        discs = shown.discs().values()
        assert len(discs) == len(data["nodes"]) and shown.labels()
        for a, b in combinations(discs, 2):
            assert dist((a["x"], a["y"]), (b["x"], b["y"])) > a["radius"] + b["radius"]

    check()


def test_a_url_that_is_not_http_is_never_opened(show_data):
    shown = show_data(basic(["javascript:alert(1)", "file:///notes.txt"], titles=["A", "B"]))
    for name in "AB":
        shown.tab.mouse.dblclick(*shown.point(name))
        assert shown.texts("#panel h2") == [name]
        assert shown.texts("#panel a") == []
    assert len(shown.tab.context.pages) == 1


def test_one_page_holds_everything_and_titles_stay_text(serve, scripts, show):
    title = '</script><!--<script><img src=x onerror="window.ran=1">{"id":\\1 \u2028é'
    escaped = title.replace("<", "&lt;")
    site = serve({"/": page("/a", title=escaped), "/a": page("/", title="Plain")})
    scripts.crawl(site.url())
    scripts.run("sprank")
    scripts.run("spjson", "--html", "map.html")
    assert {file.name for file in scripts.folder.iterdir()} == {"spider.sqlite", "map.html"}
    shown = show(scripts.folder / "map.html")
    shown.tab.click("#show-table")
    shown.tab.fill("#search", "onerror")
    shown.tab.keyboard.press("Enter")
    name = " ".join(title.split())
    shown.tab.mouse.move(*shown.point(name))
    assert shown.texts("#panel h2, #tooltip b, tbody button") == [name] * 3
    assert shown.read("[window.ran, document.images.length]") == [None, 0]


def test_two_webs_lie_apart_and_unfetched_pages_are_hollow(serve, scripts, show):
    sites = [
        serve(
            {"/": page(f"/{name}1", title=name), f"/{name}1": page(f"/{name}2", title=f"{name}1")}
        )
        for name in "ab"
    ]
    scripts.crawl(*(site.url() for site in sites), "--depth", 1)
    scripts.run("spjson")
    shown = show(scripts.folder / "force.html")
    assert all(f"127.0.0.1:{site.port}" in shown.tab.inner_text("#summary") for site in sites)
    assert "not ranked" in shown.tab.inner_text("#summary")
    assert shown.texts("#shapes li")[0] == "Not fetched2"
    assert shown.read("distance(...site.webs) > site.webs[0].radius + site.webs[1].radius")
    assert shown.pixel("a2") == shown.pixel("b2") == [251, 250, 247, 255]
    assert len({tuple(shown.pixel(name)) for name in ("a1", "b1", "a2")}) == 3


def test_a_large_site_opens_folded_and_zoom_brings_more_labels(scripts, show):
    write_crawl(scripts.db, 3000)
    scripts.run("sprank")
    scripts.run("spjson", "--nodes", "all")
    shown = show(scripts.folder / "force.html")
    assert {"section-0", "section-1", "section-2"} <= set(shown.discs())
    shown.tab.click("#unfold-all")
    assert len(shown.discs()) == 3000
    overview = set(shown.labels())
    shown.tab.keyboard.type("/Page 2345\n")
    shown.tab.keyboard.press("Escape")
    shown.tab.keyboard.type("++")
    assert len(set(shown.labels()) - overview) > 10
    shown.tab.click("#show-table")
    shown.tab.click("#later-rows")
    assert shown.tab.inner_text("#row-range") == "101–200 of 3,000"
