"""The report as its reader meets it, in Chromium."""

import re
import shutil
import subprocess
import sys

import pytest
from playwright.sync_api import expect
from report_page import report_on, saved_csv, texts
from shop import FORMULA, HOSTILE, build_shop, write_site

from harness import page, program
from linkgraph import Kind, Plan, Progress, Suggestion, open_crawl, spider
from linkgraph.analysis.advice.targets import Targets
from linkgraph.analysis.site import Site
from linkgraph.export import map_data, report_data, report_file

PHONE = {"viewport": {"width": 390, "height": 720}, "has_touch": True, "is_mobile": True}


def test_the_first_screen(show, shop):
    tab = show(shop)
    assert tab.title() == "Site report: Shop"
    assert texts(tab, ".verdict > *") == [
        "The site needs attention, with 11 faults to mend",
        "Faults reach every page, but those that the templates repeat take only 2 edits. Apart "
        "from those, 6 of the 10 pages have a link, an image or a file that does not work. "
        "Since the earlier check: 1 new fault, and 1 mended.",
    ]
    assert texts(tab, ".steps h4") == [
        "Mend 2 broken links in the template",
        "Mend 2 more broken links",
        "Restore 1 missing image or file",
        "Mend 1 link to a missing heading",
    ]
    shares = [float(text.rstrip("%")) for text in texts(tab, ".steps .stake b")]
    assert shares[0] == 100 and shares == sorted(set(shares), reverse=True)
    for part in (".steps", ".caveats"):
        expect(tab.locator(part)).to_be_in_viewport(ratio=1)
    tab.click("text=Mend 1 link to a missing heading")
    expect(tab.locator("[id='findings=broken-anchor'] h3")).to_be_in_viewport()


def test_the_rank_at_stake_is_that_of_the_pages_to_edit(show, example, scripts):
    with open_crawl(example.db) as crawl:
        whole = sum(each.rank for each in crawl.pages(state="fetched"))
        share = crawl.page("lunar-eclipse").rank / whole
    tab = show(report_on(scripts, "--db", example.db))
    assert texts(tab, ".verdict h2") == ["The site is mostly sound, with 1 fault to mend"]
    assert texts(tab, ".steps .stake b")[0] == f"{share:.1%}"


def test_each_kind_says_why_it_matters_and_how_to_mend_it(show, shop):
    tab = show(shop, "findings")
    wording = tab.evaluate("KINDS")
    assert list(wording) == list(Kind)
    assert all(each["why"] and each["how"] for each in wording.values())
    assert texts(tab, "[id='findings=orphan'] .advice p") == [
        wording["orphan"]["why"],
        wording["orphan"]["how"],
    ]
    assert texts(tab, "[id='findings=broken-anchor'] .rows p") == [
        "/guide.html#stonse",
        "The page has no such place. The link reads “stones”. It may mean #stones.",
        "On: File (tools/file/index.html, line 3)",
    ]


def test_work_by_page_has_a_templates_fault_once(show, shop):
    tab = show(shop, "pages")
    assert texts(tab, "article:nth-of-type(1) .rows p:not(.places)") == [
        "Broken link: /terms.htmlTemplate",
        "Not Found (HTTP 404). The link reads “Terms”.",
        "Broken link: /tools/anvil/order.htmlTemplate",
        "Not Found (HTTP 404). The link reads “Order”. The same link leads to 6 addresses in all.",
    ]
    work = {(row["file"], row["lines"], row["finding"]) for row in saved_csv(tab)}
    assert ("tools/easel/index.html", "", "new link") in work
    assert {task for task in work if task[2] != "new link"} == {
        ("", "", "broken link"),
        ("guide.html", "3", "missing image or file"),
        *(
            (f"tools/{tool}/index.html", "3", "broken link")
            for tool in ("anvil", "brace", "chisel")
        ),
        ("tools/drill/index.html", "3", "broken link"),
        ("tools/file/index.html", "3", "link to a missing heading"),
        ("lonely.html", "", "page that nothing links to"),
    }
    # The page with the most rank among those that have a fault.
    assert texts(tab, "article:nth-of-type(2) .subject")[0] == "Sharpening Guide"


