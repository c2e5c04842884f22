"""spquery.py diff, and its shortcuts held against two whole audits."""

import json
import random
import shutil
import sqlite3
from contextlib import closing

import networkx
import pytest

import linkgraph
from harness import Reply, Site, page, path_of, redirect
from linkgraph import Kind
from linkgraph.analysis.audit import findings
from linkgraph.analysis.site import Site as Snapshot
from linkgraph.store.ranks import RankSettings


def diff(scripts, *arguments):
    """The rows by kind of change, and the notes."""
    done = scripts.run("spquery", "diff", "old.sqlite", "--format", "json", *arguments)
    rows = {}
    for row in json.loads(done.stdout):
        ends = [path_of(url) for url in (row["url"], row["target"]) if url]
        rows.setdefault(row["change"], {})[" ".join(ends)] = row
    return rows, done.stderr


def names(rows):
    return {kind: sorted(found) for kind, found in rows.items() if not kind.startswith("rank")}


BEFORE = {
    "/": page("/a", "/b", "/c", "/typo", "/still-gone"),
    "/a": page("/", "/b#part", "/b#later"),
    "/b": page("/", title="Old", body='<p id="part">'),
    "/c": page("/a"),
}
AFTER = {
    "/": page("/a", "/b", "/c", "/d", "/still-gone"),
    "/a": BEFORE["/a"],
    "/b": page("/", title="New", body='<p id="later">'),
    "/d": page("/b"),
}


@pytest.mark.parametrize("how", ["refreshed", "crawled anew", "another host"])
def test_every_kind_of_change(scripts, serve, how):
    site = serve(BEFORE)
    scripts.crawl(site.url(), "--db", "old.sqlite")
    site = serve() if how == "another host" else site
    site.routes = AFTER
    if how == "refreshed":
        shutil.copy(scripts.folder / "old.sqlite", scripts.db)
    scripts.crawl(site.url(), *["--refresh"] * (how == "refreshed"))
    stored = scripts.db.read_bytes()
    rows, notes = diff(scripts)
    assert names(rows) == {
        "fault-new": ["/b#part", "/c"],
        "fault-mended": ["/b#later", "/typo"],
        "page-added": ["/d"],
        "page-gone": ["/c"],
        "page-changed": ["/", "/b"],
        "link-added": ["/ /d", "/d /b"],
        "link-removed": ["/ /typo", "/c /a"],
    }
    assert rows["page-changed"]["/b"]["detail"] == 'title was "Old", now "New"'
    assert "404" in rows["page-gone"]["/c"]["detail"]
    assert ("by path" in notes) == (how == "another host")
    assert scripts.db.read_bytes() == stored
    for column, name in (("before", "old.sqlite"), ("after", "spider.sqlite")):
        with linkgraph.open_crawl(scripts.folder / name) as crawl:
            graph = crawl.to_networkx()
        ranks = {path_of(url): r for url, r in networkx.pagerank(graph, tol=1e-12).items()}
        for kind, path in (("rank-up", "/b"), ("rank-down", "/a")):
            assert rows[kind][path][column] == pytest.approx(ranks[path] * len(graph), abs=1e-6)


def test_equal_crawls_do_not_differ_whatever_their_ids_and_stored_ranks(scripts, serve):
    site = serve(BEFORE)
    scripts.crawl(site.url(), "--db", "old.sqlite")
    scripts.crawl(site.url("/c"), site.url())
    scripts.run("sprank", "--from", "/c", "--iterations", 1)
    assert diff(scripts) == ({}, "No changes in pages, links or faults.\n")


def test_what_an_unfinished_crawl_has_not_reached_is_not_gone_or_mended(scripts, serve):
    site = serve(
        {
            "/": page("/old", "/gone"),
            "/old": redirect("/a"),
            "/a": page("/b", "/also-gone", "#missing"),
            "/b": page(),
        }
    )
    scripts.crawl(site.url(), "--db", "old.sqlite")
    scripts.crawl(site.url(), "--depth", 0)
    rows, notes = diff(scripts)
    assert names(rows) == {}
    assert "unfinished" in notes
    assert "2 old pages" in notes


