"""`spquery.py plan`, and its file of targets as people export it."""

import re
import shutil

import pytest
from asking import ask, column

import linkgraph
from example.serve import SITE
from in_process import QuickScripts

MOON, SATURN, HOPPING = "/planets/moon.html", "/planets/saturn.html", "/guides/star-hopping.html"
HOST = "http://127.0.0.1"


@pytest.fixture(scope="module")
def sky_file(tmp_path_factory):
    scripts = QuickScripts(tmp_path_factory.mktemp("sky"))
    scripts.crawl(SITE, "--base-url", f"{HOST}/", "--no-assets")
    scripts.run("sprank")
    scripts.run("spquery", "suggest")
    return scripts.db


@pytest.fixture
def sky(scripts, sky_file):
    shutil.copy(sky_file, scripts.db)
    return scripts


def planned(scripts, data, *arguments, **options):
    (scripts.folder / "targets.csv").write_bytes(data if isinstance(data, bytes) else data.encode())
    return scripts.run("spquery", "plan", "--targets", "targets.csv", *arguments, **options)


def test_a_plan_is_rows_of_suggest_and_whatif_agrees_with_it(sky):
    question = ("plan", MOON, SATURN, "--links", 4, "--per-source", 1)
    rows, every = ask(sky, *question), ask(sky, "suggest", "--all")
    assert len(set(column(rows, "source"))) == 4
    assert set(column(rows, "target")) <= {MOON, SATURN}
    assert all(pytest.approx(row) in every for row in rows)

    done = sky.run("spquery", *question, "--format", "csv")
    (sky.folder / "plan.csv").write_text(done.stdout)
    effects = {row["url"]: row for row in ask(sky, "whatif", "plan.csv")}
    before, after = (effects[MOON][when] + effects[SATURN][when] for when in ("before", "after"))
    assert f"the rank of 2 pages goes from {before:.6f} to {after:.6f}" in done.stderr
    loser = min(effects.values(), key=lambda row: row["after"] - row["before"])
    numbers = f"{loser['before']:.6f} -> +{loser['after']:.6f} .*"
    assert re.search(f"These lose most:\n +{numbers}{loser['url']}\n", done.stderr)


def test_with_no_pages_it_helps_the_most_mentioned_and_least_linked(sky):
    need = {
        row["target"]: row["mentions"] ** 2 / (row["mentions"] + row["links"])
        for row in ask(sky, "suggest", "--all")
    }
    rows = ask(sky, "plan", "--links", 3)
    assert len(rows) == 3
    assert all(need[row["target"]] >= sorted(need.values())[-3] for row in rows)


def test_a_short_plan_says_why(sky):
    done = sky.run("spquery", "plan", SATURN, "--links", 9)
    assert "Only 2 likely links would add rank." in done.stderr
    assert "at most 500" in sky.run("spquery", "plan", "--links", 501, status=2).stderr
    sky.run("spquery", "plan", "--per-source", 0, status=2)


def test_weights_and_words_steer_the_plan(sky):
    def best(text):
        (sky.folder / "targets.csv").write_text(text)
        (row,) = ask(sky, "plan", "--targets", "targets.csv", "--links", 1)
        return row["target"], row["words"]

    assert best(f"url,weight\n{MOON},1\n{SATURN},1")[0] == MOON
    assert best(f"url,weight\n{MOON},1\n{SATURN},50") == (SATURN, "Saturn")
    assert best(f"url,weight\n{MOON},1.125\n{SATURN},50")[0] == SATURN
    assert best(f"url,clicks\n{MOON},1.125\n{SATURN},50")[0] == MOON
    assert best(f"url,words\n{SATURN},hot drink") == (SATURN, "hot drink")


@pytest.mark.parametrize(
    "data",
    [
        f'URL,Words,Priority,Clicks\n{MOON},850,High,"1,200"\n{SATURN},90,Low,34000.0\n/gone,1,Low,n/a',
        f"Query,Page,クリック数\nmoon facts,{MOON},1.2e3\nsaturn ring count,{SATURN},34000",
        f"{MOON}\t1200\n{SATURN}\t34000\n",
        f'Top pages,Clicks,Impressions,CTR,Position\n{HOST}{MOON},"1,200",9,5%,1.2\n{HOST}{SATURN},"34,000",9,5%,3',  # noqa: E501
        f"\ufeffsep=;\r\nDie häufigsten Seiten;Klicks;Position\r\n\r\n {HOST}{MOON} ;1.200;1,5\r\n{HOST}{SATURN};34.000;2\r\nSumme;35.200;\r\n",  # noqa: E501
        f"# An export\nViews\tPage path\n1.2K\t{MOON}\n34 000\t{SATURN}\n".encode("utf-16"),
        f"URL,WEIGHT\nhttps://www.sky.test{MOON},0.012\nhttps://www.sky.test{SATURN}#rings,0.3\nhttps://www.sky.test{SATURN},0.04\nhttps://www.sky.test/gone,7",
    ],
)
def test_targets_as_people_export_them(sky, data):
    ranks = {path: ask(sky, "explain", path, "--all") for path in (MOON, SATURN)}
    moon, saturn = (sum(column(ranks[path], "share")) for path in (MOON, SATURN))
    weighted = (1200 * moon + 34000 * saturn) / 17600
    done = planned(sky, data, "--links", 2)
    assert f"the weighted rank of 2 pages goes from {weighted:.6f}" in done.stderr
    assert done.stdout.count(SATURN) == 2


def test_rows_that_are_skipped_are_named(sky):
    done = planned(sky, f"url,weight\nsaturn,3\n{MOON},1\n/gone,2")
    assert "skipping line 2, 4, with no URL of this crawl" in done.stderr


def test_a_plain_list_names_pages_as_the_command_line_does(sky):
    done = planned(sky, f"# ours\nsaturn\n\n'{HOST}{HOPPING}' \nmoon.html\n")
    assert done.stdout == sky.run("spquery", "plan", SATURN, HOPPING, MOON).stdout != ""


@pytest.mark.parametrize(
    ("data", "message"),
    [
        ("", "names no page"),
        (f'url,weight\n{MOON},"1,125"', "is 1,125 1125 or 1.125?"),
        ("url,words,weight", "names no page"),
        ("url,clicks\n/nowhere,3", "names no page"),
        (f"url,clicks\n{MOON},3\n{SATURN},About 9", "line 3: the weight 'About 9'"),
        (f"url,clicks\n{MOON},-3", "line 2: the weight '-3'"),
        (f"url,clicks\n{MOON},0", "Every weight"),
        (f"a,b\n{MOON},{SATURN}", '--targets "targets.csv#a"'),
        ("saturn\nsaturnalia", "line 2: No page matches"),
    ],
)
def test_bad_targets_are_explained(sky, data, message):
    done = planned(sky, data, status=None)
    assert done.returncode
    assert message in done.stderr


def test_the_api_takes_pages_or_a_file(sky):
    with linkgraph.open_crawl(sky.db) as crawl:
        plan = crawl.plan(crawl.page(SATURN), links=1)
        assert plan.links == [pytest.approx(crawl.suggest(SATURN, limit=1)[0])]
        assert plan.targets == [pytest.approx((HOST + SATURN, plan.before, plan.after))]
        with pytest.raises(linkgraph.UsageError, match="not both"):
            crawl.plan([SATURN], targets="targets.csv")
