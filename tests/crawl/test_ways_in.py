"""The questions, typed URLs, lists and folders."""

import os
import subprocess
import sys

import pytest

from harness import ROOT, Reply, in_turn, page
from linkgraph.crawl.entries import read_entry


def test_the_questions_through_a_pipe(scripts, serve):
    site = serve({"*": page(*(f"/{n}" for n in range(30)))})
    answers = [
        "\ufeff# my crawl",
        "",
        "25",
        f'  "{site.url()[7:]}" ',
        "ten",
        "-1",
        " 10 ",
        "+2 # more",
        "5",
        "",
    ]
    result = scripts.crawl(input="\r\n".join(answers) + "\r\n99\r\n")
    assert result.stderr.count("Enter web url or enter: ") == 4
    assert result.stderr.count("How many pages:") == 6
    for words in (
        "no crawl here",
        "25 is a number",
        "'ten' is not a number of pages",
        "already holds 12",
    ):
        assert words in result.stderr
    assert len(result.stdout.splitlines()) == len(site.paths) == 12

    assert len(scripts.crawl(input="\n20").stdout.splitlines()) == 8


def test_no_answer_and_no_crawl_is_bad_usage(scripts):
    assert "Type a URL" in scripts.crawl(status=2).stderr
    assert "Name a URL" in scripts.crawl("--pages", 5, status=2).stderr
    assert list(scripts.folder.iterdir()) == []


@pytest.mark.parametrize(
    ("typed", "url"),
    [
        ("Example.com", "https://example.com/"),
        (" 'www.example.com/a b?c#d' ", "https://www.example.com/a%20b?c"),
        ("“HTTP://example.com”", "http://example.com/"),
        ("//example.com/x", "https://example.com/x"),
        ("localhost:8000", "http://localhost:8000/"),
        ("192.168.1.5/docs", "http://192.168.1.5/docs"),
        ("[::1]:80", "http://[::1]/"),
        ("example.com:8443", "https://example.com:8443/"),
    ],
)
def test_urls_as_people_type_them(typed, url):
    assert read_entry(typed).url == url


@pytest.mark.parametrize(
    ("arguments", "words"),
    [
        (["10"], "is a number"),
        (["yes"], "not an http or https URL"),
        (["mailto:me@x.invalid"], "not an http or https URL"),
        (["./missing"], "no folder"),
        (["."], "no HTML files"),
        (["127.0.0.1:9", "--delay", "nan"], "not a number"),
        (["127.0.0.1:9", "--per-host", "0"], "1 or more"),
        (["127.0.0.1:9", "--auth", "me"], "USER:PASSWORD"),
        (["127.0.0.1:9", "--ca-file", "none.pem"], "Cannot read none.pem"),
        (["127.0.0.1:9", "--base-url", "x.invalid"], "one folder"),
        (["--urls", "none.txt"], "Cannot read none.txt"),
    ],
)
def test_bad_usage_names_the_cause_and_makes_no_file(scripts, arguments, words):
    assert words in scripts.crawl(*arguments, status=2).stderr
    assert list(scripts.folder.iterdir()) == []


@pytest.mark.parametrize(
    ("encoding", "newline"), [("utf-8", "\n"), ("utf-8-sig", "\r\n"), ("utf-16", "\r")]
)
def test_lists_as_people_save_them(scripts, serve, encoding, newline):
    site = serve({"*": page("é", "skip", "kept")})
    urls = [f' "{site.url("/a/")}"\t', "", "# a comment", f"{site.url('/b/#top')[7:]}  # another"]
    (scripts.folder / "urls.txt").write_text("\n".join(urls), encoding, newline=newline)
    (scripts.folder / "not.txt").write_text(" 'é' \n\n#kept\nskip\n", encoding, newline=newline)
    scripts.crawl("--urls", "urls.txt", "--exclude-file", "not.txt")
    assert sorted(site.paths) == ["/a/", "/a/kept", "/b/", "/b/kept"]


def test_a_bad_line_in_a_list_is_named(scripts):
    (scripts.folder / "urls.txt").write_text("127.0.0.1:9\n\nurl\n")
    assert "urls.txt, line 3" in scripts.crawl("--urls", "urls.txt", status=2).stderr


def test_a_start_with_scripts_and_no_links_may_need_javascript(scripts, serve):
    site = serve({"/app/": '<div id=app></div><script src="app.js"></script>', "/plain/": page()})
    assert "JavaScript" in scripts.crawl(site.url("/app/")).stderr
    assert "JavaScript" not in scripts.crawl(site.url("/plain/")).stderr


def write_site(folder, files):
    for name, text in files.items():
        (folder / name).parent.mkdir(parents=True, exist_ok=True)
        (folder / name).write_text(text, "utf-8")


