"""Sites on which a report could mislead its reader."""

from report_page import report_on, saved_csv, texts
from shop import write_site

from harness import page, redirect


def test_a_listings_title_is_one_job_and_a_note_has_no_rank_at_stake(show, scripts):
    lists = {
        f"{name}/{step}index.html": page("/", title=name, body=step)
        for name in ("news", "tags")
        for step in ("", "page/2/", "page/3/")
    }
    twins = {f"page-{number}.html": page("/", title="Twin", body=str(number)) for number in (1, 2)}
    links = [name.removesuffix("index.html") for name in lists | twins]
    site = write_site(scripts.folder / "site", lists | twins | {"index.html": page(*links)})
    tab = show(report_on(scripts, site))
    assert tab.text_content(".columns h3") == "Worth a look"
    assert texts(tab, ".steps h4")[-2:] == ["Reword 6 shared titles", "Reword 1 more shared title"]
    assert "1 edit in the template" in texts(tab, ".steps small")
    assert texts(tab, ".steps .stake")[-2:] == ["Note not broken"] * 2
    assert tab.text_content("#pages-view .sheet-top") == "In the templates1 job"


def test_a_plan_that_gains_rank_comes_after_faults_and_before_notes(show, scripts, example):
    tab = show(report_on(scripts, "--db", example.db))
    fault, plan, note, *_ = texts(tab, ".steps .stake small")
    assert (fault, plan[:8], note) == ("of rank at stake", "rank for", "not broken")


def test_pages_hidden_from_search_do_have_their_rank_at_stake(show, scripts):
    hidden = '<meta name="robots" content="noindex">'
    files = {f"{name}.html": page("/", title=name, body=hidden) for name in "abc"}
    site = write_site(scripts.folder / "site", files | {"index.html": page(*files, body=hidden)})
    tab = show(report_on(scripts, site))
    assert texts(tab, ".steps h4")[0] == "Review 4 pages hidden from search"
    assert texts(tab, ".steps .stake")[0] == "100% of rank at stake"


def test_each_page_is_given_the_words_of_its_own_link(show, scripts):
    text = '<main><p>Do read <a href="/gone">{}</a> first.</p></main>'
    files = {f"{name}.html": page("/", title=name, body=text.format(name * 3)) for name in "ab"}
    site = write_site(scripts.folder / "site", files | {"index.html": page(*files)})
    tab = show(report_on(scripts, site), "pages")
    assert [task.rpartition(". ")[2] for task in texts(tab, ".tasks .fault")] == [
        "The link reads “aaa”.",
        "The link reads “bbb”.",
    ]
    assert [row["link_text"] for row in saved_csv(tab) if "gone" in row["url"]] == ["aaa", "bbb"]
    assert "One link reads “aaa”." in tab.text_content("#findings-view")


def test_a_quoted_title_stays_as_the_site_has_it(show, scripts):
    title = 'Set a start URL in the webs to "https://www.a.test/"'
    files = {f"{name}.html": page("/", title=title, body=name) for name in "ab"}
    site = write_site(scripts.folder / "site", files | {"index.html": page(*files)})
    tab = show(report_on(scripts, site), "findings")
    assert f"2 pages have the title “{title}”." in texts(tab, ".rows p")


def test_an_address_off_the_site_is_shown_whole(show, scripts):
    body = '<link rel="canonical" href="http://www.shop.test/b.html">'
    files = {"index.html": page("/a.html", title="Home"), "a.html": page("/", body=body)}
    site = write_site(scripts.folder / "site", files)
    tab = show(report_on(scripts, site, "--base-url", "https://shop.test/"), "findings")
    assert "It names http://www.shop.test/b.html as canonical." in texts(tab, ".rows p")


def test_the_home_page_is_no_lone_slash_in_a_sentence(show, scripts):
    body = '<link rel="canonical" href="/">'
    files = {"index.html": page("/a.html", title="Home"), "a.html": page("/", body=body)}
    tab = show(report_on(scripts, write_site(scripts.folder / "site", files)), "findings")
    assert "It names the home page as canonical." in texts(tab, ".rows p")


def test_each_host_is_named_and_its_titles_lose_its_own_name(show, scripts, serve):
    def host(name):
        pages = {f"/{at}": page("/", "/old", title=f"{name} {at} | {name}") for at in "ab"}
        return serve(pages | {"/": page(*pages, title=name), "/old": redirect("/a", 301)})

    scripts.crawl(host("Shop").url(), host("Blog").url())
    tab = show(report_on(scripts), "pages")
    assert set(tab.inner_text("#site-name").split(" + ")) == {"Shop", "Blog"}
    assert {"Shop b", "Blog b"} <= set(texts(tab, ".subject"))


def test_the_charts_of_one_page(show, scripts):
    site = write_site(scripts.folder / "site", {"index.html": page(body="<p>Hello.</p>")})
    assert texts(show(report_on(scripts, site), "charts"), "figcaption p")[:2] == [
        "Readers set out from the start page.",
        "Of 1 address within the site, none gave an error.",
    ]
