"""Keeping a crawl current."""

import threading

import pytest

from harness import Reply, page, redirect, reset, wait_until
from random_sites import assert_consistent


def validated(html, header, value):
    asked = {"ETag": "If-None-Match", "Last-Modified": "If-Modified-Since"}[header]
    return lambda handler: (
        Reply(status=304)
        if handler.headers[asked] == value
        else Reply(html, headers={header: value})
    )


def test_refresh_finds_what_changed_what_is_new_and_what_is_gone(scripts, serve):
    site = serve(
        {
            "/": page("/etag", "/date", "/edited", "/gone", "/moved", "/mended"),
            "/etag": validated(page("/"), "ETag", '"v1"'),
            "/date": validated(page("/"), "Last-Modified", "Sat, 02 Jan 2027 10:00:00 GMT"),
            "/edited": page("/orphan", "http://old.invalid/"),
            "/gone": page("/"),
            "/moved": page("/"),
            "/orphan": page("/"),
        }
    )
    scripts.crawl(site.url())
    scripts.run("sprank")
    ranks = scripts.pages("new_rank")
    site.routes |= {
        "/edited": page("/new", title="Edited"),
        "/gone": Reply(status=410),
        "/moved": redirect("/new"),
        "/new": page(),
        "/mended": page(),
    }
    site.requests.clear()
    result = scripts.crawl("--refresh")
    assert "2 changed, 4 unchanged, 2 new, 1 gone" in result.stderr
    assert len(set(site.paths)) == 9
    assert len(site.paths) < 2 * 9  # a loss is asked twice, and a witness may follow each round
    assert {
        request.path
        for request in site.requests
        if any(name.startswith("If-") for name in request.headers)
    } == {"/etag", "/date"}
    assert {path: state for path, state in scripts.pages().items() if state != "fetched"} == {
        "/gone": "error",
        "/moved": "redirect",
    }
    assert {link for link in scripts.links() if link[0] != "/"} == {
        ("/etag", "/"),
        ("/date", "/"),
        ("/edited", "/new"),
        ("/orphan", "/"),
    }
    assert scripts.sql("SELECT * FROM Rejected") == []
    assert scripts.pages("title")["/edited"] == "Edited"
    assert scripts.pages("new_rank")["/edited"] == ranks["/edited"]
    assert_consistent(scripts)


@pytest.mark.parametrize("fault", [Reply(status=503), Reply(status=403), reset])
def test_a_fault_never_erases_a_good_page(scripts, serve, fault):
    site = serve({"/": page("/a"), "/a": page("/", title="Good")})
    scripts.crawl(site.url())
    before = [
        scripts.sql(f"SELECT * FROM {table} ORDER BY 1") for table in ("Pages", "Links", "Html")
    ]
    site.routes["/a"] = fault
    assert "1 kept" in scripts.crawl("--refresh", "--retries", 0).stderr
    assert [
        scripts.sql(f"SELECT * FROM {table} ORDER BY 1") for table in ("Pages", "Links", "Html")
    ] == before


def test_an_interrupted_refresh_goes_on_where_it_was(scripts, serve):
    site = serve({"/": page(*(f"/{n}" for n in range(10))), "*": page()})
    scripts.crawl(site.url())
    site.requests.clear()
    release = threading.Event()
    site.routes["*"] = lambda _: (len(site.paths) < 6 or release.wait(60)) and page()
    with scripts.start("spider", "--refresh", "--per-host", 1) as spider:
        wait_until(
            lambda: scripts.sql("SELECT count(*) FROM Stale") == [(6,)] and len(site.paths) == 6
        )
        spider.kill()
    release.set()
    assert "--refresh goes on" in scripts.crawl("--quiet").stderr
    assert len(site.paths) == 6
    site.routes["*"] = lambda handler: page(title=f"New {handler.path[1:]}")
    assert "6 URLs are left" in scripts.crawl("--refresh").stderr
    assert len(site.paths) <= 12 + 2  # witnesses follow the last changed page
    assert sum(title.startswith("New") for title in scripts.pages("title").values()) == 6
    site.requests.clear()
    scripts.crawl("--refresh")
    assert len(set(site.paths)) == 11


