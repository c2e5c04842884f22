"""spaudit.py as a site's gate: one command, where to edit, and the formats that CI reads."""

import re
import signal
from urllib.parse import unquote
from xml.etree import ElementTree

import pytest
from auditing import audit, built, urls
from bs4 import BeautifulSoup
from hypothesis import given
from hypothesis import strategies as st
from markdown_it import MarkdownIt

import linkgraph
from harness import Reply, page, reset, wait_until
from linkgraph.analysis.audit.suggestions import Targets

SITE = {
    "index.html": page("guide/install.html", body="<link rel=stylesheet href=s.css>", title="Home"),
    "guide/install.html": page("../index.html", body="<h1 id=first-steps>Install</h1>"),
    "s.css": "p { background: url(img/logo.png) }",
    "img/logo.png": "PNG",
}


def test_one_command_leaves_nothing_behind(scripts, monkeypatch):
    built(scripts.folder / "site", SITE)
    (temporary := scripts.folder / "temporary").mkdir()
    monkeypatch.setenv("TMPDIR", str(temporary))
    with scripts.start("spaudit", "./site") as process:
        assert process.stderr.read().endswith("No faults found in 2 pages.\n")
    assert process.returncode == 0
    assert sorted(path.name for path in scripts.folder.iterdir()) == ["site", "temporary"]
    assert list(temporary.iterdir()) == []


def test_a_kill_leaves_nothing_behind_and_is_no_pass(scripts, serve, monkeypatch):
    site = serve({"/": page("/slow"), "/slow": lambda handler: None})
    monkeypatch.setenv("TMPDIR", str(scripts.folder))
    with scripts.start("spaudit", site.url()) as process:
        wait_until(lambda: "/slow" in site.paths)
        process.send_signal(signal.SIGTERM)
        process.communicate()
    assert process.returncode == 130
    assert list(scripts.folder.iterdir()) == []


def test_a_named_database_is_kept_and_never_audited_stale(scripts, serve):
    site = serve({"/": page("/a", title="Home"), "/a": page("/")})
    audit(scripts, site.url(), "--db", "spider.sqlite", status=0)
    del site.routes["/a"]
    audit(scripts, status=0)
    audit(scripts, site.url(), "--db", "spider.sqlite", status=1)
    site.routes = {"/robots.txt": Reply(status=501)}
    done = scripts.run(
        "spaudit", site.url(), "--db", "spider.sqlite", "--fail-on", "orphan", status=1
    )
    assert "There is no audit" in done.stderr


def test_a_crawl_that_could_not_be_finished_fails(scripts, serve):
    site = serve({"/": page("/a"), "/a": page("/b"), "/b": lambda handler: None})
    assert "unfinished" in audit(scripts, site.url(), "--time-limit", 1, status=1)[1].stderr
    audit(scripts, site.url(), "--pages", 2, status=0)
    audit(scripts, serve({"/robots.txt": reset}).url(), "--retries", 0, status=1)


@pytest.mark.parametrize("mistake", [["--only", "x"], ["--baseline", "none"], ["--per-host", 0]])
def test_a_mistake_is_refused_before_the_crawl(scripts, serve, mistake):
    site = serve({})
    assert scripts.run("spaudit", site.url(), *mistake, status=None).returncode
    assert site.requests == []


def test_the_baseline_is_never_crawled_into(scripts, coffee):
    folder, before = built(scripts.folder / "site", SITE), scripts.db.read_bytes()
    scripts.run("spaudit", folder, "--db", scripts.db, "--baseline", "spider.sqlite", status=2)
    assert scripts.db.read_bytes() == before


def test_a_crawls_option_is_not_dropped_in_silence(scripts, coffee):
    assert "needs a site" in scripts.run("spaudit", "--exclude", "x", status=2).stderr


@pytest.mark.parametrize("inside", ["", "Loading…", "<noscript>Please turn on scripts</noscript>"])
def test_an_empty_shell_fails_and_names_render(scripts, inside):
    html = f"<title>App</title><div id=app>{inside}</div><script src=app.js></script>"
    folder = built(scripts.folder / "site", {"index.html": html, "app.js": ""})
    done = scripts.run("spaudit", folder, "--baseline", folder, status=1)
    assert "--render" in done.stderr
    assert "No new faults" not in done.stderr


