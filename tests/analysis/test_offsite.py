"""spaudit.py --external, against other servers on loopback."""

import socket

import pytest
from auditing import audit, built, urls

from harness import Reply, in_turn, page, redirect, reset


def test_external_keeps_gone_apart_from_refused_and_unreachable(scripts, serve, crawled):
    other = serve({f"/{status}": Reply(status=status) for status in (200, 403, 404, 405, 410, 501)})
    other.routes |= {
        "/robots.txt": Reply("User-agent: *\nDisallow: /private"),
        "/moved": redirect("/410"),
        "/flaky": in_turn(Reply(status=500), Reply()),
    }
    paths = ["/200", "/403", "/404", "/405", "/501", "/private", "/moved", "/flaky", "/skip"]
    crawled({"/": [*map(other.url, paths), "/out"], "/out": redirect(other.url("/410"))})
    findings, done = audit(scripts, status=0)
    assert other.requests == []
    assert "10 off-site URLs (see --external)" in done.stderr

    findings, _ = audit(scripts, "--external", "--ignore", "/skip", status=1)
    assert sorted(urls(findings, "broken-link")) == ["/404", "/410", "/moved"]
    assert sorted(urls(findings, "refused")) == ["/403", "/405", "/private"]
    assert urls(findings, "unreachable") == ["/501"]
    assert all(f["sources"] == ["/"] and f["anchor_text"] for f in findings if f["sources"])
    assert not {"/private", "/skip"} & set(other.paths)


def test_an_excluded_url_is_not_requested(scripts, serve, crawled):
    other = serve({})
    crawled({"/": [other.url("/skip")]}, "--exclude", "skip")
    audit(scripts, "--external", status=0)
    assert other.requests == []


def test_a_host_that_is_down_is_not_called_gone(scripts, serve, crawled):
    other = serve({"/robots.txt": reset})
    crawled({"/": [other.url("/a")]})
    assert urls(audit(scripts, "--external", status=0)[0], "unreachable") == ["/a"]


def test_a_public_sites_links_to_private_addresses_are_not_requested(scripts, serve, crawled):
    other = serve({})
    crawled({"/": [other.url("/admin")]})
    scripts.sql("UPDATE Starts SET network = 'public'")
    assert urls(audit(scripts, "--external", status=0)[0], "unreachable") == ["/admin"]
    assert other.requests == []


def test_with_a_baseline_only_new_external_links_are_requested(scripts, serve, crawled):
    other = serve({})
    crawled({"/": [other.url("/old")]}, "--db", "old.sqlite")
    crawled({"/": [other.url("/old"), other.url("/new")]})
    findings, _ = audit(scripts, "--baseline", "old.sqlite", "--external", status=1)
    assert [finding["url"] for finding in findings] == other.paths == ["/new"]


def test_a_rerun_asks_only_about_failures_and_old_answers(scripts, serve, crawled):
    other = serve({"/good": page(), "/aging": page()})
    crawled({"/": [other.url(path) for path in ("/good", "/aging", "/gone")]})
    assert urls(audit(scripts, "--external", status=1)[0], "broken-link") == ["/gone"]
    scripts.sql("UPDATE Checks SET checked_at = checked_at - 6 * 86400")
    scripts.sql("UPDATE Checks SET checked_at = checked_at - 2 * 86400 WHERE url LIKE '%aging'")
    scripts.crawl("--refresh")
    other.routes["/gone"] = page()
    other.requests.clear()
    _, done = audit(scripts, "--external", status=0)
    assert sorted(other.paths) == ["/aging", "/gone"]
    assert "Checked 3 off-site URLs" in done.stderr
    other.requests.clear()
    audit(scripts, "--external", status=0)
    assert other.requests == []
    del other.routes["/good"]
    assert urls(audit(scripts, "--external", "--max-age", 0)[0], "broken-link") == ["/good"]


def test_fragments_and_assets_elsewhere_are_judged(scripts, serve, crawled):
    scripted = "<p id=user-content-usage>Text<script src=a.js></script>"
    other = serve({"/doc": "<h1 id=intro>Hi</h1>", "/code": scripted, "/i.png": Reply("PNG")})
    other.routes |= {"/old": redirect("/doc"), "/renamed": redirect("/doc#intro")}
    site = crawled({"/": [other.url("/doc")]})
    audit(scripts, "--external", status=0)  # which has no need of the page's ids
    links = [
        "/doc#intro",
        "/doc#itnro",
        "/old#x",
        "/renamed#x",
        "/code#usage",
        "/code#L3",
        "/code#y",
    ]
    images = "".join(f'<img src="{other.url(path)}">' for path in ("/i.png", "/no.png"))
    site.routes["/"] = page(*map(other.url, links), body=images)
    scripts.crawl("--refresh")
    assert "/i.png" not in other.paths
    findings, _ = audit(scripts, "--external", status=1)
    assert sorted(urls(findings, "broken-anchor")) == ["/code#y", "/doc#itnro", "/old#x"]
    assert urls(findings, "broken-asset") == ["/no.png"]
    assert {each["suggestion"] for each in findings} == {None, other.url("/doc#intro")}