def test_a_refresh_gets_further_in_each_run_however_short(scripts, serve):
    site = serve({"/": page(*(f"/{n}" for n in range(50))), "*": page()})
    scripts.crawl(site.url())
    site.routes["*"] = lambda handler: page(title=f"New {handler.path[1:]}")
    scripts.crawl("--refresh", "--delay", 0.15, "--time-limit", 2.5)
    assert 0 < sum(title.startswith("New") for title in scripts.pages("title").values()) < 20


def test_rows_that_the_user_deleted_do_not_trip_the_crawl(scripts, serve):
    site = serve({"/": page("/r"), "/r": redirect("/a"), "/a": page("/")})
    scripts.crawl(site.url())
    before = scripts.pages(), scripts.links()
    scripts.sql("DELETE FROM Pages WHERE id IN (1, 3)")
    assert "was deleted" in scripts.crawl("--refresh").stderr
    assert (scripts.pages(), scripts.links()) == before
    assert_consistent(scripts)


def test_a_refresh_keeps_to_the_budget_and_the_rules(scripts, serve):
    site = serve({"/": page("/a", "/b"), "*": page()})
    scripts.crawl(site.url())
    site.routes["/"] = page("/a", "/b", "/c", "/d")
    site.requests.clear()
    scripts.crawl("--refresh", "--pages", "+1", "--exclude", "/b")
    assert len(site.paths) == 3
    assert "/b" not in site.paths
    assert sorted(scripts.pages().values()) == ["fetched"] * 4 + ["queued"]


def test_errors_are_tried_again_only_when_asked(scripts, serve):
    site = serve({"/": page("/a")})
    scripts.crawl(site.url())
    site.routes["/a"] = page()
    scripts.crawl(site.url())
    assert scripts.pages("status")["/a"] == 404
    scripts.crawl("--retry-errors")
    assert scripts.sql("SELECT state, status, error FROM Pages WHERE id = 2") == [
        ("fetched", 200, None)
    ]


def test_no_html_keeps_the_graph_and_a_refresh_brings_the_html(scripts, serve):
    site = serve({"/": validated(page("/a"), "ETag", '"1"'), "/a": page()})
    stored = "SELECT count(zstd) FROM Html"
    scripts.crawl(site.url(), "--no-html")
    assert (scripts.links(), scripts.sql(stored)) == ({("/", "/a")}, [(0,)])
    scripts.crawl("--refresh")
    assert scripts.sql(stored) == [(2,)]
    scripts.crawl("--refresh", "--no-html")
    assert scripts.sql(stored) == [(2,)]


def test_with_the_total_met_all_is_revisited_and_a_mended_page_waits(scripts, serve):
    site = serve({"/": page("/r", "/broken"), "/r": redirect("/")})
    scripts.crawl(site.url())
    site.routes |= {"/r": redirect("/broken"), "/broken": page()}
    scripts.crawl("--refresh", "--pages", 1)
    assert scripts.pages() == {"/": "fetched", "/r": "redirect", "/broken": "queued"}
    assert scripts.pages("redirect_to")["/r"] == scripts.pages("id")["/broken"]


def test_pages_that_are_gone_do_not_stretch_plus_n(scripts, serve):
    site = serve({"/": page("/a", "/b"), "*": page()})
    scripts.crawl(site.url())
    site.routes |= {"/": page("/c", "/d"), "/a": Reply(status=404)}
    assert "1 new, 1 gone" in scripts.crawl("--refresh", "--pages", "+1").stderr


def test_a_redirect_has_its_own_depth_in_a_refresh(scripts, serve):
    site = serve({"/": page("/r", "/out"), "/r": redirect("/"), "/out": redirect("//x.invalid/")})
    scripts.crawl(site.url(), "--depth", 1)
    site.routes |= {"/r": page("/deep"), "/out": page()}
    scripts.crawl("--refresh")
    assert scripts.pages() == {
        "/": "fetched",
        "/r": "fetched",
        "/out": "fetched",
        "/deep": "queued",
    }


def test_a_refresh_that_reaches_nothing_fails_and_changes_nothing(scripts, serve):
    chain = {f"/{n}": page(f"/{n + 1}") for n in range(1100)}
    site = serve(chain | {"/1100": page()})
    scripts.crawl(site.url("/0"), "--scope", "host", "--quiet")
    site.stop()
    assert (
        "refused"
        in scripts.crawl("--refresh", "--order", "breadth", "--retries", 0, status=1).stderr
    )
    assert set(scripts.pages().values()) == {"fetched"}