def test_a_page_of_text_passes_and_a_shell_further_in_is_said(scripts, crawled):
    text = page(body=f"<p>{'Words of its own. ' * 5}<script>track()</script>")
    site = crawled({"/": text, "/app": "<script src=/a.js></script>", "/a.js": ""})
    audit(scripts, status=0)
    site.routes["/"] = page("/app")
    scripts.crawl("--refresh")
    assert "nothing on 1 page" in audit(scripts, status=0)[1].stderr


def test_a_folder_is_a_baseline(scripts):
    old = SITE | {"old.html": ["gone.html"]}
    built(scripts.folder / "old", old)
    built(scripts.folder / "new", old)
    audit(scripts, "./new", "--baseline", "old", status=0)
    (scripts.folder / "new/img/logo.png").unlink()
    (finding,), _ = audit(scripts, "./new", "--baseline", "old", status=1)
    assert (finding["kind"], finding["places"]) == ("broken-asset", ["new/s.css:1"])
    from_python = linkgraph.audit(
        scripts.folder / "new", baseline=scripts.folder / "old", retries=0
    )
    assert [each.kind for each in from_python.findings] == [linkgraph.Kind.BROKEN_ASSET]


def test_a_site_built_for_a_path_is_audited_there(scripts):
    home = page(
        "/book/a.html", "/book/b.html", "/book/s.css", "/", body="<img src=/book/img/logo.png>"
    )
    folder = built(scripts.folder / "site", SITE | {"index.html": home, "a.html": ["/book/"]})
    assert urls(audit(scripts, folder)[0], "broken-link") == ["/book/b.html"]
    built(folder, {"index.html": home + page("/a.html")})
    assert sorted(urls(audit(scripts, folder)[0], "broken-link")) == ["/a.html", "/book/b.html"]
    built(folder, {"index.html": SITE["index.html"] + page("/docs/guide/install.html")})
    assert "/docs/guide/install.html" in urls(audit(scripts, folder)[0], "broken-link")


def test_each_link_has_its_file_and_line_and_a_likely_target(scripts):
    lines = [
        "<!doctype html><title>Home</title><link rel=stylesheet href=s.css>",
        "<a href=guide/install.html#First_Steps>a</a> <a href=guide/install.html#first-steps>",
        "<a href=guide/instal.html>b</a> <a href=install.md>c</a>",
        "<style>",
        "p { background: url(img/Logo.png) }</style>",
        "<a href=guide/instal.html#x>d</a> <a href=guide/removal.html>e</a>",
    ]
    folder = built(scripts.folder / "site", SITE | {"index.html": "\r\n".join(lines)})
    findings, _ = audit(scripts, folder, "--base-url", "https://a.test", "--only", "faults")
    found = {
        each["url"]: (
            [int(place.removeprefix("site/index.html:")) for place in each["places"]],
            meant,
        )
        for each in findings
        for meant in [each["suggestion"] and each["suggestion"].removeprefix("https://a.test")]
    }
    assert found == {
        "/guide/install.html#First_Steps": ([2], "/guide/install.html#first-steps"),
        "/guide/instal.html": ([3, 6], "/guide/install.html"),
        "/install.md": ([3], "/guide/install.html"),
        "/img/Logo.png": ([5], "/img/logo.png"),
        "/guide/removal.html": ([6], None),
    }
    assert (
        "places: site/index.html:3, site/index.html:6"
        in scripts.run("spaudit", folder, status=1).stdout
    )


@given(st.text("abcdefgh", min_size=6, max_size=20), st.data())
def test_one_slip_is_undone_among_many_names_and_a_number_is_no_slip(name, data):
    at = data.draw(st.integers(0, len(name) - 1))
    typed = name[:at] + data.draw(st.sampled_from(["z", "z" + name[at], ""])) + name[at + 1 :]
    targets = Targets(f"http://a/docs/{each}.html" for each in [name, *map(str, range(200))])
    assert targets.closest(f"http://a/docs/{typed}.html") == f"http://a/docs/{name}.html"
    assert Targets([f"http://a/{name}-12"]).closest(f"http://a/{name}-13") is None
    assert Targets(["http://a/a.png"]).closest("http://a/b.png") is None


