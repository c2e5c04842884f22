"""The map of the example site, used with a mouse, a keyboard and a finger."""

from itertools import combinations
from math import dist

import pytest

from in_process import read_spider_js


def test_first_sight(sky, example):
    discs = sky.discs()
    assert len(discs) == 47
    assert "47 of 47 pages" in sky.tab.inner_text("#summary")
    assert example.url.split("/")[2] in sky.tab.inner_text("#summary")
    assert sky.tab.inner_text("#site-name") == "Backyard Sky"
    assert {"Home", "Jupiter", "Star party checklist", "eclipse-sketches.html"} <= set(sky.labels())
    assert set(sky.texts("#colours .name")) == {
        "planets",
        "deep-sky",
        "gear",
        "guides",
        "journal",
        "Top level",
    }
    assert sky.texts("#shapes .name") == [
        "Broken",
        "Nothing links here",
        "With faults",
        "Pages to link to",
    ]
    for a, b in combinations(discs.values(), 2):
        assert dist((a["x"], a["y"]), (b["x"], b["y"])) > a["radius"] + b["radius"]
    ranks = example.pages("new_rank")
    areas = (discs["Home"]["radius"] / discs["Mars"]["radius"]) ** 2
    assert areas == pytest.approx(ranks["/"] / ranks["/planets/mars.html"])


def test_every_load_is_the_same(sky):
    first = sky.discs()
    sky.tab.reload()
    assert sky.discs() == first


def test_site_wide_links_are_the_menu_and_can_be_switched_off(sky):
    targets = sky.read("site.links.filter((link) => link.siteWide).map((link) => link.target.name)")
    assert set(targets) == {
        "Home",
        "Guides",
        "Planets",
        "Deep sky",
        "Gear",
        "Journal",
        "About",
        "Privacy",
    }
    ink, discs = sky.link_ink(), sky.discs()
    sky.tab.uncheck("#site-wide")
    assert sky.link_ink() < ink
    assert sky.discs() == discs


def test_hovering_lights_the_neighbours(sky):
    sky.tab.mouse.move(*sky.point("Saturn"))
    assert sky.pixel("Jupiter")[3] == 255
    assert sky.pixel("Eyepieces")[3] < 100
    assert "Saturn" in sky.tab.inner_text("#tooltip")


def test_selecting_explains_a_page(sky, example):
    sky.tab.mouse.click(*sky.point("Collimation"))
    rank = example.pages("new_rank")["/gear/collimation.html"]
    assert sky.texts("#panel .figures b") == [f"{rank:.3f}", "1", "10"]
    path = sky.texts("#panel .path .name")
    assert (path[0], *path[2:]) == ("Home", "Dobsonians", "Collimation")
    assert sky.read("stage.focus.path.map((page) => page.name)") == path
    assert sky.texts("#panel .givers .name") == ["Dobsonians", "Random jumps, not links"]
    sky.tab.click("#panel .outgoing .more")
    assert len(sky.texts("#panel .outgoing .name")) == 10
    sky.tab.click("#panel .incoming .name")
    assert sky.texts("#panel h2") == ["Dobsonians"]


@pytest.mark.parametrize("side", [min, max])
def test_double_click_opens_the_page_though_the_panel_moves_it(sky, example, side):
    discs = sky.discs()
    del discs["journal/eclipse-sketches.html"]
    name = side(discs, key=lambda name: discs[name]["x"])
    with sky.tab.context.expect_page() as opened:
        sky.tab.mouse.dblclick(*sky.point(name), delay=80)
    opened.value.wait_for_load_state()
    assert opened.value.title() == f"{name} | Backyard Sky"


def test_pan_zoom_and_fit(sky):
    before = sky.discs()
    x, y = sky.point("Home")
    sky.drag((260, 80), 30, 20)
    assert sky.point("Home") == pytest.approx((x + 30, y + 20))
    sky.tab.mouse.move(x + 30, y + 20)
    sky.tab.mouse.wheel(0, -500)
    sky.tab.wait_for_function("camera.scale > 1.5 * camera.fitScale")
    assert sky.discs()["Home"]["radius"] > before["Home"]["radius"]
    sky.tab.click("#fit")
    assert sky.discs() == before


