"""Which links `suggest` proposes, on small sites of several kinds and languages."""

import random
import sqlite3
from contextlib import closing

import pytest
from asking import ask, column
from hypothesis import given
from hypothesis import strategies as st

import linkgraph
from harness import page
from linkgraph.analysis.advice import corpus
from linkgraph.analysis.advice.words import WordReader, chunks_of, text_of
from linkgraph.web.page.text import CODE, END_CODE, END_LINK, LINK, NOT_PROSE, unmarked

BEANS, ESPRESSO, COLD_BREW = "/guides/beans.html", "/guides/espresso.html", "/guides/cold-brew.html"


def prose(seed, length=40):
    """A paragraph that no other page has."""
    chance = random.Random(seed)
    made_up = ("".join(chance.choices("bcdfghklmprtvz", k=6)) for _ in range(length))
    return f"<p>{' '.join(f'the {word} of' for word in made_up)}.</p>"


def post(title, body="", language="en", head=""):
    return f"""<!doctype html><html lang="{language}"><meta charset="utf-8">{head}
        <title>{title} | Field Notes</title>
        <main><h1>{title}</h1>{body}{prose(title + body)}</main>"""


@pytest.fixture
def crawl(scripts, serve):
    def crawl(routes):
        scripts.crawl(serve({"/": page(*routes)} | routes).url(), "--no-assets")
        return scripts

    return crawl


def words_by_source(rows):
    return {row["source"]: row["words"] for row in rows}


def test_suggestions_show_the_sentence_and_make_a_plan(coffee):
    rows = ask(coffee, "suggest", "cold-brew")
    assert {row["words"]: row["sentence"] for row in rows} == {
        "cold brew": "In summer we drink cold brew all day.",
        "Cold Brew": "Coarse ones make good Cold Brew, too.",
    }
    plan = coffee.run("spquery", "suggest", "cold-brew", "--limit", 1, "--format", "csv").stdout
    (coffee.folder / "plan.csv").write_text(plan)
    assert ask(coffee, "whatif", "plan.csv")[0]["after"] == pytest.approx(rows[0]["after"])


def test_suggest_with_words(coffee):
    rows = ask(coffee, "suggest", "grinders.html", "--words", "Needs", "pressure,", "STEEP")
    assert words_by_source(rows) == {ESPRESSO: "needs pressure", COLD_BREW: "Steep"}
    assert ask(coffee, "suggest", "cold-brew", "--words", "Leith") == []
    assert ask(coffee, "suggest", "cold-brew", "--words", "?!") == []
    assert words_by_source(ask(coffee, "suggest", "menu.pdf", "--words", "C++")) == {
        COLD_BREW: "C++"
    }
    coffee.run("spquery", "suggest", "--words", "tea", status=2)


def test_typed_words_in_a_script_without_spaces(crawl):
    routes = {"/gc": post("内存"), "/a": post("笔记", "<p>这种语言有垃圾回收功能。")}
    assert words_by_source(ask(crawl(routes), "suggest", "/gc", "--words", "别的，垃圾回收")) == {
        "/a": "垃圾回收"
    }


def test_the_whole_site_can_have_several_links_to_a_page(coffee):
    rows = ask(coffee, "suggest")
    assert [(row["target"], row["mentions"], row["links"]) for row in rows] == [
        (COLD_BREW, 2, 1)
    ] * 2
    exact = {row["source"]: row["after"] for row in ask(coffee, "suggest", "cold-brew")}
    assert {row["source"]: row["after"] for row in rows} == pytest.approx(exact)


def test_only_a_limit_with_sort_confidence_lists_unsure_links(coffee):
    likely = ask(coffee, "suggest", "--sort", "confidence")
    every = ask(coffee, "suggest", "--sort", "Confidence", "--limit", 50)
    assert every[: len(likely)] == likely == ask(coffee, "suggest", "--limit", 50)
    assert min(column(likely, "confidence")) >= 0.5 > every[-1]["confidence"] >= 0
    assert column(every, "confidence") == sorted(column(every, "confidence"), reverse=True)
    gains = [row["after"] - row["before"] for row in ask(coffee, "suggest", "--sort", "gain")]
    assert gains == sorted((row["after"] - row["before"] for row in likely), reverse=True)


