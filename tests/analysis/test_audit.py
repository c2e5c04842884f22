"""spaudit.py on small real sites."""

import csv
import io
import shutil
import subprocess

import pytest
from asking import ask
from auditing import audit, built, titled, urls

from harness import Reply, Site, page, path_of, redirect, reset
from in_process import QuickScripts


def test_a_sound_site_is_clean(scripts, crawled):
    crawled({"/": ["/a"], "/a": ["/"]})
    findings, done = audit(scripts, status=0)
    assert findings == []
    assert done.stderr == "No faults found in 2 pages.\n"
    assert scripts.run("spaudit").stdout == ""


def test_a_broken_link_is_one_finding_with_every_source_and_its_text(scripts, crawled):
    crawled(
        {
            "/": page("/a", "/b", title="Home", body='<a href="/gone">Old  news</a>'),
            "/a": page("/", title="A", body='<a href="/moved"><img alt="A picture"></a>'),
            "/b": page("/", title="B", body='<a href="/gone#part">Old news</a>'),
            "/moved": redirect("/gone"),
        }
    )
    (finding,), done = audit(scripts, status=1)
    assert (finding["kind"], finding["url"]) == ("broken-link", "/gone")
    assert finding["sources"] == ["/", "/a", "/b"]
    assert finding["anchor_text"] == ["Old news", "A picture"]
    assert "404" in finding["detail"]
    assert "/moved" in finding["detail"]
    assert "1 fault in 3 pages" in done.stderr


def test_faults_lead_and_go_by_rank_whether_or_not_ranks_are_stored(scripts, crawled):
    routes = {f"/{n}": ["/hub"] for n in range(5)}
    routes |= {"/": [*routes, "/leaf", "/end"], "/leaf": ["/a-minor"], "/hub": ["/z-major", "/end"]}
    crawled(routes | {"/end": []})
    findings, _ = audit(scripts)
    assert [finding["url"] for finding in findings] == ["/z-major", "/a-minor", "/end"]
    assert set(scripts.pages("new_rank").values()) == {1.0}
    scripts.run("sprank", "--iterations", 1)
    assert audit(scripts)[0] == findings
    scripts.run("sprank", "--from", "/leaf")
    assert urls(audit(scripts)[0], "broken-link") == ["/a-minor", "/z-major"]


def test_errors_are_told_apart(scripts, crawled):
    routes = {f"/{status}": Reply(status=status) for status in (401, 403, 404, 410, 429, 500)}
    routes |= {"/reset": reset, "/loop": redirect("/back")}
    routes["/huge"] = Reply(headers={"Content-Length": 1 << 30})
    crawled(routes | {"/": list(routes), "/back": redirect("/loop")})
    findings, done = audit(scripts, status=1)
    assert sorted(urls(findings, "broken-link")) == ["/404", "/410", "/500", "/reset"]
    assert sorted(urls(findings, "refused")) == ["/401", "/403", "/429"]
    assert urls(findings, "redirect-loop") == ["/loop"]
    assert urls(findings, "unreachable") == ["/huge"]
    assert sorted(f["url"] for f in findings if "may pass" in f["detail"]) == ["/500", "/reset"]
    assert "--retry-errors" in done.stderr


def test_a_refusal_is_no_fault(scripts, crawled):
    crawled({"/": ["/members"], "/members": Reply(status=403)})
    assert urls(audit(scripts, status=0)[0], "refused") == ["/members"]


def test_a_failed_start_url_is_a_fault(scripts, serve):
    scripts.crawl(serve({}).url("/missing"), status=1)
    findings, _ = audit(scripts, status=1)
    assert urls(findings, "broken-link") == ["/missing"]


def test_a_removed_page_that_nothing_links_to_is_no_fault(scripts, crawled):
    site = crawled({"/": ["/a", "/gone"], "/a": ["/"]})
    site.routes["/"] = page("/a")
    scripts.crawl("--refresh")
    assert scripts.pages()["/gone"] == "error"
    assert audit(scripts, status=0)[0] == []


TARGETS = """<meta charset="utf-8"><h1 id="Intro">x</h1><a name="old">x</a><input name="field">
<p id="café">x<p id="a b">x<p id="50%">x<p id="%41x">x<p id="&lt;init&gt;()">x<p id="%C3%BC">x
<svg><g id="drawn"/><a name="svg-name"/></svg><template><p id="unseen"></template>
<!-- <p id="comment"> --><textarea><p id="typed"></textarea>"""
FOUND = ["Intro", "old", "café", "caf%C3%A9", "a b", "a%20b", "50%", "50%25", "%41x", "<init>()"]
FOUND += ["ü", "drawn", "In\ntro", "Intro ", "%49ntro", "Intro:~:text=x"]
HARMLESS = ["", "top", "TOP", "%74op", ":~:text=some%20words", "!/route", "/route/2"]
MISSING = ["intro", "field", "svg-name", "unseen", "comment", "typed", "Ax", "a+b", "tab=2", "%FF"]


