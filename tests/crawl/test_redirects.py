import pytest

from harness import Reply, page, redirect


def test_links_to_a_redirect_count_for_where_it_ends(scripts, serve):
    routes = {f"/{status}": redirect("/new/", status) for status in (301, 302, 303, 307, 308)}
    routes["/meta"] = '<meta http-equiv="Refresh" content="0; URL=\'new/\'">'
    routes["/later"] = '<meta http-equiv="refresh" content="5; url=/new/">'
    routes["/itself"] = '<meta http-equiv="refresh" content="0">'
    site = serve(routes | {"/": page(*routes), "/new/": page("x", "/301"), "/new/x": page()})
    scripts.crawl(site.url())
    assert len(site.paths) == len(set(site.paths)) == 11
    new = scripts.pages("id")["/new/"]
    assert {path for path, to in scripts.pages("redirect_to").items() if to == new} == {*routes} - {
        "/later",
        "/itself",
    }
    assert {("/", "/301"), ("/later", "/new/")} <= scripts.links()
    assert f"(2, None, 1.0, {new}, " in scripts.run("spdump").stdout


def test_redirects_that_never_arrive_are_errors_that_say_why(scripts, serve):
    routes = {
        "/self": redirect("/self"),
        "/a": redirect("/b"),
        "/none": Reply(status=302),
        "/bad": redirect("http://[oops/"),
        "/endless/0": redirect("1"),
    }
    site = serve(
        routes
        | {
            "/": page(*routes),
            "/b": redirect("/a"),
            "*": lambda handler: redirect(int(handler.path.rpartition("/")[2]) + 1),
        }
    )
    for again in ((), ("--retry-errors",), ("--refresh",)):
        scripts.crawl(site.url(), *again)
        errors = {path: error for path, error in scripts.pages("error").items() if error}
        assert errors["/self"].startswith("redirect loop")
        assert (
            errors["/a"]
            == f"redirect loop: {site.url('/a')} -> {site.url('/b')} -> {site.url('/a')}"
        )
        assert "no Location" in errors["/none"]
        assert "http://[oops/" in errors["/bad"]
        assert any(
            path.startswith("/endless") and "more than 20" in error
            for path, error in errors.items()
        )
        assert "queued" not in scripts.pages().values()
        if not again:
            assert errors.keys() == {*routes, "/b"}
            assert scripts.sql("SELECT url, reason FROM Rejected") == [
                (site.url("/endless/21"), "too many redirects")
            ]


def test_a_site_that_insists_on_a_spelling_gets_it(scripts, serve):
    spellings = {"/a": "/a?utm_source=x", "/q": "/q?", "/b%5B1%5D": "/b[1]", "/~t": "/%7Et"}
    routes = {path: redirect(spelling, 301) for path, spelling in spellings.items()}
    routes |= {"/c": redirect("/hop"), "/hop": redirect("/c?gclid=1")}
    site = serve(routes | {"/": page(*spellings, "/c"), "*": page()})
    for again in ((), ("--refresh",)):
        scripts.crawl(site.url(), *again)
        expected = dict.fromkeys(["/", "/c", *spellings], "fetched") | {"/hop": "redirect"}
        assert scripts.pages() == expected
    assert set(spellings.values()) <= set(site.paths)


def test_twenty_hops_arrive(scripts, serve):
    hops = {f"/{n}": redirect(f"/{n + 1}") for n in range(20)}
    scripts.crawl(serve(hops | {"/": page("/0"), "/20": page()}).url())
    assert scripts.pages()["/20"] == "fetched"
    assert scripts.pages()["/0"] == "redirect"


def test_raw_bytes_in_location_are_escaped_once(scripts, serve):
    raw = "/voilà%20à".encode().decode("latin-1")
    site = serve({"/": page("/r"), "/r": redirect(raw), "*": page()})
    scripts.crawl(site.url())
    assert site.paths[-1] == "/voil%C3%A0%20%C3%A0"


@pytest.mark.parametrize("via", ["/gate", "/set"])
def test_a_page_that_wants_its_cookie_is_stored(scripts, serve, via):
    set_cookie = redirect("/gate", **{"Set-Cookie": "seen=1; Path=/"})

    def gate(handler):
        if handler.headers["Cookie"] == "seen=1":
            return page()
        return set_cookie if via == "/gate" else redirect(via)

    scripts.crawl(serve({"/": page("/gate"), "/gate": gate, "/set": set_cookie}).url())
    assert scripts.pages()["/gate"] == "fetched"
    assert "error" not in scripts.pages().values()


def test_a_loop_that_keeps_setting_cookies_still_ends(scripts, serve):
    cookie = {"Set-Cookie": "a=b"}
    scripts.crawl(
        serve(
            {"/": page("/a"), "/a": redirect("/b", **cookie), "/b": redirect("/a", **cookie)}
        ).url()
    )
    assert scripts.pages() == {"/": "fetched", "/a": "error", "/b": "error"}


def test_a_hop_out_of_the_webs_or_against_robots_is_recorded_not_requested(scripts, serve):
    outside = serve()
    site = serve(
        {
            "/robots.txt": "User-agent: *\nDisallow: /secret",
            "/": page("/out", "/in"),
            "/out": redirect(outside.url("/x")),
            "/in": redirect("/secret"),
        }
    )
    scripts.crawl(site.url())
    assert outside.requests == []
    assert "/secret" not in site.paths
    assert scripts.pages() == {
        "/": "fetched",
        "/out": "redirect",
        "/in": "redirect",
        "/secret": "blocked",
    }
    assert scripts.sql("SELECT from_id, url, reason FROM Rejected") == [
        (scripts.pages("id")["/out"], outside.url("/x"), "off-site")
    ]
