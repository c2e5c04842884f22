"""robots.txt and sitemaps in a crawl."""

import gzip

import pytest
from visiting import pages_of

from harness import Reply, page, redirect, reset

RULES = "User-agent: *\nDisallow: /no\nAllow: /no/but\n"
PADDING = "# padding\n" * 51_000


def site_with(serve, robots):
    return serve({"/robots.txt": robots, "/": page("/no/x", "/no/but", "/yes"), "*": page()})


def test_the_rules_apply(scripts, serve):
    files = [
        RULES,
        "\ufeff" + RULES,
        RULES.replace("\n", "\r"),
        RULES + PADDING + PADDING + "Disallow: /yes\n",
        PADDING + RULES,
        "User-agent: *\nDisallow: /\n\n" + RULES.replace("*", "LinkGraph/1.0"),
        "User-agent: link\nDisallow: /\n\n" + RULES,
        lambda handler: redirect("/moved.txt") if "robots" in handler.path else None,
        RULES.encode("utf-16"),
        Reply(gzip.compress((RULES + PADDING * 99).encode()), headers={"Content-Encoding": "gzip"}),
        RULES.ljust(500 * 1024 - len("\nDisallow: /y"), "#") + "\nDisallow: /yesterday",
    ]
    sites = [site_with(serve, robots) for robots in files]
    for site in sites:
        site.routes["/moved.txt"] = RULES
    scripts.crawl(*(site.url() for site in sites))
    for number, site in enumerate(sites):
        states = dict.fromkeys(["/", "/no/but", "/yes"], "fetched") | {"/no/x": "blocked"}
        assert pages_of(scripts, site) == states, number
        assert "/no/x" not in site.paths
        assert [request.path for request in site.requests].count("/robots.txt") == 1
        assert all(each.headers["User-Agent"].startswith("linkgraph/") for each in site.requests)


def test_no_robots_txt_allows_all(scripts, serve):
    replies = [Reply(status=404), Reply(status=403), redirect("/robots.txt")]
    scripts.crawl(*(site_with(serve, robots).url() for robots in replies))
    assert scripts.sql("SELECT state FROM Pages") == [("fetched",)] * 4 * len(replies)


def test_an_unreadable_robots_txt_keeps_the_host_queued(scripts, serve):
    replies = [Reply(status=500), Reply(status=501), Reply(status=429), reset]
    sites, other = [site_with(serve, robots) for robots in replies], serve({"/other/": page()})
    urls = [site.url() for site in sites]
    said = scripts.crawl(*urls, "--retries", 0, status=1).stderr
    scripts.crawl(*urls, other.url("/other/"), "--retries", 0)
    for site in sites:
        lines = [line for line in said.splitlines() if f":{site.port}" in line]
        assert any("robots.txt cannot be read" in line for line in lines)
        assert site.paths == []
        assert pages_of(scripts, site) == {"/": "queued"}
    assert pages_of(scripts, other) == {"/other/": "fetched"}


def test_ignore_robots_fetches_what_was_blocked(scripts, serve):
    site = site_with(serve, "User-agent: *\nDisallow: /")
    assert "forbidden by robots.txt" in scripts.crawl(site.url(), status=1).stderr
    scripts.crawl("--ignore-robots")
    assert list(scripts.pages().values()) == ["fetched"] * 4


def test_a_custom_name_obeys_its_own_group(scripts, serve):
    site = site_with(serve, RULES.replace("*", "MyBot"))
    scripts.crawl(site.url(), "--user-agent", "MyBot/2 (+me)")
    assert scripts.pages()["/no/x"] == "blocked"
    assert {request.headers["User-Agent"] for request in site.requests} == {"MyBot/2 (+me)"}


def test_crawl_delay_is_kept_or_reported(scripts, serve):
    site = site_with(serve, "User-agent: *\nCrawl-delay: 0.25")
    scripts.crawl(site.url(), "--delay", 0.1)
    assert site.requests[-1].time - site.requests[0].time > 4 * 0.25 - 0.1

    site = site_with(serve, "User-agent: *\nCrawl-delay: 86400")
    assert "86,400 s (Crawl-delay" in scripts.crawl(site.url(), status=1).stderr


def sitemap(*urls, kind="urlset", entry="url"):
    entries = "".join(f"<{entry}><loc>\n {url} </loc></{entry}>" for url in urls)
    return f'<?xml version="1.0"?><{kind} xmlns="http://www.sitemaps.org/schemas/sitemap/0.9">{entries}</{kind}>'


def index(*urls):
    return sitemap(*urls, kind="sitemapindex", entry="sitemap")


def test_sitemaps_named_in_robots_are_each_read_once(scripts, serve):
    site = serve({"*": page()})
    picture = "<url><image:loc>/picture.png</image:loc></url></urlset>"
    site.routes |= {
        "/robots.txt": f"Sitemap: {site.url('/index.xml')}",
        "/index.xml": index(*map(site.url, ["/index.xml", "/a.xml.gz", "/b.xml", "/c.txt"])),
        "/a.xml.gz": Reply(gzip.compress(sitemap(site.url("/a?x=1&amp;y=2")).encode())),
        "/b.xml": sitemap(f"<![CDATA[{site.url('/b')}]]>", "http://far.invalid/").replace(
            "</urlset>", picture
        ),
        "/c.txt": f"\ufeff{site.url('/c')}\r\n",
    }
    result = scripts.crawl(site.url(), "--sitemap")
    assert "Warning" not in result.stderr
    assert scripts.pages() == dict.fromkeys(["/", "/a?x=1&y=2", "/b", "/c"], "fetched")
    assert len(site.paths) == len(set(site.paths)) == 8
    scripts.crawl("--sitemap")
    assert scripts.sql("SELECT from_id, url, reason FROM Rejected") == [
        (None, "http://far.invalid/", "off-site")
    ]


@pytest.mark.parametrize("place", ["/sitemap.xml", "/docs/sitemap.xml"])
def test_the_usual_places_are_tried(scripts, serve, place):
    site = serve({"/docs": redirect("/docs/"), "*": page()})
    site.routes[place] = sitemap(site.url("/docs/orphan"))
    scripts.crawl(site.url("/docs"), "--sitemap", "--order", "breadth")
    assert scripts.pages()["/docs/orphan"] == "fetched"


def test_sitemaps_past_the_limits_are_refused(scripts, serve):
    site = serve({"/": page(), "*": lambda handler: index(handler.path + "x")})
    site.routes["/sitemap.xml"] = index("/bomb.gz", "/endless")
    site.routes["/bomb.gz"] = Reply(gzip.compress(b" " * (60 << 20), 1))
    notes = scripts.crawl(site.url(), "--sitemap").stderr
    assert "limit of 50 MB" in notes
    assert "limit of 5 levels" in notes


def test_a_sitemaps_redirect_obeys_robots_txt(scripts, serve):
    site = site_with(serve, RULES)
    site.routes["/sitemap.xml"] = redirect("/no/map.xml")
    assert "robots.txt forbids the sitemap" in scripts.crawl(site.url(), "--sitemap").stderr
    assert "/no/map.xml" not in site.paths
