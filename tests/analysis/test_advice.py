import sqlite3
from contextlib import closing

import networkx as nx
import pytest
from asking import ask, coffee_graph, column, pagerank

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


@pytest.mark.parametrize("question", [["suggest"], ["plan"], ["whatif", "--drop", "1"]])
def test_an_empty_crawl_gets_no_advice(scripts, serve, question):
    scripts.crawl(serve({"/": page()}).url())
    with closing(sqlite3.connect(scripts.db)) as db:
        db.executescript("DELETE FROM Html; DELETE FROM Starts; DELETE FROM Pages")
    done = scripts.run("spquery", *question, status=1)
    assert done.stderr == "There are no pages yet. Run spider.py first.\n"