@pytest.mark.parametrize(
    ("title", "sentence", "words"),
    [
        ("tool-name(1)", "Run the tool name program twice.", "tool name"),
        ("tool-name(1)", "Read tool-name(1) before you start.", "tool-name(1)"),
        ("5.2. Partial Indexes", "Build a partial index on that.", "partial index"),
        ("Retention policy", "Most retention policies are too long.", "retention policies"),
        ("Crème brûlée", "We had CREME BRULEE for supper.", "CREME BRULEE"),
        ("Virtuelle Maschinen", "Jede virtuelle Maschine braucht Speicher.", "virtuelle Maschine"),
        ("Файловая система", "Эта файловая система очень быстрая.", "файловая система"),
        ("仮想化技術", "この章では仮想化技術について説明します。", "仮想化技術"),
        ("การติดตั้ง", "โปรดอ่านการติดตั้งก่อนเริ่ม", "การติดตั้ง"),
        ("नेटवर्क सुरक्षा", "यह पन्ना नेटवर्क सुरक्षा के बारे में है।", "नेटवर्क सुरक्षा"),
        ("<code>os.path</code> — Paths", "Join them with <code>os.path</code> here.", "os.path"),
        ("<code>time</code> — Clocks", "Dates come from <code>time</code> in the end.", "time"),
        ("Espresso", "A good espresso takes half a minute.", "espresso"),
    ],
)
def test_a_title_is_found_however_it_is_written(crawl, title, sentence, words):
    routes = {"/target": post(title), "/source": post("Notes", f"<p>{sentence}</p>")}
    (row,) = ask(crawl(routes | {"/other": post("Other")}), "suggest", "/target")
    assert (row["source"], row["words"], row["note"]) == ("/source", words, "")
    assert row["sentence"] == sentence.replace("<code>", "").replace("</code>", "")


def test_only_the_words_of_a_sentence_count(crawl):
    texts = {
        "/plain": "<p>There is one more thing to do. We tend a sourdough starter, e.g. daily! "
        "Then we bake a loaf with it.",
        "/heading": "<h2>How a sourdough starter dies</h2>",
        "/listing": "<pre>feed the sourdough starter now</pre>",
        "/menu": "<nav><p>Look at our sourdough starter today</p></nav>",
        "/link": '<p>Buy a <a href="https://shop.test/">sourdough starter</a> from them.',
        "/linked": '<p>See <a href="/starter">this</a> about your sourdough starter today.',
        "/longer": "<p>Call <code>oven.sourdough_starter.feed</code> once an hour.",
        "/parted": "<p>Take the sourdough. Starter motors are something else.",
        "/cell": "<table><tr><td>sourdough starter<td>5 kg</table>",
    }
    routes = {
        path: post(f"Page {number}", text) for number, (path, text) in enumerate(texts.items())
    }
    routes |= {f"/{number}": post(f"Day {number}") for number in range(20)}
    scripts = crawl(routes | {"/starter": post("Sourdough starter", "<p>Tend it daily.")})
    for words in ([], ["--words", "sourdough starter"]):
        (row,) = ask(scripts, "suggest", "/starter", *words)
        assert row["sentence"] == "We tend a sourdough starter, e.g. daily!"


@pytest.mark.parametrize(
    ("title", "word", "text"),
    [
        ("Class", "class", "<p>Ask this class for its name."),
        ("Long", "longer", "<p>Ask no longer for its name."),
        ("URL", "URL", "<table><tr><td>The vendor URL</table>"),
    ],
)
def test_everyday_words_and_labels_are_not_likely(crawl, title, word, text):
    uses = "".join(f"<p>Ask {n} <code>{title}</code> {word} {n}." for n in range(300))
    routes = {"/target": post(title, uses), "/source": post("Notes", text), "/other": post("Other")}
    rows = ask(crawl(routes), "suggest", "/target", "--sort", "confidence", "--limit", 1)
    assert [(row["words"], row["confidence"] < 0.5) for row in rows] == [(word, True)]