def test_fragments_are_judged_as_a_browser_does(scripts, crawled):
    crawled({"/": [f"/t#{name}" for name in FOUND + HARMLESS + MISSING], "/t": TARGETS})
    findings, _ = audit(scripts, status=1)
    assert sorted(urls(findings, "broken-anchor")) == sorted(f"/t#{name}" for name in MISSING)


def test_only_an_anchors_own_links_are_its_sources(scripts, crawled):
    crawled(
        {
            "/": page("/t#fine", "/a", title="Home"),
            "/a": page("/t", title="A", body='<a href="/t#né">One</a><a href="t#n%C3%A9">Two</a>'),
            "/t": page("/", title="T", body='<p id="fine">'),
        }
    )
    (finding,), _ = audit(scripts)
    assert (finding["url"], finding["sources"]) == ("/t#n%C3%A9", ["/a"])
    assert finding["anchor_text"] == ["One", "Two"]


def test_fragments_follow_redirects_aliases_and_base(scripts, crawled):
    target = page("/", body='<p id="here">')
    names = ("/old", "/d/index.html", "/refresh", "/scripted")
    crawled(
        {
            "/": [*(f"{name}#{part}" for name in names for part in ("here", name[1])), "/d/", "/b"],
            "/old": redirect("/d/", 301),
            "/d/": target,
            "/d/index.html": target,
            "/refresh": '<meta http-equiv="refresh" content="0; url=/d/">',
            "/scripted": '<meta http-equiv="refresh" content="0; url=/d/"><script>go()</script>',
            "/b": page("#here", "#own", body='<base href="/d/"><p id="own">'),
        }
    )
    findings, _ = audit(scripts)
    assert sorted(urls(findings, "broken-anchor")) == [
        "/d/#d",
        "/d/#o",
        "/d/#own",
        "/d/#s",
        "/refresh#here",
        "/refresh#r",
    ]
    assert sorted(urls(findings, "link-to-redirect")) == ["/old", "/refresh", "/scripted"]
    meant = {each["url"]: each["suggestion"] for each in findings}
    assert (path_of(meant["/refresh#here"]), meant["/refresh#r"]) == ("/d/#here", None)


def test_fragments_that_cannot_be_judged_raise_no_alarm(scripts, crawled):
    routes = {
        "/a.pdf": Reply("%PDF", headers={"Content-Type": "application/pdf"}),
        "/private": page(),
        "/inline": "<div></div><script>fill()</script>",
        "/app": '<div id="root"></div><noscript>Sorry</noscript><script src="a.js"></script>',
    }
    crawled(
        routes
        | {
            "/": [*(f"{path}#x" for path in routes), "/tabs#tab=2", "/tabs#x", "/gone#x"],
            "/tabs": '<p>Text<script src="a.js"></script>',
            "/robots.txt": Reply("User-agent: *\nDisallow: /private"),
        }
    )
    findings, done = audit(scripts)
    assert urls(findings, "broken-anchor") == ["/tabs#x"]
    assert "1 URL blocked by robots.txt" in done.stderr


def test_a_templates_broken_skip_link_is_one_finding(scripts, crawled):
    crawled({path: ["#main", "/", "/a", "/b"] for path in ("/", "/a", "/b")})
    (finding,), _ = audit(scripts, status=1)
    assert (finding["url"], finding["also"]) == ("/#main", ["/a#main", "/b#main"])
    assert finding["sources"] == ["/", "/a", "/b"]


def test_redirect_notes(scripts, crawled):
    crawled(
        {
            "/": ["/once", "/twice", "/out"],
            "/once": redirect("/a", 301),
            "/twice": redirect("/between", 302),
            "/between": redirect("/a", 301),
            "/out": redirect("http://elsewhere.invalid/"),
            "/a": ["/"],
        }
    )
    findings, _ = audit(scripts, "--ignore", "temporary-redirect", status=0)
    assert {f["url"]: (f["kind"], f["sources"], f["anchor_text"]) for f in findings} == {
        "/once": ("link-to-redirect", ["/"], ["link"]),
        "/out": ("link-to-redirect", ["/"], ["link"]),
        "/twice": ("redirect-chain", ["/"], ["link"]),
    }


