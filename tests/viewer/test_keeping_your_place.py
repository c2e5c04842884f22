"""Folding, the table, Back and reload, and the map in a frame: none loses the reader's place."""

from html import escape
from itertools import combinations
from math import dist
from urllib.parse import quote

import pytest
from map_page import basic

FOLDERS = {"api/net": 160, "api/util": 160, "api/util/zip": 80, "guide": 120, "blog": 120}


@pytest.fixture
def manual(show_data):
    """A site with a section that is large enough to have parts."""
    paths = [f"{folder}/{at}" for folder, count in FOLDERS.items() for at in range(count)]
    return show_data(basic([f"http://example.test/{path}" for path in paths]))


def test_folding_a_section_moves_nothing_else(sky):
    sky.tab.click("#zoom-in")
    before = sky.discs()
    sky.tab.get_by_label("Fold journal").click()
    after = sky.discs()
    kept = before.keys() & after.keys()
    assert len(kept) > 15 and all(before[name] == after[name] for name in kept)
    sky.tab.get_by_label("Fold journal").click()
    assert sky.discs() == before


def test_unfolding_makes_room_and_keeps_what_is_in_the_middle_there(sky):
    sky.tab.click("#fold-all")
    sky.tab.keyboard.type("/mars\n")
    sky.tab.evaluate("glideTo(viewCentredOn(state.selected, 2))")
    mars = sky.discs()["Mars"]
    for name in ("gear", "journal", "guides"):
        sky.tab.get_by_label(f"Fold {name}").click()
        assert sky.discs()["Mars"] == pytest.approx(mars)
    rings = sky.read("site.sections.map(({ x, y, radius }) => [[x, y], radius])")
    assert all(dist(a[0], b[0]) > a[1] + b[1] for a, b in combinations(rings, 2))


def test_a_large_section_opens_into_its_subfolders(manual):
    manual.tab.click("#fold-all")
    manual.tab.mouse.dblclick(*manual.point("api"))
    assert {name for name in manual.discs() if "api" in name} == {"api/net", "api/util"}
    assert manual.texts("#panel .subfolders li") == ["util240 pages", "net160 pages"]
    manual.tab.click("#panel .subfolders >> text=util")
    manual.tab.click("#panel >> text=Unfold")
    assert {"api/util/zip", "api/util: top level"} <= set(manual.discs())
    manual.tab.keyboard.type("/api/util/zip/79\n")
    assert "api/util/zip/79" in manual.discs()
    assert manual.read(
        """site.allSections.filter((section) => state.scene.members.has(section)).every((inner) =>
             distance(inner, inner.parent) + inner.radius <= inner.parent.radius + 1e-6)"""
    )


def test_the_table_keeps_its_rows_and_says_when_it_has_none(manual):
    manual.tab.click("#show-table")
    for _ in range(3):
        manual.tab.click("#later-rows")
    manual.tab.evaluate("byId('rows').scrollTop = 500")
    place = "[byId('row-range').textContent, byId('rows').scrollTop]"
    for change in ("byId('rows').querySelector('th button').click()", "update({ theme: 'dark' })"):
        manual.tab.evaluate(change)
        assert manual.read(place) == ["301–400 of 640", 500]
    assert manual.tab.is_hidden("#no-rows")
    manual.tab.fill("#search", "zebra")
    assert manual.tab.is_visible("#no-rows")


def test_going_back_to_the_search_box_keeps_the_row_and_the_selection(manual):
    manual.tab.keyboard.type("t/api")
    manual.tab.click("#later-rows")
    manual.tab.click("tbody button >> nth=0")
    place = manual.selected(), manual.texts("#row-range")
    manual.tab.keyboard.press("/")
    assert manual.tab.is_visible("#results")
    assert (manual.selected(), manual.texts("#row-range")) == place
    assert place[0] and place[1] == ["101–200 of 400"]