def test_it_learns_what_the_authors_link(crawl):
    """Two phrases are alike in all but this: other pages link one, and never the other."""
    routes = {"/a": post("Chapter one"), "/b": post("Chapter two")}
    for number in range(12):
        linked = '<a href="/a#lock">blue latch</a>' if number else "blue latch"
        hinge = '<a href="/b">red hinge</a>' if number == 1 else "red hinge"
        body = f"<p>Lift {number} {linked} slowly.<p>Lift {number} {hinge} slowly.</p>"
        routes[f"/page/{number}"] = post(f"Day {number}", body)
    rows = ask(crawl(routes), "suggest")
    assert [(row["source"], row["words"], row["href"]) for row in rows] == [
        ("/page/0", "blue latch", "/a#lock")
    ]


def test_a_post_that_no_one_quotes_or_links_to(crawl):
    body = """<h2 id="feeding">Feeding wild yeast</h2>
        <p>Feeding wild yeast takes a day of patience.
        <h2>Storage</h2><p>A banneton basket holds it. Flour the banneton basket well. My
        banneton basket, bought in town, is old. Dry each banneton basket,
        and no banneton basket will rot."""
    routes = {
        "/new": post("What I did last winter", body),
        "/1": post("Monday", "<p>With patience, feeding wild yeast takes a day."),
        "/2": post("Tuesday", "<p>I bought a banneton basket in town."),
        "/3": post("Wednesday"),
    }
    rows = ask(crawl(routes), "suggest", "/new")
    assert {(row["source"], row["words"], row["href"]) for row in rows} == {
        ("/1", "feeding wild yeast", "/new#feeding"),
        ("/2", "banneton basket", "/new"),
    }


def test_a_related_page_is_offered_when_no_sentence_fits(crawl):
    terms = [f"term{letter}{letter}" for letter in "abcdefghijklmnopqrstuvwxyz"]
    routes = {f"/{number}": post(f"Day {number}") for number in range(5)}
    routes["/new"] = post("Never quoted", f"<p>{', '.join(terms * 2)}")
    routes["/kin"] = post("Nor this", f"<p>{', '.join(terms[::-1] * 2)}")
    scripts = crawl(routes)
    (row,) = ask(scripts, "suggest", "/new")
    assert (row["source"], row["words"], row["sentence"]) == ("/kin", "", "")
    assert row["note"] == "needs a new sentence"
    assert row["after"] > row["before"]
    assert "(needs a new sentence)" in scripts.run("spquery", "suggest", "/new").stdout


def test_some_pages_are_never_edited(crawl):
    def mention(number):
        return f"<p>On day {number} the sourdough starter rose by {number} cm.</p>"

    def entry(number):
        return f'<h2><a href="/post/{number}">Post {number}</a></h2>{mention(number + 50)}'

    original, box = post("Original", mention(1)), "<p>Order our sourdough starter by post.</p>"
    rows = "".join(f'<tr><td><a href="/post/{n}">Post</a><td>{mention(n + 70)}' for n in range(12))
    routes = {f"/post/{number}": post(f"Post {number}", box) for number in range(12)} | {
        "/starter": post("Sourdough starter"),
        "/original": original,
        "/print": original.replace("<main>", "<main><p>Printed today."),
        "/amp": post("Amp", mention(2), head='<link rel="canonical" href="/post/2">'),
        "/page/2": f"<main><h1>Older</h1>{entry(1)}{entry(2)}{entry(3)}",
        "/tags/bread": f"<main><h1>Bread</h1>{entry(4)}",
        "/table": f"<main><h1>All posts</h1><table>{rows}</table>",
        "/short-list": "<main><ul>"
        + "".join(
            f'<li><a href="/post/{n}">Post {n}</a> – {mention(n + 20)[3:-4]}' for n in range(3)
        ),
        "/cards": "<main>"
        + "".join(
            f'<h2>Post {n}</h2>{mention(n + 30)}<a href="/post/{n}">Read more</a>' for n in range(3)
        ),
        "/de/brot": post("Brot", mention(3), language="de"),
        "/with-teasers": post("Teasers", mention(4) + prose("long", 90) + entry(5).split("<p>")[0]),
        "/popular": page("/original"),
    }
    scripts = crawl(routes)
    for options in (["--sort", "confidence", "--limit", 99], ["--words", "sourdough starter"]):
        found = ask(scripts, "suggest", "/starter", *options)
        assert {row["source"] for row in found if row["words"]} == {"/original", "/with-teasers"}
    every = ask(scripts, "suggest", "--sort", "confidence", "--limit", 999)
    assert not set(column(every, "source")) & {
        "/",
        "/print",
        "/amp",
        "/page/2",
        "/tags/bread",
        "/table",
    }