def test_a_folder_is_read_as_a_server_would(scripts):
    write_site(
        scripts.folder / "My Site",
        {
            "index.html": page(
                "/guide", "a b/é.html?x=1", "logo.png", "missing.html", "empty/", "x" * 300
            ),
            "guide/index.html": page("../", "/%2e%2e/secret.html", "/..%2Fsecret.html", "/%00"),
            "a b/é.html": page(),
            "100%#.HTM": page(title="Orphan"),
            "logo.png": "<p>",
            "empty/.keep": "",
            "../secret.html": page(title="Secret"),
        },
    )
    if os.name == "posix":
        (scripts.folder / "My Site/way-out.html").symlink_to("../secret.html")
        (scripts.folder / "My Site/up").symlink_to("..")
    scripts.crawl("My Site")
    assert scripts.sql("SELECT url FROM Webs") == [("http://my-site.localhost/",)]
    by_state = {}
    for path, state in scripts.pages().items():
        by_state.setdefault(state, set()).add(path)
    assert by_state == {
        "fetched": {
            "/",
            "/guide/",
            "/a%20b/%C3%A9.html",
            "/100%25%23.HTM",
        },
        "redirect": {"/index.html", "/guide", "/guide/index.html", "/a%20b/%C3%A9.html?x=1"},
        "file": {"/logo.png"},
        "error": {
            "/missing.html",
            "/empty/",
            "/secret.html",
            "/..%2Fsecret.html",
            "/%00",
            "/" + "x" * 300,
        },
    }


def test_a_folder_with_a_base_url_makes_no_request_and_can_be_refreshed(scripts, serve):
    live = serve({"*": page()})
    site = scripts.folder / "site"
    write_site(
        site,
        {
            "index.html": page("/docs/a.html", live.url("/docs/b.html"), "/blog/"),
            "a.html": "",
            "b.html": "",
        },
    )
    scripts.crawl("./site", "--base-url", live.url("/docs"), "--pages", 1)
    scripts.crawl("--quiet")
    assert scripts.links() == {
        ("/docs/index.html", "/docs/a.html"),
        ("/docs/index.html", "/docs/b.html"),
    }
    (site / "b.html").unlink()
    write_site(site, {"c.html": page()})
    assert "1 new, 1 gone" in scripts.crawl("--refresh").stderr
    assert live.requests == []


@pytest.mark.parametrize("script", ["spider", "sprank", "spdump", "spjson"])
def test_a_script_without_its_dependencies_says_how_to_install_them(scripts, serve, script):
    scripts.crawl(serve({"/": page()}).url())
    bare = [sys.executable, "-S", ROOT / f"{script}.py", "--db", "spider.sqlite"]
    result = subprocess.run(bare, cwd=scripts.folder, capture_output=True, text=True)
    assert result.returncode == 1
    assert "pip install ." in result.stderr
    assert "Traceback" not in result.stderr


@pytest.mark.skipif(os.name != "posix", reason="needs a pseudo-terminal")
def test_a_terminal_gets_the_questions_a_bar_and_a_short_dump(scripts, serve):
    site = serve({"*": page(*(f"/{n}" for n in range(60)))})
    shown = scripts.in_terminal("spider", typed=f"{site.url()}\n3\n\n")
    assert "How many pages:" in shown
    assert f"1 {site.url()}" in shown
    shown = scripts.in_terminal("spider", "--delay", 0.1, "--pages", "+25")
    assert "Crawling" in shown
    assert "/s, " in shown
    shown = scripts.in_terminal("spdump")
    assert shown.count("None, 1.0") == 50
    assert "first 50 of 60" in shown
    assert len(scripts.run("spdump").stdout.splitlines()) == 60


def test_a_folder_never_turns_to_the_live_site(scripts, serve):
    live = serve({"*": page()})
    away = f'<meta http-equiv=refresh content="0; url={live.url("/en/")}">'
    write_site(
        scripts.folder / "site", {"index.html": away, "a.html": page("b.html"), "b.html": ""}
    )
    scripts.crawl("site", "--base-url", live.url("/docs/"), "--pages", 1)
    assert scripts.sql("SELECT url FROM Webs") == [(live.url("/docs/"),)]
    (scripts.folder / "site").rename(scripts.folder / "elsewhere")
    assert "is missing" in scripts.crawl("--quiet", status=1).stderr
    assert "error" not in scripts.pages().values()
    assert live.requests == []


@pytest.mark.skipif(sys.platform != "linux", reason="other systems allow no such name")
def test_a_folder_whose_name_is_not_utf_8(scripts):
    name = os.fsdecode(b"caf\xe9")
    write_site(scripts.folder / name, {"index.html": page()})
    assert "not UTF-8" in scripts.crawl(name, status=2).stderr


def test_the_next_answer_tries_a_host_afresh(scripts, serve):
    site = serve({"/robots.txt": in_turn(*[Reply(status=503)] * 3, ""), "/": page()})
    assert "503" in scripts.crawl(input=f"{site.url()}\n1\n1\n").stderr
    assert scripts.pages() == {"/": "fetched"}


def test_piped_output_is_utf_8_whatever_the_locale(scripts, serve):
    site = serve({"/": page(title="Текст")})
    scripts.crawl(site.url())
    windows = {"PYTHONIOENCODING": "cp1252"}
    assert "Текст" in scripts.run("spquery", "select", "title", env=windows).stdout
    assert "Страница" in scripts.run("spquery", "page", "Страница", env=windows, status=None).stderr