def test_orphans_deep_pages_and_dead_ends(scripts, tmp_path):
    links = {"index": ["1", "end", "skips"], "end": [], "skips": ["excluded"]}
    links |= {str(n): [str(n + 1)] for n in range(1, 5)} | {"5": ["index"]}
    links |= {"orphan": ["behind"], "behind": ["index"]}
    (tmp_path / "site").mkdir()
    for name, targets in links.items():
        html = page(*(f"{target}.html" for target in targets), title=name)
        (tmp_path / "site" / f"{name}.html").write_text(html)
    scripts.crawl("./site", "--exclude", "excluded")
    findings, _ = audit(scripts, status=0)
    assert {finding["kind"]: finding["url"] for finding in findings} == {
        "orphan": "/orphan.html",
        "cut-off": "/behind.html",
        "deep-page": "/5.html",
        "dead-end": "/end.html",
    }
    assert len(findings) == 4
    assert sorted(urls(audit(scripts, "--max-depth", 3)[0], "deep-page")) == ["/4.html", "/5.html"]


def test_duplicates_are_grouped_unless_a_canonical_settles_them(scripts, crawled):
    routes = dict.fromkeys(("/copy1", "/copy2", "/copy3"), page("/", title="Copy"))
    routes |= {path: page("/", title="Same", body=path) for path in ("/t1", "/t2")}
    settled = page("/", title="Shop", body='<link rel="canonical" href="/shop">')
    routes |= {"/shop": settled, "/shop?sort=up": settled}
    crawled(routes | {"/": list(routes)})
    findings, _ = audit(scripts, status=0)
    assert [(finding["kind"], finding["url"], finding["also"]) for finding in findings] == [
        ("duplicate-page", "/copy1", ["/copy2", "/copy3"]),
        ("duplicate-title", "/t1", ["/t2"]),
    ]


def test_noindex_and_canonical_are_noted_whatever_the_rank(scripts, crawled):
    popular = ["/meta", "/header", "/canonical", "/own"]
    noindex = '<meta name="robots" content="NoIndex">'
    routes = {f"/{n}": popular for n in range(4)}
    routes["/minor"] = page(*popular, title="Minor", body=noindex)
    crawled(
        routes
        | {
            "/": list(routes),
            "/meta": page(*popular, title="1", body=noindex),
            "/header": Reply(page(*popular, title="2"), headers={"X-Robots-Tag": "noindex"}),
            "/canonical": page(*popular, title="3", body='<link rel="Canonical" href="/0">'),
            "/own": page(*popular, title="4", body='<link rel="canonical" href="own#top">'),
        }
    )
    findings, _ = audit(scripts, status=0)
    assert sorted(urls(findings, "noindex")) == ["/header", "/meta", "/minor"]
    assert urls(findings, "canonical-elsewhere") == ["/canonical"]


def test_canonicals_that_name_the_live_host_are_one_note(scripts, crawled):
    paths = ("/", "/a", "/b")
    link = '<link rel="canonical" href="https://live.invalid{}">'
    crawled({path: page(*paths, title=path, body=link.format(path)) for path in paths})
    (finding,), _ = audit(scripts)
    assert (finding["kind"], finding["also"]) == ("canonical-elsewhere", ["/a", "/b"])


def test_an_unfinished_crawl_is_never_called_clean(scripts, crawled):
    crawled({"/": ["/a#x"], "/a": ["/gone"]}, "--pages", 1)
    findings, done = audit(scripts, status=0)
    assert findings == []
    assert "fetched so far" in done.stderr
    assert "unfinished (1 URL still queued)" in done.stderr
    audit(scripts, "--fail-on", "faults,unfinished", status=1)


def test_a_crawl_that_fetched_nothing_does_not_pass(scripts, serve):
    site = serve({"/robots.txt": Reply("User-agent: *\nDisallow: /")})
    scripts.crawl(site.url(), status=1)
    assert "No faults" not in scripts.run("spaudit", status=1).stderr


def test_an_orphan_on_an_unfinished_crawl_says_so(scripts, serve):
    site = serve(titled({"/": ["/a"], "/a": ["/b"], "/b": ["/"], "/lone": ["/"]}))
    site.routes["/sitemap.xml"] = f"<urlset><url><loc>{site.url('/lone')}</loc></url></urlset>"
    scripts.crawl(site.url(), "--sitemap")
    assert "unfinished" not in audit(scripts, "--only", "orphan")[0][0]["detail"]
    site.routes["/b"] = page("/more", title="b")
    scripts.crawl("--refresh", "--pages", 4)
    (finding,), _ = audit(scripts, "--only", "orphan")
    assert finding["url"] == "/lone"
    assert "unfinished" in finding["detail"]


