"""force.html with other sites, other files, and none."""

import json
import shutil
from itertools import combinations
from math import dist

import pytest
from hypothesis import given, settings
from hypothesis import strategies as st
from map_page import basic

from benchmarks.generated import write_crawl
from harness import ROOT, page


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


@pytest.mark.parametrize(("tied", "has_key"), [(2, True), (12, False)])
def test_the_legend_explains_numbers_only_if_pages_have_them(show_data, tied, has_key):
    data = basic([f"http://example.test/{at}" for at in range(12)])
    for at, node in enumerate(data["nodes"]):
        node["place"] = 1 if at < tied else at + 1
    shown = show_data(data)
    assert any(box.get("isNumber") for box in shown.boxes()) == has_key
    assert ("Top three" in shown.tab.inner_text("#shapes")) == has_key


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
        (
            ["1.1. Intro", "2.1. Intro", "2.2. More"],
            ["1.1. Intro", "2.1. Intro", "More"],
            "example.test",
        ),
    ],
)
def test_labels_drop_what_titles_share(show_data, titles, labels, heading):
    shown = show_data(basic([f"http://example.test/{at}" for at in range(3)], titles=titles))
    assert sorted(shown.labels()) == sorted(labels)
    assert shown.tab.inner_text("#site-name") == heading


JAVA = {
    "java/util/class-use/HashMap.html": "Uses of Class java.util.HashMap",
    "java/util/LinkedHashMap.html": "LinkedHashMap",
    "java/util/HashMap.html": "HashMap",
    "java/util/List.html": "List",
    "java/awt/List.html": "List",
    "use/a.html": "Uses of Interface java.net.http.HttpClient.Builder",
    "use/b.html": "Uses of Interface java.net.http.HttpRequest.Builder",
    "use/c.html": "Uses of Class javax.swing.plaf.basic.BasicTreeUI.PropertyChangeHandler",
    "use/d.html": "Uses of Class javax.swing.plaf.basic.BasicListUI.PropertyChangeHandler",
    "caf%C3%A9.html": "AccessibleAttributeSequenceOfVeryLongName",
    "xml.html": "xml.etree.ElementTree — The ElementTree XML API, and a great many more words",
}


@pytest.fixture
def java(show_data):
    return show_data(basic([f"http://example.test/{path}" for path in JAVA], titles=JAVA.values()))


def test_labels_keep_the_part_that_tells_pages_apart(java):
    assert set(java.labels()) >= {
        "List (util)",
        "List (awt)",
        "Uses of… HttpClient.Builder",
        "Uses of… HttpRequest.Builder",
        "Uses of… BasicTreeUI.PropertyChangeHandler",
        "Uses of… BasicListUI.PropertyChangeHandler",
        "AccessibleAttributeSequenceOfVeryLongName",
        "xml.etree.ElementTree",
    }


def test_no_two_pages_have_one_label_whatever_their_titles(java):
    word = st.sampled_from(
        ["Uses of ", "Interface ", "java.net.", "Map", " — ", "1.2. ", "名前", "😀"]
    )

    @given(st.lists(st.lists(word, max_size=12).map("".join), min_size=2, max_size=12))
    @settings(max_examples=60)
    def check(titles):
        labels = java.tab.evaluate(
            """(titles) => {
              const pages = titles.map((title, at) => ({ title, path: `${at % 2}/p${at}/a.html` }));
              namePages({ name: "web" }, pages);
              return pages.map(({ label }) => label.isWellFormed() && label); }""",
            titles,
        )
        assert all(labels) and len(set(labels)) == len(titles)

    check()


def test_search_takes_a_dotted_name_or_a_pasted_url(java):
    for query in (
        "java.util.HashMap",
        "http://example.test/java/util/HashMap.html#put(K,V)",
        "https://live.test/java/util/HashMap.html?from=mail#top",
    ):
        java.tab.keyboard.press("Escape")
        for _ in range(15):
            java.tab.keyboard.press("ArrowLeft")
        assert "HashMap" not in java.discs()
        java.tab.fill("#search", query)
        java.tab.keyboard.press("Enter")
        assert java.selected() == "HashMap" and "HashMap" in java.discs()