def test_a_passing_fault_is_a_change_but_takes_no_page_away(scripts, serve):
    site = serve({"/": page("/a"), "/a": page("/", "/gone")})
    scripts.crawl(site.url(), "--db", "old.sqlite")
    site.routes["/a"] = Reply(status=500)
    scripts.crawl(site.url(), "--retries", 0)
    assert names(diff(scripts)[0]) == {"fault-new": ["/a"], "page-changed": ["/a"]}


def test_anchors_are_not_called_mended_for_want_of_html(scripts, serve):
    site = serve(BEFORE)
    scripts.crawl(site.url(), "--db", "old.sqlite")
    scripts.crawl(site.url(), "--no-html")
    rows, notes = diff(scripts)
    assert rows == {}
    assert "--no-html" in notes


def test_the_table_the_limit_and_the_question(scripts, serve):
    scripts.crawl(serve(BEFORE).url(), "--db", "old.sqlite")
    scripts.crawl(serve(AFTER).url())
    rows, notes = diff(scripts, "--limit", 1, "--moves", 0)
    assert [len(found) for found in rows.values()] == [1] * 7
    assert "2 link-added" in notes
    assert "page-added" in scripts.run("spquery", input="diff\n'old.sqlite'\n").stdout
    assert "no file x.sqlite" in scripts.run("spquery", "diff", "x.sqlite", status=1).stderr


PATHS = [f"/{n}" for n in range(9)]


def random_route(chance, web, path):
    paths = [web + each for each in PATHS]
    if path != "/" and chance.random() < 0.25:
        other = chance.choice(paths)
        refresh = f'<meta http-equiv="refresh" content="0; url={other}">'
        return chance.choice([Reply(status=404), redirect(other), redirect(other), refresh])
    ids = "".join(f'<p id="{name}">' for name in "xyz" if chance.random() < 0.6)
    targets = chance.sample([*paths, ""], 3)
    hrefs = [f"{target}#{chance.choice('xyz')}" for target in targets]
    return page(*hrefs, *(paths if path == "/" else ()), body=ids)


def whole_view(path):
    """The sources of each fault, the links, each page's state, and where each redirect ends."""
    with linkgraph.open_crawl(path) as crawl:
        faults = {(f.kind, f.url): f.sources for f in crawl.audit(only="faults").findings}
        states = {each.url: each.state for each in crawl.pages()}
        redirects = crawl.sql("SELECT url FROM Pages WHERE state = 'redirect'").rows
        ends = {url: crawl.page(url).url for (url,) in list(redirects)}
        return faults, set(crawl.links()), states, ends


@pytest.fixture(scope="module")
def random_crawls(tmp_path_factory):
    """Random sites under one host, crawled before and after two of each one's pages change."""
    folder, site = tmp_path_factory.mktemp("random"), Site()
    chances = {f"/s{seed}": random.Random(seed) for seed in range(25)}
    for name in ("old.sqlite", "new.sqlite"):
        for web, chance in chances.items():
            paths = ["/", *PATHS] if name == "old.sqlite" else chance.sample(PATHS, 2)
            site.routes |= {web + path: random_route(chance, web, path) for path in paths}
        linkgraph.spider([site.url(f"{web}/") for web in chances], folder / name)
    site.stop()
    return folder


def only_web(path, web, folder):
    """A copy of a crawl with one of its webs."""
    with closing(sqlite3.connect(shutil.copy(path, folder))) as db, db:
        db.execute("DELETE FROM Pages WHERE NOT instr(url, ?)", (web,))
        db.execute("DELETE FROM Links WHERE from_id NOT IN (SELECT id FROM Pages)")
        for table in ("Html", "Facts", "Starts"):
            db.execute(f"DELETE FROM {table} WHERE page_id NOT IN (SELECT id FROM Pages)")
    return folder / path.name


