"""Servers that answer 200 for what they lack, and those that only look as if they did."""

from itertools import count

import pytest
from asking import ask
from auditing import audit, urls

from harness import page, redirect

NAV = '<nav><a href="/">Home</a><a href="about">About</a></nav>'
SCRIPT = "<script>track()</script>"
SERIALS, TIPS = count(1000), (f"tip{'s' * n}" for n in count())
REAL = {
    "/": page("/about", "/page-not-found", "/missing", "/docs/lost-page#x", title="Site"),
    "/about": page(title="Site", body=NAV + "<h1>Über uns</h1>"),
    "/page-not-found": page(title="Site", body=NAV + "<h1>Mending a page that is not found</h1>"),
}
NOT_FOUND_PAGES = {
    "plain": lambda path: page(title="Site", body=NAV + "Hoppla! Hier ist nichts."),
    "quoting": lambda path: page(
        title=f"No {path} here", body=f"{NAV}No page is at {path}, sorry."
    ),
    "as a wiki's": lambda path: page(title=path[1:].replace("-", " ").title(), body=NAV + "Leer."),
    "in Spanish": lambda path: page(title="Página no encontrada", body=f"<div></div>{SCRIPT}"),
    "with an id": lambda path: page(
        title="Site", body=f"{NAV}{SCRIPT}<h1>Oje</h1>Die Seite fehlt. Anfrage a{next(SERIALS)}f"
    ),
    "left to scripts": lambda path: page(title="404 | Site", body=f"<div id=app></div>{SCRIPT}"),
    "with a tip": lambda path: page(
        title="Page not found | Site", body=f"{NAV}{SCRIPT}<div id=ad></div>{next(TIPS)}"
    ),
}


@pytest.mark.parametrize("kind", NOT_FOUND_PAGES)
def test_links_to_the_not_found_page_are_broken(scripts, crawled, kind):
    site = crawled(REAL | {"*": lambda handler: NOT_FOUND_PAGES[kind](handler.path)})
    findings, _ = audit(scripts, "--ignore", "duplicate-title", status=1)
    assert sorted((each["kind"], each["url"], each["sources"]) for each in findings) == [
        ("broken-link", "/docs/lost-page", ["/"]),
        ("broken-link", "/missing", ["/"]),
    ]
    probes = [each.path for each in site.requests if "linkgraph-probe" in each.path]
    assert probes == [site.requests[-1].path]


def test_a_redirect_to_the_not_found_page_is_broken(scripts, crawled):
    crawled(REAL | {"*": redirect("/error"), "/error": page(title="404 - Not Found")})
    (finding,), _ = audit(scripts, "--only", "faults", status=1)
    assert finding["sources"] == ["/"]
    assert "/missing" in finding["detail"]


@pytest.mark.parametrize(
    "anything",
    [
        '<title>App</title><div id=root></div><script src="/a.js"></script>',
        f"<title>App</title>{NAV}<h1>Acme</h1><div id=app>Loading…</div>{SCRIPT}",
        f"<title>App</title>{NAV}<h1>Acme</h1><app-root></app-root>{SCRIPT}",
        f"<title>App</title><div id=app></div><div hidden><h1>Not found</h1></div>{NAV}{SCRIPT}",
        f"<title>App</title>Call (404) 555-0100 <h1>Acme</h1><div ng-view></div>{SCRIPT}",
        "<title>Sign in</title><h1>Welcome back</h1><form><input name=email></form>",
        REAL["/"],
        redirect("/"),
        redirect("/about"),
    ],
)
def test_a_shell_or_a_catch_all_condemns_nothing_and_is_said(scripts, crawled, anything):
    crawled(REAL | {"*": anything}, "--exclude", ".js")
    findings, done = audit(scripts, "--only", "broken-link", status=0)
    assert findings == []
    assert "answers a made-up path as it would a real one" in done.stderr


def test_the_home_page_in_place_of_a_missing_one_brings_no_faults_along(scripts, crawled):
    home = page("a/#top-of-a", "gone/", title="Home", body="<img src=logo.png>")
    crawled({"/": home, "/a/": page("../", body="<p id=top-of-a>"), "/logo.png": "", "*": home})
    findings, done = audit(scripts, status=0)
    assert findings == []
    assert "made-up path" in done.stderr


def test_an_app_that_holds_its_not_found_view_is_real(scripts, crawled):
    views = page("/a", title="App", body=f"<h1>Home</h1><h1 class=off>Not found</h1>{SCRIPT}")
    crawled({"*": views})
    audit(scripts, status=0)


def test_pages_that_differ_from_the_probe_only_in_a_number_are_real(scripts, crawled):
    def month(handler):
        year = handler.path[1:] if handler.path[1:].isdigit() else 2030
        return page("/", title="Calendar", body=f"January {year}")

    crawled({"/": ["/2031", "/2032"], "*": month})
    audit(scripts, status=0)


def test_only_a_finished_crawl_is_probed(scripts, crawled):
    site = crawled({"/": ["/a"], "/a": []}, "--pages", 1)
    assert [each.path for each in site.requests] == ["/robots.txt", "/"]


def test_a_probe_follows_an_added_slash_and_spares_an_article(scripts, crawled):
    def missing(handler):
        is_whole = handler.path.endswith("/")
        return page(title="404 Not Found") if is_whole else redirect(f"{handler.path}/", 301)

    words = " ".join("word" + "s" * n for n in range(40))
    crawled(
        {
            "/": ["/lost/", "/status/"],
            "/status/": page(title="404 Not Found", body=words),
            "*": missing,
        }
    )
    assert urls(audit(scripts)[0], "broken-link") == ["/lost/"]


def test_an_old_page_that_is_now_the_not_found_page_is_lost(scripts, crawled):
    site = crawled(REAL | {"*": page(title="Not found")}, "--db", "old.sqlite")
    del site.routes["/about"]
    scripts.crawl(site.url())
    assert urls(audit(scripts, "--baseline", "old.sqlite")[0], "lost-url") == ["/about"]
    rows = ask(scripts, "diff", "old.sqlite")
    assert [row["url"] for row in rows if row["change"] == "page-gone"] == ["/about"]