def test_without_html_the_graph_is_still_audited(scripts, crawled):
    crawled({"/": ["/gone", "#missing"]}, "--no-html")
    findings, done = audit(scripts, status=1)
    assert [(f["kind"], f["sources"]) for f in findings] == [("broken-link", ["/"])]
    assert "--no-html" in done.stderr


@pytest.fixture(scope="module")
def faulty_file(tmp_path_factory):
    site = Site(titled({"/": ["/gone", "/café/gone", "#missing", "/end"], "/end": []}))
    scripts = QuickScripts(tmp_path_factory.mktemp("faulty"))
    scripts.crawl(site.url())
    site.stop()
    return scripts.db


@pytest.fixture
def faulty(scripts, faulty_file):
    shutil.copy(faulty_file, scripts.db)


@pytest.mark.parametrize(
    ("arguments", "count", "status"),
    [
        (["--fail-on", "none"], 4, 0),
        (["--fail-on", "redirect-loop"], 4, 0),
        (["--fail-on", "orphan", "--fail-on", " Dead_End, deep-page"], 4, 1),
        (["--ignore", "broken-link,broken-anchor"], 1, 0),
        (["--ignore", "gone", "--ignore", "#miss"], 1, 0),
        (["--ignore", "/café/*ne"], 3, 1),
        (["--only", "notes"], 1, 0),
        (["--limit", "1"], 3, 1),
    ],
)
def test_options_choose_what_is_listed_and_what_fails(scripts, faulty, arguments, count, status):
    assert len(audit(scripts, *arguments, status=status)[0]) == count


def test_an_ignore_file_as_people_save_it(scripts, faulty):
    text = '\ufeff# known\r\n\r\n "/gone"  # for now\r\nBroken-Anchor\r\n'
    (scripts.folder / "ignore.txt").write_bytes(text.encode())
    findings, done = audit(scripts, "--ignore-file", "ignore.txt", status=0)
    assert [finding["kind"] for finding in findings] == ["dead-end"]
    assert "not looked for: broken-anchor" in done.stderr


@pytest.mark.parametrize(
    "arguments", [["--fail-on", "broken"], ["--fail-on", ""], ["--only", "x"], ["--ignore", " "]]
)
def test_a_mistyped_option_is_refused(scripts, faulty, arguments):
    assert scripts.run("spaudit", *arguments, status=2).stdout == ""


def test_a_closed_pipe_keeps_the_exit_status(scripts, crawled):
    crawled({"/": [f"/{'x' * 900}{n}" for n in range(100)]})
    with scripts.start("spaudit", stdin=subprocess.DEVNULL) as process:
        process.stdout.close()
        assert process.stderr.read() == ""
    assert process.returncode == 1


def test_a_sites_text_stays_text(scripts, crawled):
    crawled({"/": page(body='<a href="#%1B[2J">=cmd()\x1b[31m</a><a href="/">x</a>')})
    assert "\x1b" not in scripts.run("spaudit", status=1).stdout
    rows = csv.DictReader(io.StringIO(scripts.run("spaudit", "--format", "csv", status=1).stdout))
    assert next(rows)["anchor_text"].startswith("'=cmd()")


def test_a_baseline_lets_old_faults_through_on_another_host(scripts, crawled):
    routes = {path: ["/gone", "#main", "/", "/a#x", "/b"] for path in ("/", "/a", "/b")}
    crawled(routes, "--db", "old.sqlite")
    routes["/b"] = [*routes["/b"], "/new"]
    routes["/new"] = routes["/"]  # a new page from the same faulty template
    site = crawled(routes)
    findings, done = audit(scripts, "--baseline", "old.sqlite", status=0)
    assert findings == []
    assert "No new faults" in done.stderr
    assert "Left out 3 findings" in done.stderr

    site.routes["/new"] = page("/also-gone", "/a#y", title="New")
    scripts.crawl("--refresh")
    findings, _ = audit(scripts, "--baseline", "old.sqlite", status=1)
    assert sorted(finding["url"] for finding in findings) == ["/a#y", "/also-gone"]