def test_a_style_sheets_fault_and_a_skip_link_are_each_one_job(show, scripts):
    head = '<link rel="stylesheet" href="/s.css"><a href="#main">Skip</a>'
    files = {
        f"{name}.html": page("/", "/a.html", "/b.html", title=name, body=head) for name in "ab"
    }
    files |= {"index.html": page("/a.html", body=head), "s.css": "p { background: url(no.png) }"}
    tab = show(report_on(scripts, write_site(scripts.folder / "site", files)), "pages")
    assert texts(tab, ".sheet-top") == ["In the templates 2 jobs"]
    assert "It reaches 3 pages by way of /s.css (s.css, line 1)" in texts(tab, ".places")
    assert len(texts(tab, ".to-map")) == 2
    # The folder's address is made up, so nothing links there or shows it.
    assert tab.locator("a[href^=http]").count() == 0
    assert "localhost" not in tab.inner_text("#app")


def test_a_menus_link_and_a_canonical_tag_on_most_pages_are_each_one_job(show, scripts):
    menu = '<nav><a href="/gone">Gone</a></nav><p>Do read <a href="/gone">this</a> first.</p>'
    tag = '<link rel="canonical" href="https://live.test/v2/{}">'
    files = {
        f"{n}.html": page("/", title=n, body=tag.format(n) + menu * (n < 3)) for n in range(10)
    }
    site = write_site(scripts.folder / "site", files | {"index.html": page(*files)})
    tab = show(report_on(scripts, site), "pages")
    assert texts(tab, ".sheet-top") == ["In the templates 2 jobs"]
    assert texts(tab, ".subject")[1] == "Page that defers to another: 10 pagesTemplate"


def test_the_link_plan_marks_the_words_and_gives_the_gain(show, shop, scripts):
    site, ranks = build_shop(scripts.folder / "site"), []
    for words in ("Sharpening Guide", '<a href="/guide.html">Sharpening Guide</a>'):
        easel = site / "tools/easel/index.html"
        easel.write_text(easel.read_text().replace("Sharpening Guide", words))
        spider(site, database := scripts.folder / f"{len(ranks)}.sqlite")
        with open_crawl(database) as crawl:
            crawl.rank()
            ranks.append(crawl.page("guide.html").rank)
    before, after = ranks
    tab = show(shop, "plan")
    tab.fill(".shown input", "at hand")
    assert texts(tab, "blockquote") == ["Keep the Sharpening Guide at hand when you use this one."]
    assert texts(tab, "mark") == ["Sharpening Guide"]
    assert texts(tab, ".stake small") == [f"{before:.3f} → {after:.3f}"]
    assert texts(tab, ".gain") == [f"+{after / before - 1:.0%}"]


def test_the_plans_joint_gain_and_its_losers(show, example, scripts):
    with open_crawl(example.db) as crawl:
        site = Site(crawl.db, crawl.graph, Progress())
        plan = report_file.plan(
            site, Targets({}, {}), report_file.PLANNED_LINKS, 2, only_surer=True
        )
        loser = crawl.page(plan.losers[0].url).title.partition(" |")[0]
    tab = show(report_on(scripts, "--db", example.db), "plan")
    joint, losers = texts(tab, ".together p")
    assert joint.startswith(
        f"Together, {len(plan.links)} links raise the rank of {len(plan.targets)}"
    )
    shown = [float(number) for number in re.findall(r"\d+\.\d+", joint)[:2]]
    assert shown == pytest.approx([plan.before, plan.after], abs=0.006)
    assert re.search(r"lose most: (.*?) \(−", losers)[1] in loser