def test_t_puts_the_focus_in_the_table_and_arrows_move_by_row(manual):
    def after(*keys):
        for key in keys:
            manual.tab.keyboard.press(key)
        return manual.focused()

    assert after("t") == "api/net/0"
    assert after("ArrowDown", "ArrowDown", "ArrowUp") == manual.read("state.hovered.name")
    assert after("Enter") == manual.selected() == "api/net/1"
    assert after("End", "ArrowUp") == "blog/118"
    assert manual.texts("#row-range") == ["601–640 of 640"]
    assert after("Tab") == "earlier-rows"
    assert after("t") == "map"


def test_a_double_click_on_a_row_only_selects_it(sky):
    sky.tab.click("#show-table")
    sky.tab.evaluate("void (byId('panel').onclick = () => (window.wasHit = true))")
    sky.tab.dblclick("tbody tr >> nth=2 >> td >> nth=-1")
    assert (sky.selected(), sky.read("window.wasHit")) == (sky.texts("tbody button")[2], None)


def test_back_forward_and_reload_keep_the_selection(sky, example):
    sky.tab.mouse.click(*sky.point("Mars"))
    assert sky.read("location.hash") == (
        "#page=" + quote(f"{example.url}planets/mars.html", safe="")
    )
    sky.tab.click("#colours >> text=journal")
    sky.tab.click("#panel .figures >> text=broken")
    sky.tab.reload()
    assert sky.texts("#panel :is(h2, .url)") == ["Broken", "1 page in journal"]
    for name in ("journal", "Mars", None):
        sky.tab.go_back()
        assert sky.selected() == name
    sky.tab.go_forward()
    assert sky.selected() == "Mars"


def test_back_leads_to_the_page_that_was_searched_for_before(sky):
    for name in ("mars", "saturn"):
        sky.tab.fill("#search", name)
        sky.tab.keyboard.press("Enter")
    for name in ("Mars", None):
        sky.tab.go_back()
        assert sky.selected() == name


def test_a_section_chosen_in_the_legend_is_not_cut_off_by_its_panel(manual):
    manual.tab.evaluate(
        """() => { const blog = site.sections.find((section) => section.name === "blog");
          glideTo(viewOf([blog]));
          panBy(120, 0); }"""
    )
    manual.tab.click("#colours >> text=blog")
    assert sum(name.startswith("blog/") for name in manual.discs()) == 120


def test_an_address_may_name_a_page_that_is_not_on_the_map(show, example):
    sky = show(example.folder / "force.html", "#page=http%3A%2F%2Fexample.test%2F<b>&list=toString")
    assert sky.selected() is None
    assert sky.tab.inner_text("#hint") == "http://example.test/<b> is not on this map."
    sky.tab.evaluate("(url) => (location.hash = `page=${url}`)", f"{example.url}gear/%23mounts")
    assert sky.selected() == "Gear" and sky.tab.is_hidden("#hint")


@pytest.mark.parametrize("sandbox", ["", 'sandbox="allow-scripts"'])
def test_in_a_frame_it_obeys_only_the_page_around_it(show, example, scripts, sandbox):
    scripts.run("spjson", "--db", example.db, "--html", "map.html")
    inner = escape((scripts.folder / "map.html").read_text("utf-8"))
    outer = (
        f'<meta charset=utf-8><iframe width=1200 height=700 {sandbox} srcdoc="{inner}"></iframe>'
    )
    (scripts.folder / "outer.html").write_text(outer, "utf-8")
    tab = show(scripts.folder / "outer.html").tab
    frame, entries = tab.main_frame.child_frames[0], tab.evaluate("history.length")
    frame.evaluate("(page) => postMessage({ page }, '*')", f"{example.url}gear/")
    for message in (None, {"theme": "pink"}, {"theme": "dark"}):
        tab.evaluate("(message) => frames[0].postMessage(message, '*')", message)
    frame.wait_for_selector("[data-theme=dark]", state="attached")
    assert frame.is_hidden("#panel")
    tab.evaluate("(page) => frames[0].postMessage({ page }, '*')", f"{example.url}about.html#us")
    assert frame.inner_text("#panel h2") == "About"
    frame.click("#theme")
    assert frame.get_attribute("html", "data-theme") == "light"
    assert tab.evaluate("localStorage.clear(), history.length") == entries
