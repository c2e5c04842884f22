"""Webs, exclusions, and links that come into scope later."""

import pytest

from harness import Reply, page, redirect
from linkgraph.crawl.options import Rules
from linkgraph.crawl.scope import Scope


def rejected(scripts):
    return set(scripts.sql("SELECT url, reason FROM Rejected"))


@pytest.mark.parametrize("start", ["/docs/intro.html", "/docs", "/docs/"])
def test_a_web_is_the_folder_of_its_start(scripts, serve, start):
    site = serve({"/docs": redirect("/docs/"), "*": page("/docs/a", "/docs-old/", "/")})
    scripts.crawl(site.url(start))
    assert scripts.sql("SELECT url FROM Webs") == [(site.url("/docs/"),)]
    assert rejected(scripts) == {(site.url("/docs-old/"), "off-site"), (site.url(), "off-site")}
    assert "/docs/a" in site.paths


@pytest.mark.parametrize(
    ("reach", "url", "reason"),
    [
        ("folder", "https://www.x.test/docs/a", None),
        ("folder", "http://x.test/docs", None),
        ("folder", "http://x.test/?to=/docs/", "off-site"),
        ("folder", "http://x.test:81/docs/", "off-site"),
        ("host", "http://x.test/blog/", None),
        ("host", "http://a.x.test/", "off-site"),
        ("domain", "http://b.a.x.test/", None),
        ("domain", "http://notx.test/", "off-site"),
        ("domain", "http://x.test.evil.test/", "off-site"),
        ("any", "http://y.test/", None),
    ],
)
def test_how_far_a_web_reaches(reach, url, reason):
    scope = Scope(Rules(scope=reach))
    scope.add_web("http://x.test/docs/")
    assert scope.judge(url) == reason


def test_separate_webs_connect_with_no_refetch(scripts, serve):
    one, two = serve(), serve()
    one.routes = {"/": page(two.url("/deep"), "/away"), "/away": redirect(two.url("/far"))}
    two.routes = {"*": page(one.url())}
    scripts.crawl(one.url())
    assert two.paths == []
    scripts.crawl(two.url())
    assert sorted(one.paths) == ["/", "/away"]
    assert sorted(two.paths) == ["/", "/deep", "/far"]
    assert rejected(scripts) == set()
    assert scripts.sql("SELECT outgoing_links FROM Pages WHERE url = ?", one.url()) == [(2,)]
    assert scripts.pages("redirect_to")["/away"] == scripts.pages("id")["/far"]


def test_a_start_that_redirects_into_a_folder_does_not_open_the_whole_host(scripts, serve):
    site = serve({"/b": redirect("/b/"), "*": page("/private/", "/b/x")})
    scripts.crawl(site.url("/a/"))
    scripts.crawl(site.url("/b"))
    assert "/b/x" in site.paths
    assert "/private/" not in site.paths


def test_the_web_follows_a_start_to_another_host(scripts, serve):
    new = serve({"/v2/": page("a", "/"), "/v2/a": page()})
    old = serve({"/": redirect(new.url("/v2/"), 301)})
    result = scripts.crawl(old.url())
    assert f"so the web is {new.url('/v2/')}" in result.stderr
    assert scripts.sql("SELECT url FROM Webs") == [(new.url("/v2/"),)]
    scripts.crawl(old.url())
    assert new.paths == ["/v2/", "/v2/a"]


def test_exclusions_add_up_are_remembered_and_can_be_cleared(scripts, serve):
    site = serve(
        {
            "/": page("/a.pdf?x", "/tag/1/feed", "/café/x", "/keep", "/r"),
            "/r": redirect("/to-tag/2/feed"),
            "*": page(),
        }
    )
    scripts.crawl(site.url(), "--pages", 1, "--exclude", ".pdf")
    scripts.crawl("--exclude", "tag/*/feed", "--exclude", "café")
    scripts.crawl("--quiet")
    assert sorted(site.paths) == ["/", "/keep", "/r"]
    assert {reason for _, reason in rejected(scripts)} == {"excluded"}
    assert scripts.pages("outgoing_links") == {"/": 2, "/keep": 0, "/r": 0}

    scripts.crawl("--forget", "exclude")
    assert len(site.paths) == len(set(site.paths)) == 7
    assert scripts.pages("outgoing_links")["/"] == 5
    assert rejected(scripts) == set()


def test_a_changed_scope_moves_links_both_ways(scripts, serve):
    site = serve({"/a/": page("/b/"), "/b/": page("/c/")})
    scripts.crawl(site.url("/a/"))
    scripts.crawl("--scope", "host", "--pages", 2)
    assert scripts.links() == {("/a/", "/b/"), ("/b/", "/c/")}
    scripts.crawl("--forget", "scope")
    assert rejected(scripts) == {(site.url("/c/"), "off-site")}
    assert site.paths == ["/a/", "/b/"]


NOFOLLOW_SITE = {
    "/": '<a rel="external NoFollow" href="/rel">x</a><a rel=nofollow href="/both">x</a>'
    + page("/both", "/meta", "/header", "/other"),
    "/meta": '<META NAME="Robots" CONTENT="noindex,NOFOLLOW">' + page("/m"),
    "/header": Reply(page("/h"), headers={"X-Robots-Tag": ["noarchive", "linkgraph: none"]}),
    "/other": Reply(page("/o"), headers={"X-Robots-Tag": "otherbot: noindex, nofollow"}),
    "*": page(),
}


def test_nofollow_links_are_followed_and_flagged(scripts, serve):
    site = serve(NOFOLLOW_SITE)
    scripts.crawl(site.url())
    flagged = scripts.sql("SELECT url FROM Links JOIN Pages ON id = to_id WHERE nofollow")
    assert sorted(flagged) == [(site.url(path),) for path in ("/h", "/m", "/rel")]
    assert set(scripts.pages().values()) == {"fetched"}


def test_obey_nofollow_rejects_them_even_if_already_queued(scripts, serve):
    site = serve(NOFOLLOW_SITE)
    scripts.crawl(site.url(), "--pages", 1)
    scripts.crawl("--obey-nofollow")
    assert rejected(scripts) == {(site.url(path), "nofollow") for path in ("/h", "/m", "/rel")}
    assert sorted(site.paths) == ["/", "/both", "/header", "/meta", "/o", "/other"]
    scripts.crawl("--forget", "nofollow")
    assert scripts.sql("SELECT sum(nofollow) FROM Links") == [(3,)]


@pytest.mark.parametrize(
    ("route", "reason"),
    [
        (page("more/"), "trap: repeating URL"),
        (page("a/", "b/"), "trap: repeating URL"),
        (
            lambda handler: page(handler.path + ("&q=" if "?" in handler.path else "?q=")),
            "trap: repeating URL",
        ),
        (lambda handler: page(handler.path + "x" * 500), "URL too long"),
    ],
)
def test_a_trap_ends_at_a_limit_that_is_reported(scripts, serve, route, reason):
    result = scripts.crawl(serve({"*": route}).url(), "--quiet")
    assert {reason} == {reason for _, reason in rejected(scripts)}
    assert reason in result.stderr
    assert len(scripts.pages()) < 300


def test_a_stored_redirect_can_become_a_start(scripts, serve):
    blog = serve({"/blog/": page()})
    site = serve({"/": page("/go"), "/go": redirect(blog.url("/blog/"))})
    scripts.crawl(site.url())
    scripts.crawl(site.url("/go"))
    assert blog.paths == ["/blog/"]
    assert rejected(scripts) == set()
