"""A site that moves: `redirects`, the audit's notes, and comparisons through the moves."""

import json
import shutil
from dataclasses import replace

import numpy as np
import pytest
from asking import ask

import linkgraph
from harness import Reply, page, path_of, redirect
from linkgraph import Kind
from linkgraph.analysis.audit import compare
from linkgraph.analysis.audit.problems import Problem


def moved(path):
    return redirect(path, 301)


def titled(routes):
    return {
        path: page(*route, title=path.rstrip("/").rpartition("/")[2])
        if type(route) is list
        else route
        for path, route in routes.items()
    }


def audit(scripts, *arguments):
    """Each finding by its kind and path, and the notes."""
    done = scripts.run("spaudit", "--format", "json", *arguments, status=None)
    return {(f["kind"], path_of(f["url"])): f for f in json.loads(done.stdout)}, done.stderr


def changes(scripts):
    rows = {}
    for row in ask(scripts, "diff", "old.sqlite"):
        rows.setdefault(row["change"], {})[" ".join(filter(None, (row["url"], row["target"])))] = (
            row
        )
    return rows


def new_faults(scripts):
    """Each with its sources. The baseline and diff must agree."""
    found, _ = audit(scripts, "--baseline", "old.sqlite", "--only", "faults")
    assert sorted(changes(scripts).get("fault-new", ())) == sorted(path for _, path in found)
    return {path: sorted(map(path_of, each["sources"])) for (_, path), each in found.items()}


@pytest.fixture
def twice(scripts, serve):
    """Crawl a site into old.sqlite, change it, and crawl it again."""

    def crawl(before, after, *arguments):
        site = serve(titled(before))
        scripts.crawl(site.url(), "--db", "old.sqlite")
        site.routes = titled(after)
        if "--refresh" in arguments:
            shutil.copy(scripts.folder / "old.sqlite", scripts.db)
        scripts.crawl(site.url(), "--retries", 0, *arguments)
        return site

    return crawl


def test_redirects_and_the_notes_on_a_list_of_old_urls(scripts, serve):
    other = serve({"/shop/": page()})
    rules = {
        "/stays": ["/"],
        "/good": moved("/new"),
        "/temporary": redirect("/new", 307),
        "/chain": moved("/between"),
        "/stub": '<meta http-equiv="refresh" content="0; url=/new">',
        "/loop": moved("/back"),
        "/to-404": moved("/gone"),
        "/missing": Reply(status=404),
        "/deep/page": moved("/"),
        "/index.php": moved("/"),
        "/elsewhere": moved(other.url("/shop/")),
        "/to-private": moved("/private"),
    }
    site = serve(titled(rules | {"/": ["/stays", "/out"], "/new": ["/"]}))
    site.routes |= {"/between": moved("/new"), "/back": moved("/loop")}
    site.routes |= {
        "/out": moved("http://x.invalid/"),
        "/robots.txt": "User-agent: *\nDisallow: /pr",
    }
    (scripts.folder / "old.txt").write_text("\n".join(rules))
    scripts.crawl(site.url(), "--urls", "old.txt")
    rows = ask(scripts, "redirects")
    assert [tuple(row.values())[:6] for row in rows] == [
        ("/", 200, 0, "/", 200, "direct"),
        ("/stays", 200, 0, "/stays", 200, "direct"),
        ("/good", 301, 1, "/new", 200, "redirected"),
        ("/temporary", 307, 1, "/new", 200, "redirected"),
        ("/chain", 301, 2, "/new", 200, "redirected"),
        ("/stub", 200, 1, "/new", 200, "redirected"),
        ("/loop", 301, None, None, None, "loop"),
        ("/to-404", 301, 1, "/gone", 404, "failed"),
        ("/missing", 404, 0, "/missing", 404, "failed"),
        ("/deep/page", 301, 1, "/", 200, "redirected"),
        ("/index.php", 301, 1, "/", 200, "redirected"),
        ("/elsewhere", 301, 1, "/shop/", 200, "redirected"),
        ("/to-private", 301, 1, "/private", None, "unchecked"),
        ("/back", 301, None, None, None, "loop"),
        ("/between", 301, 1, "/new", 200, "redirected"),
        ("/out", 301, 1, "http://x.invalid/", None, "off-site"),
    ]
    assert ask(scripts, "redirects", "--starts") == rows[:13]
    assert "16 URLs: 8 redirected, " in scripts.run("spquery", "redirects").stderr
    found, _ = audit(scripts, "--only", "temporary-redirect,redirect-chain,redirect-to-home")
    assert found.keys() == {
        ("temporary-redirect", "/temporary"),
        ("redirect-chain", "/chain"),
        ("redirect-to-home", "/deep/page"),
    }


