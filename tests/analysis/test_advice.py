import sqlite3
from contextlib import closing

import networkx as nx
import pytest
from asking import article, ask, coffee_graph, column, pagerank

from harness import page

BEANS, GRINDERS = "/guides/beans.html", "/guides/grinders.html"
ESPRESSO, COLD_BREW = "/guides/espresso.html", "/guides/cold-brew.html"


@pytest.fixture(params=["settled", "reset", "unsettled", "content", "personal"])
def ranked(request, coffee):
    """The site's graph and a way to rank it, for each state that stored ranks can be in."""
    coffee.run("spreset")
    options = {
        "settled": ["--top", 1],
        "unsettled": ["--iterations", 1],
        "content": ["--content", "--iterations", 2],
        "personal": ["--from", "/", "--damping", 0.6, "--iterations", 1],
    }
    if request.param in options:
        coffee.run("sprank", *options[request.param])
    settings = (0.6, ["/"]) if request.param == "personal" else ()
    stored = [coffee.sql(f"SELECT * FROM {table}") for table in ("Pages", "Links", "Settings")]
    yield coffee_graph(request.param == "content"), lambda graph: pagerank(graph, *settings)
    assert [coffee.sql(f"SELECT * FROM {t}") for t in ("Pages", "Links", "Settings")] == stored


def test_advice_agrees_with_networkx(coffee, ranked):
    graph, rank = ranked
    before = rank(graph)

    rows = ask(coffee, "explain", "beans")
    assert sum(column(rows, "share")) == pytest.approx(before[BEANS], abs=1e-9)
    assert {row["source"] for row in rows if row["kind"] == "link"} == set(graph.pred[BEANS])

    rows = ask(coffee, "suggest", "cold-brew")
    assert set(column(rows, "source")) == {"/", BEANS}
    assert column(rows, "after") == sorted(column(rows, "after"), reverse=True)
    for row in rows:
        after = rank(nx.compose(graph, nx.DiGraph([(row["source"], COLD_BREW)])))
        assert (row["before"], row["after"]) == pytest.approx((before[COLD_BREW], after[COLD_BREW]))

    edits = ("--add", "privacy", "/old-grinders", "--remove", "/", "beans", "--drop", "menu.pdf")
    rows = ask(coffee, "whatif", *edits)
    graph.add_edge("/privacy", GRINDERS)
    graph.remove_edge("/", BEANS)
    graph.remove_node("/menu.pdf")
    after = rank(graph) | {"/menu.pdf": 0}
    assert {row["url"]: row["after"] for row in rows} == pytest.approx(after, abs=1e-9)
    assert {row["url"]: row["before"] for row in rows} == pytest.approx(before, abs=1e-9)


def test_a_shortened_explanation_still_adds_up(coffee):
    rank = pagerank(coffee_graph())["/privacy"]
    rows = ask(coffee, "explain", "privacy", "--limit", 2)
    assert column(rows, "kind") == ["link", "link", "3 more links", "base", "dead ends"]
    assert sum(column(rows, "share")) == pytest.approx(rank)
    assert rows[3]["share"] == pytest.approx(0.15)
    table = coffee.run("spquery", "explain", "privacy").stdout
    assert table.splitlines()[-1].split() == [f"{rank:.6f}", "100.00%", "total"]


def test_whatif_says_what_is_cut_off_or_deeper(coffee):
    edits = ("--remove", "/", "beans", "--remove", "espresso", "cold-brew", "--limit", 1)
    rows = {row["url"]: row for row in ask(coffee, "whatif", *edits)}
    assert list(rows)[:4] == [BEANS, "/", COLD_BREW, ESPRESSO]
    assert {url: row["effect"] for url, row in rows.items() if row["effect"]} == {
        BEANS: "deeper",
        "/menu.pdf": "deeper",
        COLD_BREW: "unreachable",
    }
    assert (rows[BEANS]["depth_before"], rows[BEANS]["depth_after"]) == (1, 2)
    assert rows[COLD_BREW]["position_after"] == 8


def test_whatif_lists_named_pages_that_do_not_move(coffee):
    rows = ask(coffee, "whatif", "--add", "/", "beans")
    assert [(row["url"], row["percent"]) for row in rows] == [(BEANS, 0), ("/", 0)]
    assert "already links" in coffee.run("spquery", "whatif", "--add", "/", "beans").stderr
    for edits in ([], ["--add", "/", "1"], ["--add", "/", "beans", "--remove", "/", "beans"]):
        coffee.run("spquery", "whatif", *edits, status=2)


@pytest.mark.parametrize(
    "plan",
    [
        b"action,from,to\nadd,/,cold-brew\ndrop,/privacy,\n",
        b"add,/,cold-brew\ndrop,,/privacy",
        b'\xef\xbb\xbfsep=;\r\nPlan;;\r\n;;\r\nTo URL; From URL ;ACTION;Why\r\n"cold-brew";/;Add;"a;\nb"\r\n;/privacy;DROP\r\n',  # noqa: E501
        "# ours\rAction\tSource\tTarget\r add \t/\tcold-brew\r\rdrop\t/privacy\r".encode("utf-16"),
    ],
)
def test_a_plan_as_spreadsheets_save_it(coffee, plan):
    (coffee.folder / "plan.csv").write_bytes(plan)
    expected = ask(coffee, "whatif", "--add", "/", "cold-brew", "--drop", "/privacy")
    assert ask(coffee, "whatif", "plan.csv") == expected