def test_dragging_pins_a_page_until_it_is_unpinned(sky):
    before = sky.discs()
    x, y = sky.point("Mars")
    sky.drag((x, y), -50, 40)
    assert sky.point("Mars") == pytest.approx((x - 50, y + 40), abs=1)
    assert sky.discs()["Home"] == before["Home"]
    sky.drag(sky.point("Jupiter"), 20, 0)
    assert sky.point("Mars") == pytest.approx((x - 50, y + 40), abs=1)
    sky.tab.mouse.click(*sky.point("Mars"))
    sky.tab.click("#panel >> text=Unpin")
    sky.tab.keyboard.press("Escape")
    sky.tab.keyboard.press("0")
    assert sky.point("Mars") == pytest.approx((x, y))


def test_folding(sky):
    sky.tab.get_by_label("Fold planets").click()
    discs = sky.discs()
    assert len(discs) == 47 - 9 + 1 and "Mars" not in discs
    sky.tab.mouse.dblclick(*sky.point("planets"))
    assert len(sky.discs()) == 47
    sky.tab.click("#fold-all")
    assert len(sky.discs()) == 6
    between = "site.links.filter((link) => link.source.section !== link.target.section).length"
    assert sky.read("sum(state.scene.edges, (edge) => edge.count)") == sky.read(between)


def test_search_finds_a_page_even_when_it_is_hidden(sky):
    sky.tab.fill("#top-slider", "5")
    sky.tab.click("#fold-all")
    sky.tab.fill("#search", " NÉBULA ")
    assert sorted(sky.texts("#results b")) == ["The Orion Nebula", "The Ring Nebula"]
    sky.tab.fill("#search", "zebra")
    assert sky.texts("#results li") == ["No page on this map matches"]
    sky.tab.fill("#search", "/planets/galilean")
    sky.tab.keyboard.press("Enter")
    assert sky.texts("#panel h2") == ["The Galilean moons"]
    assert "The Galilean moons" in sky.discs()


def test_the_slider_keeps_the_top_pages(sky, example):
    sky.tab.fill("#top-slider", "10")
    top = read_spider_js(example.folder)["nodes"][:10]
    assert set(sky.discs()) == {node["title"].split(" | ")[0] for node in top}
    assert "10 of 47 pages" in sky.tab.inner_text("#summary")


def test_the_table_sorts_and_shares_its_selection(sky):
    sky.tab.click("#show-table")
    sky.tab.click("th >> text=In")
    counts = [int(text) for text in sky.texts("tbody td:nth-child(3)")]
    assert len(counts) == 47 and counts == sorted(counts, reverse=True)
    sky.tab.click("th >> text=In")
    sky.tab.click("tbody tr >> nth=0")
    assert sky.texts("#panel h2") == ["Star party checklist"]
    sky.tab.mouse.click(*sky.point("Venus"))
    assert sky.texts("tr.selected button") == ["Venus"]


def test_colours(sky):
    assert sky.pixel("Mars") == sky.pixel("Venus") != sky.pixel("Eyepieces")
    sky.tab.select_option("#colour-by", "depth")
    assert sky.texts("#colours .name") == [
        "Start",
        "1 click",
        "2 clicks",
        "3 clicks",
        "No path from the start",
    ]
    assert sky.pixel("Mars") == sky.pixel("Eyepieces")
    sky.tab.select_option("#colour-by", "status")
    assert sky.texts("#colours li") == ["Fetched46", "Broken1"]


def test_watching_pagerank(sky, example):
    settled = sky.discs()
    sky.tab.click("#step-on")
    assert len({disc["radius"] for disc in sky.discs().values()}) == 1
    sky.tab.click("#step-on")
    steps = {node["title"]: node["steps"] for node in read_spider_js(example.folder)["nodes"]}
    discs = sky.discs()
    assert (discs["Home"]["radius"] / discs["Mars"]["radius"]) ** 2 == pytest.approx(
        steps["Home | Backyard Sky"][1] / steps["Mars | Backyard Sky"][1]
    )
    assert sky.tab.inner_text("#step-text").startswith("Iteration 1 of")
    sky.tab.click("#play")
    sky.tab.wait_for_selector("text=Settled: these are the stored ranks")
    assert sky.discs()["Home"]["radius"] == pytest.approx(settled["Home"]["radius"], rel=0.01)
    sky.tab.click("#end-replay")
    assert sky.discs() == settled and sky.focused() == "play"