def test_the_table_shows_the_start_of_a_long_title_and_urls_as_letters(java):
    java.tab.click("#show-table")
    assert "http://example.test/café.html" in java.texts("tbody td:last-child")
    java.tab.click("tbody >> text=xml.etree")
    # A button wider than its cell is not cut short, but replaced by an ellipsis.
    cell, name = (java.tab.locator(f"tr.selected {part}").first for part in ("td", "button"))
    assert 200 < name.bounding_box()["width"] < cell.bounding_box()["width"] - 18
    is_cut = "(spans) => spans.map((span) => span.scrollWidth > span.clientWidth)"
    assert name.locator(".halves > *").evaluate_all(is_cut) == [True]
    # Where the end is what tells a page apart, the middle gives way.
    halves = java.tab.locator("tr:has-text('BasicTreeUI') .halves > *")
    assert halves.last.inner_text() == "BasicTreeUI.PropertyChangeHandler"
    assert halves.evaluate_all(is_cut) == [True, False]


def test_a_saved_picture_has_the_whole_legend_though_the_table_is_open(show_data):
    shown = show_data(basic([f"http://example.test/{at % 28}/{at}" for at in range(84)]))
    shown.tab.click("#show-table")
    pixels = shown.saved_pixels(
        """const { margin, heading, row } = PICTURE;
        return site.kinds.map((_, at) => [margin + 6, heading + row * (at + 1)]);"""
    )
    colours = ["#{:02x}{:02x}{:02x}".format(*pixel) for pixel in pixels]
    assert len(colours) == 28 and colours == shown.read("site.kinds.map((kind) => kind.colour)")


def test_a_replay_says_why_it_ends_away_from_the_stored_ranks(serve, scripts, show):
    # Rank swings between the first page and the others, and hardly dies down.
    site = serve({"/": page("/a", "/b"), "/a": page("/"), "/b": page("/")})
    scripts.crawl(site.url())
    scripts.run("sprank", "--iterations", 3, "--damping", 0.99)
    scripts.run("spjson")
    shown = show(scripts.folder / "force.html")
    assert "ranks not settled" in shown.tab.inner_text("#summary")
    shown.tab.click("#step-on")
    assert shown.texts("#step-note") == [""]
    shown.tab.fill("#step-slider", "50")
    note = shown.tab.inner_text("#step-note")
    assert "cut short at 50 iterations" in note and "stored ranks have not settled" in note


def test_a_site_without_folders_is_divided_by_its_links(show_data):
    links = [(a, b) for a in range(18) for b in range(18) if a % 3 == b % 3] + [(0, 1), (1, 2)]
    shown = show_data(basic([f"http://example.test/{at}" for at in range(18)], links))
    sections = shown.read("site.sections.map(({ pages }) => pages.map((page) => page.id - 1))")
    assert sorted(sections) == [list(range(first, 18, 3)) for first in range(3)]
    assert shown.texts("#colour-by option")[0] == "Link group"
    assert "not chapters" in shown.tab.inner_text("#legend")
    assert sum(label.startswith("Around ") for label in shown.labels()) == 3
    shown.tab.click("#colours .name >> nth=0")
    assert "not a folder or a chapter" in shown.tab.inner_text("#panel")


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
    assert shown.tab.evaluate("byId('unfold-all').click(), isOnShow(byId('busy'))")
    assert len(shown.discs()) == 3000 and shown.tab.is_hidden("#busy")
    overview = set(shown.labels())
    shown.tab.keyboard.type("/Page 2345\n")
    shown.tab.keyboard.press("Escape")
    shown.tab.keyboard.type("++")
    assert len(set(shown.labels()) - overview) > 10
    shown.tab.keyboard.type("/Page 7\n..")
    assert [box["detail"] for box in shown.boxes() if box["name"] == "Page 7"] == shown.texts(
        "#rank-now b"
    )
