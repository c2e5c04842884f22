"""What the graph has no node for: assets, canonical links, sitemaps and malformed links."""

import os
from collections import Counter

import pytest
from auditing import audit, built, urls

from harness import Reply, page, redirect, reset

PNG = Reply(b"\x89PNG", headers={"Content-Type": "image/png"})


def sheet(css):
    return Reply(css, headers={"Content-Type": "text/css"})


LOADED = """<link rel=stylesheet href=1.css><link rel="shortcut icon" href=2.ico>
<link rel=preload as=font href=3.woff2><link rel=manifest href=4.json><script src=5.js></script>
<style>/* not @supports */ @import "6.css";
p { background: url( '7.png' ), image-set("8.png" 1x, url(9.png) 2x) }
</style>
<img src=10.png srcset="11,a.png 1x,12.png 2x"><picture><source srcset=13.webp></picture>
<video src=14.mp4 poster=15.jpg><track src=16.vtt></video><audio><source src=17.mp3></audio>
<p style="background: image-set('18.png' 1x)">
<object data=19.svg></object><input type=image src=20.png>
<svg><use href="21.svg#icon"/><image xlink:href="22.png"/></svg>"""
NOT_LOADED = """<link rel=preconnect href=/no><link rel=next href=/no><img src="">
<img src="data:,x">
<style>@namespace url(/no); /* url(/no) */ p { content: "url(/no)"; fill: url(#no) }
@supports (background: url(/no)) {}</style><svg><use href="#no"/></svg><img data-src=/no>
<template><img src=/no></template><form action=/no></form><img src="blob:no">"""
NAMES = """1.css 2.ico 3.woff2 4.json 5.js 6.css 7.png 8.png 9.png 10.png 11,a.png 12.png 13.webp
14.mp4 15.jpg 16.vtt 17.mp3 18.png 19.svg 20.png 21.svg 22.png"""


@pytest.mark.parametrize("way", ["folder", "http"])
def test_every_kind_of_asset_is_checked_and_nothing_else(scripts, serve, way):
    html = page(body=LOADED + NOT_LOADED)
    folder = built(scripts.folder / "site", {"index.html": html})
    findings, _ = audit(scripts, folder if way == "folder" else serve({"/": html}).url(), status=1)
    assert sorted(urls(findings, "broken-asset")) == sorted(f"/{name}" for name in NAMES.split())


def test_style_sheets_are_followed_at_any_depth_and_round_a_ring(scripts, crawled):
    site = crawled(
        {
            "/": page("/a", title="Home", body="<link rel=stylesheet href=/old.css>"),
            "/a": page("/", title="A", body="<link rel=stylesheet href=/css/a.css>"),
            "/old.css": redirect("/css/a.css"),
            "/css/a.css": sheet("@import url(in/b.css) screen;"),
            "/css/in/b.css": sheet("@import '../a.css'; @font-face { src: url(f.eot?#iefix) }"),
        }
    )
    (finding,), _ = audit(scripts, status=1)
    assert (finding["url"], finding["sources"]) == ("/css/in/f.eot", ["/css/in/b.css"])
    assert finding["rank"] == pytest.approx(2), "both pages load it"
    assert site.paths.count("/css/in/b.css") == 1


def test_assets_come_once_and_last_and_cost_no_budget_or_rank(scripts, serve):
    body = "<img src=/shared.png><img src=/linked.png>"
    routes = {f"/{n}": page(f"/{n + 1}", "/linked.png", title=n, body=body) for n in range(3)}
    site = serve(routes | {"/3": page(body="<img src=/late.png>"), "*": PNG})
    scripts.crawl(site.url("/0"), "--pages", 3, "--order", "breadth", "--per-host", 1)
    assert site.paths[-1] == "/shared.png"
    assert site.requests[-1].headers["Range"] == "bytes=0-1023"
    assert Counter(scripts.pages().values()) == {"fetched": 3, "file": 1, "queued": 1}
    scripts.crawl("--quiet")
    scripts.crawl("--quiet")
    assert set(
        Counter(each.path for each in site.requests if "robots" not in each.path).values()
    ) == {1}
    assert "/late.png" in site.paths
    assert "/shared.png" not in scripts.pages()


def test_unchecked_assets_are_said_and_a_later_run_checks_them(scripts, crawled):
    site = crawled({"/": page(body="<img src=/a.png>")}, "--no-assets")
    assert site.paths == ["/"]
    assert "Not checked: 1 asset" in audit(scripts, status=0)[1].stderr
    assert "Assets: 1 checked, 1 failed." in scripts.crawl("--quiet").stderr
    assert "Not checked" not in audit(scripts, status=1)[1].stderr
    site.routes["/a.png"] = PNG
    scripts.crawl("--retry-errors")
    audit(scripts, status=0)
    del site.routes["/a.png"]
    scripts.crawl("--refresh")
    audit(scripts, status=1)