@pytest.mark.parametrize(
    ("plan", "message"),
    [
        ("action,from,to\n", "holds no changes"),
        ("add,/,beans\nmove,/,beans", "line 2: 'move' is not"),
        ("action,from,to\n\nadd,/", "line 3: add takes two pages"),
        ("drop,/,beans", "line 1: drop takes one page"),
        ("drop,beens", "line 1: No page matches"),
    ],
)
def test_a_bad_plan_names_its_line(coffee, plan, message):
    (coffee.folder / "plan.csv").write_text(plan)
    result = coffee.run("spquery", "whatif", "plan.csv", status=None)
    assert result.returncode
    assert message in result.stderr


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
    assert set(column(rows, "source")) == {ESPRESSO, COLD_BREW}
    assert ask(coffee, "suggest", "cold-brew", "--words", "Leith") == []
    coffee.run("spquery", "suggest", "--words", "tea", status=2)


def test_the_sites_best_chances(coffee):
    (row,) = ask(coffee, "suggest")
    assert (row["target"], row["mentions"], row["links"]) == (COLD_BREW, 2, 1)
    exact = {best["source"]: best["after"] for best in ask(coffee, "suggest", "cold-brew")}
    assert row["after"] == pytest.approx(exact[row["source"]])


def test_a_title_that_only_labels_its_page_is_no_subject(scripts, serve):
    filler = "<p>" + "Nothing else matters here. " * 40
    routes = {
        "/1": article("Platform support", filler),
        "/2": article("Weak links", filler + "Weak links break. Mend weak links."),
        "/shipping-policy": article("Shipping policy", filler),
        "/3": article("Notes", "<p>If the platform supports weak links, read our shipping policy."),
    }
    scripts.crawl(serve(routes | {"/": page(*routes)}).url())
    assert set(column(ask(scripts, "suggest"), "target")) == {"/2", "/shipping-policy"}


@pytest.mark.parametrize("menu", ["", '<nav><a href="/api/">API</a></nav>'])
def test_a_phrase_counts_in_sections_that_link_to_the_targets(scripts, serve, menu):
    routes = {f"/guide/{number}": page(body=menu) for number in range(10)} | {"/api/": page()}
    routes["/guide/0"] += "<p>Each call returns a list object."
    routes["/api/calls"] = page(body="<p>Free the list object afterwards.")
    routes["/api/list"] = page(title="List objects")
    scripts.crawl(serve(routes | {"/": page(*routes)}).url())
    sources = set(column(ask(scripts, "suggest", "/api/list"), "source"))
    assert sources == ({"/api/calls", "/guide/0"} if menu else {"/api/calls"})


def test_only_true_mentions_are_suggested(scripts, serve):
    texts = {
        "/code": "<p>Dates come from <code>time</code> in the end.",
        "/named": "<p>Import the time module first.",
        "/author": '<p>We wait with <a href="/time#nap"><code>time.nap()</code></a> in loops.',
        "/anchor": "<p>Call <code>time.nap()</code> to wait.",
        "/everyday": "<p>This takes a long time to run.",
        "/longer": "<p>Use <code>datetime</code> or <code>time.other</code> here.",
        "/vague": '<p>Please <a href="/time">click here</a> to go on.',
        "/vague-too": "<p>You may click here to go on, at Bean There.",
        "/linked": '<p>The <a href="/code">time</a> field is not <code>time</code> itself.',
    }
    routes = {path: article(f"Page {path}", text) for path, text in texts.items()}
    routes["/time"] = "<title>time — Clocks | Bean There</title><h1><code>time</code> — Clocks</h1>"
    scripts.crawl(serve(routes | {"/": page(*routes)}).url())
    assert {row["source"]: row["href"] for row in ask(scripts, "suggest", "/time")} == {
        "/code": "/time",
        "/named": "/time",
        "/anchor": "/time#nap",
    }


def test_the_sites_chances_need_more_than_the_same_words(scripts, serve):
    sentences = {
        "/formats": ("File formats", "Pick a file format. Any file format will do."),
        "/loop": ("Event loop", "Start the event loop first. Then stop the event loop."),
        "/pool": ("Thread pool", "It may run in a thread pool one day."),
        "/cmd": ("<code>cmd</code>", "It passes <code>cmd</code> to your cmd module."),
        "/json": ("<code>json</code>", "Read it with the json module."),
        "/vacuum": ("VACUUM", "Run <code>VACUUM</code> every night."),
        "/html": ("HTML", "Write the page in HTML by hand."),
    }
    routes = {path: article(title, "<p>Details.") for path, (title, _) in sentences.items()}
    text = "".join(f"<p>{sentence}" for _, sentence in sentences.values())
    links = """<p>We also use an <a href="/loop">event loop</a>, a <a href="/pool">thread pool</a>,
        <a href="/vacuum">VACUUM</a> and <a href="/html">HTML</a>, or <code>HTML</code> objects."""
    routes |= {f"/{number}": article("Notes", text if number < 4 else links) for number in range(6)}
    scripts.crawl(serve(routes | {"/": page(*routes)}).url())
    assert set(column(ask(scripts, "suggest"), "target")) == {"/loop", "/json", "/vacuum"}


@pytest.mark.parametrize("question", [["suggest"], ["whatif", "--drop", "1"]])
def test_an_empty_crawl_gets_no_advice(scripts, serve, question):
    scripts.crawl(serve({"/": page()}).url())
    with closing(sqlite3.connect(scripts.db)) as db:
        db.executescript("DELETE FROM Html; DELETE FROM Starts; DELETE FROM Pages")
    done = scripts.run("spquery", *question, status=1)
    assert done.stderr == "There are no pages yet. Run spider.py first.\n"