def test_a_link_with_no_sentence_or_no_gain(show, example, scripts, monkeypatch):
    ends = example.url + "about.html", example.url + "seasons.html"
    related = Suggestion(*ends, 1.0, 1.5, "", ends[1], "", 0, 1, 0.6, "")
    in_menu = related._replace(after=1.0, words="a (c)", sentence="Not a (c)at, but a (c).")
    monkeypatch.setattr(report_file, "plan", lambda *_, **__: Plan([related], 1.0, 1.5, [], []))
    monkeypatch.setattr(report_file, "suggest", lambda *_, limit: [related, in_menu])
    tab = show(report_on(scripts, "--db", example.db), "plan")
    first, second = texts(tab, "article")
    assert first.startswith("1 link to add") and "needs a new sentence" in first and "+50%" in first
    assert "so these gain no rank" in second and "%" not in second
    assert tab.inner_html("blockquote") == "Not a (c)at, but <mark>a (c)</mark>."


def test_the_charts(show, shop):
    tab = show(shop, "charts")
    assert texts(tab, "#depth li") == ["The start 1", "1 click 2", "2 clicks 6", "No way there 1"]
    assert texts(tab, "#status li") == ["Working pages 10", "Errors 9"]
    widths = [bar.bounding_box()["width"] for bar in tab.locator("#depth .meter i").all()]
    assert [round(width / widths[0]) for width in widths] == [1, 2, 6, 1]
    sections = [
        re.fullmatch(r"(.*) (\S+)% (\d+) pages?", row) for row in texts(tab, "#sections li")
    ]
    assert [(each[1], each[3]) for each in sections] == [
        ("/tools/", "7"),
        ("The start page", "1"),
        ("Sharpening Guide", "1"),
        (HOSTILE, "1"),
    ]
    assert sum(float(each[2]) for each in sections) == pytest.approx(100, abs=1.5)


def test_a_site_with_no_folders_has_sections_by_name(show, scripts):
    names = [f"{kind}-{number}.html" for kind in ("sql", "app") for number in range(3)]
    files = {name: page("/", title=name) for name in names} | {"index.html": page(*names[:4])}
    tab = show(report_on(scripts, write_site(scripts.folder / "site", files)), "charts")
    assert texts(tab, "#sections li > span")[1:] == ["Pages named sql-…", "Pages named app-…"]


def test_what_is_new_and_what_is_mended(show, shop):
    tab = show(shop, "changes")
    assert texts(tab, ".opening p") == ["1 new finding, 1 mended, and 11 unchanged."]
    assert texts(tab, ".sheet-top .badge") == ["New", "Mended"]
    assert texts(tab, ".subject") == ["/café.html", "/gone.html"]
    tab.click("#findings-tab")
    expect(tab.locator(".shown .subject:has(.new)")).to_have_text(["/café.htmlNew"])


def test_a_lost_page_is_a_job_on_the_server_and_an_old_crawl_is_dated(show, scripts):
    menu = '<nav><a href="/a.html">A</a></nav>'
    files = {f"{name}.html": page("/", title=name, body=menu) for name in "abc"}
    site = write_site(
        scripts.folder / "new", files | {"index.html": page("/b.html", "/c.html", body=menu)}
    )
    old = shutil.copytree(site, scripts.folder / "old")
    (site / "a.html").unlink()
    scripts.crawl(site)
    scripts.sql("UPDATE Checks SET checked_at = 1700049600")
    tab = show(report_on(scripts, "--baseline", old), "pages")
    assert texts(tab, ".sheet-top") == ["In the templates 1 job", "On the server 1 job"]
    assert texts(tab, ".subject")[1] == "Lost address: /a.htmlNew"
    assert "link reads" not in texts(tab, "article")[1]
    assert re.search(r", from a check on 1\d November 2023$", tab.inner_text("#byline"))


def test_searching_and_saving_keep_a_sites_text_as_text(show, shop):
    tab = show(shop, "findings")
    assert texts(tab, "[id='findings=orphan'] .subject") == [HOSTILE]
    assert tab.locator("img, a:not([href^='#'], [href^='https://shop.test/'])").count() == 0
    assert len(saved_csv(tab)) == 7
    tab.fill(".shown input", "DRILL café")
    assert texts(tab, ".status") == ["1 of 7 rows found for “DRILL café”."]
    (row,) = saved_csv(tab)
    assert (row["url"], row["link_text"]) == ("https://shop.test/caf%C3%A9.html", f"'{FORMULA}")
    tab.fill(".shown input", "no such thing")
    assert texts(tab, ".searchable") == ["Save CSV Nothing found for “no such thing”."]
    assert tab.is_disabled(".shown >> text=Save CSV")