# It reaches each format as an anchor's name, in a finding's detail.
HOSTILE = "`` <b>x</b> [a](//b) @me &amp; ]]> %0A::warning::x, \x1b[2J\n::stop-commands::z \uffff"


@pytest.fixture
def report(scripts):
    fragment = "".join(f"%{byte:02X}" for byte in HOSTILE.encode())
    built(scripts.folder / "a,b", {"index.html": page(f"#{fragment}"), "lone.html": ["index.html"]})
    return lambda form: scripts.run("spaudit", "./a,b", "--format", form, status=1).stdout


def test_github_annotations(report):
    commands = [
        re.fullmatch(r"::(\w+) (.*?)::(.*)", line) for line in report("github").splitlines()
    ]
    assert [command[1] for command in commands] == ["error", "notice", "notice"]
    properties = dict(each.split("=") for each in commands[0][2].split(","))
    assert properties == {"file": "a%2Cb/index.html", "line": "1", "title": "broken-anchor"}
    assert "]]> %0A::warning::x, \\x1b[2J\\n::stop" in unquote(commands[0][3])


def test_markdown(report):
    soup = BeautifulSoup(MarkdownIt().render(report("markdown")), "html.parser")
    assert {tag.name for tag in soup.find_all()} == {"h2", "h3", "pre", "code", "ul", "li"}
    url, detail, place = (each.text for each in soup.select_one("li").select("code"))
    assert "`` <b>x</b> [a](//b) @me &amp;" in detail
    assert (url.partition("#")[0], place) == ("http://a-b.localhost/index.html", "a,b/index.html:1")


def test_junit(report):
    suite = ElementTree.fromstring(report("junit")).find("testsuite")
    assert (suite.get("failures"), suite.get("skipped")) == ("1", "2")
    assert int(suite.get("tests")) == len(suite.findall("testcase"))
    failure = suite.find("*/failure")
    assert "<b>x</b> [a](//b) @me &amp; ]]>" in failure.get("message")
    assert failure.text.endswith("a,b/index.html:1")


@pytest.mark.parametrize(("form", "mark"), [("github", "::error "), ("junit", "<failure ")])
def test_a_report_shows_that_nothing_was_seen(scripts, form, mark):
    folder = built(scripts.folder / "site", {"index.html": "<script>run()</script>"})
    assert mark in scripts.run("spaudit", folder, "--format", form, status=1).stdout


def test_a_page_that_a_refresh_keeps_after_a_failure_is_a_fault(scripts, serve):
    routes = {f"/{n}": page("/", title=n) for n in range(4)}
    site = serve(routes | {"/": page(*routes, title="Home")})
    command = site.url(), "--db", "spider.sqlite", "--retries", 0
    audit(scripts, *command, status=0)
    site.routes["/1"] = Reply(status=500)
    assert urls(audit(scripts, *command, status=1)[0], "broken-link") == ["/1"]
    assert scripts.pages()["/1"] == "fetched"
    site.routes |= routes
    audit(scripts, *command, status=0)


def test_assets_that_the_time_limit_left_are_no_pass(scripts, serve):
    site = serve({"/": page(body="<img src=/slow.png>"), "/slow.png": lambda handler: None})
    _, done = audit(scripts, site.url(), "--time-limit", 1.5, status=1)
    assert "unfinished (assets still to check)" in done.stderr
    audit(scripts, site.url(), "--exclude", "slow", status=0)


@pytest.mark.parametrize(
    "html",
    [
        "",
        f"<a href=#m>Skip</a><p id=m>Loading…<footer>{'©' * 99}</footer><script></script>",
    ],
)
def test_a_start_page_with_nothing_on_it_is_no_pass(scripts, html):
    folder = built(scripts.folder / "site", {"index.html": html})
    assert "nothing to pass" in audit(scripts, folder, status=1)[1].stderr
