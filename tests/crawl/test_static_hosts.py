"""A built folder is read as a static host serves it."""

import json
from collections import Counter

import pytest
from test_copies import graph
from test_ways_in import write_site

from harness import Reply, Scripts, page, path_of
from random_sites import assert_consistent

FILES = {
    "index.html": page("/", "/setup", "guide/", "old.html", "/missing", title="Home"),
    "setup.html": page("/guide/intro#top", "/guide", "/both", "/both.html", title="Setup"),
    "guide/index.html": page("intro", "../setup/", title="Guide"),
    "guide/intro.html": page("/setup#nowhere", "index", title="Intro"),
    "old.html": page("/", title="Old"),
    "both.html": page("/", title="Both"),
    "404.html": page("/", title="Not found"),
}
RULES = """\
# Comments and blank lines are skipped.

/moved            /setup
/away/            https://elsewhere.test/é  302
/news/*           /guide/:splat             301  # and so are these
/y/:year/:slug    /guide/:slug?in=:year     308
/store id=:id     /guide/:id
/old.html         /setup                    301
/both             /setup                    301!
/shell/*          /guide/                   200
/closed           /404.html                 410
/only-there       /setup                    302  Country=nz
http://other.test/* /setup
this is no rule
"""
ANSWERS = {
    "/moved": (301, "/setup"),
    "/moved/?a=1": (301, "/setup?a=1"),
    "/away": (302, None),
    "/news": (301, "/guide/"),
    "/news/intro": (301, "/guide/intro"),
    "/newsletter": (404, None),
    "/y/2020/intro": (308, "/guide/intro?in=2020"),
    "/y/2020/intro/more": (404, None),
    "/store?id=intro": (301, "/guide/intro"),
    "/store": (404, None),
    "/old.html": (200, None),
    "/both": (301, "/setup"),
    "/shell/": (200, None),
    "/closed": (410, None),
    "/only-there": (404, None),
}


def findings(scripts):
    rows = json.loads(scripts.run("spaudit", "--format", "json", status=None).stdout)
    return {(row["kind"], path_of(row["url"])) for row in rows}


def test_clean_urls_give_the_served_sites_graph_and_faults(scripts, serve, tmp_path):
    def try_files(handler):
        name = handler.path[1:]
        for file in (name, f"{name}.html", f"{name}index.html"):
            if file in FILES:
                return FILES[file]
        is_folder = f"{name}/index.html" in FILES
        return (
            Reply(status=301, headers={"Location": f"/{name}/"}) if is_folder else Reply(status=404)
        )

    write_site(scripts.folder / "site", FILES)
    result = scripts.crawl("./site")
    assert "6 fetched (6 now" in result.stderr
    assert len(result.stdout.splitlines()) == 6
    served = Scripts(tmp_path / "served")
    served.crawl(serve({"*": try_files}).url())
    pages = {"/", "/setup", "/guide/", "/guide/intro", "/old.html", "/both"}
    assert graph(scripts) == graph(served)
    assert graph(scripts)[0] == pages | {"/missing", "/setup/"}
    assert findings(scripts) == findings(served)
    assert findings(scripts) == {
        ("broken-link", "/missing"),
        ("broken-link", "/setup/"),
        ("broken-anchor", "/setup#nowhere"),
        ("link-to-redirect", "/guide"),
    }
    assert "0 changed, 6 unchanged, 0 new, 0 gone" in scripts.crawl("--refresh").stderr


def test_exact_files_is_a_plain_server(scripts):
    write_site(scripts.folder / "site", FILES | {"_redirects": "/missing /old.html"})
    scripts.crawl("./site", "--exact-files", "--pages", 1)
    scripts.crawl("--quiet")
    assert findings(scripts) >= {("broken-link", "/setup"), ("broken-link", "/missing")}
    scripts.crawl("--forget", "exact-files", "--refresh")
    assert not findings(scripts) & {("broken-link", "/setup"), ("broken-link", "/missing")}
    assert "orphan" not in dict(findings(scripts))


def test_a_baseline_catches_a_deleted_page_and_passes_a_new_one(scripts):
    write_site(folder := scripts.folder / "site", FILES)
    scripts.crawl("./site", "--db", "old.sqlite")
    write_site(folder, {"new.html": page("/"), "old.html": page("/new")})
    scripts.crawl("./site", "--db", "more.sqlite")
    scripts.run("spaudit", "--db", "more.sqlite", "--baseline", "old.sqlite")
    (folder / "guide/intro.html").unlink()
    scripts.crawl("./site")
    assert "/guide/intro" in scripts.run("spaudit", "--baseline", "old.sqlite", status=1).stdout


@pytest.mark.parametrize("saved", [RULES, "\ufeff" + RULES.replace("\n", " \r\n")])
def test_the_rules_in_redirects(scripts, saved):
    files = FILES | {"index.html": page(*ANSWERS), "guide/index.html": page(), "_redirects": saved}
    write_site(scripts.folder / "site", files)
    assert "no rule can be read on line 14." in scripts.crawl("./site").stderr
    rows = scripts.sql(
        "SELECT a.url, a.status, b.url FROM Pages a LEFT JOIN Pages b ON b.id = a.redirect_to"
    )
    answers = {path_of(url): (status, to and path_of(to)) for url, status, to in rows}
    assert {path: answers[path] for path in ANSWERS} == ANSWERS
    assert scripts.sql("SELECT url FROM Rejected") == [("https://elsewhere.test/%C3%A9",)]