def test_a_finding_leads_to_its_page_on_the_map(show, shop):
    tab = show(shop, "findings")
    assert tab.frames[1].url == "about:blank"
    tab.click("#theme")
    link = tab.locator("li", has_text="/old-prices.html").locator(".to-map").first
    link.scroll_into_view_if_needed()
    place = tab.evaluate("scrollY")
    link.click()
    frame = tab.frame_locator("iframe")
    expect(frame.locator("#panel")).to_contain_text("shop.test/old-prices.html")
    expect(frame.locator("html")).to_have_attribute("data-theme", "dark")
    assert "not ranked" not in frame.locator("#summary").inner_text()
    tab.go_back()
    expect(link).to_be_in_viewport()
    assert tab.evaluate("scrollY") == place
    tab.click("[id='findings=broken-asset'] .to-map")
    expect(frame.locator("#panel")).to_contain_text("stone.png")
    tab.reload()
    expect(frame.locator("#panel h2")).to_have_text("Sharpening Guide")
    frame.locator("#theme").click()
    expect(tab.locator("html")).to_have_attribute("data-theme", "light")


def test_a_reload_keeps_the_page_that_was_selected_on_the_map(show, shop):
    tab = show(shop, "map")
    frame = tab.frame_locator("iframe")
    frame.locator("#search").fill("chisel")
    frame.locator("#search").press("Enter")
    expect(tab).to_have_url(re.compile("#map=.*chisel"))
    tab.reload()
    expect(frame.locator("#panel h2")).to_have_text("Chisel")


def test_on_a_phone(show, shop):
    tab = show(shop, **PHONE)
    expect(tab.locator(".caveats li").first).to_be_in_viewport()
    for view in ("changes", "findings", "pages", "plan", "charts", "map"):
        tab.tap(f"#{view}-tab")
        expect(tab.locator(f"#{view}-view")).to_be_visible()
        assert tab.evaluate("document.documentElement.scrollWidth") == 390, view
    assert tab.locator("iframe").bounding_box()["height"] > 600


@pytest.fixture
def many(scripts):
    """A folder with 70 broken links."""
    links = [f"/gone-{number:02}.html" for number in range(70)]
    return write_site(scripts.folder / "site", {"index.html": page(*links)})


def test_it_prints_every_view_on_white_and_says_what_paper_lacks(show, scripts, many):
    tab = show(report_on(scripts, many), "map", color_scheme="dark")
    tab.evaluate("addEventListener('beforeprint', () => (window.printedIn = state.theme))")
    command = [program("pdftotext"), "-layout", "-", "-"]
    printed = subprocess.run(command, input=tab.pdf(), capture_output=True).stdout.decode()
    for text in ("70 faults to mend", "Why it matters", "Work by page", "Where the rank goes"):
        assert text in printed
    assert "/gone-49.html" in printed and "/gone-50.html" not in printed
    assert "The first 50 of 70. The rest are in the report’s HTML file." in printed
    assert not re.search("Save CSV|Show more|Show on the map|Watch PageRank", printed)
    assert tab.evaluate("[printedIn, state.theme]") == ["light", "dark"]
    assert tab.locator("#findings-view [id='findings=broken-link'] .rows > li").count() == 8


def test_paper_has_the_pages_and_edits_that_the_screen_keeps_behind_a_button(show, scripts):
    text = '<main><p>Do read <a href="/gone">this</a> first.</p></main>'
    files = {f"{number}.html": page(title=number, body=text) for number in range(6)}
    lost = [f"/lost-{number}" for number in range(7)]
    site = write_site(scripts.folder / "site", files | {"index.html": page(*files, *lost)})
    tab = show(report_on(scripts, site, "--only", "faults"))
    buttons = tab.locator("button.more").all_text_contents()
    assert buttons == ["3 more", "and 2 more"]
    tab.evaluate("addEventListener('beforeprint', () => (window.paper = app.textContent))")
    tab.pdf()
    paper = tab.evaluate("paper")
    assert "5 (5.html, line 1)" in paper and "on line 1: /lost-6" in paper
    assert tab.locator("button.more").all_text_contents() == buttons