def test_a_home_page_that_moves_or_chooses_is_not_sent_home(scripts, serve):
    rules = {"/": redirect("/en/"), "/blog/": moved("/en/"), "/blog/a": moved("/en/a")}
    rules |= {
        "/blog/page/1/index.html": moved("/en/"),
        "/blog/b": moved("/en/"),
        "/news/": moved("/en/"),
    }
    site = serve(titled(rules | {"/en/": ["a"], "/en/a": ["./"]}))
    scripts.crawl(*map(site.url, rules))
    assert audit(scripts)[0].keys() == {
        ("redirect-to-home", path) for path in ("/blog/b", "/news/")
    }


BEFORE = {
    "/": ["/2020/a", "/2020/b"],
    "/2020/a": ["/", "b#missing", "typo", "/gone"],
    "/2020/b": ["/", "#own"],
}
AFTER = {"/": ["/blog/a", "/blog/b"], "/blog/a": BEFORE["/2020/a"], "/blog/b": BEFORE["/2020/b"]}
RULES = {"/2020/a": moved("/blog/a"), "/2020/b": moved("/blog/b")}


@pytest.mark.parametrize("how", [["--urls", "old.sqlite"], ["--refresh"]])
def test_a_correct_move_changes_no_rank_and_makes_no_fault_new(scripts, twice, how):
    twice(BEFORE, AFTER | RULES, *how)
    rows = changes(scripts)
    assert {kind: sorted(found) for kind, found in rows.items() if "rank" not in kind} == {
        "page-moved": ["/2020/a /blog/a", "/2020/b /blog/b"],
        "page-changed": ["/"],
        "link-added": ["/blog/a /blog/typo"],
        "link-removed": ["/2020/a /2020/typo"],
    }
    if "--urls" in how:  # a refresh keeps the old typo as a node
        assert all(row["before"] == row["after"] for row in rows["page-moved"].values())
    assert audit(scripts, "--baseline", "old.sqlite")[0] == {}


def test_a_page_that_moves_can_still_gain_a_fault(scripts, twice):
    after = AFTER | RULES | {"/blog/b": ["/", "#own", "typo", "/gone"]}
    twice(BEFORE, after, "--urls", "old.sqlite")
    assert new_faults(scripts) == {"/blog/typo": ["/blog/b"], "/gone": ["/blog/b"]}


def test_over_http_nothing_is_said_of_a_url_that_was_not_asked_for(scripts, twice):
    twice(BEFORE, AFTER | RULES)
    found, notes = audit(scripts, "--baseline", "old.sqlite")
    assert found == {}
    assert "may be lost: 2" in notes
    assert "did not ask for 2 old pages" in scripts.run("spquery", "diff", "old.sqlite").stderr


def test_a_move_to_another_host_with_one_rule_missing(scripts, serve):
    old, new = serve(titled(BEFORE)), serve(titled(AFTER))
    scripts.crawl(old.url(), "--db", "old.sqlite")
    old.routes = {"/": moved(new.url()), "/2020/a": moved(new.url("/blog/a"))}
    scripts.crawl("--urls", "old.sqlite")
    rows = changes(scripts)
    assert sorted(rows["page-moved"]) == ["/ /", "/2020/a /blog/a"]
    assert list(rows["page-gone"]) == ["/2020/b"]
    assert "/ /blog/a" not in rows["link-added"]
    found, _ = audit(scripts, "--baseline", "old.sqlite")
    assert found.keys() == {("broken-link", "/2020/b"), ("lost-url", "/2020/b")}


NAMES = ["good", "missing", "to-404", "loop", "home", "temporary", "merged", "wrong", "away"]
OLD_PAGES = {"/": [f"/old/{name}" for name in NAMES]} | {f"/old/{name}": ["/"] for name in NAMES}
KEPT = [f"/new/{name}" for name in ("good", "missing", "temporary", "wrong")]
NEW_PAGES = {"/": KEPT} | {path: ["/"] for path in KEPT}
FAULTY_RULES = {
    "/old/good": ("/new/good", 301),
    "/old/to-404": ("/new/nothing", 301),
    "/old/loop": ("/old/loop", 301),
    "/old/home": ("/", 301),
    "/old/temporary": ("/new/temporary", 302),
    "/old/merged": ("/new/good", 301),
    "/old/wrong": ("/new/good", 301),
    "/old/away": ("http://x.invalid/away", 301),
}


def write_folder(folder, routes):
    for path, html in titled(routes).items():
        file = folder / f"{path[1:] or 'index'}.html"
        file.parent.mkdir(parents=True, exist_ok=True)
        file.write_text(html)