def test_the_numbers_on_show_follow_the_replay_and_end_at_the_tables(sky, example):
    nodes = {
        (node["title"] or "").split(" | ")[0]: node
        for node in read_spider_js(example.folder)["nodes"]
    }
    sky.tab.mouse.click(*sky.point("Mars"))
    sky.tab.mouse.move(*sky.point("Home"))
    sky.tab.keyboard.type("..")
    assert f"rank {nodes['Home']['steps'][1]:.3f} · iteration 1" in sky.tab.inner_text("#tooltip")
    assert sky.texts("#rank-now > *") == [f"{nodes['Mars']['steps'][1]:.3f}", "rank, iteration 1"]
    sky.tab.focus("#step-slider")
    sky.tab.keyboard.press("End")
    assert sky.read("site.pages.map(rankShown)") == [node["pagerank"] for node in nodes.values()]
    assert "skips the iterations after" in sky.tab.inner_text("#step-note")


def test_the_first_three_places_are_numbered(sky, example):
    ranks, titles = example.pages("new_rank"), example.pages("title")
    places = {
        path: 1 + sum(other > rank + 1e-9 for other in ranks.values())
        for path, rank in ranks.items()
    }
    leaders = {
        titles[path].split(" | ")[0]: [str(place)] for path, place in places.items() if place <= 3
    }
    assert {box["name"]: box["lines"] for box in sky.boxes() if box.get("isNumber")} == leaders
    assert set(leaders) <= set(sky.labels())


def test_a_label_or_a_sections_name_selects_it(sky):
    name = "Seeing and transparency"
    box = next(box for box in sky.boxes() if box["name"] == name)
    far_end = box["x"] - box["width"] / 2 + 4, box["y"]
    sky.tab.mouse.move(*far_end)
    assert box in sky.boxes()  # hovering places the labels afresh, but not this one
    sky.tab.mouse.click(*far_end)
    assert sky.selected() == name
    sky.tab.click("#colours >> text=planets")
    assert sky.selected() == "planets"
    box = next(box for box in sky.boxes() if box["name"] == "gear")
    sky.tab.mouse.click(box["x"], box["y"])
    assert sky.selected() == "gear"


def test_no_label_goes_under_the_zoom_buttons(sky):
    buttons = sky.tab.locator("#zoom").bounding_box()
    x, y = buttons["x"] + buttons["width"] / 2, buttons["y"] + buttons["height"] / 2
    mars = sky.point("Mars")
    sky.drag((260, 80), x - 30 - mars[0], y - mars[1])
    assert "Mars" in sky.labels()
    for box in sky.boxes():
        apart = abs(box["x"] - x) >= (box["width"] + buttons["width"]) / 2
        assert apart or abs(box["y"] - y) >= (box["height"] + buttons["height"]) / 2, box


def test_keyboard(sky, example):
    x, y = sky.point("Home")
    sky.tab.keyboard.press("ArrowLeft")
    assert sky.point("Home") == pytest.approx((x + 80, y))
    for key in "nnp":
        sky.tab.keyboard.press(key)
    assert sky.texts("#panel .url") == [read_spider_js(example.folder)["nodes"][0]["url"]]
    sky.tab.keyboard.type("/saturn\n")
    assert sky.texts("#panel h2") == ["Saturn"]
    sky.tab.keyboard.press("f")
    assert "planets" in sky.discs()
    sky.tab.keyboard.press("Escape")
    assert sky.tab.is_hidden("#panel") and sky.tab.input_value("#search") == ""


def test_the_theme_follows_the_system_and_the_button(show, example):
    sky = show(example.folder / "force.html", color_scheme="dark")
    paper = "getComputedStyle(byId('app')).backgroundColor"
    dark = sky.read(paper), sky.pixel("Mars")
    sky.tab.click("#theme")
    assert (dark[0], sky.read(paper)) == ("rgb(15, 20, 32)", "rgb(251, 250, 247)")
    assert sky.pixel("Mars") != dark[1]
    sky.tab.reload()
    assert sky.read(paper) == "rgb(251, 250, 247)"


def test_save_as_png(sky):
    corner, mars = sky.saved_pixels(
        """const { x, y } = stage.discs.find((disc) => disc.mark.name === "Mars");
        return [[0, 0], [x + PICTURE.legend, y + PICTURE.heading]];"""
    )
    assert (corner, mars) == ([251, 250, 247, 255], sky.pixel("Mars"))