@pytest.mark.parametrize("length", [20, 30, 40])
def test_a_shorter_print_copy_is_not_taken_for_the_original(crawl, length):
    text = f"<p>Rye needs a sourdough starter to rise.</p>{prose('rye', length)}"
    routes = {
        "/print/rye": f"<h1>Rye bread</h1>{text}",
        "/rye": f"<h1>Rye bread</h1>{text}{prose('about the author', 15)}",
        "/starter": post("Sourdough starter", "<p>It makes rye bread rise."),
    }
    rows = ask(crawl(routes), "suggest")
    assert {(row["source"], row["target"]) for row in rows} == {
        ("/rye", "/starter"),
        ("/starter", "/rye"),
    }


@pytest.mark.parametrize(
    ("english", "german"), [("/{}", "/de/{}"), ("/{}.en.html", "/{}.de.html"), ("/{}", "/{}-seite")]
)
def test_languages_that_pages_do_not_declare(crawl, english, german):
    routes, expected = {}, set()
    for code, path in (("en", english), ("de", german)):
        pair = path.format("disks"), path.format("raid")
        head = f'<link rel="alternate" hreflang="{code}" href="{{}}">' * ("seite" in german)
        routes[pair[0]] = post(
            "Disks", f"<p>Use {code} software RAID now.", "", head.format(pair[0])
        )
        routes[pair[1]] = post("Software RAID", f"<p>{code}", "", head.format(pair[1]))
        expected.add(pair)
    rows = ask(crawl(routes), "suggest", "--sort", "confidence", "--limit", 99)
    assert {(row["source"], row["target"]) for row in rows if row["words"]} == expected


def test_each_edition_of_a_site_links_to_its_own_pages(crawl):
    routes = {}
    for folder in ("en", "de", "pt-BR"):
        routes[f"/{folder}/raid"] = post("Software RAID", f"<p>{folder}", language="")
        routes[f"/{folder}/disks"] = post(
            "Disks", f"<p>Use {folder} software RAID now.", language=""
        )
    rows = ask(crawl(routes), "suggest")
    assert {(row["source"], row["target"]) for row in rows} == {
        (f"/{folder}/disks", f"/{folder}/raid") for folder in ("en", "de", "pt-BR")
    }


def test_a_page_of_two_letters_is_no_language(crawl):
    routes = {
        f"/{name}.html": post(name, f"<p>In {name} an API key is due.", "") for name in ("io", "os")
    }
    rows = ask(
        crawl(routes | {"/keys": post("API keys", "", ""), "/x": post("X", "", "")}),
        "suggest",
        "/keys",
    )
    assert set(column(rows, "source")) == {"/io.html", "/os.html"}


def test_a_folder_of_two_letters_need_not_be_a_language(crawl):
    routes = {
        f"/{name}/setup": post("Setup", f"<p>In {name} an API key is due.") for name in ("js", "go")
    }
    rows = ask(crawl(routes | {"/keys": post("API keys"), "/x": post("X")}), "suggest", "/keys")
    assert set(column(rows, "source")) == {"/js/setup", "/go/setup"}