def test_an_asset_keeps_to_every_rule_of_the_crawl(scripts, serve):
    other = serve({})
    paths = ["/private/a.png", "/skip.png", "/x?action=delete", "/to-exit", "/to-cdn", "/up.png"]
    site = serve({"/docs/": page(body="".join(f'<img src="{path}">' for path in paths))})
    site.routes |= {
        "/robots.txt": Reply("User-agent: *\nDisallow: /private"),
        "/to-exit": redirect("/logout"),
        "/to-cdn": redirect(other.url("/a.png")),
        "/up.png": PNG,
    }
    scripts.crawl(site.url("/docs/"), "--exclude", "skip", "--auth", "me:pw", "--delay", 0.1)
    assert sorted(site.paths) == ["/docs/", "/to-cdn", "/to-exit", "/up.png"]
    assert other.requests == []
    times = [each.time for each in site.requests]
    assert times[-1] - times[0] >= 0.08 * (len(times) - 1)
    assert "4 assets" in audit(scripts, status=0)[1].stderr
    assert urls(audit(scripts, "--external")[0], "broken-asset") == ["/to-cdn"]
    assert "/logout" not in site.paths


def test_an_outage_burns_no_assets(scripts, serve):
    site = serve({"/": page(body="".join(f"<img src=/{n}.png>" for n in range(8)))})

    def go_down(handler):
        site.routes = {"*": reset, "/robots.txt": reset}
        return reset

    site.routes["*"], home = go_down, site.routes["/"]
    assert "had to be left" in scripts.crawl(site.url(), "--retries", 0).stderr
    assert "8 assets" in audit(scripts, status=0)[1].stderr
    site.routes = {"/": home, "*": PNG}
    scripts.crawl("--quiet")
    assert "Not checked" not in audit(scripts, status=0)[1].stderr


def test_a_page_in_place_of_an_asset_is_a_fault(scripts, crawled):
    body = "<img src=/a.png><img src=/typed.png><script src=/empty.js></script><embed src=/e.html>"
    routes = {"/typed.png": Reply(b"\x89PNG"), "/empty.js": Reply(status=416), "*": page()}
    head = "<link rel=stylesheet href=/s.css><link rel=canonical href=/lost><img src=/avatar/7>"
    crawled(routes | {"/": page(title="Home", body=head + body), "/e.html": page(title="Real")})
    findings, _ = audit(scripts)
    assert sorted(urls(findings, "broken-asset")) == ["/a.png", "/avatar/7", "/s.css"]
    assert urls(findings, "broken-link") == ["/lost"]


def test_canonical_and_hreflang_links_are_checked_as_links(scripts, crawled):
    head = "<link rel=canonical href={}><link rel=alternate hreflang=de href={}>"
    site = crawled(
        {
            "/": page("/a", "/gone", title="Home", body=head.format("/", "/de/")),
            "/a": page("/", title="A", body=head.format("/lost", "/gone")),
            "/de/": page(),
        }
    )
    findings, _ = audit(scripts, "--only", "faults", status=1)
    assert {f["url"]: f["sources"] for f in findings} == {"/lost": ["/a"], "/gone": ["/", "/a"]}
    assert sorted(site.paths) == ["/", "/a", "/de/", "/gone", "/lost"]
    assert "/de/" not in scripts.pages()


def test_a_sitemap_or_a_stub_that_leads_to_nothing_is_named(scripts):
    listed = [f"<url><loc>https://a.test/{name}</loc></url>" for name in ("", "lost.html")]
    files = {
        "index.html": [],
        "sitemap.xml": "<urlset>\n{}\n{}\n</urlset>".format(*listed),
        "old.html": '\n<meta http-equiv=refresh content="0; url=gone.html">',
        "fine.html": '<meta http-equiv=refresh content="0; url=index.html">',
    }
    site = built(scripts.folder / "site", files), "--base-url", "https://a.test", "--db", "kept"
    findings, _ = audit(scripts, *site, "--only", "faults", status=1)
    assert [(f["url"], f["sources"], f["places"]) for f in findings] == [
        ("/gone.html", ["/old.html"], ["site/old.html:2"]),
        ("/lost.html", ["/sitemap.xml"], ["site/sitemap.xml:3"]),
    ]
    built(site[0], {"sitemap.xml": f"<urlset>{listed[0]}</urlset>", "old.html": files["fine.html"]})
    audit(scripts, *site, status=0)


