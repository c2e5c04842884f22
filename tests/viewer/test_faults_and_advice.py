"""Faults and suggested links, reached from the map."""

from harness import page
from in_process import read_spider_js
from linkgraph.export import map_advice

BROKEN = "journal/eclipse-sketches.html"


def test_a_count_lists_its_pages_and_a_broken_one_has_its_cross_everywhere(sky):
    def crossed(rows):
        return sky.texts(f"{rows}:has(.cross) :is(.name, b)")

    sky.tab.click("#shapes >> text=Nothing links here")
    assert sky.texts("#panel .name") == ["Star party checklist"]
    sky.tab.click("#shapes >> text=Broken")
    assert crossed("#panel li") == [BROKEN] and sky.pixel("Mars")[3] < 100
    sky.tab.click("#shapes >> text=With faults")
    sky.tab.click("#panel >> text=A total lunar eclipse")
    sky.tab.click("#panel .outgoing .more")
    assert crossed("#panel .outgoing li") == [BROKEN]
    assert sky.texts("#panel .faults li > *") == ["Broken link", f"/{BROKEN}", "HTTP 404 Not Found"]
    sky.tab.click("#panel .faults button")
    assert sky.selected() == BROKEN
    sky.tab.click("#show-table")
    sky.tab.fill("#search", "eclipse")
    assert crossed("tbody tr") == crossed("#results li") == [BROKEN]


def test_a_partial_map_counts_and_lists_what_is_off_it(serve, scripts, show):
    missing = [f"/gone{at}" for at in range(12)]
    home = page("/a", "/gone0", body='<img src="/logo.png">', title="Home")
    site = serve({"/": home, "/a": page("/", "/#none", *missing, title="A")})
    scripts.crawl(site.url())
    scripts.run("sprank")
    scripts.run("spjson", "--nodes", 3)
    shown = show(scripts.folder / "force.html")
    assert shown.texts("#shapes li")[:2] == ["Broken1 of 12 on the map", "With faults2"]
    shown.tab.click("#shapes >> text=Broken")
    assert shown.texts("#panel .on-map li") == ["gone02 links"]
    assert set(shown.texts("#panel .off-map a")) == {path[1:] for path in missing[1:]}
    shown.tab.click("#panel .off-map button >> nth=0")
    assert shown.texts("#panel h2, #panel .faults h3 small") == ["A", "13"]
    assert "spaudit.py lists 3 more." in shown.texts("#panel .faults .note")
    shown.tab.mouse.click(*shown.point("Home"))
    assert set(shown.texts("#panel .faults b")) == {"Broken link", "Broken image, script or style"}


def test_a_faults_addresses_are_short_and_readable(serve, scripts, show):
    body = '<meta charset="utf-8"><h2 id="größe">Size</h2>'
    scripts.crawl(serve({"/": page("/a#größ"), "/a": page("/", body=body)}).url())
    scripts.run("spjson")
    shown = show(scripts.folder / "force.html")
    shown.tab.click("#shapes >> text=With faults")
    shown.tab.click("#panel button.name")
    assert shown.texts("#panel .faults .note")[-1].endswith("; did you mean /a#größe?")


def test_a_folder_on_a_partial_map_is_counted_against_the_whole_crawl(example, scripts, show):
    scripts.run("spjson", "--db", example.db, "--nodes", 40)
    shown = show(scripts.folder / "force.html")
    count = sum("/journal/" in node["url"] for node in read_spider_js(scripts.folder)["nodes"])
    assert shown.texts("#colours li[title=journal] small") == [f"{count} of 6"]
    shown.tab.click("#colours >> text=journal")
    figures = shown.texts("#panel .figures > *")
    assert {f"{count} of 6pages on the map", "0 of 1broken on the map"} <= set(figures)


def test_a_suggested_link_has_its_sentence_and_is_drawn_dashed(sky, example):
    data = read_spider_js(example.folder)
    title_of = {node["id"]: (node["title"] or "").split(" | ")[0] for node in data["nodes"]}
    link = next(each for each in data["suggestions"] if each["words"])
    source, target = title_of[link["source"]], title_of[link["target"]]
    for name, other, way in ((target, source, "to"), (source, target, "from")):
        sky.tab.evaluate("(name) => reveal(site.pages.find((page) => page.name === name))", name)
        sky.tab.locator(".suggested .more").evaluate_all("(all) => all.map((more) => more.click())")
        rows = sky.tab.locator(f".suggested:has-text('links {way} here') li")
        row = rows.filter(has=sky.tab.locator(".name", has_text=other))
        assert row.locator("q, mark").all_text_contents() == [link["sentence"], link["words"]]
    dashes = sky.read(
        """() => { const pen = byId("map").getContext("2d"), dashes = [];
          pen.stroke = () =>
            pen.strokeStyle === theme().suggested && dashes.push(pen.getLineDash());
          drawFrame();
          return dashes; }"""
    )
    assert dashes and all(dashes)


def test_a_suggestion_may_need_a_sentence_or_gain_nothing(show_data, example):
    data = read_spider_js(example.folder)
    first, second, third = (node["id"] for node in data["nodes"][:3])
    data["suggestions"] = [
        {"source": second, "target": first, "gain": 0.25, "words": "", "sentence": ""},
        {"source": third, "target": first, "gain": 0, "words": "<b>", "sentence": "A <b> tag."},
    ]
    shown = show_data(data)
    shown.tab.evaluate("(id) => reveal(site.pageById.get(id))", first)
    assert shown.texts("#panel .suggested li :is(small, q, .note)") == [
        "+0.250 rank",
        "A related page. The link needs a new sentence.",
        "A <b> tag.",
        "The navigation has this link already, so it adds no rank.",
    ]


def test_the_page_says_what_a_large_crawl_leaves_out(example, scripts, show, monkeypatch):
    monkeypatch.setattr(map_advice, "MOST_AUDITED", 45)
    monkeypatch.setattr(map_advice, "MOST_ADVISED", 40)
    scripts.run("spjson", "--db", example.db)
    shown = show(scripts.folder / "force.html")
    shown.tab.mouse.click(*shown.point("A total lunar eclipse"))
    notes = [
        "Faults: Left out, since over 45 pages were fetched. Run spaudit.py.",
        "Suggested links: Left out, since over 40 pages were fetched. Run spquery.py suggest.",
    ]
    assert shown.texts("#gaps p") == shown.texts("#panel .note") == notes