def test_redirects_past_the_limit_are_refused(scripts):
    write_site(scripts.folder / "site", FILES | {"_redirects": "/a /b\n" * 800_000})
    assert "over the limit of 4 MB" in scripts.crawl("./site", status=2).stderr


def test_index_files_are_counted_once(scripts):
    names = [f"part{n}" for n in range(45)]
    menu = page("/", *(f"/{name}/" for name in names[:40]), f"/{names[0]}/index.html")
    files = {f"{name}/index.html": menu + name for name in names}
    write_site(scripts.folder / "site", files | {"index.html": menu})
    assert "20 fetched (20 now" in scripts.crawl("./site", "--pages", "+20").stderr
    assert "40 fetched (20 now" in scripts.crawl("--pages", "+20").stderr
    assert "46 fetched (6 now" in scripts.crawl("--quiet").stderr


# Python runs this as it starts, in the workers too.
LOG_READS = """
import sys

def log(event, arguments):
    if event == "open" and str(arguments[0]).endswith(".html"):
        with open("reads.txt", "a") as file:
            print(arguments[0], file=file)

sys.addaudithook(log)
"""
SPELT_TWICE = {
    "index.html": page("a.html", "b/index.html", "c.html?tab=1", "d.html", "d", title="Home"),
    "a.html": page("/", "b/", "a", "c", "old", title="A"),
    "b/index.html": page("/index", "/a", "/c?tab=2", "index.html", "/old.html", title="B"),
    "c.html": page("/index.html", "/b/index", title="C"),
    "d.html": page(title="D"),
    "d": page(title="Another file"),
}


def crawl_counting_reads(scripts, *arguments):
    write_site(scripts.folder, {"hook/sitecustomize.py": LOG_READS, "reads.txt": ""})
    result = scripts.crawl(*arguments, env={"PYTHONPATH": str(scripts.folder / "hook")})
    return result, Counter((scripts.folder / "reads.txt").read_text().splitlines())


def test_a_file_is_read_once_however_it_is_spelt(tmp_path):
    summaries = set()
    for seed in range(3):
        scripts = Scripts(tmp_path / str(seed))
        write_site(scripts.folder / "site", SPELT_TWICE)
        result, reads = crawl_counting_reads(scripts, "./site", "--seed", seed)
        assert list(reads.values()) == [1] * 5
        assert graph(scripts)[0] == {"/", "/a", "/b/", "/c", "/d", "/d.html", "/old", "/old.html"}
        assert "6 fetched (6 now" in result.stderr
        assert "http://site.localhost/" in result.stdout.split()
        assert "http://site.localhost/index.html" not in result.stdout.split()
        assert_consistent(scripts)
        summaries.add((result.stderr.partition("Links:")[2], frozenset(scripts.links())))
    assert len(summaries) == 1

    result, reads = crawl_counting_reads(scripts, "--refresh")
    assert list(reads.values()) == [1] * 5
    assert "0 changed, 6 unchanged, 0 new, 0 gone" in result.stderr


def test_a_refresh_notices_a_spelling_that_is_no_longer_the_same_file(scripts):
    write_site(folder := scripts.folder / "site", SPELT_TWICE)
    scripts.crawl("./site")
    write_site(folder, {"b/index": page(title="New"), "_redirects": "/c tab=2 /a 302!"})
    scripts.crawl("--refresh")
    assert scripts.pages("title")["/b/index"] == "New"
    assert scripts.pages("status")["/c?tab=2"] == 302
    assert_consistent(scripts)


def test_a_refresh_makes_one_page_of_a_file_that_has_moved_under_a_query(scripts):
    files = {"index.html": page("/a", "/a/?tab=1"), "a.html": page("/", "/a/?tab=1", title="A")}
    write_site(folder := scripts.folder / "site", files)
    scripts.crawl("./site")
    (folder / "a").mkdir()
    (folder / "a.html").rename(folder / "a/index.html")
    assert "2 fetched" in scripts.crawl("--refresh").stderr
    assert graph(scripts)[0] == {"/", "/a/"}
    assert_consistent(scripts)


def test_a_rewrite_of_every_path_ends(scripts):
    shell = page("docs/intro", "blog/new", "about/us")
    write_site(scripts.folder / "site", {"index.html": shell, "_redirects": "/* /index.html 200"})
    assert "trap: repeating URL" in scripts.crawl("./site", "--quiet").stderr
    assert len(scripts.pages()) == 1 + 3 + 9 + 27


def test_a_file_that_is_linked_with_a_query_is_no_orphan(scripts):
    files = {"index.html": page("b?tab=1"), "b.html": page("index.html", title="B")}
    write_site(scripts.folder / "site", files | {"404/index.html": page()})
    scripts.crawl("./site")
    assert graph(scripts)[0] == {"/index.html", "/b"}
    assert findings(scripts) == set()