def test_a_large_audit_is_cut_and_says_so(show, scripts, many, monkeypatch):
    (many / "index.html").write_text((many / "index.html").read_text() + '<img src="no.png">')
    monkeypatch.setattr(report_data, "MOST_JOBS", 61)
    monkeypatch.setattr(map_data, "MOST_LINKS", 20)
    monkeypatch.setattr(report_file, "MOST_ADVISED", 0)
    tab = show(report_on(scripts, many))
    assert texts(tab, ".steps h4") == ["Mend 70 broken links", "Restore 1 missing image or file"]
    assert texts(tab, ".caveats li")[1:] == [
        "10 findings with the least at stake: counted, but not listed.",
        "The link plan, since one is made only for sites of up to 0 pages.",
    ]
    tab.click("text=Mend 70 broken links")
    expect(tab.locator(".shown .left-out")).to_contain_text("lists the 60 with the most at stake")
    for shown in (8, 58):
        assert texts(tab, ".paging span")[0] == f"The first {shown} of 60."
        tab.click(".shown >> text=Show more")
    assert len(texts(tab, ".rows > li")) == len(saved_csv(tab)) == 61
    tab.fill(".shown input", "gone-69")
    assert texts(tab, ".status") == [
        "Nothing found for “gone-69”. "
        "This report leaves out 10 findings, also from a search and a CSV file."
    ]
    tab.click("#map-tab")
    expect(tab.locator("#map-view")).to_contain_text(re.compile(r"the top \d+ of 71 pages"))
    expect(tab.frame_locator("iframe").locator("#summary")).to_contain_text("of 71 pages")


def test_a_findings_pages_unfold_and_say_how_many_are_left_out(show, scripts, monkeypatch):
    monkeypatch.setattr(report_data, "MOST_PLACES", 2)
    text = '<main><p>Do read <a href="/gone">this</a> first.</p></main>'
    files = {f"{number}.html": page(title=number, body=text) for number in range(9)}
    site = write_site(scripts.folder / "site", files | {"index.html": page(*files)})
    tab = show(report_on(scripts, site, "--only", "faults"), "findings")
    tab.click(".shown >> text=6 more")
    (places,) = texts(tab, ".places")
    assert places.endswith("6 (6.html, line 1) and 2 more, not listed")
    tab.click("#pages-tab")
    expect(tab.locator(".shown .opening")).to_contain_text("cut short")


def test_a_partial_check_says_what_it_left_out(show, scripts, serve, monkeypatch):
    site = serve({"/": page("/a", "/b", "http://elsewhere.test/"), "*": page("/")})
    scripts.crawl(site.url(), "--pages", 2, "--no-html")
    monkeypatch.setitem(sys.modules, "xstatic.pkg", None)
    done = scripts.run("spaudit", "--html", "report.html", "--ignore", "orphan")
    assert "The report has no map, since XStatic-D3 is not installed." in done.stderr
    tab = show(scripts.folder / "report.html")
    assert texts(tab, ".verdict h2") == ["No faults in what was checked"]
    assert texts(tab, ".caveats li") == [
        "The check stopped before the end, with 1 address still to visit. "
        "There may be more faults.",
        "1 address on other sites.",
        "Images, files and links to headings on 2 pages whose text was not stored.",
        "Pages that nothing links to, since no sitemap was read to find them.",
        "Not looked for: pages that nothing links to.",
        "Wording, speed, accessibility, and links from other sites to this one.",
        "The link plan, since the text of the pages was not stored.",
        "The map, since D3, the library that draws it, was not installed when the report was "
        "written.",
    ]
    assert tab.locator("iframe, .to-map, #changes-tab").count() == 0


def test_a_site_that_could_not_be_seen_gets_no_praise(show, scripts, serve):
    scripts.crawl(serve({}).url(), status=None)
    tab = show(report_on(scripts))
    assert texts(tab, ".verdict h2") == ["The site could not be checked"]