def test_a_start_url_that_redirects_to_nothing_is_named(scripts, serve):
    site = serve({"/": page(), "/old": redirect("/gone", 301)})
    (finding,), _ = audit(scripts, site.url(), site.url("/old"), "--only", "faults", status=1)
    assert finding["url"] == "/old"
    assert site.url("/gone") in finding["detail"]


def test_malformed_links_are_faults_and_other_schemes_are_not(scripts, crawled):
    bad = ["https://two words/x", "htp://a.test/", "hhttps://a.test/"]
    fine = ["mailto:a@b.c", "ftp://a.test/", "ssh://a.test", "tel:1", "javascript:x", "sftp://a/"]
    crawled({"/": page(*bad, *fine, body='<img src="htps://a.test/i.png">')})
    findings, _ = audit(scripts, "--only", "faults", status=1)
    assert sorted(urls(findings, "broken-link")) == sorted(bad)
    assert urls(findings, "broken-asset") == ["htps://a.test/i.png"]
    scripts.crawl(crawled({"/": bad}, "--db", "old.sqlite").url(), "--db", "old.sqlite")
    findings, _ = audit(scripts, "--only", "faults", "--baseline", "old.sqlite")
    assert [finding["kind"] for finding in findings] == ["broken-asset"]


def test_a_link_that_lacks_the_sites_prefix(scripts, serve):
    home = page("a.html", "/a.html", "/", "/shop.html", body="<img src=/i.png><img src=/main.png>")
    folder = built(scripts.folder / "site", {"index.html": home, "a.html": [], "i.png": "PNG"})
    findings, _ = audit(scripts, folder, "--base-url", "https://a.test/book/", "--only", "faults")
    assert {each["url"]: each["suggestion"] for each in findings} == {
        "/a.html": "https://a.test/book/a.html",
        "/i.png": "https://a.test/book/i.png",
    }
    site = serve({"/book/": home, "/book/a.html": page(), "/main.png": PNG})
    findings, _ = audit(scripts, site.url("/book/"), "--only", "faults")
    assert sorted(each["url"] for each in findings) == ["/a.html", "/i.png"]
    assert not {"/", "/shop.html"} & set(site.paths)
    site.routes |= {"/a.html": page(), "/i.png": PNG}  # another site on the host has its own
    audit(scripts, site.url("/book/"), status=0)


def test_a_public_sites_link_to_localhost_is_a_note(scripts, crawled):
    body = """<a href="http://localhost:3000/demo">the demo</a><img src="http://127.0.0.1:9/i.png">
              <a href="http://localhost:8000/">http://localhost:8000</a>"""
    folder = built(scripts.folder / "site", {"index.html": page(body=body)})
    findings, _ = audit(scripts, folder, status=0)
    assert sorted(urls(findings, "link-to-localhost")) == ["/demo", "/i.png"]
    crawled({"/": page(body=body)})
    assert urls(audit(scripts)[0], "link-to-localhost") == []


@pytest.mark.skipif(os.name == "nt", reason="symbolic links need a privilege")
def test_an_asset_behind_a_symbolic_link_is_unchecked_unless_it_dangles(scripts):
    html = page(body="<link rel=stylesheet href=out.css><script src=dangling.js></script>")
    built(scripts.folder, {"site/index.html": html, "shared.css": "@import 'unread.css';"})
    (scripts.folder / "site/out.css").symlink_to(scripts.folder / "shared.css")
    (scripts.folder / "site/dangling.js").symlink_to(scripts.folder / "none.js")
    findings, done = audit(scripts, "./site", "--only", "faults", status=1)
    assert [each["url"] for each in findings] == ["/dangling.js"]
    assert "Not checked: 1 asset" in done.stderr


def test_a_malformed_link_keeps_its_spelling_and_place_but_no_password(scripts):
    links = ["htp://a.test/x#part", "https://me:hunter2@two words/#b"]
    findings, done = audit(scripts, built(scripts.folder / "site", {"index.html": links}))
    assert urls(findings, "broken-link") == ["htp://a.test/x#part", "https://two words/#b"]
    assert [each["places"] for each in findings[:2]] == [["site/index.html:1"]] * 2
    assert "hunter2" not in done.stdout


def test_a_sitemap_that_is_named_and_gone_is_a_fault(scripts, serve):
    site = serve({"/": page()})
    audit(scripts, site.url(), status=0)
    site.routes["/robots.txt"] = f"Sitemap: {site.url('/map.xml')}"
    (finding,), _ = audit(scripts, site.url(), "--only", "faults", status=1)
    assert (finding["url"], finding["sources"]) == ("/map.xml", ["/robots.txt"])