def test_the_baseline_and_diff_agree_on_what_is_new(scripts, crawled):
    routes = {path: ["#main", "/", "/a", "/b", "/c"] for path in ("/", "/a", "/b")} | {"/c": ["/"]}
    crawled(routes, "--db", "old.sqlite")
    # An old page gains a link to the anchor that was broken already, and a new page brings one.
    crawled(routes | {"/c": ["#main", "/new"], "/new": routes["/"]})
    findings, _ = audit(scripts, "--baseline", "old.sqlite", status=1)
    assert [(finding["url"], finding["also"]) for finding in findings] == [("/c#main", [])]
    changes = ask(scripts, "diff", "old.sqlite")
    assert [row["url"] for row in changes if row["change"] == "fault-new"] == ["/c#main"]


def test_a_space_before_a_fragment_is_read_as_the_crawl_reads_it(scripts, crawled):
    crawled({"/": ["/b.html", "/b.html #x"], "/b.html": ["/"]})
    (finding,), _ = audit(scripts, status=1)
    assert (finding["url"], finding["anchor_text"]) == ("/b.html%20", ["link"])


def test_a_missing_or_foreign_baseline_is_an_error(scripts, faulty):
    assert (
        "no file old.sqlite" in scripts.run("spaudit", "--baseline", "old.sqlite", status=1).stderr
    )
    (scripts.folder / "old.sqlite").write_text("not a database, but long enough to be tried")
    done = scripts.run("spaudit", "--baseline", "old.sqlite", status=1)
    assert done.stderr.startswith("old.sqlite is not a SQLite database")


@pytest.mark.parametrize(
    ("path", "canonical", "is_elsewhere"),
    [
        ("/a/", "/a/index.html", False),
        ("/a/", "/a/index.htm", False),
        ("/re", "/reindex.html", True),
    ],
)
def test_a_folder_and_its_index_file_are_one_canonical(
    scripts, crawled, path, canonical, is_elsewhere
):
    link = f'<link rel="canonical" href="{canonical}">'
    crawled({"/": [path], path: page("/", title="Inner", body=link)})
    assert urls(audit(scripts)[0], "canonical-elsewhere") == [path] * is_elsewhere


def test_line_ranges_and_cloudflares_addresses_raise_no_alarm(scripts, crawled):
    lines = "<pre><a id=12>12</a><a id=L7>7</a></pre>"
    links = ["/src#12-40", "/src#L7-L9", "/src#99-100", "/plain#12-40"]
    routes = {"/src": f"{lines}<script>mark()</script>", "/plain": lines}
    crawled(routes | {"/": [*links, "/cdn-cgi/l/email-protection#a1b2"]})
    findings, _ = audit(scripts, "--only", "faults")
    assert sorted(each["url"] for each in findings) == ["/plain#12-40", "/src#99-100"]


def test_a_redirects_own_fragment_replaces_the_links(scripts, crawled):
    site = crawled(
        {
            "/": ["/good#gone", "/bad#here", "/stub"],
            "/good": redirect("/new#here", 301),
            "/bad": redirect("/new#gone", 301),
            "/stub": '<meta http-equiv="refresh" content="0; url=/new#lost">',
            "/new": "<p id=here>",
        }
    )
    findings, _ = audit(scripts, "--only", "faults")
    assert [(each["url"], each["anchor_text"]) for each in findings] == [
        ("/new#gone", ["link"]),
        ("/new#lost", ["link"]),
    ]
    site.routes |= {"/bad": redirect("/new", 301), "/stub": page()}
    scripts.crawl("--refresh")
    audit(scripts, status=0)


def test_a_rule_in_a_folder_has_its_fragment_too(scripts):
    rules = "/good /new#größe\n/bad /new#gone"
    files = {"index.html": ["/good?q#x", "/bad"], "new.html": "<meta charset=utf-8><p id=größe>"}
    findings, _ = audit(scripts, built(scripts.folder / "site", files | {"_redirects": rules}))
    assert urls(findings, "broken-anchor") == ["/new#gone"]


def test_translations_may_share_a_title_and_a_page_needs_one(scripts, crawled):
    link = '<link rel=alternate hreflang=x href="{}">'
    routes = {path: page("/", title="FAQ", body=path) for path in ("/de/faq", "/pt-BR/faq", "/faq")}
    routes |= {f"/{n}": f"<html lang={n}>" + page("/", title="API") for n in ("fr", "it")}
    routes |= {f"/{a}": page("/", title="Go", body=link.format(f"/{b}")) for a, b in ("xy", "yx")}
    routes |= {"/de/hilfe": page("/", title="FAQ", body="Hilfe"), "/bare": page("/", title=" ")}
    crawled(routes | {"/": list(routes)})
    assert [(each["kind"], each["url"], each["also"]) for each in audit(scripts)[0]] == [
        ("duplicate-title", "/de/faq", ["/de/hilfe"]),
        ("no-title", "/bare", []),
    ]