@pytest.mark.parametrize("seed", range(25))
def test_a_diff_equals_the_difference_of_whole_audits(tmp_path, random_crawls, monkeypatch, seed):
    monkeypatch.setattr("linkgraph.analysis.audit.compare.SITE_WIDE", 99)
    old, new = (
        only_web(random_crawls / name, f"/s{seed}/", tmp_path)
        for name in ("old.sqlite", "new.sqlite")
    )
    old_faults, old_links, old_states, _ = whole_view(old)
    faults, links, states, ends = whole_view(new)
    with linkgraph.open_crawl(new) as crawl:
        changes = crawl.diff(old).changes

    def now(url):
        return ends.get(url, url) if old_states.get(url) == "fetched" else url

    def fault_now(kind, url):
        address, mark, fragment = url.partition("#")
        return kind, ends.get(address, address) + mark + fragment

    # A fragment that a meta refresh drops is a fault at the link's own URL.
    names = {fault: {fault, fault_now(*fault)} for fault in old_faults}
    known = {(name, now(source)) for f in names for name in names[f] for source in old_faults[f]}
    gained = {f for f in faults for source in faults[f] if (f, source) not in known}
    mended = {
        fault
        for fault in old_faults
        if names[fault].isdisjoint(faults)
        and states[fault_now(*fault)[1].partition("#")[0]] != "error"
    }
    links_now = {link: tuple(map(now, link)) for link in old_links}

    def listed(kind):
        rows = [change for change in changes if change.kind == kind]
        if not kind.startswith("fault"):
            return {(row.url, row.target) for row in rows}
        return {(row.detail.partition(":")[0], row.url) for row in rows}

    assert listed("fault-new") == gained
    assert listed("fault-mended") == mended
    assert listed("link-added") == links - set(links_now.values())
    assert listed("link-removed") == {
        link for link, (a, b) in links_now.items() if a != b and (a, b) not in links
    }
    assert listed("page-moved") == {
        (url, now(url)) for url in old_states if now(url) != url and states[now(url)] == "fetched"
    }


@pytest.mark.parametrize("failing", ["/", "/a"])
def test_pages_behind_one_that_did_not_answer_are_not_gone(scripts, serve, failing):
    site = serve({"/": page("/a"), "/a": page("/b"), "/b": page("/c", "/typo"), "/c": page()})
    scripts.crawl(site.url(), "--db", "old.sqlite")
    site.routes[failing] = Reply(status=403)
    scripts.run("spider", site.url(), status=int(failing == "/"))
    rows, notes = diff(scripts)
    assert names(rows) == {"page-changed": [failing]}
    assert f"has not reached {3 if failing == '/' else 2} old pages" in notes


def test_any_kind_that_is_made_a_fault_is_compared(scripts, serve, monkeypatch):
    monkeypatch.setattr(findings, "FAULTS", findings.FAULTS | {Kind.DEAD_END, Kind.DUPLICATE_TITLE})
    site = serve({"/": page("/a", "/b"), "/a": page(), "/b": page("/", title="B")})
    scripts.crawl(site.url(), "--db", "old.sqlite")
    site.routes |= {"/a": page("/", title="A"), "/b": page(title="B")}
    scripts.crawl(site.url())
    with linkgraph.open_crawl(scripts.db) as crawl:
        changes = crawl.diff(scripts.folder / "old.sqlite").changes
        (new,) = crawl.audit(baseline=scripts.folder / "old.sqlite").findings
    faults = [each for each in changes if each.kind.startswith("fault")]
    assert (new.kind, path_of(new.url)) == ("dead-end", "/b")
    assert {(each.kind, each.detail.partition(":")[0], path_of(each.url)) for each in faults} == {
        ("fault-new", "dead-end", "/b"),
        ("fault-mended", "dead-end", "/a"),
        ("fault-mended", "duplicate-title", "/"),
    }


def test_an_unchanged_page_can_have_a_new_fault_on_another_host(scripts, serve):
    staging, live = serve(), serve()
    staging.routes = live.routes = {"/": page("/a", live.url("/a#missing")), "/a": page("/")}
    scripts.crawl(staging.url(), "--db", "old.sqlite")
    scripts.crawl(live.url())
    assert names(diff(scripts)[0]) == {"fault-new": ["/a#missing"]}


def test_the_order_of_pages_follows_the_latest_weights(coffee):
    with linkgraph.open_crawl(coffee.db) as crawl:
        site = Snapshot(crawl.db, crawl.graph, linkgraph.Progress())
        node = site.find("cold-brew")
        assert site.places[node] > 0
        site.weigh_by(RankSettings(damping=0.1, from_ids=(crawl.page("cold-brew").id,)))
        assert site.places[node] == 0
