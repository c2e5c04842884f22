"""Which links a page has, and how their URLs are spelt."""

import codecs
import json

import pytest
from hypothesis import given
from hypothesis import strategies as st
from urllib3.util import parse_url
from visiting import pages_of

from harness import Reply, page, path_of
from linkgraph.web.urls import Base, normalise


def links_on(scripts, serve, html, at="/a/p", **headers):
    site = serve({at: Reply(html, headers=headers), "*": page()})
    scripts.crawl(site.url(at), "--scope", "host", "--no-assets")
    found = {target for source, target in scripts.links() if source == at}
    assert sorted(site.paths) == sorted({at, *found}), "the stored URL is the one that is sent"
    return found


def test_what_counts_as_a_link(scripts, serve):
    html = """<A HREF=/upper>x</A><map><area href="/area"></map><iframe src='/iframe'></iframe>
        <a href="/q?a=1&amp;b=2">x</a><a href="http://[oops">x</a><a href="/ok">x</a><a>x</a>
        <noscript><a href="/noscript">x</a></noscript><svg><title>not it</title></svg>
        <!-- <a href="/comment"> --><script>'<a href="/script">'</script>
        <textarea><a href="/textarea"></textarea><template><a href="/template">x</a></template>
        <img src="/image"><link href="/style"><a href="mailto:a@b.c">x</a><a href="tel:1">x</a>
        <a href=" JavaScript:go()">x</a><a href="data:text/html,x">x</a><title> The
        title </title>"""
    expected = {"/upper", "/area", "/iframe", "/q?a=1&b=2", "/ok", "/noscript"}
    assert links_on(scripts, serve, html) == expected
    assert scripts.pages("title")["/a/p"] == "The title"
    assert scripts.sql("SELECT * FROM Rejected") == []


def test_frames_and_base(scripts, serve):
    html = '<base target=top><base href="/b/"><base href="/c/">'
    html += '<frameset><frame src="x"><frame src="#y">'
    assert links_on(scripts, serve, html) == {"/b/x", "/b/"}


def test_spellings_of_one_url_are_one_page(scripts, serve):
    hrefs = ["/do\ncs", " /docs ", "../docs#part", "/Ab", "/ab", "/d", "/d/", "/café", "/caf%c3%a9"]
    hrefs += ["/%7Ex", "/~x", "/c%23", "/a%20b/100%", "/sp #x", "/v[1]|?k[]={}", "", "#", "p"]
    hrefs += ["/t?z=1&utm_source=x&a=2&gclid=1&FBCLID=2", "/s;jsessionid=A1?utm_medium=y"]
    assert links_on(scripts, serve, page(*hrefs)) == {
        *("/docs", "/Ab", "/ab", "/d", "/d/", "/caf%C3%A9", "/~x", "/c%23", "/a%20b/100%25"),
        *("/sp%20", "/v%5B1%5D%7C?k%5B%5D=%7B%7D", "/t?z=1&a=2", "/s"),
    }


def test_hosts_are_spelt_as_a_browser_does(scripts, serve):
    hrefs = [
        "//X.invalid/a",
        "HTTP://x.INVALID:80/a",
        "http://me:secret@x.invalid/a",
        "https://bücher.invalid:443",
    ]
    scripts.crawl(serve({"/": page(*hrefs)}).url())
    assert sorted(scripts.sql("SELECT url FROM Rejected")) == [
        ("http://x.invalid/a",),
        ("https://xn--bcher-kva.invalid/",),
    ]


PIECES = [
    "%",
    "%2",
    "%2e",
    "%2F",
    "%7e",
    "%25",
    "%75",
    ".",
    "..",
    "/",
    "?",
    "&",
    "=",
    "#",
    ";",
    "é",
    " ",
]
PIECES += [";jsessionid=1", "tm_a=1", "utm_a", "\\", "[", "|", "'", "@", "^", "\t", "a", "E", "\0"]


@given(st.lists(st.sampled_from(PIECES), max_size=12).map("".join))
def test_normalising_twice_changes_nothing_and_neither_does_sending(path):
    url = normalise(f"http://x.test/{path}")
    assert normalise(url) == url
    assert parse_url(url).url == url


RUSSIAN = '<title>Привет</title><a href="/я?q=я">x</a>'
XML = '<?xml version="1.0" encoding="windows-1251"?>'
META = '<meta charset="windows-1251">'