@pytest.mark.parametrize("how", ["server", "folder"])
def test_lost_urls_and_their_ranks(scripts, twice, how):
    if how == "server":
        rules = {path: redirect(*rule) for path, rule in FAULTY_RULES.items()}
        twice(OLD_PAGES, NEW_PAGES | rules, "--refresh", "--force")
    else:
        write_folder(scripts.folder / "a", OLD_PAGES)
        write_folder(scripts.folder / "b", NEW_PAGES)
        lines = [f"{path} {to} {status}\n" for path, (to, status) in FAULTY_RULES.items()]
        (scripts.folder / "b/_redirects").write_text("".join(lines))
        scripts.crawl("./a", "--db", "old.sqlite")
        scripts.crawl("./b")
    found, notes = audit(scripts, "--baseline", "old.sqlite")
    assert found.keys() == {
        *(("lost-url", f"/old/{name}") for name in ("missing", "to-404", "loop", "wrong")),
        ("redirect-to-home", "/old/home"),
        ("temporary-redirect", "/old/temporary"),
    }
    assert "may be lost" not in notes
    lost = found["lost-url", "/old/missing"]
    assert lost["detail"].endswith("/new/missing has its title")
    with linkgraph.open_crawl(scripts.folder / "old.sqlite") as old:
        old.rank()
        assert lost["rank"] == pytest.approx(old.page("/old/missing").rank, abs=1e-4)
        rows = scripts.run("spquery", "diff", "old.sqlite", "--format", "json").stdout
    details = {(row["change"], path_of(row["url"])[5:]): row["detail"] for row in json.loads(rows)}
    assert {name for kind, name in details if kind == "page-gone"} == set(NAMES[1:5])
    assert {name for kind, name in details if kind == "page-moved"} == {"good", *NAMES[5:]}
    assert details["page-moved", "good"] == "301"
    assert "merged with" in details["page-moved", "merged"]
    assert "off-site" in details["page-moved", "away"]


def test_an_unfinished_crawl_a_passing_fault_and_a_missing_folder_lose_nothing(scripts, twice):
    twice({"/": ["/a", "/b"], "/a": [], "/b": []}, {"/": ["/a", "/b"], "*": Reply(status=503)})
    assert audit(scripts, "--baseline", "old.sqlite", "--only", "lost-url")[0] == {}
    write_folder(scripts.folder / "a", OLD_PAGES)
    write_folder(scripts.folder / "b", NEW_PAGES)
    scripts.crawl("./a", "--db", "a.sqlite")
    scripts.crawl("./b", "--db", "b.sqlite", "--pages", 1)
    options = ("--db", "b.sqlite", "--baseline", "a.sqlite", "--only", "lost-url")
    assert audit(scripts, *options)[0] == {}
    scripts.crawl("--db", "b.sqlite")
    assert len(audit(scripts, *options)[0]) == len(NAMES)
    shutil.rmtree(scripts.folder / "b")
    assert audit(scripts, *options)[0] == {}


def test_a_link_to_what_was_broken_already_is_new_unless_a_template_brings_it(scripts, twice):
    template, paths = ["/", "/in-footer", "/0#in-footer"], [f"/{n}" for n in range(40)]
    before = {"/": paths, "/bare": ["/"]} | dict.fromkeys(paths, template)
    before |= {path: [*template, "/gone", "/9#gone", "/bare"] for path in paths[:3]}
    after = before | {
        "/": [*paths, "/added", "/careless"],
        "/4": [*template, "/9#gone"],
        "/bare": ["/", "/in-footer"],
        "/added": template,
        "/careless": [*template, "/gone"],
    }
    twice(before, after)
    assert new_faults(scripts) == {
        "/9#gone": ["/4"],
        "/in-footer": ["/bare"],
        "/gone": ["/careless"],
    }


def test_an_anchor_that_only_gains_a_source_is_new(scripts, twice):
    before = {"/": ["/a", "/b#gone"], "/a": ["/b"], "/b": ["/"]}
    twice(before, before | {"/a": ["/b#gone"]})
    assert new_faults(scripts) == {"/b#gone": ["/a"]}


@pytest.mark.parametrize(
    ("referrers", "gained"),
    [(["/a.1.css"], None), (["/a.2.css"], None), (["/a.1.css", "/b.css"], ("/b.css",))],
)
def test_a_fault_need_not_be_a_node_nor_have_one_as_its_source(scripts, twice, referrers, gained):
    site = twice({"/": []}, {"/": []})
    nobody = np.empty(0, dtype=np.int32)
    before = Problem(Kind.BROKEN_ASSET, "htp://two words", "", nobody, nobody)
    with (
        linkgraph.open_crawl(scripts.db) as crawl,
        crawl._site() as new,
        crawl._earlier(scripts.folder / "old.sqlite", new) as old,
    ):
        known = [replace(before, referrers=(site.url("/a.1.css"),))]
        earlier = compare.Earlier(compare.Pair(old, new), known)
        news = earlier.news_in(replace(before, referrers=tuple(map(site.url, referrers))))
    assert (news and tuple(map(path_of, news.referrers))) == gained