def test_it_takes_the_crawls_client_but_none_of_its_secrets(scripts, serve_tls, crawled):
    other = serve_tls({"/a": page(), "/slow": lambda handler: None})
    client = ["--user-agent", "Ours/1", "--ca-file", "ca.pem", "--header", "X-Key: secret"]
    site = crawled({"/": [other.url("/a")]}, *client)
    assert audit(scripts, "--external", "--only", "unreachable")[0] == []
    audit(scripts, "--external", "--max-age", 0, "--user-agent", "Other/2")
    sent = [each.headers for each in other.requests if each.path == "/a"]
    assert [(h["User-Agent"], h["X-Key"]) for h in sent] == [("Ours/1", None), ("Other/2", None)]
    site.routes["/"] = page(other.url("/slow"))
    scripts.crawl("--refresh", "--force", *client)
    (finding,), _ = audit(scripts, "--external", "--only", "unreachable", "--timeout", 0.2)
    assert "timed out after 0.2 s" in finding["detail"]


@pytest.fixture
def dns(scripts, monkeypatch):
    """Every process's resolver knows loopback addresses only, and has one error for each name."""

    def fail_with(error):
        resolver = f"""import socket
look_up = socket.getaddrinfo
def fake(host, *more, **named):
    if host != "127.0.0.1":
        raise socket.gaierror({error}, "no")
    return look_up(host, *more, **named)
socket.getaddrinfo = fake"""
        folder = built(scripts.folder / f"dns{error}", {"sitecustomize.py": resolver})
        monkeypatch.setenv("PYTHONPATH", str(folder))

    return fail_with


def test_a_host_that_does_not_exist_is_a_fault_once_others_answer(scripts, serve, crawled, dns):
    other = serve({"/": page()})
    dns(socket.EAI_NONAME)
    site = crawled({"/": ["http://dead.invalid/a"]})
    assert urls(audit(scripts, "--external", status=0)[0], "unreachable") == ["/a"]
    site.routes["/"] = page("http://dead.invalid/a", other.url())
    scripts.crawl("--refresh")
    for _ in range(2):  # the second time, only the dead host is asked
        assert urls(audit(scripts, "--external", status=1)[0], "broken-link") == ["/a"]
    dns(socket.EAI_AGAIN)
    assert urls(audit(scripts, "--external", status=0)[0], "unreachable") == ["/a"]


def test_the_live_site_settles_a_link_that_may_lack_the_prefix(scripts, serve):
    live = serve({"/blog.html": page()})
    files = {"index.html": ["/blog.html", "/a.html"], "blog.html": [], "a.html": []}
    folder = built(scripts.folder / "site", files)
    scripts.crawl(folder, "--base-url", live.url("/book/"))
    assert sorted(urls(audit(scripts)[0], "broken-link")) == ["/a.html", "/blog.html"]
    assert live.requests == []
    scripts.crawl(serve({"/": page()}).url())  # a start on loopback lifts the address guard
    assert urls(audit(scripts, "--external")[0], "broken-link") == ["/a.html"]


def test_a_new_fragment_is_asked_for_whatever_is_stored_or_in_the_baseline(scripts, serve, crawled):
    other = serve({"/doc": "<p id=a>Text"})
    crawled({"/": [other.url("/doc#a"), other.url("/doc#old")]}, "--db", "old.sqlite")
    site = crawled({"/": [other.url("/doc#old"), other.url("/doc#b")]})
    findings, _ = audit(scripts, "--external", "--baseline", "old.sqlite", status=1)
    assert urls(findings, "broken-anchor") == ["/doc#b"]
    other.routes["/doc"] = "<p id=b><p id=old>Text"
    audit(scripts, "--external", status=0)
    assert "/doc" not in site.paths


def test_a_token_that_an_assets_redirect_passes_on_is_not_stored(scripts, serve):
    other = serve({})
    site = serve(
        {"*": page(body="<img src=/i>"), "/i": redirect(other.url("/i?token=SECRET-VALUE"))}
    )
    _, done = audit(
        scripts, site.url("/?token=SECRET-VALUE"), "--external", "--db", "spider.sqlite"
    )
    assert len(other.paths) == 1
    assert "SECRET" not in str([scripts.sql("SELECT * FROM Checks"), done.stdout, other.paths])