def test_pages_are_decoded_as_a_browser_does(scripts, serve):
    cases = [
        (codecs.BOM_UTF8 + RUSSIAN.encode(), "text/html; charset=latin1", "%D1%8F"),
        (RUSSIAN.encode("utf-16"), "text/html", "%D1%8F"),
        ((META + RUSSIAN).encode("koi8-r"), 'TEXT/HTML;Charset="KOI8-R"', "%D1"),
        ((META + RUSSIAN).encode("cp1251"), "text/html", "%FF"),
        ((META + RUSSIAN).encode("cp1251"), "text/html; charset=nonsense", "%FF"),
        (RUSSIAN.encode(), "text/html", "%D1%8F"),
        (b"\n<!DOCTYPE html>" + RUSSIAN.encode(), None, "%D1%8F"),
        (
            f'{XML}<html><script src="x"/>{RUSSIAN}</html>'.encode("cp1251"),
            "application/xhtml+xml",
            "%FF",
        ),
        ((META + RUSSIAN).encode("koi8-r"), ["text/html; charset=koi8-r", "text/html"], "%D1"),
    ]
    sites = [
        serve({"/": Reply(body, headers={"Content-Type": content_type}), "*": page()})
        for body, content_type, _ in cases
    ]
    scripts.crawl(*(site.url() for site in sites), "--no-assets")
    links = scripts.sql("SELECT url FROM Links JOIN Pages ON id = to_id")
    assert len(links) == len(cases)
    for site, (_, content_type, query) in zip(sites, cases, strict=True):
        target = f"/%D1%8F?q={query}"
        assert (site.url(target),) in links, content_type
        assert site.paths == ["/", target], "the stored URL is the one that is sent"
        assert pages_of(scripts, site, "title")["/"] == "Привет", content_type


def test_a_refresh_at_once_is_a_redirect_and_a_later_one_is_a_link(scripts, serve):
    def header(value):
        return Reply(page(), headers={"Refresh": value})

    def meta(value):
        return page(body=f'<meta http-equiv="Refresh" content="{value}">')

    at_once = ["0; url={}", "0;URL='{}'", "0.0, {}", "0.5; url={}"]
    later = ["2; url={}", "30 {}"]
    never = ["0", "5", "soon; url={}", "0; url=mailto:a@b.test"]
    values = [(form, value) for form in (header, meta) for value in at_once + later + never]
    site = serve({f"/{n}": form(value.format(f"/to{n}")) for n, (form, value) in enumerate(values)})
    site.routes |= {"/": page(*site.routes), "*": page(title="Target")}
    scripts.crawl(site.url())
    states, links = scripts.pages(), scripts.links()
    for n, (form, value) in enumerate(values):
        assert states[f"/{n}"] == ("redirect" if value in at_once else "fetched"), (form, value)
        assert states.get(f"/to{n}") == (None if value in never else "fetched"), (form, value)
        assert value not in later or (f"/{n}", f"/to{n}") in links


@pytest.mark.parametrize("first", ["/docs/", "/docs/index.html"])
def test_a_folder_and_its_equal_index_are_one_node(scripts, serve, first):
    same = page("/docs/", "/docs/index.html", "/docs/a", "/docs/b/", "/docs/b/index.html")
    site = serve(
        {
            "/docs/": same,
            "/docs/index.html": same,
            "/docs/a": page("index.html"),
            "/docs/b/": page(),
            "*": page(title="Other"),
        }
    )
    scripts.crawl(site.url(first))
    dump = scripts.run("spdump", "--all").stdout
    assert site.url("/docs/index.html") not in dump
    assert f"(1, None, 1.0, {scripts.pages('id')['/docs/']}, " in dump
    assert scripts.pages()["/docs/b/index.html"] == "fetched"


def test_deep_nesting_and_very_many_links(scripts, serve):
    many = page(*(f"/{n}" for n in range(100_000)))
    site = serve({"/": "<div><b>" * 100_000 + page("/many"), "/many": many})
    scripts.crawl(site.url(), "--pages", 2)
    assert scripts.sql("SELECT outgoing_links FROM Pages WHERE id <= 2") == [(1,), (100_000,)]


REFERENCES = st.lists(
    st.sampled_from([*PIECES, "http:", "https://", "//", ":", "x.test"]), max_size=4
)


@given(
    st.lists(REFERENCES.map("".join)), st.lists(st.sampled_from(["a", "b?x/y", "", "#/z", "c/"]))
)
def test_resolving_many_gives_what_resolving_each_does(references, names):
    for name in names:
        base = Base(f"http://x.test/folder/{name}")
        assert base.resolve_all(references) == list(map(base.resolve, references))


def test_stored_pages_are_read_back_with_the_links_that_the_crawl_found(scripts, serve):
    found = links_on(scripts, serve, page(" /spaces ", "/line\n", "/kept #x", "/plain#x"))
    rows = json.loads(scripts.run("spquery", "page", "1", "--format", "json").stdout)
    texts = {path_of(row["url"]): row["anchor_text"] for row in rows if row["relation"] == "out"}
    assert found == {"/spaces", "/line", "/kept%20", "/plain"}
    assert texts == {path: ["link"] for path in found}