@pytest.mark.parametrize("box", ["nav", "div"])
def test_a_link_in_the_navigation_does_not_rule_out_one_in_the_text(crawl, box):
    menu = f'<{box}><a href="/starter">Starter</a></{box}>'
    routes = {
        f"/{number}": f"<title>Day {number}</title>{menu}{prose(number)}" for number in range(12)
    }
    routes["/0"] += "<p>Feed the sourdough starter first."
    scripts = crawl(routes | {"/starter": post("Sourdough starter")})
    (row,) = ask(scripts, "suggest", "/starter")
    assert (row["source"], row["percent"]) == ("/0", 0)
    assert row["note"].startswith("gains no rank")
    assert "sprank.py --content" in scripts.run("spquery", "plan", "/starter").stderr
    scripts.run("sprank", "--content")
    (row,) = ask(scripts, "suggest", "/starter")
    assert (row["percent"] > 10, row["note"]) == (True, "")


def test_words_are_offered_to_one_page_only(crawl):
    routes = {
        "/loop": post("Event loop"),
        "/policy": post("Event loop policy"),
        "/source": post("Notes", "<p>Set the event loop policy first."),
    }
    assert column(ask(crawl(routes), "suggest"), "target") == ["/policy"]


def test_advice_is_kept_until_the_crawl_changes(scripts, serve, monkeypatch):
    routes = {"/c": post("C"), "/a": post("Sourdough starter")}
    routes["/b"] = post("B", "<p>My sourdough starter died.")
    site = serve(routes | {"/": page(*routes)})
    scripts.crawl(site.url())
    first = ask(scripts, "suggest")
    with monkeypatch.context() as patch, linkgraph.open_crawl(scripts.db) as stored:
        patch.setattr(corpus, "MOST_WORDS", 10)
        assert [link.words for link in stored.suggest()] == ["sourdough starter"]
        stored.db.execute("DELETE FROM Advice")
        with pytest.raises(linkgraph.LinkgraphError, match="at most 10 words"):
            stored.suggest()
        patch.setattr(corpus, "MOST_WORDS", 270)  # two pages of the three
        assert [link.words for link in stored.suggest("/a", words="died")] == ["died"]
    assert ask(scripts, "suggest") == first
    with closing(sqlite3.connect(scripts.db)) as db, db:
        db.execute("UPDATE Advice SET data = substr(data, 1, 99)")
    assert "DELETE FROM Advice" in scripts.run("spquery", "suggest", status=1).stderr
    site.routes["/b"] = post("B", "<p>Yes. Our new Sourdough Starter lives.")
    scripts.crawl("--refresh")
    assert column(ask(scripts, "suggest"), "sentence") == ["Our new Sourdough Starter lives."]
    with closing(sqlite3.connect(scripts.db)) as db, db:
        gone = "(SELECT id FROM Pages WHERE url LIKE '%/c')"
        db.executescript(
            f"DELETE FROM Links WHERE to_id = {gone}; DELETE FROM Pages WHERE id = {gone}"
        )
    assert [(row["source"], row["target"]) for row in ask(scripts, "suggest")] == [("/b", "/a")]


@pytest.mark.parametrize(
    "html",
    ["", "<title>?</title>", "<p>One", "<h1>A</h1><p>a a a a", "<p>\x11a \x12b\x13 <a href=/b>c"],
)
def test_a_site_with_next_to_no_text(crawl, html):
    scripts = crawl({"/": f"{html}<a href=/b></a>", "/b": html + " "})
    for question in (["suggest"], ["suggest", "/b", "--words", "x"], ["plan"], ["plan", "/b"]):
        assert ask(scripts, *question) == []


@given(st.text(f"ab_é̈ .-\n+#語{LINK}{END_LINK}{CODE}{END_CODE}{NOT_PROSE}", max_size=30))
def test_words_give_their_text_back_and_know_their_links(text):
    chunks = chunks_of(text)
    assert text_of(chunks) == unmarked(f"\n{text}\n0")
    reader = WordReader()
    reader.add(text)
    for at, link in enumerate(reader.words().link.tolist()):
        before = "".join(chunks[: at + 1])
        is_open = before.rfind(LINK) > max(before.rfind(END_LINK), before.rfind("\n"))
        assert link == (before.count(LINK) - 1 if is_open else -1)
